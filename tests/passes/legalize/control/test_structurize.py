import random
import subprocess

import pytest

from spirvkit._internal.analysis.constructs import Constructs
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.passes.legalize.control.detect import unstructured_functions
from spirvkit.build import ModuleBuilder, array, u32
from support import snippets
from support.running import assert_same, run_compute, verdict
from support.tools import (
    case,
    compile_glsl,
    corpus,
    corpus_binary,
    opcodes,
    run_passes,
    spirv_as,
    spirv_dis,
    spirv_opt,
    transform,
    validate,
)
from testkit import random_graphs
from testkit.merges import without_merges
from testkit.random_graphs import LANES, SHAPES, random_graph, shader, shaped, short_walks, walk


def structurized(spirv, env="vulkan1.1"):
    return run_passes(spirv, env=env, level="O0")


def assert_walks(graph, spirv, rng, **options):
    seeds = short_walks(graph, rng, 16)
    assert run_compute(spirv, seeds, length=64, **options)[:16] == [walk(graph, seed)[1] for seed in seeds]


def check_random_graph(seed, api="vulkan", **options):
    rng = random.Random(seed)
    graph = random_graph(rng, rng.randint(3, 40), rng.choice([0, 0.15, 0.4]))
    spirv = run_passes(shader(graph, lanes=16, with_phis=seed % 2 == 0), **options)
    assert_walks(graph, spirv, rng, api=api)


def check_reconvergence(seed):
    rng = random.Random(seed)
    graph = random_graph(rng, rng.randint(5, 24), rng.choice([0, 0.3]))
    off_cycles = [node for node in range(len(graph)) if node not in random_graphs.reachable_from(graph, node)]
    counted = [node for node in off_cycles if rng.random() < 0.7]
    spirv = structurized(shader(graph, counted=counted, with_phis=True))
    for _ in range(3):
        seeds = short_walks(graph, rng, LANES)
        paths = [walk(graph, each)[0] for each in seeds]
        fewest = run_compute(spirv, seeds + [99] * len(graph))[LANES:]
        assert [fewest[node] for node in counted] == [
            sum(node in path for path in paths) or 99 for node in counted
        ]


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_give_the_answers_of_a_plain_walk(seed):
    check_random_graph(seed, level="O0")


@pytest.mark.parametrize("seed", range(100, 110))
def test_random_graphs_survive_the_optimizer(seed):
    check_random_graph(seed)


@pytest.mark.parametrize("seed", range(200, 210))
def test_random_graphs_run_on_webgpu(seed):
    check_random_graph(seed, "webgpu", level="O0", target_env="webgpu")


@pytest.mark.parametrize(
    "graph",
    [[[1, 2, 2, 2, 1], [2], []], [[1, 0], [2, 1], []]],
    ids=["a case shares the default's block", "a loop starts in the merge block of another"],
)
def test_shapes_that_naga_misreads(graph):
    spirv = run_passes(shader(graph, lanes=16), level="O0", target_env="webgpu")
    assert_walks(graph, spirv, random.Random(0), api="webgpu")


@pytest.mark.parametrize("seed", range(25))
def test_all_invocations_that_reach_a_block_run_it_together(seed):
    check_reconvergence(seed)


@pytest.mark.parametrize("shape", SHAPES)
def test_size_is_linear(shape):
    graph, plain = shaped(shape, 18, lanes=16)
    assert_walks(graph, structurized(plain), random.Random(0))
    _, plain = shaped(shape, 200)
    assert len(runs.optimize(plain, Options(level="O0")).data) < 2.5 * len(plain)


@pytest.mark.parametrize("seed", range(20))
def test_values_reach_the_many_exits_of_a_loop(seed):
    """Exits may be joins, lead on to each other, and hold loops of their own."""
    rng = random.Random(seed)
    count = 12
    graph = [[k + 1, *rng.sample(range(count + 1, 3 * count), rng.randint(1, 2))] for k in range(count)]
    graph += [[0], *([min(k + rng.randint(1, 9), 3 * count)] for k in range(count + 1, 3 * count)), []]
    for node in rng.sample(range(1, 3 * count), 4):
        graph[node].append(node - rng.randint(0, 1))
    plain = shader(graph, lanes=16, with_phis=True, counted=range(len(graph)))
    assert_walks(graph, structurized(plain), rng)


