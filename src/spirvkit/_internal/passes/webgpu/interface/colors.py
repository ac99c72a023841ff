"""Give each color output four lanes, so that it suits an attachment of any format.

Vulkan leaves the channels that a shader does not write undefined, and WebGPU refuses the pipeline. They are
now zero, and alpha is one. Each location must already be one variable.

    layout(location = 0) out vec3 color;     =>     layout(location = 0) out vec4 wide;  vec3 color;
                                                    ...  wide = vec4(color, 1);
"""

from __future__ import annotations

from spirvkit._internal.base.hints import Final
from spirvkit._internal.context import Context
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.emit import epilogues, vector
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec.enums import Decoration, ExecutionModel, StorageClass

_CHANNELS: Final = 4


def widen_colors(module: Module, context: Context) -> bool:
    others = [each for each in module.entry_points if each.model != ExecutionModel.Fragment]
    shared = {variable for each in others for variable in each.interface}
    widened: dict[Instruction, Instruction] = {}
    for entry_point in module.entry_points:
        for color in entry_point.interface.copy():
            if _is_narrow_color(color) and color not in shared:
                if color not in widened:
                    widened[color] = _wide_twin(module, color)
                entry_point.interface.append(widened[color])
                for code in epilogues(module, entry_point.function):
                    rgb = code.place(color).load().resized(_CHANNELS - 1)
                    code.place(widened[color]).store(vector(*rgb, 1))
    make_private(module, list(widened))
    return len(widened) > 0


def _is_narrow_color(variable: Instruction) -> bool:
    is_color = variable.storage_class == StorageClass.Output and variable.has(Decoration.Location)
    return is_color and types.lanes(variable.type.pointee) < _CHANNELS


def _wide_twin(module: Module, color: Instruction) -> Instruction:
    held = module.vector_type(types.scalar_of(color.type.pointee), _CHANNELS)
    twin = module.variable(StorageClass.Output, held, color.name)
    twin.decorations = color.decorations
    return twin
