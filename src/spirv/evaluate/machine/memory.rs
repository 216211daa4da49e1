//! Loads, stores and atomics.

mod order;

use super::{Machine, Result};
use crate::evaluate::code::{BindingKind, Code, Handle, ImageType, NULL, Place, Reg, Space};
use crate::evaluate::number::Number;
use crate::evaluate::ranges::Operation;
use crate::evaluate::scalar::Function;
use crate::machine::{Buffer, Cell, Image, Reason, Resources, State, Stop, Touch, Undefined};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A pointer that an index took out of its array. Only using it is a fault.
pub(super) const PAST_THE_END: Cell = Cell::new(u64::MAX, State::Poison);

pub(super) fn element(base: Cell, offset: u64, index: Cell, width: u8, length: u32, stride: u64) -> Cell {
    if !base.is_known() {
        base
    } else if !index.is_known() {
        index
    } else if (0..length.into()).contains(&Number::plain(width).signed(index.bits())) {
        Cell::known(base.bits().wrapping_add(offset).wrapping_add(index.bits() * stride))
    } else {
        PAST_THE_END
    }
}

pub(super) fn bind(code: &Code, resources: &Resources) -> Result<Vec<Range<usize>>> {
    let stage = code.modes.stage;
    let bound = code.bindings.iter().map(|binding| match (binding.kind, &binding.label) {
        (BindingKind::Uniform | BindingKind::Storage, Some(label)) => Ok(resources.find_buffers(stage, label)),
        (BindingKind::Image(declared), Some(label)) => {
            let images = resources.find_images(stage, label);
            resources.images[images.clone()].iter().try_for_each(|image| check_format(image, declared, label))?;
            Ok(images)
        }
        _ => Ok(0..0),
    });
    bound.collect()
}

fn check_format(image: &Image, declared: ImageType, label: &str) -> Result {
    let detail = match image.format() {
        Some(format) if declared.format != spirv::ImageFormat::Unknown && format.spirv() != declared.format => {
            format!("`{label}` is {format}, not {:?}", declared.format)
        }
        _ if declared.is_wide && !image.is_wide() => format!("`{label}` needs the format r64i or r64ui"),
        Some(format) if image.is_wide() && !declared.is_wide => format!("`{label}` is {format}, but is read as words"),
        _ => return Ok(()),
    };
    Err(Stop::new(Reason::BadInputs, detail))
}

/// Which lanes touched each shared register, other than by atomics, since the last barrier. Lockstep would otherwise
/// hide a missing one.
#[derive(Default)]
pub(super) struct Races {
    touches: FxHashMap<Reg, Touches>,
    barriers: u32,
}

#[derive(Default)]
struct Touches {
    readers: Touchers,
    writers: Touchers,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Touchers {
    #[default]
    Nobody,
    One(usize),
    Several,
}

impl Touchers {
    fn has_other_than(self, lane: usize) -> bool {
        self != Self::Nobody && self != Self::One(lane)
    }

    fn add(&mut self, lane: usize) {
        *self = if self.has_other_than(lane) { Self::Several } else { Self::One(lane) };
    }
}

impl Races {
    pub fn barrier(&mut self) {
        self.touches.clear();
        self.barriers += 1;
    }

    /// Whether the value that it reads depends on the order of lanes.
    fn read(&mut self, register: Reg, lane: usize) -> bool {
        let touches = self.touches.entry(register).or_default();
        touches.readers.add(lane);
        matches!(touches.writers, Touchers::One(writer) if writer != lane)
    }

    /// Whether another lane may have seen or set the register.
    fn write(&mut self, register: Reg, lane: usize) -> bool {
        let touches = self.touches.entry(register).or_default();
        touches.writers.add(lane);
        touches.readers.has_other_than(lane) || touches.writers.has_other_than(lane)
    }
}

impl Machine<'_> {
    /// Whether `robustBufferAccess2` catches a load or a store.
    fn misses_robust_buffer(&mut self, place: Place, lane: usize) -> Result<bool> {
        if !self.resources.has_robust_buffers || place.space != Space::Descriptor {
            return Ok(false);
        }
        let (handle, byte) = self.byte_at(place, lane)?;
        Ok(self.binding_kind(handle)? == BindingKind::Storage && byte >= self.buffer(handle)?.size().into())
    }

