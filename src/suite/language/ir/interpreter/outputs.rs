//! How vertices and fragments leave a stage, and the pipeline state that acts on them then.

use super::StateField;
use super::arithmetic::Operation;
use super::inputs::port_of;
use super::machine::{Machine, decided};
use super::plan::{Context, Home, Rows};
use crate::case::draw_values::VIEWPORT_SCALE;
use shadewright_recompiler::ir::{Arena, BuiltIn, Op, Program, Role, Scalar, Stage, Var};
use shadewright_recompiler::target::{ColourType, CompareFunction, Feature, XfbVarying};
use shadewright_spirv::machine::{Captured, Cell, Emission, Port, Reason, Stop, Undefined, Varyings, Vertex};

const POINT_SIZE: Port = Port::BuiltIn(BuiltIn::PointSize, 0);

#[derive(Clone, Copy)]
struct OutputScalar {
    port: Port,
    scalar: Scalar,
    stream: u32,
    /// Its row, or for the patch its shared cell.
    at: usize,
}

struct Capture {
    stream: u32,
    row: usize,
    place: Captured,
}

impl Capture {
    fn new(output: OutputScalar, stream: u32, [buffer, stride, offset]: [u32; 3]) -> Self {
        let place = Captured { buffer, stride, offset, width: output.scalar.bits(), cell: Cell::UNDEFINED };
        Self { stream, row: output.at, place }
    }
}

struct AlphaTest {
    function: CompareFunction,
    reference: Option<f32>,
    alpha: Option<OutputScalar>,
}

#[derive(Default)]
pub(super) struct Outputs {
    /// In the order of their ports, as is `of_patch`.
    of_vertex: Vec<OutputScalar>,
    of_patch: Vec<OutputScalar>,
    captures: Vec<Capture>,
    captures_by_state: bool,
    /// The row of the position's z, if it is converted; w comes next.
    converted_depth: Option<usize>,
    /// The row, the size that state starts it at, and which state.
    point_size: Option<(usize, Cell, StateField)>,
    alpha_test: Option<AlphaTest>,
    /// The row of the position's x, if that and y are in pixels, and the byte of the push constants that has their scale.
    window_position: Option<(usize, u32)>,
    /// The state that has changed the place or the type of a colour.
    colour_fields: Vec<StateField>,
}

impl Outputs {
    pub fn new(
        program: &Program,
        context: &Context<'_>,
        homes: &Arena<Var, Home>,
        rows: &mut Rows,
    ) -> Result<Self, Stop> {
        let state = context.state;
        let mut outputs = Self { captures_by_state: !state.xfb_varyings.is_empty(), ..Self::default() };
        outputs.add_declared(program, homes, context.last_before_rasterizer && !outputs.captures_by_state);
        outputs.start_point_size(program, context, rows);
        outputs.of_vertex.sort_unstable_by_key(|output| output.port);
        outputs.of_patch.sort_unstable_by_key(|output| output.port);
        for run in &state.xfb_varyings {
            outputs.add_captured_run(run)?;
        }
        if program.stage != Stage::Vertex && !context.profile.has(Feature::TessGeometryPointSize) {
            outputs.of_vertex.retain(|output| output.port != POINT_SIZE);
        }
        if state.convert_depth_mode {
            outputs.converted_depth = outputs.find(Port::BuiltIn(BuiltIn::Position, 2)).map(|z| z.at);
        }
        if let Some(function) = state.alpha_test_func {
            outputs.add_alpha_test(function, state.alpha_test_reference.map(|reference| reference.0))?;
        }
        if state.disable_viewport_transform {
            let x = outputs.find(Port::BuiltIn(BuiltIn::Position, 0));
            outputs.window_position = x.map(|x| (x.at, context.draw_values.saturating_add(VIEWPORT_SCALE)));
        }
        outputs.of_vertex.retain(|output| !is_dropped(output.port, program.stage, context));
        if program.stage == Stage::Fragment {
            outputs.route_colours(context);
        }
        Ok(outputs)
    }

    /// The row whose stores the alpha test has to hear of.
    pub fn alpha_row(&self) -> Option<usize> {
        Some(self.alpha_test.as_ref()?.alpha?.at)
    }

    fn find(&self, port: Port) -> Option<OutputScalar> {
        self.of_vertex.iter().copied().find(|output| output.port == port)
    }

    fn add_declared(&mut self, program: &Program, homes: &Arena<Var, Home>, with_captures: bool) {
        for (var, attribute) in program.variables.outputs() {
            let (list, first) = match homes[var] {
                Home::Private(row) | Home::PerVertex(row) => (&mut self.of_vertex, row),
                Home::Shared(cell) => (&mut self.of_patch, cell),
                _ => unreachable!("outputs live in cells"),
            };
            let (scalar, stream) = (attribute.shape.scalar, attribute.stream);
            for index in 0..attribute.shape.scalars() {
                let output =
                    OutputScalar { port: port_of(attribute, index), scalar, stream, at: first + index as usize };
                list.push(output);
                if let Some(capture) = attribute.capture.filter(|_| with_captures) {
                    let offset = capture.offset.saturating_add(index * scalar.bytes());
                    self.captures.push(Capture::new(output, stream, [capture.buffer, capture.stride, offset]));
                }
            }
        }
    }

