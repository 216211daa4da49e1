//! Controls and decorations, which tell an optimiser what it may or should do.

use super::editor::{Editor, ids};
use super::opcodes::FLOAT_BINARY;
use super::ratios;
use crate::module::Operands;
use crate::shrink::graph::is_merge;
use rspirv::dr::{Instruction, Operand};
use spirv::{Decoration, LoopControl, Op, SelectionControl};

impl Editor {
    /// Only requests, and none of the controls that promise something.
    pub fn loop_control(&mut self) -> Vec<Operand> {
        let counted = self.dice.maybe(ratios::COUNTED_CONTROL, &[LoopControl::PEEL_COUNT, LoopControl::PARTIAL_COUNT]);
        let control =
            counted.filter(|_| self.minor_version() >= 4).unwrap_or(self.dice.weighted(&ratios::LOOP_CONTROLS));
        let mut operands = vec![Operand::LoopControl(control)];
        if control.intersects(LoopControl::PEEL_COUNT | LoopControl::PARTIAL_COUNT) {
            operands.push(Operand::LiteralBit32(self.dice.range(1..=ratios::MOST_TRIPS)));
        }
        operands
    }

    pub fn selection_control(&mut self) -> Operand {
        let controls = [SelectionControl::NONE, SelectionControl::FLATTEN, SelectionControl::DONT_FLATTEN];
        Operand::SelectionControl(self.dice.pick(&controls))
    }

    pub fn function_control(&mut self) -> Operand {
        Operand::FunctionControl(self.dice.weighted(&ratios::FUNCTION_CONTROLS))
    }

    pub fn change_control(&mut self) -> Option<()> {
        let site = self.site(|editor, site| is_merge(editor.at(site)) || editor.at(site).op() == Op::FunctionCall)?;
        match self.at(site).op() {
            Op::LoopMerge => {
                let control = self.loop_control();
                self.at_mut(site).operands.splice(2.., control);
            }
            Op::SelectionMerge => self.at_mut(site).operands[1] = self.selection_control(),
            _ => {
                let (callee, control) = (self.at(site).id(0), self.function_control());
                let function = self.module.functions.iter_mut().find(|function| function.def_id() == Some(callee))?;
                function.def.as_mut()?.operands[0] = control;
            }
        }
        Some(())
    }

    /// Decorates some of the float arithmetic of one block.
    pub fn add_decoration(&mut self) -> Option<()> {
        let decoration = self.dice.pick(&[Decoration::NoContraction, Decoration::RelaxedPrecision]);
        let suits = |editor: &Self, inst: &Instruction| {
            let numbers = inst.result_type.and_then(|ty| editor.numbers(ty));
            FLOAT_BINARY.contains(&inst.op()) && numbers.is_some_and(|numbers| numbers.scalar.bits() == 32)
        };
        let site = self.site(|editor, site| suits(editor, editor.at(site)))?;
        let is_decorated = |id| self.module.annotations.iter().any(|inst| inst.ids_from(0).any(|target| target == id));
        let following = self.block(site).instructions[site.position..].iter().filter(|inst| suits(self, inst));
        let mut targets: Vec<_> =
            following.filter_map(|inst| inst.result_id).take(4).filter(|&id| !is_decorated(id)).collect();
        targets.truncate(1 + self.dice.index(targets.len()));
        targets.first()?;
        if self.dice.chance(ratios::DECORATION_GROUP) {
            let group = self.fresh_id();
            self.decorate(group, decoration, None);
            targets.insert(0, group);
            self.module.annotations.push(Instruction::new(Op::DecorationGroup, None, Some(group), Vec::new()));
            self.module.annotations.push(Instruction::new(Op::GroupDecorate, None, None, ids(&targets)));
        } else {
            targets.into_iter().for_each(|target| self.decorate(target, decoration, None));
        }
        Some(())
    }
}
