import json
import os
import re
import shlex
import stat
import threading
from pathlib import Path

import pytest

from spirvkit._internal.cli import flags, opt
from spirvkit._internal.cli.parser import Parser
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.report.file import parse_report_file
from support.command import SHADER, on_terminal, only_error, spirvkit
from support.tools import compile_glsl, opcodes, spirv_dis, validate


def optimized(*words, stdin=b""):
    run = spirvkit("opt", "-q", "-o", "-", *words, stdin=stdin)
    assert (run.status, run.err) == (0, "")
    return run.out


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def fill(folder, files):
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)


def test_it_optimizes_by_default_and_sums_up():
    run = spirvkit("opt", "in.spv", "-o", "out.spv")
    before, after = Path("in.spv").read_bytes(), Path("out.spv").read_bytes()
    validate(after)
    assert "OpIAdd" not in opcodes(after)
    assert re.fullmatch(
        rf"in.spv: {len(before)} -> {len(after)} bytes \(-\d+%\) in [\d.]+ s, 1 unused resource removed\n",
        run.err,
    )


def test_files_assembly_and_standard_input_give_what_the_library_gives():
    expected = runs.optimize(SHADER, Options()).data
    assert optimized("in.spv") == optimized("in.spvasm") == expected
    assert optimized("-", stdin=SHADER.encode()) == optimized(stdin=Path("in.spv").read_bytes()) == expected


def test_level_zero_and_named_passes_leave_other_work_undone():
    assert opcodes(optimized("-O0", "in.spv"))["OpIAdd"] == 1
    stripped = optimized("--passes", "strip-debug,dedupe", "in.spv")
    assert opcodes(stripped)["OpIAdd"] == 1
    assert "OpName" not in spirv_dis(stripped)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("-O -Os", {"level": "Os"}),
        ("--passes dce,dedupe --passes dce", {"passes": ["dce", "dedupe", "dce"]}),
        ("--strip-debug --strip-reflect", {"strip_debug": True, "strip_nonsemantic": True}),
        (
            "--preserve-bindings --preserve-interface --preserve-spec-constants",
            {"preserve_bindings": True, "preserve_interface": True, "preserve_spec_constants": True},
        ),
        ("--prune-all-resources", {"prune_all_resources": True}),
        (
            "--set-spec-const 1=-2.5 --set-spec-const-default-value '2:true 3:0x10' --freeze-spec-const",
            {"spec_constants": {1: "-2.5", 2: "true", 3: "0x10"}, "freeze_spec_constants": True},
        ),
        (
            "--abort-strategy buffer --abort-binding 2:5",
            {"abort_strategy": "buffer", "abort_binding": (2, 5)},
        ),
        ("--target-env=spv1.5", {}),
        (
            "--target-env=vulkan1.1 --scalar-block-layout --uniform-buffer-standard-layout",
            {"target_env": "vulkan1.1", "scalar_block_layout": True, "uniform_buffer_standard_layout": True},
        ),
        (
            "--target-env vulkan1.0 --buffer-to-uniform 0:1 --buffer-to-uniform 1:2 --max-uniform-size 4096",
            {"target_env": "vulkan1.0", "buffer_to_uniform": [(0, 1), (1, 2)], "max_uniform_size": 4096},
        ),
        (
            "--target-env webgpu --storage-format rgba8 --storage-format 0:3=r32f --feature shader-f16",
            {
                "target_env": "webgpu",
                "storage_format": "rgba8",
                "storage_formats": {(0, 3): "r32f"},
                "features": ["shader-f16"],
            },
        ),
        (
            "--target-env webgpu --push-constant-binding 1:0 --draw-parameters-binding 1:1",
            {"target_env": "webgpu", "push_constant_binding": (1, 0), "draw_parameters_binding": (1, 1)},
        ),
        (
            "--ssa-rewrite --scalar-replacement=100 --passes dce",
            {"passes": ["promote", "split-aggregates", "dce"]},
        ),
        ("--remove-duplicates -Os --eliminate-dead-const", {"level": "Os"}),
        ("--legalize-hlsl --ccp --max-id-bound=4194303", {}),
        ("-Oconfig=flags.txt --ccp", {"passes": ["inline", "dce", "simplify"], "strip_debug": True}),
        ("--verify --device 1", {"verify": True, "device": "1"}),
    ],
)
def test_flags_become_options(words, expected):
    Path("flags.txt").write_bytes(
        b"\xef\xbb\xbf--inline-entry-points-exhaustive # -O\r\n--strip-debug\t--eliminate-dead-const\r\n"
    )
    parser = Parser("opt", None, "")
    opt.configure(parser)
    arguments = parser.parse(shlex.split(words))
    assert repr(flags.options_from(arguments, arguments.output)) == repr(Options(**expected))


