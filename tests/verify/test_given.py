"""The user's own data, and the data of a failing run kept in that form."""

import shlex
import struct
from pathlib import Path

import numpy as np
import pytest

from spirvkit._internal.cli import main
from support.running import assert_same, verdict
from support.variants import OUTPUT, kernel, noticed, shader

PUSHED = OUTPUT + "layout(push_constant) uniform P { uint n; float scale; };"
# No search can undo the square.
HASHED = kernel(PUSHED, "f[0] = n * n == 1522756 && uint(f[1]) * uint(f[2]) == 391 ? $ : scale;")
SECRET = {"data": {(0, 0): np.array([0, 17, 23], "f4")}, "push_constants": struct.pack("If", 1234, 1.0)}


@pytest.fixture(autouse=True)
def _in_folder_with_pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.spv").write_bytes(HASHED("50.0"))
    Path("b.spv").write_bytes(HASHED("60.0"))


def test_given_data_takes_the_place_of_generated_data():
    assert_same(HASHED("50.0"), HASHED("60.0"))
    assert noticed(HASHED, "50.0", "60.0", **SECRET).coverage.reached


def test_the_number_of_workgroups_can_be_given():
    source = kernel(OUTPUT, "if (gl_WorkGroupID == uvec3(99, 0, 1)) f[0] = $;")
    noticed(source, "50.0", "60.0", groups=(100, 1, 2))


@pytest.mark.parametrize("array", [np.array([0, 17, 23], "f4"), np.array([[0], [17], [23]], ">f4")])
def test_the_command_reads_raw_bytes_and_arrays(array):
    np.save("f.npy", array)
    Path("push.bin").write_bytes(SECRET["push_constants"])
    assert main(["verify", "a.spv", "b.spv", "--data", "0:0=f.npy", "--push-constants", "push.bin"]) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--data 0:0=ten.bin", "binding 0 (Output) takes one or more elements of 4 bytes each, not 10 bytes"),
        ("--push-constants two.bin", "push constants takes 8 bytes, not 2"),
        ("--data 0:0=doubles.npy", "holds float32, but its array holds float64"),
        ("--data 0:0=text.npy", "text.npy: not an array"),
        ("--data 0:7=ten.bin", "no binding 0:7; it has 0:0"),
        ("--data 0:0=missing.bin", "missing.bin: cannot read"),
        ("--data 0:0=ten.bin --data 0:0=two.bin", "names 0:0 twice"),
        ("--data ten.bin", "expected SET:BINDING=FILE"),
        ("--groups 1,0,1", "expected a positive number"),
        ("--groups 70000", "from 1 to 65535"),
        ("--min-coverage 101", "from 0 to 100"),
    ],
)
def test_wrong_data_is_a_wrong_call(capsys, flags, message):
    Path("ten.bin").write_bytes(bytes(10))
    Path("two.bin").write_bytes(bytes(2))
    Path("text.npy").write_text("1, 2, 3")
    np.save("doubles.npy", np.ones(4))
    assert main(["verify", "a.spv", "b.spv", *flags.split()]) == 2
    assert message in capsys.readouterr().err


KEPT = {
    "a kernel": kernel(
        PUSHED + "layout(constant_id = 2) const bool on = false;",
        "f[gl_GlobalInvocationID.x] = on && n == 7731 ? $ * scale : 50.0;",
    ),
    "a fragment shader": shader(
        "frag",
        "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 o;"
        "layout(binding = 3) uniform sampler2D t;",
        "o = texture(t, uv) * $;",
    ),
}


@pytest.mark.parametrize("source", KEPT.values(), ids=KEPT)
def test_one_command_repeats_a_kept_run(capsys, source):
    Path("a.spv").write_bytes(source("2.0"))
    Path("b.spv").write_bytes(source("3.0"))
    assert main(["verify", "a.spv", "b.spv", "--keep", "failing run"]) == 1
    first = capsys.readouterr().out
    command = Path("failing run/repeat.sh").read_text()
    assert f"  repeat: {command}" in first
    assert main([*shlex.split(command)[1:], "--search-time", "0"]) == 1
    assert capsys.readouterr().out.partition(" (seed")[0] == first.partition(" (seed")[0]


def test_a_result_has_the_arguments_that_repeat_it():
    source = KEPT["a kernel"]
    first = noticed(source, "2.0", "3.0")
    again = verdict(source("2.0"), source("3.0"), **first.repeat)
    assert (again.difference.before, again.difference.round) == (first.difference.before, 0)
