"""Which values get a statement and a name, and which are written where they are used.

A value with one use in its own block is folded into that use, unless that would move it past an access that
it depends on, make the line too long, or lose a name from the source. Pointers, handles and what is as short
as a name, such as `v.x` or `camera.view`, are repeated at each use.

    %a = OpLoad %x      %b = OpLoad %y                 let a = x;
    OpStore %x %b       OpStore %y %a          =>      x = y;  y = a;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import is_local, root_of
from spirvkit._internal.formats.wgsl.code.composites import is_splat, runs_of
from spirvkit._internal.formats.wgsl.code.textures import mentions_coordinate_twice
from spirvkit._internal.formats.wgsl.discards import is_discard
from spirvkit._internal.ir import constants, images
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.spec import effects, families, op
from spirvkit._internal.spec.enums import StorageClass

# The most operations and names in one expression. Browsers limit how deep it may be.
_READABLE_WEIGHT: Final = 18
_COMPACT_WEIGHT: Final = 32
_LIGHT: Final = 3  # naming this little shortens nothing
_NEVER: Final = 1 << 40  # a position after all others
_SHARED: Final = NO_TYPE  # stands for all buffers and images, which may overlap
_HANDLES: Final = (op.TypePointer, op.TypeImage, op.TypeSampler, op.TypeSampledImage)
_READ_ONLY: Final = (StorageClass.Uniform, StorageClass.Input, StorageClass.UniformConstant)


def mentions(user: Instruction) -> list[Instruction]:
    """The operands, each as often as the text will have it."""
    opcode = user.op
    if opcode == op.VectorShuffle:
        return [source for source, _ in runs_of(user)]
    if opcode == op.CompositeConstruct and is_splat(user):
        return user.operands[:1]
    if opcode == op.FMod or opcode == op.AtomicCompareExchange:
        return user.operands * 2
    if opcode in families.IMAGE_OPERATIONS and opcode in images.ACCESSES and mentions_coordinate_twice(user):
        return [*user.operands, user.operands[1]]
    return user.operands


def is_update(instruction: Instruction) -> bool:
    """Whether it copies a composite and changes a part, which takes a variable."""
    return instruction.op == op.CompositeInsert or instruction.op == op.VectorInsertDynamic


def writes_memory(function: Function, acting: set[Instruction]) -> bool:
    """Whether its caller can tell that it ran. `acting` is as for `Folding`."""
    for block in function.blocks:
        if is_discard(block.terminator):
            return True
        for each in block.body:
            if _acts(each, acting) and not (each.op == op.Store and is_local(root_of(each.pointer))):
                return True
    return False


def _acts(instruction: Instruction, acting: set[Instruction]) -> bool:
    if instruction.op == op.FunctionCall:
        return instruction.operands[0] in acting
    return not effects.only_computes(instruction.op) or (instruction.op == op.Load and instruction in acting)


class Folding:
    """`acting` has the functions that write memory, and the loads that are barriers too."""

    def __init__(self, function: Function, acting: set[Instruction], is_compact: bool) -> None:
        self.inlined: set[Instruction] = set()
        self.counts: dict[Instruction, int] = {}  # of mentions
        self._acting = acting
        self._heaviest = _COMPACT_WEIGHT if is_compact else _READABLE_WEIGHT
        self._apart: set[Instruction] = set()  # these may not be folded
        for block in function.blocks:
            for value in block.phi_inputs.values():
                self._count([value])
                self._apart.add(value)
        for block in reversed(function.blocks):
            self._count(block.terminator.operands)
            for each in reversed(block.body):
                if self.is_needed(each):
                    self._count(mentions(each))
        for block in reversed(function.blocks):
            self._cut_heavy(block)
            self._fold(block)

    def is_needed(self, instruction: Instruction) -> bool:
        return instruction in self.counts or _acts(instruction, self._acting)

    def _count(self, values: list[Instruction]) -> None:
        for value in values:
            self.counts[value] = self.counts.get(value, 0) + 1

    def _cut_heavy(self, block: Block) -> None:
        weights: dict[Instruction, int] = {}
        for each in block.body:
            operands = mentions(each)
            weight = 1
            for part in operands:
                weight += _borne(each, part, weights)
            if weight > self._heaviest:
                heavy = [(_borne(each, part, weights), -place) for place, part in enumerate(operands)]
                for own, place in sorted(heavy, reverse=True):
                    if weight > self._heaviest and own > _LIGHT:
                        self._apart.add(operands[-place])
                        weight -= own - 1
            if self.counts.get(each) == 1:
                is_silent = each.op == op.Load or each.op == op.CompositeExtract or each.type.op in _HANDLES
                weights[each] = weight - int(is_silent)

    def _fold(self, block: Block) -> None:
        body = block.body
        users = dict.fromkeys(block.terminator.operands, block.terminator)
        deadlines = {block.terminator: len(body)}  # where the operands of each instruction are evaluated
        accesses = _Accesses()
        for position in range(len(body) - 1, -1, -1):
            each = body[position]
            if not self.is_needed(each):
                continue
            acts = _acts(each, self._acting)
            user = users.get(each)
            deadline = position
            if (
                user is not None
                and self._may_fold(each, user)
                and accesses.allow(each, acts, deadlines[user])
            ):
                self.inlined.add(each)
                deadline = position if acts else deadlines[user]
            elif not acts and self._is_repeatable(each):
                self.inlined.add(each)
                self._apart.update(each.operands)
            deadlines[each] = deadline
            accesses.note(each, acts, position)
            for operand in mentions(each):
                users[operand] = each

    def _may_fold(self, value: Instruction, user: Instruction) -> bool:
        if self.counts[value] > 1 or value in self._apart:
            return False
        if is_update(value) or value.op == op.AtomicCompareExchange:
            return False
        return not value.name or user.op == op.ReturnValue or user.op == op.Store or user.name == value.name

    def _is_repeatable(self, value: Instruction) -> bool:
        if value.type.op in _HANDLES:
            return True
        if value.name:
            return False
        if value.op == op.CompositeExtract or (value.op == op.VectorShuffle and len(mentions(value)) == 1):
            whole = mentions(value)[0]
            is_named = whole.op == op.Phi or whole.op == op.FunctionParameter or bool(whole.name)
            return is_named or self.counts[whole] > 1 or _is_fixed_load(whole)
        return _is_fixed_load(value)


def _borne(user: Instruction, part: Instruction, weights: dict[Instruction, int]) -> int:
    """A value with a name is folded into the next value of that name, and weighs on it."""
    return weights.get(part, 1) if not part.name or part.name == user.name else 1


def _is_fixed_load(load: Instruction) -> bool:
    """Whether it reads one place, which never changes."""
    if load.op != op.Load or load.pointer.type.storage_class not in _READ_ONLY:
        return False
    pointer = load.pointer
    while effects.is_access_chain(pointer.op):
        if not all(constants.is_scalar(each) for each in pointer.indices):
            return False
        pointer = pointer.pointer
    return True


class _Accesses:
    """Where memory is next touched, as a block is gone through from its end."""

    def __init__(self) -> None:
        self._any = _NEVER
        self._any_write = _NEVER
        self._unknown_write = _NEVER
        self._writes: dict[Instruction, int] = {}

    def allow(self, value: Instruction, acts: bool, deadline: int) -> bool:
        """Whether a value is the same, and does the same, if it is computed as late as that."""
        if acts:
            return self._any >= deadline
        if not _is_changeable(value):
            return True
        if value.op == op.FunctionCall:
            return self._any_write >= deadline
        is_read = value.op == op.Load or value.op == op.ImageRead
        return self._unknown_write >= deadline and not (
            is_read and self._writes.get(_memory_of(value), _NEVER) < deadline
        )

    def note(self, instruction: Instruction, acts: bool, position: int) -> None:
        if acts or _is_changeable(instruction):
            self._any = position
        if acts:
            self._any_write = position
            if instruction.op == op.Store or instruction.op == op.ImageWrite:
                self._writes[_memory_of(instruction)] = position
            else:
                self._unknown_write = position


def _is_changeable(value: Instruction) -> bool:
    if value.op == op.Load:
        return value.pointer.type.storage_class not in _READ_ONLY
    return not effects.is_pure(value.op)


def _memory_of(access: Instruction) -> Instruction:
    target = access.operands[0]
    if target.type.op != op.TypePointer or target.type.storage_class == StorageClass.StorageBuffer:
        return _SHARED
    return root_of(target)
