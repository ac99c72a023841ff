"""Ids and an order that follow from the contents."""

import difflib
import lzma
import os
import random
import struct
import subprocess

import pytest

import spirvkit
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit.build import ModuleBuilder, array, u32
from spirvkit.passes import enums
from support import command
from support.running import assert_same
from support.tools import compile_glsl, spirv_dis, validate

CANONICAL = spirvkit.Options(level="O0", canonicalize_ids=True)
LIST = """#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; uint value; };
layout(push_constant) uniform P { Node first; };
void main() { first.next.value = first.value; }
"""


def kernel(edit="", flags=()):
    steps = "".join(f"x = x * 0.{n}5 + data[{n}]; if (x > y) y = helper(x - {n}.25);\n" for n in range(60))
    source = f"""#version 450
    layout(constant_id = 2) const float scale = 2.0;
    layout(binding = 0) buffer B {{ float data[]; }};
    float x, y;
    float helper(float v) {{ return v * scale; }}
    void main() {{ x = data[0]; y = data[1]; {edit}\n{steps} data[0] = x + y; }}"""
    return compile_glsl(source, flags=flags)


def canonical(spirv):
    return spirvkit.optimize(spirv, CANONICAL).data


def bound(spirv):
    return struct.unpack_from("I", spirv, 12)[0]


@pytest.mark.parametrize("flags", [(), ("-g",), ("-gVS",)])
def test_the_result_is_valid_and_behaves_the_same(flags):
    result = canonical(kernel(flags=flags))
    validate(result)
    assert_same(kernel(flags=flags), result)
    assert canonical(result) == result


def test_types_may_form_a_cycle():
    result = canonical(compile_glsl(LIST, env="vulkan1.2"))
    validate(result, "vulkan1.2")
    assert canonical(result) == result


@pytest.mark.parametrize("seed", range(3))
def test_the_ids_and_the_order_of_the_input_do_not_matter(seed):
    plain = spirvkit.optimize(kernel(), spirvkit.Options(level="O0", strip_debug=True)).data
    module = read(plain)
    random.Random(seed).shuffle(module.globals)
    module.functions.reverse()
    for each in module.globals:
        each.decorations = each.decorations[::-1]
    assert write(module) != plain
    assert canonical(write(module)) == canonical(plain)


def test_a_small_edit_changes_few_lines():
    before, after = [
        spirv_dis(canonical(kernel(edit)), "--raw-id", "--no-indent").splitlines()
        for edit in ("", "y += sqrt(data[77]);")
    ]
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    assert matcher.ratio() > 0.7


def test_variants_compress_better():
    variants = [kernel("y += 0.125;" * count) for count in range(8)]
    sizes = [len(lzma.compress(b"".join(each))) for each in (variants, map(canonical, variants))]
    assert sizes[1] < 0.6 * sizes[0]


@pytest.mark.parametrize(("sums", "most"), [(10, 65_535), (65_400, 65_535), (66_000, 133_000)])
def test_the_bound_is_small_where_the_module_allows(sums, most):
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    main = module.compute("main")
    value = main.load(data[0])
    for _ in range(sums):
        value = value + value
    main.store(data[0], value)
    result = canonical(module.to_bytes())
    validate(result)
    assert sums < bound(result) <= most


def test_the_commands_take_the_flag_and_agree_under_any_hash_seed():
    for seed, name in enumerate(["opt", "link"]):
        words = [*command.COMMAND, name, "-O0", "--canonicalize-ids", "-", "-o", "-"]
        environment = {**os.environ, "PYTHONHASHSEED": str(seed + 1)}
        done = subprocess.run(words, input=kernel(), env=environment, capture_output=True, check=True)
        expected = canonical(kernel()) if name == "opt" else spirvkit.link([kernel()], CANONICAL).data
        assert done.stdout == expected and bound(expected) > 10_000


def test_a_counter_stays_before_the_buffer_that_names_it():
    source = """RWStructuredBuffer<uint> items : register(u0);
    [numthreads(1, 1, 1)] void main() { items[items.IncrementCounter()] = 1; }"""
    flags = ("-D", "-e", "main", "-fhlsl_functionality1", "--auto-map-bindings")
    module = read(compile_glsl(source, flags=flags))
    counter, items = sorted(module.variables(), key=lambda each: each.has(enums.Decoration.CounterBuffer))
    counter.decorate(enums.Decoration.Binding, 1)
    assert items.has(enums.Decoration.CounterBuffer)
    validate(canonical(write(module)))
