//! The state of a run as named vectors.

use serde::Serialize;
use shadewright_spirv::machine::{
    Buffer, Cell, Emission, Image, Inputs, Port, ResourceKey, Resources, Stage, StageOutcome, State, TexelAddress,
    TexelKind, Varyings, vertex_attribute,
};
use shadewright_spirv::module::{Layout, Number, Varying};
use shadewright_spirv::names::Names;
use shadewright_vocabulary::Scalar;
use std::fmt;

/// A scalar or a vector.
#[derive(Clone, Debug, Serialize)]
pub struct Value {
    /// Push constants belong to no one stage.
    pub stage: Option<Stage>,
    /// Such as `buffer`, `vertex 3` or `fragment 0`.
    pub place: String,
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub lanes: Vec<Lane>,
}

/// A scalar, whose type may be unknown. In JSON it is a number or a truth value where it can be, and otherwise text.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    number: Option<Number>,
    cell: Cell,
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.number.map_or_else(|| self.cell.to_string(), |number| number.show(self.cell)))
    }
}

impl Serialize for Lane {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (text, bits) = (self.to_string(), self.cell.bits());
        match self.number {
            _ if !self.cell.is_known() => serializer.serialize_str(&text),
            Some(Number { scalar: Scalar::Bool, .. }) => serializer.serialize_bool(bits != 0),
            // Through the text, since widening would add digits that the float does not have.
            Some(Number { scalar, .. }) if scalar.is_float() => match text.parse::<f64>() {
                Ok(value) if value.is_finite() => serializer.serialize_f64(value),
                _ => serializer.serialize_str(&text),
            },
            Some(Number { scalar, signed: true }) => serializer.serialize_i64(scalar.signed(bits)),
            _ => serializer.serialize_u64(bits),
        }
    }
}

pub(super) struct Lister<'a> {
    pub names: &'a Names,
    pub varyings: &'a [(Stage, Varying)],
    pub values: Vec<Value>,
}

