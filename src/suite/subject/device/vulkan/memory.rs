//! Buffers and images, with their contents.

use super::{Result, Scope, failed};
use crate::subject::device::Halt;
use crate::subject::device::job::Picture;
use ash::vk;
use shadewright_recompiler::ir::Dim;

/// A buffer in coherent memory, which stays mapped until its scope ends.
pub(super) struct Buffer {
    pub raw: vk::Buffer,
    mapped: *mut u8,
    size: usize,
}

impl Buffer {
    /// `bytes` must not be empty.
    pub fn new(scope: &mut Scope<'_>, usage: vk::BufferUsageFlags, bytes: &[u8]) -> Result<Self> {
        let (device, info) = (scope.device(), vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(usage));
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let has_address = usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        let flags = if has_address { vk::MemoryAllocateFlags::DEVICE_ADDRESS } else { Default::default() };
        // SAFETY: the memory is new, meets the buffer's needs, and so has room for `bytes`.
        unsafe {
            let raw = scope.own("vkCreateBuffer", device.create_buffer(&info, None))?;
            let memory = allocate(scope, device.get_buffer_memory_requirements(raw), visible, flags)?;
            device.bind_buffer_memory(raw, memory, 0).map_err(failed("vkBindBufferMemory"))?;
            let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default());
            let mapped = mapped.map_err(failed("vkMapMemory"))?.cast::<u8>();
            mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Ok(Self { raw, mapped, size: bytes.len() })
        }
    }

    /// Before the scope that made it finishes.
    pub fn write(&mut self, _alive: &Scope<'_>, offset: usize, bytes: &[u8]) {
        // SAFETY: the mapping lasts as long as the scope, `new` initialised it, and nothing has been submitted.
        let all = unsafe { std::slice::from_raw_parts_mut(self.mapped, self.size) };
        all[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Once the scope that made it has finished.
    pub fn read(&self, _alive: &Scope<'_>) -> Vec<u8> {
        // SAFETY: the mapping lasts as long as the scope, `new` initialised it, and the device is idle.
        unsafe { std::slice::from_raw_parts(self.mapped, self.size) }.to_vec()
    }

    pub fn texel_view(&self, scope: &mut Scope<'_>, format: vk::Format, is_storage: bool) -> Result<vk::BufferView> {
        use vk::FormatFeatureFlags as Uses;
        // SAFETY: the format is in Vulkan 1.0.
        let uses = unsafe { scope.gpu.instance.raw.get_physical_device_format_properties(scope.gpu.physical, format) };
        if !uses.buffer_features.contains(if is_storage {
            Uses::STORAGE_TEXEL_BUFFER
        } else {
            Uses::UNIFORM_TEXEL_BUFFER
        }) {
            return Err(Halt::cannot("format", format!("the device has no texel buffers of {format:?}")));
        }
        let info = vk::BufferViewCreateInfo::default().buffer(self.raw).format(format).range(vk::WHOLE_SIZE);
        // SAFETY: the format has the feature, and the buffer was made for this use.
        scope.own("vkCreateBufferView", unsafe { scope.device().create_buffer_view(&info, None) })
    }
}

fn allocate(
    scope: &mut Scope<'_>,
    needs: vk::MemoryRequirements,
    properties: vk::MemoryPropertyFlags,
    flags: vk::MemoryAllocateFlags,
) -> Result<vk::DeviceMemory> {
    let mut types = scope.gpu.memory.memory_types_as_slice().iter().zip(0..);
    let found =
        types.find(|(ty, index)| needs.memory_type_bits >> index & 1 == 1 && ty.property_flags.contains(properties));
    let (_, index) = found.ok_or_else(|| Halt::cannot("memory", "the device has no suitable type of memory"))?;
    let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(flags);
    let info = info.push_next(&mut flags);
    // SAFETY: the type is one of the device's.
    scope.own("vkAllocateMemory", unsafe { scope.device().allocate_memory(&info, None) })
}

/// An image that is always in the general layout.
pub(super) struct Image {
    raw: vk::Image,
    pub view: vk::ImageView,
    /// Holds the texels before the run, and after [`Image::download`].
    pub staging: Buffer,
    /// One for each level. A multisampled image has none, since it cannot be copied.
    regions: Vec<vk::BufferImageCopy>,
}

impl Image {
    pub fn new(scope: &mut Scope<'_>, picture: &Picture, usage: vk::ImageUsageFlags) -> Result<Self> {
        let (device, info) = (scope.device(), supported_image(scope, picture, usage)?);
        let is_depth = picture.format == vk::Format::D32_SFLOAT;
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(if is_depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR })
            .level_count(picture.levels)
            .layer_count(picture.layers);
        // SAFETY: the device supports such an image, and the memory is new and meets its needs.
        let (raw, view) = unsafe {
            let raw = scope.own("vkCreateImage", device.create_image(&info, None))?;
            let memory =
                allocate(scope, device.get_image_memory_requirements(raw), Default::default(), Default::default())?;
            device.bind_image_memory(raw, memory, 0).map_err(failed("vkBindImageMemory"))?;
            let info = vk::ImageViewCreateInfo::default().image(raw).view_type(view_type(picture));
            let info = info.format(picture.format).subresource_range(whole);
            (raw, scope.own("vkCreateImageView", device.create_image_view(&info, None))?)
        };
        let transfers = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let regions = if picture.samples == 1 { regions(picture, whole.aspect_mask) } else { Vec::new() };
        let image = Self { raw, view, staging: Buffer::new(scope, transfers, &picture.bytes)?, regions };
        image.upload(scope, picture, whole);
        Ok(image)
    }

    fn upload(&self, scope: &Scope<'_>, picture: &Picture, whole: vk::ImageSubresourceRange) {
        let (device, general) = (scope.device(), vk::ImageLayout::GENERAL);
        let transition = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(general)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
        scope.barrier_with(&[transition.image(self.raw).subresource_range(whole)]);
        // SAFETY: the regions lie within the image and the staging buffer, which holds all its texels.
        unsafe {
            if self.regions.is_empty() {
                let colour = vk::ClearColorValue { uint32: picture.first_texel };
                device.cmd_clear_color_image(scope.commands, self.raw, general, &colour, &[whole]);
            } else {
                device.cmd_copy_buffer_to_image(scope.commands, self.staging.raw, self.raw, general, &self.regions);
            }
        }
    }

    pub fn download(&self, scope: &Scope<'_>) {
        let (device, general) = (scope.device(), vk::ImageLayout::GENERAL);
        if !self.regions.is_empty() {
            // SAFETY: as for the upload.
            unsafe {
                device.cmd_copy_image_to_buffer(scope.commands, self.raw, general, self.staging.raw, &self.regions)
            }
        }
    }
}

