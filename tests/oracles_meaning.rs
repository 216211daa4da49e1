//! The oracle over source and output, on the pairs of modules in oracles_meaning.txt, which describes their form.

use shadewright::Profile;
use shadewright::suite::oracle::{ComplaintKind, Request, Rule, check_meaning, check_module};
use shadewright::target::{Feature, Features, SpirvVersion};
use shadewright_spirv::machine::{ConstantInput, Inputs, Words};
use shadewright_spirv::module::Parsed;
use shadewright_spirv::text::{Numbering, assemble};
use std::collections::BTreeSet;

const TEXT: &str = include_str!("oracles_meaning.txt");

struct Pair {
    title: &'static str,
    lines: Vec<&'static str>,
}

/// The first, which has no title, holds the lines that all modules share.
fn pairs() -> Vec<Pair> {
    let mut pairs = vec![Pair { title: "", lines: Vec::new() }];
    for line in TEXT.lines().filter(|line| !line.is_empty() && !line.starts_with(';')) {
        match line.strip_prefix("== ") {
            Some(title) => pairs.push(Pair { title, lines: Vec::new() }),
            None => pairs.last_mut().unwrap().lines.push(line),
        }
    }
    let common = pairs.remove(0).lines;
    pairs.into_iter().map(|pair| Pair { lines: [&common[..], &pair.lines].concat(), ..pair }).collect()
}

/// The part of a module that a line belongs in. `None` for a setting.
fn section(line: &str) -> Option<usize> {
    let op = line.split_whitespace().find(|word| word.starts_with("Op"))?;
    Some(match op {
        "OpCapability" => 0,
        "OpExtension" => 1,
        "OpExecutionMode" => 2,
        "OpDecorate" | "OpMemberDecorate" => 3,
        "OpVariable" if line.contains(" Function") => 5,
        _ if ["OpType", "OpConstant", "OpSpecConstant", "OpVariable"].iter().any(|start| op.starts_with(start)) => 4,
        _ => 6,
    })
}

impl Pair {
    fn lines_of(&self, side: char) -> impl Iterator<Item = &'static str> {
        self.lines.iter().filter_map(move |line| match line.strip_prefix(['-', '+']) {
            Some(rest) => line.starts_with(side).then_some(rest.trim_start()),
            None => Some(line),
        })
    }

    fn setting(&self, side: char, name: &str) -> Option<&'static str> {
        self.lines_of(side).filter_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).last()
    }

    fn module(&self, side: char) -> Parsed {
        let mut sections: [String; 7] = Default::default();
        let minor: u8 = self.setting(side, "version").unwrap()["1.".len()..].parse().unwrap();
        let mut interface = String::new();
        for line in self.lines_of(side) {
            let Some(section) = section(line) else { continue };
            sections[section] += &format!("{line}\n");
            let is_listed = minor >= 4 || line.ends_with(" Input") || line.ends_with(" Output");
            if section == 4 && line.contains("OpVariable") && is_listed {
                interface += &format!(" {}", line.split(' ').next().unwrap());
            }
        }
        let [stage, model] = ["stage", "model"].map(|name| self.setting(side, name).unwrap());
        let [capabilities, extensions, modes, decorations, declarations, locals, code] = sections;
        let mode = match stage {
            "GLCompute" => "OpExecutionMode %main LocalSize 4 1 1",
            "Fragment" => "OpExecutionMode %main OriginUpperLeft",
            _ => "",
        };
        let text = format!(
            "{capabilities}{extensions}OpMemoryModel Logical {model}\nOpEntryPoint {stage} %main \"main\"{interface}\n\
             {mode}\n{modes}{decorations}{declarations}%main = OpFunction %void None %fn\n%entry = OpLabel\n\
             {locals}{code}OpReturn\nOpFunctionEnd\n"
        );
        let words =
            assemble(&text, minor, Numbering::Afresh).unwrap_or_else(|error| panic!("{}: {error:?}", self.title));
        let mut assessment = check_module(&words, false).unwrap();
        assessment.modules.pop().unwrap_or_else(|| panic!("{} ({side}): {:?}", self.title, assessment.complaints))
    }

    fn broken_rules(&self, source: &Parsed, output: &Parsed) -> BTreeSet<Rule> {
        let mut profile = Profile::default();
        let lacking = self.setting('+', "lacks").map(|name| Feature::from_name(name).unwrap());
        profile.features = lacking.into_iter().fold(Features::ALL, Features::without);
        profile.spirv_version = SpirvVersion::from_name(self.setting('+', "host").unwrap()).unwrap();
        let given = self.setting('+', "given").map(|text| text.split_once('=').unwrap());
        let constant = |(id, value): (&str, &str)| ConstantInput {
            id: id.parse().unwrap(),
            words: Words(vec![value.parse().unwrap()]),
        };
        let inputs = Inputs { constants: given.into_iter().map(constant).collect(), ..Inputs::default() };
        let complaints =
            check_meaning(source, output, Request { profile: &profile, inputs: &inputs, has_state: false }).unwrap();
        assert!(complaints.iter().all(|complaint| complaint.kind == ComplaintKind::ChangedMeaning));
        complaints.iter().map(|complaint| Rule::from_name(&complaint.rule).unwrap()).collect()
    }

    fn expected_rules(&self) -> BTreeSet<Rule> {
        let names = self.title.split_once(':').unwrap().0.split(' ').filter(|&name| name != "allowed");
        names.map(|name| Rule::from_name(name).unwrap()).collect()
    }
}

#[test]
fn each_pair_breaks_the_rules_that_it_names() {
    let mut failures = Vec::new();
    for pair in pairs() {
        let found = pair.broken_rules(&pair.module('-'), &pair.module('+'));
        if found != pair.expected_rules() {
            failures.push(format!("{}: {found:?}", pair.title));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_module_means_what_it_does() {
    for pair in pairs() {
        for module in ['-', '+'].map(|side| pair.module(side)) {
            assert_eq!(pair.broken_rules(&module, &module), BTreeSet::new(), "{}", pair.title);
        }
    }
}

#[test]
fn each_rule_has_a_pair() {
    let covered: BTreeSet<_> = pairs().iter().flat_map(Pair::expected_rules).collect();
    assert_eq!(Vec::from_iter(covered), Rule::ALL);
}
