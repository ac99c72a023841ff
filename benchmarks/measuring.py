"""What a command costs."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import spirvkit

SPIRVKIT = Path(sys.executable).with_name("spirvkit")  # the installed command, as users run it


class Cost(NamedTuple):
    """Of a command and its children. The memory is never below that of the process which measures."""

    cpu_seconds: float
    wall_seconds: float
    peak_mib: float

    def __str__(self):
        return f"{self.cpu_seconds:.2f} s, {self.peak_mib:,.0f} MiB"


def measure(*command, stdout=None):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=stdout, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


def in_turns(runs, turns):
    """The costs of each of the named functions. They alternate, so that a busy moment harms all alike."""
    rounds = [[run() for run in runs.values()] for _ in range(turns)]
    return dict(zip(runs, zip(*rounds, strict=True), strict=True))


def cpu_seconds_so_far():
    """Of this process and its children, such as the driver's, even those that still run. Needs Linux."""
    ticks = 0
    for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        user, system = Path("/proc", child, "stat").read_text().rpartition(")")[2].split()[11:13]
        ticks += int(user) + int(system)
    return sum(os.times()[:4]) + ticks / os.sysconf("SC_CLK_TCK")


def disable_shader_caches():
    """Or a second run would compile nothing."""
    os.environ.update(__GL_SHADER_DISK_CACHE="0", MESA_SHADER_CACHE_DISABLE="true")


@contextmanager
def cached_bytecode():
    """An install has its bytecode. Where Python may not write any, a child would compile at each start."""
    with tempfile.TemporaryDirectory() as cache:
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
            os.environ["PYTHONPYCACHEPREFIX"] = cache
        yield


def describe_build():
    package = Path(spirvkit.__file__).parent
    return f"spirvkit {spirvkit.__version__}, {'compiled' if any(package.rglob('*.so')) else 'INTERPRETED'}"


def our_command(*arguments):
    return [SPIRVKIT, "opt", "-q", *arguments]


def in_own_process(function, *arguments):
    """For what may crash, or would count in the peak memory of every later child, as these imports do."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()
