#version 450
// expect: compared tesc
// wrong: * 2.0 => * 3.0
layout(vertices = 3) out;
layout(location = 0) in vec2 given[];
layout(location = 0) out vec2 doubled[];
layout(location = 1) patch out float lift;
void main() {
    doubled[gl_InvocationID] = given[gl_InvocationID] * 2.0;
    if (gl_InvocationID == 0) {
        lift = given[1].x;
        gl_TessLevelOuter = float[](1.0, 1.0, 1.0, 1.0);
        gl_TessLevelInner = float[](1.0, 1.0);
    }
}
