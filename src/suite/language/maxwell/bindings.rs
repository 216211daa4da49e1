//! The inputs of a translation: what a program's directives give, under the names of the IR's variables.

use super::Program;
use super::assemble::GlobalBuffer;
use super::bound_images::{self, BoundImage};
use crate::case::blank_inputs;
use shadewright_recompiler::Profile;
use shadewright_recompiler::front::maxwell::{Resource, Resources};
use shadewright_recompiler::ir::{self, Var};
use shadewright_spirv::machine::{BufferInput, Inputs, Words};

/// Where the evaluator finds a stage's memory among the inputs.
#[derive(Default)]
pub(super) struct Bindings {
    /// In the order of [`Program::buffers`].
    pub buffers: Vec<String>,
    pub images: Vec<BoundImage>,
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
    let variables = supplier.variables;
    let images = bound_images::supply(inputs, program, (ir, &variables), profile);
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
}
