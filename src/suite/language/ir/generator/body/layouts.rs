//! Buffers that are declared as structs, and accesses to their parts. Each index stays within its own array.

use super::Body;
use crate::language::ir::generator::Construct;
use shadewright_recompiler::ir::{
    Access, Buffer, Flags, Inst, Layout, LayoutData, Length, Op, Place, Scalar, Type, Value, Var, Variable,
    VariableKind,
};
use shadewright_recompiler::target::Feature;

const MAX_DEPTH: u32 = 2;
/// Every device has so many bytes of push constants.
const PUSH_CONSTANT_BYTES: u32 = 128;

/// Vulkan's rules for offsets and strides. A host that lacks those of a buffer gets it as words.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Extended,
    Base,
    Scalar,
}

#[derive(Clone, Copy)]
struct Part {
    layout: Layout,
    size: u32,
    alignment: u32,
}

impl Packing {
    fn of_vector(self, ty: Type) -> u32 {
        ty.scalar().bytes() * if self == Self::Scalar { 1 } else { ty.lanes().next_power_of_two() }
    }

    fn of_aggregate(self, alignment: u32) -> u32 {
        if self == Self::Extended { alignment.max(16) } else { alignment }
    }
}

/// The way to a part of a buffer.
struct Way {
    var: Var,
    offset: u32,
    /// The computed indices, each with its stride.
    terms: Vec<(Value, u32)>,
}

