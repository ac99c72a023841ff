"""How a host describes vertex data to a shader that fetches its own indices and attributes."""

from __future__ import annotations

from spirvkit._internal.base.hints import Any, Final

# The bytes of a format's code: the bits of a lane, the number of lanes, their kind, and flags.
NUMBER_KINDS: Final = ("uint", "sint", "unorm", "snorm", "half")  # a float's bits need no more than a uint's
LANES_SHIFT: Final = 8
KIND_SHIFT: Final = 16
IS_BGRA: Final = 1 << 24
PER_INSTANCE: Final = 1 << 25
STEP_MODES: Final = {"vertex": 0, "instance": PER_INSTANCE}


def fetch_plan(locations: list[int], buffers: int) -> dict[str, Any]:
    """For a vertex shader that has become a kernel."""
    return {
        "locations": locations,
        "buffers": buffers,
        "formats": format_codes(),
        "stepModes": dict(STEP_MODES),
    }


def format_codes() -> dict[str, int]:
    """Each `GPUVertexFormat`. Those of indices are among them."""
    scalars = [(kind, bits) for kind in ("uint", "sint", "unorm", "snorm") for bits in (8, 16)]
    scalars += [("float", 16), ("float", 32), ("uint", 32), ("sint", 32)]
    formats = {
        f"{kind}{bits}" + f"x{lanes}" * (lanes > 1): _code(kind, bits, lanes)
        for kind, bits in scalars
        for lanes in (1, 2, 3, 4)
        if lanes != 3 or bits == 32
    }
    return formats | {
        "unorm10-10-10-2": _code("unorm", 10, 4),
        "unorm8x4-bgra": formats["unorm8x4"] | IS_BGRA,
    }


def _code(kind: str, bits: int, lanes: int) -> int:
    stored = kind if kind != "float" else "half" if bits == 16 else "uint"
    return bits | lanes << LANES_SHIFT | NUMBER_KINDS.index(stored) << KIND_SHIFT
