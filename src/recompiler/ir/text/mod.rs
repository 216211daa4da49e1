//! The text form of programs, which docs/text-form.md describes. `Display for Program` writes it.

mod constant;
mod lexer;
mod parse_declaration;
mod parse_function;
mod parse_instruction;
mod print_declaration;
mod print_function;
mod qualifiers;
mod tables;

use super::verifier::Site;
use super::{Arena, Func, Function, Program, Type, verify};
use lexer::{Cursor, Fault, Kind, Parsed};
use parse_function::{Callees, FunctionParser};

pub(super) use print_function::describe_site;

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct ParseError {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// The cause, without the place.
    pub message: String,
}

impl ParseError {
    /// The error at byte `offset` of `text`.
    #[doc(hidden)]
    pub fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let before = text.get(..offset).unwrap_or(text).trim_start_matches(BYTE_ORDER_MARK);
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self { line: before.matches('\n').count() + 1, column: last_line.chars().count() + 1, message: message.into() }
    }
}

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Reads one program. It may still break the rules that [`verify`] checks.
pub fn parse(text: &str) -> Result<Program, ParseError> {
    parse_only_stage(text).map(|(program, _)| program).map_err(|fault| fault.locate(text))
}

/// Reads one program and verifies it, so that a broken rule has a line too.
pub fn parse_verified(text: &str) -> Result<Program, ParseError> {
    parse_only_stage(text).and_then(verified).map_err(|fault| fault.locate(text))
}

/// Reads and verifies one or more programs, from byte `start` to the end.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub fn parse_stages(text: &str, start: usize) -> Result<Vec<Program>, ParseError> {
    let parse_all = || {
        let mut cursor = Cursor::new(text, start)?;
        let mut programs = Vec::new();
        while programs.is_empty() || cursor.peek().kind != Kind::End {
            programs.push(verified(parse_stage(&mut cursor)?)?);
        }
        Ok(programs)
    };
    parse_all().map_err(|fault: Fault| fault.locate(text))
}

/// The byte at which each part of a program was written, its `stage` line first.
type Sites = Vec<(Site, usize)>;

fn verified((program, sites): (Program, Sites)) -> Parsed<Program> {
    let Err(error) = verify(&program) else { return Ok(program) };
    let (_, offset) = *sites.iter().find(|(site, _)| *site == error.site).unwrap_or(&sites[0]);
    Err(Fault { offset, message: error.message })
}

fn parse_only_stage(text: &str) -> Parsed<(Program, Sites)> {
    let mut cursor = Cursor::new(text, 0)?;
    let parsed = parse_stage(&mut cursor)?;
    match cursor.peek() {
        token if token.kind == Kind::End => Ok(parsed),
        token => Err(token.fault("a program has only one stage; a case can have several")),
    }
}

fn parse_stage(cursor: &mut Cursor<'_>) -> Parsed<(Program, Sites)> {
    let mut sites = vec![(Site::Program, cursor.peek().offset)];
    let mut program = parse_declaration::stage_line(cursor)?;
    tables::parse(cursor, &mut program)?;
    let mut variables = parse_declaration::VariableNames::default();
    while cursor.peek().kind == Kind::Variable {
        let offset = cursor.peek().offset;
        sites.push((Site::Variable(parse_declaration::variable(cursor, &mut program, &mut variables)?), offset));
    }

    let callees = Callees::scan(cursor)?;
    if !callees.is_empty() {
        program.functions = Arena::filled(callees.len(), Function::new(Type::VOID));
    }
    while cursor.peek().is("fn") {
        let (func, function): (Func, _) =
            FunctionParser::parse(cursor, &program.variables, &variables, &callees, &mut sites)?;
        program.functions[func] = function;
    }

    match cursor.peek() {
        token if token.kind == Kind::Variable => Err(token.fault("variables come before the functions")),
        token if token.kind != Kind::End && !token.is("stage") => Err(token.unexpected("a variable or `fn`")),
        token if callees.is_empty() => Err(token.unexpected("`fn main() {`")),
        _ => Ok((program, sites)),
    }
}

/// Whether `name` is a letter or `_`, then those and digits.
pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether `name` is `f` and a number, which stands for a function without a name.
fn is_numbered_function(name: &str) -> bool {
    name.strip_prefix('f').is_some_and(|number| !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()))
}
