"""Run two modules on a Vulkan driver with the same generated data, and compare all that they write.

The exit status is 0 if they are the same, 1 if they differ, and 3 if they cannot be compared.
"""

import operator
import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

from spirvkit._internal.binary.reader import read
from spirvkit._internal.cli import console, values
from spirvkit._internal.cli.files import (
    STANDARD_STREAM,
    binary_name,
    modules_in,
    opened,
    opened_module,
    print_lines,
    some_modules_in,
)
from spirvkit._internal.errors import Error, UsageError, error_for
from spirvkit._internal.report.file import ReportEntry, parse_report_file
from spirvkit._internal.report.report import Report
from spirvkit._internal.validation import validate
from spirvkit._internal.verify.result import Verification
from spirvkit._internal.verify.verifier import Verifier

EXAMPLES = """
spirvkit verify shader.spv small.spv
spirvkit verify shaders build/shaders --device nvidia
spirvkit verify shader.spv web.spv --report web.json
"""

_STATUSES = {"different": 1, "not comparable": 3, "same": 0}  # the worst first


class Task(NamedTuple):
    before: str
    after: str
    name: str  # within the folders; empty for a lone pair


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("before", metavar="BEFORE", help="the original: a module, assembly, or a folder of them")
    add("after", metavar="AFTER", help="what it became")
    add("--report", metavar="FILE", help="from the run that made AFTER; a result for WebGPU needs it")
    add("--device", metavar="NAME", help="a number or part of a name (default: a GPU before the CPU)")
    add("--seed", type=int, default=0, metavar="N", help="of the generated data (default: 0)")
    add("--entry", metavar="NAME", help="only this entry point")
    add(
        "--set-spec-const",
        type=values.spec_constants,
        action="extend",
        default=[],
        metavar="ID=VALUE",
        help="run both with this value",
    )
    add("--freeze-spec-const", action="store_true", help="do not vary the other specialization constants")
    add("--timeout", type=float, default=10.0, metavar="SECONDS", help="for one run (default: 10)")
    add("-q", "--quiet", action="store_true", help="print only what is not the same")


def run(arguments: Namespace) -> int:
    try:
        return _compare_all(arguments)
    except UsageError:
        raise
    except Error as error:  # Status 1 would say that the modules differ.
        console.error(str(error))
        return _STATUSES["not comparable"]


def _compare_all(arguments: Namespace) -> int:
    for path in (arguments.before, arguments.after, arguments.report):
        if path not in (None, STANDARD_STREAM) and not os.path.exists(path):
            raise UsageError(f"{path}: there is no such file or folder")
    tasks = _plan(arguments.before, arguments.after)
    entries = None
    if arguments.report is not None:
        with opened(arguments.report) as source:
            entries = parse_report_file(source)
    verdicts: Counter[str] = Counter()
    with Verifier(device=arguments.device, timeout=arguments.timeout) as verifier:
        device = verifier.device
        with console.Progress(len(tasks), arguments.quiet) as progress:
            for task in tasks:
                result = _verify(verifier, task, entries, arguments)
                verdicts[result.verdict] += 1
                if not result or (not arguments.quiet and (result.notes or not task.name)):
                    progress.clear()
                    _show(task, result)
                progress.advance()
    if not arguments.quiet:
        counts = ", ".join(f"{verdicts[each]:,} {each}" for each in reversed(_STATUSES) if verdicts[each])
        console.note(f"{counts} on {device}")
    return next(status for verdict, status in _STATUSES.items() if verdicts[verdict])


def _plan(before: str, after: str) -> list[Task]:
    if os.path.isdir(before) != os.path.isdir(after):
        raise UsageError("give two files or two folders")
    if not os.path.isdir(before):
        return [Task(before, after, "")]
    results = {binary_name(name): name for name in modules_in(after)}
    return [
        Task(os.path.join(before, name), os.path.join(after, results.get(binary_name(name), name)), name)
        for name in some_modules_in(before, after)
    ]


def _verify(
    verifier: Verifier, task: Task, entries: list[ReportEntry] | None, arguments: Namespace
) -> Verification:
    try:
        return verifier.verify(
            _load(task.before),
            _load(task.after),
            seed=arguments.seed,
            entry=arguments.entry,
            spec_constants=dict(arguments.set_spec_const),
            freeze_spec_constants=arguments.freeze_spec_const,
            report=None if entries is None else _report_for(task, entries),
        )
    except Exception as fault:
        if isinstance(fault, UsageError) and not task.name:
            raise
        return Verification("not comparable", str(error_for(fault)))


def _load(path: str) -> bytes:
    with opened_module(path) as data:
        validate(read(data))
        return data


def _report_for(task: Task, entries: list[ReportEntry]) -> Report:
    """The report may have been written in another folder, so the longest match of a path's end wins."""

    def shared_ending(entry: ReportEntry) -> int:
        ours, theirs = (reversed(PurePath(each).parts) for each in (task.after, entry.output or ""))
        return len(list(takewhile(bool, map(operator.eq, ours, theirs))))

    best = max(entries, key=shared_ending, default=None)
    is_only_choice = len(entries) == 1 and not task.name
    if best is None or best.report is None or not (is_only_choice or shared_ending(best)):
        raise UsageError(f"the report says nothing about {task.after}")
    return best.report


def _show(task: Task, result: Verification) -> None:
    verdict = f"{task.name}: {result}" if task.name else str(result)
    print_lines([verdict, *(f"  note: {note}" for note in result.notes)])
