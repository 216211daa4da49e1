//! Buffers, shared memory and images.

use super::registers::{out_of_range, swizzled};
use super::{Lane, Machine, decided, not_modelled};
use crate::language::textual::float::{OPEN, SINGLE, Vector, word};
use crate::language::textual::texture::Target;
use shadewright_recompiler::front::assembly::Resource;
use shadewright_recompiler::front::tgsi::syntax::Opcode::{self, *};
use shadewright_recompiler::front::tgsi::syntax::{File, Instruction, MemoryKind, Operand};
use shadewright_spirv::machine::{Cell, Dim, Stop, TexelAddress};

/// The text does not say how much there is.
const SHARED_BYTES: u32 = 1 << 14;

/// A resource. Buffers and images go by their indices in the run's resources.
#[derive(Clone, Copy)]
enum Memory {
    Buffer(usize),
    /// A buffer, and which of its words an operand names.
    Counter(usize, u32),
    Shared,
    Image(usize, Target),
}

/// What an atomic leaves in memory. `None` if it is open.
fn combined(opcode: Opcode, old: Cell, operand: Cell, replacement: Cell) -> Option<Cell> {
    match opcode {
        Atomxchg => return Some(operand),
        Atomfadd => return Some(SINGLE.rounded(SINGLE.value(old)? + SINGLE.value(operand)?)),
        _ => {}
    }
    let (a, b) = (word(old)?, word(operand)?);
    Some(Cell::word(match opcode {
        Atomcas => return Some(if a == b { replacement } else { old }),
        Atomuadd => a.wrapping_add(b),
        Atomand => a & b,
        Atomor => a | b,
        Atomxor => a ^ b,
        Atomumin => a.min(b),
        Atomumax => a.max(b),
        Atomimin => (a as i32).min(b as i32) as u32,
        Atomimax => (a as i32).max(b as i32) as u32,
        AtomincWrap if a < b => a + 1,
        AtomincWrap => 0,
        // Where it wraps, Gallium's documentation gives 0, and the OpenGL extension that it serves gives the operand.
        AtomdecWrap if a > 0 && a < b => a - 1,
        _ => return None,
    }))
}

