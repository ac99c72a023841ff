"""Make a module from assembly, in the syntax of spirv-as."""

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.cli import values
from spirvkit._internal.cli.files import STANDARD_STREAM, check_output, opened, write_output
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.formats.binary.words import is_binary
from spirvkit._internal.formats.text.assembler import Assembler
from spirvkit._internal.formats.text.loading import to_assembly

EXAMPLES = """
spirvkit as shader.spvasm -o shader.spv
spirvkit as shader.spvasm --target-env vulkan1.1 -o shader.spv
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("input", nargs="?", default=STANDARD_STREAM, metavar="IN", help="default: standard input")
    add(
        "-o", dest="output", default="out.spv", metavar="FILE", help="default: out.spv; - for standard output"
    )
    add(
        "--target-env",
        type=values.environment,
        metavar="ENV",
        help="such as spv1.3 or vulkan1.1; default: the `; Version:` comment, else SPIR-V 1.6",
    )
    add("--preserve-numeric-ids", action="store_true", help="let %%7 be id 7")


def run(arguments: Arguments) -> int:
    check_output(arguments.input, arguments.output)
    version = None if arguments.target_env is None else values.spirv_version(arguments.target_env)
    with opened(arguments.input) as source:
        if is_binary(source):
            raise InvalidModuleError("this is a binary module already; `spirvkit dis` gives its assembly")
        data = Assembler(to_assembly(source), version, arguments.preserve_numeric_ids).run()
    write_output(arguments.output, data)
    return 0
