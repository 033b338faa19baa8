"""How probable it is that two records are one thing: features, the model and its fit."""
