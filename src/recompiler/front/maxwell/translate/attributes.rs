//! Attribute loads and stores, patch data, and a geometry shader's output.

use super::cells::{Cell, Cells, HoldsCells};
use super::interface::{GENERICS, PATCH_GENERICS, POSITION, Space};
use super::operands::RZ;
use super::{Outcome, Translator};
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::{Mnemonic, Name};
use crate::ir::{BuiltIn, MemoryClasses, Op, OutputTopology, Place, Scope, Stage, Type, Value};
use std::ops::Range;

const TESS_COORD: Range<u32> = 0x2f0..0x2f8;
const INSTANCE_ID: u32 = 0x2f8;

fn is_whole_vector(address: u32, space: Space) -> bool {
    address.is_multiple_of(16)
        && if space.is_patch { PATCH_GENERICS } else { POSITION.start..GENERICS.end }.contains(&address)
}

impl Translator<'_> {
    /// The address, if it is known now, and else the value that gives it.
    pub fn attribute_address(&mut self) -> Result<u32, Value> {
        if self.get(Name::A) == RZ {
            return Ok(self.get(Name::Offset));
        }
        let address = self.address();
        self.known(address).ok_or(address)
    }

    pub fn ald(&mut self) -> Outcome {
        if self.stage >= Stage::Fragment {
            return Err(ErrorKind::Illegal("only the stages before the rasterizer load attributes"));
        }
        let space = Space { is_output: self.is(Name::Output), is_patch: self.is(Name::Patch) };
        let (address, mut vertex, mut cells) = (self.attribute_address(), None, Cells::new());
        if let Ok(address) = address
            && self.get(Name::Size) == 3
            && is_whole_vector(address, space)
            && self.interface.handed_over.is_none_or(|set| set.components(address / 16) == 0)
        {
            let vector = self.load_attribute(address, space, 4, &mut vertex)?;
            cells.extend(self.unchecked().lanes(vector).into_iter().map(|lane| self.cell(lane)));
            self.set_cells(&cells);
            return Ok(());
        }
        for distance in (0..self.get(Name::Size) + 1).map(|word| 4 * word) {
            let mut load = |this: &mut Self, address| {
                this.load_attribute(address, space, 1, &mut vertex).map(|value| this.cell(value))
            };
            cells.push(match address {
                Ok(address) => load(self, address.wrapping_add(distance))?,
                Err(address) => self.load_indexed(address, distance, space, load)?,
            });
        }
        self.set_cells(&cells);
        Ok(())
    }

    fn load_attribute(
        &mut self,
        address: u32,
        mut space: Space,
        lanes: u32,
        vertex: &mut Option<Value>,
    ) -> Outcome<Value> {
        // The hardware keeps the coordinate among the outputs. A control shader's only patch data is its own.
        space.is_output &= space.is_patch || !TESS_COORD.contains(&address);
        space.is_output |= space.is_patch && self.stage == Stage::TessControl;
        space.is_output |= self.interface.handed_over.is_some_and(|set| set.contains(address));
        let Some(target) = self.target(address, space)? else {
            return Ok(self.default_value(address, space, Type::F32.with_lanes(lanes)));
        };
        if space == Space::OUTPUT {
            self.note_output_load(address, lanes);
        }
        let element = target.per_vertex.then(|| *vertex.get_or_insert_with(|| self.vertex(space)));
        let mut builder = self.unchecked();
        let place = Place { element, ..builder.fixed_place(target.var, target.offset) };
        let mut value = builder.load(target.ty.with_lanes(lanes), place);
        if address == INSTANCE_ID && !space.is_patch {
            let first = self.builtin(BuiltIn::BaseInstance, 0);
            value = self.int(Op::ISub, value, first);
        }
        Ok(if space.is_patch { value } else { self.unscaled_attribute(address, value) })
    }

    /// An input's vertex is what ISBERD gave. An output's is the lane of the invocation that writes it.
    fn vertex(&mut self, space: Space) -> Value {
        let vertex = self.integer(Name::C);
        if space.is_output {
            let (lane, invocation) = (self.lane(), self.invocation_id());
            let first_lane = self.int(Op::ISub, lane, invocation);
            let vertex = self.int(Op::ISub, vertex, first_lane);
            self.int_with(Op::UMin, vertex, self.header.modes.output_vertices - 1)
        } else if self.known(vertex) == Some(0) {
            vertex
        } else {
            let count = self.builtin(BuiltIn::InputVertices, 0);
            let last = self.int_with(Op::ISub, count, 1);
            self.int(Op::UMin, vertex, last)
        }
    }

    pub fn ast(&mut self) -> Outcome {
        if self.stage >= Stage::Fragment {
            return Err(ErrorKind::Illegal("only the stages before the rasterizer store attributes"));
        }
        let (space, words) = (Space { is_output: true, is_patch: self.is(Name::Patch) }, 0..=self.get(Name::Size));
        let address = match self.attribute_address() {
            Ok(address) if self.get(Name::Size) == 3 && is_whole_vector(address, space) => {
                return self.store_attribute(address, space, 0..4, true);
            }
            Ok(address) => {
                return words.into_iter().try_for_each(|word| {
                    self.store_attribute(address.wrapping_add(4 * word), space, word..word + 1, true)
                });
            }
            Err(address) => address,
        };
        let (computed, base) = self.split_constant(address);
        let (cases, addresses): (_, Vec<_>) = self.candidates(computed, base, space).into_iter().unzip();
        let store = |this: &mut Self, position: usize| {
            for word in words.clone() {
                if this.is_declared(addresses[position] + 4 * word, space) {
                    this.store_attribute(addresses[position] + 4 * word, space, word..word + 1, false)?;
                }
            }
            Ok(Cells::new())
        };
        self.switch(computed, cases, store).map(drop)
    }

    fn store_attribute(&mut self, address: u32, space: Space, words: Range<u32>, is_direct: bool) -> Outcome {
        let Some(target) = self.target(address, space)? else { return Ok(()) };
        if !space.is_patch {
            self.note_store(address, words.end - words.start, is_direct);
        }
        let first = self.get(Name::Data);
        let value = self.registers_as_vector(first + words.start..first + words.end, target.ty);
        let value = if space.is_patch { value } else { self.scaled_attribute(address, value) };
        let element = target.per_vertex.then(|| self.invocation_id());
        let mut builder = self.unchecked();
        let place = Place { element, ..builder.fixed_place(target.var, target.offset) };
        builder.store(place, value);
        Ok(())
    }

    /// Attributes have no other addresses than their own.
    pub fn al2p(&mut self) {
        let address = self.address();
        self.set_predicate_cell(Name::PredDest, Cell::TRUE);
        self.set_dest(address);
    }

    /// The system registers say that the primitive is the first of its warp, so a vertex's handle can be its index.
    /// The host has nothing like the rest of the stage's buffer.
    pub fn isberd(&mut self) {
        if [Name::Output, Name::Mode, Name::Indexed, Name::Size].into_iter().any(|name| self.is(name)) {
            self.note_inexact();
        }
        let index = self.source(Name::A);
        self.set_cells(&[index]);
    }

    pub fn out(&mut self) -> Outcome {
        self.require_stage(Stage::Geometry, "only a geometry shader emits vertices")?;
        if self.header.is_pass_through() {
            self.set_cells(&[Cell::ZERO]);
            return Ok(());
        }
        let (stream, actions) = (self.integer(Name::B), self.get(Name::Op));
        if actions & 1 != 0 {
            self.note_emitted_vertex();
        }
        let stream = self.int_with(Op::And, stream, 3);
        let emit = |this: &mut Self, stream: usize| {
            for (_, op) in
                [(1, Op::EmitVertex), (2, Op::EndPrimitive)].into_iter().filter(|(bit, _)| actions & bit != 0)
            {
                this.checked().push(op, Type::VOID, stream as u64, &[]);
            }
            Ok(Cells::new())
        };
        match (self.known(stream), self.header.modes.output_topology == OutputTopology::Points) {
            (Some(1..), false) => return Err(ErrorKind::Illegal("only points go to other streams than 0")),
            (Some(stream), _) => emit(self, stream as usize)?,
            (None, has_streams) => self.switch(stream, (0..if has_streams { 4 } else { 1 }).collect(), emit)?,
        };
        // The handle of the next vertex, which only AST and OUT take.
        self.set_cells(&[Cell::ZERO]);
        Ok(())
    }

    pub fn patch_barrier(&mut self) {
        self.barrier(Op::Barrier, Scope::Workgroup, Scope::Subgroup, MemoryClasses::empty());
        (self.interface.has_stored, self.interface.has_loaded) = (false, false);
    }

    pub fn shares_outputs(&self) -> bool {
        self.stage == Stage::TessControl && self.survey.reads_outputs
    }

    /// A patch's invocations run in step, so guest compilers drop `barrier()`. It is put back between stores and loads of
    /// outputs, wherever all invocations are sure to get.
    #[inline]
    pub fn order_outputs(&mut self) {
        if !self.shares_outputs() {
            return;
        }
        let (loads, stores) =
            (self.inst.mnemonic() == Mnemonic::Ald && self.is(Name::Output), self.inst.mnemonic() == Mnemonic::Ast);
        if self.is_uniform && (loads && self.interface.has_stored || stores && self.interface.has_loaded) {
            self.patch_barrier();
        }
        self.interface.has_loaded |= loads;
        self.interface.has_stored |= stores;
    }

    pub fn order_outputs_before_parting(&mut self) {
        if self.shares_outputs() && self.is_uniform && (self.interface.has_stored || self.interface.has_loaded) {
            self.patch_barrier();
        }
    }
}
