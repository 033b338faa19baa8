"""The columns of a result."""

from collections.abc import Sequence

from fuzzyspark.engine.intake import Column
from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.settings import Names


class Output:
    """The user's `own` columns, then the `added` ones under the `names` that the user gives them."""

    def __init__(self, own: Sequence[Column], added: Sequence[Column] = (), names: Names | None = None) -> None:
        defaults, names = [each.name for each in added], names or {}
        for name, new in names.items():
            if name not in defaults:
                raise ConfigError(
                    f"names mentions {name!r}, which is not an output column; {suggestion(str(name), defaults)}"
                )
            if not isinstance(new, str | None) or new == "":
                raise ConfigError(f"names maps {name!r} to {new!r}; give a new name, or None to leave the column out")
        self.own = list(own)
        self.names = {name: names.get(name, name) for name in defaults}
        self.wanted = [True] * len(own) + [self.names[name] is not None for name in defaults]
        self.columns = list(own)
        # Spark and most destinations do not tell names apart by case.
        taken = {each.name.casefold() for each in own}
        for column in added:
            if (actual := self.names[column.name]) is None:
                continue
            if actual.casefold() in taken:
                raise ConfigError(
                    f"the output would have two columns called {actual!r}; rename the input's, or the added one with "
                    f"names={{{column.name!r}: ...}} (--rename)"
                )
            taken.add(actual.casefold())
            self.columns.append(column.renamed(actual))
