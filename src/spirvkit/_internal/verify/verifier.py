"""The library's way in: `verify` for one pair, `Verifier` for many."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self

from spirvkit._internal.base.errors import UsageError, VerifyError
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.device.driver import Driver
from spirvkit._internal.device.job import Job, Outcome, Run
from spirvkit._internal.formats.text.loading import Source
from spirvkit._internal.report.report import Report
from spirvkit._internal.report.stages import has_stage_plan
from spirvkit._internal.verify.result import DataPlace, Verification

if TYPE_CHECKING:
    from spirvkit._internal.verify.compare.pairs import Request
    from spirvkit._internal.verify.search.finder import Finder

SpecValues = Mapping[int, SpecValue]
Contents = Any  # bytes or a NumPy array; NumPy may be missing

SEARCH_TIME = 20.0
LEAST_SHARE = 10.0  # in percent, of the code that must run and of the written bits that must be compared

_LAVAPIPE = "llvmpipe"
_LONGEST_TIMEOUT = 1_000_000  # well within what the timers of every system take


class Verifier:
    """Compares pairs of modules on one device, which stays open between them.

    `device` is a number or part of a name; by default a GPU is preferred to the CPU. `timeout` is in
    seconds for each run of a shader. `validate` turns on the Vulkan validation layer, whose complaints
    gather in `messages`. A verifier serves one thread at a time.
    """

    _glances = False

    def __init__(self, *, device: str | None = None, timeout: float = 10.0, validate: bool = False) -> None:
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise UsageError(f"the timeout must be positive, and at most {_LONGEST_TIMEOUT:,} seconds")
        self.messages: list[str] = []
        self._finder: Finder | None = None
        self._lavapipe: Verifier | None = None  # beside a GPU
        self._timeout = timeout
        self._vulkan = Driver("vulkan", device=device, validate=validate, timeout=timeout)
        # Without LLVM's optimizer, lavapipe crashes on some tessellation shaders.
        optimizing = {"GALLIVM_PERF": ""}
        self._tessellating = Driver(
            "vulkan", device=device, validate=validate, timeout=timeout, environment=optimizing
        )
        self._webgpu = Driver("webgpu", device=device, timeout=timeout)

    @property
    def device(self) -> str:
        """The name of the device and its driver. It raises VerifyError if nothing can be verified here."""
        _require_package("numpy")
        return self._vulkan.start()

    def verify(
        self,
        before: Source,
        after: Source,
        *,
        seed: int = 0,
        entry: str | None = None,
        spec_constants: SpecValues | None = None,
        freeze_spec_constants: bool | Sequence[int] = False,
        report: Report | None = None,
        data: Mapping[DataPlace, Contents] | None = None,
        push_constants: Contents | None = None,
        groups: tuple[int, int, int] | None = None,
        search_time: float = SEARCH_TIME,
        min_coverage: float = LEAST_SHARE,
        min_compared: float = LEAST_SHARE,
    ) -> Verification:
        """Run every entry point of `before`, or just `entry`, and its namesake in `after` on the same data.

        Specialization constants are varied, unless `spec_constants` gives them a value by id or they are
        frozen at their defaults, all or by id.
        `report` is that of the run that made `after`: a result for WebGPU then
        runs through wgpu, bound as the report says.

        `data`, by set and binding, `push_constants` and `groups` take the place of what would be generated.
        The search for inputs takes at most `search_time` seconds for each entry point. If less than
        `min_coverage` percent of `before` ran, or less than `min_compared` percent of the bits that it wrote
        are defined, a "same" becomes "not comparable".
        """
        _require_package("numpy")
        from spirvkit._internal.verify.compare.pairs import Request
        from spirvkit._internal.verify.inputs.given import Given

        if not (0 <= min_coverage <= 100 and 0 <= min_compared <= 100):
            raise UsageError(
                "the least coverage, and the least share compared, must be from 0 to 100 percent"
            )
        if report is not None and report.target_env == "webgpu":
            _require_package("wgpu")
        given = Given(data or {}, push_constants, groups)
        request = Request(
            seed, entry, spec_constants or {}, freeze_spec_constants, given, search_time, self._glances
        )
        result = self._compare([before], [after], [] if report is None else [report], request)
        return result if self._glances else _unless_thin(result, min_coverage, min_compared)

    def verify_picture(
        self,
        before: Sequence[Source],
        after: Sequence[Source],
        *,
        seed: int = 0,
        spec_constants: SpecValues | None = None,
        reports: Sequence[Report] = (),
        search_time: float = SEARCH_TIME,
    ) -> Verification:
        """Draw with two pipelines, each a vertex and then a fragment shader, and compare the pictures.

        What passes between the stages may differ. `reports` are those of the run that made `after`.
        The coverage is that of the fragment shader. If stages became kernels for WebGPU, each side has all
        the modules of its pipeline, and there is no coverage.
        """
        _require_package("numpy")
        from spirvkit._internal.verify.compare.pairs import Request

        is_planned = any(map(has_stage_plan, reports))
        count = len(reports) if is_planned else 2
        if any(isinstance(each, Source) or len(each) != count for each in (before, after, reports or after)):
            modules = "two modules on each side: a vertex and a fragment shader"
            raise UsageError(
                f"a picture takes {'a module on each side for each report' if is_planned else modules}"
            )
        if is_planned:
            _require_package("wgpu")
        elif any(each.target_env == "webgpu" for each in reports):
            return Verification("not comparable", "pictures are drawn only on Vulkan")
        request = Request(seed, spec_values=spec_constants or {}, search_time=search_time)
        return _unless_thin(self._compare(before, after, reports, request), LEAST_SHARE, LEAST_SHARE)

    def _compare(
        self, before: Sequence[Source], after: Sequence[Source], reports: Sequence[Report], request: "Request"
    ) -> Verification:
        from spirvkit._internal.verify.compare.verdicts import compare, compare_planned, decided_on_lavapipe

        if any(map(has_stage_plan, reports)):
            runs = self._run_on_vulkan, self._webgpu.run
            result = compare_planned(before, after, reports, request, runs)
        else:
            result = compare(before, after, reports, request, self._bench)
        if not (result.repeat or result.difference) or self._is_lavapipe() or request.is_glance:
            return result
        lavapipe = self._open_lavapipe()
        return decided_on_lavapipe(
            result, request, partial(lavapipe._compare, before, after, reports) if lavapipe else None
        )

    def _is_lavapipe(self) -> bool:
        return _LAVAPIPE in self.device

    def _open_lavapipe(self) -> "Verifier | None":
        self._lavapipe = self._lavapipe or Verifier(device=_LAVAPIPE, timeout=self._timeout)
        try:
            return self._lavapipe if self._lavapipe.device else None
        except UsageError:  # There is no such device.
            return None

    def _bench(self) -> tuple["Finder", Run]:
        from spirvkit._internal.verify.search.finder import Finder

        self._finder = self._finder or Finder(self._run_on_vulkan, self._is_lavapipe())
        return self._finder, self._webgpu.run

    def _run_on_vulkan(self, job: Job) -> Outcome:
        tessellates = any(each.stage == "tessellation-control" for each in job.shaders)
        outcome = (self._tessellating if tessellates else self._vulkan).run(job)
        self.messages += outcome.messages
        return outcome

    def close(self) -> None:
        self._vulkan.close()
        self._tessellating.close()
        self._webgpu.close()
        if self._lavapipe:
            self._lavapipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Glancer(Verifier):
    """Runs a pair on the given data alone, and excuses little. Its verdicts are quick, but mere hints."""

    _glances = True


def verify(
    before: Source,
    after: Source,
    *,
    device: str | None = None,
    seed: int = 0,
    entry: str | None = None,
    spec_constants: SpecValues | None = None,
    freeze_spec_constants: bool | Sequence[int] = False,
    report: Report | None = None,
    data: Mapping[DataPlace, Contents] | None = None,
    push_constants: Contents | None = None,
    groups: tuple[int, int, int] | None = None,
    search_time: float = SEARCH_TIME,
    min_coverage: float = LEAST_SHARE,
    min_compared: float = LEAST_SHARE,
) -> Verification:
    """Run two modules on the same generated data, and compare all that they write."""
    with Verifier(device=device) as verifier:
        return verifier.verify(
            before,
            after,
            seed=seed,
            entry=entry,
            spec_constants=spec_constants,
            freeze_spec_constants=freeze_spec_constants,
            report=report,
            data=data,
            push_constants=push_constants,
            groups=groups,
            search_time=search_time,
            min_coverage=min_coverage,
            min_compared=min_compared,
        )


def verify_picture(
    before: Sequence[Source],
    after: Sequence[Source],
    *,
    device: str | None = None,
    seed: int = 0,
    reports: Sequence[Report] = (),
) -> Verification:
    """Draw with two pipelines, each a vertex and then a fragment shader, and compare the pictures."""
    with Verifier(device=device) as verifier:
        return verifier.verify_picture(before, after, seed=seed, reports=reports)


def _unless_thin(result: Verification, min_coverage: float, min_compared: float) -> Verification:
    if result and (shares := result.coverage):
        for share, least, what in (
            (shares.percent, min_coverage, "of the code must run"),
            (shares.compared_percent, 0 if result.accepted else min_compared, "of the bits must be compared"),
        ):
            if share < least:
                reason = f"no difference was found, but only {shares}; {least:g}% {what}"
                return replace(result, verdict="not comparable", reason=reason)
    return result


def _require_package(name: str) -> None:
    if find_spec(name) is None:
        raise VerifyError(
            f'verifying needs {name}: in spirvkit\'s source folder, run pip install ".[verify]"'
        )
