"""Give each storage image the format and the access that WebGPU wants in its type.

The access is what the code really does. The format is the one given for the binding, else the
declared one, else the one given for all images of unknown format.

    %image = OpTypeImage %float 2D 0 0 0 2 Unknown     =>     %image = OpTypeImage %float 2D 0 0 0 2 Rgba8
                                                              OpDecorate %target NonReadable
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal import target
from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Decoration, ExecutionModel
from spirvkit._internal.webgpu.facts import SINGLE_RESOURCES, TYPED_STORAGE_IMAGES
from spirvkit._internal.webgpu.refusal import needs_feature, refusal
from spirvkit._internal.webgpu.resources import handles
from spirvkit._internal.webgpu.resources.slots import origin_of

_TIER1: Final = "texture-formats-tier1"
_TIER2: Final = "texture-formats-tier2"
_READ_WRITE: Final = ("R32f", "R32ui", "R32i")
_TIER2_READ_WRITE: Final = (
    *("R8", "R8ui", "R8i", "Rgba8", "Rgba8ui", "Rgba8i", "R16f", "R16ui", "R16i"),
    *("Rgba16f", "Rgba16ui", "Rgba16i", "Rgba32f", "Rgba32ui", "Rgba32i"),
)


@define(
    "webgpu-storage-images",
    "Give storage images a format and an access mode",
    requires=[SINGLE_RESOURCES],
    provides=[TYPED_STORAGE_IMAGES],
)
def type_storage_images(module: Module, context: Context) -> bool:
    uses = handles.texture_uses(module)
    by_variable: dict[Instruction, list[Instruction]] = {}
    for use in uses:
        held = use.image.variable.type.pointee
        if held.op == op.TypeImage and images.ImageType(held).is_storage:
            by_variable.setdefault(use.image.variable, []).append(use.instruction)
    for variable, instructions in by_variable.items():
        reads = any(each.op == op.ImageRead for each in instructions)
        writes = any(each.op == op.ImageWrite for each in instructions)
        image = images.ImageType(variable.type.pointee)
        name = _format_of(variable, image, instructions[0], context)
        _check(name, image, reads and writes, instructions[0], context.options.features)
        formats = grammar.operand_kind("ImageFormat").enumerants
        (image.format,) = [value for value, each in formats.items() if each.name == name]
        retype_variable(module, variable, image.declare(module))
        variable.undecorate(Decoration.NonReadable)
        variable.undecorate(Decoration.NonWritable)
        if not (reads and writes):
            variable.decorate(Decoration.NonReadable if writes else Decoration.NonWritable)
    if by_variable:
        _check_vertex_shaders(module)
        handles.reload(module, uses)
    return len(by_variable) > 0


def _check_vertex_shaders(module: Module) -> None:
    vertices = [each.function for each in module.entry_points if each.model == ExecutionModel.Vertex]
    for function in reachable_functions(vertices):
        for each in function.instructions():
            if each.op == op.ImageWrite:
                construct = "writable storage image in vertex shaders"
                raise refusal(
                    "write-in-vertex-shader", each, construct, "write it in a compute or fragment shader"
                )


def _format_of(variable: Instruction, image: images.ImageType, place: Instruction, context: Context) -> str:
    origin = origin_of(variable, context)
    remedy = f"give it one, as in --storage-format {origin.set}:{origin.binding}={_example_for(image.scalar)}"
    declared = grammar.label("ImageFormat", image.format)
    given = context.options.storage_formats.get((origin.set, origin.binding))
    if given is None and declared != "Unknown":
        return declared
    given = given or context.options.storage_format
    if given is None:
        raise refusal("storage-format-unknown", place, "storage image of unknown format", remedy)
    name = target.storage_format_named(given)
    if _suffix_of(name) != _suffix_of(_example_for(image.scalar)):
        raise refusal(
            "storage-format-mismatch",
            place,
            f"storage image of format {given} with texels of another type",
            remedy,
        )
    return name


def _example_for(scalar: Instruction) -> str:
    return "rgba8" if scalar.op == op.TypeFloat else "rgba8i" if scalar.signed else "rgba8ui"


def _suffix_of(name: str) -> str:
    return "ui" if name.endswith("ui") else "i" if name.endswith("i") else ""


def _check(
    name: str, image: images.ImageType, is_read_write: bool, place: Instruction, features: tuple[str, ...]
) -> None:
    if image.is_multisampled:
        raise refusal(
            "image-kind", place, "multisampled storage image", "render to it, or keep the samples in layers"
        )
    if name not in target.STORAGE_FORMATS:
        if name not in target.TIER1_STORAGE_FORMATS:
            raise refusal(
                "storage-format", place, f"storage format {name}", "choose another with --storage-format"
            )
        if _TIER1 not in features and _TIER2 not in features:
            raise refusal("storage-format", place, f"storage format {name} by default", needs_feature(_TIER1))
    if is_read_write and name not in _READ_WRITE and not (name in _TIER2_READ_WRITE and _TIER2 in features):
        remedy = "read one image and write another, or use r32f, r32i or r32ui"
        if name in _TIER2_READ_WRITE:
            remedy += f", or {needs_feature(_TIER2)}"
        raise refusal(
            "storage-access", place, f"storage image of format {name} that is both read and written", remedy
        )
