"""The values that flags take. Each function is the `type` of one."""

from collections.abc import Mapping, Sequence

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Any
from spirvkit._internal.config.fields import Binding, Field, parsed
from spirvkit._internal.config.target import TARGETS
from spirvkit._internal.spec import grammar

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
        raise UsageError(f"unknown target {text!r}; choose from {', '.join(TARGETS)}")
    return text


def spirv_version(name: str) -> int:
    """The newest version that an `environment` takes, as the word in a module's header."""
    return TARGETS[name].spirv_version if name in TARGETS else grammar.V1_0 | _OTHER_ENVIRONMENTS[name] << 8


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise UsageError(f"expected a positive number, not {text!r}")
    return int(text)


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def binding(text: str) -> Binding:
    found: Binding = parsed(text, Binding)
    return found


def of_field(field: Field, text: str) -> Any:
    """For a list or a mapping, the items that one use of the flag adds."""
    if field.shape is Sequence:
        return [parsed(each, field.parts[0]) for each in names(text)]
    if field.shape is not Mapping:
        return parsed(text, field.parts[0])
    key, equals, value = text.partition("=")
    if field.otherwise is not None and (not equals or key[:1].isalpha()):  # a value may have a = of its own
        return [(None, parsed(text, field.parts[1]))]
    if not key or not value:
        raise UsageError(f"expected {field.form}, not {text!r}")
    return [(parsed(key, field.parts[0]), parsed(value, field.parts[1]))]


def declare_frozen_ids(parser: Any, meaning: str) -> None:
    """A flag of its own, since a value after `--freeze-spec-const` is a file."""
    parser.add_argument(
        "--freeze-spec-id", type=_ids, action="extend", default=[], metavar="ID,...", help=meaning
    )


def _ids(text: str) -> list[int]:
    return [parsed(each, int) for each in names(text) or [text]]


def spec_constants(text: str) -> list[tuple[int, str]]:
    """`3=1.5`, or several of them; also spirv-opt's `3:1.5 4:true`."""
    import re

    settings = [re.fullmatch(r"([0-9]{1,10})[=:](.+)", each) for each in names(text)]
    if not settings or None in settings:
        raise UsageError(f"expected ID=VALUE, such as 3=1.5, not {text!r}")
    return [(int(setting[1]), setting[2]) for setting in settings if setting is not None]
