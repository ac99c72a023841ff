"""A user's pass on the command line: `--passes package.module:function`."""

from __future__ import annotations

import os
import sys

from spirvkit._internal.base.errors import Error, UsageError
from spirvkit._internal.config.options import OwnPass
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module


def pass_from(name: str) -> str | OwnPass:
    """A function is loaded now, so that a batch reports a wrong name once."""
    if ":" not in name:
        return name
    imported = _ImportedPass(name)
    imported.load()
    return imported


class _ImportedPass:
    """It keeps only the name, so that it can be sent to a worker process."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.__name__ = path.partition(":")[2]

    def load(self) -> OwnPass:
        import pkgutil

        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())  # last, so that a file here hides no installed package
        try:
            found: OwnPass = pkgutil.resolve_name(self._path)
        except Exception as error:
            raise UsageError(f"cannot load the pass {self._path}: {type(error).__name__}: {error}") from error
        if not callable(found):
            raise UsageError(f"{self._path} is no function")
        return found

    def __call__(self, module: Module, context: Context) -> bool | None:
        import traceback

        try:
            return self.load()(module, context)
        except Error:
            raise
        except Exception as error:  # which the command would otherwise call a bug in spirvkit
            frame = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__} at {frame.filename}:{frame.lineno}: {error}"
            raise UsageError(f"the pass {self._path} raised {cause}") from error
