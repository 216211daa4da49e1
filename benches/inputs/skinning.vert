// The source of skinning.vert.spv: glslangValidator -V
#version 450
layout(set = 0, binding = 0) uniform View { mat4 to_clip; vec4 wind; mat4 bones[64]; } view;
layout(location = 0) in vec3 rest_position;
layout(location = 1) in vec3 rest_normal;
layout(location = 2) in vec4 rest_tangent;
layout(location = 3) in vec2 rest_uv;
layout(location = 4) in uvec4 joints;
layout(location = 5) in vec4 weights;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec4 tangent;
layout(location = 3) out vec2 uv;

void main() {
    mat4 skin = view.bones[joints.x] * weights.x + view.bones[joints.y] * weights.y
        + view.bones[joints.z] * weights.z + view.bones[joints.w] * weights.w;
    vec4 world = skin * vec4(rest_position, 1.0);
    world.xz += view.wind.xy * sin(view.wind.w + world.y) * rest_uv.y;
    position = world.xyz;
    normal = normalize(mat3(skin) * rest_normal);
    tangent = vec4(normalize(mat3(skin) * rest_tangent.xyz), rest_tangent.w);
    uv = rest_uv;
    gl_Position = view.to_clip * world;
}
