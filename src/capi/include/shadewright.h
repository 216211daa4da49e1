// Shadewright's shader recompiler. docs/c-api.md is its manual. cbindgen writes this file from src/capi.
//
// Errors     A call that can fail gives an SwStatus, and sw_last_error() then says why. It sets the handle that it was
//            to make to NULL. No panic crosses into the caller.
// Ownership  What a call makes, the caller frees with the one sw_*_free of its type, which also takes NULL. No call keeps
//            a pointer that it was given, so handles may be freed in any order. A const pointer that a call returns
//            lives as long as the handle that it came from.
// Threads    Any number of threads may use a handle as const at once. A call that takes it without const needs it
//            alone. Handles may move between threads.
// Structs    One that starts with `size` may gain fields. Fill it with zeros, which are the defaults, and set `size` to
//            its sizeof. The other structs never change. A field that is said to be true is anything but 0.
// Pointers   Each is NULL, or is aligned and points to as much as its type, `size` or count says. Strings are UTF-8 and
//            end with a zero. A NULL where a value is needed gives SW_ERROR_ARGUMENT.
// Callbacks  They run on the calling thread, before the call returns. They must not throw or longjmp.

#ifndef SHADEWRIGHT_H
#define SHADEWRIGHT_H

#include <stddef.h>
#include <stdint.h>

// Rises only when a program that was built with an earlier header would no longer work.
#define SW_ABI_VERSION 1

// Leaves a choice as the shader makes it. The names of such a choice start at 1.
#define SW_DEFAULT 0

#define SW_NO 1

#define SW_YES 2

// A number that is absent.
#define SW_NONE 4294967295

#define SW_STAGE_VERTEX 1

#define SW_STAGE_TESS_CONTROL 2

#define SW_STAGE_TESS_EVAL 3

#define SW_STAGE_GEOMETRY 4

#define SW_STAGE_FRAGMENT 5

#define SW_STAGE_COMPUTE 6

#define SW_TYPE_FLOAT 0

#define SW_TYPE_SIGNED_INT 1

#define SW_TYPE_UNSIGNED_INT 2

// This and the next two are only for vertex attributes.
#define SW_TYPE_SIGNED_SCALED 3

#define SW_TYPE_UNSIGNED_SCALED 4

#define SW_TYPE_DISABLED 5

#define SW_TOPOLOGY_POINTS 1

#define SW_TOPOLOGY_LINES 2

#define SW_TOPOLOGY_LINES_ADJACENCY 3

#define SW_TOPOLOGY_TRIANGLES 4

#define SW_TOPOLOGY_TRIANGLES_ADJACENCY 5

#define SW_TESS_ISOLINES 1

#define SW_TESS_TRIANGLES 2

#define SW_TESS_QUADS 3

#define SW_SPACING_EQUAL 1

#define SW_SPACING_FRACTIONAL_ODD 2

#define SW_SPACING_FRACTIONAL_EVEN 3

#define SW_COMPARE_NEVER 1

#define SW_COMPARE_LESS 2

#define SW_COMPARE_EQUAL 3

#define SW_COMPARE_LESS_EQUAL 4

#define SW_COMPARE_GREATER 5

#define SW_COMPARE_NOT_EQUAL 6

#define SW_COMPARE_GREATER_EQUAL 7

#define SW_COMPARE_ALWAYS 8

#define SW_DIM_1D 1

#define SW_DIM_2D 2

#define SW_DIM_3D 3

#define SW_DIM_CUBE 4

#define SW_DIM_BUFFER 5

// It is from SPIR-V, and has its source's set and binding.
#define SW_RESOURCE_OWN 0

// The constant bank `place.bank`.
#define SW_RESOURCE_BANK 1

// The buffer whose address is at `place`, from that address rounded down to the profile's `storage_buffer_alignment`.
#define SW_RESOURCE_STORAGE_BUFFER 2

// The texture and sampler behind `handle`.
#define SW_RESOURCE_TEXTURE 3

// The storage image behind `handle`.
#define SW_RESOURCE_IMAGE 4

