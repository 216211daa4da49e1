//! Branches, and the stack of places where a lane goes on.

use super::lane::{Lane, Status};
use super::{Machine, decided, not_modelled};
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_spirv::machine::{Stage, Stop};

impl Machine<'_> {
    pub(super) fn transfer(&mut self, lane: &mut Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        if !decided(lane.test_flags(inst), inst)? {
            return Ok(());
        }
        let index = decided(lane.word(inst, A), inst)?;
        let target = if inst.has(Bank) {
            let origin = if matches!(inst.mnemonic(), Jmp | Jmx | Jcal) { 0 } else { lane.next };
            let offset = index.wrapping_add(inst.immediate(Offset));
            origin.wrapping_add(lane.constant(inst.get(Bank), decided((offset < 1 << 16).then_some(offset), inst)?))
        } else {
            inst.target().unwrap_or(0).wrapping_add(index)
        };
        match inst.mnemonic() {
            // An index that has left its table, and found no word's address.
            Brx | Jmx if !target.wrapping_sub(self.program.binary.entry).is_multiple_of(8) => {
                if self.program.keys.modes.stage == Stage::TessControl {
                    return Err(not_modelled(inst));
                }
                self.end(lane);
            }
            Bra | Jmp | Brx | Jmx => lane.next = target,
            Cal | Jcal => lane.stack.push((Ret, std::mem::replace(&mut lane.next, target))),
            Pret => lane.stack.push((Ret, target)),
            Ssy => lane.stack.push((Sync, target)),
            Pbk => lane.stack.push((Brk, target)),
            Pcnt => lane.stack.push((Cont, target)),
            Plongjmp => lane.stack.push((Longjmp, target)),
            Exit => self.end(lane),
            Kil if self.program.keys.modes.stage == Stage::Fragment => {
                self.output.lanes[lane.index as usize].discarded = true;
            }
            // The nearest entry of its own kind goes, with all that lie above it.
            pop => {
                let depth = lane.stack.iter().rposition(|&(kind, _)| kind == pop).ok_or_else(|| not_modelled(inst))?;
                lane.next = lane.stack[depth].1;
                lane.stack.truncate(depth);
            }
        }
        Ok(())
    }

    fn end(&mut self, lane: &mut Lane<'_>) {
        lane.status = Status::Ended;
        if self.program.keys.modes.stage == Stage::Fragment {
            self.write_fragment(lane);
        } else if self.program.keys.pass_through {
            self.pass_primitive_on(lane);
        }
    }
}
