//! What a case exercised: not what it holds, but what took part in a run that was compared.

use crate::case::Case;
use crate::language::ir::interpreter::{self, StateField};
use crate::oracle::offered_capabilities;
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::{BuiltIn, Form, Op, Program, Role, Stage, VariableKind};
use shadewright_recompiler::target::{Feature, SpirvVersion, Workaround};
use shadewright_recompiler::{Optimisation, Rewrite, Rewrites};
use shadewright_spirv::module::Parsed;
use shadewright_vocabulary::named_enum;
use spirv::Capability;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

named_enum! {
    /// How a module stands to a capability that only real use of a built-in may bring.
    pub enum Usage {
        Used = "used",
        Absent = "absent",
        /// The source program accesses the built-in, and the module does not declare the capability.
        DeadCode = "dead_code",
    }
}

/// One thing that can be exercised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Stage(Stage),
    Op(Op),
    /// A field of `RuntimeInfo` that had an effect on some invocation.
    State(StateField),
    Version(SpirvVersion),
    /// A feature or an option of the profile, and whether it was on.
    Flag(&'static str, bool),
    Capability(Capability),
    BuiltIn(Capability, Usage),
    Rewrite(Rewrite),
}

/// The name of an option, and whether a case has it on.
type Switch = (&'static str, fn(&Case) -> bool);

const OPTIONS: [Switch; 7] = [
    ("lower_ubo_vec4", |case| case.profile.lower_ubo_vec4),
    ("per_vertex_block", |case| case.profile.per_vertex_block),
    ("unified_bindings", |case| case.profile.unified_bindings),
    ("max_clip_distances below 8", |case| case.profile.max_clip_distances < 8),
    ("max_loop_iterations", |case| case.profile.max_loop_iterations.is_some()),
    ("invariant_position", |case| case.runtime.invariant_position),
    ("as_written", |case| case.optimisation == Optimisation::AsWritten),
];

/// A capability, its built-in, the feature that allows it and the stages where it is needed.
const BUILTIN_CAPABILITIES: [(Capability, BuiltIn, Feature, &[Stage]); 4] = {
    use Stage::{Fragment, Geometry, TessControl, TessEval, Vertex};
    const GRAPHICS: &[Stage] = &[Vertex, TessControl, TessEval, Geometry, Fragment];
    [
        (Capability::ClipDistance, BuiltIn::ClipDistance, Feature::ClipDistance, GRAPHICS),
        (Capability::CullDistance, BuiltIn::CullDistance, Feature::CullDistance, GRAPHICS),
        (Capability::GeometryPointSize, BuiltIn::PointSize, Feature::TessGeometryPointSize, &[Geometry]),
        (
            Capability::TessellationPointSize,
            BuiltIn::PointSize,
            Feature::TessGeometryPointSize,
            &[TessControl, TessEval],
        ),
    ]
};

/// A profile allows these, but the emitter has no use for them: it reads narrow uniforms as words, for one.
const NEVER_EMITTED: [Capability; 6] = [
    Capability::Matrix,
    Capability::GroupNonUniformShuffleRelative,
    Capability::StoragePushConstant8,
    Capability::StoragePushConstant16,
    Capability::UniformAndStorageBuffer8BitAccess,
    Capability::UniformAndStorageBuffer16BitAccess,
];

impl Item {
    /// All that a campaign should exercise.
    pub fn expected() -> impl Iterator<Item = Self> {
        let ops = Op::ALL.iter().filter(|op| !matches!(op.row().form, Form::Constant | Form::Parameter));
        let flags = Feature::ALL.iter().map(|feature| feature.name()).chain(OPTIONS.map(|(name, _)| name));
        let flags = flags.chain(Workaround::ALL.iter().map(|workaround| workaround.name()));
        let usages = |capability| Usage::ALL.iter().map(move |&usage| Self::BuiltIn(capability, usage));
        (Stage::ALL.iter().copied().map(Self::Stage))
            .chain(ops.copied().map(Self::Op))
            .chain(StateField::ALL.iter().copied().map(Self::State))
            .chain(SpirvVersion::ALL.iter().copied().map(Self::Version))
            .chain(flags.flat_map(|name| [Self::Flag(name, true), Self::Flag(name, false)]))
            .chain(
                offered_capabilities().iter().copied().filter(|it| !NEVER_EMITTED.contains(it)).map(Self::Capability),
            )
            .chain(BUILTIN_CAPABILITIES.into_iter().flat_map(move |(capability, ..)| usages(capability)))
            .chain(Rewrite::ALL.iter().copied().map(Self::Rewrite))
    }

    /// The key of its group in a summary.
    pub fn group(self) -> &'static str {
        match self {
            Self::Stage(_) => "stages",
            Self::Op(_) => "opcodes",
            Self::State(_) => "state_fields",
            Self::Version(_) | Self::Flag(..) => "profile_flags",
            Self::Capability(_) => "capabilities",
            Self::BuiltIn(..) => "builtin_capabilities",
            Self::Rewrite(_) => "rewrite_rules",
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Stage(stage) => stage.to_string(),
            Self::Op(op) => op.to_string(),
            Self::State(field) => field.to_string(),
            Self::Version(version) => format!("spirv_version={version}"),
            Self::Flag(name, is_on) => format!("{name}={}", if is_on { "on" } else { "off" }),
            Self::Capability(capability) => format!("{capability:?}"),
            Self::BuiltIn(capability, usage) => format!("{capability:?}={usage}"),
            Self::Rewrite(rule) => rule.to_string(),
        }
    }
}

