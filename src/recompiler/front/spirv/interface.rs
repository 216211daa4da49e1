//! Inputs and outputs: one attribute for each field, at its own location.

use super::decoration::Decorations;
use super::error::{Result, ensure, malformed, unsupported};
use super::limits;
use super::reader::Instruction;
use super::translator::{Meaning, Object, Translator};
use super::types::{Kind, Ty};
use super::variable::PartState;
use crate::ir::{
    Attribute, BuiltIn, BuiltInLength, Capture, Interpolation, Member, Role, Sampling, Scalar, Shape, Slot, Stage, Var,
    VariableKind,
};
use smallvec::SmallVec;
use spirv::{Decoration, StorageClass};

/// A part of a variable's type that is yet to be laid out.
#[derive(Clone, Copy)]
struct Piece {
    ty: Ty,
    field: u32,
    /// Its own decorations over those of all that is around it.
    decorations: Decorations,
    /// Its own `Location` and `Offset`, if it has them.
    starts: Cursor,
    /// Its place in an array of blocks, each of which is captured to the next buffer.
    block: u32,
    /// It follows an aggregate with 64-bit scalars, which takes a multiple of 8 bytes in a capture.
    follows_64_bits: bool,
}

/// Where the next attribute goes.
#[derive(Clone, Copy, Default)]
struct Cursor {
    location: Option<u32>,
    capture_offset: Option<u32>,
}

impl Cursor {
    fn of(decorations: &Decorations) -> Self {
        Self { location: decorations.get(Decoration::Location), capture_offset: decorations.get(Decoration::Offset) }
    }
}

