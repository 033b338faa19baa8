"""The rules by which a group's rows give one value."""

from dataclasses import KW_ONLY, dataclass

from fuzzyspark.errors import ConfigError, suggestion

RULES = ("canonical", "most_frequent", "longest", "latest", "priority", "sum", "min", "max")


@dataclass(frozen=True)
class Rule:
    """A rule with its settings.

    "latest" takes the value of the row whose column `by` is greatest. "priority" takes that of the row whose column
    `by` comes first in `order`; rows from unlisted sources come last.
    """

    rule: str
    _: KW_ONLY
    by: str | None = None
    order: list[str | int] | None = None

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise ConfigError(f"{self.rule!r} is not a rule; {suggestion(str(self.rule), RULES)}")
        for name, users in (("by", ("latest", "priority")), ("order", ("priority",))):
            if self.rule in users and not getattr(self, name):
                raise ConfigError(f"the rule {self.rule!r} needs {name!r}; add it")
            if self.rule not in users and getattr(self, name):
                raise ConfigError(f"the rule {self.rule!r} takes no {name!r}; remove it")
        if isinstance(self.order, str):
            raise ConfigError(f"order is {self.order!r}; use a list of sources, the most trusted first")


def parse_rule(rule: str | Rule) -> Rule:
    return rule if isinstance(rule, Rule) else Rule(rule)
