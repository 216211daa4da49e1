// The source of resolve.comp.spv: glslangValidator -V
// The temporal pass of an upscaler, written as such libraries are: many small functions, and structs between them.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;

layout(set = 0, binding = 0) uniform Frame {
    mat4 current_to_previous;
    vec4 depth_to_view;
    ivec2 render_size, display_size;
    vec2 jitter, motion_scale;
    float exposure, previous_exposure, sharpness, delta_time;
    uint frame_index, flags;
} frame;
layout(set = 0, binding = 1) uniform sampler linear_clamp;
layout(set = 1, binding = 0) uniform texture2D colour_in;
layout(set = 1, binding = 1) uniform texture2D depth_in;
layout(set = 1, binding = 2) uniform texture2D motion_in;
layout(set = 1, binding = 3) uniform texture2D reactive_in;
layout(set = 1, binding = 4) uniform texture2D history_in;
layout(set = 1, binding = 5) uniform texture2D previous_depth_in;
layout(set = 1, binding = 6) uniform texture2D locks_in;
layout(set = 2, binding = 0, rgba16f) uniform writeonly image2D history_out;
layout(set = 2, binding = 1, rgba16f) uniform writeonly image2D locks_out;
layout(set = 2, binding = 2, rgba16f) uniform writeonly image2D colour_out;

const uint RESET = 1u, INVERTED_DEPTH = 2u, CAMERA_MOTION_ONLY = 4u, SHARPEN = 8u;
const float EPSILON = 1e-5, MAX_WEIGHT = 24.0;
shared vec3 tile[10][10];

struct Pixel { ivec2 position; vec2 uv, motion, previous_uv; float speed, depth, reactive, disocclusion; bool is_new; };
struct Moments { vec3 sum, squares, low, high; float weight; };
struct Box { vec3 centre, extent; };
struct Lock { float life, luma; };

bool has_flag(uint flag) { return (frame.flags & flag) != 0u; }
ivec2 inside(ivec2 position, ivec2 size) { return clamp(position, ivec2(0), size - 1); }
bool is_on_screen(vec2 uv) { return all(greaterThanEqual(uv, vec2(0.0))) && all(lessThanEqual(uv, vec2(1.0))); }
float saturate(float x) { return clamp(x, 0.0, 1.0); }
float largest(vec3 v) { return max(v.x, max(v.y, v.z)); }
float likeness(float a, float b) { return min(a, b) / max(max(a, b), EPSILON); }
vec2 scale() { return vec2(frame.render_size) / vec2(frame.display_size); }

vec3 to_ycocg(vec3 c) { return vec3(0.25 * c.r + 0.5 * c.g + 0.25 * c.b, 0.5 * c.r - 0.5 * c.b, 0.5 * c.g - 0.25 * (c.r + c.b)); }
vec3 to_rgb(vec3 c) { return vec3(c.x + c.y - c.z, c.x + c.z, c.x - c.y - c.z); }
vec3 compress(vec3 c) { return c / (1.0 + largest(c)); }
vec3 expand(vec3 c) { return c / max(1.0 - largest(c), EPSILON); }
vec3 prepare(vec3 c, float exposure) { return to_ycocg(compress(max(c, vec3(0.0)) * exposure)); }
vec3 finish(vec3 c) { return expand(max(to_rgb(c), vec3(0.0))) / frame.exposure; }

vec4 at_render(texture2D source, ivec2 position) { return texelFetch(sampler2D(source, linear_clamp), inside(position, frame.render_size), 0); }
vec4 filtered(texture2D source, vec2 uv) { return textureLod(sampler2D(source, linear_clamp), uv, 0.0); }
vec3 colour_at(ivec2 position) { return prepare(at_render(colour_in, position).rgb, frame.exposure); }
float view_depth(float depth) { return frame.depth_to_view.y / (depth - frame.depth_to_view.x); }
bool is_nearer(float a, float b) { return has_flag(INVERTED_DEPTH) ? a > b : a < b; }

void find_nearest(ivec2 centre, out ivec2 nearest, out float depth) {
    const ivec2 RING[8] = ivec2[](ivec2(1, 0), ivec2(0, 1), ivec2(0, -1), ivec2(-1, 0), ivec2(-1, 1), ivec2(1, 1), ivec2(-1, -1), ivec2(1, -1));
    nearest = centre;
    depth = at_render(depth_in, centre).x;
    for (int i = 0; i < 8; i++) {
        float other = at_render(depth_in, centre + RING[i]).x;
        if (is_nearer(other, depth)) {
            nearest = centre + RING[i];
            depth = other;
        }
    }
}

vec2 camera_motion(vec2 uv, float depth) {
    vec4 previous = frame.current_to_previous * vec4(2.0 * uv - 1.0, depth, 1.0);
    return 0.5 * previous.xy / previous.w + 0.5 - uv;
}