def test_a_call_that_never_returns_stays_in_its_loop():
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    panic = module.function("panic", [u32])
    panic.abort("%u", panic.parameters[0])
    f = module.compute("main")
    top = f.label()
    f.enter(top)
    for position in range(3):
        word = f.load(data[position])
        with f.when(word > 9):
            f.call(panic, word)
            f.unreachable()
        f.store(data[position], word + 1)
    with f.when(word < 5):
        f.branch(top)
    spirv = run_passes(module.to_bytes(), level="O0", abort_strategy="unreachable")
    assert opcodes(spirv)["OpPhi"] == 0
    assert run_compute(spirv)[:3] == [6, 6, 6]


def test_a_long_chain_of_else_if_does_not_nest_past_the_limit():
    count = 1100
    graph = [each for k in range(count) for each in ([2 * k + 1, 2 * k + 2], [2 * count])] + [[]]
    (function,) = read(transform(shader(graph), level="O0").data).functions
    depths = {None: 0}
    for construct in Constructs(function).all:
        depths[construct] = depths[construct.parent] + 1
    assert max(depths.values()) < 64


def test_loops_nested_past_the_limit_are_refused():
    with pytest.raises(UnsupportedError, match="nest more than 1023 deep"):
        transform(shaped("nested loops", 2060)[1], level="O0")


