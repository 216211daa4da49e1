//! Everything that a host supplies to one draw or dispatch.

use super::pipeline::check_draw;
use super::{Assembly, Format, Image, Latitude, Reason, Stage, Stop};
use serde::{Deserialize, Serialize};

/// Resources are named by stage, variable label and array element, so no two stages or variables share one. The
/// elements of an array count up from 0 without gaps. Samplers need no entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Inputs {
    /// Varies all that is made up: a lone stage's inputs, and the attributes and texels that are not given.
    #[serde(skip_serializing_if = "is_zero")]
    pub seed: u32,
    /// The entry points to run, of SPIR-V modules that have several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entry_points: Vec<String>,
    /// The specialisation constants of SPIR-V modules that do not keep their defaults.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<ConstantInput>,
    /// From byte 0, for all stages.
    #[serde(skip_serializing_if = "Words::is_empty")]
    pub push_constants: Words,
    #[serde(skip_serializing_if = "is_usual")]
    pub draw: Draw,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<AttributeInput>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub buffers: Vec<BufferInput>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageInput>,
    /// For a run that is to allow all that a device may do. It is no part of a case's file.
    #[serde(skip)]
    pub latitude: Option<Latitude>,
    /// The host has `robustBufferAccess2`. A case's file says that in its profile.
    #[serde(skip)]
    pub has_robust_buffers: bool,
}

impl Inputs {
    /// Why no pipeline could run on this draw or these images.
    pub fn flaw(&self) -> Option<Stop> {
        let too_large = self.images.iter().find(|image| Image::new(image, 0).is_none());
        let too_large = too_large.map(|image| format!("the image `{}` is empty or too large", image.name));
        check_draw(&self.draw).err().or(too_large.map(|detail| Stop::new(Reason::BadInputs, detail)))
    }
}

/// The draw or dispatch. Files leave out the fields that have their default values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Draw {
    /// If given, stages are fed as a device feeds them, and `fragments` does not count. See docs/devices.md.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assembly: Option<Assembly>,
    /// How many lanes a vertex stage runs: 1 to 1,024, and 8 by default. The vertex index of lane n is
    /// `first_vertex + n`. Patches and primitives take the vertices in order, and wrap round.
    #[serde(skip_serializing_if = "is::<8>")]
    pub vertices: u32,
    /// The vertices of an input patch: 1 to 32, and 3 by default.
    #[serde(skip_serializing_if = "is::<3>")]
    pub patch_size: u32,
    /// How many lanes a fragment stage runs, rounded up to whole quads: 1 to 1,024, and 16 by default.
    #[serde(skip_serializing_if = "is::<16>")]
    pub fragments: u32,
    /// At most 1,024 in all, and one by default.
    #[serde(skip_serializing_if = "is_single")]
    pub workgroups: [u32; 3],
    /// 4, 8, 16, 32 or 64, and 8 by default.
    #[serde(skip_serializing_if = "is::<8>")]
    pub subgroup_size: u32,
    /// Also the base vertex.
    #[serde(skip_serializing_if = "is_zero")]
    pub first_vertex: u32,
    /// The base instance.
    #[serde(skip_serializing_if = "is_zero")]
    pub first_instance: u32,
    /// Which instance runs. The instance index is `first_instance + instance`.
    #[serde(skip_serializing_if = "is_zero")]
    pub instance: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub draw_index: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub view_index: u32,
}

impl Default for Draw {
    fn default() -> Self {
        Self {
            assembly: None,
            vertices: 8,
            patch_size: 3,
            fragments: 16,
            workgroups: [1; 3],
            subgroup_size: 8,
            first_vertex: 0,
            first_instance: 0,
            instance: 0,
            draw_index: 0,
            view_index: 0,
        }
    }
}

/// The value of a specialisation constant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConstantInput {
    /// Its `SpecId`.
    pub id: u32,
    /// Its bits: one word, or two with the low one first.
    pub words: Words,
}

impl ConstantInput {
    pub fn bits(&self) -> u64 {
        self.words.0.iter().take(2).rfold(0, |bits, &word| bits << 32 | u64::from(word))
    }
}

/// What the host's vertex buffers give at one location. Without a vertex stage, the first stage reads these as the
/// vertices of its primitives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttributeInput {
    pub location: u32,
    /// Four for each vertex, one for each component. A 16-bit scalar is the low half of its word, and a 64-bit one
    /// takes two, the low one first. Scalars past the end are made up.
    pub words: Words,
}

/// A uniform or storage buffer, or one that pointers lead to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BufferInput {
    pub stage: Stage,
    /// The variable's label. For SPIR-V, see [`crate::inputs`].
    pub name: String,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub element: u32,
    /// Its device address. With one it needs no binding, and its name may be any that no variable has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
    /// All of it: this gives its real size.
    pub words: Words,
}

/// A texture, storage image, texel buffer or input attachment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageInput {
    pub stage: Stage,
    /// The variable's label. For SPIR-V, see [`crate::inputs`].
    pub name: String,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub element: u32,
    /// Width, height and depth at level 0, with 1 for those that the image lacks.
    pub size: [u32; 3],
    /// As Vulkan counts them: six for each cube.
    #[serde(default = "one", skip_serializing_if = "is::<1>")]
    pub layers: u32,
    #[serde(default = "one", skip_serializing_if = "is::<1>")]
    pub levels: u32,
    #[serde(default = "one", skip_serializing_if = "is::<1>")]
    pub samples: u32,
    /// The variable's format, if it declares one. It only says which channels exist; all four do without one.
    pub format: Option<Format>,
    /// Four words for each texel, as the shader sees them. Samples vary fastest, then x, y, z, layers and levels.
    /// Those past the end are made up, so this may be empty.
    #[serde(default, skip_serializing_if = "Words::is_empty")]
    pub texels: Words,
}

impl ImageInput {
    /// At all its levels.
    pub fn texel_count(&self) -> u64 {
        let at_level = |level: u32| {
            let counts =
                self.size.map(|length| (length >> level).max(1)).into_iter().chain([self.layers, self.samples]);
            counts.map(u64::from).fold(1, u64::saturating_mul)
        };
        (0..self.levels.min(32)).map(at_level).fold(0, u64::saturating_add)
    }
}

/// In files, one string of hexadecimal words with white space between them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Words(pub Vec<u32>);

impl Words {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<u32> for Words {
    fn from_iter<I: IntoIterator<Item = u32>>(words: I) -> Self {
        Self(words.into_iter().collect())
    }
}

impl TryFrom<String> for Words {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.split_whitespace()
            .map(|word| u32::from_str_radix(word, 16).map_err(|_| format!("`{word}` is not a hexadecimal 32-bit word")))
            .collect()
    }
}

impl From<Words> for String {
    fn from(words: Words) -> Self {
        let line = |words: &[u32]| words.iter().map(|word| format!("{word:x}")).collect::<Vec<_>>().join(" ");
        words.0.chunks(12).map(line).collect::<Vec<_>>().join("\n")
    }
}

fn one() -> u32 {
    1
}

fn is<const DEFAULT: u32>(value: &u32) -> bool {
    *value == DEFAULT
}

fn is_zero(value: &u32) -> bool {
    *value == 0
}

fn is_usual(draw: &Draw) -> bool {
    *draw == Draw::default()
}

fn is_single(counts: &[u32; 3]) -> bool {
    *counts == [1; 3]
}
