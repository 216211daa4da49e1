//! The attribute address space, as inputs and outputs of the IR.

use super::cells::{Cell, HoldsCells};
use super::defaults::Stores;
use super::{Outcome, Translator};
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::attribute_set::AttributeSet;
use crate::front::maxwell::encoding::Name;
use crate::ir::{
    Attribute, BuiltIn, Interpolation, Op, Role, Sampling, Shape, Slot, Stage, Type, Value, Var, VariableKind,
};
use smallvec::SmallVec;
use std::ops::Range;

pub const POSITION: Range<u32> = 0x70..0x80;
pub const GENERICS: Range<u32> = 0x80..0x280;
pub const CLIP_DISTANCES: Range<u32> = 0x2c0..0x2e0;
/// Single values between the clip distances and the next array, which no index reaches.
const SYSTEM_VALUES: Range<u32> = 0x2e0..0x300;
const TEXTURE_COORDINATES: Range<u32> = 0x300..0x3a0;
/// Of patch data, as are the next two.
pub const TESS_LEVELS: Range<u32> = 0..0x18;
pub const PATCH_HEAD: Range<u32> = 0x18..0x20;
pub const PATCH_GENERICS: Range<u32> = 0x20..0x200;

/// One of the three sets of attributes that an instruction can name, in either direction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Space {
    pub is_output: bool,
    pub is_patch: bool,
}

impl Space {
    pub const INPUT: Self = Self { is_output: false, is_patch: false };
    pub const OUTPUT: Self = Self { is_output: true, is_patch: false };
}

/// A scalar of a variable.
#[derive(Clone, Copy)]
pub struct Target {
    pub var: Var,
    pub offset: u32,
    pub ty: Type,
    pub per_vertex: bool,
}

#[derive(Default)]
pub struct Interface {
    /// The variable of each generic vector so far, by its space and its address / 16.
    vectors: SmallVec<[(Space, u32, Var); 8]>,
    /// A bit for each location of the inputs, and of the outputs.
    pub locations: [u64; 2],
    /// Likewise a bit for each vector that gets its location at the end.
    pub unplaced: [u64; 2],
    /// By the headers of the programs so far.
    pub listed_outputs: AttributeSet,
    /// The generics that program A of a vertex pair writes, and that are no inputs of program B.
    pub handed_over: Option<AttributeSet>,
    pub stores: Stores,
    /// The values that stand for 1 / w somewhere in the pixel, in order.
    pub inverse_ws: Vec<Value>,
    /// A control shader has stored, or loaded, an output since its last barrier.
    pub has_stored: bool,
    pub has_loaded: bool,
}

fn builtin_at(address: u32, is_patch: bool, stage: Stage) -> Option<(BuiltIn, u32)> {
    let (builtin, start) = match (is_patch, address) {
        (true, ..0x10) => (BuiltIn::TessLevelOuter, 0),
        (true, ..0x18) => (BuiltIn::TessLevelInner, 0x10),
        (true, _) => return None,
        (_, 0x60) => (BuiltIn::PrimitiveId, address),
        (_, 0x64) => (BuiltIn::Layer, address),
        (_, 0x68) => (BuiltIn::ViewportIndex, address),
        (_, 0x6c) => (BuiltIn::PointSize, address),
        (_, 0x70..0x80) => (if stage == Stage::Fragment { BuiltIn::FragCoord } else { BuiltIn::Position }, 0x70),
        (_, 0x2c0..0x2e0) => (BuiltIn::ClipDistance, 0x2c0),
        (_, 0x2e0..0x2e8) => (BuiltIn::PointCoord, 0x2e0),
        (_, 0x2f0..0x2f8) => (BuiltIn::TessCoord, 0x2f0),
        (_, 0x2f8) => (BuiltIn::InstanceIndex, address),
        (_, 0x2fc) => (BuiltIn::VertexIndex, address),
        (_, 0x3a0) => (BuiltIn::ViewportMask, address),
        (_, 0x3fc) => (BuiltIn::FrontFacing, address),
        _ => return None,
    };
    Some((builtin, (address - start) / 4))
}

