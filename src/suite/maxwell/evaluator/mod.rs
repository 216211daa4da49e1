//! Runs Maxwell code as public sources describe it. It shares the decoder with the front end, and nothing else: no
//! code of the translation, and none of the IR's.
//!
//! A value that those sources leave open is *unspecified*, as is all that is computed from it, and a comparison skips
//! it. If one decides a branch or an address, the run stops. Each lane has a stack of its own for control flow, which
//! gives what a warp's stack does as long as lanes do not look at each other.

mod attributes;
mod bits;
mod convert;
mod documented;
mod float;
mod flow;
mod half;
mod integer;
mod lane;
mod memory;
mod warp;

pub(super) use documented::{Documented, documented, result_registers};

use super::Program;
use crate::front::maxwell::encoding::{BUNDLE, Instruction, Mnemonic, Name};
use crate::suite::exec::{Executor, Group, GroupOutput, Modes, Reason, Resources, Stop};
use lane::{Lane, Status};
use memory::Words;
use rustc_apfloat::ieee::{Double, Single};

/// Instructions for each group of lanes.
const FUEL: u32 = 1 << 18;

/// One stage: a program, or a vertex stage's programs A and B.
pub(super) struct StageEvaluator<'a> {
    pub modes: Modes,
    /// Each with the index in [`Resources::buffers`] of each of its buffers.
    pub programs: Vec<(&'a Program, Vec<usize>)>,
}

/// What the lanes of a group share.
struct Machine<'a> {
    program: &'a Program,
    buffers: &'a [usize],
    group: &'a Group<'a>,
    resources: &'a mut Resources,
    output: &'a mut GroupOutput,
    shared: Words,
    fuel: u32,
}

impl Executor for StageEvaluator<'_> {
    fn modes(&self) -> Modes {
        self.modes
    }

    fn run(&mut self, group: &Group<'_>, resources: &mut Resources, output: &mut GroupOutput) -> Result<(), Stop> {
        self.programs.iter().try_for_each(|(program, buffers)| {
            Machine { program, buffers, group, resources, output, shared: Words::default(), fuel: FUEL }.run()
        })?;
        if self.modes.stage == crate::ir::Stage::Geometry {
            // What is stored after the last vertex never leaves.
            output.lanes.iter_mut().for_each(|lane| lane.vertex = Default::default());
        }
        Ok(())
    }
}

fn not_modelled(inst: &Instruction) -> Stop {
    Stop::new(Reason::Unsupported, format!("the Maxwell evaluator does not know `{inst}`"))
}

/// A value that the run cannot go on without.
fn decided<T>(value: Option<T>, inst: &Instruction) -> Result<T, Stop> {
    value.ok_or_else(|| Stop::new(Reason::Unspecified, format!("at {:#x}, `{inst}`", inst.address)))
}

