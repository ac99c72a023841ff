"""Stop computing the lanes of a vector that nothing reads. `dce` then removes what fed them.

%v = OpCompositeConstruct %vec2 %x %costly
%w = OpFMul %vec2 %v %u                         =>      %v = OpCompositeConstruct %vec2 %x %x
%r = OpCompositeExtract %float %w 0
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.rules.lanes import only_moves_lanes, step_back
from spirvkit._internal.spec import effects, enums, op

_MAX_LANES: Final = 32  # the bits that a mark has room for


def dead_lanes(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if _Demand(module, each).run()]


def _is_traced(instruction: Instruction) -> bool:
    """Whether each lane comes from known lanes of the operands, and any value there is harmless."""
    opcode = instruction.op
    if instruction.type.op != op.TypeVector or types.lanes(instruction.type) > _MAX_LANES:
        return False
    if instruction.has(enums.Decoration.NoSignedWrap) or instruction.has(enums.Decoration.NoUnsignedWrap):
        return False
    return (
        only_moves_lanes(instruction)
        or opcode == op.Phi
        or (effects.is_lanewise(opcode) and effects.is_speculatable(opcode))
    )


class _Demand:
    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.function = function
        self.none = fresh_mark()  # the mark of a traced vector is this plus a bit for each lane that is read
        self.traced: list[Instruction] = []
        self.pending: list[Instruction] = []
        self.phi_inputs: dict[Instruction, list[Instruction]] = {}

    def run(self) -> bool:
        instructions = self.function.instructions()
        for instruction in instructions:
            if _is_traced(instruction):
                instruction.mark = self.none
                self.traced.append(instruction)
        if not self.traced:
            return False
        for block in self.function.blocks:
            for phi, value in block.phi_inputs.items():
                if phi.mark >= self.none:
                    self.phi_inputs.setdefault(phi, []).append(value)
        for instruction in instructions:
            if instruction.op == op.CompositeExtract and instruction.operand.type.op == op.TypeVector:
                self._demand(instruction.operand, _one_lane(instruction.operand, instruction.lane))
            elif instruction.mark < self.none and not effects.is_debug(instruction.op):
                for operand in instruction.operands:
                    if operand.mark >= self.none:
                        self._demand(operand, _all_lanes(operand))
        while self.pending:
            self._pass_on(self.pending.pop())

        trimmed = [
            each for each in self.traced if 0 < self._read(each) < _all_lanes(each) and self._trim(each)
        ]
        if trimmed:
            self._forget_partial_values()
            self.function.resolve()
        return len(trimmed) > 0

    def _read(self, vector: Instruction) -> int:
        return vector.mark - self.none

    def _demand(self, vector: Instruction, lanes: int) -> None:
        if vector.mark >= self.none and lanes & ~self._read(vector):
            vector.mark |= lanes
            self.pending.append(vector)

    def _pass_on(self, vector: Instruction) -> None:
        lanes = self._read(vector)
        if vector.op == op.Phi or effects.is_lanewise(vector.op):
            for operand in self.phi_inputs.get(vector, []) if vector.op == op.Phi else vector.operands:
                self._demand(operand, lanes)
            return
        for index in range(types.lanes(vector.type)):
            origin = step_back(vector, index) if lanes >> index & 1 else None
            if origin is not None and not origin.is_scalar:
                self._demand(origin.value, _one_lane(origin.value, origin.index))

    def _trim(self, vector: Instruction) -> bool:
        lanes = self._read(vector)
        if vector.op == op.CompositeInsert:
            part, base = vector.operands
            inserted = _one_lane(vector, vector.lane)
            if not lanes & inserted:
                vector.replace_with(base)
            elif lanes == inserted:
                vector.become(op.CompositeConstruct, [part] * types.lanes(vector.type))
            return not lanes & inserted or lanes == inserted
        if vector.op != op.VectorShuffle and vector.op != op.CompositeConstruct:
            return False
        origins = [
            step_back(vector, index) for index in range(types.lanes(vector.type)) if lanes >> index & 1
        ]
        needed = [origin.value for origin in origins if origin is not None]
        changed = False
        for position, operand in enumerate(vector.operands):
            if operand not in needed and operand.op != op.Undef and not effects.is_constant(operand.op):
                twins = [each for each in needed if each.type is operand.type]
                vector.operands[position] = twins[0] if twins else self.module.undef(operand.type)
                changed = True
        return changed

    def _forget_partial_values(self) -> None:
        """A debugger must not be shown lanes that no longer hold the source's value."""
        for block in self.function.blocks:
            block.body = [
                each
                for each in block.body
                if each.op != op.DebugValue
                or not any(
                    value.mark >= self.none and self._read(value) < _all_lanes(value)
                    for value in each.operands
                )
            ]


def _one_lane(vector: Instruction, index: int) -> int:
    """A malformed index must not become a number of four billion bits."""
    return 1 << index if index < types.lanes(vector.type) else 0


def _all_lanes(vector: Instruction) -> int:
    return (1 << types.lanes(vector.type)) - 1
