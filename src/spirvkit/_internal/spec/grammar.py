"""What operands each instruction takes. Entries are unpacked from `tables` on first use."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.spec import op, tables

MAGIC: Final = 0x07230203
HEADER_WORDS: Final = 5
MAX_WORDS: Final = 0xFFFF  # in one instruction
UNDEFINED_LANE: Final = 0xFFFFFFFF  # in a shuffle

V1_0: Final = 0x10000
V1_1: Final = 0x10100
V1_2: Final = 0x10200
V1_3: Final = 0x10300
V1_4: Final = 0x10400
V1_5: Final = 0x10500
V1_6: Final = 0x10600

GLSL_SET: Final = "GLSL.std.450"
PRINTF_SET: Final = "NonSemantic.DebugPrintf"
# These are prefixes of import names.
DEBUG_SET: Final = "NonSemantic.Shader.DebugInfo."
RUST_SET: Final = "Rust.rustc_codegen_spirv."
NON_SEMANTIC: Final = "NonSemantic."
OPENCL_DEBUG_SET: Final = "OpenCL.DebugInfo.100"  # numbered as DEBUG_SET is, but with literal operands
DEBUG_SETS: Final = (DEBUG_SET, "OpenCL.DebugInfo.", "DebugInfo")

# How an operand is encoded.
ID: Final = 0
WORD: Final = 1
STRING: Final = 2
NUMBER: Final = 3  # as many words as its type needs
ENUM: Final = 4
MASK: Final = 5
EXTENDED_NUMBER: Final = 6
SPEC_OPCODE: Final = 7
PAIR: Final = 8

_ENCODINGS: Final = {
    "LiteralInteger": WORD,
    "LiteralFloat": WORD,
    "LiteralString": STRING,
    "LiteralContextDependentNumber": NUMBER,
    "LiteralExtInstInteger": EXTENDED_NUMBER,
    "LiteralSpecConstantOpInteger": SPEC_OPCODE,
}
_PAIRS: Final = {
    "PairLiteralIntegerIdRef": "LiteralContextDependentNumber IdRef",
    "PairIdRefLiteralInteger": "IdRef LiteralInteger",
    "PairIdRefIdRef": "IdRef IdRef",
}
_NATIVE_SETS: Final = {
    op.GLSL_BASE: GLSL_SET,
    op.DEBUG_BASE: DEBUG_SET,
    op.PRINTF_BASE: PRINTF_SET,
    op.RUST_BASE: RUST_SET,
}


class Enumerant:
    """One value of an enumerated operand, or one bit of a mask."""

    def __init__(self, row: tuple[str, int, str, int, tuple[int, ...], tuple[str, ...]]) -> None:
        names, self.value, self.parameters, self.version, self.capabilities, self.extensions = row
        self.names = names.split()
        self.name = self.names[0]


class OperandKind:
    def __init__(self, name: str) -> None:
        self.name = name
        self.enumerants = {row[1]: Enumerant(row) for row in tables.ENUMERANTS.get(name, ())}
        self.has_parameters = any(enumerant.parameters for enumerant in self.enumerants.values())
        if self.enumerants:
            self.encoding = MASK if name in tables.MASKS else ENUM
        else:
            self.encoding = PAIR if name in _PAIRS else _ENCODINGS.get(name, ID)

    def selected(self, value: int) -> list[Enumerant]:
        """The enumerant with this value or, for a mask, those of its bits from the lowest up."""
        values = [value] if self.encoding == ENUM else [1 << bit for bit in range(32) if value >> bit & 1]
        for each in values:
            if each not in self.enumerants:
                raise InvalidModuleError(f"{each} is not a known {self.name}")
        return [self.enumerants[each] for each in values]

    def label(self, value: int) -> str:
        """The name of a value, for messages."""
        enumerant = self.enumerants.get(value)
        return str(value) if enumerant is None else enumerant.name


class Slot:
    """A place for an operand in a signature."""

    def __init__(self, spelling: str) -> None:
        self.kind = operand_kind(spelling.rstrip("?*"))
        self.repeats = spelling.endswith("*")
        self.optional = self.repeats or spelling.endswith("?")


class Form:
    """The shape of one instruction. `slots` excludes the result type and id.

    Most instructions are some ids, some literal words and more ids. For those, `is_plain` holds
    and two numbers say which word is which; the others need an `OperandCursor`.
    """

    def __init__(
        self,
        name: str,
        signature: str,
        version: int,
        capabilities: tuple[int, ...],
        extensions: tuple[str, ...],
    ) -> None:
        self.name = name
        self.version = version
        self.capabilities = capabilities
        self.extensions = extensions
        self.has_type = signature.startswith("IdResultType")
        self.has_result = "IdResult" in signature.split()
        self.slots = parse_signature(signature)[int(self.has_type) + int(self.has_result) :]
        self.literal_kinds = [slot.kind for slot in self.slots if slot.kind.encoding != ID]
        self.has_enumerants = any(len(kind.enumerants) > 0 for kind in self.literal_kinds)
        self.has_scope = "IdScope" in signature

        letters = [
            "i" if s.kind.encoding == ID else "l" if _is_plain_literal(s.kind) else "x" for s in self.slots
        ]
        self.fewest = sum(not slot.optional for slot in self.slots)
        required = "".join(letters[: self.fewest])
        tail = "".join(letters[self.fewest :])
        middle = required.strip("i")
        self.leading_ids = len(required) - len(required.lstrip("i"))
        self.literal_count = len(middle)
        self.tail_is_literal = "l" in tail or any(slot.kind.encoding == NUMBER for slot in self.slots)
        self.most_plain = self.fewest
        if middle.strip("l"):
            self.most_plain = -1
        elif not tail.strip("l" if self.tail_is_literal else "i") and not (
            self.tail_is_literal and middle and required.endswith("i")
        ):
            endless = any(slot.repeats or slot.kind.encoding == NUMBER for slot in self.slots)
            self.most_plain = MAX_WORDS if endless else len(self.slots)

    def is_plain(self, word_count: int) -> bool:
        return self.fewest <= word_count <= self.most_plain


def _is_plain_literal(kind: OperandKind) -> bool:
    return kind.encoding in (WORD, NUMBER, ENUM, MASK) and not kind.has_parameters


class OperandCursor:
    """Walks the operands of one instruction, whose later kinds depend on earlier values."""

    def __init__(self, slots: list[Slot]) -> None:
        self._pending = slots[::-1]

    def may_end(self) -> bool:
        return not self._pending or self._pending[-1].optional

    def next(self) -> OperandKind | None:
        """The kind of the next operand, or None when there can be no more."""
        if not self._pending:
            return None
        slot = self._pending[-1]
        if not slot.repeats:
            self._pending.pop()
        if slot.kind.encoding != PAIR:
            return slot.kind
        first, second = parse_signature(_PAIRS[slot.kind.name])
        self._pending.append(second)
        return first.kind

    def saw(self, kind: OperandKind, word: int, set_name: str = "") -> None:
        """Take in a one-word literal. `set_name` is the import that an extended number refers to."""
        if kind.has_parameters:
            for enumerant in reversed(kind.selected(word)):
                self._pending.extend(parse_signature(enumerant.parameters)[::-1])
        elif kind.encoding == SPEC_OPCODE:
            if word not in tables.INSTRUCTIONS:
                raise InvalidModuleError(f"unknown opcode {word}")
            self._pending = form(word).slots[::-1]
        elif kind.encoding == EXTENDED_NUMBER:
            known = extended_set(set_name).get(word)
            if known is not None:
                self._pending = known.slots[::-1]


_kinds: Final[dict[str, OperandKind]] = {}
_signatures: Final[dict[str, list[Slot]]] = {}
_sets: Final[dict[str, dict[int, Form]]] = {}
_forms: Final[list[Form | None]] = [None] * op.LIMIT


def operand_kind(name: str) -> OperandKind:
    if name not in _kinds:
        _kinds[name] = OperandKind(name)
    return _kinds[name]


def parse_signature(signature: str) -> list[Slot]:
    if signature not in _signatures:
        _signatures[signature] = [Slot(spelling) for spelling in signature.split()]
    return _signatures[signature]


def set_key(import_name: str) -> str:
    """The name under which the tables know an imported set, or "" if they do not."""
    if import_name in tables.EXTENDED_SETS:
        return import_name
    for key in tables.EXTENDED_SETS:
        if key.endswith((".", "Reflection")) and import_name.startswith(key):
            return key
    return ""


def extended_set(import_name: str) -> dict[int, Form]:
    """The instructions of an imported set, by number; none for an unknown set."""
    key = set_key(import_name)
    if key not in _sets:
        _sets[key] = {row[0]: _extended_form(row) for row in tables.EXTENDED_SETS.get(key, ())}
    return _sets[key]


def _extended_form(row: tuple[int, str, str, tuple[int, ...]]) -> Form:
    _, name, signature, capabilities = row
    return Form(name, "IdResultType IdResult " + signature, V1_0, capabilities, ())


def native_base(import_name: str) -> int:
    """The opcode of instruction 0 of this set in the IR, or 0 if the set keeps `OpExtInst`."""
    key = DEBUG_SET if import_name == OPENCL_DEBUG_SET else set_key(import_name)
    for base, name in _NATIVE_SETS.items():
        if name == key:
            return base
    return 0


def form(opcode: int) -> Form:
    """The form of an opcode of the IR."""
    found = _forms[opcode] if opcode < op.LIMIT else None
    if found is None:
        found = _forms[opcode] = _unpack_form(opcode)
    return found


def _unpack_form(opcode: int) -> Form:
    if opcode in tables.INSTRUCTIONS:
        names, _, signature, version, capabilities, extensions = tables.INSTRUCTIONS[opcode]
        return Form(names.split()[0], signature, version, capabilities, extensions)
    number = opcode % op.SET_SIZE
    set_name = _NATIVE_SETS.get(opcode - number)
    if set_name is None:
        raise InvalidModuleError(f"unknown opcode {opcode}")
    for row in tables.EXTENDED_SETS[set_name]:
        if row[0] == number:
            return _extended_form(row)
    raise InvalidModuleError(f"{set_name.rstrip('.')} has no instruction {number}")


def label(kind: str, value: int) -> str:
    """The name of an enumerant, for messages: `label("StorageClass", 2)` is "Uniform"."""
    return operand_kind(kind).label(value)
