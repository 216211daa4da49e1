//! Constant, local, shared and global memory.

use super::float::{from_cell, to_cell};
use super::integer::extract;
use super::lane::{Lane, RZ, known};
use super::{Machine, decided, result_registers};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Half as F16, Single};
use rustc_hash::FxHashMap;
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_spirv::machine::{BuiltIn, Cell, Port, Stage, Stop, Undefined};

/// The words that have been written, by their addresses.
pub type Words = FxHashMap<u32, Cell>;

const BANK_BYTES: u32 = 1 << 16;
/// Less than this is a null pointer and an offset: the case lacks the buffer that was meant.
const FIRST_ADDRESS: u64 = 1 << 16;

#[derive(Clone, Copy)]
enum Space {
    Bank(u32),
    Local,
    Shared,
    /// An index into the resources' buffers, and the bytes of that which are the guest's.
    Buffer {
        index: usize,
        start: u32,
        end: u32,
    },
    /// Loads give zeros, and nothing is stored.
    Nowhere,
}

/// Local or shared memory is whole rows of 16 bytes, and has `default` bytes if the header gives it none.
fn memory_size(stated: u32, default: u32) -> u64 {
    u64::from(if stated == 0 { default } else { stated }).next_multiple_of(16)
}

/// The bytes that an access moves, and whether a short one is signed.
pub fn size(inst: &Instruction) -> (u32, bool) {
    match inst.spelling(Size) {
        short @ ("U8" | "S8") => (1, short == "S8"),
        short @ ("U16" | "S16") => (2, short == "S16"),
        _ => (4 * result_registers(inst), false),
    }
}

/// Only for ordinary numbers.
fn updated_half(inst: &Instruction, old: Cell, operand: Cell) -> Option<u32> {
    let (a, b) = (from_cell::<F16>(old)?, from_cell::<F16>(operand)?);
    let result = match inst.spelling(Op) {
        "ADD" => (a + b).value,
        "MIN" => a.min(b),
        _ => a.max(b),
    };
    [a, b, result].iter().all(|value| value.is_normal()).then(|| result.to_bits() as u32)
}

/// What an atomic leaves in memory.
pub fn updated(inst: &Instruction, old: Cell, operand: Cell, second: Cell) -> Option<Cell> {
    let (width, is_signed) = (32 * result_registers(inst), inst.spelling(Type).starts_with('S'));
    let number = |cell: Cell| cell.is_known().then(|| extract(cell.bits(), 0, width, is_signed));
    if inst.spelling(Type) == "F32" {
        // The hardware flushes, and hosts need not.
        let (old, operand) = (from_cell::<Single>(old)?, from_cell::<Single>(operand)?);
        let sum = (old + operand).value;
        return [old, operand, sum].iter().all(|value| !value.is_denormal()).then(|| to_cell(sum));
    } else if inst.spelling(Type) == "F16X2" {
        let [low, high] = [0, 1].map(|index| updated_half(inst, old.half(16, index), operand.half(16, index)));
        return Some(Cell::word(low? | high? << 16));
    } else if inst.spelling(Op) == "EXCH" {
        return Some(operand);
    }
    let (a, b) = (number(old)?, number(operand)?);
    let result = match inst.spelling(Op) {
        "ADD" => a + b,
        "MIN" => a.min(b),
        "MAX" => a.max(b),
        "INC" if a >= b => 0,
        "INC" => a + 1,
        "DEC" if a == 0 || a > b => b,
        "DEC" => a - 1,
        "AND" => a & b,
        "OR" => a | b,
        "XOR" => a ^ b,
        _ => return Some(if a == b { second } else { old }),
    };
    Some(Cell::known(extract(result as u64, 0, width, false) as u64))
}

