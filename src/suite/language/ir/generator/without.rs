//! What a user can keep out of cases, such as all that a subject declines.

use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::{Feature, Features, Profile};
use shadewright_vocabulary::named_enum;

named_enum! {
    /// Kinds of statement, and shapes on which some drivers are known to fail.
    pub enum Construct {
        Switches = "switches",
        Loops = "loops",
        Irreducible = "irreducible",
        EarlyExits = "early_exits",
        Calls = "calls",
        LocalArrays = "local_arrays",
        Atomics = "atomics",
        Images = "images",
        Workgroup = "workgroup_memory",
        /// Derivatives and subgroup operations.
        Convergent = "convergent",
        SystemValues = "system_values",
        /// Exponentials, logarithms, and circular and hyperbolic functions.
        Transcendentals = "transcendentals",
        Matrices = "matrices",
        /// Buffers that are declared as structs, and not as words.
        Layouts = "layouts",
        SpecialisationConstants = "specialisation_constants",
        /// Interpolation at a centroid, a sample or an offset.
        InterpolationFunctions = "interpolation_functions",
        /// Fetches and size queries at a level that is not a constant.
        ComputedLevels = "computed_levels",
        /// Indices that are not constants, into built-ins such as clip distances and tessellation levels.
        IndexedBuiltIns = "indexed_builtins",
        /// Reading the clip and cull distances of the stage before.
        DistanceInputs = "distance_inputs",
        /// Geometry stages that may end more strips than their most vertices could make primitives.
        ShortStrips = "short_strips",
        /// Control stages that leave the size of their patch to the evaluation stage.
        UnsizedPatches = "unsized_patches",
        /// Only the SPIR-V generator writes them.
        VariablePointers = "variable_pointers",
    }
}

/// One thing to leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omission {
    /// Without the vertex stage there are no graphics stages, and the tessellation stages go together.
    Stage(Stage),
    Construct(Construct),
    /// The host lacks it, so programs avoid it or have it lowered.
    Feature(Feature),
}

impl Omission {
    pub fn all() -> impl Iterator<Item = Self> {
        let stages = Stage::ALL.iter().copied().map(Self::Stage);
        let constructs = Construct::ALL.iter().copied().map(Self::Construct);
        stages.chain(constructs).chain(Feature::ALL.iter().copied().map(Self::Feature))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Stage(stage) => stage.name(),
            Self::Construct(construct) => construct.name(),
            Self::Feature(feature) => feature.name(),
        }
    }
}

/// A set of [`Omission`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Without {
    stages: u8,
    constructs: u32,
    features: Features,
}

impl FromIterator<Omission> for Without {
    fn from_iter<I: IntoIterator<Item = Omission>>(omissions: I) -> Self {
        omissions.into_iter().fold(Self::default(), Self::and)
    }
}

impl Without {
    #[must_use]
    pub fn and(self, omission: Omission) -> Self {
        match omission {
            Omission::Stage(stage) => Self { stages: self.stages | 1 << stage as u8, ..self },
            Omission::Construct(construct) => Self { constructs: self.constructs | 1 << construct as u8, ..self },
            Omission::Feature(feature) => Self { features: self.features.with(feature), ..self },
        }
    }

    pub fn allows_stage(self, stage: Stage) -> bool {
        let needed: &[Stage] = match stage {
            Stage::Compute => &[stage],
            Stage::TessControl | Stage::TessEval => &[Stage::Vertex, Stage::TessControl, Stage::TessEval],
            _ => &[Stage::Vertex, stage],
        };
        needed.iter().all(|&stage| self.stages >> stage as u8 & 1 == 0)
            && super::host::stage_feature(stage).is_none_or(|feature| !self.features.has(feature))
    }

    pub(crate) fn allows(self, construct: Construct) -> bool {
        self.constructs >> construct as u8 & 1 == 0
    }

    pub(crate) fn restrict(self, profile: Profile) -> Profile {
        Profile { features: self.features.iter().fold(profile.features, Features::without), ..profile }
    }
}
