"""What a texture unit works out before it reads: a level of detail, and the sizes of levels."""

from __future__ import annotations

from spirvkit._internal.emit import F32, I32, Code, Operand, Value, glsl, vector
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Dim, ImageOperands


class Texture:
    """That of a sampled image."""

    def __init__(self, code: Code, sampled: Instruction) -> None:
        self.code = code
        self.image = images.image_type_of(sampled.type)
        self.axes = self.image.coordinate_count() - self.image.is_arrayed
        self._sampled = sampled

    def whole_size(self, level: Operand = 0) -> Value:
        """With the number of layers, if there are any."""
        lanes = self.image.coordinate_count() - (self.image.dim == Dim.Cube)
        held = self.code.type(I32, lanes)
        return self.code.emit(op.ImageQuerySizeLod, held, self._handle(), self.code.value(level, I32))

    def size(self, level: Operand = 0) -> Value:
        return self.whole_size(level)[: self.axes].to(F32)

    def fetch(self, held: Instruction, texel: Value, level: Operand) -> Value:
        operands = (self._handle(), texel, self.code.value(level, I32))
        return self.code.emit(op.ImageFetch, held, *operands, literals=(ImageOperands.Lod,))

    def level_of_detail(self, position: Value, options: dict[int, list[Instruction]]) -> Value:
        """Before the sampler has had its say, and before any `MinLod`."""
        code = self.code
        if ImageOperands.Lod in options:
            return code.value(options[ImageOperands.Lod][0])
        size = self.size()
        if self.image.dim == Dim.Cube:  # a face spans -1 to 1 where the major axis is 1
            position, size = position.scaled(0.5 / abs(position).fold(op.GlslFMax)), size[0]
        gradients = code.values(options.get(ImageOperands.Grad, []))
        gradients = gradients or [position.apply(op.DPdxCoarse), position.apply(op.DPdyCoarse)]
        level = glsl.log2(glsl.max(*[glsl.length(each * size) for each in gradients]))
        return level + options[ImageOperands.Bias][0] if ImageOperands.Bias in options else level

    def existing(self, level: Value) -> Value:
        return glsl.clamp(level, 0, (self.code.emit(op.ImageQueryLevels, I32, self._handle()) - 1).to(F32))

    def _handle(self) -> Value:
        return self.code.emit(op.Image, self._sampled.type.element, self._sampled)


class Sample(Texture):
    """A texture, and a place in it. The instruction must have no projection."""

    def __init__(self, code: Code, access: ImageAccess) -> None:
        super().__init__(code, access.image)
        self.access = access
        self.type = access.instruction.type
        coordinate = code.value(access.coordinate)
        self.position = coordinate[: self.axes]
        self.layer = [coordinate[self.axes]] if self.image.is_arrayed else []
        options = access.options
        self.offsets = options.get(ImageOperands.ConstOffset, []) + options.get(ImageOperands.Offset, [])

    def in_texels(self, size: Value) -> Value:
        at = self.position * size
        return at + self.code.value(self.offsets[0]).signed.to(F32) if self.offsets else at

    def asked_level(self, bias: Value | None = None) -> Value:
        level = self.level_of_detail(self.position, self.access.options)
        level = level if bias is None else level + bias
        least = self.access.options.get(ImageOperands.MinLod)
        return glsl.max(level, least[0]) if least else level

    def fetch_clamped(self, texel: Value, level: Value) -> Value:
        """`texel` is in whole floats, and has no layer."""
        place = vector(texel, *map(glsl.round_even, self.layer)).to(I32)
        return self.fetch(self.type, glsl.clamp(place, 0, self.whole_size(level) - 1), level)

    def at_level(self, position: Value, level: Value | None, offsets: list[Instruction]) -> Value:
        """Another sample with the same sampler. In WGSL, one of a 1D texture takes no level."""
        given = (self.access.image, vector(position, *self.layer))
        if self.image.dim == Dim.Dim1D:
            return self.code.emit(op.ImageSampleImplicitLod, self.type, *given)
        mask = ImageOperands.Lod | (ImageOperands.ConstOffset if offsets else 0)
        chosen = self.code.value(0 if level is None else level, F32)
        return self.code.emit(
            op.ImageSampleExplicitLod, self.type, *given, chosen, *offsets, literals=(mask,)
        )


def add_bias(access: ImageAccess, bias: Value) -> None:
    code, options = bias.code, access.options
    if ImageOperands.Grad in options:
        factor = glsl.exp2(bias)
        options[ImageOperands.Grad] = [
            (each * factor).instruction for each in code.values(options[ImageOperands.Grad])
        ]
    else:
        bit = ImageOperands.Lod if ImageOperands.Lod in options else ImageOperands.Bias
        options[bit] = [(bias + options[bit][0] if bit in options else bias).instruction]


def nearest_level(level: Value) -> Value:
    """Vulkan rounds a half down."""
    return glsl.ceil(level - 0.5)
