//! Says an ARB program in TGSI's tree: its bindings as registers, and its options as instructions at the end.

use super::syntax::{
    self as arb, Attribute, Matrix, MatrixForm, ONE, Output, Parameter, Program, ProgramOption, Read, State, Written,
    ZERO,
};
use crate::front::assembly::Position;
use crate::front::tgsi::syntax::{
    Declaration, File, Immediate, ImmediateKind, Index, Indirect, Instruction, Interpolation, Opcode, Operand,
    Property, PropertyName, Semantic, Shader, Target,
};
use crate::ir::Stage;
use smallvec::SmallVec;
use std::f32::consts::LOG2_E;

const ENV_BANK: u32 = 0;
const LOCAL_BANK: u32 = 1;
const STATE_BANK: u32 = 2;

/// The locations of the varyings, after the eight sets of texture coordinates. Each secondary colour is one further on.
const FRONT_COLOUR: u32 = 8;
const BACK_COLOUR: u32 = 10;
const FOG: u32 = 12;

const X: u8 = 1;
const Y: u8 = 2;
const Z: u8 = 4;
const W: u8 = 8;

/// The generic attribute that a conventional one stands for.
pub fn vertex_location(attribute: Attribute) -> u32 {
    match attribute {
        Attribute::Position => 0,
        Attribute::Weight => 1,
        Attribute::Normal => 2,
        Attribute::Color { secondary } => 3 + u32::from(secondary),
        Attribute::FogCoord => 5,
        Attribute::MatrixIndex => 6,
        Attribute::TexCoord(set) => 8 + set,
        Attribute::Generic(location) => location,
    }
}

struct Lowering<'a> {
    program: &'a Program,
    shader: Shader,
    at: Position,
    temporaries: u32,
    /// A temporary for `SWZ` and for fog.
    scratch: Operand,
    attributes: Vec<(Attribute, Operand)>,
    /// The nth is `OUT[n]`.
    outputs: Vec<Output>,
    /// The first element of each array that has been read at a relative index.
    arrays: Vec<Option<Operand>>,
    /// Of each bank.
    rows: [u32; 3],
    state: Vec<State>,
}

/// The shader, and the rows of its bank of state. A program has no branch, so what is set up at its first use stays.
pub fn lower(program: &Program) -> (Shader, Vec<State>) {
    let (properties, declarations, immediates, instructions, operands) = Default::default();
    let mut lowering = Lowering {
        program,
        shader: Shader { stage: program.stage, properties, declarations, immediates, instructions, operands },
        at: Position::START,
        temporaries: 0,
        scratch: Operand::new(File::Temporary, program.temporaries),
        attributes: Vec::new(),
        outputs: Vec::new(),
        arrays: vec![None; program.arrays.len()],
        rows: [0; 3],
        state: Vec::new(),
    };
    lowering.add_temporaries(program.temporaries + 1);
    if program.addresses > 0 {
        lowering.declare(File::Address, 0, program.addresses - 1);
    }
    program.instructions.iter().for_each(|instruction| lowering.instruction(instruction));
    lowering.finish()
}

fn masked(register: Operand, mask: u8) -> Operand {
    Operand { mask, ..register }
}

fn lane(register: Operand, lane: u8) -> Operand {
    Operand { swizzle: [lane; 4], ..register }
}

fn negated(source: Operand) -> Operand {
    Operand { negate: !source.negate, ..source }
}

