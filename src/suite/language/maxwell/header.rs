//! The line that starts a program, and the header that it stands for.

use super::linking::Links;
use super::syntax::integer;
use shadewright_recompiler::front::maxwell::Header;
use shadewright_spirv::machine::{Interlock, Modes, OutputTopology, Stage, TessPrimitive, TessSpacing};
use std::collections::BTreeSet;

/// The end of the attribute addresses that a header has bits for.
const MAPPED: u32 = 0x3a0;

/// What the keys of a `maxwell` line say. The evaluator reads this, and the front end the header that is made from it.
#[derive(Clone, Debug)]
pub(super) struct Keys {
    pub modes: Modes,
    /// The three sizes of local memory. The last is a warp's.
    pub local: u32,
    pub local_high: u32,
    pub call_stack: u32,
    pub shared: u32,
    /// Attribute addresses. A fragment shader's generic inputs are flat, unless one of the next two has them.
    pub inputs: BTreeSet<u32>,
    pub smooth: BTreeSet<u32>,
    pub no_perspective: BTreeSet<u32>,
    pub outputs: BTreeSet<u32>,
    pub patch_words: u32,
    /// Four bits for each target.
    pub colours: u32,
    pub sample_mask: bool,
    pub depth: bool,
    /// As [`Header::per_sample`]. A file always says.
    pub per_sample: Option<bool>,
    pub separate_patches: bool,
    pub first_patch_location: u32,
    /// The program is translated from a `.dksh` file, in whose code it starts at this byte.
    pub dksh: Option<u32>,
    pub lenient: bool,
    pub pass_through: bool,
    pub pass_through_mask: Option<BTreeSet<u32>>,
    /// The header is told of the stage before, by [`Header::follow`].
    pub follows: bool,
    pub links: Links,
}

fn number(text: &str) -> Option<u32> {
    integer(text)?.try_into().ok()
}

/// `0x6c,0x70..0x80`.
fn addresses(text: &str) -> Option<BTreeSet<u32>> {
    let mut all = BTreeSet::new();
    for part in text.split(',') {
        let (start, end) = match part.split_once("..") {
            Some((start, end)) => (number(start)?, number(end)?),
            None => number(part).map(|start| (start, start.saturating_add(4)))?,
        };
        all.extend((start % 4 == 0 && start < end && end <= MAPPED).then_some(start..end)?.step_by(4));
    }
    Some(all)
}

fn workgroup_size(text: &str) -> Option<[u32; 3]> {
    let mut size = [1; 3];
    for (axis, length) in text.split('x').enumerate() {
        *size.get_mut(axis)? = length.parse().ok()?;
    }
    Some(size)
}

