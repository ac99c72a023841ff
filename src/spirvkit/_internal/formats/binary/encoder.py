"""Turning one instruction into words, and numbering results on first mention."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.errors import InternalError, UnsupportedError
from spirvkit._internal.formats.binary.words import Stream
from spirvkit._internal.ir.core import WHOLE, Decoration, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, grammar, op, strings

DEFAULT_RUST_SET: Final = grammar.RUST_SET + "0_10_0.27bf7c44931bdc5f7dac04afcc1229f2"

_CONTINUATIONS: Final = {
    op.TypeStruct: op.TypeStructContinuedINTEL,
    op.ConstantComposite: op.ConstantCompositeContinuedINTEL,
    op.SpecConstantComposite: op.SpecConstantCompositeContinuedINTEL,
    op.CompositeConstruct: op.CompositeConstructContinuedINTEL,
}


class Encoder:
    """Defining a result also files its name and decorations, under `names` and `annotations`."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.names = Stream()
        self.annotations = Stream()
        self.imports: dict[int, Instruction] = {}
        self.numbered: list[Instruction] = []
        self.ids: list[int] | None = None  # to give out, in place of 1, 2, 3 and so on
        self._base = fresh_mark()
        self._defined = 0

    def id_of(self, instruction: Instruction) -> int:
        if instruction.mark <= self._base:
            self.numbered.append(instruction)
            count = len(self.numbered)
            instruction.mark = self._base + (count if self.ids is None else self.ids[count - 1])
        return instruction.mark - self._base

    def bound(self) -> int:
        if self._defined != len(self.numbered):
            raise InternalError(
                f"{len(self.numbered)} results are mentioned, but {self._defined} are defined"
            )
        return (max(self.ids) if self.ids else len(self.numbered)) + 1

    def define(self, instruction: Instruction) -> int:
        result_id = self.id_of(instruction)
        self._defined += 1
        if instruction.name is not None:
            self._name(result_id, WHOLE, instruction.name)
        if instruction.member_names is not None:
            for member, name in instruction.member_names.items():
                self._name(result_id, member, name)
        for decoration in instruction.decorations:
            self._decorate(result_id, decoration)
        return result_id

    def add_parameters(self, out: Stream, decoration: Decoration) -> None:
        out.add(decoration.kind)
        out.add_all(decoration.literals)
        for operand in decoration.operands:
            out.add(self.id_of(operand))

    def _name(self, target: int, member: int, name: str) -> None:
        beginning = _begin_about(self.names, target, member)
        self.names.add_string(name)
        self.names.end(beginning, op.Name if member == WHOLE else op.MemberName)

    def _decorate(self, target: int, decoration: Decoration) -> None:
        beginning = _begin_about(self.annotations, target, decoration.member)
        self.add_parameters(self.annotations, decoration)
        self.annotations.end(beginning, _opcode_of(decoration))

    def encode(self, out: Stream, instruction: Instruction, extended_opcode: int = op.ExtInst) -> None:
        opcode = instruction.op
        operands = instruction.operands
        form = grammar.form(opcode)
        if effects.is_debug(opcode) and self.module.debug_set == grammar.OPENCL_DEBUG_SET:
            if opcode == op.DebugFunctionDefinition:
                return
            form = grammar.extended_set(grammar.OPENCL_DEBUG_SET)[opcode - op.DEBUG_BASE]
        if len(operands) > grammar.MAX_WORDS - 3 or (opcode == op.DebugSource and len(operands) > 2):
            self._encode_continued(out, instruction)
            return
        beginning = out.begin()
        if form.has_type:
            out.add(self.id_of(self.module.void_type() if opcode == op.Abort else instruction.type))
        if form.has_result:
            out.add(self.define(instruction))
        if opcode >= op.GLSL_BASE:
            number = opcode % op.SET_SIZE
            out.add(self.id_of(self._import(opcode - number)))
            out.add(number)
            opcode = extended_opcode
        elif opcode == op.CopyLogical and instruction.type is instruction.operand.type:
            opcode = op.CopyObject  # interning made the two types one
        if not instruction.literals:
            for operand in operands:
                out.add(self.id_of(operand))
        elif form.is_plain(len(operands) + len(instruction.literals)):
            for position in range(form.leading_ids):
                out.add(self.id_of(operands[position]))
            out.add_all(instruction.literals)
            for position in range(form.leading_ids, len(operands)):
                out.add(self.id_of(operands[position]))
        else:
            self._interleave(out, instruction, form)
        out.end(beginning, opcode)

    def _interleave(self, out: Stream, instruction: Instruction, form: grammar.Form) -> None:
        cursor = grammar.OperandCursor(form.slots)
        operands = instruction.operands[::-1]
        literals = instruction.literals
        position = 0
        while operands or position < len(literals):
            kind = cursor.next()
            if kind is None:
                raise InternalError(f"{instruction!r} has too many operands")
            if kind.encoding == grammar.ID:
                out.add(self.id_of(operands.pop()))
                continue
            following = position + 1
            if kind.encoding == grammar.STRING:
                following = strings.skip(literals, position, len(literals))
            else:
                cursor.saw(kind, literals[position], instruction.set_name)
            out.add_all(literals[position:following])
            position = following

    def _encode_continued(self, out: Stream, instruction: Instruction) -> None:
        """Split what the reader joined."""
        operands = instruction.operands
        if instruction.op == op.DebugSource:
            continuation, first, each = op.DebugSourceContinued, 2, 1
        elif instruction.op in _CONTINUATIONS:
            continuation, first, each = (
                _CONTINUATIONS[instruction.op],
                grammar.MAX_WORDS - 3,
                grammar.MAX_WORDS - 3,
            )
        else:
            raise UnsupportedError(f"{instruction!r} would have more than {grammar.MAX_WORDS} words")
        instruction.operands = operands[:first]
        self.encode(out, instruction)
        instruction.operands = operands
        for start in range(first, len(operands), each):
            self.encode(out, Instruction(continuation, instruction.type, operands[start : start + each]))

    def _import(self, base: int) -> Instruction:
        found = self.imports.get(base)
        if found is None:
            names = {
                op.GLSL_BASE: grammar.GLSL_SET,
                op.DEBUG_BASE: self.module.debug_set,
                op.PRINTF_BASE: grammar.PRINTF_SET,
                op.RUST_BASE: self.module.rust_set or DEFAULT_RUST_SET,
            }
            found = self.imports[base] = self.module.import_set(names[base])
        return found


def _begin_about(out: Stream, target: int, member: int) -> int:
    beginning = out.begin()
    out.add(target)
    if member != WHOLE:
        out.add(member)
    return beginning


def _opcode_of(decoration: Decoration) -> int:
    is_whole = decoration.member == WHOLE
    if decoration.operands:
        return op.DecorateId if is_whole else op.MemberDecorateIdEXT
    if decoration.is_string:
        return op.DecorateString if is_whole else op.MemberDecorateString
    return op.Decorate if is_whole else op.MemberDecorate
