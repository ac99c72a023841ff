"""Which format a storage image has, and which formats a device can store to."""

from __future__ import annotations

import re
from typing import Final

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.config import webgpu
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.passes.webgpu.resources.slots import origin_of, spelled
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Dim

_TIER1: Final = "texture-formats-tier1"
_TIER2: Final = "texture-formats-tier2"
_READ_WRITE: Final = ("R32f", "R32ui", "R32i")
_TIER2_READ_WRITE: Final = (
    *("R8", "R8ui", "R8i", "Rgba8", "Rgba8ui", "Rgba8i", "R16f", "R16ui", "R16i"),
    *("Rgba16f", "Rgba16ui", "Rgba16i", "Rgba32f", "Rgba32ui", "Rgba32i"),
)
WEBGPU_NAMES: Final = webgpu.ALL_STORAGE_FORMATS
_PACKED_WIDTHS: Final = {
    "R11fG11fB10f": (11, 11, 10),
    "Rgb10A2": (10, 10, 10, 2),
    "Rgb10a2ui": (10, 10, 10, 2),
}
_NUMERICS: Final = {"ui": "uint", "i": "sint", "f": "float", "Snorm": "snorm", "": "unorm"}


class Format:
    """`name` is SPIR-V's. The channels lie from the lowest bit up."""

    def __init__(self, name: str, is_guess: bool = False) -> None:
        self.name = name
        self.is_guess = is_guess  # neither the shader nor the user has stated it
        self.numeric = next(numeric for suffix, numeric in _NUMERICS.items() if name.endswith(suffix))
        channels, width = re.split(r"(\d+)", name)[:2]
        self.widths = _PACKED_WIDTHS.get(name, (int(width),) * len(channels))
        self.bits = sum(self.widths)

    def is_storable(self, is_read_write: bool, features: frozenset[str]) -> bool:
        needed = feature_for(self.name, is_read_write)
        return needed is not None and (needed == "" or needed in features or _TIER2 in features)

    def wider(self, is_read_write: bool) -> Format:
        """The smallest format that every device can store to, and that holds all the values of this one."""
        suffix = {"uint": "ui", "sint": "i"}.get(self.numeric, "f")
        widest = max(self.widths)
        if len(self.widths) == 1 and (is_read_write or widest > 8):
            return Format(f"R32{suffix}")
        if widest == 8:
            return Format("Rgba8" + self.name.partition("8")[2])
        if self.numeric.endswith("norm"):  # a half would round its fractions
            return Format("Rg32f" if len(self.widths) == 2 else "Rgba32f")
        return Format(f"Rgba16{suffix}")


def feature_for(name: str, is_read_write: bool) -> str | None:
    """What a device needs to store in this format: "" for nothing, and None if no feature is enough."""
    if is_read_write:
        return "" if name in _READ_WRITE else _TIER2 if name in _TIER2_READ_WRITE else None
    return "" if name in webgpu.STORAGE_FORMATS else _TIER1


def format_of(variable: Instruction, image: ImageType, place: Instruction, context: Context) -> Format:
    """The one given for the binding, else the declared one, else the one given for all storage images.

    A texel buffer that has none of its own is guessed to hold four words in each texel.
    """
    origin = origin_of(variable, context)
    suffix = "" if image.scalar.op == op.TypeFloat else "i" if image.scalar.signed else "ui"
    remedy = f"give it one, as in --storage-format {origin.set}:{origin.binding}=rgba8{suffix}"
    declared = grammar.label("ImageFormat", image.format)
    given = context.options.storage_formats.get((origin.set, origin.binding))
    if given is None and declared != "Unknown":
        if declared not in WEBGPU_NAMES:
            raise refusal("storage-format", place, f"storage format {declared}", "use a storage buffer")
        return Format(declared)
    if given is None and image.dim == Dim.Buffer:
        return Format(f"Rgba32{suffix or 'f'}", is_guess=True)
    is_own = given is not None
    given = given or context.options.storage_format
    if given is None:
        raise refusal("storage-format-unknown", place, "storage image of unknown format", remedy)
    found = Format(webgpu.storage_format_named(given))
    if {"uint": "ui", "sint": "i"}.get(found.numeric, "") != suffix:
        if not is_own and suffix:
            return _as_integers(found, suffix, variable, context)
        construct = f"storage image of format {given} with texels of another type"
        raise refusal("storage-format-mismatch", place, construct, remedy)
    return found


def rely_on(
    texel_format: Format, code: str, variable: Instruction, place: Instruction, context: Context
) -> None:
    """Code will convert the texels, so WebGPU cannot report a format that was guessed wrong."""
    if texel_format.is_guess:
        origin = origin_of(variable, context)
        name = WEBGPU_NAMES[texel_format.name]
        message = f"the format of {spelled(variable, context)} is not stated, and is taken to be {name}"
        advice = f"state it, as in --storage-format {origin.set}:{origin.binding}={name}"
        context.differs(diagnose(code, place, message, advice))


def _as_integers(general: Format, suffix: str, variable: Instruction, context: Context) -> Format:
    """One format for all images cannot suit both floats and integers, so they share its channels."""
    own = Format(f"{'Rgba'[: len(general.widths)]}{general.widths[0]}{suffix}")
    own = Format(own.name if own.name in WEBGPU_NAMES else f"Rgba32{suffix}", is_guess=True)
    message = f"{spelled(variable, context)} holds integers, so its format is {WEBGPU_NAMES[own.name]}"
    context.report.warn(Diagnostic("storage-format-adapted", message, "choose another with --storage-format"))
    return own
