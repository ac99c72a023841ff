// lighting.spvasm is this shader, compiled: glslang -V lighting.frag && spirvkit dis frag.spv
#version 450

struct Light {
    vec3 position;
    float radius;
    vec3 colour;
};

layout(binding = 0) uniform Scene {
    mat4 view;
    vec3 eye;
    Light lights[4];
};
layout(binding = 1) uniform sampler2D albedo;
layout(binding = 2) uniform sampler2D detail;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 colour;

float falloff(float distance, float radius) {
    if (distance >= radius) return 0.0;
    float rest = 1.0 - distance / radius;
    return rest * rest;
}

vec3 shade(Light light, vec3 base, vec3 n) {
    vec3 towards = light.position - position;
    vec3 halfway = normalize(normalize(towards) + normalize(eye - position));
    float diffuse = max(dot(n, normalize(towards)), 0.0);
    float specular = pow(max(dot(n, halfway), 0.0), 32.0);
    return (base * diffuse + specular) * light.colour * falloff(length(towards), light.radius);
}

void main() {
    bool detailed = false;
    vec3 base = texture(albedo, uv).rgb;
    if (detailed) base *= texture(detail, uv * 8.0).rgb;
    vec3 sum = base * 0.05;
    for (int i = 0; i < 4; i++) sum += shade(lights[i], base, normalize(normal));
    colour = vec4(sqrt(sum), 1.0);
}
