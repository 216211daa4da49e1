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

use crate::dice::{Dice, Records};
use crate::machine::Inputs;
use memory::Place;
use module::{Function, Module};
use shadewright_vocabulary::Stage;
use types::Layout;

/// What the modules are for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Without one, any stage.
    pub stage: Option<Stage>,
    /// The host has `scalarBlockLayout`. Without it, buffers keep to the standard layouts.
    pub scalar_block_layout: bool,
    /// What the device that is to run them has.
    pub device: Option<Device>,
}

#[derive(Clone, Copy, Debug)]
pub struct Device {
    /// The newest minor version of SPIR-V.
    pub minor: u32,
    pub subgroup_size: u32,
    pub has_geometry: bool,
    pub has_tessellation: bool,
    pub has_trinary_min_max: bool,
    /// Bit `scalar as u32` is set for each that it cannot both compute with and keep in memory.
    pub lacking_scalars: u32,
}

/// A module, and inputs on which it is defined.
pub struct Generated {
    /// The minor version of SPIR-V.
    pub minor: u8,
    pub assembly: String,
    pub inputs: Inputs,
}

/// Takes a record for the module as a whole, and one for each statement.
pub fn generate(records: &mut Records<'_>, options: Options) -> Generated {
    use Stage::*;
    let mut dice = records.roll();
    let (geometry, tessellation) =
        options.device.map_or((1, 1), |it| (it.has_geometry.into(), it.has_tessellation.into()));
    let stages = [
        (12, Compute),
        (2, Vertex),
        (3, Fragment),
        (geometry, Geometry),
        (tessellation, TessControl),
        (tessellation, TessEval),
    ];
    let stage = options.stage.unwrap_or(dice.weighted(&stages));
    let scalar_share = if options.scalar_block_layout { 4 } else { 0 };
    let layout = dice.weighted(&[(scalar_share, Layout::Scalar), (1, Layout::Std140), (2, Layout::Std430)]);
    let statements = records.remaining().min(dice.range(4..=10) as usize);

    let mut generator = Generator::new(dice, stage, layout, options.device);
    for _ in 0..statements {
        generator.dice = records.roll();
        generator.statement();
    }
    generator.finish()
}

struct Generator {
    dice: Dice,
    stage: Stage,
    layout: Layout,
    device: Option<Device>,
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
    fn new(mut dice: Dice, stage: Stage, layout: Layout, device: Option<Device>) -> Self {
        let mut inputs = Inputs { seed: dice.bits() as u32, ..Inputs::default() };
        // Only a wide subgroup has more than one word of ballot.
        let (lanes, subgroup_size) = dice.weighted(&[(5, (4, 4)), (4, (8, 4)), (5, (8, 8)), (1, (40, 64))]);
        let subgroup_size = device.map_or(subgroup_size, |device| device.subgroup_size.clamp(4, 64));
        (inputs.draw.vertices, inputs.draw.fragments, inputs.draw.subgroup_size) = (lanes.min(8), 8, subgroup_size);
        let module = Module::new(dice.range(3..=device.map_or(6, |device| device.minor.max(3))));
        let (function, globals) = Default::default();
        let mut generator =
            Self { dice, stage, layout, device, module, function, globals, inputs, lanes, locations: [0; 2], depth: 0 };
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

    fn finish(mut self) -> Generated {
        if self.stage == Stage::Geometry {
            self.effect("EmitVertex");
        }
        if self.stage == Stage::TessControl && self.device.is_some() {
            self.set_levels();
        }
        self.effect("Return");
        let (void, signature) = (self.module.void(), self.module.signature("%void", &[]));
        self.module.add_function(&format!("%main = OpFunction {void} None {signature}\n"), &self.function);
        let assembly = self.module.text(interface::model(self.stage));
        Generated { minor: self.module.minor as u8, assembly, inputs: self.inputs }
    }
}