    pub(super) fn load(&mut self, place: Place, lane: usize) -> Result<Cell> {
        if self.misses_robust_buffer(place, lane)? {
            return Ok(Cell::known(0));
        }
        let cell = self.read(place, lane)?;
        let cell = self.touch_place(place, lane, Touch::Load)?.result(cell);
        let is_racy = place.space == Space::Shared && self.races.read(self.register_at(place, lane)?, lane);
        Ok(if is_racy { Cell::POISON } else { cell })
    }

    pub(super) fn store(&mut self, place: Place, lane: usize, cell: Cell) -> Result {
        if place.space == Space::Shared
            && self.races.write(self.register_at(place, lane)?, lane)
            && self.read(place, lane)? != cell
        {
            return Err(Stop::undefined(Undefined::DataRace, format!("no barrier comes before lane {lane}'s store")));
        }
        if place.space.is_buffer() && self.lanes[lane].is_helper || self.misses_robust_buffer(place, lane)? {
            return Ok(());
        }
        let doubt = self.touch_place(place, lane, Touch::Store([cell; 4]))?;
        self.write(place, lane, doubt.contents(cell))
    }

    /// Unlike a plain load, it races with nothing.
    pub(super) fn atomic_load(&mut self, place: Place, lane: usize) -> Result<Cell> {
        if self.lanes[lane].is_helper {
            return Ok(self.result_of_helper());
        }
        let cell = self.read(place, lane)?;
        Ok(self.touch_place(place, lane, Touch::Load)?.result(cell))
    }

    /// Gives the old value.
    pub(super) fn atomic(
        &mut self,
        place: Place,
        lane: usize,
        op: spirv::Op,
        function: Option<Function>,
        number: Number,
        args: [Reg; 2],
    ) -> Result<Cell> {
        if self.lanes[lane].is_helper {
            return Ok(self.result_of_helper());
        }
        let (old, [operand, comparator]) = (self.read(place, lane)?, args.map(|arg| self.get(arg, lane)));
        // An exchange that does not happen takes nothing from its operand, not even poison.
        let differs = old.is_known() && comparator.is_known() && old.bits() != comparator.bits();
        let operand = if op == spirv::Op::AtomicCompareExchange && differs { old } else { operand };
        let cells = [old, operand, comparator, Cell::known(0)];
        self.write(place, lane, function.map_or(operand, |function| self.apply(function, number, number, cells)))?;
        Ok(old)
    }

    pub(super) fn bound_atomic(&mut self, place: Place, lane: usize, operation: &Operation) -> Result<Cell> {
        if self.lanes[lane].is_helper {
            return Ok(self.result_of_helper());
        }
        let old = self.read(place, lane)?;
        let new = self.operate(operation, &[old, self.get(operation.args[0], lane)]);
        self.write(place, lane, new)?;
        Ok(old)
    }

    /// Moves a pointer by so many registers or bytes.
    pub(super) fn advance(&self, base: Cell, space: Space, distance: i64) -> Cell {
        let (from, to) = (base.bits(), base.bits().wrapping_add_signed(distance));
        let stays_within = match space {
            Space::Lane | Space::Shared => {
                let variables = &self.code.variables;
                let variable = variables.get(variables.partition_point(|it| u64::from(it.end) <= from));
                variable.is_some_and(|it| (u64::from(it.start)..u64::from(it.end)).contains(&to))
            }
            Space::Descriptor if distance.unsigned_abs() >= Handle::ELEMENT_STRIDE => {
                Handle(from).binding() == Handle(to).binding()
            }
            Space::Descriptor => from / Handle::ELEMENT_STRIDE == to / Handle::ELEMENT_STRIDE,
            Space::Texel => distance == 0,
            Space::Physical => true,
        };
        if stays_within { Cell::known(to) } else { PAST_THE_END }
    }

