"""The values that flags take. Each function is an argparse `type`."""

import re
from argparse import ArgumentTypeError

from spirvkit._internal.options import Binding
from spirvkit._internal.spec import grammar
from spirvkit._internal.target import TARGETS

# Environments of the SPIRV-Tools that we have no rules for, with their minor version of SPIR-V.
_OTHER_ENVIRONMENTS = {
    **{f"spv1.{minor}": minor for minor in range(7)},
    **{f"opengl4.{minor}": 0 for minor in (0, 1, 2, 3, 5)},
    **{
        f"opencl{version}{profile}": minor
        for version, minor in {"1.2": 0, "2.0": 0, "2.1": 0, "2.2": 2}.items()
        for profile in ("", "embedded")
    },
}


def environment(text: str) -> str:
    if text not in TARGETS and text not in _OTHER_ENVIRONMENTS:
        raise ArgumentTypeError(f"unknown target {text!r}; choose from {', '.join(TARGETS)}")
    return text


def spirv_version(name: str) -> int:
    """The newest version that an `environment` takes, as the word in a module's header."""
    return TARGETS[name].spirv_version if name in TARGETS else grammar.V1_0 | _OTHER_ENVIRONMENTS[name] << 8


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"expected a positive number, not {text!r}")
    return int(text)


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def binding(text: str) -> Binding:
    descriptor_set, _, number = text.partition(":")
    if not (descriptor_set.isdecimal() and number.isdecimal()):
        raise ArgumentTypeError(f"expected SET:BINDING, such as 0:3, not {text!r}")
    return int(descriptor_set), int(number)


def storage_format(text: str) -> tuple[Binding | None, str]:
    """`rgba8`, or `0:3=rgba8` for one binding."""
    place, separator, name = text.rpartition("=")
    return binding(place) if separator else None, name


def array_size(text: str) -> tuple[Binding | None, int]:
    place, size = storage_format(text)
    return place, positive(size)


def texture(text: str) -> tuple[Binding, str]:
    place, kind = _sides(text, "SET:BINDING=depth or SET:BINDING=unfilterable")
    return binding(place), kind


def limit(text: str) -> tuple[str, int]:
    name, value = _sides(text, "NAME=VALUE, such as maxBindGroups=4")
    return name, positive(value)


def binding_move(text: str) -> tuple[Binding, Binding]:
    old, new = _sides(text, "SET:BINDING=SET:BINDING, such as 0:3=1:0")
    return binding(old), binding(new)


def set_move(text: str) -> tuple[int, int]:
    old, new = _sides(text, "OLD=NEW, such as 2=0")
    if not (old.isdecimal() and new.isdecimal()):
        raise ArgumentTypeError(f"expected two numbers, such as 2=0, not {text!r}")
    return int(old), int(new)


def renaming(text: str) -> tuple[str, str]:
    return _sides(text, "OLD=NEW, such as main=vs_main")


def _sides(text: str, form: str) -> tuple[str, str]:
    left, _, right = text.partition("=")
    if not left or not right:
        raise ArgumentTypeError(f"expected {form}, not {text!r}")
    return left, right


def spec_constants(text: str) -> list[tuple[int, str]]:
    """`3=1.5`, or several of them; also spirv-opt's `3:1.5 4:true`."""
    settings = [re.fullmatch(r"([0-9]{1,10})[=:](.+)", each) for each in names(text)]
    if not settings or None in settings:
        raise ArgumentTypeError(f"expected ID=VALUE, such as 3=1.5, not {text!r}")
    return [(int(setting[1]), setting[2]) for setting in settings if setting is not None]
