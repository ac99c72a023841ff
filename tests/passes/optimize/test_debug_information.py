"""Debug information follows the code through the optimizer, and has no say in it."""

import functools
import re

import pytest

from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.spec import op
from support.differential import real_instructions
from support.optimizing import ENV
from support.running import run_compute
from support.tools import compile_glsl, run_passes, spirv_dis, spirv_opt

SOURCE = """#version 460
layout(binding = 0, std430) buffer Io { uint data[]; };
layout(binding = 1) uniform sampler2D spare; uint tally;
struct Pair { uint first; uint second; };
uint inner(uint x) {
    uint product = x * 7; atomicAdd(data[3], 1);
    return product;
}
uint outer(uint y) {
    if (y == 0) return 1;
    return inner(y);
}
void main() {
    vec4 ignored = textureLod(spare, vec2(0), 0);
    Pair pair = Pair(data[0] ^ 1, data[1] | 2);
    uint sum = 0;
    for (uint i = 0; i < pair.first; i++) sum += pair.second;
    tally = sum >> 1;
    data[2] = outer(tally);
}"""


def described(flag):
    return compile_glsl(SOURCE, env=ENV, flags=(flag,))


@functools.cache
def code(flag):
    (main,) = read(run_passes(described(flag), env=ENV)).functions
    return main.instructions()


def only(opcode, flag="-gVS"):
    (found,) = [each for each in code(flag) if each.op == opcode]
    return found


def function_of(scope):
    """The name of the function that a scope is in."""
    while scope.op == op.DebugLexicalBlock:
        _, _, _, scope, *_ = scope.operands
    return scope.operands[0].text


def values_of(name):
    """What a debugger is told that a variable holds, and in which part."""
    told = [each.operands for each in code("-gVS") if each.op == op.DebugValue]
    return [
        (value.op, *[index.bits for index in indices])
        for variable, value, _, *indices in told
        if variable.operands[0].text == name
    ]


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_instructions_keep_their_lines(flag):
    lines = [only(opcode, flag).location.source.line for opcode in (op.IMul, op.BitwiseXor, op.Store)]
    assert lines == [6, 15, 19]


def test_inlined_code_keeps_its_scope_and_gains_a_chain_of_calls():
    location = only(op.IMul).location
    line, scope, outer_call = location.inlined_at.operands
    outer_line, outer_scope = outer_call.operands
    assert function_of(location.scope) == "inner"
    assert (function_of(scope), line.bits) == ("outer", 11)
    assert (function_of(outer_scope), outer_line.bits) == ("main", 19)


def test_promoted_and_split_variables_keep_their_values():
    assert values_of("product") == [(op.IMul,)]
    assert values_of("sum") == [(op.Constant,), (op.Phi,), (op.IAdd,)]
    assert values_of("pair") == [(op.BitwiseXor, 0), (op.BitwiseOr, 1)]


def test_a_private_that_became_local_keeps_its_values():
    assert values_of("tally") == [(op.ShiftRightLogical,)]


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
@pytest.mark.parametrize("level", ["O", "Os"])
def test_the_code_is_the_same_and_no_dead_resource_lives_on(flag, level):
    plain = spirv_opt(described(flag), "--strip-debug", "--strip-nonsemantic")
    result = run_passes(described(flag), env=ENV, level=level)
    assert real_instructions(result) == real_instructions(run_passes(plain, env=ENV, level=level))
    assert "Binding 1" not in spirv_dis(result)
    assert run_compute(result, [3, 4])[2] == 42


def test_a_parameter_that_is_always_the_same_constant_keeps_its_value():
    source = """#version 460
        layout(binding = 0, std430) buffer Io { uint data[]; };
        void add(const uint amount) { data[0] += amount; }
        void main() { add(5); add(5); }"""
    result = run_passes(compile_glsl(source, env=ENV, flags=("-gVS",)), ["simplify-parameters"], ENV)
    assert re.search(r"DebugValue \S+ %uint_5", spirv_dis(result))
