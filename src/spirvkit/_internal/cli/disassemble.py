"""Write a module as assembly, in the syntax of spirv-dis."""

import sys

from spirvkit._internal.cli.console import wants_colour
from spirvkit._internal.cli.files import STANDARD_STREAM, check_output, opened_module, write_text
from spirvkit._internal.cli.parser import NEGATABLE, Arguments, Parser
from spirvkit._internal.formats.text.disassembler import disassemble, fit_for_terminal

EXAMPLES = """
spirvkit dis shader.spv
spirvkit dis shader.spv --raw-id -o shader.spvasm
spirvkit opt shader.spv -q -o - | spirvkit dis
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("input", nargs="?", default=STANDARD_STREAM, metavar="IN", help="default: standard input")
    add("-o", dest="output", default=STANDARD_STREAM, metavar="FILE", help="default: standard output")
    add("--raw-id", action="store_true", help="show numbers in place of friendly names")
    add("--no-header", action="store_true", help="leave out the leading comments")
    add("--no-indent", action="store_true", help="do not align the opcodes")
    add("--color", action=NEGATABLE, help="default: colour on a terminal")


def run(arguments: Arguments) -> int:
    check_output(arguments.input, arguments.output)
    colour = arguments.color
    if colour is None:
        colour = arguments.output == STANDARD_STREAM and wants_colour()
    with opened_module(arguments.input) as data:
        text = disassemble(
            data,
            raw_ids=arguments.raw_id,
            header=not arguments.no_header,
            indent=not arguments.no_indent,
            colour=colour,
        )
    if not colour and arguments.output == STANDARD_STREAM and sys.stdout.isatty():
        text = fit_for_terminal(text)
    write_text(arguments.output, text)
    return 0
