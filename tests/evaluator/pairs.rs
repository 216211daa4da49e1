//! The comparison of whole shaders on made-up inputs, from pairs.txt.

use shadewright::suite::input::Input;
use shadewright_spirv::equivalence::{Equivalence, equivalence};
use shadewright_spirv::inputs::{further_sets, made_up};
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Parsed;
use shadewright_spirv::pipeline::Pipeline;

fn compiled(stage: &str, source: &str) -> [Parsed; 1] {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(format!("shader.{stage}"));
    std::fs::write(&path, format!("#version 460\n{source}")).unwrap();
    let Input::Spirv(words) = Input::read(&path).unwrap() else { panic!("GLSL is a module") };
    [Parsed::from_words(&words).unwrap()]
}

/// The first sets that can tell decide, so the further ones are only made up if none can.
fn answer(ours: &[Parsed], theirs: &[Parsed]) -> &'static str {
    let of_sets = |sets: &mut dyn Iterator<Item = Inputs>| {
        let mut answer = None;
        for inputs in sets {
            let reference = Pipeline::new(ours, &inputs).unwrap();
            match equivalence(&reference, &reference.with_modules(theirs, &inputs).unwrap(), &inputs) {
                Equivalence::Same { .. } => answer = Some("equal"),
                Equivalence::Differs(_) | Equivalence::Stops(_) => return Some("different"),
                Equivalence::Unknown(_) => {}
            }
        }
        answer
    };
    of_sets(&mut made_up(ours, &Inputs::default()).unwrap().into_iter())
        .or_else(|| of_sets(&mut further_sets(ours, theirs, Inputs::default())))
        .unwrap_or("unknown")
}

#[test]
fn get_the_answers_in_the_file() {
    if which::which("glslangValidator").is_err() {
        return eprintln!("skipped for want of glslang");
    }
    for case in include_str!("pairs.txt").split("\n== ").skip(1) {
        let (title, rest) = case.split_once('\n').unwrap();
        let (stage, _) = title.split_once(": ").unwrap();
        let mut sections = rest.split("\n-- ");
        let source = sections.next().unwrap();
        let ours = compiled(stage, source);
        assert_eq!(answer(&ours, &ours), "equal", "{title}");
        for variant in sections {
            let (expected, changes) = variant.split_once('\n').unwrap();
            let mut changed = source.to_owned();
            for (old, new) in changes.lines().filter_map(|line| line.split_once(" => ")) {
                assert!(changed.contains(old), "{title} lacks `{old}`");
                changed = changed.replace(old, new);
            }
            assert_eq!(answer(&ours, &compiled(stage, &changed)), expected, "{title}\n{changes}");
        }
    }
}
