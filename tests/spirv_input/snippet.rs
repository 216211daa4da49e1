//! Turns a few lines of SPIR-V assembly into a whole module.
//!
//! Lines go to their sections by opcode, and those outside any function make up the entry point. Some ids declare
//! themselves: types (`%i8`, `%f32x3`, and `%f32x3x2` for two columns), pointer types (`%Private(f32)`) and constants
//! (`%f32x2(1,-0.5)`, and `%f32x2x2(1,2,3,4)` by columns). `%lane` counts eight invocations, `%entry` is the first
//! block, and `%glsl` is GLSL.std.450. Comments say what is expected:
//!
//! - `; = 1 2 3` after an instruction: its scalars, or `; = 1 | 2 | ...` by invocation; `; ~` allows rounding errors;
//! - `; ir: TEXT` and `; not: TEXT`: what the program's text has and lacks;
//! - `; error: TEXT`: what the error says;
//! - `; stage: MODEL`, unless it is `GLCompute`.

use shadewright::ir::Scalar;
use spirv_tools::TargetEnv;
use spirv_tools::assembler::{self, Assembler};
use std::collections::BTreeSet;

pub const INVOCATIONS: usize = 8;

/// One scalar that each invocation stores, in eight bytes of the buffer `results`.
pub struct Probe {
    pub line: String,
    pub scalar: Scalar,
    pub is_exact: bool,
    /// For all invocations, or for each.
    pub expected: Vec<u64>,
}

pub struct Snippet {
    pub name: String,
    pub text: String,
    pub words: Vec<u32>,
    pub probes: Vec<Probe>,
}

impl Snippet {
    /// The snippets of a file, each of which starts with `;;; NAME`.
    pub fn all_in(file: &str) -> Vec<Self> {
        let parts = file.split(";;; ").skip(1).map(|part| part.split_once('\n').unwrap());
        parts.map(|(name, text)| Self::new(name, text)).collect()
    }

    pub fn new(name: &str, text: &str) -> Self {
        let model = after(text, "; stage: ").next().unwrap_or("GLCompute");
        let mut module = Sections::new(model);
        text.lines().for_each(|line| module.add(line));
        let source = module.source(model, text);
        let binary = assembler::create(Some(TargetEnv::Universal_1_5)).assemble(&source, Default::default());
        let words = binary.unwrap_or_else(|error| panic!("{name}: {error}\n{source}")).as_words().to_vec();
        Self { name: name.to_owned(), text: text.to_owned(), words, probes: module.probes }
    }
}

pub fn after<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix(prefix))
}

#[derive(Clone, Copy)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    Modes,
    Debug,
    Decorations,
    Declarations,
    Functions,
    Variables,
    Body,
}

#[derive(Default)]
struct Sections {
    lines: [String; Section::Body as usize + 1],
    declared: BTreeSet<String>,
    interface: Vec<String>,
    in_function: bool,
    probes: Vec<Probe>,
}

/// The name of the scalar type, and the lanes and columns.
fn numeric(ty: &str) -> Option<(&str, Scalar, Vec<usize>)> {
    let mut parts = ty.split('x');
    let name = parts.next()?;
    let scalar = Scalar::from_name(&name.replace('u', "i"))?;
    Some((name, scalar, parts.map(|count| count.parse().ok()).collect::<Option<_>>()?))
}

fn bits_of(scalar: Scalar, text: &str) -> u64 {
    match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).unwrap(),
        None if scalar.is_float() => scalar.float_bits(text.parse().unwrap()),
        None => text.parse::<i64>().unwrap() as u64 & scalar.mask(),
    }
}

