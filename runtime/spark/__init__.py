"""The same work on a Spark cluster's executors. Only a run that asks for Spark imports pyspark."""
