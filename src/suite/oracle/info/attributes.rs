//! The fields about inputs and outputs.

use super::Fields;
use super::touched::Touched;
use crate::oracle::interface::Emitted;
use crate::oracle::words::as_declared;
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::{OutputLayout, Varying};
use shadewright_recompiler::{AttributeUse, Profile};
use shadewright_spirv::module::{Port, builtin_name, components};
use spirv::BuiltIn;
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn check(stage: &Emitted<'_, '_>, profile: &Profile, fields: &mut Fields<'_>) {
    let Emitted { info, entry, .. } = stage;
    attribute_use("inputs_read", &info.inputs_read, stage, false, fields);
    attribute_use("outputs_written", &info.outputs_written, stage, true, fields);
    if matches!(entry.stage(), Some(Stage::Fragment | Stage::Compute)) {
        fields.compare("output_layout", &info.output_layout, &OutputLayout::default());
    } else {
        let varyings = as_declared(&info.output_layout.varyings, profile);
        output_layout(&OutputLayout { varyings, ..info.output_layout.clone() }, stage, fields);
    }
}

fn attribute_use(
    field: &str,
    claimed: &AttributeUse,
    stage: &Emitted<'_, '_>,
    of_outputs: bool,
    fields: &mut Fields<'_>,
) {
    let ports = || stage.entry.ports.iter().filter(|port| port.is_output == of_outputs);
    let used = ports().filter(|port| port.builtin.is_some() && stage.entry.is_used(port));
    let builtins: BTreeSet<_> = used.filter_map(|port| builtin_name(port.builtin?)).collect();
    fields.compare(&format!("{field}.builtins"), &claimed.builtins, &Vec::from_iter(builtins));

    let masks: BTreeMap<u32, u8> = claimed.locations.iter().copied().collect();
    fields.compare(&format!("{field}.locations"), &claimed.locations, &Vec::from_iter(masks.clone()));
    // For each location, the least and the most that may be claimed.
    let mut bounds: BTreeMap<u32, (u8, u8)> = masks.keys().map(|&location| (location, (0, 0))).collect();
    for port in ports() {
        let Some((first, shape)) = port.slot.zip(port.shape.as_ref()) else { continue };
        let touched = Touched::new(stage, port, shape);
        for ((slots, named), needed) in components(shape, first).zip(touched.named).zip(touched.needed) {
            for slot in slots {
                let (least, most) = bounds.entry(slot.location).or_default();
                *least |= u8::from(needed) << slot.component;
                *most |= u8::from(named || touched.is_dynamic) << slot.component;
            }
        }
    }
    for (location, (least, most)) in bounds {
        let mask = masks.get(&location).copied().unwrap_or(0);
        if least & !mask != 0 || mask & !most != 0 {
            let reason = format!("location {location} has the mask {mask:#06b}, but the module uses {least:#06b}");
            fields.wrong(&format!("{field}.locations"), reason);
        }
    }
}

fn output_layout(claimed: &OutputLayout, stage: &Emitted<'_, '_>, fields: &mut Fields<'_>) {
    let length = |builtin| stage.entry.written(builtin).filter(|port| port.stream == 0).map_or(0, Port::length);
    fields.compare("output_layout.clip_distances", claimed.clip_distances, length(BuiltIn::ClipDistance));
    fields.compare("output_layout.cull_distances", claimed.cull_distances, length(BuiltIn::CullDistance));
    let generic = || stage.entry.outputs().filter(|port| port.slot.is_some() && port.stream == 0);
    let describes = |varying: &Varying, port: &Port<'_>| {
        (Some(varying.slot), Some(&varying.shape), varying.patch) == (port.slot, port.shape.as_ref(), port.patch)
    };
    for port in generic().filter(|port| !port.is_captured()) {
        if !claimed.varyings.iter().any(|varying| describes(varying, port)) {
            fields.wrong("output_layout.varyings", format!("it lacks {port}, which is {:?}", port.shape));
        }
    }
    for varying in &claimed.varyings {
        match generic().find(|port| describes(varying, port)) {
            Some(port) => unwritten(varying, stage, port, fields),
            None => fields.wrong("output_layout.varyings", format!("the module has no such output as {varying:?}")),
        }
    }
}

fn unwritten(varying: &Varying, stage: &Emitted<'_, '_>, port: &Port<'_>, fields: &mut Fields<'_>) {
    let touched = Touched::new(stage, port, &varying.shape);
    let found: Vec<u32> = (0..).zip(&touched.named).filter(|(_, named)| !**named).map(|(scalar, _)| scalar).collect();
    let is_part = varying.unwritten.is_sorted() && varying.unwritten.iter().all(|scalar| found.contains(scalar));
    if varying.unwritten != found && !(touched.is_dynamic && is_part) {
        let reason = format!("it is {:?} for {port}, but no store names the scalars {found:?}", varying.unwritten);
        fields.wrong("output_layout.unwritten", reason);
    }
}
