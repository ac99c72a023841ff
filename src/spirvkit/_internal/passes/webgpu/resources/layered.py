"""Make the arrays of 2D textures that `--texture` names one texture each, with a layer for each element.

uniform sampler2D all[];     =>     uniform sampler2DArray all;
texture(all[i], uv)                 texture(all, vec3(uv, i))
"""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.pointers import Reference
from spirvkit._internal.analysis.textures import texture_uses
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.emit import Code, Value, replace, vector
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import NO_TYPE, Instruction, diagnose
from spirvkit._internal.ir.images import ImageAccess
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.images.operations import undo_projection
from spirvkit._internal.passes.webgpu.resources import handles, stated
from spirvkit._internal.passes.webgpu.resources.slots import Slots, spelled
from spirvkit._internal.report.bindings import LAYERS
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Dim


def layer_texture_arrays(module: Module, context: Context) -> bool:
    named = [each for each in resources(module) if stated.of_texture(each, context).is_layered]
    layered = {each: held for each in named if (held := _layered_type(module, each, context)) is not None}
    if not layered:
        return False
    uses = texture_uses(module)
    elements: dict[Instruction, Reference] = {}
    arrays = {each: each.type.pointee for each in layered}
    for use in uses:
        if use.image.variable in layered:
            elements[use.instruction] = use.image
            whole = Reference(use.image.variable, [])
            use.image, use.sampler = whole, whole if use.sampler is use.image else use.sampler
    slots = Slots(module, context)
    for variable, held in layered.items():
        retype_variable(module, variable, held)
        slots.note(variable, {"kind": LAYERS}, None)
    handles.reload(module, uses)

    def add_layer(code: Code, use: Instruction) -> Value | Instruction:
        return _add_layer(code, use, _layer_of(code, elements[use].indices, arrays[elements[use].variable]))

    replace(module, elements, add_layer)
    return True


def _layered_type(module: Module, variable: Instruction, context: Context) -> Instruction | None:
    """None for another kind of resource, which another shader of a batch may well have at that binding."""
    array = variable.type.pointee
    element = types.without_arrays(array)
    if element is array or element.op not in (op.TypeImage, op.TypeSampledImage):
        return None
    image = images.image_type_of(element)
    if image.dim != Dim.Dim2D or image.is_arrayed or image.is_multisampled or image.is_storage:
        message = f"{spelled(variable, context)} cannot become layers, since it holds no plain 2D textures"
        context.refuse(diagnose("not-layers", variable, message, "leave that out of --texture"))
        return None
    image.is_arrayed = True
    held = image.declare(module)
    return held if element.op == op.TypeImage else module.intern(op.TypeSampledImage, NO_TYPE, [held])


def _layer_of(code: Code, indices: list[Instruction], array: Instruction) -> Value:
    """Nested arrays count in row-major order."""
    layer, *inner = code.values([each.resolved() for each in indices])
    for index in inner:
        array = array.element
        layer = layer * types.part_count(array) + index.to(layer.type)
    return layer


def _add_layer(code: Code, use: Instruction, index: Value) -> Value | Instruction:
    if use.op in images.SIZE_QUERIES:
        return code.emit(use.op, code.type(use.type.element, 3), *use.operands)[:2]
    if use.op in images.ACCESSES:
        access = ImageAccess(use)
        undo_projection(code, access)
        place = code.value(access.coordinate)[:2]
        access.coordinate = vector(place, index.to(place.type.element)).instruction
        access.apply()
    return use
