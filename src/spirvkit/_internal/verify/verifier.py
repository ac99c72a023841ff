"""The library's way in: `verify` for one pair, `Verifier` for many."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self

from spirvkit._internal.base.errors import UsageError, VerifyError, about
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.formats.text.loading import Source, binary_of, checked, to_binary
from spirvkit._internal.report.report import Report
from spirvkit._internal.verify.result import DataPlace, Verification
from spirvkit._internal.verify.run.driver import Driver
from spirvkit._internal.verify.run.failures import CannotRunError, InterfaceChangedError
from spirvkit._internal.verify.run.job import Job, Outcome, Run

if TYPE_CHECKING:
    from spirvkit._internal.verify.search.finder import Finder

SpecValues = Mapping[int, SpecValue]
Contents = Any  # bytes or a NumPy array; NumPy may be missing

SEARCH_TIME = 20.0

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
        self._vulkan = Driver("vulkan", device=device, validate=validate, timeout=timeout)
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
        min_coverage: float = 0.0,
    ) -> Verification:
        """Run every entry point of `before`, or just `entry`, and its namesake in `after` on the same data.

        Specialization constants are varied, unless `spec_constants` gives them a value by id or they are
        frozen at their defaults, all or by id.
        `report` is that of the run that made `after`: a result for WebGPU then
        runs through wgpu, bound as the report says.

        `data`, by set and binding, `push_constants` and `groups` take the place of what would be generated.
        The search for inputs takes at most `search_time` seconds for each entry point. If less than
        `min_coverage` percent of `before` ran, a "same" becomes "not comparable".
        """
        _require_package("numpy")
        from spirvkit._internal.verify.inputs.given import Given
        from spirvkit._internal.verify.judge.coverage import coverage
        from spirvkit._internal.verify.judge.pairs import Pair, Request, WebGpuPair
        from spirvkit._internal.verify.shaders.collisions import moved_apart
        from spirvkit._internal.verify.shaders.program import Program
        from spirvkit._internal.verify.shaders.renaming import as_before
        from spirvkit._internal.verify.shaders.wgsl import WgslProgram

        if seed < 0:
            raise UsageError("the seed must not be negative")
        if not search_time >= 0:
            raise UsageError("the search time must not be negative")
        if not 0 <= min_coverage <= 100:
            raise UsageError("the least coverage must be from 0 to 100 percent")
        given = Given(data or {}, push_constants, groups)
        with about("the first module"), binary_of(checked(before)) as code:
            original = first = Program(code)
        after = checked(after)
        if report is not None and report.wgsl is not None:
            try:
                second: Program = WgslProgram(
                    after if isinstance(after, str) else after.decode("utf-8-sig"), report
                )
            except UnicodeError:
                raise UsageError(
                    "the report is of a run that wrote WGSL, which the second module is not"
                ) from None
            except CannotRunError as error:
                return Verification("not comparable", str(error))
            except InterfaceChangedError as error:
                return Verification("different", str(error))
        else:
            with about("the second module"), binary_of(after) as code:
                second = Program(as_before(code, report))
        device = self._for_pairs()
        notes: list[str] = []
        pair: Pair
        frozen = first.spec_ids() if freeze_spec_constants else set()
        if not isinstance(freeze_spec_constants, bool):
            frozen = frozen.intersection(freeze_spec_constants)
        if report is not None and report.target_env == "webgpu":
            _require_package("wgpu")
            pair = WebGpuPair(first, second, *device, report, self._webgpu.run)
            frozen |= first.spec_ids() - second.spec_ids()  # those that WebGPU cannot override
        else:
            first, second, notes = moved_apart(first, second)
            pair = Pair(first, second, *device)
        request = Request(seed, entry, spec_constants or {}, frozen, given, search_time, self._glances)
        result = pair.verify(request)
        if report is not None and result.verdict == "different":
            notes += [f"the report warns: {each}" for each in report.warnings]
        covered = coverage(original.module, entry, pair.reached)
        if result and covered.percent < min_coverage:
            reason = f"no difference was found, but only {covered}, and {min_coverage:g}% is required"
            result = replace(result, verdict="not comparable", reason=reason)
        return replace(result, notes=(*result.notes, *notes), coverage=covered)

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
        The coverage is that of the fragment shader.
        """
        _require_package("numpy")
        from spirvkit._internal.verify.judge.coverage import coverage
        from spirvkit._internal.verify.judge.pairs import Request
        from spirvkit._internal.verify.judge.pictures import PicturePair, only_entry
        from spirvkit._internal.verify.shaders.program import Program
        from spirvkit._internal.verify.shaders.renaming import as_before

        def programs(sources: Sequence[Source], own: Sequence[Report | None]) -> tuple[Program, Program]:
            if isinstance(sources, Source) or len(sources) != 2 or len(own) != 2:
                raise UsageError("a picture takes two modules on each side: a vertex and a fragment shader")
            vertex, fragment = (
                Program(as_before(to_binary(checked(each)), report))
                for each, report in zip(sources, own, strict=True)
            )
            only_entry(fragment, "fragment")
            return vertex, fragment

        if any(each.target_env == "webgpu" for each in reports):
            return Verification("not comparable", "pictures are drawn only on Vulkan")
        layout = reports[0].vulkan if reports and not any(each.moved_bindings for each in reports) else None
        try:
            first, second = programs(before, [None, None]), programs(after, reports or [None, None])
            pair = PicturePair(first, second, *self._for_pairs(), layout)
        except CannotRunError as error:
            return Verification("not comparable", str(error))
        frozen = first[1].spec_ids() - second[1].spec_ids()
        result = pair.verify(Request(seed, None, spec_constants or {}, frozen, search_time=search_time))
        return replace(result, coverage=coverage(first[1].module, None, pair.reached))

    def _for_pairs(self) -> tuple[Run, bool, "Finder"]:
        from spirvkit._internal.verify.search.finder import Finder

        is_lavapipe = "llvmpipe" in self.device
        self._finder = self._finder or Finder(self._run_on_vulkan, is_lavapipe)
        return self._run_on_vulkan, is_lavapipe, self._finder

    def _run_on_vulkan(self, job: Job) -> Outcome:
        outcome = self._vulkan.run(job)
        self.messages += outcome.messages
        return outcome

    def close(self) -> None:
        self._vulkan.close()
        self._webgpu.close()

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
    min_coverage: float = 0.0,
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


def _require_package(name: str) -> None:
    if find_spec(name) is None:
        raise VerifyError(
            f'verifying needs {name}: in spirvkit\'s source folder, run pip install ".[verify]"'
        )
