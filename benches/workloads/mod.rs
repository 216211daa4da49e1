//! The work that is measured. Timings, instruction counts and allocations are all of this one list.

pub mod inputs;
pub mod shapes;

use inputs::{MODULES, shader, states, words};
use shadewright::front::assembly::{Language, Prepared};
use shadewright::ir::Program;
use shadewright::ir::text::parse_verified;
use shadewright::target::Feature;
use shadewright::{Bindings, Emitter, Optimisation, Profile, RuntimeInfo, Shader, front};
use std::fmt::Write;
use std::hint::black_box;

/// Generated programs, which between them use nearly every operation.
const STAGES: [(&str, &str); 6] = [
    ("vert", include_str!("../inputs/vertex.ir")),
    ("tesc", include_str!("../inputs/control.ir")),
    ("tese", include_str!("../inputs/evaluation.ir")),
    ("geom", include_str!("../inputs/geometry.ir")),
    ("frag", include_str!("../inputs/fragment.ir")),
    ("comp", include_str!("../inputs/compute.ir")),
];

/// The name of each front end for text, with the name of its input.
const TEXTS: [(&str, Language, &str, &str); 2] = [
    ("tgsi", Language::Tgsi, "lighting", include_str!("../inputs/lighting.tgsi")),
    ("arb", Language::Arb, "skinning", include_str!("../inputs/skinning.arb")),
];

fn program(text: &str) -> Program {
    parse_verified(text).expect("the input is well-formed")
}

/// A host for which every lowering has work.
pub fn weak_host() -> Profile {
    let mut profile = Profile::default();
    let lowered =
        [Feature::Int8, Feature::Int16, Feature::Float16, Feature::Storage8, Feature::Storage16, Feature::Demote];
    profile.features = lowered.into_iter().fold(profile.features, |features, feature| features.without(feature));
    profile.lower_ubo_vec4 = true;
    profile
}

/// Between them they need every pass. The weak host refuses some, once they have been through the earlier passes.
pub fn programs_for_all_passes() -> Vec<Program> {
    let translate = |bytes| front::spirv::translate(&words(bytes), &Default::default()).expect("it translates");
    let texts = STAGES.iter().map(|&(_, text)| text).chain([include_str!("../inputs/rare_passes.ir")]);
    texts.map(program).chain(MODULES.iter().map(|(_, bytes)| translate(bytes))).collect()
}

/// Does the work once, and gives the size of the result: SPIR-V words, or else IR instructions.
pub type Work = Box<dyn FnMut() -> usize>;

pub struct Workload {
    /// `group/input`.
    pub name: String,
    set_up: Box<dyn Fn() -> Work>,
}

impl Workload {
    /// The work has been done twice, so that all it reuses is warm.
    pub fn warm(&self) -> Work {
        let mut work = (self.set_up)();
        (0..2).for_each(|_| _ = work());
        work
    }
}

pub fn all() -> Vec<Workload> {
    let mut all = Vec::new();
    let mut add = |group: &str, input: &str, set_up: Box<dyn Fn() -> Work>| {
        all.push(Workload { name: format!("{group}/{input}"), set_up });
    };
    for (name, bytes) in MODULES {
        add("front_spirv", name, Box::new(move || read_spirv(words(bytes))));
        add("recompile_spirv", name, Box::new(move || recompile_spirv(words(bytes))));
    }
    for (front_end, language, name, text) in TEXTS {
        add(&format!("front_{front_end}"), name, Box::new(move || read_text(language, text)));
        add(&format!("recompile_{front_end}"), name, Box::new(move || recompile_text(language, text)));
    }
    add("front_text", STAGES[0].0, Box::new(|| Box::new(|| program(STAGES[0].1).instruction_count())));
    for (stage, text) in STAGES {
        add("prepare", stage, Box::new(move || prepare(text, Optimisation::Full)));
        add("emit", stage, Box::new(move || emit(prepared(text), RuntimeInfo::default())));
    }
    add("prepare", "weak_host", Box::new(prepare_for_weak_host));
    for (name, shape) in &shapes::SHAPES[1..] {
        add("structurize", name, Box::new(move || prepare(&shape(1000), Optimisation::AsWritten)));
    }
    add("intern", "constants", Box::new(|| emit(prepared(&many_constants()), RuntimeInfo::default())));
    add("intern", "types", Box::new(|| emit(prepared(&many_types()), RuntimeInfo::default())));
    for (name, module, state) in states() {
        add("state", name, Box::new(move || emit(shader(module), state.clone())));
    }
    #[cfg(feature = "suite")]
    {
        add("front_maxwell", "stream", Box::new(|| suite::maxwell(false)));
        add("recompile_maxwell", "stream", Box::new(|| suite::maxwell(true)));
        add("suite", "generator", Box::new(suite::generate));
        add("suite", "interpreter", Box::new(suite::interpret));
        add("suite", "all_oracles", Box::new(suite::check));
    }
    all
}

fn read_spirv(words: Vec<u32>) -> Work {
    Box::new(move || front::spirv::translate(&words, &Default::default()).expect("it translates").instruction_count())
}