impl Translator<'_> {
    /// Declares what other stages and the host see even if the program never accesses it.
    pub fn declare_interface(&mut self, ids: &[u32]) -> Result<()> {
        for &id in ids {
            let Some(&Object { meaning: Meaning::Variable(offset), .. }) = self.globals.objects.get(id) else {
                return Err(malformed!("%{id} in the interface is not a variable"));
            };
            let class = Instruction::at(self.words, offset as usize)?.word(2)?;
            if class != StorageClass::Input as u32 && class != StorageClass::Output as u32 {
                continue;
            }
            let root = self.root_pointer(id, offset as usize)?.root;
            self.budget.spend(self.roots.parts(root).len())?;
            for part in 0..self.roots.parts(root).len() {
                let PartState::Pending(kind) = &self.roots.parts(root)[part].state else { continue };
                let is_seen =
                    |it: &Attribute| matches!(it.role, Role::Generic(_)) || it.capture.is_some() || it.member.is_some();
                if kind.attribute().is_some_and(is_seen) {
                    self.part_variable(root, part as u32)?;
                }
            }
        }
        Ok(())
    }

    /// Several variables may stand for one built-in.
    pub fn declare_attribute(&mut self, kind: VariableKind) -> Result<Var> {
        let Some(Attribute { role: Role::BuiltIn(builtin), shape, .. }) = kind.attribute() else {
            return self.declare_variable(kind);
        };
        let key = (*builtin, matches!(kind, VariableKind::Output(_)));
        if let Some(&(_, var)) = self.roots.builtins.iter().find(|(known, _)| *known == key) {
            ensure!(self.program.variables[var].kind.extent() == shape.scalars(), "{builtin} has two lengths");
            return Ok(var);
        }
        let var = self.declare_variable(kind)?;
        self.roots.builtins.push((key, var));
        Ok(var)
    }

    /// Adds the parts of an input or output, and says whether its type is an array over vertices.
    pub fn add_attributes(&mut self, id: u32, ty: Ty, is_output: bool) -> Result<bool> {
        let decorations = *self.decorations.of(id);
        let vertex = self.vertex_type(ty, &decorations, is_output)?;
        let ty = vertex.unwrap_or(ty);
        ensure!(self.types[ty].is_data, "an input or output holds something other than numbers");
        limits::INTERFACE_SCALARS.check(self.types[ty].counts.scalars.into())?;
        self.refuse_specialised(self.types[ty].specialised, "the length of an input or output")?;
        let (mut stack, first_part) = (SmallVec::<[_; 4]>::new(), self.roots.part_count());
        stack.push(Piece {
            ty,
            field: 0,
            decorations,
            starts: Cursor::of(&decorations),
            block: 0,
            follows_64_bits: false,
        });
        let mut cursor = Cursor::default();
        while let Some(piece) = stack.pop() {
            cursor.location = piece.starts.location.or(cursor.location);
            cursor.capture_offset = piece.starts.capture_offset.or(cursor.capture_offset);
            let info = self.types[piece.ty];
            if piece.starts.capture_offset.is_none() && (info.has_64_bits || piece.follows_64_bits) {
                cursor.capture_offset = cursor.capture_offset.and_then(|offset| offset.checked_next_multiple_of(8));
            }
            if !info.has_struct {
                let state = self.attribute_part(&piece, &mut cursor, vertex.is_some(), is_output)?;
                self.roots.add_part(piece.field, state);
            } else if info.counts.scalars > 0 {
                self.budget.spend(4 * info.children() as usize)?;
                stack.extend((0..info.children()).rev().map(|index| self.inner_piece(&piece, index)));
            }
        }
        if self.types[ty].has_struct {
            self.keep_together(ty, first_part);
        }
        Ok(vertex.is_some())
    }

    /// Makes the parts from `first_part` on the members of one whole, unless one of them is refused.
    fn keep_together(&mut self, ty: Ty, first_part: usize) {
        if self.roots.parts_mut_from(first_part).iter().any(|part| matches!(part.state, PartState::Refused(_))) {
            return;
        }
        let of = self.interface_layout(ty);
        for (position, part) in (0..).zip(self.roots.parts_mut_from(first_part)) {
            if let PartState::Pending(VariableKind::Input(it) | VariableKind::Output(it)) = &mut part.state {
                it.member = Some(Member { of, position });
            }
        }
    }

    fn inner_piece(&self, outer: &Piece, index: u32) -> Piece {
        match self.types[outer.ty].kind {
            Kind::Struct { id, .. } => {
                let (member, own) =
                    (self.types.members(outer.ty)[index as usize], self.decorations.of_member(id, index));
                let field = outer.field + member.before.fields;
                let before = index.checked_sub(1).map(|before| self.types.members(outer.ty)[before as usize].ty);
                let follows_64_bits = before.is_some_and(|before| self.types[before].has_64_bits);
                let (decorations, starts) = (outer.decorations.with(own), Cursor::of(own));
                Piece { ty: member.ty, field, decorations, starts, block: outer.block, follows_64_bits }
            }
            Kind::Array { element, length, .. } => {
                let mut inner = Piece { ty: element, starts: Cursor::default(), follows_64_bits: false, ..*outer };
                if self.innermost_struct(element).is_some_and(|id| self.decorations.of(id).has(Decoration::Block)) {
                    inner.block = outer.block.saturating_mul(length.unwrap_or(1)).saturating_add(index);
                }
                inner
            }
            _ => *outer,
        }
    }

    /// The id of the struct that a type is, or is an array of.
    pub fn innermost_struct(&self, mut ty: Ty) -> Option<u32> {
        loop {
            match self.types[ty].kind {
                Kind::Array { element, .. } => ty = element,
                Kind::Struct { id, .. } => return Some(id),
                _ => return None,
            }
        }
    }

    /// The type of one vertex, if the variable is an array over vertices.
    fn vertex_type(&self, ty: Ty, decorations: &Decorations, is_output: bool) -> Result<Option<Ty>> {
        // The members of a block agree on these decorations.
        let decorations =
            self.innermost_struct(ty).map_or(*decorations, |id| decorations.with(self.decorations.of_member(id, 0)));
        let stage = self.program.stage;
        let is_arrayed = match (decorations.get(Decoration::BuiltIn), stage) {
            (Some(code), _) => builtin(code).is_ok_and(|builtin| builtin.is_per_vertex(stage, is_output)),
            _ if decorations.has(Decoration::Patch) => false,
            (_, Stage::TessControl) => true,
            (_, Stage::TessEval | Stage::Geometry) => !is_output,
            _ => decorations.has(Decoration::PerVertexKHR),
        };
        match self.types[ty].kind {
            _ if !is_arrayed => Ok(None),
            Kind::Array { element, .. } => Ok(Some(element)),
            _ => Err(malformed!("the variable is not an array over vertices")),
        }
    }

    /// The shape of a type that holds no struct.
    fn shape(&self, mut ty: Ty) -> Shape {
        let mut shape = Shape::of(crate::ir::Type::BOOL);
        loop {
            let length = self.types[ty].children();
            match self.types[ty].kind {
                Kind::Array { element, .. } => {
                    shape.dims.push(length);
                    ty = element;
                }
                Kind::Matrix { column, .. } => {
                    shape.dims.push(length);
                    (ty, shape.matrix) = (column, true);
                }
                Kind::Vector { lane, lanes } => (ty, shape.lanes) = (lane, lanes),
                Kind::Scalar { scalar, signed } => return Shape { scalar, signed, ..shape },
                _ => return shape,
            }
        }
    }

    fn attribute_part(
        &mut self,
        piece: &Piece,
        cursor: &mut Cursor,
        per_vertex: bool,
        is_output: bool,
    ) -> Result<PartState> {
        let (decorations, shape, stage) = (&piece.decorations, self.shape(piece.ty), self.program.stage);
        self.budget.spend(shape.dims.len())?;
        let capture = if is_output && self.declarations.captures { capture(piece, cursor, &shape)? } else { None };
        let mut attribute = if let Some(code) = decorations.get(Decoration::BuiltIn) {
            match builtin_attribute(code, &shape, stage, is_output) {
                Ok(attribute) if attribute.per_vertex == per_vertex => attribute,
                Ok(_) => return Ok(PartState::Refused(malformed!("a block mixes per-vertex built-ins with others"))),
                Err(error) if capture.is_none() => return Ok(PartState::Refused(error)),
                Err(error) => return Err(error),
            }
        } else {
            let location = cursor.location.ok_or_else(|| malformed!("an input or output has no Location"))?;
            cursor.location = Some(location.saturating_add(shape.locations()));
            let slot = Slot { location, component: decorations.get(Decoration::Component).unwrap_or(0) };
            ensure!(
                location < Slot::LOCATIONS && slot.component < 4,
                "location {location}.{} is out of range",
                slot.component
            );
            let patch = decorations.has(Decoration::Patch);
            Attribute { per_vertex, patch, ..Attribute::new(Role::Generic(slot), shape) }
        };
        attribute.relaxed = decorations.has(Decoration::RelaxedPrecision);
        match (stage, is_output, attribute.role) {
            (Stage::Fragment, false, _) => set_interpolation(&mut attribute, decorations),
            (Stage::Fragment, true, _) | (Stage::Vertex, false, _) | (.., Role::BuiltIn(_)) => {}
            // They compute nothing here, but some drivers link stages only if both sides have the same.
            _ => copy_interpolation(&mut attribute, decorations),
        }
        if !is_output {
            return Ok(PartState::Pending(VariableKind::Input(attribute)));
        }
        attribute.capture = capture;
        attribute.invariant = decorations.has(Decoration::Invariant);
        attribute.stream = decorations.get(Decoration::Stream).filter(|_| stage == Stage::Geometry).unwrap_or(0);
        attribute.blend_index = decorations.get(Decoration::Index).unwrap_or(0);
        attribute.viewport_relative = decorations.has(Decoration::ViewportRelativeNV);
        Ok(PartState::Pending(VariableKind::Output(attribute)))
    }
}

