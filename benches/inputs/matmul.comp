// The source of matmul.comp.spv: glslangValidator -V --target-env vulkan1.1
// A tiled product of quantised weights and activations, written as inference kernels are: narrow storage, tile sizes that
// are specialisation constants, unrolled nests of loops, and subgroup reductions.
#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint ROWS = 64;
layout(constant_id = 2) const uint COLUMNS = 64;
layout(constant_id = 3) const uint OWN_ROWS = 4;
layout(constant_id = 4) const uint OWN_COLUMNS = 4;
layout(constant_id = 5) const uint FORMAT = 0;
layout(constant_id = 6) const uint ACTIVATION = 0;
layout(constant_id = 7) const bool NORMALISES = true;
const uint DEPTH = 32, PITCH = DEPTH / 4 + 1;

struct Nibbles { float16_t scale, least; uint8_t values[16]; };
struct Fives { float16_t scale; uint16_t high[2]; uint8_t low[16]; };
struct Bytes { float16_t scale; int8_t values[32]; };
struct Grouped { float16_t scale, least; uint8_t groups[12], values[128]; };
struct Sixes { uint8_t low[128], high[64]; int8_t groups[16]; float16_t scale; };
layout(binding = 0) readonly buffer A0 { Nibbles nibbles[]; };
layout(binding = 0) readonly buffer A1 { Fives fives[]; };
layout(binding = 0) readonly buffer A2 { Bytes bytes[]; };
layout(binding = 0) readonly buffer A3 { Grouped grouped[]; };
layout(binding = 0) readonly buffer A4 { Sixes sixes[]; };
layout(binding = 0) readonly buffer A5 { f16vec4 halves[]; };
layout(binding = 1) readonly buffer B { vec4 inputs[]; };
layout(binding = 2) readonly buffer C { float biases[]; };
layout(binding = 3) writeonly buffer D { float16_t results[]; };
layout(binding = 4) writeonly buffer E { vec2 statistics[]; };
layout(push_constant) uniform Sizes {
    uint rows, columns, depth, weight_pitch, input_pitch, result_pitch;
    uint weight_batch, input_batch, result_batch, heads, shared_heads, split_depth;
    float gain, limit, epsilon;
} sizes;

shared vec4 weight_tile[ROWS * PITCH];
shared vec4 input_tile[COLUMNS * PITCH];
shared float codebook[16];
shared float column_scales[COLUMNS];
shared vec2 partial[64];

uvec4 nibbles_at(uint block, uint first) {
    uvec4 pairs;
    [[unroll]] for (uint i = 0; i < 4; i++) pairs[i] = uint(nibbles[block].values[first % 16 + i]);
    return (pairs >> (first / 16 * 4)) & 15u;
}

vec4 from_nibbles(uint at) {
    uint block = at / 32;
    return vec4(nibbles_at(block, at % 32)) * float(nibbles[block].scale) + float(nibbles[block].least);
}

vec4 from_codebook(uint at) {
    uvec4 codes = nibbles_at(at / 32, at % 32);
    return vec4(codebook[codes.x], codebook[codes.y], codebook[codes.z], codebook[codes.w]) * float(nibbles[at / 32].scale);
}

vec4 from_fives(uint at) {
    uint block = at / 32, first = at % 32, high = uint(fives[block].high[0]) | uint(fives[block].high[1]) << 16;
    uvec4 low = uvec4(fives[block].low[first % 16], fives[block].low[first % 16 + 1], fives[block].low[first % 16 + 2], fives[block].low[first % 16 + 3]);
    uvec4 top = (uvec4(high) >> (first + uvec4(0, 1, 2, 3))) & 1u;
    return (vec4((low >> (first / 16 * 4)) & 15u | top << 4) - 16.0) * float(fives[block].scale);
}

vec4 from_bytes(uint at) {
    uint block = at / 32, first = at % 32;
    ivec4 values = ivec4(bytes[block].values[first], bytes[block].values[first + 1], bytes[block].values[first + 2], bytes[block].values[first + 3]);
    return vec4(values) * float(bytes[block].scale);
}

