"""The locations of a callee's instructions, once they stand where the call stood."""

from __future__ import annotations

from spirvkit._internal.ir.core import Frame, Instruction, Location
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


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
            line = module.uint(0 if site.source is None else site.source.line)
            operands = [each.resolved() for each in (line, site.scope, site.inlined_at) if each is not None]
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
            _, _, *outer = record.operands
            record = outer[0] if outer else None
        extended = self._inlined_at if record is None else self._records[record]
        for each in reversed(inner):
            line, scope, *_ = each.operands
            extended = self._module.intern(op.DebugInlinedAt, each.type, [line, scope, extended])
            self._records[each] = extended
        return extended
