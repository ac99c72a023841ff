"""Shrink a module while it still fails.

By default it fails if `opt`, with the flags given here, faults on it or changes what it does. With
--test, it fails while that command succeeds. The output always holds the smallest module so far.
"""

import os
import tempfile
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from spirvkit._internal.base.errors import UsageError, about
from spirvkit._internal.base.files import is_stream, unwinding_on_signals
from spirvkit._internal.check.ir import validate
from spirvkit._internal.cli import console, flags
from spirvkit._internal.cli.files import (
    STANDARD_STREAM,
    binary_name,
    check_output,
    display_name,
    opened_module,
    write_output,
)
from spirvkit._internal.config.options import Options
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.tools.reduce.command_test import CommandTest
from spirvkit._internal.tools.reduce.failures import OwnTest
from spirvkit._internal.tools.reduce.reducer import Reducer, Shortcut, Test, size_of

EXAMPLES = """
spirvkit reduce shader.spv -o small.spv -Os --target-env webgpu
spirvkit reduce shader.spv -o small.spv --test ./crashes-the-driver.sh
spirvkit reduce shader.spv -o small.spv --test 'python check.py {} --strict'
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s IN -o OUT [--test COMMAND | options of opt]"
    add = parser.add_argument
    add("input", metavar="IN", help="a module or assembly; - for standard input")
    add("-o", dest="output", required=True, metavar="OUT", help="the file for the smallest module")
    add("--test", metavar="COMMAND", help="given a module's path at {} or at its end; status 0 keeps it")
    add("--timeout", type=float, default=10.0, metavar="SECONDS", help="for one test or run (default: 10)")
    add("--device", metavar="NAME", help="the GPU that compares: its number or part of its name")
    add("-q", "--quiet", action="store_true", help="show no progress")
    flags.declare_transformation(parser, default_level="O")


def run(arguments: Namespace) -> int:
    options = flags.options_from(arguments)
    if arguments.test is not None and options != Options():
        raise UsageError("with --test, the flags of opt have no effect; put them into the test")
    if not arguments.timeout > 0:
        raise UsageError("the timeout must be positive")
    if arguments.output == STANDARD_STREAM or is_stream(arguments.output):
        raise UsageError("-o needs a file, which is rewritten after each step")
    check_output(arguments.input, arguments.output)
    name = display_name(arguments.input)
    with opened_module(arguments.input) as original:
        validate(read(original))
    if arguments.test is None:
        with about(name):
            own = OwnTest(original, options, arguments.timeout)
        with closing(own):
            _reduce(original, arguments, own, own.shortcut())
        if not arguments.quiet:
            console.note(own.failure.description)
        return 0
    with unwinding_on_signals(), tempfile.TemporaryDirectory(prefix="spirvkit-") as folder:
        path = Path(folder, binary_name(os.path.basename(name)))
        with about(name):
            test = CommandTest(original, arguments.test, path, arguments.timeout)
        _reduce(original, arguments, test)
    return 0


def _reduce(original: bytes, arguments: Namespace, fails: Test, shortcut: Shortcut | None = None) -> None:
    started, first = time.monotonic(), size_of(original).instructions

    def state(reducer: Reducer) -> str:
        work = f"{console.counted(reducer.tests, 'test')}, {time.monotonic() - started:.0f} s"
        return f"{first:,} to {console.counted(reducer.size.instructions, 'instruction')} ({work})"

    def on_test(reducer: Reducer, has_improved: bool) -> None:
        if has_improved:
            write_output(arguments.output, reducer.best)
        if not arguments.quiet:
            console.status(f"{state(reducer)}: {reducer.activity}", is_news=has_improved)

    write_output(arguments.output, original)
    reducer = Reducer(original, fails, on_test)
    try:
        reducer.run(shortcut)
    finally:
        if not arguments.quiet:
            console.note(f"{arguments.output}: {state(reducer)}")
