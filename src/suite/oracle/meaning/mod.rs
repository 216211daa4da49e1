//! A recompiled module means what its source does, and needs no more, in all that a run does not show.
//!
//! Only the words of the two are read. Calls may be inlined and dead code may go, so no instruction is matched with
//! another. A rule instead has one of two forms: what the output still does, it does as the source always did; or what
//! the source surely does, the output does too. `certainty` says what is sure.

mod aliasing;
mod atomics;
mod certainty;
mod coherence;
mod constants;
mod controls;
mod floats;
mod interface;
mod lanes;
mod modes;
mod needs;
mod push_constants;
mod side;
mod touches;

use super::capabilities;
use super::complaint::Complaints;
use super::{Complaint, ComplaintKind, Severity};
use certainty::Certainty;
use shadewright_recompiler::Profile;
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::{Analysis, Operands, Parsed};
use shadewright_spirv::pipeline::prepared;
use shadewright_vocabulary::named_enum;
use side::Side;

named_enum! {
    /// What must stay. docs/oracles.md states each rule.
    pub enum Rule {
        Aliased = "aliased",
        NonWritable = "non-writable",
        ReadOnly = "read-only",
        Coherent = "coherent",
        Volatile = "volatile",
        MemoryModel = "memory-model",
        AtomicAccess = "atomic-access",
        AtomicScope = "atomic-scope",
        Ordering = "ordering",
        NarrowRace = "narrow-race",
        Quad = "quad",
        Reduction = "reduction",
        SubgroupVersion = "subgroup-version",
        Termination = "termination",
        Rounding = "rounding",
        FloatMode = "float-mode",
        RelaxedPrecision = "relaxed-precision",
        NoContraction = "no-contraction",
        Interpolation = "interpolation",
        Invariant = "invariant",
        InterfaceBlock = "interface-block",
        InterfaceType = "interface-type",
        Specialisation = "specialisation",
        SpecialisedLength = "specialised-length",
        WorkgroupSize = "workgroup-size",
        LoopControl = "loop-control",
        SelectionControl = "selection-control",
        ExecutionMode = "execution-mode",
        PushConstantIndex = "push-constant-index",
        Capability = "capability",
        Extension = "extension",
        BlockSize = "block-size",
    }
}

/// What the recompiler was asked to do.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub profile: &'a Profile,
    /// They name the entry points, and the specialisation constants that were given a value.
    pub inputs: &'a Inputs,
    /// The pipeline's state or a neighbouring stage was built in, and may have changed the interface and the modes.
    pub has_state: bool,
}

/// Compares the first entry point of `output` with the one of that stage in `source`. Both modules are valid. `None` if
/// the source has no such entry point.
pub fn check_meaning(source: &Parsed, output: &Parsed, request: Request<'_>) -> Option<Vec<Complaint>> {
    let model = output.module().entry_points.first()?.operands.first();
    let alike = source.module().entry_points.iter().enumerate().filter(|(_, entry)| entry.operands.first() == model);
    let is_named = |name: &str| request.inputs.entry_points.iter().any(|named| named == name);
    let (position, _) = alike.min_by_key(|(_, entry)| !is_named(entry.string(2)))?;

    let (source, output) = (prepared(source, position, request.inputs), prepared(output, 0, request.inputs));
    let analyses = [Analysis::new(&source), Analysis::new(&output)];
    let (source, output) = (Side::new(&analyses[0])?, Side::new(&analyses[1])?);
    let pair = Pair {
        sure: Certainty::new(&source),
        is_lowered: capabilities::exceeds_profile(source.analysis, request.profile)
            || needs::lacks_layout(&source, request.profile),
        source: &source,
        output: &output,
        request,
    };

    let mut breaches = Breaches(Complaints::default());
    breaches.0.stage = output.entry.stage();
    let checks = [
        aliasing::check,
        coherence::check,
        atomics::check,
        lanes::check,
        floats::check,
        interface::check,
        constants::check,
        controls::check,
        modes::check,
        push_constants::check,
        needs::check,
    ];
    for check in checks {
        check(&pair, &mut breaches);
    }
    Some(breaches.0.into_vec())
}

struct Pair<'a> {
    source: &'a Side<'a>,
    output: &'a Side<'a>,
    /// Of the source.
    sure: Certainty<'a>,
    request: Request<'a>,
    /// The profile lacks something that the source needs, so the output does that in another way.
    is_lowered: bool,
}

impl Pair<'_> {
    fn offers(&self, capability: spirv::Capability) -> bool {
        !capabilities::is_withheld(capability, self.request.profile)
    }
}

struct Breaches(Complaints);

impl Breaches {
    fn add(&mut self, rule: Rule, message: String) {
        self.0.add(ComplaintKind::ChangedMeaning, Severity::Finding, rule.name(), message);
    }
}
