"""The optimizing passes by name, each with the line that `spirvkit passes` prints."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Pass
from spirvkit._internal.optimize.cleanup.dce import dce, remove_dead_code, remove_dead_globals
from spirvkit._internal.optimize.cleanup.dead_members import dead_members
from spirvkit._internal.optimize.cleanup.dedupe import dedupe
from spirvkit._internal.optimize.cleanup.prune_resources import prune_resources
from spirvkit._internal.optimize.cleanup.strip import strip_debug, strip_nonsemantic
from spirvkit._internal.optimize.cleanup.trim_capabilities import trim_capabilities
from spirvkit._internal.optimize.control.if_convert import if_convert
from spirvkit._internal.optimize.control.simplify_cfg import shorten_loops, simplify_cfg
from spirvkit._internal.optimize.control.unroll import unroll
from spirvkit._internal.optimize.functions.inline import inline_functions
from spirvkit._internal.optimize.functions.parameters import simplify_parameters
from spirvkit._internal.optimize.memory.copy_arrays import copy_arrays
from spirvkit._internal.optimize.memory.forward_memory import forward_memory
from spirvkit._internal.optimize.memory.private_to_local import private_to_local
from spirvkit._internal.optimize.memory.promote import promote
from spirvkit._internal.optimize.memory.split_aggregates import split_aggregates
from spirvkit._internal.optimize.values.construct_composites import construct_composites
from spirvkit._internal.optimize.values.dead_lanes import dead_lanes
from spirvkit._internal.optimize.values.fuse_bools import fuse_bools
from spirvkit._internal.optimize.values.simplify import simplify
from spirvkit._internal.optimize.values.specialize import specialize
from spirvkit._internal.optimize.values.vectorize import vectorize

PASSES: Final[dict[str, tuple[Pass, str]]] = {
    "construct-composites": (construct_composites, "Turn chains of inserts into one construction"),
    "copy-arrays": (copy_arrays, "Read constant and uniform arrays in place of their local copies"),
    "dce": (dce, "Remove dead instructions, loops, functions and globals"),
    "dead-code": (remove_dead_code, "The part of dce that works inside functions"),
    "dead-globals": (remove_dead_globals, "The part of dce that removes functions and globals"),
    "dead-lanes": (dead_lanes, "Stop computing vector lanes that nothing reads"),
    "dead-members": (dead_members, "Remove unread members of buffer blocks, keeping all offsets"),
    "dedupe": (dedupe, "Merge repeated types, constants, capabilities and extensions"),
    "forward-memory": (forward_memory, "Reuse loaded and stored values, and remove dead stores"),
    "fuse-bools": (fuse_bools, "Remove round trips of booleans through integers"),
    "if-convert": (if_convert, "Replace short selections by selects"),
    "inline": (inline_functions, "Inline the calls that must go, and those that pay"),
    "private-to-local": (private_to_local, "Make private variables local to their entry point"),
    "promote": (promote, "Turn local variables into SSA values"),
    "prune-resources": (prune_resources, "Remove unused textures and samplers"),
    "shorten-loops": (shorten_loops, "Join the end of a loop's body with its continue target"),
    "simplify": (simplify, "Fold constants and branches, apply identities, and reuse equal values"),
    "simplify-cfg": (simplify_cfg, "Merge blocks, and remove constructs that decide nothing"),
    "simplify-parameters": (simplify_parameters, "Drop needless parameters, and pass inputs by value"),
    "specialize": (specialize, "Set and freeze specialization constants, as the options ask"),
    "split-aggregates": (split_aggregates, "Split local structs and arrays into their parts"),
    "strip-debug": (strip_debug, "Remove names, sources, locations and debug information"),
    "strip-nonsemantic": (strip_nonsemantic, "Remove NonSemantic instructions and HLSL reflection"),
    "trim-capabilities": (trim_capabilities, "Remove capabilities and extensions that are not needed"),
    "unroll": (unroll, "Unroll loops that ask for it, or shrink by it"),
    "vectorize": (vectorize, "Fuse the same operation on each lane into one vector operation"),
}
