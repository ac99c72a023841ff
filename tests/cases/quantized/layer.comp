#version 450
// A layer of a network: relu(weights * inputs + biases), with 4-bit weights in blocks that share a scale.
// Everything lies behind addresses, and each subgroup makes one output.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 64) in;
struct Block { float16_t scale; uint8_t nibbles[16]; };  // 18 bytes, so every second one starts within a word
layout(buffer_reference, scalar, buffer_reference_align = 2) readonly buffer Row { Block blocks[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Layer {
    uint64_t weights;
    Floats biases;
    uint rows;
    uint blocks_in_row;
};
layout(push_constant) uniform Push { Layer layer; Floats inputs; Floats outputs; };

void main() {
    uint row = gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID;
    if (row >= layer.rows) return;
    Row weights = Row(layer.weights + row * layer.blocks_in_row * 18);
    float sum = 0;
    for (uint pair = gl_SubgroupInvocationID; pair < layer.blocks_in_row * 16; pair += gl_SubgroupSize) {
        uint both = weights.blocks[pair / 16].nibbles[pair % 16];
        vec2 values = (vec2(both & 15, both >> 4) - 8) * float(weights.blocks[pair / 16].scale);
        sum += dot(values, vec2(inputs.at[2 * pair], inputs.at[2 * pair + 1]));
    }
    sum = subgroupAdd(sum);
    if (subgroupElect()) outputs.at[row] = max(sum + layer.biases.at[row], 0);
}