impl Machine<'_> {
    fn memory(&self, lane: &Lane, operand: &Operand) -> Result<Memory, Stop> {
        let (slot, declaration) = self.declared(lane, operand)?;
        match (operand.file, declaration.target) {
            (File::Buffer, _) => self.bindings.find(self.resources, Resource::Buffer(slot)).map(Memory::Buffer),
            (File::HwAtomic, _) => {
                let buffer = Resource::Counters(self.dimension(lane, operand)?.unwrap_or(0));
                Ok(Memory::Counter(self.bindings.find(self.resources, buffer)?, slot))
            }
            (File::Memory, _) if declaration.memory == MemoryKind::Shared => Ok(Memory::Shared),
            (File::Image, Some(target)) => Ok(Memory::Image(
                self.bindings.find(self.resources, Resource::Image(slot))?,
                Target::named(target.name()),
            )),
            (other, _) => Err(not_modelled(&format!("memory in {}", other.name()))),
        }
    }

    fn texel(&self, image: usize, target: Target, address: Vector) -> Result<usize, Stop> {
        let coordinate = address[..target.coordinates().min(3)].iter().map(|&cell| decided(word(cell)));
        let coordinate = coordinate.collect::<Result<Vec<_>, _>>()?;
        let sample = if target.is_multisampled { decided(word(address[3]))? } else { 0 };
        let address = TexelAddress::new(target.dim, target.is_array, &coordinate, 0, sample);
        self.resources.images[image].locate(address).ok_or_else(|| out_of_range("an image"))
    }

    /// The first byte of a channel's word.
    fn byte(&self, memory: Memory, address: Vector, channel: usize) -> Result<u32, Stop> {
        let size = match memory {
            Memory::Counter(_, counter) if word(address[0]) == Some(0) && channel == 0 => return Ok(4 * counter),
            Memory::Counter(..) => return Err(not_modelled("an offset from a counter")),
            Memory::Buffer(buffer) => self.resources.buffers[buffer].size(),
            _ => SHARED_BYTES,
        };
        let byte = decided(word(address[0]))?.checked_add(4 * channel as u32);
        byte.filter(|&byte| byte < size && byte.is_multiple_of(4))
            .ok_or_else(|| out_of_range("the words of its memory"))
    }

    fn load(&self, memory: Memory, address: Vector, channel: usize) -> Result<Cell, Stop> {
        Ok(match memory {
            Memory::Image(image, target) => {
                self.resources.images[image].load(self.texel(image, target, address)?)[channel]
            }
            Memory::Shared => self.shared.get(&self.byte(memory, address, channel)?).copied().unwrap_or_default(),
            Memory::Buffer(buffer) | Memory::Counter(buffer, _) => {
                self.resources.buffers[buffer].load(self.byte(memory, address, channel)?.into(), 32).unwrap_or_default()
            }
        })
    }

    /// A texel is stored whole, so the channels that `mask` leaves out become open.
    fn put(&mut self, memory: Memory, address: Vector, mask: u8, value: Vector) -> Result<(), Stop> {
        let is_written = |channel: &usize| mask >> channel & 1 == 1;
        if let Memory::Image(image, target) = memory {
            let texel = self.texel(image, target, address)?;
            let value = std::array::from_fn(|channel| if is_written(&channel) { value[channel] } else { OPEN });
            self.resources.images[image].store(texel, value);
            return Ok(());
        }
        for channel in (0..4).filter(is_written) {
            let byte = self.byte(memory, address, channel)?;
            if let Memory::Buffer(buffer) | Memory::Counter(buffer, _) = memory {
                let stored = self.resources.buffers[buffer].store(byte.into(), 32, value[channel]);
                stored.ok_or_else(|| out_of_range("a buffer"))?;
            } else {
                self.shared.insert(byte, value[channel]);
            }
        }
        Ok(())
    }

    pub(super) fn store(&mut self, lane: &Lane, inst: &Instruction) -> Result<(), Stop> {
        if self.is_helper(lane) {
            return Ok(());
        }
        let (resource, [address, value, ..]) = (&self.shader.destinations(inst)[0], self.sources(lane, inst)?);
        self.put(self.memory(lane, resource)?, address, resource.mask, value)
    }

    /// A query, a load or an atomic.
    pub(super) fn access(&mut self, lane: &Lane, inst: &Instruction) -> Result<Vector, Stop> {
        let resource = &self.shader.sources(inst)[0];
        let (memory, [_, address, operand, replacement]) = (self.memory(lane, resource)?, self.sources(lane, inst)?);
        let mut result = [OPEN; 4];
        match inst.opcode {
            Resq => result = self.measure(memory),
            Load => {
                let mask = self.shader.destinations(inst)[0].mask;
                for written in (0..4).filter(|channel| mask >> channel & 1 == 1) {
                    let channel = usize::from(resource.swizzle[written]);
                    result[channel] = self.load(memory, address, channel)?;
                }
                result = swizzled(result, resource);
            }
            _ if self.is_helper(lane) => {}
            opcode => {
                let old = self.load(memory, address, 0)?;
                self.put(memory, address, 1, [combined(opcode, old, operand[0], replacement[0]).unwrap_or(OPEN); 4])?;
                // Gallium's documentation has this one give the new value, and every host gives the old.
                result[0] = if opcode == AtomincWrap { OPEN } else { old };
            }
        }
        Ok(result)
    }

    fn measure(&self, memory: Memory) -> Vector {
        match memory {
            Memory::Buffer(buffer) => [Cell::word(self.resources.buffers[buffer].size()), OPEN, OPEN, OPEN],
            Memory::Shared | Memory::Counter(..) => [OPEN; 4],
            Memory::Image(image, target) => {
                let mut sizes = self.image_size(image, target, 0);
                if target.is_multisampled {
                    sizes[3] = Cell::word(self.resources.images[image].samples());
                }
                sizes
            }
        }
    }

    /// The channels that hold no size are open.
    pub(super) fn image_size(&self, image: usize, target: Target, level: u32) -> Vector {
        let sizes = self.resources.images[image].query_size(target.dim, level);
        let count = target.coordinates() - usize::from(target.dim == Dim::Cube);
        std::array::from_fn(|channel| if channel < count { Cell::word(sizes[channel]) } else { OPEN })
    }

    pub(super) fn fetch_colour(&self, lane: &Lane, inst: &Instruction) -> Result<Vector, Stop> {
        let operand = &self.shader.sources(inst)[0];
        let (register, declaration) = self.declared(lane, operand)?;
        let target = declaration.semantic.map_or(0, |(_, first)| first) + register - declaration.first;
        let image = &self.resources.images[self.bindings.find(self.resources, Resource::Framebuffer(target))?];
        let texel = image.locate(image.attachment_address(self.group.pixel(lane.index), 0));
        Ok(super::registers::modified(texel.map_or([OPEN; 4], |texel| image.load(texel)), operand, inst.opcode, 0))
    }
}
