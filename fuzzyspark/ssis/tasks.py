"""A package's control flow: its tasks and containers, and which of them are sure to run before which."""

from dataclasses import dataclass, field
from functools import cached_property

from fuzzyspark.ssis.statements import Statement


@dataclass(eq=False)
class Task:
    """A task, a container or the package itself.

    `waits_for` holds the tasks of its container that must end before it starts. `conditional` is set where an
    expression, a failure or an event decides whether it runs. `connection` and `statements` are an Execute SQL task's.
    """

    name: str
    container: "Task | None" = None
    disabled: bool = False
    is_loop: bool = False
    conditional: bool = False
    locale_id: int = 0
    waits_for: list["Task"] = field(default_factory=list)
    connection: str = ""
    statements: list[Statement] = field(default_factory=list)

    @cached_property
    def with_containers(self) -> list["Task"]:
        tasks = [self]
        while tasks[-1].container:
            tasks.append(tasks[-1].container)
        return tasks

    @cached_property
    def earlier(self) -> set["Task"]:
        """The tasks and whole containers that end before this one starts."""
        found: set[Task] = set()
        waiting = list(self.with_containers)
        while waiting:
            new = set(waiting.pop().waits_for) - found
            found |= new
            waiting += new
        return found

    @property
    def loops(self) -> list["Task"]:
        return [task for task in self.with_containers if task.is_loop]

    @property
    def always_runs(self) -> bool:
        return not any(task.conditional for task in (*self.with_containers, *self.earlier))

    def precedes(self, other: "Task") -> bool:
        return not other.earlier.isdisjoint(self.with_containers)
