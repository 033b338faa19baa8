"""A draft as TOML text."""

import json
import re
import textwrap
from typing import Any

from fuzzyspark.ssis.draft import Draft

WIDTH = 120
# Stands for the `$` of a variable of ours. XML cannot hold this character, so a package's text cannot pose as one.
VARIABLE = "\0"


def variable(name: str, default: str | None = None) -> str:
    return f"{VARIABLE}{{{name}}}" if default is None else f"{VARIABLE}{{{name}:-{default}}}"


def can_be_default(value: str) -> bool:
    return "}" not in value and "${" not in value


def to_toml(draft: Draft) -> str:
    lines = _comment(
        f"Imported from the data flow {draft.flow.task.name!r} of the SSIS package {draft.package.name!r}."
    )
    if draft.notes:
        lines += ["#", "# Not carried over, or different here:"]
        lines += [line for note in draft.notes for line in _comment(note, "# - ", "#   ")]
    if draft.todo:
        lines += [
            "",
            "# The job would not give the package's rows yet. It runs once each entry is settled and removed.",
        ]
        lines += ["todo = [", *(f"    {_value(entry)}," for entry in draft.todo), "]"]
    lines += ["", "# As in SSIS, a cast that fails, an overflow or a division by zero stops the job.", "ansi = true"]
    for section in draft.sections:
        lines += ["", f"[{section.kind}.{section.name}]"]
        for key, value in section.keys.items():
            lines += _comment(section.comments.get(key, "")) + _entry(key, value)
    return "\n".join(lines) + "\n"


def _comment(remark: str, first: str = "# ", rest: str = "# ") -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in remark)
    return textwrap.wrap(printable, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _entry(key: str, value: Any) -> list[str]:
    line = f"{key} = {_value(value)}"
    if len(line) > WIDTH and isinstance(value, list):
        return [f"{key} = [", *(f"    {_value(item)}," for item in value), "]"]
    if len(line) > WIDTH and isinstance(value, dict):
        return [f"{key}.{_key(name)} = {_value(item)}" for name, item in value.items()]
    return [line]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(name)} = {_value(item)}' for name, item in value.items())} }}"
    if isinstance(value, str):
        value = value.replace("${", "$${").replace(VARIABLE, "$")
    # JSON's strings, numbers and booleans are TOML's too, but for one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