/// In how many cases each item was exercised.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<u16>", from = "Vec<u16>")]
pub struct Coverage(BTreeMap<Item, u64>);

/// All that a case on this recompiler can exercise, in order.
static ITEMS: LazyLock<Vec<Item>> = LazyLock::new(|| {
    let all: BTreeSet<_> = Item::expected().chain(NEVER_EMITTED.map(Item::Capability)).collect();
    all.into_iter().collect()
});

/// That of one case, as a worker sends it.
impl From<Coverage> for Vec<u16> {
    fn from(coverage: Coverage) -> Self {
        coverage.items().filter_map(|item| ITEMS.binary_search(&item).ok()).map(|position| position as u16).collect()
    }
}

impl From<Vec<u16>> for Coverage {
    fn from(positions: Vec<u16>) -> Self {
        Self(positions.into_iter().filter_map(|position| Some((*ITEMS.get(usize::from(position))?, 1))).collect())
    }
}

impl Coverage {
    pub(super) fn of(case: &Case, executed: &interpreter::Coverage, modules: &[Parsed], rules: Rewrites) -> Self {
        let mut items: Vec<_> = executed.ops().map(Item::Op).chain(executed.fields().map(Item::State)).collect();
        items.extend(rules.iter().map(Item::Rewrite));
        items.push(Item::Version(case.profile.spirv_version));
        items.extend(Feature::ALL.iter().map(|&feature| Item::Flag(feature.name(), case.profile.has(feature))));
        items.extend(Workaround::ALL.iter().map(|&it| Item::Flag(it.name(), case.profile.workarounds.has(it))));
        items.extend(OPTIONS.map(|(name, is_on)| Item::Flag(name, is_on(case))));
        for (position, (program, module)) in case.source.programs().iter().zip(modules).enumerate() {
            if executed.stages().any(|stage| stage == program.stage) {
                let is_linked = position > 0 || case.runtime.previous_stage.is_some();
                items.push(Item::Stage(program.stage));
                items.extend(module.capabilities().map(Item::Capability));
                items.extend(builtin_usages(case, program, module, is_linked));
            }
        }
        Self(items.into_iter().map(|item| (item, 1)).collect())
    }

    /// For modules that a subject got as they are.
    pub(super) fn of_modules(modules: &[Parsed]) -> Self {
        let stages = modules.iter().filter_map(Parsed::stage).map(Item::Stage);
        let capabilities = modules.iter().flat_map(Parsed::capabilities).map(Item::Capability);
        Self(stages.chain(capabilities).map(|item| (item, 1)).collect())
    }

    pub fn add(&mut self, other: &Self) {
        for (&item, &count) in &other.0 {
            *self.0.entry(item).or_default() += count;
        }
    }

    pub fn count(&self, item: Item) -> u64 {
        self.0.get(&item).copied().unwrap_or(0)
    }

    /// The items that were exercised.
    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.0.keys().copied()
    }
}

/// Lowering also removes accesses: to a built-in that the host lacks, and to an input that the stage before does not
/// write. Neither shows that dead code is seen through, so neither counts as that.
fn builtin_usages(case: &Case, program: &Program, module: &Parsed, is_linked: bool) -> impl Iterator<Item = Item> {
    let relevant = BUILTIN_CAPABILITIES.into_iter().filter(|(.., stages)| stages.contains(&program.stage));
    relevant.map(move |(capability, builtin, feature, _)| {
        let usage = if module.declares(capability) {
            Usage::Used
        } else if case.profile.has(feature) && accesses(program, builtin, !is_linked) {
            Usage::DeadCode
        } else {
            Usage::Absent
        };
        Item::BuiltIn(capability, usage)
    })
}

fn accesses(program: &Program, builtin: BuiltIn, counts_inputs: bool) -> bool {
    let is_wanted = |kind: &VariableKind| {
        kind.attribute().is_some_and(|attribute| attribute.role == Role::BuiltIn(builtin))
            && (counts_inputs || matches!(kind, VariableKind::Output(_)))
    };
    let functions = program.functions.items().iter();
    let mut places = functions.flat_map(|func| func.instructions().filter_map(|value| func.place(value)));
    program.variables.items().iter().any(|variable| is_wanted(&variable.kind))
        && places.any(|place| is_wanted(&program.variables[place.access.var].kind))
}
