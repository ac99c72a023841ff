"""Task and mesh shaders."""

import struct

from support.scenes import SIZE, assert_same_picture, built, shaders, words
from testkit.scenes.description import Buffer, Call, Image, Pipeline, Render, Scene
from testkit.scenes.drawing import in_dawn, on_vulkan

PAYLOAD = """
struct Payload { uint count; vec2 corner; uvec2 cells[16]; mat2 turn; };
taskPayloadSharedEXT Payload payload;
layout(push_constant) uniform Push { float shift; };
"""
# It keeps some of its cells, and a few workgroups start nothing.
TASK = f"""{PAYLOAD}
layout(local_size_x = 4, local_size_y = 4) in;
void start(uint rows) {{ EmitMeshTasksEXT(payload.count, rows, 1); }}
void main() {{
    if (gl_LocalInvocationIndex == 0) payload.count = 0;
    barrier();
    uvec3 id = gl_GlobalInvocationID;
    if ((id.x * 3 + id.y + id.z) % 4 != 0)
        payload.cells[atomicAdd(payload.count, 1)] = gl_LocalInvocationID.xy;
    payload.corner = vec2(gl_WorkGroupID.xy) / gl_NumWorkGroups.xy * 2 - 1 + shift + gl_DrawID * 0.03;
    payload.turn = mat2(1, gl_WorkGroupID.z * 0.2, 0, 1) / gl_NumWorkGroups.x * 0.5;
    barrier();
    if ((gl_WorkGroupID.x + gl_WorkGroupID.y) % 5 == 4) start(0);
    start(2);
}}"""
FAN = f"""{PAYLOAD}
layout(local_size_x = 4) in;
layout(triangles, max_vertices = 10, max_primitives = 9) out;
layout(location = 0) out vec3 tint[];
layout(location = 1) perprimitiveEXT out Facet {{ float shade; }} facets[];
shared vec2 centre;
void main() {{
    uvec2 cell = payload.cells[gl_WorkGroupID.x];
    if (gl_LocalInvocationIndex == 3) centre = vec2(cell) + vec2(0.5, 0.25 + 0.5 * gl_WorkGroupID.y);
    barrier();
    uint sides = 4 + (cell.x + cell.y) % 5;
    SetMeshOutputsEXT(sides + 1, sides);
    for (uint i = gl_LocalInvocationID.x; i <= sides; i += 4) {{
        vec2 spoke = i == sides ? vec2(0) : vec2(cos(6.283 * i / sides), sin(6.283 * i / sides));
        vec2 at = payload.corner + payload.turn * (centre + spoke * 0.25);
        gl_MeshVerticesEXT[i].gl_Position = vec4(at, 0.5, 1);
        tint[i] = vec3(spoke * 0.5 + 0.5, gl_NumWorkGroups.x / 16.0);
        if (i == sides) continue;
        gl_PrimitiveTriangleIndicesEXT[i] = uvec3(sides, i, (i + 1) % sides);
        facets[i].shade = i / 8.0;
        gl_MeshPrimitivesEXT[i].gl_PrimitiveID = int(cell.x + i);
        if ((i + cell.y) % 6 == 0) gl_MeshPrimitivesEXT[i].gl_CullPrimitiveEXT = true;
        else gl_MeshPrimitivesEXT[i].gl_CullPrimitiveEXT = false; // lavapipe cannot store a computed one
    }}
}}"""
FACETS = """
layout(location = 0) in vec3 tint;
layout(location = 1) perprimitiveEXT in Facet { float shade; } facet;
layout(location = 0) out vec4 seen;
void main() { seen = vec4(mix(tint, vec3(facet.shade, gl_PrimitiveID / 12.0, 1), 0.5), 1) * 0.8; }"""

STARS = """
layout(local_size_x = 8) in;
layout(%s, max_vertices = 8, max_primitives = 8) out;
layout(location = 0) out vec3 tint[];
void main() {
    uint i = gl_LocalInvocationIndex;
    SetMeshOutputsEXT(8, 8 - gl_WorkGroupID.y %% 3);
    vec2 at = (gl_WorkGroupID.xy + 0.5 + 0.45 * vec2(cos(i * 0.8), sin(i * 0.8))) / gl_NumWorkGroups.xy;
    gl_MeshVerticesEXT[i].gl_Position = vec4(at * 2 - 1, 0.5, 1);
    tint[i] = vec3(at, gl_GlobalInvocationID.x / 50.0);
    if (i < 8 - gl_WorkGroupID.y %% 3) { %s }
}"""
LINES = STARS % ("lines", "gl_PrimitiveLineIndicesEXT[i] = uvec2(i, (i + 3) % 8);")
SPRITES = STARS % (
    "points",
    "gl_PrimitivePointIndicesEXT[i] = i; gl_MeshVerticesEXT[i].gl_PointSize = 3 + i;",
)
TINTED = "layout(location = 0) in vec3 tint; layout(location = 0) out vec4 seen; void main() { seen = %s; }"


def test_tasks_start_meshes_that_read_their_payload_and_cull(tmp_path):
    fans = Pipeline("fans", shaders(task=TASK, mesh=FAN, frag=FACETS), blends=True)
    commands = Buffer(words([9, 2, 2, 1, 0, 1, 3, 1, 0]))
    calls = [
        Call(fans, "drawMeshTasks", (4, 3, 2), push=struct.pack("f", 0)),
        Call(fans, "drawMeshTasksIndirect", (commands, 4, 2, 16), push=struct.pack("f", 0.1)),
    ]
    scene = Scene([Render(calls, Image(SIZE))])
    assert_same_picture(in_dawn(scene, built(scene, tmp_path)), on_vulkan(scene))


def test_meshes_without_tasks_draw_lines_and_sprites(tmp_path):
    lines = Pipeline("lines", shaders(mesh=LINES, frag=TINTED % "vec4(tint, 1)"))
    sprites = Pipeline("sprites", shaders(mesh=SPRITES, frag=TINTED % "vec4(tint.xy * gl_PointCoord, 1, 1)"))
    calls = [Call(lines, "drawMeshTasks", (6, 5, 1)), Call(sprites, "drawMeshTasks", (7, 6, 1))]
    scene = Scene([Render(calls, Image(SIZE))])
    assert_same_picture(in_dawn(scene, built(scene, tmp_path, sprites="points = true")), on_vulkan(scene))
