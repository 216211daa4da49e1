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
mod fragment;
mod half;
mod integer;
mod lane;
mod memory;
mod outputs;
mod skipped;
mod surface;
mod texture;
mod views;
mod warp;

pub(super) use documented::{Documented, documented, result_registers};
pub(super) use skipped::is_unknown;
pub(super) use surface::needed_format;
pub(super) use texture::{Operand, axes, operands, stated_type};

use super::Program;
use super::bound_images::BoundImage;
use lane::{Lane, Status};
use memory::Words;
use rustc_apfloat::ieee::{Double, Single};
use shadewright_recompiler::front::maxwell::encoding::{BUNDLE, Instruction, Mnemonic, Name};
use shadewright_spirv::machine::{Executor, Group, GroupOutput, Modes, Reason, Resources, Stage, Stop};

/// Instructions for each group of lanes.
const FUEL: u32 = 1 << 18;

/// One stage: a program, or a vertex stage's programs A and B.
pub(super) struct StageEvaluator<'a> {
    pub modes: Modes,
    pub programs: &'a [Program],
    /// The index in [`Resources::buffers`] of each of their buffers.
    pub buffers: Vec<usize>,
    pub images: &'a [BoundImage],
}

/// What the lanes of a group share.
struct Machine<'a> {
    program: &'a Program,
    buffers: &'a [usize],
    images: &'a [BoundImage],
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
        let (buffers, images) = (&self.buffers[..], self.images);
        outputs::start_outputs(&self.programs[0].keys, output);
        self.programs.iter().try_for_each(|program| {
            Machine { program, buffers, images, group, resources, output, shared: Words::default(), fuel: FUEL }.run()
        })?;
        if self.modes.stage == Stage::Geometry {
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
        lanes.iter_mut().for_each(|lane| self.set_draw_parameters(lane));
        while lanes.iter().any(|lane| lane.status == Status::Running) {
            for lane in &mut lanes {
                while lane.status == Status::Running {
                    self.step_or_end(lane)?;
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
        if self.skips(lane) {
            lane.next = lane.next.wrapping_add(8);
            return Ok(());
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
        let order = lane.order_so_far.take_if(|_| inst.is(Name::SetCc) || inst.mnemonic() == Mnemonic::R2p);
        if guard == Some(true) && inst.mnemonic() == Mnemonic::Imnmx && inst.is(Name::Extended) {
            lane.wide_extreme(inst, order.or(lane.order_so_far));
        } else if guard.is_none() || documented == Documented::Nothing || self.execute(lane, inst)?.is_none() {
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
            Vadd | Vabsdiff | Vmnmx | Vmad | Vset | Vsetp | Vshl | Vshr => lane.video(inst),
            Idp => lane.dot_product(inst),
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
            Ald if self.reads_outputs(inst) => lane.wait(inst),
            Ald => self.load_attribute(lane, inst),
            Ast => self.store_attribute(lane, inst).map(Some)?,
            Ipa => self.interpolate(lane, inst),
            Out => self.emit(lane, inst).map(|()| None)?,
            Al2p | Isberd => lane.attribute_address(inst),
            S2r | Cs2r => self.system_register(lane, inst),
            Lepc => lane.write(inst, inst.address),
            Vote if inst.has(Name::Mode) => Some(()),
            Bar if inst.spelling(Name::Mode) == "ARV" => Some(()),
            Vote | Shfl | Bar => lane.wait(inst),
            Bra | Jmp | Brx | Jmx | Cal | Jcal | Pret | Ssy | Pbk | Pcnt | Plongjmp | Sync | Brk | Cont | Ret
            | Longjmp | Kil | Exit => self.transfer(lane, inst).map(Some)?,
            Nop | Depbar | Membar | Cctl | Cctll | Cctlt | Sam | Ram => Some(()),
            Tex | Texs | Tld | Tlds | Tld4 | Tld4s | Txd | Txq | Tmml => self.texture(lane, inst),
            Suld => self.load_surface(lane, inst),
            Sust | Sured | Suatom => self.change_surface(lane, inst).map(Some)?,
            Pixld => self.load_pixel(lane, inst),
            _ => return Err(not_modelled(inst)),
        })
    }
}
