"""The three kinds of debug location, between instructions in the stream and attributes in the IR."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.binary import limits
from spirvkit._internal.ir.core import NO_TYPE, Frame, Instruction, Location, Span
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op


def is_location(opcode: int) -> bool:
    if opcode < op.DEBUG_BASE:
        return opcode == op.Line or opcode == op.NoLine
    return op.SetDebugSrcLoc <= opcode <= op.PopInlinedCallFrame or opcode in (
        op.DebugLine,
        op.DebugNoLine,
        op.DebugScope,
        op.DebugNoScope,
    )


def after(current: Location | None, change: Instruction) -> Location | None:
    """The location in force after a location instruction."""
    was = Location() if current is None else current
    span, frame, debug_span, scope, inlined_at = (
        was.span,
        was.frame,
        was.debug_span,
        was.scope,
        was.inlined_at,
    )
    opcode = change.op
    operands = change.operands
    if opcode == op.Line:
        line, column = change.literals
        span = Span(_expect(change, change.operand, op.String), line, column)
    elif opcode == op.NoLine or opcode == op.ClearDebugSrcLoc:
        span = None
    elif opcode == op.SetDebugSrcLoc:
        span = _range(change, op.String)
    elif opcode == op.PushInlinedCallFrame:
        frame = Frame(_expect(change, change.operand, op.String), span, frame)
        limits.enforce(frame.depth, limits.INLINED_FRAMES, "nested inlined frames")
        span = None
    elif opcode == op.PopInlinedCallFrame:
        if frame is not None:
            span = frame.call_site
            frame = frame.caller
    elif opcode == op.DebugLine:
        debug_span = _range(change, op.DebugSource)
    elif opcode == op.DebugNoLine:
        debug_span = None
    else:
        scope = operands[0] if operands else None
        inlined_at = operands[1] if len(operands) > 1 else None
    if span is None and frame is None and debug_span is None and scope is None:
        return None
    return Location(span, frame, debug_span, scope, inlined_at)


def _expect(change: Instruction, operand: Instruction, opcode: int) -> Instruction:
    if operand.op != opcode or operand.mark == 0:
        raise InvalidModuleError(f"{change!r} needs an earlier {grammar.form(opcode).name}, not {operand!r}")
    return operand


def _range(change: Instruction, file_opcode: int) -> Span:
    file = _expect(change, change.operands[0], file_opcode)
    line, end_line, column, end_column = [_expect(change, n, op.Constant).bits for n in change.operands[1:5]]
    return Span(file, line, column, end_line, end_column, file_opcode == op.String)


def _same(first: Instruction | None, second: Instruction | None) -> bool:
    return first is second or (
        first is not None and second is not None and first.resolved() is second.resolved()
    )


def _same_span(first: Span | None, second: Span | None) -> bool:
    if first is None or second is None:
        return first is second
    return (
        first.line == second.line
        and first.column == second.column
        and first.end_line == second.end_line
        and first.end_column == second.end_column
        and first.is_rust == second.is_rust
        and _same(first.file, second.file)
    )


def _outermost_first(frame: Frame | None) -> list[Frame]:
    frames: list[Frame] = []
    while frame is not None:
        frames.append(frame)
        frame = frame.caller
    return frames[::-1]


class LocationTracker:
    """Gives the fewest instructions that lead from the location in force to another."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._changes: list[Instruction] = []
        self._span: Span | None = None
        self._frame: Frame | None = None
        self._debug_span: Span | None = None
        self._scope: Instruction | None = None
        self._inlined_at: Instruction | None = None

    def end_block(self) -> None:
        self._span = None
        self._frame = None
        self._debug_span = None
        self._scope = None
        self._inlined_at = None

    def move_line(self, location: Location | None) -> list[Instruction]:
        """For the places where only `OpLine` may stand: before globals, functions, locals and phis."""
        self._changes = []
        span = None if location is None else location.span
        self._move_span(None if span is None or span.is_rust else span)
        return self._changes

    def move(self, location: Location | None) -> list[Instruction]:
        self._changes = []
        goal = Location() if location is None else location
        if goal.frame is not self._frame:
            self._move_frame(goal.frame)
        self._move_span(goal.span)
        if not (_same(goal.scope, self._scope) and _same(goal.inlined_at, self._inlined_at)):
            self._scope = goal.scope
            self._inlined_at = goal.inlined_at
            operands = [each.resolved() for each in (goal.scope, goal.inlined_at) if each is not None]
            self._add(op.DebugScope if operands else op.DebugNoScope, operands)
        span = goal.debug_span
        if not _same_span(span, self._debug_span):
            self._debug_span = span
            self._add(
                op.DebugNoLine if span is None else op.DebugLine, [] if span is None else self._range(span)
            )
        return self._changes

    def _move_span(self, span: Span | None) -> None:
        previous = self._span
        if _same_span(span, previous):
            return
        self._span = span
        if previous is not None and (span is None or span.is_rust != previous.is_rust):
            self._add(op.ClearDebugSrcLoc if previous.is_rust else op.NoLine, [])
        if span is None:
            return
        if span.is_rust:
            self._add(op.SetDebugSrcLoc, self._range(span))
        else:
            self._add(op.Line, [span.file.resolved()], (span.line, span.column))

    def _move_frame(self, frame: Frame | None) -> None:
        current = _outermost_first(self._frame)
        wanted = _outermost_first(frame)
        shared = 0
        for have, want in zip(current, wanted, strict=False):
            if not (_same(have.callee, want.callee) and _same_span(have.call_site, want.call_site)):
                break
            shared += 1
        for left in reversed(current[shared:]):
            self._add(op.PopInlinedCallFrame, [])
            self._span = left.call_site
        for entered in wanted[shared:]:
            self._move_span(entered.call_site)
            self._add(op.PushInlinedCallFrame, [entered.callee.resolved()])
            self._span = None
        self._frame = frame

    def _range(self, span: Span) -> list[Instruction]:
        numbers = (span.line, span.end_line, span.column, span.end_column)
        return [span.file.resolved(), *[self._module.uint(number) for number in numbers]]

    def _add(self, opcode: int, operands: list[Instruction], literals: tuple[int, ...] = ()) -> None:
        result_type = self._module.void_type() if opcode >= op.DEBUG_BASE else NO_TYPE
        self._changes.append(Instruction(opcode, result_type, operands, literals))
