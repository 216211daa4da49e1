//! The oracles over single modules. Each file in tests/oracles has a header:
//!
//! - `; version: 1.3`, of SPIR-V;
//! - `; expect: SEVERITY SIGNATURE`, for each complaint;
//! - `; optional: CAPABILITY...`, for those that a clean module could do without.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use shadewright::suite::oracle::{Complaint, ComplaintKind, Severity, check_module};
use shadewright_spirv::module::{Malformed, words_from_bytes};
use spirv_tools::TargetEnv;
use spirv_tools::assembler::{self, Assembler};

struct Input {
    name: String,
    text: String,
}

impl Input {
    fn all() -> Vec<Self> {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles")).unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        assert!(!paths.is_empty());
        let read = |path: &std::path::PathBuf| Self {
            name: path.file_stem().unwrap().to_string_lossy().into_owned(),
            text: std::fs::read_to_string(path).unwrap(),
        };
        paths.iter().map(read).collect()
    }

    fn named(name: &str) -> Self {
        Self::all().into_iter().find(|source| source.name == name).unwrap()
    }

    fn clean() -> impl Iterator<Item = Self> {
        Self::all().into_iter().filter(|source| source.after("; expect: ").next().is_none())
    }

    fn after<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.text.lines().filter_map(move |line| line.strip_prefix(prefix))
    }

    fn replacing(&self, from: &str, to: &str) -> Self {
        Self { name: self.name.clone(), text: self.text.replacen(from, to, 1) }
    }

    fn words(&self) -> Vec<u32> {
        let binary = assembler::create(Some(TargetEnv::Universal_1_6)).assemble(&self.text, Default::default());
        let mut words = binary.unwrap_or_else(|error| panic!("{}: {error}", self.name)).as_words().to_vec();
        words[1] = 1 << 16 | self.after("; version: 1.").next().unwrap().parse::<u32>().unwrap() << 8;
        words
    }

    fn complaints(&self, exact: bool) -> Vec<Complaint> {
        check_module(&self.words(), exact).unwrap().complaints
    }
}

#[test]
fn each_file_gets_the_complaints_that_it_expects() {
    let mut failures = Vec::new();
    for source in Input::all() {
        let complaints = source.complaints(false);
        let found = complaints.iter().map(|complaint| format!("{} {}", complaint.severity, complaint.signature()));
        if !found.eq(source.after("; expect: ")) {
            failures.push(format!("{}: {complaints:#?}", source.name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_capability_or_extension_that_is_taken_away_is_missed_by_name() {
    // The capabilities that others imply in some file.
    let implied = ["Matrix", "Shader", "Geometry", "Tessellation", "Int64", "ShaderNonUniform", "SampledBuffer"];
    for source in Input::clean() {
        for line in
            source.text.lines().filter(|line| line.starts_with("OpCapability") || line.starts_with("OpExtension"))
        {
            let name = line.split_once(' ').unwrap().1.trim_matches('"');
            let complaints = source.replacing(&format!("{line}\n"), "").complaints(true);
            if source.after("; optional: ").any(|names| names.split(' ').any(|optional| optional == name)) {
                assert_eq!(complaints, [], "{} without {name}", source.name);
                continue;
            }
            let is_missed = complaints.iter().any(|complaint| {
                (complaint.kind, complaint.severity) == (ComplaintKind::MissingCapability, Severity::Finding)
                    && complaint.signature().split(' ').any(|word| word == name)
            });
            assert!(is_missed || implied.contains(&name), "{} without {name}: {complaints:#?}", source.name);
        }
    }
}

#[test]
fn a_surplus_capability_is_a_warning_and_when_exact_a_finding() {
    for source in Input::clean() {
        for name in ["SampleRateShading", "ImageQuery", "Int64", "ClipDistance", "StorageImageArrayDynamicIndexing"] {
            if source.text.contains(&format!("OpCapability {name}\n")) {
                continue;
            }
            let widened = source.replacing("OpCapability", &format!("OpCapability {name}\nOpCapability"));
            for (exact, severity) in [(false, Severity::Warning), (true, Severity::Finding)] {
                let found: Vec<_> =
                    widened.complaints(exact).into_iter().map(|c| (c.severity, c.signature())).collect();
                assert_eq!(found, [(severity, format!("surplus-capability: {name}"))], "{}", source.name);
            }
        }
    }
}

#[test]
fn a_message_names_the_capability_and_the_instruction() {
    let message = &Input::named("block_clip_missing").complaints(false)[0].message;
    assert!(message.contains("capability ClipDistance") && message.contains("`OpStore %"), "{message}");
}

#[test]
fn a_variable_offset_is_still_held_to_its_type() {
    let misfit = Input::named("image_variable_offset").replacing("%origin %offset", "%origin %origin");
    assert_eq!(misfit.complaints(false)[0].kind, ComplaintKind::InvalidModule);
}

#[test]
fn bytes_are_read_in_either_order() {
    let words = Input::named("implied").words();
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        assert_eq!(words_from_bytes(&words.iter().copied().flat_map(order).collect::<Vec<_>>()), Ok(words.clone()));
    }
    assert_eq!(words_from_bytes(&[0; 21]), Err(Malformed::Length(21)));
}

#[test]
fn broken_framing_is_bad_input() {
    let words = Input::named("implied").words();
    let error = |at: usize, word: u32| {
        let mut broken = words.clone();
        broken[at] = word;
        check_module(&broken, false).unwrap_err()
    };
    assert_eq!(check_module(&words[..4], false).unwrap_err(), Malformed::NoHeader);
    assert_eq!(error(0, 7), Malformed::Magic(7));
    assert_eq!(error(1, 7), Malformed::Version(7));
    assert_eq!(error(3, u32::MAX), Malformed::Bound(u32::MAX));
    assert_eq!(error(5, 17), Malformed::EmptyInstruction(5));
    assert_eq!(error(5, u32::MAX), Malformed::Truncated(5));
}

#[test]
fn damaged_modules_never_panic() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut rejected = 0;
    for source in Input::all() {
        let words = source.words();
        for _ in 0..40 {
            let mut damaged = words.clone();
            for _ in 0..rng.random_range(1..3) {
                let at = rng.random_range(5..words.len());
                damaged[at] = match rng.random_range(0..3) {
                    0 => rng.random_range(0..words[3]),
                    1 => words[rng.random_range(5..words.len())],
                    _ => damaged[at] ^ 1 << rng.random_range(0..32),
                };
            }
            let report = check_module(&damaged, false);
            rejected += usize::from(report.is_ok_and(|report| report.findings().next().is_some()));
        }
    }
    assert!(rejected > 500, "only {rejected} got past the framing to be rejected");
}
