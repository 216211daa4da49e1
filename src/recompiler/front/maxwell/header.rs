//! The shader program header of a graphics stage, and what stands in for it in a compute shader.

use super::attribute_set::AttributeSet;
use super::{Error, ErrorKind};
use crate::ir::{Interpolation, Modes, OutputTopology, Stage, TexelKind};

/// What the hardware is told about a program. State that lives in the guest's registers (early tests, the tessellation
/// modes, sample shading) starts at its default, and may be set here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Header {
    /// The stage that the program is for.
    pub stage: Stage,
    /// Its execution modes. The translation chooses the float controls itself.
    pub modes: Modes,
    /// The local memory of each invocation: see [`Header::local_bytes_of`]. 0 stands for 128.
    pub local_bytes: u32,
    /// The shared memory of a workgroup. 0 stands for 4,096.
    pub shared_bytes: u32,
    /// Whether a fragment shader runs for each sample. If that is not known, it does when it asks for its sample.
    pub per_sample: Option<bool>,
    /// The viewport index is added to the layer.
    pub viewport_relative_layer: bool,
    /// What each colour target's format holds.
    pub colour_kinds: [TexelKind; 8],
    /// The location of patch varying 0. Both tessellation stages need the same.
    pub first_patch_location: u32,
    /// What a pass-through geometry shader hands on: bit n is for the attribute at address 4 n. It is the complement of
    /// the guest's mask of skipped attributes.
    pub pass_through_mask: Option<[u32; 8]>,
    /// What the stage before writes, in the same form. [`Header::follow`] sets it.
    pub previous_outputs: Option<[u32; 8]>,
    /// The words of patch data that the stage before writes. [`Header::follow`] sets it.
    pub previous_patch_words: u32,
    words: [u32; Self::WORDS],
}

/// Where the attribute maps start, in bits.
const INPUT_MAP: u32 = 160;
const PIXEL_GENERIC_MAP: u32 = 192;
const PIXEL_COLOUR_MAP: u32 = 448;
const PIXEL_SYSTEM_MAP: u32 = 464;
const PIXEL_TEXTURE_MAP: u32 = 480;
const OUTPUT_MAP: u32 = 400;

impl Header {
    /// The length of a shader program header, in 32-bit words.
    pub const WORDS: usize = 20;
    /// The same in bytes.
    pub const BYTES: u32 = 80;

    /// Reads a shader program header.
    pub fn graphics(words: &[u32; Self::WORDS]) -> Result<Self, Error> {
        let bad = |what| Err(ErrorKind::Header(what).into());
        let stage = match (words[0] & 31, words[0] >> 10 & 15) {
            (1, 1) => Stage::Vertex,
            (1, 2) => Stage::TessControl,
            (1, 3) => Stage::TessEval,
            (1, 4) => Stage::Geometry,
            (2, 5) => Stage::Fragment,
            _ => return bad("its type and shader type name no stage"),
        };
        let [low, high, call_stack] = [1, 2, 3].map(|word| words[word] & 0xff_ffff);
        let local_bytes = Self::local_bytes_of(low, high, call_stack);
        let mut header = Self { stage, words: *words, ..Self::compute([1; 3], 0, local_bytes) };
        let threads = words[2] >> 24;
        match stage {
            Stage::TessControl => header.modes.output_vertices = threads,
            Stage::Geometry if header.is_pass_through() => {
                header.modes.invocations = threads.max(1);
                header.modes.output_vertices = 3;
                header.modes.output_topology = OutputTopology::TriangleStrip;
                header.modes.keeps_topology = true;
            }
            Stage::Geometry => {
                header.modes.invocations = threads.max(1);
                header.modes.output_vertices = (words[4] & 0xfff).max(1);
                header.modes.output_topology = match words[3] >> 24 & 15 {
                    1 => OutputTopology::Points,
                    6 => OutputTopology::LineStrip,
                    7 => OutputTopology::TriangleStrip,
                    _ => return bad("the output topology is unknown"),
                };
            }
            _ => {}
        }
        Ok(header)
    }

    /// An invocation's local memory, from the three sizes that a header or a launch gives. The call stack's is a warp's.
    pub fn local_bytes_of(low: u32, high: u32, call_stack: u32) -> u32 {
        low.saturating_add(high).saturating_add(call_stack / 32)
    }

    /// What a launch says of a compute shader.
    pub fn compute(workgroup_size: [u32; 3], shared_bytes: u32, local_bytes: u32) -> Self {
        Self {
            stage: Stage::Compute,
            modes: Modes { workgroup_size, ..Modes::default() },
            local_bytes,
            shared_bytes,
            per_sample: None,
            viewport_relative_layer: false,
            colour_kinds: [TexelKind::Float; 8],
            first_patch_location: 0,
            pass_through_mask: None,
            previous_outputs: None,
            previous_patch_words: 0,
            words: [0; Self::WORDS],
        }
    }

    /// The guest numbers patch varyings apart from the others, and the host does not. This moves them past the rest.
    pub fn separate_patches(control: &mut Self, evaluation: &mut Self) {
        let is_used = |location: &u32| control.output_mask(location + 8) | evaluation.input_mask(location + 8) != 0;
        let first = (0..32).rfind(is_used).map_or(0, |last| last + 1);
        (control.first_patch_location, evaluation.first_patch_location) = (first, first);
    }

    /// Tells this stage what the stage before it writes; for a vertex pair, call it with both programs. A pass-through
    /// geometry shader hands those attributes on. Fixed-function inputs are then where that stage puts them, even
    /// without [`RuntimeInfo::previous_stage`](crate::RuntimeInfo::previous_stage).
    pub fn follow(&mut self, previous: &Self) {
        let known = AttributeSet(self.previous_outputs.unwrap_or_default());
        self.previous_outputs = Some((known | previous.listed_outputs()).0);
        if previous.stage == Stage::TessControl {
            self.previous_patch_words = previous.patch_words();
        }
    }

