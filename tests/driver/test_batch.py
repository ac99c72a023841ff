import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import active_children, get_context

import pytest

from spirvkit import assemble, optimize_many
from spirvkit._internal.base.errors import InvalidModuleError, WorkerLostError
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.driver.batch import run_each
from support.command import COMMAND, SHADER

SOURCES = [SHADER.replace("%uint 7", f"%uint {number}") for number in range(40)]
OPTIONS = Options(strip_debug=True)


def check_outcomes(**how):
    outcomes = optimize_many([b"", *SOURCES], OPTIONS, **how)
    assert isinstance(outcomes.pop(0), InvalidModuleError)
    assert [each.data for each in outcomes] == [runs.optimize(each, OPTIONS).data for each in SOURCES]
    assert outcomes[-1].report.removed_resources[0]["binding"] == 1


@pytest.mark.parametrize("jobs", [None, 1, 3])
def test_outcomes_come_in_order_with_errors_in_place(jobs):
    check_outcomes(jobs=jobs)


@pytest.mark.parametrize(
    "start", [lambda: ThreadPoolExecutor(3), lambda: ProcessPoolExecutor(1, get_context("spawn"))]
)
def test_any_executor_serves_and_stays_open(start):
    with start() as executor:
        check_outcomes(executor=executor)
        assert executor.submit(abs, -1).result() == 1


def test_a_daemonic_process_does_the_work_itself():
    worker = get_context("fork").Process(target=check_outcomes, kwargs={"jobs": 2}, daemon=True)
    worker.start()
    worker.join()
    assert worker.exitcode == 0


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_missing_main_guard_is_named(tmp_path, method):
    def run(guard):
        (tmp_path / "program.py").write_text(
            "import multiprocessing, spirvkit\n"
            f"multiprocessing.set_start_method({method!r}, force=True)\n"
            f"{guard}print([type(each).__name__ for each in spirvkit.optimize_many({SOURCES[:2]}, jobs=2)])"
        )
        return subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True)

    assert run('if __name__ == "__main__": ').stdout == "['Result', 'Result']\n"
    error = run("").stderr.splitlines()[-1]
    assert "UsageError: " in error
    assert 'under `if __name__ == "__main__":`' in error


def test_an_empty_batch_is_empty():
    assert optimize_many([]) == []


def square_or_die(number):
    if number in (13, 14, 70):
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_only_the_items_that_kill_their_worker_are_lost():
    outcomes = {}
    run_each(square_or_die, range(100), outcomes.__setitem__, jobs=2)
    assert list(outcomes) == list(range(100))
    assert all(isinstance(outcomes.pop(number), WorkerLostError) for number in (13, 14, 70))
    assert all(square == number * number for number, square in outcomes.items())


def large_answer_once_there_is(signal_file):
    while not signal_file.exists():
        time.sleep(0.01)
    return bytes(8 << 20)


def test_a_worker_killed_in_the_middle_of_an_answer_loses_nothing(tmp_path):
    outcomes, of_other_tests = [], set(active_children())

    def take(index, outcome):
        outcomes.append(outcome)
        (tmp_path / "go").touch()
        time.sleep(0.2)  # the second answer fills its pipe meanwhile
        for worker in set(active_children()) - of_other_tests:
            worker.kill()

    run_each(large_answer_once_there_is, [tmp_path, tmp_path / "go"], take, jobs=2)
    assert outcomes == [bytes(8 << 20)] * 2


def test_a_broken_executor_of_the_caller_gives_errors_and_keeps_what_was_done():
    outcomes = {}
    with ProcessPoolExecutor(1) as executor:
        run_each(square_or_die, range(10, 16), outcomes.__setitem__, executor=executor)
    assert [outcomes[index] for index in range(3)] == [100, 121, 144]
    assert all(isinstance(outcomes[index], WorkerLostError) for index in range(3, 6))


@pytest.fixture
def stuck_batch(tmp_path):
    """A batch that has written a.spv, and waits for ever to read b.spv."""
    (tmp_path / "a.spv").write_bytes(assemble(SHADER))
    os.mkfifo(tmp_path / "b.spv")
    with subprocess.Popen(
        [*COMMAND, "opt", tmp_path, "--out-dir", tmp_path / "out", "-j2"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    ) as command:
        while not (tmp_path / "out" / "a.spv").exists():
            assert command.poll() is None
            time.sleep(0.02)
        yield command
        command.kill()


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["as a terminal does", "to the command alone"])
def test_ctrl_c_stops_a_batch_cleanly(stuck_batch, tmp_path, send):
    send(stuck_batch.pid, signal.SIGINT)
    assert stuck_batch.communicate(timeout=60)[1] == b"spirvkit: error: interrupted\n"
    assert stuck_batch.returncode == 130
    assert os.listdir(tmp_path / "out") == ["a.spv"]
    assert (tmp_path / "out" / "a.spv").read_bytes() == runs.optimize(SHADER, Options()).data


def test_workers_do_not_outlive_a_killed_command(stuck_batch):
    stuck_batch.kill()
    assert stuck_batch.communicate(timeout=60)[1] == b""  # the pipe closes only when they have all ended
