"""The values of a `VkSpecializationInfo`, which are bytes until a module gives them a type."""

from __future__ import annotations

from collections.abc import Iterable

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Final

_PREFIX: Final = "bytes:"
_SIZES: Final = (1, 2, 4, 8)


def spelled_constants(data: bytes, entries: Iterable[tuple[int, int, int]]) -> dict[int, str]:
    found: dict[int, str] = {}
    for spec_id, offset, size in entries:
        if size not in _SIZES:
            raise UsageError(f"specialization constant {spec_id} has {size} bytes, not 1, 2, 4 or 8")
        if not 0 <= offset <= len(data) - size:
            raise UsageError(f"specialization constant {spec_id} lies outside the {len(data)} bytes of data")
        if spec_id in found:
            raise UsageError(f"specialization constant {spec_id} has two entries")
        found[spec_id] = _PREFIX + data[offset : offset + size].hex()
    return found


def spelled_bytes(spec_id: int, value: object) -> bytes | None:
    """Of a value such as "bytes:0000803f"; None for any other kind of value."""
    if not isinstance(value, str) or not value.startswith(_PREFIX):
        return None
    try:
        return bytes.fromhex(value.removeprefix(_PREFIX))
    except ValueError:
        raise UsageError(
            f"specialization constant {spec_id} takes pairs of hexadecimal digits, not {value!r}"
        ) from None
