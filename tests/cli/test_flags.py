"""`--allow`, `--disable-pass`, and the lines of spirv-opt."""

import shlex
from pathlib import Path

import pytest

import spirvkit
from spirvkit import Options
from spirvkit._internal.cli import flags, opt
from spirvkit._internal.cli.parser import Parser
from support.command import only_error
from support.command import spirvkit as command
from support.tools import compile_glsl


def options_of(words):
    parser = Parser("opt", None, "")
    opt.configure(parser)
    arguments = parser.parse(shlex.split(words))
    return flags.options_from(arguments, arguments.output)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--graphics-robust-access", {"robust_access": True}),
        ("--loop-invariant-code-motion", {"passes": ["hoist"]}),
        ("--eliminate-dead-members", {"passes": ["dead-members"]}),
        ("--legalize-multidim-array", {"passes": ["flatten-descriptor-arrays"]}),
        ("--switch-descriptorset=0:1 --switch-descriptorset=1:2", {"move_sets": {0: 2, 1: 2}}),
        ("-Os --loop-fission=4 --loop-unswitch --code-sink --reduce-load-size=0.5", {"level": "Os"}),
        ("--allow fence,point-size --allow warning", {"allow": ["fence", "point-size", "warning"]}),
        ("--target-env webgpu --no-flip-y", {"target_env": "webgpu", "flip_y": False}),
    ],
)
def test_a_line_stands_for_options_and_runs(words, expected):
    assert options_of(words) == Options(**expected)
    assert command("opt", "in.spv", "-o", "out.spv", *words.split()).status == 0


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.3"])  # a built-in, and an execution mode
def test_a_workgroup_size_cannot_be_frozen_at_zero(env):
    source = "#version 450\nlayout(local_size_x_id = 2) in; void main() {}"
    Path("in.spv").write_bytes(compile_glsl(source, env=env))
    words = ["opt", "in.spv", "-o", "out.spv", "--freeze-spec-const", "--set-spec-const"]
    assert "no invocations" in only_error(command(*words, "2=0"))
    assert command(*words, "2=8").status == 0


def test_a_level_runs_without_a_disabled_pass():
    def passes(*words):
        assert command("opt", "in.spv", "-o", "out.spv", "--report", "r.json", *words).status == 0
        return {each["name"] for each in spirvkit.read_reports("r.json")["out.spv"].passes}

    assert passes() - passes("--disable-pass", "simplify,dedupe") == {"simplify", "dedupe"}
    run = command("opt", "in.spv", "in.spv.2", "--out-dir", "out", "--disable-pass", "simplfy")
    assert "simplfy" in only_error(run, 2)


@pytest.mark.parametrize("words", ["opt in.spv", "link in.spv", "build all.toml"])
def test_an_allowed_warning_is_only_in_the_report(words):
    def run(allowed):
        Path("all.toml").write_text(f"""[[pipeline]]
            stages = ["in.spv"]
            outputs = ["out.spv"]
            options = {{ spec_constants = {{ 9 = 1 }}, allow = ["{allowed}"] }}""")
        more = [] if "build" in words else ["-o", "out.spv", "--set-spec-const", "9=1", "--allow", allowed]
        return command(*words.split(), *more, "-q", "--report", "r.json")

    assert "has the id 9" in run("fence").err
    assert run("no-such-spec-constant") == (0, b"", "")
    (warning,) = spirvkit.read_reports("r.json")["out.spv"].diagnostics
    assert warning.code == "no-such-spec-constant"


def test_a_misspelled_code_gets_a_suggestion_and_a_hard_refusal_none():
    def complaint(code):
        return only_error(command("opt", "in.spv", "-o", "out.spv", "--allow", code), 2)

    assert complaint("pointsize").endswith("did you mean 'point-size'?")
    assert "cannot be allowed" in complaint("stage") and "did you mean" not in complaint("stage")
