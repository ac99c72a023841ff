"""Write the control-flow graph of each function for Graphviz.

A dashed edge leads to a merge block, and a dotted one to a continue target.
"""

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.cli.files import STANDARD_STREAM, check_output, opened_module, write_output
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.formats.binary.words import unpack
from spirvkit._internal.formats.text.listing import list_instructions
from spirvkit._internal.formats.text.names import FriendlyNames
from spirvkit._internal.tools.explain.graph import graphs_of, to_graphviz

EXAMPLES = """
spirvkit cfg shader.spv | dot -Tsvg -o shader.svg
spirvkit cfg shader.spv --function main --code -o main.dot
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("input", nargs="?", default=STANDARD_STREAM, metavar="IN", help="default: standard input")
    add("-o", dest="output", default=STANDARD_STREAM, metavar="FILE", help="default: standard output")
    add("--function", metavar="NAME", help="only this function, named as `spirvkit dis` names it")
    add("--code", action="store_true", help="show the instructions of each block")


def run(arguments: Arguments) -> int:
    check_output(arguments.input, arguments.output)
    with opened_module(arguments.input) as data:
        lines = list_instructions(unpack(data))
        graphs = graphs_of(lines, FriendlyNames(lines).of)
        if arguments.function is not None:
            name = arguments.function.removeprefix("%")
            if name not in graphs:
                raise UsageError(f"there is no function {name!r}; choose from {', '.join(graphs)}")
            graphs = {name: graphs[name]}
    write_output(arguments.output, to_graphviz(graphs, arguments.code).encode("utf-8", "replace"))
    return 0
