"""Everything that spirvkit raises on purpose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.hints import Self


class Error(Exception):
    """The base of all spirvkit errors. Its text is one line: the place, then the cause.

    `diagnostics` says the same as data. Plain text gets the code of its class.
    """

    _code = "error"

    def __init__(self, *causes: object) -> None:
        given = tuple(each for each in causes if isinstance(each, Diagnostic))
        super().__init__(*([". ".join(map(str, given))] if given else causes))
        self.diagnostics = given or (Diagnostic(self._code, str(self)),)

    def _saying(self, text: str, diagnostics: tuple[Diagnostic, ...]) -> Self:
        error = type(self)(text)
        error.diagnostics = diagnostics
        return error


class InvalidModuleError(Error):
    """The input is not well-formed SPIR-V or SPIR-V assembly."""

    _code = "invalid-module"


class UnsupportedError(Error):
    """The input is well formed, but a limit is passed or the target cannot express it."""

    _code = "unsupported"


class LinkError(Error):
    """The modules do not fit together."""

    _code = "link"


class UsageError(Error):
    """An option or argument is wrong, whatever the input."""

    _code = "usage"


class VerifyError(Error):
    """Modules could not be run, or running them showed that behaviour changed."""

    _code = "verify"


class InternalError(Error):
    """A fault in spirvkit itself."""

    _code = "internal"


class WorkerLostError(InternalError):
    """In a batch, the worker that had this module gave no answer."""

    _code = "worker-lost"


def error_for(fault: Exception) -> Error:
    """Any exception as one of ours. What was not raised on purpose is our fault."""
    if isinstance(fault, Error):
        return fault
    if isinstance(fault, MemoryError):
        return UnsupportedError("there is not enough memory")
    return InternalError(f"a fault in spirvkit: {type(fault).__name__}: {fault}")


def our_fault(activity: str, fault: Exception) -> InternalError:
    return InternalError(f"a fault in spirvkit, during {activity}: {type(fault).__name__}: {fault}")


def reworded(error: Error, reword: Callable[[str], str]) -> Error:
    """The same error in other terms, such as those of the assembly that the user wrote."""
    diagnostics = [
        each._replace(instruction=reword(each.instruction))
        if each.instruction
        else each._replace(message=reword(each.message))
        for each in error.diagnostics
    ]
    return error._saying(reword(str(error)), tuple(diagnostics))


def named(subject: str, error: Error) -> Error:
    return error._saying(f"{subject}: {error}", error.diagnostics) if subject else error


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Errors in the block start with `subject`, such as the name of a file."""
    try:
        yield
    except Error as error:
        raise named(subject, error) from None
