"""The legalizing passes by name, each with the line that `spirvkit passes` prints."""

from __future__ import annotations

from typing import Final

from spirvkit.context import Pass
from spirvkit.legalize.control.structurize import structurize

PASSES: Final[dict[str, tuple[Pass, str]]] = {
    "structurize": (structurize, "Add the merge instructions that a shader's functions lack"),
}
