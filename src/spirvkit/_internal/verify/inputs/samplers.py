"""The samplers that a report says its shader was built for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spirvkit._internal.config.samplers import BORDERS
from spirvkit._internal.device.job import Sampler

_BIASES = (0, 1, 0, -0.5, 0.75)
_FIELDS = {"filter": "filter", "mipmapFilter": "mipmap_filter", "lodBias": "lod_bias", "border": "border"}


def as_built_for(
    sampler: Sampler, samplings: Sequence[Mapping[str, Any]], is_for_integers: bool, turn: int
) -> Sampler:
    """What they leave open stays as it is. A dynamic sampler takes turns at what only Vulkan has."""
    if not samplings:
        return sampler
    stated = {
        field: each[key] for each in samplings for key, field in _FIELDS.items() if each[key] is not None
    }
    if any(each["row"] is not None for each in samplings):
        stated = {
            "lod_bias": _BIASES[turn % len(_BIASES)],
            "border": [*BORDERS][turn % len(BORDERS)],
        } | stated
        if turn % 2 == 0:  # on all axes, or on all but one
            stated |= {"address": "clamp-to-border", "address_v": sampler.address if turn % 4 else None}
    elif "border" in stated:
        stated["address"] = "clamp-to-border"
        # Our depth is normalized, and these are the comparisons that do not feel a reference being clamped.
        stated["comparison"] = "less" if stated["border"] == "white" else "less-equal"
    if any(each["isFlat"] for each in samplings) and "mipmap_filter" not in stated:
        stated["lod_range"] = (0, 0)  # which leaves the texture one level
    return replace(sampler, is_for_integers=is_for_integers, **stated)
