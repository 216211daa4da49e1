//! What a shader's author calls each buffer byte, image and port of a run.

use crate::inputs::needs::{Contents, Needs, Resource, StageNeeds};
use crate::machine::{Buffer, Inputs, Port, ResourceKey, Resources, Stage};
use crate::module::{Field, Layout, Number, Varying};
use crate::pipeline::Pipeline;
use spirv::Word;
use std::collections::BTreeMap;

/// One scalar, such as `ubo.lights[2].colour.y`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    pub name: String,
    /// [`Number::show`] spells its values.
    pub number: Number,
}

impl Named {
    fn lane(vector: String, number: Number, lane: usize, lanes: usize) -> Self {
        let name = match ["x", "y", "z", "w"].get(lane) {
            _ if lanes == 1 => vector,
            Some(letter) => format!("{vector}.{letter}"),
            None => format!("{vector}[{lane}]"),
        };
        Self { name, number }
    }
}

/// The default knows no names, as for a program that is not SPIR-V.
#[derive(Default)]
pub struct Names {
    needs: Needs,
    /// For each buffer that a pointer in the inputs leads to the start of, that pointer's name, stage and type.
    pointees: BTreeMap<ResourceKey, (String, Stage, Word)>,
}

impl Names {
    /// For runs of the pipeline on these inputs.
    pub fn new(pipeline: &Pipeline<'_>, inputs: &Inputs) -> Self {
        let mut names = Self { needs: Needs::of(pipeline), pointees: BTreeMap::new() };
        if inputs.buffers.iter().any(|buffer| buffer.address.is_some())
            && let Ok(resources) = Resources::new(inputs)
        {
            names.follow_pointers(&resources);
        }
        names
    }

    fn follow_pointers(&mut self, resources: &Resources) {
        let mut found = Vec::new();
        for stage in &self.needs.stages {
            for layout in &stage.push_constants {
                found.extend(pointers(stage, layout, "", &resources.push_constants, resources));
            }
        }
        let mut pending: Vec<_> = (0..resources.buffers.len()).collect();
        loop {
            for (index, pointer) in found.drain(..) {
                let key = &resources.buffer_keys[index];
                if self.layout(key).is_none() {
                    self.pointees.insert(key.clone(), pointer);
                    pending.push(index);
                }
            }
            let Some(index) = pending.pop() else { return };
            let key = &resources.buffer_keys[index];
            if let Some((stage, layout)) = self.needs.stage(key.stage).zip(self.layout(key)) {
                found = pointers(stage, layout, &self.resource(key), &resources.buffers[index], resources);
            }
        }
    }

    fn declared(&self, key: &ResourceKey, is_buffer: bool) -> Option<(&StageNeeds, &Resource)> {
        let stage = self.needs.stage(key.stage)?;
        Some((stage, stage.resource(*stage.directory.bindings_of(&key.name).first()?, is_buffer)?))
    }

    /// A buffer's or an image's variable or block, with its element if it is an array.
    pub fn resource(&self, key: &ResourceKey) -> String {
        let (name, is_array) = match self.declared(key, true).or_else(|| self.declared(key, false)) {
            Some((stage, resource)) => (stage.directory.title(resource.binding), resource.is_array),
            None => (self.pointees.get(key).map_or(&key.name, |(name, ..)| name).clone(), key.element != 0),
        };
        if is_array { format!("{name}[{}]", key.element) } else { name }
    }

    pub fn layout(&self, buffer: &ResourceKey) -> Option<&Layout> {
        if let Some((_, Resource { contents: Contents::Buffer { layouts, .. }, .. })) = self.declared(buffer, true) {
            return layouts.first();
        }
        let (_, stage, ty) = self.pointees.get(buffer)?;
        self.needs.stage(*stage)?.pointees.get(ty)
    }

    /// Those of the blocks that the stages have, which may overlap.
    pub fn push_constants(&self) -> impl Iterator<Item = &Layout> {
        self.needs.stages.iter().flat_map(|stage| &stage.push_constants)
    }

    /// The scalar that holds a byte of a buffer, and where that scalar starts. `None` for padding.
    pub fn buffer_byte(&self, buffer: &ResourceKey, byte: u64) -> Option<(Named, u64)> {
        let mut found = None;
        self.layout(buffer)?.visit(byte.saturating_add(1), &mut |field| {
            let size = u64::from(field.number.scalar.bits().div_ceil(8));
            let holds = |&lane: &u32| byte.checked_sub(field.lane_offset(lane)).is_some_and(|within| within < size);
            if let Some(lane) = (0..field.lanes).find(holds) {
                let vector = field.name(&self.resource(buffer));
                let named = Named::lane(vector, field.number, lane as usize, field.lanes as usize);
                found = Some((named, field.lane_offset(lane)));
            }
        });
        found
    }

    /// The type of an image's channels.
    pub fn texel(&self, image: &ResourceKey) -> Option<Number> {
        match &self.declared(image, false)?.1.contents {
            Contents::Image(declared) => Some(declared.texel),
            Contents::Buffer { .. } => None,
        }
    }

    /// A stage's inputs and outputs.
    pub fn varyings(&self, stage: Stage) -> &[Varying] {
        self.needs.stage(stage).map_or(&[], |needs| &needs.varyings)
    }

    pub fn output(&self, stage: Stage, port: Port) -> Option<Named> {
        self.varyings(stage).iter().filter(|varying| varying.is_output).find_map(|output| {
            let lane = output.ports.iter().position(|&own| own == port)?;
            Some(Named::lane(output.name.clone(), output.number, lane, output.ports.len()))
        })
    }
}

/// The pointers in `memory` that lead to the start of a buffer, each with that buffer's index.
fn pointers(
    stage: &StageNeeds,
    layout: &Layout,
    root: &str,
    memory: &Buffer,
    resources: &Resources,
) -> Vec<(usize, (String, Stage, Word))> {
    let pointer = |field: &Field<'_>| {
        let ty = stage.roles.pointer_type(field)?;
        let (index, offset) = resources.buffer_at(stage.stage, memory.load(field.offset, 64)?.bits())?;
        (offset == 0).then(|| (index, (field.name(root), stage.stage, ty)))
    };
    let mut found = Vec::new();
    layout.visit(memory.size().into(), &mut |field| found.extend(pointer(&field)));
    found
}
