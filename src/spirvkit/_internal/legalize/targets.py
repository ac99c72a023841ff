"""The passes that make an optimized module legal for the target that the options name."""

from __future__ import annotations

from spirvkit._internal.context import Pass
from spirvkit._internal.legalize.layout.legalize import legalize_uniforms
from spirvkit._internal.legalize.version import lower_version
from spirvkit._internal.optimize.cleanup.trim_capabilities import trim_capabilities
from spirvkit._internal.options import Options


def target_passes(options: Options) -> list[tuple[str, Pass]]:
    version: tuple[str, Pass] = ("lower-version", lower_version)
    layout: tuple[str, Pass] = ("legalize-uniforms", legalize_uniforms)
    if options.target_env != "webgpu":
        # Trimming comes first, so that a capability which nothing needs gets no module refused.
        return [("trim-capabilities", trim_capabilities), version, layout]

    from spirvkit._internal.webgpu import passes as webgpu

    return [
        *webgpu.named(webgpu.OPENING),
        version,
        *webgpu.named(webgpu.INTERFACE),
        layout,
        *webgpu.named(webgpu.CLOSING),
    ]