    pub(super) fn array_length(&mut self, pointer: Reg, lane: usize, offset: u32, stride: u32) -> Result<Cell> {
        let handle = Handle(self.defined(pointer, lane, "buffer")?);
        Ok(Cell::word(self.buffer(handle)?.size().saturating_sub(offset) / stride))
    }

    pub(super) fn require_uniform(&self, pointer: Reg, active: &[usize]) -> Result {
        let handles = active.iter().map(|&lane| self.get(pointer, lane)).filter(|cell| cell.is_known());
        let mut elements = handles.map(|cell| cell.bits() / Handle::ELEMENT_STRIDE);
        match elements.next() {
            Some(first) if elements.any(|element| element != first) => {
                Err(Stop::undefined(Undefined::NotUniform, "lanes use different descriptors without NonUniform"))
            }
            _ => Ok(()),
        }
    }

    fn read(&mut self, place: Place, lane: usize) -> Result<Cell> {
        match place.space {
            _ if self.is_unsettled(place, lane)? => Ok(Cell::UNSPECIFIED),
            Space::Lane => Ok(self.get(self.register_at(place, lane)?, lane)),
            Space::Shared => Ok(self.get(self.register_at(place, lane)?, 0)),
            Space::Texel => {
                self.texel_at(place, lane).map(|(image, texel)| self.resources.images[image].load(texel)[0])
            }
            Space::Physical => {
                let (buffer, byte) = self.resolve(place, lane)?;
                let buffer = &self.resources.buffers[buffer];
                buffer.load(byte, place.width.into()).ok_or_else(|| past_the_end(lane, byte, buffer.size()))
            }
            Space::Descriptor => {
                let (handle, byte) = self.byte_at(place, lane)?;
                let buffer = self.buffer(handle)?;
                let (cell, size) = (buffer.load(byte, place.width.into()), buffer.size());
                let in_padding = self.code.bindings[handle.binding()].kind == BindingKind::Uniform
                    && byte + u64::from(place.width / 8) <= u64::from(size).next_multiple_of(16);
                cell.or(in_padding.then_some(Cell::UNDEFINED)).ok_or_else(|| past_the_end(lane, byte, size))
            }
        }
    }

    /// Whether a device may have anything there: see [`Latitude`](crate::machine::Latitude).
    fn is_unsettled(&self, place: Place, lane: usize) -> Result<bool> {
        Ok(match (self.group.latitude(), place.space) {
            (Some(latitude), Space::Texel) => latitude.unsettled_images.contains(&self.texel_at(place, lane)?.0),
            (Some(latitude), Space::Descriptor) => {
                let (handle, _) = self.byte_at(place, lane)?;
                self.binding_kind(handle)? == BindingKind::Storage
                    && latitude.unsettled_buffers.contains(&self.resource(handle)?)
            }
            (Some(latitude), Space::Physical) => latitude.unsettled_buffers.contains(&self.resolve(place, lane)?.0),
            _ => false,
        })
    }

    fn write(&mut self, place: Place, lane: usize, cell: Cell) -> Result {
        match place.space {
            Space::Lane => self.set(self.register_at(place, lane)?, lane, cell),
            Space::Shared => self.set(self.register_at(place, lane)?, 0, cell),
            Space::Texel => {
                let (image, texel) = self.texel_at(place, lane)?;
                let [_, green, blue, alpha] = self.resources.images[image].load(texel);
                self.resources.images[image].store(texel, [cell, green, blue, alpha]);
            }
            Space::Physical => {
                let (buffer, byte) = self.resolve(place, lane)?;
                let buffer = &mut self.resources.buffers[buffer];
                buffer.store(byte, place.width.into(), cell).ok_or_else(|| past_the_end(lane, byte, buffer.size()))?;
            }
            Space::Descriptor => {
                let (handle, byte) = self.byte_at(place, lane)?;
                let buffer = self.buffer(handle)?;
                buffer.store(byte, place.width.into(), cell).ok_or_else(|| past_the_end(lane, byte, buffer.size()))?;
            }
        }
        Ok(())
    }

