//! How much of what a subject's modules or a device wrote was really compared.

use rspirv::dr::Operand;
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::{Counts, Resources};
use shadewright_spirv::pipeline::Pipeline;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// By where the modules ran, `subject` or `device`, then by stage, and then by float mode, `strict` or `relaxed`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shares(BTreeMap<Name, BTreeMap<Stage, BTreeMap<Name, Share>>>);

type Name = Cow<'static, str>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Share {
    #[serde(flatten)]
    pub counts: Counts,
    /// The part that was not skipped, from 0 to 1.
    pub share: f64,
}

impl Shares {
    /// `by_stage` is indexed by `Stage as usize`.
    pub(super) fn record(&mut self, place: &'static str, by_stage: &[Counts; 6], pipeline: &Pipeline<'_>) {
        let modules = pipeline.stages.iter().map(|stage| &stage.module);
        for (stage, module) in modules.filter_map(|module| Some((module.stage()?, module))) {
            let forbids_contraction = Operand::Decoration(spirv::Decoration::NoContraction);
            let is_strict = module.module().annotations.iter().any(|inst| inst.operands.contains(&forbids_contraction));
            let mode = if is_strict { "strict" } else { "relaxed" };
            self.count(place.into(), stage, mode.into(), by_stage[stage as usize]);
        }
    }

    fn count(&mut self, place: Name, stage: Stage, mode: Name, more: Counts) {
        if more != Counts::default() {
            let entry = self.0.entry(place).or_default().entry(stage).or_default().entry(mode).or_default();
            entry.counts += more;
            let compared = entry.counts.exact + entry.counts.ranged;
            entry.share = compared as f64 / (compared + entry.counts.skipped) as f64;
        }
    }

    pub fn add(&mut self, other: &Self) {
        for (place, stage, modes) in other.rows() {
            modes.iter().for_each(|(mode, share)| self.count(place.clone(), stage, mode.clone(), share.counts));
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = (&Name, Stage, &BTreeMap<Name, Share>)> {
        self.0.iter().flat_map(|(place, stages)| stages.iter().map(move |(&stage, modes)| (place, stage, modes)))
    }
}

/// Memory that a run left as it was is compared too, but it is no output, and would flatter the share.
pub(super) fn discount_untouched(by_stage: &mut [Counts; 6], before: &Resources, after: &Resources) {
    let mut discount = |stage: Stage, count: usize| {
        let exact = &mut by_stage[stage as usize].exact;
        *exact = exact.saturating_sub(count as u64);
    };
    for (key, (before, after)) in before.buffer_keys.iter().zip(before.buffers.iter().zip(&after.buffers)) {
        let words = (0..u64::from(before.size())).step_by(4);
        discount(key.stage, words.filter(|&offset| before.load(offset, 32) == after.load(offset, 32)).count());
    }
    for (key, (before, after)) in before.image_keys.iter().zip(before.images.iter().zip(&after.images)) {
        let cells = before.texels().as_flattened().iter().zip(after.texels().as_flattened());
        discount(key.stage, cells.filter(|(before, after)| before == after && after.is_known()).count());
    }
}
