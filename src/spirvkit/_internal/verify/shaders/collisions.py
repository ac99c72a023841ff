"""Moving apart resources of different kinds that share a binding, as HLSL's b0, t0 and u0 do."""

from itertools import count

from spirvkit._internal.config.options import Binding as BindingSlot
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.reflection.describe import describe_descriptor
from spirvkit._internal.reflection.records import Descriptor, ImageInfo, Reflection
from spirvkit._internal.spec import enums
from spirvkit._internal.verify.inputs.bindings import COMBINABLE
from spirvkit._internal.verify.shaders.program import Program

_Key = tuple[int, int, str, ImageInfo | None]


def moved_apart(before: Program, after: Program) -> tuple[Program, Program, list[str]]:
    """Both modules with the same moves made, and a note if there were any."""
    declared = (*before.reflection.descriptors, *after.reflection.descriptors)
    free = count(max((each.binding for each in declared), default=0) + 1)
    moves = {key: next(free) for key in _colliding(before.reflection)}
    if not moves:
        return before, after, []
    listing = "; ".join(
        f"set {group} binding {old} ({kind}) to {new}" for (group, old, kind, _), new in moves.items()
    )
    return (
        _moved(before, moves),
        _moved(after, moves),
        [f"bindings collide, so both modules had these moved: {listing}"],
    )


def _key(descriptor: Descriptor) -> _Key:
    return descriptor.set, descriptor.binding, descriptor.kind, descriptor.image


def _colliding(reflection: Reflection) -> dict[_Key, None]:
    colliding: dict[_Key, None] = {}
    for entry in reflection.entry_points:
        sharing: dict[BindingSlot, list[Descriptor]] = {}
        for descriptor in entry.descriptors:
            sharing.setdefault((descriptor.set, descriptor.binding), []).append(descriptor)
        for descriptors in sharing.values():
            kinds, images = {each.kind for each in descriptors}, {each.image for each in descriptors} - {None}
            if len(images) > 1 or (len(kinds) > 1 and not kinds <= COMBINABLE):
                colliding |= dict.fromkeys(map(_key, descriptors))
    return colliding


def _moved(program: Program, moves: dict[_Key, int]) -> Program:
    module = read(program.code)
    for variable in module.variables():
        if variable.has(enums.Decoration.Binding) and (key := _key(describe_descriptor(variable))) in moves:
            variable.decorate(enums.Decoration.Binding, moves[key])
    return Program(write(module))
