"""The declarations of overrides and global variables."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import locate, steps
from spirvkit._internal.analysis.textures import texture_uses
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.analysis.workgroup_size import sizes_in
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.formats.wgsl.code.blocks import expression_of
from spirvkit._internal.formats.wgsl.code.values import ModuleScope, Values
from spirvkit._internal.formats.wgsl.entry_points import name_of
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression
from spirvkit._internal.formats.wgsl.syntax.literals import literal
from spirvkit._internal.formats.wgsl.syntax.names import identifier
from spirvkit._internal.formats.wgsl.types import texture_name
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Decoration, StorageClass
from spirvkit._internal.spec.families import ATOMICS

_LONGEST_UNNAMED: Final = 50  # characters
_SPACES: Final = {
    StorageClass.Uniform: "uniform",
    StorageClass.StorageBuffer: "storage",
    StorageClass.PushConstant: "immediate",
    StorageClass.Workgroup: "workgroup",
    StorageClass.Private: "private",
    StorageClass.Output: "private",
}


def declare_overrides(module: Module, scope: ModuleScope) -> list[str]:
    """Those with an id, and then the expressions of them."""
    lines: list[str] = []
    for each in module.globals:
        if each.op in families.SCALAR_SPEC_CONSTANTS:
            spec_id, scalar = each.decoration_value(Decoration.SpecId), scope.types.name(each.type)
            name = scope.known[each] = Expression(
                scope.names.give(each.name or f"override{spec_id}", "override")
            )
            lines.append(
                f"@id({spec_id}) override {name.text}: {scalar} = {literal(scalar, [each.bits]).text};"
            )
    values, sizes = Values(scope), set(sizes_in(module))
    pending = [each for each in reversed(module.globals) if each.op == op.SpecConstantOp]
    while pending:
        derived = pending.pop()
        missing = [
            each for each in derived.operands if each.op == op.SpecConstantOp and each not in scope.known
        ]
        if missing:
            pending += [derived, *missing]
        elif derived not in scope.known:
            operation = Instruction(derived.wrapped_op, derived.type, derived.operands, derived.literals[1:])
            value = expression_of(operation, values)
            if derived.name or derived in sizes or len(value.text) > _LONGEST_UNNAMED:
                name = Expression(scope.names.give(derived.name, "size"))
                lines.append(f"override {name.text}: {scope.types.name(derived.type)} = {value.text};")
                value = name
            scope.known[derived] = value
    return lines


def declare_variables(module: Module, variables: list[Instruction], scope: ModuleScope) -> list[str]:
    """Resources come first, in the order of their bindings."""
    atomics = _atomic_paths(module)
    comparing = _comparing_samplers(module)
    lines: list[str] = []
    for variable in sorted(variables, key=_order):
        held = variable.type.pointee
        name = scope.known[variable] = Expression(scope.names.give(_name_for(variable), _stem_for(variable)))
        if held.op == op.TypeSampler:
            text = f"var {name.text}: {'sampler_comparison' if variable in comparing else 'sampler'}"
        elif held.op == op.TypeImage:
            text = f"var {name.text}: {texture_name(images.ImageType(held), _access_of(variable))}"
        else:
            type_name = scope.types.name_with(held, frozenset(atomics.get(variable, [])))
            text = f"var<{_space_of(variable)}> {name.text}: {type_name}"
        if variable.operands and variable.storage_class != StorageClass.Workgroup:  # which starts as zeros
            text += f" = {Values(scope).of(variable.operand).text}"
        is_not_bound, group, binding = _order(variable)
        lines.append(f"{text};" if is_not_bound else f"@group({group}) @binding({binding}) {text};")
    return lines


def _order(variable: Instruction) -> tuple[bool, int, int]:
    binding = variable.decoration_value(Decoration.Binding)
    return binding is None, variable.decoration_value(Decoration.DescriptorSet) or 0, binding or 0


def _name_for(variable: Instruction) -> str | None:
    """A block without a name is called after its type."""
    if variable.storage_class == StorageClass.Output:
        return name_of(variable)
    block = identifier(variable.type.pointee.name)
    if identifier(variable.name) or not block:
        return variable.name
    name = block.lower() if block.isupper() else block[0].lower() + block[1:]
    return name + "_data" if name == block else name


def _stem_for(variable: Instruction) -> str:
    held = variable.type.pointee
    if held.op == op.TypeImage or held.op == op.TypeSampler:
        return "texture" if held.op == op.TypeImage else "sampler"
    return "buffer" if variable.has(Decoration.Binding) else "global"


def _access_of(variable: Instruction) -> str:
    if variable.has(Decoration.NonWritable):
        return "read"
    return "write" if variable.has(Decoration.NonReadable) else "read_write"


def _space_of(variable: Instruction) -> str:
    if variable.storage_class not in _SPACES:
        name = grammar.label("StorageClass", variable.storage_class)
        raise refusal(
            "storage-class",
            variable,
            f"variables of this type in the storage class {name}",
            "use a storage buffer",
        )
    if variable.storage_class == StorageClass.StorageBuffer:
        return f"storage, {_access_of(variable)}"
    return _SPACES[variable.storage_class]


def _atomic_paths(module: Module) -> dict[Instruction, list[tuple[int, ...]]]:
    paths: dict[Instruction, list[tuple[int, ...]]] = {}
    for atomic in find(module, ATOMICS):
        place = locate(module, atomic.pointer)
        taken = steps(place.variable.type.pointee, place.indices)
        path = [index.bits if whole.op == op.TypeStruct else 0 for whole, index in taken]
        paths.setdefault(place.variable, []).append(tuple(path))
    return paths


def _comparing_samplers(module: Module) -> set[Instruction]:
    if not find(module, images.COMPARISONS):
        return set()
    uses = texture_uses(module)
    return {
        use.sampler.variable
        for use in uses
        if use.sampler is not None and use.instruction.op in images.COMPARISONS
    }
