"""The legalizing passes by name, each with the line that `spirvkit passes` prints."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Pass
from spirvkit._internal.legalize.aborts.lower import lower_aborts
from spirvkit._internal.legalize.control.structurize import structurize
from spirvkit._internal.legalize.layout.legalize import legalize_uniforms
from spirvkit._internal.legalize.version import lower_version
from spirvkit._internal.webgpu import passes as webgpu

PASSES: Final[dict[str, tuple[Pass, str]]] = {
    "legalize-uniforms": (legalize_uniforms, "Rewrite the blocks whose layout the target does not allow"),
    "lower-aborts": (lower_aborts, "Lower rust-gpu's aborts, locations and inlined frames"),
    "lower-version": (lower_version, "Bring the module down to the target's SPIR-V version"),
    "structurize": (structurize, "Add the merge instructions that a shader's functions lack"),
    **webgpu.PASSES,
}
