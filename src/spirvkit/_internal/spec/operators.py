"""Which opcode an operator means for each kind of scalar: "u", "i", "f" or "bool"."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.spec import op

# `/` and `%` round towards zero, as in C and Rust.
ARITHMETIC: Final = {
    "+": {"u": op.IAdd, "i": op.IAdd, "f": op.FAdd},
    "-": {"u": op.ISub, "i": op.ISub, "f": op.FSub},
    "*": {"u": op.IMul, "i": op.IMul, "f": op.FMul},
    "/": {"u": op.UDiv, "i": op.SDiv, "f": op.FDiv},
    "%": {"u": op.UMod, "i": op.SRem, "f": op.FRem},
    "&": {"u": op.BitwiseAnd, "i": op.BitwiseAnd, "bool": op.LogicalAnd},
    "|": {"u": op.BitwiseOr, "i": op.BitwiseOr, "bool": op.LogicalOr},
    "^": {"u": op.BitwiseXor, "i": op.BitwiseXor, "bool": op.LogicalNotEqual},
    "<<": {"u": op.ShiftLeftLogical, "i": op.ShiftLeftLogical},
    ">>": {"u": op.ShiftRightLogical, "i": op.ShiftRightArithmetic},
    "negation": {"i": op.SNegate, "f": op.FNegate},
    "~": {"u": op.Not, "i": op.Not, "bool": op.LogicalNot},
}
COMPARISONS: Final = {
    "==": {"u": op.IEqual, "i": op.IEqual, "f": op.FOrdEqual, "bool": op.LogicalEqual},
    "!=": {"u": op.INotEqual, "i": op.INotEqual, "f": op.FUnordNotEqual, "bool": op.LogicalNotEqual},
    "<": {"u": op.ULessThan, "i": op.SLessThan, "f": op.FOrdLessThan},
    "<=": {"u": op.ULessThanEqual, "i": op.SLessThanEqual, "f": op.FOrdLessThanEqual},
    ">": {"u": op.UGreaterThan, "i": op.SGreaterThan, "f": op.FOrdGreaterThan},
    ">=": {"u": op.UGreaterThanEqual, "i": op.SGreaterThanEqual, "f": op.FOrdGreaterThanEqual},
}
# From one kind to another. OpUConvert gives only unsigned results, so ("u", "i") takes two steps.
CONVERSIONS: Final = {
    ("u", "f"): op.ConvertUToF,
    ("i", "f"): op.ConvertSToF,
    ("f", "u"): op.ConvertFToU,
    ("f", "i"): op.ConvertFToS,
    ("f", "f"): op.FConvert,
    ("u", "u"): op.UConvert,
    ("i", "i"): op.SConvert,
    ("i", "u"): op.SConvert,
}
