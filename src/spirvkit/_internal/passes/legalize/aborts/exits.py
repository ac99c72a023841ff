"""Getting from an abort, at any call depth, out of the entry point."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.constructs import Constructs
from spirvkit._internal.analysis.reach import Reach
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.cloning import Cloner
from spirvkit._internal.edit.inlining import Inliner
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.emit import Code, when
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.control.structurize import structurize_function
from spirvkit._internal.spec import enums, op

# In instructions that inlining adds. Messages need a copy of an abort for each call path that leads to it.
_MAX_GROWTH_FOR_MESSAGES: Final = 500_000
_MAX_GROWTH_FOR_RETURNS: Final = 20_000


def aborting_blocks(function: Function) -> list[Block]:
    return [block for block in function.blocks if block.terminator.op == op.Abort]


def aborting_functions(module: Module) -> list[Function]:
    """Those that may abort, themselves or in a callee. Callees come first."""
    return list(Reach(module, frozenset([op.Abort])).functions)


def end_in_unreachable(module: Module, aborting: list[Function]) -> None:
    for function in aborting:
        _make_room_for_exits(module, function, set())
        for block in aborting_blocks(function):
            block.terminator.become(op.Unreachable, [])


def end_in_returns(module: Module, aborting: list[Function]) -> None:
    if _growth(module, aborting) > _MAX_GROWTH_FOR_RETURNS:
        _unwind_by_flag(module, aborting)
        return
    gather_in_entry_points(module, aborting)
    for entry_point in module.entry_points:
        for block in aborting_blocks(entry_point.function):
            block.terminator.become(op.Return, [])


def gather_in_entry_points(module: Module, aborting: list[Function]) -> None:
    """Inline, so that only entry points abort. The other aborting functions go."""
    if _growth(module, aborting) > _MAX_GROWTH_FOR_MESSAGES:
        raise UnsupportedError(
            Diagnostic(
                "abort-messages-too-large",
                "a message for each call path to an abort would add more than "
                f"{_MAX_GROWTH_FOR_MESSAGES:,} instructions",
                "use --abort-strategy return",
            )
        )
    callees = set(aborting)
    for function in aborting:
        _make_room_for_exits(module, function, callees)
    inliner = Inliner(module, lambda call: call.callee in callees)
    entries = dict.fromkeys([each.function for each in module.entry_points])
    for function in entries:
        inliner.expand(function)
    module.functions = [each for each in module.functions if each in entries or each not in callees]


def unshare_entry_functions(module: Module) -> None:
    """Give each entry point that aborts its own function, since messages name the entry point."""
    seen: set[Function] = set()
    for entry_point in module.entry_points:
        original = entry_point.function
        if original in seen and aborting_blocks(original):
            copy = entry_point.function = Cloner().clone_function(original)
            copy.execution_modes = original.execution_modes
            module.functions.append(copy)
        seen.add(original)


def _growth(module: Module, aborting: list[Function]) -> int:
    """How many instructions `gather_in_entry_points` would add."""
    sizes: dict[Function, int] = {}
    before = 0
    for function in aborting:
        own = len(function.instructions())
        before += own
        inlined = sum([sizes.get(callee, 0) for callee in calls.callees(function)])
        sizes[function] = min(own + inlined, 1 << 40)
    return sum([sizes.get(each.function, 0) for each in module.entry_points]) - before


def _make_room_for_exits(module: Module, function: Function, callees: set[Function]) -> None:
    """No exit may stand in a continue construct or a loop header. Structurizing moves it to the body."""
    edges.tidy(module, function)
    constructs = Constructs(function)
    for block in function.blocks:
        if (constructs.in_continue(block) or block.continue_target is not None) and (
            block.terminator.op == op.Abort or any(_calls_one_of(callees, each) for each in block.body)
        ):
            structurize_function(module, function)
            return


def _calls_one_of(callees: set[Function], instruction: Instruction) -> bool:
    return instruction.op == op.FunctionCall and instruction.callee in callees


def _unwind_by_flag(module: Module, aborting: list[Function]) -> None:
    """Without inlining: an abort sets a variable and returns, and each caller tests it and returns too."""
    flag = module.variable(enums.StorageClass.Private, module.bool_type(), "aborted")
    flag.operands = [module.boolean(False)]
    callees = set(aborting)
    for function in aborting:
        _make_room_for_exits(module, function, callees)
        result = None if function.type.op == op.TypeVoid else module.undef(function.type)
        builder = Builder(module, function)
        for block in builder.take_blocks():
            for instruction in builder.rebuild(block):
                builder.keep(instruction)
                if _calls_one_of(callees, instruction):
                    builder.location = instruction.location
                    with when(Code(builder).place(flag).load()):
                        builder.ret(result)
            builder.finish()
            if builder.block.terminator.op == op.Abort:
                builder.location = builder.block.terminator.location
                builder.store(flag, module.boolean(True))
                builder.ret(result)
        keep_handles_local(function)
