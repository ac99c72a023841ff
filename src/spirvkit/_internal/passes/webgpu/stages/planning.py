"""Planners: kernels of one workgroup that count, give out scratch memory, and write commands.

Counts saturate, so a draw of any size is either given its memory or dropped whole, and then recorded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from spirvkit._internal.emit import Operand, Value, counted_loop, glsl, select, when
from spirvkit._internal.passes.webgpu.stages.kernels import ROW_OF_GROUPS, Entry, add_step, new_entry
from spirvkit._internal.passes.webgpu.stages.memory import NOWHERE, WORK_START, Work
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline, Shader
from spirvkit._internal.report.stages import DRAW_WORDS, FIRST_DRAW, JOB_WORDS
from spirvkit._internal.spec.enums import StorageClass

_COUNTERS: Final = 128  # the invocations that count together: the most that every device allows
_MOST: Final = 0xFFFFFFFF
_TOP: Final = 0  # the word of the commands that has the first free address


def product(left: Value, right: Operand) -> Value:
    factor = left.like(right)
    return select(left > left.like(_MOST) / glsl.max(factor, 1), _MOST, left * factor)


def total(left: Value, right: Value) -> Value:
    return left + glsl.min(right, ~left)


def rounded_up_ratio(count: Value, size: int) -> Value:
    return count / size + glsl.min(count % size, 1)


class Planner:
    """Code for one invocation. What it decides takes effect only if all of its memory fits."""

    def __init__(self, entry: Entry, is_first: bool) -> None:
        self.entry = entry
        self._code = entry.code
        self._commands = entry.memory.commands(entry.code)
        self._start = self._commands[_TOP].load()
        if is_first:  # a pass starts with all memory free
            self._start = select(entry.host("draw_number") == 0, NOWHERE + 1, self._start)
        self._top = self._start
        self._jobs: list[tuple[int, int, Work]] = []
        self._draw: tuple[Value, Value] | None = None

    def take(self, count: Value, words: int) -> Value:
        """The address of so many records."""
        address, self._top = self._top, total(self._top, product(count, words))
        return address

    def start(
        self, job: int, items: Value, per_group: int, records: Value, indices: Operand = 0, extra: Operand = 0
    ) -> None:
        self._jobs.append((job, per_group, Work(items, records, *self._code.values([indices, extra]))))

    def take_indices(self, primitives: Value, each: int) -> Value:
        """The address of the list that is drawn."""
        self._draw = (product(primitives, each), self.take(primitives, each))
        return self._draw[1]

    def finish(self) -> None:
        entry, commands = self.entry, self._commands
        fits = self._top <= entry.scratch.length()
        commands[_TOP].store(select(fits, self._top, self._start))
        with when(~fits):
            dropped, needed = [entry.memory.overflow(self._code)[each] for each in (0, 1)]
            dropped.store(dropped.load() + 1)
            needed.store(glsl.max(needed.load(), self._top))
        for job, per_group, work in self._jobs:
            items = select(fits, work.items, 0)
            groups = rounded_up_ratio(items, per_group)
            columns, rows = glsl.min(groups, ROW_OF_GROUPS), rounded_up_ratio(groups, ROW_OF_GROUPS)
            self._write(self._code.value(job * JOB_WORDS), [columns, rows, 1])
            self._write(self._code.value(job * JOB_WORDS + WORK_START), [items, *work[1:]])
        if self._draw is not None:
            count, first = [select(fits, each, 0) for each in self._draw]
            self._write(entry.host("draw_number") * DRAW_WORDS + FIRST_DRAW, [count, 1, first, 0, 0])

    def _write(self, start: Value, words: list[Value | int]) -> None:
        for offset, word in enumerate(words):
            self._commands[start + offset].store(word)


@contextmanager
def first_planner(pipeline: Pipeline, shader: Shader) -> Iterator[Planner]:
    with new_entry(shader, "plan_draw") as entry:
        add_step(pipeline, entry, None, 1)
        planner = Planner(entry, is_first=True)
        yield planner
        planner.finish()


class Counter:
    """A planner that must first go through the results of an earlier job."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry

    def earlier(self, job: int) -> Work:
        commands = self.entry.memory.commands(self.entry.code)
        return Work(*[commands[job * JOB_WORDS + WORK_START + each].load() for each in range(4)])

    def scan(
        self,
        items: Value,
        nothing: Value,
        amount: Callable[[Value], Value],
        note: Callable[[Value, Value], object],
        combine: Callable[[Value, Value], Value] = total,
    ) -> Value:
        """`note` is told each item and the sum of the amounts before it. Only `planning` sees the whole sum.

        Each invocation has a run of the items, and the same one in every scan over as many.
        """
        code, lane = self.entry.code, self.entry.lane()
        held = code.module.array_type(nothing.type, _COUNTERS)
        sums = code.place(code.module.variable(StorageClass.Workgroup, held, "sums"))
        length = rounded_up_ratio(items, _COUNTERS)
        first, end = lane * length, glsl.min((lane + 1) * length, items)
        so_far = code.local(nothing.type, "so_far", nothing)
        with counted_loop(first, end) as item:
            so_far.store(combine(so_far.load(), amount(item)))
        sums[lane].store(so_far.load())
        code.barrier()
        so_far.store(nothing)
        with counted_loop(code.value(0), lane) as other:
            so_far.store(combine(so_far.load(), sums[other].load()))
        with counted_loop(first, end) as item:
            before = so_far.load()
            so_far.store(combine(before, amount(item)))
            note(item, before)
        return so_far.load()

    @contextmanager
    def planning(self) -> Iterator[Planner]:
        with when(self.entry.lane() == _COUNTERS - 1):
            planner = Planner(self.entry, is_first=False)
            yield planner
            planner.finish()


@contextmanager
def counter(pipeline: Pipeline, shader: Shader, name: str) -> Iterator[Counter]:
    with new_entry(shader, name) as entry:
        add_step(pipeline, entry, None, _COUNTERS)
        yield Counter(entry)
