import pytest

from support.running import run_compute
from support.snippets import compute
from support.tools import opcodes, run_passes, spirv_dis

PASSES = ["fuse-bools", "dce", "trim-capabilities"]


def shader(code, width=8, declarations="", **parts):
    """`code` turns `%less`, which is `a < b`, into `%answer`."""
    return compute(
        f"""%less = OpULessThan %bool %a %b
        {code}
        %word = OpSelect %uint %answer %u7 %u5
        OpStore %slot0 %word""",
        header=f"OpCapability Int{width}",
        declarations=f"""%small = OpTypeInt {width} 0
        %zero = OpConstant %small 0
        %one = OpConstant %small 1
        %two = OpConstant %small 2
        %null = OpConstantNull %small
        %undef = OpUndef %small
        {declarations}""",
        **parts,
    )


def fused(before, env="vulkan1.1", **where):
    """Whether the small integers are gone, after checking that the answers are the same."""
    after = run_passes(before, PASSES, env)
    for words in ([1, 2, 3], [2, 1, 3], [1, 2, 0]):
        assert run_compute(after, words, **where) == run_compute(before, words, **where)
    return spirv_dis(after).count("OpCapability") == 1


@pytest.mark.parametrize("arms", ["%one %zero", "%null %one"])
@pytest.mark.parametrize(
    "test", ["OpINotEqual %bool %n %zero", "OpIEqual %bool %null %n", "OpIEqual %bool %n %one"]
)
def test_round_trips(arms, test):
    assert fused(shader(f"%n = OpSelect %small %less {arms}\n%answer = {test}"))


@pytest.mark.parametrize("width", [16, 64])
def test_any_width(width):
    assert fused(shader("%n = OpSelect %small %less %one %zero\n%answer = OpINotEqual %bool %one %n", width))


def test_two_round_trips_leave_nothing_behind():
    before = shader(
        """%n = OpSelect %small %less %zero %one
        %once = OpIEqual %bool %n %zero
        %m = OpSelect %small %once %one %zero
        %answer = OpINotEqual %bool %m %zero""",
        debug='OpName %n "gone"\nOpName %answer "gone"',
        decorations="OpDecorate %m RelaxedPrecision",
    )
    text = spirv_dis(run_passes(before, ["fuse-bools"]))
    assert not any(each in text for each in ("Equal", "OpNop", "gone", "RelaxedPrecision"))
    assert fused(before)


def loop(start, other="%zero"):
    return f"""OpBranch %head
        %head = OpLabel
        %flag = OpPhi %small {start} %entry %next_flag %latch
        %i = OpPhi %uint %u0 %entry %next_i %latch
        OpLoopMerge %done %latch None
        OpBranch %body
        %body = OpLabel
        %first = OpIEqual %bool %i %u0
        OpSelectionMerge %latch_in None
        OpBranchConditional %first %set %latch_in
        %set = OpLabel
        %n = OpSelect %small %less %one {other}
        OpBranch %latch_in
        %latch_in = OpLabel
        %next_flag = OpPhi %small %n %set %flag %body
        OpBranch %latch
        %latch = OpLabel
        %next_i = OpIAdd %uint %i %u1
        %more = OpULessThan %bool %next_i %c
        OpBranchConditional %more %head %done
        %done = OpLabel
        %answer = OpIEqual %bool %next_flag %zero"""


@pytest.mark.parametrize("start", ["%zero", "%one", "%null", "%undef"])
def test_a_cycle_of_phis(start):
    assert fused(shader(loop(start)))


def test_a_web_with_another_value_stays():
    assert not fused(shader(loop("%two")))
    assert not fused(shader(loop("%zero", "%two")))


def test_a_specialization_constant_is_never_zero():
    before = shader(
        "%n = OpSelect %small %less %one %later\n%answer = OpINotEqual %bool %n %zero",
        decorations="OpDecorate %later SpecId 0",
        declarations="%later = OpSpecConstant %small 0",
    )
    assert not fused(before, spec={0: 1})


def test_one_condition_may_choose_between_vectors():
    before = shader(
        """%n = OpSelect %pair %less %ones %zeros
        %lanes = OpIEqual %bvec2 %n %zeros
        %answer = OpAll %bool %lanes""",
        declarations="""%pair = OpTypeVector %small 2
        %zeros = OpConstantNull %pair
        %ones = OpConstantComposite %pair %one %one""",
        env="vulkan1.2",
    )
    assert fused(before, "vulkan1.2")
    assert opcodes(run_passes(before, PASSES, "vulkan1.2"))["OpIEqual"] == 0
