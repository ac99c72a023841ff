"""Where the bytes and instructions of a module go."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

from spirvkit._internal.formats.binary.words import instruction_end, unpack
from spirvkit._internal.formats.text.listing import Line, list_instructions
from spirvkit._internal.formats.text.names import FriendlyNames
from spirvkit._internal.spec import effects, grammar, op

_WORD: Final = 4
_DEBUG: Final = (
    *(op.Source, op.SourceContinued, op.SourceExtension, op.Name, op.MemberName, op.String),
    *(op.Line, op.NoLine, op.ModuleProcessed),
)


@dataclass(frozen=True)
class Share:
    name: str
    bytes: int
    instructions: int


@dataclass(frozen=True)
class Statistics:
    """Each tuple has its largest share first."""

    bytes: int
    instructions: int
    sections: tuple[Share, ...]
    functions: tuple[Share, ...]
    opcodes: tuple[Share, ...]


def statistics(binary: bytes) -> Statistics:
    words = unpack(binary)
    lines = list_instructions(words)
    names = FriendlyNames(lines)
    entry_names = {
        line.operands[1].word: line.operands[2].text for line in lines if line.opcode == op.EntryPoint
    }
    debug_sets = {
        line.result
        for line in lines
        if line.opcode == op.ExtInstImport and line.operands[0].text.startswith(grammar.DEBUG_SETS)
    }
    sections: dict[str, list[int]] = {"header": []}
    functions: dict[str, list[int]] = {}
    opcodes: dict[str, list[int]] = {}
    function: list[int] | None = None
    start = grammar.HEADER_WORDS
    for line in lines:
        end = instruction_end(words, start)
        if line.opcode == op.Function:
            name = names.of(line.result)
            name = entry_names.get(line.result, f"%{name}") if name.isdecimal() else name
            function = functions.setdefault(name, [])
        is_debug = line.opcode in _DEBUG or (
            line.opcode == op.ExtInst and line.operands[1].word in debug_sets
        )
        section = "debug information" if is_debug else "code" if function is not None else _section_of(line)
        for sizes in (
            sections.setdefault(section, []),
            opcodes.setdefault(grammar.form(line.opcode).name, []),
            function,
        ):
            if sizes is not None:
                sizes.append((end - start) * _WORD)
        function = None if line.opcode == op.FunctionEnd else function
        start = end
    return Statistics(len(binary), len(lines), _shares(sections), _shares(functions), _shares(opcodes))


def _section_of(line: Line) -> str:
    opcode = line.opcode
    if effects.is_type(opcode):
        return "types"
    if effects.is_constant(opcode) or effects.is_spec_constant(opcode) or opcode == op.Undef:
        return "constants"
    if effects.is_variable(opcode):
        return "variables"
    return "decorations" if "Decorat" in grammar.form(opcode).name else "entry points and capabilities"


def _shares(sizes: dict[str, list[int]]) -> tuple[Share, ...]:
    shares = [Share(name, sum(own) or grammar.HEADER_WORDS * _WORD, len(own)) for name, own in sizes.items()]
    return tuple(sorted(shares, key=lambda each: -each.bytes))
