"""What the two backends share: choosing a device, and keeping compiled pipelines."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from spirvkit._internal.base.errors import UsageError, VerifyError
from spirvkit._internal.device.job import Job

_Pipeline = TypeVar("_Pipeline")
_KEPT_PIPELINES = 64  # A comparison goes through several forms of a module, each with many settings.

NO_DRIVER = (
    "install the GPU's Vulkan driver, or lavapipe to run on the CPU "
    "(Debian and Ubuntu: mesa-vulkan-drivers; conda-forge: mesa-lavapipe)"
)


def choose_device(names: Sequence[str], wanted: str | None) -> int:
    """The position of the device that `wanted` gives by number or by part of its name; else the first."""
    if not names:
        raise VerifyError(f"no device found: {NO_DRIVER}")
    if wanted is None:
        return 0
    for index, name in enumerate(names):
        if wanted == str(index) if wanted.isdigit() else wanted.lower() in name.lower():
            return index
    listing = "; ".join(f"{index}: {name}" for index, name in enumerate(names))
    raise UsageError(f"no device matches {wanted!r}; the devices are {listing}")


class PipelineCache(Generic[_Pipeline]):
    """Compiling is most of a run's time, and each module is run on several sets of data."""

    def __init__(self, build: Callable[[Job], _Pipeline], release: Callable[[_Pipeline], None]) -> None:
        self._build = build
        self._release = release
        self._pipelines: dict[object, _Pipeline] = {}  # least recently used first

    def get(self, job: Job) -> _Pipeline:
        key = job.pipeline_key()
        pipeline = self._pipelines.pop(key) if key in self._pipelines else self._build(job)
        self._pipelines[key] = pipeline
        if len(self._pipelines) > _KEPT_PIPELINES:
            self._release(self._pipelines.pop(next(iter(self._pipelines))))
        return pipeline
