//! Makes modules from bytes, as assembly text. Any bytes give a valid one that ends and has no undefined behaviour.
//!
//! Each result goes to a buffer or an output of its own, and each operand comes from one or from a constant, so that a
//! statement can be dropped with all that it declares.

mod aggregates;
mod annotate;
mod builtins;
mod constants;
mod copies;
mod expression;
mod flow;
mod images;
mod interface;
mod lanes;
mod memory;
mod mix;
mod module;
mod operations;
mod pointers;
mod precision;
mod ratios;
mod routine;
mod sharing;
mod types;
mod values;

use crate::dice::{Dice, Records};
use crate::machine::Inputs;
use annotate::Annotations;
use expression::{Leaves, Operands};
use memory::Place;
use mix::{Menu, Mix};
use module::{Function, Module};
use ratios::weights;
use routine::Callee;
use shadewright_vocabulary::{Scalar, Stage};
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
    /// Bit `optional as u32` is set for each that no module is to have.
    pub without: u32,
}

/// What not every host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optional {
    VulkanMemoryModel,
    FloatModes,
    InputOutput16,
    Terminate,
    Demote,
    DeviceAddresses,
    VariablePointers,
    DotProducts,
    StencilExport,
    SparseResidency,
    WideTexels,
    /// Outside gathers, which every host with `ImageGatherExtended` has them for.
    VariableOffsets,
    ComputeDerivatives,
    NonSemanticInfo,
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
    let statements = if dice.chance(ratios::SMALL_MODULE) { 1..=2 } else { 3..=8 };
    let statements = records.remaining().min(dice.range(statements) as usize);

    let mut generator = Generator::new(dice, stage, layout, options);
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
    without: u32,
    /// Without it, 8- and 16-bit numbers are only loaded, stored and converted.
    has_narrow_arithmetic: bool,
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
    mix: Mix,
    annotations: Annotations,
    /// The module keeps NaNs, infinities and signed zeros of 32 bits.
    is_strict: bool,
    leaves: Leaves,
    operands: Vec<Operands>,
    callees: Vec<Callee>,
    /// How many more the routine in hand may take.
    steps_left: u32,
}

impl Generator {
    fn new(mut dice: Dice, stage: Stage, layout: Layout, Options { device, without, .. }: Options) -> Self {
        let mut inputs = Inputs { seed: dice.bits() as u32, ..Inputs::default() };
        // Only a wide subgroup has more than one word of ballot.
        let (lanes, subgroup_size) = dice.weighted(&[(5, (4, 4)), (4, (8, 4)), (5, (8, 8)), (1, (40, 64))]);
        let subgroup_size = device.map_or(subgroup_size, |device| device.subgroup_size.clamp(4, 64));
        (inputs.draw.vertices, inputs.draw.fragments, inputs.draw.subgroup_size) = (lanes.min(8), 8, subgroup_size);
        let module = Module::new(dice.range(3..=device.map_or(6, |device| device.minor.max(3))));
        let (function, globals) = Default::default();
        let has_narrow_arithmetic = stage == Stage::Compute && !dice.chance(ratios::NARROW_STORAGE_ONLY);
        let mix = Mix::new(&mut dice);
        let mut generator = Self {
            dice,
            stage,
            layout,
            device,
            without,
            has_narrow_arithmetic,
            module,
            function,
            globals,
            inputs,
            lanes,
            locations: [0; 2],
            depth: 0,
            mix,
            annotations: Annotations::default(),
            is_strict: false,
            leaves: Leaves::Anything,
            operands: Vec::new(),
            callees: Vec::new(),
            steps_left: 0,
        };
        generator.declare_stage();
        if generator.dice.chance(ratios::VULKAN_MEMORY_MODEL) && generator.has(Optional::VulkanMemoryModel) {
            generator.module.use_vulkan_memory_model();
        }
        generator.declare_float_mode();
        generator.choose_annotations();
        generator.begin_function();
        if stage < Stage::Fragment && generator.dice.chance(ratios::PER_VERTEX_BLOCK) {
            generator.write_position();
        }
        generator
    }

    fn has(&self, optional: Optional) -> bool {
        self.without >> optional as u32 & 1 == 0
    }

    fn is_compute(&self) -> bool {
        self.stage == Stage::Compute
    }