    fn start_point_size(&mut self, program: &Program, context: &Context<'_>, rows: &mut Rows) {
        let is_demanded = context.state.rasterizes_points && !context.profile.has(Feature::Maintenance5);
        let (size, field) = match context.state.fixed_state_point_size {
            Some(size) => (Cell::float(size.0), StateField::FixedStatePointSize),
            None if is_demanded => (Cell::float(1.0), StateField::RasterizesPoints),
            None => return,
        };
        let row = self.find(POINT_SIZE).map(|output| output.at).unwrap_or_else(|| {
            let sibling = program
                .variables
                .outputs()
                .map(|(_, output)| output)
                .find(|output| matches!(output.role, Role::BuiltIn(builtin) if builtin.belongs_to_vertex()));
            let (at, stream) = (rows.take(1), sibling.map_or(0, |sibling| sibling.stream));
            self.of_vertex.push(OutputScalar { port: POINT_SIZE, scalar: Scalar::F32, stream, at });
            at
        });
        rows.initial.push((row..row + 1, size));
        self.point_size = Some((row, size, field));
    }

    fn add_captured_run(&mut self, run: &XfbVarying) -> Result<(), Stop> {
        let malformed = || Stop::new(Reason::Malformed, format!("{run:?} does not cover whole scalars of outputs"));
        let mut done = 0;
        while done < run.components {
            let component = run.component.saturating_add(done);
            let port = match (run.location, run.builtin) {
                (Some(location), None) => Port::Generic { location, component },
                (None, Some(builtin)) => Port::BuiltIn(builtin, component),
                _ => return Err(malformed()),
            };
            let output = self.find(port).filter(|output| output.scalar.bits() >= 32).ok_or_else(malformed)?;
            let offset = run.offset.saturating_add(4 * done);
            self.captures.push(Capture::new(output, run.stream, [run.buffer, run.stride, offset]));
            done += output.scalar.bits() / 32;
        }
        if done == run.components { Ok(()) } else { Err(malformed()) }
    }

    /// The bits stay as they are, whatever the types.
    fn route_colours(&mut self, context: &Context<'_>) {
        let has_own_sources = self.of_vertex.iter().any(|output| matches!(output.port, Port::SecondSource { .. }));
        if context.state.dual_source_blend && !has_own_sources {
            self.of_vertex.retain(|output| !matches!(output.port, Port::Generic { location: 2.., .. }));
            for output in &mut self.of_vertex {
                if let Port::Generic { location: 1, component } = output.port {
                    output.port = Port::SecondSource { location: 0, component };
                    self.colour_fields.push(StateField::DualSourceBlend);
                }
            }
        }
        for output in &self.of_vertex {
            let (Port::Generic { location, .. } | Port::SecondSource { location, .. }) = output.port else { continue };
            let target = context.state.colour_types.get(location as usize);
            if target.is_some_and(|&target| (target == ColourType::Float) != output.scalar.is_float()) {
                self.colour_fields.push(StateField::ColourTypes);
            }
        }
    }

    fn add_alpha_test(&mut self, function: CompareFunction, reference: Option<f32>) -> Result<(), Stop> {
        let alpha = self.find(Port::Generic { location: 0, component: 3 });
        let compares = !matches!(function, CompareFunction::Never | CompareFunction::Always);
        if compares && alpha.is_some_and(|alpha| !matches!(alpha.scalar, Scalar::F16 | Scalar::F32)) {
            return Err(Stop::new(Reason::Malformed, "the alpha test needs an f16 or f32 colour"));
        }
        self.alpha_test = Some(AlphaTest { function, reference, alpha });
        Ok(())
    }
}

/// Whether the host has no such output in this stage. The layer of the last stage is never lost.
fn is_dropped(port: Port, stage: Stage, context: &Context<'_>) -> bool {
    let has = |feature| context.profile.has(feature);
    let is_unseen = !has(Feature::LayerOutsideGeometry) && stage != Stage::Geometry && !context.last_before_rasterizer;
    match port {
        Port::BuiltIn(BuiltIn::Layer, _) => is_unseen,
        Port::BuiltIn(BuiltIn::ViewportIndex, _) => is_unseen || !has(Feature::MultiViewport),
        Port::BuiltIn(BuiltIn::ViewportMask, _) => !has(Feature::MultiViewport) || !has(Feature::ViewportMask),
        _ => false,
    }
}

