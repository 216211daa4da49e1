//! Lookups with projection, with offsets, and with more coordinates than they need.

use super::Generator;
use super::types::{Home, Number};
use super::values::{Value, list};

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
}
