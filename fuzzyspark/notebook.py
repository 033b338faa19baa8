"""HTML for a notebook's cell. It takes the notebook's own colours, and every value in it is escaped."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

_CELL = {"style": "text-align: left; vertical-align: top; padding: 3px 10px; overflow-wrap: anywhere"}


def as_html(headline: str, lines: Iterable[str], headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A bold line, some plain ones, and a table."""
    # The classes keep MathJax from reading what stands between two dollar signs.
    block = Element("div", {"class": "tex2jax_ignore mathjax_ignore"})
    SubElement(SubElement(block, "p"), "b").text = headline
    for line in lines:
        SubElement(block, "div").text = line
    if rows:
        table = SubElement(block, "table", {"style": "margin: 8px 0"})
        for tag, cells in (("th", headings), *(("td", row) for row in rows)):
            row = SubElement(table, "tr")
            for cell in cells:
                SubElement(SubElement(row, tag, _CELL), "bdi").text = cell
    return tostring(block, encoding="unicode", method="html")
