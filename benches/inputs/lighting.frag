// The source of lighting.frag.spv: glslangValidator -V
#version 450
struct Light { vec4 position; vec4 colour; };
layout(set = 0, binding = 0) uniform Scene { vec4 eye; vec4 fog; Light lights[8]; mat4 to_shadow; int count; } scene;
layout(set = 0, binding = 1) uniform texture2D albedo_map;
layout(set = 0, binding = 2) uniform texture2D normal_map;
layout(set = 0, binding = 3) uniform texture2D shadow_map;
layout(set = 0, binding = 4) uniform sampler linear;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec2 uv;
layout(location = 0) out vec4 colour;

float distribution(float alignment, float roughness) {
    float squared = roughness * roughness;
    float base = alignment * alignment * (squared - 1.0) + 1.0;
    return squared / (3.14159 * base * base);
}

float visibility(float cosine, float roughness) {
    return cosine / mix(cosine, 1.0, 0.5 * roughness);
}

float shadow() {
    vec4 place = scene.to_shadow * vec4(position, 1.0);
    float lit = 0.0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            vec2 at = place.xy / place.w + vec2(x, y) / 2048.0;
            lit += textureLod(sampler2D(shadow_map, linear), at, 0.0).r < place.z / place.w ? 0.0 : 1.0;
        }
    }
    return lit / 9.0;
}

void main() {
    vec4 albedo = texture(sampler2D(albedo_map, linear), uv);
    vec4 surface = texture(sampler2D(normal_map, linear), uv);
    if (albedo.a < 0.1) discard;
    mat3 frame = mat3(tangent.xyz, cross(normal, tangent.xyz) * tangent.w, normal);
    vec3 n = normalize(frame * (surface.xyz * 2.0 - 1.0));
    vec3 v = normalize(scene.eye.xyz - position);
    vec3 sum = albedo.rgb * 0.03;
    for (int i = 0; i < scene.count; i++) {
        vec3 to_light = scene.lights[i].position.xyz - position;
        float reach = length(to_light);
        if (reach > scene.lights[i].position.w) continue;
        vec3 l = to_light / reach;
        vec3 h = normalize(l + v);
        float facing = max(dot(n, l), 0.0);
        float fresnel = 0.04 + 0.96 * pow(1.0 - max(dot(h, v), 0.0), 5.0);
        float gloss = distribution(max(dot(n, h), 0.0), surface.a) * visibility(facing, surface.a) * fresnel;
        vec3 radiance = scene.lights[i].colour.rgb / (reach * reach);
        if (i == 0) radiance *= shadow();
        sum += (albedo.rgb * (1.0 - fresnel) + gloss) * radiance * facing;
    }
    float haze = clamp(distance(scene.eye.xyz, position) * scene.fog.w, 0.0, 1.0);
    colour = vec4(mix(sum / (sum + 1.0), scene.fog.rgb, haze), albedo.a);
}
