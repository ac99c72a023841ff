"""Reading the buffer that the `buffer` abort strategy fills.

The buffer holds little-endian words: how many invocations aborted, the id of the first one's site,
and the values of that site's arguments.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import Final

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.report.report import Argument, Report, Site

HEADER_WORDS: Final = 2
INTEGER_LETTERS: Final = "diouxX"

# As in C, with Vulkan's lane count: %u, %08x, %1.2v4f, %lu.
SPECIFIER: Final = re.compile(
    r"%(?:%|(?P<style>[-+ #0]*\d{0,3}(?:\.\d{0,3})?)(?P<size>(?:v\d)?l?)(?P<letter>[diouxXaAeEfFgG]))"
)


def trace(report: Report, buffer: bytes | bytearray | memoryview) -> str | None:
    """The message and backtrace of the first abort that a buffer records, or None if there was none."""
    buffer = memoryview(buffer).tobytes()  # a view of words has a quarter of the length
    table = report.aborts
    if table is None:
        raise UsageError("the report lists no aborts; make it with --abort-strategy buffer")
    try:
        if len(buffer) < table["size"]:
            raise UsageError(f"the buffer has {len(buffer)} bytes, but the report asks for {table['size']}")
        count, site_id = struct.unpack_from(f"<{HEADER_WORDS}I", buffer)
        if count == 0:
            return None
        for site in table["sites"]:
            if site["id"] == site_id:
                return _message(site, buffer)
    except (KeyError, TypeError, ValueError, StopIteration, struct.error):
        raise UsageError("the report's table of aborts is damaged") from None
    raise UsageError(f"the report has no site {site_id}: the buffer is another module's, or was not zeroed")


def specifiers(text: str) -> list[re.Match[str]]:
    """One for each value that a format takes."""
    return [match for match in SPECIFIER.finditer(text) if match["letter"] is not None]


def _message(site: Site, buffer: bytes) -> str:
    values = _values(site["arguments"], buffer)
    return SPECIFIER.sub(lambda match: _substitute(match, values), site["format"])


def _values(arguments: list[Argument], buffer: bytes) -> Iterator[list[bytes]]:
    """The bytes of each lane of each argument."""
    start = 4 * HEADER_WORDS
    for argument in arguments:
        size = argument["bits"] // 8
        end = start + size * argument["lanes"]
        if end > len(buffer):
            raise ValueError
        yield [buffer[at : at + size] for at in range(start, end, size)]
        start = end


def _substitute(match: re.Match[str], values: Iterator[list[bytes]]) -> str:
    if match["letter"] is None:
        return "%"
    return ", ".join(_formatted(match["style"], match["letter"], lane) for lane in next(values))


def _formatted(style: str, letter: str, lane: bytes) -> str:
    if letter in INTEGER_LETTERS:
        return f"%{style}{letter}" % int.from_bytes(lane, "little", signed=letter in "di")
    number: float = struct.unpack("<f" if len(lane) == 4 else "<d", lane)[0]
    if letter in "aA":
        text = re.sub(r"\.?0*p", "p", number.hex())
        return text.upper() if letter == "A" else text
    return f"%{style}{letter}" % number
