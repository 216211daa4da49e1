#include "program.h"

#include "library.h"

#include <cstring>

namespace {

// As deko3d lays them out, on a little-endian machine.
struct FileHeader {
    char magic[4];
    uint32_t header_size, control_size, code_size, program_offset, program_count;
};

struct ProgramHeader {
    uint32_t type, entry, registers, constants_offset, constants_size, scratch_bytes;
    uint32_t by_stage[8];
};

struct StageFacts {
    uint32_t stage, storage_table;
};

constexpr StageFacts stages[] = {{SW_STAGE_VERTEX, 0xb0},        {SW_STAGE_FRAGMENT, 0x730},  {SW_STAGE_GEOMETRY, 0x590},
                                 {SW_STAGE_TESS_CONTROL, 0x250}, {SW_STAGE_TESS_EVAL, 0x3f0}, {SW_STAGE_COMPUTE, 0x140}};

template <class T> bool read_at(const std::string& bytes, size_t offset, T* value) {
    if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return false;
    std::memcpy(value, bytes.data() + offset, sizeof(T));
    return true;
}

void require(bool holds, const char* fault) {
    if (!holds) throw std::runtime_error(fault);
}

std::string part(const std::string& bytes, size_t offset, size_t size) {
    require(offset <= bytes.size() && size <= bytes.size() - offset, "the DKSH file ends too soon");
    return bytes.substr(offset, size);
}

// An emulator would read the handle's words from the banks, and look the texture up in the guest's pool.
bool find_type(const TextureTypes& types, const SwHandle& handle, SwTextureType* type) {
    const SwHandleWord& word = handle.words[0];
    const bool is_one_word = word.shift == 0 && word.mask == ~0u && handle.words[1].mask == 0 && handle.constant == 0;
    const auto found = types.find({word.place.bank, word.place.offset});
    if (!is_one_word || found == types.end()) return false;
    *type = found->second;
    return true;
}

} // namespace

Program::Program(const std::string& file, const State& state) : Program(file, state, false) {}

Program::Program(const std::string& file, const State& state, bool is_vertex_a)
    : environment(sized<SwEnvironment>()), state(state) {
    FileHeader container;
    require(read_at(file, 0, &container) && std::memcmp(container.magic, "DKSH", 4) == 0, "this is no DKSH file");
    require(container.program_count == 1, "a DKSH file must hold exactly one program");
    ProgramHeader program;
    require(read_at(file, container.program_offset, &program), "the DKSH file ends too soon");
    require(program.type < std::size(stages), "the program type is unknown");
    stage = stages[program.type].stage;
    code = part(file, container.control_size, container.code_size);
    constants = part(code, program.constants_offset, program.constants_size);

    environment.user = this;
    environment.read_code = read_code;
    environment.read_constant = read_constant;
    environment.read_texture = read_texture;
    environment.read_image = read_image;
    environment.storage_table = {0, stages[program.type].storage_table};
    environment.storage_table_entries = 16;
    environment.entry = is_vertex_a ? program.by_stage[0] : program.entry;
    if (!constants.empty() && program.constants_offset > environment.entry) code.resize(program.constants_offset);

    if (stage == SW_STAGE_COMPUTE) {
        std::memcpy(environment.workgroup_size, program.by_stage, sizeof environment.workgroup_size);
        environment.shared_bytes = program.by_stage[3];
        environment.local_bytes = program.by_stage[4] + program.by_stage[5] + program.by_stage[6] / 32;
        return;
    }
    require(read_at(code, environment.entry, &header), "the entry point is outside the code section");
    environment.header = header.data();
    environment.entry += sizeof header;
    apply_registers(program.by_stage[0]);
    if (stage == SW_STAGE_VERTEX && program.by_stage[1] != 0 && !is_vertex_a) {
        vertex_a.reset(new Program(file, state, true));
        environment.vertex_a = &vertex_a->environment;
    }
}

// The file holds what deko3d writes to the guest's registers when it binds the program.
void Program::apply_registers(uint32_t registers) {
    if (stage == SW_STAGE_FRAGMENT) {
        environment.early_fragment_tests = registers & 0xff00;
        environment.per_sample = registers >> 24 ? SW_YES : SW_NO;
    } else if (stage == SW_STAGE_GEOMETRY) {
        environment.viewport_relative_layer = registers & 0xff;
    } else if (stage == SW_STAGE_TESS_EVAL) {
        const uint32_t output = registers >> 8 & 3;
        environment.tess_primitive = SW_TESS_ISOLINES + (registers & 3);
        environment.tess_spacing = SW_SPACING_EQUAL + (registers >> 4 & 3);
        environment.tess_clockwise = output == 3 ? SW_YES : SW_NO;
        environment.tess_point_mode = output == 0;
    }
}

uint32_t Program::read_code(void* user, uint32_t address, uint64_t* word) {
    const Program& program = *static_cast<Program*>(user);
    return address >= program.environment.entry && read_at(program.code, address, word);
}

uint32_t Program::read_constant(void* user, uint32_t bank, uint32_t offset, uint32_t* word) {
    return bank == 1 && read_at(static_cast<Program*>(user)->constants, offset, word);
}

uint32_t Program::read_texture(void* user, const SwHandle* handle, SwTextureType* type) {
    return find_type(static_cast<Program*>(user)->state.textures, *handle, type);
}

uint32_t Program::read_image(void* user, const SwHandle* handle, SwTextureType* type) {
    return find_type(static_cast<Program*>(user)->state.images, *handle, type);
}
