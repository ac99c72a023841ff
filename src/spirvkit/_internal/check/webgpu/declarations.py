"""The types, storage classes and constants that WebGPU has."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Final

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu.refusal import LEAVE_OUT, first_use, lack, needs_feature
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Decoration, Dim, StorageClass

_DECLARATIONS: Final = frozenset(
    [
        *(op.String, op.ExtInstImport, op.Undef, op.Variable),
        *(op.TypeVoid, op.TypePointer, op.TypeFunction),
        *(*families.BASIC_TYPES, *families.HANDLE_TYPES, *families.AGGREGATE_TYPES),
        *(*families.SCALAR_CONSTANTS, op.ConstantComposite, op.ConstantNull, *families.SPEC_CONSTANTS),
    ]
)
_MOST_LANES: Final = 4
_STORAGE_CLASSES: Final = (
    *(StorageClass.UniformConstant, StorageClass.Input, StorageClass.Uniform, StorageClass.Output),
    *(StorageClass.Workgroup, StorageClass.Private, StorageClass.Function, StorageClass.PushConstant),
    *(StorageClass.Image, StorageClass.StorageBuffer, StorageClass.PhysicalStorageBuffer),
)
_Lack = tuple[str, str, str]  # the code, the construct and the remedy


def opencl_module(module: Module, target: Target) -> Iterator[Diagnostic]:
    if not module.is_shader:
        message = "WebGPU has no OpenCL modules, and this one has the capability Kernel"
        yield Diagnostic("opencl-module", message, "compile the kernels with clspv")


def lacking_declarations(module: Module, target: Target) -> Iterator[Diagnostic]:
    """Those that no rewrite removes."""
    return _first_of_each(module, _without_rewrite)


def unknown_declarations(module: Module, target: Target) -> Iterator[Diagnostic]:
    def rule(declared: Instruction) -> _Lack | None:
        if declared.op in _DECLARATIONS:
            return None
        return "instruction", grammar.form(declared.op).name, LEAVE_OUT

    return _first_of_each(module, rule)


def lacking_types(module: Module, target: Target) -> Iterator[Diagnostic]:
    """Those that are left in a lowered module."""
    return _first_of_each(module, lambda declared: _after_rewrites(declared, target.features))


def _first_of_each(module: Module, rule: Callable[[Instruction], _Lack | None]) -> Iterator[Diagnostic]:
    seen: set[_Lack] = set()
    for each in module.globals:
        found = rule(each)
        if found is not None and found not in seen:
            seen.add(found)
            code, construct, remedy = found
            yield lack(code, first_use(module, each), construct, remedy)


def _without_rewrite(declared: Instruction) -> _Lack | None:
    if declared.op == op.TypePointer and declared.storage_class not in _STORAGE_CLASSES:
        name = grammar.label("StorageClass", declared.storage_class)
        return "storage-class", f"storage class {name}", "use a storage buffer"
    if declared.op == op.TypeImage:
        dim = images.ImageType(declared).dim
        if dim > Dim.Cube and dim not in (Dim.Buffer, Dim.SubpassData):
            return "image-kind", "images of this kind", "use a 2D texture"
    if declared.decorations and any(each.kind == Decoration.PerVertexKHR for each in declared.decorations):
        remedy = "pass each corner's value in a flat input of its own"
        return "per-vertex-input", "per-vertex fragment inputs", remedy
    if declared.op == op.TypeVector and types.lanes(declared) > _MOST_LANES:
        return "wide-vector", "vectors of more than 4 lanes", "use an array"
    return None


def _after_rewrites(declared: Instruction, features: frozenset[str]) -> _Lack | None:
    if declared.op == op.TypeInt or declared.op == op.TypeFloat:
        if constants.is_ieee(declared) and declared.width == 16:
            if "shader-f16" not in features:
                return "shader-f16", "16-bit floats by default", needs_feature("shader-f16")
        elif declared.width != 32:
            kind = "integers" if declared.op == op.TypeInt else "floats"
            return "number-width", f"{declared.width}-bit {kind}", "compute in 32 bits"
    elif declared.op == op.TypeStruct and not declared.operands:
        return "empty-struct", "empty structs", "give the struct a member"
    elif declared.op == op.TypeImage:
        image = images.ImageType(declared)
        if image.dim > Dim.Cube:
            return "image-kind", "images of this kind", "use a 2D texture"
        if image.is_multisampled and image.is_arrayed:
            return "image-kind", "multisampled texture arrays", "bind each layer by itself"
        if image.scalar.width != 32:
            return "image-kind", f"textures of {image.scalar.width}-bit numbers", "read them as 32-bit ones"
    return None
