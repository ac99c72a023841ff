"""Saying what WebGPU cannot express: the place, the construct, and what the user can do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

LEAVE_OUT: Final = "build a variant of the shader without it"


def lack(code: str, place: Instruction, construct: str, remedy: str) -> Diagnostic:
    return diagnose(code, place, f"WebGPU has no {construct}", remedy)


def refusal(code: str, place: Instruction, construct: str, remedy: str) -> UnsupportedError:
    return UnsupportedError(lack(code, place, construct, remedy))


def first_use(module: Module, declaration: Instruction) -> Instruction:
    """Where to report a variable or a type: the first use with a source line, else a variable of it."""
    for function in module.functions:
        for each in function.instructions():
            is_use = each.type is declaration or declaration in each.operands
            if is_use and each.location is not None and each.location.source is not None:
                return each
    for each in module.globals:
        if each.op == op.Variable and types.without_arrays(each.type.pointee) is declaration:
            return each
    return declaration


def needs_feature(name: str) -> str:
    otherwise = ", or --subgroup-size N to do without" if name == "subgroups" else ""
    return f"pass --feature {name} if the device has it{otherwise}"


class Obstacles:
    """Gathers refusals, so that the user learns of all at once. Leaving the block raises them together."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Diagnostic] = {}  # the first place of each

    def __enter__(self) -> Obstacles:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, UnsupportedError):
            self.add(error)
        if self._found and (error is None or isinstance(error, UnsupportedError)):
            raise UnsupportedError(*self._found.values()) from None

    def add(self, error: UnsupportedError) -> None:
        for each in error.diagnostics:
            self._found.setdefault((each.code, each.message), each)

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except UnsupportedError as error:
            self.add(error)
