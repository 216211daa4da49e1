//! One dispatch or draw as plain data, and what comes back from it.

use ash::vk;
use shadewright_recompiler::ir::{Dim, Stage};
use shadewright_recompiler::target::DescriptorKind;
use shadewright_spirv::module::Framed;
use std::ffi::CString;

/// What every byte of the frame and of the capture buffers starts as. Four of them are a depth within 0 to 1.
pub(crate) const BLANK: u8 = 0x2b;

pub(crate) struct Job<'a> {
    pub shaders: Vec<Shader<'a>>,
    /// At least one word.
    pub push_constants: Vec<u8>,
    pub bindings: Vec<Binding>,
    pub work: Work,
}

pub(crate) struct Shader<'a> {
    pub stage: Stage,
    pub module: Framed<'a>,
    pub entry_point: CString,
}

pub(crate) struct Binding {
    pub stage: Stage,
    pub label: String,
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    pub is_written: bool,
    /// Its sampler compares depths.
    pub compares: bool,
    pub elements: Vec<Resource>,
}

/// With its index in the run's [`Resources`](shadewright_spirv::machine::Resources).
pub(crate) enum Resource {
    Buffer(usize, Vec<u8>),
    Image(usize, Picture),
    Sampler,
}

pub(crate) struct Picture {
    pub format: vk::Format,
    /// In bytes.
    pub texel_size: u32,
    pub dim: Dim,
    pub arrayed: bool,
    pub size: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
    /// By level, layer, z, y and x.
    pub bytes: Vec<u8>,
    /// What all of a multisampled image holds.
    pub first_texel: [u32; 4],
    /// An input attachment's index, or a colour attachment's location.
    pub attachment: Option<u32>,
}

pub(crate) enum Work {
    Dispatch([u32; 3]),
    Draw(DrawJob),
}

pub(crate) struct DrawJob {
    pub topology: vk::PrimitiveTopology,
    pub patch_size: u32,
    pub vertices: u32,
    pub first_vertex: u32,
    pub first_instance: u32,
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
    pub vertex_stride: u32,
    pub vertex_bytes: Vec<u8>,
    pub viewports: u32,
    pub layers: u32,
    /// The depth attachment, then the colours. Empty if the rasterizer is off.
    pub frame: Vec<Picture>,
    /// The transform feedback buffers.
    pub captures: Vec<Vec<u8>>,
}

/// Bytes, in the order of the job's lists.
#[derive(Default)]
pub(crate) struct Observed {
    /// By binding and element.
    pub resources: Vec<Vec<Vec<u8>>>,
    pub frame: Vec<Vec<u8>>,
    pub captures: Vec<Vec<u8>>,
}
