"""Moving the buffer addresses in a job's data to where a device has its heap, and back."""

import numpy as np

from spirvkit._internal.device.job import MAX_HEAP_SIZE

MARGIN = 1 << 22  # on each side of the heap, since robust access does not cover addresses
SPAN = MARGIN + MAX_HEAP_SIZE + MARGIN


def rebased(data: bytes, old: int, new: int) -> bytes:
    """The heap starts at `new` rather than `old`. A pair of words on any word boundary may be an address."""
    result = bytearray(data)
    for start in (0, 4):
        if len(data) >= start + 8:
            numbers = np.frombuffer(result, "u8", (len(data) - start) // 8, start)
            offsets = numbers - np.uint64(old - MARGIN)
            numbers[offsets < SPAN] = offsets[offsets < SPAN] + np.uint64(new - MARGIN)
    return bytes(result)
