//! A host that translates a shader once, and keeps a module for each pipeline state that matters to it.
//!
//! `cargo run --example embed --no-default-features -- SHADER.spv`

use shadewright::target::{CompareFunction, Feature, Float};
use shadewright::{Bindings, Emitter, Profile, RuntimeInfo, Shader, front};
use std::collections::HashMap;
use std::collections::hash_map::Entry;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a SPIR-V module")?;
    let words = front::spirv::words_from_bytes(&std::fs::read(path)?)?;

    // Once for the device, and once for each shader.
    let mut profile = Profile::default();
    profile.features = profile.features.without(Feature::Float16);
    let shader = Shader::from_spirv(&words, &Default::default(), &profile)?;

    let (mut emitter, mut cache) = (Emitter::default(), HashMap::new());
    for (draw, (points, alpha)) in
        [(false, None), (true, None), (true, Some(0.5)), (false, None)].into_iter().enumerate()
    {
        let mut state = RuntimeInfo::default();
        state.rasterizes_points = points;
        (state.alpha_test_func, state.alpha_test_reference) =
            alpha.map(|it| (CompareFunction::Greater, Float(it))).unzip();
        match cache.entry(shader.relevant_state(&state)) {
            Entry::Occupied(_) => println!("draw {draw}: cached"),
            Entry::Vacant(slot) => {
                let module = slot.insert(shader.emit(&state, &mut Bindings::default(), &mut emitter)?);
                println!("draw {draw}: {} words, {} descriptors", module.words.len(), module.info.descriptors.len());
            }
        }
    }
    Ok(())
}
