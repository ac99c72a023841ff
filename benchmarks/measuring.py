"""What the benchmarks measure: a command's cost, and a module's size."""

import os
import subprocess
import sys
import time
from array import array
from pathlib import Path
from typing import NamedTuple

SPIRVKIT = Path(sys.executable).with_name("spirvkit")  # the installed command, as users run it
_HEADER_WORDS = 5
_FUNCTION, _FUNCTION_END = 54, 56


class Cost(NamedTuple):
    """Of a command and its children. The memory is never below that of the process which measures."""

    cpu_seconds: float
    wall_seconds: float
    peak_mib: float


def measure(*command):
    start = time.perf_counter()
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


def count_instructions(spirv):
    """How many instructions a binary has: in all, and in its functions."""
    words = array("I", spirv)
    total = in_functions = 0
    position, is_inside = _HEADER_WORDS, False
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        is_inside = is_inside or opcode == _FUNCTION
        total += 1
        in_functions += is_inside
        is_inside = is_inside and opcode != _FUNCTION_END
        position += length
    return total, in_functions
