//! What docs/hosts.md promises. Each case of hosts.txt, after a line `=== name`, passes every oracle, and its modules
//! give the answers on its lines `#> QUESTION = ANSWER`.
//!
//! | Question | Answer |
//! |---|---|
//! | `refused` | words of the error |
//! | `stages` | those of the modules |
//! | `info STAGE KEY` | that field of `ShaderInfo`, as JSON |
//! | `buffer N` | its words |
//! | `STAGE LANE SCALAR OUTPUT` | a location, the `second` source, a built-in or the `captures`, for each vertex |
//! | `ignored` | the signature of the finding, if a compiler ignores the state, the workarounds and the bound |

use shadewright::ir::{Scalar, Stage};
use shadewright::suite::case::Case;
use shadewright::suite::check::{
    Checker, Compilation, Compiler, Evaluator, Shadewright, Verdict, check_case, descriptors_of,
};
use shadewright::suite::language::translate;
use shadewright::target::{ColourType, Feature, Workarounds};
use shadewright::{Bindings, Emitter, Module, Observer, Profile, RuntimeInfo, Shader, fit_pipeline};
use shadewright_spirv::evaluate::evaluate;
use shadewright_spirv::machine::{Assembly, Cell, Emission, Outcome, Port, Vertex};
use shadewright_spirv::module::Parsed;
use std::sync::LazyLock;

static TEXT: LazyLock<String> =
    LazyLock::new(|| std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosts/hosts.txt")).unwrap());

fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    TEXT.split("=== ").skip(1).map(|section| section.split_once('\n').unwrap())
}

fn case_named(name: &str) -> Case {
    Case::parse(sections().find(|section| section.0 == name).unwrap().1).unwrap()
}

fn compile(case: &Case) -> Vec<Module> {
    Checker::default().compile(case).unwrap()
}

fn run(case: &Case) -> Outcome {
    let modules = compile(case);
    let parsed: Vec<_> =
        modules.iter().map(|it| (Parsed::from_words(&it.words).unwrap(), descriptors_of(it))).collect();
    let stages: Vec<_> = parsed.iter().map(|(parsed, descriptors)| (parsed.module(), &descriptors[..])).collect();
    evaluate(&stages, &translate(case).unwrap().inputs).unwrap()
}

fn joined(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    items.into_iter().collect::<Vec<_>>().join(separator)
}

fn show(cell: Cell, scalar: Scalar) -> String {
    match cell.is_known() {
        true if scalar.is_float() => scalar.float_value(cell.bits()).to_string(),
        true => format!("{:x}", cell.bits()),
        false => "?".to_owned(),
    }
}

fn show_vertex(vertex: &Vertex, scalar: Scalar, output: &str) -> String {
    if output == "captures" {
        let mut captures = vertex.captures.clone();
        captures.sort_by_key(|capture| capture.offset);
        return joined(captures.iter().map(|capture| show(capture.cell, scalar)), " ");
    }
    let wanted = vertex.varyings.iter().filter(|&(port, ..)| match port {
        Port::Generic { location, .. } => location.to_string() == output,
        Port::SecondSource { .. } => output == "second",
        Port::BuiltIn(builtin, _) => builtin.name() == output,
    });
    joined(wanted.map(|(.., cell)| show(cell, scalar)), " ")
}

fn heedless(compilation: &Compilation<'_>, observer: &mut dyn Observer) -> Result<Vec<Module>, shadewright::Error> {
    let profile = &Profile { workarounds: Workarounds::NONE, max_loop_iterations: None, ..*compilation.profile };
    Shadewright::default().compile(&Compilation { profile, runtime: &RuntimeInfo::default(), ..*compilation }, observer)
}

