//! `TEMP`, `ADDR` and `IMM`. A register that an index can name lives in a local array, and any other in cells.

use super::{Lanes, Translator, ZEROS, lanes_of};
use crate::front::assembly::Outcome;
use crate::front::cells::{Cell, HoldsCells};
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{Declaration, File, Operand};
use crate::ir::{Access, Array, Edge, Op, Place, Scalar, Type, Var, Variable, VariableKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A driver makes a store of each scalar of an initialiser, and is slow to compile thousands.
const MAX_INITIALISED_ROWS: u32 = 32;

#[derive(Default)]
pub struct Registers {
    /// By slot. The lanes of a register have four slots in a row.
    pub cells: Vec<Cell>,
    temporaries: Vec<Home>,
    addresses: Vec<Home>,
    /// The register that each numbered array of temporaries starts at, and ends at.
    arrays: FxHashMap<u32, (u32, u32)>,
    immediate_table: Option<Var>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Undeclared,
    Slots(u32),
    /// In an array that starts with register `first`.
    Local {
        var: Var,
        first: u32,
    },
}

impl Registers {
    /// The first of four new slots.
    pub fn add(&mut self, start: Lanes) -> u32 {
        self.cells.extend(start);
        self.cells.len() as u32 - 4
    }

    #[inline]
    pub fn get(&self, slot: u32) -> Lanes {
        *self.cells[slot as usize..].first_chunk().expect("a register has four slots")
    }

    #[inline]
    pub fn set(&mut self, slot: u32, mask: u8, cells: Lanes) {
        lanes_of(mask).for_each(|lane| self.cells[slot as usize + lane] = cells[lane]);
    }

    /// That of the register which an operand names, or of the first that its index can.
    #[inline]
    fn home(&self, operand: &Operand) -> Home {
        let homes = if operand.file == File::Temporary { &self.temporaries } else { &self.addresses };
        let register = match operand.index.indirect {
            None => operand.index.offset as u32,
            Some(_) if operand.file == File::Address => return Home::Undeclared,
            Some(_) => self.arrays.get(&operand.array.into()).map_or(0, |&(first, _)| first),
        };
        homes.get(register as usize).copied().unwrap_or(Home::Undeclared)
    }
}

impl Translator<'_> {
    pub fn declare_registers(&mut self, declaration: &Declaration) -> Outcome {
        let Declaration { at, file, first, last, array, .. } = *declaration;
        let Registers { cells, temporaries, addresses, arrays, .. } = &mut self.registers;
        let homes = if file == File::Temporary { temporaries } else { addresses };
        homes.resize(homes.len().max(last as usize + 1), Home::Undeclared);
        for (nth, register) in (0..).zip(first..=last) {
            let home = Home::Slots(cells.len() as u32 + 4 * nth);
            if std::mem::replace(&mut homes[register as usize], home) != Home::Undeclared {
                return Err(at.illegal(format!("{}[{register}] is declared twice", file.name())));
            }
        }
        cells.resize(cells.len() + 4 * (last - first + 1) as usize, Cell::ZERO);
        match array.filter(|&number| number != 0 && file == File::Temporary) {
            Some(number) if arrays.insert(number, (first, last)).is_some() => {
                Err(at.illegal(format!("ARRAY({number}) is declared twice")))
            }
            _ => Ok(()),
        }
    }

    /// Moves to local arrays the temporaries that an index can name. One with no array's number can name all.
    pub fn place_arrays(&mut self) -> Outcome {
        let is_indexed = |operand: &&Operand| operand.file == File::Temporary && operand.index.indirect.is_some();
        let mut numbers: Vec<u16> = self.shader.operands.iter().filter(is_indexed).map(|it| it.array).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let mut ranges = SmallVec::<[(u32, u32); 2]>::new();
        for number in numbers {
            let Some(&range) = self.registers.arrays.get(&number.into()) else {
                ranges =
                    self.registers.temporaries.len().checked_sub(1).map(|last| (0, last as u32)).into_iter().collect();
                break;
            };
            ranges.push(range);
        }
        let total = ranges.iter().map(|&(first, last)| (last - first + 1) as usize).sum();
        self.inst.at.check_limit(total, limits::INDEXED_REGISTERS, "temporaries that an index can name")?;
        for (first, last) in ranges {
            let rows = last - first + 1;
            let array = Array { zeroed: rows <= MAX_INITIALISED_ROWS, ..Array::new(Scalar::I32, 4 * rows) };
            let var = self.variables.declare(VariableKind::Local(array));
            if !array.zeroed {
                self.zero_in_loop(var, rows);
            }
            self.registers.temporaries[first as usize..=last as usize].fill(Home::Local { var, first });
        }
        Ok(())
    }

    fn zero_in_loop(&mut self, var: Var, rows: u32) {
        let (again, done, zero) = (self.func.add_block(), self.func.add_block(), self.word(0));
        let index = self.func.add_param(again, Type::I32);
        self.checked().jump(again, &[zero]);
        self.block = again;
        for offset in 0..4 {
            self.unchecked().store(Place { access: Access { var, stride: 4, offset }, index, element: None }, zero);
        }
        let next = self.op_bits(Op::IAdd, index, 1);
        let has_more = self.op_bits(Op::ULt, next, rows.into());
        self.checked().branch(has_more, Edge::new(again, &[next]), done);
        self.block = done;
    }

    /// The slots that a destination may write.
    pub fn slots_written_by(&self, destination: &Operand) -> impl Iterator<Item = u32> {
        let firsts = match (destination.file, self.registers.home(destination)) {
            (File::Temporary | File::Address, Home::Slots(first)) => SmallVec::from_slice(&[first]),
            (File::Output, _) => self.slots_of_outputs(destination),
            _ => SmallVec::new(),
        };
        let mask = destination.mask;
        firsts.into_iter().flat_map(move |first| lanes_of(mask).map(move |lane| first + lane as u32))
    }

    /// A dimension means nothing here, but virgl leaves one on the temporaries that it puts in the place of outputs.
    #[inline]
    pub fn read_register(&mut self, operand: &Operand, lanes: u8) -> Outcome<Lanes> {
        match self.registers.home(operand) {
            Home::Slots(slot) => Ok(self.registers.get(slot)),
            Home::Local { var, first } => self.load_row(operand, var, first, lanes),
            Home::Undeclared => Err(self.undeclared(operand)),
        }
    }

    #[inline]
    pub fn write_register(&mut self, operand: &Operand, cells: Lanes) -> Outcome {
        match self.registers.home(operand) {
            Home::Slots(slot) => self.registers.set(slot, operand.mask, cells),
            Home::Local { var, first } => {
                let place = self.row_place(operand, var, first, 4)?;
                for lane in lanes_of(operand.mask) {
                    let bits = self.value(cells[lane], Type::I32);
                    self.builder_for(place).store(place.after(lane as u32), bits);
                }
            }
            Home::Undeclared => return Err(self.undeclared(operand)),
        }
        Ok(())
    }

    #[inline]
    pub fn read_immediate(&mut self, operand: &Operand, lanes: u8) -> Outcome<Lanes> {
        if operand.index.indirect.is_some() {
            let table = self.immediate_table(operand)?;
            return self.load_row(operand, table, 0, lanes);
        }
        let immediate = self.shader.immediates.get(operand.index.offset as usize);
        let (bits, mut cells) = (immediate.ok_or_else(|| self.undeclared(operand))?.bits, ZEROS);
        lanes_of(lanes).for_each(|lane| cells[lane] = self.constant_cell(bits[lane]));
        Ok(cells)
    }

    fn immediate_table(&mut self, operand: &Operand) -> Outcome<Var> {
        let immediates = &self.shader.immediates;
        if immediates.is_empty() {
            return Err(self.undeclared(operand));
        }
        self.at(operand).check_limit(
            immediates.len(),
            limits::INDEXED_REGISTERS,
            "immediates that an index can name",
        )?;
        Ok(*self.registers.immediate_table.get_or_insert_with(|| {
            let contents = Some(immediates.iter().flat_map(|immediate| immediate.bits.map(u64::from)).collect());
            let kind = VariableKind::Local(Array::new(Scalar::I32, 4 * immediates.len() as u32));
            self.variables.push(Variable { contents, ..Variable::new(kind) })
        }))
    }

    fn load_row(&mut self, operand: &Operand, var: Var, first: u32, lanes: u8) -> Outcome<Lanes> {
        let (place, mut cells) = (self.row_place(operand, var, first, 4)?, ZEROS);
        for lane in lanes_of(lanes) {
            let bits = self.builder_for(place).load(Type::I32, place.after(lane as u32));
            cells[lane] = self.cell(bits);
        }
        Ok(cells)
    }

    /// The place of an operand's register, in a variable that starts with register `first`.
    pub fn row_place(&mut self, operand: &Operand, var: Var, first: u32, stride: u16) -> Outcome<Place> {
        if operand.index.indirect.is_none() {
            return Ok(self.checked().fixed_place(var, (operand.index.offset as u32 - first) * u32::from(stride)));
        }
        let index = self.index_from(operand, operand.index, first)?;
        Ok(Place { access: Access { var, stride, offset: 0 }, index, element: None })
    }
}
