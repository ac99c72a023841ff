"""A small shading language in Python's syntax. picture.shader is a program, and draw.py shows it.

    python examples/shading_language/compiler.py examples/shading_language/picture.shader out

writes the vertex and the fragment shader to the folder `out`, each as SPIR-V and as WGSL.

- A `@vertex` function returns the position, and then what the fragment shader gets. A `@fragment`
  function returns the colour. Other functions are helpers.
- A stage's parameter is an input, a `texture`, a `sampler` or a built-in such as `VertexIndex`.
  Locations and bindings count up from 0.
- There are assignments, `if`, `for ... in range(n)`, swizzles and all the builder's `math` functions.

The front end only walks the syntax tree. The builder checks the types, and spirvkit does the rest.
"""

import ast
import itertools
import operator
import sys
from pathlib import Path

import spirvkit
from spirvkit.build import ModuleBuilder, Place, Value, boolean, f32, i32, matrix, u32, vector

TYPES = {"bool": boolean, "int": i32, "uint": u32, "float": f32}
TYPES |= {f"vec{n}": vector(f32, n) for n in (2, 3, 4)} | {f"mat{n}": matrix(f32, n, n) for n in (2, 3, 4)}
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Compiler:
    """Compiles one stage, with the helpers that stand before it."""

    def __init__(self, path, stage):
        self.path = path
        self.module = ModuleBuilder()
        self.helpers = {}
        for node in ast.parse(Path(path).read_bytes(), path).body:
            match node:
                case ast.FunctionDef(decorator_list=[]):
                    self.helper(node)
                case ast.FunctionDef(decorator_list=[ast.Name(name)]) if name == stage:
                    self.entry_point(node, stage)

    def helper(self, node):
        parameters = node.args.args
        types = [TYPES[each.annotation.id] for each in parameters]
        self.f, self.stage = self.module.function(node.name, types, TYPES[node.returns.id]), None
        pairs = zip(parameters, self.f.parameters, strict=True)
        self.names = {each.arg: self.f.local(value.type, value, each.arg) for each, value in pairs}
        self.block(node.body)
        self.helpers[node.name] = self.f

    def entry_point(self, node, stage):
        module, locations, bindings = self.module, itertools.count(), itertools.count()
        self.f, self.stage = getattr(module, stage)(node.name), stage
        self.names, self.outputs = {}, []
        for each in node.args.args:
            name, kind = each.arg, each.annotation.id
            if kind in TYPES:
                self.names[name] = module.input(TYPES[kind], location=next(locations), name=name)
            elif kind in ("texture", "sampler"):
                self.names[name] = getattr(module, kind)(binding=next(bindings), name=name)
            else:
                self.names[name] = module.built_in(kind, name=name)
        self.block(node.body)

    def block(self, statements):
        for node in statements:
            self.f.at(self.path, node.lineno, node.col_offset)
            try:
                self.statement(node)
            except (spirvkit.UsageError, KeyError) as error:
                problem = f"unknown name {error}" if isinstance(error, KeyError) else error
                raise SyntaxError(f"{self.path}:{node.lineno}: {problem}") from None

    def statement(self, node):
        f = self.f
        match node:
            case ast.Assign([ast.Name(name)], value) if name not in self.names:
                first = self.typed(self.value(value))
                self.names[name] = f.local(first.type, first, name)
            case ast.Assign([target], value):
                f.store(self.place(target), self.value(value))
            case ast.AugAssign(target, op, value):
                f.store(self.place(target), self.value(ast.BinOp(target, op, value)))
            case ast.If(test, body, otherwise):
                yes, no, end = f.label(), f.label(), f.label()
                f.branch_if(self.value(test), yes, no)
                for label, arm in ((yes, body), (no, otherwise)):
                    f.enter(label)
                    self.block(arm)
                    if not f.has_ended:
                        f.branch(end)
                f.enter(end)
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [count]), body, []):
                limit, top = self.typed(self.value(count)), f.label()
                counter = self.names[name] = f.local(limit.type, 0, name)
                f.enter(top)
                with f.when(f.load(counter) < limit):
                    self.block(body)
                    f.store(counter, f.load(counter) + 1)
                    f.branch(top)
            case ast.Return(value) if self.stage is None:
                f.ret(self.value(value))
            case ast.Return(value):
                results = value.elts if isinstance(value, ast.Tuple) else [value]
                self.leave([self.typed(self.value(each)) for each in results])
            case ast.Expr(ast.Constant(str())):
                pass
            case _:
                raise spirvkit.UsageError(f"cannot compile `{ast.unparse(node)}`")

    def leave(self, results):
        if self.stage == "vertex":
            self.f.store(self.module.built_in("Position"), results.pop(0))
        for location, result in enumerate(results):
            if location == len(self.outputs):
                self.outputs.append(self.module.output(result.type, location=location))
            self.f.store(self.outputs[location], result)
        self.f.ret()

    def place(self, node):
        if isinstance(node, ast.Attribute):
            return self.place(node.value)[node.attr]
        return self.names[ast.unparse(node)]

    def value(self, node):
        """A number stays a Python number until it meets a value, whose type it takes."""
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Name(name):
                found = self.names[name]
                return self.f.load(found) if isinstance(found, Place) else found
            case ast.Attribute(whole, lanes):
                return self.typed(self.value(whole))[lanes]
            case ast.UnaryOp(op, a) if type(op) in OPERATORS:
                return OPERATORS[type(op)](self.value(a))
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in OPERATORS:
                return OPERATORS[type(op)](self.value(a), self.value(b))
            case ast.Call(ast.Name(name), arguments, []):
                return self.call(name, [self.value(each) for each in arguments])
        raise spirvkit.UsageError(f"cannot compile `{ast.unparse(node)}`")

    def call(self, name, arguments):
        match name, arguments:
            case "bool" | "int" | "uint" | "float", [value]:
                return self.f.convert(self.typed(value), TYPES[name])
            case "sample", [texture, sampler, coordinate]:
                return self.f.sample(texture, sampler, coordinate)
        if name in TYPES:
            return self.f.construct(TYPES[name], *arguments)
        if name in self.helpers:
            return self.f.call(self.helpers[name], *arguments)
        return self.f.math(name, *arguments)

    def typed(self, value):
        if isinstance(value, Value):
            return value
        return self.f.constant(TYPES.get(type(value).__name__, f32), value)


def compile_program(path, emit):
    """The vertex and the fragment shader, as "spirv" or "wgsl". In both, y points down, as in Vulkan."""
    stages = [Compiler(str(path), stage).module.to_bytes() for stage in ("vertex", "fragment")]
    options = {"emit": "wgsl"} if emit == "wgsl" else {"target_env": "vulkan1.1"}
    return spirvkit.optimize_pipeline(stages, spirvkit.Options(link_stages=True, **options))


if __name__ == "__main__":
    source, folder = map(Path, sys.argv[1:])
    folder.mkdir(exist_ok=True)
    for emit, suffix in (("spirv", "spv"), ("wgsl", "wgsl")):
        for stage, result in zip(("vert", "frag"), compile_program(source, emit), strict=True):
            spirvkit.save(folder / f"{source.stem}.{stage}.{suffix}", result.data)
