//! Look-up by id. Invalid modules come here too, so nothing is taken for granted and every walk is bounded.

use rspirv::binary::Disassemble;
use rspirv::dr::{self, Instruction, Operand};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{BuiltIn, Decoration, Dim, ImageFormat, Op, StorageClass, Word};
use std::sync::OnceLock;

const MAX_NESTING: usize = 255;

/// An instruction's operands, after its result type and id.
pub trait Operands {
    fn op(&self) -> Op;
    /// 0, which nothing defines, if that operand is no id.
    fn id(&self, index: usize) -> Word;
    fn literal(&self, index: usize) -> Option<u32>;
    fn string(&self, index: usize) -> &str;
    fn ids_from(&self, index: usize) -> impl Iterator<Item = Word>;
    /// Assembly, for messages.
    fn quoted(&self) -> String;
}

impl Operands for Instruction {
    fn op(&self) -> Op {
        self.class.opcode
    }

    fn id(&self, index: usize) -> Word {
        self.operands.get(index).and_then(Operand::id_ref_any).unwrap_or(0)
    }

    fn literal(&self, index: usize) -> Option<u32> {
        match *self.operands.get(index)? {
            Operand::LiteralBit32(value) | Operand::LiteralExtInstInteger(value) => Some(value),
            Operand::LiteralBit64(value) => Some(u32::try_from(value).unwrap_or(u32::MAX)),
            _ => None,
        }
    }

    fn string(&self, index: usize) -> &str {
        match self.operands.get(index) {
            Some(Operand::LiteralString(text)) => text,
            _ => "",
        }
    }

    fn ids_from(&self, index: usize) -> impl Iterator<Item = Word> {
        self.operands.iter().skip(index).filter_map(Operand::id_ref_any)
    }

    fn quoted(&self) -> String {
        let text = self.disassemble();
        format!("`{}`", text.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// What can be decorated: an id, or a member of a struct.
pub type Target = (Word, Option<u32>);

/// An `OpVariable` outside functions.
#[derive(Clone, Copy)]
pub struct Global<'a> {
    pub inst: &'a Instruction,
    pub id: Word,
    pub class: StorageClass,
    pub pointee: Word,
}

#[derive(Clone, Copy)]
pub struct ImageType {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// A storage image or storage texel buffer.
    pub storage: bool,
    pub format: ImageFormat,
    /// The type of a channel.
    pub texel: Word,
}

pub struct View<'a> {
    pub module: &'a dr::Module,
    definitions: Vec<Option<&'a Instruction>>,
    /// Places among the module's annotations.
    decorations: FxHashMap<Target, SmallVec<[u32; 4]>>,
    /// Places among the module's debug names. Few readers ask for any.
    names: OnceLock<FxHashMap<Target, usize>>,
}

impl<'a> View<'a> {
    pub fn new(module: &'a dr::Module) -> Self {
        let mut definitions = vec![None; module.header.as_ref().map_or(0, |header| header.bound as usize)];
        // Here and in other walks of a whole module, `for_each` spares each step a descent through a dozen chains.
        module.all_inst_iter().for_each(|inst| {
            if let Some(slot) = inst.result_id.filter(|&id| id != 0).and_then(|id| definitions.get_mut(id as usize)) {
                *slot = Some(inst);
            }
        });
        let mut view = Self { module, definitions, decorations: FxHashMap::default(), names: OnceLock::new() };
        module.annotations.iter().zip(0..).for_each(|(inst, place)| view.annotate(inst, place));
        view
    }

    fn annotate(&mut self, inst: &Instruction, place: u32) {
        let member = match inst.op() {
            Op::Decorate => None,
            Op::MemberDecorate => inst.literal(1),
            Op::GroupDecorate | Op::GroupMemberDecorate => return self.apply_group(inst),
            _ => return,
        };
        self.decorations.entry((inst.id(0), member)).or_default().push(place);
    }

    fn apply_group(&mut self, inst: &Instruction) {
        let mut group = self.decorations.get(&(inst.id(0), None)).cloned().unwrap_or_default();
        // An invalid module could apply a group to itself, and double it each time.
        group.truncate(MAX_NESTING);
        for at in (1..inst.operands.len()).filter(|&at| inst.id(at) != 0) {
            self.decorations.entry((inst.id(at), inst.literal(at + 1))).or_default().extend(group.iter().copied());
        }
    }

    pub fn minor_version(&self) -> u8 {
        self.module.header.as_ref().map_or(0, |header| header.version().1)
    }

    pub fn definition(&self, id: Word) -> Option<&'a Instruction> {
        *self.definitions.get(id as usize)?
    }

