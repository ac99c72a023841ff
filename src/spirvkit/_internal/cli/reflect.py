"""Describe what a module needs from the host: stage inputs and outputs, descriptors and constants.

Offsets, strides and sizes are in bytes.
"""

import dataclasses
import json
import math
from collections.abc import Iterator, Sequence

from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check.ir import validate
from spirvkit._internal.cli.console import printable
from spirvkit._internal.cli.files import STANDARD_STREAM, check_output, opened_module, write_text
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.reflection.describe import reflect
from spirvkit._internal.reflection.records import (
    DataType,
    Descriptor,
    EntryPointInfo,
    Reflection,
    StageVariable,
)

EXAMPLES = """
spirvkit reflect shader.spv
spirvkit reflect shader.spv --json -o shader.json
"""

JSON_VERSION = 1
# Both forms spell a struct out at each use, so a small module can have a description of any length.
_MAX_MEMBERS = 1 << 18

Row = Sequence[object]


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("input", nargs="?", default=STANDARD_STREAM, metavar="IN", help="default: standard input")
    add("-o", dest="output", default=STANDARD_STREAM, metavar="FILE", help="default: standard output")
    add("--json", action="store_true", help="write JSON instead of tables")


def run(arguments: Arguments) -> int:
    check_output(arguments.input, arguments.output)
    with opened_module(arguments.input) as data:
        module = read(data)
        validate(module)
        reflection = reflect(module)
        _limit_length(reflection)
    text = _as_json(reflection) if arguments.json else "\n\n".join(_sections(reflection))
    write_text(arguments.output, text + "\n")
    return 0


def _limit_length(reflection: Reflection) -> None:
    pending = [each.type for each in reflection.descriptors]
    pending += [each.type for each in reflection.push_constants]
    pending += [each.type for entry in reflection.entry_points for each in (*entry.inputs, *entry.outputs)]
    pending += reflection.pointees
    members = 0
    while pending:
        if (type := pending.pop()) is not None:
            pending += [type.element, *(member.type for member in type.members)]
            members += len(type.members)
            if members > _MAX_MEMBERS:
                raise UnsupportedError(f"the interface has more than {_MAX_MEMBERS:,} members to list")


def _as_json(reflection: Reflection) -> str:
    document = {"version": JSON_VERSION, **dataclasses.asdict(reflection)}
    for constant in document["spec_constants"]:
        if not math.isfinite(constant["default"]):  # JSON has no such numbers
            constant["default"] = str(constant["default"])
    return json.dumps(document, indent=1)


def _sections(reflection: Reflection) -> Iterator[str]:
    for entry in reflection.entry_points:
        yield _entry_point(entry)
    if not reflection.entry_points:
        yield "no entry points"
    used = {each for entry in reflection.entry_points for each in entry.descriptors}
    for descriptor in reflection.descriptors:
        yield _block(_describe(descriptor) + ("" if descriptor in used else ", unused"), descriptor.type)
    for block in reflection.push_constants:
        yield _block(f"push constants {block.name}".rstrip(), block.type)
    for pointee in reflection.pointees:
        yield _block(f"pointee {pointee.name}", pointee)
    if reflection.spec_constants:
        rows = [(each.id, each.name, each.type.name, each.default) for each in reflection.spec_constants]
        yield _table("specialization constants", ("id", "name", "type", "default"), rows)


def _entry_point(entry: EntryPointInfo) -> str:
    def row(direction: str, variable: StageVariable) -> Row:
        component = f".{variable.component}" if variable.component else ""
        index = f" index {variable.blend_index}" if variable.blend_index else ""
        location = None if variable.location is None else f"{variable.location}{component}{index}"
        return direction, variable.builtin or location, variable.name, variable.type.name

    title = f"entry point {entry.name}: {entry.stage}"
    if entry.workgroup_size:
        title += ", workgroup size {} x {} x {}".format(*entry.workgroup_size)
    rows = [row("in", each) for each in entry.inputs] + [row("out", each) for each in entry.outputs]
    return _table(title, ("", "location", "name", "type"), rows)


def _describe(descriptor: Descriptor) -> str:
    image = descriptor.image
    facts = [descriptor.kind + ("" if descriptor.count == 1 else f"[{descriptor.count or ''}]")]
    if descriptor.kind.startswith("storage"):
        facts.append(descriptor.access)
    if image:
        facts += [image.view, *["multisampled"] * image.multisampled]
        facts.append(image.sampled_type if image.format == "Unknown" else image.format)
    if descriptor.attachment_index is not None:
        facts.append(f"attachment {descriptor.attachment_index}")
    return (
        f"set {descriptor.set} binding {descriptor.binding} {descriptor.name}".rstrip()
        + ": "
        + ", ".join(facts)
    )


def _block(title: str, type: DataType | None) -> str:
    if type is None:
        return printable(title)
    size = "" if type.size is None else f", size {type.size}"
    return _table(title + size, ("offset", "size", "stride", "name", "type"), list(_members(type, 0, "")))


def _members(type: DataType, start: int, indent: str) -> Iterator[Row]:
    """Offsets count from the start of the block; within an array, they are its first element's."""
    for index, member in enumerate(type.members):
        levels = [member.type]
        while levels[-1].element:
            levels.append(levels[-1].element)
        offset = None if member.offset is None else start + member.offset
        strides = ", ".join(str(each.stride) for each in levels if each.stride is not None)
        name = member.type.name + (", row-major" if any(each.row_major for each in levels) else "")
        yield offset, member.type.size or None, strides, indent + (member.name or str(index)), name
        yield from _members(levels[-1], offset or 0, indent + "  ")


def _table(title: str, header: Row, rows: Sequence[Row]) -> str:
    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells] if rows else []
    return "\n".join([printable(title), *lines])
