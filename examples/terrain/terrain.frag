#version 450
#extension GL_GOOGLE_include_directive : require
#include "view.glsl"

layout(location = 0) in vec3 point;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 color;

const vec3 GRASS = vec3(0.25, 0.45, 0.15), ROCK = vec3(0.45, 0.38, 0.32), SKY = vec3(0.7, 0.8, 0.95);

void main() {
    vec3 up = normalize(normal);
    vec3 ground = mix(ROCK, mix(GRASS, vec3(1.0), smoothstep(4.4, 4.9, point.y)), smoothstep(0.65, 0.85, up.y));
    float light = 0.3 + 0.8 * max(dot(up, normalize(vec3(0.7, 0.6, 0.2))), 0.0);
    color = vec4(mix(ground * light, SKY, smoothstep(8.0, 42.0, distance(point, eye))), 1.0);
}
