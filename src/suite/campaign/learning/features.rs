//! Names what a module has that a tool might stumble on.
//!
//! The names come from SPIR-V's grammar and from the module's types, so whatever a generator learns to write has some.
//! Each thing is named at several levels, such as `Bitcast`, `Bitcast of f64` and `Bitcast from f64 to u32x2`, and the
//! evidence decides which of them is to blame. Folders store these names: see `Lessons::VERSION`.

use super::padding;
use rspirv::dr::{Instruction, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use shadewright_spirv::module::{Number, Operands, Parsed, View};
use shadewright_spirv::shrink::ingredients::name_of;
use spirv::{Op, Word};
use std::collections::BTreeSet;

pub type Features = FxHashSet<String>;

/// A module that cannot be parsed has none.
pub fn of_module(words: &[u32]) -> Features {
    let Ok(parsed) = Parsed::from_words(words) else { return Features::default() };
    let view = View::new(parsed.module());
    let types = view.fold_types(|inst, earlier| Some(Type::of(inst, earlier)));
    let mut namer = Namer { view: &view, types: &types, features: Features::default(), text: String::new() };
    namer.add(&["SPIR-V 1.", &view.minor_version().to_string()]);
    parsed.module().all_inst_iter().for_each(|inst| namer.instruction(inst));
    namer.features
}

/// The words for a type.
struct Type {
    /// That of a scalar, or of the parts of a vector or a matrix.
    number: Option<Number>,
    /// Such as `f32` and `a vector`.
    words: Vec<String>,
    /// Such as `f32x4`, for a scalar or a vector.
    exact: Option<String>,
    /// The words for it and for all that it holds.
    holds: BTreeSet<String>,
}

impl Type {
    fn of(inst: &Instruction, earlier: &FxHashMap<Word, Self>) -> Self {
        let parts = || inst.ids_from(0).filter_map(|id| earlier.get(&id));
        let number = match inst.op() {
            Op::TypeVector | Op::TypeMatrix => parts().next().and_then(|part| part.number),
            _ => Number::of(inst),
        };
        let mut words = Vec::from_iter(number.map(|number| number.to_string()));
        match inst.op() {
            Op::TypeVector => words.push("a vector".to_owned()),
            Op::TypeMatrix => words.push("a matrix".to_owned()),
            Op::TypeArray => words.push("an array".to_owned()),
            Op::TypeRuntimeArray => words.push("a runtime array".to_owned()),
            Op::TypeStruct => words.push("a struct".to_owned()),
            Op::TypePointer => words.extend(inst.operands.first().map(|class| format!("a {class} pointer"))),
            Op::TypeImage => words.extend(image_words(inst, parts().next())),
            Op::TypeSampledImage => words.extend(parts().flat_map(|image| image.words.clone())),
            _ => {}
        }
        let exact = match inst.op() {
            Op::TypeMatrix => None,
            Op::TypeVector => number.map(|number| number.type_name(inst.literal(1).unwrap_or(0))),
            _ => number.map(|number| number.to_string()),
        };
        let holds = parts().flat_map(|part| &part.holds).chain(&words).cloned().collect();
        Self { number, words, exact, holds }
    }
}

fn image_words(inst: &Instruction, texel: Option<&Type>) -> Vec<String> {
    let mut words = Vec::from_iter(inst.operands.get(1).map(|dimensions| format!("a {dimensions} image")));
    words.extend(texel.and_then(|texel| texel.number).map(|number| format!("an image of {number}")));
    for (operand, value, kind) in
        [(2, 1, "a depth"), (3, 1, "an arrayed"), (4, 1, "a multisampled"), (5, 2, "a storage")]
    {
        if inst.literal(operand) == Some(value) {
            words.push(format!("{kind} image"));
        }
    }
    words
}

/// Such as `Capability Int8`, or one for each bit of a mask. Ids and literals have none.
fn enumerants(operand: &Operand) -> Vec<String> {
    use Operand::{
        IdMemorySemantics, IdRef, IdScope, LiteralBit32, LiteralBit64, LiteralExtInstInteger, LiteralString,
    };
    match operand {
        IdRef(_) | IdScope(_) | IdMemorySemantics(_) => Vec::new(),
        LiteralBit32(_) | LiteralBit64(_) | LiteralExtInstInteger(_) | LiteralString(_) => Vec::new(),
        Operand::LiteralSpecConstantOpInteger(op) => vec![format!("SpecConstantOp {op:?}")],
        _ => {
            // It reads `Capability(Int8)` or `ImageOperands(ImageOperands(BIAS | OFFSET))`.
            let text = format!("{operand:?}");
            let mut words = text.split(['(', ')', '|', ' ']).filter(|word| !word.is_empty() && *word != "0x0");
            let kind = words.next().unwrap_or_default();
            words.filter(|word| *word != kind).map(|word| format!("{kind} {word}")).collect()
        }
    }
}

struct Namer<'a> {
    view: &'a View<'a>,
    types: &'a FxHashMap<Word, Type>,
    features: Features,
    /// Most names are repeats, and cost no allocation here.
    text: String,
}