// Each entry of the guest's texture pool, as a texture.
#define SW_RESOURCE_TEXTURE_POOL 5

// Each entry of the guest's texture pool, as a storage image.
#define SW_RESOURCE_IMAGE_POOL 6

// Each entry of the guest's sampler pool.
#define SW_RESOURCE_SAMPLER_POOL 7

// A uniform buffer of floats: the scale of the render targets, and each descriptor's at its `scale_offset`.
#define SW_RESOURCE_SCALES 8

// TGSI's storage buffer with the number `slot`.
#define SW_RESOURCE_BUFFER_SLOT 9

// TGSI's buffer of atomic counters with the number `slot`.
#define SW_RESOURCE_COUNTER_SLOT 10

// The texture and sampler of TGSI or of an ARB program with the number `slot`.
#define SW_RESOURCE_TEXTURE_SLOT 11

// TGSI's storage image with the number `slot`.
#define SW_RESOURCE_IMAGE_SLOT 12

// The colour target with the number `slot`, as an input attachment.
#define SW_RESOURCE_FRAMEBUFFER 13

#define SW_TEXTURE_ARRAYED 1

#define SW_TEXTURE_MULTISAMPLED 2

// Lookups give its coordinates in texels. Bind it with an ordinary sampler.
#define SW_TEXTURE_UNNORMALISED 4

// Bytes that the library has made.
typedef struct SwBytes SwBytes;

// The buffers that emission reuses. Keep one for each thread.
typedef struct SwEmitter SwEmitter;

// SPIR-V for one stage. Its entry point is called "main".
typedef struct SwModule SwModule;

// The modules of one pipeline.
typedef struct SwPipeline SwPipeline;

// What a device can do, and the forms that it prefers.
typedef struct SwProfile SwProfile;

// A program that is ready for one host. Any thread can emit it, for any pipeline state.
typedef struct SwShader SwShader;

// SW_OK, or an SW_ERROR. A later version may add errors.
typedef uint32_t SwStatus;

// What a guest tells its host beside a shader's text.
typedef struct SwTextOptions {
    size_t size;
    // The size of TGSI's shared memory, or 0 for 16,384.
    uint32_t shared_bytes;
    // How many targets get the colour of a shader that has one for all, or 0 for 1.
    uint32_t colour_targets;
    // How many clip distances the stage before writes, and how many cull distances, which divides TGSI's CLIPDIST inputs.
    uint32_t previous_distances[2];
} SwTextOptions;

// Sets the word at a byte address of the code segment, and gives true; or gives 0 where there is none.
typedef uint32_t (*SwReadCode)(void *user, uint32_t address, uint64_t *word);

// Sets a word of a constant bank, and gives true; or gives 0 if it is not known.
typedef uint32_t (*SwReadConstant)(void *user, uint32_t bank, uint32_t offset, uint32_t *word);

// A place in a constant bank.
typedef struct SwPlace {
    uint32_t bank;
    // In bytes.
    uint32_t offset;
} SwPlace;

// What one word of a bank gives a handle: the word, shifted and then masked.
typedef struct SwHandleWord {
    struct SwPlace place;
    // To the left, or to the right if it is negative.
    int32_t shift;
    // If it is 0, the word is not used and need not be read.
    uint32_t mask;
} SwHandleWord;

// The handle of a texture: the OR of two words and a constant. Its low 20 bits are the texture's index in the guest's
// pool, and the rest are the sampler's. Most handles are the first word as it is.
typedef struct SwHandle {
    struct SwHandleWord words[2];
    uint32_t constant;
} SwHandle;

// What is behind a handle.
typedef struct SwTextureType {
    // An SW_DIM.
    uint32_t dim;
    // The OR of any of SW_TEXTURE.
    uint32_t flags;
    // An SW_TYPE. A `format` takes its place.
    uint32_t texel_type;
    // An image format as SPIR-V numbers them, or 0. With one, the host need not read or write images without a format.
    uint32_t format;
} SwTextureType;

