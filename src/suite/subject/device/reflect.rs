//! What a pipeline must be told about a module, read from its words.

use rspirv::dr::{Instruction, Module, Operand};
use shadewright_recompiler::ir::TexelKind;
use shadewright_spirv::machine::{Cell, Port};
use shadewright_spirv::module::Framed;
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass, Word};
use std::collections::BTreeMap;
use std::ffi::CString;

/// What the variables that start a vector at one location hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Location {
    pub kind: TexelKind,
    pub width: u32,
    /// How many scalars there are up to the last that a variable has. Those of 64 bits may reach the next location.
    pub scalars: u32,
}

impl Location {
    /// The ports of its scalars, if it is location `index`.
    pub fn ports(self, index: u32) -> impl Iterator<Item = Port> {
        let components = (0..self.scalars).map(move |scalar| scalar * self.width.div_ceil(32));
        components.map(move |at| Port::Generic { location: index + at / 4, component: at % 4 })
    }

    pub fn bytes(self, cell: Cell) -> impl Iterator<Item = u8> {
        cell.bits().to_le_bytes().into_iter().take(self.width as usize / 8)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reflection<'a>(pub &'a Module);

impl<'a> Reflection<'a> {
    pub fn declares(self, wanted: impl Fn(Capability) -> bool) -> bool {
        let mut operands = self.0.capabilities.iter().flat_map(|inst| &inst.operands);
        operands.any(|operand| matches!(operand, &Operand::Capability(capability) if wanted(capability)))
    }

    pub fn uses_subgroups(self) -> bool {
        use Capability::*;
        self.declares(|capability| {
            matches!(capability, GroupNonUniform | GroupNonUniformVote | GroupNonUniformBallot | GroupNonUniformShuffle)
                || matches!(capability, GroupNonUniformShuffleRelative | SubgroupBallotKHR | SubgroupVoteKHR)
        })
    }

    pub fn has_mode(self, mode: ExecutionMode) -> bool {
        self.0.execution_modes.iter().any(|inst| inst.operands.contains(&Operand::ExecutionMode(mode)))
    }

    pub fn has_builtin(self, builtin: BuiltIn) -> bool {
        self.0.annotations.iter().any(|inst| inst.operands.contains(&Operand::BuiltIn(builtin)))
    }

    pub fn has_second_source(self) -> bool {
        self.0.types_global_values.iter().any(|inst| self.decoration(inst, Decoration::Index) == Some(1))
    }

    /// The greatest number that any decoration of the kind has.
    pub fn greatest(self, decoration: Decoration) -> Option<u32> {
        self.0
            .annotations
            .iter()
            .filter_map(|inst| match inst.operands[..] {
                [.., Operand::Decoration(found), Operand::LiteralBit32(number)] if found == decoration => Some(number),
                _ => None,
            })
            .max()
    }

    /// The generic inputs or outputs, without second sources. `is_arrayed` says that those that are not per patch have
    /// an element for each vertex.
    pub fn locations(self, class: StorageClass, is_arrayed: bool) -> BTreeMap<u32, Location> {
        let mut locations = BTreeMap::<u32, Location>::new();
        let is_wanted =
            |inst: &&Instruction| is_variable(inst, class) && self.decoration(inst, Decoration::Index) != Some(1);
        for variable in self.0.types_global_values.iter().filter(is_wanted) {
            let Some(first) = self.decoration(variable, Decoration::Location) else { continue };
            let Some((vectors, mut held)) = self.shape(variable, is_arrayed) else { continue };
            let size = held.width.div_ceil(32);
            held.scalars += self.decoration(variable, Decoration::Component).unwrap_or(0) / size;
            for vector in 0..vectors {
                let location = locations.entry(first + vector * (held.scalars * size).div_ceil(4)).or_insert(held);
                location.scalars = location.scalars.max(held.scalars);
            }
        }
        locations
    }

    /// The bytes that its workgroup variables take at least: padding and `bool`s are not counted.
    pub fn workgroup_bytes(self) -> u32 {
        let variables = self.0.types_global_values.iter().filter(|inst| is_variable(inst, StorageClass::Workgroup));
        let bytes = |(vectors, held): (u32, Location)| vectors.saturating_mul(held.scalars * held.width / 8);
        variables.filter_map(|variable| self.shape(variable, false)).map(bytes).fold(0, u32::saturating_add)
    }

    /// How many vectors a variable has, and what each is.
    fn shape(self, variable: &Instruction, is_arrayed: bool) -> Option<(u32, Location)> {
        let inner = |ty: &Instruction, operand: usize| self.definition(ty.operands.get(operand)?.id_ref_any()?);
        let literal = |inst: &Instruction, operand: usize| match inst.operands.get(operand)? {
            &Operand::LiteralBit32(number) => Some(number),
            _ => None,
        };
        let mut ty = inner(self.definition(variable.result_type?)?, 1)?;
        if is_arrayed && self.decoration(variable, Decoration::Patch).is_none() {
            ty = inner(ty, 0)?;
        }
        let (mut vectors, mut scalars) = (1, 1);
        loop {
            let kind = match ty.class.opcode {
                Op::TypeFloat => TexelKind::Float,
                Op::TypeInt if literal(ty, 1)? == 1 => TexelKind::Signed,
                Op::TypeInt => TexelKind::Unsigned,
                composite => {
                    match composite {
                        Op::TypeArray => vectors *= literal(inner(ty, 1)?, 0)?,
                        Op::TypeMatrix => vectors *= literal(ty, 1)?,
                        _ => scalars = literal(ty, 1)?,
                    }
                    ty = inner(ty, 0)?;
                    continue;
                }
            };
            return Some((vectors, Location { kind, width: literal(ty, 0)?, scalars }));
        }
    }

    fn definition(self, id: Word) -> Option<&'a Instruction> {
        self.0.types_global_values.iter().find(|inst| inst.result_id == Some(id))
    }

    /// 0 for one without a number.
    fn decoration(self, target: &Instruction, decoration: Decoration) -> Option<u32> {
        let wanted = [Operand::IdRef(target.result_id?), Operand::Decoration(decoration)];
        let inst = self.0.annotations.iter().find(|inst| inst.operands.starts_with(&wanted))?;
        Some(if let Some(&Operand::LiteralBit32(number)) = inst.operands.get(2) { number } else { 0 })
    }
}

fn is_variable(inst: &Instruction, class: StorageClass) -> bool {
    inst.class.opcode == Op::Variable && inst.operands[0] == Operand::StorageClass(class)
}

/// The name of the first entry point.
pub(super) fn entry_point(module: Framed<'_>) -> Option<CString> {
    let entry = module.instructions().find(|words| words[0] & 0xffff == Op::EntryPoint as u32)?;
    let bytes = entry.get(3..)?.iter().flat_map(|word| word.to_le_bytes());
    CString::new(bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).ok()
}
