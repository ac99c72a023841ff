"""A frozen record whose fields are also command-line flags and the keys of a manifest.

The annotation of a field says what it takes, and how that is spelled as text. `dataclasses` would do part of
this, but takes longer to import than a small shader takes to optimize.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from spirvkit._internal.base.conforming import choices_of, conformed, parts_of, shape_of, suggestion
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    NoReturn,
    dataclass_transform,
)

Binding = tuple[int, int]  # descriptor set, binding

if TYPE_CHECKING:  # which learns from these that a field takes more kinds of value than it holds
    from typing import Generic, TypeVar

    Key = TypeVar("Key")
    Item = TypeVar("Item")

    class Many(Generic[Item]):
        def __get__(self, record: object, owner: object) -> tuple[Item, ...]: ...
        def __set__(self, record: object, value: Iterable[Item]) -> None: ...

    class Table(Generic[Key, Item]):
        def __get__(self, record: object, owner: object) -> dict[Key, Item]: ...
        def __set__(self, record: object, value: Mapping[Key, Item] | None) -> None: ...
else:
    Many, Table = Sequence, Mapping


class _FrozenDict(dict[Any, Any]):
    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("this cannot be changed; use `replace`")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Field:
    """`form` shows the value in the help. `check` gets the value, each item of a list, or each key and value.

    The flag is named after the field, unless `flag` is given; "" is for none. If a flag for a mapping comes
    without a key, it sets the field `otherwise`.
    """

    def __init__(
        self,
        group: str,
        meaning: str,
        form: str = "",
        *,
        flag: str | None = None,
        default: object = None,
        check: Callable[..., object] | None = None,
        otherwise: str | None = None,
    ) -> None:
        self.group = group
        self.meaning = meaning
        self.form = form
        self.default = default
        self.otherwise = otherwise
        self._flag = flag
        self._check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.flag = "--" + name.replace("_", "-") if self._flag is None else self._flag
        self.hint = owner.__annotations__[name]
        given = choices_of(self.hint)[0]  # without `| None`
        self.shape = shape_of(given)
        self.parts = parts_of(given) if self.shape in (Mapping, Sequence) else (given,)
        if self.hint is bool:
            self.default = False
        elif shape_of(self.hint) is Sequence:
            self.default = ()

    def checked(self, value: Any) -> Any:
        if value is None and self.default is None:
            return _FrozenDict({}) if self.shape is Mapping else None
        value = conformed(self.name, value, self.hint)
        is_mapping, is_list = self.shape is Mapping, self.shape is Sequence
        for item in value.items() if is_mapping else zip(value if is_list else [value]):
            for each, hint in zip(item, self.parts, strict=True):
                if hint == Binding and not all(0 <= number < 1 << 32 for number in each):
                    raise UsageError(f"{each!r} is not a descriptor set and a binding")
            if self._check is not None:
                self._check(*item)
        return _FrozenDict(value) if is_mapping else value

    def from_toml(self, value: Any) -> Any:
        """There, bindings and all keys are text."""

        def unspelled(item: Any) -> Any:
            return parsed(str(item), Binding) if self.parts[-1] == Binding else item

        if self.shape is Mapping and isinstance(value, dict):
            return {parsed(key, self.parts[0]): unspelled(each) for key, each in value.items()}
        if self.shape is Sequence and isinstance(value, list):
            return [unspelled(each) for each in value]
        return value if self.shape in (Mapping, Sequence) else unspelled(value)


def parsed(text: str, hint: Any) -> Any:
    """A binding or a number from its spelling. Anything else stays text."""
    if hint == Binding:
        descriptor_set, _, binding = text.partition(":")
        if not (_is_number(descriptor_set) and _is_number(binding)):
            raise UsageError(f"expected SET:BINDING, such as 0:3, not {text!r}")
        return int(descriptor_set), int(binding)
    if hint is int and not _is_number(text):
        raise UsageError(f"expected a number, such as 3, not {text!r}")
    return int(text) if hint is int else text


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) <= 20


class _Signature:
    """For `help` and editors, which would otherwise see only `**given`."""

    def __get__(self, _: object, owner: type["Record"]) -> object:
        from inspect import Parameter, Signature

        keyword = partial(Parameter, kind=Parameter.KEYWORD_ONLY)
        fields = owner._fields.values()
        return Signature([keyword(each.name, default=each.default, annotation=each.hint) for each in fields])


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record:
    _fields: ClassVar[dict[str, Field]]
    _defaults: ClassVar[dict[str, Any]]
    __signature__ = _Signature()

    def __init_subclass__(cls) -> None:
        own = {name: each for name, each in vars(cls).items() if isinstance(each, Field)}
        cls._fields = getattr(cls, "_fields", {}) | own
        cls._defaults = {
            name: each.checked(None) if each.default is None else each.default
            for name, each in cls._fields.items()
        }

    def __init__(self, **given: Any) -> None:
        vars(self).update(self._defaults)
        for name, value in given.items():
            if name not in self._fields:
                raise UsageError(f"there is no option {name!r}{suggestion(name, self._fields)}")
            vars(self)[name] = self._fields[name].checked(value)
        self._settle()

    def _settle(self) -> None:
        """For what concerns several fields."""

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"{type(self).__name__} cannot be changed; use `replace({name}=...)`")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name)

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, type(self)) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._chosen()), ()

    def __repr__(self) -> str:
        chosen = [f"{name}={value!r}" for name, value in self._chosen().items()]
        return f"{type(self).__name__}({', '.join(chosen)})"

    def _chosen(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != self._defaults[name]}

    def _key(self) -> tuple[object, ...]:
        """By spelling, since Python takes 0.0 and -0.0 for equal, and a shader does not."""
        return tuple(
            (name, repr(sorted(value.items())) if isinstance(value, dict) else value)
            for name, value in self._chosen().items()
        )
