"""The locations of a callee's instructions, once they stand where the call stood."""

from __future__ import annotations

from spirvkit._internal.ir.core import Frame, Instruction, Location
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op


class InlinedLocations:
    """Appends one call to each stack of inlined frames and each chain of `DebugInlinedAt`."""

    def __init__(self, module: Module, call: Instruction) -> None:
        self._module = module
        site = call.location or Location()
        self._frame = site.frame
        if module.rust_set is not None:
            self._frame = Frame(module.string(call.callee.name or ""), site.source, site.frame)
        self._inlined_at: Instruction | None = None
        if site.scope is not None:
            line = 0 if site.source is None else site.source.line
            operands = [each.resolved() for each in (site.scope, site.inlined_at) if each is not None]
            if module.debug_set == grammar.OPENCL_DEBUG_SET:
                self._inlined_at = module.intern(op.DebugInlinedAt, module.void_type(), operands, (line,))
            else:
                operands.insert(0, module.uint(line))
                self._inlined_at = module.intern(op.DebugInlinedAt, module.void_type(), operands)
        self._locations: dict[Location | None, Location] = {}
        self._frames: dict[Frame, Frame] = {}
        self._records: dict[Instruction, Instruction] = {}

    def update(self, instructions: list[Instruction]) -> None:
        if self._frame is None and self._inlined_at is None:
            return
        for instruction in instructions:
            old = instruction.location
            if old not in self._locations:
                self._locations[old] = self._moved(old or Location())
            instruction.location = self._locations[old]

    def _moved(self, old: Location) -> Location:
        inlined_at = None if old.scope is None else self._extended_chain(old.inlined_at)
        return Location(old.span, self._extended_stack(old.frame), old.debug_span, old.scope, inlined_at)

    def _extended_stack(self, frame: Frame | None) -> Frame | None:
        inner: list[Frame] = []
        while frame is not None and frame not in self._frames:
            inner.append(frame)
            frame = frame.caller
        extended = self._frame if frame is None else self._frames[frame]
        for each in reversed(inner):
            extended = Frame(each.callee, each.call_site, extended)
            self._frames[each] = extended
        return extended

    def _extended_chain(self, record: Instruction | None) -> Instruction | None:
        if self._inlined_at is None:
            return record
        inner: list[Instruction] = []
        while record is not None and record not in self._records:
            inner.append(record)
            outer = record.operands[len(_line_and_scope(record)) :]
            record = outer[0] if outer else None
        extended = self._inlined_at if record is None else self._records[record]
        for each in reversed(inner):
            operands = [*_line_and_scope(each), extended]
            extended = self._module.intern(op.DebugInlinedAt, each.type, operands, each.literals)
            self._records[each] = extended
        return extended


def _line_and_scope(record: Instruction) -> list[Instruction]:
    """In OpenCL's set the line is a literal."""
    return record.operands[: 1 if record.literals else 2]
