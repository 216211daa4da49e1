//! Types, and where their parts lie in registers and in buffers.

use super::operands::Operands;
use super::{Compiler, Id, Result, malformed, unsupported};
use crate::evaluate::code::{Handle, ImageType};
use crate::evaluate::number::Number;
use crate::machine::{Dim, Stop, TexelKind};
use rspirv::dr::{Instruction, Operand};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, Op, StorageClass};

#[derive(Clone, Debug)]
pub(super) struct Type {
    pub kind: Kind,
    /// The registers that a value takes.
    pub scalars: u32,
    /// For scalars, vectors, matrices and pointers.
    number: Option<Number>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// Also function types.
    Void,
    Bool,
    Scalar(TexelKind),
    Vector {
        element: Id,
        length: u32,
    },
    Matrix {
        column: Id,
        length: u32,
    },
    /// A runtime array has length 0.
    Array {
        element: Id,
        length: u32,
        stride: Option<u32>,
    },
    Struct {
        members: Vec<Member>,
        is_block: bool,
    },
    Pointer {
        class: StorageClass,
        pointee: Id,
    },
    Image(ImageType),
    /// Two registers: the image and the sampler.
    SampledImage(ImageType),
    Sampler,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub ty: Id,
    pub first_scalar: u32,
    pub offset: Option<u32>,
    matrix: MatrixLayout,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

/// The elements of a vector, matrix or array.
#[derive(Clone, Copy, Debug)]
pub(super) struct Elements {
    pub ty: Id,
    pub length: u32,
    pub stride: u64,
}

/// In registers, or in the bytes of a buffer with this layout for matrices.
pub(super) type Units = Option<MatrixLayout>;

#[derive(Default)]
pub(super) struct Types {
    declared: FxHashMap<Id, Type>,
    /// Global declarations of any kind that the evaluator cannot run. They only matter to code that uses them.
    pub unsupported: FxHashMap<Id, Stop>,
}

impl Types {
    pub fn get(&self, id: Id) -> Result<&Type> {
        self.declared.get(&id).ok_or_else(|| self.missing(id, "type"))
    }

    #[cold]
    pub fn missing(&self, id: Id, what: &str) -> Stop {
        self.unsupported.get(&id).cloned().unwrap_or_else(|| malformed(format!("%{id} is not a {what}")))
    }

    pub fn number(&self, id: Id) -> Result<Number> {
        self.get(id)?.number.ok_or_else(|| malformed(format!("%{id} is not a numeric type")))
    }

    pub fn pointer(&self, id: Id) -> Result<(StorageClass, Id)> {
        match self.get(id)?.kind {
            Kind::Pointer { class, pointee } => Ok((class, pointee)),
            _ => Err(malformed(format!("%{id} is not a pointer type"))),
        }
    }

    /// What a variable has one of for each descriptor.
    pub fn is_descriptor(&self, id: Id) -> Result<bool> {
        let kind = &self.get(id)?.kind;
        Ok(matches!(kind, Kind::Image(_) | Kind::SampledImage(_) | Kind::Sampler | Kind::Struct { is_block: true, .. }))
    }

    pub fn elements(&self, id: Id, units: Units) -> Result<Elements> {
        let (ty, length) = match self.get(id)?.kind {
            Kind::Vector { element, length }
            | Kind::Matrix { column: element, length }
            | Kind::Array { element, length, .. } => (element, length),
            _ => return Err(malformed(format!("%{id} has no elements"))),
        };
        let Some(matrix) = units else { return Ok(Elements { ty, length, stride: self.get(ty)?.scalars.into() }) };
        let stride = match self.get(id)?.kind {
            Kind::Array { .. } if self.is_descriptor(ty)? => {
                let length = if length == 0 { Handle::MAX_ELEMENTS } else { length.min(Handle::MAX_ELEMENTS) };
                return Ok(Elements { ty, length, stride: Handle::ELEMENT_STRIDE });
            }
            Kind::Array { stride, .. } => stride.unwrap_or(0),
            Kind::Vector { .. } if matrix.row_major => matrix.stride,
            Kind::Matrix { .. } if !matrix.row_major => matrix.stride,
            _ => u32::from(self.number(id)?.width / 8),
        };
        let most = u32::MAX.checked_div(stride).ok_or_else(|| malformed(format!("%{id} has no stride")))?;
        // A pointer may go some way past the largest buffer, since a robust host lets an access there do nothing.
        let length = if length == 0 { most.saturating_mul(2) } else { length.min(most) };
        Ok(Elements { ty, length, stride: stride.into() })
    }

