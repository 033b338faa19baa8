"""Spark's failures, which arrive as chains of Java exceptions, as one-line errors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from fuzzyspark import errors
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.jars import packages
from fuzzyspark.io.temporary import NO_SPACE

_OURS = f"{errors.__name__}."
_DATABASE_ERRORS = ("PSQLException", "SQLServerException")
_LONGEST_CAUSE = 400


class Cause(NamedTuple):
    kind: str  # the exception's class
    message: str


@contextmanager
def one_line_failures(
    endpoints: Sequence[Endpoint], doing: str | None = None, *, delta: bool = False
) -> Iterator[None]:
    """`doing` starts the message, as in "cannot read x.parquet". The endpoints' passwords are blanked in it."""
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("pyspark.", "py4j.")):
            raise
        causes = _causes(error)
        if known := _raised_in_worker(causes) or _with_a_remedy(causes, endpoints, delta):
            raise known from None
        cause = _root_message(causes)
        for endpoint in endpoints:
            with suppress(errors.ConfigError):
                cause = cause.replace(password, "***") if (password := endpoint.password()) else cause
        if doing:
            raise errors.DataError(f"{doing}: {cause[:_LONGEST_CAUSE]}") from None
        raise errors.FuzzySparkError(f"Spark failed: {cause[:_LONGEST_CAUSE]} (--verbose shows the trace)") from None


def condition_of(error: Exception) -> str | None:
    """Spark's name for the error, such as PATH_NOT_FOUND. A client of Spark Connect 3.5 has it only in the message."""
    name = getattr(error, "getCondition", None) or getattr(error, "getErrorClass", lambda: None)
    return name() or (str(error)[1:].partition("]")[0] if str(error).startswith("[") else None)


def _causes(error: BaseException) -> list[Cause]:
    """From the error itself to its root."""
    java = getattr(error, "java_exception", None) or getattr(error.__context__, "java_exception", None)
    causes = []
    with suppress(Exception):  # the JVM may be gone
        while java is not None:
            causes.append(Cause(java.getClass().getName(), java.getMessage() or ""))
            java = java.getCause()
    if causes:
        return causes
    # Spark Connect passes the chain on only as text, with one such line for each cause.
    lines = (getattr(error, "getStackTrace", lambda: None)() or "").splitlines()
    chain = [line.removeprefix("Caused by: ").partition(": ") for line in lines if line.startswith("Caused by: ")]
    first = lines[0] if lines else type(error).__name__
    return [Cause(first, str(error)), *(Cause(kind, message) for kind, _, message in chain)]


def _raised_in_worker(causes: Sequence[Cause]) -> Exception | None:
    """An error of ours from a Python worker ends that worker's traceback."""
    for line in (line for cause in causes for line in cause.message.splitlines() if line.startswith(_OURS)):
        name, _, message = line.removeprefix(_OURS).partition(": ")
        return getattr(errors, name, errors.FuzzySparkError)(message)
    return None


def _with_a_remedy(causes: Sequence[Cause], endpoints: Sequence[Endpoint], delta: bool) -> Exception | None:
    def raised(kind: str) -> bool:
        return any(cause.kind.endswith(kind) for cause in causes)

    def said(words: str) -> bool:
        return any(words in cause.message for cause in causes)

    if raised("ClassNotFoundException") or said("No suitable driver") or said("Cannot find catalog plugin class"):
        needed = ",".join(packages(endpoints, delta=delta)) or "GROUP:ARTIFACT:VERSION"
        return errors.ConfigError(f"Spark lacks a jar; start it with --packages {needed}, or use --jars")
    if raised("OutOfMemoryError"):
        return errors.LimitError("Spark ran out of memory; give it more, as with --memory 8g")
    if said("No space left on device") and not any(map(raised, _DATABASE_ERRORS)):
        return errors.LimitError(f"Spark cannot write: {NO_SPACE}")
    if said("Checkpoint block"):
        return errors.FuzzySparkError(
            "an executor was lost, and intermediate rows with it; run again with --scratch, a shared folder"
        )
    return None


def _root_message(causes: Sequence[Cause]) -> str:
    """The database's own words, else those of the deepest exception that has any."""
    worded = [cause for cause in causes if cause.message.strip()] or [Cause("", causes[-1].kind)]
    root = ([cause for cause in worded if cause.kind.endswith(_DATABASE_ERRORS)] or worded)[-1]
    lines = root.message.strip().splitlines()
    return lines[-1] if root.kind.endswith("PythonException") else lines[0]
