"""SSIS's expression functions in Spark SQL."""

from fuzzyspark.ssis.locales import Locale
from fuzzyspark.ssis.pipeline import Unsupported
from fuzzyspark.ssis.values import Value, cast

# SSIS separates tokens at any character of a string, which here becomes a regular expression's character class.
_TOKENS = r"array_remove(split({0}, concat('[', regexp_replace({1}, '([^\\p{{L}}\\p{{N}}])', '\\\\$1'), ']')), '')"
_NEXT = "(at, n) -> CASE WHEN n = 1 OR at > 0 THEN locate({1}, {0}, at + 1) ELSE at END"
_FIRST = "first argument's"

# Name: the number of arguments, the result's type, and the SQL.
_FUNCTIONS = {
    "ABS": (1, _FIRST, "abs({0})"),
    "CEILING": (1, _FIRST, "CAST(ceil({0}) AS {type})"),
    "CODEPOINT": (1, "INT", "ascii({0})"),
    "DAY": (1, "INT", "day({0})"),
    "EXP": (1, "DOUBLE", "exp({0})"),
    "FINDSTRING": (3, "INT", f"aggregate(sequence(1, {{2}}), 0, {_NEXT})"),
    "FLOOR": (1, _FIRST, "CAST(floor({0}) AS {type})"),
    "GETDATE": (0, "TIMESTAMP", "current_timestamp()"),
    "GETUTCDATE": (0, "TIMESTAMP", "to_utc_timestamp(current_timestamp(), current_timezone())"),
    "HEX": (1, "STRING", "hex({0})"),
    "ISNULL": (1, "BOOLEAN", "isnull({0})"),
    "LEFT": (2, "STRING", "left({0}, {1})"),
    "LEN": (1, "INT", "length({0})"),
    "LN": (1, "DOUBLE", "ln({0})"),
    "LOG": (1, "DOUBLE", "log10({0})"),
    "LOWER": (1, "STRING", "lower({0})"),
    "LTRIM": (1, "STRING", "ltrim({0})"),
    "MONTH": (1, "INT", "month({0})"),
    "POWER": (2, "DOUBLE", "power({0}, {1})"),
    "REPLACE": (3, "STRING", "replace({0}, {1}, {2})"),
    "REPLACENULL": (2, _FIRST, "coalesce({0}, {1})"),
    "REPLICATE": (2, "STRING", "repeat({0}, {1})"),
    "REVERSE": (1, "STRING", "reverse({0})"),
    "RIGHT": (2, "STRING", "right({0}, {1})"),
    "ROUND": (2, _FIRST, "round({0}, {1})"),
    "RTRIM": (1, "STRING", "rtrim({0})"),
    "SIGN": (1, "INT", "CAST(sign({0}) AS INT)"),
    "SQRT": (1, "DOUBLE", "sqrt({0})"),
    "SQUARE": (1, "DOUBLE", "power({0}, 2)"),
    "SUBSTRING": (3, "STRING", "substring({0}, {1}, {2})"),
    "TOKEN": (3, "STRING", f"array_join(slice({_TOKENS}, {{2}}, 1), '')"),
    "TOKENCOUNT": (2, "INT", f"array_size({_TOKENS})"),
    "TRIM": (1, "STRING", "trim({0})"),
    "UPPER": (1, "STRING", "upper({0})"),
    "YEAR": (1, "INT", "year({0})"),
}
_PART_NAMES = {
    "YEAR": "year yy yyyy",
    "QUARTER": "quarter qq q",
    "MONTH": "month mm m",
    "DAYOFYEAR": "dayofyear dy y",
    "DAY": "day dd d",
    "DAYOFWEEK": "weekday dw",
    "WEEK": "week wk ww",
    "HOUR": "hour hh",
    "MINUTE": "minute mi n",
    "SECOND": "second ss s",
}
_PARTS = {f"'{name}'": part for part, names in _PART_NAMES.items() for name in names.split()}


def call(name: str, arguments: list[Value], locale: Locale) -> Value:
    if name in ("DATEADD", "DATEDIFF", "DATEPART"):
        return _date_call(name, arguments)
    if name not in _FUNCTIONS:
        raise Unsupported(f"the function {name} is unknown")
    count, result, sql = _FUNCTIONS[name]
    if len(arguments) != count:
        raise Unsupported(f"{name} has {len(arguments)} arguments, not {count}")
    if name == "FINDSTRING" and arguments[2].sql == "1":
        sql = "instr({0}, {1})"
    if name == "REPLACENULL":
        arguments = [arguments[0], cast(arguments[1], arguments[0].type, locale)]
    result = arguments[0].type if result == _FIRST else result
    nullable = name != "ISNULL" and any(argument.nullable for argument in arguments)
    return Value(sql.format(*(argument.sql for argument in arguments), type=result), result, nullable=nullable)


def _date_call(name: str, arguments: list[Value]) -> Value:
    if len(arguments) != (2 if name == "DATEPART" else 3):
        raise Unsupported(f"{name} has {len(arguments)} arguments")
    part, rest = _PARTS.get(arguments[0].sql.lower(), ""), [argument.sql for argument in arguments[1:]]
    unit = "DAY" if part.startswith("DAY") else part
    if name == "DATEADD" and part:
        return Value(f"timestampadd({unit}, {rest[0]}, {rest[1]})", "TIMESTAMP")
    # Spark's weeks start on Monday and SSIS's on Sunday.
    if part in ("", "WEEK"):
        raise Unsupported(f"{name} with the date part {arguments[0].sql} has no counterpart")
    if name == "DATEPART":
        return Value(f"{part.lower()}({rest[0]})", "INT")
    # SSIS counts the boundaries that are crossed, not the whole units that pass.
    start, end = (f"date_trunc('{unit}', {moment})" for moment in rest)
    return Value(f"timestampdiff({unit}, {start}, {end})", "BIGINT")
