// A host in C++, which recompiles one pipeline of Maxwell code through the C API.
//
//   cpp-host vert.dksh frag.dksh [--runtime FILE] [--profile FILE] [--cache DIR] -o DIR
//
// It writes DIR/STAGE.spv and DIR/info.json, as `shadewright recompile` does. With --cache it keeps prepared shaders, and
// says for each whether it was loaded or translated.

#include "library.h"
#include "program.h"
#include "state.h"

#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

namespace {

using Path = std::filesystem::path;

const char* stage_name(uint32_t stage) {
    static const char* const names[] = {"vert", "tesc", "tese", "geom", "frag", "comp"};
    return names[stage - SW_STAGE_VERTEX];
}

std::string read_file(const Path& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error("it cannot be read");
    return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const Path& path, const void* bytes, size_t count) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream file(path, std::ios::binary);
    file.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count)).flush();
    if (!file) throw std::runtime_error(path.string() + ": it cannot be written");
}

// Puts a file's name before the errors of work on it.
template <class Work> auto about(const Path& path, Work work) {
    try {
        return work();
    } catch (const LibraryError& error) {
        throw LibraryError(error.status, path.string() + ": " + error.what());
    } catch (const std::exception& error) {
        throw std::runtime_error(path.string() + ": " + error.what());
    }
}

struct Arguments {
    std::vector<Path> inputs;
    Path runtime, profile, cache, output;

    Arguments(int count, char** words) {
        const std::map<std::string, Path*> options = {
            {"--runtime", &runtime}, {"--profile", &profile}, {"--cache", &cache}, {"-o", &output}};
        bool is_valid = true;
        for (int at = 1; at < count; at++) {
            const auto option = options.find(words[at]);
            if (option != options.end() && at + 1 < count) *option->second = words[++at];
            else if (words[at][0] != '-') inputs.emplace_back(words[at]);
            else is_valid = false;
        }
        if (!is_valid || inputs.empty() || output.empty()) {
            throw std::runtime_error("usage: cpp-host STAGE.dksh... [--runtime FILE] [--profile FILE] [--cache DIR] -o DIR");
        }
    }
};

struct Stage {
    Path path;
    // Where its prepared shader is kept, if anywhere.
    Path entry;
    std::unique_ptr<Program> program;
    Owned<SwShader> shader;
};

// By SW_STAGE, which is pipeline order.
using Stages = std::map<uint32_t, Stage>;

Stages read_stages(const Arguments& arguments, const State& state) {
    Stages stages;
    for (const Path& path : arguments.inputs) {
        about(path, [&] {
            const std::string file = read_file(path);
            Stage stage{path, {}, std::make_unique<Program>(file, state), nullptr};
            // A weak hash will do, since sw_shader_fits has the last word.
            if (!arguments.cache.empty()) stage.entry = arguments.cache / std::to_string(std::hash<std::string>{}(file));
            const uint32_t number = stage.program->stage;
            if (!stages.emplace(number, std::move(stage)).second) throw std::runtime_error("its stage is there twice");
        });
    }
    // A pass-through geometry shader hands on what the stage before it writes.
    const auto geometry = stages.find(SW_STAGE_GEOMETRY);
    if (geometry != stages.end() && geometry != stages.begin() && geometry->second.program->is_pass_through()) {
        geometry->second.program->environment.previous = &std::prev(geometry)->second.program->environment;
    }
    return stages;
}

