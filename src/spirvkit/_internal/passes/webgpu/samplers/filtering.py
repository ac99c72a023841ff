"""Samples, with as much left to the real sampler as it can do.

Each level has its own size, and so its own share of the border. Where two levels that are blended differ in
that, two more samples tell their parts apart. A texture that WebGPU cannot filter is read texel by texel,
still through its sampler, which knows how to wrap.
"""

from __future__ import annotations

from typing import NamedTuple

from spirvkit._internal.emit import I32, Value, choose, glsl
from spirvkit._internal.passes.webgpu.images.texture import Sample, nearest_level
from spirvkit._internal.passes.webgpu.samplers.borders import blended, share_inside
from spirvkit._internal.passes.webgpu.samplers.state import Known, State, either


class Levels(NamedTuple):
    """Those that a sample reads."""

    is_linear: Known  # within each
    first: Value | None = None  # None is for level 0
    blend: Value | None = None  # the weight of the next one


def choose_levels(sample: Sample, state: State) -> Levels:
    wanted = state.clamped_level(sample.asked_level(state.bias))
    level, blends = sample.existing(wanted), state.blends_levels()
    if blends is False:
        return Levels(state.is_linear(wanted), nearest_level(level))
    level = either(blends, lambda: level, lambda: nearest_level(level))
    return Levels(state.is_linear(wanted), glsl.floor(level), glsl.fract(level))


def share_at(sample: Sample, state: State, levels: Levels, level: Value | None) -> Value:
    size = _size(sample, level)
    return share_inside(sample.in_texels(size), size, state, levels.is_linear)


def with_border(sample: Sample, state: State, levels: Levels, texel: Value, border: Value) -> Value:
    """`texel` is what the real sampler gave."""
    share = share_at(sample, state, levels, levels.first)
    first, blend = levels.first, levels.blend
    if first is None or blend is None:
        return blended(border, texel, share)
    second = first + glsl.ceil(blend)
    excess = (share_at(sample, state, levels, second) - share) * blend

    def in_parts() -> Value:
        """The driver's level is only near ours, so `texel` would not fit these weights."""
        both, upper = [sample.at_level(sample.position, at, sample.offsets) for at in (first + blend, second)]
        return blended(border, both, share) + (upper - border) * excess

    return choose(excess != 0, in_parts, lambda: blended(border, texel, share))


def filtered_in_code(sample: Sample, state: State, levels: Levels) -> Value:
    def read(level: Value | None) -> Value:
        size = _size(sample, level)
        at = sample.in_texels(size)
        start = either(levels.is_linear, lambda: at - 0.5, lambda: glsl.floor(at))
        middle = glsl.floor(start) + 0.5
        steps = [[corner >> axis & 1 for axis in range(sample.axes)] for corner in range(1 << sample.axes)]
        others = [] if levels.is_linear is False else [middle + each for each in steps[1:]]
        texels = [sample.at_level(each / size, level, []) for each in (middle, *others)]
        for weight in glsl.fract(start) if others else []:
            texels = [
                glsl.mix(low, high, weight) for low, high in zip(texels[::2], texels[1::2], strict=True)
            ]
        if state.border is None:
            return texels[0]
        return blended(state.border, texels[0], share_inside(at, size, state, levels.is_linear))

    first, blend, texel = levels.first, levels.blend, read(levels.first)
    if first is None or blend is None:
        return texel
    return choose(blend > 0, lambda: glsl.mix(texel, read(first + 1), blend), lambda: texel)


def fetched_integers(sample: Sample, state: State, border: Value) -> Value:
    """No sampler can read these at every level, so they are wrapped in code too."""
    level = nearest_level(sample.existing(state.clamped_level(sample.asked_level(state.bias)))).to(I32)
    size = sample.size(level)
    at = glsl.floor(sample.in_texels(size))

    def modulo(period: Value) -> Value:
        return at - glsl.floor((at + 0.5) / period) * period  # the half outweighs a division's rounding

    def mirrored() -> Value:
        there_and_back = modulo(size * 2)
        return glsl.min(there_and_back, size * 2 - 1 - there_and_back)

    texel = either(state.has_mode("repeat", sample.axes), lambda: modulo(size), lambda: at)
    wrapped = either(state.has_mode("mirror-repeat", sample.axes), mirrored, lambda: texel)
    return blended(border, sample.fetch_clamped(wrapped, level), share_inside(at, size, state, False))


def _size(sample: Sample, level: Value | None) -> Value:
    return sample.size(0 if level is None else level.to(I32))