impl Machine<'_> {
    pub(super) fn emit_vertex(&mut self, lane: usize, stream: u32) -> Result<(), Stop> {
        let limit = self.plan.program.modes.output_vertices;
        self.lanes[lane].emitted += 1;
        if self.lanes[lane].emitted > limit {
            return Err(Stop::undefined(Undefined::TooManyVertices, format!("lane {lane} emits more than {limit}")));
        }
        let vertex = self.leaving_vertex(lane, stream)?;
        self.output.lanes[lane].emissions.push(Emission::Vertex { stream, vertex });
        if self.plan.program.modes.forgets_outputs {
            for output in self.plan.outputs.of_vertex.iter().filter(|it| matches!(it.port, Port::Generic { .. })) {
                self.registers.set(output.at, lane, Cell::UNDEFINED);
            }
        }
        Ok(())
    }

    /// Once every lane has ended.
    pub(super) fn report_outputs(&mut self) -> Result<(), Stop> {
        let outputs = &self.plan.outputs;
        for output in &outputs.of_patch {
            self.output.patch.set(output.port, output.scalar.bits(), self.shared[output.at]);
        }
        for lane in 0..self.lanes.len() {
            if self.plan.program.stage == Stage::Geometry || self.lanes[lane].is_killed {
                continue;
            }
            if let Some(test) = &outputs.alpha_test
                && !self.passes_alpha_test(lane, test)?
            {
                self.output.lanes[lane].discarded = true;
                self.coverage.mark_field(StateField::AlphaTestFunc);
            }
            self.output.lanes[lane].vertex = self.leaving_vertex(lane, 0)?;
        }
        Ok(())
    }

    fn leaving_vertex(&mut self, lane: usize, stream: u32) -> Result<Vertex, Stop> {
        let outputs = &self.plan.outputs;
        outputs.colour_fields.iter().for_each(|&field| self.coverage.mark_field(field));
        let window = match outputs.window_position {
            Some((x, scale)) => Some((x, self.clip_position(lane, x, scale)?)),
            None => None,
        };
        let depth = outputs.converted_depth.map(|z| (z, self.converted_depth(lane, z)));
        let mut leaving = |row| match (depth, window) {
            (_, Some((x, clip))) if (x..x + 2).contains(&row) => {
                if clip[row - x].is_specified() {
                    self.coverage.mark_field(StateField::DisableViewportTransform);
                }
                clip[row - x]
            }
            (Some((z, converted)), _) if z == row => {
                if converted.is_specified() {
                    self.coverage.mark_field(StateField::ConvertDepthMode);
                }
                converted
            }
            _ => {
                let cell = self.registers.get(row, lane);
                match outputs.point_size {
                    Some((at, size, field)) if (at, size) == (row, cell) => self.coverage.mark_field(field),
                    _ => {}
                }
                cell
            }
        };
        let mut varyings = Varyings::with_capacity(outputs.of_vertex.len());
        for output in outputs.of_vertex.iter().filter(|output| output.stream == stream) {
            varyings.set(output.port, output.scalar.bits(), leaving(output.at));
        }
        let captures = outputs.captures.iter().filter(|capture| capture.stream == stream);
        let captures: Vec<_> =
            captures.map(|capture| Captured { cell: leaving(capture.row), ..capture.place }).collect();
        if outputs.captures_by_state && !captures.is_empty() {
            self.coverage.mark_field(StateField::XfbVaryings);
        }
        Ok(Vertex { varyings, captures })
    }

    /// The x and y that the viewport transform takes back to the pixels that the program gave.
    fn clip_position(&self, lane: usize, x: usize, scale: u32) -> Result<[Cell; 2], Stop> {
        let scales = [self.draw_value(scale)?, self.draw_value(scale.saturating_add(4))?];
        Ok([0, 1].map(|axis| {
            let scaled =
                self.operation(Op::FMul, Scalar::F32).apply([self.registers.get(x + axis, lane), scales[axis]]);
            self.operation(Op::FSub, Scalar::F32).apply([scaled, self.registers.get(x + 3, lane)])
        }))
    }

    fn converted_depth(&self, lane: usize, z: usize) -> Cell {
        let sum = self.operation(Op::FAdd, Scalar::F32).apply([z, z + 1].map(|row| self.registers.get(row, lane)));
        self.operation(Op::FMul, Scalar::F32).apply([sum, Cell::float(0.5)])
    }

    fn passes_alpha_test(&mut self, lane: usize, test: &AlphaTest) -> Result<bool, Stop> {
        let comparison = match test.function {
            CompareFunction::Never => return Ok(false),
            CompareFunction::Always => return Ok(true),
            CompareFunction::Less => Op::FOrdLt,
            CompareFunction::Equal => Op::FOrdEq,
            CompareFunction::LessEqual => Op::FOrdLe,
            CompareFunction::Greater => Op::FOrdGt,
            CompareFunction::NotEqual => Op::FOrdNe,
            CompareFunction::GreaterEqual => Op::FOrdGe,
        };
        let controls = &self.plan.program.modes.float_controls;
        let alpha = test.alpha.filter(|_| self.lanes[lane].wrote_alpha).map_or(Cell::float(1.0), |alpha| {
            Operation::new(Op::FConvert, alpha.scalar, Scalar::F32, controls)
                .apply([self.registers.get(alpha.at, lane)])
        });
        if test.reference.is_some() {
            self.coverage.mark_field(StateField::AlphaTestReference);
        }
        let reference = Cell::float(test.reference.unwrap_or(0.0));
        let passes = Operation::new(comparison, Scalar::F32, Scalar::Bool, controls).apply([alpha, reference]);
        Ok(decided(passes, "the tested alpha")? != 0)
    }
}