impl Keys {
    /// From what follows the word `maxwell`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut words = text.split_whitespace();
        let name = words.next().unwrap_or_default();
        let stage = Stage::from_name(name).ok_or_else(|| format!("`{name}` is not a stage"))?;
        let mut keys = Self::new(stage);
        for word in words {
            let (key, value) = word.split_once('=').unwrap_or((word, ""));
            keys.set(key, value).ok_or_else(|| format!("a {stage} program cannot have `{word}`"))?;
        }
        if stage == Stage::Fragment && keys.dksh.is_some() {
            keys.per_sample.get_or_insert(false);
        }
        if keys.modes.tess_point_mode {
            keys.modes.tess_clockwise = Some(false);
        }
        if keys.pass_through {
            (keys.modes.output_vertices, keys.modes.output_topology) = (3, OutputTopology::TriangleStrip);
        }
        Ok(keys)
    }

    /// Whether the listed components of the vector at an address have one mode, which is all that a host can give them.
    pub fn is_interpolated_alike(&self, address: u32) -> bool {
        let has_part = |set: &&BTreeSet<u32>| set.range(address & !15..=address | 15).next().is_some();
        [&self.inputs, &self.smooth, &self.no_perspective].into_iter().filter(has_part).count() == 1
    }

    fn new(stage: Stage) -> Self {
        let mut modes = Modes::new(stage);
        match stage {
            Stage::TessControl | Stage::Geometry => modes.output_vertices = 1,
            Stage::TessEval => {
                modes.tess_primitive = Some(TessPrimitive::Triangles);
                modes.tess_spacing = Some(TessSpacing::Equal);
                modes.tess_clockwise = Some(false);
            }
            _ => {}
        }
        let (inputs, smooth, no_perspective, outputs) = Default::default();
        let (local, shared, patch_words, colours, sample_mask, depth) = Default::default();
        let (per_sample, separate_patches, first_patch_location, dksh) = Default::default();
        Self {
            modes,
            local,
            local_high: 0,
            call_stack: 0,
            shared,
            inputs,
            smooth,
            no_perspective,
            outputs,
            patch_words,
            colours,
            sample_mask,
            depth,
            per_sample,
            separate_patches,
            first_patch_location,
            dksh,
            lenient: false,
            pass_through: false,
            pass_through_mask: None,
            follows: false,
            links: Links::default(),
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        use Stage::*;
        let (modes, flag) = (&mut self.modes, value.is_empty().then_some(true));
        let below = |end: u32| number(value).filter(|&number| number < end);
        // The header has no mode for any other input.
        let with_modes =
            |value| addresses(value).filter(|all| all.iter().all(|it| matches!(it, 0x80..0x2a0 | 0x300..)));
        match (key, modes.stage) {
            ("local", _) => self.local = below(1 << 24)?,
            ("local_high", _) => self.local_high = below(1 << 24)?,
            ("call_stack", _) => self.call_stack = below(1 << 24)?,
            ("dksh", _) => self.dksh = Some(below(1 << 16).filter(|start| start % 8 == 0)?),
            ("lenient", _) => self.lenient = flag?,
            ("shared", Compute) => self.shared = number(value)?,
            ("workgroup_size", Compute) => modes.workgroup_size = workgroup_size(value)?,
            (_, Compute) => return None,
            ("inputs", _) => self.inputs = addresses(value)?,
            ("follows", TessControl | TessEval | Geometry | Fragment) => self.follows = flag?,
            ("interlock", Fragment) => modes.interlock = flag.map(|_| Some(Interlock::PixelOrdered))?,
            ("smooth", Fragment) => self.smooth = with_modes(value)?,
            ("no_perspective", Fragment) => self.no_perspective = with_modes(value)?,
            ("colours", Fragment) => self.colours = number(value)?,
            ("sample_mask", Fragment) => self.sample_mask = flag?,
            ("depth", Fragment) => self.depth = flag?,
            ("early_fragment_tests", Fragment) => modes.early_fragment_tests = flag?,
            ("per_sample", Fragment) => self.per_sample = Some(flag?),
            (_, Fragment) => return None,
            ("outputs", _) => self.outputs = addresses(value)?,
            ("patch_words", TessControl) => self.patch_words = below(256)?,
            ("output_vertices", TessControl) => modes.output_vertices = below(256)?,
            ("output_vertices", Geometry) => modes.output_vertices = below(4096)?.max(1),
            ("invocations", Geometry) => modes.invocations = below(256)?.max(1),
            ("output_topology", Geometry) => modes.output_topology = OutputTopology::from_name(value)?,
            ("tess_primitive", TessEval) => modes.tess_primitive = Some(TessPrimitive::from_name(value)?),
            ("tess_spacing", TessEval) => modes.tess_spacing = Some(TessSpacing::from_name(value)?),
            ("tess_clockwise", TessEval) => modes.tess_clockwise = Some(flag?),
            ("tess_point_mode", TessEval) => modes.tess_point_mode = flag?,
            ("separate_patches", TessEval) => self.separate_patches = flag?,
            ("pass_through", Geometry) => self.pass_through = flag?,
            ("pass_through_mask", Geometry) => self.pass_through_mask = Some(addresses(value)?),
            ("viewport_relative", Geometry) => modes.layer_viewport_relative = flag?,
            _ => return None,
        }
        Some(())
    }

    pub fn local_bytes(&self) -> u32 {
        self.local + self.local_high + self.call_stack / 32
    }

    pub fn header(&self) -> Result<Header, String> {
        let modes = &self.modes;
        let Some(words) = self.header_words() else {
            return Ok(Header::compute(modes.workgroup_size, self.shared, self.local_bytes()));
        };
        let mut header = Header::graphics(&words).map_err(|error| error.to_string())?;
        header.modes.early_fragment_tests = modes.early_fragment_tests;
        header.modes.tess_primitive = modes.tess_primitive;
        header.modes.tess_spacing = modes.tess_spacing;
        header.modes.tess_clockwise = modes.tess_clockwise;
        header.modes.tess_point_mode = modes.tess_point_mode;
        header.viewport_relative_layer = modes.layer_viewport_relative;
        header.per_sample = self.per_sample;
        header.pass_through_mask = self.pass_through_mask.as_ref().map(|addresses| {
            let mut mask = [0; 8];
            addresses.iter().for_each(|address| mask[*address as usize / 128] |= 1 << (address / 4 % 32));
            mask
        });
        Ok(header)
    }

    /// The shader program header of version 3, which a compute shader lacks.
    pub fn header_words(&self) -> Option<[u32; Header::WORDS]> {
        let modes = &self.modes;
        let (layout, shader_type) = match modes.stage {
            Stage::Vertex => (1, 1),
            Stage::TessControl => (1, 2),
            Stage::TessEval => (1, 3),
            Stage::Geometry => (1, 4),
            Stage::Fragment => (2, 5),
            Stage::Compute => return None,
        };
        let mut words = [0; Header::WORDS];
        words[0] = layout | 3 << 5 | shader_type << 10;
        words[1] = self.local | self.patch_words << 24;
        match modes.stage {
            Stage::TessControl => words[2] = modes.output_vertices << 24,
            Stage::Geometry => {
                words[0] |= 1 << 28 | u32::from(self.pass_through) << 24;
                words[2] = modes.invocations << 24;
                words[3] = [1, 6, 7][modes.output_topology as usize] << 24;
                words[4] = modes.output_vertices;
            }
            Stage::Fragment => {
                (words[18], words[19]) = (self.colours, u32::from(self.sample_mask) | u32::from(self.depth) << 1)
            }
            _ => {}
        }
        words[2] |= self.local_high;
        words[3] |= self.call_stack;
        let mut put = |bit: u32, value: u32| words[bit as usize / 32] |= value << (bit % 32);
        self.outputs.iter().for_each(|address| put(400 + address / 4, 1));
        for address in self.inputs.iter().chain(&self.smooth).chain(&self.no_perspective).copied() {
            let mode =
                if self.no_perspective.contains(&address) { 3 } else { 1 + u32::from(self.smooth.contains(&address)) };
            match (modes.stage, address) {
                (Stage::Fragment, 0x80..0x2a0) => put(192 + (address - 0x80) / 2, mode),
                (Stage::Fragment, 0x2a0..0x2c0) => {}
                (Stage::Fragment, 0x2c0..0x300) => put(464 + (address - 0x2c0) / 4, 1),
                (Stage::Fragment, 0x300..) => put(480 + (address - 0x300) / 2, mode),
                _ => put(160 + address / 4, 1),
            }
        }
        Some(words)
    }
}
