"""Run tasks on a thread for each core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")


def cores() -> int:
    """Arrow counts them, and obeys OMP_NUM_THREADS and `pyarrow.set_cpu_count`."""
    return pa.cpu_count()


def in_parallel(tasks: Sequence[Callable[[], T]]) -> list[T]:
    if len(tasks) < 2:
        return [task() for task in tasks]
    return list(as_ready(tasks, ahead=len(tasks)))


def as_ready(tasks: Iterable[Callable[[], T]], ahead: int | None = None) -> Iterator[T]:
    """The tasks' results in order, from all cores. Only so many tasks are taken `ahead` of the result that is due."""
    if cores() < 2:
        yield from (task() for task in tasks)
        return
    pool, due = ThreadPoolExecutor(cores()), deque[Future[T]]()
    try:
        for task in tasks:
            due.append(pool.submit(task))
            if len(due) > (ahead or cores()):
                yield due.popleft().result()
        while due:
            yield due.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
