#version 450
// expect: refused: no feature is enabled for the capability ImageFootprintNV
#extension GL_NV_shader_texture_footprint : require
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) out uvec2 anchor;
void main() {
    gl_TextureFootprint2DNV footprint;
    textureFootprintNV(picture, vec2(0.5), 1, false, footprint);
    anchor = footprint.anchor;
}
