//! Text to the tree in `syntax`. As in Gallium, words may be in either case and line ends are only space.

mod declaration;
mod immediate;
mod instruction;

use super::limits;
use super::syntax::{Opcode, Primitive, Property, PropertyName, Shader};
use crate::front::assembly::{Comments, Cursor, Outcome};
use crate::ir::Stage;

/// Of Mesa's output, for a first guess at the size of the tree.
const BYTES_PER_INSTRUCTION: usize = 40;

struct Parser<'a> {
    cursor: Cursor<'a>,
    shader: Shader,
}

/// Tries a word as it is, which is nearly always enough, and then in capitals.
#[inline]
fn any_case<T>(meaning: impl Fn(&str) -> Option<T>) -> impl Fn(&str) -> Option<T> {
    move |word| match meaning(word) {
        None if word.bytes().any(|byte| byte.is_ascii_lowercase()) => meaning(&word.to_ascii_uppercase()),
        known => known,
    }
}

fn stage_named(word: &str) -> Option<Stage> {
    match word {
        "VERT" => Some(Stage::Vertex),
        "TESS_CTRL" => Some(Stage::TessControl),
        "TESS_EVAL" => Some(Stage::TessEval),
        "GEOM" => Some(Stage::Geometry),
        "FRAG" => Some(Stage::Fragment),
        "COMP" => Some(Stage::Compute),
        _ => None,
    }
}

pub fn is_tgsi(text: &str) -> bool {
    Cursor::new(text, Comments::Any).take(any_case(stage_named)).is_some()
}

pub fn shader(text: &str) -> Outcome<Shader> {
    Cursor::check_length(text)?;
    let mut cursor = Cursor::new(text, Comments::Any);
    let stage = cursor.require("VERT, TESS_CTRL, TESS_EVAL, GEOM, FRAG or COMP", any_case(stage_named))?;
    let expected = (text.len() / BYTES_PER_INSTRUCTION).min(limits::INSTRUCTIONS) + 1;
    let shader = Shader {
        stage,
        properties: Vec::new(),
        declarations: Vec::with_capacity(12),
        immediates: Vec::new(),
        instructions: Vec::with_capacity(expected),
        operands: Vec::with_capacity(3 * expected),
    };
    let mut parser = Parser { cursor, shader };
    while !parser.cursor.is_at_end() {
        parser.statement()?;
    }
    if !parser.shader.instructions.iter().rev().any(|instruction| instruction.opcode == Opcode::End) {
        return Err(parser.cursor.expected("`END`"));
    }
    Ok(parser.shader)
}

impl Parser<'_> {
    fn statement(&mut self) -> Outcome {
        if self.cursor.peek().is_ascii_digit() {
            self.cursor.number_below(u32::MAX, "a label")?;
            self.cursor.expect(b':')?;
            return self.instruction();
        }
        let at = self.cursor.at();
        let Shader { properties, declarations, .. } = &self.shader;
        at.check_limit(properties.len() + declarations.len(), limits::DECLARATIONS, "declarations and properties")?;
        if self.keyword("DCL") {
            self.declaration()
        } else if self.keyword("IMM") {
            self.immediate()
        } else if self.keyword("PROPERTY") {
            self.property()
        } else {
            self.instruction()
        }
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.cursor.peek().to_ascii_uppercase() == keyword.as_bytes()[0]
            && self.cursor.take(|word| word.eq_ignore_ascii_case(keyword).then_some(())).is_some()
    }

    fn property(&mut self) -> Outcome {
        let at = self.cursor.at();
        let name = self.cursor.require("the name of a property", any_case(PropertyName::from_name))?;
        let among = |words: [&'static str; 2]| any_case(move |word| words.iter().position(|&known| known == word));
        let value = match name {
            _ if self.cursor.peek().is_ascii_digit() => self.cursor.number_below(u32::MAX, "a property's value")?,
            PropertyName::GsInputPrimitive | PropertyName::GsOutputPrimitive | PropertyName::TesPrimMode => {
                self.cursor.require("a primitive", any_case(Primitive::from_name))? as u32
            }
            PropertyName::FsCoordOrigin => {
                self.cursor.require("UPPER_LEFT or LOWER_LEFT", among(["UPPER_LEFT", "LOWER_LEFT"]))? as u32
            }
            PropertyName::FsCoordPixelCenter => {
                self.cursor.require("HALF_INTEGER or INTEGER", among(["HALF_INTEGER", "INTEGER"]))? as u32
            }
            PropertyName::NextShader => self.cursor.require("a stage", any_case(stage_named)).map(|_| 0)?,
            _ => return Err(self.cursor.expected("a number")),
        };
        self.shader.properties.push(Property { at, name, value });
        Ok(())
    }

    /// The mask after a register, or all four lanes if there is none.
    #[inline]
    fn mask(&mut self) -> Outcome<u8> {
        if !self.cursor.eat(b'.') {
            return Ok(0xf);
        }
        self.cursor.require("a mask of x, y, z and w, in that order", |word| {
            let mut mask = 0;
            for letter in word.bytes() {
                let bit = 1 << lane_named(letter)?;
                if bit <= mask {
                    return None;
                }
                mask |= bit;
            }
            (mask != 0).then_some(mask)
        })
    }

    /// `n)`, after its opening bracket.
    fn array_number(&mut self) -> Outcome<u32> {
        let number = self.cursor.number_below(u16::MAX.into(), "the number of an array")?;
        self.cursor.expect(b')')?;
        Ok(number)
    }
}

#[inline]
fn lane_named(letter: u8) -> Option<u8> {
    match letter.to_ascii_lowercase() {
        b'x' => Some(0),
        b'y' => Some(1),
        b'z' => Some(2),
        b'w' => Some(3),
        _ => None,
    }
}

fn format_named(word: &str) -> Option<&str> {
    const PREFIX: &str = "PIPE_FORMAT_";
    let (prefix, name) = word.split_at_checked(PREFIX.len())?;
    prefix.eq_ignore_ascii_case(PREFIX).then_some(name)
}
