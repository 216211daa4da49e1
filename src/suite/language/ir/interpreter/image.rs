//! Operations on textures, storage images and input attachments.

use super::gathers::Operands;
use super::machine::{Machine, Operand, Step, decided};
use super::memory::bounded;
use super::plan::Home;
use super::races::{Span, Touch};
use shadewright_recompiler::ir::{Image, ImageForm, ImageOperand, ImageUse, TexelKind};
use shadewright_spirv::machine::{
    self, Cell, Lookup, LookupKind, LookupOperand, Reason, SamplerId, Stop, TexelAddress, Undefined,
};

const LOOKUP_OPERANDS: [(ImageOperand, LookupOperand); 10] = [
    (ImageOperand::Coordinate, LookupOperand::Coordinate),
    (ImageOperand::Reference, LookupOperand::Reference),
    (ImageOperand::Bias, LookupOperand::Bias),
    (ImageOperand::Level, LookupOperand::Level),
    (ImageOperand::GradientX, LookupOperand::GradientX),
    (ImageOperand::GradientY, LookupOperand::GradientY),
    (ImageOperand::MinLevel, LookupOperand::MinLevel),
    (ImageOperand::Offset, LookupOperand::Offset),
    (ImageOperand::OffsetsX, LookupOperand::OffsetsX),
    (ImageOperand::OffsetsY, LookupOperand::OffsetsY),
];

impl Step<'_> {
    fn named(&self, operand: ImageOperand) -> Option<Operand> {
        self.inst.image_access().operands.position(operand).map(|nth| self.arg(nth))
    }

    fn data(&self) -> Operand {
        self.named(ImageOperand::Data).expect("stores and atomics have data")
    }
}

