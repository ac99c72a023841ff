"""Runs the 32-bit scalar code of a `snippets.compute` shader from its disassembly, with no driver."""

import operator
import re

from support.tools import tool

_OPERATIONS = {
    "OpIAdd": operator.add,
    "OpISub": operator.sub,
    "OpIMul": operator.mul,
    "OpUMod": operator.mod,
    "OpBitwiseAnd": operator.and_,
    "OpLogicalAnd": operator.and_,
    "OpLogicalOr": operator.or_,
    "OpLogicalNot": operator.not_,
    "OpIEqual": operator.eq,
    "OpINotEqual": operator.ne,
    "OpULessThan": operator.lt,
    "OpUGreaterThanEqual": operator.ge,
    "OpSelect": lambda condition, first, second: first if condition else second,
    "OpConstantTrue": lambda: 1,
    "OpConstantFalse": lambda: 0,
    "OpUndef": lambda: 0xDEADBEEF,
}


def interpret(spirv, words):
    """The 16 words of the buffer afterwards. A pointer is a list of one number."""
    text = tool("spirv-dis", "--raw-id", "--no-header", "-", data=spirv).decode()
    code = [re.sub(r"^\s*(?=Op)", "_ = ", line).split() for line in text.splitlines()]
    buffer = [[each] for each in words + [0] * (16 - len(words))]
    starts = {line[0]: at for at, line in enumerate(code)}

    def run(at, values, arguments):
        previous = current = None
        while True:
            result, _, name, *rest = code[at]
            given = [values.get(each) for each in rest]
            at += 1
            if name in _OPERATIONS:
                values[result] = _OPERATIONS[name](*given[1:]) % 2**32
            elif name == "OpConstant":
                values[result] = int(rest[1])
            elif name == "OpVariable":
                values[result] = given[2:] or [0xDEADBEEF]
            elif name == "OpAccessChain":
                values[result] = buffer[given[-1]]
            elif name == "OpLoad":
                values[result] = given[1][0]
            elif name == "OpStore":
                given[0][0] = given[1]
            elif name == "OpFunctionParameter":
                values[result] = arguments.pop(0)
            elif name == "OpFunctionCall":
                values[result] = run(starts[rest[1]] + 1, dict(values), given[2:])
            elif name == "OpLabel":
                previous, current, arriving = current, result, dict(values)
            elif name == "OpPhi":
                values[result] = arriving[rest[rest.index(previous) - 1]]
            elif name == "OpBranch":
                at = starts[rest[0]]
            elif name == "OpBranchConditional":
                at = starts[rest[1 if given[0] else 2]]
            elif name == "OpSwitch":
                at = starts[dict(zip(rest[2::2], rest[3::2], strict=True)).get(str(given[0]), rest[1])]
            elif name in ("OpReturn", "OpReturnValue"):
                return given[0] if given else None
            elif name == "OpFunction":  # The declarations are over.
                at = starts[next(line[4] for line in code if line[2] == "OpEntryPoint")] + 1
            else:
                assert current is None or name.endswith("Merge"), f"{name} is not interpreted"

    run(0, {}, [])
    return [each for (each,) in buffer]
