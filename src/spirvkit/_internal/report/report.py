"""The report of one run. docs/report.md describes its JSON form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final, TypedDict

from spirvkit._internal.errors import UsageError

REPORT_VERSION: Final = 1


class PassRecord(TypedDict):
    name: str
    seconds: float
    changed: bool


class RemovedResource(TypedDict):
    set: int
    binding: int
    name: str | None


class VerificationRecord(TypedDict):
    verdict: str
    reason: str


class Report:
    """What a run did to one module, and what the host must know to use the result."""

    def __init__(self) -> None:
        self.input_bytes = 0
        self.output_bytes = 0
        self.target_env: str | None = None
        self.passes: list[PassRecord] = []
        self.removed_resources: list[RemovedResource] = []
        self.warnings: list[str] = []
        self.aborts: Any = None  # for the `buffer` abort strategy
        self.bindings: list[Any] = []  # for WebGPU
        self.uniform_layouts: list[Any] = []  # of the blocks that were rewritten
        self.verification: VerificationRecord | None = None

    def warn(self, text: str) -> None:
        """Add a one-line warning, unless it is there already."""
        if text not in self.warnings:
            self.warnings.append(text)

    def record_pass(self, name: str, seconds: float, changed: bool) -> None:
        self.passes.append({"name": name, "seconds": round(seconds, 6), "changed": changed})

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
            "bindings": self.bindings,
            "uniform_layouts": self.uniform_layouts,
            "verification": self.verification,
        }

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> Report:
        """The inverse of `to_dict`."""
        version = data.get("version")
        if version != REPORT_VERSION:
            raise UsageError(f"the report has version {version!r}; this spirvkit reads {REPORT_VERSION}")
        report = Report()
        try:
            for field in report.to_dict():
                if field != "version":
                    setattr(report, field, data[field])
        except (KeyError, TypeError) as error:
            raise UsageError(f"the report is damaged: {error}") from None
        return report
