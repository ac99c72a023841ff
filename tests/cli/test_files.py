"""No input or earlier output is lost, half replaced, left stale or exposed."""

import json
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import spirvkit
from support.command import COMMAND, SHADER, only_error
from support.command import spirvkit as command
from support.webgpu import glsl

MANIFEST = '[[pipeline]]\nname = "p"\nstages = ["a.spv", "b.spv"]\noutputs = ["out/{}", "out/{}"]\n'


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def shell(line):
    return subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *COMMAND], capture_output=True, text=True)


@pytest.fixture
def stages():
    Path("a.spv").write_bytes(glsl("vert", "void main() { gl_Position = vec4(1); }"))
    Path("b.spv").write_bytes(glsl("frag", "layout(location = 0) out vec4 o; void main() { o = vec4(1); }"))
    Path("all.toml").write_text(MANIFEST.format("a.spv", "b.spv"))
    Path("out").mkdir()


@pytest.mark.parametrize(
    ("words", "first", "second"),
    [
        ("opt a.spv b.spv --pipeline --out-dir out", "a.spv", "b.spv"),
        ("build all.toml", "a.spv", "b.spv"),
        ("link a.spv b.spv --split-entry-points -o out", "main.vertex.spv", "main.fragment.spv"),
    ],
)
def test_if_one_stage_cannot_be_written_none_is(stages, words, first, second):
    Path("out", first).write_bytes(b"old")
    Path("out", second).mkdir()
    before = files()
    run = command(*words.split())
    assert run.status == 1 and f"out/{second}: cannot write" in run.err
    assert files() == before


@pytest.mark.parametrize("existed", [True, False])
def test_a_stage_is_taken_back_if_the_next_cannot_be_replaced(stages, monkeypatch, existed):
    def refuse_second(old, new, replace=os.replace):
        if new.endswith("b.spv"):
            raise PermissionError(13, "Permission denied")
        replace(old, new)

    if existed:
        Path("out/a.spv").write_bytes(b"old")
    before = files()
    monkeypatch.setattr(os, "replace", refuse_second)
    assert str(spirvkit.build_manifest("all.toml", jobs=1)["p"]).startswith("out/b.spv: cannot write")
    assert files() == before


@pytest.mark.parametrize(
    "words",
    [
        "opt k.bin -o out.spv --report k.bin",
        "opt in.spv -o out.spv --report k.bin",
        "opt k.txt -o out.spv --explain ./k.txt",
        "opt k.txt -o out.spv --report link.txt",
        "opt in.spv -o x.bin --report ./x.bin",
        "opt k.bin --out-dir out --report out/k.bin",
        "opt in.spv -o x.spv --report x.html --explain X.html",
        "opt in.spvasm -o in.spvasm",
        "opt k.bin -o k.bin --emit wgsl",
        "opt in.spvasm in.spv --out-dir . --emit assembly",
        "opt in.spv --out-dir . --emit assembly",
        "opt in.spv --out-dir . --emit wgsl",
        "opt in.spv --out-dir . --emit c --pipeline",
        "opt in.spv IN.spv --out-dir out",
        "opt a-b.spv a_b.spv --out-dir out --emit c",
        "link in.spv -o in.spv",
        "link k.txt -o x.spv --report k.txt",
        "link main.spv --split-entry-points -o .",
        "as k.txt -o link.txt",
        "dis in.spv -o in.spv",
        "cfg in.spv -o in.spv",
        "reflect in.spv -o in.spv",
        "reduce k.txt -o link.txt --test true",
        "reduce in.spv -o /dev/stdout --test true",
    ],
)
def test_no_file_takes_the_place_of_another(words):
    for name in ("k.bin", "IN.spv", "main.spv", "a-b.spv", "a_b.spv"):
        Path(name).write_bytes(Path("in.spv").read_bytes())
    for name in ("k.txt", "in.wgsl", "in.h"):
        Path(name).write_text(SHADER)
    Path("link.txt").symlink_to("k.txt")
    before = files()
    assert command(*words.split()).status == 2
    assert files() == before


@pytest.mark.parametrize(
    ("outputs", "more", "complaint"),
    [
        (("x.spv", "X.spv"), "", "where case is ignored"),
        (("x.spv", "../all.toml"), "", "also an input"),
        (("a-b.h", "a_b.h"), "", "both define a_b_spv"),
        (("x.spv", "y.bin"), "--report out/y.bin", "also an output of p"),
        (("x.spv", "y.spv"), "--report all.toml", "also an input"),
    ],
)
def test_nor_in_a_manifest(stages, outputs, more, complaint):
    Path("all.toml").write_text(MANIFEST.format(*outputs))
    assert complaint in only_error(command("build", "all.toml", *more.split()), 2)


def test_a_binary_is_optimized_in_place_and_our_own_text_is_made_again():
    size = Path("in.spv").stat().st_size
    for words in ("--emit c -O0", "--emit c", "--emit wgsl", "--emit wgsl", ""):
        assert command("opt", "in.spv", "--out-dir", ".", *words.split()).status == 0
    assert Path("in.spv").stat().st_size < size


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_standard_output_by_name_is_appended_to(name):
    Path("log").write_bytes(b"before\n")
    assert shell(f"dis in.spv -o {name} >> log").returncode == 0
    assert Path("log").read_bytes() == b"before\n" + command("dis", "in.spv").out


