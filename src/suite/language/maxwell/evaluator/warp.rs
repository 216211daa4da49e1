//! What lanes learn about themselves and each other.

use super::Machine;
use super::lane::{Lane, Status};
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_spirv::machine::{BuiltIn, Cell, Port, Stage, Stop};

const WARP: u32 = 32;

/// The lane that a shuffle reads, or `None` if that is out of bounds.
fn shuffled(op: &str, own: u32, operand: u32, control: u32) -> Option<u32> {
    let (operand, clamp, segment) = (operand % WARP, control % WARP, (control >> 8) % WARP);
    let bound = own & segment | clamp & !segment;
    match op {
        "UP" => own.checked_sub(operand).filter(|&source| source >= bound),
        "DOWN" => Some(own + operand).filter(|&source| source <= bound),
        "BFLY" => Some(own ^ operand).filter(|&source| source <= bound),
        _ => Some(own & segment | operand & !segment).filter(|&source| source <= bound),
    }
}

/// The register and the predicate that a vote or a shuffle gives one lane of a warp.
fn collective(inst: &Instruction, warp: &[Lane<'_>], own: usize) -> Option<(Cell, bool)> {
    let lane = &warp[own];
    if inst.mnemonic() == Shfl {
        let source = shuffled(inst.spelling(Op), own as u32, lane.word(inst, B)?, lane.word(inst, C)?);
        return Some((warp.get(source.map_or(own, |source| source as usize))?.cell(inst, A), source.is_some()));
    }
    let votes = warp.iter().map(|lane| lane.predicate(inst, PredC)).collect::<Option<Vec<_>>>()?;
    let (any, all) = (votes.contains(&true), !votes.contains(&false));
    let result = match inst.spelling(Op) {
        "ALL" => all,
        "ANY" => any,
        _ => all || !any,
    };
    Some((Cell::word(votes.iter().rfold(0, |ballot, &vote| ballot << 1 | u32::from(vote))), result))
}

impl Machine<'_> {
    /// A host with narrower subgroups cannot do as the guest does.
    fn has_whole_warps(&self) -> bool {
        self.group.subgroup_size() >= WARP.min(self.group.lanes())
    }

    /// Lets the waiting lanes go on. What a warp does together is known only if all of it waits at one instruction.
    pub(super) fn meet(&mut self, lanes: &mut [Lane<'_>]) -> Result<(), Stop> {
        let is_fragment = self.program.keys.modes.stage == Stage::Fragment;
        for warp in lanes.chunks_mut(WARP as usize) {
            let is_together = self.has_whole_warps() && warp.iter().all(|lane| lane.status == warp[0].status);
            let (mut results, mut loads) = (Vec::new(), Vec::new());
            for (own, lane) in warp.iter().enumerate() {
                if let Status::Waiting(address) = lane.status {
                    let inst = self.fetch(address)?;
                    if inst.mnemonic() == Ald {
                        loads.push((own, inst, is_together));
                        continue;
                    }
                    // Whether helper lanes vote is the host's choice.
                    let is_known = is_together && (inst.mnemonic() == Shfl || inst.mnemonic() == Vote && !is_fragment);
                    results.push((own, inst, is_known.then(|| collective(&inst, warp, own)).flatten()));
                }
            }
            for (own, inst, is_together) in loads {
                if !is_together || self.load_attribute(&mut warp[own], &inst).is_none() {
                    warp[own].forget_results(&inst);
                }
                warp[own].status = Status::Running;
            }
            for (own, inst, result) in results {
                warp[own].write_cell(&inst, result.map_or(Cell::UNSPECIFIED, |(cell, _)| cell));
                warp[own].set_predicate(&inst, PredDest, result.map(|(_, predicate)| predicate));
                warp[own].status = Status::Running;
            }
        }
        Ok(())
    }

    pub(super) fn system_register(&self, lane: &mut Lane<'_>, inst: &Instruction) -> Option<()> {
        let builtin =
            |builtin, scalar| self.group.input(lane.index, Port::BuiltIn(builtin, scalar), None, 32).bits() as u32;
        let own = self.has_whole_warps().then_some(lane.index % WARP);
        let below = own.map(|own| (1u32 << own) - 1);
        let up_to = below.map(|below| below << 1 | 1);
        let is_wide = self.group.subgroup_size() >= WARP;
        let number = inst.get(System);
        let value = match (number, self.program.keys.modes.stage) {
            (0x00, _) => own?,
            (0x10, Stage::TessControl | Stage::TessEval | Stage::Geometry) => self.group.input_vertices() << 8,
            (0x11, Stage::TessControl | Stage::Geometry) => builtin(BuiltIn::InvocationId, 0),
            (0x12, _) => 1f32.to_bits(),
            (0x13, Stage::Fragment) => {
                u32::from(self.group.is_helper(lane.index) || self.is_killed(lane)).wrapping_neg()
            }
            (0x1d, Stage::Vertex) => 1 << 16,
            // The low byte numbers the primitives of a batch, which only `ISBERD` makes sense of.
            (0x1d, Stage::TessControl | Stage::TessEval | Stage::Geometry) => self.group.input_vertices() << 16,
            (0x20, Stage::Compute) => {
                (0..3).map(|axis| builtin(BuiltIn::LocalInvocationId, axis) << [0, 16, 26][axis as usize]).sum()
            }
            (0x21..=0x23, Stage::Compute) => builtin(BuiltIn::LocalInvocationId, number - 0x21),
            (0x25..=0x27, Stage::Compute) => builtin(BuiltIn::WorkgroupId, number - 0x25),
            (0x1e | 0x1f, _) => 1f32.to_bits(),
            (0x28, Stage::Compute) => self.program.keys.modes.workgroup_size.iter().product(),
            (0x32, Stage::Compute) => self.program.keys.shared,
            (0x38, _) => 1 << own?,
            (0x39, _) => below?,
            (0x3a, _) => up_to?,
            (0x3b, _) if is_wide => !up_to?,
            (0x3c, _) if is_wide => !below?,
            (0x3b | 0x3c, _) => return None,
            _ => 0,
        };
        lane.write(inst, value)
    }
}
