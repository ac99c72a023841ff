"""Checking a printf format against its values. Where they disagree, each reader prints its own nonsense."""

from __future__ import annotations

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.report.aborts import INTEGER_LETTERS, SPECIFIER, specifiers
from spirvkit._internal.tools.building.types import Type


def check_format(text: str, shown: list[Type]) -> None:
    if "%" in SPECIFIER.sub("", text) or "\0" in text:
        raise UsageError(f"{text!r} is not a format for numbers; write %% for a percent sign, and no NUL")
    found = specifiers(text)
    if len(found) != len(shown):
        raise UsageError(f"{text!r} takes {len(found)} values, not {len(shown)}")
    for specifier, value_type in zip(found, shown, strict=True):
        scalar = value_type.scalar
        if not value_type.is_numeric:
            raise UsageError(f"a message shows scalars and vectors, not {value_type}")
        size = (f"v{value_type.lanes}" if value_type.lanes > 1 else "") + ("l" if scalar.size == 64 else "")
        if specifier["size"] != size or (specifier["letter"] in INTEGER_LETTERS) == (scalar.kind == "f"):
            letter = "u" if scalar.kind == "bool" else scalar.kind
            raise UsageError(f"{specifier[0]} cannot show a value of type {value_type}; use %{size}{letter}")
