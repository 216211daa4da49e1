//! The constants, buffers and images of a stage, which are made up from the case's seed.
//!
//! The evaluators get constants by the guest's own names. A translation gets them where it says that it wants them, so
//! a wrong list of resources shows as wrong values.

use super::float::{OPEN, Vector};
use shadewright_recompiler::front::arb::State;
use shadewright_recompiler::front::assembly::{Resource, Translation};
use shadewright_recompiler::ir::{Dim, Image, ImageUse, Scalar, Stage, VariableKind};
use shadewright_spirv::dice::Dice;
use shadewright_spirv::machine::{BufferInput, Cell, ImageInput, Inputs, Reason, Resources, Stop, Words};

/// An evaluator passes the varyings whose locations the recompiler chooses from this one on. They are not compared
/// themselves, but what the next stage makes of them is.
pub const PRIVATE_LOCATIONS: u32 = 1 << 16;

/// Of a storage buffer.
const BUFFER_WORDS: u32 = 768;
/// An ARB program's bank for OpenGL's state.
const STATE_BANK: u32 = 2;

pub struct Bindings {
    stage: Stage,
    seed: u32,
    /// Nothing feeds the stage, so its inputs are made up from their locations.
    pub(crate) is_first: bool,
    /// The constants of ARB programs are all floats.
    has_only_floats: bool,
    /// With the labels of their variables.
    labels: Vec<(Resource, String)>,
}

impl Bindings {
    /// Adds all that a translation needs to `inputs`.
    pub(super) fn supply(
        inputs: &mut Inputs,
        translation: &Translation,
        is_first: bool,
        has_only_floats: bool,
    ) -> Self {
        let (stage, variables) = (translation.program.stage, &translation.program.variables);
        let mut bindings = Self { stage, seed: inputs.seed, is_first, has_only_floats, labels: Vec::new() };
        for (name, resource) in translation.resources.iter() {
            let found = variables.iter().find(|(_, variable)| variable.name.as_deref() == Some(name));
            let Some((var, variable)) = found else { continue };
            let name = variables.label(var);
            bindings.labels.push((resource, name.clone()));
            let words = match (resource, &variable.kind) {
                (_, VariableKind::Image(image)) => {
                    inputs.images.push(made_up_image(*image, stage, name));
                    continue;
                }
                (Resource::Bank(bank), kind) => {
                    bindings.bank(bank, kind.extent().div_ceil(16), translation.resources.state())
                }
                (Resource::Buffer(slot), _) => bindings.dice(&[1, slot.into()]).words(BUFFER_WORDS, Some(Scalar::I32)),
                (_, kind) => bindings.dice(&[2]).words(kind.extent().div_ceil(4).max(16), Some(Scalar::I32)),
            };
            inputs.buffers.push(BufferInput { stage, name, element: 0, address: None, words });
        }
        bindings
    }

    fn dice(&self, key: &[u64]) -> Dice {
        Dice::keyed(&[&[self.seed.into(), self.stage as u64], key].concat())
    }

    fn bank(&self, bank: u32, rows: u32, state: &[State]) -> Words {
        let row = |row: u32| match (self.has_only_floats, bank) {
            (true, STATE_BANK) => state.get(row as usize).map_or([OPEN; 4], |&state| self.state(state)),
            _ => self.constant(bank, row),
        };
        (0..rows).flat_map(row).map(|cell| cell.bits() as u32).collect()
    }

    /// TGSI's banks hold floats, integers, doubles and 64-bit integers in turn.
    pub(crate) fn constant(&self, bank: u32, row: u32) -> Vector {
        let scalars = [Scalar::F32, Scalar::I32, Scalar::F64, Scalar::I64];
        let scalar = if self.has_only_floats { Scalar::F32 } else { scalars[bank as usize % 4] };
        let (mut dice, mut bits) = (self.dice(&[0, bank.into(), row.into()]), 0u128);
        for shift in (0..128).step_by(scalar.bits() as usize) {
            let number = if scalar.is_float() && dice.chance(75) { dice.moderate(scalar) } else { dice.number(scalar) };
            bits |= u128::from(number) << shift;
        }
        std::array::from_fn(|channel| Cell::word((bits >> (32 * channel)) as u32))
    }

    pub(crate) fn state(&self, state: State) -> Vector {
        let mut dice = self.dice(&state.to_string().bytes().map(u64::from).collect::<Vec<_>>());
        match state {
            // The density, the start, the end, and the reciprocal of the distance between those.
            State::FogParams => [dice.pick(&[0.25, 0.5, 1.5]), -2.0, 6.0, 0.125].map(Cell::float),
            State::FramebufferHeight => [0.0, 48.0, 0.0, 0.0].map(Cell::float),
            _ => [(); 4].map(|()| Cell::known(dice.moderate(Scalar::F32))),
        }
    }

    /// The index of a buffer or an image among those of a run.
    pub(crate) fn find(&self, resources: &Resources, resource: Resource) -> Result<usize, Stop> {
        let label = self.labels.iter().find(|(listed, _)| *listed == resource).map(|(_, label)| label);
        let index = label.and_then(|label| {
            resources.find_buffers(self.stage, label).chain(resources.find_images(self.stage, label)).next()
        });
        index.ok_or_else(|| Stop::new(Reason::BadInputs, format!("the translation does not list {resource:?}")))
    }
}

/// Its sides differ, so that mixing them up shows, and are powers of two, so that dividing by them is exact.
fn made_up_image(image: Image, stage: Stage, name: String) -> ImageInput {
    let (size, faces) = match image.dim {
        Dim::D1 | Dim::Buffer => ([16, 1, 1], 1),
        Dim::D2 => ([16, 4, 1], 1),
        Dim::D3 => ([16, 4, 2], 1),
        Dim::Cube => ([16, 16, 1], 6),
    };
    ImageInput {
        stage,
        name,
        element: 0,
        size,
        layers: faces * if image.arrayed { 2 } else { 1 },
        levels: if image.has_levels() { 3 } else { 1 },
        samples: if image.multisampled { 4 } else { 1 },
        format: if let ImageUse::Storage { format, .. } = image.usage { format } else { None },
        texels: Words::default(),
    }
}
