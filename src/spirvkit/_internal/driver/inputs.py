"""What the user gave, and telling whether a failure is its fault or ours."""

from __future__ import annotations

from spirvkit._internal.base.errors import Error, InternalError, UsageError, named
from spirvkit._internal.config.target import Target
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.text.loading import in_source_terms, to_binary
from spirvkit._internal.ir.module import Module


class Input:
    """A binary or assembly. Errors about it start with `name`, unless that is empty."""

    def __init__(self, source: bytes | str, target: Target, name: str = "") -> None:
        self.name = name
        self._source = source
        try:
            self.binary = to_binary(source, target.spirv_version)
        except Error as error:
            raise named(name, error) from None

    def read(self) -> Module:
        """A module of its own each time."""
        try:
            return read(self.binary)
        except Error as error:
            raise self.in_own_terms(error) from None

    def in_own_terms(self, error: Error) -> Error:
        is_about_module = not isinstance(error, UsageError | InternalError)
        return named(self.name, in_source_terms(error, self._source) if is_about_module else error)

    def fault(self) -> Error | None:
        from spirvkit._internal.check.ir import validate

        try:
            validate(read(self.binary))
        except Error as error:
            return self.in_own_terms(error)
        return None


def blame(inputs: list[Input], error: Error) -> Error:
    """Passes trust their input, which keeps valid modules fast. After a fault, see if they were wrong to."""
    faults = (each.fault() for each in inputs if isinstance(error, InternalError))
    return next(filter(None, faults), error)
