//! All that a pipeline takes from its host.

use super::naming::{Directory, binding_name};
use super::roles::Roles;
use crate::machine::{Dim, Format, Stage};
use crate::module::{Analysis, Descriptor, Entry, Layout, Number, Operands, Parsed, Varying, View};
use crate::pipeline::Pipeline;
use rspirv::dr::Operand;
use rustc_hash::FxHashMap;
use shadewright_vocabulary::{Binding, DescriptorKind, Scalar};
use spirv::{BuiltIn, Op, StorageClass, Word};

/// In pipeline order.
#[derive(Default)]
pub(crate) struct Needs {
    pub stages: Vec<StageNeeds>,
}

pub(crate) struct StageNeeds {
    pub stage: Stage,
    pub directory: Directory,
    pub resources: Vec<Resource>,
    pub push_constants: Vec<Layout>,
    /// What lies behind each type of buffer device address.
    pub pointees: FxHashMap<Word, Layout>,
    pub varyings: Vec<Varying>,
    pub workgroup_size: [u32; 3],
    /// Workgroups that cannot tell themselves apart would all write the same places.
    pub knows_its_workgroup: bool,
    pub roles: Roles,
}

/// What one binding holds, for all the variables that alias it.
pub(crate) struct Resource {
    pub binding: Binding,
    /// `None` for an array without a length.
    pub count: Option<u32>,
    pub is_array: bool,
    pub contents: Contents,
}

pub(crate) enum Contents {
    /// The layout of each variable, first those that the entry point uses.
    Buffer {
        layouts: Vec<Layout>,
        is_uniform: bool,
    },
    Image(ImageNeeds),
}

#[derive(Clone, Copy)]
pub(crate) struct ImageNeeds {
    pub variable: Word,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub has_levels: bool,
    pub format: Option<Format>,
    pub texel: Number,
    /// Its texels are reached by integer coordinates, which must be in range.
    pub is_addressed: bool,
}

impl Resource {
    pub fn name(&self) -> String {
        binding_name(self.binding.set, self.binding.binding)
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.contents, Contents::Buffer { .. })
    }
}

impl Needs {
    pub fn of(pipeline: &Pipeline<'_>) -> Self {
        Self { stages: pipeline.stages.iter().filter_map(|stage| StageNeeds::of(&stage.module)).collect() }
    }

    pub fn stage(&self, stage: Stage) -> Option<&StageNeeds> {
        self.stages.iter().find(|needs| needs.stage == stage)
    }

    /// In bytes.
    pub fn push_constant_size(&self) -> u64 {
        self.stages.iter().flat_map(|stage| &stage.push_constants).map(Layout::size).max().unwrap_or(0)
    }
}

impl StageNeeds {
    fn of(module: &Parsed) -> Option<Self> {
        let Analysis { view, entries, descriptors, .. } = &Analysis::new(module);
        let entry = entries.first()?;
        let push_constants = view.globals().filter(|global| global.class == StorageClass::PushConstant);
        let physical = Operand::StorageClass(StorageClass::PhysicalStorageBuffer);
        let pointers = view.module.types_global_values.iter();
        let pointers = pointers.filter(|ty| ty.op() == Op::TypePointer && ty.operands.first() == Some(&physical));
        let tells_workgroup = |builtin| matches!(builtin, Some(BuiltIn::WorkgroupId | BuiltIn::GlobalInvocationId));
        Some(Self {
            stage: entry.stage()?,
            directory: Directory::new(view),
            resources: resources(view, entry, descriptors),
            push_constants: push_constants.filter_map(|global| Layout::new(view, global.pointee)).collect(),
            pointees: pointers.filter_map(|ty| Some((ty.result_id?, Layout::behind(view, ty.result_id?)?))).collect(),
            varyings: entry.varyings(view),
            workgroup_size: view.workgroup_size(&entry.modes).unwrap_or([1; 3]),
            knows_its_workgroup: entry.inputs().any(|port| tells_workgroup(port.builtin) && entry.is_used(port)),
            roles: Roles::new(view),
        })
    }

