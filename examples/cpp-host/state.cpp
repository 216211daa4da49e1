#include "state.h"

#include "library.h"

#include <algorithm>

namespace {

template <class T> T named(const Toml& value, const std::map<std::string, T>& names) {
    const auto found = names.find(value.string());
    if (found == names.end()) value.refuse("cannot be `" + value.text + "`");
    return found->second;
}

// The header numbers each set of names in a row.
uint32_t numbered(const Toml& value, uint32_t first, const std::vector<std::string>& names) {
    const auto found = std::find(names.begin(), names.end(), value.string());
    if (found == names.end()) value.refuse("cannot be `" + value.text + "`");
    return first + static_cast<uint32_t>(found - names.begin());
}

std::vector<uint32_t> types(const Toml& list) {
    std::vector<uint32_t> result;
    for (const Toml& type : list.array()) {
        result.push_back(numbered(
            type, SW_TYPE_FLOAT,
            {"float", "signed_int", "unsigned_int", "signed_scaled", "unsigned_scaled", "disabled"}));
    }
    return result;
}

// As SPIR-V numbers them. Depths are floats, and no storage image has them.
uint32_t image_format(const Toml& name) {
    if (name.text == "depth16" || name.text == "depth24" || name.text == "depth32f") return 0;
    return numbered(name, 1,
                    {"rgba32f",    "rgba16f",   "r32f",      "rgba8",    "rgba8_snorm", "rg32f",    "rg16f",
                     "r11f_g11f_b10f", "r16f",  "rgba16",    "rgb10_a2", "rg16",        "rg8",      "r16",
                     "r8",   "rgba16_snorm", "rg16_snorm", "rg8_snorm", "r16_snorm",   "r8_snorm", "rgba32i",
                     "rgba16i",    "rgba8i",    "r32i",      "rg32i",    "rg16i",       "rg8i",     "r16i",
                     "r8i",        "rgba32ui",  "rgba16ui",  "rgba8ui",  "r32ui",       "rgb10_a2ui", "rg32ui",
                     "rg16ui",     "rg8ui",     "r16ui",     "r8ui",     "r64ui",       "r64i"});
}

std::pair<uint32_t, uint32_t> dim_and_flags(const Toml& name) {
    return named<std::pair<uint32_t, uint32_t>>(
        name, {{"1d", {SW_DIM_1D, 0}},
               {"2d", {SW_DIM_2D, 0}},
               {"3d", {SW_DIM_3D, 0}},
               {"cube", {SW_DIM_CUBE, 0}},
               {"buffer", {SW_DIM_BUFFER, 0}},
               {"1d_array", {SW_DIM_1D, SW_TEXTURE_ARRAYED}},
               {"2d_array", {SW_DIM_2D, SW_TEXTURE_ARRAYED}},
               {"cube_array", {SW_DIM_CUBE, SW_TEXTURE_ARRAYED}},
               {"2d_ms", {SW_DIM_2D, SW_TEXTURE_MULTISAMPLED}},
               {"2d_ms_array", {SW_DIM_2D, SW_TEXTURE_MULTISAMPLED | SW_TEXTURE_ARRAYED}}});
}

TextureTypes texture_types(const Toml& list) {
    TextureTypes result;
    for (const Toml& handle : list.array()) {
        std::optional<uint32_t> bank, offset;
        SwTextureType type{};
        bool is_unnormalised = false;
        for (const Toml& field : handle.table()) {
            if (field.key == "bank") bank = field.integer();
            else if (field.key == "offset") offset = field.integer();
            else if (field.key == "type") std::tie(type.dim, type.flags) = dim_and_flags(field);
            else if (field.key == "format") type.format = image_format(field);
            else if (field.key == "unnormalised") is_unnormalised = field.boolean();
            else field.refuse("is no key of a handle");
        }
        if (is_unnormalised) type.flags |= SW_TEXTURE_UNNORMALISED;
        if (!bank || !offset || type.dim == 0) handle.refuse("needs a `bank`, an `offset` and a `type`");
        result.insert({{*bank, *offset}, type});
    }
    return result;
}

SwCapture capture(const Toml& run) {
    static const std::map<std::string, uint32_t SwCapture::*> numbers = {
        {"location", &SwCapture::output},            {"component", &SwCapture::first_component},
        {"components", &SwCapture::component_count}, {"buffer", &SwCapture::buffer},
        {"stride", &SwCapture::stride},              {"offset", &SwCapture::offset},
        {"stream", &SwCapture::stream}};
    SwCapture result{};
    result.output = SW_NONE;
    for (const Toml& field : run.table()) {
        if (numbers.count(field.key)) {
            result.*numbers.at(field.key) = field.integer();
        } else if (field.key == "builtin") {
            result.is_builtin = true;
            result.output = named<uint32_t>(field, {{"position", 0}, {"point_size", 1}, {"clip_distance", 3},
                                                    {"cull_distance", 4}, {"primitive_id", 7}, {"layer", 9},
                                                    {"viewport_index", 10}});
        } else {
            field.refuse("is no key of a capture");
        }
    }
    return result;
}

} // namespace

