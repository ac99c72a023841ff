"""Make every block legal for the target, while each byte stays where the host wrote it.

A legal block is left alone. Any other first loses its padding and, if that is not enough, is flattened
into words. Storage buffers and push constants are held to their own rules in the same way.

    uniform U { uint n; uint8_t pad[12]; vec4 v; };     =>     uniform U { uint n; vec4 v; };
    uniform U { float tight[8]; };                      =>     uniform U { uvec4 words[2]; };
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls, layout
from spirvkit._internal.analysis.layout import LINE, Layouter, round_up
from spirvkit._internal.analysis.pointers import is_pointer_chain, root_of, steps
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.edit.inlining import Inliner
from spirvkit._internal.edit.removal import remove_unused_declarations
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.inert_types import replace_inert_addresses
from spirvkit._internal.passes.legalize.layout import words
from spirvkit._internal.passes.legalize.layout.buffers import (
    Buffer,
    find_buffers,
    is_unbounded,
    record_rewrite,
    trace_buffers,
)
from spirvkit._internal.passes.legalize.layout.copied_bytes import widen_copied_bytes
from spirvkit._internal.passes.legalize.layout.padding import drop_padding
from spirvkit._internal.passes.legalize.layout.rules import Rules
from spirvkit._internal.passes.legalize.layout.to_uniform import (
    check_promotable,
    declare_indexing,
    ends_in_runtime_array,
    promote,
)
from spirvkit._internal.passes.legalize.layout.words import Flattening
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, StorageClass

# A dynamic index into separate members costs a select for each, so only small blocks take that form.
_MAX_MEMBERS_SIZE: Final = 256
_LANES_OF_LINE: Final = LINE // words.WORD


def legalize_uniforms(module: Module, context: Context) -> bool:
    rules = Rules(module, context.target)
    is_blocked = any(each.op == op.TypePointer and rules.addressed_violation(each) for each in module.globals)
    has_changed = is_blocked and replace_inert_addresses(module)
    if has_changed:
        rules = Rules(module, context.target)
    if is_blocked:
        _refuse_addressed(module, rules)
    return _legalize(module, context, find_buffers(module)) or has_changed


def _refuse_addressed(module: Module, rules: Rules) -> None:
    for declaration in module.globals:
        reason = rules.addressed_violation(declaration) if declaration.op == op.TypePointer else None
        if reason is not None:
            raise UnsupportedError(
                Diagnostic(
                    "layout-not-rewritable",
                    f"{declaration.pointee!r} is reached through a buffer address, so it cannot be "
                    f"rewritten, and {reason}",
                    "pass --scalar-block-layout if the device has that feature",
                )
            )


def buffer_to_uniform(module: Module, context: Context) -> bool:
    return _legalize(module, context, [each for each in find_buffers(module) if _is_chosen(each, context)])


def flatten_storage_buffers(
    module: Module, context: Context, variables: set[Instruction], reason: str
) -> None:
    """Whatever their layout."""
    from spirvkit._internal.reflection.describe import block_layout

    buffers = [each for each in find_buffers(module) if each.variable in variables]
    trace_buffers(module, buffers)
    _inline_calls(module, buffers)
    rules = Rules(module, context.target)
    plans = [_plan(each, False, reason, rules, context) for each in buffers]
    for each in buffers:
        size = None if ends_in_runtime_array(each.block) else Layouter().size(each.block)
        record_rewrite(context, each, reason, True, size, block_layout(each.block))
    _flatten(module, plans, False, False)


def _is_chosen(buffer: Buffer, context: Context) -> bool:
    return (buffer.descriptor_set, buffer.binding) in context.options.buffer_to_uniform


def _legalize(module: Module, context: Context, buffers: list[Buffer]) -> bool:
    rules = Rules(module, context.target)
    present = [(buffer.descriptor_set, buffer.binding) for buffer in buffers]
    for descriptor_set, binding in context.options.buffer_to_uniform:
        if (descriptor_set, binding) not in present:
            context.report.warn(
                Diagnostic(
                    "no-such-buffer",
                    f"there is no buffer at {descriptor_set}:{binding} to turn into a uniform buffer",
                )
            )

    reasons: dict[Buffer, str] = {}
    for buffer in buffers:
        is_promoted = _is_chosen(buffer, context) and not buffer.is_uniform
        reason = "it becomes a uniform buffer" if is_promoted else rules.violation(buffer)
        if reason is not None:
            if Layouter().size(buffer.block) is None:
                raise UnsupportedError(
                    Diagnostic(
                        "layout-missing", f"{buffer.describe()} has a member without an explicit layout"
                    )
                )
            reasons[buffer] = reason
    if not reasons:
        return False
    _rewrite(module, context, reasons)
    remove_unused_declarations(module)
    run_passes("trim-capabilities", module, context)
    return True


def _rewrite(module: Module, context: Context, reasons: dict[Buffer, str]) -> None:
    from spirvkit._internal.reflection.describe import block_layout

    buffers = list(reasons)
    originals = {buffer: block_layout(buffer.block) for buffer in buffers}
    trace_buffers(module, buffers)
    _inline_calls(module, buffers)
    limit = context.target.uniform_size
    uniforms = {buffer for buffer in buffers if buffer.is_uniform or _is_chosen(buffer, context)}
    unbounded = {buffer for buffer in uniforms if is_unbounded(buffer.block)}
    unpromoted: set[Buffer] = set()
    for buffer in buffers:
        if buffer in uniforms and (not buffer.is_uniform or ends_in_runtime_array(buffer.block)):
            check_promotable(buffer, limit)
            declare_indexing(module, buffer)
            if not promote(module, buffer, limit):
                unpromoted.add(buffer)

    rules = Rules(module, context.target)
    illegal = [buffer for buffer in buffers if buffer in unpromoted or rules.violation(buffer) is not None]
    for remedy, helped in ((drop_padding, uniforms), (widen_copied_bytes, set(buffers))):
        if remedy(module, [buffer for buffer in illegal if buffer in helped]):
            rules = Rules(module, context.target)  # what it remembers of the structs is stale
            illegal = [each for each in illegal if each in unpromoted or rules.violation(each) is not None]
            trace_buffers(module, illegal)

    plans = [_plan(buffer, buffer in uniforms, reasons[buffer], rules, context) for buffer in illegal]
    has_halves = Capability.Float16 in module.capabilities and "float16" not in context.target.missing
    _flatten(module, plans, has_halves and not context.target.has_wgsl_layout, context.target.is_webgpu)
    flattened = set(illegal)
    for buffer in buffers:
        size = None if ends_in_runtime_array(buffer.block) else Layouter().size(buffer.block)
        if buffer in unbounded and context.target.has_wgsl_layout:
            context.report.warn(
                Diagnostic(
                    "larger-binding-size", f"{buffer.describe()} must be bound with at least {size} bytes"
                )
            )
        record_rewrite(context, buffer, reasons[buffer], buffer in flattened, size, originals[buffer])


def _inline_calls(module: Module, buffers: list[Buffer]) -> None:
    if any(access.op == op.FunctionCall for buffer in buffers for access in buffer.uses.accesses):
        _inline_users(module, {buffer.variable for buffer in buffers})
        trace_buffers(module, buffers)


def _inline_users(module: Module, variables: set[Instruction]) -> None:
    """Inline the calls that pass pointers into these variables, and drop the callees that this orphans."""

    def passes_pointer(call: Instruction) -> bool:
        return any(root_of(argument) in variables for argument in call.arguments)

    called = {callee for function in module.functions for callee in calls.callees(function)}
    inliner = Inliner(module, passes_pointer)
    for function in calls.callees_first(module):
        inliner.expand(function)
    roots = [each for each in module.functions if each not in called or calls.is_exported(each)]
    reached = set(calls.reachable_functions(roots))
    module.functions = [function for function in module.functions if function in reached]


def _flatten(module: Module, plans: list[Flattening], may_bitcast_halves: bool, are_apart: bool) -> None:
    # Every run for a target looks at its blocks, and few need the code that rewrites them.
    from spirvkit._internal.passes.legalize.layout.flatten import flatten

    flatten(module, plans, may_bitcast_halves, are_apart)


def _plan(buffer: Buffer, is_uniform: bool, reason: str, rules: Rules, context: Context) -> Flattening:
    size = Layouter().size(buffer.block) or 0
    storage_class = StorageClass.Uniform if is_uniform else buffer.variable.storage_class
    is_open = is_unbounded(buffer.block)
    if buffer.is_push_constant:
        if is_open:
            raise UnsupportedError(
                Diagnostic(
                    "layout-not-rewritable",
                    f"{buffer.describe()} must be rewritten ({reason}), but a specialization constant "
                    "sets its size",
                    "pass --freeze-spec-const",
                )
            )
        first = min([member.offset or 0 for member in layout.member_layouts(buffer.block)], default=0)
        form = words.MEMBERS if _has_free_index(buffer) else words.ARRAY
        block = words.FlatBlock(form, storage_class, first - first % words.WORD, size)
    elif not is_uniform:
        if not context.target.has_wgsl_layout:  # where a binding is whole words anyway
            _report_partial_word(buffer, size, context)
        block = words.FlatBlock(words.ARRAY, storage_class, 0, None if is_open else size)
    elif is_open:
        end = max(size, context.target.uniform_size // LINE * LINE)
        block = words.FlatBlock(words.ARRAY, storage_class, 0, end, _LANES_OF_LINE)
    elif _takes_lines(buffer, size, rules, context):
        block = words.FlatBlock(words.ARRAY, storage_class, 0, size, _LANES_OF_LINE)
    else:
        block = words.FlatBlock(words.MEMBERS, storage_class, 0, size)
    return Flattening(buffer, block, is_uniform, reason)


def _report_partial_word(buffer: Buffer, size: int, context: Context) -> None:
    """A bound range may end in the middle of a word, which an array of words then leaves out."""
    bounds = [size]
    if ends_in_runtime_array(buffer.block):
        last = layout.member_layouts(buffer.block)[-1]
        bounds = [last.offset or 0, layout.array_stride(last.type) or 0]
    if all(each % words.WORD == 0 for each in bounds):
        return
    query = next((each for each in buffer.uses.accesses if each.op == op.ArrayLength), None)
    if query is None:
        message = f"{buffer.describe()} must be bound with a multiple of {words.WORD} bytes"
        context.report.warn(Diagnostic("larger-binding-size", message))
    else:
        message = f"{buffer.describe()} becomes words, so its length leaves out a last, partial word"
        context.differs(diagnose("array-length-rounded", query, message, "pass the length in a uniform"))


def _has_free_index(buffer: Buffer) -> bool:
    """An index into an array of push constants must be uniform, but one that picks a lane or a column not."""
    chains = [each for each in buffer.uses.pointers if each.op != op.CopyObject]
    return not any(is_pointer_chain(each.op) for each in chains) and any(
        held.op in (op.TypeVector, op.TypeMatrix) and not constants.is_scalar(index)
        for each in chains
        for held, index in steps(each.pointer.type.pointee, each.indices)
    )


def _takes_lines(buffer: Buffer, size: int, rules: Rules, context: Context) -> bool:
    """WebGPU refuses a binding that is smaller than the block, so there the size should not round up."""
    least = round_up(size, max(rules.base_alignment(buffer.block), words.WORD))
    if not context.target.has_wgsl_layout or least % LINE == 0:
        return True
    if size <= _MAX_MEMBERS_SIZE and not any(is_pointer_chain(each.op) for each in buffer.uses.pointers):
        return False
    context.report.warn(
        Diagnostic(
            "larger-binding-size",
            f"{buffer.describe()} must be bound with at least {round_up(size, LINE)} bytes",
        )
    )
    return True