vec2 group_of(uint block, uint group) {
    if (group < 4) return vec2(uint(grouped[block].groups[group]) & 63u, uint(grouped[block].groups[group + 4]) & 63u);
    uint both = uint(grouped[block].groups[group + 4]);
    uint scale = both & 15u | uint(grouped[block].groups[group - 4]) >> 6 << 4;
    uint least = both >> 4 | uint(grouped[block].groups[group]) >> 6 << 4;
    return vec2(scale, least);
}

vec4 from_grouped(uint at) {
    uint block = at / 256, group = at % 256 / 32, first = group / 2 * 32 + at % 32;
    vec2 factors = group_of(block, group) * vec2(float(grouped[block].scale), float(grouped[block].least));
    uvec4 pairs = uvec4(grouped[block].values[first], grouped[block].values[first + 1], grouped[block].values[first + 2], grouped[block].values[first + 3]);
    return fma(vec4((pairs >> (group % 2 * 4)) & 15u), vec4(factors.x), vec4(-factors.y));
}

vec4 from_sixes(uint at) {
    uint block = at / 256, within = at % 256, part = within / 128, quarter = within % 128 / 32;
    vec4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint low = uint(sixes[block].low[part * 64 + quarter % 2 * 32 + within % 32 + i]) >> (quarter / 2 * 4);
        uint high = uint(sixes[block].high[part * 32 + within % 32 + i]) >> (quarter * 2);
        values[i] = float(int(low & 15u | (high & 3u) << 4) - 32);
    }
    return values * float(int(sixes[block].groups[within / 16])) * float(sixes[block].scale);
}

vec4 weights_at(uint at) {
    switch (FORMAT) {
    case 0: return from_nibbles(at);
    case 1: return from_codebook(at);
    case 2: return from_fives(at);
    case 3: return from_bytes(at);
    case 4: return from_grouped(at);
    case 5: return from_sixes(at);
    default: return vec4(halves[at / 4]);
    }
}

float sigmoid(float x) { return 1.0 / (1.0 + exp(-x)); }

float activate(float x) {
    switch (ACTIVATION) {
    case 1: return max(x, 0.0);
    case 2: return x * sigmoid(x);
    case 3: return 0.5 * x * (1.0 + tanh(0.7978846 * x * (1.0 + 0.044715 * x * x)));
    case 4: return x * clamp(x / 6.0 + 0.5, 0.0, 1.0);
    case 5: return sizes.limit * tanh(x / sizes.limit);
    default: return x;
    }
}

// The sum of x and the greatest y, over the workgroup.
vec2 over_workgroup(vec2 own) {
    vec2 total = vec2(subgroupAdd(own.x), subgroupMax(own.y));
    if (gl_NumSubgroups == 1) return total;
    barrier();
    if (subgroupElect()) partial[gl_SubgroupID] = total;
    barrier();
    total = partial[0];
    for (uint i = 1; i < gl_NumSubgroups; i++) total = vec2(total.x + partial[i].x, max(total.y, partial[i].y));
    return total;
}

void measure_columns(uint first_column, uint input_start) {
    for (uint column = 0; column < COLUMNS; column++) {
        float squares = 0.0;
        if (first_column + column < sizes.columns) {
            [[dont_unroll]] for (uint k = 4 * gl_LocalInvocationIndex; k < sizes.depth; k += 4 * gl_WorkGroupSize.x) {
                vec4 values = inputs[(input_start + (first_column + column) * sizes.input_pitch + k) / 4];
                squares += dot(values, values);
            }
        }
        float mean = over_workgroup(vec2(squares, 0.0)).x / float(sizes.depth);
        if (gl_LocalInvocationIndex == 0) column_scales[column] = inversesqrt(mean + sizes.epsilon);
    }
}

