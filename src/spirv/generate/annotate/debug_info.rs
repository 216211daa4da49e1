//! `NonSemantic.Shader.DebugInfo.100`, which describes the source's types, functions, scopes and variables.

use crate::generate::memory::Place;
use crate::generate::types::{Number, Shape, Ty};
use crate::generate::values::{Value, list};
use crate::generate::{Generator, ratios};
use shadewright_vocabulary::Scalar;
use std::fmt::Display;

/// How many the source has. Each number in this set is a constant, so there are few.
pub(super) const LINES: u32 = 6;
const IS_PUBLIC: u32 = 3;
const IS_LOCAL: u32 = 4;
const IS_DEFINITION: u32 = 8;
const STRUCTURE: u32 = 1;
const GLSL: u32 = 2;

/// The ids that most of its instructions need.
#[derive(Clone)]
pub(in crate::generate) struct DebugInfo {
    set: String,
    source: String,
    unit: String,
}

impl Generator {
    pub(super) fn begin_debug_info(&mut self) {
        let set = self.module.import("NonSemantic.Shader.DebugInfo.100");
        let [source, unit] = ["%debug_source", "%debug_unit"].map(str::to_owned);
        self.annotations.debug_info = Some(DebugInfo { set, source: source.clone(), unit: unit.clone() });
        // The validator holds lines and columns against this text.
        let text = self.module.string(&"void main() {}\n".repeat(LINES as usize + 1));
        let file = self.module.string("shader.glsl");
        self.debug_declaration(source.clone(), format!("DebugSource {file} {text}"));
        let (versions, language) = (self.words(&[1, 4]), self.word(GLSL));
        self.debug_declaration(unit, format!("DebugCompilationUnit {versions} {source} {language}"));
    }

    fn words(&mut self, numbers: &[u32]) -> String {
        list(&numbers.iter().map(|&number| self.word(number)).collect::<Vec<_>>())
    }

    fn debug_declaration(&mut self, id: String, instruction: impl Display) -> String {
        let instruction = self.debug_instruction(instruction);
        self.module.declare(id, instruction)
    }

    fn debug_fresh(&mut self, instruction: impl Display) -> String {
        let id = self.module.fresh("debug");
        self.debug_declaration(id, instruction)
    }

    fn debug_instruction(&mut self, instruction: impl Display) -> String {
        let set = self.annotations.debug_info.as_ref().map_or("", |info| &info.set).to_owned();
        format!("ExtInst {} {set} {instruction}", self.module.void())
    }

    /// A line of a function's code.
    fn debug_code(&mut self, instruction: impl Display) -> String {
        format!("{} = Op{}\n", self.module.fresh("debug"), self.debug_instruction(instruction))
    }

    /// The source, a line and a column.
    fn debug_position(&mut self, info: &DebugInfo) -> String {
        let line = self.dice.range(1..=LINES);
        format!("{} {}", info.source, self.words(&[line, 0]))
    }

    fn debug_type(&mut self, info: &DebugInfo, ty: &Ty) -> String {
        let id = format!("%debug_{}", &ty.id[1..]);
        if self.module.is_declared(&id) {
            return id;
        }
        let children: Vec<_> = ty.children().map(|child| self.debug_type(info, child)).collect();
        let (name, count) = (self.module.string(&ty.id[1..]), self.word(ty.count()));
        let instruction = match &ty.shape {
            Shape::Scalar(number) => {
                let (bits, encoding) = match number.scalar {
                    Scalar::Bool => (32, 2),
                    float if float.is_float() => (float.bits(), 3),
                    integer => (integer.bits(), if number.signed { 4 } else { 6 }),
                };
                format!("DebugTypeBasic {name} {}", self.words(&[bits, encoding, 0]))
            }
            Shape::Vector(..) => format!("DebugTypeVector {} {count}", children[0]),
            Shape::Matrix(..) => {
                let is_column_major = self.literal(Number::BOOL, 1);
                format!("DebugTypeMatrix {} {count} {is_column_major}", children[0])
            }
            Shape::Array(..) => format!("DebugTypeArray {} {count}", children[0]),
            Shape::Struct(_) => {
                let (position, sizes) = (self.debug_position(info), self.words(&[0, 0, IS_PUBLIC]));
                let member = |child| self.debug_fresh(format!("DebugTypeMember {name} {child} {position} {sizes}"));
                let members: Vec<_> = children.iter().map(member).collect();
                let (tag, rest) = (self.word(STRUCTURE), self.words(&[0, IS_PUBLIC]));
                format!("DebugTypeComposite {name} {tag} {position} {} {name} {rest} {}", info.unit, list(&members))
            }
        };
        self.debug_declaration(id, instruction)
    }

