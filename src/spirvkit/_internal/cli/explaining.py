"""`--explain`, for `opt` and `link`."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.base.errors import Error
from spirvkit._internal.base.hints import TYPE_CHECKING
from spirvkit._internal.cli.files import write_output
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.runs import Result

if TYPE_CHECKING:
    from typing import TypeVar

    Outcome = TypeVar("Outcome")


def explained(page_path: str | None, title: str, work: Callable[[Observer | None], Outcome]) -> Outcome:
    """Do one run, and write its page if one is wanted. A run that fails midway gets its page too."""
    if page_path is None:
        return work(None)

    from spirvkit._internal.tools.explain.page import render
    from spirvkit._internal.tools.explain.recorder import Recorder

    recorder = Recorder()
    try:
        outcome = work(recorder)
    except Error as error:
        if recorder.steps:
            write_output(page_path, render(title, recorder, str(error)), make_folders=True)
        raise
    wgsl = outcome.data.decode() if isinstance(outcome, Result) and outcome.report.wgsl else ""
    write_output(page_path, render(title, recorder, wgsl=wgsl), make_folders=True)
    return outcome
