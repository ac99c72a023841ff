"""How to make a pointer or handle again, anywhere in its function.

A recipe is a small expression over variables, with a slot for each index that is not part of it. So
`&lights[i].color` and `&lights[3].color` share a recipe, and differ in what fills its slot.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from spirvkit._internal.analysis.layout import array_stride
from spirvkit._internal.analysis.pointers import is_handle, is_pointer_chain
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Instruction, diagnose
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_FREELY_INDEXED: Final = (
    *(StorageClass.Function, StorageClass.Private, StorageClass.Workgroup),
    *(StorageClass.StorageBuffer, StorageClass.Uniform),
)


def obstacle(place: Instruction, reason: str) -> UnsupportedError:
    message = f"this pointer or handle is not legal as it stands, and cannot be rewritten, since {reason}"
    return UnsupportedError(diagnose("unresolved-reference", place, message, "name one variable at each use"))


class Slot(NamedTuple):
    """An index that all invocations must agree on keeps its `source`, and so a slot of its own."""

    source: Instruction | None = None


class Recipe(NamedTuple):
    """A pointer is an `AccessChain` of a root and its steps, if any. Other recipes start with a recipe.

    A pointer that is stepped by bytes, as no index could, is a `PtrAccessChain` of its recipe, the distance,
    and the pointer type that has the stride. It may be the root of further steps.
    """

    op: int
    type: Instruction  # of the handle, or of what the pointer leads to
    parts: tuple[Recipe | Slot | Instruction, ...]

    @property
    def root(self) -> Instruction:
        """Of a pointer."""
        root = self.parts[0]
        while isinstance(root, Recipe):
            root = root.parts[0]
        assert isinstance(root, Instruction)
        return root

    @property
    def is_stepped(self) -> bool:
        """Whether a pointer is stepped by bytes on its way."""
        return self.op == op.PtrAccessChain or (
            self.op == op.AccessChain and isinstance(self.parts[0], Recipe)
        )

    def roots(self) -> list[Instruction]:
        inner = [each for each in self.parts if isinstance(each, Recipe)]
        return [root for each in inner for root in each.roots()] if inner or self is NULL else [self.root]

    def slot_count(self) -> int:
        return sum(
            [each.slot_count() if isinstance(each, Recipe) else isinstance(each, Slot) for each in self.parts]
        )

    def containers(self) -> list[Instruction]:
        """Of a pointer: the type that each step picks a part of."""
        found: list[Instruction] = []
        start = self.parts[0]
        held = start.type if isinstance(start, Recipe) else self.root.type.pointee
        for step in self.parts[1:]:
            found.append(held)
            held = types.part_type(held, step.bits if isinstance(step, Instruction) else 0)
        return found


NULL: Final = Recipe(op.ConstantNull, NO_TYPE, ())


def as_it_is(value: Instruction) -> Recipe:
    """For a variable, a parameter, or anything else that is not looked into."""
    if value.type.op == op.TypePointer:
        return Recipe(op.AccessChain, value.type.pointee, (value,))
    return Recipe(op.CopyObject, value.type, (value,))


def bases(instruction: Instruction) -> list[Instruction]:
    """The references that this one is derived from; none if it comes about in another way."""
    opcode = instruction.op
    if opcode == op.SampledImage:
        return instruction.operands
    is_step = effects.is_access_chain(opcode) or is_pointer_chain(opcode)
    return (
        [instruction.pointer] if is_step or opcode in (op.CopyObject, op.Image, op.ImageTexelPointer) else []
    )


def derive(instruction: Instruction, of: list[Recipe]) -> tuple[Recipe, list[Instruction]]:
    """The recipe of a derived reference or a loaded handle, and what fills the slots that it adds."""
    opcode = instruction.op
    if opcode == op.CopyObject or NULL in of:
        return NULL if NULL in of else of[0], []
    if effects.is_access_chain(opcode):
        return _indexed(of[0], instruction.indices)
    if is_pointer_chain(opcode):
        if distance_of(instruction) is None or steps_last_slot(instruction, of[0]):
            return _indexed(of[0], instruction.indices[1:])
        recipe, fillers = _indexed(_stepped(instruction, of[0]), instruction.indices[1:])
        return recipe, [instruction.indices[0], *fillers]
    if opcode != op.ImageTexelPointer:
        return Recipe(opcode, instruction.type, tuple(of)), []
    if is_handle(instruction.pointer.type) and of[0].op != op.Load:
        raise obstacle(instruction, "an atomic needs the image's variable")
    image = of[0].parts[0] if of[0].op == op.Load else of[0]
    return Recipe(opcode, instruction.type, (image, Slot(), Slot())), instruction.indices


def _indexed(base: Recipe, indices: list[Instruction]) -> tuple[Recipe, list[Instruction]]:
    if not indices:
        return base, []
    steps: list[Slot | Instruction] = []
    fillers: list[Instruction] = []
    held = base.type
    for index in indices:
        is_free = base.root.type.storage_class in _FREELY_INDEXED and not _picks_buffer(held)
        if held.op == op.TypeStruct or (constants.is_scalar(index) and not is_free):
            steps.append(index)
        else:
            steps.append(Slot(None if is_free else index))
            fillers.append(index)
        held = types.indexed_type(held, [index])
    start = (base,) if base.op == op.PtrAccessChain else base.parts
    return Recipe(op.AccessChain, held, (*start, *steps)), fillers


def _picks_buffer(indexed: Instruction) -> bool:
    block = types.without_arrays(indexed)
    return block.has(Decoration.Block) or block.has(Decoration.BufferBlock)


def distance_of(chain: Instruction) -> Instruction | None:
    """How many elements a pointer chain moves its base by; None if it does not."""
    if not is_pointer_chain(chain.op) or constants.splat_bits(chain.indices[0]) == 0:
        return None
    return chain.indices[0]


def steps_last_slot(chain: Instruction, base: Recipe) -> bool:
    """Whether a pointer chain moves its base just as adding to the base's last slot would."""
    if base.op == op.PtrAccessChain:
        return base.parts[-1] is chain.pointer.type
    if base is NULL or base.parts[-1] != Slot() or not types.is_array(base.containers()[-1]):
        return False
    return len({array_stride(base.containers()[-1]), array_stride(chain.pointer.type)} - {None}) < 2


