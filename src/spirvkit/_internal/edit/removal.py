"""Deleting what a rewrite has left behind, together with the debug information that describes it."""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import resources, slot_of
from spirvkit._internal.analysis.uses import UseCounts
from spirvkit._internal.ir.core import Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import effects, enums, op


def remove_instructions(function: Function, gone: set[Instruction]) -> None:
    """Drop body instructions that no real instruction uses any more."""
    for block in function.blocks:
        block.body = [
            each
            for each in block.body
            if each not in gone and not (effects.is_debug(each.op) and not gone.isdisjoint(each.operands))
        ]


def remove_if_unused(function: Function, suspects: list[Instruction]) -> None:
    """Drop the pure suspects that have no use, and the pure instructions that only they used."""
    counts = UseCounts(function)
    gone: set[Instruction] = set()
    pending = suspects.copy()
    while pending:
        value = pending.pop()
        if effects.is_pure(value.op) and counts[value] == 0 and value not in gone:
            gone.add(value)
            for operand in value.operands:
                counts.add(operand, -1)
                pending.append(operand)
    remove_instructions(function, gone)


def remove_variables(module: Module, variables: list[Instruction]) -> None:
    """Drop global variables that only interface lists and global debug information still mention."""
    gone = set(variables)
    for entry_point in module.entry_points:
        entry_point.interface = [each for each in entry_point.interface if each not in gone]
    describers = [
        each for each in module.globals if effects.is_debug(each.op) and not gone.isdisjoint(each.operands)
    ]
    if describers:
        nothing = module.intern(op.DebugInfoNone, module.void_type(), [])
        for describer in describers:
            describer.operands = [nothing if each in gone else each for each in describer.operands]
    module.remove_globals(variables)


def remove_decorations(target: Instruction, kinds: tuple[int, ...]) -> None:
    """Those of its members too."""
    target.decorations = tuple([each for each in target.decorations if each.kind not in kinds])


def report_removed(report: Report, module: Module, removed: list[Instruction]) -> None:
    """Tell the host which of its bindings went with these variables. One may have other views left."""
    bound = [each for each in removed if each.has(enums.Decoration.Binding)]
    left = {slot_of(each) for each in resources(module)} if bound else set()
    for variable in bound:
        if slot_of(variable) not in left:
            report.record_removed(*slot_of(variable), variable.name)


def remove_unused_declarations(module: Module) -> None:
    """Drop the types and plain constants that nothing refers to. Unlike `dce`, this keeps all else."""
    pending = module.preamble + module.epilogue
    for declaration in module.globals:
        opcode = declaration.op
        is_value = (effects.is_constant(opcode) or opcode == op.Undef) and not declaration.decorations
        if not (is_value or effects.is_type(opcode)):
            pending.append(declaration)
    for function in module.functions:
        pending += [function, *function.parameters, *function.instructions()]
        for mode in function.execution_modes:
            pending += mode.operands
        for block in function.blocks:
            pending += block.phi_inputs.values()
    used = fresh_mark()
    while pending:
        current = pending.pop()
        if current.mark != used:
            current.mark = used
            if current.type.mark != used:
                pending.append(current.type)
            for operand in current.operands:
                if operand.mark != used:
                    pending.append(operand)
            for decoration in current.decorations:
                pending += decoration.operands
    module.remove_globals([each for each in module.globals if each.mark != used])
