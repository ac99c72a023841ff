"""Run two modules on a Vulkan driver with the same generated data, and compare all that they write.

The exit status is 0 if they are the same, 1 if they differ, and 3 if they cannot be compared.
"""

import operator
import os
from collections import Counter
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path, PurePath
from statistics import fmean
from typing import Any, NamedTuple

from spirvkit._internal.base.errors import Error, UsageError, error_for
from spirvkit._internal.check.ir import validate
from spirvkit._internal.cli import console, values
from spirvkit._internal.cli.files import (
    STANDARD_STREAM,
    binary_name,
    modules_in,
    opened,
    opened_module,
    output_name,
    print_lines,
    read_input,
    some_modules_in,
)
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.cli.verify_data import data_file, given_data, group_counts, keep
from spirvkit._internal.cli.verify_values import read_values
from spirvkit._internal.config.options import OUTPUT_SUFFIXES
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.report.file import ReportEntry, parse_report_file
from spirvkit._internal.report.report import Report
from spirvkit._internal.report.stages import has_stage_plan
from spirvkit._internal.verify.result import Coverage, Verification, describe_shares
from spirvkit._internal.verify.verifier import LEAST_SHARE, SEARCH_TIME, Verifier

EXAMPLES = """
spirvkit verify shader.spv small.spv
spirvkit verify shaders build/shaders --device nvidia
spirvkit verify shader.spv web.wgsl --report web.json
spirvkit verify sky.vert.spv out/sky.vert.spv --fragment sky.frag.spv out/sky.frag.spv
spirvkit verify blur.spv small.spv --data 0:0=pixels.npy --groups 8,8,1 --min-coverage 90
spirvkit verify kernels build/kernels --values kernels.toml
"""

_STATUSES = {"different": 1, "not comparable": 3, "same": 0}  # the worst first
_PLACES_SHOWN = 20


class Task(NamedTuple):
    before: str
    after: str
    name: str  # within the folders; empty for a lone pair
    values: Mapping[str, Any] = {}  # arguments of `verify`, from --values
    number: int = 0  # from 1, if there are several sets of those


class Planned:
    """A pipeline whose stages became kernels. All its modules share one verdict."""

    def __init__(self) -> None:
        self.modules: dict[tuple[str, str], Report] = {}  # by their files, before and after
        self._verdict: Verification | None = None

    def verify(self, verifier: Verifier, options: dict[str, Any]) -> Verification:
        if self._verdict is None:
            try:
                self._verdict = verifier.verify_picture(
                    [_load(before) for before, _ in self.modules],
                    [_load_result(after) for _, after in self.modules],
                    reports=list(self.modules.values()),
                    **{name: options[name] for name in ("seed", "spec_constants")},
                )
            except Exception as fault:
                self._verdict = Verification("not comparable", str(error_for(fault)))
        return self._verdict


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("before", metavar="BEFORE", help="the original: a module, assembly, or a folder of them")
    add("after", metavar="AFTER", help="what it became")
    add(
        "--fragment",
        nargs=2,
        metavar=("BEFORE", "AFTER"),
        help="draw with these too, and compare the pictures",
    )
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
    values.declare_frozen_ids(parser, "do not vary these specialization constants")
    add(
        "--data",
        type=data_file,
        action="append",
        default=[],
        metavar="SET:BINDING=FILE",
        help="what a buffer or image holds, as raw bytes or .npy",
    )
    add("--push-constants", metavar="FILE", help="likewise, for the push constants")
    add("--groups", type=group_counts, metavar="X,Y,Z", help="how many workgroups to dispatch")
    add("--values", metavar="FILE", help="TOML with each module's constants and dispatch size, or a manifest")
    add("--keep", metavar="DIR", help="save the inputs of a run that differs, and a command that repeats it")
    for flag, what in (
        ("coverage", "of BEFORE that must run"),
        ("compared", "of its bits that must be defined"),
    ):
        text = f"{what} for 'same' (default: {LEAST_SHARE:g})"
        add(f"--min-{flag}", type=float, default=LEAST_SHARE, metavar="PERCENT", help=text)
    add(
        "--search-time",
        type=float,
        default=SEARCH_TIME,
        metavar="SECONDS",
        help=f"the most to spend on finding inputs for an entry point (default: {SEARCH_TIME:g})",
    )
    add("--timeout", type=float, default=10.0, metavar="SECONDS", help="for one run (default: 10)")
    add("-q", "--quiet", action="store_true", help="print only what is not the same")


