"""What changed between two modules, whatever their ids.

Each id gets a digest of what it is made of. Lines with equal digests anchor the two listings, and lines
between anchors match by their shape. Matched lines then share a name, so that only real changes show.
"""

from __future__ import annotations

import zlib
from collections import Counter
from typing import Final

from spirvkit._internal.formats.binary.words import unpack
from spirvkit._internal.formats.text.disassembler import Printer
from spirvkit._internal.formats.text.listing import Line, list_instructions
from spirvkit._internal.formats.text.names import FriendlyNames
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.tools.explain.diff import diff, matches

_ANNOTATIONS: Final = (op.Name, op.MemberName, op.Decorate, op.MemberDecorate, op.DecorateString)


def differences(before: bytes, after: bytes) -> list[str]:
    """Lines that start with "-", "+" or a space, and "@@" for what is left out. None if they are the same."""
    old, new = _Listing(before), _Listing(after)
    taken: Counter[str] = Counter()
    old_names = {
        line.result: _fresh(old.friendly.of(line.result), taken) for line in old.lines if line.has_result
    }
    pairs = [
        (old.lines[a], new.lines[b]) for a, b in matches(old.digests, new.digests, old.shapes, new.shapes)
    ]
    pairs += _replacements(old, new, pairs)
    new_names = {
        ours.result: old_names[theirs.result]
        for theirs, ours in pairs
        if ours.has_result and theirs.has_result
    }
    for line in new.lines:
        if line.has_result and line.result not in new_names:
            new_names[line.result] = _fresh(new.friendly.of(line.result), taken)
    changes = diff(old.text(old_names), new.text(new_names))
    return ["@@" if mark == "@" else f"{mark} {line}" for mark, line in changes]


def _replacements(old: _Listing, new: _Listing, pairs: list[tuple[Line, Line]]) -> list[tuple[Line, Line]]:
    """Values that were left over, but have the same place in matched instructions."""
    theirs, ours = [
        {line.result: line for line in side.lines[side.first_code :] if line.has_result}
        for side in (old, new)
    ]
    for before, after in pairs:
        theirs.pop(before.result, None)
        ours.pop(after.result, None)
    found: list[tuple[Line, Line]] = []
    for before, after in pairs:
        for a, b in zip(before.operands, after.operands, strict=False):
            if a.encoding == b.encoding == grammar.ID and a.word in theirs and b.word in ours:
                found.append((theirs.pop(a.word), ours.pop(b.word)))
    return found


def _fresh(name: str, taken: Counter[str]) -> str:
    taken[name] += 1
    return name if taken[name] == 1 else f"{name}.{taken[name]}"


class _Listing:
    """The order of declarations means nothing, so they are sorted."""

    def __init__(self, binary: bytes) -> None:
        words = unpack(binary)
        lines = list_instructions(words)
        self._version = f"; Version: {words[1] >> 16}.{words[1] >> 8 & 0xFF}"
        self.friendly = FriendlyNames(lines)
        notes: dict[int, list[str]] = {}
        for line in lines:
            if line.opcode in _ANNOTATIONS:
                notes.setdefault(line.operands[0].word, []).append(_spelled(line, {}))
        first_code = next((at for at, line in enumerate(lines) if line.opcode == op.Function), len(lines))
        self.first_code = first_code
        deep: dict[int, str] = {}
        for line in lines:
            if line.has_result:
                deep[line.result] = _digest(_spelled(line, deep), *sorted(notes.get(line.result, [])))
        declarations = sorted(
            lines[:first_code],
            key=lambda line: (line.opcode, _spelled(line, deep), deep.get(line.result, "")),
        )
        self.lines = declarations + lines[first_code:]
        self.digests = [_spelled(line, deep) + deep.get(line.result, "") for line in self.lines]
        self.shapes = [_spelled(line, {}) for line in self.lines]

    def text(self, names: dict[int, str]) -> list[str]:
        printer = Printer(lambda number: names.get(number, str(number)), indent=False)
        return [self._version, *[printer.line(line) for line in self.lines]]


def _spelled(line: Line, names: dict[int, str]) -> str:
    parts = [
        names.get(each.word, "%") if each.encoding == grammar.ID else each.text for each in line.operands
    ]
    return " ".join([str(line.opcode), *parts])


def _digest(*parts: str) -> str:
    return format(zlib.crc32("\n".join(parts).encode("utf-8", "surrogateescape")), "x")