fn supported_image(
    scope: &Scope<'_>,
    picture: &Picture,
    usage: vk::ImageUsageFlags,
) -> Result<vk::ImageCreateInfo<'static>> {
    let &Picture { format, dim, size: [width, height, depth], layers, levels, samples, .. } = picture;
    let ty = match dim {
        Dim::D1 => vk::ImageType::TYPE_1D,
        Dim::D3 => vk::ImageType::TYPE_3D,
        _ => vk::ImageType::TYPE_2D,
    };
    let flags = if dim == Dim::Cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { Default::default() };
    let usage = usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    let (gpu, tiling, counts) = (scope.gpu, vk::ImageTiling::OPTIMAL, vk::SampleCountFlags::from_raw(samples));
    // SAFETY: all the values are in Vulkan 1.0.
    let limits = unsafe {
        gpu.instance.raw.get_physical_device_image_format_properties(gpu.physical, format, ty, tiling, usage, flags)
    };
    let fits = limits.is_ok_and(|limits| {
        let most = limits.max_extent;
        let wanted = [width, height, depth, layers, levels].into_iter();
        limits.sample_counts.contains(counts)
            && wanted
                .zip([most.width, most.height, most.depth, limits.max_array_layers, limits.max_mip_levels])
                .all(|(a, b)| a <= b)
    });
    if !fits {
        let detail = format!("the device has no such {dim} image of {format:?} with {samples} samples for {usage:?}");
        return Err(Halt::cannot("format", detail));
    }
    let info = vk::ImageCreateInfo::default().flags(flags).image_type(ty).format(format).usage(usage).samples(counts);
    Ok(info.extent(vk::Extent3D { width, height, depth }).mip_levels(levels).array_layers(layers))
}

fn view_type(picture: &Picture) -> vk::ImageViewType {
    match (picture.dim, picture.arrayed) {
        (Dim::D1, false) => vk::ImageViewType::TYPE_1D,
        (Dim::D1, true) => vk::ImageViewType::TYPE_1D_ARRAY,
        (Dim::Cube, false) => vk::ImageViewType::CUBE,
        (Dim::Cube, true) => vk::ImageViewType::CUBE_ARRAY,
        (Dim::D3, _) => vk::ImageViewType::TYPE_3D,
        (_, false) => vk::ImageViewType::TYPE_2D,
        (_, true) => vk::ImageViewType::TYPE_2D_ARRAY,
    }
}

fn regions(picture: &Picture, aspect: vk::ImageAspectFlags) -> Vec<vk::BufferImageCopy> {
    let mut offset = 0;
    let region = |level: u32| {
        let [width, height, depth] = picture.size.map(|length| (length >> level).max(1));
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(aspect).layer_count(picture.layers);
        let region = vk::BufferImageCopy::default().buffer_offset(offset).image_subresource(layers.mip_level(level));
        offset += u64::from(width * height * depth * picture.layers * picture.texel_size);
        region.image_extent(vk::Extent3D { width, height, depth })
    };
    (0..picture.levels).map(region).collect()
}
