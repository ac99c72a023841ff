"""Turn private variables into locals of the entry points that use them, and drop those never read.

A private keeps its value from one call to the next, so it may only move into a function that runs
once: an entry point that nothing calls. Each entry point gets its own copy, as each invocation had.

    %n = OpVariable %ptr_Private_int Private    =>      %n = OpVariable %ptr_Function_int Function
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls, memory
from spirvkit._internal.analysis.pointers import Trace, trace
from spirvkit._internal.analysis.uses import users
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_pointers
from spirvkit._internal.edit.removal import remove_instructions, remove_variables
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction, Location
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.memory.constant_globals import fold_constant_globals
from spirvkit._internal.spec import effects, enums, grammar, op


def private_to_local(module: Module, context: Context) -> bool:
    privates = [each for each in module.globals if _is_candidate(each)]
    if not privates:
        return False
    kept = {
        each
        for entry in module.entry_points
        if context.options.preserve_interface
        for each in entry.interface
    }
    traces = trace(module, privates)
    has_folded = fold_constant_globals(module, traces)
    traces = [each for each in traces if _is_plainly_used(each) and each.variable not in kept]
    read = {each.variable for each in traces if any(access.op == op.Load for access in each.accesses)}
    shared = _used_where_code_runs_twice(module)
    gone = [each.variable for each in traces if not (each.variable in shared and each.variable in read)]
    if not gone:
        return has_folded
    unwanted = set(gone)
    descriptions = [each for each in module.globals if each.op == op.DebugGlobalVariable]
    for function in module.functions:
        copies = _rewrite(module, function, unwanted, read)
        if copies and descriptions and module.debug_set != grammar.OPENCL_DEBUG_SET:
            _describe(module, function, copies, descriptions)
    remove_variables(module, gone)
    return True


def _is_candidate(variable: Instruction) -> bool:
    return (
        variable.op == op.Variable
        and variable.storage_class == enums.StorageClass.Private
        and not variable.has(enums.Decoration.LinkageAttributes)
        and not variable.has(enums.Decoration.Volatile)
    )


def _is_plainly_used(uses: Trace) -> bool:
    return (
        all(effects.is_access_chain(each.op) for each in uses.pointers)
        and all(
            (each.op == op.Load or each.op == op.Store) and memory.is_plain_access(each)
            for each in uses.accesses
        )
        and not uses.escapes()
    )


def _used_where_code_runs_twice(module: Module) -> set[Instruction]:
    called = {callee for function in module.functions for callee in calls.callees(function)}
    entries = {each.function for each in module.entry_points}
    used: set[Instruction] = set()
    for function in module.functions:
        if function not in entries or function in called or calls.is_exported(function):
            used.update(users(function))
    return used


def _rewrite(
    module: Module, function: Function, unwanted: set[Instruction], read: set[Instruction]
) -> dict[Instruction, Instruction]:
    """Gives the local that stands for each private."""
    copies: dict[Instruction, Instruction] = {}
    dead: set[Instruction] = set()
    builder = Builder(module, function)
    for block in function.blocks:
        for instruction in block.body:
            if effects.is_debug(instruction.op):
                if any(operand in unwanted for operand in instruction.operands):
                    dead.add(instruction)
                continue
            pointer = instruction.pointer if instruction.operands else instruction
            if pointer in dead or (pointer in unwanted and pointer not in read):
                dead.add(instruction)
                continue
            if pointer in unwanted:
                if pointer not in copies:
                    local = copies[pointer] = builder.local(pointer.type.pointee, pointer.name)
                    local.operands = pointer.operands.copy()
                    local.decorations = pointer.decorations
                pointer = instruction.operands[0] = copies[pointer]
            if (
                effects.is_access_chain(instruction.op)
                and pointer.type.storage_class == enums.StorageClass.Function
            ):
                retype_pointers(module, [instruction])
    if dead:
        remove_instructions(function, dead)
    return copies


def _describe(
    module: Module,
    function: Function,
    copies: dict[Instruction, Instruction],
    descriptions: list[Instruction],
) -> None:
    """Let a debugger find the privates among the function's locals."""
    body = function.entry.body
    starts = [at for at, each in enumerate(body) if each.op == op.DebugFunctionDefinition]
    if not starts:
        return
    scope, _ = body[starts[0]].operands
    location = Location(scope=scope)
    void = module.void_type()
    expression = module.intern(op.DebugExpression, void, [])
    declarations: list[Instruction] = []
    for description in descriptions:
        name, kind, source, line, column, _, _, private, flags, *_ = description.operands
        if private in copies:
            local = module.intern(
                op.DebugLocalVariable, void, [name, kind, source, line, column, scope, flags]
            )
            declarations.append(
                Instruction(op.DebugDeclare, void, [local, copies[private], expression], (), location)
            )
    body[starts[0] + 1 : starts[0] + 1] = declarations
