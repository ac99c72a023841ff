"""What a value may be computed from, through variables and calls, in whatever order the code runs."""

from collections.abc import Callable, Iterable, Sequence

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.pointers import derives, locate, root_of
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.images import ImageAccess
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

COMPARISONS = range(op.IEqual, op.FUnordGreaterThanEqual + 1)
WRITES = (op.Store, op.CopyMemory, *range(op.AtomicStore, op.AtomicXor + 1), op.AtomicFAddEXT)


class Dataflow:
    def __init__(self, functions: Sequence[Function]) -> None:
        self._hidden: dict[Instruction, list[Instruction]] = {}  # sources that are not operands
        for function in functions:
            for block in function.blocks:
                for phi, value in block.phi_inputs.items():
                    self._add(phi, value)
            for instruction in function.instructions():
                self._add_effects(function, instruction)

    def behind(
        self, values: Iterable[Instruction], stops: Callable[[Instruction], bool] | None = None
    ) -> dict[Instruction, Instruction | None]:
        """The values and their sources, as far back as one that `stops`, the nearest first.

        Each source maps to the value that led to it. With `stops`, an argument counts only by way of its
        parameter, so that no call leads around a stop.
        """
        users: dict[Instruction, Instruction | None] = dict.fromkeys(values)
        found = list(users)
        for value in found:
            if stops and stops(value):
                continue
            operands = [value.callee] if stops and value.op == op.FunctionCall else value.operands
            for source in (*operands, *self._hidden.get(value, ())):
                if source not in users:
                    users[source] = value
                    found.append(source)
        return users

    def _add(self, value: Instruction, source: Instruction) -> None:
        self._hidden.setdefault(value, []).append(source)

    def _add_effects(self, function: Function, instruction: Instruction) -> None:
        if instruction.op == op.ReturnValue:
            self._add(function, instruction.operand)
        elif instruction.op in (op.Store, op.CopyMemory):
            self._add(root_of(instruction.pointer), instruction.stored)
        elif instruction.op == op.FunctionCall:
            parameters = instruction.callee.parameters
            for argument, parameter in zip(instruction.arguments, parameters, strict=False):
                self._add(parameter, argument)
                if types.is_pointer(argument.type):
                    self._add(root_of(argument), parameter)


def decisive_values(module: Module, main: Function) -> set[Instruction]:
    """All that has a say in which way the code goes, or where a store does."""
    functions, deciding, steps = reachable_functions([main]), [], set()
    for each in (each for function in functions for each in function.instructions()):
        if each.op in (op.BranchConditional, op.Switch):
            deciding.append(each.operand)
        elif each.op == op.ImageWrite:
            deciding.append(ImageAccess(each).coordinate)
        elif each.op in WRITES:
            pointer = each.pointer
            deciding += locate(module, pointer).indices
            while derives(pointer.op):
                steps.add(pointer)
                pointer = pointer.pointer
    return steps.union(Dataflow(functions).behind(deciding))


def loop_bounds(function: Function) -> list[Instruction]:
    """The conditions that decide how long its loops can run."""
    bounds = []
    for header in function.blocks:
        if header.continue_target is None:
            continue
        # Every turn passes these blocks, so their test bounds the loop whatever other exits it has.
        first = header.targets if len(header.targets) == 1 else []
        tests = [
            block.terminator.operand
            for block in (header, *first, header.continue_target)
            if block.terminator.op == op.BranchConditional
            and header.merge in block.targets
            and block.terminator.operand.op in COMPARISONS  # A mere flag may be set by any branch.
        ]
        if not tests:
            return [block.terminator.operand for block in function.blocks if len(block.targets) > 1]
        bounds += tests
    return bounds
