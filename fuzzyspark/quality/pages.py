"""A page as one HTML document that needs no network, made from the files in page/ and some data."""

import base64
import hashlib
import html
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Any

import msgspec

from fuzzyspark import io

MAX_TITLE = 200
_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: number.item())  # for NumPy's numbers


@dataclass(frozen=True)
class Report:
    """A page for a browser or a notebook. It holds sampled rows of the data, so share it as you would the data."""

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


def build_page(title: str, assets: Sequence[str], data: Any) -> Report:
    """`assets` name the body's .html, .css and .js files, in order. They follow page.css and dom.js.

    The scripts share one scope, in which `data` is the data. The body follows the header of shell.html.
    """
    body, style, script = (
        "\n".join(_asset(name) for name in ("page.css", "dom.js", *assets) if name.endswith(suffix))
        for suffix in (".html", ".css", ".js")
    )
    embedded = as_json(data)
    page = Template(_asset("shell.html")).substitute(
        title=html.escape(title[:MAX_TITLE]),
        body=body,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=embedded,
        data_hash=hashlib.sha256(embedded.encode()).hexdigest()[:32],
    )
    return Report(page)


def as_json(value: Any) -> str:
    """JSON that cannot end or confuse the script element that holds it."""
    return _ENCODER.encode(value).decode().replace("<", "\\u003c")


def _asset(name: str) -> str:
    return (files("fuzzyspark.quality") / "page" / name).read_text(encoding="utf-8")
