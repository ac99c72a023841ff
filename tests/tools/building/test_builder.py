import operator
import runpy
import struct as packing
import sys

import pytest

from spirvkit._internal.base.errors import UsageError
from spirvkit.build import ModuleBuilder, array, boolean, f32, i32, i64, struct, u32, u64, vector, void
from support.running import printf_messages, run_compute
from support.tools import ROOT, opcodes, run_passes, tool, validate

EXAMPLE = ROOT / "examples" / "expression_compiler.py"


def computed(results, words=(), **options):
    """Runs a kernel that stores the 32-bit values that `results` gives from word 0 up."""
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    f = module.compute("main")
    values = results(module, f)
    for position, value in enumerate(values):
        f.store(data[position], f.convert(value, u32))
    return run_compute(run_passes(module.to_bytes(), level="O0"), words, **options)[: len(values)]


ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]


@pytest.mark.parametrize(("scalar", "a", "b"), [(u32, 2**32 - 7, 3), (i32, -7, 3), (i64, -7, 3)])
def test_integer_operators(scalar, a, b):
    operators = [*ARITHMETIC, *COMPARISONS, operator.lshift, operator.rshift]
    expected = [each(a, b) % 2**32 for each in operators]
    assert computed(lambda module, f: [each(f.constant(scalar, a), b) for each in operators]) == expected
    assert computed(lambda module, f: [each(a, f.constant(scalar, b)) for each in operators]) == expected


def test_division_floats_vectors_and_conversions():
    def results(module, f):
        x, v = f.constant(i32, -7), f.construct(vector(f32, 2), 3, 4.0)
        length = f.instruction("GlslSqrt", f32, f.instruction("Dot", f32, v, v))
        wide = f.convert(f.constant(u32, 2**31), i64) + f.convert(f.convert(x, u64), i64)
        return [
            -(x / 2),
            -(x % 2),
            ~x,
            length,
            *(v * 2 - (1, 2)),
            *f.select(v < 3.5, v, 9),
            wide,
            ~(length > 4),
        ]

    assert computed(results) == [3, 1, 6, 5, 5, 6, 3, 9, 2**31 - 7, 0]


def test_a_scalar_stands_for_each_lane():
    def results(module, f):
        x, v = f.constant(u32, 10), f.constant(vector(u32, 2), (1, 2))
        return [*(v * x), *(x - v), *f.select(x > 3, 7, v), *f.select(v > 1, x, v), f.convert(x, boolean)]

    assert computed(results) == [10, 20, 9, 8, 7, 7, 1, 10, 1]


def test_specialization_constants():
    def results(module, f):
        return [
            f.spec_constant(*each, id=n) for n, each in [(1, (u32, 5)), (2, (boolean, True)), (1, (u32, 5))]
        ]

    assert computed(results) == [5, 1, 5]
    assert computed(results, spec={1: 9, 2: False}) == [9, 0, 9]


def test_a_front_end_can_key_on_values_and_ask_whether_a_block_has_ended():
    f = ModuleBuilder().compute("main")
    first, second = f.constant(u32, 1), f.constant(u32, 2)
    assert {first: "a", second: "b"}[second] == "b"
    assert not f.has_ended
    f.ret()
    assert f.has_ended


def test_buffers_have_the_standard_layouts():
    contents = struct(a=u32, b=vector(u32, 3), c=u32, d=array(u32, 2), e=struct(x=u32), g=u32)
    words = packing.pack("32I", *range(32))

    def flat(f, place):
        a, b, c, d, e, g = f.load(f.local(contents, f.load(place)))
        return [a, b[0], c, *d, e["x"], g]

    def results(module, f):
        return flat(f, module.storage_buffer(contents, binding=1)) + flat(
            f, module.uniform_buffer(contents, binding=2)
        )

    assert computed(results, buffers={1: words, 2: words}) == [0, 4, 7, 8, 9, 10, 11, 0, 4, 7, 8, 12, 16, 20]


def test_shared_memory_barriers_and_lengths():
    module = ModuleBuilder()
    data = module.storage_buffer(struct(count=u32, items=array(u32)), binding=0)
    tile = module.shared(array(u32, 4))
    f = module.compute("main", (4, 1, 1))
    me = f.load(module.built_in("LocalInvocationIndex"))
    f.store(tile[me], me * me)
    workgroup = f.constant(u32, 2)
    f.instruction("ControlBarrier", void, workgroup, workgroup, f.constant(u32, 0x108))
    f.store(data["items"][me], f.load(tile[f.length(tile) - 1 - me]))
    f.store(data["count"], f.length(data["items"]))
    assert run_compute(run_passes(module.to_bytes()))[:5] == [15, 9, 4, 1, 0]


def test_a_vertex_and_a_fragment_shader():
    module = ModuleBuilder()
    f = module.vertex("vs")
    f.store(module.built_in("Position"), f.load(module.input(vector(f32, 4), location=0)))
    f.store(module.output(u32, location=0), f.load(module.built_in("VertexIndex")))
    f = module.fragment("fs")
    f.store(module.output(f32, location=0), f.convert(f.load(module.input(u32, location=0)), f32))
    with f.when(~f.load(module.built_in("FrontFacing"))):
        f.discard()
    assert opcodes(run_passes(module.to_bytes()))["OpKill"] == 1


