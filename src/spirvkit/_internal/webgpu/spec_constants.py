"""Leave only the specialization constants that both front ends take as overrides.

Those are single booleans and 32-bit numbers. Expressions of them are computed in code. A constant that
sizes an array or the workgroup, or gives a texel offset, is frozen at its default, with a warning.

    %twice = OpSpecConstantOp %int IMul %count %two     =>     (in each function that uses it)
                                                               %twice = OpIMul %int %count %two
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.spec_defaults import default_value
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.diagnostics import Diagnostic
from spirvkit._internal.edit.materialize import materialize
from spirvkit._internal.edit.rewriting import find
from spirvkit._internal.edit.workgroup_size import move_size_to_modes, size_constants
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.optimize.cleanup.dce import remove_dead_globals
from spirvkit._internal.spec import effects, enums, op
from spirvkit._internal.spec.enums import ImageOperands
from spirvkit._internal.webgpu.arithmetic.non_finite import is_non_finite
from spirvkit._internal.webgpu.facts import FIXED_SIZES
from spirvkit._internal.webgpu.refusal import refusal

_LARGEST_ID: Final = 0xFFFF


@define(
    "webgpu-spec-constants",
    "Keep specialization constants as overrides, or freeze",
    provides=[FIXED_SIZES],
)
def lower_spec_constants(module: Module, context: Context) -> bool:
    changed = _move_workgroup_size(module)
    if not any(effects.is_spec_constant(each.op) for each in module.globals):
        return changed
    freezer = _Freezer(module, context)
    for value, purpose in _needed_now(module):
        freezer.freeze(value, purpose)
    by_id: dict[int, list[Instruction]] = {}
    for each in module.globals.copy():
        if op.SpecConstantTrue <= each.op <= op.SpecConstant:
            spec_id = each.decoration_value(enums.Decoration.SpecId)
            if spec_id is None or spec_id > _LARGEST_ID or not _fits_override(each):
                freezer.freeze(each, "of that id, type or default")
            if spec_id is not None:
                by_id.setdefault(spec_id, []).append(each)
    for twins in by_id.values():
        alike = {(each.type, each.bits, each.replacement) for each in twins}
        for each in twins if len(alike) > 1 else []:
            freezer.freeze(each, "that shares its id with another")
        for each in twins[1:]:
            each.replace_with(each.replacement or twins[0])
    module.resolve()
    derived = [each for each in module.globals if each.op in (op.SpecConstantOp, op.SpecConstantComposite)]
    if derived:
        materialize(module, derived, _compute)
        remove_dead_globals(module, context)
    return True


def _compute(builder: Builder, value: Instruction, operands: list[Instruction]) -> Instruction:
    opcode, *literals = value.literals
    return builder.emit(opcode, value.type, operands, tuple(literals))


def _fits_override(constant: Instruction) -> bool:
    return constant.type.op == op.TypeBool or (constant.type.width == 32 and not is_non_finite(constant))


def _move_workgroup_size(module: Module) -> bool:
    sizes = size_constants(module)
    for size in sizes:
        move_size_to_modes(module, size)
    if sizes:
        module.resolve()
    return len(sizes) > 0


def _needed_now(module: Module) -> list[tuple[Instruction, str]]:
    """The values that WGSL wants when the module is made."""
    needed = [(each.length, "that sizes an array") for each in module.globals if each.op == op.TypeArray]
    for function in module.functions:
        for mode in function.execution_modes:
            needed += [(each, "that sizes the workgroup") for each in mode.operands]
    for each in find(module, images.WITH_SAMPLER):
        access = images.ImageAccess(each)
        fixed = access.options.get(ImageOperands.ConstOffset, []) + access.options.get(
            ImageOperands.ConstOffsets, []
        )
        fixed += access.argument if each.op == op.ImageGather else []
        needed += [(value, "that picks texels") for value in fixed]
    return needed


class _Freezer:
    def __init__(self, module: Module, context: Context) -> None:
        self._module = module
        self._context = context
        self._seen: set[Instruction] = set()
        self._reported: set[int] = set()

    def freeze(self, root: Instruction, purpose: str) -> None:
        """Replace a value with a constant, and likewise the specialization constants that it depends on."""
        if not effects.is_spec_constant(root.op) or root.replacement is not None:
            return
        root.replace_with(self._constant(root))
        pending = [root]
        while pending:
            value = pending.pop()
            if value in self._seen or not effects.is_spec_constant(value.op):
                continue
            self._seen.add(value)
            pending += value.operands
            if not value.operands:
                value.replace_with(self._constant(value))
                self._report(value, purpose)

    def _constant(self, value: Instruction) -> Instruction:
        if value.op == op.SpecConstantComposite:
            return self._module.composite(value.type, [self._constant(each) for each in value.operands])
        if effects.is_constant(value.op) and not types.is_scalar(value.type):
            return value
        return self._module.constant(value.type, default_value(value))

    def _report(self, constant: Instruction, purpose: str) -> None:
        spec_id = constant.decoration_value(enums.Decoration.SpecId)
        if spec_id is None or spec_id in self._reported:
            return
        self._reported.add(spec_id)
        if self._context.options.preserve_spec_constants:
            raise refusal("override", constant, f"override {purpose}", "leave out --preserve-spec-constants")
        name = f" ({constant.name})" if constant.name else ""
        self._context.report.warn(
            Diagnostic(
                "spec-constant-frozen",
                f"specialization constant {spec_id}{name} is frozen, since WebGPU has no override {purpose}",
                f"choose its value with --set-spec-const {spec_id}=VALUE",
            )
        )
