"""A driver that hangs, crashes or is missing never takes the caller down."""

import os
import signal
import sys
from types import SimpleNamespace

import pytest

from spirvkit._internal.base.errors import UsageError, VerifyError
from spirvkit._internal.device.driver import Driver
from spirvkit._internal.device.failures import DriverFailedError, RejectedError, TimedOutError
from spirvkit._internal.device.job import Binding, Dispatch, Job, Outcome, Resource, Shader
from spirvkit._internal.verify.compare import rounds
from spirvkit._internal.verify.compare.pairs import Pair, Request
from spirvkit._internal.verify.instrument.runnable import Runnable
from spirvkit._internal.verify.search.finder import Finder
from spirvkit._internal.verify.verifier import Verifier
from support.running import run_job
from support.variants import OUTPUT, kernel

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
    with Driver(timeout=0.5) as driver:
        with pytest.raises(DriverFailedError, match=r"did not finish in 0\.5 s"):
            driver.run(job(ENDLESS("f[0] < 1e9"), groups=65535))
        driver._timeout = 120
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
    first, second = Runnable(ANSWER()), Runnable(kernel("layout(binding = 0) buffer O { uint u; };", "")())
    now = 0.0

    def run(job):
        nonlocal now
        is_first = job.shaders[0].code == first.code
        now += seconds if is_first else 0.2
        if not is_first:
            raise TimedOutError("late")
        return Outcome({(0, 0, 0): b"\xff" * 4})

    monkeypatch.setattr(rounds, "time", SimpleNamespace(monotonic=lambda: now))
    assert Pair(first, second, Finder(run, True)).verify(Request()).verdict == verdict


def test_a_setting_that_the_driver_rejects_is_passed_over():
    source = kernel(OUTPUT + "layout(constant_id = 0) const uint N = 1;", "f[0] = 50.0 + N * $;")

    def run(job):
        if any(each.value == 2 for each in job.shaders[-1].constants):
            raise RejectedError("too large")
        return run_job(job)

    assert Pair(Runnable(source("2")), Runnable(source("2.0")), Finder(run, False)).verify(Request())


def test_a_rejection_says_which_module_it_is_of():
    source = kernel(OUTPUT, "f[0] = $;")

    def run(job):
        if job.shaders[-1].code == source("60.0"):
            raise RejectedError("too odd")
        return run_job(job)

    result = Pair(Runnable(source("50.0")), Runnable(source("60.0")), Finder(run, True)).verify(Request())
    assert str(result) == "not comparable: main: with the second module only, too odd"
