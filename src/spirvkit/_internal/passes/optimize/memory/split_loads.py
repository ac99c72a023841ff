"""Load only the members that are read of a struct or an array in a buffer, if they are few.

The new loads stand where the old one did, so they see the same memory.

    %s = OpLoad %Scene %buffer                  =>      %p = OpAccessChain %ptr %buffer %uint_3 %uint_1
    %x = OpCompositeExtract %float %s 3 1               %x = OpLoad %float %p
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import layout, memory
from spirvkit._internal.analysis.uses import users_among
from spirvkit._internal.context import Context
from spirvkit._internal.edit.non_uniform import forward
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op

_BUFFERS: Final = (
    enums.StorageClass.Uniform,
    enums.StorageClass.StorageBuffer,
    enums.StorageClass.PushConstant,
    enums.StorageClass.PhysicalStorageBuffer,
)
_MOST_READ_PERCENT: Final = 40  # of the bytes; a load and its chain are larger than an extract

Path = tuple[int, ...]


def split_loads(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    loading = [each for each in functions if module.is_shader and _has_candidate(each)]
    if not loading:
        return []
    splitter = _Splitter(module, context.is_for_size)
    return [each for each in loading if splitter.run(each)]


def _has_candidate(function: Function) -> bool:
    for block in function.blocks:
        for instruction in block.body:
            if _is_candidate(instruction):
                return True
    return False


def _is_candidate(load: Instruction) -> bool:
    if load.op != op.Load or not _is_aggregate(load.type):
        return False
    pointer_type = load.pointer.type
    return pointer_type.op == op.TypePointer and pointer_type.storage_class in _BUFFERS


def _is_aggregate(value_type: Instruction) -> bool:
    return value_type.op == op.TypeStruct or value_type.op == op.TypeArray


class _Part:
    """A member at some depth. Vectors and matrices are loaded whole."""

    def __init__(self, path: Path, part_type: Instruction, offset: int, size: int) -> None:
        self.path = path
        self.type = part_type
        self.offset = offset
        self.size = size
        self.readers: list[tuple[Instruction, Path]] = []  # values, and where in the part each lies


class _Splitter:
    def __init__(self, module: Module, is_for_size: bool) -> None:
        self.module = module
        self.is_for_size = is_for_size
        self.qualifiers = memory.Qualifiers(module)
        self.layouter = layout.Layouter()
        self._fixed: dict[Instruction, bool] = {}

    def run(self, function: Function) -> bool:
        instructions = function.instructions()
        users_of = users_among([function], [each for each in instructions if _is_aggregate(each.type)])
        plans: dict[Instruction, list[_Part]] = {}
        gone: set[Instruction] = set()
        for load in instructions:
            if _is_candidate(load) and self._may_split(load):
                steps: list[Instruction] = []
                parts = self._parts_read(load, users_of, steps)
                read = sum([each.size for each in parts])
                if parts and 100 * read <= _MOST_READ_PERCENT * (self.layouter.size(load.type) or 0):
                    plans[load] = parts
                    gone.update(steps)
        if not plans:
            return False
        builder = Builder(self.module, function)
        for block in function.blocks:
            body, block.body, builder.block = block.body, [], block
            for instruction in body:
                builder.location = builder.keep(instruction).location
                for part in plans.get(instruction, []):
                    _hand_over(self._load(builder, instruction, part), part)
        remove_instructions(function, gone)
        function.resolve()
        return True

    def _may_split(self, load: Instruction) -> bool:
        """Size is won by `dead-members` afterwards, which leaves what lies behind an address."""
        if self.is_for_size and layout.is_address(load.pointer.type):
            return False
        return not self.qualifiers.must_read(load) and self._is_fixed(load.type)

    def _is_fixed(self, whole: Instruction) -> bool:
        """Whether all offsets and lengths are known."""
        if whole not in self._fixed:
            arrays = [each for each in types.nested_types(whole) if types.is_array(each)]
            has_lengths = all(types.part_count(each) != types.UNKNOWN for each in arrays)
            self._fixed[whole] = has_lengths and self.layouter.size(whole) is not None
        return self._fixed[whole]

    def _parts_read(
        self, load: Instruction, users_of: dict[Instruction, list[Instruction]], steps: list[Instruction]
    ) -> list[_Part]:
        """`steps` gets the aggregates that are only taken apart further, the load among them."""
        parts: dict[Path, _Part] = {}
        values: list[tuple[Instruction, Path]] = [(load, ())]
        for value, path in values:
            readers = users_of.get(value, [])
            if _is_aggregate(value.type) and all(_only_picks(each) for each in readers):
                steps.append(value)
                values += [(each, path + each.literals) for each in readers]
            else:
                part = self._part_at(load.type, path)
                parts.setdefault(part.path, part).readers.append((value, path[len(part.path) :]))
        return list(parts.values())

    def _part_at(self, whole: Instruction, path: Path) -> _Part:
        current, matrix = whole, layout.NO_MATRIX
        offset = depth = 0
        while depth < len(path) and _is_aggregate(current):
            if current.op == op.TypeStruct:
                member = self.layouter.members(current)[path[depth]]
                offset, matrix = offset + (member.offset or 0), member.matrix
            else:
                offset += path[depth] * (layout.array_stride(current) or 0)
            current = types.part_type(current, path[depth])
            depth += 1
        return _Part(path[:depth], current, offset, self.layouter.size(current, matrix) or 0)

    def _load(self, builder: Builder, whole: Instruction, part: _Part) -> Instruction:
        pointer = builder.access(whole.pointer, [self.module.uint(index) for index in part.path])
        loaded = builder.load(pointer)
        for old, new in ((whole.pointer, pointer), (whole, loaded)):
            new.decorations = tuple([d for d in old.decorations if d.kind == enums.Decoration.NonUniform])
        loaded.literals = whole.literals
        if whole.mask & enums.MemoryAccess.Aligned:
            both = whole.literals[1] | part.offset
            loaded.literals = (whole.mask, both & -both)  # the largest power of two that divides both
        return loaded


def _only_picks(user: Instruction) -> bool:
    return user.op == op.CompositeExtract or user.op == op.CopyLogical or user.op == op.CopyObject


def _hand_over(loaded: Instruction, part: _Part) -> None:
    for value, rest in part.readers:
        if rest:
            value.become(op.CompositeExtract, [loaded], rest)
        elif value.type is loaded.type:
            forward(value, loaded)
        else:
            value.become(op.CopyLogical, [loaded])
