"""Replace each abort by what the abort strategy asks for, and leave no trace of its instruction set.

An abort ends the whole invocation, so callees that may abort are inlined into their entry points,
where a return does that. A library keeps its aborts until it is linked.

    Abort "panic" "no element %u" %i    =>    DebugPrintf "[Rust panicked at ...] no element %u ..." %i
                                              OpReturn
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.aborts import exits, rust_gpu
from spirvkit._internal.passes.legalize.aborts.buffer import record_in_buffer
from spirvkit._internal.passes.legalize.aborts.message import Message, message_of
from spirvkit._internal.spec import grammar, op


def lower_aborts(module: Module, context: Context) -> bool:
    if module.rust_set is None:
        return False
    aborting = exits.aborting_functions(module)
    if aborting and _awaits_linking(module, aborting):
        context.report.warn(
            Diagnostic(
                "aborts-await-linking",
                "aborts stay until the last link",
                "until then only spirvkit can read the module",
            )
        )
        return False
    rust_gpu.settle_decorations(module, context)
    aborting = exits.aborting_functions(module)  # dead ones may have gone
    strategy = context.options.abort_strategy
    if strategy == "unreachable":
        exits.end_in_unreachable(module, aborting)
    elif strategy == "return":
        exits.end_in_returns(module, aborting)
    elif aborting:
        _end_in_messages(module, aborting, context)
    rust_gpu.remove_private_set(module)
    return True


def _awaits_linking(module: Module, aborting: list[Function]) -> bool:
    """Whether callers, or callees that abort too, may be yet to come."""
    return any(calls.is_exported(each) for each in aborting) or any(
        not each.blocks for each in module.functions
    )


def _end_in_messages(module: Module, aborting: list[Function], context: Context) -> None:
    strategy, *modifiers = context.options.abort_strategy.split("+")
    is_buffer = strategy == "buffer"
    if not context.target.has_printf and not is_buffer:
        raise UnsupportedError(
            Diagnostic(
                "abort-without-printf",
                "WebGPU has no printf to report an abort with",
                "use --abort-strategy buffer",
            )
        )
    exits.gather_in_entry_points(module, aborting)
    exits.unshare_entry_functions(module)
    with_inputs = is_buffer or "inputs" in modifiers
    with_backtrace = is_buffer or "backtrace" in modifiers
    messages = [
        message_of(Builder(module, entry_point.function, block), entry_point, with_inputs, with_backtrace)
        for entry_point in module.entry_points
        for block in exits.aborting_blocks(entry_point.function)
    ]
    if is_buffer:
        record_in_buffer(module, messages, context)
    else:
        _print(module, messages)


def _print(module: Module, messages: list[Message]) -> None:
    if messages and module.version < grammar.V1_6:
        module.require_extension("SPV_KHR_non_semantic_info")
    for message in messages:
        operands = [module.string(message.format), *message.arguments]
        message.builder.emit(op.DebugPrintf, module.void_type(), operands)
        message.builder.ret()
