//! `vertex.*`, `fragment.*` and `result.*`.

use super::{Parser, limits};
use crate::front::arb::lower::vertex_location;
use crate::front::arb::syntax::{Attribute, Face, Output, ProgramOption};
use crate::front::assembly::Outcome;

impl Parser<'_> {
    /// The word that the program's attributes start with.
    pub fn attribute_prefix(&self) -> &'static str {
        if self.is_vertex() { "vertex" } else { "fragment" }
    }

    pub fn attribute(&mut self) -> Outcome<Attribute> {
        let (at, prefix) = (self.cursor.at(), self.attribute_prefix());
        if !self.cursor.eat_word(prefix) {
            return Err(self.cursor.expected(&format!("`{prefix}`")));
        }
        self.cursor.expect(b'.')?;
        let start = self.cursor;
        let attribute = match (self.cursor.require("an attribute", Some)?, self.is_vertex()) {
            ("position", _) => Attribute::Position,
            ("color", _) => Attribute::Color { secondary: self.is_secondary() },
            ("fogcoord", _) => Attribute::FogCoord,
            ("texcoord", _) => Attribute::TexCoord(self.coordinate_set()?),
            ("normal", true) => Attribute::Normal,
            ("weight", true) => self.optional_index(1, "the first weight").map(|_| Attribute::Weight)?,
            ("matrixindex", true) => self.optional_index(1, "the first index").map(|_| Attribute::MatrixIndex)?,
            ("attrib", true) => Attribute::Generic(self.index(limits::ATTRIBUTES, "an attribute's number")?),
            _ => return Err(start.expected("an attribute")),
        };
        if self.is_vertex() {
            let location = vertex_location(attribute);
            self.attributes[usize::from(matches!(attribute, Attribute::Generic(_)))] |= 1 << location;
            if self.attributes[0] & self.attributes[1] != 0 {
                return Err(at.illegal(format!("vertex.attrib[{location}] is bound by its conventional name too")));
            }
        }
        Ok(attribute)
    }

    fn is_secondary(&mut self) -> bool {
        !self.has_member("primary") && self.has_member("secondary")
    }

    pub fn coordinate_set(&mut self) -> Outcome<u32> {
        self.optional_index(limits::COORDINATES, "a set of texture coordinates")
    }

    pub fn face(&mut self) -> Face {
        self.member(Face::from_name).unwrap_or(Face::Front)
    }

    pub fn output(&mut self) -> Outcome<Output> {
        if !self.cursor.eat_word("result") {
            return Err(self.cursor.expected("`result`"));
        }
        self.cursor.expect(b'.')?;
        let start = self.cursor;
        Ok(match (self.cursor.require("a result", Some)?, self.is_vertex()) {
            ("position", true) if self.has(ProgramOption::PositionInvariant) => {
                return Err(start.at().illegal("a position-invariant program has no result.position"));
            }
            ("position", true) => Output::Position,
            ("color", true) => Output::Color { back: self.face() == Face::Back, secondary: self.is_secondary() },
            ("fogcoord", true) => Output::FogCoord,
            ("pointsize", true) => Output::PointSize,
            ("texcoord", true) => Output::TexCoord(self.coordinate_set()?),
            ("color", false) => {
                let has_buffers = self.has(ProgramOption::DrawBuffers) || self.has(ProgramOption::AtiDrawBuffers);
                if self.cursor.peek() == b'[' && !has_buffers {
                    return Err(self.cursor.at().illegal("a numbered colour needs OPTION ARB_draw_buffers"));
                }
                Output::FragmentColor(self.optional_index(limits::COLOURS, "a draw buffer")?)
            }
            ("depth", false) => Output::Depth,
            _ => return Err(start.expected("a result")),
        })
    }
}
