"""What spirvkit tells the user about a module. Warnings, errors and the report are all made from this."""

from __future__ import annotations

from collections.abc import Mapping

from spirvkit._internal.base.hints import Any, NamedTuple


class Diagnostic(NamedTuple):
    """`code` never changes between releases, whereas the wording may."""

    code: str
    message: str
    advice: str | None = None
    instruction: str | None = None  # such as "OpLoad %albedo"
    file: str | None = None  # of the shader's source, if the module says
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        source = "" if self.file is None else f" ({self.file}:{self.line})"
        place = "" if self.instruction is None else f"{self.instruction}{source}: "
        return place + self.message + ("" if self.advice is None else f"; {self.advice}")


def from_json(data: Mapping[str, Any]) -> Diagnostic:
    """Keys that a later release adds are passed over."""
    return Diagnostic(**{key: data[key] for key in Diagnostic._fields if key in data})
