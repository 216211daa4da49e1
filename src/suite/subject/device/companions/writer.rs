//! The assembly of a companion, with copies of its neighbour's interface.

use crate::subject::device::Halt;
use crate::subject::device::reflect::Reflection;
use crate::subject::device::stages::Part;
use shadewright_recompiler::ir::Scalar;
use shadewright_spirv::module::{Layout, Number, Operands, Parsed, Target, View};
use shadewright_spirv::text::{Numbering, assemble};
use spirv::{Decoration, ExecutionModel, Word};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

pub(super) const FLOAT: Number = Number { scalar: Scalar::F32, signed: false };
pub(super) const WORD: Number = Number { scalar: Scalar::I32, signed: false };
/// Far more than any device's interface holds.
const MAX_BYTES: u64 = 1 << 12;

/// An input or output of the neighbour that is no built-in.
pub(super) struct Variable {
    pub id: Word,
    /// That of one vertex.
    pub layout: Layout,
    pub is_patch: bool,
}

pub(super) fn variables(stage: &Reflection<'_>, are_outputs: bool) -> Result<Vec<Variable>, Halt> {
    let mut variables = Vec::<Variable>::new();
    for port in stage.entry().ports.iter().filter(|port| port.is_output == are_outputs && port.builtin.is_none()) {
        if variables.last().is_some_and(|last| last.id == port.variable.id) {
            continue;
        }
        let ty = port.vertices.map_or(port.variable.pointee, |array| array.id(0));
        let layout = Layout::new(stage.view(), ty).filter(|layout| layout.size() <= MAX_BYTES);
        let layout = layout.ok_or_else(|| Halt::cannot("limit", format!("{port} is too large for any stage")))?;
        variables.push(Variable { id: port.variable.id, layout, is_patch: port.patch });
    }
    Ok(variables)
}

pub(super) fn vector(number: Number, lanes: u32) -> Layout {
    Layout::Vector { number, lanes, stride: 0 }
}

pub(super) fn array(element: Layout, length: u32) -> Layout {
    Layout::Array { element: Box::new(element), length: Some(length), stride: 0 }
}

pub(super) struct Writer {
    model: ExecutionModel,
    minor: u8,
    capabilities: BTreeSet<&'static str>,
    extensions: String,
    modes: String,
    interface: String,
    decorations: String,
    declarations: String,
    /// The id of each type and constant, by its definition.
    declared: BTreeMap<String, String>,
    code: String,
    ids: u32,
}

impl Writer {
    pub fn new(model: ExecutionModel, minor: u8) -> Self {
        let capabilities = BTreeSet::from(["Shader"]);
        let [extensions, modes, interface, decorations, declarations, code] = Default::default();
        let declared = BTreeMap::new();
        Self {
            model,
            minor,
            capabilities,
            extensions,
            modes,
            interface,
            decorations,
            declarations,
            declared,
            code,
            ids: 0,
        }
    }

    pub fn require(&mut self, capability: &'static str, extension: Option<&str>) {
        if let (true, Some(extension)) = (self.capabilities.insert(capability), extension) {
            self.extensions += &format!("OpExtension \"{extension}\"\n");
        }
    }

    pub fn mode(&mut self, mode: impl Display) {
        self.modes += &format!("OpExecutionMode %main {mode}\n");
    }

    pub fn decorate(&mut self, id: &str, decoration: impl Display) {
        self.decorations += &format!("OpDecorate {id} {decoration}\n");
    }

    pub fn id(&mut self) -> String {
        self.ids += 1;
        format!("%id{}", self.ids)
    }

    /// What follows a `;` only tells definitions apart.
    fn declare(&mut self, definition: String) -> String {
        if let Some(id) = self.declared.get(&definition) {
            return id.clone();
        }
        let id = self.id();
        self.declarations += &format!("{id} = {definition}\n");
        self.declared.insert(definition, id.clone());
        id
    }

    pub fn ty(&mut self, layout: &Layout) -> String {
        let definition = match layout {
            &Layout::Vector { number, lanes: 1, .. } => self.scalar_type(number),
            &Layout::Vector { number, lanes, .. } => format!("OpTypeVector {} {lanes}", self.ty(&vector(number, 1))),
            Layout::Pointer(_) => self.scalar_type(Number::ADDRESS),
            Layout::Matrix { column, columns, .. } => format!("OpTypeMatrix {} {columns}", self.ty(column)),
            Layout::Array { element, length, .. } => {
                format!("OpTypeArray {} {}", self.ty(element), self.word(length.unwrap_or(1)))
            }
            Layout::Struct { id, members } => {
                let members: Vec<_> = members.iter().map(|member| self.ty(&member.layout)).collect();
                format!("OpTypeStruct {} ; {id}", members.join(" "))
            }
        };
        self.declare(definition)
    }

    fn scalar_type(&mut self, number: Number) -> String {
        let (is_float, width) = (number.scalar.is_float(), number.scalar.bits());
        match (is_float, width) {
            (true, 16) => self.require("Float16", None),
            (true, 64) => self.require("Float64", None),
            (false, 16) => self.require("Int16", None),
            (false, 64) => self.require("Int64", None),
            _ => {}
        }
        if width == 16 {
            self.require("StorageInputOutput16", None);
        }
        if is_float { format!("OpTypeFloat {width}") } else { format!("OpTypeInt {width} {}", u8::from(number.signed)) }
    }

    pub fn word(&mut self, word: u32) -> String {
        self.constant(&vector(WORD, 1), &mut |_| word.into())
    }

