"""The garbage collector belongs to the host, and is left as it was found."""

import gc
import multiprocessing
import threading
import weakref

import pytest

import spirvkit
from support.command import SHADER


@pytest.fixture(params=[True, False], ids=["on", "off"])
def is_collecting(request):
    (gc.enable if request.param else gc.disable)()
    yield request.param
    gc.enable()


class Cycle:
    def __init__(self):
        self.itself = self


class Run:
    """A call of `optimize` that waits on its own thread until `end`. Its `garbage` is free once it ends."""

    def __init__(self):
        self._has_begun, self._may_end = threading.Event(), threading.Event()
        options = spirvkit.Options(passes=[self._wait, "O"])
        self._thread = threading.Thread(target=spirvkit.optimize, args=(SHADER, options), daemon=True)
        self._thread.start()
        assert self._has_begun.wait(60)

    def _wait(self, module, context):
        cycle = Cycle()
        self.garbage = weakref.ref(cycle)
        self._has_begun.set()
        self._may_end.wait()

    def end(self):
        self._may_end.set()
        self._thread.join()


def test_a_lone_run_pauses_it_even_if_it_fails(is_collecting):
    def fail(module, context):
        raise KeyError(f"collecting: {gc.isenabled()}")

    with pytest.raises(KeyError, match="collecting: False"):
        spirvkit.optimize(SHADER, spirvkit.Options(passes=[fail]))
    assert gc.isenabled() == is_collecting


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_runs_may_end_in_any_order(is_collecting, order):
    runs = [Run() for _ in order]
    for index in order:
        runs[index].end()
    assert gc.isenabled() == is_collecting


def test_a_run_that_begins_as_another_ends_does_not_leave_it_off(is_collecting, monkeypatch):
    """The first run is given the chance to end right after the second has seen the collector off."""
    first, is_enabled = Run(), gc.isenabled

    def look_and_wait():
        answer = is_enabled()
        monkeypatch.undo()
        first._may_end.set()
        first._thread.join(0.2)
        return answer

    monkeypatch.setattr(gc, "isenabled", look_and_wait)
    spirvkit.optimize(SHADER)
    first.end()
    assert gc.isenabled() == is_collecting


def test_garbage_is_freed_while_runs_keep_overlapping(is_collecting):
    runs = [Run()]
    for _ in range(100):
        runs.append(Run())
        runs[-2].end()
    kept = sum(run.garbage() is not None for run in runs)
    runs[-1].end()
    assert kept < 50


def exit_with_whether_it_is_off():
    raise SystemExit(not gc.isenabled())


def test_a_child_that_is_forked_during_a_run_collects():
    run = Run()
    child = multiprocessing.get_context("fork").Process(target=exit_with_whether_it_is_off)
    child.start()
    child.join()
    run.end()
    assert child.exitcode == 0
