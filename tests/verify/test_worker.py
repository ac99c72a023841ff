"""A driver that hangs, crashes or is missing never takes the caller down."""

import os
import signal
import sys
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from spirvkit._internal.errors import UsageError, VerifyError
from spirvkit._internal.verify.judge import comparison
from spirvkit._internal.verify.judge.pairs import Pair, Request
from spirvkit._internal.verify.run.driver import Driver
from spirvkit._internal.verify.run.failures import DriverFailedError, RejectedError, TimedOutError
from spirvkit._internal.verify.run.job import Binding, Dispatch, Job, Outcome, Resource, Shader
from spirvkit._internal.verify.search.probes import Probes
from spirvkit._internal.verify.shaders.program import Entry, Program
from spirvkit._internal.verify.verifier import Verifier
from support.variants import OUTPUT, kernel, shader

ANSWER = kernel("layout(binding = 0) buffer O { uint u; };", "u = 42;")
# lavapipe ends any one loop after 65,535 turns.
ENDLESS = kernel(
    OUTPUT,
    "f[0] = 50.0; while ($) while (f[1] < 1e9) while (f[2] < 1e9) f[3] = sin(f[3] + f[g + 4]);",
)


def job(code, groups=1):
    buffer = Binding(0, 0, "storage-buffer", (Resource(bytes(4)),), "read-write")
    return Job((Shader("compute", code, "main"),), (buffer,), Dispatch((groups, groups, 1)))


def answer(driver):
    return int.from_bytes(driver.run(job(ANSWER())).resources[0, 0, 0], "little")


def test_a_hang_is_an_error_and_the_next_job_runs():
    with Driver(timeout=3) as driver:
        with pytest.raises(DriverFailedError, match="did not finish in 3 s"):
            driver.run(job(ENDLESS("f[0] < 1e9"), groups=65535))
        assert answer(driver) == 42


def test_a_crash_is_an_error_and_the_next_job_runs():
    with Driver(timeout=120) as driver:
        assert answer(driver) == 42
        process, _ = driver._worker
        os.kill(process.pid, signal.SIGSEGV)
        with pytest.raises(DriverFailedError, match=r"crashed \(Segmentation fault"):
            answer(driver)
        assert answer(driver) == 42


def test_an_unknown_device_is_refused_with_the_list():
    with Verifier(device="no such thing") as verifier, pytest.raises(UsageError, match="devices are 0: "):
        verifier.verify(ANSWER(), ANSWER())


def test_a_device_is_picked_by_part_of_its_name():
    with Verifier(device="LLVMpipe") as verifier:
        assert "llvmpipe" in verifier.device


def test_without_a_driver_the_error_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "none.json"))
    with Verifier() as verifier, pytest.raises(VerifyError, match=r"install .* lavapipe"):
        verifier.verify(ANSWER(), ANSWER())


def test_without_numpy_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(VerifyError, match=r'needs numpy: .*pip install "\.\[verify\]"'):
        Verifier().verify(ANSWER(), ANSWER())


@pytest.mark.parametrize(("seconds", "verdict"), [(0.0, "different"), (0.1, "not comparable")])
def test_a_second_module_that_is_late_differs_only_if_the_first_is_quick(monkeypatch, seconds, verdict):
    first, second = Program(ANSWER()), Program(kernel("layout(binding = 0) buffer O { uint u; };", "")())
    now = 0.0

    def run(job):
        nonlocal now
        is_first = job.shaders[0].code == first.code
        now += seconds if is_first else 0.2
        if not is_first:
            raise TimedOutError("late")
        return Outcome({(0, 0, 0): b"\xff" * 4})

    monkeypatch.setattr(comparison, "time", SimpleNamespace(monotonic=lambda: now))
    assert Pair(first, second, run, True).verify(Request()).verdict == verdict


def on_a_gpu(before, after, **request):
    """The verdict, and the data of each run of `before` itself."""
    runs = []
    with Driver(timeout=120) as driver:

        def run(job):
            if job.shaders[-1].code == before:
                runs.append(job.push_constants)
            return driver.run(job)

        return Pair(Program(before), Program(after), run, is_serial=False).verify(Request(**request)), runs


@pytest.mark.parametrize("stage", ["comp", "frag"])
def test_a_gpu_gets_no_data_on_which_an_array_is_overrun(stage):
    output = OUTPUT if stage == "comp" else "layout(location = 0) out vec4 f;"
    pushed = "layout(push_constant) uniform P { uint i; float x; };"
    source = shader(stage, output + pushed, "float a[3] = {x, 2.0, 3.0}; f[0] = $ * a[i];")
    result, runs = on_a_gpu(source("50.0"), source("25.0 * 2.0 * sign(2.0 + x * x)"))
    assert result, result
    assert {int.from_bytes(each[:4], "little") for each in runs} == {0, 1, 2}


def test_a_gpu_does_not_get_a_loop_that_never_ends():
    source = kernel(OUTPUT, "for (uint k = 1; k != 0; k |= 2) f[0] += $;")
    with patch("spirvkit._internal.verify.search.search._PATIENT_TURNS", 61_000):  # lavapipe stops at 65,535
        result, runs = on_a_gpu(source("1.0"), source("2.0"))
    assert "may stall a GPU" in result.reason and not runs


