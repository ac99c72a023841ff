"""The bounds of indices into arrays, vectors and matrices. An index counts as unsigned."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.pointers import is_pointer_chain, locate, steps
from spirvkit._internal.analysis.ranges import Ranges
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Instruction, diagnose
from spirvkit._internal.passes.legalize.bounds.policies import Policy
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, StorageClass

INDEXING: Final = frozenset(
    [
        *(op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain, op.InBoundsPtrAccessChain),
        *(op.VectorExtractDynamic, op.VectorInsertDynamic),
        *(op.UntypedAccessChainKHR, op.UntypedInBoundsAccessChainKHR),
        *(op.UntypedPtrAccessChainKHR, op.UntypedInBoundsPtrAccessChainKHR),
    ]
)


class IndexGuard:
    def __init__(self, builder: Builder, ranges: Ranges, policy: Policy, context: Context) -> None:
        self._builder = builder
        self._ranges = ranges
        self._policy = policy
        self._context = context

    def guard(self, user: Instruction, home: Block) -> None:
        """`home` is the block that `user` stood in when the ranges were found."""
        operands = user.operands
        if user.op == op.VectorExtractDynamic or user.op == op.VectorInsertDynamic:
            self._confine(user, len(operands) - 1, operands[0].type, home)
        elif user.type.op != op.TypePointer:
            self._leave(user, "an untyped pointer")
        else:
            first = 1 + is_pointer_chain(user.op)
            if first > 1 and constants.splat_bits(operands[1]) != 0:
                self._leave(user, "pointer arithmetic")
            for position, (held, _) in enumerate(steps(user.pointer.type.pointee, operands[first:]), first):
                if held.op != op.TypeStruct:
                    self._confine(user, position, held, home)

    def _confine(self, user: Instruction, position: int, held: Instruction, home: Block) -> None:
        index = user.operands[position]
        known = self._ranges.at(index, home)
        if (known.high < max(types.part_count(held), 1) and not known.may_be_negative()) or _is_own_vertex(
            index, user
        ):
            return
        count = self._count(user, position, held)
        if count is not None:
            width = max(index.type.width, count.type.width, 32)
            at, end = Code(self._builder).values([self._builder.unsigned(x, width) for x in (index, count)])
            safe = self._policy(at, end, ("index", "len")).instruction
            if safe is not index and not constants.is_scalar(safe) and index.has(Decoration.NonUniform):
                safe.decorate(Decoration.NonUniform)
            user.operands[position] = safe

    def _count(self, user: Instruction, position: int, held: Instruction) -> Instruction | None:
        builder, module = self._builder, self._builder.module
        if held.op == op.TypeArray:
            return held.length
        if types.part_count(held) != types.UNKNOWN:
            return module.uint(types.part_count(held))
        if held.op != op.TypeRuntimeArray:
            return self._leave(user, "a cooperative matrix or vector")
        if is_address(user.pointer.type):
            return self._leave(user, "an unsized array behind a buffer address")
        base = locate(module, user.pointer)
        path = base.indices + user.operands[1 + is_pointer_chain(user.op) : position]
        if path:  # the last step picks the array, as a member of its block
            block = builder.access(base.variable, path[:-1])
            if user.has(Decoration.NonUniform) and path[:-1]:
                block.decorate(Decoration.NonUniform)
            return builder.emit(op.ArrayLength, module.uint_type(), [block], (path[-1].bits,))
        if not base.variable.has(Decoration.Binding):
            return self._leave(user, "an unsized array that a variable pointer leads to")
        options = self._context.options
        size = options.array_sizes.get(slot_of(base.variable), options.array_size)
        if size is not None:
            return module.uint(size)
        way = "in the source" if self._context.target.has_descriptor_arrays else "with --array-size"
        return self._leave(user, "an unsized array of descriptors", f"give its length {way}")

    def _leave(
        self, user: Instruction, construct: str, advice: str = "check it in the source"
    ) -> Instruction | None:
        message = f"this index cannot be guarded, since the shader cannot know the bounds of {construct}"
        self._context.differs(diagnose("unchecked-index", user, message, advice))
        return None


def _is_own_vertex(index: Instruction, user: Instruction) -> bool:
    """A control shader may write its vertices only at this very index, which their number bounds."""
    if index.op != op.Load or index.pointer.decoration_value(Decoration.BuiltIn) != BuiltIn.InvocationId:
        return False
    base = user.pointer
    is_output = base.op == op.Variable and base.storage_class == StorageClass.Output
    return is_output and user.operands[1] is index and not base.has(Decoration.Patch)
