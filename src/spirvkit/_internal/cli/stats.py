"""Show where the bytes and instructions of a module go: by section, by function and by opcode."""

from __future__ import annotations

import json
from dataclasses import asdict

from spirvkit._internal.cli import values
from spirvkit._internal.cli.files import STANDARD_STREAM, opened_module, print_lines, write_text
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.tools.explain.statistics import statistics

EXAMPLES = """
spirvkit stats shader.spv
spirvkit stats shader.spv --json
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("input", nargs="?", default=STANDARD_STREAM, metavar="IN", help="default: standard input")
    add("--top", type=values.positive, default=10, metavar="N", help="rows of each table (default: 10)")
    add("--json", action="store_true", help="write all of it as JSON")


def run(arguments: Arguments) -> int:
    with opened_module(arguments.input) as data:
        found = statistics(data)
    if arguments.json:
        write_text(STANDARD_STREAM, json.dumps(asdict(found), indent=1) + "\n")
        return 0
    lines = [f"{found.bytes:,} bytes, {found.instructions:,} instructions"]
    for title, shares in (
        ("section", found.sections),
        ("function", found.functions),
        ("opcode", found.opcodes),
    ):
        lines += ["", f"{'bytes':>10} {'share':>6} {'instructions':>13}  {title}"]
        lines += [
            f"{each.bytes:10,} {each.bytes / found.bytes:6.1%} {each.instructions:13,}  {each.name}"
            for each in shares[: arguments.top]
        ]
    print_lines(lines)
    return 0