impl Sections {
    fn new(model: &str) -> Self {
        let mut module = Self::default();
        let types = "Int8 Int16 Int64 Float16 Float64 StorageBuffer8BitAccess StorageBuffer16BitAccess";
        format!("Shader {types}").split(' ').for_each(|name| module.add(&format!("OpCapability {name}")));
        for line in ["%glsl = OpExtInstImport \"GLSL.std.450\"", "%void = OpTypeVoid", "%fn = OpTypeFunction %void"] {
            module.add(line);
        }
        let index = match model {
            "GLCompute" => "LocalInvocationIndex",
            "Vertex" => "VertexIndex",
            _ => return module,
        };
        module.add(&format!("OpDecorate %lane_input BuiltIn {index}"));
        module.add("%lane_input = OpVariable %Input(u32) Input");
        module.add("%lane = OpLoad %u32 %lane_input");
        module
    }

    fn source(&self, model: &str, text: &str) -> String {
        let mode = match model {
            "GLCompute" if !text.contains("LocalSize") => format!("OpExecutionMode %main LocalSize {INVOCATIONS} 1 1"),
            "Fragment" => "OpExecutionMode %main OriginUpperLeft".to_owned(),
            _ => String::new(),
        };
        let (head, rest) = self.lines.split_at(Section::Modes as usize);
        let (middle, main) = rest.split_at(Section::Variables as usize - head.len());
        let [head, middle, main] = [head, middle, main].map(|sections| sections.concat());
        format!(
            "{head}OpMemoryModel Logical GLSL450\nOpEntryPoint {model} %main \"main\" {}\n{mode}\n{middle}\
             %main = OpFunction %void None %fn\n%entry = OpLabel\n{main}OpReturn\nOpFunctionEnd\n",
            self.interface.join(" ")
        )
    }

    fn add(&mut self, line: &str) {
        let (code, comment) = line.split_once(';').unwrap_or((line, ""));
        let tokens: Vec<String> = code.split_whitespace().map(|token| self.token(token)).collect();
        let Some(op) = tokens.iter().find_map(|token| token.strip_prefix("Op")) else { return };
        self.in_function |= op == "Function";
        let section = match op {
            _ if self.in_function => Section::Functions,
            "Capability" => Section::Capabilities,
            "Extension" => Section::Extensions,
            "ExtInstImport" => Section::Imports,
            "Name" | "String" => Section::Debug,
            "Variable" if tokens[4] == "Function" => Section::Variables,
            "Variable" => {
                self.interface.push(tokens[0].clone());
                Section::Declarations
            }
            _ if op.starts_with("ExecutionMode") => Section::Modes,
            _ if op.contains("Decorat") => Section::Decorations,
            _ if op.starts_with("Type") || op.contains("Constant") => Section::Declarations,
            _ => Section::Body,
        };
        self.in_function &= op != "FunctionEnd";
        self.lines[section as usize] += &(tokens.join(" ") + "\n");
        if let (Some(expected), true) = (comment.strip_prefix(" = ").or(comment.strip_prefix(" ~ ")), tokens.len() > 3)
        {
            self.observe(line, &tokens[0], &tokens[3][1..], expected);
        }
    }

    /// Declares an id if it is one of those that declare themselves, and spells it as the assembler needs.
    fn token(&mut self, token: &str) -> String {
        let Some(name) = token.strip_prefix('%') else { return token.to_owned() };
        let id = token.replace(['(', ')', ','], "_").replace('-', "m").replace('.', "p");
        if !self.declared.insert(id.clone()) {
            return id;
        }
        let definition = match name.strip_suffix(')').and_then(|name| name.split_once('(')) {
            Some((ty, values)) => match numeric(ty) {
                Some((_, scalar, counts)) => Some(constant(ty, scalar, &counts, values)),
                None => Some(format!("OpTypePointer {ty} %{values}")),
            },
            None => numeric(name).map(|(_, scalar, counts)| numeric_type(name, scalar, &counts)),
        };
        if let Some(definition) = definition {
            let in_function = std::mem::take(&mut self.in_function);
            self.add(&format!("{id} = {definition}"));
            self.in_function = in_function;
        }
        id
    }

