//! Instructions and their operands.

use super::{Parser, any_case, format_named, lane_named};
use crate::front::assembly::{Error, Outcome};
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{File, Index, Indirect, Instruction, Opcode, Operand, Target};

/// Gallium has these for Direct3D 10's separate samplers and for bindless handles. No virgl guest sends them.
const OTHER_OPCODES: [&str; 15] = [
    "SAMPLE",
    "SAMPLE_I",
    "SAMPLE_I_MS",
    "SAMPLE_B",
    "SAMPLE_C",
    "SAMPLE_C_LZ",
    "SAMPLE_D",
    "SAMPLE_L",
    "GATHER4",
    "SVIEWINFO",
    "SAMPLE_POS",
    "SAMPLE_INFO",
    "LOD",
    "IMG2HND",
    "SAMP2HND",
];
/// An index is 16 signed bits in Gallium's tokens.
const INDICES: u32 = 1 << 15;

/// The opcode, and whether it saturates and is precise.
fn mnemonic(word: &str) -> Option<(Opcode, bool, bool)> {
    let (word, precise) = word.strip_suffix("_PRECISE").map_or((word, false), |rest| (rest, true));
    let (word, saturate) = word.strip_suffix("_SAT").map_or((word, false), |rest| (rest, true));
    Some((Opcode::from_name(word)?, saturate, precise))
}

#[inline]
fn swizzle_named(word: &str, length: usize) -> Option<[u8; 4]> {
    match *word.as_bytes() {
        [x, y, z, w] => Some([lane_named(x)?, lane_named(y)?, lane_named(z)?, lane_named(w)?]),
        [x, y, z] if length == 3 => Some([lane_named(x)?, lane_named(y)?, lane_named(z)?, lane_named(z)?]),
        [x] => Some([lane_named(x)?; 4]),
        _ => None,
    }
}

impl Parser<'_> {
    pub fn instruction(&mut self) -> Outcome {
        let at = self.cursor.at();
        at.check_limit(self.shader.instructions.len() + 1, limits::INSTRUCTIONS, "instructions")?;
        let (opcode, saturate, precise) = self.cursor.take(any_case(mnemonic)).ok_or_else(|| self.unknown_opcode())?;
        let mut instruction = Instruction { saturate, precise, ..Instruction::new(at, opcode, &self.shader) };
        let (destinations, sources) = opcode.operands();
        for position in 0..destinations + sources {
            if position > 0 {
                self.cursor.expect(b',')?;
            }
            let operand = if position < destinations { self.destination()? } else { self.source(4)? };
            self.shader.operands.push(operand);
        }
        if opcode.is_texture() {
            self.texture_operands(&mut instruction)?;
        } else if opcode.is_memory() {
            self.memory_qualifiers(&mut instruction)?;
        }
        if self.cursor.eat(b':') {
            instruction.label = Some(self.cursor.number_below(u32::MAX, "a label")?);
        } else if opcode == Opcode::Cal {
            return Err(self.cursor.expected("`:` and the label of a subroutine"));
        }
        self.shader.instructions.push(instruction);
        Ok(())
    }

    #[cold]
    fn unknown_opcode(&self) -> Box<Error> {
        match OTHER_OPCODES.iter().find(|name| name.eq_ignore_ascii_case(self.cursor.peek_word())) {
            Some(name) => self.cursor.at().unsupported(format!("the opcode {name}")),
            None => self.cursor.expected("an opcode"),
        }
    }

    fn texture_operands(&mut self, instruction: &mut Instruction) -> Outcome {
        self.cursor.expect(b',')?;
        instruction.target = Some(self.cursor.require("a texture target", any_case(Target::from_name))?);
        while instruction.offsets < 4 && self.cursor.eat(b',') {
            let offset = self.source(3)?;
            self.shader.operands.push(offset);
            instruction.offsets += 1;
        }
        Ok(())
    }

    fn memory_qualifiers(&mut self, instruction: &mut Instruction) -> Outcome {
        while self.cursor.eat(b',') {
            if let Some(target) = self.cursor.take(any_case(Target::from_name)) {
                instruction.target = Some(target);
            } else if self.keyword("COHERENT") {
                instruction.coherent = true;
            } else if self.keyword("VOLATILE") {
                instruction.volatile = true;
            } else if !self.keyword("RESTRICT") && !self.keyword("STREAM_CACHE_POLICY") {
                // Those two are hints, and the format repeats the declaration's.
                self.cursor.require("a qualifier, a target or a format", format_named)?;
            }
        }
        Ok(())
    }

    fn destination(&mut self) -> Outcome<Operand> {
        let register = self.register()?;
        Ok(Operand { mask: self.mask()?, ..register })
    }

    fn source(&mut self, swizzle_length: usize) -> Outcome<Operand> {
        let (negate, absolute) = (self.cursor.eat(b'-'), self.cursor.eat(b'|'));
        let mut operand = Operand { negate, absolute, ..self.register()? };
        if self.cursor.eat(b'.') {
            operand.swizzle = self.cursor.require("a swizzle", |word| swizzle_named(word, swizzle_length))?;
        }
        if absolute {
            self.cursor.expect(b'|')?;
        }
        Ok(operand)
    }

    #[inline]
    fn register(&mut self) -> Outcome<Operand> {
        let column = self.cursor.at().column;
        let file = self.cursor.require("a register", any_case(File::from_name))?;
        let mut operand = Operand { column, ..Operand::new(file, 0) };
        self.cursor.expect(b'[')?;
        self.index(&mut operand)?;
        if self.cursor.eat(b'[') {
            (operand.dimension, operand.array) = (Some(operand.index), 0);
            self.index(&mut operand)?;
        }
        Ok(operand)
    }

    /// What follows a `[`.
    #[inline]
    fn index(&mut self, operand: &mut Operand) -> Outcome {
        operand.index = match self.cursor.peek() {
            b'0'..=b'9' => Index { offset: self.cursor.number_below(INDICES, "an index")? as i32, indirect: None },
            _ => self.indirect_index()?,
        };
        self.cursor.expect(b']')?;
        if self.cursor.eat(b'(') {
            operand.array = self.array_number()? as u16;
        }
        Ok(())
    }

    fn indirect_index(&mut self) -> Outcome<Index> {
        let file = self.cursor.require("an index", any_case(File::from_name))?;
        self.cursor.expect(b'[')?;
        let index = self.cursor.number_below(INDICES, "an index")? as u16;
        self.cursor.expect(b']')?;
        let mut lane = 0;
        if self.cursor.eat(b'.') {
            let only_lane = |word: &str| if let [letter] = *word.as_bytes() { lane_named(letter) } else { None };
            lane = self.cursor.require("x, y, z or w", only_lane)?;
        }
        let offset = if self.cursor.eat(b'+') {
            self.cursor.number_below(INDICES, "an offset")? as i32
        } else if self.cursor.eat(b'-') {
            -(self.cursor.number_below(INDICES + 1, "an offset")? as i32)
        } else {
            0
        };
        Ok(Index { offset, indirect: Some(Indirect { file, index, lane }) })
    }
}
