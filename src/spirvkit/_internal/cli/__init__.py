"""The `spirvkit` command.

Each command is a module here, imported only when it is called. Its docstring and `EXAMPLES` are its
help, `configure(parser)` declares its arguments, and `run(arguments)` returns the exit status.
"""

import os
import sys
from importlib import import_module

from spirvkit import __version__
from spirvkit._internal.base.errors import Error, UsageError, error_for
from spirvkit._internal.cli import console
from spirvkit._internal.cli.files import STANDARD_STREAM, printing, write_text
from spirvkit._internal.cli.parser import Parser, format_examples

# The module and the summary of each command.
COMMANDS = {
    "opt": ("opt", "optimize modules, and make them legal for a target"),
    "build": ("build", "make the pipelines that a manifest lists"),
    "verify": ("verify", "run two modules, and compare what they write"),
    "reduce": ("reduce", "shrink a module while it still fails"),
    "reflect": ("reflect", "list inputs, outputs, descriptors and constants"),
    "link": ("link", "link modules into one"),
    "diff": ("diff", "show what changed between two modules"),
    "stats": ("stats", "show where a module's bytes and instructions go"),
    "dis": ("disassemble", "write a module as assembly"),
    "as": ("assemble", "make a module from assembly"),
    "cfg": ("cfg", "write control-flow graphs for Graphviz"),
    "trace": ("trace", "print what a shader left in its abort buffer"),
    "passes": ("passes", "list the passes"),
}

EXAMPLES = """
spirvkit opt shader.spv -o small.spv
spirvkit opt shaders --out-dir web --target-env webgpu --report report.json
spirvkit verify shader.spv small.spv
spirvkit opt --help
"""

# What a shell reports for a program that these signals end.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(words: list[str]) -> int:
    console.replace_closed_streams()
    try:
        return _dispatch(words)
    except Error as error:
        console.error(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        console.error("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except Exception as fault:
        console.error(str(error_for(fault)))
        return 1


def _dispatch(words: list[str]) -> int:
    if "--version" in words[:2]:
        write_text(STANDARD_STREAM, _version() + "\n")
        return 0
    if words == ["--cmake-dir"]:
        write_text(STANDARD_STREAM, os.path.abspath(os.path.join(__file__, "..", "..", "..", "cmake")) + "\n")
        return 0
    if words[:1] in (["-h"], ["--help"], ["help"]):
        if words[-1] in COMMANDS:
            return _dispatch([words[-1], "--help"])
        write_text(STANDARD_STREAM, _overview() + "\n")
        return 0
    if not words:
        print(_overview(), file=sys.stderr)
        return 2
    name, *rest = words
    if name.startswith("-") or (os.path.isfile(name) and name not in COMMANDS):
        raise UsageError(f"a command comes first, as in `spirvkit opt {' '.join(words)}`")
    if name not in COMMANDS:
        raise UsageError(f"unknown command {name!r}; choose from {', '.join(COMMANDS)}")
    command = import_module(f"{__name__}.{COMMANDS[name][0]}")
    parser = Parser(name, command.__doc__, command.EXAMPLES)
    command.configure(parser)
    with printing():  # as --help does
        arguments = parser.parse(rest)
    status: int = command.run(arguments)
    return status


def _version() -> str:
    from spirvkit._internal.ir import core

    build = "interpreted" if core.__file__.endswith(".py") else "compiled"
    return f"spirvkit {__version__} ({build}, Python {sys.version.split()[0]})"


def _overview() -> str:
    return "\n".join(
        [
            "usage: spirvkit COMMAND ...  |  spirvkit --version  |  spirvkit --cmake-dir",
            "",
            "Link, optimize and legalize SPIR-V.",
            "",
            "commands:",
            *[f"  {name:9}{summary}" for name, (_, summary) in COMMANDS.items()],
            "",
            format_examples(EXAMPLES),
        ]
    )
