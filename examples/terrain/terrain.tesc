#version 450
#extension GL_GOOGLE_include_directive : require
#include "view.glsl"

layout(vertices = 4) out;
layout(location = 0) in vec3 corner[];
layout(location = 0) out vec2 place[];

// It depends only on the two ends, so neighbours agree.
float level_between(vec3 a, vec3 b) {
    return distance(a, b) / distance((a + b) / 2.0, eye) * ZOOM * screen.y / 2.0 / edge;
}

void main() {
    place[gl_InvocationID] = corner[gl_InvocationID].xz;
    if (gl_InvocationID != 0) return;
    vec4 centre = on_screen((corner[0] + corner[3]) / 2.0);
    float shown = max(abs(centre.x), abs(centre.y)) < centre.w + 4.0 ? 1.0 : 0.0;
    gl_TessLevelOuter[0] = shown * level_between(corner[0], corner[2]);
    gl_TessLevelOuter[1] = level_between(corner[0], corner[1]);
    gl_TessLevelOuter[2] = level_between(corner[1], corner[3]);
    gl_TessLevelOuter[3] = level_between(corner[2], corner[3]);
    gl_TessLevelInner[0] = max(gl_TessLevelOuter[1], gl_TessLevelOuter[3]);
    gl_TessLevelInner[1] = max(gl_TessLevelOuter[0], gl_TessLevelOuter[2]);
}