float depth_agreement(ivec2 position, float depth) {
    float previous = view_depth(at_render(previous_depth_in, position).x), current = view_depth(depth);
    float gap = current - previous;
    if (gap <= 0.0) return 1.0;
    float tolerance = 1.4e-5 * length(vec2(frame.render_size)) * max(current, previous) * frame.depth_to_view.z;
    return pow(saturate(tolerance / gap), 2.0);
}

float disocclusion_at(vec2 uv, float depth) {
    vec2 place = uv * vec2(frame.render_size) - 0.5, f = fract(place);
    ivec2 base = ivec2(floor(place));
    float top = mix(depth_agreement(base, depth), depth_agreement(base + ivec2(1, 0), depth), f.x);
    float bottom = mix(depth_agreement(base + ivec2(0, 1), depth), depth_agreement(base + ivec2(1, 1), depth), f.x);
    return 1.0 - mix(top, bottom, f.y);
}

Pixel describe(ivec2 position) {
    Pixel pixel;
    pixel.position = position;
    pixel.uv = (vec2(position) + 0.5) / vec2(frame.display_size);
    ivec2 nearest;
    find_nearest(ivec2(pixel.uv * vec2(frame.render_size)), nearest, pixel.depth);
    pixel.motion = has_flag(CAMERA_MOTION_ONLY) ? camera_motion(pixel.uv, pixel.depth) : at_render(motion_in, nearest).xy * frame.motion_scale;
    pixel.previous_uv = pixel.uv + pixel.motion;
    pixel.speed = length(pixel.motion * vec2(frame.display_size));
    pixel.reactive = filtered(reactive_in, pixel.uv + frame.jitter / vec2(frame.render_size)).x;
    pixel.is_new = has_flag(RESET) || frame.frame_index == 0u || !is_on_screen(pixel.previous_uv);
    pixel.disocclusion = pixel.is_new ? 1.0 : disocclusion_at(pixel.previous_uv, pixel.depth);
    return pixel;
}

void add_sample(inout Moments moments, vec3 colour, float weight) {
    moments.sum += colour * weight;
    moments.squares += colour * colour * weight;
    moments.low = min(moments.low, colour);
    moments.high = max(moments.high, colour);
    moments.weight += weight;
}

Box box_of(Moments moments, float width) {
    vec3 mean = moments.sum / max(moments.weight, EPSILON);
    vec3 deviation = sqrt(abs(moments.squares / max(moments.weight, EPSILON) - mean * mean));
    vec3 low = max(moments.low, mean - width * deviation), high = min(moments.high, mean + width * deviation);
    return Box(0.5 * (low + high), 0.5 * (high - low) + EPSILON);
}

float window(float squared) {
    squared = min(squared, 4.0);
    float near = 0.4 * squared - 1.0, far = 0.25 * squared - 1.0;
    return (1.5625 * near * near - 0.5625) * far * far;
}

void gather_one(ivec2 source, vec2 wanted, float narrowness, inout vec4 total, inout Moments moments) {
    vec2 offset = vec2(source) + 0.5 - frame.jitter - wanted;
    vec3 colour = colour_at(source);
    float weight = window(dot(offset, offset) * narrowness);
    total += vec4(colour * weight, weight);
    add_sample(moments, colour, exp(-2.0 * dot(offset, offset)));
}

vec4 upsample(Pixel pixel, out Moments moments) {
    vec2 wanted = (vec2(pixel.position) + 0.5) * scale();
    ivec2 centre = ivec2(wanted);
    float narrowness = mix(min(1.0 / scale().x, 2.0), 1.0, max(pixel.disocclusion, pixel.reactive));
    vec4 total = vec4(0.0);
    moments = Moments(vec3(0.0), vec3(0.0), vec3(1e9), vec3(-1e9), 0.0);
    for (int y = -1; y <= 1; y++) {
        gather_one(centre + ivec2(-1, y), wanted, narrowness, total, moments);
        gather_one(centre + ivec2(0, y), wanted, narrowness, total, moments);
        gather_one(centre + ivec2(1, y), wanted, narrowness, total, moments);
    }
    if (total.w <= EPSILON) return vec4(colour_at(centre), 0.0);
    return vec4(clamp(total.rgb / total.w, moments.low, moments.high), total.w);
}

vec4 history_tap(vec2 place, float weight) {
    vec4 texel = filtered(history_in, place / vec2(frame.display_size));
    return vec4(prepare(texel.rgb * frame.exposure / frame.previous_exposure, frame.exposure), texel.a) * weight;
}

