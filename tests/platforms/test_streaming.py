"""jobs/stream_lookup.py."""

import runpy

import pandas as pd
from deltalake import write_deltalake
from quickstart import CUSTOMERS, ROOT

import fuzzyspark as fs

ON = {"buyer": "name", "street": "street", "city": "city"}


def test_a_restart_loses_and_repeats_no_row(spark, folder):
    start = runpy.run_path(str(ROOT / "jobs/stream_lookup.py"))["start"]
    orders, customers = (pd.read_csv(f"conf/data/{name}.csv", dtype="string") for name in ("orders", "customers"))
    arrivals, index, matched, checkpoint = places = [
        str(folder / name) for name in ("in", "index", "out", "checkpoint")
    ]
    fs.Index.build(customers, ON, index, key="id", train=orders)
    write_deltalake(arrivals, orders[:12])
    start(spark, *places, ON, follow=False).awaitTermination()

    # As after a crash between Delta's commit and Spark's own note of it.
    for note in (folder / checkpoint / "commits").iterdir():
        note.unlink()
    write_deltalake(arrivals, orders[12:].reset_index(drop=True), mode="append")
    query = start(spark, *places, ON, follow=True)
    query.processAllAvailable()
    query.stop()

    assert [each["batchId"] for each in query.recentProgress][:2] == [0, 1]
    found = spark.read.format("delta").load(matched).toPandas().sort_values("order_id")
    assert list(found["order_id"]) == list(orders["order_id"]) and list(found["Ref_id"].fillna("")) == CUSTOMERS
