"""The cases of tests/cases/legal that legalization is about."""

import re

import pytest

from spirvkit._internal.base.errors import UnsupportedError
from support.running import run_compute
from support.tools import CASES, case, compile_hlsl, opcodes, run_passes, spirv_as, spirv_dis, transform

CHOICES = [
    "hlsl-texture-chosen-by-branch.hlsl",
    "optional-reference.spvasm",
    "reference-chosen-by-branch.spvasm",
]
TEXTURE = "[[vk::binding(1)]] Texture2D<float> t; [[vk::binding(2)]] SamplerState s;\n"


@pytest.mark.parametrize("options", [{}, {"level": "Os"}, {"level": "O0", "target_env": "vulkan1.1"}])
@pytest.mark.parametrize("name", CHOICES)
def test_chosen_references_become_legal(name, options):
    spirv, env, words, expected = case(f"legal/{name}")
    assert run_compute(run_passes(spirv, env=env, **options), words)[: len(expected)] == expected


@pytest.mark.parametrize("name", CHOICES)
def test_without_a_level_or_target_what_is_illegal_is_a_warning(name):
    codes = {each.code for each in transform(case(f"legal/{name}").spirv, level="O0").report.diagnostics}
    assert codes & {"misplaced-pointer", "misplaced-handle", "call-not-inlinable"}


def test_a_texel_pointer_names_the_descriptor():
    text = spirv_dis(run_passes(case("legal/hlsl-atomic-on-local-image.spvasm").spirv))
    (image,) = re.findall(r"OpImageTexelPointer \S+ (\S+)", text)
    assert re.search(rf"{image} = OpVariable \S+ UniformConstant", text)


def test_interlocks_are_merged():
    found = opcodes(run_passes(case("legal/hlsl-interlock-around-each-access.spvasm").spirv))
    assert (found["OpBeginInvocationInterlockEXT"], found["OpEndInvocationInterlockEXT"]) == (1, 1)


def test_an_interlock_in_a_loop_moves_out_of_it():
    text = (CASES / "legal/hlsl-interlock-around-each-access.spvasm").read_text()
    text = text.replace("%zero =", "%bool = OpTypeBool\n%zero =").replace(
        "%new =", "OpBranch %loop\n%loop = OpLabel\n%new ="
    )
    loop = """%again = OpIEqual %bool %new %zero
        OpLoopMerge %done %loop None\nOpBranchConditional %again %loop %done\n%done = OpLabel\nOpReturn\n"""
    result = spirv_dis(run_passes(spirv_as(text.replace("OpReturn\n", loop))))
    order = re.findall(
        r"Op(Begin|End|LoopMerge|Store)", result.partition("OpLabel")[2].replace("FunctionEnd", "")
    )
    assert order == ["Begin", "Store", "LoopMerge", "End"]


def test_no_size_budget_keeps_offsets_from_becoming_constant():
    text = spirv_dis(run_passes(case("legal/hlsl-offset-in-wide-unrolled-filter.hlsl").spirv))
    assert text.count("OpImageSampleExplicitLod") == 2 * 15 * 15
    assert "|Offset" not in text


@pytest.mark.parametrize(
    "body",
    [
        "for (int x = -2; x <= 2; x++) { if (x == skip) continue; sum += TAP(x) * (x + 3); }",
        "for (int x = -2; x <= 2; x++) { sum += TAP(x); if (x > skip) break; sum *= 2; }",
        "int x = -2; do { sum += TAP(x); if (x == skip) { io[1] = 9; return; } } while (++x < 3); sum += x;",
        "for (int y = 0; y < 3; y++) for (int x = 0; x <= y; x++) { if (y == skip) break; sum += TAP(x); }",
        "int at[3] = {-1, 4, 2}; for (int i = 0; i < 3; i++) if (i != skip) sum += TAP(at[i]) * (i + 1);",
    ],
)
def test_loops_of_any_shape_unroll_for_their_offsets(body):
    def kernel(tap):
        return compile_hlsl(f"""{TEXTURE}[[vk::binding(0)]] RWStructuredBuffer<int> io;
            #define TAP(x) {tap}
            [numthreads(1, 1, 1)] void main() {{ int skip = io[0]; float sum = 0;
            {body} io[2] = sum * 8; }}""")

    legal, plain = run_passes(kernel("t.SampleLevel(s, 0.5, 0, int2(x, 0))")), run_passes(kernel("0.5"))
    for skip in (-1, 0, 1, 7):
        assert run_compute(legal, [skip]) == run_compute(plain, [skip])


def test_an_offset_that_only_the_data_knows_is_refused():
    source = TEXTURE + "float main(int2 at : AT) : SV_Target { return t.Sample(s, 0.5, at); }"
    with pytest.raises(UnsupportedError, match="texel offset is not a constant"):
        transform(compile_hlsl(source, "frag"), target_env="vulkan1.1")


def test_an_array_of_arrays_of_buffers_gets_one_dimension():
    spirv = compile_hlsl("""struct S { uint x; }; [[vk::binding(1)]] ConstantBuffer<S> cb[2][4];
        [[vk::binding(0)]] RWStructuredBuffer<uint> io;
        [numthreads(1, 1, 1)] void main() { io[0] = cb[1][2].x + cb[io[1]][3].x; }""")
    text = spirv_dis(run_passes(spirv))
    assert re.search(r"OpTypeArray \S+ %uint_8", text)
    assert re.search(r"OpAccessChain \S+ %cb\S* %u?int_6", text)