impl Translator<'_> {
    /// At the start of each program of the stage.
    pub fn begin_interface(&mut self, is_first: bool) {
        if self.stage >= Stage::Fragment {
            return;
        }
        let earlier = self.interface.listed_outputs;
        if !is_first {
            self.interface.handed_over = Some(earlier & AttributeSet::GENERICS & !self.header.listed_inputs());
        }
        self.interface.listed_outputs = earlier | self.header.listed_outputs();
    }

    /// Once all code is translated.
    pub fn finish_interface(&mut self) {
        if self.stage < Stage::Fragment {
            self.add_defaults();
        }
        if self.interface.unplaced != [0; 2] {
            self.place_varyings();
        }
    }

    /// Of the generics, whose addresses say it.
    fn location(&self, address: u32, is_patch: bool) -> Option<u32> {
        if is_patch {
            PATCH_GENERICS.contains(&address).then(|| self.header.first_patch_location.min(32) + address / 16 - 2)
        } else {
            GENERICS.contains(&address).then(|| address / 16 - 8)
        }
    }

    fn takes_free_location(&self, address: u32, space: Space) -> bool {
        if space.is_patch {
            return PATCH_HEAD.contains(&address);
        }
        // Vertex buffers feed only the generics.
        AttributeSet::FIXED_FUNCTION.contains(address) && (space.is_output || self.stage != Stage::Vertex)
    }

    /// `None` if the stage has nothing there, so that a load gives the default and a store is dropped.
    pub fn target(&mut self, address: u32, space: Space) -> Outcome<Option<Target>> {
        if self.stage == Stage::Compute || !address.is_multiple_of(4) {
            return Err(ErrorKind::Attribute(address));
        }
        let has_patches = self.stage == if space.is_output { Stage::TessControl } else { Stage::TessEval };
        let has_space = has_patches || !space.is_patch;
        let location = self.location(address, space.is_patch);
        if has_space && (location.is_some() || self.takes_free_location(address, space)) {
            let per_vertex = !space.is_patch && BuiltIn::Position.is_per_vertex(self.stage, space.is_output);
            let var = self.generic(address, space, location, per_vertex)?;
            return Ok(var.map(|var| Target { var, offset: address / 4 % 4, ty: Type::F32, per_vertex }));
        }
        let is_there = |(builtin, _): &(BuiltIn, u32)| {
            if space.is_output { builtin.row().output_of } else { builtin.row().input_of }.has(self.stage)
        };
        let Some((builtin, offset)) = builtin_at(address, space.is_patch, self.stage).filter(is_there) else {
            self.note_inexact();
            return Ok(None);
        };
        let var = match space.is_output {
            true => self.variables.builtin_output(builtin, self.stage),
            false => self.variables.builtin_input(builtin, self.stage),
        };
        if matches!(builtin, BuiltIn::ClipDistance | BuiltIn::Layer) {
            let declared = self.mask(0x2c, space) | self.mask(0x2d, space) << 4 | 1 << offset;
            match &mut self.variables[var].kind {
                VariableKind::Output(layer) if builtin == BuiltIn::Layer => {
                    layer.viewport_relative = self.header.viewport_relative_layer
                }
                VariableKind::Input(it) | VariableKind::Output(it) => {
                    it.shape.dims.iter_mut().for_each(|length| *length = (declared.ilog2() + 1).max(*length));
                    if builtin == BuiltIn::ClipDistance
                        && self.stage == Stage::Fragment
                        && self.header.per_sample == Some(true)
                    {
                        it.sampling = Sampling::Sample;
                    }
                }
                _ => {}
            }
        }
        Ok(Some(Target {
            var,
            offset,
            ty: builtin.row().ty.element(),
            per_vertex: builtin.is_per_vertex(self.stage, space.is_output),
        }))
    }

    /// Whether the header says that the stage before leaves an input's vector out.
    fn is_unfed(&self, address: u32, space: Space) -> bool {
        match self.header.previous_outputs {
            Some(_) if space.is_output || self.stage == Stage::Vertex => false,
            Some(_) if space.is_patch => address / 4 >= self.header.previous_patch_words,
            Some(outputs) => AttributeSet(outputs).components(address / 16) == 0,
            None => false,
        }
    }

    fn generic(&mut self, address: u32, space: Space, location: Option<u32>, per_vertex: bool) -> Outcome<Option<Var>> {
        let (vector, direction) = (address / 16, usize::from(space.is_output));
        if let Some(&(.., var)) = self.interface.vectors.iter().rfind(|known| (known.0, known.1) == (space, vector)) {
            return Ok(Some(var));
        } else if self.is_unfed(address, space) {
            return Ok(None);
        }
        let mut attribute =
            Attribute { per_vertex, patch: space.is_patch, ..vector_at(location.unwrap_or(0), Type::F32) };
        match location {
            Some(location) if self.interface.locations[direction] >> location & 1 != 0 => {
                return Err(ErrorKind::SharedLocation(location));
            }
            Some(location) => self.interface.locations[direction] |= 1 << location,
            None => {
                attribute.semantic = Some(16 * vector);
                self.interface.unplaced[direction] |= 1 << vector;
            }
        }
        if self.stage == Stage::Fragment {
            (attribute.interpolation, attribute.sampling) = self.qualifiers(vector);
        }
        let var = self.variables.declare(if space.is_output {
            VariableKind::Output(attribute)
        } else {
            VariableKind::Input(attribute)
        });
        self.interface.vectors.push((space, vector, var));
        Ok(Some(var))
    }

    /// Of a fragment shader's input. Where the header says nothing, the first instruction to read it decides.
    fn qualifiers(&self, vector: u32) -> (Interpolation, Sampling) {
        let declared = (0..4).find_map(|component| self.header.interpolation(16 * vector + 4 * component));
        let is_constant = self.inst.spelling(Name::Op) == "CONSTANT";
        let interpolation = declared.unwrap_or(if is_constant { Interpolation::Flat } else { Interpolation::Smooth });
        let sampling = match interpolation {
            Interpolation::Flat => Sampling::Center,
            _ if self.header.per_sample == Some(true) => Sampling::Sample,
            _ if (self.survey.at_centroid & !self.survey.elsewhere) >> vector & 1 != 0 => Sampling::Centroid,
            _ => Sampling::Center,
        };
        (interpolation, sampling)
    }

    /// A bit for each component of a vector that the header declares.
    fn mask(&self, vector: u32, space: Space) -> u32 {
        if space.is_output { self.header.output_mask(vector) } else { self.header.input_mask(vector) }
    }

    /// The addresses that an indexed access can name: the declared ones of the region that `base` is in, as far as the
    /// low bits of `computed` allow. Each comes with the value of `computed` that names it.
    pub fn candidates(&self, computed: Value, base: u32, space: Space) -> Vec<(u32, u32)> {
        let region = match space.is_patch {
            // The constant of `array[i - 1]` lies before the array.
            true if base < PATCH_GENERICS.start => TESS_LEVELS.start..PATCH_GENERICS.end,
            true => PATCH_GENERICS,
            false if self.stage == Stage::Vertex && !space.is_output => GENERICS,
            false if CLIP_DISTANCES.contains(&base) => CLIP_DISTANCES,
            // The register holds the start of the array too, so it may be any.
            false if base < POSITION.start => POSITION.start..TEXTURE_COORDINATES.end,
            false if base < GENERICS.start => POSITION.start..GENERICS.end,
            false if (GENERICS.end..TEXTURE_COORDINATES.end).contains(&base) => GENERICS.end..TEXTURE_COORDINATES.end,
            false => GENERICS,
        };
        let zeros = super::emit::known_bits(&self.func, computed).0;
        let addresses = region.step_by(4).filter(|address| !SYSTEM_VALUES.contains(address));
        let cases = addresses.map(|address| (address.wrapping_sub(base), address));
        cases.filter(|&(case, address)| case & zeros == 0 && self.is_declared(address, space)).collect()
    }

    pub fn is_declared(&self, address: u32, space: Space) -> bool {
        if !space.is_patch {
            return self.mask(address / 16, space) >> (address / 4 % 4) & 1 != 0;
        }
        // Only the control stage's header counts the patch data, and neither says which words are used.
        let is_free = |location| location >= 32 || self.mask(location + 8, Space { is_patch: false, ..space }) == 0;
        let is_varying = PATCH_HEAD.contains(&address) || self.location(address, true).is_some_and(is_free);
        TESS_LEVELS.contains(&address) || is_varying && (!space.is_output || address / 4 < self.header.patch_words())
    }

    /// The cell that `load` gives for the address that `address` is; zero if it is none of the declared ones.
    pub fn load_indexed(
        &mut self,
        address: Value,
        distance: u32,
        space: Space,
        mut load: impl FnMut(&mut Self, u32) -> Outcome<Cell>,
    ) -> Outcome<Cell> {
        let (computed, base) = self.split_constant(address);
        let mut result = Cell::ZERO;
        for (case, address) in self.candidates(computed, base.wrapping_add(distance), space) {
            let (is_named, cell) = (self.int_with(Op::IEq, computed, case), load(self, address)?);
            result = self.choice(is_named, cell, result);
        }
        Ok(result)
    }
}

/// Four components at a location.
pub fn vector_at(location: u32, ty: Type) -> Attribute {
    Attribute::new(Role::Generic(Slot { location, component: 0 }), Shape::of(ty.with_lanes(4)))
}
