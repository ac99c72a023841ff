"""Make each location of a stage's inputs and outputs one scalar or vector variable.

A struct, array or matrix becomes a private variable, which is copied from the new inputs at the start and
to the new outputs at the end. Variables that share a location by `Component` are packed the same way.

    layout(location = 2) in mat2 m;     =>     layout(location = 2) in vec2 m_2;
                                               layout(location = 3) in vec2 m_3;
                                               mat2 m;  ...  m[0] = m_2;  m[1] = m_3;
"""

from __future__ import annotations

from spirvkit._internal.analysis.stage_variables import INTERPOLATION, MOST_LOCATIONS
from spirvkit._internal.base.hints import Final
from spirvkit._internal.check.webgpu.refusal import first_use, refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.emit import Place, Value, epilogues, prologue, vector
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Decoration, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, op
from spirvkit._internal.spec.enums import StorageClass

_COMPONENTS: Final = 4  # of one location
_INHERITED: Final = (*INTERPOLATION, enums.Decoration.Index)


def flatten_stage_variables(module: Module, context: Context) -> bool:
    located = [each for each in module.variables() if each.has(enums.Decoration.Location)]
    if not any(each.has(enums.Decoration.Component) for each in located):
        located = [each for each in located if not types.is_scalar(types.scalar_of(each.type.pointee))]
    if not located:
        return False
    pieces = {each: _pieces_of(module, each) for each in located}
    for entry_point in module.entry_points:
        locations: dict[tuple[int, int, int], list[_Piece]] = {}
        for variable in entry_point.interface:
            index = variable.decoration_value(enums.Decoration.Index) or 0
            for piece in pieces.get(variable, []):
                locations.setdefault((variable.storage_class, piece.location, index), []).append(piece)
        _connect(module, entry_point, list(locations.values()))
    make_private(module, located)
    buffers = {each.type.pointee for each in module.variables() if each.storage_class != StorageClass.Private}
    for variable in located:
        held = types.without_arrays(variable.type.pointee)
        if held.op == op.TypeStruct and held not in buffers:
            held.decorations = ()
    return True


class _Piece:
    """The scalar or vector at `path` in a variable."""

    def __init__(
        self, variable: Instruction, path: list[Instruction], location: int, decorations: list[Decoration]
    ) -> None:
        self.variable = variable
        self.path = path
        self.type = types.indexed_type(variable.type.pointee, path)
        self.location = location
        self.component = variable.decoration_value(enums.Decoration.Component) or 0
        self.decorations = decorations


def _pieces_of(module: Module, variable: Instruction) -> list[_Piece]:
    start = variable.decoration_value(enums.Decoration.Location) or 0
    pieces: list[_Piece] = []
    pending: list[tuple[Instruction, list[Instruction], list[Decoration]]] = [
        (variable.type.pointee, [], [each for each in variable.decorations if each.kind in _INHERITED])
    ]
    while pending:
        held, path, decorations = pending.pop()
        if types.is_scalar(types.scalar_of(held)):
            pieces.append(_Piece(variable, path, start + len(pieces), decorations))
            continue
        if len(pieces) + len(pending) + types.part_count(held) > MOST_LOCATIONS:
            raise refusal(
                "too-many-locations",
                first_use(module, variable),
                "room for so many locations",
                "use a storage buffer",
            )
        for index in range(types.part_count(held) - 1, -1, -1):
            own = [
                each.on_member(WHOLE)
                for each in held.decorations
                if each.member == index and each.kind in _INHERITED
            ]
            pending.append((types.part_type(held, index), [*path, module.uint(index)], decorations + own))
    return pieces


def _connect(module: Module, entry_point: EntryPoint, locations: list[list[_Piece]]) -> None:
    endings = list(epilogues(module, entry_point.function))
    with prologue(module, entry_point.function) as start:
        for pieces in locations:
            variable = _variable_for(module, pieces)
            entry_point.interface.append(variable)
            if variable.storage_class == StorageClass.Input:
                _unpack(start.place(variable).load(), pieces)
            else:
                for code in endings:
                    _pack(code.place(variable), pieces)


def _variable_for(module: Module, pieces: list[_Piece]) -> Instruction:
    first = pieces[0]
    lanes = max([each.component + types.lanes(each.type) for each in pieces])
    if lanes > _COMPONENTS:
        raise refusal(
            "too-many-components",
            first_use(module, first.variable),
            "locations of more than four components",
            "use two",
        )
    name = f"{first.variable.name}_{first.location}" if first.variable.name else None
    variable = module.variable(
        first.variable.storage_class, module.vector_type(types.scalar_of(first.type), lanes), name
    )
    variable.decorations = tuple({each.kind: each for each in first.decorations}.values())
    variable.decorate(enums.Decoration.Location, first.location)
    return variable


def _unpack(whole: Value, pieces: list[_Piece]) -> None:
    for piece in pieces:
        lanes = types.lanes(piece.type)
        value = whole if lanes == whole.lanes else vector(*list(whole)[piece.component :][:lanes])
        whole.code.place(piece.variable, *piece.path).pinned().store(value.bitcast(piece.type))


def _pack(output: Place, pieces: list[_Piece]) -> None:
    values = [output.code.place(each.variable, *each.path).load() for each in pieces]
    if values[0].type is not output.type:
        scalar = types.scalar_of(output.type)
        lanes = [output.code.value(0, scalar)] * types.lanes(output.type)
        for piece, value in zip(pieces, values, strict=True):
            for offset, lane in enumerate(value):
                lanes[piece.component + offset] = lane.bitcast(scalar)
        values = [vector(*lanes)]
    output.store(values[0])
