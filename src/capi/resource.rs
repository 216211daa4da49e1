//! What to bind to a descriptor.

use crate::numbers::SW_NONE;
use crate::pointers::Growable;
use crate::texture::{SwHandle, SwPlace, SwTextureType};
use shadewright_recompiler::DescriptorInfo;
use shadewright_recompiler::front::assembly;
use shadewright_recompiler::front::maxwell::{BankPlace, ComposedHandle, HandleWord, Resource, Resources};
use shadewright_recompiler::target::DescriptorKind;

/// It is from SPIR-V, and has its source's set and binding.
pub const SW_RESOURCE_OWN: u32 = 0;
/// The constant bank `place.bank`.
pub const SW_RESOURCE_BANK: u32 = 1;
/// The buffer whose address is at `place`, from that address rounded down to the profile's `storage_buffer_alignment`.
pub const SW_RESOURCE_STORAGE_BUFFER: u32 = 2;
/// The texture and sampler behind `handle`.
pub const SW_RESOURCE_TEXTURE: u32 = 3;
/// The storage image behind `handle`.
pub const SW_RESOURCE_IMAGE: u32 = 4;
/// Each entry of the guest's texture pool, as a texture.
pub const SW_RESOURCE_TEXTURE_POOL: u32 = 5;
/// Each entry of the guest's texture pool, as a storage image.
pub const SW_RESOURCE_IMAGE_POOL: u32 = 6;
/// Each entry of the guest's sampler pool.
pub const SW_RESOURCE_SAMPLER_POOL: u32 = 7;
/// A uniform buffer of floats: the scale of the render targets, and each descriptor's at its `scale_offset`.
pub const SW_RESOURCE_SCALES: u32 = 8;
/// TGSI's storage buffer with the number `slot`.
pub const SW_RESOURCE_BUFFER_SLOT: u32 = 9;
/// TGSI's buffer of atomic counters with the number `slot`.
pub const SW_RESOURCE_COUNTER_SLOT: u32 = 10;
/// The texture and sampler of TGSI or of an ARB program with the number `slot`.
pub const SW_RESOURCE_TEXTURE_SLOT: u32 = 11;
/// TGSI's storage image with the number `slot`.
pub const SW_RESOURCE_IMAGE_SLOT: u32 = 12;
/// The colour target with the number `slot`, as an input attachment.
pub const SW_RESOURCE_FRAMEBUFFER: u32 = 13;

/// One binding of the pipeline's layout, and what the guest has there.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct SwDescriptor {
    pub size: usize,
    pub set: u32,
    pub binding: u32,
    /// A VkDescriptorType.
    pub descriptor_type: u32,
    /// 1 unless it is an array, and 0 for an unbounded one.
    pub count: u32,
    /// True if the shader writes to it.
    pub is_written: u32,
    /// For a uniform buffer: how many bytes must be bound, or SW_NONE if its declaration says.
    pub used_bytes: u32,
    /// An SW_RESOURCE.
    pub resource: u32,
    pub place: SwPlace,
    pub handle: SwHandle,
    /// Unless its `dim` is 0, bind a view of this type, or a blank texture where there can be none.
    pub view: SwTextureType,
    /// The byte of SW_RESOURCE_SCALES for this texture's or image's scale, or SW_NONE.
    pub scale_offset: u32,
    /// For the resources of TGSI and of ARB programs, but for banks.
    pub slot: u32,
}

// SAFETY: it has only numbers.
unsafe impl Growable for SwDescriptor {
    const NAME: &str = "SwDescriptor";
}

fn vulkan_type(kind: DescriptorKind) -> u32 {
    match kind {
        DescriptorKind::Sampler => 0,
        DescriptorKind::CombinedImageSampler => 1,
        DescriptorKind::SampledImage => 2,
        DescriptorKind::StorageImage => 3,
        DescriptorKind::UniformTexelBuffer => 4,
        DescriptorKind::StorageTexelBuffer => 5,
        DescriptorKind::UniformBuffer => 6,
        DescriptorKind::StorageBuffer => 7,
        DescriptorKind::InputAttachment => 10,
    }
}

impl SwDescriptor {
    pub(crate) fn new(info: &DescriptorInfo, resources: Option<&Resources>) -> Self {
        Self {
            set: info.set,
            binding: info.binding,
            descriptor_type: vulkan_type(info.kind),
            count: info.count.unwrap_or(0),
            is_written: info.written.into(),
            used_bytes: info.used_bytes.unwrap_or(SW_NONE),
            scale_offset: resources.and_then(|resources| resources.scale_offset(info)).unwrap_or(SW_NONE),
            ..resources.and_then(|resources| resources.of(info)).map(Self::of_resource).unwrap_or_default()
        }
    }

    pub(crate) fn in_slot(self, resource: assembly::Resource) -> Self {
        let (resource, slot) = match resource {
            assembly::Resource::Bank(bank) => {
                return Self { resource: SW_RESOURCE_BANK, place: BankPlace { bank, offset: 0 }.into(), ..self };
            }
            assembly::Resource::Buffer(slot) => (SW_RESOURCE_BUFFER_SLOT, slot),
            assembly::Resource::Counters(slot) => (SW_RESOURCE_COUNTER_SLOT, slot),
            assembly::Resource::Texture(slot) => (SW_RESOURCE_TEXTURE_SLOT, slot),
            assembly::Resource::Image(slot) => (SW_RESOURCE_IMAGE_SLOT, slot),
            assembly::Resource::Framebuffer(target) => (SW_RESOURCE_FRAMEBUFFER, target),
        };
        Self { resource, slot, ..self }
    }

    fn of_resource(resource: Resource) -> Self {
        let plain = |resource| Self { resource, ..Self::default() };
        match resource {
            Resource::Bank(bank) => Self { place: BankPlace { bank, offset: 0 }.into(), ..plain(SW_RESOURCE_BANK) },
            Resource::StorageBuffer(place) => Self { place: place.into(), ..plain(SW_RESOURCE_STORAGE_BUFFER) },
            Resource::Texture { handle, sampler } => {
                let words = [HandleWord::whole(handle), sampler.map_or(HandleWord::UNUSED, HandleWord::whole)];
                Self { handle: ComposedHandle { words, constant: 0 }.into(), ..plain(SW_RESOURCE_TEXTURE) }
            }
            Resource::Image(place) => Self { handle: ComposedHandle::at(place).into(), ..plain(SW_RESOURCE_IMAGE) },
            Resource::TextureView { handle, ty } => {
                Self { handle: handle.into(), view: ty.into(), ..plain(SW_RESOURCE_TEXTURE) }
            }
            Resource::ImageView { handle, ty } => {
                Self { handle: handle.into(), view: ty.into(), ..plain(SW_RESOURCE_IMAGE) }
            }
            Resource::TexturePool(ty) => Self { view: ty.into(), ..plain(SW_RESOURCE_TEXTURE_POOL) },
            Resource::ImagePool(ty) => Self { view: ty.into(), ..plain(SW_RESOURCE_IMAGE_POOL) },
            Resource::SamplerPool => plain(SW_RESOURCE_SAMPLER_POOL),
            Resource::Scales => plain(SW_RESOURCE_SCALES),
        }
    }
}
