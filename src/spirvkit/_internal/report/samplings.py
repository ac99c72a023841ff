"""What a shader takes for granted where it samples, which the host must hold its samplers to."""

from __future__ import annotations

from spirvkit._internal.base.hints import Final, NamedTuple

Element = tuple[int, int, int]  # a descriptor's set, binding and array element
ALL_AXES: Final = 3

# A row of the table of dynamic samplers has a float for each of these. Hosts rely on the order.
ROW: Final = (
    *("border_r", "border_g", "border_b", "border_a"),
    *("address_u", "address_v", "address_w", "lod_bias"),
    *("mag_linear", "min_linear", "mipmap_linear", "clamps_reference"),
    *("lod_min", "lod_max", "", ""),
)
ADDRESS_MODES: Final = ("clamp-to-edge", "repeat", "mirror-repeat", "clamp-to-border")  # by their numbers


class Sampling(NamedTuple):
    """One way in which a sampler reads a texture. None is for what does not matter, or is in the `row`."""

    sampler: Element
    texture: Element
    axes: int  # whose address modes matter
    lod_bias: float | None = 0.0
    border: str | None = None  # here None is for no border
    border_texel: tuple[float | None, ...] = ()  # what each channel reads as out there
    filter: str | None = None
    mipmap_filter: str | None = None
    row: int | None = None  # in the table of the texture's set
    filters_in_code: bool = False
    compares: bool = False
    is_depth: bool = False  # the texture, as far as is known
    is_flat: bool = False  # WGSL cannot choose its level, so the code serves only a texture with one
