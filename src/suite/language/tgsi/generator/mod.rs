//! Makes well-formed TGSI pipelines from bytes.
//!
//! Registers have fixed roles, so that floats mostly meet floats and no address leaves its array. The first twelve
//! temporaries are the results: they start with values that differ between lanes, and end in outputs or in a buffer.

mod arithmetic;
mod flow;
mod interface;
mod memory;
mod operands;
mod stages;
mod textures;

use crate::case::Case;
use crate::language::ir::generator::{BYTES, Options};
use crate::language::textual::generate::surroundings;
use crate::language::{Source, maxwell, promise};
use arbitrary::Unstructured;
use interface::Link;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::dice::{Dice, Records};
use std::collections::BTreeSet;

const RESULTS: u32 = 12;
/// Two registers that hold operands, for one statement.
const SCRATCH: &str = "TEMP[12]";
const SECOND_SCRATCH: &str = "TEMP[13]";
/// Its x is a number below 16, which no other lane of a compute or a fragment stage has.
const LANE: &str = "TEMP[14]";
/// The first of the loop counters, one for each depth.
const COUNTERS: u32 = 15;
const MAX_DEPTH: u32 = 3;
/// The first of four registers that hold integers, and that an address may choose among.
const ARRAY: u32 = 20;

/// The percentage of programs that have 64-bit instructions, which not every host takes.
const WIDE_PERCENT: u32 = 40;

/// Makes a case from up to [`BYTES`] bytes. Of the options, it heeds the stage and the profile.
pub fn generate(bytes: &mut Unstructured<'_>, options: &Options) -> Case {
    use Stage::*;
    let mut records = Records::new(bytes.bytes(bytes.len().min(BYTES)).unwrap_or_default());
    let mut layout = records.roll();
    let weights = [(30, Compute), (28, Fragment), (12, Vertex), (10, TessControl), (10, TessEval), (10, Geometry)];
    let large = options.stage.unwrap_or_else(|| layout.weighted(&weights));
    let stages = maxwell::pipeline_around(&mut layout, large);
    let case = surroundings(&mut records.roll(), &stages, options);
    let link = Link::new(&mut layout, &stages, &case);
    let mut text = String::new();
    for &stage in &stages {
        let statements = if stage == large { layout.range(4..=28) } else { layout.range(0..=2) };
        let mut script = records.split(statements as usize + 1);
        let mut writer = Writer::new(stage, script.roll(), &link);
        writer.start();
        while script.remaining() > 0 {
            writer.dice = script.roll();
            writer.statement();
        }
        writer.dice = layout.fork();
        writer.write_results();
        text += &writer.into_text();
    }
    promise::add(&mut text);
    Case { source: Source::Tgsi(text), ..case }
}

/// What surrounds the statement that is being written.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: u32,
    can_break: bool,
    can_continue: bool,
    can_return: bool,
}

/// One program.
struct Writer<'a> {
    stage: Stage,
    dice: Dice,
    link: &'a Link,
    is_wide: bool,
    properties: BTreeSet<String>,
    declarations: Vec<String>,
    immediates: Vec<String>,
    /// The semantics of the registers of `IN`, `OUT` and `SV`, and the types of the samplers and images.
    inputs: Vec<String>,
    outputs: Vec<String>,
    system_values: Vec<String>,
    samplers: Vec<String>,
    images: Vec<String>,
    code: Vec<String>,
    subroutines: Vec<Vec<String>>,
    scope: Scope,
    /// Some lanes may have ended, so they no longer all come to the same place.
    has_lost_lanes: bool,
    emitted_vertices: u32,
}

/// Writes lines of code.
macro_rules! code {
    ($writer:expr, $($line:literal),+) => {{
        $($writer.code.push(format!($line));)+
    }};
}
use code;

impl<'a> Writer<'a> {
    fn new(stage: Stage, mut dice: Dice, link: &'a Link) -> Self {
        Self {
            stage,
            is_wide: dice.chance(WIDE_PERCENT),
            dice,
            link,
            properties: BTreeSet::new(),
            declarations: Vec::new(),
            immediates: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            system_values: Vec::new(),
            samplers: Vec::new(),
            images: Vec::new(),
            code: Vec::new(),
            subroutines: Vec::new(),
            scope: Scope::default(),
            has_lost_lanes: false,
            emitted_vertices: 0,
        }
    }

    fn declare(&mut self, declaration: impl Into<String>) {
        let declaration = declaration.into();
        if !self.declarations.contains(&declaration) {
            self.declarations.push(declaration);
        }
    }

    fn is_uniform(&self) -> bool {
        self.scope.depth == 0 && !self.has_lost_lanes
    }

    fn statement(&mut self) {
        match self.dice.below(100) {
            0..46 => self.arithmetic(),
            46..51 => self.store_to_array(),
            51..62 => self.stage_specific(),
            62..65 => self.subgroup(),
            65..74 => self.memory(),
            74..84 => self.texture(),
            84..88 => self.leave(),
            _ => self.construct(),
        }
    }

    fn into_text(mut self) -> String {
        self.code.push("END".to_owned());
        let mut starts = Vec::new();
        for subroutine in self.subroutines {
            starts.push(self.code.len());
            self.code.extend(subroutine);
        }
        let mut lines = vec![super::STAGE_WORDS[self.stage as usize].to_owned()];
        lines.extend(self.properties.iter().map(|property| format!("PROPERTY {property}")));
        lines.extend(self.declarations.iter().map(|declaration| format!("DCL {declaration}")));
        lines.extend(self.immediates.iter().enumerate().map(|(index, value)| format!("IMM[{index}] {value}")));
        let is_numbered = self.dice.chance(70);
        for (number, line) in self.code.into_iter().enumerate() {
            let callee = line.strip_prefix(flow::CALL).and_then(|index| index.parse::<usize>().ok());
            let line = callee.map_or(line, |index| format!("CAL :{}", starts[index]));
            lines.push(if is_numbered { format!("{number:3}: {line}") } else { format!("  {line}") });
        }
        lines.join("\n") + "\n\n"
    }
}

/// The place of an item in a list, to whose end it is added if it is new.
fn place_in(list: &mut Vec<String>, item: &str) -> usize {
    list.iter().position(|known| known == item).unwrap_or_else(|| {
        list.push(item.to_owned());
        list.len() - 1
    })
}