    fn observe(&mut self, line: &str, id: &str, ty: &str, expected: &str) {
        let (name, scalar, counts) = numeric(ty).unwrap();
        let rows: Vec<Vec<&str>> = expected.split('|').map(|row| row.split_whitespace().collect()).collect();
        assert!(rows.iter().all(|row| row.len() == counts.iter().product::<usize>()), "{line}");
        assert!(rows.len() == 1 || rows.len() == INVOCATIONS, "{line}");
        for nth in 0..rows[0].len() {
            let slot = self.probes.len();
            let extract = match counts[..] {
                [] => format!("OpCopyObject %{name} {id}"),
                [_] => format!("OpCompositeExtract %{name} {id} {nth}"),
                [lanes, ..] => format!("OpCompositeExtract %{name} {id} {} {}", nth / lanes, nth % lanes),
            };
            self.add(&format!("%probe{slot} = {extract}"));
            let (name, scalar) = if scalar == Scalar::Bool { ("u32", Scalar::I32) } else { (name, scalar) };
            self.add(&if ty.starts_with("bool") {
                format!("%stored{slot} = OpSelect %u32 %probe{slot} %u32(1) %u32(0)")
            } else {
                format!("%stored{slot} = OpCopyObject %{name} %probe{slot}")
            });
            self.declare_results(name);
            self.add(&format!("%index{slot} = OpIAdd %u32 %lane %u32({})", slot * INVOCATIONS));
            self.add(&format!(
                "%place{slot} = OpAccessChain %StorageBuffer({name}) %results_{name} %u32(0) %index{slot}"
            ));
            self.add(&format!("OpStore %place{slot} %stored{slot}"));
            let expected = rows.iter().map(|row| bits_of(scalar, row[nth])).collect();
            self.probes.push(Probe { line: line.to_owned(), scalar, is_exact: line.contains("; = "), expected });
        }
    }

    /// A view of the results for each type, all at one binding.
    fn declare_results(&mut self, ty: &str) {
        if self.declared.contains(&format!("%results_{ty}")) {
            return;
        }
        let lines = "%array_T = OpTypeRuntimeArray %T\nOpDecorate %array_T ArrayStride 8\n\
            %block_T = OpTypeStruct %array_T\nOpDecorate %block_T Block\nOpMemberDecorate %block_T 0 Offset 0\n\
            %results_T = OpVariable %StorageBuffer(block_T) StorageBuffer\nOpName %results_T \"results\"\n\
            OpDecorate %results_T DescriptorSet 7\nOpDecorate %results_T Binding 0\nOpDecorate %results_T Aliased";
        lines
            .lines()
            .for_each(|line| self.add(&line.replace("_T", &format!("_{ty}")).replace("%T", &format!("%{ty}"))));
    }
}

fn numeric_type(name: &str, scalar: Scalar, counts: &[usize]) -> String {
    match name.rsplit_once('x') {
        Some((lane, count)) if counts.len() == 1 => format!("OpTypeVector %{lane} {count}"),
        Some((column, count)) => format!("OpTypeMatrix %{column} {count}"),
        None if scalar.is_float() => format!("OpTypeFloat {}", scalar.bits()),
        None if scalar.is_int() => format!("OpTypeInt {} {}", scalar.bits(), u8::from(name.starts_with('i'))),
        None => "OpTypeBool".to_owned(),
    }
}

fn constant(ty: &str, scalar: Scalar, counts: &[usize], values: &str) -> String {
    if let (Some((part, _)), Some(count)) = (ty.rsplit_once('x'), counts.last()) {
        let values: Vec<&str> = values.split(',').collect();
        let parts = values.chunks(values.len() / count).map(|values| format!(" %{part}({})", values.join(",")));
        return format!("OpConstantComposite %{ty}{}", parts.collect::<String>());
    }
    let bits = bits_of(scalar, values);
    let bits = if ty.starts_with('i') { scalar.signed(bits) as u64 } else { bits };
    match scalar.bits() {
        1 => format!("OpConstant{} %bool", if bits == 0 { "False" } else { "True" }),
        64 => format!("OpConstant %{ty} !{} !{}", bits as u32, bits >> 32),
        _ => format!("OpConstant %{ty} !{}", bits as u32),
    }
}
