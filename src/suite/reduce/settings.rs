//! Steps on the settings of a case whose source is not the IR, and so need not go through our passes at all.

use crate::case::Case;
use crate::language::Standing;
use shadewright_spirv::shrink::Places;

pub(crate) fn to_defaults(case: &mut Case, _: &Standing, places: &mut Places) {
    places.reset(&mut case.profile);
    places.reset(&mut case.runtime);
    places.reset(&mut case.optimisation);
    places.reset(&mut case.round_trip);
}

/// One bit for each setting that is not at its default.
pub(crate) fn unusual(case: &Case) -> usize {
    let usual = Case::default();
    let differences = [
        case.profile != usual.profile,
        case.runtime != usual.runtime,
        case.optimisation != usual.optimisation,
        case.round_trip,
    ];
    differences.into_iter().fold(0, |bits, differs| bits << 1 | usize::from(differs))
}
