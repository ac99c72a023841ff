import itertools
import os
import re
import signal
import subprocess
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import pytest

from spirvkit import Options
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration
from spirvkit._internal.tools.reduce import reducer
from spirvkit._internal.tools.reduce.failures import OwnTest
from spirvkit._internal.tools.reduce.reducer import Reducer, Shortcut, size_of
from spirvkit._internal.tools.reduce.time_limit import OutOfTime
from support.command import COMMAND, on_terminal, only_error, spirvkit
from support.running import run_compute, verdict
from support.tools import compile_glsl, opcodes, replace_pass, spirv_dis, transform, validate

KERNEL = """#version 450
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Output { uint words[]; };
layout(binding = 1) readonly buffer Input { vec4 scale; float16_t halves[4]; float numbers[]; };
layout(constant_id = 0) const uint turns = 3;
shared uint tile[4];
uint mixed(uint a, uint b) { if (a > b) return a - b; return a * 31u + b; }
void main() {
    uint id = gl_GlobalInvocationID.x, sum = words[id];
    tile[gl_LocalInvocationIndex] = sum + 7u;
    barrier();
    for (uint i = 0; i < turns; i++) {
        switch (tile[i] % 5u) {
            case 0: sum += uint(dot(scale, scale) * numbers[i]); break;
            case 1: sum += mixed(sum, i); continue;
            case 2: sum += uint(float(halves[i]));
            default: sum = (sum << 1) | (tile[3 - i] & id);
        }
        if (sum > 1000u) break;
    }
    do { sum = mixed(sum, 5u) / 2u; } while (sum > 100u);
    words[id] = sum;
}"""
SHORT_KERNEL = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Output { uint words[]; };
void main() { uint id = gl_GlobalInvocationID.x; words[id] = (words[id] << 1) * 3u + id; }"""


@pytest.fixture(autouse=True)
def _in_folder_with_kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.spv").write_bytes(compile_glsl(KERNEL))


def reduce(*words):
    return spirvkit("reduce", "in.spv", "-o", "out.spv", *words)


def result():
    data = Path("out.spv").read_bytes()
    validate(data)
    return data


def with_opcode(module, opcode):
    return [each for function in module.functions for each in function.instructions() if each.op == opcode]


def script(text):
    Path("test.sh").write_text(text)
    return "sh test.sh"


def shift_the_other_way(module, context):
    for each in with_opcode(module, op.ShiftLeftLogical):
        each.op = op.ShiftRightLogical
    return True


def test_a_wrong_answer_is_reduced(monkeypatch):
    replace_pass(monkeypatch, "shorten-loops", shift_the_other_way)
    Path("in.spv").write_bytes(compile_glsl(SHORT_KERNEL))
    run = reduce()
    assert run.status == 0, run.err
    assert size_of(result()).instructions < 35
    assert verdict(result(), transform(result()).data).verdict == "different"
    assert run.err.splitlines()[-1].startswith("the output differs: main: set 0 binding 0")


def test_the_shortcut_starts_with_the_constants_that_showed_the_failure(monkeypatch):
    replace_pass(monkeypatch, "shorten-loops", shift_the_other_way)
    source = """#version 450
    layout(constant_id = 0) const uint mode = 0;
    layout(binding = 0) buffer Output { uint words[]; };
    void main() { words[0] = mode == 7 ? words[1] << 1 : 1; }"""
    with closing(OwnTest(compile_glsl(source), Options())) as test:
        assert run_compute(test.shortcut().start, [0, 5])[0] == 10


def test_constants_that_the_failure_needs_unfrozen_get_its_values_as_defaults(monkeypatch):
    replace_pass(monkeypatch, "shorten-loops", shift_the_other_way)
    source = """#version 450
    layout(constant_id = 0) const uint count = 0;
    layout(binding = 0) buffer Output { uint words[]; };
    void main() { uint zero = words[1] & 0; words[0] = (zero + 64) << count; }"""
    with closing(OwnTest(compile_glsl(source), Options())) as test:
        assert run_compute(test.shortcut().start, [0, 5])[0] > 64


@pytest.mark.parametrize(("filling", "seems_to_fail"), [("tile[id] = words[id];", True), ("", False)])
def test_the_quick_test_sees_through_memory_that_nothing_wrote(monkeypatch, filling, seems_to_fail):
    replace_pass(monkeypatch, "shorten-loops", shift_the_other_way)
    source = SHORT_KERNEL.split("void")[0] + "shared uint tile[4];\n"
    source += """void main() { uint id = gl_LocalInvocationIndex; %s barrier();
        words[id] = (tile[3 - id] << 1) + tile[id]; }"""  # The shift alone would define the lowest bit.
    with closing(OwnTest(compile_glsl(source % "tile[id] = words[id];"), Options())) as test:
        assert test.shortcut().seems_to_fail(compile_glsl(source % filling)) == seems_to_fail


def has(name):
    return lambda data: name in opcodes(data)


def test_a_shortcut_saves_costly_tests():
    source, costly = compile_glsl(KERNEL), Mock(side_effect=has("OpDot"))
    Reducer(source, costly).run()
    without = costly.call_count
    costly.reset_mock()
    assert size_of(Reducer(source, costly).run(Shortcut(source, has("OpDot")))).code < 20
    assert costly.call_count < without / 2


def test_a_shortcut_that_leads_astray_is_never_kept():
    source, kept = compile_glsl(KERNEL), []
    reducer = Reducer(source, has("OpDot"), lambda each, _: kept.append(each.best))
    assert size_of(reducer.run(Shortcut(source, has("OpUDiv")))).code < 20
    assert all(map(has("OpDot"), set(kept)))


@pytest.mark.parametrize("culprit", ["unroll", "dead-code"])
def test_a_fault_is_reduced_without_slipping_to_another(monkeypatch, culprit):
    def fault(module, context):
        if with_opcode(module, op.Dot):
            raise KeyError("the first fault")
        if not with_opcode(module, op.ControlBarrier):
            raise KeyError("another")
        return False

    replace_pass(monkeypatch, culprit, fault)
    run = reduce("-Os")
    assert "the first fault" in run.err.splitlines()[-1]
    assert opcodes(result())["OpDot"] == 1
    assert size_of(result()).instructions < 45


def test_a_command_decides_what_is_kept():
    assert reduce("-q", "--test", script('spirv-dis "$2" | grep -q $1') + " OpUDiv {}") == (0, b"", "")
    assert set(opcodes(result())) == {"OpLabel", "OpUDiv", "OpReturn", "OpFunctionEnd"}


@pytest.mark.parametrize(("is_optimized", "wanted"), [(False, "OpFConvert"), (True, "OpLoopMerge")])
def test_every_candidate_is_valid(is_optimized, wanted):
    def fails(data):
        validate(data)
        return wanted in spirv_dis(data)

    source = compile_glsl(KERNEL)
    assert size_of(Reducer(transform(source).data if is_optimized else source, fails).run()).code < 20


def test_a_table_keeps_only_the_entries_that_matter():
    source = f"""#version 450
    layout(binding = 0) buffer Output {{ uint words[]; }};
    const uint table[64] = {{{", ".join(map(str, range(100, 164)))}}};
    void main() {{ words[0] = table[words[1]]; }}"""

    def fails(data):
        text = spirv_dis(data)
        return "OpConstantComposite" in text and re.search(r"OpConstant \S+ 137", text) is not None

    reduced = Reducer(compile_glsl(source), fails).run()
    assert re.findall(r"OpConstant \S+ (1\d\d)", spirv_dis(reduced)) == ["100", "137"]


def test_only_the_constant_that_matters_stays_unfrozen():
    source = """#version 450
    layout(constant_id = 0) const uint a = 6; layout(constant_id = 1) const uint b = 7;
    layout(binding = 0) buffer Output { uint words[]; };
    void main() { words[0] = (a * b + 1) / 2; }"""

    def fails(data):
        text = spirv_dis(data)
        return "OpSpecConstant" in text and "OpStore" in text and run_compute(data, [0])[0] == 21

    reduced = Reducer(compile_glsl(source), fails).run()
    assert re.findall(r"OpSpecConstant\w* \S+ (\w+)", spirv_dis(reduced)) == ["21"]


def test_a_loop_that_runs_once_keeps_the_result_of_that_turn():
    source = """#version 450
    layout(binding = 0) buffer Output { uint words[]; };
    void main() { uint sum = 1; for (uint i = 0; i < words[1]; i++) sum += 10; words[0] = sum; }"""
    looping = transform(compile_glsl(source)).data
    never, once = (reducer._edited(looping, each, slice(1), True) for each in reducer.control.SHORTEN_LOOPS)
    assert [run_compute(each, [0, 5])[0] for each in (looping, never, once)] == [51, 1, 11]
    assert "OpLoopMerge" not in opcodes(never) + opcodes(once)


def test_a_test_that_hangs_has_not_succeeded():
    Path("in.spv").write_bytes(compile_glsl(SHORT_KERNEL))
    hangs_once = 'spirv-dis "$1" | grep -q OpIMul && exit; mkdir hung && sleep 60; exit 1'
    assert reduce("--timeout", "0.2", "--test", script(hangs_once)).status == 0
    assert Path("hung").exists() and "OpIMul" in opcodes(result())


def test_the_time_limit_ends_a_test_and_leaves_the_best_so_far():
    test = script('spirv-dis "$1" | grep -q OpDot && exit; exec sleep 600')
    started = time.monotonic()
    run = reduce("--time-limit", "4", "--timeout", "600", "--test", test)
    assert run.status == 0 and "the time is up" in run.err and time.monotonic() - started < 30
    assert "OpDot" in opcodes(result()) and size_of(result()) < size_of(compile_glsl(KERNEL))


def test_a_scout_leaves_time_to_prove_its_steps(monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(reducer, "time", Mock(monotonic=lambda: next(clock)))
    original = compile_glsl(KERNEL)
    search = Reducer(original, has("OpDot"), deadline=10)
    with pytest.raises(OutOfTime):
        search.run(Shortcut(original, has("OpDot")))
    assert search.size < size_of(original) and search.tests < 10


def test_an_invalid_output_is_reduced(monkeypatch):
    def confuse(module, context):
        for each in with_opcode(module, op.ShiftLeftLogical):
            each.decorate(Decoration.Location, 3)
        return True

    replace_pass(monkeypatch, "shorten-loops", confuse)
    Path("in.spv").write_bytes(compile_glsl(SHORT_KERNEL))
    run = reduce("--validate")
    assert run.status == 0 and "spirv-val says" in run.err.splitlines()[-1], run.err
    assert "OpShiftLeftLogical" in opcodes(result()) and size_of(result()).instructions < 35


def test_an_interrupt_leaves_the_best_so_far():
    test = script('spirv-dis "$1" | grep -q OpDot && exit; echo $$ > waiting; mv waiting pid; exec sleep 60')
    words = ["reduce", "in.spv", "-o", "out.spv", "--test", test]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        while not Path("pid").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate()
    assert process.returncode == 130
    assert f"to {size_of(result()).instructions} instructions" in said.splitlines()[-2]
    assert "OpDot" in opcodes(result()) and size_of(result()) < size_of(compile_glsl(KERNEL))
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_a_terminal_shows_progress_on_one_line():
    shown = on_terminal("reduce", "in.spv", "-o", "out.spv", "--test", "true")
    assert "names go" in shown and shown.count("\n") == 1


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        ([], 1, "in.spv: there is nothing to reduce: no pass faults, and the output is the same"),
        (["--test", "false"], 1, "the test must succeed on it, but ends with status 1"),
        (["--test", "./missing"], 2, "cannot run the test ./missing: No such file"),
        (["--test", "'open"], 2, "cannot be split"),
        (["--test", ""], 2, "needs a command"),
        (["--test", "true", "-Os"], 2, "the flags of opt have no effect"),
        (["-o", "./in.spv"], 2, "would be lost"),
        (["--time-limit", "0"], 2, "the time limit must be positive"),
        (["-o", "-"], 2, "needs a file"),
        (["-o", "out.wgsl"], 2, "--emit chooses what is tested"),
        (["--emit", "wgsl"], 1, "there is nothing to reduce: no pass faults, and the output is the same"),
        (["--emit", "c"], 1, "there is nothing to reduce: no pass faults, and the output is the same"),
    ],
)
def test_a_wrong_call_writes_nothing(words, status, text):
    Path("in.spv").write_bytes(compile_glsl(SHORT_KERNEL))
    assert text in only_error(reduce(*words), status)
    assert not Path("out.spv").exists()


def test_a_long_table_that_plays_no_part_goes_in_the_first_steps():
    source = f"""#version 450
    layout(binding = 0) buffer Output {{ uint words[]; }};
    const uint table[100] = {{{", ".join(map(str, range(100, 200)))}}};
    void main() {{ words[0] = table[words[1]] / words[2]; }}"""
    tables = []

    def fails(data):
        tables.append("OpTypeArray" in spirv_dis(data))
        return "OpUDiv" in spirv_dis(data)

    Reducer(compile_glsl(source), fails).run()
    assert not any(tables[2:])


def test_the_result_may_be_assembly():
    test = script('spirv-dis "$1" | grep -q OpUDiv')
    assert reduce("-q", "--test", test, "-o", "out.spvasm") == (0, b"", "")
    assert "OpUDiv" in Path("out.spvasm").read_text()
