"""From two modules to a verdict: which kind of pair they are, and which device has the last word."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from spirvkit._internal.base.errors import UsageError, about
from spirvkit._internal.device.failures import CannotRunError, InterfaceChangedError
from spirvkit._internal.device.job import Run
from spirvkit._internal.formats.text.loading import Source, binary_of, checked
from spirvkit._internal.report.report import Report
from spirvkit._internal.verify.compare.pairs import Pair, Request
from spirvkit._internal.verify.compare.planned import compare_pictures, whole_pipeline
from spirvkit._internal.verify.compare.renaming import as_before, moved_apart
from spirvkit._internal.verify.compare.subgroups import at_stated_size
from spirvkit._internal.verify.compare.webgpu_pairs import WebGpuPair
from spirvkit._internal.verify.inputs.given import Given
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from spirvkit._internal.verify.instrument.wrapping.wgsl import WgslRunnable
from spirvkit._internal.verify.result import WARNS, Verification
from spirvkit._internal.verify.search.finder import Finder

Bench = Callable[[], tuple[Finder, Run]]
"""Opens one device. It gives what searches and runs on Vulkan, and what runs on WebGPU."""


def compare(
    before: Sequence[Source],
    after: Sequence[Source],
    reports: Sequence[Report],
    request: Request,
    bench: Bench,
) -> Verification:
    """Each side is one module, or a vertex and a fragment shader."""
    try:
        first = _load("the first module", before, ())
        second = _load("the second module", after, reports)
    except CannotRunError as error:
        return Verification("not comparable", str(error))
    except InterfaceChangedError as error:
        return Verification("different", str(error))
    finder, run_webgpu = bench()
    notes: list[str] = []
    if reports and reports[0].target_env == "webgpu":
        result = WebGpuPair(first, second, finder, reports[0], run_webgpu).verify(request)
        if reports[0].webgpu and (size := reports[0].webgpu.get("subgroupSize")):
            result = at_stated_size(result, first.module, size, finder.run)
    else:
        first, second, notes = moved_apart(first, second)
        result = Pair(first, second, finder, reports).verify(request)
    if result.verdict == "different":
        notes += [WARNS + each for report in reports for each in report.warnings]
    return replace(result, notes=(*result.notes, *notes))


def compare_planned(
    before: Sequence[Source],
    after: Sequence[Source],
    reports: Sequence[Report],
    request: Request,
    runs: tuple[Run, Run],
) -> Verification:
    """Each side is a pipeline, of which stages became kernels. `runs` are those on Vulkan and on WebGPU."""
    try:
        first = whole_pipeline(before)
        modules = [
            _load("the second pipeline", [x], [report]) for x, report in zip(after, reports, strict=True)
        ]
        return compare_pictures(first, modules, reports, request.seed, request.spec_values, runs)
    except CannotRunError as error:
        return Verification("not comparable", str(error))
    except InterfaceChangedError as error:
        return Verification("different", str(error))


def decided_on_lavapipe(
    suspect: Verification, request: Request, again: Callable[[Request], Verification] | None
) -> Verification:
    """On a GPU a race can look like a difference. `again` compares on lavapipe, which repeats its order."""
    if again is None:
        cause = "a race" if suspect.repeat else "the order of primitives"
        reason = f"unconfirmed, since {cause} may cause it and lavapipe is not installed: {suspect.reason}"
        return replace(suspect, verdict="not comparable", reason=reason)
    if repeat := suspect.repeat:
        given = Given(repeat["data"], repeat["push_constants"], repeat["groups"])
        same_data = Request(
            request.seed, repeat["entry"], repeat["spec_constants"], True, given, search_time=0
        )
        if again(same_data).verdict == "different":
            return suspect
    result = again(request)
    if not repeat and result.verdict == "different":
        return result
    return replace(
        result,
        notes=(*result.notes, f"lavapipe decided, and did not confirm this of the GPU: {suspect.reason}"),
    )


def _load(side: str, sources: Sequence[Source], reports: Sequence[Report]) -> Runnable:
    if reports and reports[0].wgsl is not None:
        try:
            text = checked(sources[0])
            return WgslRunnable(text if isinstance(text, str) else text.decode("utf-8-sig"), reports[0])
        except UnicodeError:
            raise UsageError(
                "the report is of a run that wrote WGSL, which the second module is not"
            ) from None
    runnable = None
    for index, source in enumerate(sources):
        with about(side), binary_of(checked(source)) as code:
            runnable = Runnable(
                as_before(code, reports[index] if reports else None), Entry(runnable) if runnable else None
            )
        stage = ("vertex", "fragment")[index]
        if sources[1:] and [each.stage for each in runnable.reflection.entry_points] != [stage]:
            raise UsageError(
                f"a picture needs a module with just one {stage} shader, first the vertex shader"
            )
    assert runnable is not None
    return runnable
