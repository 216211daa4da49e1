//! Makes modules from bytes, as assembly text. Any bytes give a valid one that ends and has no undefined behaviour.
//!
//! Each result goes to a buffer or an output of its own, and each operand comes from one or from a constant, so that a
//! statement can be dropped with all that it declares.

mod constants;
mod flow;
mod images;
mod interface;
mod lanes;
mod memory;
mod module;
mod operations;
mod types;
mod values;

use crate::ir::Stage;
use crate::suite::case::Case;
use crate::suite::exec::Inputs;
use crate::suite::generator::dice::{Dice, Script};
use crate::suite::generator::{BYTES, Options, host};
use crate::target::{Feature, Features, SpirvVersion};
use crate::{Optimisation, Profile};
use arbitrary::Unstructured;
use memory::Place;
use module::{Function, Module};

/// Makes a case from up to [`BYTES`] bytes. Of the options, only the stage and the profile count.
pub fn generate(bytes: &mut Unstructured<'_>, options: &Options) -> Case {
    use Stage::*;
    let mut script = Script::new(bytes.bytes(bytes.len().min(BYTES)).unwrap_or_default());
    let mut dice = script.roll();
    let stages = [(12, Compute), (2, Vertex), (3, Fragment), (1, Geometry), (1, TessControl), (1, TessEval)];
    let stage = options.stage.unwrap_or(dice.weighted(&stages));
    let profile = options.profile.unwrap_or_else(|| profile(&mut dice));
    let optimisation = if dice.chance(20) { Optimisation::AsWritten } else { Optimisation::Full };
    let statements = script.remaining().min(dice.range(4..=10) as usize);

    let mut generator = Generator::new(dice, stage);
    for _ in 0..statements {
        generator.dice = script.roll();
        generator.statement();
    }
    let (text, inputs) = generator.finish();
    let case = Case { profile, optimisation, inputs, guest: Some(text), ..Case::default() };
    let translated = super::translate(&case).ok();
    case.with_translation(translated)
}

/// It has all that cannot be lowered.
fn profile(dice: &mut Dice) -> Profile {
    let lacking = Feature::ALL.iter().copied().filter(|&feature| host::is_lowered(feature) && dice.chance(30));
    Profile {
        features: lacking.fold(Features::ALL, Features::without),
        spirv_version: dice.pick(&[SpirvVersion::V1_3, SpirvVersion::V1_5, SpirvVersion::V1_6]),
        lower_ubo_vec4: dice.chance(30),
        per_vertex_block: dice.chance(50),
        ..Profile::default()
    }
}

struct Generator {
    dice: Dice,
    stage: Stage,
    module: Module,
    function: Function,
    /// What any function can name.
    globals: Vec<Place>,
    inputs: Inputs,
    /// How many invocations run, if each has its own element of a buffer.
    lanes: u32,
    /// The next free location of the inputs and of the outputs.
    locations: [u32; 2],
    /// How many calls and constructs are around the statement in hand.
    depth: u32,
}

impl Generator {
    fn new(mut dice: Dice, stage: Stage) -> Self {
        let mut inputs = Inputs { seed: dice.bits() as u32, ..Inputs::default() };
        // Only a wide subgroup has more than one word of ballot.
        let (lanes, subgroup_size) = dice.weighted(&[(5, (4, 4)), (4, (8, 4)), (5, (8, 8)), (1, (40, 64))]);
        (inputs.draw.vertices, inputs.draw.fragments, inputs.draw.subgroup_size) = (lanes.min(8), 8, subgroup_size);
        let module = Module::new(dice.range(3..=6));
        let (function, globals) = Default::default();
        let mut generator = Self { dice, stage, module, function, globals, inputs, lanes, locations: [0; 2], depth: 0 };
        generator.declare_stage();
        generator.begin_function();
        generator
    }

    fn statement(&mut self) {
        let (is_compute, is_fragment) = (self.stage == Stage::Compute, self.stage == Stage::Fragment);
        let (is_converged, may_nest) = (self.depth == 0, self.depth < 2);
        let weight = |applies: bool, weight: u32| if applies { weight } else { 0 };
        let statements = [
            (weight(is_compute, 9) + 1, Self::extended as fn(&mut Self)),
            (weight(is_compute, 4), Self::linear_algebra),
            (weight(is_compute, 4), Self::core),
            (3, Self::composite),
            (8, Self::access),
            (weight(may_nest, 2), Self::call),
            (weight(may_nest, 2), Self::construct),
            (weight(is_compute, 2), Self::atomic),
            (weight(is_compute && is_converged, 7), Self::subgroup),
            (weight(is_compute || is_fragment, 2), Self::image),
            (weight(is_fragment && is_converged, 2), Self::quad),
            (weight(!is_compute && is_converged, 8), Self::pass_on),
        ];
        self.dice.weighted(&statements)(self);
    }

    fn finish(mut self) -> (String, Inputs) {
        if self.stage == Stage::Geometry {
            self.effect("EmitVertex");
        }
        self.effect("Return");
        let (void, signature) = (self.module.void(), self.module.signature("%void", &[]));
        self.module.add_function(&format!("%main = OpFunction {void} None {signature}\n"), &self.function);
        (self.module.text(interface::model(self.stage)), self.inputs)
    }
}
