"""Choosing among the entry points of the inputs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from spirvkit._internal.base.errors import LinkError, UsageError
from spirvkit._internal.edit.clspv import forget_dropped_kernels
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.link.unit import Unit

_LONGEST_STEM = 100

EntryKey = tuple[str, int]  # name, execution model


def key_of(entry_point: EntryPoint) -> EntryKey:
    return entry_point.name, entry_point.model


def entry_keys(units: list[Unit], wanted: Sequence[str]) -> list[EntryKey]:
    """Of the entry points with these names, or of all."""
    if isinstance(wanted, str):
        raise UsageError(f"entries takes a list, such as [{wanted!r}]")
    keys = list(dict.fromkeys([key_of(each) for unit in units for each in unit.module.entry_points]))
    present = dict.fromkeys([name for name, _ in keys])
    for name in wanted:
        if name not in present:
            choices = ", ".join([repr(each) for each in present]) or "none"
            raise LinkError(f"no entry point is named {name!r}; the inputs have {choices}")
    chosen = set(wanted or present)
    return [key for key in keys if key[0] in chosen]


def keep_entry_points(module: Module, chosen: set[EntryKey]) -> None:
    module.entry_points = [each for each in module.entry_points if key_of(each) in chosen]
    functions = {each.function for each in module.entry_points}
    for function in module.functions:
        if function not in functions:
            function.execution_modes = ()
    forget_dropped_kernels(module)


def file_stems(entries: list[tuple[str, str]]) -> list[str]:
    """From names, which may be any text, and stages. Stages and numbers tell namesakes apart, in any case."""
    stems = [re.sub(r"[^A-Za-z0-9_]", "_", name)[:_LONGEST_STEM] or "_" for name, _ in entries]
    namesakes = Counter(stem.lower() for stem in stems)
    seen: Counter[str] = Counter()
    names = []
    for stem, (_, stage) in zip(stems, entries, strict=True):
        name = stem if namesakes[stem.lower()] == 1 else f"{stem}.{stage.replace(' ', '-')}"
        seen[name.lower()] += 1
        names.append(name if seen[name.lower()] == 1 else f"{name}.{seen[name.lower()]}")
    return names
