//! Lookups with projection, with offsets, with more coordinates than they need and with residency; and storage images.

use super::types::{Home, Number};
use super::values::{Value, list};
use super::{Generator, Optional, ratios};
use crate::machine::{Format, ImageInput, Words};
use shadewright_vocabulary::Scalar;

impl Generator {
    fn positive_floats(&mut self, lanes: u32) -> Value {
        self.lanes_among(Number::F32, lanes, &[0.25, 0.5, 1.0, 2.0, 4.0].map(|float: f32| float.to_bits().into()))
    }

    fn small_offset(&mut self, lanes: u32) -> Value {
        self.lanes_among(Number::I32, lanes, &[0, 1])
    }

    /// The type of an image, and a new one with its sampler.
    fn sampled_image(&mut self, dimensions: u32) -> (String, String) {
        if dimensions == 1 {
            self.module.require(&["Sampled1D"]);
        }
        let definition = format!("TypeImage {} {dimensions}D 0 0 0 1 Unknown", self.scalar(Number::F32));
        let image = self.module.declare(format!("%image{dimensions}d"), definition);
        let sampled = self.module.declare(format!("%sampled{dimensions}d"), format_args!("TypeSampledImage {image}"));
        let variable = self.module.descriptor("texture", "UniformConstant", &sampled);
        (image, self.handle("Load", sampled, variable))
    }

    pub fn image(&mut self) {
        self.module.require(&["ImageQuery", "ImageGatherExtended"]);
        let choice = self.dice.below(6);
        let dimensions = if choice >= 4 { 2 } else { self.dice.range(1..=3) };
        let ((image_type, sampled), texel) = (self.sampled_image(dimensions), self.vector(Number::F32, 4));
        let (lanes, level) = (self.dice.range(dimensions + 1..=4), self.positive_floats(1));
        let (coordinate, offset) = (self.positive_floats(lanes), self.small_offset(dimensions));
        match choice {
            0 | 1 => {
                let op = if choice == 0 { "ImageSampleExplicitLod" } else { "ImageSampleProjExplicitLod" };
                self.give(op, &texel, format_args!("{sampled} {coordinate} Lod|ConstOffset {level} {offset}"));
            }
            2 | 3 => {
                let (image, level) = (self.handle("Image", image_type, sampled), self.word(0));
                let (place, size) = (self.small_offset(dimensions), self.vector(Number::I32, dimensions));
                self.give("ImageFetch", &texel, format_args!("{image} {place} Lod|ConstOffset {level} {offset}"));
                self.give("ImageQuerySizeLod", &size, format_args!("{image} {level}"));
            }
            4 => {
                let reference = self.positive_floats(1);
                let operands = format!("{sampled} {coordinate} {reference} Lod {level}");
                self.give("ImageSampleProjDrefExplicitLod", &level.ty, operands);
            }
            _ => {
                let (four, component) = (self.array(&offset.ty, 4, Home::Local, false), self.word(lanes - 1));
                let offsets = [(); 4].map(|()| self.small_offset(2));
                let offsets = self.declared(&four, "ConstantComposite", &list(&offsets));
                self.give(
                    "ImageGather",
                    &texel,
                    format_args!("{sampled} {coordinate} {component} ConstOffsets {offsets}"),
                );
            }
        }
    }

    pub fn variable_offset(&mut self) {
        self.module.require(&["ImageGatherExtended"]);
        let ((_, sampled), texel) = (self.sampled_image(2), self.vector(Number::F32, 4));
        let (coordinate, pair) = (self.positive_floats(2), self.vector(Number::I32, 2));
        let parts = [(); 2].map(|()| {
            let part = self.varying(3);
            self.op("Bitcast", &pair.child(0), part)
        });
        let offset = self.op("CompositeConstruct", &pair, list(&parts));
        if self.has(Optional::VariableOffsets) && self.dice.below(2) == 0 {
            let level = self.positive_floats(1);
            self.give(
                "ImageSampleExplicitLod",
                &texel,
                format_args!("{sampled} {coordinate} Lod|Offset {level} {offset}"),
            );
        } else {
            let component = self.word(1);
            self.give("ImageGather", &texel, format_args!("{sampled} {coordinate} {component} Offset {offset}"));
        }
    }