impl Machine<'_> {
    pub(super) fn image_operation(&mut self, step: &Step<'_>, form: ImageForm) -> Result<(), Stop> {
        let var = step.inst.image_access().image;
        let declared = self.plan.program.variables[var].kind.image().expect("the operation names an image");
        if form == ImageForm::AtomicLoad {
            return self.atomic_load(step, |machine, lane| machine.texel(step, declared, lane));
        }
        if form.is_atomic() {
            let comparator = step.named(ImageOperand::Comparator);
            return self.atomic(step, step.data(), comparator, |machine, lane| machine.texel(step, declared, lane));
        }
        if matches!(form, ImageForm::SampleImplicit | ImageForm::QueryLevel) || step.named(ImageOperand::Bias).is_some()
        {
            self.require_whole_quads(step)?;
        }
        let wants_residency = step.inst.image_access().residency;
        for &lane in step.lanes {
            let result = match form {
                ImageForm::Size | ImageForm::Levels | ImageForm::Samples => self.query(step, form, declared, lane)?,
                ImageForm::Fetch | ImageForm::Load if wants_residency => {
                    [self.group.residency_of_texel(self.texel(step, declared, lane)?.start as usize); 4]
                }
                ImageForm::Fetch | ImageForm::Load => {
                    let span = self.texel(step, declared, lane)?;
                    self.races.touch(lane, span, Touch::Read)?;
                    self.resources.images[self.resource(var, span.element)?].load(span.start as usize)
                }
                ImageForm::Store => {
                    self.store_texel(step, lane, self.texel(step, declared, lane)?)?;
                    continue;
                }
                _ if wants_residency => [self.group.residency_of_lookup(self.filter(step, form, declared, lane)?); 4],
                _ => self.filter(step, form, declared, lane)?,
            };
            self.registers.set_vector(step.result, lane, result);
        }
        Ok(())
    }

    /// The element, and its index in the resources.
    fn chosen_image(&self, step: &Step<'_>, lane: usize) -> Result<(u32, usize), Stop> {
        let var = step.inst.image_access().image;
        let element = self.element(step, var, step.named(ImageOperand::Element), lane)?;
        let index = self.resource(var, element)?;
        let variables = &self.plan.program.variables;
        if variables[var].kind.image().is_some_and(|image| image.wide != self.resources.images[index].is_wide()) {
            let detail = format!("the texels of `{}` are given with another width than declared", variables.label(var));
            return Err(Stop::new(Reason::BadInputs, detail));
        }
        Ok((element, index))
    }

    /// An integer operand's components, then zeros.
    fn words(&self, step: &Step<'_>, name: ImageOperand, lane: usize) -> Result<[u32; 4], Stop> {
        let mut words = [0; 4];
        if let Some(operand) = step.named(name) {
            for (word, cell) in words.iter_mut().zip(self.registers.vector(operand, lane)) {
                *word = decided(cell, name.name())? as u32;
            }
        }
        Ok(words)
    }

    fn level(&self, step: &Step<'_>, image: &machine::Image, lane: usize) -> Result<u32, Stop> {
        bounded(step, self.words(step, ImageOperand::Level, lane)?[0], image.levels(), "level")
    }

    fn texel(&self, step: &Step<'_>, declared: &Image, lane: usize) -> Result<Span, Stop> {
        let (element, index) = self.chosen_image(step, lane)?;
        let image = &self.resources.images[index];
        let named = self.words(step, ImageOperand::Sample, lane)?[0];
        let sample = bounded(step, named, image.samples(), "sample")?;
        let address = if matches!(declared.usage, ImageUse::InputAttachment { .. }) {
            if sample != named {
                return Err(Stop::undefined(Undefined::OutOfRange, format!("sample {named} of an input attachment")));
            }
            image.attachment_address(self.group.pixel(lane as u32), sample)
        } else {
            let coordinate = self.words(step, ImageOperand::Coordinate, lane)?;
            let offset = self.words(step, ImageOperand::Offset, lane)?;
            let coordinate = [0, 1, 2, 3].map(|axis| coordinate[axis].wrapping_add(offset[axis]));
            let level = self.level(step, image, lane)?;
            let mut address = TexelAddress::new(declared.dim, declared.arrayed, &coordinate, level, sample);
            for (position, extent) in address.position.iter_mut().zip(image.extent(level)) {
                *position = bounded(step, *position, extent, "texel")?;
            }
            address.layer = bounded(step, address.layer, image.layers(), "layer")?;
            address
        };
        let texel = image.locate(address).expect("every part of the address is bounded");
        Ok(Span { var: step.inst.image_access().image, element, start: texel as u32, length: 1 })
    }

    fn store_texel(&mut self, step: &Step<'_>, lane: usize, span: Span) -> Result<(), Stop> {
        if !self.lanes[lane].is_helper {
            self.races.touch(lane, span, Touch::Write)?;
            let (index, data) = (self.resource(span.var, span.element)?, step.data());
            let cells = std::array::from_fn(|channel| self.registers.get(data.row + channel, lane));
            self.resources.images[index].store(span.start as usize, cells);
        }
        Ok(())
    }

    fn query(&self, step: &Step<'_>, form: ImageForm, declared: &Image, lane: usize) -> Result<[Cell; 4], Stop> {
        let image = &self.resources.images[self.chosen_image(step, lane)?.1];
        let [x, y, z] = match form {
            ImageForm::Levels => [image.levels(); 3],
            ImageForm::Samples => [image.samples(); 3],
            _ => image.query_size(declared.dim, self.level(step, image, lane)?),
        };
        Ok([x, y, z, 0].map(Cell::word))
    }

    fn filter(&self, step: &Step<'_>, form: ImageForm, declared: &Image, lane: usize) -> Result<[Cell; 4], Stop> {
        let access = step.inst.image_access();
        let sampler = match access.sampler.map(|var| (var, &self.plan.homes[var])) {
            Some((var, Home::Sampler(first))) => {
                first.element(self.element(step, var, step.named(ImageOperand::SamplerElement), lane)?)
            }
            _ => SamplerId::COMBINED,
        };
        let (kind, texel_kind) = match form {
            ImageForm::QueryLevel => (LookupKind::QueryLevel, TexelKind::Float),
            ImageForm::Gather => (LookupKind::Gather(access.component.into()), declared.texel_kind),
            _ => (LookupKind::Sample, declared.texel_kind),
        };
        let image = self.chosen_image(step, lane)?.1;
        let result = |lookup: Lookup| {
            if declared.wide && texel_kind != TexelKind::Float {
                lookup.wide_result()
            } else {
                lookup.result(texel_kind)
            }
        };
        let given = LOOKUP_OPERANDS.into_iter().filter_map(|(name, role)| Some((role, step.named(name)?)));
        let mut lookup = Lookup::new(kind, image, sampler);
        if form != ImageForm::Gather || self.plan.workarounds.is_empty() {
            given.for_each(|(role, operand)| lookup.add(role, self.registers.vector(operand, lane)));
            return Ok(result(lookup));
        }
        let mut operands =
            given.map(|(role, operand)| (role, self.registers.vector(operand, lane).collect())).collect();
        self.nudge_gather(&mut operands, declared.dim, image);
        let gather = |operands: Operands| {
            let mut lookup = lookup;
            operands.into_iter().for_each(|(role, cells)| lookup.add(role, cells));
            result(lookup)
        };
        Ok(match self.split_gather(&operands).filter(|_| !access.residency) {
            Some(four) => four.map(|operands| gather(operands)[3]),
            None => gather(operands),
        })
    }
}
