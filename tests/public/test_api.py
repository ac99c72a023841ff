"""The library as its users see it: only public names are imported."""

import re
import runpy
import struct
import subprocess
import sys

import pytest

import spirvkit
from spirvkit.passes import op
from support.command import SHADER
from support.running import run_compute
from support.tools import ROOT, compile_glsl, opcodes, validate

LIGHTING = ROOT / "examples" / "lighting.spvasm"
ROOTS = """#version 450
layout(binding = 0) buffer Data { float f[]; };
void main() { f[0] = sqrt(f[0]); f[1] = sqrt(f[1]); f[2] = pow(f[2], 2.0); }
"""


def as_words(*floats):
    return list(struct.unpack(f"{len(floats)}I", struct.pack(f"{len(floats)}f", *floats)))


def test_the_manual_names_the_whole_api():
    manual = (ROOT / "docs" / "python-api.md").read_text()
    fields = vars(spirvkit.Options())
    assert [name for name in [*spirvkit.__all__, *fields] if not re.search(rf"[`.]{name}\b", manual)] == []


def test_the_snippets_of_the_manual_run(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in ("README.md", "docs/verify.md", "docs/targets.md", "docs/python-api.md"):
        for snippet in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
            exec(snippet, names)
    validate((tmp_path / "lighting.spv").read_bytes())
    options = spirvkit.Options(passes=[names["square_by_multiplying"]])
    squared = spirvkit.optimize(compile_glsl(ROOTS), options).data
    assert "Pow" not in opcodes(squared)
    assert run_compute(squared, as_words(4, 9, -3))[:3] == as_words(2, 3, 9)


def test_the_example_pass_guards_square_roots(tmp_path):
    source, output = tmp_path / "in.spv", tmp_path / "out.spv"
    source.write_bytes(compile_glsl(ROOTS))
    subprocess.run([sys.executable, ROOT / "examples" / "custom_pass.py", source, output], check=True)
    validate(output.read_bytes())
    assert run_compute(output.read_bytes(), as_words(-4, 9, 0))[:2] == as_words(0, 3)


def test_an_own_pass_is_in_the_report_by_its_name():
    guard = runpy.run_path(ROOT / "examples" / "custom_pass.py")["guard_square_roots"]
    report = spirvkit.optimize(spirvkit.load(LIGHTING), spirvkit.Options(passes=["dce", guard])).report
    assert [each["name"] for each in report.passes][:2] == ["dce", "guard-square-roots"]


def test_what_an_own_pass_raises_is_not_called_our_fault():
    def faulty(module, context):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        spirvkit.optimize(spirvkit.load(LIGHTING), spirvkit.Options(passes=[faulty]))


def test_an_own_pass_that_breaks_the_module_is_named():
    def drop_loads(module, context):
        for block in module.functions[0].blocks:
            block.body = [each for each in block.body if each.op != op.Load]

    with pytest.raises(spirvkit.UsageError, match="the pass drop-loads left a broken module"):
        spirvkit.optimize(spirvkit.load(LIGHTING), spirvkit.Options(passes=[drop_loads]))


@pytest.mark.parametrize("form", [bytes, bytearray, memoryview, spirvkit.disassemble])
def test_a_source_may_be_any_bytes_or_assembly(form):
    shader = spirvkit.load(LIGHTING)
    source, expected = form(shader), opcodes(spirvkit.optimize(shader).data)
    assert opcodes(spirvkit.optimize(source).data) == expected
    assert opcodes(spirvkit.optimize_many([source])[0].data) == expected
    assert opcodes(spirvkit.link([source]).data) == opcodes(spirvkit.link([shader]).data)
    assert spirvkit.reflect(source) == spirvkit.reflect(shader)
    assert spirvkit.verify(source, source)


@pytest.mark.parametrize("form", [bytearray, memoryview])
def test_save_takes_any_bytes(tmp_path, form):
    shader = spirvkit.load(LIGHTING)
    spirvkit.save(tmp_path / "out.spv", form(shader))
    assert (tmp_path / "out.spv").read_bytes() == shader


def test_an_error_in_assembly_has_its_line_and_verify_names_the_module():
    broken = SHADER.replace("OpStore %slot", "OpStore %nowhere")
    with pytest.raises(spirvkit.InvalidModuleError, match=r"^line 32: .*%nowhere"):
        spirvkit.reflect(broken)
    with pytest.raises(spirvkit.InvalidModuleError, match=r"^the second module: line 32: .*%nowhere"):
        spirvkit.verify(SHADER, broken)


@pytest.mark.parametrize("path", [LIGHTING, "shader.spv"])
def test_a_path_in_place_of_a_module_points_to_load(path):
    with pytest.raises(spirvkit.UsageError, match=r"spirvkit\.load"):
        spirvkit.optimize(path)
    with pytest.raises(spirvkit.UsageError, match=r"spirvkit\.load"):
        spirvkit.verify(path, path)


def test_one_module_in_place_of_a_list_is_refused():
    with pytest.raises(spirvkit.UsageError, match="list of modules"):
        spirvkit.link(spirvkit.load(LIGHTING))


def test_load_names_the_file_and_save_keeps_it_from_a_mistake(tmp_path):
    path = tmp_path / "shader.spv"
    path.write_text("#version 450\nvoid main() {}\n")
    with pytest.raises(spirvkit.InvalidModuleError, match=r"shader\.spv: .*GLSL"):
        spirvkit.load(path)
    with pytest.raises(spirvkit.UsageError):
        spirvkit.save(path, spirvkit.optimize(spirvkit.load(LIGHTING)))
    assert path.read_text().startswith("#version")


@pytest.mark.parametrize(("name", "emit"), [("a.spvasm", "assembly"), ("a.h", "c"), ("a.wgsl", "wgsl")])
def test_save_puts_no_binary_into_a_text_file(tmp_path, name, emit):
    shader = spirvkit.load(LIGHTING)
    with pytest.raises(spirvkit.UsageError, match=f'emit="{emit}"'):
        spirvkit.save(tmp_path / name, shader)
    text = spirvkit.optimize(shader, spirvkit.Options(emit=emit)).data
    spirvkit.save(tmp_path / name, text)
    assert (tmp_path / name).read_bytes() == text


def test_a_report_file_reads_back(tmp_path):
    command = ["opt", LIGHTING, "-o", "out.spv", "--report", "report.json"]
    subprocess.run([sys.executable, "-m", "spirvkit", *command], cwd=tmp_path, check=True)
    report = spirvkit.read_reports(tmp_path / "report.json")["out.spv"]
    assert report.removed_resources == [{"set": 0, "binding": 2, "name": "detail"}]
