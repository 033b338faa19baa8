"""Settings for a whole process, which a command may choose and a library may not."""

import atexit
import ctypes
import gc
import os
import platform
import sys

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
KEPT_BYTES = 256 << 20  # of freed memory
LARGEST_REUSED = 32 << 20  # the most that glibc allows
CORES_FOR_AN_ARENA = 4
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def tune_process() -> None:
    """Does nothing in a process that has loaded NumPy, since that is some other program's, such as a notebook's."""
    if "numpy" in sys.modules:
        return
    # The fit's matrices are tiny, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python searches them all for cycles as it ends, several times
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        _reuse_freed_memory()


def _reuse_freed_memory() -> None:
    """By default a freed array goes back to the system, and the next one pays for a fault on each of its pages."""
    mallopt = ctypes.CDLL(None).mallopt
    for option, variable, value in (
        (M_TRIM_THRESHOLD, "MALLOC_TRIM_THRESHOLD_", KEPT_BYTES),
        (M_MMAP_THRESHOLD, "MALLOC_MMAP_THRESHOLD_", LARGEST_REUSED),
        (M_ARENA_MAX, "MALLOC_ARENA_MAX", len(os.sched_getaffinity(0)) // CORES_FOR_AN_ARENA or 1),
    ):
        if variable not in os.environ:
            mallopt(option, value)
    # What NumPy frees can then serve Arrow, and the other way round.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