def run(arguments: Arguments) -> int:
    try:
        return _compare_all(arguments)
    except UsageError:
        raise
    except Error as error:  # Status 1 would say that the modules differ.
        console.error(str(error))
        return _STATUSES["not comparable"]


def _compare_all(arguments: Arguments) -> int:
    for path in (arguments.before, arguments.after, arguments.report):
        if path not in (None, STANDARD_STREAM) and not os.path.exists(path):
            raise UsageError(f"{path}: there is no such file or folder")
    tasks = _plan(arguments.before, arguments.after)
    if arguments.values is not None:
        tasks = _with_values(tasks, arguments.values)
    entries = None
    if arguments.report is not None:
        with opened(arguments.report) as source:
            entries = parse_report_file(source)
    planned = _planned_pipelines(tasks, entries or [])
    verdicts: Counter[str] = Counter()
    shares: list[Coverage] = []
    with Verifier(device=arguments.device, timeout=arguments.timeout) as verifier:
        device = verifier.device
        options = _options(arguments)
        with console.Progress(len(tasks), arguments.quiet) as progress:
            for task in tasks:
                own = _merged(task.values, options)
                if arguments.fragment:
                    result = _verify_picture(
                        verifier, task, Task(arguments.fragment[0], arguments.fragment[1], ""), entries, own
                    )
                elif task.after in planned:
                    result = planned[task.after].verify(verifier, own)
                else:
                    result = _verify(verifier, task, entries, own)
                verdicts[result.verdict] += 1
                shares += filter(None, [result.coverage])
                details = _details(task, result, arguments)
                if not result or (details and not arguments.quiet):
                    progress.clear()
                    label = f"{task.name} (values {task.number})".strip() if task.number else task.name
                    verdict = f"{label}: {result}" if label else str(result)
                    print_lines([verdict, *(f"  {each}" for each in details)])
                progress.advance()
    if not arguments.quiet:
        counts = ", ".join(f"{verdicts[each]:,} {each}" for each in reversed(_STATUSES) if verdicts[each])
        share = f"; {_total(shares)}" if shares and tasks[1:] else ""
        console.note(f"{counts} on {device}{share}")
    return next(status for verdict, status in _STATUSES.items() if verdicts[verdict])


def _planned_pipelines(tasks: list[Task], entries: list[ReportEntry]) -> dict[str, Planned]:
    """Those whose modules are all among the tasks, by the file of each result."""
    wanted = Counter(each.pipeline for each in entries if each.report and has_stage_plan(each.report))
    pipelines = {name: Planned() for name in wanted}
    for task in tasks if wanted else ():
        entry = _entry_for(task, entries)
        if entry and entry.report and has_stage_plan(entry.report):
            pipelines[entry.pipeline].modules[task.before, task.after] = entry.report
    whole = [each for name, each in pipelines.items() if len(each.modules) == wanted[name]]
    return {after: each for each in whole for _, after in each.modules}


def _total(shares: list[Coverage]) -> str:
    """Each module counts alike, as in the summary of `opt`."""
    return describe_shares(fmean(each.percent for each in shares), fmean(x.compared_percent for x in shares))


def _with_values(tasks: list[Task], path: str) -> list[Task]:
    """A module is compared once for each set."""
    found = read_values(Path(path), [each[:3] for each in tasks])
    return [
        task._replace(values=values, number=number if sets[1:] else 0)
        for task, sets in zip(tasks, found, strict=True)
        for number, values in enumerate(sets or [{}], 1)
    ]


