"""The little that must be remembered of earlier instructions to read or spell a later one."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.text import numbers
from spirvkit._internal.spec import grammar, op, strings


class Declarations:
    def __init__(self) -> None:
        self.number_types: dict[int, numbers.NumberType] = {}
        self._types_of_values: dict[int, int] = {}
        self._imports: dict[int, str] = {}

    def record(self, opcode: int, form: grammar.Form, words: tuple[int, ...]) -> None:
        """Take in an instruction, given by the words after its opcode."""
        if form.has_type:
            type_id, result_id = words[:2]
            self._types_of_values[result_id] = type_id
        elif opcode == op.ExtInstImport:
            self._imports[words[0]] = strings.decode(words[1:])
        elif opcode == op.TypeInt or opcode == op.TypeFloat:
            declared = (numbers.integer_type if opcode == op.TypeInt else numbers.float_type)(words[1:])
            if declared is not None:
                self.number_types[words[0]] = declared

    def number_type(self, opcode: int, first_word: int) -> numbers.NumberType:
        """The type of the numbers in a constant or a switch, whose first word is a type or a selector."""
        if opcode == op.Switch:
            found = self.number_types.get(self._types_of_values.get(first_word, 0))
            if not isinstance(found, numbers.IntegerType):
                raise InvalidModuleError("the selector of OpSwitch is not an integer that is defined by now")
            return found
        if first_word not in self.number_types:
            name = grammar.form(opcode).name
            raise InvalidModuleError(f"the type of {name} is not an integer or float that is declared by now")
        return self.number_types[first_word]

    def set_name(self, import_id: int) -> str:
        if import_id not in self._imports:
            raise InvalidModuleError("the instruction set is not an OpExtInstImport that is declared by now")
        return self._imports[import_id]


def word_type(kind: grammar.OperandKind) -> numbers.NumberType:
    """The type of a literal that is always one word."""
    return numbers.FLOAT32 if kind.name == "LiteralFloat" else numbers.UINT32


def surplus_kind(set_name: str) -> grammar.OperandKind | None:
    """What follows the operands that the grammar knows: newer non-semantic sets add ids."""
    return grammar.operand_kind("IdRef") if set_name.startswith(grammar.NON_SEMANTIC) else None
