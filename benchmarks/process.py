"""Time a whole process and watch its descendants, Spark's JVM and Python workers among them. Needs Linux."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
INTERVAL = 0.2
ROLES = {"java": "jvm", "python": "worker"}


class Usage(NamedTuple):
    pid: int
    role: str
    cpu_s: float
    resident_kib: int
    peak_kib: int


def usage(leader: int) -> Iterator[Usage]:
    """The live processes in the leader's session. Spark's workers leave its process group, but not its session."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        # A process may end at any line below, and one that has ended has no memory figures.
        with suppress(OSError, KeyError):
            if os.getsid(pid) != leader:
                continue
            folder = Path("/proc", str(pid))
            program = Path((folder / "cmdline").read_text(errors="replace").partition("\0")[0]).name
            role = "driver" if pid == leader else ROLES.get(program.rstrip("0123456789."), "other")
            ticks = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
            status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
            resident, peak = (int(status[name].split()[0]) for name in ("VmRSS", "VmHWM"))
            yield Usage(pid, role, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), resident, peak)


def measure(command: Sequence[str], log: Path, limit: float, env: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Run a command to its end or for `limit` seconds. Wall time is exact; the rest is sampled five times a second."""
    cpu: dict[int, float] = {}
    peaks = dict.fromkeys(["peak", "driver", "jvm", "worker", "other"], 0)
    with log.open("w") as output, ThreadPoolExecutor(1) as pool:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output, env=env, cwd=ROOT, start_new_session=True)
        ended = pool.submit(process.wait)
        try:
            while not wait([ended], INTERVAL).done and time.perf_counter() - start < limit:
                sample = list(usage(process.pid))
                # A JVM that is starting a program shows up twice for a moment, with the same memory.
                jvm = max((each.resident_kib for each in sample if each.role == "jvm"), default=0)
                rest = sum(each.resident_kib for each in sample if each.role != "jvm")
                peaks["peak"] = max(peaks["peak"], jvm + rest)
                for each in sample:
                    cpu[each.pid] = each.cpu_s
                    for role in (each.role, "peak"):
                        peaks[role] = max(peaks[role], each.peak_kib)
            wall = time.perf_counter() - start
            status = "timeout" if not ended.done() else "failed" if ended.result() else "ok"
            cpu |= {each.pid: each.cpu_s for each in usage(process.pid)}
            # A JVM outlives its driver by a moment, to delete its temporary files.
            while status != "timeout" and any(usage(process.pid)) and time.perf_counter() - start < wall + 10:
                time.sleep(0.05)
        finally:
            for each in usage(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(each.pid, signal.SIGKILL)
    memory = {f"{role}_mib": kib >> 10 for role, kib in peaks.items() if kib and role != "other"}
    return {"status": status, "wall_s": round(wall, 2), "cpu_s": round(sum(cpu.values()), 1), **memory}


def seconds(job: Callable[[], object]) -> float:
    begun = time.perf_counter()
    job()
    return time.perf_counter() - begun
