"""A writer that is killed outright at some point of its commit:  python killed_writer.py JOB PATH POINT"""

import os
import sys

from stored_data import ON, copies, keys, people, table

import fuzzyspark as fs
from fuzzyspark.store import local_table, manifest

OLD = people(1, 60)
ADDED, DELETED = copies(2, OLD[10:], 10, 100), [row[0] for row in OLD[:5]]
NEW = OLD[5:] + ADDED
GROUPING = {"on": ON, "key": "id", "threshold": 0.7}
JOBS = {
    "build": lambda path: fs.Index.build(table(NEW), ON, path, key="id"),
    "refresh": lambda path: fs.Index.open(path).refresh(table(NEW)),
    "group": lambda path: fs.group(table(ADDED), state=path, deleted=keys(DELETED), **GROUPING),
}
KILLED = 9


def main(job, path, point):
    write = local_table.write_deltalake

    def batches_then_death(reader):
        yield from reader
        os._exit(KILLED)

    def fatal_write(place, reader, **options):
        if point == "writing":
            reader = type(reader).from_batches(reader.schema, batches_then_death(reader))
        write(place, reader, target_file_size=1, **options)
        os._exit(KILLED)

    manifest.SMALL, local_table.write_deltalake = 0, fatal_write
    JOBS[job](path)


if __name__ == "__main__":
    main(*sys.argv[1:])
