import pytest

from support.running import run_compute
from support.snippets import compute
from support.tools import case, opcodes, run_passes, spirv_dis, transform

ADDRESSES = "OpCapability PhysicalStorageBufferAddresses"


def deduped(env="vulkan1.1", options=None, **parts):
    return spirv_dis(run_passes(compute(env=env, **parts), ["dedupe"], env, **options or {}))


def structs(text):
    return text.count("OpTypeStruct") - 1  # without the buffer's


@pytest.mark.parametrize("passes", [["dedupe"], None])
def test_known_answer(passes):
    known = case("dedup-twin-structs-and-variables.spvasm")
    assert run_compute(run_passes(known.spirv, passes), known.input)[:4] == known.expect


def test_variables_and_differently_named_structs_stay_apart():
    text = spirv_dis(run_passes(case("dedup-twin-structs-and-variables.spvasm").spirv, ["dedupe"]))
    assert text.count("OpVariable") == 5
    assert "%Heat = OpTypeStruct" in text
    assert "%Tide = OpTypeStruct" in text


def test_named_structs_merge_when_names_are_stripped():
    parts = {
        "debug": 'OpName %s "S"\nOpName %t "T"',
        "declarations": "%s = OpTypeStruct %int\n%t = OpTypeStruct %int",
    }
    assert structs(deduped(**parts)) == 2
    assert structs(deduped(options={"strip_debug": True}, **parts)) == 1


def test_repeats_in_the_header_and_their_names_and_decorations_go():
    text = deduped(
        header="""OpCapability Shader
        OpExtension "SPV_KHR_variable_pointers"
        OpExtension "SPV_KHR_variable_pointers"
        %again = OpExtInstImport "GLSL.std.450" """,
        debug='%x = OpString "x"\n%y = OpString "x"\nOpName %s "S"\nOpName %t "S"',
        decorations="OpMemberDecorate %s 0 Offset 4\nOpMemberDecorate %t 0 Offset 4",
        declarations="%s = OpTypeStruct %int\n%t = OpTypeStruct %int",
        code="%m = OpExtInst %uint %glsl UMin %a %b\n%n = OpExtInst %uint %again UMax %a %b",
    )
    for once in ("OpCapability", "OpExtension", "OpExtInstImport", "OpString", "OpName", "Offset 4"):
        assert text.count(once) == 1, once


def linked_lists(first_payload, second_payload):
    lines = [f"OpTypeForwardPointer %to_{name} PhysicalStorageBuffer" for name in "pqrs"]
    for node, following, payload in (
        ("p", "q", "%uint"),
        ("q", "p", first_payload),
        ("r", "s", "%uint"),
        ("s", "r", second_payload),
    ):
        lines.append(f"%{node} = OpTypeStruct %to_{following} {payload}")
    lines += [f"%to_{name} = OpTypePointer PhysicalStorageBuffer %{name}" for name in "pqrs"]
    offsets = [
        f"OpMemberDecorate %{name} {member} Offset {8 * member}" for name in "pqrs" for member in (0, 1)
    ]
    return deduped(
        "vulkan1.2", header=ADDRESSES, decorations="\n".join(offsets), declarations="\n".join(lines)
    )


def test_recursive_types_compare_as_graphs():
    assert structs(linked_lists("%float", "%float")) == 2
    assert structs(linked_lists("%float", "%int")) == 4  # p and r differ only in what they point to
    text = linked_lists("%uint", "%uint")
    assert structs(text) == text.count("OpTypeForwardPointer") == 1


def test_decoration_groups_are_expanded_and_count():
    text = deduped(
        decorations="""OpDecorate %group Offset 8
        %group = OpDecorationGroup
        OpGroupMemberDecorate %group %s 0
        OpMemberDecorate %t 0 Offset 8""",
        declarations="%s = OpTypeStruct %int\n%t = OpTypeStruct %int\n%plain = OpTypeStruct %int",
    )
    assert structs(text) == 2
    assert "Group" not in text


def test_member_decorations_count_with_their_index():
    text = deduped(
        decorations="OpMemberDecorate %s 0 RelaxedPrecision\nOpMemberDecorate %t 1 RelaxedPrecision",
        declarations="%s = OpTypeStruct %int %int\n%t = OpTypeStruct %int %int",
    )
    assert structs(text) == 2


def test_arrays_of_different_strides_stay_apart():
    text = deduped(
        decorations="OpDecorate %x ArrayStride 4\nOpDecorate %y ArrayStride 16\nOpDecorate %z ArrayStride 4",
        declarations="\n".join(f"%{name} = OpTypeArray %int %u2" for name in "xyz"),
    )
    assert text.count("OpTypeArray") == 2


def test_id_operands_of_decorations_compare_after_merging():
    spirv = compute(
        env="vulkan1.2",
        decorations="""OpDecorateId %x UniformId %u3
        OpDecorateId %y UniformId %three
        OpDecorateId %z UniformId %u2""",
        declarations="%three = OpConstant %uint 3\n"
        + "\n".join(f"%{n} = OpConstant %uint 99" for n in "xyz"),
    )
    text = spirv_dis(transform(spirv, ["dedupe"]).data)  # spirv-val crashes on this module, before and after
    assert text.count("OpConstant %uint 99") == 2


def test_constants_compare_by_type_and_bits():
    text = deduped(
        declarations="""%minus = OpConstant %float -0.0
        %nan = OpConstant %float 0x1.8p+128
        %same_nan = OpConstant %float 0x1.8p+128
        %other_nan = OpConstant %float 0x1.4p+128"""
    )
    assert text.count("OpConstant %float") == 8 + 3
    assert text.count("OpConstant %int") == text.count("OpConstant %uint") == 8


def test_specialization_constants_merge_only_with_their_own_id():
    spirv = compute(
        "OpStore %slot0 %x\nOpStore %slot1 %y\nOpStore %slot2 %z\nOpStore %slot3 %u5",
        decorations="OpDecorate %x SpecId 0\nOpDecorate %y SpecId 1\nOpDecorate %z SpecId 0",
        declarations="\n".join(f"%{name} = OpSpecConstant %uint 5" for name in "xyz"),
    )
    spirv = run_passes(spirv, ["dedupe"])
    assert spirv_dis(spirv).count("OpSpecConstant") == 2
    assert run_compute(spirv, spec={0: 8, 1: 9})[:4] == [8, 9, 8, 5]


def test_a_logical_copy_between_merged_types_becomes_its_operand():
    spirv = compute(
        """%x = OpCompositeConstruct %s %a
        %y = OpCopyLogical %t %x
        %z = OpCompositeExtract %uint %y 0
        OpStore %slot1 %z""",
        declarations="%s = OpTypeStruct %uint\n%t = OpTypeStruct %uint",
        env="vulkan1.2",
    )
    spirv = run_passes(spirv, ["dedupe"], "vulkan1.2")
    assert opcodes(spirv)["OpCopyLogical"] == 0
    assert run_compute(spirv, [6])[:2] == [6, 6]


def test_instructions_of_unknown_sets_never_merge_and_lines_may_stand_among_globals():
    text = deduped(
        header='OpExtension "SPV_KHR_non_semantic_info"\n%set = OpExtInstImport "NonSemantic.Mine"',
        debug='%file = OpString "a.comp"',
        declarations="""%x = OpExtInst %void %set 1 %u1
        %y = OpExtInst %void %set 1 %u1
        OpLine %file 1 1
        %s = OpTypeStruct %int
        OpLine %file 2 1
        %t = OpTypeStruct %int
        OpNoLine""",
    )
    assert text.count("OpExtInst %void") == 2
    assert structs(text) == 1
