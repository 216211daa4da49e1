//! Texels, for the operations that are exact: fetches, loads, stores, atomics and queries.

use super::resources::Stored;
use super::{Cell, Dim, Format, ImageInput, TexelKind, channel_widths, noise};

const MAX_TEXELS: u64 = 1 << 20;

/// One sample of one texel. What an image lacks is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TexelAddress {
    pub position: [u32; 3],
    pub layer: u32,
    pub level: u32,
    pub sample: u32,
}

impl TexelAddress {
    /// From the lanes of a shader's integer coordinate, of which any surplus is ignored. A cube's third lane is
    /// 6 * layer + face.
    pub fn new(dim: Dim, arrayed: bool, coordinate: &[u32], level: u32, sample: u32) -> Self {
        let lane = |index: usize| coordinate.get(index).copied().unwrap_or(0);
        let spatial = extent_lanes(dim);
        let position = std::array::from_fn(|axis| if axis < spatial { lane(axis) } else { 0 });
        let layer = if arrayed || dim == Dim::Cube { lane(spatial) } else { 0 };
        Self { position, layer, level, sample }
    }
}

const fn extent_lanes(dim: Dim) -> usize {
    match dim {
        Dim::D1 | Dim::Buffer => 1,
        Dim::D2 | Dim::Cube => 2,
        Dim::D3 => 3,
    }
}

/// Texels are kept as the shader gives them: no format rounds or clamps. Every count is at least 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    size: [u32; 3],
    layers: u32,
    levels: u32,
    samples: u32,
    format: Option<Format>,
    texels: Vec<[Cell; 4]>,
    stored: Stored,
}

impl Image {
    /// `None` if it is empty or huge.
    pub(super) fn new(input: &ImageInput, seed: u64) -> Option<Self> {
        let &ImageInput { size, layers, levels, samples, format, .. } = input;
        let first_level =
            size.iter().chain([&layers, &samples]).try_fold(1u64, |n, &count| n.checked_mul(count.into()))?;
        if !(1..=MAX_TEXELS).contains(&first_level) || !(1..=20).contains(&levels) {
            return None;
        }
        let mut image = Self { size, layers, levels, samples, format, texels: Vec::new(), stored: Stored::default() };
        let word = |index: usize| match input.texels.0.get(index) {
            Some(&word) => Cell::word(word),
            None => noise::scalar(noise::hash(&[seed ^ index as u64]), 32),
        };
        image.texels =
            (0..image.level_start(levels)).map(|texel| std::array::from_fn(|c| word(4 * texel + c))).collect();
        Some(image)
    }

    pub fn levels(&self) -> u32 {
        self.levels
    }

    /// Six for each cube.
    pub fn layers(&self) -> u32 {
        self.layers
    }

    pub fn samples(&self) -> u32 {
        self.samples
    }

    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// Whether a texel is one 64-bit integer.
    pub fn is_wide(&self) -> bool {
        self.format.is_some_and(Format::is_wide)
    }

    pub fn extent(&self, level: u32) -> [u32; 3] {
        self.size.map(|length| length.checked_shr(level).unwrap_or(0).max(1))
    }

    /// What a size query gives: the extent, then the layers or cubes. The caller takes as many lanes as it needs.
    pub fn query_size(&self, dim: Dim, level: u32) -> [u32; 3] {
        let mut size = self.extent(level);
        if let Some(layers) = size.get_mut(extent_lanes(dim)) {
            *layers = if dim == Dim::Cube { self.layers / 6 } else { self.layers };
        }
        size
    }

    /// Where the fragment at `pixel` reads an input attachment, which repeats over the frame.
    pub fn attachment_address(&self, pixel: [u32; 2], sample: u32) -> TexelAddress {
        TexelAddress { position: [pixel[0] % self.size[0], pixel[1] % self.size[1], 0], sample, ..Default::default() }
    }

    /// The texel's index, or `None` if any part of the address is out of range.
    pub fn locate(&self, address: TexelAddress) -> Option<usize> {
        let [width, height, depth] = self.extent(address.level);
        let [x, y, z] = address.position;
        let axes = [(address.layer, self.layers), (z, depth), (y, height), (x, width), (address.sample, self.samples)];
        let within = axes.iter().try_fold(0, |index, &(at, count)| (at < count).then(|| index * count + at))?;
        (address.level < self.levels).then(|| self.level_start(address.level) + within as usize)
    }

    /// The channels that the format lacks read (0, 0, 0, 1). An atomic is a load and a store of the first.
    pub fn load(&self, texel: usize) -> [Cell; 4] {
        let mut cells = self.texels[texel];
        if self.is_wide() {
            return [Cell::from_halves([cells[0], cells[1]], 32), Cell::word(0), Cell::word(0), Cell::word(1)];
        }
        if let Some(format) = self.format {
            let one = if format.texel_kind() == TexelKind::Float { Cell::float(1.0) } else { Cell::word(1) };
            let channels = channel_widths(format).len();
            cells[channels..].copy_from_slice(&[Cell::word(0), Cell::word(0), Cell::word(0), one][channels..]);
        }
        cells
    }

    pub fn store(&mut self, texel: usize, mut cells: [Cell; 4]) {
        if self.is_wide() {
            (cells[0], cells[1]) = (cells[0].half(32, 0), cells[0].half(32, 1));
        }
        let channels = self.format.map_or(4, |format| channel_widths(format).len());
        self.texels[texel][..channels].copy_from_slice(&cells[..channels]);
        self.stored.mark(texel..texel + 1);
    }

    /// Whether a run has stored to a texel, even what it held before.
    pub fn is_stored(&self, texel: usize) -> bool {
        self.stored.has(texel)
    }

    /// By index, with whatever was given for the channels that the format lacks. A 64-bit texel is the first two.
    pub fn texels(&self) -> &[[Cell; 4]] {
        &self.texels
    }

    fn level_start(&self, level: u32) -> usize {
        let texels = |level| self.extent(level).iter().product::<u32>() * self.layers * self.samples;
        (0..level).map(|level| texels(level) as usize).sum()
    }
}
