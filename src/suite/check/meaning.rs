//! Holds what this recompiler makes of SPIR-V against its source.

use super::{Finding, Step};
use crate::case::Case;
use crate::oracle::{Request, check_meaning};
use shadewright_recompiler::target::Workaround;
use shadewright_recompiler::{Profile, RuntimeInfo};
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Parsed;

/// A case in another language passes.
pub(super) fn check_case(case: &Case, outputs: &[Parsed]) -> Step<()> {
    let has_state = case.runtime != RuntimeInfo::default() || outputs.len() > 1;
    // A bound takes back what a loop's controls promise, and makes an endless loop end.
    if case.profile.max_loop_iterations.is_some() {
        return Ok(());
    }
    let reads_rows = case.profile.lower_ubo_vec4 || case.profile.workarounds.has(Workaround::VectorIndexing);
    let profile = &Profile { lower_ubo_vec4: reads_rows, ..case.profile };
    let request = Request { profile, inputs: &case.inputs, has_state };
    let sources: Vec<_> = case.source.modules().iter().filter_map(|words| Parsed::from_words(words).ok()).collect();
    outputs.iter().try_for_each(|output| check(&sources, output, request))
}

/// For what `--subject shadewright` returns.
pub(super) fn check_as_subject(source: &[u32], output: &Parsed, inputs: &Inputs) -> Step<()> {
    let profile = Profile::for_module(source);
    let Ok(source) = Parsed::from_words(source) else { return Ok(()) };
    check(&[source], output, Request { profile: &profile, inputs, has_state: false })
}

fn check(sources: &[Parsed], output: &Parsed, request: Request<'_>) -> Step<()> {
    let complaints = sources.iter().find_map(|source| check_meaning(source, output, request)).unwrap_or_default();
    Finding::complaints(complaints.iter()).map_or(Ok(()), |finding| Err(finding.into()))
}
