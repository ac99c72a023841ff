"""The rules that are consulted after a fault must never blame a valid module."""

import re

import pytest

from spirvkit import assemble
from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.check.ir import validate
from spirvkit._internal.formats.binary.reader import read
from support import snippets
from support.command import SHADER
from support.tools import corpus, spirv_as, spirv_dis


@pytest.mark.corpus
def test_every_valid_module_passes():
    for path, _ in corpus():
        validate(read(path.read_bytes()))


@pytest.mark.parametrize(
    ("blocks", "complaint"),
    [
        ("OpBranch %a %a = OpLabel OpLoopMerge %b %a None OpBranch %b %b = OpLabel", "exactly one back edge"),
        (
            "OpSelectionMerge %b None OpSwitch %zero %a %a = OpLabel OpBranch %a %b = OpLabel",
            "is not structured",
        ),
        ("OpSelectionMerge %entry None OpSwitch %zero %a %a = OpLabel", "cannot be the merge"),
        ("OpSelectionMerge %a None OpSwitch %zero %a 1 %a 1 %a %a = OpLabel", "one case twice"),
    ],
)
def test_broken_control_flow_is_named(blocks, complaint):
    module = read(assemble(SHADER.replace("OpReturn", blocks + " OpReturn", 1)))
    with pytest.raises(InvalidModuleError, match=complaint):
        validate(module)


def test_a_typed_access_chain_needs_a_typed_base():
    spirv = snippets.compute(
        "%p = OpAccessChain %to_word %loose %u0",
        declarations="""%untyped = OpTypeUntypedPointerKHR StorageBuffer
        %loose = OpUntypedVariableKHR %untyped StorageBuffer %uint""",
    )
    with pytest.raises(InvalidModuleError, match="needs a typed pointer"):
        validate(read(spirv))


@pytest.mark.parametrize("chain", ["OpPtrAccessChain", "OpInBoundsPtrAccessChain"])
def test_a_pointer_chain_needs_a_part_for_each_index(chain):
    spirv = snippets.compute(f"%p = {chain} %to_word %slot0 %u0 %u0")
    with pytest.raises(InvalidModuleError, match="do not fit together"):
        validate(read(spirv))


def test_a_float_atomic_needs_a_pointer():
    with pytest.raises(InvalidModuleError, match="do not fit"):
        validate(read(snippets.compute("%sum = OpAtomicFAddEXT %float %a %u1 %u0 %f1")))


def test_a_phi_cannot_take_a_value_from_further_down_on_its_way_in():
    loop = """OpBranch %before %before = OpLabel OpBranch %loop
        %loop = OpLabel %sum = OpPhi %uint %next %before %next %loop %next = OpIAdd %uint %sum %a
        OpLoopMerge %done %loop None OpBranchConditional %true %done %loop %done = OpLabel"""
    with pytest.raises(InvalidModuleError, match="does not dominate"):
        read(snippets.compute(loop))


@pytest.mark.parametrize(
    "decoration",
    ["%to_word BufferBlock", "%twice SpecId 1", "%twice BuiltIn InvocationId", "%uint Location 0"],
)
def test_a_decoration_fits_its_target(decoration):
    twice = "%twice = OpSpecConstantOp %uint IAdd %u1 %u1"
    with pytest.raises(InvalidModuleError, match="cannot decorate"):
        validate(read(snippets.compute(declarations=twice, decorations=f"OpDecorate {decoration}")))


@pytest.mark.parametrize("note", ["%set", "%remark"])
def test_code_cannot_depend_on_what_may_be_stripped(note):
    spirv = snippets.compute(
        f"%remark = OpExtInst %uint %set 1  %sum = OpGroupNonUniformIAdd %uint %u3 Reduce {note}",
        header='OpExtension "SPV_KHR_non_semantic_info" %set = OpExtInstImport "NonSemantic.Remarks"',
    )
    with pytest.raises(InvalidModuleError, match="which is no value"):
        validate(read(spirv))


def test_an_execution_mode_takes_no_label():
    text = spirv_dis(snippets.compute("OpBranch %next %next = OpLabel"))
    label = re.search(r"(%\w+) = OpLabel", text)[1]
    spirv = spirv_as(
        re.sub(
            r"OpExecutionMode (\S+) LocalSize.*",
            rf"OpExecutionModeId \1 LocalSizeId {label} {label} {label}",
            text,
        )
    )
    with pytest.raises(InvalidModuleError, match="no constant or type"):
        validate(read(spirv))


def test_the_image_of_a_shader_has_a_texel_type():
    with pytest.raises(InvalidModuleError, match="type for its texels"):
        validate(read(snippets.compute(declarations="%image = OpTypeImage %void Buffer 0 0 0 1 Unknown")))


def test_a_cooperative_matrix_is_no_image():
    spirv = snippets.compute(
        "%texel = OpImageFetch %vec4 %empty %i3",
        declarations="""%tile = OpTypeCooperativeMatrixKHR %float %u3 %u2 %u2 %u0
        %empty = OpConstantNull %tile""",
    )
    with pytest.raises(InvalidModuleError, match="its image do not fit"):
        validate(read(spirv))


@pytest.mark.parametrize("opaque", ["OpTypeAccelerationStructureKHR", "OpTypeUntypedPointerKHR Uniform"])
def test_an_opaque_type_has_no_parts(opaque):
    declarations = f"%opaque = {opaque}  %made = OpConstantComposite %opaque %u1"
    with pytest.raises(InvalidModuleError, match="do not fit"):
        validate(read(snippets.compute(declarations=declarations)))


def test_a_uniform_block_is_not_written():
    spirv = snippets.compute(
        "%place = OpAccessChain %to_member %settings %u0  OpStore %place %a",
        decorations="OpDecorate %Settings Block",
        declarations="""%Settings = OpTypeStruct %uint  %to_settings = OpTypePointer Uniform %Settings
        %to_member = OpTypePointer Uniform %uint  %settings = OpVariable %to_settings Uniform""",
    )
    with pytest.raises(InvalidModuleError, match="read-only"):
        validate(read(spirv))


@pytest.mark.parametrize(
    "code",
    [
        "%apart = OpPtrDiff %bool %slot0 %slot1",
        "%sum = OpGroupNonUniformIAdd %uint %u3 Reduce %f1",
        "%votes = OpGroupNonUniformBallot %vec4 %u3 %true",
        "OpControlBarrier %u2 %u2 %f1",
    ],
)
def test_pointer_and_subgroup_operations_are_typed(code):
    with pytest.raises(InvalidModuleError, match=r"cannot give|wrong type"):
        validate(read(snippets.compute(code)))


def test_an_atomic_takes_a_value_of_the_type_that_it_replaces():
    with pytest.raises(InvalidModuleError, match="do not fit"):
        validate(read(snippets.compute("%old = OpAtomicExchange %uint %slot0 %u1 %u0 %slot1")))


def test_a_phi_keeps_no_value_from_a_block_that_does_not_lead_to_it():
    code = """OpBranch %far %far = OpLabel OpBranch %near %near = OpLabel OpBranch %end
        %end = OpLabel %value = OpPhi %uint %slot0 %far %a %near"""
    (main,) = read(snippets.compute(code)).functions
    assert [len(block.phi_inputs) for block in main.blocks] == [0, 0, 1, 0]


def test_a_pointer_in_the_place_of_a_number_is_not_taken_for_a_wide_one():
    module = read(snippets.compute("OpStore %slot0 %a"))
    with pytest.raises(TypeError, match="is no number"):
        module.constant(module.variables()[0].type, 1)
