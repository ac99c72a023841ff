"""Shrink a module while it still fails.

By default it fails if `opt`, with the flags given here, faults on it, leaves it invalid or changes
what it does. With --test, it fails while that command succeeds.
The output always holds the smallest module so far.
"""

import os
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from spirvkit._internal.base.errors import Error, UsageError, about
from spirvkit._internal.base.files import UnwindingOnSignals, is_stream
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
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.config.options import Options, format_named_by
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.text.embedding import as_text
from spirvkit._internal.tools.reduce.command_test import CommandTest
from spirvkit._internal.tools.reduce.failures import OwnTest
from spirvkit._internal.tools.reduce.reducer import Reducer, Test, size_of
from spirvkit._internal.tools.reduce.time_limit import OutOfTime, alarm

EXAMPLES = """
spirvkit reduce shader.spv -o small.spv -Os --target-env webgpu
spirvkit reduce shader.spv -o small.spv --test ./crashes-the-driver.sh
spirvkit reduce shader.spv -o small.spv --test 'python check.py {} --strict'
"""

_LONGEST_TIME = 1_000_000


def configure(parser: Parser) -> None:
    parser.usage = "%(prog)s IN -o OUT [--test COMMAND | options of opt]"
    add = parser.add_argument
    add("input", metavar="IN", help="a module or assembly; - for standard input")
    add("-o", dest="output", required=True, metavar="OUT", help="the file for the smallest module")
    add("--test", metavar="COMMAND", help="given a module's path at {} or at its end; status 0 keeps it")
    add("--timeout", type=float, default=10.0, metavar="SECONDS", help="for one test or run (default: 10)")
    add("--time-limit", type=float, default=600.0, metavar="SECONDS", help="for the whole (default: 600)")
    add("--validate", action="store_true", help="also fail if spirv-val rejects the output")
    add("--device", metavar="NAME", help="the GPU that compares: its number or part of its name")
    add("-q", "--quiet", action="store_true", help="show no progress")
    flags.declare_transformation(parser, default_level="O")


def run(arguments: Arguments) -> int:
    options = flags.options_from(arguments, None)
    if arguments.test is not None and options != Options():
        raise UsageError("with --test, the flags of opt have no effect; put them into the test")
    if not arguments.timeout > 0:
        raise UsageError("the timeout must be positive")
    if not 0 < arguments.time_limit <= _LONGEST_TIME:
        raise UsageError(f"the time limit must be positive, and at most {_LONGEST_TIME:,} seconds")
    if arguments.output == STANDARD_STREAM or is_stream(arguments.output):
        raise UsageError("-o needs a file, which is rewritten after each step")
    if format_named_by(arguments.output) in ("wgsl", "c"):
        raise UsageError("-o takes the smallest input, as .spv or .spvasm; --emit chooses what is tested")
    check_output(arguments.input, arguments.output)
    name = display_name(arguments.input)
    with opened_module(arguments.input) as original:
        validate(read(original))
    deadline = time.monotonic() + arguments.time_limit
    with ExitStack() as stack:
        try:
            with alarm(arguments.time_limit), about(name):
                test = _test_for(original, name, options, arguments, stack)
        except OutOfTime:
            raise Error(f"{name}: the time was up before the first test had ended") from None
        _reduce(original, arguments, test, deadline)
    if isinstance(test, OwnTest) and not arguments.quiet:
        console.note(test.failure.description)
    return 0


def _test_for(original: bytes, name: str, options: Options, arguments: Arguments, stack: ExitStack) -> Test:
    if arguments.test is None:
        return stack.enter_context(closing(OwnTest(original, options, arguments.timeout)))
    stack.enter_context(UnwindingOnSignals())
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="spirvkit-"))
    path = Path(folder, binary_name(os.path.basename(name)))
    return CommandTest(original, arguments.test, path, arguments.timeout)


def _reduce(original: bytes, arguments: Arguments, fails: Test, deadline: float) -> None:
    started, first = time.monotonic(), size_of(original).instructions

    def state(reducer: Reducer) -> str:
        work = f"{console.counted(reducer.tests, 'test')}, {time.monotonic() - started:.0f} s"
        return f"{first:,} to {console.counted(reducer.size.instructions, 'instruction')} ({work})"

    def on_test(reducer: Reducer, has_improved: bool) -> None:
        if has_improved:
            _keep(arguments.output, reducer.best)
        if not arguments.quiet:
            console.status(f"{state(reducer)}: {reducer.activity}", is_news=has_improved)

    _keep(arguments.output, original)
    reducer = Reducer(original, fails, on_test, deadline)
    try:
        with alarm(max(deadline - started, 1e-3)):
            reducer.run(fails.shortcut() if isinstance(fails, OwnTest) else None)
    except OutOfTime:
        _keep(arguments.output, reducer.best)  # The alarm may have cut its writing short.
        console.warning("the time is up; reduce the output again to go on, or raise --time-limit")
    finally:
        if not arguments.quiet:
            console.note(f"{arguments.output}: {state(reducer)}")


def _keep(path: str, module: bytes) -> None:
    is_assembly = format_named_by(path) == "assembly"
    write_output(path, as_text(module, Options(emit="assembly")) if is_assembly else module)
