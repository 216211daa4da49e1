//! `xfb_varyings`. Vulkan captures whole variables, once each, so outputs are split or copied until each run is one.

use super::Specialised;
use super::runs::{Segment, find_segments};
use crate::Error;
use crate::ir::{Attribute, BuiltIn, Capture, Program, Role, Shape, Slot, Type, Var, VariableKind};
use crate::passes::Usage;
use crate::passes::outputs::{Transfer, before_each_exit, make_private, transfer_at_exits};
use crate::target::{Profile, RuntimeInfo};

const FIELD: &str = "xfb_varyings";

pub fn lower_captures(s: &mut Specialised, profile: &Profile, runtime: &RuntimeInfo) -> Result<bool, Error> {
    if runtime.xfb_varyings.is_empty() || !s.program.stage.feeds_rasterizer() {
        let has_captures = s.program.variables.outputs().any(|(_, output)| output.capture.is_some());
        let is_captured = |program: &Program, var| output(program, var).capture.is_some();
        return Ok(has_captures && zero_untouched_distances(s, is_captured));
    }
    check_clip_distances(&s.program, profile, runtime)?;
    let segments = find_segments(&s.program, &runtime.xfb_varyings).map_err(|reason| s.error(FIELD, reason))?;
    zero_untouched_distances(s, |_, var| segments.iter().any(|segment| segment.var == var));
    let (mut direct, mut copied) = (Vec::<Segment>::new(), Vec::new());
    for segment in segments {
        let output = output(&s.program, segment.var);
        let can_split = matches!(output.role, Role::Generic(_));
        let is_carried = output.stream == segment.stream
            && (can_split || segment.count == output.shape.scalars())
            && !direct.iter().any(|other| other.overlaps(&segment));
        if is_carried { direct.push(segment) } else { copied.push(segment) }
    }

    let usage = s.usage.clone();
    let spare_outputs = s.edit(|program| {
        for variable in program.variables.items_mut() {
            if let VariableKind::Output(output) = &mut variable.kind {
                output.capture = None;
            }
        }
        let mut transfers = copy_to_spare_locations(program, &usage, &copied)?;
        let spare_outputs = transfers.iter().map(|transfer| transfer.to).collect();
        direct.sort_by_key(|segment| (segment.var, segment.first));
        for segments in direct.chunk_by(|a, b| a.var == b.var) {
            capture_in_place(program, &usage, segments, &mut transfers);
        }
        transfer_at_exits(program, &transfers);
        Some(spare_outputs)
    });
    s.spare_outputs = spare_outputs.ok_or_else(|| s.error(FIELD, "no location is free for a copy".into()))?;
    Ok(true)
}

/// The array has been cut to the host's limit, so a run past that says nothing of the array that the program declared.
fn check_clip_distances(program: &Program, profile: &Profile, runtime: &RuntimeInfo) -> Result<(), Error> {
    let runs = runtime.xfb_varyings.iter().filter(|run| run.builtin == Some(BuiltIn::ClipDistance));
    let used = runs.map(|run| run.component.saturating_add(run.components)).max().unwrap_or(0);
    let limit = profile.max_clip_distances;
    if used > limit && program.variables.find_output(BuiltIn::ClipDistance).is_some() {
        return Err(Error::TooManyClipDistances { used, limit });
    }
    Ok(())
}

fn output(program: &Program, var: Var) -> &Attribute {
    program.variables[var].kind.attribute().expect("an output")
}

/// A distance that the program touches has its zeros already.
fn zero_untouched_distances(s: &mut Specialised, is_captured: impl Fn(&Program, Var) -> bool) -> bool {
    let mut changed = false;
    for builtin in [BuiltIn::ClipDistance, BuiltIn::CullDistance] {
        let distances = s.program.variables.find_output(builtin);
        let Some(var) = distances.filter(|&var| is_captured(&s.program, var) && !s.usage.var(var).written) else {
            continue;
        };
        let length = s.program.variables[var].kind.extent();
        s.edit(|program| {
            before_each_exit(program, |b| {
                let zero = b.float(Type::F32, 0.0);
                (0..length).for_each(|scalar| b.store_at(var, scalar, zero));
            });
        });
        changed = true;
    }
    changed
}

/// Declares an output for `count` scalars of `from`, like `model` but for its place and shape.
fn piece(program: &mut Program, usage: &Usage, from: Var, first: u32, count: u32, model: Attribute) -> Transfer {
    let ty = Type::of(model.shape.scalar);
    let shape = Shape { signed: model.shape.signed, ..Shape::of(ty.with_lanes(count)) };
    let to = program.variables.declare(VariableKind::Output(Attribute { shape, member: None, ..model }));
    Transfer { ty, from, first, to, count, written: usage.var(from).scalars_written }
}

fn copy_to_spare_locations(program: &mut Program, usage: &Usage, segments: &[Segment]) -> Option<Vec<Transfer>> {
    let mut taken = [false; Slot::LOCATIONS as usize];
    for (_, output) in program.variables.outputs() {
        if let Role::Generic(first) = output.role {
            taken[first.location as usize..][..output.shape.locations() as usize].fill(true);
        }
    }
    let mut free = (0..Slot::LOCATIONS).filter(|&location| !taken[location as usize]);
    let mut transfers = Vec::new();
    for segment in segments {
        // Only the distances are longer than a location.
        for skipped in (0..segment.count).step_by(4) {
            let role = Role::Generic(Slot { location: free.next()?, component: 0 });
            let mut model = Attribute::new(role, output(program, segment.var).shape.clone());
            model.stream = segment.stream;
            model.capture = Some(Capture { offset: segment.capture.offset + 4 * skipped, ..segment.capture });
            let count = (segment.count - skipped).min(4);
            transfers.push(piece(program, usage, segment.var, segment.first + skipped, count, model));
        }
    }
    Some(transfers)
}

/// Captures segments of one output, which are in order and do not overlap.
fn capture_in_place(program: &mut Program, usage: &Usage, segments: &[Segment], transfers: &mut Vec<Transfer>) {
    let var = segments[0].var;
    if let VariableKind::Output(output) = &mut program.variables[var].kind
        && segments[0].count == output.shape.scalars()
    {
        output.capture = Some(segments[0].capture);
        return;
    }
    let whole = make_private(program, var);
    let Role::Generic(start) = whole.role else { unreachable!("only a whole built-in is captured in place") };
    let (shape, mut first) = (&whole.shape, 0);
    while first < shape.scalars() {
        let slot = shape.slot_of(start, first);
        let room = (shape.lanes - first % shape.lanes).min((4 - slot.component) / shape.components_per_scalar());
        let (count, capture) = match segments.iter().find(|segment| segment.first >= first) {
            Some(segment) if segment.first == first => (segment.count, Some(segment.capture)),
            Some(segment) => (room.min(segment.first - first), None),
            None => (room, None),
        };
        let model = Attribute { role: Role::Generic(slot), capture, ..whole.clone() };
        transfers.push(piece(program, usage, var, first, count, model));
        first += count;
    }
}
