"""Numbers of 8 and 16 bits as parts of words."""

from __future__ import annotations

from spirvkit._internal.emit.values import Value


def extended(words: Value, width: int, signed: bool) -> Value:
    """The low `width` bits of each lane, under zeros or under copies of their sign."""
    return (words << 32 - width).signed >> 32 - width if signed else words & (1 << width) - 1


def joined_fields(fields: list[Value], width: int) -> Value:
    """One word of fields that have zeros above their `width` bits. The first is the lowest."""
    word = fields[0]
    for position in range(1, len(fields)):
        word |= fields[position] << position * width
    return word
