//! Makes a well-formed vertex program from bytes, and mostly a fragment program to follow it.
//!
//! `r0` to `r3` hold exact values. Approximate ones go to `e0` to `e3`, which only outputs read.

mod bindings;
mod instructions;

use crate::case::Case;
use crate::language::ir::generator::{BYTES, Options};
use crate::language::textual::generate::surroundings;
use crate::language::{Source, promise};
use arbitrary::Unstructured;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::dice::{Dice, Records};
use std::collections::BTreeSet;

const REGISTERS: [&str; 8] = ["r0", "r1", "r2", "r3", "e0", "e1", "e2", "e3"];

/// Makes a case from up to [`BYTES`] bytes. Of the options, it heeds the profile, and the stage if ARB programs have it.
pub fn generate(bytes: &mut Unstructured<'_>, options: &Options) -> Case {
    let mut records = Records::new(bytes.bytes(bytes.len().min(BYTES)).unwrap_or_default());
    let mut layout = records.roll();
    let large = options.stage.unwrap_or_else(|| layout.pick(&[Stage::Vertex, Stage::Fragment]));
    let count = if large == Stage::Fragment || layout.chance(50) { 2 } else { 1 };
    let stages = &[Stage::Vertex, Stage::Fragment][..count];
    let case = surroundings(&mut records.roll(), stages, options);
    let mut text = String::new();
    for &stage in stages {
        let statements = if stage == large { layout.range(4..=28) } else { layout.range(0..=3) };
        let mut script = records.split(statements as usize + 1);
        let mut writer = Writer::new(stage, script.roll());
        writer.start();
        while script.remaining() > 0 {
            writer.dice = script.roll();
            writer.instruction();
        }
        writer.dice = layout.fork();
        writer.write_results();
        text += &writer.into_text();
    }
    promise::add(&mut text);
    Case { source: Source::Arb(text), ..case }
}

/// One program.
struct Writer {
    stage: Stage,
    dice: Dice,
    options: BTreeSet<&'static str>,
    /// Declarations and instructions, without their semicolons.
    statements: Vec<String>,
    names: u32,
    /// A program may not bind an attribute both by its name and by its number.
    has_generic_attributes: bool,
    /// The target of each texture unit that is in use.
    units: Vec<&'static str>,
}

impl Writer {
    fn new(stage: Stage, mut dice: Dice) -> Self {
        let has_generic_attributes = dice.chance(40);
        let (options, statements, units) = Default::default();
        Self { stage, dice, options, statements, names: 0, has_generic_attributes, units }
    }

    fn is_fragment(&self) -> bool {
        self.stage == Stage::Fragment
    }

    fn new_name(&mut self) -> String {
        self.names += 1;
        format!("{}{}", self.dice.pick(&["name", "_n", "$", "Mixed_Case"]), self.names)
    }

    fn start(&mut self) {
        let choices: &[(u32, &[&str])] = if self.is_fragment() {
            &[
                (25, &["ARB_fog_exp", "ARB_fog_exp2", "ARB_fog_linear"]),
                (20, &["ARB_precision_hint_fastest", "ARB_precision_hint_nicest"]),
                (70, &["ARB_draw_buffers", "ARB_draw_buffers", "ATI_draw_buffers"]),
                (20, &["ARB_fragment_coord_origin_upper_left"]),
                (20, &["ARB_fragment_coord_pixel_center_integer"]),
            ]
        } else {
            &[(25, &["ARB_position_invariant"])]
        };
        for &(percent, options) in choices {
            self.options.extend(self.dice.maybe(percent, options));
        }
        self.statements.push(format!("TEMP t, {}", REGISTERS.join(", ")));
        if !self.is_fragment() {
            self.statements.push("ADDRESS a0".to_owned());
        }
        for register in REGISTERS {
            let value = if register.starts_with('r') { self.attribute() } else { self.parameter() };
            self.statements.push(format!("MOV {register}, {value}"));
        }
    }

    fn write_result(&mut self, binding: &str, register: &str) {
        let mut name = format!("result.{binding}");
        if self.dice.chance(20) {
            let output = self.new_name();
            self.statements.push(format!("OUTPUT {output} = {name}"));
            name = output;
        }
        self.statements.push(format!("MOV {name}, {register}"));
    }

    fn write_results(&mut self) {
        let mut results = Vec::new();
        if !self.is_fragment() {
            results
                .extend(REGISTERS.iter().enumerate().map(|(unit, &register)| (format!("texcoord[{unit}]"), register)));
            let primary = self.dice.pick(&["color", "color.primary", "color.front", "color.front.primary"]);
            let secondary = self.dice.pick(&["color.secondary", "color.front.secondary"]);
            results.extend(
                [(primary, "r1"), (secondary, "r2"), ("fogcoord", "r3")].map(|(name, from)| (name.to_owned(), from)),
            );
            for optional in ["pointsize", "color.back", "color.back.secondary"] {
                results.extend(self.dice.maybe(20, &REGISTERS).map(|register| (optional.to_owned(), register)));
            }
            if !self.options.contains("ARB_position_invariant") {
                results.push(("position".to_owned(), "r0"));
            }
        } else if self.options.iter().any(|option| option.ends_with("draw_buffers")) {
            results
                .extend(REGISTERS.iter().enumerate().map(|(target, &register)| (format!("color[{target}]"), register)));
        } else {
            results.push(("color".to_owned(), self.dice.pick(&REGISTERS)));
        }
        if self.is_fragment() {
            results.extend(self.dice.maybe(25, &REGISTERS).map(|register| ("depth".to_owned(), register)));
        }
        results.into_iter().for_each(|(binding, register)| self.write_result(&binding, register));
    }

    fn into_text(self) -> String {
        let header = if self.is_fragment() { "!!ARBfp1.0" } else { "!!ARBvp1.0" };
        let options = self.options.iter().map(|option| format!("OPTION {option}"));
        let body: String = options.chain(self.statements).map(|statement| statement + ";\n").collect();
        format!("{header}\n{body}END\n\n")
    }
}
