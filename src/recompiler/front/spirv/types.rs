//! SPIR-V's types, with the counts that dissolving them needs.

use super::decoration::DecorationTable;
use super::error::{ErrorKind, Result, ensure, malformed, unsupported};
use super::id_map::{IdMap, IdRange};
use super::limits::{self, Budget};
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::{Layout, Op, Scalar, Spec, Type};
use smallvec::SmallVec;
use spirv::{Decoration, Op as Spv, StorageClass};

/// A SPIR-V type. Only a pointer can refer to a later one, so none holds itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ty(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Void,
    Function,
    Scalar {
        scalar: Scalar,
        signed: bool,
    },
    Vector {
        lane: Ty,
        lanes: u32,
    },
    Matrix {
        column: Ty,
        columns: u32,
    },
    /// A runtime array has no length. One with a specialised length has its default, or 1.
    Array {
        element: Ty,
        length: Option<u32>,
        specialised: Option<Spec>,
        stride: Option<u32>,
    },
    Struct {
        id: u32,
        first_member: u32,
        members: u32,
    },
    Pointer {
        pointee: Ty,
        reach: Reach,
        stride: Option<u32>,
    },
    /// With the offset of the `OpTypeImage`.
    Image {
        declaration: u32,
        combined: bool,
    },
    Sampler,
}

/// What a pointer can be beyond a path into a variable that is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Known,
    /// A device address, as an `i32x2`.
    Address,
    /// A variable pointer, as an `i32x3`.
    AnyBuffer,
    AnyWorkgroupVariable,
}

/// The sizes of a type in each of its dissolved forms. They saturate.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub scalars: u32,
    /// The scalars and vectors of a value.
    pub leaves: u32,
    /// The members that hold no struct, each counted once however many arrays are around it.
    pub fields: u32,
    /// The fields, counted again for each element of an array of structs.
    pub attributes: u32,
}

