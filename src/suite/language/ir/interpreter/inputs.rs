//! Inputs, and the pipeline state that decides what they read.

use super::StateField;
use super::arithmetic::{Operation, reinterpreted};
use super::machine::Machine;
use super::plan::{Context, is_distance};
use crate::case::draw_values::FRAME_HEIGHT;
use shadewright_recompiler::ir::{
    Attribute, BuiltIn, Interpolation, Op, Program, Role, Sampling, Scalar, Shape, Slot, Stage, Var, VariableKind,
};
use shadewright_recompiler::target::{AttributeType, Feature, OutputLayout};
use shadewright_spirv::machine::{Cell, Port, Reason, SamplePoint, Stop};

/// Where one scalar of an input comes from.
#[derive(Clone, Copy)]
pub(super) struct Source {
    origin: Origin,
    /// The state that made it so.
    field: Option<StateField>,
}

#[derive(Clone, Copy)]
enum Origin {
    Constant(u64),
    Plain(Port),
    Interpolated(Port),
    /// An integer attribute that is converted to `f32`.
    Scaled(Port, Operation),
    /// The y of a fragment, which is taken from the height at this byte of the push constants.
    Flipped(Port, u32),
    /// A point size that the host cannot give.
    Missing,
    /// An attribute of 16 or 64 bits whose format is of another kind. It does no harm until it is read.
    Misfit(Port, AttributeType),
}

impl Source {
    pub fn of_each_scalar(
        program: &Program,
        input: &Attribute,
        context: &Context<'_>,
        upstream: &Option<Upstream>,
    ) -> Vec<Self> {
        let source = |index| {
            let own = port_of(input, index);
            let Some(port) = upstream.as_ref().map_or(Some(own), |upstream| upstream.feeding(own, input)) else {
                return Self::because(StateField::PreviousStage, default_of(input, index));
            };
            match input.role {
                Role::Generic(first) if program.stage == Stage::Vertex => {
                    // A 64-bit vector that takes two locations is one attribute.
                    let location = input.shape.slot_of(first, index - index % input.shape.lanes).location;
                    match context.state.generic_input_types.get(location as usize) {
                        Some(&host_type) => Self::vertex_attribute(program, input, index, host_type),
                        None => Self::as_declared(Origin::Plain(port)),
                    }
                }
                Role::BuiltIn(BuiltIn::YDirection) if context.state.y_negate => {
                    Self::because(StateField::YNegate, Origin::Constant(Cell::float(-1.0).bits()))
                }
                Role::BuiltIn(BuiltIn::YDirection) => Self::as_declared(Origin::Constant(Cell::float(1.0).bits())),
                Role::BuiltIn(BuiltIn::FragCoord) if index == 1 && context.state.lower_left_origin => {
                    let height = context.draw_values.saturating_add(FRAME_HEIGHT);
                    Self::because(StateField::LowerLeftOrigin, Origin::Flipped(port, height))
                }
                Role::BuiltIn(BuiltIn::ViewportIndex) if !context.profile.has(Feature::MultiViewport) => {
                    Self::as_declared(Origin::Constant(0))
                }
                Role::BuiltIn(BuiltIn::PointSize) if !context.profile.has(Feature::TessGeometryPointSize) => {
                    Self::as_declared(Origin::Missing)
                }
                _ if program.stage == Stage::Fragment && is_interpolated(input) => {
                    Self::as_declared(Origin::Interpolated(port))
                }
                _ => Self::as_declared(Origin::Plain(port)),
            }
        };
        (0..input.shape.scalars()).map(source).collect()
    }

    fn vertex_attribute(program: &Program, input: &Attribute, index: u32, host: AttributeType) -> Self {
        let (port, scalar) = (port_of(input, index), input.shape.scalar);
        let scaled =
            |op| Origin::Scaled(port, Operation::new(op, Scalar::I32, Scalar::F32, &program.modes.float_controls));
        let origin = match host {
            AttributeType::Disabled => default_of(input, index),
            AttributeType::Float if scalar.is_float() => return Self::as_declared(Origin::Plain(port)),
            AttributeType::SignedInt | AttributeType::UnsignedInt if scalar.is_int() => {
                return Self::as_declared(Origin::Plain(port));
            }
            _ if scalar.bits() != 32 => Origin::Misfit(port, host),
            AttributeType::SignedScaled => scaled(Op::SToF),
            AttributeType::UnsignedScaled => scaled(Op::UToF),
            _ => Origin::Plain(port),
        };
        Self::because(StateField::GenericInputTypes, origin)
    }

