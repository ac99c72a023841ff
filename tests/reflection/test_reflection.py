"""Reflection as objects, as tables and as JSON."""

import json

import pytest

from spirvkit._internal.cli import main
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.reflection.describe import reflect
from spirvkit._internal.reflection.records import ImageInfo
from support.tools import spirv_as, spirv_dis
from support.variants import kernel, shader

KERNEL = shader(
    "comp",
    """
    layout(local_size_x_id = 7, local_size_x = 8, local_size_y = 4) in;
    layout(constant_id = 2) const int count = 3;
    layout(constant_id = 5) const float limit = -1.0 / 0.0;
    struct Light { vec3 color; float range; };
    layout(set = 1, binding = 2) uniform Frame {
        layout(row_major) mat3x2 skew; Light lights[count + 1];
    } frame;
    layout(binding = 0) writeonly buffer Out { uint first; vec3 rest[]; } results;
    layout(binding = 1) uniform sampler2DArray unused[2][3];
    layout(push_constant) uniform Push { layout(offset = 16) double late; } push;
    """,
    "results.rest[0] = frame.lights[1].color * float(push.late) + limit;",
)
TABLES = """\
entry point main: compute, workgroup size 8 x 4 x 1

set 0 binding 0 results: storage-buffer, write, size 16
  offset  size  stride  name   type
  0       4             first  u32
  16            16      rest   array<vec3<f32>>

set 0 binding 1 unused: combined-image-sampler[6], 2d-array, float, unused

set 1 binding 2 frame: uniform-buffer, size 96
  offset  size  stride  name     type
  0       28    16      skew     mat3x2<f32>, row-major
  32      64    16      lights   array<Light, 4>
  32      12              color  vec3<f32>
  44      4               range  f32

push constants push, size 24
  offset  size  stride  name  type
  16      8             late  f64

specialization constants
  id  name   type  default
  2   count  i32   3
  5   limit  f32   -inf
  7          u32   8
"""


@pytest.fixture
def command(tmp_path, capsys):
    def run(spirv, *flags, status=0):
        (tmp_path / "in.spv").write_bytes(spirv)
        assert main(["reflect", str(tmp_path / "in.spv"), *flags]) == status
        return "".join(capsys.readouterr())

    return run


def test_tables(command):
    assert command(KERNEL()) == TABLES


def test_json_is_strict_and_versioned(command):
    document = json.loads(command(KERNEL(), "--json"), parse_constant=pytest.fail)
    assert document["version"] == 1
    assert document["entry_points"][0]["workgroup_size"] == [8, 4, 1]
    assert [each["name"] for each in document["entry_points"][0]["descriptors"]] == ["results", "frame"]
    lights = document["descriptors"][2]["type"]["members"][1]
    assert (lights["offset"], lights["type"]["stride"], lights["type"]["count"]) == (32, 16, 4)
    assert [each["default"] for each in document["spec_constants"]] == [3, "-inf", 8]


def test_what_addresses_lead_to_is_described(command):
    declarations = """
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; vec4 value; };
        layout(push_constant) uniform P { Node head; };
    """
    module = shader("comp", declarations, "head.next.value.x = 1.0;")()
    reflection = reflect(read(module))
    (head,) = reflection.push_constants[0].type.members
    following, value = reflection.pointees[head.type.pointee].members
    assert (following.type, value.offset) == (head.type, 16)
    assert "pointee Node, size 32" in command(module)


@pytest.mark.parametrize(("opcode", "count"), [("SMod", 12), ("SRem", 9)])
def test_a_size_may_come_from_the_remainder_of_a_negative_number(opcode, count):
    source = "layout(constant_id = 0) const int n = -7; layout(binding = 0) buffer B { int a[n % 3 + 10]; };"
    text = spirv_dis(kernel(source, "")()).replace("SMod", opcode)
    assert reflect(read(spirv_as(text))).descriptors[0].type.members[0].type.count == count


def test_names_cannot_steer_the_terminal(command):
    text = spirv_dis(KERNEL()).replace('"results"', '"\x1b[2J"').replace('"first"', '"a\nb"')
    output = command(spirv_as(text))
    assert "\\x1b[2J" in output
    assert "a\\nb" in output


def test_a_description_of_exponential_length_is_refused(command):
    structs = "struct S0 { float a, b; };" + "".join(f"struct S{n + 1} {{ S{n} a, b; }};" for n in range(3))
    text = spirv_dis(kernel(structs + "layout(binding = 0) buffer B { S3 s; };", "s.a.a.a.a = 1.0;")())
    doubling = "".join(f"%T{n + 1} = OpTypeStruct %T{n} %T{n}\n" for n in range(30))
    text = text.replace(
        "%B = OpTypeStruct %S3", f"%T0 = OpTypeStruct %float\n{doubling}%B = OpTypeStruct %S3 %T30"
    )
    assert "members to list" in command(spirv_as(text), status=1)


def test_block_members_count_their_locations_on():
    declarations = """
        layout(location = 1, component = 2) in ivec2 packed;
        layout(location = 2) out Varyings { mat2 m; dvec3 wide; float last; } o;
    """
    (entry,) = reflect(
        read(shader("vert", declarations, "o.last = packed.x + gl_VertexIndex;")())
    ).entry_points
    assert (entry.stage, entry.workgroup_size) == ("vertex", None)
    assert [(each.location, each.component, each.builtin) for each in entry.inputs] == [
        (1, 2, None),
        (None, 0, "VertexIndex"),
    ]
    assert [(each.name, each.location) for each in entry.outputs] == [
        ("o.m", 2),
        ("o.wide", 4),
        ("o.last", 6),
    ]


@pytest.mark.parametrize(
    ("declaration", "kind", "access", "image"),
    [
        (") uniform sampler", "sampler", "read", None),
        (") uniform utexture2DMS", "sampled-image", "read", ImageInfo("2d", "uint", "Unknown", True)),
        (", r32i) readonly uniform iimage3D", "storage-image", "read", ImageInfo("3d", "int", "R32i", False)),
        (
            ") uniform samplerBuffer",
            "uniform-texel-buffer",
            "read",
            ImageInfo("buffer", "float", "Unknown", False),
        ),
        (
            ", r8) uniform imageBuffer",
            "storage-texel-buffer",
            "read-write",
            ImageInfo("buffer", "float", "R8", False),
        ),
        (") readonly buffer B { int i; }", "storage-buffer", "read", None),
    ],
)
def test_descriptor_kinds(declaration, kind, access, image):
    (descriptor,) = reflect(read(kernel(f"layout(binding = 4{declaration} r;", "")())).descriptors
    assert (descriptor.kind, descriptor.access, descriptor.image) == (kind, access, image)