    pub fn resource(&self, binding: Binding, is_buffer: bool) -> Option<&Resource> {
        self.resources.iter().find(|resource| resource.binding == binding && resource.is_buffer() == is_buffer)
    }

    pub fn workgroup_lanes(&self) -> u32 {
        self.workgroup_size.into_iter().fold(1, u32::saturating_mul)
    }
}

fn resources(view: &View<'_>, entry: &Entry<'_>, descriptors: &[Descriptor<'_>]) -> Vec<Resource> {
    // By each variable that is used, whether it is an image that is addressed.
    let mut used = FxHashMap::<Word, bool>::default();
    for access in &entry.accesses {
        use Op::{ImageFetch, ImageRead, ImageSparseFetch, ImageSparseRead};
        let reads_texel = matches!(access.inst.op(), ImageFetch | ImageRead | ImageSparseFetch | ImageSparseRead);
        *used.entry(access.place.variable).or_default() |=
            reads_texel || access.writes || access.inst.op() == Op::AtomicLoad;
    }
    let mut descriptors: Vec<_> = descriptors.iter().collect();
    descriptors.sort_by_key(|descriptor| (descriptor.binding, !used.contains_key(&descriptor.variable.id)));
    let mut resources: Vec<Resource> = Vec::new();
    for descriptor in descriptors {
        let is_addressed = used.get(&descriptor.variable.id) == Some(&true);
        let Some(contents) = contents(view, descriptor, is_addressed) else { continue };
        let array = view.arrays(descriptor.variable.pointee).next();
        let count = array.map_or(Some(1), |array| view.specialised_length(array));
        let resource = Resource { binding: descriptor.binding, count, is_array: descriptor.is_array, contents };
        let mut at_binding = resources.iter_mut().rev().take_while(|it| it.binding == resource.binding);
        match at_binding.find(|it| it.is_buffer() == resource.is_buffer()) {
            Some(alias) => alias.merge(resource),
            None => resources.push(resource),
        }
    }
    resources
}

impl Resource {
    fn merge(&mut self, alias: Self) {
        self.count = self.count.zip(alias.count).map(|(own, other)| own.max(other));
        self.is_array |= alias.is_array;
        match (&mut self.contents, alias.contents) {
            (Contents::Buffer { layouts, .. }, Contents::Buffer { layouts: others, .. }) => layouts.extend(others),
            (Contents::Image(own), Contents::Image(other)) => {
                own.is_addressed |= other.is_addressed;
                own.format = own.format.filter(|_| other.format.is_none_or(|format| Some(format) == own.format));
            }
            _ => {}
        }
    }
}

fn contents(view: &View<'_>, descriptor: &Descriptor<'_>, is_addressed: bool) -> Option<Contents> {
    let element = view.without_arrays(descriptor.variable.pointee);
    let Some(image) = view.image_type(element) else {
        let is_uniform = descriptor.kind == DescriptorKind::UniformBuffer;
        return Some(Contents::Buffer { layouts: vec![Layout::new(view, element)?], is_uniform });
    };
    let dim = match image.dim {
        spirv::Dim::Dim1D => Dim::D1,
        spirv::Dim::Dim3D => Dim::D3,
        spirv::Dim::DimCube => Dim::Cube,
        spirv::Dim::DimBuffer => Dim::Buffer,
        _ => Dim::D2,
    };
    let is_texture = matches!(descriptor.kind, DescriptorKind::SampledImage | DescriptorKind::CombinedImageSampler);
    let texel = Number::of(view.definition(image.texel)?)?;
    let declared = Format::ALL.iter().copied().find(|format| image.storage && format.spirv() == image.format);
    // Only a format can say that an image has 64-bit texels.
    let wide = (texel.scalar == Scalar::I64).then_some(if texel.signed { Format::R64i } else { Format::R64ui });
    Some(Contents::Image(ImageNeeds {
        variable: descriptor.variable.id,
        dim,
        arrayed: image.arrayed,
        multisampled: image.multisampled,
        has_levels: is_texture && !image.multisampled,
        format: declared.or(wide),
        texel,
        is_addressed: is_addressed && descriptor.kind != DescriptorKind::InputAttachment,
    }))
}
