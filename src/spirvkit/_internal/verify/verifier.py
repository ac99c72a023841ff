"""The library's way in: `verify` for one pair, `Verifier` for many."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Self

from spirvkit._internal.errors import UsageError, VerifyError, about
from spirvkit._internal.options import SpecValue
from spirvkit._internal.report.report import Report
from spirvkit._internal.text.loading import Source, binary_of, checked
from spirvkit._internal.verify.result import Verification
from spirvkit._internal.verify.run.driver import Driver
from spirvkit._internal.verify.run.job import Job, Outcome

SpecValues = Mapping[int, SpecValue]

_LONGEST_TIMEOUT = 1_000_000  # well within what the timers of every system take


class Verifier:
    """Compares pairs of modules on one device, which stays open between them.

    `device` is a number or part of a name; by default a GPU is preferred to the CPU. `timeout` is in
    seconds for each run of a shader. `validate` turns on the Vulkan validation layer, whose complaints
    gather in `messages`. A verifier serves one thread at a time.
    """

    def __init__(self, *, device: str | None = None, timeout: float = 10.0, validate: bool = False) -> None:
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise UsageError(f"the timeout must be positive, and at most {_LONGEST_TIMEOUT:,} seconds")
        self.messages: list[str] = []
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
        freeze_spec_constants: bool = False,
        report: Report | None = None,
    ) -> Verification:
        """Run every entry point of `before`, or just `entry`, and its namesake in `after` on the same data.

        Specialization constants are varied, unless `spec_constants` gives them a value by id or they are
        frozen at their defaults. `report` is that of the run that made `after`: a result for WebGPU then
        runs through wgpu, bound as the report says.
        """
        _require_package("numpy")
        from spirvkit._internal.verify.judge.pairs import Pair, WebGpuPair
        from spirvkit._internal.verify.shaders.collisions import moved_apart
        from spirvkit._internal.verify.shaders.program import Program

        if seed < 0:
            raise UsageError("the seed must not be negative")
        with about("the first module"), binary_of(checked(before)) as data:
            first = Program(data)
        with about("the second module"), binary_of(checked(after)) as data:
            second = Program(data)
        is_serial = "llvmpipe" in self.device
        notes: list[str] = []
        pair: Pair
        frozen = first.spec_ids() if freeze_spec_constants else set()
        if report is not None and report.target_env == "webgpu":
            _require_package("wgpu")
            pair = WebGpuPair(
                first, second, self._run_on_vulkan, is_serial, report.bindings, self._webgpu.run
            )
            frozen |= first.spec_ids() - second.spec_ids()  # those that WebGPU cannot override
        else:
            first, second, notes = moved_apart(first, second)
            pair = Pair(first, second, self._run_on_vulkan, is_serial)
        result = pair.verify(seed, entry, spec_constants or {}, frozen)
        if report is not None and result.verdict == "different":
            notes += [f"the report warns: {each}" for each in report.warnings]
        return replace(result, notes=(*result.notes, *notes))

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


def verify(
    before: Source,
    after: Source,
    *,
    device: str | None = None,
    seed: int = 0,
    entry: str | None = None,
    spec_constants: SpecValues | None = None,
    freeze_spec_constants: bool = False,
    report: Report | None = None,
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
        )


def _require_package(name: str) -> None:
    if find_spec(name) is None:
        raise VerifyError(
            f'verifying needs {name}: in spirvkit\'s source folder, run pip install ".[verify]"'
        )
