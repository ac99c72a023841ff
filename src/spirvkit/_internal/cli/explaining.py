"""`--explain`, for `opt` and `link`."""

from collections.abc import Iterator
from contextlib import contextmanager

from spirvkit._internal.cli.files import write_output
from spirvkit._internal.errors import Error
from spirvkit._internal.pipeline import Observer


@contextmanager
def explained(page_path: str | None, title: str) -> Iterator[Observer | None]:
    """An observer for one run, if a page is wanted. A run that fails midway gets its page too."""
    if page_path is None:
        yield None
        return

    from spirvkit._internal.explain.page import render
    from spirvkit._internal.explain.recorder import Recorder

    recorder = Recorder()
    try:
        yield recorder.observe
    except Error as error:
        if recorder.steps:
            write_output(page_path, render(title, recorder, str(error)))
        raise
    write_output(page_path, render(title, recorder))
