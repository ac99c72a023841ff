"""Which rules each target has.

    def lacking_types(module: Module, target: Target) -> Iterator[Diagnostic]:

A rule yields what is wrong, takes linear time and changes nothing. Together they look for what legalizing was
to remove and for what the target lacks. They are no validator: `--validate` runs spirv-val.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Final

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir.module import Module

# The checks. Each has the rules of those before it too.
FIRST: Final = 0  # nothing else about the module is worth hearing
EARLY: Final = 1  # no rewrite can mend it
LAST: Final = 2

# What comes of breaking a rule.
REFUSAL: Final = 0
BROKEN_PROMISE: Final = 1  # a refusal if the run promises a legal module, and else a warning
WARNING: Final = 2

_Function = Callable[[Module, Target], Iterator[Diagnostic]]


class Rule:
    """`place` is "module:function" in this package, which is imported only for a target that has the rule.

    `unless` are the codes of earlier faults that say more, or that the rule cannot cope with.
    """

    def __init__(self, place: str, since: int = LAST, outcome: int = REFUSAL, unless: str = "") -> None:
        self.since = since
        self.outcome = outcome
        self.unless = unless.split()
        self._place = place
        self._function: _Function | None = None

    def load(self) -> _Function:
        if self._function is None:
            file, _, name = self._place.partition(":")
            self._function = getattr(import_module(f"spirvkit._internal.check.{file}"), name)
        return self._function


_OF_ALL: Final = (Rule("references:illegal_references", outcome=BROKEN_PROMISE),)
_OF_VULKAN: Final = (
    *_OF_ALL,
    Rule("vulkan:opencl_module", EARLY),
    Rule("vulkan:lacking_features"),
    Rule("vulkan:undeclared_widths"),
    Rule("vulkan:unbindable_resources"),
    Rule("interfaces:interface_faults"),
    Rule("vulkan:early_extensions", outcome=WARNING),
    Rule("vulkan:unlinked", outcome=WARNING),
)
_OF_WEBGPU: Final = (
    Rule("webgpu.stages:lacking_stages", FIRST),
    Rule("webgpu.stages:lacking_in_stages", EARLY),
    Rule("stages:out_of_stage", unless="compute-derivative wrong-stage"),
    Rule("webgpu.stages:left_in_stages", unless="stage wrong-stage"),
    Rule("webgpu.declarations:lacking_declarations", EARLY),
    Rule("webgpu.code:lacking_instructions", EARLY),
    Rule("webgpu.code:lacking_subgroups", EARLY, unless="wrong-stage"),
    Rule("webgpu.declarations:opencl_module", EARLY, unless="instruction storage-class"),
    Rule("webgpu.declarations:unknown_declarations", EARLY, unless="instruction"),
    Rule("webgpu.code:left_in_image_code"),
    Rule("webgpu.declarations:lacking_types"),
    Rule("arrays:empty_arrays"),
    Rule("webgpu.sizes:too_large", unless="instruction empty-array"),
    Rule("webgpu.sizes:larger_than_promised", outcome=WARNING, unless="instruction empty-array"),
    *_OF_ALL,
    Rule("interfaces:interface_faults"),
)


def rules_of(target: Target) -> tuple[Rule, ...]:
    return _OF_WEBGPU if target.is_webgpu else _OF_VULKAN if target.is_vulkan else _OF_ALL


def faults(module: Module, target: Target, check: int) -> Iterator[tuple[Diagnostic, int]]:
    """Each with its outcome."""
    codes: set[str] = set()
    for rule in rules_of(target):
        if rule.since <= check and codes.isdisjoint(rule.unless):
            for each in rule.load()(module, target):
                codes.add(each.code)
                yield each, rule.outcome