impl Counts {
    fn plus(self, other: Self) -> Self {
        Self {
            scalars: self.scalars.saturating_add(other.scalars),
            leaves: self.leaves.saturating_add(other.leaves),
            fields: self.fields.saturating_add(other.fields),
            attributes: self.attributes.saturating_add(other.attributes),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct TypeInfo {
    pub kind: Kind,
    /// The IR's type, for a scalar or a vector.
    pub leaf: Option<Type>,
    pub counts: Counts,
    /// Made of scalars alone and of known size, so that there are values of it.
    pub is_data: bool,
    pub has_struct: bool,
    pub has_64_bits: bool,
    /// For a struct: where its last byte ends in a buffer, with no elements in a runtime array.
    pub bytes: u64,
    /// Whether a member at any depth has the decoration, as for `volatile`.
    pub coherent: bool,
    pub volatile: bool,
    /// The length of an array in it, if any is specialised.
    pub specialised: Option<Spec>,
    /// What it has become in a buffer, unless that depends on the struct around it.
    pub layout: Option<Layout>,
    depth: u32,
}

impl TypeInfo {
    fn new(kind: Kind) -> Self {
        let counts = Counts::default();
        let (is_data, has_struct, coherent, volatile) = (false, false, false, false);
        Self {
            kind,
            leaf: None,
            counts,
            is_data,
            has_struct,
            has_64_bits: false,
            bytes: 0,
            coherent,
            volatile,
            specialised: None,
            layout: None,
            depth: 0,
        }
    }

    fn leaf(kind: Kind, ty: Type) -> Self {
        let counts = Counts { scalars: ty.lanes(), leaves: 1, fields: 1, attributes: 1 };
        Self { leaf: Some(ty), counts, is_data: true, has_64_bits: ty.scalar().bits() == 64, ..Self::new(kind) }
    }

    /// An array or matrix of this type.
    fn repeated(&self, kind: Kind, length: Option<u32>) -> Self {
        let times = |count: u32| count.saturating_mul(length.unwrap_or(0));
        let Counts { scalars, leaves, fields, attributes } = self.counts;
        let attributes = if self.has_struct { times(attributes) } else { attributes };
        let counts = Counts { scalars: times(scalars), leaves: times(leaves), fields, attributes };
        let own = if let Kind::Array { specialised, .. } = kind { specialised } else { None };
        let (is_data, specialised) = (self.is_data && length.is_some(), own.or(self.specialised));
        Self { kind, leaf: None, counts, is_data, specialised, layout: None, depth: self.depth + 1, ..*self }
    }

    /// How many members, elements, columns or lanes there are; 0 for a runtime array.
    pub fn children(&self) -> u32 {
        match self.kind {
            Kind::Vector { lanes: count, .. }
            | Kind::Matrix { columns: count, .. }
            | Kind::Array { length: Some(count), .. }
            | Kind::Struct { members: count, .. } => count,
            _ => 0,
        }
    }
}

/// How the matrices in a struct member lie in a buffer.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct MatrixLayout {
    pub stride: Option<u32>,
    pub row_major: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub ty: Ty,
    /// The sum over the members before it.
    pub before: Counts,
    pub offset: Option<u32>,
    pub matrix: MatrixLayout,
}

pub(super) struct Types {
    ids: IdMap<Ty>,
    infos: Vec<TypeInfo>,
    members: Vec<Member>,
}

impl std::ops::Index<Ty> for Types {
    type Output = TypeInfo;

    fn index(&self, ty: Ty) -> &TypeInfo {
        &self.infos[ty.0 as usize]
    }
}

impl std::ops::IndexMut<Ty> for Types {
    fn index_mut(&mut self, ty: Ty) -> &mut TypeInfo {
        &mut self.infos[ty.0 as usize]
    }
}

impl Types {
    pub fn new(range: IdRange) -> Self {
        Self { ids: IdMap::new(range), infos: Vec::with_capacity(32), members: Vec::with_capacity(12) }
    }

    #[inline]
    pub fn get(&self, id: u32) -> Result<Ty> {
        self.ids.get(id).copied().ok_or_else(|| malformed!("%{id} is not a type that was declared earlier"))
    }

    /// The scalar or vector type that `id` names.
    pub fn leaf(&self, id: u32) -> Result<Type> {
        self[self.get(id)?].leaf.ok_or_else(|| malformed!("type %{id} is not a scalar or a vector"))
    }

    pub fn pointee(&self, ty: Ty) -> Option<Ty> {
        if let Kind::Pointer { pointee, .. } = self[ty].kind { Some(pointee) } else { None }
    }

    /// The IR's type, for a matrix.
    pub fn matrix(&self, ty: Ty) -> Option<Type> {
        let Kind::Matrix { column, columns } = self[ty].kind else { return None };
        self[column].leaf.map(|column| column.with_columns(columns))
    }

    /// Whether a value of one type may stand for one of the other.
    pub fn agree(&self, a: Ty, b: Ty) -> bool {
        a == b || self[a].leaf.is_some() && self[a].leaf == self[b].leaf
    }

    /// Empty unless `ty` is a struct.
    pub fn members(&self, ty: Ty) -> &[Member] {
        let Kind::Struct { first_member, members, .. } = self[ty].kind else { return &[] };
        &self.members[first_member as usize..][..members as usize]
    }

    /// The type of a member, element or column of a value, and the number of leaves before it.
    pub fn child(&self, ty: Ty, index: u32) -> Result<(Ty, u32)> {
        ensure!(index < self[ty].children(), "index {index} is outside its composite");
        Ok(match self[ty].kind {
            Kind::Vector { lane, .. } => (lane, 0),
            Kind::Matrix { column: child, .. } | Kind::Array { element: child, .. } => {
                (child, self[child].counts.leaves.saturating_mul(index))
            }
            _ => {
                let member = &self.members(ty)[index as usize];
                (member.ty, member.before.leaves)
            }
        })
    }

    /// How many leaves a value of `ty` has, if there can be one.
    #[inline]
    pub fn leaf_count(&self, ty: Ty) -> Result<usize> {
        if !self[ty].is_data {
            return Err(unsupported!("a value that holds a pointer, an image, a runtime array or nothing"));
        }
        limits::VALUE_LEAVES.check(self[ty].counts.leaves.into())?;
        Ok(self[ty].counts.leaves as usize)
    }

    pub fn leaf_types(&self, ty: Ty, budget: &mut Budget) -> Result<SmallVec<[Type; 16]>> {
        let mut leaves = SmallVec::with_capacity(self.leaf_count(ty)?);
        let mut stack = SmallVec::<[_; 8]>::from_slice(&[(ty, 0)]);
        while let Some((ty, next)) = stack.pop() {
            budget.spend(1)?;
            if let Some(leaf) = self[ty].leaf {
                leaves.push(leaf);
            } else if next < self[ty].children() && self[ty].counts.leaves > 0 {
                stack.extend([(ty, next + 1), (self.child(ty, next)?.0, 0)]);
            }
        }
        Ok(leaves)
    }

    /// Where a member of this type ends, from its own start.
    fn extent(&self, mut ty: Ty, matrix: MatrixLayout) -> u64 {
        let span = |count: u32, stride: Option<u32>| u64::from(count - 1) * u64::from(stride.unwrap_or(0));
        let mut before_last = 0u64;
        while let Kind::Array { element, length, stride, .. } = self[ty].kind {
            let Some(length) = length else { return 0 };
            before_last = before_last.saturating_add(span(length, stride));
            ty = element;
        }
        let bytes = |ty: Type, count: u32| u64::from(ty.scalar().bytes() * count);
        before_last.saturating_add(match (self[ty].kind, self[ty].leaf) {
            (_, Some(leaf)) => bytes(leaf, leaf.lanes()),
            (Kind::Matrix { column, columns }, _) => self[column].leaf.map_or(0, |column| {
                let (major, minor) =
                    if matrix.row_major { (column.lanes(), columns) } else { (columns, column.lanes()) };
                span(major, matrix.stride) + bytes(column, minor)
            }),
            _ => self[ty].bytes,
        })
    }

    fn structure(&mut self, id: u32, member_ids: &[u32], decorations: &DecorationTable) -> Result<TypeInfo> {
        let kind = Kind::Struct { id, first_member: self.members.len() as u32, members: member_ids.len() as u32 };
        let mut info = TypeInfo { is_data: true, has_struct: true, ..TypeInfo::new(kind) };
        for (index, &member_id) in member_ids.iter().enumerate() {
            let (ty, own) = (self.get(member_id)?, decorations.of_member(id, index as u32));
            let offset = own.get(Decoration::Offset);
            let matrix =
                MatrixLayout { stride: own.get(Decoration::MatrixStride), row_major: own.has(Decoration::RowMajor) };
            self.members.push(Member { ty, before: info.counts, offset, matrix });
            let member = &self[ty];
            info.counts = info.counts.plus(member.counts);
            info.is_data &= member.is_data;
            info.has_64_bits |= member.has_64_bits;
            info.specialised = info.specialised.or(member.specialised);
            info.bytes = info.bytes.max(self.extent(ty, matrix).saturating_add(offset.unwrap_or(0).into()));
            info.coherent |= member.coherent || own.has(Decoration::Coherent);
            info.volatile |= member.volatile || own.has(Decoration::Volatile);
            info.depth = info.depth.max(member.depth + 1);
        }
        Ok(info)
    }

    /// A vector or a matrix.
    fn short_repetition(&self, inst: &Instruction) -> Result<TypeInfo> {
        let [_, child_id, count] = inst.words()?;
        let (child, leaf) = (self.get(child_id)?, self.leaf(child_id)?);
        ensure!((2..=4).contains(&count), "a vector or matrix has {count} components");
        if inst.op == Spv::TypeVector {
            ensure!(!leaf.is_vector(), "a vector's components are vectors");
            return Ok(TypeInfo::leaf(Kind::Vector { lane: child, lanes: count }, leaf.with_lanes(count)));
        }
        ensure!(leaf.is_vector() && leaf.scalar().is_float(), "a matrix has columns of {leaf}");
        Ok(self[child].repeated(Kind::Matrix { column: child, columns: count }, Some(count)))
    }
}

fn scalar_type(inst: &Instruction) -> Result<TypeInfo> {
    let scalar = match (inst.op, inst.rest(1)) {
        (Spv::TypeBool, _) => Scalar::Bool,
        (Spv::TypeInt, [8, _]) => Scalar::I8,
        (Spv::TypeInt, [16, _]) => Scalar::I16,
        (Spv::TypeInt, [32, _]) => Scalar::I32,
        (Spv::TypeInt, [64, _]) => Scalar::I64,
        (Spv::TypeFloat, [16]) => Scalar::F16,
        (Spv::TypeFloat, [32]) => Scalar::F32,
        (Spv::TypeFloat, [64]) => Scalar::F64,
        (op, operands) => return Err(unsupported!("Op{op:?} with the operands {operands:?}")),
    };
    let signed = inst.rest(2) == [1];
    Ok(TypeInfo::leaf(Kind::Scalar { scalar, signed }, Type::of(scalar)))
}

impl Translator<'_> {
    /// Declares a type, and refuses any other instruction.
    pub fn declare_type(&mut self, inst: &Instruction) -> Result<()> {
        let info = match inst.op {
            Spv::TypeVoid => TypeInfo::new(Kind::Void),
            Spv::TypeFunction => TypeInfo::new(Kind::Function),
            Spv::TypeBool | Spv::TypeInt | Spv::TypeFloat => scalar_type(inst)?,
            Spv::TypeVector | Spv::TypeMatrix => self.types.short_repetition(inst)?,
            Spv::TypeArray | Spv::TypeRuntimeArray => self.array_type(inst)?,
            Spv::TypeStruct => self.types.structure(inst.word(0)?, inst.rest(1), &self.decorations)?,
            // Until it is declared again, it points to itself.
            Spv::TypeForwardPointer => self.pointer_type(inst, Ty(self.types.infos.len() as u32))?,
            Spv::TypePointer => {
                let info = self.pointer_type(inst, self.types.get(inst.word(2)?)?)?;
                let announced =
                    self.types.ids.get(inst.word(0)?).copied().filter(|&ty| self.types.pointee(ty) == Some(ty));
                if let Some(ty) = announced.filter(|&ty| self.types[ty].leaf == info.leaf) {
                    self.types[ty] = info;
                    return Ok(());
                }
                info
            }
            Spv::TypeSampler => TypeInfo::new(Kind::Sampler),
            Spv::TypeImage => TypeInfo::new(Kind::Image { declaration: inst.offset as u32, combined: false }),
            Spv::TypeSampledImage => match self.types[self.types.get(inst.word(1)?)?].kind {
                Kind::Image { declaration, combined: false } => {
                    TypeInfo::new(Kind::Image { declaration, combined: true })
                }
                _ => return Err(malformed!("a sampled image holds no image")),
            },
            op => return Err(ErrorKind::Instruction(op).into()),
        };
        limits::TYPE_DEPTH.check(info.depth.into())?;
        self.types.ids.define(inst.word(0)?, Ty(self.types.infos.len() as u32))?;
        self.types.infos.push(info);
        Ok(())
    }

    fn pointer_type(&self, inst: &Instruction, pointee: Ty) -> Result<TypeInfo> {
        let may_vary = self.declarations.has_variable_pointers;
        let (reach, lanes) = match StorageClass::from_u32(inst.word(1)?) {
            Some(StorageClass::PhysicalStorageBuffer) => (Reach::Address, 2),
            Some(StorageClass::StorageBuffer) if may_vary => (Reach::AnyBuffer, 3),
            Some(StorageClass::Workgroup) if may_vary => (Reach::AnyWorkgroupVariable, 3),
            _ => return Ok(TypeInfo::new(Kind::Pointer { pointee, reach: Reach::Known, stride: None })),
        };
        let stride = self.decorations.of(inst.word(0)?).get(Decoration::ArrayStride);
        Ok(TypeInfo::leaf(Kind::Pointer { pointee, reach, stride }, Type::I32.with_lanes(lanes)))
    }

    fn array_type(&mut self, inst: &Instruction) -> Result<TypeInfo> {
        let [id, element] = inst.words()?;
        let (element, mut length, mut specialised) = (self.types.get(element)?, None, None);
        if inst.op == Spv::TypeArray {
            specialised = self.specialised_word(inst.word(2)?)?;
            length = Some(match specialised {
                Some(spec) => self.program.spec_constants[spec].default.max(1) as u32,
                None => self.constant_word(inst.word(2)?, "a length")?,
            });
        }
        ensure!(length != Some(0), "an array has no elements{}", self.with_given_constants());
        let stride = self.decorations.of(id).get(Decoration::ArrayStride);
        Ok(self.types[element].repeated(Kind::Array { element, length, specialised, stride }, length))
    }

    /// An integer as an `i32`, if it is a specialisation constant.
    fn specialised_word(&mut self, id: u32) -> Result<Option<Spec>> {
        let value = self.value(id)?;
        let (spec, scalar) = (self.spec_of(value), self.ty(value).scalar());
        ensure!(scalar.is_int(), "%{id} is not an integer");
        Ok(spec.map(|spec| match scalar {
            Scalar::I32 => spec,
            Scalar::I64 => self.program.spec_constants.derived(Op::Narrow, Scalar::I32, &[spec]),
            _ => self.program.spec_constants.derived(Op::ZeroExtend, Scalar::I32, &[spec]),
        }))
    }
}
