#version 450
// expect: compared comp
// wrong: + 5u => + 6u
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 4) in;
layout(buffer_reference, scalar) buffer Values { uvec3 values[]; };
layout(buffer_reference, scalar) buffer Table { Values source; };
layout(push_constant) uniform Push { Table table; Values target; };
void main() {
    uint lane = gl_LocalInvocationIndex;
    target.values[lane].y = table.source.values[lane].x + 5u;
}
