"""The oracle of WGSL must be able to say no."""

import pytest

from support.dawn import assert_accepted, dawn, naga, run_compute

SUM = """
override size = 1u;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(2) @binding(1) var<uniform> step: u32;
@compute @workgroup_size(size) fn main(@builtin(local_invocation_index) i: u32) { data[i] += step; }
"""
PAIR = """
struct Between { @builtin(position) at: vec4f, @location(3) @interpolate(flat, either) kind: vec2<u32> }
struct Targets { @location(0) color: vec4f, @location(2) kind: i32, @builtin(frag_depth) depth: f32 }
@vertex fn vertex(@location(1) at: vec3f, @location(0) kind: vec2u) -> Between {
  return Between(vec4(at, 1), kind);
}
@fragment fn fragment(in: Between) -> Targets { return Targets(in.at, i32(in.kind.x), 0.5); }
@fragment fn plain() -> @location(1) vec4u { return vec4u(); }
"""


def test_a_dispatch_takes_buffers_and_overrides():
    options = {"length": 4, "buffers": {(2, 1): (10).to_bytes(4, "little")}, "constants": {"size": 3}}
    assert run_compute(SUM, [1, 2, 3, 4], **options) == [11, 12, 13, 4]


def test_render_pipelines_are_made_to_match():
    assert_accepted(PAIR)
    assert "location" in dawn().refusal(PAIR.replace("@location(1) at", "@location(20) at")).lower()


def test_limits_and_features_are_those_asked_for():
    assert "exceeds" in dawn().refusal(SUM, constants={"size": 512})
    limits = {"maxComputeWorkgroupSizeX": 512, "maxComputeInvocationsPerWorkgroup": 512}
    assert dawn().refusal(SUM, constants={"size": 512}, limits=limits) is None
    assert "f16" in dawn().refusal("enable f16;" + SUM)
    assert_accepted("enable f16;" + SUM, features=["shader-f16"])


@pytest.mark.parametrize("oracle", [dawn, naga])
def test_a_mistake_is_refused(oracle):
    assert "stride" in oracle().refusal(SUM.replace("+= step", "+= stride"))
