"""The two ways to state a workgroup size.

An execution mode gives the size of one kernel. A constant decorated `BuiltIn WorkgroupSize` gives that of
every kernel in the module, whatever their modes say.
"""

from typing import Final

from spirvkit._internal.analysis.spec_defaults import default_value
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel

SIZE_MODES: Final = (ExecutionMode.LocalSize, ExecutionMode.LocalSizeId)
WITH_WORKGROUPS: Final = (
    *(ExecutionModel.GLCompute, ExecutionModel.Kernel, ExecutionModel.TaskNV, ExecutionModel.MeshNV),
    *(ExecutionModel.TaskEXT, ExecutionModel.MeshEXT),
)


def kernels(module: Module) -> list[Function]:
    return [each.function for each in module.entry_points if each.model in WITH_WORKGROUPS]


def size_constants(module: Module) -> list[Instruction]:
    return [
        each
        for each in module.globals
        if each.decoration_value(Decoration.BuiltIn) == BuiltIn.WorkgroupSize
        and not effects.is_variable(each.op)
    ]


def side_constants(module: Module, kernel: Function) -> list[Instruction]:
    """The three constants that give the size; none if it is literal."""
    return [each for each in _sides(size_constants(module), kernel) if isinstance(each, Instruction)]


def all_side_constants(module: Module) -> list[Instruction]:
    """Of every kernel, from one look at the globals."""
    built_ins = size_constants(module)
    sides = [_sides(built_ins, each) for each in kernels(module)]
    return [each for three in sides for each in three if isinstance(each, Instruction)]


def _sides(built_ins: list[Instruction], kernel: Function) -> list[Instruction] | list[int]:
    for size in built_ins:
        return size.operands * 3 if len(size.operands) == 1 else size.operands  # one may stand for all
    for mode in kernel.execution_modes:
        if mode.kind in SIZE_MODES:
            return list(mode.operands) if mode.operands else list(mode.literals)
    return []


def default_size(module: Module, kernel: Function) -> list[int]:
    """With specialization constants at their defaults; empty if there is none."""
    return _defaults(_sides(size_constants(module), kernel))


def default_sizes(module: Module) -> dict[Function, list[int]]:
    """Of every kernel, from one look at the globals."""
    built_ins = size_constants(module)
    return {each: _defaults(_sides(built_ins, each)) for each in kernels(module)}


def _defaults(sides: list[Instruction] | list[int]) -> list[int]:
    return [each if isinstance(each, int) else default_value(each) for each in sides]


def largest_size(module: Module) -> list[int]:
    """The most that each side can be, in any entry point; 0 where that is open."""
    found = kernels(module)
    if not found or len(found) < len(module.entry_points) or Capability.Linkage in module.capabilities:
        return [0, 0, 0]
    built_ins = size_constants(module)
    sizes = [_largest(_sides(built_ins, each)) for each in found]
    return [max(sides) if min(sides) > 0 else 0 for sides in zip(*sizes, strict=False)]


def largest_sides(module: Module, kernel: Function) -> list[int]:
    """Likewise, for one kernel."""
    return _largest(_sides(size_constants(module), kernel))


def _largest(sides: list[Instruction] | list[int]) -> list[int]:
    return [_fixed(side) for side in sides] or [0, 0, 0]


def _fixed(side: Instruction | int) -> int:
    if isinstance(side, int):
        return side
    return side.bits if constants.is_scalar(side) else 0


def workgroup_sizes(module: Module) -> list[Instruction]:
    return [
        each for function in module.functions for mode in function.execution_modes for each in mode.operands
    ]


def sizes_in(module: Module) -> list[Instruction]:
    return [each.length for each in module.globals if each.op == op.TypeArray] + workgroup_sizes(module)
