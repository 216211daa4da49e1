//! Shrinks SPIR-V assembly as text, an instruction to a line, and names what is left.

use super::case::is_valid;
use crate::case::Case;
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE};
use rustc_hash::FxHashSet;
use shadewright_recompiler::{Optimisation, Profile};
use std::collections::BTreeSet;
use std::fmt;

/// What brings operands in and results out, and so is in nearly every reproducer.
const PLUMBING: [&str; 9] =
    ["AccessChain", "Branch", "InBoundsAccessChain", "Load", "Return", "Store", "UMod", "IAdd", "Variable"];

#[derive(Clone)]
struct Line {
    result: Option<String>,
    /// Without its `Op`. Empty for a line that is no instruction.
    op: String,
    operands: Vec<String>,
}

impl Line {
    fn parse(text: &str) -> Self {
        let code = if text.contains('"') { text } else { text.split(';').next().unwrap_or_default() };
        let mut words: Vec<_> = code.split_whitespace().map(str::to_owned).collect();
        let has_result = words.get(1).is_some_and(|word| word == "=");
        let result = has_result.then(|| words.drain(..2).next()).flatten();
        let is_instruction = words.first().is_some_and(|word| word.starts_with("Op"));
        let op = if is_instruction { words.remove(0).split_off(2) } else { String::new() };
        Self { result, op, operands: words }
    }

    fn new(result: &str, op: &str, operands: &[&str]) -> Self {
        Self::parse(&format!("{result} = Op{op} {}", operands.join(" ")))
    }

    fn operand(&self, position: usize) -> &str {
        self.operands.get(position).map_or("", String::as_str)
    }

    /// It only says something about its first operand.
    fn is_annotation(&self) -> bool {
        self.op.ends_with("Name") || self.op.contains("Decorate")
    }

    fn is_control(&self) -> bool {
        self.op.starts_with("Branch") || self.op.ends_with("Merge") || matches!(&*self.op, "Label" | "Switch")
    }

    /// Whether it can go once nothing uses its result.
    fn is_pure(&self) -> bool {
        let stays = self.op.starts_with("Atomic") || self.op.starts_with("Function") || self.op == "Label";
        self.result.is_some() && !stays
    }

    /// The interface that an entry point lists does not count.
    fn uses(&self) -> &[String] {
        match &*self.op {
            "EntryPoint" => &self.operands[..self.operands.len().min(2)],
            _ if self.is_annotation() && self.operand(2) != "WorkgroupSize" => &[],
            _ => &self.operands,
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = self.result.iter().map(|result| format!("{result} ="));
        let op = (!self.op.is_empty()).then(|| format!("Op{}", self.op));
        writeln!(f, "{}", result.chain(op).chain(self.operands.iter().cloned()).collect::<Vec<_>>().join(" "))
    }
}

fn parse(text: &str) -> Vec<Line> {
    text.lines().map(Line::parse).filter(|line| !line.op.is_empty() || !line.operands.is_empty()).collect()
}

fn first_function(lines: &[Line]) -> usize {
    lines.iter().position(|line| line.op == "Function").unwrap_or(lines.len())
}

/// Drops what nothing uses, with all that is said about it.
fn prune(lines: &mut Vec<Line>) {
    loop {
        let used: FxHashSet<String> = lines.iter().flat_map(Line::uses).cloned().collect();
        let (before, mut in_dead_function) = (lines.len(), false);
        lines.retain(|line| {
            let is_unused = line.result.as_ref().is_some_and(|result| !used.contains(result));
            in_dead_function |= line.op == "Function" && is_unused;
            let goes = in_dead_function || is_unused && line.is_pure();
            in_dead_function &= line.op != "FunctionEnd";
            !goes
        });
        if lines.len() == before {
            break;
        }
    }
    let defined: FxHashSet<String> = lines.iter().filter_map(|line| line.result.clone()).collect();
    lines.retain(|line| !line.is_annotation() || defined.contains(line.operand(0)));
    for entry in lines.iter_mut().filter(|line| line.op == "EntryPoint") {
        entry.operands.retain(|operand| !operand.starts_with('%') || defined.contains(operand));
    }
}

struct Shrinker<'a> {
    lines: Vec<Line>,
    is_kept: &'a mut dyn FnMut(&str) -> bool,
}

