"""The oracle of WGSL must be able to say no."""

import struct

import pytest

from support.dawn import FULL_SCREEN, RefusedError, assert_accepted, dawn, draw, naga, run_compute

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


def test_a_toggle_reaches_dawn():
    unsafe = "enable chromium_disable_uniformity_analysis;" + SUM
    assert "chromium" in dawn().refusal(unsafe)
    assert dawn(["enable-dawn-features=allow_unsafe_apis"]).refusal(unsafe) is None


def test_a_draw_gives_pixels_and_buffers():
    fragment = """
    @group(1) @binding(2) var<storage, read_write> count: atomic<u32>;
    @group(0) @binding(0) var<uniform> blue: f32;
    @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
      atomicAdd(&count, 1);
      return vec4f(floor(at.xy), blue, 1);
    }"""
    pixels, buffers = draw(FULL_SCREEN, fragment, {(0, 0): struct.pack("f", 7)}, size=(3, 2))
    assert pixels == [[(x, y, 7, 1) for x in range(3)] for y in range(2)]
    assert buffers[1, 2][:4] == struct.pack("I", 6)


def test_a_draw_starts_at_its_first_vertex_and_instance():
    both = """
    struct Between { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
    @vertex fn vertex(@builtin(vertex_index) v: u32, @builtin(instance_index) i: u32, @location(0) x: f32)
      -> Between { return Between(vec4f(x, 0, 0, 1), 100 * i + v); }
    @fragment fn fragment(in: Between) -> @location(0) u32 { return in.value; }"""
    layout = {"arrayStride": 4, "attributes": [{"shaderLocation": 0, "offset": 0, "format": "float32"}]}
    places = [(layout, struct.pack("3f", -0.75, -0.25, 0.75))]
    counts = {"vertices": 2, "first_vertex": 1, "instances": 2, "first_instance": 5}
    target = {"size": (4, 1), "format": "r32uint", "clear": (9, 0, 0, 0)}
    drawing = draw(both, both, topology="point-list", vertex_buffers=places, **counts, **target)
    assert drawing.pixels == [[9, 601, 9, 602]]


def test_each_sample_is_given_back():
    fragment = "@fragment fn main(@builtin(sample_index) s: u32) -> @location(0) u32 { return s + 1; }"
    assert draw(FULL_SCREEN, fragment, size=(2, 1), format="r16uint", samples=4).pixels == [
        [[1, 2, 3, 4]] * 2
    ]
    with pytest.raises(RefusedError, match="multisampl"):
        draw(FULL_SCREEN, fragment, format="r32uint", samples=4)


def test_a_hung_server_is_replaced():
    slow = """@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
      var value = at;
      for (var i = 0; i < 60000; i++) { value = sin(value) + at; }
      return value;
    }"""
    with pytest.raises(RefusedError, match="hung"):
        draw(FULL_SCREEN, slow, size=(256, 256), instances=1000, timeout=0.5)
    assert dawn().refusal(SUM) is None