    /// The type, offset and units of a member or element.
    pub fn part(&self, id: Id, index: u32, units: Units) -> Result<(Id, u64, Units)> {
        let missing = || malformed(format!("%{id} has no part {index}, or no offset for it"));
        let Kind::Struct { members, .. } = &self.get(id)?.kind else {
            let Elements { ty, length, stride } = self.elements(id, units)?;
            return (index < length).then(|| (ty, u64::from(index) * stride, units)).ok_or_else(missing);
        };
        let member = members.get(index as usize).ok_or_else(missing)?;
        let offset = if units.is_some() { member.offset.ok_or_else(missing)? } else { member.first_scalar };
        Ok((member.ty, offset.into(), units.map(|_| member.matrix)))
    }

    /// Whether it is a float, or a vector or matrix of them.
    pub fn is_float(&self, mut id: Id) -> bool {
        loop {
            match self.declared.get(&id).map(|ty| &ty.kind) {
                Some(&(Kind::Vector { element, .. } | Kind::Matrix { column: element, .. })) => id = element,
                kind => return matches!(kind, Some(Kind::Scalar(TexelKind::Float))),
            }
        }
    }

    /// For each scalar in order, its width if it is a float.
    pub fn float_widths(&self, id: Id) -> Result<Vec<Option<u8>>> {
        let mut widths = Vec::new();
        self.each_leaf(id, None, |leaf, _| {
            widths.push(self.get(leaf)?.number.filter(|_| self.is_float(leaf)).map(|number| number.width));
            Ok(())
        })?;
        Ok(widths)
    }

    /// The offset and width of each scalar, in order.
    pub fn leaves(&self, id: Id, units: Units) -> Result<SmallVec<[(u32, u8); 4]>> {
        let mut leaves = SmallVec::new();
        self.each_leaf(id, units, |leaf, offset| {
            let offset = u32::try_from(offset).map_err(|_| unsupported("so large a value"))?;
            leaves.push((offset, self.number(leaf)?.width));
            Ok(())
        })?;
        Ok(leaves)
    }

    fn each_leaf(&self, id: Id, units: Units, mut visit: impl FnMut(Id, u64) -> Result<()>) -> Result<()> {
        let mut pending: SmallVec<[_; 8]> = smallvec![(id, 0, units)];
        while let Some((id, offset, units)) = pending.pop() {
            let ty = self.get(id)?;
            let parts = match &ty.kind {
                _ if ty.scalars == 0 => 0,
                Kind::Struct { members, .. } => members.len() as u32,
                Kind::Vector { length, .. } | Kind::Matrix { length, .. } | Kind::Array { length, .. } => *length,
                _ => {
                    visit(id, offset)?;
                    continue;
                }
            };
            for index in (0..parts).rev() {
                let (ty, within, units) = self.part(id, index, units)?;
                pending.push((ty, offset + within, units));
            }
        }
        Ok(())
    }
}

impl Compiler<'_> {
    /// `false` if the instruction declares no type that is known here.
    pub(super) fn declare_type(&mut self, inst: &Instruction) -> Result<bool> {
        let single = |kind| Type { kind, scalars: 1, number: None };
        let ty = match inst.class.opcode {
            Op::TypeVoid | Op::TypeFunction => Type { kind: Kind::Void, scalars: 0, number: None },
            Op::TypeBool => Type { number: Some(Number::BOOL), ..single(Kind::Bool) },
            Op::TypeInt | Op::TypeFloat => self.scalar_type(inst)?,
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => self.sequence_type(inst)?,
            Op::TypeStruct => self.struct_type(inst)?,
            Op::TypePointer => return self.declare_pointer(inst.result()?).map(|()| true),
            Op::TypeForwardPointer => return self.declare_pointer(inst.id(0)?).map(|()| true),
            Op::TypeImage => single(Kind::Image(self.image_type(inst)?)),
            Op::TypeSampler => single(Kind::Sampler),
            Op::TypeSampledImage => match self.types.get(inst.id(0)?)?.kind {
                Kind::Image(image) => Type { kind: Kind::SampledImage(image), scalars: 2, number: None },
                _ => return Err(malformed("the operand is not an image type")),
            },
            _ => return Ok(false),
        };
        match self.types.declared.insert(inst.result()?, ty) {
            Some(_) => Err(malformed("the type is declared twice")),
            None => Ok(true),
        }
    }

