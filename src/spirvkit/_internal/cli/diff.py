"""Show what changed between two modules, whatever their ids and the order of their declarations.

The exit status is 0 if nothing did, 1 if something did, and 2 if one cannot be read.
"""

from __future__ import annotations

from spirvkit._internal.base.errors import Error, UsageError
from spirvkit._internal.cli.files import opened_module, print_lines
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.tools.explain.comparing import differences

EXAMPLES = """
spirvkit diff shader.spv small.spv
"""


def configure(parser: Parser) -> None:
    parser.add_argument("before", metavar="A", help="a module, or assembly")
    parser.add_argument("after", metavar="B")


def run(arguments: Arguments) -> int:
    try:
        lines = differences(_load(arguments.before), _load(arguments.after))
    except Error as error:
        raise UsageError(str(error)) from None
    print_lines(lines)
    return int(len(lines) > 0)


def _load(path: str) -> bytes:
    with opened_module(path) as data:
        read(data)
        return data
