"""From modules' bytes to the results': read, follow the plan, write."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.base.collector import CollectorPaused
from spirvkit._internal.base.errors import Error, named
from spirvkit._internal.base.hints import NamedTuple
from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context, Program, Stage
from spirvkit._internal.driver.inputs import Input, blame
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.plan import PLAN
from spirvkit._internal.driver.runner import Progress, Runner, chosen_steps
from spirvkit._internal.driver.writing import written
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.report import Report


class Result(NamedTuple):
    """A finished module, and what was done to it. Text, such as WGSL, is in UTF-8."""

    data: bytes
    report: Report


class Job(NamedTuple):
    """A module that is ready for the plan, and what it was read or linked from."""

    module: Module
    context: Context
    inputs: list[Input]
    is_linked: bool = False
    observer: Observer | None = None


def optimize(
    source: bytes | str, options: Options, observer: Observer | None = None, is_pipeline: bool = False
) -> Result:
    """Transform one module, given as a binary or as assembly."""
    with CollectorPaused():
        job = job_for(source, options, observer=observer)
        outcomes = run([job], is_pipeline)
        if observer is None and options.passes is None:  # else somebody may have kept the module
            job.module.dismantle()
        return results_of(outcomes)[0]


def job_for(source: bytes | str, options: Options, name: str = "", observer: Observer | None = None) -> Job:
    context = Context(options, Report(), name)
    given = Input(source, context.target, name)
    return Job(given.read(), context, [given], observer=observer)


def run(jobs: Sequence[Job], is_pipeline: bool) -> list[Result | Error | None]:
    """The outcome of each stage of one program. If one fails, the others have none."""
    program = Program([Stage(each.module, each.context) for each in jobs], is_pipeline)
    stages = [_start(each) for each in jobs]
    try:
        Runner(program, stages).take(PLAN, stages)
    except Error as error:
        raise blame([given for each in jobs for given in each.inputs], error) from None
    outcomes: list[Result | Error | None] = [each.error for each in stages]
    if not any(outcomes):
        _forget_absences([each.context.report for each in jobs])
        outcomes = _finish(stages)
    return [
        _explained(each, job) if isinstance(each, Error) else each
        for each, job in zip(outcomes, jobs, strict=True)
    ]


def results_of(outcomes: list[Result | Error | None]) -> list[Result]:
    """Raises the first error."""
    for each in outcomes:
        if isinstance(each, Error):
            raise each
    return [each for each in outcomes if isinstance(each, Result)]


def _start(job: Job) -> Progress:
    options, report = job.context.options, job.context.report
    chosen_steps(options)  # for its errors
    report.input_bytes = report.input_bytes or sum([len(each.binary) for each in job.inputs])
    report.target_env = options.target_env
    report.allowed = list(options.allow)
    original = job.context.input = None if job.is_linked else job.inputs[0].binary
    observers = [] if job.observer is None else [job.observer]
    if options.verify:
        from spirvkit._internal.driver.verifying import Verifying

        observers.append(Verifying(original))
    if options.validate:
        from spirvkit._internal.driver.validating import Validating

        observers.append(Validating(original, options))
    for each in observers:
        each.at_start(job.module, job.context)
    return Progress(job.module, job.context, observers)


def _finish(stages: list[Progress]) -> list[Result | Error | None]:
    attempts = [_written(each) for each in stages]
    results = [each for each in attempts if isinstance(each, bytes)]
    errors = [each if isinstance(each, Error) else None for each in attempts]
    if not any(errors) and any(each.context.options.verify for each in stages):
        from spirvkit._internal.driver.verifying import verify_results

        errors = verify_results(stages, results)
    if any(errors):
        return [*errors]
    return [_result(each, stage.context) for each, stage in zip(results, stages, strict=True)]


def _written(stage: Progress) -> bytes | Error:
    try:
        data = written(stage.module, stage.context)
        for observer in stage.observers:
            observer.at_end(stage.module, stage.context)
    except Error as error:
        return error
    return data


def _result(data: bytes, context: Context) -> Result | Error:
    context.report.output_bytes = len(data)  # of the module, not of a listing of it
    if context.options.emit in ("c", "assembly"):
        from spirvkit._internal.formats.text.embedding import as_text

        try:
            data = as_text(data, context.options)
        except Error as error:
            return error
    return Result(data, context.report)


def _explained(error: Error, job: Job) -> Error:
    blamed = blame(job.inputs, error)
    if blamed is not error:
        return blamed
    return named(job.context.name, error) if job.is_linked else job.inputs[0].in_own_terms(error)


def _forget_absences(reports: list[Report]) -> None:
    """An option may name something that only one of the stages has."""
    if len(reports) < 2:
        return
    everywhere = set(reports[0].diagnostics).intersection(*[each.diagnostics for each in reports])
    for report in reports:
        report.diagnostics = [
            each for each in report.diagnostics if each in everywhere or not each.code.startswith("no-such-")
        ]
