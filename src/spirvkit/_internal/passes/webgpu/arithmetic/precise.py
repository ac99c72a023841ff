"""Keep compilers from fusing or reordering the operations that a shader calls `precise`. WGSL allows both.

Each such result, and each computed operand, passes through an OR with a zero that no compiler can see. With
XOR, two in a row would cancel.

    precise float lost = b - (sum - a);     =>     t = hide(sum - a);  lost = hide(b - t);
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.memory import is_read_only
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit.rewriting import prepend, rewrite
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.interface.inputs import built_in_of
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, FPFastMathMode, StorageClass

_MAY_REARRANGE: Final = FPFastMathMode.AllowContract | FPFastMathMode.AllowReassoc


def separate_precise(module: Module, context: Context) -> bool:
    precise: set[Instruction] = set()
    holders: set[Function] = set()
    for function in module.functions:
        for block in function.blocks:
            for each in block.body:
                if each.decorations and _is_precise(each):
                    precise.add(each)
                    holders.add(function)
    if not precise:
        return False
    hider = _Hider(module)
    rewrite(module, precise, hider.separate)
    for entry_point in {each.function: each for each in module.entry_points}.values():
        if not holders.isdisjoint(reachable_functions([entry_point.function])):
            hider.set_zero(entry_point)
    return True


def _is_precise(instruction: Instruction) -> bool:
    allowed = instruction.decoration_value(Decoration.FPFastMathMode)
    is_strict = allowed is not None and allowed & _MAY_REARRANGE != _MAY_REARRANGE
    is_arithmetic = effects.is_pure(instruction.op) and _is_float(instruction.type)
    return is_arithmetic and (is_strict or instruction.has(Decoration.NoContraction))


def _is_float(value_type: Instruction) -> bool:
    return value_type.op == op.TypeMatrix or types.scalar_of(value_type).op == op.TypeFloat


class _Hider:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._zero = module.variable(StorageClass.Private, module.uint_type(), "hidden_zero")
        self._functions: dict[Instruction, Function] = {}  # for each type
        self._opaque = set(module.globals)  # what cannot be rearranged with its user

    def separate(self, builder: Builder, operation: Instruction) -> Instruction:
        twin = operation.clone()
        twin.operands = [self._hidden(builder, each) for each in operation.operands]
        return self._hidden(builder, builder.keep(twin))

    def set_zero(self, entry_point: EntryPoint) -> None:
        """No square has both the bits 0 and 2. That is beyond compilers, which know bits one by one."""
        module = self._module
        builder, word = Builder(module, entry_point.function), module.uint_type()
        built_in, held = {
            ExecutionModel.GLCompute: (BuiltIn.WorkgroupId, module.vector_type(word, 3)),
            ExecutionModel.Vertex: (BuiltIn.InstanceIndex, word),
            ExecutionModel.Fragment: (BuiltIn.FragCoord, module.vector_type(module.float_type(), 4)),
        }[entry_point.model]
        unknown = builder.load(built_in_of(module, entry_point, built_in, held))
        unknown = builder.bitcast(unknown if held is word else builder.extract(unknown, 0), word)
        square = builder.binary(op.IMul, unknown, unknown)
        both = builder.binary(
            op.BitwiseAnd, square, builder.binary(op.ShiftRightLogical, square, module.uint(2))
        )
        builder.store(self._zero, builder.binary(op.BitwiseAnd, both, module.uint(1)))
        prepend(entry_point.function, builder)

    def _hidden(self, builder: Builder, value: Instruction) -> Instruction:
        is_given = value.op == op.Load and is_read_only(root_of(value.pointer))
        if value in self._opaque or is_given or not _is_float(value.type):
            return value
        if value.type not in self._functions:
            self._functions[value.type] = self._hiding_function(value.type)
        hidden = builder.call(self._functions[value.type], [value])
        self._opaque.add(hidden)
        return hidden

    def _hiding_function(self, value_type: Instruction) -> Function:
        function, value = Function(value_type), Instruction(op.FunctionParameter, value_type, [])
        function.name, value.name = "as_computed", "value"
        function.parameters.append(value)
        self._module.functions.append(function)
        builder = Builder(self._module, function)
        builder.enter(Block())
        builder.ret(self._through_bits(builder, value))
        return function

    def _through_bits(self, builder: Builder, value: Instruction) -> Instruction:
        module, lanes = self._module, types.lanes(value.type)
        if value.type.op == op.TypeMatrix:
            columns = [builder.extract(value, each) for each in range(types.part_count(value.type))]
            return builder.construct(value.type, [self._through_bits(builder, each) for each in columns])
        floats = module.vector_type(module.float_type(), lanes)
        if value.type is not floats:
            widened = builder.emit(op.FConvert, floats, [value])
            return builder.emit(op.FConvert, value.type, [self._through_bits(builder, widened)])
        words, zero = module.vector_type(module.uint_type(), lanes), builder.load(self._zero)
        zeros = zero if lanes == 1 else builder.construct(words, [zero] * lanes)
        return builder.bitcast(builder.binary(op.BitwiseOr, builder.bitcast(value, words), zeros), floats)
