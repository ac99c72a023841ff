"""Turn the images that WebGPU has no texture for into storage buffers of their texels.

Those are texel buffers, images with atomics, and images that read back what they write in a format that
no device allows that for. An image's buffer starts with its size. What is out of range reads as zero,
and is not written.

    imageAtomicMax(depths, at, z);     =>     if (all(at < depths.size.xy))
                                                  atomicMax(depths.texels[at.y * depths.size.x + at.x], z);
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.analysis.pointers import Reference, locate, root_of
from spirvkit._internal.analysis.reach import may_follow
from spirvkit._internal.analysis.textures import texture_uses
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check.webgpu.code import lacking_operand
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import with_element
from spirvkit._internal.edit.removal import remove_instructions, remove_unused_declarations, remove_variables
from spirvkit._internal.edit.rewriting import redirect
from spirvkit._internal.emit import U32, Code, Place, Value, block_type, only_if, replace, vector
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.images import ImageAccess, ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.images import texels
from spirvkit._internal.passes.webgpu.images.formats import WEBGPU_NAMES, Format, format_of, rely_on
from spirvkit._internal.passes.webgpu.resources import handles
from spirvkit._internal.passes.webgpu.resources.slots import Slots, spelled
from spirvkit._internal.report.bindings import Emulation
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Decoration, Dim, ImageOperands, StorageClass
from spirvkit._internal.spec.families import ATOMICS, FLOAT_ATOMICS

_HEADER: Final = 16  # bytes
_FACES: Final = 6
_SHARED: Final = ImageOperands.NonPrivateTexel | ImageOperands.VolatileTexel
_ELSEWHERE: Final = ImageOperands.Lod | ImageOperands.ConstOffset | ImageOperands.Offset
_Use = tuple[Instruction, Reference]


def images_to_buffers(module: Module, context: Context) -> bool:
    if not any(each.op == op.TypeImage and _may_need_buffer(ImageType(each)) for each in module.globals):
        return False
    uses = image_uses(module)
    slots = Slots(module, context)
    rules: dict[Instruction, tuple[_Buffer, Reference]] = {}
    for variable, own in uses.items():
        instructions = [each for each, _ in own]
        image = images.image_type_of(types.without_arrays(variable.type.pointee))
        if needs_buffer(module, variable, instructions, context):
            texel_format = format_of(variable, image, instructions[0], context)
            _check_uses(variable, image, texel_format, instructions, context)
            buffer = _Buffer(module, image, texel_format)
            buffer.replace(variable, instructions, slots, context)
            rules.update({each: (buffer, reference) for each, reference in own})
    sources = {reference.variable for _, reference in rules.values()}
    stale = {each for each in handles.handle_instructions(module) if locate(module, each).variable in sources}
    for function in module.functions:
        stale.update([each for each in function.instructions() if _points_to_texel(each)])
    replace(module, rules, lambda code, use: rules[use][0].access(code, use, rules[use][1]))
    if rules:
        for function in module.functions:
            remove_instructions(function, stale)
    remove_variables(module, [each for each in uses if each in sources])
    remove_unused_declarations(module)
    return len(rules) > 0


def image_uses(module: Module) -> dict[Instruction, list[_Use]]:
    """By variable, with the atomics."""
    uses: dict[Instruction, list[_Use]] = {}
    found = [(each.instruction, each.image) for each in texture_uses(module)]
    for atomic in find(module, ATOMICS | FLOAT_ATOMICS):
        texel = root_of(atomic.pointer)
        if texel.op == op.ImageTexelPointer:
            found.append((atomic, locate(module, texel.pointer)))
    for use in found:
        uses.setdefault(use[1].variable, []).append(use)
    return uses


def _may_need_buffer(image: ImageType) -> bool:
    return image.is_storage or image.dim == Dim.Buffer


def _points_to_texel(value: Instruction) -> bool:
    return value.type.op == op.TypePointer and value.type.storage_class == StorageClass.Image


def needs_buffer(module: Module, variable: Instruction, uses: list[Instruction], context: Context) -> bool:
    image = images.image_type_of(types.without_arrays(variable.type.pointee))
    opcodes = {each.op for each in uses}
    if image.is_multisampled or not _may_need_buffer(image):
        return False
    if image.dim == Dim.Buffer or not images.USES.issuperset(opcodes):
        return True
    if slot_of(variable) in context.host.images_in_buffers:
        return True
    if not {op.ImageRead, op.ImageWrite} <= opcodes:
        return False
    own = format_of(variable, image, uses[0], context)
    if len(own.widths) == 1 or own.is_storable(True, context.target.features):
        return False
    # A copy for reading serves unless a read must see a write, of this invocation or of another.
    is_shared = variable.has(Decoration.Coherent) or variable.has(Decoration.Volatile)
    is_shared = is_shared or any(each.op == op.ImageRead and each.mask & _SHARED for each in uses)
    return is_shared or _may_read_after_write(module, set(uses))


def _check_uses(
    variable: Instruction, image: ImageType, texel_format: Format, uses: list[Instruction], context: Context
) -> None:
    rely_on(texel_format, "texel-buffer", variable, uses[0], context)
    for each in uses:
        if each.op in images.ACCESSES:
            for bit, given in ImageAccess(each).options.items():
                if bit & _ELSEWHERE and constants.splat_bits(given[0]) != 0:
                    raise UnsupportedError(lacking_operand(each, bit))
        elif each.op not in images.USES and texel_format.widths != (32,):
            construct = f"atomics on texels of format {WEBGPU_NAMES[texel_format.name]}"
            remedy = "state one of a single 32-bit channel with --storage-format"
            raise refusal("storage-format-mismatch", each, construct, remedy)
        elif each.op in images.SIZE_QUERIES and image.dim == Dim.Buffer and texel_format.bits < 32:
            message = f"the size of {spelled(variable, context)} counts only whole words of texels"
            context.differs(diagnose("array-length-rounded", each, message, "pass the size in a uniform"))


def _may_read_after_write(module: Module, uses: set[Instruction]) -> bool:
    functions = [each for each in module.functions if not uses.isdisjoint(each.instructions())]
    if not {each.function for each in module.entry_points}.issuperset(functions):
        return True
    writes = {each for each in uses if each.op == op.ImageWrite}
    reads = {each for each in uses if each.op == op.ImageRead}
    return any(may_follow(each, writes.__contains__, reads.__contains__) for each in functions)


class _Buffer:
    def __init__(self, module: Module, image: ImageType, texel_format: Format) -> None:
        self._module, self._image, self._format = module, image, texel_format
        self._has_size = image.dim != Dim.Buffer
        self._is_one_word = texel_format.widths == (32,)  # which atomics take as it is
        word = image.scalar if self._is_one_word else module.uint_type()
        size = module.vector_type(module.uint_type(), 3)
        members = {"words": module.array_type(word, None, stride=4)}
        self._block = block_type(
            module, "Texels", {"size": size} | members if self._has_size else members, _HEADER
        )
        self._variable = self._block

    def replace(self, variable: Instruction, uses: list[Instruction], slots: Slots, context: Context) -> None:
        module = self._module
        held = with_element(module, variable.type.pointee, self._block)
        self._variable = module.variable(StorageClass.StorageBuffer, held, variable.name)
        self._variable.decorations = variable.decorations
        self._variable.undecorate(Decoration.NonReadable)
        if all(each.op in images.USES and each.op != op.ImageWrite for each in uses):
            self._variable.decorate(Decoration.NonWritable)
        module.version = max(module.version, grammar.V1_3)
        name = WEBGPU_NAMES[self._format.name]
        emulation: Emulation = {
            "kind": "image" if self._has_size else "texel-buffer",
            "format": name,
            "texel_size": self._format.bits // 8,
            "header_size": _HEADER * self._has_size,
        }
        if self._format.is_guess and not self._has_size:
            emulation["format_is_guess"] = True
        message = f"{spelled(variable, context)} is now a storage buffer of {name} texels"
        if self._has_size:
            advice = "start it with the width, the height, the depth or layers, and a spare word"
            warning = diagnose("image-now-buffer", uses[0], message, advice)
        else:
            warning = diagnose("texel-buffer", uses[0], message, "bind the same bytes")
        slots.note(self._variable, emulation, warning)

    def access(self, code: Code, use: Instruction, reference: Reference) -> Value:
        block = code.place(self._variable, *[each.resolved() for each in reference.indices]).pinned()
        sizes = self._sizes(block)
        if use.op in images.SIZE_QUERIES:
            if self._image.dim == Dim.Cube:
                sizes[2] /= _FACES
            return vector(*sizes[: types.lanes(use.type)]).bitcast(use.type)
        coordinate = (use if use.op in images.USES else root_of(use.pointer)).operands[1].resolved()
        lanes = [each.bitcast(U32) for each in list(code.value(coordinate))[: len(sizes)]]
        index, is_inside = lanes[-1], lanes[-1] < sizes[-1]
        for lane, size in reversed(list(zip(lanes, sizes, strict=True))[:-1]):
            index = index * size + lane
            is_inside = (lane < size) & is_inside
        return only_if(is_inside, lambda: self._access_texel(use, block["words"], index))

    def _sizes(self, block: Place) -> list[Value]:
        """Along each coordinate."""
        if not self._has_size:
            return [_scaled(block["words"].length(), 32, self._format.bits)]
        sizes = list(block["size"].load())
        if self._image.dim == Dim.Dim1D and self._image.is_arrayed:
            return [sizes[0], sizes[2]]
        return sizes[: self._image.coordinate_count()]

    def _access_texel(self, use: Instruction, array: Place, index: Value) -> Value:
        code, bits = array.code, self._format.bits
        first = _scaled(index, bits, 32)
        places = [array[at].pinned() for at in [first, *[first + each for each in range(1, bits // 32)]]]
        if use.op not in images.USES:
            return code.keep(redirect(use.clone(), places[0].pointer()))
        shift = _scaled(index, bits, 1) & 31 if bits < 32 else None
        if use.op == op.ImageWrite:
            return self._write(places, shift, code.value(ImageAccess(use).argument[0]))
        words = [each.load() for each in places] if shift is None else [places[0].load() >> shift]
        return texels.decoded(words, self._format, types.scalar_of(use.type)).resized(types.lanes(use.type))

    def _write(self, places: list[Place], shift: Value | None, texel: Value) -> Value:
        words = list(texel)[:1] if self._is_one_word else texels.encoded(texel, self._format)
        if shift is None:
            return [at.store(word.bitcast(at.type)) for at, word in zip(places, words, strict=True)][-1]
        # Its neighbours in the word may be written at the same time.
        places[0].atomic(op.AtomicAnd, ~((1 << self._format.bits) - 1 << shift))
        places[0].atomic(op.AtomicOr, words[0] << shift)
        return texel.code.nothing()


def _scaled(count: Value, times: int, divided_by: int) -> Value:
    """One of the two divides the other."""
    if times == divided_by:
        return count
    return count * (times // divided_by) if times > divided_by else count / (divided_by // times)
