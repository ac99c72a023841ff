"""Optimize modules, and make them legal for a target."""

from __future__ import annotations

import os
from functools import cache, partial

from spirvkit._internal.base.collector import CollectorPaused
from spirvkit._internal.base.errors import Error, UsageError, WorkerLostError, named
from spirvkit._internal.base.files import first_bytes, holds
from spirvkit._internal.base.hints import NamedTuple
from spirvkit._internal.cli import flags, hosting, values
from spirvkit._internal.cli.console import Progress
from spirvkit._internal.cli.explaining import explained
from spirvkit._internal.cli.files import (
    STANDARD_STREAM,
    claim_side_files,
    display_name,
    opened,
    output_name,
    read_input,
    some_modules_in,
)
from spirvkit._internal.cli.outcomes import Outcomes
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import batch, runs
from spirvkit._internal.driver.destinations import Destinations
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.runs import Result

EXAMPLES = """
spirvkit opt shader.spv -o small.spv
spirvkit opt shader.spv -o shader.wgsl
spirvkit opt -Os --strip-debug shaders --out-dir build/shaders
spirvkit opt shader.spv -o small.spv --verify --explain passes.html
spirvkit opt a.vert.spv a.frag.spv --link-stages --emit c --out-dir generated
spirvkit opt a.vert.spv a.frag.spv --target-env webgpu --pipeline --out-dir web --report web.json
spirvkit opt shaders --host web/shaders.mjs
"""


class Task(NamedTuple):
    source: str
    output: str
    name: str  # of the output, within its folder
    may_meet_source: bool = False  # the output is text beside the input, under a name that we chose


Unit = tuple[str | None, list[Task]]  # a pipeline with its name, or one module without


def configure(parser: Parser) -> None:
    parser.usage = "%(prog)s IN... (-o FILE | --out-dir DIR) [-O | -Os | -O0 | --passes A,B,C] [options]"
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="IN",
        help="a module, assembly, a folder of them, or - for standard input",
    )
    add("-o", dest="output", metavar="FILE", help="the output for one input; - for standard output")
    add("--out-dir", metavar="DIR", help="the folder for outputs; it mirrors an input folder")
    add("-j", dest="jobs", type=values.positive, metavar="N", help="processes to use (default: all cores)")
    hosting.declare(parser)
    flags.declare(parser, default_level="O")


def run(arguments: Arguments) -> int:
    options = flags.options_from(arguments, arguments.output)
    tasks = _plan(arguments, options.emit)
    if arguments.explain is not None and len(tasks) > 1:
        raise UsageError("--explain takes one module")
    _check_destinations(tasks, options, arguments)
    is_port = options.target_env == "webgpu" and any(os.path.isdir(each) for each in arguments.inputs)
    outcomes = Outcomes(arguments.out_dir is not None, arguments.only_if_changed, arguments.host, is_port)
    units = _units(tasks, arguments, options)
    with Progress(len(units), arguments.quiet) as progress:

        def take(index: int, results: list[Result | Error | None] | Error) -> None:
            name, own = units[index]
            if isinstance(results, WorkerLostError):
                results = Error(f"{own[0].source}: {results}")
            elif isinstance(results, Error) and arguments.host and name and len(own) > 1:
                results = named(name, results)  # no one file is at fault
            if isinstance(results, Error):
                results = [results, *[None] * (len(own) - 1)]
            stages = [
                (task.source, task.output, each and _sparing_sources(task, each))
                for task, each in zip(own, results, strict=True)
            ]
            outcomes.take_together(stages, name)
            progress.advance()

        batch.run_each(partial(_optimize, options, arguments.explain), units, take, jobs=arguments.jobs)
    outcomes.write_host()
    return outcomes.finish(arguments.report, arguments.quiet)


def _units(tasks: list[Task], arguments: Arguments, options: Options) -> list[Unit]:
    if arguments.host is None and not flags.is_pipeline(arguments, options):
        return [(None, [each]) for each in tasks]
    pipelines = hosting.pipelines_by_name([each.name for each in tasks])
    if arguments.host is None or arguments.pipeline:
        return [(pipelines[0][0], tasks)]
    return [(name, [tasks[each] for each in positions]) for name, positions in pipelines]


