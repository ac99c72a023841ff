"""Going from one way to state a workgroup size to the other. `analysis/workgroup_size.py` explains them."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.analysis.workgroup_size import (
    SIZE_MODES,
    default_size,
    kernels,
    side_constants,
    size_constants,
)
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Decoration, Function, Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op
from spirvkit._internal.spec.enums import ExecutionMode


def is_fixed(lanes: Sequence[Instruction]) -> bool:
    return all(constants.is_scalar(each) for each in lanes)


def side_values(builder: Builder, kernel: Function) -> list[Instruction]:
    """Three unsigned numbers, which follow specialization."""
    module = builder.module
    sides = side_constants(module, kernel) or [module.uint(each) for each in default_size(module, kernel)]
    return [builder.bitcast(each, module.uint_type()) for each in sides]


def move_size_to_modes(module: Module, size: Instruction) -> None:
    """Make one of the `size_constants` an ordinary constant. The module must be resolved afterwards."""
    for kernel in kernels(module):
        set_size(kernel, size_mode(tuple(size.operands)))
    plain = size.clone()
    plain.undecorate(enums.Decoration.BuiltIn)
    size.replace_with(module.declare(plain))


def lower_size_ids(module: Module, only_fixed: bool = False) -> bool:
    """Replace each `LocalSizeId`. Specialization constants go into the built-in, unless `only_fixed`."""
    modes = {
        each.function: mode
        for each in module.entry_points
        for mode in each.function.execution_modes
        if mode.kind in SIZE_MODES
    }
    by_ids = {kernel: mode.operands for kernel, mode in modes.items() if mode.operands}
    if only_fixed:
        by_ids = {kernel: lanes for kernel, lanes in by_ids.items() if is_fixed(lanes)}
    specialized = [kernel for kernel, lanes in by_ids.items() if not is_fixed(lanes)]
    if specialized and not size_constants(module):
        first = specialized[0]
        if any(mode.operands != by_ids[first] for mode in modes.values()):
            raise UnsupportedError(
                diagnose(
                    "shared-workgroup-size",
                    first,
                    "before Vulkan 1.3 all entry points share a specialized workgroup size",
                    "use --freeze-spec-const or --split-entry-points",
                )
            )
        _declare_size(module, by_ids[first])
    for kernel, lanes in by_ids.items():
        set_size(kernel, _literal_mode(lanes if is_fixed(lanes) else None))
    return len(by_ids) > 0


def size_mode(lanes: tuple[Instruction, ...]) -> Decoration:
    return _literal_mode(lanes) if is_fixed(lanes) else Decoration(ExecutionMode.LocalSizeId, operands=lanes)


def _literal_mode(lanes: Sequence[Instruction] | None) -> Decoration:
    """Without lanes, a placeholder for the built-in to override."""
    size = (1, 1, 1) if lanes is None else tuple([each.bits for each in lanes])
    return Decoration(ExecutionMode.LocalSize, size)


def set_size(kernel: Function, mode: Decoration) -> None:
    kernel.execution_modes = (
        *[each for each in kernel.execution_modes if each.kind not in SIZE_MODES],
        mode,
    )


def _declare_size(module: Module, lanes: Sequence[Instruction]) -> None:
    uint = module.uint_type()
    unsigned = [
        each
        if each.type is uint
        else module.intern(op.SpecConstantOp, uint, [each, module.uint(0)], (op.IAdd,))
        for each in lanes
    ]
    size = module.intern(op.SpecConstantComposite, module.vector_type(uint, 3), unsigned)
    size.decorate(enums.Decoration.BuiltIn, enums.BuiltIn.WorkgroupSize)
