//! The files that stand for descriptors. A slot gets a variable when it is first used, and an index that chooses a slot
//! becomes a switch, so that the host needs no array and the guest need not keep the index uniform.

use super::{Lanes, Translator, XYZW, ZEROS, lanes_of};
use crate::front::assembly::{Outcome, Resource};
use crate::front::cells::HoldsCells;
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{Declaration, File, Index, MemoryKind, Operand};
use crate::ir::{Buffer, ImageUse, Op, Stage, Type, Var, Variable, VariableKind};

#[derive(Default)]
pub struct Descriptors<'a> {
    slots: Vec<Slot<'a>>,
    /// The variable of each of the resources, in their order.
    variables: Vec<Var>,
    pub shared_memory: Option<Var>,
    /// It has a barrier, so it expects other invocations to see its writes.
    pub orders_memory: bool,
}

#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub number: u32,
    pub declaration: &'a Declaration,
    /// For a bank, and for counters: one more than the last that is declared.
    pub length: u32,
}

const FIRST: Index = Index { offset: 0, indirect: None };

impl<'a> Translator<'a> {
    pub fn declare_descriptors(&mut self, declaration: &'a Declaration) -> Outcome {
        let Declaration { at, file, dimension, first, last, target, memory, .. } = *declaration;
        let bank = dimension.unwrap_or(0);
        let numbers = match file {
            File::Constant | File::HwAtomic if bank >= limits::BANKS => {
                return Err(at.illegal(format!("a buffer's number must be below {}", limits::BANKS)));
            }
            File::Constant | File::HwAtomic => bank..=bank,
            File::Image | File::SamplerView if target.is_none() => {
                return Err(at.illegal(format!("{} needs a target", file.name())));
            }
            File::Memory if memory != MemoryKind::Shared => {
                return Err(at.unsupported(format!("{} memory", memory.name())));
            }
            File::Memory if self.stage != Stage::Compute => {
                return Err(at.illegal("only a compute shader has shared memory"));
            }
            _ => first..=last,
        };
        for number in numbers {
            match self.descriptors.slots.iter_mut().find(|it| (it.declaration.file, it.number) == (file, number)) {
                Some(known) if matches!(file, File::Constant | File::HwAtomic) => {
                    known.length = known.length.max(last + 1)
                }
                Some(_) => return Err(at.illegal(format!("{}[{number}] is declared twice", file.name()))),
                None => self.descriptors.slots.push(Slot { number, declaration, length: last + 1 }),
            }
        }
        Ok(())
    }

    pub fn slot(&self, file: File, number: u32) -> Option<Slot<'a>> {
        self.descriptors.slots.iter().copied().find(|slot| (slot.declaration.file, slot.number) == (file, number))
    }

    /// What `body` gives for the slot that an operand names. An index can name the slots that `suit` the instruction, and
    /// with any other it does nothing and gives zeros.
    pub fn with_slot(
        &mut self,
        operand: &Operand,
        suit: impl Fn(&Self, Slot<'a>) -> bool,
        mut body: impl FnMut(&mut Self, Slot<'a>) -> Outcome<Lanes>,
    ) -> Outcome<Lanes> {
        let file = operand.file;
        let has_rows = matches!(file, File::Constant | File::HwAtomic);
        let index = if has_rows { operand.dimension.unwrap_or(FIRST) } else { operand.index };
        if file == File::Memory {
            // There is only one, and Mesa declares it under another number than it uses.
            let slot = self.descriptors.slots.iter().copied().find(|slot| slot.declaration.file == file);
            return body(self, slot.ok_or_else(|| self.undeclared(operand))?);
        } else if index.indirect.is_none() {
            let slot = self.slot(file, index.offset as u32).ok_or_else(|| self.undeclared(operand))?;
            return body(self, slot);
        }
        let slots = self.descriptors.slots.iter().filter(|&&slot| slot.declaration.file == file && suit(self, slot));
        let numbers: Vec<u32> = slots.map(|slot| slot.number).collect();
        if numbers.is_empty() {
            return Err(self.undeclared(operand));
        }
        let selector = self.index_from(operand, index, 0)?;
        self.switch(selector, numbers, |t, number| body(t, t.slot(file, number).expect("it was just listed")))
    }

    pub fn descriptor(&mut self, resource: Resource, kind: impl FnOnce() -> VariableKind) -> Var {
        if let Some(position) = self.resources.descriptors.iter().position(|&(_, known)| known == resource) {
            return self.descriptors.variables[position];
        }
        let name = resource.name();
        let var = self.variables.push(Variable { name: Some(name.clone()), ..Variable::new(kind()) });
        self.resources.descriptors.push((name, resource));
        self.descriptors.variables.push(var);
        var
    }

    /// Gives a buffer or an image the current instruction's qualifiers.
    pub fn qualify(&mut self, var: Var) {
        qualify(&mut self.variables[var].kind, self.inst.coherent || self.inst.volatile, self.inst.volatile);
    }

    /// Once all is translated.
    pub fn share_memory(&mut self) {
        if self.descriptors.orders_memory {
            self.variables.items_mut().iter_mut().for_each(|variable| qualify(&mut variable.kind, true, false));
        }
    }

    /// An index that is out of range names the last row that is declared.
    pub fn read_constant(&mut self, operand: &Operand, lanes: u8) -> Outcome<Lanes> {
        let has_row = |bank: Slot| operand.index.indirect.is_some() || (operand.index.offset as u32) < bank.length;
        self.with_slot(
            operand,
            |_, bank| has_row(bank),
            |t, bank| if has_row(bank) { t.load_constant(operand, bank, lanes) } else { Err(t.undeclared(operand)) },
        )
    }

    fn load_constant(&mut self, operand: &Operand, bank: Slot, lanes: u8) -> Outcome<Lanes> {
        let var = self.descriptor(Resource::Bank(bank.number), || VariableKind::Uniform(Buffer::new(16 * bank.length)));
        let place = self.row_place(operand, var, 0, 16)?;
        if !lanes.is_power_of_two() {
            let row = self.builder_for(place).access(Op::LoadRow, Type::I32.with_lanes(4), place, &[]);
            return Ok(self.spread(row, XYZW));
        }
        let mut cells = ZEROS;
        for lane in lanes_of(lanes) {
            let word = self.builder_for(place).load(Type::I32, place.after(4 * lane as u32));
            cells[lane] = self.cell(word);
        }
        Ok(cells)
    }
}

fn qualify(kind: &mut VariableKind, is_coherent: bool, is_volatile: bool) {
    let (coherent, volatile) = match kind {
        VariableKind::Storage(buffer) => (&mut buffer.coherent, &mut buffer.volatile),
        VariableKind::Image(crate::ir::Image { usage: ImageUse::Storage { coherent, volatile, .. }, .. }) => {
            (coherent, volatile)
        }
        _ => return,
    };
    *coherent |= is_coherent;
    *volatile |= is_volatile;
}
