//! Emission: once for each pipeline state.

use crate::call::{Outcome, SwStatus, call, make, required};
use crate::module::SwModule;
use crate::pointers::{self, Growable};
use crate::runtime::{SwRuntimeInfo, runtime_info};
use crate::shader::SwShader;
use shadewright_recompiler::{Bindings, Emitter, Error, emit_pipeline};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The buffers that emission reuses. Keep one for each thread.
pub struct SwEmitter(Option<Emitter>);

/// The modules of one pipeline.
pub struct SwPipeline(Vec<SwModule>);

/// The next free binding numbers. Emission takes from them, and leaves them alone if it fails.
#[repr(C)]
pub struct SwBindings {
    pub size: usize,
    /// The one counter, in set 0, if the profile has `unified_bindings`.
    pub unified: u32,
    /// Otherwise these, in sets 0 to 3.
    pub uniform_buffer: u32,
    pub storage_buffer: u32,
    pub texture: u32,
    pub image: u32,
}

// SAFETY: it has only numbers.
unsafe impl Growable for SwBindings {
    const NAME: &str = "SwBindings";
}

#[unsafe(no_mangle)]
pub extern "C" fn sw_emitter_new(out: Option<&mut *mut SwEmitter>) -> SwStatus {
    make(out, || Ok(SwEmitter(None)))
}

#[unsafe(no_mangle)]
pub extern "C" fn sw_emitter_free(emitter: Option<Box<SwEmitter>>) {
    drop(emitter);
}

unsafe fn emit_with<T>(
    emitter: Option<&mut SwEmitter>,
    bindings: *mut SwBindings,
    emit: impl FnOnce(&mut Bindings, &mut Emitter) -> Result<T, Error>,
) -> Outcome<T> {
    let slot = &mut required(emitter, "emitter")?.0;
    // SAFETY: it is the caller's struct.
    let SwBindings { size, unified, uniform_buffer, storage_buffer, texture, image } =
        unsafe { pointers::read_optional(bindings)? };
    let mut counters = Bindings { unified, uniform_buffer, storage_buffer, texture, image };
    // It is taken while in use, so that a panic leaves no half-written module behind.
    let mut emitter = slot.take().unwrap_or_default();
    let result = emit(&mut counters, &mut emitter);
    *slot = Some(emitter);
    let emitted = result?;
    if !bindings.is_null() {
        let Bindings { unified, uniform_buffer, storage_buffer, texture, image } = counters;
        // SAFETY: as above.
        unsafe {
            pointers::write(bindings, SwBindings { size, unified, uniform_buffer, storage_buffer, texture, image })?
        };
    }
    Ok(emitted)
}

/// Emits and links the stages of one pipeline, which are given in order. There is a module for each, and one more if the
/// host needs a geometry stage to write the layer. `runtime` and `bindings` may be NULL, for zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_emit_pipeline(
    emitter: Option<&mut SwEmitter>,
    shaders: *const *const SwShader,
    shader_count: usize,
    runtime: *const SwRuntimeInfo,
    bindings: *mut SwBindings,
    out: Option<&mut *mut SwPipeline>,
) -> SwStatus {
    make(out, || {
        // SAFETY: they are the caller's array of handles, and its structs.
        unsafe {
            let given = pointers::slice(shaders, shader_count, "shaders")?;
            let given =
                given.iter().map(|shader| required(shader.as_ref(), "shaders[i]")).collect::<Outcome<Vec<_>>>()?;
            let (stages, runtime): (Vec<_>, _) = (given.iter().map(|it| it.shader()).collect(), runtime_info(runtime)?);
            let modules = emit_with(emitter, bindings, |bindings, emitter| {
                emit_pipeline(&stages, &runtime, bindings, emitter, &mut ())
            })?;
            let described = modules.into_iter().map(|module| {
                let source = given.iter().find(|shader| shader.shader().stage() == module.info.stage);
                SwModule::new(module, source.copied())
            });
            Ok(SwPipeline(described.collect()))
        }
    })
}

/// Emits one stage alone, for a host that keeps modules by sw_stage_key. The state is the whole pipeline's, and
/// `is_last` is true if no stage but a fragment shader follows. On a host without `layer_outside_geometry`, a stage that
/// writes the layer before the geometry stage is refused, and needs sw_emit_pipeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_emit_stage(
    emitter: Option<&mut SwEmitter>,
    shader: Option<&SwShader>,
    runtime: *const SwRuntimeInfo,
    is_last: u32,
    bindings: *mut SwBindings,
    out: Option<&mut *mut SwModule>,
) -> SwStatus {
    make(out, || {
        let source = required(shader, "shader")?;
        let shader = source.shader();
        // SAFETY: they are the caller's structs.
        let module = unsafe {
            let state = runtime_info(runtime)?.for_stage(shader.stage(), is_last != 0);
            emit_with(emitter, bindings, |bindings, emitter| shader.emit(&state, bindings, emitter))?
        };
        Ok(SwModule::new(module, Some(source)))
    })
}

/// Sets a hash of the part of the state that sw_emit_stage would use. For one shader and one SwBindings, equal keys mean
/// equal modules. Keys hold only for one build of the library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_stage_key(
    shader: Option<&SwShader>,
    runtime: *const SwRuntimeInfo,
    is_last: u32,
    out: Option<&mut u64>,
) -> SwStatus {
    call(|| {
        let shader = required(shader, "shader")?.shader();
        // SAFETY: it is the caller's struct.
        let state = unsafe { runtime_info(runtime)? }.for_stage(shader.stage(), is_last != 0);
        *required(out, "out")? = BuildHasherDefault::<DefaultHasher>::default().hash_one(shader.relevant_state(&state));
        Ok(())
    })
}

/// 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn sw_pipeline_module_count(pipeline: Option<&SwPipeline>) -> usize {
    pipeline.map_or(0, |pipeline| pipeline.0.len())
}

/// A module, in pipeline order, or NULL past the last. The pipeline owns it.
#[unsafe(no_mangle)]
pub extern "C" fn sw_pipeline_module(pipeline: Option<&SwPipeline>, index: usize) -> *const SwModule {
    pipeline.and_then(|pipeline| pipeline.0.get(index)).map_or(std::ptr::null(), std::ptr::from_ref)
}

#[unsafe(no_mangle)]
pub extern "C" fn sw_pipeline_free(pipeline: Option<Box<SwPipeline>>) {
    drop(pipeline);
}