def value_from_one_arm(module, f):
    with f.when(True):
        inside = f.constant(u32, 1) + 1
    inside + 1


MISTAKES = {
    "needed here, not f32": lambda module, f: f.constant(u32, 1) + f.constant(f32, 1),
    "-1 is not a value of type u32": lambda module, f: f.constant(u32, 1) + -1,
    "f32 has no <<": lambda module, f: f.constant(f32, 1) << 1,
    "not known until the shader runs": lambda module, f: bool(f.constant(u32, 1) == 1),
    "never enters": lambda module, f: f.branch(f.label()),
    "block has ended": lambda module, f: (f.ret(), f.ret()),
    "without returning a value": lambda module, f: module.function("g", [], u32),
    "another function": lambda module, f: f.local(u32, module.function("g", [u32]).parameters[0]),
    "takes 1 values, not 0": lambda module, f: f.abort("%u"),
    "g takes 1 values, not 2": lambda module, f: f.call(module.function("g", [u32]), 1, 2),
    "read-only": lambda module, f: f.store(module.push_constants(u32), 1),
    "has no part 4": lambda module, f: f.local(array(u32, 4))[4],
    "has no size": lambda module, f: f.local(array(u32)),
    "cannot hold a boolean": lambda module, f: module.storage_buffer(boolean, binding=0),
    "not an instruction": lambda module, f: f.instruction("Sqrt", f32),
    "use `load` on a place": lambda module, f: f.local(u32, f.local(u32)),
    "already has an entry point": lambda module, f: module.compute("main"),
    "already exports": lambda module, f: [module.private("x", u32, export=True) for _ in range(2)],
    "which nothing may call": lambda module, f: module.compute("other").call(f),
    "is not a type": lambda module, f: f.local(int),
    "a binding must be": lambda module, f: module.storage_buffer(u32, binding=-1),
    "output cannot hold a boolean": lambda module, f: module.output(array(boolean, 2), location=0),
    "says its type": lambda module, f: f.select(True, 1, 0),
    "cannot be converted": lambda module, f: f.convert(f.constant(u32, 1), vector(u32, 2)),
    "another type or default": lambda module, f: [f.spec_constant(u32, n, id=0) for n in (1, 2)],
    "use %v2f": lambda module, f: f.abort("%f", f.constant(vector(f32, 2), 1)),
    "use %lu": lambda module, f: f.abort("%lf", f.constant(u64, 1)),
    "%% for a percent sign": lambda module, f: f.abort("%s"),
    "not struct": lambda module, f: f.abort("%u", f.constant(struct(a=u32), [1])),
    "keep it in a `local`": value_from_one_arm,
}


@pytest.mark.parametrize("words", MISTAKES)
def test_mistakes_are_explained(words):
    module = ModuleBuilder()
    with pytest.raises(UsageError, match=words):
        MISTAKES[words](module, module.compute("main"))
        module.to_bytes()


@pytest.mark.parametrize(
    "use", [lambda p: p == 0, lambda p: p != p[0], lambda p: p + 1, lambda p: 2 * p, lambda p: p[p[0]]]
)
def test_a_place_is_not_mistaken_for_its_value(use):
    place = ModuleBuilder().shared(vector(u32, 2))
    with pytest.raises(UsageError, match="use `load`"):
        use(place)
    assert place in {place} and place not in (None, "name")


def test_a_module_that_offers_nothing_is_refused():
    module = ModuleBuilder()
    module.function("helper")
    with pytest.raises(UsageError, match="needs an entry point"):
        module.to_bytes()


def test_the_expression_compiler(tmp_path):
    tool(sys.executable, EXAMPLE, "gcd(x[0], x[1]) + 100 / x[2]", tmp_path / "shader.spv")
    spirv = (tmp_path / "shader.spv").read_bytes()
    validate(spirv)
    assert run_compute(spirv, [84, 36, 5])[0] == 32
    assert [each.strip() for each in printf_messages(spirv, [84, 36, 0])] == [
        "[Rust panicked]\n attempt to divide 100 by zero\n      in divide\n"
        "        called at <expression>:1:19\n      by main()"
    ]

    compile_expression = runpy.run_path(EXAMPLE)["compile_expression"]
    spirv = compile_expression("x[x[1]] * 2 if x[0] < 5 else 7 - x[0]", "return").data
    assert [run_compute(spirv, words)[0] for words in ([1, 2, 30], [6], [1, 99])] == [60, 1, 1]


def test_deeply_nested_structs_are_laid_out():
    nested = u32
    for _ in range(40):
        nested = struct(before=u32, inner=nested)
    module = ModuleBuilder()
    place = module.storage_buffer(nested, binding=0)
    for _ in range(40):
        place = place["inner"]
    module.compute("main").store(place, 7)
    assert run_compute(module.to_bytes(), [0] * 41)[:41] == [0] * 40 + [7]


def test_a_workgroup_size_must_fit_its_words():
    with pytest.raises(UsageError, match="a workgroup size must be a whole number"):
        ModuleBuilder().compute("main", (1.5, 1, 1))