def test_a_private_file_is_never_exposed_and_keeps_its_group(monkeypatch):
    group = 12345 if os.getuid() == 0 else os.getgroups()[-1]
    Path("out.spv").touch()
    os.chown("out.spv", -1, group)
    os.chmod("out.spv", 0o640)
    modes = []

    def watch(path, mode, chmod=os.chmod):
        modes.append(stat.S_IMODE(os.stat(path).st_mode))
        chmod(path, mode)

    monkeypatch.setattr(os, "chmod", watch)
    spirvkit.save("out.spv", Path("in.spv").read_bytes())
    status = os.stat("out.spv")
    assert (modes, stat.S_IMODE(status.st_mode), status.st_gid) == ([0o600], 0o640, group)


def test_headers_can_be_included_together_or_the_compiler_objects(stages):
    def compiles(names, uses):
        source = "".join(f'#include "{each}.h"\n' for each in names) + f"const void *all[] = {{{uses}}};"
        return subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source.encode()).returncode == 0

    for source, name in (("a", "空"), ("b", "海"), ("a", "a-b"), ("b", "a_b")):
        assert command("opt", f"{source}.spv", "-o", f"{name}.h").status == 0
    assert command("link", "a.spv", "b.spv", "--split-entry-points", "--emit", "c", "-o", ".").status == 0
    assert compiles(["空", "海"], "u7a7a_spv, u6d77_spv")
    assert compiles(["main.vertex", "main.fragment"], "main_vertex_spv, main_fragment_spv")
    assert compiles(["a-b", "a-b"], "a_b_spv") and not compiles(["a-b", "a_b"], "a_b_spv")


def test_the_report_is_kept_when_all_are_refused():
    Path("bad.spv").write_bytes(b"junk")
    assert command("opt", "bad.spv", "--out-dir", "new", "--report", "new/report.json").status == 1
    assert "bad.spv" in json.dumps(json.loads(Path("new/report.json").read_text()))


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("opt in.spv -o out.spv -q >&-", 0, ""),
        ("opt in.spv -o out.spv <&- >&- 2>&-", 0, ""),
        ("opt in.spv -o out.spv 2>/dev/full", 0, ""),
        ("dis in.spv >&-", 1, "standard output: cannot write: Bad file descriptor"),
        ("--version >/dev/full", 1, "standard output: cannot write: No space left on device"),
        ("opt -o out.spv <&-", 1, "standard input: cannot read: Bad file descriptor"),
    ],
)
def test_a_closed_stream_matters_only_if_it_is_needed(line, status, message):
    done = shell(line)
    assert (done.returncode, done.stderr) == (status, message and f"spirvkit: error: {message}\n")
    assert Path("out.spv").exists() == (status == 0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_file(number):
    code = f"""import os, signal, spirvkit.__main__ as program
signal.signal({number}, signal.SIG_DFL)
os.replace = lambda *_: signal.raise_signal({number})
program.main()"""
    before = files()
    assert subprocess.run([sys.executable, "-c", code, "opt", "in.spv", "-o", "x.spv"]).returncode == -number
    assert files() == before


def test_nor_does_it_leave_the_folder_of_a_reduction(tmp_path):
    Path("tmp").mkdir()
    words = [*COMMAND, "reduce", "in.spv", "-o", "x.spv", "--test", "sh -c 'kill $PPID'"]
    done = subprocess.run(words, env={**os.environ, "TMPDIR": str(tmp_path / "tmp")})
    assert (done.returncode, os.listdir("tmp")) == (-signal.SIGTERM, [])


def build_with_cmake(arguments):
    programs = Path(sys.executable).parent
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        project(demo NONE)
        find_package(spirvkit CONFIG REQUIRED)
        add_custom_target(demo ALL)
        spirvkit_optimize(demo {arguments})""")
    package = command("--cmake-dir").out.decode().strip()
    settings = [f"-Dspirvkit_DIR={package}", f"-DSPIRVKIT_EXECUTABLE={programs / 'spirvkit'}"]
    for words in (["-B", "build", *settings], ["--build", "build"]):
        done = subprocess.run([programs / "cmake", *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_cmake_ships_no_shader_of_another_branch(stages):
    first, second = Path("a.spv").read_bytes(), Path("b.spv").read_bytes()
    for contents, sources in ((first, "a.spv"), (second, "a.spv b.spv"), (first, "a.spv")):
        Path("a.spv").write_bytes(contents)
        build_with_cmake(f"SOURCES {sources}")
        assert Path("build/demo_shaders/a.spv").read_bytes() == spirvkit.optimize(contents).data


@pytest.mark.parametrize("emit", ["spirv", "wgsl"])
def test_cmake_declares_the_names_that_are_written(emit):
    for name in ("k.bin", "UP.SPV"):
        Path(name).write_bytes(Path("in.spv").read_bytes())
    arguments = f"SOURCES k.bin UP.SPV in.spvasm EMIT {emit}"
    assert "3 modules" in build_with_cmake(arguments)
    assert "bytes" not in build_with_cmake(arguments)
