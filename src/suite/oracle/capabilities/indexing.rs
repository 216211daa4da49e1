//! Arrays of descriptors.

use super::{Needs, Strength};
use crate::oracle::Origin;
use shadewright_recompiler::target::DescriptorKind;
use shadewright_spirv::module::Analysis;
use shadewright_spirv::module::{Access, Index};
use spirv::Capability::{self, *};
use spirv::{Op, StorageClass};

pub(super) fn gather<'a>(analysis: &Analysis<'a>, origin: Origin, needs: &mut Needs<'a>) {
    for global in analysis.view.globals() {
        let is_descriptor =
            matches!(global.class, StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer);
        if is_descriptor && analysis.view.defined_by(global.pointee, Op::TypeRuntimeArray).is_some() {
            needs.add(&[RuntimeDescriptorArray], Strength::Required, global.inst, "is an unbounded array, and so ");
        }
    }
    for descriptor in analysis.descriptors.iter().filter(|descriptor| descriptor.is_array) {
        let accesses = analysis.entries.iter().flat_map(|entry| &entry.accesses).chain(&analysis.stray_accesses);
        for access in accesses.filter(|access| access.place.variable == descriptor.variable.id) {
            indexed(access, descriptor.kind, origin, needs);
        }
    }
}

fn indexed<'a>(access: &Access<'a>, kind: DescriptorKind, origin: Origin, needs: &mut Needs<'a>) {
    let (dynamic, non_uniform) = capabilities_for(kind);
    let index = access.place.path.first();
    let is_dynamic = matches!(index, Some(Index::Dynamic(_)));
    let is_ours = origin == Origin::Ours;
    if is_dynamic {
        let from_1_0 = (dynamic as u32) < ShaderNonUniform as u32;
        let strength = if from_1_0 { Strength::Neglected } else { Strength::Required };
        needs.add(&[dynamic], strength, access.inst, "uses a descriptor whose index is not constant, and so ");
    } else if !matches!(index, Some(Index::Constant(_))) {
        needs.justify(dynamic, access.inst);
    }
    // Whether an index really differs between invocations shows only when the module runs. We promise to say so.
    if is_dynamic && access.place.non_uniform && is_ours {
        needs.add(&[non_uniform], Strength::Required, access.inst, "uses a NonUniform descriptor, and so ");
    } else if access.place.non_uniform || is_dynamic && !is_ours {
        needs.justify(non_uniform, access.inst);
    }
}

fn capabilities_for(kind: DescriptorKind) -> (Capability, Capability) {
    match kind {
        DescriptorKind::UniformBuffer => (UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing),
        DescriptorKind::StorageBuffer => (StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing),
        DescriptorKind::CombinedImageSampler | DescriptorKind::SampledImage | DescriptorKind::Sampler => {
            (SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing)
        }
        DescriptorKind::StorageImage => (StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing),
        DescriptorKind::InputAttachment => {
            (InputAttachmentArrayDynamicIndexing, InputAttachmentArrayNonUniformIndexing)
        }
        DescriptorKind::UniformTexelBuffer => {
            (UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing)
        }
        DescriptorKind::StorageTexelBuffer => {
            (StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing)
        }
    }
}
