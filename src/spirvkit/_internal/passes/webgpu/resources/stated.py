"""What the options say of the descriptor that feeds a variable."""

from __future__ import annotations

from spirvkit._internal.config.samplers import StatedSampler, StatedTexture, stated_sampler, stated_texture
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.webgpu.resources.slots import origin_of
from spirvkit._internal.report.samplings import Element


def element_of(variable: Instruction, context: Context) -> Element:
    origin = origin_of(variable, context)
    return origin.set, origin.binding, origin.element


def of_sampler(variable: Instruction, context: Context) -> StatedSampler:
    options = context.options
    return stated_sampler(options.samplers.get(element_of(variable, context)[:2], options.sampler))


def of_texture(variable: Instruction, context: Context) -> StatedTexture:
    return stated_texture(context.options.textures.get(element_of(variable, context)[:2]))