impl Body<'_> {
    pub(super) fn typed_access(&mut self) {
        let packing = self.dice.pick(&[Packing::Extended, Packing::Base, Packing::Base, Packing::Scalar]);
        if self.dice.chance(40) { self.own_record(packing) } else { self.typed_table(packing) }
    }

    /// Reads a few parts of a struct that nothing writes.
    fn typed_table(&mut self, packing: Packing) {
        let root = self.any_struct(packing, 0);
        let size = self.extent(root.layout).next_multiple_of(4);
        let var = match self.dice.below(6) {
            0 if size <= PUSH_CONSTANT_BYTES && !self.has_push_constants() => {
                self.program.variables.declare(VariableKind::PushConstants { start: 0, end: size })
            }
            0..4 => {
                let buffer = Buffer { descriptor: self.descriptor(20), ..Buffer::new(size) };
                self.program.variables.declare(VariableKind::Uniform(buffer))
            }
            _ => self.declare_storage_or_pointee(size),
        };
        self.program.variables[var].layout = Some(root.layout);
        for _ in 0..self.dice.range(1..=3) {
            self.access_part(Way { var, offset: 0, terms: Vec::new() }, root.layout, &[Op::Load]);
        }
        if self.program.variables[var].kind.descriptor().is_some() && self.dice.chance(25) {
            self.read_through_alias(var, size);
        } else if self.dice.chance(10) {
            // A word that need be no part, which then costs the buffer its layout.
            let offset = 4 * self.dice.below(size / 4);
            let (place, flags) = self.place_at(&Way { var, offset, terms: Vec::new() }, Scalar::I32);
            self.load_or_store(Op::Load, Type::I32, place, flags);
        }
    }

    /// The bytes up to the end of its last scalar, without the padding after that.
    fn extent(&self, layout: Layout) -> u32 {
        match self.program.layouts[layout] {
            LayoutData::Value(ty) => ty.lanes() * ty.scalar().bytes(),
            LayoutData::Matrix { ty, stride, row_major } => {
                let (count, lanes) = if row_major { (ty.lanes(), ty.columns()) } else { (ty.columns(), ty.lanes()) };
                (count - 1) * stride + lanes * ty.scalar().bytes()
            }
            LayoutData::Array { element, length: Length::Fixed(length), stride } => {
                (length - 1) * stride + self.extent(element)
            }
            LayoutData::Struct { ref members, .. } => {
                members.last().map_or(0, |&(offset, last)| offset + self.extent(last))
            }
            _ => unreachable!("no part has another layout"),
        }
    }

    /// Declares a buffer once more, as an array of words.
    fn read_through_alias(&mut self, principal: Var, size: u32) {
        let element = self.program.layouts.push(LayoutData::Value(Type::I32));
        let words =
            self.program.layouts.push(LayoutData::Array { element, length: Length::Fixed(size / 4), stride: 4 });
        let layout = self.program.layouts.push(LayoutData::Struct { members: [(0, words)].into(), is_block: false });
        let kind = self.program.variables[principal].kind.clone();
        let alias = Variable { layout: Some(layout), alias_of: Some(principal), ..Variable::new(kind) };
        let var = self.program.variables.push(alias);
        self.access_part(Way { var, offset: 0, terms: Vec::new() }, layout, &[Op::Load]);
    }

    /// Writes and reads the invocation's own element of an unbounded array, which follows a header.
    fn own_record(&mut self, packing: Packing) {
        let (header, record) = (self.any_part(packing, MAX_DEPTH), self.any_part(packing, 1));
        let alignment = packing.of_aggregate(record.alignment);
        let (offset, stride) = (header.size.next_multiple_of(alignment), record.size.next_multiple_of(alignment));
        let records =
            self.program.layouts.push(LayoutData::Array { element: record.layout, length: Length::Unbounded, stride });
        let members = [(0, header.layout), (offset, records)].into();
        let var = self.declare_storage_or_pointee((offset + stride * self.invocation.id_limit).next_multiple_of(4));
        self.program.variables[var].layout =
            Some(self.program.layouts.push(LayoutData::Struct { members, is_block: false }));

        let ops = self.dice.pick(&[&[Op::Store][..], &[Op::Load, Op::Store], &[Op::Store, Op::Load]]);
        let terms = vec![(self.own_id(), stride)];
        self.access_part(Way { var, offset, terms }, record.layout, ops);
        if !self.program.variables[var].kind.is_addressed() && self.dice.chance(40) {
            let (place, flags) = self.place_at(&Way { var, offset, terms: Vec::new() }, Scalar::I32);
            let stride = self.build().word(stride);
            let length = self.build_with(flags).access(Op::ArrayLength, Type::I32, place, &[stride]);
            self.keep(length);
        }
    }

    /// A program has the address as a constant, and on a device that is not ours to choose.
    fn declare_storage_or_pointee(&mut self, size: u32) -> Var {
        let has_types = self.palette.iter().all(|&scalar| self.host.addresses(scalar));
        if !self.host.has(Feature::DeviceAddress) || !has_types || self.setting.comparable || self.dice.chance(40) {
            return self.declare_storage(size, 15);
        }
        let buffer = Buffer { address_alignment: Some(1), ..Buffer::new(size) };
        self.program.variables.declare(VariableKind::Storage(buffer))
    }

    fn any_part(&mut self, packing: Packing, depth: u32) -> Part {
        match self.dice.below(10) {
            0..3 if depth < MAX_DEPTH => {
                let (element, length) = (self.any_part(packing, depth + 1), self.dice.range(1..=4));
                let alignment = packing.of_aggregate(element.alignment);
                let stride = element.size.next_multiple_of(alignment);
                let data = LayoutData::Array { element: element.layout, length: Length::Fixed(length), stride };
                Part { layout: self.program.layouts.push(data), size: length * stride, alignment }
            }
            3 if depth < MAX_DEPTH => self.any_struct(packing, depth + 1),
            4 | 5 if self.may_have(Construct::Matrices) => {
                let scalar = self.scalar_where(Scalar::is_float).unwrap_or(Scalar::F32);
                let (lanes, columns, row_major) =
                    (self.dice.range(2..=4), self.dice.range(2..=4), self.dice.chance(40));
                let (count, vector_lanes) = if row_major { (lanes, columns) } else { (columns, lanes) };
                let alignment = packing.of_aggregate(packing.of_vector(Type::new(scalar, vector_lanes)));
                let stride = (vector_lanes * scalar.bytes()).next_multiple_of(alignment);
                let data = LayoutData::Matrix { ty: Type::new(scalar, lanes).with_columns(columns), stride, row_major };
                Part { layout: self.program.layouts.push(data), size: count * stride, alignment }
            }
            _ => {
                let ty = self.numeric_type().with_lanes(self.dice.range(1..=4));
                let layout = self.program.layouts.push(LayoutData::Value(ty));
                Part { layout, size: ty.lanes() * ty.scalar().bytes(), alignment: packing.of_vector(ty) }
            }
        }
    }

    fn any_struct(&mut self, packing: Packing, depth: u32) -> Part {
        let (mut members, mut end, mut alignment) = (Vec::new(), 0u32, packing.of_aggregate(1));
        for _ in 0..self.dice.range(1..=3) {
            let member = self.any_part(packing, depth);
            let offset = end.next_multiple_of(member.alignment);
            members.push((offset, member.layout));
            end = offset + member.size;
            alignment = alignment.max(member.alignment);
        }
        let layout = self.program.layouts.push(LayoutData::Struct { members: members.into(), is_block: false });
        Part { layout, size: end.next_multiple_of(alignment), alignment }
    }

    /// Goes down from `layout` to a scalar or a vector, and does `ops` there. A lone load may take a whole matrix.
    fn access_part(&mut self, mut way: Way, mut layout: Layout, ops: &[Op]) {
        let mut ty = loop {
            match self.program.layouts[layout].clone() {
                LayoutData::Struct { members, .. } => {
                    let (offset, member) = self.dice.pick(&members);
                    way.offset += offset;
                    layout = member;
                }
                LayoutData::Array { element, length: Length::Fixed(length), stride } => {
                    self.step(&mut way, length, stride);
                    layout = element;
                }
                LayoutData::Matrix { ty, stride, row_major } => {
                    let size = ty.scalar().bytes();
                    let [between_columns, between_lanes] = if row_major { [size, stride] } else { [stride, size] };
                    if ops == [Op::Load] && self.dice.chance(60) {
                        return self.load_matrix(&way, ty, [between_columns, between_lanes]);
                    }
                    if row_major {
                        self.step(&mut way, ty.lanes(), between_lanes);
                    }
                    self.step(&mut way, ty.columns(), between_columns);
                    break if row_major { ty.column().element() } else { ty.column() };
                }
                LayoutData::Value(ty) => break ty,
                _ => unreachable!("no part has another layout"),
            }
        };
        if ty.is_vector() && self.dice.chance(30) {
            self.step(&mut way, ty.lanes(), ty.scalar().bytes());
            ty = ty.element();
        }
        for &op in ops {
            let (place, flags) = self.place_at(&way, ty.scalar());
            self.load_or_store(op, ty, place, flags);
        }
    }

    fn load_matrix(&mut self, way: &Way, ty: Type, distances: [u32; 2]) {
        let (place, flags) = self.place_at(way, ty.scalar());
        let distances = distances.map(|distance| self.build().word(distance));
        let matrix = self.build_with(flags).access(Op::LoadMatrix, ty, place, &distances);
        self.use_matrix(matrix);
    }

    /// To one of `count` elements.
    fn step(&mut self, way: &mut Way, count: u32, stride: u32) {
        if count == 1 || self.dice.chance(45) {
            way.offset += stride * self.dice.below(count);
            return;
        }
        let index = match self.program.variables[way.var].kind {
            VariableKind::PushConstants { .. } => self.uniform_index(count, true),
            _ => self.index(count, true),
        };
        way.terms.push((index, stride));
    }

    fn place_at(&mut self, &Way { var, offset, ref terms }: &Way, scalar: Scalar) -> (Place, Flags) {
        let (element, flags) = self.element(var, true);
        let Some((&(mut index, mut stride), inner_terms)) = terms.split_first() else {
            return (Place { element, ..self.build().fixed_place(var, offset) }, flags);
        };
        let unit = scalar.bytes();
        for &(inner, inner_stride) in inner_terms {
            let factors = Inst::factors_imm([stride / unit, inner_stride / unit]);
            index = self.build().push(Op::Position, Type::I32, factors, &[index, inner]);
            stride = unit;
        }
        (Place { access: Access { var, stride: stride as u16, offset }, index, element }, flags)
    }
}