// Sets what is behind a handle, and gives true; or gives 0, which leaves that to the instruction.
typedef uint32_t (*SwReadTexture)(void *user, const struct SwHandle *handle, struct SwTextureType *texture);

// Gives the bytes of a bank that are bound.
typedef uint32_t (*SwBankSize)(void *user, uint32_t bank);

// One Maxwell program, and the guest's state around it. Its answers must not change during a call. It needs `read_code`,
// and either `header` or `workgroup_size`.
typedef struct SwEnvironment {
    size_t size;
    // The first argument of each callback.
    void *user;
    SwReadCode read_code;
    // For jump tables and the compiler's own constants. All else is read when the shader runs.
    SwReadConstant read_constant;
    SwReadTexture read_texture;
    // As `read_texture`, for a storage image.
    SwReadTexture read_image;
    // It bounds the search for an array of handles. Without it, a bank has 64 KiB.
    SwBankSize bank_size;
    // The 20 words of the shader program header, or NULL for a compute shader.
    const uint32_t *header;
    // For a vertex program: program A, if the guest runs one before it.
    const struct SwEnvironment *vertex_a;
    // The stage before, if it is known. Only its header, and that of its program A, are read.
    const struct SwEnvironment *previous;
    // For a pass-through geometry shader: 8 words with a bit for each attribute word that it hands on.
    const uint32_t *pass_through_mask;
    // The words of banks that stand for the host's BaseVertex, BaseInstance and DrawIndex, where there are any.
    const struct SwPlace *base_vertex;
    const struct SwPlace *base_instance;
    const struct SwPlace *draw_index;
    // The address of the program's first scheduling word, which comes after the header.
    uint32_t entry;
    // This and the next two are for a compute shader.
    uint32_t workgroup_size[3];
    uint32_t shared_bytes;
    // The low and the high size of an invocation's local memory, and a 32nd of the size of a warp's call stack.
    uint32_t local_bytes;
    // The bank of the handles that instructions name by their offset.
    uint32_t texture_bank;
    // Where the driver lists the storage buffers, in entries of 16 bytes, and how many there are.
    struct SwPlace storage_table;
    uint32_t storage_table_entries;
    // A bit for each bank that reads as zeros in a load which computes its bank.
    uint32_t unbound_banks;
    // The lengths of the arrays that an untraced handle indexes. 0 stands for 4,096.
    uint32_t texture_pool_size;
    uint32_t sampler_pool_size;
    // For a fragment shader: true or 0.
    uint32_t early_fragment_tests;
    // For a fragment shader: SW_YES, SW_NO, or SW_DEFAULT to run for each sample if it asks for its sample.
    uint32_t per_sample;
    // True if the viewport index is added to the layer.
    uint32_t viewport_relative_layer;
    // For a tessellation evaluation shader: an SW_TESS, an SW_SPACING, and SW_YES or SW_NO. Each may be left to the
    // SwRuntimeInfo.
    uint32_t tess_primitive;
    uint32_t tess_spacing;
    uint32_t tess_clockwise;
    // True if the tessellator makes points.
    uint32_t tess_point_mode;
    // The location of patch varying 0, the same in both tessellation stages.
    uint32_t first_patch_location;
    // True if the host may draw at another resolution. The shader then has an SW_RESOURCE_SCALES.
    uint32_t scales_resolution;
    // True to get zeros and a diagnostic for an unknown instruction, and no error.
    uint32_t is_lenient;
    // True if .FTZ is not worth extra instructions.
    uint32_t ignores_denormals;
} SwEnvironment;

// A run of an output's 32-bit components that transform feedback captures.
typedef struct SwCapture {
    // True if `output` is a built-in as SPIR-V numbers them, and not a location.
    uint32_t is_builtin;
    uint32_t output;
    uint32_t first_component;
    uint32_t component_count;
    uint32_t buffer;
    // This and `offset` are in bytes.
    uint32_t stride;
    uint32_t offset;
    uint32_t stream;
} SwCapture;

