"""Turning the words of one instruction into operands and literals."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.binary.words import Words, checked_end
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.spec import effects, grammar, op


class Decoder:
    """Knows the object behind every id. `start` is the instruction in hand, for messages."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.start = grammar.HEADER_WORDS
        # The header's bound may be wrong, or vast.
        self._by_low_id: list[Instruction | None] = [None] * min(words.at(3), words.count)
        self._by_high_id: dict[int, Instruction] = {}
        self.native_bases: dict[Instruction, int] = {}
        self.opencl_debug_set: Instruction | None = None

    def create_objects(self) -> list[Instruction | None]:
        """Make an empty object for each result up front, so that forward references need no care."""
        words = self.words
        results: list[Instruction | None] = []
        while self.start < words.count:
            first_word = words.at(self.start)
            end = checked_end(self.start, first_word, words.count)
            opcode = first_word & 0xFFFF
            if opcode >= op.GLSL_BASE:
                raise InvalidModuleError(f"unknown opcode {opcode}")
            form = grammar.form(opcode)
            last_result_word = self.start + int(form.has_type) + int(form.has_result)
            if last_result_word + form.fewest >= end:
                raise InvalidModuleError(f"{form.name} has too few operands")
            results.append(self._create(opcode, words.at(last_result_word)) if form.has_result else None)
            self.start = end
        return results

    def _create(self, opcode: int, result_id: int) -> Instruction:
        result: Instruction
        if opcode == op.Label:
            result = Block()
        elif opcode == op.Function:
            result = Function(NO_TYPE)
        else:
            result = Instruction(opcode, NO_TYPE, [])
        result.id = result_id
        if self._find(result_id) is not None:
            raise InvalidModuleError(f"%{result_id} is defined twice")
        self.define(result_id, result)
        return result

    def define(self, result_id: int, result: Instruction) -> None:
        if result_id < len(self._by_low_id):
            self._by_low_id[result_id] = result
        else:
            self._by_high_id[result_id] = result

    def _find(self, result_id: int) -> Instruction | None:
        is_low = result_id < len(self._by_low_id)
        return self._by_low_id[result_id] if is_low else self._by_high_id.get(result_id)

    def value(self, position: int) -> Instruction:
        found = self._find(self.words.at(position))
        if found is None:
            raise InvalidModuleError(f"%{self.words.at(position)} is never defined")
        return found

    def of_kind(self, position: int, opcode: int) -> Instruction:
        found = self.value(position)
        if found.op != opcode:
            raise InvalidModuleError(f"{found!r} is not an {grammar.form(opcode).name}")
        return found

    def block(self, position: int) -> Block:
        found = self.of_kind(position, op.Label)
        assert isinstance(found, Block)
        return found

    def function(self, position: int) -> Function:
        found = self.of_kind(position, op.Function)
        assert isinstance(found, Function)
        return found

    def result_type(self, position: int) -> Instruction:
        found = self.value(position)
        if not effects.is_type(found.op) or found.mark == 0:
            raise InvalidModuleError(f"{found!r} is not a type that is declared by now")
        return found

    def values_in(self, start: int, end: int) -> list[Instruction]:
        return [self.value(position) for position in range(start, end)]

    def fill(self, instruction: Instruction, position: int, end: int) -> None:
        """Decode the words after the opcode."""
        form = grammar.form(instruction.op)
        if form.has_type:
            instruction.type = self.result_type(position)
            position += 1
        if form.has_result:
            position += 1
        if instruction.op == op.ExtInst or instruction.op == op.ExtInstWithForwardRefsKHR:
            imported = self.of_kind(position, op.ExtInstImport)
            base = self.native_bases.get(imported, 0)
            number = self.words.at(position + 1)
            if base == op.DEBUG_BASE and imported is self.opencl_debug_set:
                if number in grammar.extended_set(grammar.OPENCL_DEBUG_SET):
                    instruction.op = base + number
                    form = grammar.extended_set(grammar.OPENCL_DEBUG_SET)[number]
                    self._fill_by_grammar(instruction, form, position + 2, end)
                    return
            elif base != 0 and (base != op.DEBUG_BASE or number in grammar.extended_set(grammar.DEBUG_SET)):
                if number >= op.SET_SIZE:
                    raise InvalidModuleError(f"{self.value(position).text} has no instruction {number}")
                instruction.op = base + number
                form = grammar.form(instruction.op)
                position += 2
                if end - position >= form.fewest and base == op.DEBUG_BASE:  # later versions add operands
                    instruction.operands = self.values_in(position, end)
                    return
        if not form.is_plain(end - position):
            self._fill_by_grammar(instruction, form, position, end)
            return
        literals_start = position + form.leading_ids
        literals_end = end if form.tail_is_literal else literals_start + form.literal_count
        operands = instruction.operands
        for at in range(position, literals_start):
            operands.append(self.value(at))
        if literals_start < literals_end:
            instruction.literals = self.words.between(literals_start, literals_end)
        for at in range(literals_end, end):
            operands.append(self.value(at))

    def _fill_by_grammar(self, instruction: Instruction, form: grammar.Form, position: int, end: int) -> None:
        cursor = grammar.OperandCursor(form.slots)
        literals: list[int] = []
        while position < end:
            kind = cursor.next()
            following = position + 1
            if kind is None:
                raise InvalidModuleError(f"{form.name} has too many operands")
            if kind.encoding == grammar.ID:
                instruction.operands.append(self.value(position))
            else:
                if kind.encoding == grammar.STRING:
                    following = self.words.string_end(position, end)
                else:
                    cursor.saw(kind, self.words.at(position), instruction.set_name)
                literals.extend(self.words.between(position, following))
            position = following
        if not cursor.may_end():
            raise InvalidModuleError(f"{form.name} has too few operands")
        instruction.literals = tuple(literals)
