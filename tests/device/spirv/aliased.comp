#version 450
// expect: compared comp
// wrong: texture(sampler2D(pictures[1] => texture(sampler2D(pictures[0]
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 0) buffer Floats { float floats[]; };
layout(set = 1, binding = 0) uniform texture2D pictures[];
layout(set = 1, binding = 1) uniform sampler nearest;
void main() {
    floats[0] = texture(sampler2D(pictures[1], nearest), vec2(0.3)).x;
    words[1] = words[0] + textureSize(sampler2D(pictures[words[2] & 1u], nearest), 0).x;
}