impl Lowering<'_> {
    fn has(&self, option: ProgramOption) -> bool {
        self.program.options.contains(&option)
    }

    fn declare(&mut self, file: File, first: u32, last: u32) -> &mut Declaration {
        self.shader.declarations.push(Declaration::new(self.at, file, first, last));
        self.shader.declarations.last_mut().expect("it was just added")
    }

    fn declare_once(&mut self, file: File, index: u32) -> &mut Declaration {
        match self.shader.declarations.iter().position(|known| (known.file, known.first) == (file, index)) {
            Some(position) => &mut self.shader.declarations[position],
            None => self.declare(file, index, index),
        }
    }

    fn add_temporaries(&mut self, count: u32) -> Operand {
        let first = self.temporaries;
        self.temporaries += count;
        self.declare(File::Temporary, first, first + count - 1);
        Operand::new(File::Temporary, first)
    }

    fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> &mut Instruction {
        let instruction = Instruction::new(self.at, opcode, &self.shader);
        self.shader.operands.extend_from_slice(operands);
        self.shader.instructions.push(instruction);
        self.shader.instructions.last_mut().expect("it was just added")
    }

    fn constant(&mut self, lanes: [f32; 4]) -> Operand {
        self.shader.immediates.push(Immediate { kind: ImmediateKind::Float32, bits: lanes.map(f32::to_bits) });
        Operand::new(File::Immediate, self.shader.immediates.len() as u32 - 1)
    }

    fn row(&mut self, bank: u32, row: u32) -> Operand {
        self.rows[bank as usize] = self.rows[bank as usize].max(row + 1);
        Operand { dimension: Some(Index { offset: bank as i32, indirect: None }), ..Operand::new(File::Constant, row) }
    }

    fn state(&mut self, state: State) -> Operand {
        if self.state.is_empty() {
            self.state.extend((0..4).map(|row| State::MatrixRow(Matrix::Mvp, MatrixForm::Plain, row)));
        }
        let row = self.state.iter().position(|&known| known == state).unwrap_or_else(|| {
            self.state.push(state);
            self.state.len() - 1
        });
        self.row(STATE_BANK, row as u32)
    }

    fn parameter(&mut self, parameter: Parameter) -> Operand {
        match parameter {
            Parameter::Constant(lanes) => self.constant(lanes),
            Parameter::Env(row) => self.row(ENV_BANK, row),
            Parameter::Local(row) => self.row(LOCAL_BANK, row),
            Parameter::State(state) => self.state(state),
        }
    }

    /// An array is read where it lies if it is a run of one bank, and otherwise from a copy.
    fn array(&mut self, array: u32) -> Operand {
        if let Some(first) = self.arrays[array as usize] {
            return first;
        }
        let program = self.program;
        let elements: Vec<Operand> = program.arrays[array as usize].iter().map(|&it| self.parameter(it)).collect();
        let follows = |pair: &[Operand]| {
            pair[1].dimension == pair[0].dimension && pair[1].index.offset == pair[0].index.offset + 1
        };
        let mut first = elements[0];
        if first.file != File::Constant || !elements.windows(2).all(follows) {
            first = Operand { array: array as u16 + 1, ..self.add_temporaries(elements.len() as u32) };
            self.shader.declarations.last_mut().expect("that of the copy").array = Some(array + 1);
            for (register, element) in (first.index.offset as u32..).zip(elements) {
                self.emit(Opcode::Mov, &[Operand::new(File::Temporary, register), element]);
            }
        }
        self.arrays[array as usize] = Some(first);
        first
    }

    fn attribute(&mut self, attribute: Attribute) -> Operand {
        if let Some(&(_, register)) = self.attributes.iter().find(|(known, _)| *known == attribute) {
            return register;
        }
        let input = self.declare_input(attribute);
        let register = match attribute {
            Attribute::FogCoord => self.padded(input, X),
            Attribute::Normal => self.padded(input, X | Y | Z),
            Attribute::Position if self.program.stage == Stage::Fragment => self.window_position(input),
            _ => input,
        };
        self.attributes.push((attribute, register));
        register
    }

    fn declare_input(&mut self, attribute: Attribute) -> Operand {
        let (index, semantic) = match (self.program.stage, attribute) {
            (Stage::Vertex, _) => (vertex_location(attribute), None),
            (_, Attribute::TexCoord(set)) => (set, Some((Semantic::Generic, set))),
            (_, Attribute::FogCoord) => (FOG, Some((Semantic::Generic, FOG))),
            (_, Attribute::Color { secondary }) => {
                let location = FRONT_COLOUR + u32::from(secondary);
                (location, Some((Semantic::Generic, location)))
            }
            _ => (FOG + 1, Some((Semantic::Position, 0))),
        };
        // A position-invariant program may name the position as `vertex.attrib[0]`.
        let declaration = self.declare_once(File::Input, index);
        (declaration.semantic, declaration.interpolation) = (semantic, Some(Interpolation::Perspective));
        Operand::new(File::Input, index)
    }

    /// The lanes of `mask`, and those of (0, 0, 0, 1) for the rest.
    fn padded(&mut self, input: Operand, mask: u8) -> Operand {
        let (copy, padding) = (self.add_temporaries(1), self.constant([0.0, 0.0, 0.0, 1.0]));
        self.emit(Opcode::Mov, &[copy, padding]);
        self.emit(Opcode::Mov, &[masked(copy, mask), input]);
        copy
    }

    fn window_position(&mut self, input: Operand) -> Operand {
        let position = self.add_temporaries(1);
        self.emit(Opcode::Mov, &[position, input]);
        if self.has(ProgramOption::OriginUpperLeft) {
            let height = self.state(State::FramebufferHeight);
            self.emit(Opcode::Sub, &[masked(position, Y), height, position]);
        }
        if self.has(ProgramOption::PixelCenterInteger) {
            let half = self.constant([0.5; 4]);
            self.emit(Opcode::Sub, &[masked(position, X | Y), position, half]);
        }
        position
    }

    fn output(&mut self, output: Output) -> Operand {
        if let Some(index) = self.outputs.iter().position(|&known| known == output) {
            return Operand::new(File::Output, index as u32);
        }
        let semantic = match output {
            Output::Position | Output::Depth => (Semantic::Position, 0),
            Output::PointSize => (Semantic::PointSize, 0),
            Output::FragmentColor(target) => (Semantic::Color, target),
            Output::TexCoord(set) => (Semantic::Generic, set),
            Output::FogCoord => (Semantic::Generic, FOG),
            Output::Color { back: false, secondary } => (Semantic::Generic, FRONT_COLOUR + u32::from(secondary)),
            Output::Color { back: true, secondary } => (Semantic::Generic, BACK_COLOUR + u32::from(secondary)),
        };
        let index = self.outputs.len() as u32;
        let is_invariant = output == Output::Position && self.has(ProgramOption::PositionInvariant);
        let declaration = self.declare(File::Output, index, index);
        (declaration.semantic, declaration.invariant) = (Some(semantic), is_invariant);
        self.outputs.push(output);
        Operand::new(File::Output, index)
    }

    fn source(&mut self, source: &arb::Source) -> Operand {
        let register = match source.register {
            Read::Temporary(index) => Operand::new(File::Temporary, index),
            Read::Attribute(attribute) => self.attribute(attribute),
            Read::Parameter(parameter) => self.parameter(parameter),
            Read::Relative { array, address, offset } => {
                let first = self.array(array);
                let indirect = Some(Indirect { file: File::Address, index: address as u16, lane: 0 });
                Operand { index: Index { offset: first.index.offset + offset, indirect }, ..first }
            }
        };
        if matches!(source.negate, 0 | 0xf) && source.swizzle.iter().all(|&lane| lane < ZERO) {
            return Operand { swizzle: source.swizzle, negate: source.negate != 0, ..register };
        }
        for (position, chosen) in source.swizzle.into_iter().enumerate() {
            let from = match chosen {
                ZERO => self.constant([0.0; 4]),
                ONE => self.constant([1.0; 4]),
                _ => lane(register, chosen),
            };
            let negate = source.negate >> position & 1 != 0;
            self.emit(Opcode::Mov, &[masked(self.scratch, 1 << position), Operand { negate, ..from }]);
        }
        self.scratch
    }

    fn instruction(&mut self, instruction: &arb::Instruction) {
        self.at = instruction.at;
        let mut operands = SmallVec::<[Operand; 4]>::new();
        if let Some(arb::Destination { register, mask }) = instruction.destination {
            let register = match register {
                Written::Temporary(index) => Operand::new(File::Temporary, index),
                Written::Address(index) => Operand::new(File::Address, index),
                Written::Output(output) => self.output(output),
            };
            operands.push(masked(register, mask));
        }
        operands.extend(instruction.sources.iter().map(|source| self.source(source)));
        if instruction.opcode == arb::Opcode::Rsq {
            (operands[1].absolute, operands[1].negate) = (true, false);
        }
        if let Some((unit, _)) = instruction.texture {
            self.declare_once(File::Sampler, unit);
            operands.push(Operand::new(File::Sampler, unit));
        }
        let lowered = self.emit(opcode_for(instruction.opcode), &operands);
        lowered.saturate = instruction.saturate;
        lowered.target = instruction.texture.map(|(_, target)| target_for(target));
    }

    fn finish(mut self) -> (Shader, Vec<State>) {
        if self.has(ProgramOption::PositionInvariant) {
            self.transform_position();
        }
        for output in self.outputs.clone() {
            match output {
                Output::Color { .. } => self.clamp(output, X | Y | Z | W),
                Output::Depth => self.clamp(output, Z),
                Output::FragmentColor(0) => self.apply_fog(),
                _ => {}
            }
        }
        self.emit(Opcode::End, &[]);
        for (bank, rows) in (0..).zip(self.rows).filter(|&(_, rows)| rows > 0) {
            self.declare(File::Constant, 0, rows - 1).dimension = Some(bank);
        }
        let has_one_colour = !self.has(ProgramOption::DrawBuffers) && !self.has(ProgramOption::AtiDrawBuffers);
        for (name, value) in
            [(PropertyName::FsCoordOrigin, true), (PropertyName::FsColor0WritesAllCbufs, has_one_colour)]
        {
            self.shader.properties.push(Property { at: self.at, name, value: value.into() });
        }
        (self.shader, self.state)
    }

    fn transform_position(&mut self) {
        let (input, output) = (self.attribute(Attribute::Position), self.output(Output::Position));
        for index in 0..4 {
            let row = self.state(State::MatrixRow(Matrix::Mvp, MatrixForm::Plain, index));
            self.emit(Opcode::Dp4, &[masked(output, 1 << index), row, input]).precise = true;
        }
    }

    /// Leaves alone the lanes that the program never writes.
    fn clamp(&mut self, output: Output, lanes: u8) {
        let destinations = self.program.instructions.iter().filter_map(|instruction| instruction.destination);
        let own = destinations.filter(|destination| destination.register == Written::Output(output));
        let (mask, register) = (lanes & own.fold(0, |mask, destination| mask | destination.mask), self.output(output));
        if mask != 0 {
            self.emit(Opcode::Mov, &[masked(register, mask), register]).saturate = true;
        }
    }

    fn apply_fog(&mut self) {
        use ProgramOption::{FogExp, FogExp2, FogLinear};
        let Some(mode) = [FogExp, FogExp2, FogLinear].into_iter().find(|&mode| self.has(mode)) else { return };
        let (distance, parameters) = (lane(self.attribute(Attribute::FogCoord), 0), self.state(State::FogParams));
        let (density, end, inverse_range) = (lane(parameters, 0), lane(parameters, 2), lane(parameters, 3));
        let (to_factor, factor) = (masked(self.scratch, X), lane(self.scratch, 0));
        if mode == FogLinear {
            self.emit(Opcode::Sub, &[to_factor, end, distance]);
            self.emit(Opcode::Mul, &[to_factor, factor, inverse_range]).saturate = true;
        } else {
            self.emit(Opcode::Mul, &[to_factor, density, distance]);
            if mode == FogExp2 {
                self.emit(Opcode::Mul, &[to_factor, factor, factor]);
            }
            let to_base_two = self.constant([LOG2_E; 4]);
            self.emit(Opcode::Mul, &[to_factor, factor, to_base_two]);
            self.emit(Opcode::Ex2, &[to_factor, negated(factor)]).saturate = true;
        }
        self.clamp(Output::FragmentColor(0), X | Y | Z | W);
        let (colour, fog_colour) = (self.output(Output::FragmentColor(0)), self.state(State::FogColor));
        self.emit(Opcode::Lrp, &[masked(colour, X | Y | Z), factor, colour, fog_colour]);
    }
}

fn opcode_for(opcode: arb::Opcode) -> Opcode {
    match opcode {
        arb::Opcode::Kil => Opcode::KillIf,
        arb::Opcode::Swz => Opcode::Mov,
        _ => Opcode::from_name(opcode.name()).expect("TGSI has the others by the same names"),
    }
}

fn target_for(target: arb::Target) -> Target {
    match target {
        arb::Target::D1 => Target::D1,
        arb::Target::D2 => Target::D2,
        arb::Target::D3 => Target::D3,
        arb::Target::Cube => Target::Cube,
        arb::Target::Rect => Target::Rect,
        arb::Target::Shadow1D => Target::Shadow1D,
        arb::Target::Shadow2D => Target::Shadow2D,
        arb::Target::ShadowRect => Target::ShadowRect,
        arb::Target::Array1D => Target::Array1D,
        arb::Target::Array2D => Target::Array2D,
        arb::Target::ShadowArray1D => Target::ShadowArray1D,
        arb::Target::ShadowArray2D => Target::ShadowArray2D,
    }
}
