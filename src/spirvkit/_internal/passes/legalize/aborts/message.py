"""The printf text that reports an abort. docs/aborts.md gives its exact form."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction, Location, Span, diagnose
from spirvkit._internal.ir.module import EntryPoint
from spirvkit._internal.report.aborts import specifiers
from spirvkit._internal.spec import enums, op


class Message:
    """`builder` stands at the end of the block that aborts."""

    def __init__(
        self, builder: Builder, entry_point: EntryPoint, text: str, arguments: list[Instruction]
    ) -> None:
        self.builder = builder
        self.entry_point = entry_point
        self.format = text
        self.arguments = arguments


def message_of(builder: Builder, entry_point: EntryPoint, with_inputs: bool, with_backtrace: bool) -> Message:
    """The message for the abort that ends the builder's block. Loads the inputs that it shows."""
    abort = builder.block.terminator
    builder.location = abort.location
    location = abort.location or Location()
    kind, text, arguments = _parts(abort)
    inputs = _printable_inputs(entry_point) if with_inputs else []

    verb = "panicked" if kind == "panic" else f"{_escaped(kind)}ed"
    place = "" if location.source is None else f" at {_place(location.source)}"
    lines = ["", f"[Rust {verb}{place}]", " " + text.replace("\n", "\n ")]
    lead = "in"
    frame = location.frame if with_backtrace else None
    while frame is not None:
        lines.append(f"      {lead} {_escaped(frame.callee.resolved().text)}")
        if frame.call_site is not None:
            lines.append(f"        called at {_place(frame.call_site)}")
        lead = "called by" if frame.call_site is None else "by"
        frame = frame.caller
    shown = ", ".join([_shown_input(each) for each in inputs])
    lines += [f"      {lead} {_escaped(entry_point.name)}({shown})", ""]
    return Message(
        builder, entry_point, "\n".join(lines), arguments + [builder.load(each) for each in inputs]
    )


def _parts(abort: Instruction) -> tuple[str, str, list[Instruction]]:
    """The kind, the format and its arguments. The earliest version of the set had none of them."""
    strings, arguments = abort.operands[:2], abort.operands[2:]
    if any(each.op != op.String for each in strings):
        raise InvalidModuleError(
            diagnose("invalid-module", abort, "needs an OpString for its kind and for its message")
        )
    kind = strings[0].text if strings else "abort"
    text = strings[1].text if len(strings) > 1 else ""
    wanted = len(specifiers(text))
    if wanted != len(arguments):
        raise InvalidModuleError(
            diagnose("invalid-module", abort, f"has {len(arguments)} arguments, but {text!r} takes {wanted}")
        )
    for argument in arguments:
        if not types.is_scalar(types.scalar_of(argument.type)):
            raise InvalidModuleError(
                diagnose("invalid-module", abort, f"cannot show {argument!r}: it is no scalar or vector")
            )
    return kind, text, arguments


def _printable_inputs(entry_point: EntryPoint) -> list[Instruction]:
    return [
        each
        for each in dict.fromkeys(entry_point.interface)
        if each.op == op.Variable
        and each.storage_class == enums.StorageClass.Input
        and _is_printable(each.type.pointee)
    ]


def _is_printable(value_type: Instruction) -> bool:
    scalar = types.scalar_of(value_type)
    is_number = scalar.op == op.TypeInt or scalar.op == op.TypeFloat
    return is_number and scalar.width == 32 and types.lanes(value_type) <= 4


def _shown_input(variable: Instruction) -> str:
    scalar = types.scalar_of(variable.type.pointee)
    lanes = types.lanes(variable.type.pointee)
    letter = "f" if scalar.op == op.TypeFloat else "i" if scalar.signed else "u"
    value = f"%{letter}" if lanes == 1 else f"vec{lanes}(%v{lanes}{letter})"
    return f"{_escaped(variable.name)} = {value}" if variable.name else value


def _place(span: Span) -> str:
    return f"{_escaped(span.filename)}:{span.line}:{span.column + 1}"


def _escaped(text: str) -> str:
    return text.replace("%", "%%")