    /// Gives the function in hand its scopes.
    pub fn describe_function(&mut self) {
        let Some(info) = self.annotations.debug_info.clone() else { return };
        let (name, position) = (self.module.string("function"), self.debug_position(&info));
        let (flags, line, void) = (self.word(IS_PUBLIC), self.word(1), self.module.void());
        let ty = self.debug_declaration("%debug_signature".to_owned(), format!("DebugTypeFunction {flags} {void}"));
        let unit = &info.unit;
        let mut scope = self.debug_fresh(format!("DebugFunction {name} {ty} {position} {unit} {name} {flags} {line}"));
        self.function.debug_scopes.push(scope.clone());
        for _ in 0..self.dice.below(3) {
            scope = self.debug_fresh(format!("DebugLexicalBlock {position} {scope}"));
            self.function.debug_scopes.push(scope.clone());
        }
    }

    fn any_scope(&mut self) -> String {
        self.dice.among(self.function.debug_scopes.iter()).cloned().unwrap_or_default()
    }

    fn local_variable(&mut self, info: &DebugInfo, ty: &Ty) -> String {
        let (name, ty, position) =
            (self.module.string("variable"), self.debug_type(info, ty), self.debug_position(info));
        let (scope, flags) = (self.any_scope(), self.word(IS_LOCAL));
        self.debug_fresh(format!("DebugLocalVariable {name} {ty} {position} {scope} {flags}"))
    }

    fn no_expression(&mut self) -> String {
        self.debug_declaration("%debug_expression".to_owned(), "DebugExpression")
    }

    pub fn describe_variable(&mut self, Place { base, class, ty, .. }: &Place) {
        let Some(info) = self.annotations.debug_info.clone() else { return };
        if *class != "Function" {
            let (name, ty) = (self.module.string("global"), self.debug_type(&info, ty));
            let (position, flags, unit) = (self.debug_position(&info), self.word(IS_DEFINITION), &info.unit);
            self.debug_fresh(format!("DebugGlobalVariable {name} {ty} {position} {unit} {name} {base} {flags}"));
            return;
        }
        let variable = self.local_variable(&info, ty);
        let instruction = if self.dice.chance(ratios::DEREFERENCED_VARIABLE) {
            let dereference = self.word(0);
            let operation = self.debug_declaration("%debug_deref".to_owned(), format!("DebugOperation {dereference}"));
            let expression = self.debug_declaration("%debug_at".to_owned(), format!("DebugExpression {operation}"));
            format!("DebugValue {variable} {base} {expression}")
        } else {
            format!("DebugDeclare {variable} {base} {}", self.no_expression())
        };
        let line = self.debug_code(instruction);
        self.function.debug_declarations += &line;
    }

    pub fn describe_value(&mut self, value: &Value) {
        let Some(info) = self.annotations.debug_info.clone() else { return };
        let (variable, expression) = (self.local_variable(&info, &value.ty), self.no_expression());
        let line = self.debug_code(format!("DebugValue {variable} {value} {expression}"));
        self.function.code += &line;
    }

    pub(super) fn debug_prologue(&mut self, function_id: &str) -> String {
        let Some(info) = self.annotations.debug_info.clone() else { return String::new() };
        let described = self.function.debug_scopes[0].clone();
        if function_id == "%main" && self.dice.chance(50) {
            let compiler = self.module.string("shadewright");
            self.debug_fresh(format!("DebugEntryPoint {described} {} {compiler} {compiler}", info.unit));
        }
        let scope = self.debug_code(format!("DebugScope {described}"));
        let definition = self.debug_code(format!("DebugFunctionDefinition {described} {function_id}"));
        scope + &definition + &self.function.debug_declarations
    }

    /// For the start of a block.
    pub(super) fn debug_scope(&mut self) -> String {
        if self.annotations.debug_info.is_none() {
            return String::new();
        }
        let scope = self.any_scope();
        match self.dice.below(12) {
            0 => self.debug_code("DebugNoScope"),
            1 => {
                // As if the compiler had inlined this block already.
                let (line, caller) = (self.word(1), self.any_scope());
                let call = self.debug_fresh(format!("DebugInlinedAt {line} {caller}"));
                self.debug_code(format!("DebugScope {scope} {call}"))
            }
            _ => self.debug_code(format!("DebugScope {scope}")),
        }
    }

    pub(super) fn debug_line(&mut self, line: u32) -> String {
        match self.annotations.debug_info.clone() {
            Some(_) if line == 1 => self.debug_code("DebugNoLine"),
            Some(DebugInfo { source, .. }) => {
                let span = self.words(&[line, line, 0, 0]);
                self.debug_code(format!("DebugLine {source} {span}"))
            }
            None => String::new(),
        }
    }
}
