"""Leave only the specialization constants that can be overrides, and freeze the others with a warning.

Overrides are single booleans and numbers, and expressions of them are computed in code. None can give a texel
offset. In WGSL they may size the workgroup and its arrays; the readers of SPIR-V let them size nothing.

    %twice = OpSpecConstantOp %int IMul %count %two     =>     (in each function that uses it)
                                                               %twice = OpIMul %int %count %two
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.evaluation import evaluate
from spirvkit._internal.analysis.spec_defaults import default_number
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.analysis.workgroup_size import size_constants, sizes_in, workgroup_sizes
from spirvkit._internal.context import Context
from spirvkit._internal.edit.materialize import compute_spec_operation, materialize
from spirvkit._internal.edit.removal import remove_unused_declarations
from spirvkit._internal.edit.workgroup_size import move_size_to_modes
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.freezing import Freezer
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.passes.webgpu import override_sizes
from spirvkit._internal.passes.webgpu.arithmetic.non_finite import is_non_finite
from spirvkit._internal.spec import effects, enums, families, op
from spirvkit._internal.spec.enums import ImageOperands

_LARGEST_ID: Final = 0xFFFF
_NOT_SET: Final = 1_999_999_999  # no size or flag that a host would choose
_DERIVED: Final = (op.SpecConstantOp, op.SpecConstantComposite)
_SIZES_WORKGROUP: Final = "that sizes the workgroup"


def lower_spec_constants(module: Module, context: Context) -> bool:
    changed = _move_workgroup_size(module)
    if not any(effects.is_spec_constant(each.op) for each in module.globals):
        return changed
    is_text = context.target.is_text
    resizable: set[Instruction] = set()
    twins: list[Instruction] = []
    if is_text:
        override_sizes.simplify_expressions(module)
        twins = _derive_twins(module)
        resizable = override_sizes.join_shared_arrays(module)
        remove_unused_declarations(module)
    freezer = Freezer(module)
    for value, purpose in _needed_now(module, resizable, is_text):
        freezer.freeze(value, purpose)
    _freeze_unfit(module, freezer, is_text)
    _report_frozen(module, context, freezer, resizable)
    module.resolve()

    for value in sizes_in(module) + twins:
        if all(term.operands for term in override_sizes.terms_of([value])):  # all its inputs are frozen
            freezer.freeze(value, "")
    override_sizes.respell_divisions(module, sizes_in(module))
    module.resolve()
    kept = set(override_sizes.terms_of(sizes_in(module) + twins))
    derived = [each for each in module.globals if each.op in _DERIVED and each not in kept]
    if derived:
        materialize(module, derived, _compute_for_text if is_text else compute_spec_operation)
        run_passes("dead-globals", module, context)
    return True


def _derive_twins(module: Module) -> list[Instruction]:
    """Integers that share an id but not a default come from one override, whose default says "not set".

    That is how `local_size_x_id = 0` and `constant_id = 0` compile, if both are in one shader.
    """
    derived: list[Instruction] = []
    for spec_id, twins in _by_id(module).items():
        are_words = all(each.type.op == op.TypeInt and each.type.width == 32 for each in twins)
        if not are_words or len({(each.type, each.bits) for each in twins}) == 1:
            continue
        named = next((each for each in twins if each.name), twins[0])
        is_agreed = len({each.bits for each in twins}) == 1
        given = module.declare(named.clone())
        if not is_agreed:
            given.literals = (_NOT_SET,)
            unset = [given, module.constant(given.type, _NOT_SET)]
            is_unset = override_sizes.derived(module, op.IEqual, module.bool_type(), unset)
        for twin in twins:
            cast = given
            if twin.type is not given.type:
                cast = override_sizes.derived(module, op.Bitcast, twin.type, [given])
            if is_agreed:
                twin.replace_with(cast)
                continue
            twin.name = f"{given.name or f'override{spec_id}'}_or_{twin.bits}"
            twin.decorations = ()
            twin.become(
                op.SpecConstantOp, [is_unset, module.constant(twin.type, twin.bits), cast], (op.Select,)
            )
            derived.append(twin)
    module.resolve()
    return derived


def _by_id(module: Module) -> dict[int, list[Instruction]]:
    found: dict[int, list[Instruction]] = {}
    for each in module.globals:
        spec_id = each.decoration_value(enums.Decoration.SpecId)
        if spec_id is not None:
            found.setdefault(spec_id, []).append(each)
    return found


def _freeze_unfit(module: Module, freezer: Freezer, is_text: bool) -> None:
    """Also makes one of those that are alike in all, their id included."""
    for each in module.globals.copy():
        if each.op in families.SCALAR_SPEC_CONSTANTS:
            spec_id = each.decoration_value(enums.Decoration.SpecId)
            if spec_id is None or spec_id > _LARGEST_ID or not _fits_override(each, is_text):
                freezer.freeze(each, "of that id, type or default")
    for twins in _by_id(module).values():
        alike = {(each.type, each.bits, each.replacement) for each in twins}
        if len(alike) > 1:
            for each in twins:
                freezer.freeze(each, "that shares its id with another")
        for each in twins[1:]:
            each.replace_with(each.replacement or twins[0])


def _compute_for_text(builder: Builder, value: Instruction, operands: list[Instruction]) -> Instruction:
    if types.is_scalar(value.type) and all(constants.is_scalar(each) for each in operands):
        bits = evaluate(
            value.wrapped_op, value.type, [each.type for each in operands], [each.bits for each in operands]
        )
        if bits is not None:
            return builder.module.constant(value.type, bits)
    computed = compute_spec_operation(builder, value, operands)
    computed.name = value.name
    return computed


def _fits_override(constant: Instruction, is_text: bool) -> bool:
    scalar = constant.type
    if scalar.op == op.TypeBool:
        return True
    is_half = constants.is_ieee(scalar) and scalar.width == 16
    return (scalar.width == 32 or (is_half and is_text)) and not is_non_finite(constant)


def _move_workgroup_size(module: Module) -> bool:
    sizes = size_constants(module)
    for size in sizes:
        move_size_to_modes(module, size)
    if sizes:
        module.resolve()
    return len(sizes) > 0


def _needed_now(module: Module, resizable: set[Instruction], is_text: bool) -> list[tuple[Instruction, str]]:
    """The values that WGSL wants when the module is made. An override may size `resizable` variables."""
    free = {each.type.pointee for each in resizable} - _other_types(module, resizable)
    arrays = [each for each in module.globals if each.op == op.TypeArray and each not in free]
    purpose = "that sizes an array" + (" other than one of the workgroup" if is_text else "")
    needed = [(each.length, purpose) for each in arrays]
    if is_text:
        terms = override_sizes.terms_of(sizes_in(module))
        needed += [
            (each, "that is used so in a size") for each in terms if not override_sizes.is_expressible(each)
        ]
    else:
        needed += [(each, _SIZES_WORKGROUP) for each in workgroup_sizes(module)]
    if is_text:
        for each in find(module, frozenset([op.GroupNonUniformQuadBroadcast])):
            needed.append((each.operands[-1], "that picks a lane of a quad"))
    for each in find(module, images.WITH_SAMPLER):
        access = images.ImageAccess(each)
        fixed = access.options.get(ImageOperands.ConstOffset, []) + access.options.get(
            ImageOperands.ConstOffsets, []
        )
        fixed += access.argument if each.op == op.ImageGather else []
        needed += [(value, "that picks texels") for value in fixed]
    return needed


def _other_types(module: Module, resizable: set[Instruction]) -> set[Instruction]:
    """The types of all values and variables but these, and the types within any."""
    found: set[Instruction] = set()
    if resizable:
        for each in module.globals:
            types.gather(each.type.pointee.element if each in resizable else each.type, found)
        for function in module.functions:
            for each in [function, *function.parameters, *function.instructions()]:
                types.gather(each.type, found)
    return found


def _report_frozen(module: Module, context: Context, freezer: Freezer, resizable: set[Instruction]) -> None:
    """With the value that each keeps, and the other sizes that no longer follow it."""
    followers = {
        "the size of the workgroup": workgroup_sizes(module),
        "the size of a workgroup array": [each.type.pointee.length for each in resizable],
    }
    terms = {what: set(override_sizes.terms_of(sizes)) for what, sizes in followers.items()}

    def remark(constant: Instruction, purposes: list[str]) -> str:
        default = default_number(constant)
        kept = "" if default == _NOT_SET else f"; it stays {str(default).lower()}"
        fixed = [what for what in terms if constant in terms[what] and _SIZES_WORKGROUP not in purposes]
        return kept + (f"; that fixes {' and '.join(fixed)} too" if fixed else "")

    freezer.report(context, remark)