// Null means "translate again".
Owned<SwShader> load(const Stage& stage, const SwProfile* profile) {
    if (!std::filesystem::exists(stage.entry)) return nullptr;
    const std::string bytes = read_file(stage.entry);
    try {
        auto shader = make<SwShader>(sw_shader_load, profile, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
        check(sw_shader_fits(shader.get(), &stage.program->environment));
        return shader;
    } catch (const LibraryError& error) {
        if (error.status != SW_ERROR_STALE) throw;
        return nullptr;
    }
}

void prepare(Stage& stage, const SwProfile* profile) {
    const bool has_cache = !stage.entry.empty();
    if (has_cache && (stage.shader = load(stage, profile))) {
        std::cout << stage_name(stage.program->stage) << ": loaded\n";
        return;
    }
    stage.shader = make<SwShader>(sw_shader_from_maxwell, profile, &stage.program->environment);
    if (has_cache) {
        const auto bytes = make<SwBytes>(sw_shader_save, stage.shader.get());
        write_file(stage.entry, sw_bytes_data(bytes.get()), sw_bytes_count(bytes.get()));
        std::cout << stage_name(stage.program->stage) << ": translated\n";
    }
}

void prepare_all(Stages& stages, const SwProfile* profile) {
    const auto prepare_each = [&] {
        for (auto& numbered : stages) about(numbered.second.path, [&] { prepare(numbered.second, profile); });
    };
    try {
        prepare_each();
    } catch (const LibraryError& error) {
        const bool has_patches = stages.count(SW_STAGE_TESS_CONTROL) && stages.count(SW_STAGE_TESS_EVAL);
        if (error.status != SW_ERROR_SHARED_LOCATION || !has_patches) throw;
        SwEnvironment& control = stages.at(SW_STAGE_TESS_CONTROL).program->environment;
        SwEnvironment& evaluation = stages.at(SW_STAGE_TESS_EVAL).program->environment;
        check(sw_first_patch_location(&control, &evaluation, &control.first_patch_location));
        evaluation.first_patch_location = control.first_patch_location;
        prepare_each();
    }
}

// The list of info.json that a descriptor goes in, and its entry there.
std::pair<std::string, std::string> describe(const SwDescriptor& descriptor) {
    std::ostringstream entry;
    entry << "{\"set\": " << descriptor.set << ", \"binding\": " << descriptor.binding;
    const auto with_place = [&](const char* list, SwPlace place) {
        entry << ", \"bank\": " << place.bank << ", \"offset\": " << place.offset << "}";
        return std::pair<std::string, std::string>(list, entry.str());
    };
    const auto with_handle = [&](const char* list) {
        const SwHandleWord& word = descriptor.handle.words[0];
        const bool is_constant = word.mask == 0;
        return is_constant ? std::pair<std::string, std::string>(list, entry.str() + "}") : with_place(list, word.place);
    };
    switch (descriptor.resource) {
    case SW_RESOURCE_BANK: return {"uniform_buffers", entry.str() + ", \"bank\": " + std::to_string(descriptor.place.bank) + "}"};
    case SW_RESOURCE_STORAGE_BUFFER: return with_place("storage_buffers", descriptor.place);
    case SW_RESOURCE_TEXTURE: return with_handle("textures");
    case SW_RESOURCE_IMAGE: return with_handle("images");
    case SW_RESOURCE_TEXTURE_POOL: return {"textures", entry.str() + "}"};
    case SW_RESOURCE_IMAGE_POOL: return {"images", entry.str() + "}"};
    case SW_RESOURCE_SAMPLER_POOL: return {"samplers", entry.str() + "}"};
    default: throw std::runtime_error("the shader has a resource that this host cannot bind");
    }
}

std::string joined(const std::vector<std::string>& parts) {
    std::string text;
    for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
    return text;
}

// Writes the module, and gives its part of info.json.
std::string write_module(const SwModule* module, const Path& folder) {
    auto info = sized<SwModuleInfo>();
    check(sw_module_info(module, &info));
    const std::string stage = stage_name(info.stage);
    write_file(folder / (stage + ".spv"), info.words, 4 * info.word_count);
    for (size_t index = 0; index < info.diagnostic_count; index++) {
        std::cerr << "warning: " << stage << ": " << sw_module_diagnostic(module, index) << "\n";
    }
    std::map<std::string, std::vector<std::string>> lists = {
        {"uniform_buffers", {}}, {"storage_buffers", {}}, {"textures", {}}, {"images", {}}};
    for (size_t index = 0; index < info.descriptor_count; index++) {
        auto descriptor = sized<SwDescriptor>();
        check(sw_module_descriptor(module, index, &descriptor));
        const auto [list, entry] = describe(descriptor);
        lists[list].push_back(entry);
    }
    std::vector<std::string> fields;
    for (const auto& [name, entries] : lists) fields.push_back("\"" + name + "\": [" + joined(entries) + "]");
    return "\"" + stage + "\": {" + joined(fields) + "}";
}

void run(const Arguments& arguments) {
    const auto text_of = [](const Path& path) { return path.empty() ? "" : read_file(path); };
    const State state = about(arguments.runtime, [&] { return State(Toml::parse(text_of(arguments.runtime))); });
    const auto profile =
        about(arguments.profile, [&] { return make<SwProfile>(sw_profile_new, text_of(arguments.profile).c_str()); });
    Stages stages = read_stages(arguments, state);
    prepare_all(stages, profile.get());

    std::vector<const SwShader*> shaders;
    for (const auto& numbered : stages) shaders.push_back(numbered.second.shader.get());
    const SwRuntimeInfo runtime = state.runtime_info();
    const auto emitter = make<SwEmitter>(sw_emitter_new);
    const auto pipeline = make<SwPipeline>(sw_emit_pipeline, emitter.get(), shaders.data(), shaders.size(), &runtime, nullptr);

    std::vector<std::string> described;
    for (size_t index = 0; index < sw_pipeline_module_count(pipeline.get()); index++) {
        described.push_back(write_module(sw_pipeline_module(pipeline.get(), index), arguments.output));
    }
    const std::string info = "{\"version\": 1, \"stages\": {" + joined(described) + "}}\n";
    write_file(arguments.output / "info.json", info.data(), info.size());
}

} // namespace

int main(int count, char** words) {
    try {
        run(Arguments(count, words));
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << "\n";
        return 2;
    }
}
