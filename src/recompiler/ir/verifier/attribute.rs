//! Inputs and outputs: each alone, and against those before it.

use super::Checked;
use crate::ir::{
    Attribute, BuiltIn, BuiltInLength, Capture, Interpolation, Role, Sampling, Scalar, Shape, Slot, Stage,
};
use std::collections::BTreeMap;

/// What the attributes so far have taken.
pub struct Interface {
    stage: Stage,
    /// A bit for each component of each location: of inputs, of outputs, and of outputs with blend index 1.
    components: [[u8; Slot::LOCATIONS as usize]; 3],
    /// Of inputs, then of outputs.
    builtins: [[bool; BuiltIn::ALL.len()]; 2],
    per_vertex_stream: Option<u32>,
    /// The stride and stream of each capture buffer.
    buffers: BTreeMap<u32, (u32, u32)>,
    /// The end of each capture, by its buffer and start.
    captures: BTreeMap<(u32, u32), u32>,
}

impl Interface {
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            components: [[0; Slot::LOCATIONS as usize]; 3],
            builtins: [[false; BuiltIn::ALL.len()]; 2],
            per_vertex_stream: None,
            buffers: BTreeMap::new(),
            captures: BTreeMap::new(),
        }
    }

    pub fn check(&mut self, attribute: &Attribute, is_output: bool) -> Checked {
        self.check_qualifiers(attribute, is_output)?;
        match attribute.role {
            Role::BuiltIn(builtin) => self.check_builtin(attribute, builtin, is_output)?,
            Role::Generic(slot) => {
                check_shape(&attribute.shape)?;
                self.check_generic(attribute, is_output)?;
                self.take_slots(&attribute.shape, slot, usize::from(is_output) + attribute.blend_index as usize)?;
            }
        }
        attribute.capture.map_or(Ok(()), |capture| self.check_capture(attribute, capture))
    }

    fn check_qualifiers(&self, attribute: &Attribute, is_output: bool) -> Checked {
        let is_generic = matches!(attribute.role, Role::Generic(_));
        let output_of = |stage| is_output && self.stage == stage;
        let input_of = |stage| !is_output && self.stage == stage;
        require!(
            !attribute.patch || is_generic && (output_of(Stage::TessControl) || input_of(Stage::TessEval)),
            "only generic attributes between the tessellation stages are `patch`"
        );
        let is_plain = attribute.interpolation == Interpolation::default() && attribute.sampling == Sampling::default();
        let is_varying = is_generic && !output_of(Stage::Fragment) && !input_of(Stage::Vertex);
        require!(
            is_plain || input_of(Stage::Fragment) || is_varying,
            "only fragment inputs, and generic attributes between two stages, choose their interpolation"
        );
        require!(
            attribute.semantic.is_none() || is_varying && attribute.shape.locations() == 1,
            "only generic attributes between two stages, and within one location, have a semantic"
        );
        require!(!attribute.invariant || is_output, "only outputs are invariant");
        require!(
            attribute.stream == 0 || attribute.stream < 4 && output_of(Stage::Geometry),
            "only geometry outputs have a stream, from 0 to 3"
        );
        require!(
            attribute.blend_index == 0 || attribute.blend_index == 1 && is_generic && output_of(Stage::Fragment),
            "only colour outputs have a blend index, 0 or 1"
        );
        require!(
            !attribute.viewport_relative || is_output && attribute.role == Role::BuiltIn(BuiltIn::Layer),
            "only the `layer` output is viewport-relative"
        );
        require!(
            attribute.capture.is_none() || is_output && self.stage.feeds_rasterizer(),
            "only vertex, tessellation evaluation and geometry outputs are captured"
        );
        Ok(())
    }

    fn check_builtin(&mut self, attribute: &Attribute, builtin: BuiltIn, is_output: bool) -> Checked {
        let (row, stage) = (builtin.row(), self.stage);
        let (stages, direction) = if is_output { (row.output_of, "output") } else { (row.input_of, "input") };
        require!(stages.has(stage), "`{builtin}` is no {direction} of the {stage} stage");
        let length = attribute.shape.dims.first().copied().unwrap_or(0);
        require!(attribute.shape == builtin.shape(length), "`{builtin}` has another type");
        if let BuiltInLength::UpTo(most) = row.length {
            require!((1..=most).contains(&length), "`{builtin}` has from 1 to {most} elements");
        }
        check_per_vertex(attribute, builtin.is_per_vertex(stage, is_output))?;
        let declared = &mut self.builtins[usize::from(is_output)][builtin as usize];
        require!(!std::mem::replace(declared, true), "`{builtin}` is declared twice");
        if is_output && builtin.belongs_to_vertex() {
            let stream = *self.per_vertex_stream.get_or_insert(attribute.stream);
            require!(stream == attribute.stream, "the members of `gl_PerVertex` share one stream");
        }
        Ok(())
    }

    fn check_generic(&self, attribute: &Attribute, is_output: bool) -> Checked {
        require!(self.stage != Stage::Compute, "a compute shader has no generic attributes");
        if self.stage != Stage::Fragment || is_output {
            return check_per_vertex(
                attribute,
                !attribute.patch && BuiltIn::Position.is_per_vertex(self.stage, is_output),
            );
        }
        let interpolates = !attribute.per_vertex && attribute.interpolation != Interpolation::Flat;
        require!(
            !interpolates || matches!(attribute.shape.scalar, Scalar::F16 | Scalar::F32),
            "integer and 64-bit fragment inputs must be flat"
        );
        Ok(())
    }

    fn take_slots(&mut self, shape: &Shape, first: Slot, space: usize) -> Checked {
        check_first_slot(shape, first)?;
        // A vector's components, in its first location and then in the next.
        let vector = ((1u32 << (shape.lanes * shape.components_per_scalar())) - 1) << first.component;
        // The validator gives a matrix all of each location.
        let masks = if shape.matrix { [15; 2] } else { [vector as u8 & 15, (vector >> 4) as u8] };
        let locations = &mut self.components[space][first.location as usize..][..shape.locations() as usize];
        for (taken, mask) in locations.iter_mut().zip(masks[..shape.locations_per_vector() as usize].iter().cycle()) {
            require!(*taken & mask == 0, "the attribute overlaps another");
            *taken |= mask;
        }
        Ok(())
    }

    fn check_capture(&mut self, attribute: &Attribute, Capture { buffer, stride, offset }: Capture) -> Checked {
        let size = attribute.shape.scalar.bytes();
        require!(size >= 4, "only 32- and 64-bit scalars are captured");
        require!(offset % size == 0 && stride % size == 0, "a capture is aligned to its scalars");
        let end = offset.checked_add(attribute.shape.scalars() * size).filter(|&end| end <= stride);
        let Some(end) = end else { return Err(broken!("the capture overruns its stride")) };
        let layout = (stride, attribute.stream);
        require!(*self.buffers.entry(buffer).or_insert(layout) == layout, "a buffer has one stride and one stream");
        let last_before_end = self.captures.range((buffer, 0)..(buffer, end)).next_back();
        require!(last_before_end.is_none_or(|(_, &its_end)| its_end <= offset), "the capture overlaps another");
        self.captures.insert((buffer, offset), end);
        Ok(())
    }
}

