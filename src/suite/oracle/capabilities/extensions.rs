//! Extensions: each is needed by a capability or an instruction, until the version that made it core.

use crate::oracle::complaint::Complaints;
use crate::oracle::{ComplaintKind, Origin, Severity};
use rspirv::dr::{Instruction, Operand};
use shadewright_spirv::extensions::{former_name, is_core, is_known_extension};
use shadewright_spirv::module::{Operands, View};
use spirv::{Capability, Op};

pub(super) fn declared<'a>(view: &View<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    view.module.extensions.iter().map(|inst| inst.string(0))
}

/// Any one of the extensions will do.
pub(super) struct ExtensionNeed<'a> {
    any_of: Vec<&'a str>,
    cause: &'a Instruction,
}

/// Each need once, with its first cause. What the module's version has in its core is no need.
pub(super) fn needs<'a>(view: &View<'a>) -> Vec<ExtensionNeed<'a>> {
    let minor = view.minor_version();
    let mut needs = Vec::<ExtensionNeed<'a>>::new();
    let mut need = |any_of: &[&'a str], cause| {
        if !any_of.iter().any(|name| is_core(name, minor)) && !needs.iter().any(|need| need.any_of == any_of) {
            needs.push(ExtensionNeed { any_of: any_of.to_vec(), cause });
        }
    };
    // What a capability enables gets its extension through that capability.
    let is_ungated = |capabilities: &[Capability]| matches!(capabilities, [] | [Capability::Shader]);
    view.module.all_inst_iter().for_each(|inst| {
        match inst.op() {
            Op::ExtInstImport if inst.string(0).starts_with("NonSemantic.") => {
                need(&["SPV_KHR_non_semantic_info"], inst)
            }
            Op::ExtInstImport if inst.string(0).starts_with("SPV_") => need(&[inst.string(0)], inst),
            Op::DecorateId if minor >= 2 => {}
            _ if inst.class.extensions.is_empty() => {}
            _ if is_ungated(inst.class.capabilities) => need(inst.class.extensions, inst),
            _ => {}
        }
        for operand in
            inst.operands.iter().filter(|operand| !matches!(operand, Operand::IdRef(_) | Operand::LiteralBit32(_)))
        {
            let any_of = operand.required_extensions();
            if !any_of.is_empty() && (inst.op() == Op::Capability || is_ungated(&operand.required_capabilities())) {
                need(&any_of, inst);
            }
        }
    });
    needs
}

pub(super) fn check_missing(view: &View<'_>, needs: &[ExtensionNeed<'_>], complaints: &mut Complaints) {
    let available = || declared(view).flat_map(|name| [Some(name), former_name(name)]).flatten();
    for need in needs.iter().filter(|need| !available().any(|name| need.any_of.contains(&name))) {
        let names = need.any_of.join(" or ");
        let message = format!("the extension {names} is missing: {} needs it", need.cause.quoted());
        complaints.add(ComplaintKind::MissingCapability, Severity::Finding, &names, message);
    }
}

/// `capabilities` includes those that are implied.
pub(super) fn check_surplus(
    view: &View<'_>,
    needs: &[ExtensionNeed<'_>],
    capabilities: &[Capability],
    origin: Origin,
    complaints: &mut Complaints,
) {
    if view.module.extensions.is_empty() {
        return;
    }
    let mut wanted: Vec<_> = needs.iter().flat_map(|need| &need.any_of).copied().collect();
    wanted.extend(capabilities.iter().flat_map(|&capability| Operand::Capability(capability).required_extensions()));
    // The instruction for 16-bit atomic addition is the other extension's.
    if capabilities.contains(&Capability::AtomicFloat16AddEXT) {
        wanted.push("SPV_EXT_shader_atomic_float_add");
    }
    let minor = view.minor_version();
    for name in declared(view).filter(|name| is_known_extension(name)) {
        let reason = match (is_core(name, minor), wanted.contains(&name)) {
            // The validator's list for Vulkan 1.2 lacks this capability, so no module with it passes otherwise.
            (true, _)
                if name == "SPV_EXT_descriptor_indexing"
                    && capabilities.contains(&Capability::InputAttachmentArrayDynamicIndexing) =>
            {
                continue;
            }
            (true, _) => format!("it is core in SPIR-V 1.{minor}"),
            (false, false) => "nothing needs it".to_owned(),
            (false, true) => continue,
        };
        let message = format!("the extension {name} is declared, but {reason}");
        complaints.add(ComplaintKind::SurplusCapability, origin.inexactness(), name, message);
    }
}
