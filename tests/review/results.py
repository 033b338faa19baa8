"""Results that are written out by hand, so that every figure is known."""

import json
import re

import pyarrow as pa

LOOKUP = "id name Ref_no Ref_name _Similarity _Confidence _Similarity_name _Rank _Match"
GROUPING = "name _key_in _key_out _score name_clean _Similarity_name"


def table(rows, names):
    names = names.split() if isinstance(names, str) else names
    columns = zip(*rows, strict=True) if rows else [pa.array([], pa.string())] * len(names)
    return pa.table(list(map(pa.array, columns)), names=names)


def data_of(report):
    """The data that a report carries."""
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', report.html, re.S)[1])
