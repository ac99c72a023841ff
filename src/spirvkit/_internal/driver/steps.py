"""What a plan is made of. Text stands for the passes that it names, in that order."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter

from spirvkit._internal.config.options import OwnPass
from spirvkit._internal.context import Context
from spirvkit._internal.passes.contract import Pass
from spirvkit._internal.passes.registry import PASSES


class Step:
    pass


class Do(Step):
    """One pass. If the user has named it, it runs even where it seems to have nothing to do."""

    def __init__(self, what: Pass, is_named: bool = False) -> None:
        self.what = what
        self.is_named = is_named


class Own(Step):
    """A pass of the user's."""

    def __init__(self, action: OwnPass) -> None:
        self.action = action


class Chosen(Step):
    """The level, or the passes that the user has named in its place."""


class Mark(Step):
    """A point on the way that observers are told of."""


class Group(Step):
    def __init__(self, *parts: Step | str) -> None:
        self.steps: list[Step] = []
        for part in parts:
            self.steps += [Do(PASSES[name]) for name in part.split()] if isinstance(part, str) else [part]

    def passes(self) -> Iterator[Pass]:
        """All that may run, in order."""
        for step in self.steps:
            if isinstance(step, Do):
                yield step.what
            elif isinstance(step, Group):
                yield from step.passes()


class If(Group):
    """`condition` is a path from the context, such as "options.fast_math" or "not target.is_text"."""

    def __init__(self, condition: str, *parts: Step | str) -> None:
        super().__init__(*parts)
        self._is_negated = condition.startswith("not ")
        self._read = attrgetter(condition.removeprefix("not "))

    def holds(self, context: Context) -> bool:
        return bool(self._read(context)) != self._is_negated


class IfChanged(Group):
    """If one of these passes has changed the module so far. With none named, if any has."""

    def __init__(self, names: str, *parts: Step | str) -> None:
        super().__init__(*parts)
        self.causes = [PASSES[name] for name in names.split()]


class IfWorks(Group):
    """Try the first part, and take the others only if that changes the module."""

    def __init__(self, first: str, *others: Step | str) -> None:
        self.first, self.others = Group(first), Group(*others)
        super().__init__(self.first, self.others)


class Repeat(Group):
    """Until a round changes nothing."""

    def __init__(self, most_rounds: int, *parts: Step | str) -> None:
        super().__init__(*parts)
        self.most_rounds = most_rounds


class Level(Group):
    """Its passes only improve the module, so one that is disabled or has seen the module is left out."""


class HearAll(Group):
    """After a refusal, the passes that do not need the missing work still run, to tell of their own."""
