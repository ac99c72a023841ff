"""Border colours. The real sampler clamps to the edge, and code gives the border its share of the result.

Where a filter reaches over an edge, all that it finds there is the edge's texel. So a clamped sample is what
the texels inside give on their own, and their weight is a product over the axes.

    texture(t, uv)     =>     inside = clamp(min(uv * size, size - uv * size) + 0.5, 0, 1);
                              mix(border, texture(t, uv), inside.x * inside.y)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.emit import F32, I32, Value, glsl, only_if, select, vector
from spirvkit._internal.passes.webgpu.images.texture import Sample
from spirvkit._internal.passes.webgpu.samplers.state import Known, State, either
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import ImageOperands

_GATHERED: Final = ((0, 1), (1, 1), (1, 0), (0, 0))  # the corner in each lane


def share_inside(at: Value, size: Value, state: State, is_linear: Known) -> Value:
    """The weight of the real texels in a sample at a place, which counts in texels."""
    shares = either(
        is_linear,
        lambda: glsl.clamp(glsl.min(at, size - at) + 0.5, 0, 1),
        lambda: ((at >= 0) & (at < size)).to(F32),
    )
    return either(state.has_mode("clamp-to-border", at.lanes), lambda: shares, lambda: at.like(1)).fold(
        op.FMul
    )


def blended(border: Value, texel: Value, share: Value) -> Value:
    """An infinity at the edge must not reach beyond it."""
    if texel.kind == "f":
        texel = texel * share + border * (1 - share)
    return select(share > 0, texel, border.to(texel.type))


def gathered_inside(sample: Sample, state: State) -> Value:
    """Whether each lane of a gather is a real texel."""
    code, size = sample.code, sample.size()
    first = glsl.floor(sample.in_texels(size) - 0.5)
    offsets = sample.access.options.get(ImageOperands.ConstOffsets)
    steps = (
        [each.signed.to(F32) for each in code.value(offsets[0])] if offsets else map(first.like, _GATHERED)
    )
    return vector(*[share_inside(first + each, size, state, False) for each in steps]) > 0


def compared_border(sample: Sample, state: State, depth: Value, is_needed: Value) -> Value:
    """What the sampler's comparison makes of the border's depth.

    No flag names the comparison, so the sampler is asked: twice, of a texel whose depth is known. That tells
    less from greater, and whether equality passes.
    """
    code, access = sample.code, sample.access

    def ask() -> Value:
        corner = code.value([0] * sample.image.coordinate_count(), I32)
        known = sample.fetch(code.type(F32, 4), corner, 0)[0]
        middle = (0.75 / sample.size()).resized(corner.lanes)  # from where a gather ends in that texel

        def passes(reference: Value) -> Value:
            return code.emit(op.ImageDrefGather, code.type(F32, 4), access.image, middle, reference)[3] > 0.5

        is_far = known > 0.5  # a reference outside of 0 to 1 might be clamped
        less_passes = passes(select(is_far, 0.0, 1.0)) == is_far
        reference = state.clamped_reference(code.value(access.argument[0]))
        return select(reference == depth, passes(known), (reference < depth) == less_passes).to(F32)

    return only_if(is_needed, ask)