fn recompile_spirv(words: Vec<u32>) -> Work {
    let (profile, state, mut emitter) = (Profile::default(), RuntimeInfo::default(), Emitter::default());
    Box::new(move || {
        let shader = Shader::from_spirv(black_box(&words), &Default::default(), &profile).expect("it translates");
        shader.emit_in_place(&state, &mut Bindings::default(), &mut emitter).expect("it emits").words.len()
    })
}

fn read_text(language: Language, text: &'static str) -> Work {
    Box::new(move || {
        language.translate(black_box(text), &Default::default()).expect("it translates").program.instruction_count()
    })
}

fn recompile_text(language: Language, text: &'static str) -> Work {
    let (profile, state, mut emitter) = (Profile::default(), RuntimeInfo::default(), Emitter::default());
    Box::new(move || {
        let translation = language.translate(black_box(text), &Default::default()).expect("it translates");
        let shader = Prepared::new(translation, &profile).expect("the default host can run it").shader;
        shader.emit_in_place(&state, &mut Bindings::default(), &mut emitter).expect("it emits").words.len()
    })
}

fn prepared(text: &str) -> Shader {
    Shader::new(program(text), &Profile::default()).expect("the default host can run it")
}

fn prepare(text: &str, optimisation: Optimisation) -> Work {
    let (program, profile) = (program(text), Profile::default());
    Box::new(move || {
        let shader = Shader::with_options(program.clone(), &profile, optimisation, &mut ());
        shader.expect("the default host can run it").program().instruction_count()
    })
}

fn prepare_for_weak_host() -> Work {
    let (programs, profile) = (programs_for_all_passes(), weak_host());
    let size = move |program: &Program| {
        Shader::new(program.clone(), &profile).map_or(0, |it| it.program().instruction_count())
    };
    Box::new(move || programs.iter().map(size).sum())
}

fn emit(shader: Shader, state: RuntimeInfo) -> Work {
    let mut emitter = Emitter::default();
    Box::new(move || {
        black_box(&shader).emit_in_place(&state, &mut Bindings::default(), &mut emitter).expect("it emits").words.len()
    })
}

fn many_constants() -> String {
    let stores: String = (0..1000).map(|n| format!("store @data[{}], {}\n", 4 * (n % 8), 646 * (n / 2))).collect();
    format!("stage comp\n@data = storage size=32\nfn main() {{\n{stores}return\n}}\n")
}

/// Each length of array is a type, and so is each pointer to one.
fn many_types() -> String {
    let (mut arrays, mut stores) = (String::new(), String::new());
    for n in 0..400 {
        writeln!(arrays, "@a{n} = workgroup i32[{}]", 2 + n / 2).unwrap();
        writeln!(stores, "store @a{n}[1], 1").unwrap();
    }
    format!("stage comp\n{arrays}fn main() {{\n{stores}return\n}}\n")
}

#[cfg(feature = "suite")]
mod suite {
    use super::Work;
    use shadewright::suite::case::Case;
    use shadewright::suite::check::{Checker, Verdict};
    use shadewright::suite::language::ir::{generator, interpreter};
    use shadewright::{Emitter, Profile, Shader, front};

    fn case() -> Case {
        Case::parse(include_str!("../inputs/pipeline.case")).expect("the case is well-formed")
    }

    fn size(case: &Case) -> usize {
        case.source.programs().iter().map(|stage| stage.instruction_count()).sum()
    }

    /// Any bytes will do, so long as they stay the same.
    pub fn generate() -> Work {
        let bytes = &include_bytes!("../inputs/lighting.frag")[..4 * generator::BYTES];
        let case = |bytes| generator::generate(&mut arbitrary::Unstructured::new(bytes), &Default::default());
        Box::new(move || bytes.chunks(generator::BYTES).map(|bytes| size(&case(bytes))).sum())
    }

    /// It is here only for the assembler.
    pub fn maxwell(emits: bool) -> Work {
        let mut programs = shadewright::suite::language::maxwell::assemble(include_str!("../inputs/stream.maxwell"))
            .expect("it assembles");
        let (binary, profile, mut emitter) = (programs.remove(0).binary, Profile::default(), Emitter::default());
        Box::new(move || {
            let program = front::maxwell::translate(&binary, &profile).expect("it translates").program;
            if !emits {
                return program.instruction_count();
            }
            let shader = Shader::new(program, &profile).expect("the default host can run it");
            shader
                .emit_in_place(&Default::default(), &mut Default::default(), &mut emitter)
                .expect("it emits")
                .words
                .len()
        })
    }

    pub fn interpret() -> Work {
        let case = case();
        Box::new(move || {
            interpreter::interpret(case.source.programs(), &case.profile, &case.runtime, &case.inputs)
                .expect("it runs");
            size(&case)
        })
    }

    pub fn check() -> Work {
        let (case, mut checker) = (case(), Checker::default());
        Box::new(move || {
            assert!(matches!(checker.check(&case).verdict, Verdict::Pass));
            size(&case)
        })
    }
}
