"""The optimizing passes by name, each with the line that `spirvkit passes` prints."""

from __future__ import annotations

from typing import Final

from spirvkit.context import Pass
from spirvkit.optimize.construct_composites import construct_composites
from spirvkit.optimize.dce import dce
from spirvkit.optimize.dedupe import dedupe
from spirvkit.optimize.fuse_bools import fuse_bools
from spirvkit.optimize.prune_resources import prune_resources
from spirvkit.optimize.strip import strip_debug, strip_nonsemantic
from spirvkit.optimize.trim_capabilities import trim_capabilities
from spirvkit.optimize.vectorize import vectorize

PASSES: Final[dict[str, tuple[Pass, str]]] = {
    "construct-composites": (construct_composites, "Turn chains of inserts into one construction"),
    "dce": (dce, "Remove dead instructions, loops, functions and globals"),
    "dedupe": (dedupe, "Merge repeated types, constants, capabilities and extensions"),
    "fuse-bools": (fuse_bools, "Remove round trips of booleans through integers"),
    "prune-resources": (prune_resources, "Remove unused textures and samplers"),
    "strip-debug": (strip_debug, "Remove names, sources, locations and debug information"),
    "strip-nonsemantic": (strip_nonsemantic, "Remove NonSemantic instructions and HLSL reflection"),
    "trim-capabilities": (trim_capabilities, "Remove capabilities and extensions that are not needed"),
    "vectorize": (vectorize, "Fuse the same operation on each lane into one vector operation"),
}