/// The smallest case that `is_kept` accepts. It is only asked about valid modules.
pub(crate) fn shrink(case: &Case, mut is_kept: impl FnMut(&Case) -> bool) -> Case {
    let mut best = case.clone();
    let mut offer = |edit: &dyn Fn(&mut Case)| {
        let mut candidate = best.clone();
        edit(&mut candidate);
        is_kept(&candidate).then(|| best = candidate).is_some()
    };
    offer(&|case| (case.profile, case.optimisation) = (Profile::default(), Optimisation::Full));
    shrink_text(case.guest.as_deref().unwrap_or_default(), &mut |text| {
        is_valid(text) && offer(&|case| replace_module(case, text))
    });
    offer(&|case| case.inputs.push_constants.0.clear());
    best
}

/// The resources that it no longer names go too.
fn replace_module(case: &mut Case, text: &str) {
    case.inputs.buffers.retain(|buffer| text.contains(&format!("\"{}\"", buffer.name)));
    case.inputs.images.retain(|image| text.contains(&format!("\"{}\"", image.name)));
    case.guest = Some(text.to_owned());
}

/// Offers ever smaller texts to `is_kept`, each from the last that it took.
fn shrink_text(text: &str, is_kept: &mut dyn FnMut(&str) -> bool) {
    let mut shrinker = Shrinker { lines: parse(text), is_kept };
    while shrinker.drop_effects() | shrinker.each_line(straightened) | shrinker.each_line(simpler_values) {}
    shrinker.each_line(without_trimming);
}

impl Shrinker<'_> {
    fn offer(&mut self, mut candidate: Vec<Line>) -> bool {
        prune(&mut candidate);
        let is_taken = (self.is_kept)(&candidate.iter().map(Line::to_string).collect::<String>());
        if is_taken {
            self.lines = candidate;
        }
        is_taken
    }

    fn effects(&self) -> Vec<usize> {
        let is_effect = |line: &Line| {
            let is_structure = line.is_control() || line.op.starts_with("Return") || line.op.starts_with("Function");
            line.op == "FunctionCall" || !is_structure && !line.is_pure()
        };
        (first_function(&self.lines)..self.lines.len()).filter(|&index| is_effect(&self.lines[index])).collect()
    }

    /// From the end, in ever smaller chunks.
    fn drop_effects(&mut self) -> bool {
        let (mut progress, mut chunk) = (false, self.effects().len().div_ceil(2));
        while chunk > 0 {
            let mut kept_at_end = 0;
            while let effects = self.effects()
                && let Some(end @ 1..) = effects.len().checked_sub(kept_at_end)
            {
                let mut candidate = self.lines.clone();
                effects[end.saturating_sub(chunk)..end].iter().rev().for_each(|&index| drop(candidate.remove(index)));
                let is_taken = self.offer(candidate);
                kept_at_end += if is_taken { 0 } else { chunk };
                progress |= is_taken;
            }
            chunk /= 2;
        }
        progress
    }

    /// From the end, which an edit disturbs least.
    fn each_line(&mut self, edits: fn(&[Line], usize) -> Vec<Vec<Line>>) -> bool {
        let (mut progress, mut from_end) = (false, 1);
        while let Some(index) = self.lines.len().checked_sub(from_end) {
            let is_taken = edits(&self.lines, index).into_iter().any(|candidate| self.offer(candidate));
            from_end += usize::from(!is_taken);
            progress |= is_taken;
        }
        progress
    }
}

fn substitute(lines: &mut [Line], old: &str, new: &str) {
    let operands = lines.iter_mut().filter(|line| !line.is_annotation()).flat_map(|line| &mut line.operands);
    operands.filter(|operand| *operand == old).for_each(|operand| new.clone_into(operand));
}

