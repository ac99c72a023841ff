"""Image types and image instructions, with their operands by name."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Dim

_WITH_SAMPLER: Final = 1
_STORAGE: Final = 2

SAMPLES: Final = frozenset(families.SAMPLES)
IMPLICIT_LEVELS: Final = frozenset(
    [
        *(op.ImageSampleImplicitLod, op.ImageSampleDrefImplicitLod),
        *(op.ImageSampleProjImplicitLod, op.ImageSampleProjDrefImplicitLod),
    ]
)
GATHERS: Final = frozenset([op.ImageGather, op.ImageDrefGather])
COMPARISONS: Final = frozenset(
    [
        *(op.ImageSampleDrefImplicitLod, op.ImageSampleDrefExplicitLod, op.ImageDrefGather),
        *(op.ImageSampleProjDrefImplicitLod, op.ImageSampleProjDrefExplicitLod),
    ]
)
SIZE_QUERIES: Final = frozenset([op.ImageQuerySizeLod, op.ImageQuerySize])
QUERIES: Final = SIZE_QUERIES | frozenset([op.ImageQueryLevels, op.ImageQuerySamples])
WITH_SAMPLER: Final = SAMPLES | GATHERS
ACCESSES: Final = WITH_SAMPLER | frozenset([op.ImageFetch, op.ImageRead, op.ImageWrite])
USES: Final = ACCESSES | QUERIES

SPARSE_ACCESSES: Final = frozenset([*families.SPARSE_TEXTURE_READS, op.ImageSparseRead])


class ImageType:
    """An `OpTypeImage` to read, or to edit and then `declare`."""

    def __init__(self, image_type: Instruction) -> None:
        dim, depth, arrayed, multisampled, use, texel_format = image_type.literals[:6]
        self.scalar = image_type.element
        self.dim = dim
        self.depth = depth
        self.is_arrayed = arrayed != 0
        self.is_multisampled = multisampled != 0
        self.is_sampled = use == _WITH_SAMPLER  # in a kernel it may be neither
        self.is_storage = use == _STORAGE
        self.format = texel_format

    def declare(self, module: Module) -> Instruction:
        use = _STORAGE if self.is_storage else _WITH_SAMPLER
        literals = (self.dim, self.depth, int(self.is_arrayed), int(self.is_multisampled), use, self.format)
        return module.intern(op.TypeImage, NO_TYPE, [self.scalar], literals)

    def coordinate_count(self) -> int:
        """With the layer, if there is one."""
        axes = 1 if self.dim in (Dim.Dim1D, Dim.Buffer) else 3 if self.dim in (Dim.Dim3D, Dim.Cube) else 2
        return axes + int(self.is_arrayed)


def handle_of(use: Instruction) -> Instruction:
    """The image or sampled image of any of USES."""
    handle, *_ = use.operands
    return handle


def image_type_of(handle_type: Instruction) -> ImageType:
    """Of an image, or of a combined image-sampler."""
    return ImageType(handle_type.element if handle_type.op == op.TypeSampledImage else handle_type)


class ImageAccess:
    """A sample, gather, fetch, read or write to read, or to edit and then `apply`."""

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction
        self.image, self.coordinate, *rest = instruction.operands
        taken = grammar.form(instruction.op).leading_ids - 2
        self.argument = rest[:taken]  # the depth reference, component or texel, if any
        self.options: dict[int, list[Instruction]] = {}  # by their bit in the mask of image operands
        for option in grammar.operand_kind("ImageOperands").selected(instruction.mask):
            count = len(option.parameters.split())
            self.options[option.value] = rest[taken : taken + count]
            taken += count

    def apply(self) -> bool:
        """Write the edits back, and say if there were any."""
        instruction = self.instruction
        operands = [self.image, self.coordinate, *self.argument]
        for bit in sorted(self.options):
            operands += self.options[bit]
        literals = (sum(self.options),) if self.options else ()
        changed = operands != instruction.operands or literals != instruction.literals
        instruction.become(instruction.op, operands, literals)
        return changed
