"""The passes that lower a module for WebGPU, in their order."""

from collections.abc import Sequence
from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.contract import Pass
from spirvkit._internal.diagnostics import Diagnostic
from spirvkit._internal.errors import UnsupportedError
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.layout.legalize import legalize_uniforms
from spirvkit._internal.legalize.numbers.dot_products import emulate_dot_products
from spirvkit._internal.legalize.numbers.emulate import emulate_numbers, isolate_numbers
from spirvkit._internal.legalize.pointers.legalize import lower_variable_pointers
from spirvkit._internal.legalize.version import lower_version
from spirvkit._internal.webgpu.agreement import agree_bindings, match_stages
from spirvkit._internal.webgpu.annotations import trim_annotations
from spirvkit._internal.webgpu.arithmetic.constant_operands import hide_constant_operands
from spirvkit._internal.webgpu.arithmetic.expansions import expand_arithmetic
from spirvkit._internal.webgpu.arithmetic.float_tests import respell_float_tests
from spirvkit._internal.webgpu.arithmetic.linear_algebra import expand_linear_algebra
from spirvkit._internal.webgpu.arithmetic.non_finite import cast_non_finite_literals
from spirvkit._internal.webgpu.arithmetic.precise import separate_precise
from spirvkit._internal.webgpu.arithmetic.rounding import round_in_code
from spirvkit._internal.webgpu.arithmetic.signedness import match_signedness
from spirvkit._internal.webgpu.arithmetic.subgroups import respell_subgroups
from spirvkit._internal.webgpu.capabilities import declare_capabilities
from spirvkit._internal.webgpu.checks import check_entry_points, check_stages, check_types
from spirvkit._internal.webgpu.control.fall_through import guard_fall_through
from spirvkit._internal.webgpu.control.joins import merge_joins
from spirvkit._internal.webgpu.control.switch_exits import route_switch_exits
from spirvkit._internal.webgpu.front_ends.flat_workgroups import flatten_workgroups
from spirvkit._internal.webgpu.front_ends.halves import pack_halves
from spirvkit._internal.webgpu.front_ends.layers import separate_layers
from spirvkit._internal.webgpu.front_ends.loop_headers import separate_loop_headers
from spirvkit._internal.webgpu.front_ends.naga_gaps import close_naga_gaps
from spirvkit._internal.webgpu.front_ends.undefined import zero_undefined
from spirvkit._internal.webgpu.host import describe_for_host
from spirvkit._internal.webgpu.images.as_buffers import images_to_buffers
from spirvkit._internal.webgpu.images.attachments import load_attachments
from spirvkit._internal.webgpu.images.combined_samplers import split_combined_samplers
from spirvkit._internal.webgpu.images.depth_textures import separate_depth_textures
from spirvkit._internal.webgpu.images.levels import compute_levels
from spirvkit._internal.webgpu.images.operations import respell_image_operations
from spirvkit._internal.webgpu.images.shapes import reshape_images
from spirvkit._internal.webgpu.images.storage_images import type_storage_images
from spirvkit._internal.webgpu.memory.atomics import separate_atomics
from spirvkit._internal.webgpu.memory.copies import expand_copies
from spirvkit._internal.webgpu.memory.float_atomics import lower_float_atomics
from spirvkit._internal.webgpu.memory.memory_model import lower_memory_model
from spirvkit._internal.webgpu.memory.pointers import localize_pointers
from spirvkit._internal.webgpu.memory.views import merge_views
from spirvkit._internal.webgpu.memory.workgroup_memory import zero_workgroup_memory
from spirvkit._internal.webgpu.modes import check_modes
from spirvkit._internal.webgpu.non_semantic import remove_non_semantic
from spirvkit._internal.webgpu.refusal import needs_feature
from spirvkit._internal.webgpu.required_sizes import honour_required_sizes
from spirvkit._internal.webgpu.resources.array_sizes import size_arrays
from spirvkit._internal.webgpu.resources.arrays import split_resource_arrays
from spirvkit._internal.webgpu.resources.bindings import assign_bindings
from spirvkit._internal.webgpu.resources.calls import inline_resource_calls
from spirvkit._internal.webgpu.resources.hints import check_hints
from spirvkit._internal.webgpu.resources.push_constants import push_constants_to_uniform
from spirvkit._internal.webgpu.resources.storage_buffers import set_buffer_access
from spirvkit._internal.webgpu.spec_constants import lower_spec_constants
from spirvkit._internal.webgpu.stages.blocks import split_stage_blocks
from spirvkit._internal.webgpu.stages.built_ins import replace_built_ins
from spirvkit._internal.webgpu.stages.colors import widen_colors
from spirvkit._internal.webgpu.stages.discard import lower_discards
from spirvkit._internal.webgpu.stages.exits import carry_exits
from spirvkit._internal.webgpu.stages.locations import flatten_stage_variables
from spirvkit._internal.webgpu.stages.position import add_missing_position, flip_position
from spirvkit._internal.webgpu.tidying import tidy_copies
from spirvkit._internal.webgpu.uniformity.barriers import make_barriers_uniform
from spirvkit._internal.webgpu.unused import remove_unused

