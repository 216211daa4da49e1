#version 460
// expect: it was compiled but not run
// optional: lacks the capability RayTracingKHR
#extension GL_EXT_ray_tracing : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(location = 0) rayPayloadInEXT vec3 colour;
void main() {
    traceRayEXT(scene, 0, 0xff, 0, 0, 0, gl_WorldRayOriginEXT, 0.0, gl_WorldRayDirectionEXT, 9.0, 0);
    colour *= 0.5;
}
