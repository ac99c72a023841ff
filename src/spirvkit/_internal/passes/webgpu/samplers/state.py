"""A sampler's state as the code sees it: constants, or a row of a table that the host fills."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvkit._internal.config.samplers import StatedSampler
from spirvkit._internal.emit import F32, Code, Place, Value, block_type, glsl, select
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.samplings import ADDRESS_MODES, ROW
from spirvkit._internal.spec.enums import StorageClass

Known = bool | Value  # now, or when the shader runs

_LANES: Final = 4
_VECTORS: Final = len(ROW) // _LANES  # in a row
_VECTOR_BYTES: Final = 16


def either(condition: Known, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
    if isinstance(condition, bool):
        return if_true() if condition else if_false()
    return select(condition, if_true(), if_false())


class State:
    """As the options state it. `border` is a whole texel, and is on all axes."""

    def __init__(self, code: Code, stated: StatedSampler, border: tuple[float, ...] | None) -> None:
        self._stated = stated
        self.border = None if border is None else code.value(border, F32)
        self.bias = code.value(stated.lod_bias, F32) if stated.lod_bias else None

    def is_linear(self, level: Value | None) -> Known:
        """At a level of detail; None is for magnification."""
        return self._stated.filter == "linear"

    def blends_levels(self) -> Known:
        return self._stated.mipmap_filter == "linear"

    def has_mode(self, mode: str, axes: int) -> Known:
        return mode == "clamp-to-border"

    def clamped_level(self, level: Value) -> Value:
        return level

    def clamped_reference(self, reference: Value) -> Value:
        return reference


class DynamicState(State):
    def __init__(self, code: Code, table: Instruction, row: int) -> None:
        vectors: Place = code.place(table)[0]
        self._row = [vectors[row * _VECTORS + each].load() for each in range(_VECTORS)]
        self.border = self._field("border_r", _LANES)
        self.bias = self._field("lod_bias")

    def is_linear(self, level: Value | None) -> Known:
        magnifying = self._field("mag_linear")
        return (
            magnifying if level is None else select(level > 0, self._field("min_linear"), magnifying)
        ) != 0

    def blends_levels(self) -> Known:
        return self._field("mipmap_linear") != 0

    def has_mode(self, mode: str, axes: int) -> Known:
        return self._field("address_u", axes) == ADDRESS_MODES.index(mode)

    def clamped_level(self, level: Value) -> Value:
        return glsl.clamp(level, self._field("lod_min"), self._field("lod_max"))

    def clamped_reference(self, reference: Value) -> Value:
        return select(self._field("clamps_reference") != 0, glsl.clamp(reference, 0, 1), reference)

    def _field(self, name: str, lanes: int = 1) -> Value:
        which, lane = divmod(ROW.index(name), _LANES)
        return self._row[which][lane : lane + lanes]


def declare_table(module: Module, rows: int) -> Instruction:
    vectors = module.array_type(
        module.vector_type(module.float_type(), _LANES), rows * _VECTORS, _VECTOR_BYTES
    )
    block = block_type(module, "SamplerStates", {"rows": vectors})
    return module.variable(StorageClass.Uniform, block, "sampler_states")
