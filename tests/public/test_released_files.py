"""The files in `released` were written by spirvkit 0.1.0, with the commands below. They never change.

Each must still open, and the same command must still write all that it holds.
"""

import json
import shutil
from pathlib import Path

import pytest

import spirvkit
from support import command

RELEASED = Path(__file__).with_name("released")
COMMANDS = {
    "plain.json": "opt shader.spvasm -o out.spv",
    "webgpu.json": "opt shader.spvasm -o out.spv --target-env webgpu",
    "layouts.json": "opt shader.spvasm -o out.spv --target-env vulkan1.0 --buffer-to-uniform 0:4",
    "aborts.json": "opt aborts.spvasm -o out.spv --abort-strategy buffer",
    "verified.json": "opt shader.spvasm -o out.spv --verify",
    "linked.json": "link shader.spvasm -o out.spv",
    "failed.json": "opt shader.spvasm broken.spvasm --out-dir out -j 1",
}
# A better optimizer or a clearer sentence changes these, so only their form is kept.
FREE = {"output_bytes", "passes", "warnings", "error", "reason"}
ABORT_MESSAGE = """
[Rust panicked at main.src:3:5]
 7 is too large
      in main(id = vec3(0, 0, 0))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def read(name):
    return json.loads(Path(name).read_text())


def assert_holds(new, old, free=(), where="", exact=True):
    """`new` has all that `old` has, and perhaps more fields."""
    assert type(new) is type(old), where
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), where
        for key in old:
            assert_holds(new[key], old[key], free, f"{where}.{key}", exact and key not in free)
    elif isinstance(old, list):
        assert len(new) == len(old) if exact else bool(new) >= bool(old), where
        for index, pair in enumerate(zip(new, old, strict=False)):
            assert_holds(*pair, free, f"{where}[{index}]", exact)
    elif exact:
        assert new == old, where


@pytest.mark.parametrize("name", COMMANDS)
def test_a_report_opens_whole(name):
    written = {each["output"]: each["report"] for each in read(name)["modules"] if each["report"]}
    opened = spirvkit.read_reports(name)
    assert opened.keys() == written.keys() != set()
    for output, fields in written.items():
        assert_holds(opened[output].to_dict(), fields)
        assert_holds(spirvkit.Report.from_dict(fields).to_dict(), fields)
        del fields["version"]
        assert_holds({field: getattr(opened[output], field) for field in fields}, fields)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_report_is_still_written(name):
    command.spirvkit(*COMMANDS[name].split(), "--report", "new.json")
    assert_holds(read("new.json"), read(name), FREE)


@pytest.mark.parametrize("name", ["shader", "fragment"])
def test_reflection_is_still_written(name):
    run = command.spirvkit("reflect", f"{name}.spvasm", "--json")
    assert_holds(json.loads(run.out), read(f"{name}.reflection.json"))


def test_an_abort_buffer_is_still_read():
    report = spirvkit.read_reports("aborts.json")["out.spv"]
    assert spirvkit.trace(report, Path("aborts.bin").read_bytes()) == ABORT_MESSAGE
    assert ABORT_MESSAGE.strip() in command.spirvkit("trace", "aborts.json", "aborts.bin").out.decode()


def test_a_binding_map_is_still_followed():
    assert_holds(spirvkit.layout_entries(spirvkit.read_reports("webgpu.json").values()), read("entries.json"))
    run = command.spirvkit("verify", "shader.spvasm", "webgpu.spvasm", "--report", "webgpu.json")
    assert run.status == 0, run