    fn lacks(&self, scalar: Scalar) -> bool {
        self.device.is_some_and(|device| device.lacking_scalars >> scalar as u32 & 1 == 1)
    }

    fn statement(&mut self) {
        let (is_compute, is_fragment) = (self.stage == Stage::Compute, self.stage == Stage::Fragment);
        let (is_converged, may_nest, has_images) = (self.depth == 0, self.depth < 2, is_compute || is_fragment);
        let has_quads = is_fragment || is_compute && self.has(Optional::ComputeDerivatives);
        let may_export = is_fragment && self.has(Optional::StencilExport) && !self.module.requires("StencilExportEXT");
        let statements = [
            (weights::EXTENDED, true, Self::extended as fn(&mut Self)),
            (weights::ROUTINE, is_converged, Self::routine),
            (weights::FORMULAS, true, Self::formulas),
            (weights::SPECIAL_COMPARISONS, self.is_strict, Self::special_comparisons),
            (weights::SPECIALISED_FORMULAS, true, Self::specialised_formulas),
            (weights::FOLDABLE, true, Self::foldable),
            (weights::AGGREGATE_COPY, true, Self::aggregate_copy),
            (weights::LINKED_LIST, self.has(Optional::DeviceAddresses), Self::linked_list),
            (weights::LINEAR_ALGEBRA, true, Self::linear_algebra),
            (weights::CORE, true, Self::core),
            (weights::DOT_PRODUCT, self.has(Optional::DotProducts), Self::dot_product),
            (weights::PRECISION, true, Self::precision),
            (weights::NARROW, is_compute || is_converged, Self::narrow),
            (weights::COMPOSITE, true, Self::composite),
            (weights::ACCESS, true, Self::access),
            (weights::ALIASES, true, Self::aliases),
            (weights::COHERENT, true, Self::coherent),
            (weights::TABLE, true, Self::table),
            (weights::LARGE_AGGREGATE, true, Self::large_aggregate),
            (weights::SPECIALISED_ARRAY, true, Self::specialised_array),
            (weights::DEVICE_ADDRESS, self.has(Optional::DeviceAddresses), Self::device_address),
            (weights::VARIABLE_POINTER, self.has(Optional::VariablePointers), Self::variable_pointer),
            (weights::CALL, may_nest, Self::call),
            (weights::CONSTRUCT, may_nest, Self::construct),
            (weights::DEAD_LOOP, true, Self::dead_loop),
            (weights::ATOMIC, true, Self::atomic),
            (weights::BARRIER, is_converged, Self::barrier),
            (weights::SUBGROUP, is_converged, Self::subgroup),
            (weights::QUAD, has_quads && is_converged, Self::quad),
            (weights::IMAGE, has_images, Self::image),
            (weights::VARIABLE_OFFSET, has_images, Self::variable_offset),
            (weights::SPARSE, has_images && self.has(Optional::SparseResidency), Self::sparse),
            (weights::STORAGE_IMAGE, true, Self::storage_image),
            (weights::PASS_ON, is_converged, Self::pass_on),
            (weights::STENCIL, may_export && is_converged, Self::stencil),
        ];
        let weighted = statements.map(|((in_compute, elsewhere), applies, statement)| {
            (if is_compute { in_compute } else { elsewhere }, applies, statement)
        });
        // Its expressions are no part of a routine that it stands in.
        let routine = std::mem::take(&mut self.function.scope);
        self.choose(Menu::Statements, &weighted)(self);
        self.function.scope = routine;
    }

    fn finish(mut self) -> Generated {
        if self.stage == Stage::Fragment && self.dice.chance(ratios::TERMINATION) {
            self.termination();
        }
        if self.stage == Stage::Geometry {
            self.effect("EmitVertex");
        }
        if self.stage == Stage::TessControl && self.device.is_some() {
            self.set_levels();
        }
        self.effect("Return");
        let void = self.module.void();
        self.end_function(Function::default(), "%main", &void, "None", &[]);
        if self.dice.chance(ratios::MAIN_FIRST) {
            self.module.functions.reverse();
        }
        self.annotate_module();
        let assembly = self.module.text(interface::model(self.stage));
        Generated { minor: self.module.minor as u8, assembly, inputs: self.inputs }
    }
}