// The state of a pipeline. Zeros leave all as the shaders declare it. docs/library.md and docs/hosts.md give each
// field's effect. Those without a comment are true or 0.
typedef struct SwRuntimeInfo {
    size_t size;
    // An SW_TYPE for each location of the vertex stage's inputs.
    const uint32_t *generic_input_types;
    size_t generic_input_type_count;
    // An SW_TYPE for each colour target.
    const uint32_t *colour_types;
    size_t colour_type_count;
    // If there are any, they replace the captures that the shader declares.
    const struct SwCapture *xfb_varyings;
    size_t xfb_varying_count;
    // The module before the first stage that is emitted, if that stage is to be linked to one.
    const struct SwModule *previous_stage;
    // The byte of the push constants at which the draw's values start. NULL puts them after the shaders' own.
    const uint32_t *draw_values_offset;
    // An SW_TOPOLOGY.
    uint32_t input_topology;
    // An SW_TESS.
    uint32_t tess_primitive;
    // An SW_SPACING.
    uint32_t tess_spacing;
    // SW_YES or SW_NO.
    uint32_t tess_clockwise;
    // In pixels, or 0 for none.
    float fixed_state_point_size;
    // An SW_COMPARE, and what alpha is compared with.
    uint32_t alpha_test_func;
    float alpha_test_reference;
    uint32_t convert_depth_mode;
    uint32_t rasterizes_points;
    uint32_t y_negate;
    uint32_t force_early_z;
    uint32_t dual_source_blend;
    uint32_t disable_viewport_transform;
    uint32_t lower_left_origin;
    uint32_t invariant_position;
} SwRuntimeInfo;

// The next free binding numbers. Emission takes from them, and leaves them alone if it fails.
typedef struct SwBindings {
    size_t size;
    // The one counter, in set 0, if the profile has `unified_bindings`.
    uint32_t unified;
    // Otherwise these, in sets 0 to 3.
    uint32_t uniform_buffer;
    uint32_t storage_buffer;
    uint32_t texture;
    uint32_t image;
} SwBindings;

// Facts about a module. Its pointers live as long as the module.
typedef struct SwModuleInfo {
    size_t size;
    // As vkCreateShaderModule takes them.
    const uint32_t *words;
    size_t word_count;
    // For sw_module_descriptor.
    size_t descriptor_count;
    // For sw_module_diagnostic.
    size_t diagnostic_count;
    // As SPIR-V numbers built-ins.
    const uint32_t *builtins_read;
    size_t builtins_read_count;
    const uint32_t *builtins_written;
    size_t builtins_written_count;
    // For each location, a bit for each 32-bit component.
    uint8_t inputs_read[128];
    uint8_t outputs_written[128];
    // For each location: what the output there stands for, or SW_NONE for a plain one. For Maxwell code that is the address
    // of a fixed-function attribute's vector. Transform feedback names such an output by its location.
    uint32_t output_semantics[128];
    // An SW_STAGE.
    uint32_t stage;
    // The first byte and the end of the push constants. Both are 0 without any.
    uint32_t push_constants[2];
    // The byte of the push constants for two floats, 2 / width and 2 / height of the viewport; or SW_NONE.
    uint32_t viewport_scale_offset;
    // Likewise for one float, the height of the frame.
    uint32_t frame_height_offset;
    // Zeros unless it is a compute shader.
    uint32_t workgroup_size[3];
    // A bit for each geometry stream that it uses.
    uint32_t active_streams;
    // True if it writes a buffer or an image, or captures an output.
    uint32_t writes_memory;
    // True if the viewport index is added to its layer.
    uint32_t layer_viewport_relative;
} SwModuleInfo;

