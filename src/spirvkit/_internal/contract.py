"""What a pass is: a record of its name, what it requires of a module, and what it provides.

    @define("webgpu-colors", "Give each color output four lanes", requires=[SINGLE_LOCATIONS])
    def widen_colors(module: Module, context: Context) -> bool: ...

Its action takes a valid module, leaves a valid and resolved one, and says whether it changed anything.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NewType

from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module

Fact = NewType("Fact", str)  # something that is true of a module, in words
Stage = tuple[Module, Context]
Action = Callable[[Module, Context], bool]
JointAction = Callable[[list[Stage]], bool]


class Pass:
    """Call it on one module, or `on_all` on several, such as the stages of a pipeline."""

    def __init__(
        self,
        name: str,
        summary: str,
        on_all: JointAction,
        requires: Sequence[Fact] = (),
        provides: Sequence[Fact] = (),
        spoils: Sequence[Fact] = (),
    ) -> None:
        self.name = name
        self.summary = summary
        self.on_all = on_all
        self.requires = requires
        self.provides = provides
        self.spoils = spoils

    def __call__(self, module: Module, context: Context) -> bool:
        return self.on_all([(module, context)])


def define(
    name: str,
    summary: str,
    requires: Sequence[Fact] = (),
    provides: Sequence[Fact] = (),
    spoils: Sequence[Fact] = (),
    is_local: bool = False,
) -> Callable[[Action], Pass]:
    """A pass `is_local` if it changes only the insides of functions, and tells `Context.note` which."""

    def record(action: Action) -> Pass:
        def on_all(stages: list[Stage]) -> bool:
            changed = False
            for module, context in stages:
                if action(module, context):
                    changed = True
                    if not is_local and context.settled is not None:
                        context.settled = {}
            return changed

        return Pass(name, summary, on_all, requires, provides, spoils)

    return record


def define_joint(
    name: str, summary: str, requires: Sequence[Fact] = (), provides: Sequence[Fact] = ()
) -> Callable[[JointAction], Pass]:
    """For an action that must see all the modules together."""
    return lambda action: Pass(name, summary, action, requires, provides)
