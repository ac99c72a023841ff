import os
import re
from pathlib import Path

import pytest

from support.command import SHADER, only_error, spirvkit
from support.running import run_buffers
from support.tools import CASES, opcodes, spirv_dis, validate

PARTS = [CASES / f"link-array-type-in-signature.{part}.spvasm" for part in "ab"]


def entry_points(path):
    return re.findall(r'OpEntryPoint \w+ \S+ "(.*)"', spirv_dis(Path(path).read_bytes()))


@pytest.fixture
def several():
    """A module with entry points whose names would be unsafe, or the same, as file names."""
    names = ["main", "../up", "Blur", "blur"]
    declarations = "\n".join(f'OpEntryPoint GLCompute %main "{name}"' for name in names)
    Path("several.spvasm").write_text(SHADER.replace('OpEntryPoint GLCompute %main "main"', declarations))
    return "several.spvasm"


def test_a_command_line_of_spirv_link_works_and_optimizes_only_when_asked():
    flags = ["--target-env", "spv1.6", "--use-highest-version", "--verify-ids"]
    assert spirvkit("link", PARTS[0], *flags, PARTS[1]).status == 0
    validate(Path("out.spv").read_bytes(), "vulkan1.3")
    assert opcodes(spirvkit("link", "in.spv", "-o", "-").out)["OpIAdd"] == 1
    assert opcodes(spirvkit("link", "in.spv", "-O", "-o", "-").out)["OpIAdd"] == 0


def test_partial_links_and_libraries_can_be_linked_again():
    os.mkdir("parts")
    assert only_error(spirvkit("link", "parts")).startswith("parts: the folder has no ")
    assert str(PARTS[0]) in only_error(spirvkit("link", PARTS[0]))
    assert spirvkit("link", PARTS[0], "--allow-partial-linkage", "-o", "parts/a.spv").status == 0
    assert spirvkit("link", PARTS[1], "--create-library", "-o", "parts/b.spv").status == 0
    assert spirvkit("link", "parts", "--explain", "page.html").status == 0
    assert "Linkage" not in spirv_dis(Path("out.spv").read_bytes())
    assert "parts/a.spv + parts/b.spv" in Path("page.html").read_text()


def test_chosen_entry_points_are_kept(several):
    spirvkit("link", several, "--entry", "Blur", "--entry", "main")
    assert entry_points("out.spv") == ["main", "Blur"]


def test_each_entry_point_gets_a_safe_file_name_of_its_own(several):
    assert spirvkit("link", several, "--split-entry-points", "-o", "split").status == 0
    assert {name: entry_points(f"split/{name}") for name in os.listdir("split")} == {
        "main.spv": ["main"],
        "___up.spv": ["../up"],
        "Blur.compute.spv": ["Blur"],
        "blur.compute.2.spv": ["blur"],
    }
    assert "needs one folder" in only_error(spirvkit("link", several, "--split-entry-points"), 2)


def test_trace_prints_what_a_shader_recorded():
    Path("aborting.spvasm").write_text(
        SHADER.replace("OpMemoryModel", '%rust = OpExtInstImport "Rust.rustc_codegen_spirv.0" OpMemoryModel')
        .replace("OpName %main", '%kind = OpString "panic" %text = OpString "bad value %u" OpName %main')
        .replace("OpReturn", "%abort = OpExtInst %void %rust Abort %kind %text %setting OpUnreachable", 1)
    )
    flags = ["--abort-strategy", "buffer", "--abort-binding", "0:2", "--report", "report.json"]
    assert spirvkit("link", "aborting.spvasm", "-O", *flags).status == 0
    recorded = run_buffers(Path("out.spv").read_bytes())[0, 2]

    run = spirvkit("trace", "report.json", "-", stdin=recorded)
    assert run.out.decode() == "[Rust panicked]\n bad value 7\n      in main()\n"
    assert spirvkit("trace", "report.json", "-", stdin=bytes(64)) == (0, b"", "no invocation aborted\n")
    assert "which of these ran: out.spv" in only_error(
        spirvkit("trace", "report.json", "-", "--module", "x"), 2
    )
    assert only_error(spirvkit("trace", "in.spv", "-"), 2).startswith("in.spv: this is not a report")
