"""Everything that spirvkit raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """The base of all spirvkit errors. Its text is one line: the place, then the cause."""


class InvalidModuleError(Error):
    """The input is not well-formed SPIR-V or SPIR-V assembly."""


class UnsupportedError(Error):
    """The input is well formed, but a limit is passed or the target cannot express it."""


class LinkError(Error):
    """The modules do not fit together."""


class UsageError(Error):
    """An option or argument is wrong, whatever the input."""


class VerifyError(Error):
    """Modules could not be run, or running them showed that behaviour changed."""


class InternalError(Error):
    """A fault in spirvkit itself."""


class WorkerLostError(InternalError):
    """In a batch, the worker that had this module gave no answer."""


def error_for(fault: Exception) -> Error:
    """Any exception as one of ours. What was not raised on purpose is our fault."""
    if isinstance(fault, Error):
        return fault
    if isinstance(fault, MemoryError):
        return UnsupportedError("there is not enough memory")
    return InternalError(f"a fault in spirvkit: {type(fault).__name__}: {fault}")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Errors in the block start with `subject`, such as the name of a file."""
    try:
        yield
    except Error as error:
        raise type(error)(f"{subject}: {error}") from None