impl<'a> Namer<'a> {
    fn add(&mut self, pieces: &[&str]) {
        self.text.clear();
        pieces.iter().for_each(|piece| self.text.push_str(piece));
        if !self.features.contains(&self.text) {
            self.features.insert(self.text.clone());
        }
    }

    fn type_of(&self, id: Word) -> Option<&'a Type> {
        self.types.get(&self.view.type_of(id))
    }

    fn instruction(&mut self, inst: &Instruction) {
        let name = name_of(self.view, inst);
        self.add(&[name]);
        match inst.op() {
            Op::Extension | Op::ExtInstImport => self.add(&[name, " ", inst.string(0)]),
            Op::Name | Op::MemberName | Op::Label | Op::Branch => {}
            Op::Capability | Op::MemoryModel | Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => {
                inst.operands.iter().flat_map(enumerants).for_each(|enumerant| self.add(&[&enumerant]));
            }
            Op::Decorate | Op::DecorateId | Op::MemberDecorate => self.decoration(inst),
            _ => {
                self.operands(name, inst);
                self.result(name, inst);
                self.particulars(name, inst);
            }
        }
    }

    fn decoration(&mut self, inst: &Instruction) {
        let target = match (inst.op(), self.view.global(inst.id(0)), self.view.definition(inst.id(0))) {
            (Op::MemberDecorate, ..) => "a member".to_owned(),
            (_, Some(global), _) => format!("a variable in {:?}", global.class),
            (_, None, target) => target.map_or("", |target| name_of(self.view, target)).to_owned(),
        };
        for enumerant in inst.operands.iter().flat_map(enumerants) {
            self.add(&[&enumerant]);
            self.add(&[&enumerant, " on ", &target]);
        }
    }

    fn operands(&mut self, name: &str, inst: &Instruction) {
        for operand in &inst.operands {
            for enumerant in enumerants(operand) {
                self.add(&[&enumerant]);
                self.add(&[name, " with ", &enumerant]);
            }
            match *operand {
                Operand::IdScope(id) => {
                    let scope = self.view.constant(id).and_then(spirv::Scope::from_u32);
                    scope.iter().for_each(|scope| self.add(&[name, &format!(" with Scope {scope:?}")]));
                }
                Operand::IdMemorySemantics(id) => {
                    let bits = spirv::MemorySemantics::from_bits_truncate(self.view.constant(id).unwrap_or(0));
                    let semantics = enumerants(&Operand::MemorySemantics(bits));
                    semantics.iter().for_each(|semantics| self.add(&[name, " with ", semantics]));
                }
                Operand::IdRef(id) => self.operand(name, id),
                _ => {}
            }
        }
    }

    fn operand(&mut self, name: &str, id: Word) {
        let Some(definition) = self.view.definition(id) else { return };
        for word in self.types.get(&id).or(self.type_of(id)).iter().flat_map(|ty| &ty.words) {
            self.add(&[name, " of ", word]);
        }
        if definition.op().is_constant() || definition.op() == Op::Undef {
            self.add(&[name, " of ", definition.class.opname]);
        }
    }

    fn result(&mut self, name: &str, inst: &Instruction) {
        let Some(result) = inst.result_type.and_then(|ty| self.types.get(&ty)) else { return };
        result.words.iter().for_each(|word| self.add(&[name, " giving ", word]));
        let operands: Vec<_> = inst.ids_from(0).filter_map(|id| self.type_of(id)).collect();
        if let ([Type { exact: Some(from), .. }], Some(to)) = (&operands[..], &result.exact) {
            self.add(&[name, " from ", from, " to ", to]);
        }
        let numbers = operands.iter().filter_map(|ty| ty.number).chain(result.number);
        let signs: BTreeSet<_> = numbers.filter(|number| number.scalar.is_int()).map(|number| number.signed).collect();
        if signs.len() > 1 {
            self.add(&[name, " with mixed signedness"]);
        }
    }

    /// What opcodes and types do not tell.
    fn particulars(&mut self, name: &str, inst: &Instruction) {
        match inst.op() {
            Op::Constant | Op::SpecConstant => self.constant(inst),
            Op::Variable => self.variable(inst),
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(inst),
            Op::TypeInt | Op::TypeFloat => {
                Number::of(inst).iter().for_each(|it| self.add(&[&format!("the type {it}")]))
            }
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => {
                padding::of_type(self.view, inst).iter().for_each(|words| self.add(&[words]));
            }
            Op::ExtInst if name == "ExtInst" => {
                let number = inst.literal(1).unwrap_or(0).to_string();
                self.add(&["instruction ", &number, " of ", self.view.instruction_set(inst)]);
            }
            _ => {}
        }
    }

    fn constant(&mut self, inst: &Instruction) {
        let number = inst.result_type.and_then(|ty| self.types.get(&ty)?.number);
        let bits = match inst.operands.first() {
            Some(&Operand::LiteralBit32(bits)) => bits.into(),
            Some(&Operand::LiteralBit64(bits)) => bits,
            _ => return,
        };
        let Some(number) = number.filter(|number| number.scalar.is_float()) else { return };
        if !number.scalar.float_value(bits).is_finite() {
            self.add(&["a NaN or infinite constant"]);
            self.add(&["a NaN or infinite constant of ", &number.to_string()]);
        }
    }

    fn variable(&mut self, inst: &Instruction) {
        let Some(class) = inst.operands.first().map(ToString::to_string) else { return };
        let pointer = inst.result_type.and_then(|ty| self.view.definition(ty));
        let Some(pointee) = pointer.and_then(|pointer| self.types.get(&pointer.id(1))) else { return };
        pointee.words.iter().for_each(|word| self.add(&["a variable in ", &class, " that is ", word]));
        pointee.holds.iter().for_each(|word| self.add(&["a variable in ", &class, " that holds ", word]));
        if inst.operands.len() > 1 {
            self.add(&["a variable in ", &class, " with an initialiser"]);
        }
    }

    fn access_chain(&mut self, inst: &Instruction) {
        let Some(class) = self.view.class_of(inst.id(0)) else { return };
        if inst.ids_from(1).all(|index| self.view.constant(index).is_some()) {
            return;
        }
        self.add(&[&format!("a computed index in {class:?}")]);
        let Some(global) = self.view.global(inst.id(0)) else { return };
        // A block of built-ins may be in an array, whose index then comes before the member's.
        let block = self.view.without_arrays(global.pointee);
        let member_at = 1 + self.view.arrays(global.pointee).count();
        let has_computed_after = inst.ids_from(member_at + 1).any(|index| self.view.constant(index).is_none());
        let member = self.view.constant(inst.id(member_at)).filter(|_| has_computed_after);
        let builtin = self.view.builtin((global.id, None)).or_else(|| self.view.builtin((block, Some(member?))));
        if let Some(builtin) = builtin {
            self.add(&["a computed index into a built-in"]);
            self.add(&[&format!("a computed index into BuiltIn {builtin:?}")]);
        }
    }
}

