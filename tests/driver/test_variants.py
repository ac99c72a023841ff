"""Variants of one module, chosen ids frozen, and constants given as bytes."""

import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

import spirvkit
from spirvkit import Options, optimize, optimize_many, spec_constants_from
from spirvkit._internal.passes.registry import PASSES
from support import command
from support.running import assert_same, run_compute, verdict
from support.tools import compile_glsl, opcodes, spirv_dis, validate

KERNEL = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(constant_id = 0) const uint count = 2;
layout(constant_id = 1) const bool doubles = false;
layout(constant_id = 3) const float scale = 1.0;
layout(constant_id = 4) const int bias = 0;
layout(binding = 0) buffer B { uint data[]; };
layout(binding = 1) uniform sampler2D unused;
layout(push_constant) uniform P { uint unread; };
void main() {
    uint parts[count + 1], sum = 0u * unread;
    [[unroll]] for (uint i = 0; i <= count; i++) parts[i] = data[i];
    [[unroll]] for (uint i = 0; i <= count; i++) sum += parts[i];
    data[0] = uint(float(doubles ? 2 * sum : sum) * scale) + bias;
}
"""
WORDS = [1, 2, 3, 4, 5, 6]


@pytest.fixture(scope="module")
def kernel():
    return compile_glsl(KERNEL)


def frozen(count, **more):
    return Options(spec_constants={0: count, 1: count % 2 == 1}, freeze_spec_constants=True, **more)


def ids_of(spirv):
    return [each.id for each in spirvkit.reflect(spirv).spec_constants]


def test_each_variant_computes_with_its_own_constants(kernel):
    results = optimize_many([kernel] * 3, [frozen(count) for count in (1, 2, 3)], jobs=1)
    for each in results:
        validate(each.data)
        assert ids_of(each.data) == [] and "OpLoopMerge" not in opcodes(each.data)
        assert each.report.input_bytes == len(kernel)
    assert [run_compute(each.data, WORDS)[0] for each in results] == [6, 6, 20]


def test_the_shared_work_is_done_once(kernel, monkeypatch):
    changes, action = [], PASSES["strip-debug"].load()

    def noting(*given):
        changes.append(action(*given))
        return changes[-1]

    monkeypatch.setattr(PASSES["strip-debug"], "action", noting)
    optimize_many([kernel] * 5, [frozen(count, strip_debug=True) for count in range(5)], jobs=1)
    assert changes.count(True) == 1


def test_a_result_depends_neither_on_the_jobs_nor_on_the_others(kernel):
    options = [frozen(1), frozen(2, level="Os"), Options(), frozen(3, emit="assembly"), frozen(4)]
    apart = [optimize_many([kernel], [each], jobs=1)[0].data for each in options]
    with ThreadPoolExecutor(2) as executor:
        for how in ({"jobs": 1}, {"jobs": 2}, {"executor": executor}):
            assert [each.data for each in optimize_many([kernel] * 5, options, **how)] == apart
    assert apart[2] == optimize(kernel).data


@pytest.mark.parametrize(
    "more", [{}, {"level": "Os"}, {"robust_access": True}, {"target_env": "vulkan1.0"}, {"verify": True}]
)
def test_a_variant_behaves_as_the_module_optimized_alone(kernel, more):
    for options in (frozen(3, **more), Options(spec_constants={0: 3}, **more)):
        (variant,), alone = optimize_many([kernel], [options]), optimize(kernel, options)
        assert_same(alone.data, variant.data)
        assert ids_of(variant.data) == ids_of(alone.data)
        assert variant.report.removed_resources == alone.report.removed_resources != []


def test_bounds_are_checked_once(kernel):
    options = frozen(3, check_bounds=True, abort_strategy="buffer", abort_binding=(0, 5))
    (variant,), alone = optimize_many([kernel], [options]), optimize(kernel, options)
    assert variant.report.aborts == alone.report.aborts is not None
    assert_same(alone.data, variant.data)


def test_a_large_hinted_loop_keeps_its_hint_unless_passes_are_named():
    steps = "".join(f"data[{n} + i] ^= data[i] * {n + 3};" for n in range(12))
    source = KERNEL.replace("sum += parts[i];", f"{{ {steps} }}")
    shared, alone = optimize_many([compile_glsl(source)] * 2, [frozen(5), frozen(5, passes=["O"])], jobs=1)
    assert " Unroll" in spirv_dis(shared.data) and "OpLoopMerge" not in opcodes(alone.data)
    assert_same(alone.data, shared.data)


def test_a_refusal_is_that_of_the_module_alone_and_stops_no_other(kernel):
    empty = Options(spec_constants={0: -1 % 2**32}, freeze_spec_constants=True)
    refused, junk, good = optimize_many([kernel, b"junk", kernel], [empty, frozen(1), frozen(1)], jobs=1)
    with pytest.raises(spirvkit.UnsupportedError) as alone:
        optimize(kernel, empty)
    assert str(refused) == str(alone.value)
    assert isinstance(junk, spirvkit.InvalidModuleError) and isinstance(good, spirvkit.Result)


def test_there_must_be_options_for_each_source(kernel):
    with pytest.raises(spirvkit.UsageError, match="1 sets of options for 2 modules"):
        optimize_many([kernel] * 2, [Options()])
    with pytest.raises(spirvkit.UsageError, match=r"options\[0\]"):
        optimize_many([kernel], [{"level": "O"}])


def test_a_manifest_makes_the_same_variants_and_keeps_the_push_range(kernel, tmp_path):
    (tmp_path / "in.spv").write_bytes(kernel)
    tables = [
        f'[[pipeline]]\nname = "{count}"\nstages = ["in.spv"]\noutputs = ["{count}.spv"]\n'
        f"spec_constants = {{ 0 = {count} }}\nfreeze_spec_constants = [0, 3]\n"
        for count in (1, 2)
    ]
    (tmp_path / "all.toml").write_text("".join(tables))
    (result,) = spirvkit.build_manifest(tmp_path / "all.toml", jobs=1)["2"]
    options = Options(spec_constants={0: 2}, freeze_spec_constants=[3, 0])
    assert result.data == optimize_many([kernel], [options])[0].data and ids_of(result.data) == [1, 4]
    assert "PushConstant" not in spirv_dis(result.data)
    assert result.report.vulkan == spirvkit.optimize_pipeline([kernel], options)[0].report.vulkan
    assert result.report.vulkan["pushConstantRanges"] == [{"stageFlags": 32, "offset": 0, "size": 4}]


def test_only_the_chosen_ids_are_frozen(kernel):
    result = optimize(kernel, Options(freeze_spec_constants=[0, 3, 9], preserve_spec_constants=True))
    validate(result.data)
    assert ids_of(result.data) == [1, 4]
    assert [each.code for each in result.report.diagnostics] == ["no-such-spec-constant"]
    assert Options(freeze_spec_constants=[]) == Options()


def test_verify_varies_the_ids_that_are_not_frozen(kernel):
    result = optimize(kernel, Options(freeze_spec_constants=[0, 3], verify=True)).data
    assert_same(kernel, result, freeze_spec_constants=[0, 3])
    wrong = optimize(kernel, Options(freeze_spec_constants=[0, 1, 3])).data
    assert verdict(kernel, wrong, freeze_spec_constants=[0, 3]).verdict == "different"


def test_the_commands_take_ids_beside_the_plain_switch(kernel, tmp_path):
    before, after = tmp_path / "in.spv", tmp_path / "out.spv"
    before.write_bytes(kernel)
    assert ids_of(command.spirvkit("opt", "--freeze-spec-const", before, "-o", "-").out) == []
    command.spirvkit("opt", "--freeze-spec-id", "0,3", before, "--freeze-spec-id=4", "-o", after)
    assert ids_of(after.read_bytes()) == [1]
    assert command.spirvkit("verify", "--freeze-spec-id", "0,3,4", before, after).status == 0
    assert "expected a number" in command.only_error(command.spirvkit("opt", "--freeze-spec-id", before), 2)


def test_constants_may_be_the_bytes_of_a_specialization_info(kernel):
    data = struct.pack("<fiII", 2.5, -2, 1, 3)
    values = spec_constants_from(data, [(3, 0, 4), (4, 4, 4), (1, 8, 4), (0, 12, 4)])
    result = optimize(kernel, Options(spec_constants=values, verify=True))
    assert result.data == optimize(kernel, Options(spec_constants={0: 3, 1: True, 3: 2.5, 4: -2})).data
    assert result.report.verification["verdict"] == "same"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([(0, 6, 4)], "outside the 8 bytes"),
        ([(0, -4, 4)], "outside"),
        ([(0, 0, 3)], "has 3 bytes"),
        ([(0, 0, 4), (0, 4, 4)], "two entries"),
        ([(0, 0, 8)], "does not fit"),
        ([(1, 0, 1)], "does not fit"),
    ],
)
def test_entries_that_do_not_fit_are_refused(kernel, entries, message):
    with pytest.raises(spirvkit.Error, match=message):
        optimize(kernel, Options(spec_constants=spec_constants_from(bytes(8), entries)))