State::State(const Toml& file) : plain_fields(sized<SwRuntimeInfo>()) {
    for (const Toml& entry : file.table()) set(entry);
}

void State::set(const Toml& entry) {
    static const std::map<std::string, uint32_t SwRuntimeInfo::*> flags = {
        {"convert_depth_mode", &SwRuntimeInfo::convert_depth_mode},
        {"rasterizes_points", &SwRuntimeInfo::rasterizes_points},
        {"y_negate", &SwRuntimeInfo::y_negate},
        {"force_early_z", &SwRuntimeInfo::force_early_z},
        {"dual_source_blend", &SwRuntimeInfo::dual_source_blend},
        {"disable_viewport_transform", &SwRuntimeInfo::disable_viewport_transform},
        {"lower_left_origin", &SwRuntimeInfo::lower_left_origin},
        {"invariant_position", &SwRuntimeInfo::invariant_position}};
    const std::string& key = entry.key;
    SwRuntimeInfo& info = plain_fields;
    if (flags.count(key)) {
        info.*flags.at(key) = entry.boolean();
    } else if (key == "version") {
        if (entry.integer() != 1) entry.refuse("must be 1");
    } else if (key == "textures") {
        textures = texture_types(entry);
    } else if (key == "images") {
        images = texture_types(entry);
    } else if (key == "generic_input_types") {
        input_types = types(entry);
    } else if (key == "colour_types") {
        colour_types = types(entry);
    } else if (key == "xfb_varyings") {
        for (const Toml& run : entry.array()) captures.push_back(capture(run));
    } else if (key == "draw_values_offset") {
        draw_values_offset = entry.integer();
    } else if (key == "input_topology") {
        info.input_topology = numbered(entry, SW_TOPOLOGY_POINTS,
                                       {"points", "lines", "lines_adjacency", "triangles", "triangles_adjacency"});
    } else if (key == "tess_primitive") {
        info.tess_primitive = numbered(entry, SW_TESS_ISOLINES, {"isolines", "triangles", "quads"});
    } else if (key == "tess_spacing") {
        info.tess_spacing = numbered(entry, SW_SPACING_EQUAL, {"equal", "fractional_odd", "fractional_even"});
    } else if (key == "tess_clockwise") {
        info.tess_clockwise = entry.boolean() ? SW_YES : SW_NO;
    } else if (key == "fixed_state_point_size") {
        info.fixed_state_point_size = entry.number();
        if (info.fixed_state_point_size == 0) entry.refuse("must be above 0");
    } else if (key == "alpha_test_func") {
        info.alpha_test_func =
            numbered(entry, SW_COMPARE_NEVER,
                     {"never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"});
    } else if (key == "alpha_test_reference") {
        info.alpha_test_reference = entry.number();
    } else {
        entry.refuse("is no key that this host knows");
    }
}

SwRuntimeInfo State::runtime_info() const {
    SwRuntimeInfo info = plain_fields;
    info.generic_input_types = input_types.data();
    info.generic_input_type_count = input_types.size();
    info.colour_types = colour_types.data();
    info.colour_type_count = colour_types.size();
    info.xfb_varyings = captures.data();
    info.xfb_varying_count = captures.size();
    info.draw_values_offset = draw_values_offset ? &*draw_values_offset : nullptr;
    return info;
}
