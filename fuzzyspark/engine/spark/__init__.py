"""The few things that every part needs from Spark, through the DataFrame API alone."""
