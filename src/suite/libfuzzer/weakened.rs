//! Cases whose host is changed after their programs were made to fit it.

use crate::case::Case;
use arbitrary::{Arbitrary, Result, Unstructured};
use shadewright_recompiler::target::{Feature, Features, SpirvVersion};

/// The recompiler must lower what the host has lost, or refuse it by its name.
pub(super) struct Weakened(pub Case);

impl<'a> Arbitrary<'a> for Weakened {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let [version, distances, lost @ ..] = bytes.arbitrary::<[u8; 8]>()?.map(usize::from);
        let mut case: Case = bytes.arbitrary()?;
        let profile = &mut case.profile;
        // Most values of each byte leave the host as it is.
        if let Some(&version) = SpirvVersion::ALL.get(version / 8) {
            profile.spirv_version = version;
        }
        if distances < 32 {
            profile.max_clip_distances = distances as u32 / 4;
        }
        let lost = lost.into_iter().filter_map(|feature| Feature::ALL.get(feature).copied());
        profile.features = lost.fold(profile.features, Features::without);
        Ok(Self(case))
    }
}
