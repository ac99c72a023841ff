"""Splitting, promotion, private variables, forwarding, dead stores, array copies and dead members."""

import re
import struct

import pytest

from support.optimizing import ENV, glsl, remaining, remaining_after_run
from support.running import run_compute
from support.snippets import compute
from support.tools import opcodes, run_passes, spirv_dis

COUNTING = {1: struct.pack("64I", *range(64))}
NESTED = "struct Inner { uint n; uvec2 v; }; struct Outer { Inner inner[2]; uint table[4]; };"


def test_nested_aggregates_become_values():
    spirv = glsl(
        """Outer x = Outer(Inner[](Inner(a, uvec2(b, c)), Inner(1, uvec2(2))), uint[](a, b, c, 4));
        for (uint i = 0; i < a; i++) { Outer y = x; y.inner[1].v.y += x.table[2]; y.table[2]++; x = y; }
        data[3] = x.inner[1].v.y + x.inner[0].v.x;""",
        NESTED,
    )
    assert remaining_after_run(spirv)["OpVariable"] == 0


def test_only_the_member_with_a_dynamic_index_stays_in_memory():
    spirv = glsl(
        "Outer x; x.table = uint[](a, b, c, 4); x.inner[0].n = b; x.table[a & 3] = 9;"
        "data[3] = x.table[b & 3] + x.inner[0].n;",
        NESTED,
    )
    assert remaining_after_run(spirv)["OpVariable"] == 1
    assert "OpTypePointer Function %Outer" not in spirv_dis(run_passes(spirv, env=ENV))


@pytest.mark.parametrize(
    "code",
    [
        "for (uint i = 0; i < c; i++) { uint t = a; a = b; b = t; } data[3] = a * 16 + b;",
        "uint last = 0; do { last = a; a += 2; } while (a < c); data[3] = last + 1;",
        "switch (a) { case 1: b++; case 2: b *= 3; break; case 5: b = c; } data[3] = b;",
        "uint x; if (a > 1) x = b; data[4] = 1; if (a > 1) data[3] = x;",
        "mat2 m = mat2(a, b, c, 1); for (uint i = 0; i < c; i++) m[1].y += m[0].x; data[3] = uint(m[1][1]);",
    ],
)
def test_promotion(code):
    assert remaining_after_run(glsl(code), ["promote"])["OpVariable"] == 0


def test_a_local_that_an_instruction_writes_through_a_pointer():
    spirv = compute(
        """OpStore %whole %f7
        %number = OpConvertUToF %float %a
        %rest = OpExtInst %float %glsl Modf %number %whole
        %loaded = OpLoad %float %whole
        %result = OpConvertFToU %uint %loaded
        OpStore %slot3 %result""",
        declarations="%to_own = OpTypePointer Function %float",
        variables="%whole = OpVariable %to_own Function",
    )
    assert run_compute(run_passes(spirv), [5])[3] == 5


def test_privates_of_an_entry_point_become_values():
    spirv = glsl(
        "add(a); if (b > 1) add(c); unread = a; data[3] = total;",
        "uint total = 5, unread; void add(uint x) { total += x; }",
    )
    assert remaining_after_run(spirv)["OpVariable"] == 0
    assert "Private" not in spirv_dis(run_passes(spirv, env=ENV))


def test_a_private_keeps_its_value_between_calls_that_stay():
    spirv = glsl(
        "count = a; data[3] = next(); data[4] = next();", "uint count; uint next() { return count++; }"
    )
    assert (
        remaining_after_run(spirv, ["private-to-local", "promote", "forward-memory", "dce"])["OpFunctionCall"]
        == 2
    )


@pytest.mark.parametrize(
    ("code", "loads", "stores"),
    [
        ("data[4] = a; data[5] = data[4] + data[0];", 1, 2),
        ("data[4] = a; data[5] = 1; data[4] = b;", 2, 2),
        ("data[0] = a; data[4] = 1;", 0, 1),
        ("data[4] = a; if (b > 1) data[5] = data[4];", 2, 2),
        ("cell = a; data[4] = 1; data[5] = cell;", 1, 3),
    ],
)
def test_known_values_are_reused_and_needless_stores_go(code, loads, stores):
    left = remaining_after_run(glsl(code, "shared uint cell;"))
    assert left["OpLoad"] <= loads
    assert left["OpStore"] <= stores


