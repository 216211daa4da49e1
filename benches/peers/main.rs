//! This recompiler beside naga, rspirv and SPIRV-Tools, on the same inputs in one run.
//!
//! `cargo bench --bench peers --features naga -- [FOLDER]` takes the `.spv` files below FOLDER, or else the frozen ones.

#[path = "../workloads/inputs.rs"]
mod inputs;
mod others;

use others::{Naga, rebuild_with_rspirv};
use shadewright::suite::campaign::Cases;
use shadewright::suite::check::{Checker, Compilation, Compiler, Evaluator, Shadewright};
use shadewright::{Bindings, Emitter, Observer, Profile, RuntimeInfo, Shader};
use std::cell::RefCell;
use std::hint::black_box;
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

/// Sums the best time of each input, for us and for another, so that other work on the machine drops out.
#[derive(Default)]
struct Race {
    seconds: [f64; 2],
    inputs: usize,
}

impl Race {
    fn run<A, B>(&mut self, rounds: usize, mut ours: impl FnMut() -> A, mut theirs: impl FnMut() -> B) {
        fn best<T>(rounds: usize, work: &mut impl FnMut() -> T) -> f64 {
            let once = |_| {
                let start = Instant::now();
                drop(black_box(work()));
                start.elapsed().as_secs_f64()
            };
            (0..rounds).map(once).fold(f64::INFINITY, f64::min)
        }
        self.seconds[0] += best(rounds, &mut ours);
        self.seconds[1] += best(rounds, &mut theirs);
        self.inputs += 1;
    }

    fn print(&self, what: &str) {
        let [ours, theirs] = self.seconds.map(|seconds| 1e6 * seconds / self.inputs as f64);
        println!("{what:<48} {:>6} {ours:>10.2} {theirs:>10.2} {:>7.2}", self.inputs, theirs / ours);
    }
}

fn modules_below(folder: &Path) -> Vec<Vec<u32>> {
    let paths = folder.read_dir().expect("a folder").map(|entry| entry.expect("it can be listed").path());
    let read = |path: &Path| match path.extension() {
        _ if path.is_dir() => modules_below(path),
        Some(extension) if extension == "spv" => vec![inputs::words(&std::fs::read(path).expect("it can be read"))],
        _ => Vec::new(),
    };
    paths.flat_map(|path| read(&path)).collect()
}

fn emit<'e>(shader: &Shader, state: &RuntimeInfo, emitter: &'e mut Emitter) -> &'e [u32] {
    &shader.emit_in_place(state, &mut Bindings::default(), emitter).expect("it emits").words
}

fn recompilers(modules: &[Vec<u32>]) {
    let (state, mut emitter, mut naga) = (RuntimeInfo::default(), Emitter::default(), Naga::new());
    let [mut naga_back, mut naga_original, mut rspirv, mut naga_trip, mut optimiser] = Default::default();
    for words in modules {
        let translate = || Shader::from_spirv(words, &Default::default(), &Profile::for_module(words));
        let Ok(shader) = translate() else { continue };
        let output = emit(&shader, &state, &mut emitter).to_vec();
        let mut only_emit = || emit(&shader, &state, &mut emitter).len();
        if let Ok(parsed) = rspirv::dr::load_words(&output) {
            Race::run(&mut rspirv, 20, &mut only_emit, || rebuild_with_rspirv(&parsed));
        }
        if let Some(read) = naga.accept(&output) {
            Race::run(&mut naga_back, 20, &mut only_emit, || naga.write(&read));
        }
        let original = naga.accept(words);
        if let Some(read) = &original {
            Race::run(&mut naga_original, 20, &mut only_emit, || naga.write(read));
        }
        let mut recompile = || translate().map(|shader| emit(&shader, &state, &mut emitter).len());
        if original.is_some() {
            Race::run(&mut naga_trip, 20, &mut recompile, || others::read(words).and_then(|read| naga.write(&read)));
        }
        if others::optimise(words).is_some() {
            Race::run(&mut optimiser, 2, &mut recompile, || others::optimise(words));
        }
    }
    naga_back.print("emission; naga's back end on what we emit");
    naga_original.print("emission; naga's back end on the source");
    rspirv.print("emission; the rspirv builder on what we emit");
    naga_trip.print("SPIR-V to SPIR-V; naga's round trip");
    optimiser.print("SPIR-V to SPIR-V; spirv-opt -O");
}

fn states() {
    let (bare, mut emitters) = (RuntimeInfo::default(), [Emitter::default(), Emitter::default()]);
    for (name, module, state) in inputs::states() {
        let (shader, mut race, [one, other]) = (inputs::shader(module), Race::default(), &mut emitters);
        race.run(2000, || emit(&shader, &bare, one).len(), || emit(&shader, &state, other).len());
        race.print(&format!("bare emission; with {name}"));
    }
}

fn campaign() {
    let (emitted, mut compiler) = (Rc::new(RefCell::new(Vec::new())), Shadewright::default());
    let record = Rc::clone(&emitted);
    let recorder = move |compilation: &Compilation<'_>, observer: &mut dyn Observer| {
        compiler.compile(compilation, observer).inspect(|modules| record.borrow_mut().extend_from_slice(modules))
    };
    let (mut recording, mut checker) = (Checker::new(recorder, Evaluator), Checker::default());
    let (cases, validators, mut race) = (Cases::default(), others::Validators::new(), Race::default());
    for index in 0..300 {
        let case = || cases.get(index).expect("the generator works");
        recording.check(&case());
        let modules = emitted.take();
        let check = || if index % 8 == 0 { checker.check_with_text(&case()) } else { checker.check(&case()) };
        race.run(3, check, || modules.iter().filter(|module| validators.validate(&module.words)).count());
    }
    race.print("a campaign's case; the validator alone");
}

fn main() {
    let modules = match std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        Some(folder) => modules_below(folder.as_ref()),
        None => inputs::MODULES.iter().map(|(_, bytes)| inputs::words(bytes)).collect(),
    };
    println!("{:<48} {:>6} {:>10} {:>10} {:>7}", "first; second", "inputs", "first, µs", "second", "ratio");
    recompilers(&modules);
    states();
    campaign();
}
