#version 450
// The tickets and the last store depend on the order of invocations, which is not the evaluator's on a device that
// ends one subgroup before it starts the next. Only the sum is fixed.
// expect: compared comp
// wrong: count, 3u => count, 4u
layout(local_size_x = 64) in;
layout(binding = 0) buffer Out { uint count; uint last; uint tickets[64]; };
void main() {
    uint lane = gl_LocalInvocationIndex;
    atomicAdd(count, 3u);
    tickets[lane] = atomicAdd(count, 1u);
    last = 63u - lane;
    if (lane == 0u) last = 99u;
}