    /// `bits` gives each scalar in turn.
    pub fn constant(&mut self, layout: &Layout, bits: &mut dyn FnMut(Number) -> u64) -> String {
        let ty = self.ty(layout);
        let parts: Vec<_> = match layout {
            &Layout::Vector { number, lanes: 1, .. } => {
                return self.declare(format!("OpConstant {ty} {}", literal(number, bits(number))));
            }
            Layout::Pointer(_) => return self.declare(format!("OpConstantNull {ty}")),
            &Layout::Vector { number, lanes, .. } => {
                (0..lanes).map(|_| self.constant(&vector(number, 1), bits)).collect()
            }
            Layout::Matrix { column, columns, .. } => (0..*columns).map(|_| self.constant(column, bits)).collect(),
            Layout::Array { element, length, .. } => {
                (0..length.unwrap_or(1)).map(|_| self.constant(element, bits)).collect()
            }
            Layout::Struct { members, .. } => {
                members.iter().map(|member| self.constant(&member.layout, bits)).collect()
            }
        };
        self.declare(format!("OpConstantComposite {ty} {}", parts.join(" ")))
    }

    fn pointer(&mut self, class: &str, layout: &Layout) -> String {
        let pointee = self.ty(layout);
        self.declare(format!("OpTypePointer {class} {pointee}"))
    }

    /// With `vertices`, an array of so many.
    pub fn variable(&mut self, class: &str, layout: &Layout, vertices: Option<u32>) -> String {
        let whole = vertices.map_or_else(|| layout.clone(), |count| array(layout.clone(), count));
        let (pointer, id) = (self.pointer(class, &whole), self.id());
        self.declarations += &format!("{id} = OpVariable {pointer} {class}\n");
        self.interface += &format!(" {id}");
        id
    }

    pub fn builtin(&mut self, class: &str, name: impl Display, layout: &Layout, vertices: Option<u32>) -> String {
        let id = self.variable(class, layout, vertices);
        self.decorate(&id, format_args!("BuiltIn {name}"));
        id
    }

    /// A variable that matches the neighbour's.
    pub fn counterpart(&mut self, class: &str, view: &View<'_>, theirs: &Variable, vertices: Option<u32>) -> String {
        let id = self.variable(class, &theirs.layout, vertices);
        for decoration in placement(view, (theirs.id, None)) {
            self.decorate(&id, decoration);
        }
        let mut inner = &theirs.layout;
        while let Layout::Array { element, .. } = inner {
            inner = element;
        }
        if let &Layout::Struct { id: block, ref members } = inner {
            let ty = self.ty(inner);
            let line = format!("OpDecorate {ty} Block\n");
            if view.has((block, None), Decoration::Block) && !self.decorations.contains(&line) {
                self.decorations += &line;
                for member in 0..members.len() as u32 {
                    for decoration in placement(view, (block, Some(member))) {
                        self.decorations += &format!("OpMemberDecorate {ty} {member} {decoration}\n");
                    }
                }
            }
        }
        id
    }

    pub fn line(&mut self, instruction: impl Display) {
        self.code += &format!("{instruction}\n");
    }

    pub fn value(&mut self, op: &str, layout: &Layout, operands: impl Display) -> String {
        let (ty, id) = (self.ty(layout), self.id());
        self.line(format_args!("{id} = Op{op} {ty} {operands}"));
        id
    }

    /// A pointer to one vertex's part of a variable.
    pub fn element(&mut self, class: &str, layout: &Layout, variable: &str, index: &str) -> String {
        let (pointer, id) = (self.pointer(class, layout), self.id());
        self.line(format_args!("{id} = OpAccessChain {pointer} {variable} {index}"));
        id
    }

    pub fn finish(self) -> Result<Part, Halt> {
        let Self { model, minor, extensions, modes, interface, decorations, declarations, code, .. } = self;
        let capabilities: String = self.capabilities.iter().map(|name| format!("OpCapability {name}\n")).collect();
        let model =
            if model == ExecutionModel::RayGenerationKHR { "RayGenerationKHR".into() } else { format!("{model:?}") };
        let text = format!(
            "{capabilities}{extensions}OpMemoryModel Logical GLSL450\nOpEntryPoint {model} %main \"main\"{interface}\n\
             {modes}{decorations}%void = OpTypeVoid\n%signature = OpTypeFunction %void\n{declarations}\
             %main = OpFunction %void None %signature\n%start = OpLabel\n{code}OpReturn\nOpFunctionEnd\n"
        );
        let unfit = |why: String| Halt::cannot("link", format!("no {model} stage can be made to fit: {why}"));
        let words = assemble(&text, minor, Numbering::Afresh).map_err(|error| unfit(error.message))?;
        Ok(Part { is_companion: true, ..Part::new(Parsed::from_words(&words).map_err(unfit)?, &words)? })
    }
}

/// The decorations that must be the same on both sides of an interface.
fn placement(view: &View<'_>, target: Target) -> Vec<String> {
    let numbered = [Decoration::Location, Decoration::Component].into_iter();
    let numbered = numbered.filter_map(|name| Some(format!("{name:?} {}", view.number(target, name)?)));
    numbered.chain(view.has(target, Decoration::Patch).then(|| "Patch".to_owned())).collect()
}

/// As raw words, which keep every float's bits. A narrow signed integer is extended by its sign.
fn literal(number: Number, bits: u64) -> String {
    match number.scalar.bits() {
        64 => format!("!{} !{}", bits as u32, bits >> 32),
        _ if number.signed => format!("!{}", number.scalar.signed(bits) as u32),
        _ => format!("!{}", bits as u32),
    }
}
