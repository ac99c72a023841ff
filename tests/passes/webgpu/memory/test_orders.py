"""Fences, barriers and ordered atomics keep the order that an invocation could notice, or are refused."""

import pytest

from support import dawn
from support.exact import exact_case, refused_for
from support.webgpu import BUFFER, glsl
from support.wgsl import assert_runs_alike, to_wgsl

EXTENSIONS = ("GL_KHR_memory_scope_semantics", "GL_KHR_shader_subgroup_basic")
LAST_READS = "if (atomicAdd(done, 1u) == 7u) data[0] = part[0];"
ORDERED = "gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease"


def kernel(body, qualifier=""):
    return glsl(
        "comp",
        f"""layout(local_size_x = 8) in; {BUFFER}
        layout(binding = 1) {qualifier} buffer Work {{ uint done; uint part[]; }};
        shared uint cell[8], count;
        void main() {{ uint i = gl_LocalInvocationIndex; {body} }}""",
        extensions=EXTENSIONS,
    )


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("fence-dropped.comp", "fence"),
        ("image-fence-dropped-silently.comp", "fence"),
        ("message-passing.comp", "atomic-order-dropped"),
    ],
)
def test_an_order_between_workgroups_is_refused_unless_allowed(name, code):
    spirv = exact_case(name).spirv
    assert refused_for(spirv) == [code]
    assert "atomic" in to_wgsl(spirv, allow=[code])


@pytest.mark.parametrize(
    ("body", "qualifier", "codes"),
    [
        (f"part[i] = 1u; memoryBarrierBuffer(); barrier(); {LAST_READS}", "coherent", ["fence-narrowed"]),
        (f"part[i] = 1u; memoryBarrierBuffer(); barrier(); {LAST_READS}", "", []),
        (f"part[i] = 1u; groupMemoryBarrier(); barrier(); {LAST_READS}", "coherent", []),
        (f"part[i] = 1u; memoryBarrierBuffer(); {LAST_READS}", "coherent", ["fence"]),
        ("part[i] = 1u; memoryBarrierBuffer(); barrier(); atomicAdd(done, 1u);", "coherent", []),
        (
            "part[i] = 1u; memoryBarrierBuffer(); if (done > 0) data[i] = part[9]; done = 1;",
            "coherent",
            ["fence"],
        ),
        ("part[i] = 1u; memoryBarrier(); barrier(); data[i] = atomicAdd(count, 1u);", "coherent", []),
        ("atomicAdd(part[0], 1u); memoryBarrierBuffer(); atomicAdd(done, 1u);", "coherent", []),
        (
            "atomicAdd(part[0], 1u); memoryBarrierBuffer();"
            "if (atomicAdd(done, 1u) == 7u) atomicAdd(data[0], atomicOr(part[0], 0u));",
            "",
            ["fence-dropped"],
        ),
        (
            "barrier(); if (i < 4) { cell[i] = i; memoryBarrierShared(); data[i] = cell[i ^ 1]; }",
            "",
            ["fence"],
        ),
        ("if (i < 4) { cell[i] = i; subgroupBarrier(); data[i] = cell[i ^ 1]; }", "", ["barrier"]),
        ("if (i < 4) { cell[i] = i; memoryBarrierShared(); } barrier(); data[i] = cell[i & 3];", "", []),
        (f"cell[atomicAdd(count, 1u, {ORDERED})] = i; barrier(); data[i] = cell[i];", "", []),
        (
            f"cell[i] = i; if (atomicAdd(count, 1u, {ORDERED}) == 7u) data[0] = cell[0];",
            "",
            ["atomic-order-dropped"],
        ),
    ],
)
def test_only_an_order_that_can_be_noticed_is_refused(body, qualifier, codes):
    assert refused_for(kernel(body, qualifier)) == codes


def test_a_fence_apart_from_its_barrier_joins_it():
    body = "if (i > 3) { data[i] = 1u; memoryBarrierBuffer(); } barrier(); part[i] = data[7 - i];"
    assert "storageBarrier()" in to_wgsl(kernel(body))


@pytest.mark.parametrize(
    ("name", "barrier"),
    [
        ("image-as-buffer-loses-barrier.comp", "storageBarrier()"),
        ("image-fence-lost-between-two-writes.comp", "textureBarrier()"),
    ],
)
def test_the_order_of_an_image_is_kept_wherever_it_lives(name, barrier):
    assert barrier in to_wgsl(exact_case(name).spirv)


@pytest.mark.parametrize("level", ["O0", "O"])
def test_a_subgroup_barrier_that_all_reach_becomes_one_for_the_workgroup(level):
    spirv, _, words, expected = exact_case("wgsl-subgroup-barrier-in-uniform-code.comp")
    text = to_wgsl(spirv, level)
    assert "workgroupBarrier()" in text and dawn.run_compute(text, words) == expected


def test_a_lone_fence_that_all_reach_becomes_a_barrier():
    text = to_wgsl(kernel("data[i] = i + 1; memoryBarrierBuffer(); data[8 + i] = data[i ^ 1];"))
    assert "storageBarrier()" in text and dawn.run_compute(text)[8:] == [2, 1, 4, 3, 6, 5, 8, 7]


@pytest.mark.parametrize("level", ["O0", "O"])
def test_a_wait_on_a_volatile_load_stays_and_reads_anew(level):
    text = to_wgsl(exact_case("volatile-wait-deleted.comp").spirv, level)
    assert "while atomicLoad(" in text and dawn.run_compute(text, groups=(2, 1, 1))[:2] == [1, 1]


def test_the_barrier_repair_needs_no_memory_beyond_the_limit():
    spirv = exact_case("barrier-repair-passes-the-limit.comp").spirv
    assert refused_for(spirv) == []
    dawn.assert_accepted(to_wgsl(spirv))


@pytest.mark.parametrize("held", ["uint", "float", "int"])
def test_a_word_that_the_repair_borrows_is_given_back(held):
    source = f"""layout(local_size_x = 8) in; {BUFFER} shared {held} tile[4096];
        void main() {{
            uint i = gl_LocalInvocationIndex;
            tile[i] = {held}(i + 5);
            for (uint k = 0; k < data[15]; k++)
                {{ barrier(); {held} t = tile[(i + 1) % 8]; barrier(); tile[i] += t; }}
            data[i] = uint(tile[i]);
        }}"""
    text = assert_runs_alike(glsl("comp", source), [0] * 15 + [3])
    assert text.count("var<workgroup>") == 1 and "atomicStore(&tile[0]" in text
