// The source of sort.comp.spv: glslangValidator -V
#version 450
layout(local_size_x = 256) in;
layout(set = 0, binding = 0) buffer Keys { uint keys[]; };
layout(set = 0, binding = 1) buffer Points { vec4 points[]; };
shared uint tile[256];

uint spread(uint bits) {
    bits = (bits * 0x00010001u) & 0xff0000ffu;
    bits = (bits * 0x00000101u) & 0x0f00f00fu;
    bits = (bits * 0x00000011u) & 0xc30c30c3u;
    return (bits * 0x00000005u) & 0x49249249u;
}

void main() {
    uint own = gl_LocalInvocationID.x;
    uvec3 cell = uvec3(clamp(points[gl_GlobalInvocationID.x].xyz * 1024.0, 0.0, 1023.0));
    tile[own] = spread(cell.x) << 2 | spread(cell.y) << 1 | spread(cell.z);
    for (uint size = 2u; size <= 256u; size <<= 1) {
        for (uint step = size >> 1; step > 0u; step >>= 1) {
            barrier();
            uint other = own ^ step;
            if (other > own && (tile[own] > tile[other]) == ((own & size) == 0u)) {
                uint key = tile[own];
                tile[own] = tile[other];
                tile[other] = key;
            }
        }
    }
    barrier();
    keys[gl_GlobalInvocationID.x] = tile[own];
}
