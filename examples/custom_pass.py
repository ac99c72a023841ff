"""A pass of your own, run ahead of `-O`: no square root of a negative number gives NaN.

python examples/custom_pass.py examples/lighting.spvasm guarded.spv
"""

import sys

import spirvkit
from spirvkit.passes import Builder, Context, Module, number, op


def guard_square_roots(module: Module, context: Context) -> bool:
    """sqrt(x) becomes sqrt(max(x, 0))."""
    changed = False
    for function in module.functions:
        builder = Builder(module, function)
        for block in builder.take_blocks():
            for instruction in builder.rebuild(block):
                if instruction.op == op.GlslSqrt:
                    builder.location = instruction.location
                    zero = number(module, instruction.type, 0)
                    instruction.operands = [builder.binary(op.GlslFMax, instruction.operand, zero)]
                    changed = True
                builder.keep(instruction)
            builder.finish()
    return changed


if __name__ == "__main__":
    source, output = sys.argv[1:]
    result = spirvkit.optimize(spirvkit.load(source), spirvkit.Options(passes=[guard_square_roots, "O"]))
    spirvkit.save(output, result.data)