// One binding of the pipeline's layout, and what the guest has there.
typedef struct SwDescriptor {
    size_t size;
    uint32_t set;
    uint32_t binding;
    // A VkDescriptorType.
    uint32_t descriptor_type;
    // 1 unless it is an array, and 0 for an unbounded one.
    uint32_t count;
    // True if the shader writes to it.
    uint32_t is_written;
    // For a uniform buffer: how many bytes must be bound, or SW_NONE if its declaration says.
    uint32_t used_bytes;
    // An SW_RESOURCE.
    uint32_t resource;
    struct SwPlace place;
    struct SwHandle handle;
    // Unless its `dim` is 0, bind a view of this type, or a blank texture where there can be none.
    struct SwTextureType view;
    // The byte of SW_RESOURCE_SCALES for this texture's or image's scale, or SW_NONE.
    uint32_t scale_offset;
    // For the resources of TGSI and of ARB programs, but for banks.
    uint32_t slot;
} SwDescriptor;

// The value of a specialisation constant.
typedef struct SwSpecialisation {
    // Its SpecId.
    uint32_t id;
    uint32_t low_bits;
    // For a 64-bit constant.
    uint32_t high_bits;
} SwSpecialisation;

// What to take from a SPIR-V module.
typedef struct SwSpirvOptions {
    size_t size;
    // A module with several entry points needs the name of one.
    const char *entry_point;
    // The others stay specialisation constants.
    const struct SwSpecialisation *specialisations;
    size_t specialisation_count;
    // An SW_STAGE, to choose among entry points of one name.
    uint32_t stage;
    // True to give the other constants their defaults.
    uint32_t freeze_defaults;
} SwSpirvOptions;

// What is known of a shader before it is emitted.
typedef struct SwShaderInfo {
    size_t size;
    // An SW_STAGE.
    uint32_t stage;
    // True if it is from Maxwell code.
    uint32_t is_maxwell;
    // All the Maxwell code that was read lies from the first address up to the second.
    uint32_t code_span[2];
    // Likewise for program A. Both are 0 without one.
    uint32_t vertex_a_code_span[2];
    // True if it is a TGSI fragment shader that reads its position with the origin UPPER_LEFT.
    uint32_t counts_rows_from_top;
    // Always 0.
    uint32_t reserved;
} SwShaderInfo;

#define SW_OK 0

// A pointer is NULL, or a size, an index, a number or a profile is not valid.
#define SW_ERROR_ARGUMENT 1

// The shader is malformed or unsupported, needs what the host lacks, or does not suit the pipeline's state.
#define SW_ERROR_REFUSED 2

// Two attributes would share a location. In a tessellation stage, sw_first_patch_location is the cure.
#define SW_ERROR_SHARED_LOCATION 3

// A cache entry is stale or damaged: translate the shader again.
#define SW_ERROR_STALE 4

// The recompiler has a bug. Every handle can still be used.
#define SW_ERROR_INTERNAL 5

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The SW_ABI_VERSION of the library that is loaded.
uint32_t sw_abi_version(void);

// The library's version, such as "0.1.0".
const char *sw_version(void);

// Translates TGSI text, and prepares it for a host. The text needs no zero at its end. `options` may be NULL.
SwStatus sw_shader_from_tgsi(const struct SwProfile *profile,
                             const char *text,
                             size_t byte_count,
                             const struct SwTextOptions *options,
                             struct SwShader **out);

// As sw_shader_from_tgsi, for an ARB vertex or fragment program.
SwStatus sw_shader_from_arb(const struct SwProfile *profile,
                            const char *text,
                            size_t byte_count,
                            const struct SwTextOptions *options,
                            struct SwShader **out);

// Makes a cache entry of a shader, with its resources and all that it rests on.
SwStatus sw_shader_save(const struct SwShader *shader, struct SwBytes **out);

// Loads a cache entry. One that is damaged, or is from another version or profile, gives SW_ERROR_STALE.
SwStatus sw_shader_load(const struct SwProfile *profile,
                        const uint8_t *bytes,
                        size_t byte_count,
                        struct SwShader **out);

// Gives SW_OK if the environment would be translated to this shader, and SW_ERROR_STALE if it may not be.
SwStatus sw_shader_fits(const struct SwShader *shader, const struct SwEnvironment *environment);

// NULL for NULL.
const uint8_t *sw_bytes_data(const struct SwBytes *bytes);

// 0 for NULL.
size_t sw_bytes_count(const struct SwBytes *bytes);

