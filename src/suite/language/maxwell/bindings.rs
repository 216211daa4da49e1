//! The inputs of a translation: what a program's directives give, under the names of the IR's variables.

use super::Program;
use super::assemble::GlobalBuffer;
use crate::case::blank_inputs;
use shadewright_recompiler::Profile;
use shadewright_recompiler::front::maxwell::{BankPlace, Resource, Resources, TextureType};
use shadewright_recompiler::ir::{self, Dim, ImageOperand, ImageUse, Op, Var};
use shadewright_spirv::machine::{BufferInput, ImageInput, Inputs, Words};

/// Where the evaluator finds a stage's memory among the inputs.
#[derive(Default)]
pub(super) struct Bindings {
    /// In the order of [`Program::buffers`].
    pub buffers: Vec<String>,
    pub images: Vec<BoundImage>,
}

pub(super) struct BoundImage {
    pub place: BankPlace,
    pub ty: TextureType,
    pub is_storage: bool,
    /// `None` for a texture that is used with several samplers, which the model of filtering takes for several textures.
    pub name: Option<String>,
    pub gathers: Gathers,
}

/// How a translation gathers with an offset for each texel. Both ways are right, but the model of filtering is a hash
/// of the operands, and gives them different results.
#[derive(Clone, Copy)]
pub(super) enum Gathers {
    Whole,
    Apart,
    Mixed,
}

impl Gathers {
    fn of(ir: &ir::Program, var: Var) -> Self {
        let insts = ir.functions.items().iter().flat_map(|func| func.instructions().map(|value| func.inst(value)));
        let gathers = insts.filter(|inst| inst.op == Op::Gather).map(|inst| inst.image_access());
        let operands: Vec<_> = gathers.filter(|access| access.image == var).map(|access| access.operands).collect();
        match [ImageOperand::OffsetsX, ImageOperand::Offset]
            .map(|it| operands.iter().any(|set| set.position(it).is_some()))
        {
            [true, true] => Self::Mixed,
            [true, false] => Self::Whole,
            [false, _] => Self::Apart,
        }
    }
}

/// What a translation has missed is supplied too, so that it is compared.
pub(super) fn supply(
    inputs: &mut Inputs,
    program: &Program,
    ir: &ir::Program,
    resources: &Resources,
    profile: &Profile,
) -> Bindings {
    let mut supplier = Supplier { inputs, ir, variables: Vec::new() };
    for (name, resource) in resources.iter() {
        let variable = ir.variables.iter().find(|(_, variable)| variable.name.as_deref() == Some(name));
        supplier.variables.extend(variable.map(|(var, _)| (var, resource)));
    }
    supplier.banks(program);
    let buffers = program.buffers.iter().map(|buffer| supplier.buffer(buffer, profile)).collect();
    let mut images: Vec<BoundImage> = Vec::new();
    for (types, is_storage) in [(&program.binary.textures, false), (&program.binary.images, true)] {
        for &(place, ty) in types {
            if !images.iter().any(|image| (image.place, image.is_storage) == (place, is_storage)) {
                images.push(supplier.image(place, ty, is_storage));
            }
        }
    }
    blank_inputs::supply(inputs, ir);
    Bindings { buffers, images }
}

struct Supplier<'a> {
    inputs: &'a mut Inputs,
    ir: &'a ir::Program,
    variables: Vec<(Var, Resource)>,
}

impl Supplier<'_> {
    fn add_buffer(&mut self, name: String, words: Vec<u32>) {
        self.inputs.buffers.push(BufferInput {
            stage: self.ir.stage,
            name,
            element: 0,
            address: None,
            words: Words(words),
        });
    }

    fn banks(&mut self, program: &Program) {
        for (var, resource) in self.variables.clone() {
            if let Resource::Bank(bank) = resource {
                let mut words = program.banks.get(&bank).cloned().unwrap_or_default();
                words.resize(self.ir.variables[var].kind.extent().next_multiple_of(16) as usize / 4, 0);
                self.add_buffer(self.ir.variables.label(var), words);
            }
        }
    }

    /// The host binds it from an aligned address, and so with some words before it that are not the program's.
    fn buffer(&mut self, buffer: &GlobalBuffer, profile: &Profile) -> String {
        let (place, slack) = (buffer.place, buffer.low % profile.storage_buffer_alignment.max(1));
        let words = [&vec![0xbad0_bad0; slack as usize / 4], &buffer.words[..]].concat();
        let declared = self.variables.iter().find(|(_, resource)| *resource == Resource::StorageBuffer(place));
        let name = declared.map_or_else(|| format!("unbound_{:x}", place.offset), |it| self.ir.variables.label(it.0));
        self.add_buffer(name.clone(), words);
        name
    }

    /// The evaluator uses the variable that has the handle's own type. A query sees a storage image as a texture.
    fn image(&mut self, place: BankPlace, ty: TextureType, is_storage: bool) -> BoundImage {
        let mut own = Vec::new();
        for (var, resource) in self.variables.clone() {
            let is_named = match resource {
                Resource::Texture { handle, .. } => handle == place,
                _ => is_storage && resource == Resource::Image(place),
            };
            let Some(image) = self.ir.variables[var].kind.image().filter(|_| is_named) else { continue };
            let format = if let ImageUse::Storage { format, .. } = image.usage { format } else { None };
            self.add_image(self.ir.variables.label(var), TextureType { format, ..ty }, is_storage);
            let has_type = (image.dim, image.arrayed, image.multisampled, image.texel_kind)
                == (ty.dim, ty.arrayed, ty.multisampled, ty.texel_kind);
            if has_type && image.is_storage() == is_storage && (!is_storage || format == ty.format) {
                own.push((var, resource));
            }
        }
        let (name, gathers) = match own.first() {
            Some(&(var, _)) => (self.ir.variables.label(var), Gathers::of(self.ir, var)),
            None => {
                (format!("unbound_{}_{:x}", if is_storage { "image" } else { "texture" }, place.offset), Gathers::Mixed)
            }
        };
        self.add_image(name.clone(), ty, is_storage);
        let name = own.iter().all(|(_, resource)| *resource == own[0].1).then_some(name);
        BoundImage { place, ty, is_storage, name, gathers }
    }

    /// No two sides are alike but a cube's, so that a swap shows.
    fn add_image(&mut self, name: String, ty: TextureType, is_storage: bool) {
        let stage = self.ir.stage;
        if self.inputs.images.iter().any(|image| image.stage == stage && image.name == name) {
            return;
        }
        let (size, faces) = match ty.dim {
            Dim::D1 | Dim::Buffer => ([5, 1, 1], 1),
            Dim::D2 => ([5, 4, 1], 1),
            Dim::D3 => ([3, 5, 4], 1),
            Dim::Cube => ([4, 4, 1], 6),
        };
        self.inputs.images.push(ImageInput {
            stage,
            name,
            element: 0,
            size,
            layers: faces * if ty.arrayed { 2 } else { 1 },
            levels: if is_storage || ty.multisampled || ty.dim == Dim::Buffer { 1 } else { 3 },
            samples: if ty.multisampled { 4 } else { 1 },
            format: ty.format.filter(|_| is_storage),
            texels: Words::default(),
        });
    }
}