def _merged(values: Mapping[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """What the command line gives wins."""
    merged = dict(options)
    for name, value in values.items():
        given = options[name]
        if isinstance(given, dict):
            merged[name] = value | given
        elif given is None or (name == "freeze_spec_constants" and not given):
            merged[name] = value
    return merged


def _options(arguments: Arguments) -> dict[str, Any]:
    return given_data(arguments) | {
        "seed": arguments.seed,
        "entry": arguments.entry,
        "spec_constants": dict(arguments.set_spec_const),
        "freeze_spec_constants": arguments.freeze_spec_const or arguments.freeze_spec_id,
        "search_time": arguments.search_time,
        "min_coverage": arguments.min_coverage,
        "min_compared": arguments.min_compared,
    }


def _plan(before: str, after: str) -> list[Task]:
    if os.path.isdir(before) != os.path.isdir(after):
        raise UsageError("give two files or two folders")
    if not os.path.isdir(before):
        return [Task(before, after, "")]
    results = {binary_name(name): name for name in modules_in(after)}

    def result_of(name: str) -> str:
        text = os.path.join(after, output_name(name, "wgsl"))
        is_text = binary_name(name) not in results and os.path.exists(text)
        return text if is_text else os.path.join(after, results.get(binary_name(name), name))

    return [
        Task(os.path.join(before, name), result_of(name), name) for name in some_modules_in(before, after)
    ]


def _verify(
    verifier: Verifier, task: Task, entries: list[ReportEntry] | None, options: dict[str, Any]
) -> Verification:
    try:
        before, after = _load(task.before), _load_result(task.after)
        report = None if entries is None else _report_for(task, entries)
        if _is_text(task.after) and (report is None or report.wgsl is None):
            raise UsageError(f"{task.after}: WGSL needs the --report of the run that wrote it")
        return verifier.verify(before, after, report=report, **options)
    except Exception as fault:
        if isinstance(fault, UsageError) and not task.name:
            raise
        return Verification("not comparable", str(error_for(fault)))


def _verify_picture(
    verifier: Verifier,
    vertex: Task,
    fragment: Task,
    entries: list[ReportEntry] | None,
    options: dict[str, Any],
) -> Verification:
    tasks = (vertex, fragment)
    is_given = any(options[each] is not None for each in ("push_constants", "groups", "entry"))
    if (
        vertex.name
        or is_given
        or options["data"]
        or {options["min_coverage"], options["min_compared"]} != {LEAST_SHARE}
    ):
        raise UsageError(
            "--fragment takes files, and only --seed, --set-spec-const, --search-time and --report"
        )
    return verifier.verify_picture(
        [_load(each.before) for each in tasks],
        [_load(each.after) for each in tasks],
        reports=[] if entries is None else [_report_for(each, entries) for each in tasks],
        **{name: options[name] for name in ("seed", "spec_constants", "search_time")},
    )


def _load(path: str) -> bytes:
    with opened_module(path) as data:
        validate(read(data))
        return data


def _is_text(path: str) -> bool:
    return path.lower().endswith(OUTPUT_SUFFIXES["wgsl"])


def _load_result(path: str) -> bytes:
    return read_input(path) if _is_text(path) else _load(path)


def _report_for(task: Task, entries: list[ReportEntry]) -> Report:
    entry = _entry_for(task, entries)
    if entry is None or entry.report is None:
        raise UsageError(f"the report says nothing about {task.after}")
    return entry.report


def _entry_for(task: Task, entries: list[ReportEntry]) -> ReportEntry | None:
    """The report may have been written in another folder, so the longest match of a path's end wins."""

    def shared_ending(entry: ReportEntry) -> int:
        ours, theirs = (reversed(PurePath(each).parts) for each in (task.after, entry.output or ""))
        return len(list(takewhile(bool, map(operator.eq, ours, theirs))))

    best = max(entries, key=shared_ending, default=None)
    is_only_choice = len(entries) == 1 and not task.name
    return best if best and (is_only_choice or shared_ending(best)) else None


def _details(task: Task, result: Verification, arguments: Arguments) -> list[str]:
    """The lines under a verdict. In folders, coverage is only mentioned if it is not complete."""
    lines = []
    if (coverage := result.coverage) and (
        coverage.missed or coverage.compared_bits < coverage.written_bits or not task.name
    ):
        lines.append(f"coverage: {coverage}")
        if coverage.missed and coverage.reached:
            shown, rest = coverage.missed[:_PLACES_SHOWN], coverage.missed[_PLACES_SHOWN:]
            lines.append(f"not reached: {', '.join(shown)}" + (f" and {len(rest):,} more" if rest else ""))
    lines += [f"accepted: {each}" for each in result.accepted]
    lines += [f"note: {note}" for note in result.notes]
    if result.repeat and arguments.keep is not None and not arguments.fragment:
        words = [task.before, task.after]
        for flag, value in (("--report", arguments.report), ("--device", arguments.device)):
            words += [] if value is None else [flag, value]
        folder = os.path.join(arguments.keep, task.name, str(task.number or ""))
        lines.append(f"repeat: {keep(result.repeat, folder, words)}")
    return lines