void load_tiles(uvec2 first, uvec2 starts, uint k, uint end) {
    uint step = gl_LocalInvocationIndex % (DEPTH / 4), stride = max(gl_WorkGroupSize.x / (DEPTH / 4), 1);
    bool is_within = k + 4 * step < end;
    [[unroll]] for (uint row = gl_LocalInvocationIndex / (DEPTH / 4); row < ROWS; row += stride) {
        bool exists = is_within && first.x + row < sizes.rows;
        weight_tile[row * PITCH + step] = exists ? weights_at(starts.x + (first.x + row) * sizes.weight_pitch + k + 4 * step) : vec4(0.0);
    }
    [[unroll]] for (uint column = gl_LocalInvocationIndex / (DEPTH / 4); column < COLUMNS; column += stride) {
        bool exists = is_within && first.y + column < sizes.columns;
        input_tile[column * PITCH + step] = exists ? inputs[(starts.y + (first.y + column) * sizes.input_pitch + k) / 4 + step] : vec4(0.0);
    }
}

void main() {
    const float LEVELS[16] = float[](-120, -98, -79, -62, -47, -33, -20, -9, 0, 10, 22, 36, 52, 71, 94, 121);
    for (uint i = gl_LocalInvocationIndex; i < 16; i += gl_WorkGroupSize.x) codebook[i] = LEVELS[i];

    uint row_tiles = (sizes.rows + ROWS - 1) / ROWS, split = gl_WorkGroupID.x / row_tiles, batch = gl_WorkGroupID.z;
    uint weight_batch = batch / sizes.heads * (sizes.heads / sizes.shared_heads) + batch % sizes.heads / sizes.shared_heads;
    uvec2 first = uvec2(gl_WorkGroupID.x % row_tiles * ROWS, gl_WorkGroupID.y * COLUMNS);
    uvec2 starts = uvec2(weight_batch * sizes.weight_batch, batch * sizes.input_batch);
    uvec2 own = uvec2(gl_LocalInvocationIndex % (ROWS / OWN_ROWS) * OWN_ROWS, gl_LocalInvocationIndex / (ROWS / OWN_ROWS) * OWN_COLUMNS);
    if (NORMALISES) measure_columns(first.y, starts.y);

    float sums[OWN_ROWS * OWN_COLUMNS];
    vec4 weights[OWN_ROWS];
    [[unroll]] for (uint i = 0; i < OWN_ROWS * OWN_COLUMNS; i++) sums[i] = 0.0;
    uint end = min(sizes.depth, (split + 1) * sizes.split_depth);
    for (uint k = split * sizes.split_depth; k < end; k += DEPTH) {
        barrier();
        load_tiles(first, starts, k, end);
        barrier();
        [[unroll]] for (uint step = 0; step < DEPTH / 4; step++) {
            [[unroll]] for (uint row = 0; row < OWN_ROWS; row++) weights[row] = weight_tile[(own.x + row) * PITCH + step];
            [[unroll]] for (uint column = 0; column < OWN_COLUMNS; column++) {
                vec4 values = input_tile[(own.y + column) * PITCH + step];
                [[unroll]] for (uint row = 0; row < OWN_ROWS; row++) sums[column * OWN_ROWS + row] += dot(weights[row], values);
            }
        }
    }

    uint result_start = (split * gl_NumWorkGroups.z + batch) * sizes.result_batch;
    vec2 summary = vec2(0.0);
    [[unroll]] for (uint column = 0; column < OWN_COLUMNS; column++) {
        float gain = sizes.gain * (NORMALISES ? column_scales[own.y + column] : 1.0);
        [[unroll]] for (uint row = 0; row < OWN_ROWS; row++) {
            uvec2 at = first + own + uvec2(row, column);
            if (at.x >= sizes.rows || at.y >= sizes.columns) continue;
            float result = activate(fma(sums[column * OWN_ROWS + row], gain, biases[at.x]));
            results[result_start + at.y * sizes.result_pitch + at.x] = float16_t(result);
            summary = vec2(summary.x + result * result, max(summary.y, abs(result)));
        }
    }
    summary = over_workgroup(summary);
    if (gl_LocalInvocationIndex == 0) statistics[(batch * gl_NumWorkGroups.y + gl_WorkGroupID.y) * gl_NumWorkGroups.x + gl_WorkGroupID.x] = summary;
}
