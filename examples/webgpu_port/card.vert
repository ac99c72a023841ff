#version 450

layout(push_constant) uniform Push {
    mat2 turn;
    vec4 tint;
};
layout(location = 0) out vec2 uv;

void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4(turn * (uv * 2.0 - 1.0), 0.0, 1.0);
    gl_PointSize = 1.0;
}
