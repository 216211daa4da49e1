//! Results keep their precision: rounding modes and `NoContraction` stay, and `RelaxedPrecision` does not spread.

use super::side::Side;
use super::touches::{Action, by_memory};
use super::{Breaches, Pair, Rule};
use rspirv::dr::Instruction;
use shadewright_spirv::module::Operands;
use spirv::Decoration::{NoContraction, RelaxedPrecision};
use spirv::{ExecutionMode, FPRoundingMode, GlslStd450Op, Op};

const FUSABLE: [Op; 3] = [Op::FAdd, Op::FSub, Op::FMul];

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    check_rounding(pair, breaches);
    check_contraction(pair, breaches);
    check_relaxation(pair, breaches);
    for (before, after) in twins(pair) {
        let changed = |what: &str| format!("the source's {} has become {}, {what}", before.quoted(), after.quoted());
        if pair.source.decorates(before, NoContraction) && !pair.output.decorates(after, NoContraction) {
            breaches.add(Rule::NoContraction, changed("which may be contracted"));
        }
        if !pair.source.decorates(before, RelaxedPrecision) && pair.output.decorates(after, RelaxedPrecision) {
            breaches.add(Rule::RelaxedPrecision, changed("which has RelaxedPrecision"));
        }
    }
}

/// Where each side has one store to a buffer, of the same operation on values that cannot fold, the two are one.
fn twins<'a>(pair: &Pair<'a>) -> Vec<(&'a Instruction, &'a Instruction)> {
    let mut twins = Vec::new();
    for both in by_memory(pair.source, pair.output).into_values() {
        let ([before], [after]) = (&both.source[..], &both.output[..]) else { continue };
        if [before, after].iter().any(|touch| touch.action != Action::Store || touch.inst.op() != Op::Store) {
            continue;
        }
        let stored = pair.source.view.definition(before.inst.id(1)).zip(pair.output.view.definition(after.inst.id(1)));
        twins.extend(stored.filter(|(before, after)| before.op() == after.op() && is_unfoldable(pair, before)));
    }
    twins
}

fn is_unfoldable(pair: &Pair<'_>, inst: &Instruction) -> bool {
    FUSABLE.contains(&inst.op()) && inst.id(0) != inst.id(1) && inst.ids_from(0).all(|id| pair.sure.is_unknown(id))
}

/// That of a conversion to 16 bits, by its decoration or else by the entry point's mode.
fn rounding_of(side: &Side<'_>, conversion: &Instruction) -> Option<FPRoundingMode> {
    let modes =
        [(ExecutionMode::RoundingModeRTE, FPRoundingMode::RTE), (ExecutionMode::RoundingModeRTZ, FPRoundingMode::RTZ)];
    let stated = modes.into_iter().find(|&(mode, _)| super::modes::has_float_mode(side, mode, 16));
    side.view.rounding_mode(conversion.result_id?).or(stated.map(|(_, rounding)| rounding))
}

fn narrowings<'a>(side: &'a Side<'a>) -> impl Iterator<Item = &'a Instruction> {
    side.with_op(Op::FConvert).filter(|inst| side.width_of(inst.result_type.unwrap_or(0)) == Some(16))
}

fn check_rounding(pair: &Pair<'_>, breaches: &mut Breaches) {
    let Pair { source, output, sure, .. } = pair;
    // Only a store of 16-bit floats can have the decoration. Any other is rounded by arithmetic, which a run checks.
    if pair.is_lowered {
        return;
    }
    let before: Vec<_> = narrowings(source).map(|inst| rounding_of(source, inst)).collect();
    let after: Vec<_> = narrowings(output).map(|inst| rounding_of(output, inst)).collect();
    for inst in narrowings(source).filter(|inst| sure.needs(inst) && sure.is_unknown(inst.id(0))) {
        if let Some(mode) = source.view.rounding_mode(inst.result_id.unwrap_or(0))
            && !after.contains(&Some(mode))
        {
            breaches.add(Rule::Rounding, format!("the source's {} no longer rounds by {mode:?}", inst.quoted()));
        }
    }
    // These work on the bits of a wider float, and convert their exact result back.
    let takes_floats_apart = |inst: &Instruction| {
        let function = inst.literal(1).and_then(GlslStd450Op::from_u32);
        matches!(function, Some(GlslStd450Op::Frexp | GlslStd450Op::FrexpStruct | GlslStd450Op::Ldexp))
    };
    if before.is_empty() || before.contains(&None) || source.with_op(Op::ExtInst).any(takes_floats_apart) {
        return;
    }
    // Without 16-bit arithmetic, a constant can only be written as an exact conversion.
    let mut computed =
        narrowings(output).filter(|inst| !output.view.definition(inst.id(0)).is_some_and(|it| it.op().is_constant()));
    if let Some(inst) = computed.find(|inst| !before.contains(&rounding_of(output, inst))) {
        breaches.add(Rule::Rounding, format!("{} rounds as no conversion of the source does", inst.quoted()));
    }
}

fn check_contraction(pair: &Pair<'_>, breaches: &mut Breaches) {
    let Pair { source, output, sure, .. } = pair;
    let is_precise = |side: &Side<'_>, inst: &Instruction| side.decorates(inst, NoContraction);
    let precise = source.code.iter().find(|it| is_precise(source, it) && sure.needs(it) && is_unfoldable(pair, it));
    if let Some(inst) = precise
        && !output.code.iter().any(|inst| is_precise(output, inst))
    {
        breaches.add(Rule::NoContraction, format!("the source's {} has NoContraction, but nothing now", inst.quoted()));
    }
    // Any other instruction on floats might be written as sums and products.
    let is_neutral = |op| {
        use Op::*;
        matches!(op, Load | Variable | CopyObject | Phi | Select | FunctionCall | VectorShuffle | Bitcast | FNegate)
            || matches!(op, CompositeConstruct | CompositeExtract | CompositeInsert | ConvertSToF | ConvertUToF)
    };
    let floats = source.view.fold_types(|inst, known| match inst.op() {
        Op::TypeFloat => Some(()),
        Op::TypeVector | Op::TypeMatrix => known.get(&inst.id(0)).copied(),
        _ => None,
    });
    let computes = |inst: &&&Instruction| {
        let mut types = inst.ids_from(0).map(|id| source.view.type_of(id)).chain(inst.result_type);
        inst.result_id.is_some() && !is_neutral(inst.op()) && types.any(|ty| floats.contains_key(&ty))
    };
    let mut arithmetic = source.code.iter().filter(computes).peekable();
    if arithmetic.peek().is_some()
        && arithmetic.all(|inst| is_precise(source, inst))
        && !pair.request.has_state
        && let Some(inst) = output.code.iter().find(|inst| FUSABLE.contains(&inst.op()) && !is_precise(output, inst))
    {
        breaches.add(Rule::NoContraction, format!("{} may be contracted, but nothing in the source", inst.quoted()));
    }
}

fn check_relaxation(&Pair { source, output, .. }: &Pair<'_>, breaches: &mut Breaches) {
    if source.view.decorated(RelaxedPrecision).next().is_none()
        && let Some((id, _)) = output.view.decorated(RelaxedPrecision).min()
    {
        breaches.add(Rule::RelaxedPrecision, format!("%{id} has RelaxedPrecision, but nothing in the source has"));
    }
}
