#version 450

layout(push_constant) uniform Push {
    mat2 turn;
    vec4 tint;
};
layout(set = 0, binding = 0) uniform sampler2D pattern;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec3 color;

void main() {
    color = mix(texture(pattern, uv).rgb, tint.rgb, tint.a * uv.x);
}
