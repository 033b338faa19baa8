"""Sources and destinations on Spark. No other part of `io` imports pyspark."""
