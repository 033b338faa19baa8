"""Show a settings class's fields as the keywords of a call, in `help()` and in a notebook's completion."""

from collections.abc import Callable
from dataclasses import fields
from inspect import Parameter, signature
from typing import Any, TypeVar

from fuzzyspark.settings import Settings

Call = TypeVar("Call", bound=Callable[..., Any])


def with_options_of(settings: type[Settings]) -> Callable[[Call], Call]:
    def decorate(call: Call) -> Call:
        own = [each for each in signature(call).parameters.values() if each.kind != Parameter.VAR_KEYWORD]
        options = [each for each in fields(settings) if each.name not in {parameter.name for parameter in own}]
        keywords = [Parameter(each.name, Parameter.KEYWORD_ONLY, default=each.default) for each in options]
        call.__signature__ = signature(call).replace(parameters=own + keywords)  # type: ignore[attr-defined]
        described = "".join(f"\n    {each.name}: {each.metadata['help']}" for each in options)
        call.__doc__ = f"{call.__doc__}{described}\n"
        return call

    return decorate