@pytest.mark.parametrize(
    "words",
    [
        "-O in.spv -o out.spv",
        "in.spv -Os --strip-debug -o out.spv",
        "--target-env=vulkan1.1 -O --skip-validation -o out.spv in.spv",
        "--strip-debug --unify-const --flatten-decorations --simplify-instructions -O in.spv -o out.spv",
        "--freeze-spec-const --fold-spec-const-op-composite --eliminate-dead-const in.spv -o out.spv",
        "--legalize-hlsl --before-hlsl-legalization in.spv -o out.spv",
        "-O --preserve-bindings --compact-ids --max-id-bound=4194303 --relax-block-layout in.spv -o out.spv",
        "--target-env=opengl4.5 --set-spec-const-default-value 3:9 --freeze-spec-const -O in.spv -o out.spv",
    ],
)
def test_command_lines_of_spirv_opt_work(words):
    assert spirvkit("opt", *words.split()).status == 0
    validate(Path("out.spv").read_bytes())


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("in.spv", "either -o FILE or --out-dir"),
        ("in.spv -o a --out-dir b", "either -o FILE or --out-dir"),
        ("in.spv in.spvasm -o a", "use --out-dir"),
        (". -o a", "use --out-dir"),
        ("- --out-dir b", "use -o"),
        ("in.spv in.spvasm --out-dir b", "would both be written to b/in.spv"),
        (". --out-dir b --passes dce,nothing", "unknown pass 'nothing'"),
        ("in.spv -o a --flip-y", "only to the target webgpu"),
        ("--report in.spv in.spvasm -o a", "--report needs a file of its own, not in.spv"),
        ("in.spv -o - --explain -", "--explain needs a file of its own"),
        ("in.spv -o a -j 0", "positive number"),
        ("in.spv -o a --target-env vulkan9", "unknown target 'vulkan9'"),
        ("in.spv -o a --abort-binding 3", "SET:BINDING"),
        ("in.spv -o a --set-spec-const x", "ID=VALUE"),
        ("in.spv -o a --abort-strategy explode", "unknown abort strategy"),
    ],
)
def test_a_wrong_call_writes_nothing(words, complaint):
    assert complaint in only_error(spirvkit("opt", *words.split()), 2)
    assert files_in(".") == ["in.spv", "in.spvasm"]


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_a_folder_is_mirrored_and_a_bad_file_stops_no_other(jobs):
    good = Path("in.spv").read_bytes()
    fill("src", {"a.spv": good, "a.spvasm": b"?", "bad.spv": good[:22], "x/y/b.spvasm": SHADER.encode()})
    fill("src", {"notes.txt": b"?"})
    fill("dst", {"bad.spv": b"earlier"})
    run = spirvkit("opt", "src", "in.spv", "--out-dir", "dst", jobs, "--report", "report.json")

    error, summary = run.err.splitlines()
    assert run.status == 1
    assert error.startswith("spirvkit: error: src/bad.spv: 22 bytes")
    assert summary.startswith("3 modules: ") and summary.endswith(", 1 failed")
    assert files_in("dst") == ["a.spv", "bad.spv", "in.spv", "x/y/b.spv"]
    assert Path("dst/bad.spv").read_bytes() == b"earlier"
    assert Path("dst/x/y/b.spv").read_bytes() == optimized("in.spv")
    entries = parse_report_file(Path("report.json").read_bytes())
    assert [entry.output for entry in entries] == ["dst/a.spv", None, "dst/x/y/b.spv", "dst/in.spv"]
    assert entries[1].error in error


def test_outputs_inside_the_input_folder_are_not_taken_for_inputs():
    for _ in range(2):
        assert spirvkit("opt", ".", "--out-dir", "out").status == 0
    assert files_in("out") == ["in.spv"]


def test_a_folder_can_be_optimized_in_place():
    expected = optimized("in.spv")
    assert spirvkit("opt", ".", "--out-dir", ".").status == 0
    assert Path("in.spv").read_bytes() == expected