fn check_per_vertex(attribute: &Attribute, expected: bool) -> Checked {
    require!(
        attribute.per_vertex == expected,
        "the attribute must {}be per vertex",
        if expected { "" } else { "not " }
    );
    Ok(())
}

fn check_shape(shape: &Shape) -> Checked {
    /// Lengths of 1 take no locations, so nothing else bounds the depth.
    const MAX_DIMS: usize = 32;
    require!(shape.scalar.bits() >= 16, "an interface carries no `bool` or 8-bit values");
    require!((1..=4).contains(&shape.lanes), "an attribute has one to four lanes");
    require!(!shape.signed || shape.scalar.is_int(), "only integers are signed");
    require!(!shape.dims.contains(&0), "an array is not empty");
    require!(shape.dims.len() <= MAX_DIMS, "an attribute has at most {MAX_DIMS} dimensions");
    let has_columns = shape.dims.last().is_some_and(|columns| (2..=4).contains(columns));
    require!(
        !shape.matrix || shape.scalar.is_float() && shape.lanes > 1 && has_columns,
        "a matrix has two to four columns of float vectors"
    );
    Ok(())
}

fn check_first_slot(shape: &Shape, first: Slot) -> Checked {
    let components = shape.lanes * shape.components_per_scalar();
    require!(
        first.component == 0 || !shape.matrix && first.component.saturating_add(components) <= 4,
        "the type does not fit a location from this component"
    );
    require!(first.component.is_multiple_of(shape.components_per_scalar()), "64-bit scalars start at even components");
    let limit = Slot::LOCATIONS;
    require!(first.location.saturating_add(shape.locations()) <= limit, "locations are below {limit}");
    Ok(())
}

/// Whether a generic attribute can have this shape at this slot.
pub fn is_declarable(shape: &Shape, first: Slot) -> bool {
    check_shape(shape).is_ok() && check_first_slot(shape, first).is_ok()
}
