//! Instructions and their operands.

use super::{Parser, Symbol, limits};
use crate::front::arb::syntax::{
    Destination, Instruction, ONE, Opcode, ProgramOption, Read, Source, Target, Written, ZERO,
};
use crate::front::assembly::Outcome;
use crate::ir::Stage;
use smallvec::SmallVec;

/// The opcode, and whether it saturates, if a program of the stage has it.
pub fn mnemonic(word: &str, stage: Stage) -> Option<(Opcode, bool)> {
    use Opcode::*;
    let (name, saturate) = word.strip_suffix("_SAT").map_or((word, false), |name| (name, true));
    let opcode = Opcode::from_name(name)?;
    let is_there = match opcode {
        Arl | Exp | Log => stage == Stage::Vertex && !saturate,
        Kil => stage == Stage::Fragment && !saturate,
        Cmp | Cos | Lrp | Scs | Sin | Tex | Txb | Txp => stage == Stage::Fragment,
        _ => stage == Stage::Fragment || !saturate,
    };
    is_there.then_some((opcode, saturate))
}

/// How many sources it has, and whether they are scalars.
fn sources_of(opcode: Opcode) -> (usize, bool) {
    use Opcode::*;
    match opcode {
        Arl | Cos | Ex2 | Exp | Lg2 | Log | Rcp | Rsq | Scs | Sin => (1, true),
        Pow => (2, true),
        Abs | Flr | Frc | Kil | Lit | Mov | Swz | Tex | Txb | Txp => (1, false),
        Add | Dp3 | Dp4 | Dph | Dst | Max | Min | Mul | Sge | Slt | Sub | Xpd => (2, false),
        Cmp | Lrp | Mad => (3, false),
    }
}

/// The lanes that some letters name. They are all of xyzw or, in a fragment program, all of rgba.
fn lanes_named(letters: &[u8], stage: Stage) -> Option<SmallVec<[u8; 4]>> {
    let among = |names: &[u8; 4]| -> Option<SmallVec<[u8; 4]>> {
        letters.iter().map(|letter| names.iter().position(|name| name == letter).map(|lane| lane as u8)).collect()
    };
    if !(1..=4).contains(&letters.len()) {
        return None;
    }
    among(b"xyzw").or_else(|| among(b"rgba").filter(|_| stage == Stage::Fragment))
}

