"""Do in code what `--sampler` states and WebGPU's samplers lack, and record what that code takes for granted.

texture(t, uv)     =>     mix(border, texture(t, uv, bias), share_inside)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.textures import TextureUse, texture_uses
from spirvkit._internal.config.samplers import BORDERS
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Value, glsl, replace, select
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess, ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.images.integers import is_at_first_level
from spirvkit._internal.passes.webgpu.images.operations import undo_projection
from spirvkit._internal.passes.webgpu.images.texture import Sample, add_bias
from spirvkit._internal.passes.webgpu.resources import stated
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.passes.webgpu.samplers import borders, filtering
from spirvkit._internal.passes.webgpu.samplers.filtering import Levels
from spirvkit._internal.passes.webgpu.samplers.state import DynamicState, State, declare_table
from spirvkit._internal.report.bindings import SAMPLER_STATES, Origin
from spirvkit._internal.report.samplings import ALL_AXES, Element, Sampling
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Dim

_CHANNELS: Final = range(4)


def emulate_samplers(module: Module, context: Context) -> bool:
    uses = texture_uses(module)
    depth = {
        stated.element_of(use.image.variable, context)
        for use in uses
        if use.instruction.op in images.COMPARISONS
    }
    sites = {
        use.instruction: _Site(use, use.sampler.variable, depth, context)
        for use in uses
        if use.sampler is not None
    }
    sites = {instruction: site for instruction, site in sites.items() if site.needs_code()}
    if not sites:
        return False
    module.require(Capability.ImageQuery)
    for instruction, channels in _channels_read(module, set(sites)).items():
        context.samplings[sites[instruction].record(channels)] = None
    tables = _tables(module, context)
    return replace(module, sites, lambda code, instruction: sites[instruction].emit(code, tables))


class _Site:
    """An instruction that takes a sampler."""

    def __init__(self, use: TextureUse, sampler: Instruction, depth: set[Element], context: Context) -> None:
        texture, opcode = use.image.variable, use.instruction.op
        image, kind = ImageType(texture.type.pointee), stated.of_texture(texture, context)
        self._instruction = use.instruction
        self._stated = said = stated.of_sampler(sampler, context)
        self._sampler = stated.element_of(sampler, context)
        self._texture = stated.element_of(texture, context)
        self._row = context.host.row_for(self._sampler, self._texture) if said.is_dynamic else None

        self._gathers, self._compares = opcode in images.GATHERS, opcode in images.COMPARISONS
        self._is_integer = image.scalar.op == op.TypeInt
        self._is_depth = kind.is_depth or self._texture in depth
        self._edges = 0 if image.dim == Dim.Cube else image.coordinate_count() - image.is_arrayed
        self._has_border = self._edges > 0 and (said.is_dynamic or said.border is not None)

        # Whether code takes over from the sampler: for integers, or for what WebGPU cannot filter.
        reads_values = self._edges > 0 and not (self._gathers or self._compares)
        self._fetches = reads_values and self._is_integer and self._has_border
        is_unfilterable = (self._is_depth or kind.is_unfilterable) and not self._is_integer
        self._filters = reads_values and is_unfilterable and (said.is_dynamic or said.filter is not None)

        # WGSL has no bias for depth or integers, and no levels in 1D.
        lacks_bias = (image.depth == 1 or self._is_integer) and not self._filters
        self._is_flat = (lacks_bias or image.dim == Dim.Dim1D) and not (self._gathers or self._fetches)
        may_rise = said.is_dynamic or said.lod_bias > 0 or not is_at_first_level(ImageAccess(use.instruction))
        self._has_levels = may_rise and not (self._is_flat or self._gathers)

    def needs_code(self) -> bool:
        said = self._stated
        blends = self._filters and "linear" in (said.filter, said.mipmap_filter)
        return said.is_dynamic or said.border is not None or said.lod_bias != 0 or blends

    def record(self, channels: set[int]) -> Sampling:
        said, border = self._stated, self._border()
        if self._gathers or self._compares:
            channels = {0 if self._compares else ImageAccess(self._instruction).argument[0].bits}
        weighs = (self._has_border or self._filters) and not self._gathers
        mipmap_filter = "nearest" if self._is_integer else said.mipmap_filter
        return Sampling(
            self._sampler,
            self._texture,
            self._edges if said.border or said.is_dynamic else ALL_AXES,
            lod_bias=None if self._gathers or said.is_dynamic else said.lod_bias,
            border=said.border if border else None,
            border_texel=tuple(
                [border[each] if each in channels else None for each in _CHANNELS] if border else []
            ),
            filter=said.filter if weighs and not self._is_integer else None,
            mipmap_filter=mipmap_filter if weighs and self._has_levels and not said.is_dynamic else None,
            row=self._row,
            filters_in_code=self._filters,
            compares=self._compares,
            is_depth=self._is_depth,
            is_flat=self._is_flat,
        )

    def emit(self, code: Code, tables: dict[int, Instruction]) -> Value:
        access = ImageAccess(self._instruction.clone())
        undo_projection(code, access)
        sample = Sample(code, access)
        state = (
            State(code, self._stated, self._border())
            if self._row is None
            else DynamicState(code, tables[self._texture[0]], self._row)
        )
        border = state.border if self._has_border else None
        if self._gathers:
            return _kept(sample) if border is None else self._gather(sample, state, border)
        if self._fetches and border is not None:
            return filtering.fetched_integers(sample, state, border)
        needs_levels = self._has_levels and (self._filters or border is not None)
        levels = filtering.choose_levels(sample, state) if needs_levels else Levels(state.is_linear(None))
        if self._filters:
            return filtering.filtered_in_code(sample, state, levels)
        if state.bias is not None and not self._is_flat:
            add_bias(access, state.bias)
        texel = _kept(sample)
        if border is None:
            return texel
        if not self._compares:
            return filtering.with_border(sample, state, levels, texel, border)
        share = filtering.share_at(sample, state, levels, None)
        return glsl.mix(borders.compared_border(sample, state, border[0], share < 1), texel, share)

    def _gather(self, sample: Sample, state: State, border: Value) -> Value:
        is_inside = borders.gathered_inside(sample, state)
        if self._compares:
            outside = borders.compared_border(sample, state, border[0], ~glsl.all(is_inside))
        else:
            outside = border[sample.access.argument[0].bits].to(sample.type.element)
        return select(is_inside, _kept(sample), outside)

    def _border(self) -> tuple[float, ...] | None:
        """Channels that a format lacks are filled in afterwards, so the border does not show in them."""
        if self._stated.border is None or not self._has_border:
            return None
        texel = BORDERS[self._stated.border]
        return (texel[0], 0.0, 0.0, 1.0) if self._is_depth else texel


def _kept(sample: Sample) -> Value:
    sample.access.apply()
    return sample.code.keep(sample.access.instruction)


def _channels_read(module: Module, samples: set[Instruction]) -> dict[Instruction, set[int]]:
    read: dict[Instruction, set[int]] = {}
    for function in module.functions:
        for block in function.blocks:
            for passed in samples.intersection(block.phi_inputs.values()):
                read[passed] = set(_CHANNELS)
        for user in function.instructions():
            if user in samples:
                read.setdefault(user, set())
            for texel in [each for each in user.operands if each in samples]:
                picks = user.op in (op.CompositeExtract, op.VectorShuffle) and set(user.operands) == {texel}
                read.setdefault(texel, set()).update(
                    [each % 4 for each in user.literals] if picks else _CHANNELS
                )
    return read


def _tables(module: Module, context: Context) -> dict[int, Instruction]:
    """One for each set that has textures with dynamic samplers."""
    rows: dict[int, int] = {}
    for each in context.samplings:
        if each.row is not None:
            rows[each.texture[0]] = max(rows.get(each.texture[0], 0), each.row + 1)
    tables = {number: declare_table(module, count) for number, count in rows.items()}
    for number, table in tables.items():
        Slots(module, context).place(table, Origin(SAMPLER_STATES, number))
    return tables
