"""The report of one run. docs/report.md describes its JSON form."""

from __future__ import annotations

from collections.abc import Mapping

from spirvkit._internal.base import diagnostics
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Any, Final, NotRequired, TypedDict
from spirvkit._internal.report.bindings import Binding
from spirvkit._internal.report.points import PointPlan

REPORT_VERSION: Final = 1
# Every report has these. A field that is added later must have a default.
_FIRST_FIELDS: Final = (
    *("input_bytes", "output_bytes", "target_env", "passes", "removed_resources"),
    *("aborts", "bindings", "uniform_layouts", "verification"),
)


class PassRecord(TypedDict):
    name: str
    seconds: float
    changed: bool


class RemovedResource(TypedDict):
    set: int
    binding: int
    name: str | None


class Argument(TypedDict):
    lanes: int
    bits: int  # of each lane in the buffer: 32 or 64


class Site(TypedDict):
    """One printf, or one abort that is reached by one call path."""

    id: int
    format: str
    arguments: list[Argument]


class AbortTable(TypedDict):
    """The host binds a storage buffer of `size` bytes, all zero, at `set` and `binding`."""

    set: int
    binding: int
    size: int
    sites: list[Site]


class PrintfTable(TypedDict):
    """The host binds a storage buffer of any size, all zero, where a binding's source is "printf"."""

    sites: list[Site]


class RewrittenBlock(TypedDict):
    set: int | None
    binding: int | None
    name: str
    reason: str
    flattened: bool
    size: int | None
    original: dict[str, object]  # a `DataType` of reflection, as plain data


class VerificationRecord(TypedDict):
    verdict: str
    reason: str
    percent_ran: NotRequired[float]  # of the code
    percent_compared: NotRequired[float]  # of the written bits
    accepted: NotRequired[list[str]]


class EntryPointName(TypedDict):
    name: str
    stage: str
    wgsl_name: str


class Override(TypedDict):
    id: int
    name: str | None
    wgsl_name: str
    type: str
    default: bool | int | float


class WgslNames(TypedDict):
    """What the host asks for by name, as the input had it and as the text has it."""

    entry_points: list[EntryPointName]
    overrides: list[Override]


class SetAndBinding(TypedDict):
    set: int
    binding: int


class MovedBinding(TypedDict):
    name: str | None
    old: SetAndBinding
    new: SetAndBinding


class VulkanLayout(TypedDict):
    """What `vkCreatePipelineLayout` needs, under Vulkan's own keys."""

    setLayouts: list[dict[str, Any]]
    pushConstantRanges: list[dict[str, int]]


class WebGpuSetup(TypedDict):
    """What a JavaScript host passes to WebGPU, under WebGPU's own keys."""

    requiredFeatures: list[str]
    requiredLimits: dict[str, int]
    wgslLanguageFeatures: list[str]
    bindGroupLayouts: list[dict[str, Any]]
    immediateSize: int
    attributes: dict[str, list[dict[str, Any]]]  # of each vertex entry point
    constants: dict[str, bool | int | float]
    flipY: bool
    hostValues: list[dict[str, Any]]
    heapBuffers: list[dict[str, Any]]
    samplings: list[dict[str, Any]]
    colorOutputs: dict[str, list[int]]  # the locations of each fragment entry point
    sampleCount: int | None
    subgroupSize: int | None
    points: PointPlan | None
    stages: dict[str, Any] | None
    original: dict[str, Any] | None


class Report:
    """What a run did to one module, and what the host must know to use the result."""

    def __init__(self) -> None:
        self.input_bytes = 0
        self.output_bytes = 0
        self.target_env: str | None = None
        self.passes: list[PassRecord] = []
        self.removed_resources: list[RemovedResource] = []
        self.diagnostics: list[Diagnostic] = []  # warnings, and differences that were accepted
        self.allowed: list[str] = []  # the codes that the user accepts
        self.aborts: AbortTable | None = None  # for the `buffer` abort strategy
        self.printf: PrintfTable | None = None  # on WebGPU, for a host
        self.bindings: list[Binding] = []  # for WebGPU
        self.uniform_layouts: list[RewrittenBlock] = []
        self.verification: VerificationRecord | None = None
        self.wgsl: WgslNames | None = None
        self.webgpu: WebGpuSetup | None = None
        self.vulkan: VulkanLayout | None = None  # of a pipeline
        self.moved_bindings: list[MovedBinding] = []
        self.renamed_entries: dict[str, str] = {}

    @property
    def warnings(self) -> list[str]:
        """The diagnostics as text."""
        return [str(each) for each in self.diagnostics]

    def warn(self, text: str | Diagnostic) -> None:
        """Add a one-line warning, unless it is there already."""
        warning = text if isinstance(text, Diagnostic) else Diagnostic("warning", text)
        if warning not in self.diagnostics:
            self.diagnostics.append(warning)

    def record_removed(self, descriptor_set: int, binding: int, name: str | None) -> None:
        self.removed_resources.append({"set": descriptor_set, "binding": binding, "name": name})

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dump`."""
        return {
            "version": REPORT_VERSION,
            "input_bytes": self.input_bytes,
            "output_bytes": self.output_bytes,
            "target_env": self.target_env,
            "passes": self.passes,
            "removed_resources": self.removed_resources,
            "warnings": self.warnings,
            "aborts": self.aborts,
            "printf": self.printf,
            "bindings": self.bindings,
            "uniform_layouts": self.uniform_layouts,
            "verification": self.verification,
            "wgsl": self.wgsl,
            "webgpu": self.webgpu,
            "vulkan": self.vulkan,
            "moved_bindings": self.moved_bindings,
            "renamed_entries": self.renamed_entries,
            "diagnostics": [each._asdict() for each in self.diagnostics],
            "allowed": self.allowed,
        }

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> Report:
        """The inverse of `to_dict`."""
        version = data.get("version")
        if version != REPORT_VERSION:
            raise UsageError(f"the report has version {version!r}; this spirvkit reads {REPORT_VERSION}")
        report = Report()
        try:
            for field in _FIRST_FIELDS:
                setattr(report, field, data[field])
            report.printf = data.get("printf")
            report.wgsl = data.get("wgsl")
            report.webgpu = data.get("webgpu")
            report.vulkan = data.get("vulkan")
            report.moved_bindings = data.get("moved_bindings", [])
            report.renamed_entries = data.get("renamed_entries", {})
            report.allowed = data.get("allowed", [])
            given = data.get("diagnostics") or [
                {"code": "warning", "message": each} for each in data["warnings"]
            ]
            report.diagnostics = [diagnostics.from_json(each) for each in given]
        except (KeyError, TypeError) as error:
            raise UsageError(f"the report is damaged: {error}") from None
        return report
