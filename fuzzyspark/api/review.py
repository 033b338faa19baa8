"""`fs.review`."""

from fuzzyspark.api.results import Replay, Run, run_behind
from fuzzyspark.columns import On
from fuzzyspark.quality.content import page_content
from fuzzyspark.quality.layout import read_layout
from fuzzyspark.quality.pages import Report, build_page
from fuzzyspark.quality.reading import engine_of
from fuzzyspark.settings import Frame
from fuzzyspark.summaries import Summary

MAX_RETRACED_ROWS = 200_000
_SCRIPTS = "diff rows marks contradictions download overview slider cards search list moving actions"
_ASSETS = ["review.html", "overview.css", "list.css", *(f"{name}.js" for name in _SCRIPTS.split())]


def review(
    result: Frame,
    *,
    summary: Summary | None = None,
    on: On | None = None,
    key: str | None = None,
    reference_key: str | None = None,
    prefix: str = "Ref_",
    title: str | None = None,
) -> Report:
    """A page for checking and correcting a lookup or a grouping. It shows in a notebook; `.save(path)` writes it.

    A result straight from `fs.lookup` or `fs.group` needs no other argument, and its page also has the run's questions
    and each row's other candidates. For one that was filtered or read back from a file, pass the run's `summary`;
    without it the page shows what the result's own columns tell. `on` pairs input columns with reference columns, and
    `key` and `reference_key` name the columns that identify rows in the downloaded decisions, all as in the run.

    Reads the result once. Totals and the histogram count every row; the rows shown are a bounded sample.
    """
    layout, run = read_layout(result, summary, on, key, reference_key, prefix), run_behind(result)
    with engine_of(result) as engine:
        content = page_content(engine, result, layout, _replay_of(run))
    return build_page(title or ("Fuzzy lookup" if layout.task == "lookup" else "Fuzzy grouping"), _ASSETS, content)


def _replay_of(run: Run | None) -> Replay | None:
    """The candidates of a large stored state would cost a search of all its rows, which a nightly run avoids."""
    if run is None or run.replay is None or run.summary is None:
        return None
    return run.replay.with_whole_trace() if run.replay.trace.whole or run.summary.rows <= MAX_RETRACED_ROWS else None