def _optimize_together(tasks: list[Task], options: Options) -> list[Result | Error | None]:
    def job_for(task: Task) -> runs.Job:
        own = flags.for_output(options, task.name)
        return runs.job_for(read_input(task.source), own, display_name(task.source))

    read: list[runs.Job | Error] = []
    with CollectorPaused():
        batch.run_each(job_for, tasks, lambda _, job: read.append(job), jobs=1)
        jobs = [each for each in read if isinstance(each, runs.Job)]
        if len(jobs) < len(tasks):
            return [each if isinstance(each, Error) else None for each in read]
        return runs.run(jobs, is_pipeline=True)


def _check_destinations(tasks: list[Task], options: Options, arguments: Arguments) -> None:
    """Only a binary may be optimized in place. Assembly would lose its comments."""
    destinations = Destinations([task.source for task in tasks])
    hosting.claim(destinations, arguments.host)
    for task in [each for each in tasks if each.output]:
        may_replace = task.source if options.emit == "spirv" else None
        destinations.claim(task.output, f"the output for {display_name(task.source)}", may_replace)
    claim_side_files(destinations, arguments.report, arguments.explain)
    if options.emit == "c":
        from spirvkit._internal.formats.text.embedding import check_symbols

        check_symbols({task.output: os.path.splitext(task.name)[0] for task in tasks})


def _sparing_sources(task: Task, outcome: Result | Error) -> Result | Error:
    """`k.spvasm` or `k.wgsl` beside `k.spv` may well be what somebody wrote it in."""
    if not task.may_meet_source or isinstance(outcome, Error) or not os.path.isfile(task.output):
        return outcome
    from spirvkit._internal.formats.text.embedding import GUARD_PREFIX

    if holds(task.output, outcome.data) or first_bytes(task.output, 32).startswith(
        f"#ifndef {GUARD_PREFIX}".encode()
    ):
        return outcome
    return UsageError(
        f"{task.output}: not replaced, since it lies beside {task.source} and may be written by hand; "
        "choose another --out-dir, or name it with -o"
    )


def _optimize(options: Options, page_path: str | None, unit: Unit) -> list[Result | Error | None]:
    pipeline, (task, *others) = unit
    if others:
        return _optimize_together([task, *others], options)

    def run(observer: Observer | None) -> Result:
        with opened(task.source) as source:
            return runs.optimize(source, flags.for_output(options, task.name), observer, pipeline is not None)

    return [explained(page_path, display_name(task.source), run)]


def _plan(arguments: Arguments, emit: str) -> list[Task]:
    inputs, output, out_dir = arguments.inputs or [STANDARD_STREAM], arguments.output, arguments.out_dir
    if output is not None and out_dir is None:
        if len(inputs) > 1 or os.path.isdir(inputs[0]):
            raise UsageError("-o takes one module; for several or a folder, use --out-dir")
        return [Task(inputs[0], output, os.path.basename(output))]
    if output is not None or not (out_dir or arguments.host):
        raise UsageError("give either -o FILE or --out-dir DIR")
    if STANDARD_STREAM in inputs:
        raise UsageError("standard input has no name for --out-dir; use -o")
    sources: dict[str, str] = {}
    for path in inputs:
        found = {path: os.path.basename(path)}
        if os.path.isdir(path):
            folder = os.path.join(path, "")
            found = {folder + name: name for name in some_modules_in(path, out_dir)}
        for source, name in found.items():
            written = output_name(name, emit)
            if sources.setdefault(written, source) != source:
                target = os.path.join(out_dir or "", written)
                raise UsageError(f"{sources[written]} and {source} would both be written to {target}")
    if not out_dir:
        return [Task(source, "", name) for name, source in sources.items()]
    tasks = []
    real, folder = cache(os.path.realpath), os.path.join(out_dir, "")
    for name, source in sources.items():
        path = folder + name
        is_beside = emit != "spirv" and real(os.path.dirname(path)) == real(os.path.dirname(source))
        tasks.append(Task(source, path, name, is_beside))
    return tasks
