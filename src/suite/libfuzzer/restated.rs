//! Cases whose host, state and bindings are changed after their programs were made to fit others.

use crate::case::Case;
use crate::language::ir::generator::Options;
use crate::language::{spirv, translate};
use crate::oracle::declared_varyings;
use arbitrary::{Arbitrary, Error, Result, Unstructured};
use shadewright_recompiler::ir::{BuiltIn, Program, Role, Scalar, Shape, Slot, Type};
use shadewright_recompiler::target::{OutputLayout, Varying, XfbVarying};
use shadewright_recompiler::{Profile, RuntimeInfo};
use shadewright_spirv::dice::Dice;
use std::collections::BTreeSet;

/// So many bytes decide the changes, and the rest the case.
const CHANGE_BYTES: usize = 256;
const MOST_CHANGES: u32 = 4;
/// The programs that are translated from the SPIR-V generator's modules, which have structs in their interfaces.
const SPIRV_PERCENT: u8 = 15;
/// So often, what is made up is then helped past the first rules.
const HELPED_PERCENT: u32 = 80;

/// The recompiler must give right modules, or an error that is so.
pub(super) struct Restated(pub Case);

impl<'a> Arbitrary<'a> for Restated {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let changes = bytes.bytes(CHANGE_BYTES.min(bytes.len() / 2))?;
        let case = if bytes.ratio(SPIRV_PERCENT, 100)? {
            let module = spirv::generate(bytes, &Options::default());
            translate(&module).map_err(|_| Error::IncorrectFormat)?
        } else {
            bytes.arbitrary()?
        };
        restate(case, changes).map(Self)
    }
}