impl Machine<'_> {
    /// Each lane runs until it needs the others, and then all go on together.
    fn run(&mut self) -> Result<(), Stop> {
        let mut lanes: Vec<_> = (0..self.group.lanes()).map(|index| Lane::new(self.program, index)).collect();
        while lanes.iter().any(|lane| lane.status == Status::Running) {
            for lane in &mut lanes {
                while lane.status == Status::Running {
                    self.step(lane)?;
                }
            }
            self.meet(&mut lanes)?;
        }
        Ok(())
    }

    fn fetch(&self, address: u32) -> Result<Instruction, Stop> {
        let binary = &self.program.binary;
        let offset = address.wrapping_sub(binary.entry);
        let word = binary.code.get(offset as usize / 8).filter(|_| offset.is_multiple_of(8));
        let inst = word.and_then(|&word| Instruction::decode(address, word));
        let inst = inst.filter(|inst| inst.illegal_field().is_none());
        inst.ok_or_else(|| Stop::new(Reason::Unsupported, format!("there is no instruction at {address:#x}")))
    }

    fn step(&mut self, lane: &mut Lane<'_>) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(1).ok_or_else(|| Stop::new(Reason::OutOfFuel, "the program does not end"))?;
        if lane.next.wrapping_sub(self.program.binary.entry).is_multiple_of(BUNDLE) {
            lane.next = lane.next.wrapping_add(8);
        }
        let inst = &self.fetch(lane.next)?;
        lane.next = lane.next.wrapping_add(8);
        let guard = lane.predicate(inst, Name::Guard);
        let documented = documented(inst);
        match (guard, documented::has_effects(inst)) {
            (Some(false), _) => return Ok(()),
            (None, true) => return decided(None, inst),
            (Some(true), true) if documented == Documented::Nothing => return Err(not_modelled(inst)),
            _ => {}
        }
        if guard.is_none() || documented == Documented::Nothing || self.execute(lane, inst)?.is_none() {
            lane.forget_results(inst);
        } else if documented == Documented::AllButFlags {
            lane.flags = [None; 4];
        }
        Ok(())
    }

    /// `None` if the results are unspecified.
    fn execute(&mut self, lane: &mut Lane<'_>, inst: &Instruction) -> Result<Option<()>, Stop> {
        use Mnemonic::*;
        Ok(match inst.mnemonic() {
            Iadd | Iadd32i | Iscadd | Iscadd32i | Lea => lane.add(inst),
            Iadd3 => lane.add_three(inst),
            Imul | Imul32i | Imad | Imad32i => lane.multiply(inst),
            Xmad => lane.multiply_halves(inst),
            Imnmx | Icmp | Iset | Isetp => lane.compare_integers(inst),
            Vadd | Vabsdiff | Vmnmx | Vmad | Vset | Vsetp => lane.video(inst),
            Lop | Lop32i | Lop3 => lane.logic(inst),
            Shl | Shr | Shf => lane.shift(inst),
            Bfe | Bfi | Flo | Popc | Prmt => lane.bit_field(inst),
            Mov | Mov32i | Sel => lane.select(inst),
            P2r | R2p => lane.move_predicates(inst),
            Pset | Psetp | Cset | Csetp => lane.combine_predicates(inst),
            Fadd | Fadd32i | Fmul | Fmul32i | Ffma | Ffma32i | Fswzadd => lane.single_arithmetic(inst),
            Dadd | Dmul | Dfma => lane.double_arithmetic(inst),
            Fmnmx | Fcmp | Fset | Fsetp => lane.compare_floats::<Single>(inst),
            Dmnmx | Dset | Dsetp => lane.compare_floats::<Double>(inst),
            Rro | Mufu => lane.function(inst),
            Hadd2 | Hadd2Imm | Hmul2 | Hmul2Imm | Hfma2 | Hfma2Imm => lane.half_arithmetic(inst),
            Hset2 | Hsetp2 => lane.compare_halves(inst),
            F2f | F2i => lane.convert_float(inst),
            I2f | I2i => lane.convert_integer(inst),
            Ldc | Ldl | Lds | Ldg | Ld => self.load(lane, inst).map(Some)?,
            Stl | Sts | Stg | St => self.store(lane, inst).map(Some)?,
            Atom | Atoms | Red => self.atomic(lane, inst).map(Some)?,
            Ald => self.load_attribute(lane, inst),
            Ast => self.store_attribute(lane, inst).map(Some)?,
            Ipa => self.interpolate(lane, inst),
            Out => self.emit(lane, inst).map(|()| None)?,
            Al2p | Isberd => lane.attribute_address(inst),
            S2r | Cs2r => self.system_register(lane, inst),
            Lepc => lane.write(inst, inst.address),
            Vote | Shfl | Bar => {
                lane.status = Status::Waiting(inst.address);
                Some(())
            }
            Bra | Jmp | Brx | Jmx | Cal | Jcal | Pret | Ssy | Pbk | Pcnt | Plongjmp | Sync | Brk | Cont | Ret
            | Longjmp | Kil | Exit => self.transfer(lane, inst).map(Some)?,
            Nop | Depbar | Membar | Cctl | Cctll | Cctlt | Sam | Ram => Some(()),
            // Texels are not modelled; tests check the operands of these in the IR.
            Tex | Texs | Tld | Tlds | Tld4 | Tld4s | Txd | Txq | Tmml | Suld | Sust | Sured | Suatom | Pixld => None,
            _ => return Err(not_modelled(inst)),
        })
    }
}
