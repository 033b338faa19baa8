"""The review page as one HTML document of bounded size."""

import base64
import hashlib
import html
import json
import os
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Any

from pyspark.sql import DataFrame

from fuzzyspark import io
from fuzzyspark.quality.content import gather
from fuzzyspark.quality.layout import Layout

MAX_DATA_BYTES = 4_500_000  # with the page's own code, under 5 MB
SCRIPTS = ("dom.js", "diff.js", "decisions.js", "overview.js", "cards.js", "list.js")


@dataclass(frozen=True)
class Report:
    """A review page. It holds sampled rows of the data, so share it as you would the data."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file on this machine, replacing any that is there."""
        io.check_side_files([os.fspath(path)], [], overwrite=True)
        io.write_text(path, self.html)

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and keys apart from the notebook's. In a single-quoted attribute only
        # these two characters need escaping; escaping the data's many double quotes would double its size.
        document = self.html.replace("&", "&amp;").replace("'", "&#39;")
        return (
            '<iframe title="Review of matches" sandbox="allow-scripts allow-downloads" '
            f"style=\"width: 100%; height: 860px; border: 0\" srcdoc='{document}'></iframe>"
        )


def build_report(result: DataFrame, layout: Layout, title: str | None) -> Report:
    content = gather(result, layout)
    title = (title or ("Fuzzy lookup" if layout.task == "lookup" else "Fuzzy grouping"))[:200]
    script = "\n".join(_asset(name) for name in SCRIPTS)
    data = _json({**content, "items": _fitting(content)})
    page = Template(_asset("page.html")).substitute(
        title=html.escape(title),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data,
        data_hash=hashlib.sha256(data.encode()).hexdigest()[:32],
    )
    return Report(page)


def _fitting(content: dict[str, Any]) -> list[Any]:
    room = MAX_DATA_BYTES - len(_json({**content, "items": []}).encode())
    kept = []
    for item in content["items"]:
        if (size := len(_json(item).encode()) + 1) <= room:
            room -= size
            kept.append(item)
    return kept


def _json(value: Any) -> str:
    """JSON that cannot end or confuse the script element that holds it."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return (files("fuzzyspark.quality") / "page" / name).read_text(encoding="utf-8")