vec4 reproject(vec2 uv) {
    vec2 place = uv * vec2(frame.display_size), centre = floor(place - 0.5) + 0.5, f = place - centre;
    vec2 before = f * (f * (1.0 - 0.5 * f) - 0.5), first = 1.0 + f * f * (1.5 * f - 2.5);
    vec2 second = f * (0.5 + f * (2.0 - 1.5 * f)), after = f * f * (0.5 * f - 0.5);
    vec2 both = first + second, middle = centre + second / both;
    vec4 total = history_tap(vec2(middle.x, centre.y - 1.0), both.x * before.y);
    total += history_tap(vec2(centre.x - 1.0, middle.y), before.x * both.y);
    total += history_tap(middle, both.x * both.y);
    total += history_tap(vec2(centre.x + 2.0, middle.y), after.x * both.y);
    total += history_tap(vec2(middle.x, centre.y + 2.0), both.x * after.y);
    return total / (both.x * (before.y + both.y + after.y) + both.y * (before.x + after.x));
}

bool is_thin_feature(ivec2 centre) {
    const uint QUADS[4] = uint[](0x1bu, 0x36u, 0xd8u, 0x1b0u);
    float own = colour_at(centre).x, least = 1e9, most = 0.0;
    uint alike = 0x10u;
    for (int i = 0; i < 9; i++) {
        if (i == 4) continue;
        float other = colour_at(centre + ivec2(i % 3 - 1, i / 3 - 1)).x;
        if (likeness(own, other) > 0.95) {
            alike |= 1u << i;
        } else {
            least = min(least, other);
            most = max(most, other);
        }
    }
    if (own <= most && own >= least) return false;
    for (int i = 0; i < 4; i++) {
        if ((alike & QUADS[i]) == QUADS[i]) return false;
    }
    return true;
}

Lock update_lock(Pixel pixel, float luma) {
    vec2 stored = filtered(locks_in, pixel.previous_uv).xy;
    Lock lock = Lock(pixel.is_new ? 0.0 : stored.x, stored.y);
    if (is_thin_feature(ivec2(pixel.uv * vec2(frame.render_size)))) {
        lock = Lock(lock.life > 0.0 ? 2.0 : 1.0, luma);
    } else if (likeness(lock.luma, luma) < 0.9) {
        lock.life = 0.0;
    } else {
        lock.luma = mix(lock.luma, luma, 0.5);
    }
    lock.life *= (1.0 - pixel.reactive) * step(pixel.disocclusion, 0.1);
    lock.life = max(lock.life - 4.0 * frame.delta_time, 0.0);
    return lock;
}

vec3 pull_into(Box box, vec3 colour) {
    vec3 away = colour - box.centre;
    float excess = largest(abs(away / box.extent));
    return excess > 1.0 ? box.centre + away / excess : colour;
}

vec3 accumulate(ivec2 position, bool is_own) {
    Pixel pixel = describe(position);
    Moments moments;
    vec4 fresh = upsample(pixel, moments);
    vec4 history = pixel.is_new ? vec4(fresh.rgb, 0.0) : reproject(pixel.previous_uv);
    Lock lock = update_lock(pixel, fresh.x);
    Box box = box_of(moments, mix(2.5, 1.0, saturate(pixel.speed / 20.0)));
    vec3 trusted = mix(pull_into(box, history.rgb), history.rgb, saturate(lock.life) * (1.0 - sqrt(pixel.reactive)));
    float weight = history.a * (1.0 - pixel.disocclusion) * (1.0 - pixel.reactive);
    weight = min(weight, mix(MAX_WEIGHT, 4.0, smoothstep(0.0, 20.0, pixel.speed))) + fresh.w;
    vec3 colour = mix(trusted, fresh.rgb, fresh.w / max(weight, EPSILON));
    if (is_own && all(lessThan(position, frame.display_size))) {
        imageStore(history_out, position, vec4(finish(colour), weight));
        imageStore(locks_out, position, vec4(lock.life, lock.luma, 0.0, 0.0));
    }
    return colour;
}

vec3 sharpen(ivec2 at) {
    vec3 own = tile[at.y][at.x], up = tile[at.y - 1][at.x], down = tile[at.y + 1][at.x];
    vec3 left = tile[at.y][at.x - 1], right = tile[at.y][at.x + 1];
    float low = min(min(up.x, down.x), min(left.x, right.x)), high = max(max(up.x, down.x), max(left.x, right.x));
    float room = min(low, 1.0 - high) / max(high, EPSILON);
    float lobe = -0.1875 * frame.sharpness * sqrt(saturate(room));
    return (own + lobe * (up + down + left + right)) / (1.0 + 4.0 * lobe);
}

void main() {
    ivec2 corner = ivec2(gl_WorkGroupID.xy) * 8 - 1, own = ivec2(gl_LocalInvocationID.xy) + 1;
    for (uint i = gl_LocalInvocationIndex; i < 100u; i += 64u) {
        ivec2 at = ivec2(i % 10u, i / 10u);
        bool is_own = all(greaterThan(at, ivec2(0))) && all(lessThan(at, ivec2(9)));
        tile[at.y][at.x] = accumulate(corner + at, is_own);
    }
    barrier();
    if (any(greaterThanEqual(corner + own, frame.display_size))) return;
    imageStore(colour_out, corner + own, vec4(finish(has_flag(SHARPEN) ? sharpen(own) : tile[own.y][own.x]), 1.0));
}