OPENING: Final = (check_entry_points, check_hints, honour_required_sizes, size_arrays)
LOWERING: Final = (
    remove_non_semantic,
    lower_variable_pointers,
    inline_resource_calls,
    remove_unused,
    emulate_dot_products,
    check_stages,
    load_attachments,
    images_to_buffers,
    compute_levels,
    check_modes,
    isolate_numbers,
    lower_spec_constants,
    lower_version,
    # Code.
    separate_precise,
    expand_copies,
    expand_arithmetic,
    expand_linear_algebra,
    round_in_code,
    pack_halves,
    respell_subgroups,
    lower_discards,
    # Resources.
    split_resource_arrays,
    split_combined_samplers,
    separate_depth_textures,
    type_storage_images,
    reshape_images,
    push_constants_to_uniform,
    set_buffer_access,
    lower_memory_model,
    lower_float_atomics,
    merge_views,
    zero_workgroup_memory,
    respell_image_operations,
    separate_layers,
    # Inputs and outputs.
    split_stage_blocks,
    replace_built_ins,
    flatten_workgroups,
    add_missing_position,
    flip_position,
    flatten_stage_variables,
    widen_colors,
    tidy_copies,
    # What all those have made is lowered too.
    legalize_uniforms,
    emulate_numbers,
    expand_arithmetic,
    separate_atomics,
    respell_float_tests,
    merge_joins,
    route_switch_exits,
    guard_fall_through,
    carry_exits,
    make_barriers_uniform,
    match_signedness,
    cast_non_finite_literals,
    localize_pointers,
    remove_unused,
    close_naga_gaps,
    separate_loop_headers,
    zero_undefined,
    hide_constant_operands,
    trim_annotations,
    check_types,
    declare_capabilities,
    assign_bindings,
    describe_for_host,
)
# The WGSL writer does these things by itself, or has no need of them.
_ONLY_FOR_SPIRV: Final = frozenset(
    [
        separate_layers,
        match_signedness,
        localize_pointers,
        close_naga_gaps,
        separate_loop_headers,
    ]
)
_ONLY_FOR_WGSL: Final = frozenset([tidy_copies, make_barriers_uniform])
FOR_SPIRV: Final = tuple([each for each in LOWERING if each not in _ONLY_FOR_WGSL])
FOR_WGSL: Final = tuple([each for each in LOWERING if each not in _ONLY_FOR_SPIRV])
# For the stages of a pipeline, once each is lowered.
AGREEMENT: Final = (agree_bindings, match_stages, describe_for_host)


def with_further_obstacles(
    error: UnsupportedError, rest: Sequence[Pass], module: Module, context: Context
) -> UnsupportedError:
    """The first of `rest` has refused. Run those that do not need its work, only to hear their refusals."""
    found = {(each.code, each.message): each for each in error.diagnostics}
    failed, *others = rest
    lacking = set() if failed is check_stages else set(failed.provides)
    if any(each.code == "unsized-array" for each in error.diagnostics):  # any length lets the rest go on
        size_arrays(module, Context(context.options.replace(array_size=1), context.report))
        others, lacking = list(rest), set()
    for each in others:
        if not lacking.isdisjoint(each.requires):
            lacking.update(each.provides)
            continue
        try:
            each(module, context)
        except UnsupportedError as further:
            found = found | {(each.code, each.message): each for each in further.diagnostics} | found
            lacking.update(() if each is check_stages else each.provides)
        except Exception:  # it met what was refused, so nothing more can be learned
            break
    return UnsupportedError(*_by_weight([*found.values(), *context.differences()]))


def _by_weight(obstacles: list[Diagnostic]) -> list[Diagnostic]:
    """The real cause is one that no flag removes, if there is any such."""
    if any(each.code == "wrong-stage" for each in obstacles):  # the feature would not reach that stage
        obstacles = [each for each in obstacles if each.advice != needs_feature("subgroups")]
    return sorted(obstacles, key=lambda each: "--" in (each.advice or ""))
