"""Optimize modules, and make them legal for a target."""

import os
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import NamedTuple

from spirvkit._internal.base.collector import CollectorPaused
from spirvkit._internal.base.errors import Error, UsageError, WorkerLostError
from spirvkit._internal.base.files import first_bytes, holds
from spirvkit._internal.cli import flags, values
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
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import batch, runs
from spirvkit._internal.driver.destinations import Destinations, is_binary_file
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.runs import Result

EXAMPLES = """
spirvkit opt shader.spv -o small.spv
spirvkit opt shader.spv -o shader.wgsl
spirvkit opt -Os --strip-debug shaders --out-dir build/shaders
spirvkit opt shader.spv -o small.spv --verify --explain passes.html
spirvkit opt a.vert.spv a.frag.spv --link-stages --emit c --out-dir generated
spirvkit opt a.vert.spv a.frag.spv --target-env webgpu --pipeline --out-dir web --report web.json
"""


class Task(NamedTuple):
    source: str
    output: str
    name: str  # of the output, within its folder
    may_meet_source: bool = False  # the output is text beside the input, under a name that we chose


def configure(parser: ArgumentParser) -> None:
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
    flags.declare(parser, default_level="O")


def run(arguments: Namespace) -> int:
    options = flags.options_from(arguments)
    tasks = _plan(arguments.inputs or [STANDARD_STREAM], arguments.output, arguments.out_dir, options.emit)
    if arguments.explain is not None and len(tasks) > 1:
        raise UsageError("--explain takes one module")
    _check_destinations(tasks, options, arguments)
    is_port = options.target_env == "webgpu" and any(os.path.isdir(each) for each in arguments.inputs)
    outcomes = Outcomes(arguments.out_dir is not None, arguments.only_if_changed, is_port)
    is_pipeline = flags.is_pipeline(arguments, options)
    if is_pipeline and len(tasks) > 1:
        _optimize_together(tasks, options, outcomes)
        return outcomes.finish(arguments.report, arguments.quiet)

    with Progress(len(tasks), arguments.quiet) as progress:

        def take(index: int, outcome: Result | Error) -> None:
            task = tasks[index]
            if isinstance(outcome, WorkerLostError):
                outcome = Error(f"{task.source}: {outcome}")
            outcomes.take(task.source, task.output, _sparing_sources(task, outcome))
            progress.advance()

        batch.run_each(
            partial(_optimize, options, is_pipeline, arguments.explain), tasks, take, jobs=arguments.jobs
        )
    return outcomes.finish(arguments.report, arguments.quiet)


def _optimize_together(tasks: list[Task], options: Options, outcomes: Outcomes) -> None:
    """The stages of a pipeline are written together or not at all."""

    def job_for(task: Task) -> runs.Job:
        own = flags.for_output(options, task.name)
        return runs.job_for(read_input(task.source), own, display_name(task.source))

    read: list[runs.Job | Error] = []
    with CollectorPaused():
        batch.run_each(job_for, tasks, lambda _, job: read.append(job), jobs=1)
        results: list[Result | Error | None] = [each if isinstance(each, Error) else None for each in read]
        if not any(results):
            results = runs.run([each for each in read if isinstance(each, runs.Job)], is_pipeline=True)
    outcomes.take_together(
        [
            (task.source, task.output, each and _sparing_sources(task, each))
            for task, each in zip(tasks, results, strict=True)
        ]
    )


def _check_destinations(tasks: list[Task], options: Options, arguments: Namespace) -> None:
    """Only a binary may be optimized in place. Assembly would lose its comments."""
    destinations = Destinations([task.source for task in tasks])
    for task in tasks:
        may_replace = task.source if options.emit == "spirv" and is_binary_file(task.source) else None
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


def _optimize(options: Options, is_pipeline: bool, page_path: str | None, task: Task) -> Result:
    def run(observer: Observer | None) -> Result:
        with opened(task.source) as source:
            return runs.optimize(source, flags.for_output(options, task.name), observer, is_pipeline)

    return explained(page_path, display_name(task.source), run)


def _plan(inputs: list[str], output: str | None, out_dir: str | None, emit: str) -> list[Task]:
    if output is not None and out_dir is None:
        if len(inputs) > 1 or os.path.isdir(inputs[0]):
            raise UsageError("-o takes one module; for several or a folder, use --out-dir")
        return [Task(inputs[0], output, os.path.basename(output))]
    if output is not None or not out_dir:
        raise UsageError("give either -o FILE or --out-dir DIR")
    if STANDARD_STREAM in inputs:
        raise UsageError("standard input has no name for --out-dir; use -o")
    sources: dict[str, str] = {}
    for path in inputs:
        named = {path: os.path.basename(path)}
        if os.path.isdir(path):
            named = {os.path.join(path, name): name for name in some_modules_in(path, out_dir)}
        for source, name in named.items():
            written = output_name(name, emit)
            if sources.setdefault(written, source) != source:
                target = os.path.join(out_dir, written)
                raise UsageError(f"{sources[written]} and {source} would both be written to {target}")
    tasks = []
    for name, source in sources.items():
        path = os.path.join(out_dir, name)
        tasks.append(Task(source, path, name, emit != "spirv" and _folder_of(path) == _folder_of(source)))
    return tasks


def _folder_of(path: str) -> str:
    return os.path.realpath(os.path.dirname(path))
