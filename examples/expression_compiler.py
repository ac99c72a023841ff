"""A tiny compiler: an integer expression in Python's syntax to a compute shader.

    python examples/expression_compiler.py "gcd(x[0], x[1]) + 100 / x[2]" shader.spv

`x` is the storage buffer at binding 0, and the result goes to `x[0]`. The front end emits plain
branches, calls into a separate runtime module, and aborts on a bad index or a division by zero.
spirvkit does the rest: it links, structurizes, lowers the aborts and optimizes.
"""

import ast
import operator
import sys

import spirvkit
from spirvkit.build import ModuleBuilder, array, u32

OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
COMPARISONS = {ast.Lt: operator.lt, ast.Gt: operator.gt, ast.Eq: operator.eq, ast.NotEq: operator.ne}
RUNTIME = {"element": [u32], "divide": [u32, u32], "gcd": [u32, u32]}


def runtime():
    """The library that every program is linked with."""
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    functions = {name: module.function(name, types, u32, export=True) for name, types in RUNTIME.items()}

    f = functions["element"]
    (index,) = f.parameters
    with f.when(index >= f.length(data)):
        f.abort("index out of bounds: the len is %u but the index is %u", f.length(data), index)
    f.ret(f.load(data[index]))

    f = functions["divide"]
    dividend, divisor = f.parameters
    with f.when(divisor == 0):
        f.abort("attempt to divide %u by zero", dividend)
    f.ret(dividend / divisor)

    f = functions["gcd"]
    a, b = (f.local(u32, each) for each in f.parameters)
    top = f.label()
    f.enter(top)
    with f.when(f.load(b) != 0):
        remainder = f.load(a) % f.load(b)
        f.store(a, f.load(b))
        f.store(b, remainder)
        f.branch(top)
    f.ret(f.load(a))
    return module.to_bytes()


def program(source):
    module = ModuleBuilder()
    imports = {name: module.import_function(name, types, u32) for name, types in RUNTIME.items()}
    f = module.compute("main")

    def call(node, name, *arguments):
        values = [emit(each) for each in arguments]
        f.at("<expression>", node.lineno, node.col_offset)
        return f.call(imports[name], *values)

    def emit(node):
        match node:
            case ast.Constant(int(number)):
                return f.constant(u32, number)
            case ast.Subscript(ast.Name("x"), index):
                return call(node, "element", index)
            case ast.Call(ast.Name("gcd"), [a, b]):
                return call(node, "gcd", a, b)
            case ast.BinOp(a, ast.Div(), b):
                return call(node, "divide", a, b)
            case ast.BinOp(a, op, b) if type(op) in OPERATORS:
                return OPERATORS[type(op)](emit(a), emit(b))
            case ast.IfExp(ast.Compare(a, [op], [b]), chosen, other) if type(op) in COMPARISONS:
                result, yes, no, end = f.local(u32), f.label(), f.label(), f.label()
                f.branch_if(COMPARISONS[type(op)](emit(a), emit(b)), yes, no)
                for label, arm in ((yes, chosen), (no, other)):
                    f.enter(label)
                    f.store(result, emit(arm))
                    f.branch(end)
                f.enter(end)
                return f.load(result)
        raise SyntaxError(f"cannot compile {ast.unparse(node)}")

    f.store(module.storage_buffer(array(u32), binding=0)[0], emit(ast.parse(source, mode="eval").body))
    return module.to_bytes()


def compile_expression(source, abort_strategy="debug-printf+backtrace"):
    return spirvkit.link([program(source), runtime()], spirvkit.Options(abort_strategy=abort_strategy))


if __name__ == "__main__":
    expression, output = sys.argv[1:]
    spirvkit.save(output, compile_expression(expression).data)