GLSL = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Io { uint d[]; };
shared uint total;
uint find(uint wanted) {
    for (uint i = 0; i < 4; i++)
        for (uint j = 0; j < 4; j++) {
            if (j == i) continue;
            if (d[4 + j] % 5 == wanted && i > 0) return i * 4 + j;
            if (d[4 + i] % 7 == 0) break;
        }
    return 99;
}
void main() {
    uint me = gl_LocalInvocationIndex, x = d[me];
    if (me == 0) total = 0;
    barrier();
    switch (x % 4) { case 0: x += 3; case 1: x *= 5; break; case 2: if (me > 1) break; x = find(me);
                     default: x++; }
    do { x = x / 2 + find(x % 5); } while (x % 3 == 0 && x > 300);
    atomicAdd(total, x);
    barrier();
    d[me] = total + x;
}"""


@pytest.mark.parametrize("flags", [(), ("-gVS",)])
@pytest.mark.parametrize("share_kept", [0, 0.5])
@pytest.mark.parametrize("in_ssa", [False, True])
def test_compiler_output_without_its_merges(flags, share_kept, in_ssa):
    original = compile_glsl(GLSL, flags=flags)
    original = spirv_opt(original, "--ssa-rewrite") if in_ssa else original
    rng = random.Random(1)
    assert_same(original, structurized(without_merges(original, lambda: rng.random() < share_kept)))


def test_ordinary_code_gets_its_own_shape_back():
    original = compile_glsl("""#version 450
        layout(binding = 0) buffer Io { uint d[]; };
        void main() {
            for (uint i = 0; i < d[0]; i++) { if (d[i] > 3) d[1]++; else d[2]++; }
            if (d[3] == 1) d[4] = 2;
        }""")
    before, after = opcodes(original), opcodes(structurized(without_merges(original)))
    for name in ("OpLoopMerge", "OpSelectionMerge", "OpBranchConditional", "OpPhi", "OpVariable"):
        assert after[name] == before[name]


def test_a_declared_loop_keeps_its_hint_and_what_is_inside_it():
    original = compile_glsl("""#version 450
        #extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_EXT_control_flow_attributes : require
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Io { uint d[]; };
        void main() {
            uint me = gl_LocalInvocationIndex;
            [[dont_unroll]] for (uint i = 0; i < 9; i++) if (i == d[me]) { d[me] = subgroupAdd(1); break; }
            if (me == 0) d[4] = 7;
        }""")
    kept = iter([True, False, False])
    spirv = structurized(without_merges(original, lambda: next(kept)))
    assert "DontUnroll" in spirv_dis(spirv)
    assert run_compute(spirv, [2, 5, 2, 2])[:5] == [3, 1, 3, 3, 7]


def test_a_pointer_is_computed_again_where_its_definition_no_longer_dominates():
    spirv = spirv_as("""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %words ArrayStride 4
        OpDecorate %Io Block
        OpMemberDecorate %Io 0 Offset 0
        OpDecorate %io DescriptorSet 0
        OpDecorate %io Binding 0
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %0u = OpConstant %uint 0
        %1u = OpConstant %uint 1
        %9u = OpConstant %uint 9
        %words = OpTypeRuntimeArray %uint
        %Io = OpTypeStruct %words
        %p_Io = OpTypePointer StorageBuffer %Io
        %p_word = OpTypePointer StorageBuffer %uint
        %io = OpVariable %p_Io StorageBuffer
        %main = OpFunction %void None %fn
        %entry = OpLabel
        OpBranch %top
        %top = OpLabel
        %i = OpPhi %uint %0u %entry %next %body
        %at_end = OpIEqual %bool %i %9u
        OpBranchConditional %at_end %missing %body
        %body = OpLabel
        %next = OpIAdd %uint %i %1u
        %slot = OpAccessChain %p_word %io %0u %next
        %word = OpLoad %uint %slot
        %is_nine = OpIEqual %bool %word %9u
        OpBranchConditional %is_nine %found %top
        %found = OpLabel
        %old = OpAtomicIAdd %uint %slot %1u %0u %word
        OpReturn
        %missing = OpLabel
        %first = OpAccessChain %p_word %io %0u %0u
        %was = OpAtomicIAdd %uint %first %1u %0u %i
        OpReturn
        OpFunctionEnd""")
    spirv = structurized(spirv)
    assert run_compute(spirv, [0, 1, 2, 9])[:4] == [0, 1, 2, 18]
    assert run_compute(spirv, [1])[0] == 10


def test_a_loop_left_from_inside_a_switch():
    given = case("cfg-loop-exit-from-inside-switch.spvasm")
    spirv = structurized(without_merges(given.spirv))
    assert run_compute(spirv, given.input)[: len(given.expect)] == given.expect


def test_a_labelled_break_in_a_function_that_has_all_its_merges():
    """As from a front end that structures its ifs and loops, but lets a branch leave several at once."""
    original = compile_glsl("""#version 450
        layout(binding = 0) buffer Io { uint d[]; };
        void main() {
            for (uint i = 0; i < 3; i++) {
                if (i > 0) {
                    for (uint j = 0; j < 3; j++) { if (j == 1) d[1]++; d[2]++; }
                    d[3]++;
                }
                d[4]++;
            }
        }""")
    for level, expected in enumerate([[1, 1, 0, 1], [2, 2, 0, 3], [2, 2, 2, 3], [2, 6, 2, 3]]):
        module = read(original)
        (function,) = module.functions
        headers = [each for each in function.blocks if each.merge is not None]
        headers[-1].targets[0].targets = [headers[level].merge]
        assert run_compute(structurized(write(module)))[1:5] == expected


def test_structured_functions_and_kernels_are_left_alone():
    kernel = """
        OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical32 OpenCL
        OpEntryPoint Kernel %main "main"
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %main = OpFunction %void None %fn
        %entry = OpLabel
        OpBranch %again
        %again = OpLabel
        OpBranch %again
        OpFunctionEnd"""
    for spirv in (compile_glsl(GLSL), spirv_as(kernel, "spv1.0")):
        assert [each["name"] for each in transform(spirv, level="O0").report.passes] == ["last-check"]


@pytest.mark.corpus
def test_no_valid_corpus_module_is_taken_for_unstructured():
    assert [
        path.name for path, env in corpus() if unstructured_functions(read(corpus_binary(path, env)))
    ] == []


@pytest.mark.corpus
def test_the_corpus_without_its_merges():
    modules = [(path, env) for path, env in corpus() if env.startswith("vulkan")]
    compared = 0
    for number, (path, env) in enumerate(modules):
        original = corpus_binary(path, env)
        stripped = without_merges(original)
        if stripped is not None:
            spirv = transform(stripped, level="O0").data
            validate(spirv, env)
            if number % 4 == 0:
                result = verdict(original, spirv)
                assert result.verdict != "different", f"{path.name}: {result}"
                compared += result.verdict == "same"
    assert compared >= 15


@pytest.mark.parametrize("seed", range(40))
def test_the_cases_of_a_switch_may_jump_anywhere_ahead(seed):
    rng = random.Random(seed)
    labels = [f"%n{n}" for n in range(5)] + ["%end"]
    default, *cases = [rng.choice(labels[:4] + labels[5:]) for _ in range(4)]
    following = [rng.choice([*labels[n + 1 :], "%end"]) for n in range(5)]
    listed = " ".join(f"{value} {label}" for value, label in enumerate(cases))
    blocks = [f"{labels[n]} = OpLabel OpStore %slot{n + 1} %u1 OpBranch {following[n]}" for n in range(5)]
    spirv = snippets.compute(
        f"OpSelectionMerge %end None OpSwitch %a {default} {listed} {' '.join(blocks)} %end = OpLabel"
    )
    is_valid = subprocess.run(["spirv-val", "-"], input=spirv, capture_output=True).returncode == 0
    assert bool(unstructured_functions(read(spirv))) != is_valid
    result = structurized(spirv)
    for value, label in enumerate([*cases, default]) if not is_valid else []:
        visited = [0] * 5
        while label != "%end":
            visited[labels.index(label)] = 1
            label = following[labels.index(label)]
        assert run_compute(result, [value])[1:6] == visited