#[cfg(test)]
mod tests {
    use shadewright_spirv::text::{Numbering, assemble};

    #[test]
    fn a_module_has_the_features_of_its_opcodes_types_constants_and_layouts() {
        let text = "OpCapability Shader\nOpCapability Float64\nOpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\"\nOpDecorate %padded ArrayStride 8\nOpDecorate %tight ArrayStride 8
            %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%u32 = OpTypeInt 32 0\n%f64 = OpTypeFloat 64
            %pair = OpTypeVector %u32 2\n%padded = OpTypeRuntimeArray %u32\n%tight = OpTypeRuntimeArray %pair
            %infinity = OpConstant %f64 0x1p+1024\n%main = OpFunction %void DontInline|Pure %fn\n%entry = OpLabel
            %bits = OpBitcast %pair %infinity\nOpReturn\nOpFunctionEnd";
        let of = |text: &str| super::of_module(&assemble(text, 3, Numbering::Afresh).unwrap());
        let features = of(text);
        let plainer = of(&text.replace("%padded ArrayStride 8", "%padded ArrayStride 4").replace("0x1p+1024", "1"));
        for name in ["Capability Float64", "Bitcast of Constant", "Bitcast from f64 to u32x2", "FunctionControl PURE"] {
            assert!(features.contains(name) && plainer.contains(name), "{name} in {features:?}");
        }
        for name in ["a NaN or infinite constant", "a padded stride"] {
            assert!(features.contains(name) && !plainer.contains(name), "{name} in {features:?}");
        }
    }
}