    fn as_declared(origin: Origin) -> Self {
        Self { origin, field: None }
    }

    fn because(field: StateField, origin: Origin) -> Self {
        Self { origin, field: Some(field) }
    }
}

pub(super) fn port_of(attribute: &Attribute, index: u32) -> Port {
    match attribute.role {
        Role::BuiltIn(builtin) => Port::BuiltIn(builtin, index),
        Role::Generic(first) => {
            let Slot { location, component } = attribute.shape.slot_of(first, index);
            match attribute.blend_index {
                0 => Port::Generic { location, component },
                _ => Port::SecondSource { location, component },
            }
        }
    }
}

fn is_interpolated(input: &Attribute) -> bool {
    let varies = matches!(input.role, Role::Generic(_)) || is_distance(input);
    varies && !input.per_vertex && input.interpolation != Interpolation::Flat
}

/// One of (0, 0, 0, 1), counted in scalars of the input's own width. A distance is 0.
fn default_of(input: &Attribute, index: u32) -> Origin {
    let Shape { scalar, lanes, .. } = input.shape;
    let is_fourth = |first: Slot| first.component / input.shape.components_per_scalar() + index % lanes == 3;
    Origin::Constant(match input.role {
        Role::Generic(first) if is_fourth(first) && scalar.is_float() => scalar.float_bits(1.0),
        Role::Generic(first) if is_fourth(first) => 1,
        _ => 0,
    })
}

/// What the stage before may write.
pub(super) struct Upstream {
    /// A mask of components for each location: those of vertices, then those of the patch.
    components: [[u8; Slot::LOCATIONS as usize]; 2],
    /// The location and the semantic of each output that has one.
    semantics: Vec<(u32, u32)>,
    clip_distances: u32,
    cull_distances: u32,
}

impl Upstream {
    /// `None` if nothing is known about it.
    pub fn new(context: &Context<'_>) -> Option<Self> {
        let mut upstream = Self {
            components: [[0; Slot::LOCATIONS as usize]; 2],
            semantics: Vec::new(),
            clip_distances: 0,
            cull_distances: 0,
        };
        match context.producer {
            Some(producer) => upstream.add_stores(producer),
            None => upstream.add_layout(context.state.previous_stage.as_ref()?),
        }
        Some(upstream)
    }

    fn add_layout(&mut self, layout: &OutputLayout) {
        (self.clip_distances, self.cull_distances) = (layout.clip_distances, layout.cull_distances);
        // A layout comes from a file, and no verifier has seen it.
        let fits = |shape: &Shape, slot: Slot| {
            (1..=4).contains(&shape.lanes)
                && slot.component < 4
                && shape.locations().saturating_add(slot.location) <= Slot::LOCATIONS
        };
        for varying in layout.varyings.iter().filter(|varying| fits(&varying.shape, varying.slot)) {
            self.semantics.extend(varying.semantic.map(|semantic| (varying.slot.location, semantic)));
            for index in (0..varying.shape.scalars()).filter(|index| !varying.unwritten.contains(index)) {
                self.add_scalar(&varying.shape, varying.slot, index, varying.patch);
            }
        }
    }

