"""Have an invocation that a called function discards leave its callers too.

After WGSL's `discard` an invocation goes on as a helper. That is harmless, except before a hazard.

    void need(bool ok) { if (!ok) discard; }         void need(bool ok) { if (!ok) { gone = true; discard; } }
    need(step > 0);                             =>   need(step > 0);  if (gone) { discard; return; }
    for (t = 0; t < n; t += step) ...                for (t = 0; t < n; t += step) ...
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.constructs import Constructs
from spirvkit._internal.analysis.hazards import Hazards
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.emit import Code, when
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass


def carry_exits(module: Module, context: Context) -> bool:
    entered = {each.function for each in module.entry_points}
    kills = [
        (function, block)
        for function in module.functions
        for block in function.blocks
        if block.terminator.op == op.Kill and function not in entered
    ]
    if not kills:
        return False
    functions = calls.callees_first(module)
    for function in functions:
        edges.tidy(module, function)
    hazards, discarding = Hazards(functions), {function for function, _ in kills}
    flag: Instruction | None = None
    for function in functions:
        risky = _calls_before_hazards(function, discarding, hazards)
        if risky:
            flag = flag or _flag_kills(module, kills)
            _leave_after(Builder(module, function), risky, flag, hazards)
        if not discarding.isdisjoint(calls.callees(function)):
            discarding.add(function)
    return True


def _calls_before_hazards(function: Function, callees: set[Function], hazards: Hazards) -> set[Instruction]:
    found: set[Instruction] = set()
    for block in function.blocks[: hazards.ends[function]]:
        is_before = block.index < max(hazards.loop_ends[function], hazards.ends[function] - 1)
        for each in reversed(block.body):
            if is_before and each.op == op.FunctionCall and each.callee in callees:
                found.add(each)
            is_before = is_before or hazards.includes(each)
    return found


def _flag_kills(module: Module, kills: list[tuple[Function, Block]]) -> Instruction:
    flag = module.variable(StorageClass.Private, module.bool_type(), "discarded")
    flag.operands = [module.boolean(False)]
    for function, block in kills:
        Builder(module, function, block).store(flag, module.boolean(True))
    return flag


def _leave_after(builder: Builder, risky: set[Instruction], flag: Instruction, hazards: Hazards) -> None:
    """Nothing may leave from the step of a loop, so there the test waits for the two blocks that follow."""
    function = builder.function
    constructs = Constructs(function)
    steps = {
        block
        for block in function.blocks
        if constructs.in_continue(block) and block.continue_target is not block
    }
    tested: set[Block] = set()
    is_waiting = False
    for block in function.blocks:
        is_waiting = is_waiting and block in steps
        inside = constructs.innermost(block)
        for each in block.body if block in steps else ():
            loop = None if inside is None else inside.loop
            is_late = is_waiting and (hazards.includes(each) or (loop and loop.header in steps))
            if is_late or (each in risky and loop and loop.header in steps):
                construct = "way to end an invocation that is discarded in the step of a loop"
                raise refusal("call-not-inlinable", each, construct, "make the call in the loop's body")
            if each in risky and loop is not None:
                tested.update([loop.header, loop.merge])
                is_waiting = True
    for block in builder.take_blocks():
        body = builder.rebuild(block)
        if block in tested:
            _leave_if(builder, flag)
        for each in body:
            builder.keep(each)
            if each in risky and block not in steps:
                _leave_if(builder, flag)
        builder.finish()
    edges.tidy(builder.module, function)


def _leave_if(builder: Builder, flag: Instruction) -> None:
    code = Code(builder)
    with when(code.place(flag).load()):
        code.end(op.Kill)
