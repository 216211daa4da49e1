//! The tree to IR, in SSA form from the start.
//!
//! Each lane of a register holds a [cell](crate::front::cells), and so does each lane of an output until the vertex or the
//! fragment leaves. An instruction on several lanes stays one operation on a vector.

mod arithmetic;
mod control;
mod descriptors;
mod dispatch;
mod images;
mod inputs;
mod interface;
mod lanes;
mod memory;
mod modes;
mod operands;
mod outputs;
mod registers;
mod stage;
mod steps;
mod texture;
mod wide;

use super::limits;
use super::syntax::{File, Instruction, Operand, Position, PropertyName, Shader};
use crate::Diagnostic;
use crate::front::assembly::{Error, Options, Outcome, Resources, Translation};
use crate::front::cells::{Cell, CellStore, HoldsCells};
use crate::ir::{Block, Function, Program, Stage, Type, Variables};

/// What the four lanes of a register hold. Those that were not asked for hold anything.
type Lanes = [Cell; 4];

const ZEROS: Lanes = [Cell::ZERO; 4];
const X: u8 = 1;
const XY: u8 = 3;
const XYZ: u8 = 7;
const XYZW: u8 = 15;

fn lanes_of(mask: u8) -> impl Iterator<Item = usize> {
    (0..4).filter(move |lane| mask >> lane & 1 != 0)
}

struct Translator<'a> {
    shader: &'a Shader,
    options: &'a Options,
    stage: Stage,
    /// A product with zero is zero, even of an infinity or a NaN.
    zero_wins: bool,

    func: Function,
    variables: Variables,
    block: Block,
    inst: &'a Instruction,
    /// Of the current instruction, and its first destination's mask.
    sources: &'a [Operand],
    mask: u8,

    cells: CellStore<lanes::Lane>,
    /// The cell with all bits set.
    ones: Cell,
    registers: registers::Registers,
    interface: interface::Interface<'a>,
    descriptors: descriptors::Descriptors<'a>,
    flow: control::Flow,
    resources: Resources,
    diagnostics: Vec<Diagnostic>,
}

pub fn translate_shader(shader: &Shader, options: &Options) -> Outcome<Translation> {
    Position::START.check_limit(options.shared_bytes as usize, limits::SHARED_BYTES, "bytes of shared memory")?;
    Position::START.check_limit(options.colour_targets as usize, limits::COLOURS as usize, "colour targets")?;
    let (modes, steps) = (modes::modes(shader)?, steps::steps(shader)?);
    let mut translator = Translator::new(shader, options, steps.len());
    translator.declare_all()?;
    translator.walk(&steps)?;
    translator.finish_parameters();
    translator.check_size()?;
    translator.share_memory();
    let Translator { func, variables, resources, diagnostics, .. } = translator;
    let (layouts, spec_constants) = Default::default();
    let functions = vec![func].into();
    let program = Program { stage: shader.stage, modes, variables, functions, layouts, spec_constants };
    Ok(Translation { program, resources, diagnostics })
}

impl<'a> Translator<'a> {
    fn new(shader: &'a Shader, options: &'a Options, steps: usize) -> Self {
        let is_set = |name| shader.property(name).is_some_and(|value| value != 0);
        let mut translator = Self {
            shader,
            options,
            stage: shader.stage,
            zero_wins: is_set(PropertyName::MulZeroWins) || is_set(PropertyName::LegacyMathRules),
            func: Function::with_capacity(Type::VOID, 4 * steps + 16),
            variables: Variables::with_capacity(8),
            block: Function::ENTRY,
            inst: &shader.instructions[0],
            sources: &[],
            mask: 0,
            cells: CellStore::with_capacity(4 * steps + 16),
            ones: Cell::ZERO,
            registers: registers::Registers::default(),
            interface: interface::Interface::default(),
            descriptors: descriptors::Descriptors::default(),
            flow: control::Flow::default(),
            resources: Resources::default(),
            diagnostics: Vec::new(),
        };
        translator.ones = translator.constant_cell(u32::MAX);
        translator
    }

    fn declare_all(&mut self) -> Outcome {
        for declaration in &self.shader.declarations {
            match declaration.file {
                File::Temporary | File::Address => self.declare_registers(declaration)?,
                File::Input | File::Output | File::SystemValue => self.declare_ports(declaration)?,
                File::Immediate | File::Null => {
                    return Err(declaration.at.illegal(format!("{} takes no DCL", declaration.file.name())));
                }
                _ => self.declare_descriptors(declaration)?,
            }
        }
        self.place_arrays()?;
        self.lay_out_interface()
    }

    #[inline]
    fn check_size(&self) -> Outcome {
        self.inst.at.check_limit(self.func.value_count(), limits::VALUES, "values")?;
        self.inst.at.check_limit(self.cells.count() + self.flow.carried, limits::LANES, "lanes to write and merge")
    }

    fn at(&self, operand: &Operand) -> Position {
        Position { column: operand.column, ..self.inst.at }
    }

    /// An error that says `cause` of the current instruction's opcode.
    #[cold]
    fn misuse(&self, cause: &str) -> Box<Error> {
        self.inst.at.illegal(format!("{} {cause}", self.inst.opcode.name()))
    }

    #[cold]
    fn undeclared(&self, operand: &Operand) -> Box<Error> {
        let dimension = operand.dimension.filter(|_| matches!(operand.file, File::Constant | File::HwAtomic));
        let dimension = dimension.map(|index| format!("[{}]", index.offset)).unwrap_or_default();
        self.at(operand).illegal(format!(
            "{}{dimension}[{}] is not declared",
            operand.file.name(),
            operand.index.offset
        ))
    }
}