    /// Any store counts, with any index, whether or not it can run: a compiler need not be able to tell.
    fn add_stores(&mut self, producer: &Program) {
        for func in producer.functions.items() {
            for store in func.instructions().filter(|&value| func.op(value) == Op::Store) {
                let access = func.inst(store).access();
                let VariableKind::Output(output) = &producer.variables[access.var].kind else { continue };
                let (lanes, scalars) = (func.ty(func.args(store)[1]).lanes(), output.shape.scalars());
                match output.role {
                    _ if output.stream != 0 => {}
                    Role::BuiltIn(BuiltIn::ClipDistance) => self.clip_distances = scalars,
                    Role::BuiltIn(BuiltIn::CullDistance) => self.cull_distances = scalars,
                    Role::BuiltIn(_) => {}
                    Role::Generic(first) => {
                        self.semantics.extend(output.semantic.map(|semantic| (first.location, semantic)));
                        let step = if access.stride == 0 { usize::MAX } else { access.stride.into() };
                        let starts = (access.offset..=scalars - lanes).step_by(step);
                        for index in starts.flat_map(|start| start..start + lanes) {
                            self.add_scalar(&output.shape, first, index, output.patch);
                        }
                    }
                }
            }
        }
    }

    fn add_scalar(&mut self, shape: &Shape, first: Slot, index: u32, patch: bool) {
        let slot = shape.slot_of(first, index);
        if let Some(mask) = self.components[usize::from(patch)].get_mut(slot.location as usize) {
            *mask |= ((1 << shape.components_per_scalar()) - 1) << slot.component;
        }
    }

    /// The output that an input's port reads, if that may be written.
    fn feeding(&self, port: Port, input: &Attribute) -> Option<Port> {
        let port = match (port, input.semantic) {
            (Port::Generic { component, .. }, Some(semantic)) => {
                let &(location, _) = self.semantics.iter().find(|(_, own)| *own == semantic)?;
                Port::Generic { location, component }
            }
            (Port::Generic { location, .. }, None) if self.semantics.iter().any(|(own, _)| *own == location) => {
                return None;
            }
            _ => port,
        };
        self.may_write(port, input.patch).then_some(port)
    }

    fn may_write(&self, port: Port, patch: bool) -> bool {
        match port {
            Port::Generic { location, component } => {
                self.components[usize::from(patch)][location as usize] >> component & 1 != 0
            }
            Port::BuiltIn(BuiltIn::ClipDistance, index) => index < self.clip_distances,
            Port::BuiltIn(BuiltIn::CullDistance, index) => index < self.cull_distances,
            _ => true,
        }
    }
}

impl Machine<'_> {
    /// The float that the host has put at a byte of the push constants.
    pub(super) fn draw_value(&self, offset: u32) -> Result<Cell, Stop> {
        let lacking =
            || Stop::new(Reason::BadInputs, format!("the push constants lack the draw's value at byte {offset}"));
        self.resources.push_constants.load(offset.into(), 32).ok_or_else(lacking)
    }

    /// `point` overrides where the input declares that it is interpolated.
    pub(super) fn read_input(
        &mut self,
        lane: usize,
        (var, vertex): (Var, u32),
        source: Source,
        point: Option<SamplePoint>,
    ) -> Result<Cell, Stop> {
        let input = self.plan.program.variables[var].kind.attribute().expect("only inputs have sources");
        let (lane, scalar) = (lane as u32, input.shape.scalar);
        if let Some(field) = source.field {
            self.coverage.mark_field(field);
        }
        let plain = |port| self.group.input(lane, port, input.per_vertex.then_some(vertex), scalar.bits());
        Ok(match source.origin {
            Origin::Constant(bits) => Cell::known(bits),
            Origin::Plain(port) => reinterpreted(plain(port), scalar),
            Origin::Scaled(port, conversion) => conversion.apply([plain(port)]),
            Origin::Flipped(port, height) => {
                self.operation(Op::FSub, Scalar::F32).apply([self.draw_value(height)?, plain(port)])
            }
            Origin::Interpolated(port) => {
                let point = point.unwrap_or(match input.sampling {
                    Sampling::Center => SamplePoint::Center,
                    Sampling::Centroid => SamplePoint::Centroid,
                    Sampling::Sample => SamplePoint::OwnSample,
                });
                self.group.interpolate(lane, port, scalar.bits(), input.interpolation == Interpolation::Smooth, point)
            }
            Origin::Misfit(port, host) => {
                return Err(Stop::new(Reason::Malformed, format!("the {scalar} input at {port} cannot be {host}")));
            }
            Origin::Missing => {
                return Err(Stop::new(Reason::Malformed, "the host cannot read the point size in this stage"));
            }
        })
    }
}
