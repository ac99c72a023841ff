"""Making, transforming and inspecting modules in tests, with the Khronos tools as oracles."""

import collections
import csv
import functools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.passes.registry import PASSES
from support import glslang
from support.checking import Checking
from testkit.tools import ROOT

CASES = ROOT / "tests" / "cases"
CORPUS = ROOT.parent / "shared" / "corpus"

Case = collections.namedtuple("Case", "spirv env input expect")


def tool(*command, data=b""):
    """The standard output of a command that must succeed."""
    done = subprocess.run([str(each) for each in command], input=data, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def spirv_as(text, env="vulkan1.1"):
    return tool("spirv-as", "--target-env", env, "-", "-o", "-", data=text.encode())


def spirv_dis(spirv, *flags):
    return tool("spirv-dis", "--no-header", *flags, "-", data=spirv).decode(errors="replace")


def spirv_opt(spirv, *flags):
    return tool("spirv-opt", *flags, "-", "-o", "-", data=spirv)


@functools.cache
def compile_glsl(source, stage="comp", env="vulkan1.1", flags=()):
    if not flags and env in glslang.ENVIRONMENTS and stage in glslang.STAGES:
        return glslang.compile_in_process(source, stage, env)
    return glslang_command(source, stage, env, flags)


def glslang_command(source, stage, env, flags=()):
    with tempfile.TemporaryDirectory() as folder:
        shader, output = Path(folder, f"shader.{stage}"), Path(folder, "shader.spv")
        shader.write_text(source)
        tool("glslang", "-V", "--target-env", env, *flags, shader, "-o", output)
        return output.read_bytes()


def compile_hlsl(source, stage="comp"):
    """As a front end leaves it before legalization."""
    return compile_glsl(source, stage, "vulkan1.1", ("-D", "-Od", "-e", "main"))


def compile_opencl(source, *flags):
    with tempfile.TemporaryDirectory() as folder:
        kernel, output = Path(folder, "kernel.cl"), Path(folder, "kernel.spv")
        kernel.write_text(source)
        tool(sys.executable, Path(__file__).with_name("clspv.py"), kernel, *flags, "-o", output)
        return output.read_bytes()


def validate(spirv, env="vulkan1.1", *flags):
    tool("spirv-val", "--target-env", env, *flags, "-", data=spirv)


def opcodes(spirv):
    """How often each instruction stands inside functions; extended ones go by their own name."""
    code = spirv_dis(spirv).partition(" OpFunction ")[2]
    names = re.findall(r"^\s*(?:%\S+ = )?(?:OpExtInst %\S+ %\S+ )?(\w+)", code, re.MULTILINE)
    return collections.Counter(names)


def transform(spirv, passes=None, **options):
    """The result of a run, with every pass checked."""
    return runs.optimize(spirv, Options(passes=passes, **options), Checking())


def run_passes(spirv, passes=None, env="vulkan1.1", **options):
    """The bytes of `transform`, validated."""
    data = transform(spirv, passes, **options).data
    validate(data, env)
    return data


def case(name):
    """A file of tests/cases, compiled, with the words that its opening comments give."""
    path = CASES / name
    text = path.read_text()
    fields = dict(re.findall(r"^(?://|;)\s*(env|input|expect):\s*(.*)$", text, re.MULTILINE))
    env = fields.get("env", "vulkan1.1").strip()
    if path.suffix == ".hlsl":
        stage = re.search(r"^// stage: (\w+)", text, re.MULTILINE)
        spirv = compile_hlsl(text, stage[1] if stage else "comp")
    else:
        spirv = spirv_as(text, env) if path.suffix == ".spvasm" else compile_glsl(text, path.suffix[1:], env)
    prose = re.search(r"main on \[(.*?)\] leaves \[(.*?)\]", text)
    lists = prose.groups() if prose else (fields.get("input", ""), fields.get("expect", ""))
    before, after = ([int(word) for word in each.split() if word.isdigit()] for each in lists)
    return Case(spirv, env, before, after)


def corpus():
    """The path of each corpus module, and the environment in which it is valid."""
    with (CORPUS / "manifest.tsv").open() as manifest:
        return [(CORPUS / row["file"], row["valid_for"]) for row in csv.DictReader(manifest, delimiter="\t")]


@functools.cache
def corpus_binary(path, env):
    return spirv_as(path.read_text(), env) if path.suffix == ".spvasm" else path.read_bytes()


def replace_pass(monkeypatch, name, action):
    """Plant a fault: `action` runs wherever the plan has that pass."""
    is_local = PASSES[name].is_local

    def planted(module, context, *functions):
        changed = action(module, context)
        return module.functions * bool(changed) if is_local else changed

    monkeypatch.setattr(PASSES[name], "action", planted)
    monkeypatch.setattr(PASSES[name], "_trigger", lambda census: True)