fn builtin(code: u32) -> Result<BuiltIn> {
    let source = spirv::BuiltIn::from_u32(code).ok_or_else(|| unsupported!("built-in {code}"))?;
    let known = BuiltIn::ALL.iter().copied().find(|builtin| builtin.row().spirv == Some(source));
    known.ok_or_else(|| unsupported!("built-in {source:?}"))
}

fn builtin_attribute(code: u32, declared: &Shape, stage: Stage, is_output: bool) -> Result<Attribute> {
    let builtin = builtin(code)?;
    let (row, length) = (builtin.row(), declared.vectors());
    let (stages, direction) = if is_output { (row.output_of, "output") } else { (row.input_of, "input") };
    ensure!(stages.has(stage), "{builtin} is no {direction} of the {stage} stage");
    if matches!(row.length, BuiltInLength::UpTo(most) | BuiltInLength::Fixed(most) if length > most) {
        return Err(unsupported!("{builtin} with {length} elements"));
    }
    let attribute = Attribute::builtin(builtin, length, stage, is_output);
    ensure!(
        attribute.shape.vector() == declared.vector() && attribute.shape.dims == declared.dims,
        "{builtin} has the wrong type"
    );
    Ok(attribute)
}

/// A struct's `Offset` covers its fields, one after another.
fn capture(piece: &Piece, cursor: &mut Cursor, shape: &Shape) -> Result<Option<Capture>> {
    let (true, Some(start)) = (piece.decorations.has(Decoration::Offset), cursor.capture_offset) else {
        return Ok(None);
    };
    let size = shape.scalar.bytes().max(1);
    let offset = start.checked_next_multiple_of(size).unwrap_or(start);
    cursor.capture_offset = Some(offset.saturating_add(shape.scalars() * size));
    match (piece.decorations.get(Decoration::XfbBuffer), piece.decorations.get(Decoration::XfbStride)) {
        (Some(buffer), Some(stride)) => {
            Ok(Some(Capture { buffer: buffer.saturating_add(piece.block), stride, offset }))
        }
        (None, _) => Ok(None),
        (_, None) => Err(malformed!("a captured output has no XfbStride")),
    }
}

fn set_interpolation(input: &mut Attribute, decorations: &Decorations) {
    let is_generic = matches!(input.role, Role::Generic(_));
    let is_distance = matches!(input.role, Role::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance));
    let is_weight = matches!(input.role, Role::BuiltIn(BuiltIn::BaryCoord | BuiltIn::BaryCoordNoPerspective));
    if input.per_vertex || !(is_generic || is_distance || is_weight) {
        return;
    }
    copy_interpolation(input, decorations);
    if !matches!(input.shape.scalar, Scalar::F16 | Scalar::F32) {
        input.interpolation = Interpolation::Flat;
    }
}

fn copy_interpolation(attribute: &mut Attribute, decorations: &Decorations) {
    if decorations.has(Decoration::Flat) {
        attribute.interpolation = Interpolation::Flat;
    } else if decorations.has(Decoration::NoPerspective) {
        attribute.interpolation = Interpolation::NoPerspective;
    }
    if decorations.has(Decoration::Sample) {
        attribute.sampling = Sampling::Sample;
    } else if decorations.has(Decoration::Centroid) {
        attribute.sampling = Sampling::Centroid;
    }
}
