"""Limits that keep time and memory in proportion to the input. All are far above real use."""

from typing import Final

from spirvkit._internal.base.errors import UnsupportedError

INPUT_BYTES: Final = 64 << 20
ASSEMBLY_TOKENS: Final = 1 << 23  # each costs some hundred bytes while it is assembled and read
NESTING: Final = 255  # of types and constants; the specification's limit for structs
NUMBER_BITS: Final = 4096
LANES: Final = 1024  # of a vector; also the columns of a matrix
INLINED_FRAMES: Final = 1024
DECLARATIONS: Final = 1024  # capabilities, extensions, or the execution modes of one function
GROUP_DECORATIONS: Final = 1 << 20  # in all, once the groups have been applied


def enforce(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UnsupportedError(f"the limit of {limit:,} {what} is passed")