    /// Whether this is a geometry shader that hands its primitive on, and emits no vertices itself.
    pub fn is_pass_through(&self) -> bool {
        self.stage == Stage::Geometry && self.bits(24, 1) != 0
    }

    /// Refuses what the hardware could not run.
    pub(super) fn check(&self) -> Result<(), ErrorKind> {
        let invocations = self.modes.workgroup_size.iter().fold(1, |product: u32, &size| product.saturating_mul(size));
        let fault = match self.stage {
            Stage::Compute if !(1..=1024).contains(&invocations) => "a workgroup has 1 to 1,024 invocations",
            Stage::TessControl if !(1..=32).contains(&self.modes.output_vertices) => "a patch has 1 to 32 vertices",
            Stage::Geometry if !(1..=32).contains(&self.modes.invocations) => "a primitive has 1 to 32 invocations",
            Stage::Geometry if self.modes.output_vertices > 1024 => "at most 1,024 vertices can be emitted",
            _ if self.shared_bytes > 96 << 10 => "there are at most 96 KiB of shared memory",
            _ if self.local_bytes > 512 << 10 => "there are at most 512 KiB of local memory",
            _ => return Ok(()),
        };
        Err(ErrorKind::Header(fault))
    }

    /// Bits that lie within one word.
    fn bits(&self, start: u32, count: u32) -> u32 {
        self.words[start as usize / 32] >> (start % 32) & ((1 << count) - 1)
    }

    /// A bit for each component of the vector at attribute address `16 * vector` that the stage reads.
    pub(super) fn input_mask(&self, vector: u32) -> u32 {
        match (self.stage, vector) {
            (Stage::Fragment, 0x2c..0x30) => self.bits(PIXEL_SYSTEM_MAP + 4 * (vector - 0x2c), 4),
            (Stage::Fragment, 8..) => {
                let modes = self.interpolation_modes(vector);
                (0..4).map(|component| u32::from(modes >> (2 * component) & 3 != 0) << component).sum()
            }
            (_, ..0x3a) => self.bits(INPUT_MAP + 4 * vector, 4),
            _ => 0,
        }
    }

    /// As [`Header::input_mask`], for what a stage before the rasterizer writes.
    pub(super) fn output_mask(&self, vector: u32) -> u32 {
        if self.stage < Stage::Fragment && vector <= 0x3a { self.bits(OUTPUT_MAP + 4 * vector, 4) } else { 0 }
    }

    pub(super) fn listed_inputs(&self) -> AttributeSet {
        let mut inputs = AttributeSet::default();
        for vector in 0..0x3a {
            inputs.0[vector as usize / 8] |= self.input_mask(vector) << (vector % 8 * 4);
        }
        inputs
    }

    /// The output map of a stage before the rasterizer, and what leaves the stage whether or not the map has it.
    pub(super) fn listed_outputs(&self) -> AttributeSet {
        // The map starts in the middle of a word.
        let halves = &self.words[OUTPUT_MAP as usize / 32..];
        let word = |index: usize| halves[index] >> 16 | halves.get(index + 1).map_or(0, |next| next << 16);
        let map = AttributeSet(std::array::from_fn(word));
        match self.stage {
            Stage::Vertex => map | AttributeSet::POSITION,
            Stage::Geometry if self.is_pass_through() => map | self.passed_attributes(),
            Stage::Fragment | Stage::Compute => AttributeSet::default(),
            _ => map,
        }
    }

    /// What a pass-through geometry shader hands on, unless its code stores it.
    pub(super) fn passed_attributes(&self) -> AttributeSet {
        let offered = match (self.previous_outputs, self.pass_through_mask) {
            (Some(outputs), _) => AttributeSet(outputs),
            (None, Some(_)) => self.listed_inputs() | AttributeSet::POSITION | AttributeSet::GENERICS,
            (None, None) => self.listed_inputs() | AttributeSet::POSITION,
        };
        offered & AttributeSet(self.pass_through_mask.unwrap_or([u32::MAX; 8])) & AttributeSet::OF_VERTEX
    }

    fn interpolation_modes(&self, vector: u32) -> u32 {
        match vector {
            0x08..0x28 => self.bits(PIXEL_GENERIC_MAP + 8 * (vector - 0x08), 8),
            0x28..0x2a => self.bits(PIXEL_COLOUR_MAP + 8 * (vector - 0x28), 8),
            0x30..0x3a => self.bits(PIXEL_TEXTURE_MAP + 8 * (vector - 0x30), 8),
            _ => 0,
        }
    }

    /// Of a fragment shader's input at an attribute address; `None` if it is not read.
    pub(super) fn interpolation(&self, address: u32) -> Option<Interpolation> {
        match self.interpolation_modes(address / 16) >> (address / 4 % 4 * 2) & 3 {
            0 => None,
            1 => Some(Interpolation::Flat),
            2 => Some(Interpolation::Smooth),
            _ => Some(Interpolation::NoPerspective),
        }
    }

    /// The 32-bit words of patch data, the tessellation levels among them.
    pub(super) fn patch_words(&self) -> u32 {
        self.words[1] >> 24
    }

    /// Four bits for each colour target.
    pub(super) fn colour_masks(&self) -> u32 {
        self.words[18]
    }

    pub(super) fn writes_sample_mask(&self) -> bool {
        self.words[19] & 1 != 0
    }

    pub(super) fn writes_depth(&self) -> bool {
        self.words[19] & 2 != 0
    }
}
