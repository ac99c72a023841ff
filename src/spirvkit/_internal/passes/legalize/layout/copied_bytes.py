"""Turn bytes that are only ever copied into the words that hold them.

OpenCL compilers pad a struct with bytes, and copy those with the struct. Nothing tells them from a real
`char name[12]`, so they are still copied, but need neither 8-bit storage nor atomics.

    %s = OpTypeStruct %uint %uchar_12 %float      =>     %s = OpTypeStruct %uint %uint_3 %float

All byte arrays of one length change together or not at all, and so do all single bytes.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.layout import round_up
from spirvkit._internal.analysis.pointers import steps
from spirvkit._internal.analysis.requirements import STORAGE_BY_WIDTH
from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.edit.removal import remove_if_unused
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer
from spirvkit._internal.passes.legalize.layout.padding import CARRIERS
from spirvkit._internal.passes.legalize.layout.words import WORD
from spirvkit._internal.spec import effects, families, op
from spirvkit._internal.spec.enums import Decoration

_SINGLE: Final = 0  # in place of the length of an array


def widen_copied_bytes(module: Module, buffers: list[Buffer]) -> bool:
    held = [part for buffer in buffers for part in types.nested_types(buffer.block)]
    wanted = {_length_of(each) for each in held if _is_byte(each) or _is_byte_array(each)}
    if not wanted:
        return False
    usage = _Usage(module)
    lengths = {each for each in wanted if each not in usage.computed and _owns_words(module, each)}
    arrays = [each for each in module.globals if _is_byte_array(each)]
    if any(_length_of(each) not in lengths for each in arrays):
        lengths.discard(_SINGLE)
    if not lengths:
        return False

    word = module.uint_type()
    stand_ins = {each: word for each in module.globals if _is_byte(each) and _SINGLE in lengths}
    for each in arrays:
        if _length_of(each) in lengths:
            count = round_up(_length_of(each), WORD) // WORD
            stand_ins[each] = module.array_type(word, count, WORD if layout.array_stride(each) else None)
    repeats = {each for each in usage.repeats if each.type in stand_ins}
    rewrite(module, repeats, _repeat_words)
    for function in module.functions:
        remove_if_unused(function, [each for each in function.instructions() if each in usage.taken])
    for each in module.globals:
        if each.op == op.ConstantComposite and each.type in stand_ins:
            each.become(op.ConstantNull, [])
    TypeConverter(module, stand_ins.get).convert_everywhere()
    return True


def _is_byte(value_type: Instruction) -> bool:
    return value_type.op == op.TypeInt and value_type.width == 8


def _is_byte_array(value_type: Instruction) -> bool:
    return types.is_array(value_type) and _is_byte(value_type.element)


def _length_of(byte_type: Instruction) -> int:
    return _SINGLE if _is_byte(byte_type) else types.part_count(byte_type)


def _repeat_words(builder: Builder, repeat: Instruction) -> Instruction:
    """The types are still those of bytes here, and are converted with all the others."""
    first = repeat.operands[0]
    count = round_up(len(repeat.operands), WORD) // WORD
    word = builder.module.uint_type()
    paths = [(*first.literals[:-1], index) for index in range(count)]
    repeat.operands = [builder.emit(op.CompositeExtract, word, [first.operand], each) for each in paths]
    return repeat


def _owns_words(module: Module, length: int) -> bool:
    """Whether such bytes start at a word wherever they have an offset, and nothing shares their last one."""
    is_ragged = length % WORD != 0 or length == _SINGLE
    declares_bytes = any(each in STORAGE_BY_WIDTH[8] for each in module.capabilities)
    if length == types.UNKNOWN or (is_ragged and declares_bytes):  # then a gap after them is to be left alone
        return False
    own = {
        each
        for each in module.globals
        if (_is_byte(each) or _is_byte_array(each)) and _length_of(each) == length
    }
    if any(layout.array_stride(each) not in (None, 1) for each in own):
        return False
    for holder in module.globals:
        if _is_byte_array(holder) or not effects.is_type(holder.op) or own.isdisjoint(_parts(holder)):
            continue
        if (
            holder.op == op.TypeVector
            or (layout.array_stride(holder) or 0) % WORD
            or layout.is_address(holder)
        ):
            return False
        if holder.op == op.TypeStruct:
            for member in layout.member_layouts(holder):
                if (member.offset or 0) % WORD and (is_ragged or not own.isdisjoint(_parts(member.type))):
                    return False
    return True


def _parts(value_type: Instruction) -> list[Instruction]:
    return types.nested_types(value_type.pointee if value_type.op == op.TypePointer else value_type)


class _Usage:
    """`computed` has the lengths whose bytes matter one by one. `repeats` rebuild an array byte by byte."""

    def __init__(self, module: Module) -> None:
        self.computed: set[int] = set()
        self.repeats: list[Instruction] = []
        code = module.globals.copy()
        for function in module.functions:
            code += function.instructions()
            if function.has(Decoration.LinkageAttributes):
                self._note_all([each.type for each in [function, *function.parameters]])
        extracts = [each for each in code if each.op == op.CompositeExtract]
        self.taken = taken = {each for each in extracts if _is_byte_array(_whole_of(each))}
        for each in code:
            if each.op == op.CompositeConstruct and _is_repeat(each, taken):
                self.repeats.append(each)
                continue
            if not effects.is_type(each.op) and not effects.is_debug(each.op):
                self.computed.update([_length_of(_whole_of(part)) for part in each.operands if part in taken])
                self._visit(each)
        for function in module.functions:
            passed = [value for block in function.blocks for value in block.phi_inputs.values()]
            self.computed.update([_length_of(_whole_of(each)) for each in passed if each in taken])

    def _visit(self, instruction: Instruction) -> None:
        opcode = instruction.op
        if opcode == op.CompositeExtract:
            return
        if opcode == op.AccessChain or opcode == op.InBoundsAccessChain:
            path = steps(instruction.pointer.type.pointee, instruction.indices)
            self._note([held for held, _ in path] + [each.type for each in instruction.indices])
        elif opcode == op.CompositeInsert:
            self._note([_whole_of(instruction)])
        elif opcode in families.CONSTRUCTORS:
            if _is_byte_array(instruction.type) and not _is_blank(instruction):
                self._note([instruction.type])
        elif opcode not in CARRIERS and opcode != op.Constant and opcode != op.ArrayLength:
            self._note_all([instruction.type, *[each.type for each in instruction.operands]])
        elif instruction.has(Decoration.LinkageAttributes):
            self._note_all([instruction.type])

    def _note(self, seen: list[Instruction]) -> None:
        self.computed.update([_length_of(each) for each in seen if _is_byte(each) or _is_byte_array(each)])

    def _note_all(self, seen: list[Instruction]) -> None:
        self._note([part for each in seen for part in _parts(each)])


def _whole_of(access: Instruction) -> Instruction:
    """The type that the last index of an extract or insert picks from."""
    return types.type_at(access.operands[-1].type, access.literals[:-1])


def _is_blank(composite: Instruction) -> bool:
    return composite.op == op.ConstantComposite and all(
        each.op == op.Undef or not each.bits for each in composite.operands
    )


def _is_repeat(construct: Instruction, taken: set[Instruction]) -> bool:
    if not _is_byte_array(construct.type) or not taken.issuperset(construct.operands):
        return False
    first = construct.operands[0]
    return _length_of(_whole_of(first)) == _length_of(construct.type) and all(
        part.operand is first.operand and part.literals == (*first.literals[:-1], index)
        for index, part in enumerate(construct.operands)
    )