    fn register_at(&self, place: Place, lane: usize) -> Result<Reg> {
        let register = self.logical_pointer(place, lane)?.saturating_add(place.offset.into());
        Reg::try_from(register).ok().filter(|&register| register < self.code.registers).ok_or_else(wild_pointer)
    }

    fn byte_at(&self, place: Place, lane: usize) -> Result<(Handle, u64)> {
        let handle = Handle(self.logical_pointer(place, lane)?);
        Ok((handle, handle.byte() + u64::from(place.offset)))
    }

    fn logical_pointer(&self, place: Place, lane: usize) -> Result<u64> {
        match self.defined(place.pointer, lane, "address")? {
            NULL.. => Err(Stop::undefined(Undefined::OutOfRange, format!("lane {lane}'s pointer is null"))),
            pointer => Ok(pointer),
        }
    }

    /// The index of the buffer that holds a device address, and the byte in it.
    fn resolve(&self, place: Place, lane: usize) -> Result<(usize, u64)> {
        let address = self.defined(place.pointer, lane, "address")?.wrapping_add(place.offset.into());
        let fault =
            |what| Stop::undefined(Undefined::OutOfRange, format!("lane {lane}'s address {address:#x} is {what}"));
        let found = self.resources.buffer_at(self.code.modes.stage, address).ok_or_else(|| fault("in no buffer"))?;
        if address.is_multiple_of(u64::from(place.width / 8)) { Ok(found) } else { Err(fault("not aligned")) }
    }

    fn texel_at(&self, place: Place, lane: usize) -> Result<(usize, usize)> {
        let pointer = self.defined(place.pointer, lane, "texel")?;
        let (image, texel) = ((pointer >> 32) as usize, pointer as u32 as usize);
        let exists = self.resources.images.get(image).is_some_and(|image| texel < image.texels().len());
        exists.then_some((image, texel)).ok_or_else(wild_pointer)
    }

    fn buffer(&mut self, handle: Handle) -> Result<&mut Buffer> {
        match self.binding_kind(handle)? {
            BindingKind::PushConstants => Ok(&mut self.resources.push_constants),
            BindingKind::Uniform | BindingKind::Storage => {
                self.resource(handle).map(|at| &mut self.resources.buffers[at])
            }
            _ => Err(wild_pointer()),
        }
    }

    pub(super) fn binding_kind(&self, handle: Handle) -> Result<BindingKind> {
        self.code.bindings.get(handle.binding()).map(|binding| binding.kind).ok_or_else(wild_pointer)
    }

    /// The index of the buffer or image that a handle of a known binding names.
    pub(super) fn resource(&self, handle: Handle) -> Result<usize> {
        let (bound, element) = (&self.bound[handle.binding()], handle.element());
        bound.clone().nth(element as usize).ok_or_else(|| match &self.code.bindings[handle.binding()].label {
            None => Stop::new(Reason::BadInputs, "nothing is bound at the variable's set and binding"),
            Some(label) if bound.is_empty() => Stop::new(Reason::BadInputs, format!("the inputs lack `{label}`")),
            Some(label) => Stop::undefined(Undefined::OutOfRange, format!("`{label}` has no element {element}")),
        })
    }
}

fn past_the_end(lane: usize, byte: u64, size: u32) -> Stop {
    Stop::undefined(Undefined::OutOfRange, format!("lane {lane} accesses byte {byte} of a buffer of {size}"))
}

pub(super) fn wild_pointer() -> Stop {
    Stop::new(Reason::Malformed, "a pointer does not fit its type")
}