@pytest.mark.parametrize(
    ("name", "word"), [("a.h", "a_spv[]"), ("a.hpp", "a_spv[]"), ("a.spvasm", "OpStore")]
)
def test_the_size_of_a_listing_is_that_of_its_module(name, word):
    assert f"-> {len(optimized('in.spv'))} bytes" in spirvkit("opt", "in.spv", "-o", name).err
    assert word in Path(name).read_text()


def test_the_report_has_sizes_times_and_removed_resources():
    spirvkit("opt", "in.spv", "-o", "out.spv", "--report", "report.json")
    document = json.loads(Path("report.json").read_text())
    report = document["modules"][0]["report"]
    assert document["version"] == 1
    assert (report["input_bytes"], report["output_bytes"]) == tuple(
        map(os.path.getsize, ["in.spv", "out.spv"])
    )
    assert report["removed_resources"] == [{"set": 0, "binding": 1, "name": "texture"}]
    changes = {each["name"]: each["seconds"] for each in report["passes"] if each["changed"]}
    assert changes["dead-globals"] > 0


def test_what_cannot_be_read_or_written_is_named():
    os.mkdir("empty")
    assert (
        only_error(spirvkit("opt", "no.spv", "-o", "a")) == "no.spv: cannot read: No such file or directory"
    )
    assert only_error(spirvkit("opt", "in.spv", "-o", "no/a")).startswith("no/a: cannot write: ")
    assert only_error(spirvkit("opt", "in.spv", "-o", "empty")).startswith("empty: cannot write: ")
    assert only_error(spirvkit("opt", "empty", "--out-dir", "a")).startswith("empty: the folder has no ")
    assert only_error(spirvkit("opt", "a\n\x1b.spv", "-o", "a")).startswith(r"a\n\x1b.spv: ")


def test_an_interrupted_write_leaves_the_old_output_and_nothing_else(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("out.spv").write_bytes(b"earlier")
    monkeypatch.setattr(os, "replace", interrupt)
    assert only_error(spirvkit("opt", "in.spv", "-o", "out.spv"), 130) == "interrupted"
    assert Path("out.spv").read_bytes() == b"earlier"
    assert files_in(".") == ["in.spv", "in.spvasm", "out.spv"]


def test_an_output_keeps_its_link_and_permissions():
    Path("real.spv").touch(0o640)
    Path("link.spv").symlink_to("real.spv")
    spirvkit("opt", "in.spv", "-o", "link.spv")
    assert Path("real.spv").read_bytes() == optimized("in.spv")
    assert stat.S_IMODE(os.stat("real.spv").st_mode) == 0o640


def test_a_named_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_bytes()), daemon=True)
    reader.start()
    spirvkit("opt", "in.spv", "-o", "pipe")
    reader.join(60)
    assert received == [optimized("in.spv")]


def test_the_stages_of_a_pipeline_agree_and_are_written_together_or_not_at_all():
    push = "#version 450\nlayout(push_constant) uniform P { vec4 p; };\n"
    vertex = push + "void main() { gl_Position = p; }"
    fragment = (
        push
        + """layout(binding = 0) uniform U { vec4 u; };
        layout(location = 0) out vec4 colour; void main() { colour = p * u; }"""
    )
    fill("src", {"a.spv": compile_glsl(vertex, "vert"), "b.spv": compile_glsl(fragment, "frag")})
    words = ["opt", "src", "--target-env", "webgpu", "--pipeline", "--report", "report.json", "--out-dir"]
    assert spirvkit(*words, "dst").status == 0
    first, second = (
        {each["source"]["kind"]: (each["group"], each["binding"]) for each in entry.report.bindings}
        for entry in parse_report_file(Path("report.json").read_bytes())
    )
    assert first["push-constants"] == second["push-constants"] != second["descriptor"] == (0, 0)
    assert files_in("dst") == ["a.spv", "b.spv"]

    fill("src", {"b.spv": b""})
    assert spirvkit(*words, "other").status == 1
    assert not os.path.exists("other")


def test_a_batch_shows_a_bar_on_a_terminal():
    fill("src", dict.fromkeys(["a.spv", "b.spv"], Path("in.spv").read_bytes()))
    shown = on_terminal("opt", "src", "--out-dir", "dst")
    assert "] 0/2" in shown
    assert shown.rpartition("\x1b[K")[2].startswith("2 modules: ")