fn answer(case: &Case, question: &str) -> String {
    match question.split(' ').collect::<Vec<_>>()[..] {
        ["stages"] => joined(compile(case).iter().map(|module| module.info.stage.to_string()), " "),
        ["info", stage, key] => {
            let module = compile(case).into_iter().find(|module| module.info.stage.name() == stage).unwrap();
            serde_json::to_value(module.info).unwrap()[key].to_string()
        }
        ["buffer", index] => {
            let buffer = &run(case).resources.buffers[index.parse::<usize>().unwrap()];
            let offsets = (0..u64::from(buffer.size())).step_by(4);
            joined(offsets.map(|offset| show(buffer.load(offset, 32).unwrap(), Scalar::I32)), " ")
        }
        ["ignored"] => match Checker::new(heedless, Evaluator).check(case).verdict {
            Verdict::Failed(finding) => finding.signature(),
            other => format!("{other:?}"),
        },
        [stage, lane, scalar, output] => {
            let (outcome, scalar) = (run(case), Scalar::from_name(scalar).unwrap());
            let stage = outcome.stages.iter().find(|it| it.modes.stage.name() == stage).unwrap();
            let lane = &stage.groups[0].lanes[lane.parse::<usize>().unwrap()];
            if stage.modes.stage != Stage::Geometry {
                return show_vertex(&lane.vertex, scalar, output);
            }
            let emitted = lane.emissions.iter().filter_map(|emission| match emission {
                Emission::Vertex { vertex, .. } => Some(show_vertex(vertex, scalar, output)),
                Emission::EndPrimitive { .. } => None,
            });
            joined(emitted, ", ")
        }
        _ => panic!("`{question}` is no question"),
    }
}

#[test]
fn each_case_gives_its_answers() {
    let mut failures = Vec::new();
    for (name, text) in sections() {
        let case = Case::parse(text).unwrap_or_else(|error| panic!("{name}: {error}"));
        let questions: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("#> ")?.split_once(" =")).collect();
        match (check_case(&case).verdict, &questions[..]) {
            (Verdict::Refused(error), [("refused", words)]) if error.to_string().contains(words.trim()) => continue,
            (Verdict::Pass, [(first, _), ..]) if *first != "refused" => {}
            (verdict, _) => {
                failures.push(format!("{name}: {verdict:?}"));
                continue;
            }
        }
        for (question, expected) in questions {
            let actual = answer(&case, question);
            if actual != expected.trim() {
                failures.push(format!("{name}: {question} = {actual}, not{expected}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_layer_stage_draws_what_a_host_without_the_need_does() {
    for assembly in [Assembly::Points, Assembly::Triangles] {
        let mut weak = case_named("the layer stage passes everything on");
        weak.inputs.draw.assembly = Some(assembly);
        weak.runtime.rasterizes_points = assembly == Assembly::Points;
        let mut strong = weak.clone();
        strong.profile.features = strong.profile.features.with(Feature::LayerOutsideGeometry);
        let [weak, strong] = [weak, strong].map(|case| run(&case).drawn.unwrap().primitives);
        assert_eq!((weak.len(), strong.len() > 1), (strong.len(), true));
        for (weak, strong) in weak.iter().zip(&strong) {
            assert_eq!((weak.id, weak.vertices.len()), (strong.id, strong.vertices.len()));
            for (weak, strong) in weak.vertices.iter().zip(&strong.vertices) {
                assert_eq!(weak.captures, strong.captures);
                for (port, width, cell) in strong.varyings.iter() {
                    assert_eq!(weak.varyings.get(port), Some((width, cell)), "{port}");
                }
            }
        }
    }
}

#[test]
fn a_host_that_emits_stage_by_stage_gets_the_same_modules() {
    for name in ["the layer stage passes everything on", "the values come after the push constants of every stage"] {
        let case = case_named(name);
        let prepare = |program: &shadewright::ir::Program| Shader::new(program.clone(), &case.profile).unwrap();
        let shaders: Vec<_> = case.source.programs().iter().map(prepare).collect();
        let fitted = fit_pipeline(&shaders.iter().collect::<Vec<_>>(), &case.runtime).unwrap().unwrap();
        let (mut modules, mut bindings) = (Vec::<Module>::new(), Bindings::default());
        for (position, shader) in fitted.stages.iter().enumerate() {
            let is_last = fitted.stages.get(position + 1).is_none_or(|next| next.stage() == Stage::Fragment);
            let mut state = fitted.runtime.for_stage(shader.stage(), is_last);
            state.previous_stage = modules.last().map(|module| module.info.output_layout.clone());
            modules.push(shader.emit(&shader.relevant_state(&state), &mut bindings, &mut Emitter::default()).unwrap());
        }
        assert_eq!(modules, compile(&case), "{name}");
    }
}

#[test]
fn the_cache_key_leaves_out_state_that_a_shader_does_not_meet() {
    let case = case_named("colours take their targets' types");
    let shader = Shader::new(case.source.programs()[0].clone(), &case.profile).unwrap();
    let mut noisy = case.runtime.clone();
    noisy.colour_types.push(ColourType::Float);
    (noisy.lower_left_origin, noisy.disable_viewport_transform, noisy.invariant_position) = (true, true, true);
    noisy.draw_values_offset = Some(3);
    assert_eq!(shader.relevant_state(&noisy), case.runtime);
}
