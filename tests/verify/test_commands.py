"""`spirvkit verify` and `opt --verify`."""

import json
import os
import subprocess

import pytest

from spirvkit import Report
from spirvkit._internal.base.errors import VerifyError
from spirvkit._internal.cli import main
from spirvkit._internal.passes.registry import PASSES
from spirvkit._internal.spec import op
from support.command import COMMAND, SHADER
from support.running import verdict
from support.tools import case, replace_pass, spirv_opt, transform
from support.variants import OUTPUT, kernel, shader

SUM = kernel(OUTPUT, "f[0] = f[1] $ f[2];")
IDLE = kernel(OUTPUT, "")
SCALED = kernel(OUTPUT + "layout(constant_id = 3) const float scale = $;", "f[0] *= scale;")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def files(tmp_path):
    def write(contents):
        for name, data in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data)

    return write


def subtract(module, context):
    for instruction in module.functions[0].instructions():
        if instruction.op == op.FAdd:
            instruction.op = op.FSub
    return True


@pytest.mark.parametrize(
    ("before", "after", "status", "text"),
    [
        (SUM, "+", 0, "same\n"),
        (SUM, "-", 1, "different: main: set 0 binding 0 (Output), f[0] at byte 0: "),
        (IDLE, "", 3, "not comparable: main: the first module writes nothing"),
    ],
)
def test_the_status_and_the_first_line_give_the_verdict(files, capsys, before, after, status, text):
    files({"a.spv": before("+"), "b.spv": before(after)})
    assert main(["verify", "a.spv", "b.spv"]) == status
    assert capsys.readouterr().out.startswith(text)


def test_folders_list_all_that_is_not_the_same_and_the_worst_decides(files, capsys):
    files({f"a/{name}.spv": SUM("+") for name in ("bad", "deep/good", "lost", "wrong")})
    files({"b/bad.spv": b"", "b/deep/good.spv": SUM("+"), "b/wrong.spv": SUM("*")})
    assert main(["verify", "a", "b"]) == 1
    out, err = capsys.readouterr()
    assert [line.split(": ")[:3] for line in out.splitlines()] == [
        ["bad.spv", "not comparable", "b/bad.spv"],
        ["lost.spv", "not comparable", "b/lost.spv"],
        ["wrong.spv", "different", "main"],
    ]
    assert err.startswith("1 same, 2 not comparable, 1 different on llvmpipe")