    pub fn sparse(&mut self) {
        self.module.require(&["SparseResidency"]);
        let ((image_type, sampled), texel) = (self.sampled_image(2), self.vector(Number::F32, 4));
        let (code, truth) = (self.scalar(Number::I32), self.scalar(Number::BOOL));
        let pair = self.structure(&[code.clone(), texel.clone()], Home::Local);
        let (op, operands) = match self.dice.below(3) {
            0 => {
                ("SampleExplicitLod", format!("{sampled} {} Lod {}", self.positive_floats(2), self.positive_floats(1)))
            }
            1 => ("Gather", format!("{sampled} {} {}", self.positive_floats(2), self.word(2))),
            _ => {
                let image = self.handle("Image", image_type, sampled);
                ("Fetch", format!("{image} {} Lod {}", self.small_offset(2), self.word(0)))
            }
        };
        let both = self.op(&format!("ImageSparse{op}"), &pair, operands);
        let code = self.op("CompositeExtract", &code, format_args!("{both} 0"));
        self.give("ImageSparseTexelsResident", &truth, code);
        self.give("CompositeExtract", &texel, format_args!("{both} 1"));
    }

    /// Reads and writes a texel of the invocation's own, which is one integer of 32 or 64 bits.
    pub fn storage_image(&mut self) {
        let is_wide =
            self.has(Optional::WideTexels) && !self.lacks(Scalar::I64) && self.dice.chance(ratios::WIDE_TEXELS);
        let (number, format, name) = if is_wide {
            self.module.require(&["Int64ImageEXT"]);
            self.module.extend_with("SPV_EXT_shader_image_int64");
            (Number::of(Scalar::I64), Format::R64ui, "R64ui")
        } else {
            (Number::U32, Format::R32ui, "R32ui")
        };
        let (channel, texel) = (self.scalar(number), self.vector(number, 4));
        let ty = self.module.declare(format!("%image{name}"), format_args!("TypeImage {channel} 2D 0 0 0 2 {name}"));
        let variable = self.module.descriptor("image", "UniformConstant", &ty);
        self.inputs.images.push(ImageInput {
            stage: self.stage,
            name: variable[1..].to_owned(),
            element: 0,
            size: [self.lanes, 1, 1],
            layers: 1,
            levels: 1,
            samples: 1,
            format: Some(format),
            texels: Words::default(),
        });
        let (pair, zero) = (self.vector(Number::U32, 2), self.word(0));
        let place = self.op("CompositeConstruct", &pair, format!("{} {zero}", self.function.lane));
        let [of_read, of_write] = match self.dice.below(3) {
            0 => return self.texel_atomic(&variable, &place, number),
            1 => Default::default(),
            _ if self.module.has_vulkan_memory_model => self.coherent_operands("Texel"),
            _ => {
                let decoration = self.coherence_decoration();
                self.module.decorate(&variable, decoration);
                Default::default()
            }
        };
        let image = self.handle("Load", &ty, &variable);
        let old = self.op("ImageRead", &texel, format_args!("{image} {place} {of_read}"));
        self.give("CompositeExtract", &channel, format_args!("{old} 0"));
        let new = self.value(&texel);
        self.effect(format_args!("ImageWrite {image} {place} {new} {of_write}"));
    }

    fn texel_atomic(&mut self, image: &str, place: &Value, number: Number) {
        if number.scalar == Scalar::I64 {
            self.module.require(&["Int64Atomics"]);
        }
        let (ty, zero, scope) = (self.scalar(number), self.word(0), self.wide_scope());
        let pointer_type = self.module.pointer("Image", &ty);
        let pointer = self.handle("ImageTexelPointer", pointer_type, format_args!("{image} {place} {zero}"));
        let operands = format!("{pointer} {} {zero}", self.word(scope as u32));
        match self.dice.pick(&["Load", "Store", "IAdd", "UMax", "Exchange"]) {
            "Load" => self.give("AtomicLoad", &ty, operands),
            "Store" => {
                let value = self.value(&ty);
                self.effect(format_args!("AtomicStore {operands} {value}"));
            }
            op => {
                let value = self.value(&ty);
                self.give(&format!("Atomic{op}"), &ty, format_args!("{operands} {value}"));
            }
        }
    }
}
