"""Just enough of Transact-SQL to tell what an Execute SQL task may do to a table.

Only a few whole statements are understood. Any other is taken to change every table that it names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_NAME = r"""(?:\[[^\]]*+\]|"[^"]*+"|`[^`]*+`|[\w$#@]++)"""
TABLE = rf"{_NAME}(?:\.\.?{_NAME})*"
_PIECE = re.compile(
    r"""(?P<comment>--[^\n]*+|/\*.*?(?:\*/|\Z))|(?P<end>;|^[ \t]*+GO[ \t\r]*+$)"""
    r"""|'[^']*+'?|\[[^\]]*+\]?|"[^"]*+"?|\w++|.""",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
_PLAIN = re.compile(
    rf"""(?: TRUNCATE\s+TABLE\s+(?P<truncate>{TABLE})
           | DELETE\s+(?:FROM\s+)?(?P<delete>{TABLE})
           | DBCC\s+CHECKIDENT\s*\(\s*'?(?P<reseed>{TABLE})'?\s*,\s*RESEED\s*,\s*0\s*\)
         )\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_FOREIGN_KEY = re.compile(rf"\bREFERENCES\s+{TABLE}", re.IGNORECASE)
_CHANGES = {"insert", "update", "delete", "merge", "truncate", "drop", "create", "alter", "into", "dbcc"}
_CHANGES |= {"enable", "disable"}
_CALLS = {"exec", "execute", "call"}
# After one of these, a statement may not run, may be undone, or may mean a table of another database.
_STEERING = {"goto", "return", "rollback", "use", "while", "try", "proc", "procedure", "trigger"}
_BLOCK = re.compile(r"\bBEGIN\b(?!\s+TRAN)", re.IGNORECASE)
# A batch that starts with any other word calls the procedure of that name.
_KEYWORDS = _CHANGES | _STEERING | {"select", "with", "print", "set", "declare", "if", "else", "begin", "end"}
_KEYWORDS |= {"commit", "raiserror", "throw", "waitfor", "grant", "bulk"}

Effect = Literal["truncate", "delete", "reseed", "change", "unknown", "none"]


@dataclass(frozen=True)
class Statement:
    """`table` is set for the first three effects, which take a whole table. "change" may touch any of `names`."""

    text: str
    effect: Effect
    names: frozenset[str] = frozenset()
    table: tuple[str, ...] = ()


def name_parts(table: str) -> tuple[str, ...]:
    """The parts of `[dbo].[Orders]`, without quotes or case."""
    return tuple(part.strip('[]"`').casefold() for part in re.findall(_NAME, table))


def names_in(sql: str) -> frozenset[str]:
    """Every name and word, those inside strings included."""
    return frozenset(name_parts(sql)) | frozenset(re.findall(r"\w+", sql.casefold()))


def read_statements(script: str) -> list[Statement]:
    chunks = list(_chunks(script))
    is_straight = not any(_STEERING & set(_words(code)) or _BLOCK.search(code) for _, code in chunks)
    statements: list[Statement] = []
    for text, code in chunks:
        statements += (_plain(text) if is_straight else []) or [_other(text, code)]
    return statements


def _chunks(script: str) -> Iterator[tuple[str, str]]:
    """The stretches between semicolons and GOs, less comments: as written, and without strings or quoted names."""
    pieces: list[str] = []
    for piece in _PIECE.finditer(script + "\n;"):
        if not piece["end"]:
            pieces.append(" " if piece["comment"] else piece[0])
        if piece["end"] or piece.end() > len(script) + 1:
            if text := "".join(pieces).strip():
                yield text, "".join(" _ " if part[0] in "'[\"" else part for part in pieces)
            pieces = []


def _plain(text: str) -> list[Statement]:
    """The statements of a stretch that holds only ones that we understand; semicolons are optional in T-SQL."""
    statements, position = [], 0
    while found := _PLAIN.match(text, position):
        effect: Effect = "truncate" if found["truncate"] else "delete" if found["delete"] else "reseed"
        table, position = name_parts(found[effect]), found.end()
        statements.append(Statement(found[0].strip(), effect, frozenset(table[-1:]), table))
    return statements if position == len(text) else []


def _other(text: str, code: str) -> Statement:
    words = _words(code)
    if _CALLS & set(words) or not words or words[0] not in _KEYWORDS:
        return Statement(text, "unknown")
    # A foreign key that points at a table changes none of that table's rows.
    return Statement(text, "change" if _CHANGES & set(words) else "none", names_in(_FOREIGN_KEY.sub(" ", text)))


def _words(code: str) -> list[str]:
    return re.findall(r"[\w@#$]+", code.lower())
