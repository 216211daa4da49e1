#version 450
// expect: compared tese
// wrong: + lift => - lift
layout(quads, equal_spacing, cw) in;
layout(location = 0) in vec3 corner[];
layout(location = 1) patch in float lift;
layout(location = 0) out vec3 place;
void main() {
    place = corner[0] * gl_TessCoord.x + corner[2] * gl_TessCoord.y + lift;
    gl_Position = gl_in[1].gl_Position;
}