void sw_bytes_free(struct SwBytes *bytes);

// Why the last call that failed on this thread did so. It is never NULL, and lives until another fails on this thread.
const char *sw_last_error(void);

SwStatus sw_emitter_new(struct SwEmitter **out);

void sw_emitter_free(struct SwEmitter *emitter);

// Emits and links the stages of one pipeline, which are given in order. There is a module for each, and one more if the
// host needs a geometry stage to write the layer. `runtime` and `bindings` may be NULL, for zeros.
SwStatus sw_emit_pipeline(struct SwEmitter *emitter,
                          const struct SwShader *const *shaders,
                          size_t shader_count,
                          const struct SwRuntimeInfo *runtime,
                          struct SwBindings *bindings,
                          struct SwPipeline **out);

// Emits one stage alone, for a host that keeps modules by sw_stage_key. The state is the whole pipeline's, and
// `is_last` is true if no stage but a fragment shader follows. On a host without `layer_outside_geometry`, a stage that
// writes the layer before the geometry stage is refused, and needs sw_emit_pipeline.
SwStatus sw_emit_stage(struct SwEmitter *emitter,
                       const struct SwShader *shader,
                       const struct SwRuntimeInfo *runtime,
                       uint32_t is_last,
                       struct SwBindings *bindings,
                       struct SwModule **out);

// Sets a hash of the part of the state that sw_emit_stage would use. For one shader and one SwBindings, equal keys mean
// equal modules. Keys hold only for one build of the library.
SwStatus sw_stage_key(const struct SwShader *shader,
                      const struct SwRuntimeInfo *runtime,
                      uint32_t is_last,
                      uint64_t *out);

// 0 for NULL.
size_t sw_pipeline_module_count(const struct SwPipeline *pipeline);

// A module, in pipeline order, or NULL past the last. The pipeline owns it.
const struct SwModule *sw_pipeline_module(const struct SwPipeline *pipeline, size_t index);

void sw_pipeline_free(struct SwPipeline *pipeline);

// Sets the `first_patch_location` that puts the patch varyings of two tessellation stages past all their others.
SwStatus sw_first_patch_location(const struct SwEnvironment *control,
                                 const struct SwEnvironment *evaluation,
                                 uint32_t *out);

SwStatus sw_module_info(const struct SwModule *module, struct SwModuleInfo *out);

// Describes one of the descriptors that the module declares.
SwStatus sw_module_descriptor(const struct SwModule *module, size_t index, struct SwDescriptor *out);

// A way in which the module falls short of its program on this host, or NULL past the last. The module is still valid.
const char *sw_module_diagnostic(const struct SwModule *module, size_t index);

// For an ARB program: the state that the host puts at byte 16 * `row` of bank 2, as a program spells it in full, such as
// "state.light[0].half". NULL past the last.
const char *sw_module_state(const struct SwModule *module,
                            size_t row);

// Only for a module from sw_emit_stage.
void sw_module_free(struct SwModule *module);

// Makes a profile from the text of a profile file, which docs/library.md describes. NULL gives the default one.
SwStatus sw_profile_new(const char *toml, struct SwProfile **out);

// Says whether the device has a feature, which is named as in a profile file: "float64", for instance.
SwStatus sw_profile_set_feature(struct SwProfile *profile, const char *name, uint32_t is_enabled);

void sw_profile_free(struct SwProfile *profile);

// Translates Maxwell code, and prepares it for a host.
SwStatus sw_shader_from_maxwell(const struct SwProfile *profile,
                                const struct SwEnvironment *environment,
                                struct SwShader **out);

// Translates a SPIR-V module, and prepares it for a host. `options` may be NULL.
SwStatus sw_shader_from_spirv(const struct SwProfile *profile,
                              const uint32_t *words,
                              size_t word_count,
                              const struct SwSpirvOptions *options,
                              struct SwShader **out);

SwStatus sw_shader_info(const struct SwShader *shader, struct SwShaderInfo *out);

void sw_shader_free(struct SwShader *shader);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SHADEWRIGHT_H */