@pytest.mark.parametrize(
    "code",
    [
        "data[3] = 8; data[a & 3] = 9; data[4] = data[3];",
        "data[3] = 8; data[4] = data[a & 3]; data[3] = 9;",
        "data[3] = 8; if (a > 1) data[3] = 9; data[4] = data[3];",
        "data[3] = 8; if (a > 1) return; data[3] = 9;",
        "data[3] = 8; for (uint i = 0; i < c; i++) { data[4] += data[3]; data[3] = i; }",
        "data[3] = 8; while (c-- > 0) { for (uint j = 0; j < a; j++) data[4] += data[3]; data[3] = c; }",
        "data[3] = 8; atomicAdd(data[3], a); data[4] = data[3]; data[3] = 8;",
        "cell = uvec2(a, b); cell.y = c; data[3] = (cell * 2).y; cell = uvec2(1); data[4] = cell.y;",
        "uint t[4] = uint[](1, 2, 3, 4); t[a & 3] = 8; t[b & 3] = 9; data[3] = t[a & 3];",
    ],
)
def test_what_comes_between_two_accesses_counts(code):
    assert remaining_after_run(glsl(code, "shared uvec2 cell;"))["OpStore"] > 0


def test_two_variables_may_be_one_buffer():
    spirv = glsl(
        "data[3] = 1; twin[3] = 2; data[4] = data[3]; twin[5] = 3; data[6] = data[5]; twin[5] = 4;",
        "layout(binding = 0) buffer Twin { uint twin[]; };",
    )
    assert run_compute(run_passes(spirv, env=ENV))[3:7] == [2, 2, 4, 3]


def test_an_address_may_lead_to_any_buffer():
    spirv = glsl(
        "data[3] = 1; first.x = 2; second.x = 3; data[4] = first.x + data[3];",
        """layout(buffer_reference) buffer Cell { uint x; };
        layout(push_constant) uniform P { Cell first, second; };""",
    )
    text = spirv_dis(run_passes(spirv, env=ENV))
    assert len(re.findall(r"OpLoad %uint", text)) == 2
    assert text.count("Aligned") == 3


@pytest.mark.parametrize(
    "choice",
    [
        "%chosen = OpSelect %to_word %odd %slot3 %slot4",
        "%chosen = OpPtrAccessChain %to_word %slot3 %bit",
        """OpSelectionMerge %join None
        OpBranchConditional %odd %arm %join
        %arm = OpLabel
        OpBranch %join
        %join = OpLabel
        %chosen = OpPhi %to_word %slot3 %arm %slot4 %entry""",
    ],
    ids=["select", "offset", "phi"],
)
def test_variable_pointers(choice):
    spirv = compute(
        f"""%bit = OpBitwiseAnd %uint %a %u1
        %odd = OpIEqual %bool %bit %u1
        {choice}
        OpStore %slot3 %u5
        OpStore %chosen %u6
        %direct = OpLoad %uint %slot3
        OpStore %slot4 %u7
        %indirect = OpLoad %uint %chosen
        OpStore %slot5 %direct
        OpStore %slot6 %indirect""",
        header="OpCapability VariablePointersStorageBuffer",
        decorations="OpDecorate %to_word ArrayStride 4",
        env=ENV,
    )
    assert remaining_after_run(spirv)["OpLoad"] == 3


def test_untyped_pointers_may_overlap():
    spirv = compute(
        """%raw = OpUntypedAccessChainKHR %untyped %Io %bytes %u0 %u3
        OpStore %slot3 %u5
        OpStore %raw %f1
        %after = OpLoad %uint %slot3
        %again = OpLoad %uint %raw
        OpStore %slot4 %after
        OpStore %slot5 %again""",
        header='OpCapability UntypedPointersKHR\nOpExtension "SPV_KHR_untyped_pointers"',
        decorations="OpDecorate %bytes DescriptorSet 0\nOpDecorate %bytes Binding 0",
        declarations="""%untyped = OpTypeUntypedPointerKHR StorageBuffer
        %bytes = OpUntypedVariableKHR %untyped StorageBuffer %Io""",
        interface="%bytes",
        env=ENV,
    )
    assert remaining(spirv)["OpLoad"] == 2


