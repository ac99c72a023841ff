#version 450
#extension GL_GOOGLE_include_directive : require
#include "view.glsl"

layout(quads, fractional_even_spacing) in;
layout(location = 0) in vec2 place[];
layout(location = 0) out vec3 point;
layout(location = 1) out vec3 normal;

void main() {
    vec2 at = mix(place[0], place[3], gl_TessCoord.xy);
    point = vec3(at.x, height_at(at), at.y);
    normal = vec3(point.y - height_at(at + vec2(0.1, 0.0)), 0.1, point.y - height_at(at + vec2(0.0, 0.1)));
    gl_Position = on_screen(point);
}
