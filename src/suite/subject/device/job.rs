//! One dispatch or draw as plain data, and what comes back from it.

use ash::vk;
use shadewright_recompiler::ir::{Dim, Stage};
use shadewright_recompiler::target::DescriptorKind;
use std::collections::BTreeMap;
use std::ffi::CString;

/// What every byte of the frame and of the capture buffers starts as. Four of them are a depth within 0 to 1.
pub(crate) const BLANK: u8 = 0x2b;

/// All that a driver needs to compile a pipeline, besides a draw's state.
#[derive(Default)]
pub(crate) struct Program {
    pub shaders: Vec<Shader>,
    pub slots: Vec<Slot>,
    /// Where the push constants that the stages use end.
    pub pushed_bytes: u32,
    /// The format of each input attachment, by its index.
    pub attachments: BTreeMap<u32, vk::Format>,
    /// What a compute stage asks of its subgroups.
    pub subgroups: Option<FixedSubgroups>,
}

#[derive(Clone, Copy)]
pub(crate) struct FixedSubgroups {
    pub size: u32,
    /// Every lane of every subgroup is to be in use.
    pub are_full: bool,
}

pub(crate) struct Shader {
    pub flag: vk::ShaderStageFlags,
    /// `None` for mesh and ray tracing stages.
    pub stage: Option<Stage>,
    pub words: Vec<u32>,
    pub entry_point: CString,
    pub constants: Vec<Constant>,
}

/// A specialisation constant.
#[derive(PartialEq, Eq)]
pub(crate) struct Constant {
    pub id: u32,
    pub bytes: Vec<u8>,
}

/// A binding of a set's layout.
pub(crate) struct Slot {
    pub set: u32,
    pub binding: u32,
    pub ty: vk::DescriptorType,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
}

pub(crate) struct Job {
    pub program: Program,
    /// The program's whole range.
    pub push_constants: Vec<u8>,
    /// One for each slot.
    pub bindings: Vec<Binding>,
    pub pointees: Vec<Pointee>,
    pub work: Work,
}

/// A buffer with a device address.
pub(crate) struct Pointee {
    pub writer: Option<Stage>,
    pub label: String,
    /// In the run's [`Resources`](shadewright_spirv::machine::Resources).
    pub index: usize,
    /// In the block of all such buffers.
    pub offset: usize,
    pub bytes: Vec<u8>,
}

pub(crate) struct Binding {
    /// The first that uses it, which is the only one if it is written.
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

impl Resource {
    pub fn has_contents_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Buffer(_, own), Self::Buffer(_, other)) => own == other,
            (Self::Image(_, own), Self::Image(_, other)) => own == other,
            _ => false,
        }
    }
}

#[derive(PartialEq, Eq)]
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
    /// The block of the buffers with addresses.
    pub heap: Vec<u8>,
    pub frame: Vec<Vec<u8>>,
    pub captures: Vec<Vec<u8>>,
}
