"""The passes that make an optimized module legal for the target that the options name."""

from __future__ import annotations

from spirvkit.context import Pass
from spirvkit.legalize.uniforms.legalize import legalize_uniforms
from spirvkit.options import Options


def target_passes(options: Options) -> list[tuple[str, Pass]]:
    return [("legalize-uniforms", legalize_uniforms)]
