//! The frozen SPIR-V inputs, and the pipeline states that they are emitted for.

use shadewright::ir::BuiltIn;
use shadewright::target::{AttributeType, CompareFunction, Float, XfbVarying};
use shadewright::{Bindings, Emitter, Profile, RuntimeInfo, Shader, front};

const SKINNING: &[u8] = include_bytes!("../inputs/skinning.vert.spv");
const LIGHTING: &[u8] = include_bytes!("../inputs/lighting.frag.spv");

/// What glslang makes of shaders as games have them. The last two are of the size of an upscaler's or an inference kernel.
pub const MODULES: [(&str, &[u8]); 5] = [
    ("skinning", SKINNING),
    ("lighting", LIGHTING),
    ("sort", include_bytes!("../inputs/sort.comp.spv")),
    ("resolve", include_bytes!("../inputs/resolve.comp.spv")),
    ("matmul", include_bytes!("../inputs/matmul.comp.spv")),
];

pub fn words(bytes: &[u8]) -> Vec<u32> {
    front::spirv::words_from_bytes(bytes).expect("the input is SPIR-V")
}

pub fn shader(module: &[u8]) -> Shader {
    Shader::from_spirv(&words(module), &Default::default(), &Profile::default()).expect("the default host can run it")
}

/// Each kind of state that changes a program, with a module that it changes.
pub fn states() -> [(&'static str, &'static [u8], RuntimeInfo); 5] {
    use AttributeType::{Disabled, Float as Floats, SignedScaled};
    let state = |set: &dyn Fn(&mut RuntimeInfo)| {
        let mut state = RuntimeInfo::default();
        set(&mut state);
        state
    };
    let run = |location, builtin, component, components, offset| XfbVarying {
        location,
        builtin,
        component,
        components,
        offset,
        stride: 36,
        ..XfbVarying::default()
    };
    let captures =
        [run(None, Some(BuiltIn::Position), 0, 4, 0), run(Some(1), None, 0, 3, 16), run(Some(2), None, 1, 2, 28)];
    let producer = shader(SKINNING).emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default());
    let mut layout = producer.expect("it emits").info.output_layout;
    layout.varyings.remove(2);
    [
        ("depth_and_points", SKINNING, state(&|it| (it.convert_depth_mode, it.rasterizes_points) = (true, true))),
        ("input_types", SKINNING, state(&|it| it.generic_input_types = vec![Floats, SignedScaled, Disabled])),
        ("transform_feedback", SKINNING, state(&|it| it.xfb_varyings = captures.to_vec())),
        ("previous_stage", LIGHTING, state(&|it| it.previous_stage = Some(layout.clone()))),
        (
            "alpha_test",
            LIGHTING,
            state(&|it| {
                (it.alpha_test_func, it.alpha_test_reference) = (Some(CompareFunction::Less), Some(Float(0.5)))
            }),
        ),
    ]
}
