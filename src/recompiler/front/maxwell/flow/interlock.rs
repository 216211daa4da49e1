//! Finds a fragment interlock. The hardware has no instruction for one, so the guest's compiler calls three routines:
//!
//! - one works out the address of the pixel's counter, from the ordering ticket;
//! - to begin, one lane of the warp loads the counter until it has the ticket's number;
//! - to end, one lane waits for its stores and adds to the counter.
//!
//! The last two start by calling a fourth, which elects that lane. A routine is known by what it reads and does, and may
//! do nothing else, so its registers and the order of its arithmetic are free.

use super::scan::Item;
use super::{Code, Flow, Graph, Token, is_conditional};
use crate::front::maxwell::encoding::Mnemonic::*;
use crate::front::maxwell::encoding::{Instruction, Mnemonic, Name};

pub const ORDERING_TICKET: u32 = 0x0f;
const LANE_ID: u32 = 0x00;
const THREAD_KILL: u32 = 0x13;
const MAX_ROUTINE_LENGTH: usize = 32;
const NOP: u64 = 0x50b0_0000_0007_0f00;

/// A call that begins or ends the interlocked section.
#[derive(Clone, Copy)]
pub struct InterlockCall {
    pub address: u32,
    pub begins: bool,
}

fn find(routine: &[&Item], mnemonic: Mnemonic) -> Option<Instruction> {
    routine.iter().map(|item| item.inst).find(|inst| inst.mnemonic() == mnemonic)
}

fn reads(routine: &[&Item], register: u32) -> bool {
    routine.iter().any(|item| item.inst.mnemonic() == S2r && item.inst.get(Name::System) == register)
}

fn has_only(routine: &[&Item], mnemonics: &[Mnemonic]) -> bool {
    let is_allowed = |mnemonic| mnemonics.contains(&mnemonic) || matches!(mnemonic, Isetp | Ret | Nop | Depbar);
    routine.iter().all(|item| is_allowed(item.inst.mnemonic()))
}

/// The register that gets the low word of the counter's address.
fn counter_register(routine: &[&Item]) -> Option<u32> {
    let low = routine.iter().find(|item| item.inst.mnemonic() == Iscadd && item.inst.is(Name::SetCc))?;
    reads(routine, ORDERING_TICKET).then(|| low.inst.get(Name::Dest))
}

fn elects_lane(routine: &[&Item]) -> bool {
    has_only(routine, &[S2r, Lop, Vote, Flo])
        && reads(routine, THREAD_KILL)
        && reads(routine, LANE_ID)
        && find(routine, Vote).is_some()
}

fn waits(routine: &[&Item], counter: u32) -> bool {
    let is_spin = |item: &&Item| item.flow == Flow::Jump && item.target < item.inst.address;
    has_only(routine, &[Ldg, Shr, Bra])
        && routine.iter().any(is_spin)
        && find(routine, Ldg).is_some_and(|load| load.get(Name::A) == counter)
}

fn signals(routine: &[&Item], counter: u32) -> bool {
    has_only(routine, &[Membar, S2r, Vote, Popc, Flo, Xmad, Red])
        && find(routine, Membar).is_some()
        && find(routine, Red).is_some_and(|add| add.get(Name::A) == counter && add.spelling(Name::Op) == "ADD")
}

impl Code {
    /// Makes control pass over the calls that begin and end an interlock, and gives them.
    pub fn take_interlock_calls(&mut self) -> Vec<InterlockCall> {
        let Some(counter) = self.items.iter().find_map(|item| counter_register(&self.callee(item)?)) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for (position, item) in self.items.iter().enumerate() {
            let Some(routine) = self.after_election(item) else { continue };
            let begins = waits(&routine, counter);
            if begins || signals(&routine, counter) {
                found.push((position, InterlockCall { address: item.inst.address, begins }));
            }
        }
        if found.iter().all(|(_, call)| call.begins) || found.iter().all(|(_, call)| !call.begins) {
            return Vec::new();
        }
        for &(position, _) in &found {
            self.items[position].flow = Flow::Next;
        }
        found.into_iter().map(|(_, call)| call).collect()
    }

    /// Turns what control no longer reaches into NOPs, so that nothing is concluded from it.
    pub fn forget_unreached(&mut self, graph: &Graph) {
        let mut is_reached = vec![false; self.items.len()];
        for node in &graph.nodes {
            is_reached[node.items.clone()].fill(true);
        }
        for (item, _) in self.items.iter_mut().zip(is_reached).filter(|(_, is_reached)| !is_reached) {
            item.inst = Instruction::decode(item.inst.address, NOP).expect("NOP is an instruction");
            item.flow = Flow::Next;
        }
    }

    /// The short routine that a call leads to, up to the RET that every lane takes.
    fn callee(&self, call: &Item) -> Option<Vec<&Item>> {
        if call.flow != Flow::Call {
            return None;
        }
        let (mut routine, mut address) = (Vec::new(), call.target);
        while routine.len() < MAX_ROUTINE_LENGTH {
            let item = &self.items[self.locate(address).ok()?];
            routine.push(item);
            if item.flow == Flow::Pop(Token::Return) && !is_conditional(&item.inst) {
                return Some(routine);
            }
            address = item.inst.address.wrapping_add(8);
        }
        None
    }

    /// The rest of a routine that starts by electing a lane.
    fn after_election(&self, call: &Item) -> Option<Vec<&Item>> {
        let mut routine = self.callee(call)?;
        let first = routine.remove(0);
        elects_lane(&self.callee(first)?).then_some(routine)
    }
}
