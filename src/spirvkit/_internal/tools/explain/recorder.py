"""Watching a run."""

from __future__ import annotations

from typing import NamedTuple

from spirvkit._internal.context import Context
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.formats.binary.locations import is_location
from spirvkit._internal.formats.binary.words import unpack
from spirvkit._internal.formats.binary.writer import write_with_ids
from spirvkit._internal.formats.text.disassembler import Printer
from spirvkit._internal.formats.text.listing import Line, list_instructions
from spirvkit._internal.formats.text.names import FriendlyNames
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module, is_interned
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import grammar
from spirvkit._internal.tools.explain.diff import diff
from spirvkit._internal.tools.explain.graph import Node, graphs_of


class Step(NamedTuple):
    """One run of a pass. Sizes are in bytes."""

    name: str
    seconds: float
    size_before: int
    size_after: int
    changes: list[tuple[str, str]]


class Recorder(Observer):
    """An instruction keeps the name under which it was first seen. The writer's ids would all differ."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.report = Report()
        self.graphs_before: dict[str, list[Node]] = {}
        self._size = 0
        self._lines: list[Line] = []
        self._text: list[str] = []
        self._numbers: dict[object, int] = {}
        self._names: dict[int, str] = {0: "_"}
        self._taken: set[str] = {"_"}

    def at_start(self, module: Module, context: Context) -> None:
        self.report = context.report
        self._look(module)
        self.graphs_before = self.graphs_after()

    def after_pass(self, name: str, changed: bool, module: Module, context: Context) -> None:
        seconds = next(each["seconds"] for each in reversed(self.report.passes) if each["name"] == name)
        size, text = self._size, self._text
        if changed:
            self._look(module)
        changes = [] if text is self._text else diff(text, self._text)
        self.steps.append(Step(name, seconds, size, self._size, changes))

    def graphs_after(self) -> dict[str, list[Node]]:
        return graphs_of(self._lines, self._name_of)

    def _look(self, module: Module) -> None:
        data, instructions = write_with_ids(module)
        numbers = [0, *[self._number_of(instruction) for instruction in instructions]]
        lines = list_instructions(unpack(data))
        for line in lines:
            if line.has_result:
                line.result = numbers[line.result]
            for operand in line.operands:
                if operand.encoding == grammar.ID:
                    operand.word = numbers[operand.word]
        friendly = FriendlyNames(lines)
        for number in numbers:
            if number not in self._names:
                name = friendly.of(number)
                while name in self._taken:
                    name = f"{name}_{number}"
                self._taken.add(name)
                self._names[number] = name
        printer = Printer(self._name_of)
        self._size, self._lines, self._text = len(data), lines, [printer.line(line) for line in lines]

    def _number_of(self, instruction: Instruction) -> int:
        """What the writer makes anew each time is known by its content. Locations need no name."""
        if is_location(instruction.op):
            return 0
        key: object = instruction
        if is_interned(instruction.op) and not instruction.decorations:
            key = (instruction.op, instruction.type, tuple(instruction.operands), instruction.literals)
        return self._numbers.setdefault(key, len(self._numbers) + 1)

    def _name_of(self, number: int) -> str:
        return self._names[number]
