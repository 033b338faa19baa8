"""Ways to check a result: explain, evaluate and the review page."""
