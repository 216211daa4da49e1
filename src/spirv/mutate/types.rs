//! What mutations need to know of types, and the types that they declare.

use super::editor::{Editor, ids};
use super::ratios;
use crate::module::Operands;
use rspirv::dr::{Instruction, Operand};
use shadewright_vocabulary::Scalar;
use spirv::{Capability, Op, StorageClass, Word};

/// A scalar or a vector.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub scalar: Scalar,
    pub is_signed: bool,
    pub lanes: u32,
}

/// `None` for any other type, and for a float in another encoding than IEEE's.
pub fn scalar_of(ty: &Instruction) -> Option<Scalar> {
    Some(match (ty.op(), ty.literal(0), ty.operands.len()) {
        (Op::TypeBool, ..) => Scalar::Bool,
        (Op::TypeInt, Some(8), _) => Scalar::I8,
        (Op::TypeInt, Some(16), _) => Scalar::I16,
        (Op::TypeInt, Some(32), _) => Scalar::I32,
        (Op::TypeInt, Some(64), _) => Scalar::I64,
        (Op::TypeFloat, Some(16), 1) => Scalar::F16,
        (Op::TypeFloat, Some(32), 1) => Scalar::F32,
        (Op::TypeFloat, Some(64), 1) => Scalar::F64,
        _ => return None,
    })
}

impl Editor {
    /// A module may have narrow numbers only to keep them in memory.
    pub fn computes_with(&self, scalar: Scalar) -> bool {
        let needed = Operand::Capability(match scalar {
            Scalar::Bool | Scalar::I32 | Scalar::F32 => return true,
            Scalar::I8 => Capability::Int8,
            Scalar::I16 => Capability::Int16,
            Scalar::I64 => Capability::Int64,
            Scalar::F16 => Capability::Float16,
            Scalar::F64 => Capability::Float64,
        });
        self.module.capabilities.iter().any(|inst| inst.operands.first() == Some(&needed))
    }

    pub fn numbers(&self, ty: Word) -> Option<Numbers> {
        let ty = self.global(ty)?;
        if ty.op() == Op::TypeVector {
            return Some(Numbers { lanes: ty.literal(1)?, ..self.numbers(ty.id(0))? });
        }
        let scalar = scalar_of(ty).filter(|&scalar| self.computes_with(scalar))?;
        Some(Numbers { scalar, is_signed: ty.literal(1) == Some(1), lanes: 1 })
    }

    fn length(&self, ty: &Instruction) -> Option<u32> {
        match ty.op() {
            Op::TypeVector | Op::TypeMatrix => ty.literal(1),
            Op::TypeArray => self.global(ty.id(1)).filter(|length| length.op() == Op::Constant)?.literal(0),
            _ => None,
        }
    }

    /// `None` unless the type is data.
    pub fn scalar_count(&self, ty: Word) -> Option<u32> {
        let inst = self.global(ty)?;
        let count = match inst.op() {
            Op::TypeStruct => inst.ids_from(0).map(|member| self.scalar_count(member)).sum::<Option<u32>>()?,
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray => {
                self.length(inst)?.checked_mul(self.scalar_count(inst.id(0))?)?
            }
            _ => self.numbers(ty)?.lanes,
        };
        (1..=ratios::MOST_SCALARS).contains(&count).then_some(count)
    }

    /// Whether the type is a fixed and modest number of scalars that the module can compute with.
    pub fn is_data(&self, ty: Word) -> bool {
        self.scalar_count(ty).is_some()
    }

    /// The types of the parts of some data. A scalar has none.
    pub fn parts(&self, ty: Word) -> Vec<Word> {
        match self.global(ty) {
            Some(inst) if inst.op() == Op::TypeStruct => inst.ids_from(0).collect(),
            Some(inst) => vec![inst.id(0); self.length(inst).unwrap_or(0) as usize],
            None => Vec::new(),
        }
    }

    /// Whether a function's variable can hold the data.
    pub fn fits_variable(&self, ty: Word) -> bool {
        let mut parts = self.parts(ty);
        parts.dedup();
        !self.laid_out.contains(&ty) && parts.into_iter().all(|part| self.fits_variable(part))
    }

    /// The indices of any one scalar of some data, and its type. First parts are favoured, as most code uses those.
    pub fn path_to_scalar(&mut self, mut ty: Word) -> (Vec<u32>, Word) {
        let mut path = Vec::new();
        loop {
            let parts = self.parts(ty);
            if parts.is_empty() {
                return (path, ty);
            }
            let index = self.dice.index(parts.len()).min(self.dice.index(parts.len().min(4)));
            path.push(index as u32);
            ty = parts[index];
        }
    }

    /// The class and the pointee.
    pub fn pointee(&self, pointer: Word) -> Option<(StorageClass, Word)> {
        let ty = self.global(self.type_of(pointer)).filter(|ty| ty.op() == Op::TypePointer)?;
        match ty.operands.first()? {
            &Operand::StorageClass(class) => Some((class, ty.id(1))),
            _ => None,
        }
    }

    pub fn number_type(&mut self, Numbers { scalar, is_signed, lanes }: Numbers) -> Word {
        let width = Operand::LiteralBit32(scalar.bits());
        let ty = match scalar {
            Scalar::Bool => self.declare(Op::TypeBool, None, Vec::new()),
            _ if scalar.is_float() => self.declare(Op::TypeFloat, None, vec![width]),
            _ => self.declare(Op::TypeInt, None, vec![width, Operand::LiteralBit32(is_signed.into())]),
        };
        if lanes == 1 {
            return ty;
        }
        self.declare(Op::TypeVector, None, vec![Operand::IdRef(ty), Operand::LiteralBit32(lanes)])
    }

    pub fn bool_type(&mut self, lanes: u32) -> Word {
        self.number_type(Numbers { scalar: Scalar::Bool, is_signed: false, lanes })
    }

    pub fn word_type(&mut self, is_signed: bool) -> Word {
        self.number_type(Numbers { scalar: Scalar::I32, is_signed, lanes: 1 })
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.declare(Op::TypePointer, None, vec![Operand::StorageClass(class), Operand::IdRef(pointee)])
    }

    pub fn array_type(&mut self, element: Word, length: u32) -> Word {
        let length = self.word(length);
        self.declare_anew(Op::TypeArray, None, ids(&[element, length]))
    }
}
