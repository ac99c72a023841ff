"""Variants of a module, which differ in their specialization constants, and the work that they share.

The module is optimized once with its constants left open. Each variant then starts from those bytes, sets
its constants, and takes only the passes that this can give work. A variant that is alone goes the same way,
so its result never depends on the others.
"""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from spirvkit._internal.base.collector import CollectorPaused
from spirvkit._internal.base.errors import Error, InternalError, VerifyError
from spirvkit._internal.config.options import Options
from spirvkit._internal.config.target import target_of
from spirvkit._internal.context import Context
from spirvkit._internal.driver import batch, runs
from spirvkit._internal.driver.inputs import Input
from spirvkit._internal.driver.runs import Job, Result
from spirvkit._internal.report.report import Report

if TYPE_CHECKING:
    from concurrent.futures import Executor

# What is done before the level, and so not again for each variant.
_DONE_ONCE: Final = ("robust_access", "check_bounds", "abort_strategy", "abort_binding")
_SHARED: Final = (
    *_DONE_ONCE,
    *("level", "disable_passes", "fast_math", "strip_debug", "strip_nonsemantic", "prune_all_resources"),
    *("preserve_bindings", "preserve_interface", "preserve_members", "validate", "verify", "device"),
)


class Start(NamedTuple):
    """The shared work."""

    data: bytes
    report: bytes  # pickled, since each variant adds to a copy, and that is the fastest way to make one
    push_ranges: dict[int, tuple[int, int]]  # of the input, whose code may be gone by now


class Variant(NamedTuple):
    """Any module with its options. Without a `start`, it is optimized on its own."""

    source: bytes | str
    options: Options
    name: str = ""
    pipeline: str = ""
    start: Start | None = None


def with_starts(
    variants: Sequence[Variant], executor: Executor | None = None, jobs: int | None = None
) -> list[Variant]:
    """Does the shared work, once for all that have the same. If it fails, each is left to tell why."""
    keys = [_shared_work(each) for each in variants]
    distinct = list(dict.fromkeys([each for each in keys if each is not None]))
    starts: dict[_SharedWork | None, Start] = {}

    def take(index: int, outcome: Start | Error) -> None:
        if isinstance(outcome, Start):
            starts[distinct[index]] = outcome

    batch.run_each(_start_of, distinct, take, executor=executor, jobs=jobs)
    return [each._replace(start=starts.get(key)) for each, key in zip(variants, keys, strict=True)]


def optimize(variant: Variant) -> Result:
    return optimize_program([variant], is_pipeline=False)[0]


def optimize_program(stages: Sequence[Variant], is_pipeline: bool = True) -> list[Result]:
    with CollectorPaused():
        try:
            return runs.results_of(runs.run([_job(each) for each in stages], is_pipeline))
        except Error as error:
            if isinstance(error, InternalError | VerifyError) or not any(each.start for each in stages):
                raise
    # A refusal must name the ids and the lines of the input, not those of the start.
    return optimize_program([each._replace(start=None) for each in stages], is_pipeline)


class _SharedWork(NamedTuple):
    source: bytes | str
    target_env: str | None  # which gives assembly its version
    choices: tuple[object, ...]  # for each of `_SHARED`


def _shared_work(variant: Variant) -> _SharedWork | None:
    """WebGPU takes facts from the module before it is optimized, which bytes cannot carry."""
    options = variant.options
    if not (options.spec_constants or options.freeze_spec_constants):
        return None
    if options.level == "O0" or options.passes is not None or target_of(options).is_webgpu:
        return None
    return _SharedWork(
        variant.source, options.target_env, tuple([getattr(options, each) for each in _SHARED])
    )


def _start_of(work: _SharedWork) -> Start:
    options = Options(preserve_spec_constants=True).replace(**dict(zip(_SHARED, work.choices, strict=True)))
    given = Input(work.source, target_of(Options(target_env=work.target_env)))
    with CollectorPaused():
        context = Context(options, Report())
        context.is_start = True
        (result,) = runs.results_of(runs.run([Job(given.read(), context, [given])], is_pipeline=False))
    return Start(result.data, pickle.dumps(result.report), context.host.push_ranges)


def _job(variant: Variant) -> Job:
    source, options, name, pipeline, start = variant
    job = runs.job_for(source, options, name) if start is None else _job_from(start, options, name)
    job.context.pipeline = pipeline
    return job


def _job_from(start: Start, options: Options, name: str) -> Job:
    options = options.replace(**{each: Options._defaults[each] for each in _DONE_ONCE})
    context = Context(options, pickle.loads(start.report), name)
    context.is_variant = True
    context.host.push_ranges = start.push_ranges
    given = Input(start.data, context.target, name)
    return Job(given.read(), context, [given])
