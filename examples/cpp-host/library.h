// C++ manners for the C API: handles that free themselves, and errors as exceptions.
#pragma once

#include <memory>
#include <shadewright.h>
#include <stdexcept>

struct Free {
    void operator()(SwBytes* bytes) const { sw_bytes_free(bytes); }
    void operator()(SwEmitter* emitter) const { sw_emitter_free(emitter); }
    void operator()(SwPipeline* pipeline) const { sw_pipeline_free(pipeline); }
    void operator()(SwProfile* profile) const { sw_profile_free(profile); }
    void operator()(SwShader* shader) const { sw_shader_free(shader); }
};

template <class T> using Owned = std::unique_ptr<T, Free>;

struct LibraryError : std::runtime_error {
    LibraryError(SwStatus status, const std::string& message) : std::runtime_error(message), status(status) {}
    SwStatus status;
};

inline void check(SwStatus status) {
    if (status != SW_OK) throw LibraryError(status, sw_last_error());
}

// Calls a function whose last parameter takes the handle that it makes.
template <class T, class Function, class... Arguments> Owned<T> make(Function function, Arguments... arguments) {
    T* handle = nullptr;
    check(function(arguments..., &handle));
    return Owned<T>(handle);
}

// A struct that may grow, with its defaults.
template <class T> T sized() {
    T value{};
    value.size = sizeof value;
    return value;
}
