"""Compare two results of a lookup or a grouping, such as an SSIS package's and ours."""
