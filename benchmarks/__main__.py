"""The measurements of docs/performance.md. Time them on an idle machine, with the compiled build."""

import argparse
import ast
import importlib
import sys
from pathlib import Path

from benchmarks.measuring import cached_bytecode
from testkit import tools


def parser_for(chosen):
    """Only the chosen subcommand is imported, since a child's peak memory starts at that of its parent."""
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.set_defaults(device=None, needs_gpu=False)
    subparsers = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
    for path in sorted(Path(__file__).with_name("commands").glob("[!_]*.py")):
        name, text = path.stem.replace("_", "-"), ast.get_docstring(ast.parse(path.read_bytes()))
        subparser = subparsers.add_parser(
            name,
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if name == chosen:
            command = importlib.import_module(f"benchmarks.commands.{path.stem}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser


def main():
    arguments = parser_for(sys.argv[1] if sys.argv[1:] else None).parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    if tools.are_installed():  # a machine with a GPU may bring its own
        tools.put_on_path()
        if not (arguments.needs_gpu or arguments.device):
            tools.use_software_driver()
    with cached_bytecode():
        return arguments.run(arguments)


if __name__ == "__main__":
    sys.exit(main())
