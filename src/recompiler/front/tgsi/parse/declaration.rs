//! `DCL`.

use super::{Parser, any_case, format_named};
use crate::front::assembly::Outcome;
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{
    Declaration, File, Interpolation, Location, MemoryKind, ReturnType, Semantic, Target,
};

impl Parser<'_> {
    pub fn declaration(&mut self) -> Outcome {
        let at = self.cursor.at();
        let file = self.cursor.require("a register file", any_case(File::from_name))?;
        let mut declaration = Declaration::new(at, file, 0, 0);
        self.cursor.expect(b'[')?;
        if self.cursor.eat(b']') {
            self.cursor.expect(b'[')?;
        }
        self.range(&mut declaration)?;
        if self.cursor.eat(b'[') {
            declaration.dimension = Some(declaration.first);
            self.range(&mut declaration)?;
        }
        declaration.mask = self.mask()?;
        while self.cursor.eat(b',') {
            self.qualifier(&mut declaration)?;
        }
        self.shader.declarations.push(declaration);
        Ok(())
    }

    /// `first..last]`
    fn range(&mut self, declaration: &mut Declaration) -> Outcome {
        let (at, end) = (self.cursor.at(), limits::registers(declaration.file));
        declaration.first = self.cursor.number_below(end, "an index")?;
        declaration.last = declaration.first;
        if self.cursor.eat_signs("..") {
            declaration.last = self.cursor.number_below(end, "an index")?;
        }
        if declaration.last < declaration.first {
            return Err(at.illegal("the range ends before it starts"));
        }
        self.cursor.expect(b']')
    }

    fn qualifier(&mut self, declaration: &mut Declaration) -> Outcome {
        let is_known = match declaration.file {
            File::Input | File::Output | File::SystemValue => self.attribute_qualifier(declaration)?,
            File::Image => self.image_qualifier(declaration),
            File::SamplerView => self.view_qualifier(declaration)?,
            // Atomic counters that were moved to a buffer are words like any other.
            File::Buffer => self.keyword("ATOMIC"),
            File::Memory => {
                declaration.memory = self.cursor.require("a kind of memory", any_case(MemoryKind::from_name))?;
                true
            }
            _ => false,
        };
        // `LOCAL` is only a hint.
        if is_known || self.keyword("LOCAL") {
            Ok(())
        } else if self.keyword("ARRAY") {
            self.cursor.expect(b'(')?;
            declaration.array = Some(self.array_number()?);
            Ok(())
        } else {
            Err(self.cursor.expected(&format!("a qualifier of {}", declaration.file.name())))
        }
    }

    fn attribute_qualifier(&mut self, declaration: &mut Declaration) -> Outcome<bool> {
        // The first `COLOR` is a semantic, and the second an interpolation.
        if declaration.semantic.is_none()
            && let Some(semantic) = self.cursor.take(any_case(Semantic::from_name))
        {
            let mut index = 0;
            if self.cursor.eat(b'[') {
                index = self.cursor.number_below(limits::SEMANTIC_INDICES, "a semantic's index")?;
                self.cursor.expect(b']')?;
            }
            declaration.semantic = Some((semantic, index));
        } else if let Some(interpolation) = self.cursor.take(any_case(Interpolation::from_name)) {
            declaration.interpolation = Some(interpolation);
        } else if let Some(location) = self.cursor.take(any_case(Location::from_name)) {
            declaration.location = location;
        } else if self.keyword("INVARIANT") {
            declaration.invariant = true;
        } else if self.keyword("STREAM") {
            for (stream, sign) in declaration.streams.iter_mut().zip(*b"(,,,") {
                self.cursor.expect(sign)?;
                *stream = self.cursor.number_below(4, "a stream")? as u8;
            }
            self.cursor.expect(b')')?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn image_qualifier(&mut self, declaration: &mut Declaration) -> bool {
        if let Some(target) = self.cursor.take(any_case(Target::from_name)) {
            declaration.target = Some(target);
        } else if let Some(format) = self.cursor.take(format_named) {
            declaration.format = Some(format.to_ascii_uppercase()).filter(|format| format != "NONE");
        } else if self.keyword("WR") {
            declaration.writable = true;
        } else {
            return false;
        }
        true
    }

    fn view_qualifier(&mut self, declaration: &mut Declaration) -> Outcome<bool> {
        let at = self.cursor.at();
        if let Some(target) = self.cursor.take(any_case(Target::from_name)) {
            declaration.target = Some(target);
        } else if let Some(own) = self.cursor.take(any_case(ReturnType::from_name)) {
            if *declaration.return_type.get_or_insert(own) != own {
                return Err(at.unsupported("a view whose channels have different types"));
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