@pytest.mark.parametrize(("step", "verdict"), [("|= 2", "not comparable"), ("<<= 8", "different")])
def test_a_glance_spares_a_gpu_too(step, verdict):
    source = kernel(OUTPUT, f"for (uint k = 1; k != 0; k {step}) f[0] += $;")
    result, runs = on_a_gpu(source("1.0"), source("2.0"), is_glance=True)
    assert (result.verdict, bool(runs)) == (verdict, verdict == "different")


def test_a_gpu_does_get_a_long_loop():
    source = kernel(OUTPUT, "float sum = 0.0; for (uint k = 0; k < 62000; k++) sum += $; f[0] = sum;")
    assert on_a_gpu(source("1.0"), source("2.0"))[0].verdict == "different"


def test_a_gpu_does_not_get_data_on_which_only_helper_invocations_loop_too_long():
    body = "o = 50.0; do o++; while (o < $); if (gl_HelperInvocation && mode == 1) do o++; while (o < 0);"
    declarations = "layout(location = 0) out float o; layout(push_constant) uniform P { uint mode; };"
    source = shader("frag", declarations, body)
    # lavapipe ends a loop soon after the last real invocation has left it, so the ration must be tiny.
    with patch.multiple("spirvkit._internal.verify.search.rations", _LEAST_TURNS=1, _MOST_TURNS=1):
        result, runs = on_a_gpu(source("1.0"), source("2.0"))
    assert result, result
    assert (1).to_bytes(4, "little") not in runs


@pytest.mark.parametrize(("wait", "is_broken"), [("", True), ("barrier();", False)])
def test_a_gpu_gets_no_kernel_with_steps_left_out_whose_invocations_wait_for_each_other(wait, is_broken):
    program = Program(kernel(OUTPUT, f"f[g] = g * 3; {wait}", 8)())
    entry = Entry(program, program.reflection.entry_points[0])
    assert Probes(entry, 1, {}, is_contained=True).steps
    assert bool(Probes(entry, 1, {}, is_contained=False).steps) == is_broken


def test_a_setting_that_the_driver_rejects_is_passed_over():
    source = kernel(OUTPUT + "layout(constant_id = 0) const uint N = 1;", "f[0] = 50.0 + N * $;")
    with Driver(timeout=120) as driver:

        def run(job):
            if any(each.value == 2 for each in job.shaders[-1].constants):
                raise RejectedError("too large")
            return driver.run(job)

        assert Pair(Program(source("2")), Program(source("2.0")), run, is_serial=False).verify(Request())


def test_a_gpu_gets_no_data_on_which_a_loop_has_an_undefined_bound():
    pushed = "layout(push_constant) uniform P { uint n; };"
    source = kernel(OUTPUT + pushed, "f[0] = 50.0; for (uint k = 0; k < (12 / n & 7); k++) f[1] += $;")
    result, runs = on_a_gpu(source("2.0"), source("2.0 * sign(2.0 + f[0])"))
    assert result, result
    assert runs and bytes(4) not in runs


def test_a_gpu_gets_no_data_on_which_a_divisor_is_zero():
    pushed = "layout(push_constant) uniform P { uint n; };"
    source = kernel(OUTPUT + pushed, "f[0] = 50.0 + $ * (12 / n);")
    result, runs = on_a_gpu(source("2.0"), source("2.0 * sign(2.0 + n)"))
    assert result, result
    assert runs and bytes(4) not in runs


def probed(code, is_contained, ration):
    """What the probes report of one workgroup of 8, and the first 8 words that it writes."""
    program = Program(code)
    probes = Probes(Entry(program, program.reflection.entry_points[0]), 1, {}, is_contained)
    output = Binding(0, 0, "storage-buffer", (Resource(bytes(32)),), "read-write")
    job = Job((probes.entry.shader(),), (output, probes.binding(ration, None, ())), Dispatch((1, 1, 1), 8))
    with Driver(timeout=120) as driver:
        resources = driver.run(job).resources
    return probes.read(resources), list(memoryview(resources[0, 0, 0]).cast("I"))


def test_the_probes_for_a_gpu_do_not_divide_by_zero():
    code = kernel("layout(binding = 0) buffer O { uint u[]; };", "u[g] = 840 / g;", 8)()
    assert probed(code, False, 1)[1] == [840, 840, 420, 280, 210, 168, 140, 120]


@pytest.mark.parametrize(
    "inner", ["for (uint j = 0; j < g; j++) u[g]++;", "uint j = 0; do u[g]++; while (++j < g);", "count();"]
)
def test_on_a_gpu_invocations_that_run_out_of_turns_still_meet_at_barriers(inner):
    declarations = """layout(binding = 0) buffer O { uint u[]; };
        void count() { for (uint j = 0; j < gl_LocalInvocationIndex; j++) u[gl_LocalInvocationIndex]++; }"""
    code = kernel(declarations, f"for (uint k = 0; k < 1000; k++) {{ {inner} barrier(); }}", 8)()
    reading, _ = probed(code, False, 50)
    assert not reading.is_finished
    assert (reading.waits, reading.ended) == (8 * 50, 8)


def test_a_rejection_says_which_module_it_is_of():
    source = kernel(OUTPUT, "f[0] = $;")
    with Driver(timeout=120) as driver:

        def run(job):
            if job.shaders[-1].code == source("60.0"):
                raise RejectedError("too odd")
            return driver.run(job)

        result = Pair(Program(source("50.0")), Program(source("60.0")), run, True).verify(Request())
    assert str(result) == "not comparable: main: with the second module only, too odd"
