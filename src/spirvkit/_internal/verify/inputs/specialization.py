"""The settings of specialization constants under which a pair is run."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from spirvkit._internal.analysis.spec_defaults import spec_number
from spirvkit._internal.options import SpecValue
from spirvkit._internal.reflection.records import SpecConstant
from spirvkit._internal.verify.inputs.blocks import dtype_of
from spirvkit._internal.verify.run.job import Specialization

Setting = tuple[Specialization, ...]

_VARIATIONS = 3


def settings(
    constants: Sequence[SpecConstant],
    given: Mapping[int, SpecValue],
    fixed: Collection[int],
    steering: Collection[int] = (),
) -> list[Setting]:
    """First the defaults, then variations of all that are neither `given` nor `fixed`.

    Those that are `steering` are never 0, since one may be the step of a loop.
    """
    by_id = {constant.id: constant for constant in constants}
    pinned = tuple(
        _set(each, spec_number(id, given[id], each.type.kind == "float"))
        for id, each in sorted(by_id.items())
        if id in given
    )
    free = [each for id, each in sorted(by_id.items()) if id not in given and id not in fixed]
    variations = [
        tuple(
            _set(each, _vary(each, variation, index, int(each.id in steering)))
            for index, each in enumerate(free)
        )
        for variation in range(_VARIATIONS)
    ]
    defaults = tuple(_set(each, each.default) for each in free)
    return [pinned, *(pinned + each for each in dict.fromkeys(variations) if each != defaults)]


def _set(constant: SpecConstant, value: int | float) -> Specialization:
    if constant.type.kind == "bool":
        return Specialization(constant.id, "I", int(bool(value)))
    dtype = np.dtype(dtype_of(constant.type))
    # Through the bits, so that -1 and 0xFFFFFFFF both suit either signedness.
    number = np.array(value, dtype) if dtype.kind == "f" else np.array(int(value) % 2**64, "u8").astype(dtype)
    return Specialization(constant.id, dtype.char, number.item())


def _vary(constant: SpecConstant, variation: int, index: int, least: int) -> int | float:
    """Integers mostly choose among a few modes or count something, so they stay small."""
    if constant.type.kind == "bool":
        return bool(constant.default) != (variation == 0 or (variation + index) % 2 == 0)
    if constant.type.kind == "float":
        return (constant.default or 1.0) * (0.5, 0.75, 0.25)[variation]
    others = [value for value in range(least, least + _VARIATIONS + 1) if value != constant.default]
    return others[(variation + index) % _VARIATIONS]
