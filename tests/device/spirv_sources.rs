//! Cases in SPIR-V, whose own words reach the driver.
//!
//! Each file in `spirv` is GLSL. Its `// expect: TEXT` line is the start of what [`outcome`] must say of it, each
//! `// wrong: OLD => NEW` line makes a module that must be caught, and `// spec: ID=VALUE` sets a constant.

use super::with_device;
use shadewright::suite::amber;
use shadewright::suite::campaign::Cases;
use shadewright::suite::case::Case;
use shadewright::suite::input::{ModuleOptions, read_modules};
use shadewright::suite::language::Source;
use shadewright::suite::language::ir::generator::{Omission, Options};
use shadewright::suite::subject::device::{Device, DeviceResult};
use shadewright::target::Feature;
use shadewright_spirv::machine::{BuiltIn, Cell, Port, Stage};
use shadewright_spirv::module::words_from_bytes;
use std::path::{Path, PathBuf};
use std::process::Command;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/device/spirv")
}

fn directives<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix("// ")?.strip_prefix(name)?.strip_prefix(": "))
}

/// The stages named by their files, with made-up inputs. `edit` changes the GLSL first.
fn case_of(names: &[&str], edit: impl Fn(&str) -> String) -> Case {
    let (scratch, mut options, mut paths) = (tempfile::tempdir().unwrap(), ModuleOptions::default(), Vec::new());
    for name in names {
        let (text, path) = (std::fs::read_to_string(folder().join(name)).unwrap(), scratch.path().join(name));
        options.selection.specialisations.extend(directives(&text, "spec").map(|given| given.parse().unwrap()));
        std::fs::write(&path, edit(&text)).unwrap();
        let module = scratch.path().join(format!("{name}.spv"));
        let mut command = Command::new("glslangValidator");
        let output = command.args(["--target-env", "vulkan1.2", "-o"]).arg(&module).arg(&path).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        paths.push(module);
    }
    read_modules(&paths, &options).unwrap().cases().unwrap().swap_remove(0)
}

fn outcome(device: &mut Device, case: &Case, running: &Case) -> String {
    let words: Vec<_> = running.source.modules().iter().map(Vec::as_slice).collect();
    let result = device.check(case, &[], &words);
    let mut messages = device.take_validation_messages();
    // The layer specialises with spirv-opt, which can put a folded constant before its own parts.
    messages.retain(|it| !(it.contains("After specialization was applied") && it.contains("has not been defined")));
    assert_eq!(messages, [""; 0], "{running}");
    match result {
        DeviceResult::Agrees(tally) => {
            let is_compared = |stage: &&Stage| tally.stage(**stage).exact + tally.stage(**stage).ranged > 0;
            let stages: Vec<_> = Stage::ALL.iter().filter(is_compared).map(|stage| stage.name()).collect();
            format!("compared {}", stages.join(" "))
        }
        DeviceResult::Mismatch(mismatch) => format!("caught {mismatch}"),
        DeviceResult::Inconclusive(stop) => stop.detail,
        DeviceResult::CannotRun { detail, .. } => format!("refused: {detail}"),
        other @ (DeviceResult::Failed { .. } | DeviceResult::Compiled) => panic!("{other:?}"),
    }
}

#[test]
fn each_lone_stage_is_compared_or_compiled() {
    with_device(|device| {
        for entry in std::fs::read_dir(folder()).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let (text, case) =
                (std::fs::read_to_string(folder().join(&name)).unwrap(), case_of(&[&name], str::to_owned));
            let (found, expected) = (outcome(device, &case, &case), directives(&text, "expect").next().unwrap());
            let may_be_lacking = directives(&text, "optional").any(|need| found.contains(need));
            assert!(found.starts_with(expected) || may_be_lacking, "{name}: {found}");
            for (old, new) in directives(&text, "wrong").map(|fault| fault.split_once(" => ").unwrap()) {
                let found = outcome(device, &case, &case_of(&[&name], |text| text.replace(old, new)));
                assert!(found.starts_with("caught"), "{name} with {new}: {found}");
            }
        }
    });
}

