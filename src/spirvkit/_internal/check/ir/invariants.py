"""The invariants of the IR. Tests check them after every pass; spirv-val knows the finer rules."""

from __future__ import annotations

from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.ir.module import Module, is_interned
from spirvkit._internal.spec import effects, grammar, op


def check(module: Module) -> None:
    """Raise InvalidModuleError for the first invariant that does not hold."""
    declared = {*module.globals, *module.functions, *module.epilogue}
    _require(
        len(declared) == len(module.globals + module.epilogue) + len(module.functions),
        "a global is listed twice",
    )
    for instruction in module.globals + module.preamble + module.epilogue:
        _check_references(instruction, declared, set())
    for instruction in module.globals.copy():
        if is_interned(instruction.op):
            _require(module.declare(instruction) is instruction, f"{instruction!r} is not interned")
    _require(
        len(declared) == len(module.globals + module.epilogue) + len(module.functions), "a type was edited"
    )
    for entry_point in module.entry_points:
        for symbol in [entry_point.function, *entry_point.interface]:
            _require(symbol in declared, f"entry point {entry_point.name!r} lists {symbol!r}, which is gone")
    for function in module.functions:
        instructions = function.parameters + function.instructions()
        local = set(instructions)
        _require(len(local) == len(instructions), f"an instruction stands twice in {function!r}")
        for instruction in [function, *instructions]:
            _check_references(instruction, declared, local)
        _check_blocks(function, declared, local)
        check_dominance(function)


def check_dominance(function: Function) -> None:
    if not function.blocks:
        return
    dominators = Dominators(function)
    homes = {each: block for block in function.blocks for each in block.phis + block.body}
    passed: set[Instruction] = set()
    for block in function.blocks:
        parent = dominators.parent(block)
        _require(parent is None or parent.index < block.index, f"{block!r} comes before its dominator")
        passed.update(block.phis)
        uses = [(each, each.operands) for each in [*block.body, block.terminator]]
        uses.append((block, [block.phi_inputs[phi] for target in block.successors() for phi in target.phis]))
        for user, operands in uses:
            if dominators.is_reachable(block):
                for operand in operands:
                    if operand in homes and not (
                        operand in passed and dominators.dominates(homes[operand], block)
                    ):
                        raise InvalidModuleError(f"{operand!r} does not dominate its use in {user!r}")
            passed.add(user)


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise InvalidModuleError(complaint)


def _check_references(instruction: Instruction, declared: set[Instruction], local: set[Instruction]) -> None:
    references = instruction.operands.copy()
    if instruction.type is not NO_TYPE:
        references.append(instruction.type)
    elif grammar.form(instruction.op).has_type and instruction.op != op.Abort:
        raise InvalidModuleError(f"{instruction!r} has no type")
    for decoration in instruction.decorations:
        references.extend(decoration.operands)
    for reference in references:
        if reference.replacement is not None or not (reference in local or reference in declared):
            raise InvalidModuleError(f"{instruction!r} refers to {reference!r}, which is gone")


def _check_blocks(function: Function, declared: set[Instruction], local: set[Instruction]) -> None:
    blocks = set(function.blocks)
    merges: set[Block] = set()
    for block in function.blocks:
        opcode = block.terminator.op
        _require(effects.is_terminator(opcode), f"{block!r} has no terminator")
        expected = {op.Branch: 1, op.BranchConditional: 2, op.Switch: 1 + len(block.terminator.literals)}
        _require(len(block.targets) == expected.get(opcode, 0), f"{block!r} has the wrong number of targets")
        for other in [*block.targets, block.merge, block.continue_target]:
            _require(other is None or other in blocks, f"{block!r} leads to {other!r}, which is gone")
        _require(function.entry not in block.targets, f"{block!r} branches to the entry block")
        if block.merge is not None:
            _require(block.merge not in merges, f"{block.merge!r} is the merge of two headers")
            merges.add(block.merge)
            allowed = (op.BranchConditional, op.Switch if block.continue_target is None else op.Branch)
            _require(opcode in allowed, f"the header {block!r} ends in {block.terminator!r}")
        for target in block.successors():
            for phi in target.phis:
                value = block.phi_inputs.get(phi)
                if value is None or value.type is not phi.type or not (value in local or value in declared):
                    raise InvalidModuleError(f"{block!r} passes {value!r} to {phi!r}")
