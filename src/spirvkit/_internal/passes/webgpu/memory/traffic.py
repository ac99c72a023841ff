"""What invocations can tell each other through memory, and so which fences and orders they could notice.

Sets of memories are the bits of MemorySemantics. An order only matters to an invocation that learns
something through a *signal*: an atomic operation whose result is used, or a coherent load of something
written that decides a branch.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.pointers import locate, root_of
from spirvkit._internal.analysis.uses import UseCounts
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import (
    Decoration,
    ImageOperands,
    MemoryAccess,
    MemoryModel,
    MemorySemantics,
    Scope,
    StorageClass,
)

SHARED: Final = MemorySemantics.WorkgroupMemory
BUFFERS: Final = MemorySemantics.UniformMemory
IMAGES: Final = MemorySemantics.ImageMemory
MEMORIES: Final = (SHARED, BUFFERS, IMAGES)
_ALL: Final = SHARED | BUFFERS | IMAGES
_SIGNAL: Final = 1  # beside the memories, in a set of accesses
_BY_CLASS: Final = {
    StorageClass.Workgroup: SHARED,
    StorageClass.StorageBuffer: BUFFERS,
    StorageClass.PhysicalStorageBuffer: BUFFERS,
}
_COHERENT: Final = (Decoration.Coherent, Decoration.Volatile)
_BEYOND_WORKGROUP: Final = (Scope.CrossDevice, Scope.Device, Scope.QueueFamily)


class Traffic:
    """`former_images` are the storage buffers that stand in for images."""

    def __init__(self, module: Module, former_images: set[Instruction]) -> None:
        self._former_images = former_images
        self._coherent = {each for each in module.variables() if _is_coherent(each, each.type.pointee)}
        self._has_coherent_addresses = any(
            _is_coherent(each, each.pointee) for each in module.globals if is_address(each)
        )
        self._has_coherent_images = any(
            each.storage_class == StorageClass.UniformConstant for each in self._coherent
        )
        if module.memory_model == MemoryModel.Vulkan:  # their accesses have lost the operands that would say
            self._coherent |= former_images
        self.written = 0
        self.stored = 0  # written without atomics
        public = 0  # accessed without atomics, in a way that other workgroups can see
        signals: dict[Instruction, int] = {}  # the memory of each; atomics count once for each pointer
        stored: set[tuple[Instruction, ...]] = set()
        tested: list[Instruction] = []
        for function in module.functions:
            used, deciding = UseCounts(function), _deciding(function)
            for each in function.instructions():
                memory = _memory_of(each)
                if each.op not in (op.Load, op.ImageRead, op.AtomicLoad):
                    self.written |= memory
                    self.stored |= 0 if effects.is_atomic(each.op) else memory
                if effects.is_atomic(each.op):
                    stored.add(_member_of(module, each))
                    signals.update({each.pointer: memory} if used[each] else {})
                elif memory and memory != SHARED and self._is_public(each):
                    public |= memory
                    if each.op == op.Store:
                        stored.add(_member_of(module, each))
                    elif each.op == op.Load and each in deciding:
                        tested.append(each)
        signals.update({each: BUFFERS for each in tested if _member_of(module, each) in stored})
        self.has_signals = len(signals) > 0
        # One signal may announce what another reads.
        self._atomic_data = _ALL if len(signals) > 1 else 0
        far_signals = len([each for each in signals.values() if each != SHARED])
        self._published = public | BUFFERS * (far_signals > 1) if far_signals else 0
        self.before: dict[Instruction, int] = {}  # what may be accessed between the last barrier and this
        self.after: dict[Instruction, int] = {}  # and between this and the next barrier
        entered = {each.function for each in module.entry_points}
        for function in module.functions:
            self._find_neighbours(function, 0 if function in entered else _ALL | _SIGNAL)

    def memories(self, semantics: Instruction) -> int:
        """Those that are written, of the ones that it names. Image memory is wherever the images are now."""
        named = semantics.bits | (BUFFERS if semantics.bits & IMAGES and self._former_images else 0)
        return named & self.written

    def reaches_other_workgroups(self, scope: Instruction, memories: int) -> bool:
        """Only coherent memory does, whatever the fences."""
        return scope.bits in _BEYOND_WORKGROUP and memories & self._published != 0

    def separates_accesses(self, fence: Instruction, memories: int) -> bool:
        """If not, a barrier before or after the fence can do its work."""
        ordered = memories | _SIGNAL
        return memories != 0 and self.before[fence] & ordered != 0 and self.after[fence] & ordered != 0

    def _is_public(self, access: Instruction) -> bool:
        if access.op == op.ImageRead or access.op == op.ImageWrite:
            return (
                self._has_coherent_images
                or ImageOperands.NonPrivateTexel in images.ImageAccess(access).options
            )
        root = root_of(access.pointer)
        if is_address(root.type) and (self._has_coherent_addresses or _is_coherent(root, root.type.pointee)):
            return True
        return root in self._coherent or access.mask & MemoryAccess.NonPrivatePointer != 0

    def _find_neighbours(self, function: Function, outside: int) -> None:
        blocks, predecessors = function.blocks, cfg.predecessors(function)
        forwards = {block: (block.body, block.targets) for block in blocks}
        backwards = {block: (block.body[::-1], predecessors[block.index]) for block in blocks}
        self._spread(forwards, dict.fromkeys(blocks[:1], outside), self.before)
        self._spread(backwards, {block: outside for block in blocks if not block.targets}, self.after)

    def _spread(
        self,
        graph: dict[Block, tuple[list[Instruction], list[Block]]],
        arriving: dict[Block, int],
        found: dict[Instruction, int],
    ) -> None:
        """A set only grows, so each block is seen again at most once for each bit."""
        pending = list(graph)
        while pending:
            block = pending.pop()
            (body, following), accessed = graph[block], arriving.get(block, 0)
            for each in body:
                if each.op == op.ControlBarrier or each.op == op.MemoryBarrier or effects.is_atomic(each.op):
                    found[each] = accessed
                accessed = 0 if is_workgroup_wait(each) else accessed | self._accesses(each)
            for other in following:
                if accessed & ~arriving.get(other, 0):
                    arriving[other] = arriving.get(other, 0) | accessed
                    pending.append(other)

    def _accesses(self, instruction: Instruction) -> int:
        if instruction.op == op.FunctionCall:
            return _ALL | _SIGNAL
        if effects.is_atomic(instruction.op):
            return _SIGNAL * self.has_signals | _memory_of(instruction) & self._atomic_data
        return _memory_of(instruction)


def is_workgroup_wait(instruction: Instruction) -> bool:
    return instruction.op == op.ControlBarrier and instruction.operands[0].bits == Scope.Workgroup


def _deciding(function: Function) -> set[Instruction]:
    """The values that the conditions of branches are computed from."""
    pending = [each for block in function.blocks if block.targets for each in block.terminator.operands]
    found = set(pending)
    while pending:
        value = pending.pop()
        news = [each for each in value.operands if each not in found and effects.is_pure(value.op)]
        found.update(news)
        pending += news
    return found


def _member_of(module: Module, access: Instruction) -> tuple[Instruction, ...]:
    place = locate(module, access.pointer)
    return () if is_address(place.variable.type) else (place.variable, *place.indices[:1])


def _memory_of(access: Instruction) -> int:
    if access.op == op.ImageRead or access.op == op.ImageWrite:
        return IMAGES
    if access.op != op.Load and access.op != op.Store and not effects.is_atomic(access.op):
        return 0
    memory = _BY_CLASS.get(access.pointer.type.storage_class, 0)
    return 0 if memory and root_of(access.pointer).has(Decoration.NonWritable) else memory


def _is_coherent(pointer: Instruction, held: Instruction) -> bool:
    holders = [pointer, *types.nested_types(held)]
    return any(each.kind in _COHERENT for holder in holders for each in holder.decorations)
