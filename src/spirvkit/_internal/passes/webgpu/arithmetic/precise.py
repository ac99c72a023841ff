"""Keep compilers from fusing or reordering the operations that a shader calls `precise`. WGSL allows both.

Each such result, and each computed operand, passes through an OR with a zero that no compiler can see. With
XOR, two in a row would cancel. WGSL can call only the position invariant, so where another output is, all
arithmetic counts as precise.

    precise float lost = b - (sum - a);     =>     t = hide(sum - a);  lost = hide(b - t);
"""

from __future__ import annotations

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.float_controls import invariant_outputs
from spirvkit._internal.analysis.memory import is_read_only
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.base.hints import Final
from spirvkit._internal.context import Context
from spirvkit._internal.emit import F32, U32, Code, Helper, Value, built_in, prologue, replace
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction, diagnose
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, FPFastMathMode, StorageClass

_MAY_REARRANGE: Final = FPFastMathMode.AllowContract | FPFastMathMode.AllowReassoc
_UNKNOWN: Final[dict[int, int]] = {
    ExecutionModel.GLCompute: BuiltIn.WorkgroupId,
    ExecutionModel.Vertex: BuiltIn.InstanceIndex,
    ExecutionModel.Fragment: BuiltIn.FragCoord,
}


def separate_precise(module: Module, context: Context) -> bool:
    precise: set[Instruction] = set()
    holders: set[Function] = set()
    is_invariant = _has_invariant_values(module, context)
    for function in module.functions:
        for block in function.blocks:
            for each in block.body:
                if (is_invariant and _is_arithmetic(each)) or (each.decorations and _is_precise(each)):
                    precise.add(each)
                    holders.add(function)
    if not precise:
        return False
    hider = _Hider(module)
    replace(module, precise, hider.separate)
    for entry_point in {each.function: each for each in module.entry_points}.values():
        if not holders.isdisjoint(reachable_functions([entry_point.function])):
            hider.set_zero(entry_point)
    return True


def _has_invariant_values(module: Module, context: Context) -> bool:
    """An invariant position must keep its code, to meet that of shaders which have no other such output."""
    built_ins = invariant_outputs(module)
    has_values = None in built_ins or BuiltIn.FragDepth in built_ins
    if has_values and BuiltIn.Position in built_ins:
        message = "WGSL cannot keep another output invariant beside the position"
        context.differs(diagnose("invariance-dropped", None, message, "make that output precise"))
        return False
    return has_values


def _is_precise(instruction: Instruction) -> bool:
    allowed = instruction.decoration_value(Decoration.FPFastMathMode)
    is_strict = allowed is not None and allowed & _MAY_REARRANGE != _MAY_REARRANGE
    return _is_arithmetic(instruction) and (is_strict or instruction.has(Decoration.NoContraction))


def _is_arithmetic(instruction: Instruction) -> bool:
    return effects.is_pure(instruction.op) and _is_float(instruction.type)


def _is_float(value_type: Instruction) -> bool:
    return value_type.op == op.TypeMatrix or types.scalar_of(value_type).op == op.TypeFloat


class _Hider:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._zero = module.variable(StorageClass.Private, module.uint_type(), "hidden_zero")
        self._as_computed = Helper("as_computed", self._through_bits)
        self._opaque = set(module.globals)  # what cannot be rearranged with its user

    def separate(self, code: Code, operation: Instruction) -> Instruction:
        twin = operation.clone()
        twin.operands = [self._hidden(code, each) for each in operation.operands]
        return self._hidden(code, code.builder.keep(twin))

    def set_zero(self, entry_point: EntryPoint) -> None:
        """No square has both the bits 0 and 2. That is beyond compilers, which know bits one by one."""
        with prologue(self._module, entry_point.function) as code:
            unknown = built_in(code, entry_point, _UNKNOWN[entry_point.model])[0].bitcast(U32)
            square = unknown * unknown
            code.place(self._zero).store(square & square >> 2 & 1)

    def _hidden(self, code: Code, value: Instruction) -> Instruction:
        is_given = value.op == op.Load and is_read_only(root_of(value.pointer))
        if value in self._opaque or is_given or not _is_float(value.type):
            return value
        hidden = self._as_computed(code, value=code.value(value)).instruction
        self._opaque.add(hidden)
        return hidden

    def _through_bits(self, code: Code, value: Value) -> Value:
        if value.type.op == op.TypeMatrix:
            return value.map(lambda column: self._through_bits(code, column))
        floats, zeros = value.to(F32), code.place(self._zero).load().splat(value.lanes)
        return (floats.bitcast(U32) | zeros).bitcast(F32).to(value.type)
