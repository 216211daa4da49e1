//! What a module says about itself without changing what it computes, and which every pass must still carry along.

mod debug_info;
mod groups;
mod names;

use super::{Generator, Optional, ratios};
pub(super) use debug_info::DebugInfo;

/// The kinds that one module has.
#[derive(Default)]
pub(super) struct Annotations {
    /// The file that `OpLine` names.
    lines: Option<String>,
    debug_info: Option<DebugInfo>,
    /// The set of non-semantic instructions that no tool knows.
    notes: Option<String>,
}

impl Generator {
    pub fn choose_annotations(&mut self) {
        if self.dice.chance(ratios::LINES) {
            self.annotations.lines = Some(self.module.string("shader.glsl"));
        }
        if !self.has(Optional::NonSemanticInfo) {
            return;
        }
        if self.dice.chance(ratios::DEBUG_INFO) {
            self.module.extend_before(6, "SPV_KHR_non_semantic_info");
            self.begin_debug_info();
        }
        if self.dice.chance(ratios::NOTES) {
            self.module.extend_before(6, "SPV_KHR_non_semantic_info");
            self.annotations.notes = Some(self.module.import("NonSemantic.Shadewright.Notes"));
        }
    }

    /// The instructions of the function in hand, with scopes, lines and notes between them.
    pub fn annotated_code(&mut self, function_id: &str) -> String {
        let code = std::mem::take(&mut self.function.code);
        let mut annotated = self.debug_prologue(function_id);
        let (mut is_at_start, mut is_after_merge) = (false, false);
        for line in code.lines() {
            let (result, instruction) = line.split_once(" = ").unwrap_or(("", line));
            let op = instruction.split(' ').next().unwrap_or_default();
            // Nothing may stand before a block's phis, or between a merge and its branch.
            if !matches!(op, "OpLabel" | "OpPhi") && !is_after_merge {
                if std::mem::take(&mut is_at_start) {
                    annotated += &self.debug_scope();
                }
                annotated += &self.line_marks();
            }
            annotated += &format!("{line}\n");
            is_at_start |= op == "OpLabel";
            is_after_merge = op.ends_with("Merge");
            if matches!(op, "OpIAdd" | "OpFMul" | "OpCompositeExtract") {
                annotated += &self.note_on(result);
            }
        }
        annotated
    }

    fn line_marks(&mut self) -> String {
        if !self.dice.chance(ratios::MARKED_LINE) {
            return String::new();
        }
        let line = self.dice.range(1..=debug_info::LINES);
        let plain = match &self.annotations.lines {
            Some(_) if line == 1 => "OpNoLine\n".to_owned(),
            Some(file) => format!("OpLine {file} {line} 0\n"),
            None => String::new(),
        };
        plain + &self.debug_line(line)
    }

    fn note_on(&mut self, value: &str) -> String {
        match self.annotations.notes.clone() {
            Some(set) if self.dice.chance(ratios::MARKED_LINE) => {
                format!("{} = OpExtInst {} {set} 1 {value}\n", self.module.fresh("note"), self.module.void())
            }
            _ => String::new(),
        }
    }

    /// For when all else has been written.
    pub fn annotate_module(&mut self) {
        if self.dice.chance(ratios::NAMES) {
            self.give_names();
        }
        if self.dice.chance(ratios::DECORATION_GROUPS) {
            self.group_decorations();
        }
    }
}