UNIFORM = "struct Row { uvec4 v; }; layout(binding = 1) uniform U { uint first; Row rows[4]; uvec4 last; };"


def test_a_copy_of_a_uniform_array_is_read_in_place():
    spirv = glsl("Row copy[4] = rows; data[3] = copy[a & 3].v[b & 3];", UNIFORM)
    assert remaining_after_run(spirv, buffers=COUNTING)["OpVariable"] == 0


@pytest.mark.parametrize(
    "code",
    [
        "Row copy[4] = rows; copy[b & 3].v.x = 99; data[3] = copy[a & 3].v.x;",
        "uint copy[3] = own; own[a % 3] = 99; data[3] = copy[a % 3];",
    ],
)
def test_a_copy_stays_if_it_or_its_source_changes(code):
    spirv = glsl(code, UNIFORM + "layout(binding = 0) buffer Twin { uint own[3]; };")
    assert remaining_after_run(spirv, buffers=COUNTING)["OpVariable"] == 1


def test_a_copy_of_an_array_of_blocks_keeps_taking_the_index():
    """Descriptors may only be indexed by a value that all invocations share."""
    spirv = compute(
        """%all = OpLoad %Pair %pair
        OpStore %copy %all
        %element = OpAccessChain %to_own %copy %a %u0
        %word = OpLoad %uint %element
        OpStore %slot3 %word""",
        decorations="""OpDecorate %One Block
        OpMemberDecorate %One 0 Offset 0
        OpDecorate %pair DescriptorSet 0
        OpDecorate %pair Binding 1""",
        declarations="""%One = OpTypeStruct %uint
        %Pair = OpTypeArray %One %u2
        %to_Pair = OpTypePointer Uniform %Pair
        %pair = OpVariable %to_Pair Uniform
        %to_copy = OpTypePointer Function %Pair
        %to_own = OpTypePointer Function %uint""",
        variables="%copy = OpVariable %to_copy Function",
    )
    assert opcodes(run_passes(spirv))["OpVariable"] == 1


def test_equal_constant_tables_share_one_initialized_local():
    spirv = glsl("data[3] = table[a & 3] * table[b & 3];", "const uint table[4] = uint[](3, 5, 7, 11);")
    left = remaining_after_run(spirv)
    assert (left["OpVariable"], left["OpStore"]) == (1, 1)


def test_a_table_of_full_precision_does_not_share_a_relaxed_one():
    spirv = glsl(
        """mediump float low[2] = float[](0.1, 1e9); highp float high[2] = float[](0.1, 1e9);
        data[3] = uint(low[a & 1]); data[4] = uint(high[b & 1]);"""
    )
    assert remaining(spirv)["OpVariable"] == 2


@pytest.mark.parametrize(
    ("options", "members"),
    [({"level": "Os"}, 1), ({"level": "O"}, 3), ({"level": "Os", "preserve_bindings": True}, 3)],
)
def test_unread_members_go_only_for_size_and_the_rest_keep_their_offsets(options, members):
    result = run_passes(glsl("data[3] = last.y;", UNIFORM), env=ENV, **options)
    assert run_compute(result, buffers=COUNTING)[3] == 21
    assert len(re.findall(r"OpMemberDecorate %U \d Offset", spirv_dis(result))) == members


def test_the_length_of_a_runtime_array_behind_unread_members():
    spirv = glsl("data[3] = tail.length();", "layout(binding = 1) buffer B { uvec4 head; uint tail[]; };")
    assert run_compute(run_passes(spirv, env=ENV, level="Os"), buffers=COUNTING)[3] == 60


def test_an_index_that_turns_out_negative_where_it_is_never_used():
    spirv = glsl(
        """uint t[2] = uint[](a, b);
        [[unroll]] for (int i = 0; i < 2; i++) if (i + int(c & 1) > 1) data[3] += t[i - 1] + t[a & 1];"""
    )
    assert remaining_after_run(spirv)["OpLoopMerge"] == 0