/// The construct that starts at `index` as straight code, in which each of its blocks runs once.
fn straightened(lines: &[Line], index: usize) -> Vec<Vec<Line>> {
    let merge = lines[index].operand(0);
    let header = lines[..index].iter().rposition(|line| line.op == "Label");
    let end = lines.iter().position(|line| line.result.as_deref() == Some(merge)).filter(|&end| end > index);
    let (true, Some(header), Some(end)) = (lines[index].op.ends_with("Merge"), header, end) else { return Vec::new() };
    let start = if lines[index].op == "LoopMerge" { header + 1 } else { index };
    let end = end + 1 + lines[end + 1..].iter().take_while(|line| line.op == "Phi").count();
    let straight = lines[start..end].iter().filter(|line| !line.is_control()).map(|line| match &line.result {
        Some(result) if line.op == "Phi" => Line::new(result, "CopyObject", &[line.operand(0), line.operand(1)]),
        _ => line.clone(),
    });
    let mut candidate: Vec<_> = lines[..start].iter().cloned().chain(straight).chain(lines[end..].to_vec()).collect();
    substitute(&mut candidate, merge, lines[header].result.as_deref().unwrap_or_default());
    vec![candidate]
}

/// Without the value at `index`: an operand of its type stands in, or zero, or another constant.
fn simpler_values(lines: &[Line], index: usize) -> Vec<Vec<Line>> {
    let (line, code) = (&lines[index], first_function(lines));
    let is_value = line.op != "Label" && line.op != "Function" && line.op != "FunctionParameter";
    let is_computed = index >= code && is_value || line.op == "SpecConstantOp";
    let Some(result) = line.result.as_deref().filter(|_| is_computed) else { return Vec::new() };
    let ty = line.operand(0);
    let of_type = lines[..index].iter().filter(|other| other.operand(0) == ty && !other.op.starts_with("Type"));
    let is_operand = |other: &&Line| other.result.as_ref().is_some_and(|id| line.operands.contains(id));
    let constants = of_type.clone().filter(|other| other.op.starts_with("Constant") && !is_operand(other)).take(2);
    let others = of_type.filter(is_operand).chain(constants).filter_map(|other| other.result.as_deref());
    let without = |edit: &dyn Fn(&mut Vec<Line>)| {
        let mut candidate = lines.to_vec();
        candidate.remove(index);
        edit(&mut candidate);
        candidate
    };
    let mut candidates: Vec<_> = others.map(|other| without(&|lines| substitute(lines, result, other))).collect();
    let is_pointer = lines.iter().any(|other| other.op == "TypePointer" && other.result.as_deref() == Some(ty));
    if !is_pointer {
        candidates.push(without(&|lines| lines.insert(code.min(index), Line::new(result, "ConstantNull", &[ty]))));
    }
    candidates
}

/// Without a capability, an extension or a qualifier.
fn without_trimming(lines: &[Line], index: usize) -> Vec<Vec<Line>> {
    let line = &lines[index];
    let is_qualifier = line.op == "Decorate" && line.operands.len() == 2 && line.operand(1) != "Block";
    let is_spare = is_qualifier || line.op == "Extension" || line.op == "Capability" && line.operand(0) != "Shader";
    is_spare.then(|| [&lines[..index], &lines[index + 1..]].concat()).into_iter().collect()
}

fn code(text: &str) -> Vec<Line> {
    let mut lines = parse(text);
    let is_frame = |line: &Line| matches!(&*line.op, "" | "Function" | "FunctionParameter" | "FunctionEnd" | "Label");
    lines.split_off(first_function(&lines)).into_iter().filter(|line| !is_frame(line)).collect()
}

/// How many instructions its functions have.
pub(crate) fn instruction_count(text: &str) -> usize {
    code(text).len()
}

/// The opcodes and extended instructions that tell a reduced module from others.
pub(crate) fn telling_opcodes(text: &str) -> BTreeSet<&'static str> {
    let name = |line: &Line| {
        let extended = GLSL_STD_450_INSTRUCTION_TABLE.iter().map(|row| row.opname).find(|&it| it == line.operand(2));
        extended.or_else(|| INSTRUCTION_TABLE.iter().map(|row| row.opname).find(|&name| name == line.op))
    };
    code(text).iter().filter_map(name).filter(|name| !PLUMBING.contains(name)).collect()
}
