"""Pack the scalars and vectors that pass between two stages into fewer locations. No code changes.

    layout(location = 0) out vec3 normal;       =>      layout(location = 0) out vec3 normal;
    layout(location = 1) out float fog;                 layout(location = 0, component = 3) out float fog;

Those that share a location must have the same type of number and the same interpolation.
"""

from __future__ import annotations

import itertools
from typing import Final

from spirvkit._internal.analysis.stage_variables import INTERPOLATION
from spirvkit._internal.context import Program
from spirvkit._internal.ir import types
from spirvkit._internal.passes.across_stages.boundaries import Side, Varying, boundaries, sides
from spirvkit._internal.passes.across_stages.varyings import is_captured
from spirvkit._internal.spec.enums import Decoration

_RATES: Final = (Decoration.Patch, Decoration.PerPrimitiveEXT, Decoration.PerVertexKHR)
_COMPONENTS: Final = 4


def pack_varyings(program: Program) -> bool:
    return sum([_pack(*sides(*pair)) for pair in boundaries(program)]) > 0


def _pack(outputs: Side, inputs: Side) -> bool:
    pairs = _movable(outputs, inputs)
    moving = {each for pair in pairs for each in pair}
    taken = {cell[0] for side in (outputs, inputs) for cell, each in side.at.items() if each not in moving}
    free = (location for location in itertools.count() if location not in taken)
    filled: dict[object, dict[int, int]] = {}  # for each kind, the components in use at each location
    changed = False
    for output, wanted in sorted(pairs, key=lambda pair: (-len(pair[0].cells), min(pair[0].cells))):
        kind = (
            types.scalar_of(output.type),
            types.scalar_of(wanted.type),
            *map(wanted.has, INTERPOLATION + _RATES),
        )
        locations, lanes = filled.setdefault(kind, {}), len(output.cells)
        roomy = [each for each, count in locations.items() if count + lanes <= _COMPONENTS]
        location = roomy[0] if roomy else next(free)
        component = locations.get(location, 0)
        locations[location] = component + lanes
        changed = changed or min(output.cells) != (location, component)
        for variable in (output.variable, wanted.variable):
            variable.decorate(Decoration.Location, location)
            variable.undecorate(Decoration.Component)
            if component:
                variable.decorate(Decoration.Component, component)
    return changed


def _movable(outputs: Side, inputs: Side) -> list[tuple[Varying, Varying]]:
    """The plain outputs that feed one plain input each, from their first lane."""
    pairs: list[tuple[Varying, Varying]] = []
    for output in outputs.varyings:
        readers = {inputs.at[cell] for cell in output.cells if cell in inputs.at}
        wanted = inputs.at.get(min(output.cells))
        is_plain = wanted is not None and wanted.is_plain() and output.is_plain() and not is_captured(output)
        if (
            wanted is not None
            and is_plain
            and len(readers) == 1
            and wanted.cells.keys() <= output.cells.keys()
        ):
            pairs.append((output, wanted))
    return pairs
