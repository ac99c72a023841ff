import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

from spirvkit import __version__
from spirvkit._internal import cli
from spirvkit._internal.cli import spirv_opt
from spirvkit._internal.cli.parser import Parser
from spirvkit._internal.ir import core
from spirvkit._internal.passes.registry import nameable_passes
from support.command import COMMAND, only_error, spirvkit
from support.tools import ROOT, tool
from testkit.shapes import compile_shape


def test_version_names_the_build():
    build = "interpreted" if core.__file__.endswith(".py") else "compiled"
    assert tool(*COMMAND, "--version").decode().startswith(f"spirvkit {__version__} ({build}, ")


def test_no_command_is_a_wrong_call_that_lists_them():
    run = spirvkit()
    assert run.status == 2
    assert all(f"\n  {name} " in run.err for name in cli.COMMANDS)
    assert "choose from opt, " in only_error(spirvkit("optimise"), 2)


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_help_shows_examples_that_parse(name):
    run = spirvkit(name, "--help")
    assert run.status == 0
    assert spirvkit("help", name) == run
    examples = re.findall(r"spirvkit (\w+)([^|\n]*)", run.out.decode().partition("\nexamples:\n")[2])
    assert name in dict(examples)
    for command, words in examples:
        parser = Parser(command, None, "")
        import_module(f"spirvkit._internal.cli.{cli.COMMANDS[command][0]}").configure(parser)
        parser.parse(shlex.split(words, comments=True))


def test_passes_lists_each_with_its_summary():
    listed = dict(line.split(None, 1) for line in spirvkit("passes").out.decode().splitlines())
    assert listed == {each.name: each.summary for each in nameable_passes()}


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("opt --print-all", "use --explain"),
        ("opt -O3", "use -O"),
        ("-O", "as in `spirvkit opt -O in.spv -o out.spv`"),
        ("opt --split-combined-image-sampler", "--target-env webgpu"),
        ("opt --amd-ext-to-khr", "no equivalent"),
        ("opt --strip-debg", "did you mean --strip-debug?"),
        ("dis --nested-indent", "spirvkit cfg"),
    ],
)
def test_a_flag_that_we_lack_gets_advice(words, advice):
    assert advice in only_error(spirvkit(*words.split(), "in.spv", "-o", "out.spv"), 2)


def test_flags_of_spirv_opt_stand_for_passes_that_exist():
    assert set(spirv_opt.PASS_FLAGS) <= {each.name for each in nameable_passes()}


@pytest.mark.parametrize(
    ("program", "command"), [("spirv-opt", "opt"), ("spirv-link", "link"), ("spirv-dis", "dis")]
)
def test_every_flag_of_the_khronos_tool_works_or_has_advice(program, command):
    flags = set(re.findall(r"^  (--[a-z][\w-]+)", tool(program, "--help").decode(), re.MULTILINE))
    assert len(flags) > 5
    for flag in flags - {"--version"}:
        message = spirvkit(command, flag).err
        assert not re.search(r"has no flag \S+; (see|did you mean)", message), message


@pytest.mark.parametrize("command", ["opt", "link"])
def test_a_program_of_one_word_stands_for_a_command(command):
    script = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"][f"spirvkit-{command}"]
    code = f"import pkgutil; exit(pkgutil.resolve_name({script!r})())"
    assert tool(sys.executable, "-c", code, "in.spv", "-o", "-") == spirvkit(command, "in.spv", "-o", "-").out


def test_a_fault_of_ours_is_one_line(monkeypatch):
    monkeypatch.setattr("spirvkit._internal.cli.disassemble.disassemble", lambda *_, **__: 1 / 0)
    assert only_error(spirvkit("dis", "in.spv")).startswith("in.spv: a fault in spirvkit: ZeroDivisionError")


def test_a_closed_pipe_ends_the_command_in_silence():
    with subprocess.Popen([*COMMAND, "dis", "in.spv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.close()
        assert run.stderr.read() == b""
    assert run.returncode == 141


def test_one_small_shader_imports_nothing_heavy(folder):
    compile_shape("functions", 2, folder / "in.spv")  # with calls and loops, so that most passes run
    code = "import sys, spirvkit.__main__ as program; program.main(); print(*sys.modules)"
    imported = set(tool(sys.executable, "-c", code, "opt", "in.spv", "-o", "out.spv").decode().split())
    assert "spirvkit._internal.driver.runs" in imported
    heavy = "argparse dataclasses json shutil difflib multiprocessing concurrent numpy"
    assert not imported & {*heavy.split(), "spirvkit._internal.formats.text.assembler"}
    assert "typing" not in imported or core.__file__.endswith(".py")
