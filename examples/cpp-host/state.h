// A runtime file stands in for the registers and the descriptor pools from which an emulator takes the guest's state.
#pragma once

#include "toml.h"

#include <map>
#include <optional>
#include <shadewright.h>
#include <utility>
#include <vector>

// By the bank and the offset of the handle.
using TextureTypes = std::map<std::pair<uint32_t, uint32_t>, SwTextureType>;

class State {
public:
    explicit State(const Toml& file);

    // It points into this object.
    SwRuntimeInfo runtime_info() const;

    TextureTypes textures, images;

private:
    void set(const Toml& entry);

    SwRuntimeInfo plain_fields;
    std::vector<uint32_t> input_types, colour_types;
    std::vector<SwCapture> captures;
    std::optional<uint32_t> draw_values_offset;
};
