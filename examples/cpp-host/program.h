// A .dksh file stands in for the guest's memory, and answers the library's questions as an emulator would.
#pragma once

#include "state.h"

#include <array>
#include <memory>
#include <shadewright.h>
#include <string>

class Program {
public:
    Program(const std::string& file, const State& state);
    // Its environment points to it.
    Program(const Program&) = delete;

    bool is_pass_through() const { return header[0] >> 24 & 1; }

    // An SW_STAGE.
    uint32_t stage = 0;
    SwEnvironment environment;

private:
    Program(const std::string& file, const State& state, bool is_vertex_a);
    void apply_registers(uint32_t registers);

    static uint32_t read_code(void* user, uint32_t address, uint64_t* word);
    static uint32_t read_constant(void* user, uint32_t bank, uint32_t offset, uint32_t* word);
    static uint32_t read_texture(void* user, const SwHandle* handle, SwTextureType* type);
    static uint32_t read_image(void* user, const SwHandle* handle, SwTextureType* type);

    const State& state;
    std::string code, constants;
    std::array<uint32_t, 20> header{};
    std::unique_ptr<Program> vertex_a;
};
