#version 450
// expect: compared comp
// spec: 0=6
// spec: 1=7
// wrong: lane * FACTOR => lane + FACTOR
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint FACTOR = 2;
layout(set = 2, binding = 3) buffer Out { uint values[]; };
void main() {
    uint lane = gl_LocalInvocationIndex;
    values[lane] = lane * FACTOR;
}