def _stepped(chain: Instruction, base: Recipe) -> Recipe:
    strided = chain.pointer.type
    is_in_block = len(base.parts) > 1 and not _picks_buffer(base.type)
    has_bytes = strided.storage_class == StorageClass.StorageBuffer and array_stride(strided) is not None
    if not (is_in_block and has_bytes) or base.op == op.PtrAccessChain:
        raise stray_step(chain)
    return Recipe(op.PtrAccessChain, base.type, (base, Slot(), strided))


def stray_step(chain: Instruction) -> UnsupportedError:
    return obstacle(chain, "it steps a pointer that is not to an element of an array with that stride")


def follow(
    builder: Builder, recipe: Recipe, fillers: Iterator[Instruction], is_non_uniform: bool
) -> Instruction:
    """Emit the reference."""
    operands: list[Instruction] = []
    for part in recipe.parts:
        if isinstance(part, Recipe):
            operands.append(follow(builder, part, fillers, is_non_uniform))
        else:
            operands.append(next(fillers) if isinstance(part, Slot) else part.resolved())
    if recipe.op in (op.AccessChain, op.CopyObject) and len(operands) == 1:
        return operands[0]
    if recipe.op == op.AccessChain:
        reference = builder.access(operands[0], operands[1:])
    elif recipe.op == op.PtrAccessChain:
        base, distance, strided = operands
        reference = builder.emit(
            recipe.op, strided, [builder.emit(op.AccessChain, strided, [base]), distance]
        )
    else:
        reference = builder.emit(recipe.op, recipe.type, operands)
    if is_non_uniform:
        reference.decorate(Decoration.NonUniform)
    return reference
