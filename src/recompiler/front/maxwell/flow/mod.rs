//! From words to a graph of blocks.
//!
//! `scan` decodes all that the entry point can reach. `graph` then follows the hardware's control stack (SSY, PBK, PCNT,
//! calls) at translation time: a node is a place in the code together with the stack there. So each SYNC, BRK, CONT and
//! RET has one target, and a subroutine is expanded at each call. `tables` finds the targets of indirect branches.

mod facts;
mod graph;
mod interlock;
mod order;
mod results;
mod scan;
mod search;
mod tables;
mod values;

use super::encoding::{Instruction, Mnemonic, Name};
pub use graph::{End, Graph, Node};
pub use interlock::{InterlockCall, ORDERING_TICKET};
pub use order::RegisterSet;
pub use scan::Code;

/// Both as decoded, and with each subroutine counted at every call.
pub const MAX_INSTRUCTIONS: usize = 1 << 18;

/// An entry of the control stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Token {
    Sync,
    Break,
    Continue,
    Return,
    LongJump,
}

/// What an instruction does to control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flow {
    Next,
    Push(Token),
    Pop(Token),
    Jump,
    Table,
    Call,
    Exit,
}

const ALWAYS: (u32, u32) = (7, 15);

impl Flow {
    #[inline]
    fn of(inst: &Instruction) -> Self {
        let flow = match inst.mnemonic() {
            Mnemonic::Ssy => Self::Push(Token::Sync),
            Mnemonic::Pbk => Self::Push(Token::Break),
            Mnemonic::Pcnt => Self::Push(Token::Continue),
            Mnemonic::Pret => Self::Push(Token::Return),
            Mnemonic::Plongjmp => Self::Push(Token::LongJump),
            Mnemonic::Sync => Self::Pop(Token::Sync),
            Mnemonic::Brk => Self::Pop(Token::Break),
            Mnemonic::Cont => Self::Pop(Token::Continue),
            Mnemonic::Ret => Self::Pop(Token::Return),
            Mnemonic::Longjmp => Self::Pop(Token::LongJump),
            Mnemonic::Bra | Mnemonic::Jmp => Self::Jump,
            Mnemonic::Brx | Mnemonic::Jmx => Self::Table,
            Mnemonic::Cal | Mnemonic::Jcal => Self::Call,
            Mnemonic::Exit => Self::Exit,
            _ => return Self::Next,
        };
        // `!PT`, `.F` and the tests of the clipper's state never hold.
        if matches!(guard_and_test(inst), (15, _) | (_, 0 | 24..=29)) { Self::Next } else { flow }
    }
}

fn guard_and_test(inst: &Instruction) -> (u32, u32) {
    (inst.get_or(Name::Guard, ALWAYS.0), inst.get_or(Name::Test, ALWAYS.1))
}

fn is_conditional(inst: &Instruction) -> bool {
    guard_and_test(inst) != ALWAYS
}

/// Whether the mnemonic is one that the graph stands for.
pub fn is_control(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Ssy | Pbk | Pcnt | Pret | Plongjmp | Sync | Brk | Cont | Ret | Longjmp)
        || matches!(mnemonic, Bra | Jmp | Brx | Jmx | Cal | Jcal | Exit)
}

/// The registers that an instruction may write: at least those that it does.
pub fn written_registers(inst: &Instruction) -> impl Iterator<Item = u32> {
    use Mnemonic::*;
    let count = match inst.mnemonic() {
        Ldc | Ldl | Lds | Ldg | Ld => 1 << inst.get(Name::Size).saturating_sub(4),
        Ald => inst.get(Name::Size) + 1,
        Tex | Tld | Tld4 | Txd | Tmml | Txq => inst.get(Name::Mask).count_ones(),
        Suld => 4,
        Dadd | Dmul | Dfma | Dmnmx | Texs | Tlds | Tld4s | Atom | Atoms => 2,
        F2f | F2i | I2f if inst.get(Name::DestType) & 3 == 3 => 2,
        _ => 1,
    };
    let firsts = [inst.get_or(Name::Dest, 255), inst.get_or(Name::Dest2, 255)];
    firsts.into_iter().flat_map(move |first| first..(first + count).min(255))
}
