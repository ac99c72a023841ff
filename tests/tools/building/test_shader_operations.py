"""Matrices, images, pointers and what invocations do together."""

import struct as packing

import pytest

from spirvkit import UsageError
from spirvkit.build import ModuleBuilder, array, f16, f32, i8, matrix, pointer, struct, u8, u32, vector
from support.running import printf_messages, run_compute
from support.tools import run_passes


def kernel(size=1):
    module = ModuleBuilder()
    return module, module.compute("main", (size, 1, 1)), module.storage_buffer(array(u32), binding=0)


def results(module, f, io, values, **options):
    for position, value in enumerate(values):
        f.store(io[position], f.convert(value, u32))
    return run_compute(run_passes(module.to_bytes(), level="O0"), **options)[: len(values)]


def test_matrices_in_buffers_have_the_standard_strides():
    module, f, io = kernel()
    contents = struct(first=f32, m=matrix(f32, 2, 2), last=f32)
    blocks = module.storage_buffer(contents, binding=1), module.uniform_buffer(contents, binding=2)
    ten = f.constant(vector(f32, 2), (1, 10))
    values = [v for each in map(f.load, blocks) for v in (*(each["m"] @ ten), each["last"])]
    floats = packing.pack("16f", *range(16))
    assert results(module, f, io, values, buffers={1: floats, 2: floats}) == [42, 53, 6, 84, 95, 12]


def test_narrow_numbers_are_packed_and_wrap():
    module, f, io = kernel()
    packed = f.load(module.storage_buffer(struct(a=u8, b=i8, c=f16), binding=1))
    values = [packed["a"] + 100, -packed["b"], packed["c"] * 2]
    assert results(module, f, io, values, buffers={1: packing.pack("Bbe", 200, -5, 1.5)}) == [44, 5, 3]


def test_a_swizzle_is_stored_to_and_a_pointer_is_no_copy():
    module, f, io = kernel()
    twice = module.function("twice", [pointer(u32), pointer(u32)])
    for each in twice.parameters:
        twice.store(each, twice.load(each) * 2)
    v = f.local(vector(u32, 4), (1, 2, 3, 4))
    f.store(v["wx"], (7, 8))
    f.call(twice, v["y"], v[1])
    assert results(module, f, io, list(f.load(v))) == [8, 8, 3, 7]


def test_textures():
    module, f, io = kernel()
    colour, depth = module.texture(binding=1), module.texture("cube", binding=2, depth=True)
    smooth, compares = module.sampler(binding=3), module.sampler(binding=4)
    values = [f.sample(colour, smooth, (0.5, 0.5), level=0)["g"] * 100, f.fetch(colour, (0, 0))[0] * 100]
    values += [f.gather(colour, smooth, 0.5, component=1)[3] * 100, *f.size(colour), f.levels(colour)]
    values += [f.sample(depth, compares, (1, 0, 0), level=0, compare=each) for each in (0.1, 0.9)]
    assert results(module, f, io, values, texel={1: 1.0, 2: 0.5}) == [100, 100, 100, 1, 1, 1, 1, 0]


def test_a_storage_image_is_written_counted_and_read():
    module, f, io = kernel()
    image = module.storage_image("r32ui", binding=1)
    f.write(image, (0, 0), 40)
    f.barrier("images")
    old = f.atomic("add", f.texel(image, (0, 0)), 2)
    f.barrier("images")
    assert results(module, f, io, [old, f.fetch(image, (0, 0))[0]], texel=0) == [40, 42]


def test_invocations_work_together():
    module, f, io = kernel(4)
    me = f.load(module.built_in("LocalInvocationIndex"))
    tile = module.shared(array(u32, 4))
    f.store(tile[me], f.subgroup("add", me + 1, scan="inclusive"))
    f.barrier()
    f.store(io[me], f.load(tile[f.load(module.built_in("WorkgroupSize"))["x"] - 1 - me]))
    f.atomic("max", io[4], f.subgroup("shuffle_xor", me, 1) * me)
    f.atomic("compare_exchange", io[5], 3, 9)
    f.instruction("AtomicIAdd", u32, io[6], 1, 0, 5)
    f.instruction("ControlBarrier", None, 2, 2, 0x108)
    assert run_compute(run_passes(module.to_bytes()), [0] * 5 + [3])[:7] == [10, 6, 3, 1, 6, 9, 20]


def test_the_host_sets_a_length():
    module, f, io = kernel()
    items = module.shared(array(u32, 2, spec_id=7))
    f.store(items[f.length(items) - 1], 5)
    values = [f.length(items), f.load(items[f.spec_constant(u32, 2, id=7) - 1])]
    assert results(module, f, io, values, spec={7: 9}) == [9, 5]


def test_printf():
    module, f, io = kernel()
    f.printf("%u and %i", f.load(io[0]), f.constant(i8, -3))
    assert [each.strip() for each in printf_messages(run_passes(module.to_bytes()), [12])] == ["12 and -3"]


def discard_in_a_helper(module):
    helper = module.function("helper")
    helper.discard()
    module.compute("main").call(helper)


def two_outputs(module):
    f = module.vertex("main")
    f.store(module.output(matrix(f32, 2, 2), location=0), ((1, 2), (3, 4)))
    f.store(module.output(f32, location=1), 0)


def recursion(module):
    f = module.function("again")
    f.call(f)


MISTAKES = {
    "a discard is only for fragment": lambda module: module.compute("main").discard(),
    "a discard, in helper, is only for fragment": discard_in_a_helper,
    "Position is only for vertex": lambda module: module.compute("main").store(
        module.built_in("Position"), 0
    ),
    "FragCoord is only for fragment": lambda module: module.compute("main").load(
        module.built_in("FragCoord")
    ),
    "shared memory is only for compute": lambda module: module.fragment("main").load(module.shared(u32)),
    "two outputs at location 1": two_outputs,
    "recursion is not allowed": recursion,
    "without a level": lambda module: module.vertex("main").sample(
        module.texture(binding=0), module.sampler(binding=1), 0.5
    ),
    "an atomic needs a storage buffer": lambda module: module.compute("main").atomic(
        "add", module.private("n", u32), 1
    ),
    "is no product": lambda module: (
        (m := module.compute("main").constant(matrix(f32, 2, 3), ((0, 0, 0),) * 2)) @ m
    ),
    "name a lane twice": lambda module: module.compute("main").store(module.shared(vector(f32, 2))["xx"], 0),
    "sqrt takes floats": lambda module: (f := module.compute("main")).math("sqrt", f.constant(u32, 4)),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_mistakes_are_explained(words):
    module = ModuleBuilder()
    with pytest.raises(UsageError, match=words):
        MISTAKES[words](module)
        module.to_bytes()