    pub fn defined_by(&self, id: Word, op: Op) -> Option<&'a Instruction> {
        self.definition(id).filter(|inst| inst.op() == op)
    }

    pub fn type_of(&self, id: Word) -> Word {
        self.definition(id).and_then(|inst| inst.result_type).unwrap_or(0)
    }

    /// `None` unless it is a pointer.
    pub fn class_of(&self, pointer: Word) -> Option<StorageClass> {
        match self.defined_by(self.type_of(pointer), Op::TypePointer)?.operands.first()? {
            &Operand::StorageClass(class) => Some(class),
            _ => None,
        }
    }

    /// The value of an integer constant that cannot be specialised.
    pub fn constant(&self, id: Word) -> Option<u32> {
        let inst = self.definition(id)?;
        match inst.op() {
            Op::Constant => inst.literal(0),
            Op::ConstantNull => Some(0),
            _ => None,
        }
    }

    fn decoration(&self, target: Target, decoration: Decoration) -> Option<&'a [Operand]> {
        self.decorations.get(&target)?.iter().find_map(|&place| {
            match &self.module.annotations[place as usize].operands[..] {
                [_, Operand::Decoration(found), rest @ ..] | [_, _, Operand::Decoration(found), rest @ ..]
                    if *found == decoration =>
                {
                    Some(rest)
                }
                _ => None,
            }
        })
    }

    pub fn has(&self, target: Target, decoration: Decoration) -> bool {
        self.decoration(target, decoration).is_some()
    }

    pub fn number(&self, target: Target, decoration: Decoration) -> Option<u32> {
        match self.decoration(target, decoration)? {
            &[Operand::LiteralBit32(number)] => Some(number),
            _ => None,
        }
    }

    pub fn builtin(&self, target: Target) -> Option<BuiltIn> {
        match self.decoration(target, Decoration::BuiltIn)? {
            &[Operand::BuiltIn(builtin)] => Some(builtin),
            _ => None,
        }
    }

    /// Its `OpName` or `OpMemberName`, unless that is empty.
    pub fn name(&self, target: Target) -> Option<&'a str> {
        let all = &self.module.debug_names;
        let places = self.names.get_or_init(|| all.iter().map(|inst| (inst.id(0), inst.literal(1))).zip(0..).collect());
        let name = all[*places.get(&target)?].string(if target.1.is_some() { 2 } else { 1 });
        (!name.is_empty()).then_some(name)
    }

    pub fn rounding_mode(&self, id: Word) -> Option<spirv::FPRoundingMode> {
        match self.decoration((id, None), Decoration::FPRoundingMode)? {
            &[Operand::FPRoundingMode(mode)] => Some(mode),
            _ => None,
        }
    }

    /// All that has the decoration, in no order.
    pub fn decorated(&self, decoration: Decoration) -> impl Iterator<Item = Target> {
        self.decorations.keys().copied().filter(move |&target| self.has(target, decoration))
    }

    pub fn global(&self, id: Word) -> Option<Global<'a>> {
        let inst = self.defined_by(id, Op::Variable)?;
        let &Operand::StorageClass(class) = inst.operands.first()? else { return None };
        let pointee = self.defined_by(inst.result_type?, Op::TypePointer)?.id(1);
        (class != StorageClass::Function).then_some(Global { inst, id, class, pointee })
    }

    pub fn globals(&self) -> impl Iterator<Item = Global<'a>> {
        self.module.types_global_values.iter().filter_map(|inst| self.global(inst.result_id?))
    }

    fn array(&self, ty: Word) -> Option<&'a Instruction> {
        self.definition(ty).filter(|inst| matches!(inst.op(), Op::TypeArray | Op::TypeRuntimeArray))
    }

    /// The array types that `ty` starts with, outermost first.
    pub fn arrays(&self, ty: Word) -> impl Iterator<Item = &'a Instruction> {
        std::iter::successors(self.array(ty), |outer| self.array(outer.id(0))).take(MAX_NESTING)
    }

    pub fn without_arrays(&self, ty: Word) -> Word {
        self.arrays(ty).last().map_or(ty, |innermost| innermost.id(0))
    }

    /// `None` for a runtime array, and where a specialisation constant decides.
    pub fn length(&self, array: &Instruction) -> Option<u32> {
        self.constant(array.id(1))
    }

    /// Of an `OpTypeImage` or an `OpTypeSampledImage`.
    pub fn image_type(&self, ty: Word) -> Option<ImageType> {
        let ty = self.defined_by(ty, Op::TypeSampledImage).map_or(ty, |sampled| sampled.id(0));
        let inst = self.defined_by(ty, Op::TypeImage)?;
        let (&Operand::Dim(dim), &Operand::ImageFormat(format)) = (inst.operands.get(1)?, inst.operands.get(6)?) else {
            return None;
        };
        let storage = inst.literal(5)? == 2 && !matches!(dim, Dim::DimSubpassData | Dim::DimTileImageDataEXT);
        let (arrayed, multisampled) = (inst.literal(3)? == 1, inst.literal(4)? == 1);
        Some(ImageType { dim, arrayed, multisampled, storage, format, texel: inst.id(0) })
    }

    /// The name of the set that an `OpExtInst` is from.
    pub fn instruction_set(&self, inst: &Instruction) -> &'a str {
        self.defined_by(inst.id(0), Op::ExtInstImport).map_or("", |import| import.string(0))
    }

    /// The instructions in the blocks of all functions.
    pub fn code(&self) -> impl Iterator<Item = &'a Instruction> + use<'a> {
        self.module.functions.iter().flat_map(code_of)
    }

    /// A fact about each type, from those of the types before it.
    pub fn fold_types<T>(&self, fact: impl Fn(&Instruction, &FxHashMap<Word, T>) -> Option<T>) -> FxHashMap<Word, T> {
        let mut facts = FxHashMap::default();
        for inst in self.module.types_global_values.iter().filter(|inst| inst.op().is_type()) {
            if let Some((id, found)) = inst.result_id.zip(fact(inst, &facts)) {
                facts.insert(id, found);
            }
        }
        facts
    }
}

pub fn code_of(function: &dr::Function) -> impl Iterator<Item = &Instruction> {
    function.blocks.iter().flat_map(|block| &block.instructions)
}
