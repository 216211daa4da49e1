//! The interpreter, on cases with answers that were worked out from docs/ir.md and docs/library.md.
//!
//! A file holds cases, each after a line `=== name`. A line `#> QUESTION = ANSWER` in one asks about its run:
//!
//! | Question | Answer |
//! |---|---|
//! | `stop` | why it ended early |
//! | `buffer N SCALAR`, `image N SCALAR` | the resource's scalars, or the first channel of its texels |
//! | `STAGE LANE SCALAR OUTPUT` | a location, a built-in or the `captures`, for each vertex; `patch` can be the lane |
//! | `discarded` | the fragment lanes |
//! | `mode STAGE NAME` | an execution mode |
//! | `ops`, `stages`, `fields` | coverage |

mod random_graphs;

use shadewright::ir::{Scalar, verify};
use shadewright::suite::case::Case;
use shadewright::suite::input::cases_and_modules;
use shadewright::suite::language::ir::interpreter::{Coverage, interpret_covering};
use shadewright_spirv::machine::{Cell, Emission, Outcome, Port, StageOutcome, State, Stop, Varyings, Vertex};
use std::path::{Path, PathBuf};

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_file(include_str!(concat!(stringify!($name), ".txt")));
        }
    )*};
}

files!(control values memory races lanes images state composed declarations);

/// The corpus is replayed against the interpreter, so its own answers are pinned here.
#[test]
fn corpus() {
    let files = cases_and_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus")).unwrap();
    let section = |path: &PathBuf| format!("=== {}\n{}", path.display(), std::fs::read_to_string(path).unwrap());
    let answered: Vec<_> = files.iter().map(section).filter(|text| text.contains("#> ")).collect();
    assert!(answered.len() >= 10);
    check_file(&answered.concat());
}

fn check_file(text: &str) {
    let mut failures = Vec::new();
    for section in text.split("=== ").skip(1) {
        let (name, text) = section.split_once('\n').unwrap();
        let mut coverage = Coverage::default();
        let result = match run(text, &mut coverage) {
            Ok(result) => result,
            Err(error) => {
                failures.push(format!("{name}: {error}"));
                continue;
            }
        };
        let questions: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("#> ")?.split_once(" =")).collect();
        assert!(!questions.is_empty(), "{name} asks nothing");
        for (question, expected) in questions {
            let actual = match &result {
                Err(stop) if question == "stop" => stop.reason.name().to_owned(),
                Err(stop) => stop.to_string(),
                Ok(outcome) => answer(question, outcome, &coverage),
            };
            if actual != expected.trim() {
                failures.push(format!("{name}: {question} = {actual}, not{expected}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn run(text: &str, coverage: &mut Coverage) -> Result<Result<Outcome, Stop>, Box<dyn std::error::Error>> {
    let case = Case::parse(text)?;
    case.source.programs().iter().try_for_each(verify)?;
    Ok(interpret_covering(case.source.programs(), &case.profile, &case.runtime, &case.inputs, coverage))
}

fn answer(question: &str, outcome: &Outcome, coverage: &Coverage) -> String {
    let stage = |name| outcome.stages.iter().find(|stage| stage.modes.stage.name() == name).unwrap();
    let scalar = |name| Scalar::from_name(name).unwrap();
    let number = |text: &str| text.parse::<usize>().unwrap();
    match question.split(' ').collect::<Vec<_>>()[..] {
        ["stop"] => "none".to_owned(),
        ["ops"] => joined(coverage.ops()),
        ["stages"] => joined(coverage.stages()),
        ["fields"] => joined(coverage.fields()),
        ["discarded"] => {
            let lanes = stage("frag").groups[0].lanes.iter().enumerate();
            joined(lanes.filter(|(_, lane)| lane.discarded).map(|(index, _)| index))
        }
        ["buffer", index, ty] => {
            let (buffer, ty) = (&outcome.resources.buffers[number(index)], scalar(ty));
            let offsets = (0..u64::from(buffer.size())).step_by(ty.bytes() as usize);
            joined(offsets.map(|offset| show(buffer.load(offset, ty.bits()).unwrap(), ty)))
        }
        ["image", index, ty] => {
            joined(outcome.resources.images[number(index)].texels().iter().map(|texel| show(texel[0], scalar(ty))))
        }
        ["mode", name, mode] => {
            let modes = format!("{:#?}", stage(name).modes).split_whitespace().collect::<String>().replace(",)", ")");
            modes.split(',').find_map(|field| field.strip_prefix(mode)?.strip_prefix(':')).unwrap().to_owned()
        }
        [name, "patch", ty, output] => show_varyings(&stage(name).groups[0].patch, scalar(ty), output),
        [name, lane, ty, output] => show_lane(stage(name), number(lane), scalar(ty), output),
        _ => panic!("`{question}` is no question"),
    }
}

fn show_lane(stage: &StageOutcome, lane: usize, ty: Scalar, output: &str) -> String {
    let show_vertex = |vertex: &Vertex| match output {
        "captures" => joined(vertex.captures.iter().map(|capture| {
            format!("{}/{}+{}:{}", capture.buffer, capture.stride, capture.offset, show(capture.cell, ty))
        })),
        _ => show_varyings(&vertex.varyings, ty, output),
    };
    let lane = &stage.groups[0].lanes[lane];
    if lane.emissions.is_empty() {
        return show_vertex(&lane.vertex);
    }
    joined(lane.emissions.iter().map(|emission| match emission {
        Emission::Vertex { stream, vertex } => format!("{stream}({})", show_vertex(vertex)),
        Emission::EndPrimitive { stream } => format!("{stream}end"),
    }))
}

fn show_varyings(varyings: &Varyings, ty: Scalar, output: &str) -> String {
    let wanted = varyings.iter().filter(|&(port, ..)| match port {
        Port::Generic { location, .. } => location.to_string() == output,
        Port::BuiltIn(builtin, _) => builtin.name() == output,
        Port::SecondSource { .. } => false,
    });
    joined(wanted.map(|(.., cell)| show(cell, ty)))
}

fn show(cell: Cell, ty: Scalar) -> String {
    match cell.state() {
        State::Known if ty.is_float() => ty.float_value(cell.bits()).to_string(),
        State::Known => format!("{:x}", cell.bits()),
        State::AnyNan => "nan".to_owned(),
        State::Unspecified => "?".to_owned(),
        _ => cell.to_string(),
    }
}

fn joined(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}
