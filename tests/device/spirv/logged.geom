#version 450
// expect: compared geom
// wrong: weight[1] => weight[0]
layout(lines) in;
layout(line_strip, max_vertices = 2) out;
layout(location = 0) in float weight[];
layout(binding = 0) buffer Log { float weights[16]; };
void main() {
    weights[gl_PrimitiveIDIn & 15] = weight[1];
    for (int i = 0; i < 2; i++) {
        gl_Position = gl_in[i].gl_Position;
        EmitVertex();
    }
}
