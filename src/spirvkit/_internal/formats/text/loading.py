"""The one way in for a module, be it binary or assembly.

The assembler is imported only when it is needed, since binary input must start fast.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from spirvkit._internal.base.errors import Error, InvalidModuleError, UnsupportedError, UsageError, reworded
from spirvkit._internal.formats.binary import limits
from spirvkit._internal.formats.binary.words import is_binary
from spirvkit._internal.spec import grammar

BytesLike = bytes | bytearray | memoryview
Source = BytesLike | str  # a binary, or assembly


def checked(source: object) -> bytes | str:
    """What a caller of the library gave as a module."""
    if isinstance(source, BytesLike):
        return bytes(source)
    if isinstance(source, str) and ("\n" in source or not source.endswith((".spv", ".spvasm"))):
        return source
    hint = "; `spirvkit.load` reads a file" if isinstance(source, str | os.PathLike) else ""
    raise UsageError(f"a module is bytes or assembly text, not {source!r:.60}{hint}")


@contextmanager
def binary_of(source: bytes | str) -> Iterator[bytes]:
    """`to_binary`, for a block whose refusals then speak `in_source_terms`."""
    data = to_binary(source)
    try:
        yield data
    except (InvalidModuleError, UnsupportedError) as error:
        raise in_source_terms(error, source) from None


def to_binary(source: bytes | str, version: int = grammar.V1_6) -> bytes:
    """A binary as it is, or assembly assembled: for `version`, if it states none."""
    _check_size(source)
    if isinstance(source, bytes) and is_binary(source):
        return source

    from spirvkit._internal.formats.text.assembler import Assembler

    return Assembler(to_assembly(source)).run(version)


def to_assembly(source: bytes | str) -> str:
    """The text of what may be assembly. For any other file, the error says what it seems to be."""
    from spirvkit._internal.formats.text.mistakes import diagnose

    _check_size(source)
    text = source if isinstance(source, str) else source.decode("utf-8-sig", "surrogateescape")
    mistake = diagnose(text)
    if mistake is not None:
        raise InvalidModuleError(mistake)
    return text


def in_source_terms(error: Error, source: bytes | str) -> Error:
    """An error about `to_binary(source)`, with the lines and names of `source` if that is assembly."""
    if isinstance(source, bytes) and is_binary(source):
        return error

    from spirvkit._internal.formats.text.assembler import Assembler

    assembler = Assembler(to_assembly(source))
    assembler.run()
    return reworded(error, assembler.in_source_terms)


def _check_size(source: bytes | str) -> None:
    if len(source) > limits.INPUT_BYTES:
        raise UnsupportedError(f"the input is larger than the limit of {limits.INPUT_BYTES >> 20} MiB")
