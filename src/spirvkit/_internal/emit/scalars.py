"""Names for the types of scalars, which belong to no module."""

from __future__ import annotations

from spirvkit._internal.base.hints import Final, NamedTuple
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


class Scalar(NamedTuple):
    kind: str  # as in `spec/operators.py`
    width: int = 32

    def declare(self, module: Module) -> Instruction:
        if self.kind == "bool":
            return module.bool_type()
        if self.kind == "f":
            return module.float_type(self.width)
        return module.int_type(self.width, self.kind == "i")


BOOL: Final = Scalar("bool")
U32: Final = Scalar("u")
I32: Final = Scalar("i")
F32: Final = Scalar("f")
F16: Final = Scalar("f", 16)

Type = Scalar | Instruction


def kind_of(value_type: Instruction) -> str:
    """Of a scalar, or of the lanes of a vector; "" for any other type."""
    scalar = types.scalar_of(value_type)
    if scalar.op == op.TypeInt:
        return "i" if scalar.signed else "u"
    return "f" if scalar.op == op.TypeFloat else "bool" if scalar.op == op.TypeBool else ""