#[test]
fn both_stages_are_compared_although_their_coverage_is_open() {
    with_device(|device| {
        let names = ["transform.vert", "lit.frag"];
        let case = case_of(&names, str::to_owned);
        assert_eq!(outcome(device, &case, &case), "compared vert frag");

        let mut unlinked = case.clone();
        let other = case_of(&["transform.vert"], |text| text.replace("location = 0) out", "location = 9) out"));
        unlinked.source = Source::Spirv(vec![other.source.modules()[0].clone(), case.source.modules()[1].clone()]);
        assert!(outcome(device, &unlinked, &unlinked).starts_with("refused: no output matches"));
    });
}

#[test]
fn undefined_behaviour_is_never_run() {
    with_device(|device| {
        let mut case = case_of(&["specialised.comp"], str::to_owned);
        case.inputs.buffers.iter_mut().for_each(|buffer| buffer.words.0.truncate(1));
        assert!(outcome(device, &case, &case).starts_with("it was compiled but not run"));
        assert!(matches!(*device.observe(&case, &[]).unwrap_err(), DeviceResult::Inconclusive(_)));
    });
}

#[test]
fn what_a_device_wrote_can_be_seen() {
    with_device(|device| {
        let outcome =
            device.observe(&case_of(&["specialised.comp"], str::to_owned), &[]).unwrap().into_outcome().unwrap();
        let stored: Vec<_> = (0..6).map(|lane| outcome.resources.buffers[0].load(4 * lane, 32).unwrap()).collect();
        assert_eq!(stored, [0, 7, 14, 21, 28, 35].map(Cell::word));

        let case = case_of(&["transform.vert"], |text| {
            text.replace("scene.matrix * vec4(place, 1.0)", "vec4(gl_VertexIndex)")
        });
        let outcome = device.observe(&case, &[]).unwrap().into_outcome().unwrap();
        let first_triangle = outcome.stages[0].groups[0].lanes[..3].iter();
        let mut xs: Vec<_> = first_triangle
            .map(|it| it.vertex.varyings.get(Port::BuiltIn(BuiltIn::Position, 0)).unwrap().1.bits())
            .collect();
        xs.sort_unstable();
        assert_eq!(xs, [0f32, 1.0, 2.0].map(|x| u64::from(x.to_bits())));
    });
}

/// A driver's own faults may show as mismatches, so those only count as compared.
#[test]
fn most_generated_modules_are_compared_and_none_is_refused() {
    with_device(|device| {
        // lavapipe crashes on this, and here it runs in the test's own process.
        let fatal = [Omission::Feature(Feature::SparseResidency)];
        let options = Options { without: fatal.into_iter().collect(), ..device.generator_options() };
        let cases = Cases { seed: 1, spirv_percent: 100, options, ..Cases::default() };
        // The layer flattens groups with spirv-opt, which may never end.
        let has_no_group = |case: &Case| !case.source.to_string().contains("OpDecorationGroup");
        let all = (0..).map(|index| cases.get(index).unwrap()).filter(has_no_group).take(12);
        let found: Vec<_> = all.map(|case| outcome(device, &case, &case)).collect();
        assert!(found.iter().all(|it| !it.starts_with("refused")), "{found:#?}");
        assert!(found.iter().filter(|it| !it.starts_with("it was")).count() > 6, "{found:#?}");
    });
}

#[test]
fn an_amber_script_holds_the_very_words() {
    let case = case_of(&["specialised.comp"], str::to_owned);
    let script = amber::export(&case, &amber::Options::default()).unwrap();
    let lines =
        script.text.lines().skip_while(|line| !line.contains("SPIRV-HEX")).skip(1).take_while(|line| *line != "END");
    let bytes: Vec<_> =
        lines.flat_map(str::split_whitespace).map(|it| u8::from_str_radix(&it[2..], 16).unwrap()).collect();
    assert_eq!(words_from_bytes(&bytes).unwrap(), case.source.modules()[0]);
    assert!(script.text.contains("ATTACH comp SPECIALIZE 0 AS uint32 6 SPECIALIZE 1 AS uint32 7"), "{}", script.text);
    assert!(script.text.contains("EQ 0x0 0x7 0xe 0x15 0x1c 0x23"), "{}", script.text);

    let refusal = amber::export(&case_of(&["addresses.comp"], str::to_owned), &amber::Options::default()).unwrap_err();
    assert!(refusal.to_string().contains("PhysicalStorageBufferAddresses"), "{refusal}");
}
