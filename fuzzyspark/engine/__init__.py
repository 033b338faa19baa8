"""Move Arrow tables between shards.

Spark pays for every row that it shuffles, so rows travel packed: a parcel is a whole Arrow table in one binary cell.
The same stages run on a cluster (`ClusterFlow`) and, for data that fits one task, in the driver (`LocalFlow`).
"""