impl Machine<'_> {
    /// The bank's words that stand for the draw's parameters have those.
    pub(super) fn set_draw_parameters(&self, lane: &mut Lane<'_>) {
        let places = self.program.binary.draw_parameters;
        let builtins = [
            (places.base_vertex, BuiltIn::BaseVertex),
            (places.base_instance, BuiltIn::BaseInstance),
            (places.draw_index, BuiltIn::DrawIndex),
        ];
        for (place, builtin) in builtins.into_iter().filter(|_| self.program.keys.modes.stage == Stage::Vertex) {
            let value = || known(self.group.input(lane.index, Port::BuiltIn(builtin, 0), None, 32));
            lane.draw_parameters.extend(place.and_then(|place| Some((place, value()?))));
        }
    }

    /// The buffer that an address is in or near. `None` where the address does not say which buffer was meant.
    fn buffer_at(&self, lane: &Lane<'_>, inst: &Instruction, address: u64) -> Option<(Space, u32)> {
        let buffers = self.program.buffers.iter().zip(self.buffers).map(|(buffer, &index)| {
            let word = |step| u64::from(lane.constant(buffer.place.bank, buffer.place.offset + step));
            (word(4) << 32 | word(0), 4 * buffer.words.len() as u32, index)
        });
        let distance = |base: u64| i32::try_from(address.wrapping_sub(base) as i64).ok();
        let near = buffers.clone().filter_map(|(base, length, index)| Some((distance(base)?, base, length, index)));
        let misses = |offset: i32, length: u32| offset as u32 >= length;
        let (offset, base, length, index) = near.min_by_key(|&(offset, _, length, _)| misses(offset, length))?;
        if !misses(offset, length) {
            // The host may have bound some bytes before the buffer.
            let end = self.resources.buffers[index].size();
            return Some((Space::Buffer { index, start: end - length, end }, offset as u32));
        }
        // A translation that has traced the address goes by its low word alone.
        let is_in_another = buffers.clone().any(|(other, length, _)| {
            (other as u32).abs_diff(base as u32) > 256 && (address as u32).wrapping_sub(other as u32) < length
        });
        let is_null_store = address < FIRST_ADDRESS && !matches!(inst.mnemonic(), Ldg | Ld);
        (inst.is(Wide) && !is_in_another && !is_null_store).then_some((Space::Nowhere, 0))
    }

    /// The hardware faults on an access that is not aligned.
    fn locate(&self, lane: &Lane<'_>, inst: &Instruction) -> Result<(Space, u32), Stop> {
        let base = if inst.is(Wide) { lane.pair(inst, A) } else { lane.cell(inst, A) };
        let base = decided(base.is_known().then_some(base.bits()), inst)?;
        let address = base.wrapping_add_signed((inst.immediate(Offset) as i32).into());
        let address = if inst.is(Wide) { address } else { address & 0xffff_ffff };
        let bytes = u64::from(size(inst).0);
        let within = |space, start: u64, length: u32| {
            let offset = address.checked_sub(start).filter(|offset| offset.saturating_add(bytes) <= length.into())?;
            Some((space, offset as u32))
        };
        let keys = &self.program.keys;
        let in_array =
            |space, size| if address + bytes <= size { (space, address as u32) } else { (Space::Nowhere, 0) };
        let found = match inst.mnemonic() {
            _ if !address.is_multiple_of(bytes) => None,
            Ldc if inst.is(Mode) => {
                // Sources differ on an offset that carries into the bank's number, and on the banks past the user's.
                let bank = inst.get(Bank) + (address >> 16) as u32;
                let is_known = base >> 16 == address >> 16 && (bank < 14 || inst.spelling(Mode) != "ISL");
                within(Space::Bank(decided(is_known.then_some(bank), inst)?), address & !0xffff, BANK_BYTES)
            }
            Ldc if inst.get(A) == 255 => within(Space::Bank(inst.get(Bank)), address & !0xffff, BANK_BYTES),
            Ldc => within(Space::Bank(inst.get(Bank)), 0, BANK_BYTES),
            Ldl | Stl => Some(in_array(Space::Local, memory_size(keys.local_bytes(), 128))),
            Lds | Sts | Atoms if keys.modes.stage != Stage::Compute => Some((Space::Nowhere, 0)),
            Lds | Sts | Atoms => Some(in_array(Space::Shared, memory_size(keys.shared, 4096))),
            _ => self.buffer_at(lane, inst, address),
        };
        found.ok_or_else(|| Stop::undefined(Undefined::OutOfRange, format!("at {:#x}, `{inst}`", inst.address)))
    }

    fn read(&self, lane: &Lane<'_>, space: Space, offset: u32) -> Cell {
        match space {
            Space::Bank(bank) => Cell::word(lane.constant(bank, offset)),
            Space::Local => lane.local.get(&offset).copied().unwrap_or_default(),
            Space::Shared => self.shared.get(&offset).copied().unwrap_or_default(),
            Space::Buffer { index, start, end } if start + offset < end => {
                self.resources.buffers[index].load((start + offset).into(), 32).unwrap_or_default()
            }
            Space::Buffer { .. } | Space::Nowhere => Cell::word(0),
        }
    }

    fn write(&mut self, lane: &mut Lane<'_>, space: Space, offset: u32, cell: Cell) {
        match space {
            Space::Local => drop(lane.local.insert(offset, cell)),
            Space::Shared => drop(self.shared.insert(offset, cell)),
            Space::Buffer { index, start, end } if start + offset < end && !self.group.is_helper(lane.index) => {
                self.resources.buffers[index].store((start + offset).into(), 32, cell).expect("it is before the end");
            }
            _ => {}
        }
    }

    pub(super) fn load(&mut self, lane: &mut Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        let ((space, offset), (bytes, is_signed)) = (self.locate(lane, inst)?, size(inst));
        for index in 0..bytes.div_ceil(4) {
            let mut cell = self.read(lane, space, (offset & !3) + 4 * index);
            // Only a load from a fixed place is sure to get a draw parameter.
            let is_parameter = |bank| lane.draw_parameter(bank, (offset & !3) + 4 * index).is_some();
            if matches!(space, Space::Bank(bank) if inst.get(A) != RZ && is_parameter(bank)) {
                cell = Cell::UNSPECIFIED;
            }
            if bytes < 4 {
                let part = known(cell).map(|word| extract(word.into(), offset % 4 * 8, 8 * bytes, is_signed) as u32);
                cell = part.map_or(Cell::UNSPECIFIED, Cell::word);
            }
            lane.set_register(inst.get(Dest) + index, cell);
        }
        Ok(())
    }

    pub(super) fn store(&mut self, lane: &mut Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        let ((space, offset), (bytes, _)) = (self.locate(lane, inst)?, size(inst));
        for index in 0..bytes.div_ceil(4) {
            let (mut cell, start) = (lane.cell_at(inst, Data, index), (offset & !3) + 4 * index);
            if bytes < 4 {
                let (mask, shift) = ((1 << (8 * bytes)) - 1, offset % 4 * 8);
                let both = known(self.read(lane, space, start)).zip(known(cell));
                cell = both
                    .map_or(Cell::UNSPECIFIED, |(old, new)| Cell::word(old & !(mask << shift) | (new & mask) << shift));
            }
            self.write(lane, space, start, cell);
        }
        Ok(())
    }

    /// A compare-and-swap has the value to compare first, and the new one in the registers after it. A compare and
    /// store gives 1 if it has stored, and else 0.
    pub(super) fn atomic(&mut self, lane: &mut Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        let ((mut space, offset), words) = (self.locate(lane, inst)?, result_registers(inst));
        if matches!(space, Space::Buffer { start, end, .. } if start + offset + 4 * words > end) {
            space = Space::Nowhere;
        }
        let whole =
            |word: &dyn Fn(u32) -> Cell| if words == 2 { Cell::from_halves([word(0), word(1)], 32) } else { word(0) };
        let source = if inst.has(Data) { Data } else { B };
        let old = whole(&|index| self.read(lane, space, offset + 4 * index));
        let [operand, second] = [0, words].map(|first| whole(&|index| lane.cell_at(inst, source, first + index)));
        let [operand, second] = match inst.spelling(Merge) {
            "RZ_NEW" => [operand, Cell::known(0)],
            "RZ_EXPECTED" => [Cell::known(0), operand],
            _ => [operand, second],
        };
        let new = updated(inst, old, operand, second).unwrap_or(Cell::UNSPECIFIED);
        let old = match space {
            _ if self.group.is_helper(lane.index) => Cell::UNSPECIFIED,
            Space::Nowhere => Cell::known(0),
            _ if !inst.spelling(Mode).starts_with("CAST") => old,
            _ if old.is_known() && operand.is_known() => Cell::known((old.bits() == operand.bits()).into()),
            _ => Cell::UNSPECIFIED,
        };
        for index in 0..words {
            let [old, new] = [old, new].map(|cell| if words == 2 { cell.half(32, index as usize) } else { cell });
            self.write(lane, space, offset + 4 * index, new);
            lane.set_register(inst.get_or(Dest, RZ) + index, old);
        }
        Ok(())
    }
}
