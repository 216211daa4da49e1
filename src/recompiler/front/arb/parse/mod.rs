//! Text to the tree in `syntax`, with the rules by which the specifications refuse to load a program.

mod bindings;
mod instruction;
mod parameters;

use super::syntax::{Attribute, Output, Parameter, Program, ProgramOption, Target};
use crate::front::assembly::{Comments, Cursor, Outcome};
use crate::ir::Stage;
use std::collections::HashMap;

/// The limits that docs/arb.md states.
mod limits {
    pub const INSTRUCTIONS: usize = 16_384;
    pub const NAMES: usize = 16_384;
    pub const TEMPORARIES: usize = 4096;
    pub const ADDRESSES: usize = 16;
    /// Of all arrays together.
    pub const ELEMENTS: u32 = 4096;
    /// Of `program.env`, and of `program.local`.
    pub const PARAMETERS: u32 = 1024;
    pub const ATTRIBUTES: u32 = 16;
    pub const COORDINATES: u32 = 8;
    pub const TEXTURES: u32 = 32;
    pub const COLOURS: u32 = 8;
    pub const LIGHTS: u32 = 8;
    pub const CLIP_PLANES: u32 = 8;
    /// Of the model-view, the palette and the program matrices, each.
    pub const MATRICES: u32 = 32;
}

#[derive(Clone, Copy)]
enum Symbol {
    Temporary(u32),
    Address(u32),
    Attribute(Attribute),
    Parameter(Parameter),
    Array(u32),
    Output(Output),
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    program: Program,
    /// The standard hasher, since the text chooses the names.
    symbols: HashMap<&'a str, Symbol>,
    elements: usize,
    /// A bit for each location that is bound by a conventional name, and by `vertex.attrib`.
    attributes: [u32; 2],
    targets: [Option<Target>; limits::TEXTURES as usize],
}

pub fn is_arb(text: &str) -> bool {
    Cursor::new(text, Comments::Hash).rest().starts_with("!!")
}

pub fn program(text: &str) -> Outcome<Program> {
    Cursor::check_length(text)?;
    let mut cursor = Cursor::new(text, Comments::Hash);
    let stage = if cursor.eat_signs("!!ARBvp1.0") {
        Stage::Vertex
    } else if cursor.eat_signs("!!ARBfp1.0") {
        Stage::Fragment
    } else {
        return Err(cursor.at().syntax("a program starts with `!!ARBvp1.0` or `!!ARBfp1.0`"));
    };
    let (options, arrays, instructions) = Default::default();
    let program = Program { stage, options, temporaries: 0, addresses: 0, arrays, instructions };
    let targets = [None; limits::TEXTURES as usize];
    let mut parser = Parser { cursor, program, symbols: HashMap::new(), elements: 0, attributes: [0; 2], targets };
    while parser.cursor.eat_word("OPTION") {
        parser.option()?;
        parser.cursor.expect(b';')?;
    }
    // Whatever follows `END` is no part of the program.
    while parser.cursor.peek_word() != "END" {
        parser.statement()?;
        parser.cursor.expect(b';')?;
    }
    Ok(parser.program)
}

impl<'a> Parser<'a> {
    fn is_vertex(&self) -> bool {
        self.program.stage == Stage::Vertex
    }

    fn has(&self, option: ProgramOption) -> bool {
        self.program.options.contains(&option)
    }

    fn option(&mut self) -> Outcome {
        use ProgramOption::{Fastest, FogExp, FogExp2, FogLinear, Nicest, PositionInvariant};
        let at = self.cursor.at();
        let Some(option) = self.cursor.take(ProgramOption::from_name) else {
            return Err(at.unsupported(format!("the option {}", self.cursor.found())));
        };
        if (option == PositionInvariant) != self.is_vertex() {
            return Err(at.illegal(format!("{} is for the other kind of program", option.name())));
        }
        for rivals in [&[FogExp, FogExp2, FogLinear][..], &[Fastest, Nicest]] {
            let rival = rivals.iter().find(|&&rival| rival != option && self.has(rival));
            if let Some(rival) = rival.filter(|_| rivals.contains(&option)) {
                return Err(at.illegal(format!("{} cannot go with {}", option.name(), rival.name())));
            }
        }
        if !self.has(option) {
            self.program.options.push(option);
        }
        Ok(())
    }

