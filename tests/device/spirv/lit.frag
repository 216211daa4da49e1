#version 450
// expect: compared frag
// wrong: power[1] => power[0]
// wrong: vec2(0.3) => vec2(0.7)
layout(binding = 0) uniform Scene { mat4 matrix; vec4 tint; } scene;
layout(binding = 1) uniform sampler2D picture;
struct Light { vec3 way; float power[2]; };
layout(location = 0) in Surface { mat2 turn; Light light; flat int id; } surface;
layout(location = 0) out vec4 colour;
layout(location = 2) out int id;
void main() {
    colour = vec4(surface.turn * surface.light.way.xy, surface.light.power[1], texture(picture, vec2(0.3)).x) + scene.tint;
    id = surface.id;
}
