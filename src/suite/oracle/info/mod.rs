//! `ShaderInfo` tells the truth: each field is worked out again from the words.

mod attributes;
mod resources;
mod touched;

use super::complaint::Complaints;
use super::interface::{Emitted, float_controls};
use super::{ComplaintKind, Severity};
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Diagnostic, Profile};
use shadewright_spirv::module::{Operands, View};
use spirv::{ExecutionMode, Op, StorageClass};
use std::fmt::Debug;

struct Fields<'c>(&'c mut Complaints);

impl Fields<'_> {
    fn wrong(&mut self, field: &str, reason: String) {
        self.0.add(ComplaintKind::WrongInfo, Severity::Finding, field, format!("`{field}` is wrong: {reason}"));
    }

    fn compare<T: Debug + PartialEq>(&mut self, field: &str, claimed: T, found: T) {
        if claimed != found {
            self.wrong(field, format!("it is {claimed:?}, but the module has {found:?}"));
        }
    }
}

pub(super) fn check(stage: &Emitted<'_, '_>, profile: &Profile, complaints: &mut Complaints) {
    let Emitted { info, entry, analysis, .. } = stage;
    let fields = &mut Fields(complaints);
    fields.compare("stage", Some(info.stage), entry.stage());
    attributes::check(stage, profile, fields);
    resources::check(stage, fields);
    primitives(stage, fields);
    let writes =
        analysis.descriptors.iter().any(|descriptor| entry.writes(descriptor)) || writes_by_address(&analysis.view);
    fields.compare("writes_memory", info.writes_memory, writes || entry.outputs().any(|port| port.is_captured()));
    let relative = entry.outputs().any(|port| port.viewport_relative);
    fields.compare("layer_viewport_relative", info.layer_viewport_relative, relative);
    fields.compare("float_controls", info.float_controls, float_controls(entry));
    let size = entry.mode(ExecutionMode::LocalSize).map(|mode| [2, 3, 4].map(|at| mode.literal(at).unwrap_or(0)));
    fields.compare("workgroup_size", info.workgroup_size, size);
    let may_drop = matches!(entry.stage(), Some(Stage::TessControl | Stage::TessEval | Stage::Geometry))
        && !profile.has(Feature::TessGeometryPointSize);
    if info.diagnostics.contains(&Diagnostic::PointSizeDropped) && !may_drop {
        fields.wrong("diagnostics", "the point size is said to be dropped, but this stage may write it".into());
    }
}

fn writes_by_address(view: &View<'_>) -> bool {
    view.code().any(|inst| {
        let is_update = inst.class.opname.starts_with("Atomic") && inst.op() != Op::AtomicLoad;
        (is_update || matches!(inst.op(), Op::Store | Op::CopyMemory))
            && view.class_of(inst.id(0)) == Some(StorageClass::PhysicalStorageBuffer)
    })
}

fn primitives(stage: &Emitted<'_, '_>, fields: &mut Fields<'_>) {
    let view = &stage.analysis.view;
    let (mut streams, mut ends) = (0u8, false);
    for inst in view.code() {
        let stream = match inst.op() {
            Op::EmitVertex | Op::EndPrimitive => Some(0),
            Op::EmitStreamVertex | Op::EndStreamPrimitive => view.constant(inst.id(0)),
            _ => continue,
        };
        streams |= stream.and_then(|stream| 1u8.checked_shl(stream)).unwrap_or(0);
        ends |= matches!(inst.op(), Op::EndPrimitive | Op::EndStreamPrimitive);
    }
    fields.compare("active_stream_mask", stage.info.active_stream_mask, streams);
    fields.compare("uses_end_primitive", stage.info.uses_end_primitive, ends);
}
