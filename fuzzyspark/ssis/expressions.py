"""Translate an SSIS expression into Spark SQL.

Types are followed along, because `+` joins text and `/` drops the remainder of whole numbers.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from fuzzyspark.ssis import functions
from fuzzyspark.ssis.locales import INVARIANT, Locale
from fuzzyspark.ssis.pipeline import Unsupported, whole_characters
from fuzzyspark.ssis.values import FLOATS, MOMENTS, WHOLE, Value, cast, sort_key, spark_type, text

MAX_DEPTH = 120
MAX_SQL_LENGTH = 200_000
_TOKEN = re.compile(
    r"""\s*+(?:
      (?P<string>"(?:\\.|[^"\\])*")
    | (?P<lineage>\#[0-9]+|\#\{(?:\[[^\]]*+\]|[^}\[])*\})
    | (?P<variable>@\[[^\]]*+\]|@\w+(?:::\w+)?)
    | (?P<number>0[xX][0-9a-fA-F]{1,16}[uU]?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?[fFlLuU]{0,2})
    | (?P<name>\[[^\]]*+\]|[^\W\d][\w@$\#]*)
    | (?P<symbol>&&|\|\||[=!<>]=|[-+*/%<>!~&|^?:(),.])
    )""",
    re.VERBOSE | re.DOTALL,
)
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "+ -", "* / %"]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_TESTS = {"||": "OR", "&&": "AND", "==": "=", "!=": "!=", "<": "<", ">": ">", "<=": "<=", ">=": ">="}
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
# Gives the value of a "lineage" id, a column's "name" or a "variable".
Resolver = Callable[[str, str], Value]


def translate(expression: str, resolve: Resolver, locale: Locale = INVARIANT) -> Value:
    parser = _Parser(_tokens(expression.strip()), resolve, locale)
    value = parser.conditional()
    parser.expect("")
    return value


def _tokens(expression: str) -> list[tuple[str, str]]:
    """Kinds and texts, last first, so that the parser can pop them."""
    tokens, position = [], 0
    while position < len(expression):
        found = _TOKEN.match(expression, position)
        if found is None or found.lastgroup is None:
            raise Unsupported(f"the expression cannot be read from character {position + 1}")
        tokens.append((found.lastgroup, found[found.lastgroup]))
        position = found.end()
    return tokens[::-1]


class _Parser:
    def __init__(self, tokens: list[tuple[str, str]], resolve: Resolver, locale: Locale) -> None:
        self.tokens, self.resolve, self.locale, self.depth = tokens, resolve, locale, 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[-1 - ahead][1] if ahead < len(self.tokens) else ""

    def take(self) -> tuple[str, str]:
        if not self.tokens:
            raise Unsupported("the expression ends too soon")
        return self.tokens.pop()

    def accept(self, symbol: str) -> bool:
        return self.peek() == symbol and (not symbol or bool(self.take()))

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise Unsupported(f"the expression lacks {symbol!r}" if symbol else "the expression goes on past its end")

    def nested(self, rule: Callable[..., Value], *arguments: int) -> Value:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unsupported(f"the expression is nested more than {MAX_DEPTH} deep")
        value = _bounded(rule(*arguments))
        self.depth -= 1
        return value

    def conditional(self) -> Value:
        test = self.binary(0)
        if not self.accept("?"):
            return test
        yes = self.nested(self.conditional)
        self.expect(":")
        no = self.nested(self.conditional)
        # Without an ELSE, so that a null test gives null as in SSIS.
        sql = f"CASE {test.operand} WHEN true THEN {yes.sql} WHEN false THEN {no.sql} END"
        return Value(sql, _wider(yes, no))

    def binary(self, lowest: int) -> Value:
        left, previous = self.unary(), ""
        while _PRECEDENCE.get(self.peek(), -1) >= lowest:
            symbol = self.take()[1]
            right = self.nested(self.binary, _PRECEDENCE[symbol] + 1)
            if symbol in _TESTS:
                left, right = self.comparable(symbol, left, right), self.comparable(symbol, right, left)
            chained = symbol == previous and symbol in ("&&", "||", "+", "*")
            left, previous = _bounded(_operation(symbol, left.sql if chained else left.operand, left, right)), symbol
        return left

    def comparable(self, symbol: str, value: Value, other: Value) -> Value:
        """`value` in a form that Spark compares with `other` as SSIS would."""
        if value.type == "STRING" and other.type in MOMENTS:
            return cast(value, "TIMESTAMP", self.locale)
        if value.type == other.type == "STRING" and symbol[0] in "<>":
            return Value(sort_key(value), "STRING", nullable=value.nullable)
        return value

    def unary(self) -> Value:
        if self.peek() in ("-", "!", "~"):
            symbol, value = self.take()[1], self.nested(self.unary)
            return Value(f"{'NOT ' if symbol == '!' else symbol}{value.operand}", value.type, True, value.nullable)
        if self.peek() == "(" and self.peek(1).upper().startswith("DT_") and self.peek(2) in (",", ")"):
            to, length = self.data_type()
            value = self.nested(self.unary)
            converted = cast(value, to, self.locale)
            return Value(f"left({converted.sql}, {length})", to) if length and value.type == "STRING" else converted
        return self.primary()

    def data_type(self) -> tuple[str, int]:
        """Reads `(DT_NUMERIC,10,2)` and the like. Gives the Spark type, and for text its length."""
        self.expect("(")
        name, sizes = self.take()[1].upper(), []
        while self.accept(","):
            if not re.fullmatch("[0-9]{1,9}", self.peek()):
                raise Unsupported(f"the size of {name} is not a whole number")
            sizes.append(int(self.take()[1]))
        self.expect(")")
        first, second = [*sizes, 0, 0][:2]
        to = spark_type(name, first, first if name == "DT_DECIMAL" else second)
        return to, first if name in ("DT_STR", "DT_WSTR") else 0

    def primary(self) -> Value:
        kind, token = self.take()
        if token == "(":
            value = self.nested(self.conditional)
            self.expect(")")
            return value
        if kind == "string":
            return text(whole_characters(re.sub(r"(?s)\\(x[0-9a-fA-F]{4}|.)", _unescaped, token[1:-1])))
        if kind == "number":
            return replace(_number(token.lower()), nullable=False)
        if kind == "lineage":
            return self.resolve(kind, token[2:-1] if token[1] == "{" else token[1:])
        if kind == "variable":
            return self.resolve(kind, token[1:].strip("[]"))
        if kind == "symbol":
            raise Unsupported(f"the expression has {token!r} in place of a value")
        if token.upper() in ("TRUE", "FALSE"):
            return Value(token.lower(), "BOOLEAN", nullable=False)
        if self.peek() == "(":
            return self.call(token.strip("[]").upper())
        if self.accept("."):  # Component.Column
            token = self.take()[1]
        return self.resolve(kind, token.strip("[]"))

    def call(self, name: str) -> Value:
        if name == "NULL":
            to, _ = self.data_type()
            return Value(f"CAST(NULL AS {to})", to)
        self.expect("(")
        arguments: list[Value] = []
        while not self.accept(")"):
            if arguments:
                self.expect(",")
            arguments.append(self.nested(self.conditional))
        return functions.call(name, arguments, self.locale)


def _operation(symbol: str, left_sql: str, left: Value, right: Value) -> Value:
    result = "BOOLEAN" if symbol in _TESTS else _wider(left, right)
    if symbol == "+" and "STRING" in (left.type, right.type):
        symbol, result = "||", "STRING"
    elif symbol == "/" and result in WHOLE:
        symbol = "div"
    else:
        symbol = _TESTS.get(symbol, symbol)
    return Value(f"{left_sql} {symbol} {right.operand}", result, loose=True, nullable=left.nullable or right.nullable)


def _wider(first: Value, second: Value) -> str:
    """The type of a result: a fraction if either is one, else the larger kind of whole number."""
    ranks = {name: rank for rank, name in enumerate([*WHOLE, "any other", *FLOATS])}
    return max(first.type, second.type, key=lambda name: ranks.get(name, ranks["any other"]))


def _number(token: str) -> Value:
    digits = str(int(token.rstrip("u"), 16)) if token.startswith("0x") else token.rstrip("flu")
    if len(digits) > 38:
        raise Unsupported("a number has more than 38 digits")
    if token.startswith("0x") or (digits.isdigit() and not token.endswith("f")):
        return Value(f"{digits}L", "BIGINT") if "l" in token and int(digits) < 2**63 else Value(digits, "INT")
    if "e" in digits or digits != token:
        return Value(f"{digits}D", "DOUBLE")
    return Value(digits, f"DECIMAL(38,{len(digits.partition('.')[2])})")


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPES.get(found[1], found[1])


def _bounded(value: Value) -> Value:
    if len(value.sql) > MAX_SQL_LENGTH:
        raise Unsupported(f"the expression would take over {MAX_SQL_LENGTH:,} characters of SQL")
    return value