@pytest.mark.parametrize(
    "words",
    [
        ["a.spv", "."],
        ["a.spv", "missing.spv"],
        ["a.spv", "a.spv", "--seed", "-1"],
        ["a.spv", "a.spv", "--timeout", "0"],
        ["a.spv", "a.spv", "--timeout", "inf"],
        ["a.spv", "a.spv", "--report", "missing.json"],
        ["a.spv", "a.spv", "--device", "abacus"],
        ["a.spv", "a.spv", "--report", "a.spv"],
        ["a.spv", "a.spv", "--set-spec-const", "3=big"],
    ],
)
def test_a_wrong_call_is_one_line(files, capsys, words):
    files({"a.spv": SCALED("2.0")})
    assert main(["verify", *words]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_results_inside_the_folder_of_originals_are_not_taken_for_originals(files):
    files({"in/a.spv": SUM("+"), "in/out/a.spv": SUM("+")})
    assert main(["verify", "in", "in/out"]) == 0


def test_only_a_difference_has_status_one(files, capsys):
    damaged = Report().to_dict() | {"target_env": "webgpu", "bindings": [{}]}
    files({"a.spv": SUM("+"), "damaged.json": json.dumps(damaged).encode()})
    assert main(["verify", "a.spv", "a.spv", "--report", "damaged.json"]) == 3
    assert main(["verify", "a.spv", "a.spv", "--report", "."]) == 3
    assert ".: cannot read" in capsys.readouterr().err


def test_a_name_stays_text_whatever_the_encoding_of_the_terminal(files):
    named = SHADER.replace('%main "main"', '%main "gr\u00f6\u00dfe\x1b[2J"', 1)
    files({"a.spvasm": named.encode(), "b.spvasm": SHADER.encode()})
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    run = subprocess.run([*COMMAND, "verify", "a.spvasm", "b.spvasm"], env=environment, capture_output=True)
    assert run.stdout.decode().startswith("different: gr\u00f6\u00dfe\\x1b[2J: ")


def test_without_a_driver_nothing_is_comparable(files, capsys, monkeypatch):
    files({"a.spv": SUM("+")})
    monkeypatch.setenv("VK_DRIVER_FILES", "none.json")
    assert main(["verify", "a.spv", "a.spv", "--device", "0"]) == 3
    assert "mesa-vulkan-drivers" in capsys.readouterr().err


def test_a_changed_default_is_a_difference_unless_the_value_is_given(files):
    files({"a.spv": SCALED("2.0"), "b.spv": SCALED("3.0")})
    assert main(["verify", "a.spv", "b.spv"]) == 1
    assert main(["verify", "a.spv", "b.spv", "--set-spec-const", "3=3.0"]) == 0


def test_a_frozen_constant_is_a_difference_unless_it_was_asked_for():
    frozen = spirv_opt(SCALED("2.0"), "--freeze-spec-const")
    assert verdict(SCALED("2.0"), frozen).verdict == "different"
    assert verdict(SCALED("2.0"), frozen, freeze_spec_constants=True)


def test_the_wrong_answer_of_spirv_opt_is_noticed():
    original = case("mem2reg-private-counter-in-kept-function.spvasm").spirv
    assert verdict(original, spirv_opt(original, "-O")).verdict == "different"


def test_opt_records_its_verdict(files, tmp_path):
    files({"in/sum.spv": SUM("+"), "in/idle.spv": IDLE()})
    assert main(["opt", "in", "--out-dir", "out", "-j1", "--verify", "--report", "r.json"]) == 3
    modules = json.loads((tmp_path / "r.json").read_text())["modules"]
    assert [each["report"]["verification"]["verdict"] for each in modules] == ["not comparable", "same"]


@pytest.mark.parametrize(("flags", "status"), [([], 3), (["--allow", "not-verified"], 0)])
def test_opt_writes_what_it_could_not_compare(files, tmp_path, capsys, flags, status):
    files({"a.spv": IDLE()})
    assert main(["opt", "a.spv", "-o", "b.spv", "--verify", *flags]) == status
    assert (tmp_path / "b.spv").exists()
    assert ("not verified: main: the first module writes nothing" in capsys.readouterr().err) == bool(status)


def test_opt_writes_without_a_driver(files, tmp_path):
    files({"a.spv": SUM("+")})
    environment = {**os.environ, "VK_DRIVER_FILES": "none.json"}
    run = subprocess.run(
        [*COMMAND, "opt", "a.spv", "-o", "b.spv", "--verify"], env=environment, capture_output=True
    )
    assert run.returncode == 3 and b"lavapipe" in run.stderr and (tmp_path / "b.spv").exists()


def test_opt_says_how_much_it_checked_and_what_was_accepted(files, capsys):
    files({"a.spv": case("exact/point-size.vert").spirv})
    assert main(["opt", "a.spv", "-o", "b.wgsl", "--verify", "--allow", "point-size"]) == 0
    shares = "100% of the code ran, and 83.3% of the written bits were compared"
    assert capsys.readouterr().err.endswith(f"verified but for what was accepted: point-size ({shares})\n")


def test_opt_prints_the_warnings_that_may_explain_a_difference(files, capsys, monkeypatch):
    files({"a.spv": SUM("+")})
    replace_pass(monkeypatch, "dead-code", subtract)
    assert main(["opt", "a.spv", "-o", "b.spv", "--verify", "--set-spec-const", "9=1"]) == 1
    assert "the report warns: " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("joint", "flags", "culprit"),
    [
        ("webgpu-match-stages", ["--emit", "wgsl"], "lowering for WebGPU"),
        ("vulkan-layouts", ["--move-binding", "0:0=1:4"], "fitting the module into its pipeline"),
    ],
)
def test_opt_checks_a_pipeline_after_its_joint_passes(
    files, tmp_path, capsys, monkeypatch, joint, flags, culprit
):
    block = "layout(binding = 0) uniform U { vec4 u; };"
    vertex = shader("vert", block + "layout(location = 0) out vec4 v;", "gl_Position = u; v = u * u;")
    fragment = shader(
        "frag", "layout(location = 0) in vec4 v; layout(location = 0) out vec4 o;", "o = v + v.x;"
    )
    files({"v.spv": vertex(), "f.spv": fragment()})
    words = ["opt", "v.spv", "f.spv", "--pipeline", "--verify", *flags, "--out-dir"]
    assert main([*words, "sound"]) == 0
    sound = PASSES[joint].action

    def planted(program):
        sound(program)
        return subtract(program.stages[1].module, None)

    monkeypatch.setattr(PASSES[joint], "action", planted)
    assert main([*words, "wrong"]) == 1
    assert f"f.spv: {culprit} changed behaviour" in capsys.readouterr().err
    assert not (tmp_path / "wrong").exists()


def test_opt_writes_nothing_after_a_wrong_pass(files, tmp_path, capsys, monkeypatch):
    files({"a.spv": SUM("+"), "b.spv": b"earlier"})
    replace_pass(monkeypatch, "dead-code", subtract)
    assert main(["opt", "a.spv", "-o", "b.spv", "--verify"]) == 1
    assert "a.spv: the pass dead-code changed behaviour: main: set 0 binding 0" in capsys.readouterr().err
    assert (tmp_path / "b.spv").read_bytes() == b"earlier"


def test_the_first_wrong_pass_is_named():
    with pytest.raises(VerifyError, match=r"^the pass subtract changed behaviour"):
        transform(SUM("+"), ["dce", subtract, "strip-debug"], verify=True)