    /// The type that it points to may come later.
    fn declare_pointer(&mut self, id: Id) -> Result<()> {
        let operands = self.view.defined_by(id, Op::TypePointer).map(|inst| &inst.operands[..]);
        let Some(&[Operand::StorageClass(class), Operand::IdRef(pointee)]) = operands else {
            return Err(malformed(format!("%{id} is not a pointer type")));
        };
        let ty = Type { kind: Kind::Pointer { class, pointee }, scalars: 1, number: Some(Number::plain(64)) };
        self.types.declared.insert(id, ty);
        Ok(())
    }

    fn scalar_type(&self, inst: &Instruction) -> Result<Type> {
        let (kind, number) = match (inst.class.opcode, inst.word(0)?) {
            (Op::TypeFloat, width @ (16 | 32 | 64)) if inst.operands.len() == 1 => {
                (TexelKind::Float, self.floats.number(width as u8))
            }
            (Op::TypeInt, width @ (8 | 16 | 32 | 64)) => {
                (if inst.word(1)? == 0 { TexelKind::Unsigned } else { TexelKind::Signed }, Number::plain(width as u8))
            }
            _ => return Err(unsupported("this width or encoding")),
        };
        Ok(Type { kind: Kind::Scalar(kind), scalars: 1, number: Some(number) })
    }

    fn sequence_type(&self, inst: &Instruction) -> Result<Type> {
        let element = inst.id(0)?;
        let &Type { scalars, number, .. } = self.types.get(element)?;
        let length = match inst.class.opcode {
            Op::TypeRuntimeArray => 0,
            Op::TypeArray => u32::try_from(self.size_of(inst.id(1)?)?).unwrap_or(u32::MAX),
            _ => Some(inst.word(1)?).filter(|n| (2..=4).contains(n)).ok_or_else(|| unsupported("this length"))?,
        };
        let (kind, number) = match inst.class.opcode {
            Op::TypeVector => (Kind::Vector { element, length }, number),
            Op::TypeMatrix => (Kind::Matrix { column: element, length }, number),
            _ => {
                let stride = self.view.number((inst.result()?, None), Decoration::ArrayStride);
                (Kind::Array { element, length, stride }, None)
            }
        };
        Ok(Type { kind, scalars: scalars.saturating_mul(length), number })
    }

    fn struct_type(&self, inst: &Instruction) -> Result<Type> {
        let id = inst.result()?;
        let (mut members, mut scalars) = (Vec::with_capacity(inst.operands.len()), 0u32);
        for index in 0..inst.operands.len() {
            let target = (id, Some(index as u32));
            let decoration = |decoration| self.view.number(target, decoration);
            let stride = decoration(Decoration::MatrixStride).unwrap_or(0);
            let matrix = MatrixLayout { stride, row_major: self.view.has(target, Decoration::RowMajor) };
            let ty = inst.id(index)?;
            members.push(Member { ty, first_scalar: scalars, offset: decoration(Decoration::Offset), matrix });
            scalars = scalars.saturating_add(self.types.get(ty)?.scalars);
        }
        let is_block =
            self.view.has((id, None), Decoration::Block) || self.view.has((id, None), Decoration::BufferBlock);
        Ok(Type { kind: Kind::Struct { members, is_block }, scalars, number: None })
    }

    fn image_type(&self, inst: &Instruction) -> Result<ImageType> {
        let [_, Operand::Dim(declared), _, _, _, _, Operand::ImageFormat(format), ..] = inst.operands[..] else {
            return Err(malformed("the image type is incomplete"));
        };
        let dim = match declared {
            spirv::Dim::Dim1D => Dim::D1,
            spirv::Dim::Dim2D | spirv::Dim::DimSubpassData => Dim::D2,
            spirv::Dim::Dim3D => Dim::D3,
            spirv::Dim::DimCube => Dim::Cube,
            spirv::Dim::DimBuffer => Dim::Buffer,
            other => return Err(unsupported(format_args!("{other:?} images"))),
        };
        let texel = self.types.get(inst.id(0)?)?;
        let (texel_kind, is_wide) = match (&texel.kind, texel.number.map(|number| number.width)) {
            (&Kind::Scalar(kind), Some(32)) => (kind, false),
            (&Kind::Scalar(kind), Some(64)) if kind != TexelKind::Float => (kind, true),
            _ => return Err(unsupported("texels of this type")),
        };
        let is_attachment = declared == spirv::Dim::DimSubpassData;
        Ok(ImageType { dim, is_attachment, arrayed: inst.word(3)? != 0, texel_kind, is_wide, format })
    }
}
