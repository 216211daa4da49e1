//! The variables that descriptors stand behind.

use super::view::{Global, Operands, View};
use shadewright_vocabulary::Binding;
use shadewright_vocabulary::DescriptorKind;
use spirv::{Decoration, Dim, Op, StorageClass};

pub struct Descriptor<'a> {
    pub variable: Global<'a>,
    pub kind: DescriptorKind,
    pub binding: Binding,
    pub is_array: bool,
    /// 1 unless it is an array; `None` if the module does not fix it.
    pub count: Option<u32>,
    pub multisampled: bool,
}

impl<'a> Descriptor<'a> {
    pub fn new(view: &View<'a>, variable: Global<'a>) -> Option<Self> {
        let element = view.without_arrays(variable.pointee);
        let image = view.image_type(element);
        let kind = match (variable.class, image) {
            (StorageClass::Uniform, _) if !view.has((element, None), Decoration::BufferBlock) => {
                DescriptorKind::UniformBuffer
            }
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => DescriptorKind::StorageBuffer,
            (StorageClass::UniformConstant, Some(image)) => match (image.dim, image.storage) {
                (Dim::DimSubpassData, _) => DescriptorKind::InputAttachment,
                (Dim::DimBuffer, true) => DescriptorKind::StorageTexelBuffer,
                (Dim::DimBuffer, false) => DescriptorKind::UniformTexelBuffer,
                (_, true) => DescriptorKind::StorageImage,
                _ if view.definition(element)?.op() == Op::TypeImage => DescriptorKind::SampledImage,
                _ => DescriptorKind::CombinedImageSampler,
            },
            (StorageClass::UniformConstant, None) if view.definition(element)?.op() == Op::TypeSampler => {
                DescriptorKind::Sampler
            }
            _ => return None,
        };
        let number = |decoration| view.number((variable.id, None), decoration).unwrap_or(0);
        let array = view.arrays(variable.pointee).next();
        Some(Self {
            variable,
            kind,
            binding: Binding { set: number(Decoration::DescriptorSet), binding: number(Decoration::Binding) },
            is_array: array.is_some(),
            count: array.map_or(Some(1), |array| view.length(array)),
            multisampled: image.is_some_and(|image| image.multisampled),
        })
    }
}
