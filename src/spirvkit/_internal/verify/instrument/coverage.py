"""Summing up which blocks of the first module ran."""

from collections.abc import Collection, Iterable

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.cfg import reverse_postorder
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.verify.result import Coverage

Position = tuple[int, int]
"""Of a function, and of a block in it. An edited copy of a module keeps these."""


def positions(module: Module, blocks: Collection[Block]) -> frozenset[Position]:
    return frozenset(
        (number, index)
        for number, function in enumerate(module.functions)
        for index, block in enumerate(function.blocks)
        if block in blocks
    )


def coverage(
    module: Module, entry_name: str | None, reached: Collection[Position], written: int, compared: int
) -> Coverage:
    """Of the code that the entry points of this name, or all of them, could reach."""
    used = set(
        reachable_functions(
            [each.function for each in module.entry_points if entry_name in (None, each.name)]
        )
    )
    total = ran = 0
    lines: dict[str, set[int]] = {}
    unlocated = []
    for number, function in enumerate(module.functions):
        live = set(reverse_postorder(function)) if function in used and function.blocks else set()
        for index, block in enumerate(function.blocks):
            if block not in live or block.terminator.op == op.Unreachable:
                continue
            code = [
                each for each in (*block.phis, *block.body, block.terminator) if not effects.is_debug(each.op)
            ]
            total += len(code)
            if (number, index) in reached:
                ran += len(code)
            elif not _add_lines(lines, code):
                unlocated.append(f"block %{block.name or block.id} of {function.name or f'%{function.id}'}")
    located = [f"{file}:{span}" for file, numbers in lines.items() for span in _ranges(numbers)]
    return Coverage(total, ran, (*located, *unlocated), written, compared)


def _add_lines(lines: dict[str, set[int]], code: list[Instruction]) -> bool:
    spans = [span for each in code if each.location and (span := each.location.source)]
    for span in spans:
        lines.setdefault(span.filename, set()).add(span.line)
    return bool(spans)


def _ranges(numbers: Iterable[int]) -> list[str]:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return ["-".join(map(str, run)) for run in runs]