impl Lister<'_> {
    fn add(&mut self, stage: Option<Stage>, place: &str, name: String, number: Number, cells: &[Cell]) {
        let lanes = cells.iter().map(|&cell| Lane { number: Some(number), cell }).collect();
        self.values.push(Value {
            stage,
            place: place.to_owned(),
            name,
            ty: number.type_name(cells.len() as u32),
            lanes,
        });
    }

    fn add_bits(&mut self, stage: Option<Stage>, place: &str, name: String, width: u32, cells: &[Cell]) {
        let ty = if cells.len() == 1 { format!("b{width}") } else { format!("b{width}x{}", cells.len()) };
        let lanes = cells.iter().map(|&cell| Lane { number: None, cell }).collect();
        self.values.push(Value { stage, place: place.to_owned(), name, ty, lanes });
    }

    pub fn outputs(&mut self, outcome: &StageOutcome) {
        let stage = outcome.modes.stage;
        for (index, group) in outcome.groups.iter().enumerate() {
            for (lane, output) in group.lanes.iter().enumerate() {
                let place = match stage {
                    Stage::TessControl => format!("patch {index}, vertex {lane}"),
                    Stage::Geometry => format!("invocation {lane}"),
                    Stage::Fragment => format!("fragment {lane}"),
                    _ => format!("vertex {lane}"),
                };
                if output.discarded {
                    let number = Number { scalar: Scalar::Bool, signed: false };
                    self.add(Some(stage), &place, "discarded".to_owned(), number, &[Cell::word(1)]);
                }
                self.vertex(stage, &place, &output.vertex.varyings);
                self.emissions(&place, &output.emissions);
            }
            self.vertex(stage, &format!("patch {index}"), &group.patch);
        }
    }

    fn emissions(&mut self, invocation: &str, emissions: &[Emission]) {
        // By stream, the numbers of the next primitive and of its next vertex.
        let mut next = std::collections::BTreeMap::<u32, (u32, u32)>::new();
        for emission in emissions {
            let (Emission::Vertex { stream, .. } | Emission::EndPrimitive { stream }) = emission;
            let (primitive, index) = next.entry(*stream).or_default();
            if let Emission::Vertex { vertex, .. } = emission {
                let stream = if *stream == 0 { String::new() } else { format!(", stream {stream}") };
                let place = format!("{invocation}{stream}, primitive {primitive}, vertex {index}");
                self.vertex(Stage::Geometry, &place, &vertex.varyings);
                *index += 1;
            } else if *index > 0 {
                (*primitive, *index) = (*primitive + 1, 0);
            }
        }
    }

    fn vertex(&mut self, stage: Stage, place: &str, written: &Varyings) {
        let declared = self.varyings.iter().filter(|(own, varying)| *own == stage && varying.is_output);
        for (_, output) in declared.clone() {
            if output.ports.iter().any(|&port| written.get(port).is_some()) {
                let cell = |&port: &Port| written.get(port).map_or(Cell::UNDEFINED, |(_, cell)| cell);
                let cells: Vec<_> = output.ports.iter().map(cell).collect();
                self.add(Some(stage), place, output.name.clone(), output.number, &cells);
            }
        }
        // Pipeline state adds outputs that a program does not declare.
        for (port, width, cell) in written.iter() {
            if cell.state() != State::Undefined && !declared.clone().any(|(_, output)| output.ports.contains(&port)) {
                self.add_bits(Some(stage), place, port.to_string(), width, &[cell]);
            }
        }
    }

    pub fn attributes(&mut self, inputs: &Inputs) {
        let Some(&(first, _)) = self.varyings.first() else { return };
        let given = inputs.attributes.iter().map(|attribute| attribute.words.0.len() as u32 / 4).min().unwrap_or(0);
        for vertex in 0..if first == Stage::Vertex { inputs.draw.vertices } else { given } {
            for (_, input) in self.varyings.iter().filter(|(stage, varying)| *stage == first && !varying.is_output) {
                if let Some(Port::Generic { .. }) = input.ports.first() {
                    let cell = |&port: &Port| vertex_attribute(inputs, vertex, port, input.number.scalar.bits());
                    let cells: Vec<_> = input.ports.iter().map(cell).collect();
                    self.add(Some(first), &format!("input vertex {vertex}"), input.name.clone(), input.number, &cells);
                }
            }
        }
    }

    pub fn push_constants(&mut self, resources: &Resources) {
        const PLACE: &str = "push constants";
        let longest = self.names.push_constants().max_by_key(|layout| layout.size());
        self.memory(None, PLACE, "", longest, &resources.push_constants, &|_| true);
    }

    pub fn resources(&mut self, resources: &Resources, only_stored: bool) {
        for (key, buffer) in resources.buffer_keys.iter().zip(&resources.buffers) {
            let (name, layout) = (self.names.resource(key), self.names.layout(key));
            self.memory(Some(key.stage), "buffer", &name, layout, buffer, &|byte| {
                !only_stored || buffer.is_stored(byte)
            });
        }
        for (key, image) in resources.image_keys.iter().zip(&resources.images) {
            self.image(key, image, &|texel| !only_stored || image.is_stored(texel));
        }
    }

    /// Listed bytes that the layout has no field for go by their offsets, unless every byte is listed.
    fn memory(
        &mut self,
        stage: Option<Stage>,
        place: &str,
        root: &str,
        layout: Option<&Layout>,
        memory: &Buffer,
        is_listed: &dyn Fn(u64) -> bool,
    ) {
        let size = u64::from(memory.size());
        let mut is_covered = vec![false; size as usize];
        if let Some(layout) = layout {
            layout.visit(size, &mut |field| {
                let (width, mut has_listed_byte) = (field.number.scalar.bits().max(8), false);
                let starts = (0..field.lanes).map(|lane| field.lane_offset(lane));
                for byte in starts.clone().flat_map(|start| start..size.min(start + u64::from(width / 8))) {
                    is_covered[byte as usize] = true;
                    has_listed_byte |= is_listed(byte);
                }
                if has_listed_byte {
                    let cells: Vec<_> = starts.map(|start| memory.load(start, width).unwrap_or_default()).collect();
                    self.add(stage, place, field.name(root), field.number, &cells);
                }
            });
            if (0..size).all(is_listed) {
                return;
            }
        }
        for offset in (0..size).step_by(4) {
            if (offset..offset + 4).any(|byte| !is_covered[byte as usize] && is_listed(byte)) {
                let cell = memory.load(offset, 32).unwrap_or_default();
                self.add_bits(stage, place, format!("{root}+{offset}"), 32, &[cell]);
            }
        }
    }

    fn image(&mut self, key: &ResourceKey, image: &Image, is_listed: &dyn Fn(usize) -> bool) {
        let by_format = image.format().map(|format| {
            let kind = format.texel_kind();
            Number { scalar: kind.scalar(), signed: kind == TexelKind::Signed }
        });
        let number = self.names.texel(key).filter(|number| number.scalar.bits() == 32).or(by_format);
        let root = self.names.resource(key);
        for level in 0..image.levels() {
            let [width, height, depth] = image.extent(level);
            for index in 0..image.samples() * width * height * depth * image.layers() {
                let (sample, rest) = (index % image.samples(), index / image.samples());
                let position = [rest % width, rest / width % height, rest / (width * height) % depth];
                let address = TexelAddress { position, layer: rest / (width * height * depth), level, sample };
                let Some(texel) = image.locate(address).filter(|&texel| is_listed(texel)) else { continue };
                let name = texel_name(&root, image, address);
                match number {
                    Some(number) => self.add(Some(key.stage), "image", name, number, &image.load(texel)),
                    None => self.add_bits(Some(key.stage), "image", name, 32, &image.load(texel)),
                }
            }
        }
    }
}

/// It leaves out the coordinates that the image has only one of.
fn texel_name(root: &str, image: &Image, address: TexelAddress) -> String {
    let ([_, height, depth], [x, y, z]) = (image.extent(0), address.position);
    let further = [
        (height.max(depth), y.to_string()),
        (depth, z.to_string()),
        (image.layers(), format!("layer {}", address.layer)),
        (image.levels(), format!("level {}", address.level)),
        (image.samples(), format!("sample {}", address.sample)),
    ];
    let further: String = further.iter().filter(|(count, _)| *count > 1).map(|(_, text)| format!(", {text}")).collect();
    format!("{root}[{x}{further}]")
}
