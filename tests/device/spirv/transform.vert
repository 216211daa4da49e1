#version 450
// expect: compared vert
// wrong: scene.matrix * vec4(place, 1.0) => vec4(place, 1.0) * scene.matrix
// wrong: id + 1 => id + 2
layout(location = 0) in vec3 place;
layout(location = 1) in mat2 turn;
layout(location = 3) in int id;
layout(binding = 0) uniform Scene { mat4 matrix; vec4 tint; } scene;
struct Light { vec3 way; float power[2]; };
layout(location = 0) out Surface { mat2 turn; Light light; flat int id; } surface;
void main() {
    gl_Position = scene.matrix * vec4(place, 1.0);
    surface.turn = turn;
    surface.light = Light(place, float[](scene.tint.x, 2.0));
    surface.id = id + 1;
}
