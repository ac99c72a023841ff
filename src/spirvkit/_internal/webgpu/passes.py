"""The rewrites for WebGPU by name, each with the line that `spirvkit passes` prints, and their order.

Each may rely on those before it.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Pass
from spirvkit._internal.webgpu.annotations import trim_annotations
from spirvkit._internal.webgpu.arithmetic.constant_operands import hide_constant_operands
from spirvkit._internal.webgpu.arithmetic.expansions import expand_arithmetic
from spirvkit._internal.webgpu.arithmetic.float_tests import respell_float_tests
from spirvkit._internal.webgpu.arithmetic.linear_algebra import expand_linear_algebra
from spirvkit._internal.webgpu.arithmetic.non_finite import cast_non_finite_literals
from spirvkit._internal.webgpu.arithmetic.signedness import match_signedness
from spirvkit._internal.webgpu.arithmetic.subgroups import respell_subgroups
from spirvkit._internal.webgpu.checks import check_stages, check_types
from spirvkit._internal.webgpu.control.fall_through import guard_fall_through
from spirvkit._internal.webgpu.control.switch_exits import route_switch_exits
from spirvkit._internal.webgpu.front_ends.halves import pack_halves
from spirvkit._internal.webgpu.front_ends.loop_headers import separate_loop_headers
from spirvkit._internal.webgpu.front_ends.naga_gaps import close_naga_gaps
from spirvkit._internal.webgpu.front_ends.undefined import zero_undefined
from spirvkit._internal.webgpu.images.combined_samplers import split_combined_samplers
from spirvkit._internal.webgpu.images.depth_textures import separate_depth_textures
from spirvkit._internal.webgpu.images.operations import respell_image_operations
from spirvkit._internal.webgpu.images.shapes import reshape_images
from spirvkit._internal.webgpu.images.storage_images import type_storage_images
from spirvkit._internal.webgpu.limits import warn_of_stage_limits
from spirvkit._internal.webgpu.memory.atomics import separate_atomics
from spirvkit._internal.webgpu.memory.copies import expand_copies
from spirvkit._internal.webgpu.memory.memory_model import lower_memory_model
from spirvkit._internal.webgpu.memory.pointers import localize_pointers
from spirvkit._internal.webgpu.memory.workgroup_memory import zero_workgroup_memory
from spirvkit._internal.webgpu.non_semantic import remove_non_semantic
from spirvkit._internal.webgpu.resources.arrays import split_resource_arrays
from spirvkit._internal.webgpu.resources.bindings import assign_bindings
from spirvkit._internal.webgpu.resources.calls import inline_resource_calls
from spirvkit._internal.webgpu.resources.push_constants import push_constants_to_uniform
from spirvkit._internal.webgpu.resources.storage_buffers import set_buffer_access
from spirvkit._internal.webgpu.spec_constants import lower_spec_constants
from spirvkit._internal.webgpu.stages.blocks import split_stage_blocks
from spirvkit._internal.webgpu.stages.built_ins import replace_built_ins
from spirvkit._internal.webgpu.stages.colors import widen_colors
from spirvkit._internal.webgpu.stages.discard import lower_discards
from spirvkit._internal.webgpu.stages.locations import flatten_stage_variables
from spirvkit._internal.webgpu.stages.position import add_missing_position
from spirvkit._internal.webgpu.unused import remove_unused

PASSES: Final[dict[str, tuple[Pass, str]]] = {
    "webgpu-annotations": (trim_annotations, "Drop the decorations and execution modes that WebGPU lacks"),
    "webgpu-arithmetic": (expand_arithmetic, "Spell out the arithmetic that WGSL lacks"),
    "webgpu-atomics": (separate_atomics, "Flatten the storage buffers whose atomics cannot be typed"),
    "webgpu-bindings": (assign_bindings, "Number the bindings, and write the binding map"),
    "webgpu-buffer-access": (set_buffer_access, "Make storage buffers read-only or read-write"),
    "webgpu-built-ins": (replace_built_ins, "Drop or replace the built-in variables that WebGPU lacks"),
    "webgpu-check-stages": (check_stages, "Refuse the stages and instructions that WebGPU lacks"),
    "webgpu-check-types": (check_types, "Refuse the types that WebGPU lacks, and declare capabilities"),
    "webgpu-colors": (widen_colors, "Give each color output four lanes"),
    "webgpu-combined-samplers": (split_combined_samplers, "Split combined image-samplers"),
    "webgpu-constant-operands": (hide_constant_operands, "Hide the constants that WGSL would fail on"),
    "webgpu-copies": (expand_copies, "Turn copies of memory into loads and stores"),
    "webgpu-depth-textures": (separate_depth_textures, "Give depth comparisons bindings of their own"),
    "webgpu-discard": (lower_discards, "Turn demotion and termination into OpKill"),
    "webgpu-fall-through": (guard_fall_through, "Replace fall-through between switch cases with guards"),
    "webgpu-float-tests": (respell_float_tests, "Replace tests for NaN and infinity"),
    "webgpu-halves": (pack_halves, "Replace casts between halves and words"),
    "webgpu-image-operations": (respell_image_operations, "Spell image instructions as WGSL takes them"),
    "webgpu-image-shapes": (reshape_images, "Turn storage cubes and some 1D images into 2D ones"),
    "webgpu-limits": (warn_of_stage_limits, "Warn of workgroups and locations above the default limits"),
    "webgpu-linear-algebra": (expand_linear_algebra, "Spell out outer products and inverses"),
    "webgpu-loop-headers": (separate_loop_headers, "Start no loop in the merge block of another construct"),
    "webgpu-memory-model": (lower_memory_model, "Use GLSL450, with the barriers and atomics of WGSL"),
    "webgpu-naga-gaps": (close_naga_gaps, "Refuse or avoid what naga cannot read from SPIR-V"),
    "webgpu-non-finite": (cast_non_finite_literals, "Compute infinite and NaN literals from their bits"),
    "webgpu-non-semantic": (remove_non_semantic, "Remove non-semantic sets, but keep source lines"),
    "webgpu-pointers": (localize_pointers, "Make access chains in the blocks that use them"),
    "webgpu-position": (add_missing_position, "Have every vertex shader write a position"),
    "webgpu-push-constants": (push_constants_to_uniform, "Turn push constants into a uniform buffer"),
    "webgpu-resource-arrays": (split_resource_arrays, "Give each element of a resource array a binding"),
    "webgpu-resource-calls": (inline_resource_calls, "Inline the calls that pass resources"),
    "webgpu-signedness": (match_signedness, "Cast integers to the signedness of their operation"),
    "webgpu-spec-constants": (lower_spec_constants, "Keep specialization constants as overrides, or freeze"),
    "webgpu-stage-blocks": (split_stage_blocks, "Split input and output blocks into their members"),
    "webgpu-stage-locations": (flatten_stage_variables, "Make each input and output location one variable"),
    "webgpu-storage-images": (type_storage_images, "Give storage images a format and an access mode"),
    "webgpu-subgroups": (respell_subgroups, "Spell subgroup operations as WGSL and naga take them"),
    "webgpu-switch-exits": (route_switch_exits, "Leave loops from inside switches by way of a flag"),
    "webgpu-undefined": (zero_undefined, "Replace undefined values with zeros"),
    "webgpu-unused": (remove_unused, "Remove dead code and every unused resource"),
    "webgpu-workgroup-memory": (zero_workgroup_memory, "Zero initialized workgroup memory in code"),
}

# These come before the version is lowered, those of the interface before blocks are laid out.
OPENING: Final = ("non-semantic", "resource-calls", "unused", "check-stages", "spec-constants")
INTERFACE: Final = (
    *("copies", "arithmetic", "linear-algebra", "halves", "subgroups", "discard", "workgroup-memory"),
    *("resource-arrays", "combined-samplers", "depth-textures", "storage-images", "image-shapes"),
    *("push-constants", "buffer-access", "memory-model", "image-operations"),
    *("stage-blocks", "built-ins", "position", "stage-locations", "colors"),
)
CLOSING: Final = (
    *("atomics", "float-tests", "switch-exits", "fall-through", "signedness", "non-finite", "pointers"),
    *("unused", "naga-gaps", "loop-headers", "undefined", "constant-operands"),
    *("annotations", "check-types", "limits", "bindings"),
)


def named(rewrites: tuple[str, ...]) -> list[tuple[str, Pass]]:
    return [(f"webgpu-{each}", PASSES[f"webgpu-{each}"][0]) for each in rewrites]
