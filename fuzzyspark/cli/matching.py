"""What `lookup` and `group` share: options derived from their sections, and the job that they make of them."""

import argparse
from collections.abc import Collection, Sequence
from typing import Any

from fuzzyspark.cli.column_options import full_pair
from fuzzyspark.cli.endpoints import destination_from, side_source_step
from fuzzyspark.cli.fields import Options, add_field, given
from fuzzyspark.errors import ConfigError
from fuzzyspark.job import Job, Step
from fuzzyspark.job.decoding import Key, keys_of
from fuzzyspark.job.sections import Match, Select

INPUT, RESULT = "input", "result"
# These keys are arguments by position, or have options of another shape. Every other one is an option by its name.
_WRITTEN_OTHERWISE = ("from", "reference", "on", "names", "memory", "copy", "solid", "likely", "canonical")
_HEADINGS = {
    "results": ("report", "summary", "save_model", "check_recall", "prefix"),
    "stored groups": (
        "state",
        "deleted",
        "snapshot",
        "max_deleted",
        "withdrawn",
        "seed_ids",
        "changed_since",
        "dry_run",
    ),
    "large tables": ("scratch", "shards"),
}


def add_section_options(parser: argparse.ArgumentParser, section: type[Match]) -> Options:
    """Returns the group of options about the result, for the command to add its own to."""
    groups = {heading: parser.add_argument_group(heading) for heading in ("matching", *_HEADINGS)}
    for key in _options(section):
        heading = next((heading for heading, names in _HEADINGS.items() if key.name in names), "matching")
        add_option(groups[heading], key)
    add = groups["results"].add_argument
    add("--rename", action="append", default=[], metavar="NAME=NEW", help="rename an added column, such as _Similarity")
    add("--drop", action="append", default=[], metavar="NAME", help="leave an added column out")
    return groups["results"]


def add_option(options: Options, key: Key) -> None:
    add_field(options, key)
    if key.name == "synonyms":
        purpose = "read one word as another, with no file"
        options.add_argument("--synonym", action="append", default=[], metavar="WORD=MEANING", help=purpose)


def options_and_tables(args: argparse.Namespace, keys: Collection[Key]) -> tuple[dict[str, Any], list[Step]]:
    """The given options. One that takes a table becomes a source of its own name, which the option then names."""
    options = given(args, keys)
    tables = [key.name for key in keys if key.field.metadata.get("table") is not None and key.name in options]
    sources = [side_source_step(name, options[name]) for name in tables]
    options |= {name: name for name in tables}
    if getattr(args, "synonym", None):
        if "synonyms" in options:
            raise ConfigError("--synonym and --synonyms are both given; put all the words in the file")
        options["synonyms"] = dict(full_pair("--synonym", text) for text in args.synonym)
    return options, sources


def match_steps(args: argparse.Namespace, kind: str, section: type[Match], **own: Any) -> list[Step]:
    """The sources of the side tables, and then the match. `own` are the keys that the command has worked out."""
    options, sources = options_and_tables(args, _options(section))
    names = dict(full_pair("--rename", text) for text in args.rename) | dict.fromkeys(args.drop, False)
    options |= own | {"names": names or None}
    return [*sources, Step(kind, RESULT, section(from_=INPUT, **options))]


def writing_job(args: argparse.Namespace, steps: Sequence[Step]) -> Job:
    destination = destination_from(args)
    out = Step("destination", "out", Select(from_=RESULT), destination=destination)
    return Job([*steps, out], overwrite=destination.mode != "error")


def _options(section: type[Match]) -> list[Key]:
    return [key for key in keys_of(section).values() if key.name not in _WRITTEN_OTHERWISE]