type Change = fn(&mut Case, &mut Dice, &mut Unstructured<'_>) -> Result<()>;

/// With their weights. State that is wholly made up is mostly refused for the first rule that it meets, so most changes
/// are of one field, and leave state that nearly fits.
const CHANGES: [(u32, Change); 9] = [
    (2, replace_profile),
    (2, change_profile),
    (1, replace_state),
    (4, change_field),
    (2, change_attribute_type),
    (3, add_run),
    (3, change_run),
    (6, change_previous_stage),
    (2, replace_bindings),
];

/// The case is in the IR.
pub(super) fn restate(mut case: Case, bytes: &[u8]) -> Result<Case> {
    let bytes = &mut Unstructured::new(bytes);
    let dice = &mut Dice::keyed(&[bytes.arbitrary()?]);
    for _ in 0..dice.range(1..=MOST_CHANGES) {
        dice.weighted(&CHANGES)(&mut case, dice, bytes)?;
    }
    drop_unused_inputs(&mut case);
    case.supply_draw_values();
    Ok(case)
}

/// Moves one of the named fields from the second value to the first.
macro_rules! take_one_field {
    ($dice:expr, $to:expr, $from:expr, $($($field:ident).+),*) => {{
        let chosen = $dice.pick(&[$(stringify!($($field).+)),*]);
        $(if chosen == stringify!($($field).+) {
            $to.$($field).+ = $from.$($field).+;
        })*
    }};
}

fn replace_profile(case: &mut Case, _: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    case.profile = bytes.arbitrary()?;
    Ok(())
}

fn change_profile(case: &mut Case, _: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    case.profile = Profile { features: case.profile.features, ..bytes.arbitrary()? };
    Ok(())
}

fn replace_state(case: &mut Case, _: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    case.runtime = bytes.arbitrary()?;
    Ok(())
}

fn change_field(case: &mut Case, dice: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    let any: RuntimeInfo = bytes.arbitrary()?;
    take_one_field!(
        dice,
        case.runtime,
        any,
        input_topology,
        tess_primitive,
        tess_spacing,
        tess_clockwise,
        convert_depth_mode,
        fixed_state_point_size,
        rasterizes_points,
        alpha_test_func,
        alpha_test_reference,
        y_negate,
        force_early_z,
        colour_types,
        dual_source_blend,
        disable_viewport_transform,
        lower_left_origin,
        draw_values_offset,
        invariant_position
    );
    Ok(())
}

fn change_attribute_type(case: &mut Case, dice: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    let inputs = case.source.programs().iter().take(1).flat_map(|first| first.variables.inputs());
    let mut locations = Vec::new();
    for (_, input) in inputs {
        if let Role::Generic(first) = input.role {
            locations.extend(first.location..first.location + input.shape.locations());
        }
    }
    let location = dice.among(locations.into_iter()).unwrap_or(0) as usize;
    let types = &mut case.runtime.generic_input_types;
    while types.len() <= location {
        types.push(bytes.arbitrary()?);
    }
    types[location] = bytes.arbitrary()?;
    Ok(())
}

/// It starts in a declared output, so that the later rules decide.
fn add_run(case: &mut Case, dice: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    let mut run: XfbVarying = bytes.arbitrary()?;
    let last = case.source.programs().iter().rfind(|program| program.stage.feeds_rasterizer());
    let outputs: Vec<_> = last.into_iter().flat_map(|program| program.variables.outputs()).collect();
    if let Some((_, output)) = dice.among(outputs.into_iter()) {
        let scalar = dice.below(output.shape.scalars());
        (run.location, run.builtin, run.component) = match output.role {
            Role::BuiltIn(builtin) => (None, Some(builtin), scalar),
            Role::Generic(first) => {
                let slot = output.shape.slot_of(first, scalar);
                (Some(slot.location), None, slot.component)
            }
        };
        if dice.chance(HELPED_PERCENT) {
            run.stream = output.stream;
            run.components = dice.range(1..=2);
            run.buffer %= 4;
            run.stride = run.stride.max(run.offset.saturating_add(8));
        }
    }
    case.runtime.xfb_varyings.push(run);
    Ok(())
}

fn change_run(case: &mut Case, dice: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    let Some(index) = dice.among(0..case.runtime.xfb_varyings.len()) else { return add_run(case, dice, bytes) };
    let (run, any) = (&mut case.runtime.xfb_varyings[index], bytes.arbitrary::<XfbVarying>()?);
    take_one_field!(dice, run, any, location, builtin, component, components, buffer, stride, offset, stream);
    Ok(())
}

/// Only the first stage hears of a previous one, so earlier stages give way to a layout of their outputs.
fn change_previous_stage(case: &mut Case, dice: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    let stages = case.source.programs().len();
    if case.runtime.previous_stage.is_none() && stages > 1 {
        let first_kept = 1 + dice.index(stages - 1);
        case.runtime.previous_stage = Some(layout_of(&case.source.programs()[first_kept - 1]));
        case.source.programs_mut().drain(..first_kept);
    }
    let layout = case.runtime.previous_stage.get_or_insert_default();
    let Some(index) = dice.among(0..layout.varyings.len()) else {
        *layout = bytes.arbitrary()?;
        return Ok(());
    };
    let any: Varying = bytes.arbitrary()?;
    match dice.below(10) {
        0 => drop(layout.varyings.remove(index)),
        1 => layout.varyings.push(any),
        2 => *layout = OutputLayout { varyings: std::mem::take(&mut layout.varyings), ..bytes.arbitrary()? },
        3 | 4 => layout.varyings = whole_locations(&layout.varyings, dice),
        _ => take_one_field!(
            dice,
            layout.varyings[index],
            any,
            slot.location,
            slot.component,
            shape.scalar,
            shape.signed,
            shape.lanes,
            shape.dims,
            shape.matrix,
            patch,
            unwritten
        ),
    }
    if dice.chance(HELPED_PERCENT) {
        for Varying { slot, shape, .. } in &mut layout.varyings {
            shape.signed &= shape.scalar.is_int();
            shape.matrix &= shape.scalar.is_float() && shape.lanes > 1 && !shape.dims.is_empty();
            slot.component = slot.component.min(4_u32.saturating_sub(shape.lanes));
        }
    }
    Ok(())
}

/// A vector for each location that a varying starts in, of that width. So outputs merge, and arrays lose their tails.
fn whole_locations(varyings: &[Varying], dice: &mut Dice) -> Vec<Varying> {
    let mut whole: Vec<Varying> = Vec::new();
    for Varying { slot, shape, patch, .. } in varyings {
        if whole.iter().any(|other| other.slot.location == slot.location) {
            continue;
        }
        let alike = Scalar::ALL.iter().copied().filter(|scalar| scalar.bits() == shape.scalar.bits());
        let ty = Type::new(dice.among(alike).unwrap_or(shape.scalar), 4 / shape.components_per_scalar());
        whole.push(Varying { patch: *patch, ..Varying::new(Slot { component: 0, ..*slot }, Shape::of(ty)) });
    }
    whole
}

fn layout_of(producer: &Program) -> OutputLayout {
    let variables = &producer.variables;
    let length = |builtin| variables.find_output(builtin).map_or(0, |var| variables[var].kind.extent());
    OutputLayout {
        varyings: declared_varyings(producer),
        clip_distances: length(BuiltIn::ClipDistance),
        cull_distances: length(BuiltIn::CullDistance),
    }
}

/// A case's file may not have inputs for what a translation has left out, or for stages that are gone.
fn drop_unused_inputs(case: &mut Case) {
    let mut declared = BTreeSet::new();
    for Program { stage, variables, .. } in case.source.programs() {
        declared.extend(variables.handles().map(|var| (*stage, variables.label(var))));
    }
    let is_declared = |stage, name: &String| declared.contains(&(stage, name.clone()));
    case.inputs.buffers.retain(|buffer| buffer.address.is_some() || is_declared(buffer.stage, &buffer.name));
    case.inputs.images.retain(|image| is_declared(image.stage, &image.name));
}

fn replace_bindings(case: &mut Case, _: &mut Dice, bytes: &mut Unstructured<'_>) -> Result<()> {
    case.bindings = bytes.arbitrary()?;
    Ok(())
}
