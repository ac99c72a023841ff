"""The library's way in: `verify` for one pair, `Verifier` for many."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Self

from spirvkit.errors import UsageError, VerifyError
from spirvkit.report.report import Report
from spirvkit.verify.driver import Driver
from spirvkit.verify.job import Job, Outcome
from spirvkit.verify.result import Verification

SpecValues = Mapping[int, int | float]


class Verifier:
    """Compares pairs of modules on one device, which stays open between them.

    `device` is a number or part of a name; by default a GPU is preferred to the CPU. `timeout` is in
    seconds for each run of a shader. `validate` turns on the Vulkan validation layer, whose complaints
    gather in `messages`. A verifier serves one thread at a time.
    """

    def __init__(self, *, device: str | None = None, timeout: float = 10.0, validate: bool = False) -> None:
        _require_package("numpy")
        if not timeout > 0:
            raise UsageError("the timeout must be positive")
        self.messages: list[str] = []
        self._vulkan = Driver("vulkan", device=device, validate=validate, timeout=timeout)
        self._webgpu = Driver("webgpu", device=device, timeout=timeout)

    @property
    def device(self) -> str:
        """The name of the device and its driver."""
        return self._vulkan.start()

    def verify(
        self,
        before: bytes,
        after: bytes,
        *,
        seed: int = 0,
        entry: str | None = None,
        spec_constants: SpecValues | None = None,
        report: Report | None = None,
    ) -> Verification:
        """Run every entry point of `before`, or just `entry`, and its namesake in `after` on the same data.

        Specialization constants are varied, except those that `spec_constants` gives a value by id.
        `report` is that of the run that made `after`. Constants that it froze then keep their defaults, and
        a result for WebGPU runs through wgpu, bound as the report says.
        """
        # These need NumPy, whose absence has been explained by now.
        from spirvkit.verify.pairs import Pair, WebGpuPair
        from spirvkit.verify.subject import Program

        if seed < 0:
            raise UsageError("the seed must not be negative")
        first, second = Program(before), Program(after)
        pair, frozen = Pair(first, second, self._run_on_vulkan), set()
        if report is not None:
            frozen = first.spec_ids() - second.spec_ids()
            if report.target_env == "webgpu":
                _require_package("wgpu")
                pair = WebGpuPair(first, second, self._run_on_vulkan, report.bindings, self._webgpu.run)
        return pair.verify(seed, entry, spec_constants or {}, frozen)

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
    before: bytes,
    after: bytes,
    *,
    device: str | None = None,
    seed: int = 0,
    entry: str | None = None,
    spec_constants: SpecValues | None = None,
    report: Report | None = None,
) -> Verification:
    """Run two modules on the same generated data, and compare all that they write."""
    with Verifier(device=device) as verifier:
        return verifier.verify(
            before, after, seed=seed, entry=entry, spec_constants=spec_constants, report=report
        )


def verify_passes(
    verifier: Verifier,
    original: bytes,
    steps: Sequence[tuple[str, bytes]],
    spec_constants: SpecValues | None = None,
) -> Verification:
    """Compare `original` with the last of `steps`, each the name of a pass and the module after it.

    If they differ, the reason names the first pass whose result does.
    """
    final = verifier.verify(original, steps[-1][1] if steps else original, spec_constants=spec_constants)
    if final.verdict != "different":
        return final
    previous = original
    for name, module in steps:
        if module != previous:
            result = verifier.verify(original, module, spec_constants=spec_constants)
            if result.verdict == "different":
                return replace(result, reason=f"the pass {name} changed behaviour: {result.reason}")
        previous = module
    return final


def _require_package(name: str) -> None:
    if find_spec(name) is None:
        raise VerifyError(
            f'verifying needs {name}: in spirvkit\'s source folder, run pip install ".[verify]"'
        )
