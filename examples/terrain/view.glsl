// What all stages share: the camera, and the height of the ground.

layout(push_constant) uniform View {
    vec3 eye;
    float heading;  // in radians
    vec2 screen;    // in pixels
    float edge;     // how many pixels long the edge of a triangle should be
};
layout(binding = 0) uniform sampler2D noise;  // random texels, repeating

const float ZOOM = 1.5, TILT = 0.3, NEAR = 0.1, FAR = 100.0;

float height_at(vec2 place) {
    float height = 0.0, scale = 4.0;
    vec2 size = textureSize(noise, 0);
    for (vec2 at = place * 0.2; scale > 0.1; at = mat2(1.6, 1.2, -1.2, 1.6) * at) {
        vec4 around = textureGather(noise, (floor(at) + 1.0) / size);  // A filter is too coarse for normals.
        vec2 share = smoothstep(0.0, 1.0, fract(at)), across = mix(around.wx, around.zy, share.x);
        height += scale * mix(across.x, across.y, share.y);
        scale *= 0.45;
    }
    return height;
}

vec4 on_screen(vec3 point) {
    vec3 ahead = vec3(sin(heading) * cos(TILT), -sin(TILT), cos(heading) * cos(TILT));
    vec3 right = vec3(cos(heading), 0.0, -sin(heading));
    vec3 seen = (point - eye) * mat3(right, cross(right, ahead), ahead);
    return vec4(seen.xy * ZOOM * vec2(screen.y / screen.x, 1.0), (seen.z - NEAR) * FAR / (FAR - NEAR), seen.z);
}
