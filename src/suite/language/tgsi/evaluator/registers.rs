//! Operands: which register each names, and what its modifiers do.

use super::wide::{self, Wide};
use super::{Lane, Machine, arithmetic, decided, interface, not_modelled};
use crate::language::textual::float::{DOUBLE, Float, OPEN, SINGLE, Vector, word};
use shadewright_recompiler::front::tgsi::syntax::{Declaration, File, Index, Opcode, Operand};
use shadewright_spirv::machine::{Cell, Stage, Stop, Undefined};
use std::collections::BTreeMap;

/// One file of registers, which start undefined.
#[derive(Clone, Default)]
pub struct Registers(BTreeMap<u32, Vector>);

impl Registers {
    pub fn get(&self, index: u32) -> Vector {
        self.0.get(&index).copied().unwrap_or([Cell::UNDEFINED; 4])
    }

    fn set(&mut self, index: u32, mask: u8, value: Vector) {
        let register = self.0.entry(index).or_insert([Cell::UNDEFINED; 4]);
        for channel in (0..4).filter(|channel| mask >> channel & 1 == 1) {
            register[channel] = value[channel];
        }
    }
}

pub fn out_of_range(what: &str) -> Stop {
    Stop::undefined(Undefined::OutOfRange, format!("an address leaves {what}"))
}

pub fn swizzled(register: Vector, operand: &Operand) -> Vector {
    operand.swizzle.map(|channel| register[usize::from(channel)])
}

/// A register as an instruction's nth source sees it.
pub fn modified(register: Vector, operand: &Operand, opcode: Opcode, nth: usize) -> Vector {
    let value = swizzled(register, operand);
    let of_float = |float: Float, cell| {
        let cell = if operand.absolute { float.absolute(cell) } else { cell };
        if operand.negate { float.negated(cell) } else { cell }
    };
    match wide::source_type(opcode, nth) {
        _ if !operand.negate && !operand.absolute => value,
        Some(Wide::Double) => wide::split(wide::join(value).map(|cell| of_float(DOUBLE, cell))),
        Some(Wide::Integer) => [OPEN; 4],
        None if arithmetic::takes_integer(opcode, nth) || wide::is_wide(opcode) && nth == 1 => {
            value.map(|cell| word(cell).filter(|_| !operand.absolute).map_or(OPEN, |it| Cell::word(it.wrapping_neg())))
        }
        None => value.map(|cell| of_float(SINGLE, cell)),
    }
}

impl<'a> Machine<'a> {
    pub(super) fn index(&self, lane: &Lane, index: Index) -> Result<u32, Stop> {
        let Some(indirect) = index.indirect else { return Ok(index.offset as u32) };
        let register = match indirect.file {
            File::Address => lane.addresses.get(indirect.index.into()),
            File::Temporary => lane.temporaries.get(indirect.index.into()),
            other => return Err(not_modelled(&format!("an address in {}", other.name()))),
        };
        Ok(decided(word(register[usize::from(indirect.lane)]))?.wrapping_add(index.offset as u32))
    }

    /// The index of an operand's register, and its declaration. An address must stay in the array that it starts in.
    pub(super) fn declared(&self, lane: &Lane, operand: &Operand) -> Result<(u32, &'a Declaration), Stop> {
        let index = self.index(lane, operand.index)?;
        let has_banks = matches!(operand.file, File::Constant | File::HwAtomic);
        let bank = if has_banks { self.dimension(lane, operand)? } else { None };
        let of_file = self.shader.declarations.iter().filter(|declared| {
            declared.file == operand.file && (!has_banks || declared.dimension.unwrap_or(0) == bank.unwrap_or(0))
        });
        let holding = |index: u32| of_file.clone().find(|declared| (declared.first..=declared.last).contains(&index));
        let array = match operand.array {
            0 => holding(operand.index.offset as u32).and_then(|declared| declared.array),
            named => Some(named.into()),
        };
        let stays = |declared: &&Declaration| operand.index.indirect.is_none() || declared.array == array;
        Ok((index, holding(index).filter(stays).ok_or_else(|| out_of_range(operand.file.name()))?))
    }

    pub(super) fn dimension(&self, lane: &Lane, operand: &Operand) -> Result<Option<u32>, Stop> {
        operand.dimension.map(|dimension| self.index(lane, dimension)).transpose()
    }

    /// Before its swizzle.
    pub(super) fn register(&self, lane: &Lane, operand: &Operand) -> Result<Vector, Stop> {
        if operand.file == File::Immediate {
            let immediate = self.shader.immediates.get(self.index(lane, operand.index)? as usize);
            return Ok(immediate.ok_or_else(|| out_of_range("IMM"))?.bits.map(Cell::word));
        }
        let ((index, declaration), dimension) = (self.declared(lane, operand)?, self.dimension(lane, operand)?);
        Ok(match operand.file {
            File::Temporary => lane.temporaries.get(index),
            File::Address => lane.addresses.get(index),
            File::Constant => self.bindings.constant(dimension.unwrap_or(0), index),
            File::Input => self.input(lane, declaration, index, dimension, None)?,
            File::SystemValue => self.system_value(lane, declaration),
            File::Output if self.is_of_patch(declaration) => self.patch.get(index),
            File::Output => {
                let of_vertex = self.outputs.get(dimension.unwrap_or(lane.index) as usize);
                of_vertex.ok_or_else(|| out_of_range("the patch"))?.get(index)
            }
            other => return Err(not_modelled(&format!("a value in {}", other.name()))),
        })
    }

    fn is_of_patch(&self, output: &Declaration) -> bool {
        self.shader.stage == Stage::TessControl && output.semantic.is_some_and(|(it, _)| interface::is_per_patch(it))
    }

    pub(super) fn set_register(&mut self, lane: &mut Lane, operand: &Operand, value: Vector) -> Result<(), Stop> {
        if operand.file == File::Null {
            return Ok(());
        }
        let ((index, declaration), vertex) = (self.declared(lane, operand)?, self.dimension(lane, operand)?);
        let file = match operand.file {
            File::Temporary => &mut lane.temporaries,
            File::Address => &mut lane.addresses,
            File::Output if self.is_of_patch(declaration) => &mut self.patch,
            File::Output if vertex.is_none_or(|vertex| vertex == lane.index) => &mut self.outputs[lane.index as usize],
            File::Output => return Err(out_of_range("the invocation's own vertex")),
            other => return Err(not_modelled(&format!("a result in {}", other.name()))),
        };
        file.set(index, operand.mask, value);
        Ok(())
    }
}
