"""Turn private variables into locals of the entry points that use them, and drop those never read.

A private keeps its value from one call to the next, so it may only move into a function that runs
once: an entry point that nothing calls. Each entry point gets its own copy, as each invocation had.

    %n = OpVariable %ptr_Private_int Private    =>      %n = OpVariable %ptr_Function_int Function
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls, memory
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_instructions, remove_variables
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction, Location
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


def private_to_local(module: Module, context: Context) -> bool:
    privates = [each for each in module.globals if _is_candidate(each)]
    if not privates:
        return False
    usage = _Usage(module, privates, context.options.preserve_interface)
    gone = [
        each
        for each in privates
        if each not in usage.escaping and not (each in usage.shared and each in usage.read)
    ]
    if not gone:
        return False
    unwanted = set(gone)
    descriptions = [each for each in module.globals if each.op == op.DebugGlobalVariable]
    for function in module.functions:
        copies = _rewrite(module, function, unwanted, usage.read)
        if copies and descriptions:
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


class _Usage:
    def __init__(self, module: Module, privates: list[Instruction], keeps_interfaces: bool) -> None:
        self.privates = set(privates)
        self.read: set[Instruction] = set()
        self.shared: set[Instruction] = set()  # used in a function that may run twice
        self.escaping: set[Instruction] = set()
        for each in module.globals + module.epilogue:
            if not (effects.is_type(each.op) or effects.is_debug(each.op)):
                self.escaping.update(each.operands)
        called = {callee for function in module.functions for callee in calls.callees(function)}
        run_once: set[Function] = set()
        for entry_point in module.entry_points:
            self.escaping.update(entry_point.interface if keeps_interfaces else [])
            if entry_point.function not in called and not calls.is_exported(entry_point.function):
                run_once.add(entry_point.function)
        for function in module.functions:
            for instruction in function.instructions():
                if not effects.is_debug(instruction.op):
                    self._note(instruction, function in run_once)
            for block in function.blocks:
                self.escaping.update([memory.root_of(value) for value in block.phi_inputs.values()])

    def _note(self, user: Instruction, runs_once: bool) -> None:
        for position, operand in enumerate(user.operands):
            root = memory.root_of(operand) if operand.type.op == op.TypePointer else None
            if root is None or root not in self.privates:
                continue
            if not runs_once:
                self.shared.add(root)
            if user.op == op.Load:
                self.read.add(root)
            is_access = (user.op == op.Load or user.op == op.Store) and memory.is_plain_access(user)
            if position > 0 or not (is_access or effects.is_access_chain(user.op)):
                self.escaping.add(root)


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
                instruction.type = module.pointer_type(enums.StorageClass.Function, instruction.type.pointee)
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