impl Parser<'_> {
    pub fn instruction(&mut self) -> Outcome {
        let (at, stage) = (self.cursor.at(), self.program.stage);
        at.check_limit(self.program.instructions.len() + 1, limits::INSTRUCTIONS, "instructions")?;
        let (opcode, saturate) =
            self.cursor.require("an instruction, a declaration or `END`", |word| mnemonic(word, stage))?;
        let destination = (opcode != Opcode::Kil).then(|| self.destination(opcode)).transpose()?;
        let (count, are_scalars) = sources_of(opcode);
        let mut sources = SmallVec::new();
        for _ in 0..count {
            if destination.is_some() {
                self.cursor.expect(b',')?;
            }
            sources.push(if opcode == Opcode::Swz { self.extended_source()? } else { self.source(are_scalars)? });
        }
        let samples = matches!(opcode, Opcode::Tex | Opcode::Txb | Opcode::Txp);
        let texture = samples.then(|| self.texture(opcode)).transpose()?;
        self.program.instructions.push(Instruction { at, opcode, saturate, destination, sources, texture });
        Ok(())
    }

    fn destination(&mut self, opcode: Opcode) -> Outcome<Destination> {
        let (start, stage) = (self.cursor, self.program.stage);
        let symbol = if self.cursor.peek_word() == "result" { Symbol::Output(self.output()?) } else { self.symbol()? };
        let register = match (symbol, opcode) {
            (Symbol::Address(address), Opcode::Arl) => {
                self.address_lane()?;
                return Ok(Destination { register: Written::Address(address), mask: 1 });
            }
            (_, Opcode::Arl) => return Err(start.expected("an address register")),
            (Symbol::Temporary(temporary), _) => Written::Temporary(temporary),
            (Symbol::Output(output), _) => Written::Output(output),
            _ => return Err(start.expected("a temporary or a result")),
        };
        let mut mask = 0xf;
        if self.cursor.eat(b'.') {
            let in_order = |word: &str| lanes_named(word.as_bytes(), stage).filter(|it| it.is_sorted_by(|a, b| a < b));
            mask = self.cursor.require("a mask, with its lanes in order", in_order)?.iter().map(|lane| 1 << lane).sum();
        }
        Ok(Destination { register, mask })
    }

    fn address_lane(&mut self) -> Outcome {
        self.require_member("`x`", |word| (word == "x").then_some(()))
    }

    fn source(&mut self, is_scalar: bool) -> Outcome<Source> {
        let (negate, stage) = (if self.sign() { 0xf } else { 0 }, self.program.stage);
        let register = self.register()?;
        let named = |word: &str| match lanes_named(word.as_bytes(), stage)?[..] {
            [lane] => Some([lane; 4]),
            [x, y, z, w] if !is_scalar => Some([x, y, z, w]),
            _ => None,
        };
        let swizzle = if self.cursor.eat(b'.') {
            self.cursor.require(if is_scalar { "one lane" } else { "a swizzle of one lane or of four" }, named)?
        } else if is_scalar {
            return Err(self.cursor.expected("`.` and one lane, since the operand is a scalar"));
        } else {
            [0, 1, 2, 3]
        };
        Ok(Source { register, swizzle, negate })
    }

    fn extended_source(&mut self) -> Outcome<Source> {
        let negate = if self.sign() { 0xf } else { 0 };
        let mut source = Source { register: self.register()?, swizzle: [0; 4], negate };
        let (mut letters, stage) = (SmallVec::<[u8; 4]>::new(), self.program.stage);
        for lane in 0..4 {
            self.cursor.expect(b',')?;
            source.negate ^= u8::from(self.sign()) << lane;
            source.swizzle[lane] = self.cursor.require("0, 1 or a lane", |word| match *word.as_bytes() {
                [b'0'] => Some(ZERO),
                [b'1'] => Some(ONE),
                [letter] => {
                    letters.push(letter);
                    lanes_named(&letters, stage)?.pop()
                }
                _ => None,
            })?;
        }
        Ok(source)
    }

    fn register(&mut self) -> Outcome<Read> {
        if self.is_at_parameter() {
            return self.parameter().map(Read::Parameter);
        } else if self.cursor.peek_word() == self.attribute_prefix() {
            return self.attribute().map(Read::Attribute);
        }
        let start = self.cursor;
        match self.symbol()? {
            Symbol::Temporary(temporary) => Ok(Read::Temporary(temporary)),
            Symbol::Attribute(attribute) => Ok(Read::Attribute(attribute)),
            Symbol::Parameter(parameter) => Ok(Read::Parameter(parameter)),
            Symbol::Array(array) => self.element(array),
            Symbol::Address(_) | Symbol::Output(_) => Err(start.expected("a register that can be read")),
        }
    }

    fn element(&mut self, array: u32) -> Outcome<Read> {
        self.cursor.expect(b'[')?;
        let (start, elements) = (self.cursor, &self.program.arrays[array as usize]);
        let read = if self.cursor.peek().is_ascii_digit() || !self.is_vertex() {
            Read::Parameter(elements[self.cursor.number_below(elements.len() as u32, "the index")? as usize])
        } else {
            let Symbol::Address(address) = self.symbol()? else { return Err(start.expected("an address register")) };
            self.address_lane()?;
            // The specification stops at -64 and 63, but drivers take more, and programs count on that.
            let offset = if self.cursor.eat(b'+') {
                self.cursor.number_below(limits::ELEMENTS, "an offset")? as i32
            } else if self.cursor.eat(b'-') {
                -(self.cursor.number_below(limits::ELEMENTS + 1, "an offset")? as i32)
            } else {
                0
            };
            Read::Relative { array, address, offset }
        };
        self.cursor.expect(b']')?;
        Ok(read)
    }

    fn texture(&mut self, opcode: Opcode) -> Outcome<(u32, Target)> {
        use Target::*;
        self.cursor.expect(b',')?;
        self.cursor.require("`texture`", |word| (word == "texture").then_some(()))?;
        let unit = self.optional_index(limits::TEXTURES, "a texture unit")?;
        self.cursor.expect(b',')?;
        let (at, target) = (self.cursor.at(), self.cursor.require("a texture target", Target::from_name)?);
        let is_shadow = matches!(target, Shadow1D | Shadow2D | ShadowRect | ShadowArray1D | ShadowArray2D);
        let earlier = *self.targets[unit as usize].get_or_insert(target);
        if is_shadow && !self.has(ProgramOption::Shadow) {
            Err(at.illegal(format!("{} needs OPTION ARB_fragment_program_shadow", target.name())))
        } else if target == ShadowArray2D && opcode != Opcode::Tex {
            Err(at.illegal("SHADOWARRAY2D takes all four lanes, so only TEX can use it"))
        } else if earlier != target {
            Err(at.illegal(format!("texture[{unit}] is used as {} too", earlier.name())))
        } else {
            Ok((unit, target))
        }
    }
}
