"""What the user says of samplers and textures, which a shader alone does not show."""

from __future__ import annotations

from spirvkit._internal.base.conforming import suggestion
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Any, Final, NamedTuple

BORDERS: Final = {
    "transparent": (0.0, 0.0, 0.0, 0.0),
    "black": (0.0, 0.0, 0.0, 1.0),
    "white": (1.0, 1.0, 1.0, 1.0),
}
_FILTERS: Final = ("linear", "nearest")
_BIAS: Final = "lod-bias="
_BIASES: Final = (-16, 15.99)  # WGSL clamps to these
_TEXTURE_KINDS: Final = ("depth", "unfilterable", "layers")
# The field that each word sets, and its value.
_WORDS: Final[dict[str, tuple[str, object]]] = {
    **{f"border-{each}": ("border", each) for each in BORDERS},
    **{each: ("filter", each) for each in _FILTERS},
    **{f"mipmap-{each}": ("mipmap_filter", each) for each in _FILTERS},
    "dynamic": ("is_dynamic", True),
    "shared": ("is_shared", True),
}


class StatedSampler(NamedTuple):
    border: str | None = None
    filter: str | None = None
    mipmap_filter: str | None = None
    lod_bias: float = 0.0
    is_dynamic: bool = False
    is_shared: bool = False  # by all elements of an array


class StatedTexture(NamedTuple):
    is_depth: bool = False
    is_unfilterable: bool = False  # as depth is
    is_layered: bool = False


def stated_sampler(words: str | None) -> StatedSampler:
    """Unless the words say otherwise, a border is filtered linearly, and levels as texels are."""
    if words is None:
        return StatedSampler()
    fields: dict[str, Any] = {}
    for word in words.split(","):
        name, value = _setting(word)
        if fields.setdefault(name, value) != value:
            raise UsageError(f"a sampler has one {name.replace('_', ' ')}, and {words!r} gives two")
    if "is_dynamic" in fields and fields.keys() - {"is_dynamic", "is_shared"}:
        raise UsageError(f"the host gives all the state of a dynamic sampler, so {words!r} says too much")
    if "border" in fields or "mipmap_filter" in fields:
        fields.setdefault("filter", "linear")
    fields.setdefault("mipmap_filter", fields.get("filter"))
    return StatedSampler(**fields)


def _setting(word: str) -> tuple[str, object]:
    if word in _WORDS:
        return _WORDS[word]
    if not word.startswith(_BIAS):
        known = [*_WORDS, f"{_BIAS}N"]
        advice = suggestion(word, known) or f"; choose from {', '.join(known)}"
        raise UsageError(f"unknown word for a sampler {word!r}{advice}")
    least, most = _BIASES
    try:
        if least <= (bias := float(word.removeprefix(_BIAS))) <= most:
            return "lod_bias", bias
    except ValueError:
        pass
    raise UsageError(f"a bias is a number from {least} to {most}, unlike that of {word!r}")


def stated_texture(kinds: str | None) -> StatedTexture:
    given = [] if kinds is None else kinds.split(",")
    for each in given:
        if each not in _TEXTURE_KINDS:
            raise UsageError(f"unknown kind of texture {each!r}; choose from {', '.join(_TEXTURE_KINDS)}")
    return StatedTexture("depth" in given, "depth" in given or "unfilterable" in given, "layers" in given)
