#version 450
// A matrix of signed bytes, in blocks that share a scale, times a vector. Each workgroup makes one row.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
struct Block { float16_t scale; int8_t weights[32]; };
layout(binding = 0) readonly buffer Matrix { Block blocks[]; };
layout(binding = 1) readonly buffer Vector { vec4 vector[]; };
layout(binding = 2) writeonly buffer Product { float product[]; };
shared float sums[64];

void main() {
    uint id = gl_LocalInvocationID.x, quads = vector.length(), first = gl_WorkGroupID.x * (quads / 8);
    float sum = 0;
    for (uint quad = id; quad < quads; quad += 64) {
        uint block = first + quad / 8, at = quad % 8 * 4;
        vec4 weights = vec4(blocks[block].weights[at], blocks[block].weights[at + 1],
                            blocks[block].weights[at + 2], blocks[block].weights[at + 3]);
        sum += float(blocks[block].scale) * dot(weights, vector[quad]);
    }
    sums[id] = sum;
    for (uint step = 32; step > 0; step /= 2) {
        barrier();
        if (id < step) sums[id] += sums[id + step];
    }
    if (id == 0) product[gl_WorkGroupID.x] = sums[0];
}
