#version 450
#extension GL_GOOGLE_include_directive : require
#include "view.glsl"

layout(location = 0) in vec2 place;
layout(location = 0) out vec3 corner;

void main() {
    corner = vec3(place.x, height_at(place), place.y);
}
