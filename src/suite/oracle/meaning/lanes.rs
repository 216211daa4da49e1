//! What a lane does with its neighbours stays: operations on quads and subgroups, and the way in which it ends.

use super::side::Side;
use super::{Breaches, Pair, Rule};
use crate::oracle::capabilities;
use rspirv::dr::{Instruction, Operand};
use shadewright_recompiler::target::{Feature, SpirvVersion};
use shadewright_spirv::module::{Number, Operands};
use shadewright_vocabulary::Scalar;
use spirv::{BuiltIn, Capability, GroupOperation, Op};

const SHUFFLES: [Op; 4] = [
    Op::GroupNonUniformShuffle,
    Op::GroupNonUniformShuffleXor,
    Op::GroupNonUniformShuffleUp,
    Op::GroupNonUniformShuffleDown,
];
const ENDINGS: [Op; 3] = [Op::Kill, Op::TerminateInvocation, Op::DemoteToHelperInvocation];

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    check_operations(pair, breaches);
    check_version(pair, breaches);
    check_endings(pair, breaches);
}

/// The rule that keeps an operation, the capability that it needs, and the position of its value.
fn family(inst: &Instruction) -> Option<(Rule, Capability, usize)> {
    if matches!(inst.op(), Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap) {
        return Some((Rule::Quad, Capability::GroupNonUniformQuad, 1));
    }
    let is_clustered = inst.operands.get(1) == Some(&Operand::GroupOperation(GroupOperation::ClusteredReduce));
    let capability =
        if is_clustered { Capability::GroupNonUniformClustered } else { Capability::GroupNonUniformArithmetic };
    inst.class.capabilities.contains(&Capability::GroupNonUniformArithmetic).then_some((Rule::Reduction, capability, 2))
}

fn check_operations(pair: &Pair<'_>, breaches: &mut Breaches) {
    let Pair { source, output, sure, .. } = pair;
    let operations: Vec<_> = source.code.iter().filter_map(|&inst| Some((inst, family(inst)?))).collect();
    // A move between lanes can be done word by word, but arithmetic needs its own type.
    let is_offered =
        |inst, rule, capability| pair.offers(capability) && (rule == Rule::Quad || has_type_of(pair, inst));
    let shuffles = |side: &Side<'_>| SHUFFLES.into_iter().any(|op| side.has_op(op));
    let has_new_shuffles = shuffles(output)
        && !shuffles(source)
        && operations.iter().all(|&(inst, (rule, capability, _))| is_offered(inst, rule, capability));
    let scan = |inst: &Instruction| inst.operands.get(1).filter(|it| matches!(it, Operand::GroupOperation(_))).cloned();
    let kept: Vec<_> = output.code.iter().filter(|inst| family(inst).is_some()).map(|it| (it.op(), scan(it))).collect();
    for (inst, (rule, capability, value)) in operations {
        let is_cluster_of_one = source.view.constant(inst.id(3)) == Some(1);
        let stays = sure.needs(inst) && sure.is_unknown(inst.id(value)) && !is_cluster_of_one;
        if is_offered(inst, rule, capability) && (stays || has_new_shuffles) && !kept.contains(&(inst.op(), scan(inst)))
        {
            breaches.add(rule, format!("the source's {} is gone, although the profile has it", inst.quoted()));
        }
    }
}

/// Whether the host can compute with the type of a subgroup operation, and exchange it between lanes.
fn has_type_of(pair: &Pair<'_>, inst: &Instruction) -> bool {
    let view = pair.source.view;
    let ty = inst.result_type.unwrap_or(0);
    let lane = view.defined_by(ty, Op::TypeVector).map_or(ty, |vector| vector.id(0));
    let can_compute = match view.definition(lane).and_then(Number::of).map(|number| number.scalar) {
        Some(Scalar::I8) => pair.offers(Capability::Int8),
        Some(Scalar::I16) => pair.offers(Capability::Int16),
        Some(Scalar::F16) => pair.offers(Capability::Float16),
        _ => true,
    };
    can_compute && capabilities::feature_of(view, inst).is_none_or(|feature| pair.request.profile.has(feature))
}

/// From SPIR-V 1.6 on, the size of a subgroup may vary, and a compute shader's subgroups are full.
fn check_version(pair: &Pair<'_>, breaches: &mut Breaches) {
    use BuiltIn::*;
    let Pair { source, output, .. } = pair;
    let about_subgroups = [
        SubgroupSize,
        SubgroupLocalInvocationId,
        SubgroupId,
        NumSubgroups,
        SubgroupEqMask,
        SubgroupGeMask,
        SubgroupGtMask,
        SubgroupLeMask,
        SubgroupLtMask,
    ];
    let works_with_subgroups = |side: &Side<'_>| {
        let mut inputs =
            side.entry.inputs().filter(|port| port.builtin.is_some_and(|it| about_subgroups.contains(&it)));
        let mut names = side.code.iter().map(|inst| inst.class.opname);
        inputs.any(|port| side.entry.is_used(port))
            || names.any(|name| name.starts_with("GroupNonUniform") || name.starts_with("Subgroup"))
    };
    let (before, after) = (source.view.minor_version(), output.view.minor_version());
    let could_stay = before < 6 || pair.request.profile.spirv_version >= SpirvVersion::V1_6;
    if (before < 6) != (after < 6) && could_stay && works_with_subgroups(source) && works_with_subgroups(output) {
        let message = format!("SPIR-V 1.{before} has become 1.{after}, whose subgroups follow other rules");
        breaches.add(Rule::SubgroupVersion, message);
    }
}

fn check_endings(pair: &Pair<'_>, breaches: &mut Breaches) {
    let Pair { source, output, sure, .. } = pair;
    let is_offered = |op| match op {
        Op::DemoteToHelperInvocation => pair.offers(Capability::DemoteToHelperInvocation),
        Op::TerminateInvocation => {
            pair.request.profile.has(Feature::TerminateInvocation) || output.view.minor_version() >= 6
        }
        _ => true,
    };
    // An alpha test discards too.
    let may_gain = pair.request.has_state || ENDINGS.into_iter().any(|op| source.has_op(op) && !is_offered(op));
    for op in ENDINGS {
        if output.has_op(op) && !source.has_op(op) && !may_gain {
            breaches.add(Rule::Termination, format!("the output has Op{op:?}, which the source has not"));
        }
        let mut guarded = sure.constructs.iter().flat_map(|construct| &construct.guarded);
        let stays = guarded.any(|inst| inst.op() == op) || source.with_op(op).any(|inst| sure.runs(inst));
        if stays && is_offered(op) && !output.has_op(op) {
            breaches.add(Rule::Termination, format!("the source's Op{op:?} is gone"));
        }
    }
}