    fn statement(&mut self) -> Outcome {
        if self.cursor.eat_word("TEMP") {
            self.registers(false)
        } else if self.is_vertex() && self.cursor.eat_word("ADDRESS") {
            self.registers(true)
        } else if self.cursor.eat_word("ATTRIB") {
            self.definition(|parser| parser.attribute().map(Symbol::Attribute))
        } else if self.cursor.eat_word("OUTPUT") {
            self.definition(|parser| parser.output().map(Symbol::Output))
        } else if self.cursor.eat_word("ALIAS") {
            self.definition(Self::symbol)
        } else if self.cursor.eat_word("PARAM") {
            let name = self.new_name()?;
            let symbol = self.parameter_definition()?;
            self.symbols.insert(name, symbol);
            Ok(())
        } else {
            self.instruction()
        }
    }

    fn registers(&mut self, are_addresses: bool) -> Outcome {
        loop {
            let (at, name) = (self.cursor.at(), self.new_name()?);
            let Program { temporaries, addresses, .. } = &mut self.program;
            let symbol = if are_addresses { Symbol::Address(*addresses) } else { Symbol::Temporary(*temporaries) };
            *addresses += u32::from(are_addresses);
            *temporaries += u32::from(!are_addresses);
            at.check_limit(*addresses as usize, limits::ADDRESSES, "address registers")?;
            at.check_limit(*temporaries as usize, limits::TEMPORARIES, "temporaries")?;
            self.symbols.insert(name, symbol);
            if !self.cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    /// `name = meaning`
    fn definition(&mut self, meaning: impl FnOnce(&mut Self) -> Outcome<Symbol>) -> Outcome {
        let name = self.new_name()?;
        self.cursor.expect(b'=')?;
        let symbol = meaning(self)?;
        self.symbols.insert(name, symbol);
        Ok(())
    }

    fn new_name(&mut self) -> Outcome<&'a str> {
        let (at, name) = (self.cursor.at(), self.cursor.peek_word());
        at.check_limit(self.symbols.len() + 1, limits::NAMES, "names")?;
        if name.bytes().next().is_none_or(|first| first.is_ascii_digit()) {
            return Err(self.cursor.expected("a name"));
        } else if self.is_reserved(name) {
            return Err(at.illegal(format!("{} is a reserved word", self.cursor.found())));
        } else if self.symbols.contains_key(name) {
            return Err(at.illegal(format!("{} is declared twice", self.cursor.found())));
        }
        self.cursor.advance(name.len());
        Ok(name)
    }

    fn is_reserved(&self, word: &str) -> bool {
        match word {
            "ALIAS" | "ATTRIB" | "END" | "OPTION" | "OUTPUT" | "PARAM" | "TEMP" | "program" | "result" | "state" => {
                true
            }
            "ADDRESS" | "vertex" => self.is_vertex(),
            "fragment" | "texture" => !self.is_vertex(),
            _ => instruction::mnemonic(word, self.program.stage).is_some(),
        }
    }

    fn symbol(&mut self) -> Outcome<Symbol> {
        self.cursor.require("a name that is declared", |word| self.symbols.get(word).copied())
    }

    /// Passes `.word` if `meaning` knows the word. Any other may be a swizzle.
    fn member<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = self.cursor;
        let known = ahead.eat(b'.').then(|| ahead.take(meaning))??;
        self.cursor = ahead;
        Some(known)
    }

    fn has_member(&mut self, name: &str) -> bool {
        self.member(|word| (word == name).then_some(())).is_some()
    }

    fn require_member<T>(&mut self, what: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Outcome<T> {
        self.cursor.expect(b'.')?;
        self.cursor.require(what, meaning)
    }

    /// `[n]`
    fn index(&mut self, end: u32, what: &str) -> Outcome<u32> {
        self.cursor.expect(b'[')?;
        let index = self.cursor.number_below(end, what)?;
        self.cursor.expect(b']')?;
        Ok(index)
    }

    fn optional_index(&mut self, end: u32, what: &str) -> Outcome<u32> {
        if self.cursor.peek() == b'[' { self.index(end, what) } else { Ok(0) }
    }
}
