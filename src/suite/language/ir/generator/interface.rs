//! What each stage takes from the one before and gives to the next.

use super::host::Host;
use super::varyings::{self, Locations};
use shadewright_recompiler::ir::{Attribute, BuiltIn, Modes, OutputTopology, Role, Scalar, Shape, Slot, Stage, Type};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::dice::Dice;

/// How a program treats a declared input or output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Usage {
    Live,
    /// Only dead code touches it.
    Dead,
    /// The output that takes the checksum.
    Digest,
    /// The position, where it puts the vertex in a tile of a device's frame.
    Tile,
    /// It passes the id of a tessellated point to the geometry stage.
    Id,
}

pub(super) struct Port {
    pub attribute: Attribute,
    pub usage: Usage,
    /// For an output: a bit for each scalar that every invocation writes. No invocation writes any other, except for
    /// the distances, which start as zeros.
    pub written: u32,
}

impl Port {
    fn new(attribute: Attribute, usage: Usage) -> Self {
        Self { written: (1 << attribute.shape.scalars()) - 1, attribute, usage }
    }

    pub fn is(&self, builtin: BuiltIn) -> bool {
        self.attribute.role == Role::BuiltIn(builtin)
    }

    pub fn is_distance(&self) -> bool {
        self.is(BuiltIn::ClipDistance) || self.is(BuiltIn::CullDistance)
    }

    pub fn is_wholly_written(&self) -> bool {
        self.written.count_ones() == self.attribute.shape.scalars()
    }
}

/// A pipeline's leaning about the built-ins whose capabilities depend on real use. A stage may depart from it.
pub(super) struct VertexBuiltIns([(BuiltIn, Option<Usage>, u32); 3]);

impl VertexBuiltIns {
    pub fn new(dice: &mut Dice, host: Host) -> Self {
        let clips = dice.pick(&[0, 1, 1, 2, 2, 3, 4, 4, 6, 8, 8]).min(host.0.max_clip_distances);
        // Vulkan guarantees eight distances in all.
        let culls = dice.pick(&[1, 2, 3, 4, 8]).min(8 - clips);
        let lengths = [(BuiltIn::PointSize, 1), (BuiltIn::ClipDistance, clips), (BuiltIn::CullDistance, culls)];
        Self(lengths.map(|(builtin, length)| (builtin, Self::any_usage(dice), length)))
    }

    fn any_usage(dice: &mut Dice) -> Option<Usage> {
        dice.weighted(&[(7, Some(Usage::Live)), (5, Some(Usage::Dead)), (8, None)])
    }

    fn ports(&self, dice: &mut Dice, stage: Stage, is_output: bool) -> Vec<Port> {
        let port = |&(builtin, usual, most): &(BuiltIn, Option<Usage>, u32)| {
            let usage = if dice.chance(75) { usual } else { Self::any_usage(dice) }.filter(|_| most > 0)?;
            let length = if dice.chance(80) { most } else { dice.range(1..=most) };
            Some(Port::new(Attribute::builtin(builtin, length, stage, is_output), usage))
        };
        self.0.iter().filter_map(port).collect()
    }
}

#[derive(Default)]
pub(super) struct Interface {
    /// Without the built-ins that no stage feeds, which statements declare as they need them.
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// Whether a geometry stage may use streams other than 0.
    pub has_streams: bool,
    /// A geometry stage comes before this fragment stage, and does not pass the primitive's id on.
    pub lacks_primitive_id: bool,
}

impl Interface {
    pub fn new(
        dice: &mut Dice,
        host: Host,
        (stage, modes): (Stage, &Modes),
        producer: Option<(Stage, &Self)>,
        builtins: &VertexBuiltIns,
    ) -> Self {
        let mut interface = Self::default();
        if stage == Stage::Compute {
            return interface;
        }
        match producer {
            Some((previous, producer)) => {
                interface.take_varyings(dice, host, stage, producer);
                interface.take_builtins(dice, host, stage, producer, builtins);
                interface.lacks_primitive_id =
                    previous == Stage::Geometry && producer.live(BuiltIn::PrimitiveId).is_none();
            }
            None => interface.take_attributes(dice, host.in_attributes()),
        }
        let points = stage == Stage::Geometry && modes.output_topology == OutputTopology::Points;
        interface.has_streams = points && host.has(Feature::GeometryStreams) && dice.chance(75);
        interface.give_varyings(dice, host, stage);
        interface.give_builtins(dice, host, stage, modes);
        if stage != Stage::Fragment {
            interface.give_vertex_builtins(dice, host, stage, builtins);
        }
        interface
    }

    fn live(&self, builtin: BuiltIn) -> Option<&Port> {
        self.outputs.iter().find(|output| output.is(builtin) && output.usage == Usage::Live)
    }

    fn take(&mut self, attributes: Vec<Attribute>) {
        self.inputs.extend(attributes.into_iter().map(|attribute| Port::new(attribute, Usage::Live)));
    }

    fn take_attributes(&mut self, dice: &mut Dice, host: Host) {
        let mut locations = Locations { next: 0, colours: false };
        for _ in 0..dice.pick(&[0, 1, 1, 2, 3]) {
            self.take(locations.allocate(dice, host));
        }
    }

    fn take_varyings(&mut self, dice: &mut Dice, host: Host, stage: Stage, producer: &Self) {
        let location = |attribute: &Attribute| varyings::slot(attribute).map(|slot| slot.location);
        let generic: Vec<&Attribute> = producer
            .outputs
            .iter()
            .map(|output| &output.attribute)
            .filter(|output| location(output).is_some())
            .collect();
        for group in generic.chunk_by(|a, b| location(a) == location(b)) {
            self.take(varyings::consume(dice, host, stage, group));
        }
        if dice.chance(20) {
            let next = generic.iter().filter_map(|output| Some(location(output)? + output.shape.locations())).max();
            let mut unwritten = Locations { next: next.unwrap_or(0), colours: false }.allocate(dice, host);
            let source = Attribute { patch: stage == Stage::TessEval && dice.chance(30), ..unwritten[0].clone() };
            varyings::qualify(dice, host, stage, &source, &mut unwritten);
            self.take(unwritten);
        }
    }

    fn take_builtins(&mut self, dice: &mut Dice, host: Host, stage: Stage, producer: &Self, builtins: &VertexBuiltIns) {
        let mut candidates = builtins.ports(dice, stage, false);
        for builtin in [BuiltIn::Position, BuiltIn::TessLevelOuter, BuiltIn::TessLevelInner] {
            candidates.push(Port::new(Attribute::builtin(builtin, 1, stage, false), Usage::Live));
        }
        for port in candidates {
            let Role::BuiltIn(builtin) = port.attribute.role else { continue };
            let is_fed = port.is_distance() || producer.live(builtin).is_some();
            if builtin.row().input_of.has(stage) && host.has_builtin(builtin, stage) && is_fed && dice.chance(60) {
                self.inputs.push(port);
            }
        }
    }

    fn give_varyings(&mut self, dice: &mut Dice, host: Host, stage: Stage) {
        let colours = stage == Stage::Fragment;
        let mut locations = Locations { next: u32::from(colours && dice.chance(12)), colours };
        let per_vertex = stage == Stage::TessControl;
        for _ in 0..dice.pick(&[0, 1, 1, 1, 2, 2, 3]) {
            let patch = per_vertex && dice.chance(45);
            let stream = if self.has_streams && dice.chance(50) { dice.below(4) } else { 0 };
            for attribute in locations.allocate(dice, host) {
                let invariant = !colours && dice.chance(8);
                let attribute = Attribute { patch, per_vertex: per_vertex && !patch, stream, invariant, ..attribute };
                self.give(dice, attribute, 20);
            }
        }
        let first = self.outputs.first().map(|first| &first.attribute);
        if let Some(first) = first.filter(|first| colours && locations.next == 1 && first.shape.dims.is_empty()) {
            let second_source = Attribute { blend_index: 1, ..first.clone() };
            if dice.chance(25) {
                self.give(dice, second_source, 0);
            }
        }
        let digest = Attribute { per_vertex, ..locations.plain(dice, Type::I32) };
        self.outputs.push(Port::new(digest, Usage::Digest));
    }

    fn give(&mut self, dice: &mut Dice, attribute: Attribute, partly_percent: u32) {
        let mut port = Port::new(attribute, Usage::Live);
        if dice.chance(partly_percent) {
            port.written &= dice.bits() as u32;
        }
        self.outputs.push(port);
    }

    fn give_builtins(&mut self, dice: &mut Dice, host: Host, stage: Stage, modes: &Modes) {
        for &builtin in BuiltIn::ALL.iter().filter(|builtin| builtin.row().output_of.has(stage)) {
            let percent = match builtin {
                BuiltIn::Position | BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => 88,
                BuiltIn::FragDepth if modes.depth_hint.is_some() => 90,
                _ if builtin.belongs_to_vertex() => 0,
                _ => 22,
            };
            if dice.chance(percent) && host.has_builtin(builtin, stage) {
                let mut attribute = Attribute::builtin(builtin, dice.range(1..=2), stage, true);
                attribute.invariant = builtin == BuiltIn::Position && dice.chance(15);
                attribute.viewport_relative =
                    builtin == BuiltIn::Layer && host.has_builtin(BuiltIn::ViewportMask, stage) && dice.chance(40);
                self.give(dice, attribute, 0);
            }
        }
        // Vulkan lets a stage write the viewport's index or a mask, not both.
        if self.live(BuiltIn::ViewportMask).is_some() {
            self.outputs.retain(|output| !output.is(BuiltIn::ViewportIndex));
        }
    }

    fn give_vertex_builtins(&mut self, dice: &mut Dice, host: Host, stage: Stage, builtins: &VertexBuiltIns) {
        for mut port in builtins.ports(dice, stage, true) {
            let Role::BuiltIn(builtin) = port.attribute.role else { continue };
            let is_dropped = builtin == BuiltIn::PointSize && stage != Stage::TessControl;
            if port.is_distance() && dice.chance(60) {
                port.written &=
                    if dice.chance(50) { 1 << dice.below(port.attribute.shape.scalars()) } else { dice.bits() as u32 };
            }
            if host.has_builtin(builtin, stage) || is_dropped {
                self.outputs.push(port);
            }
        }
        let stream = if self.has_streams && dice.chance(15) { dice.below(4) } else { 0 };
        for output in &mut self.outputs {
            if matches!(output.attribute.role, Role::BuiltIn(builtin) if builtin.belongs_to_vertex()) {
                output.attribute.stream = stream;
            }
        }
    }

    /// Makes sure of a built-in output.
    pub fn require(&mut self, builtin: BuiltIn, stage: Stage, usage: Usage) {
        match self.outputs.iter_mut().find(|output| output.is(builtin)) {
            Some(output) => output.usage = usage,
            None => self.outputs.push(Port::new(Attribute::builtin(builtin, 1, stage, true), usage)),
        }
    }

    /// Links two stages by a location that neither has.
    pub fn pass_id(evaluation: &mut Self, geometry: &mut Self) {
        let ends = evaluation.outputs.iter().chain(&geometry.inputs).map(|port| &port.attribute);
        let ends = ends.filter_map(|attribute| Some(varyings::slot(attribute)?.location + attribute.shape.locations()));
        let slot = Slot { location: ends.max().unwrap_or(0), component: 0 };
        let id = Attribute::new(Role::Generic(slot), Shape::of(Type::I32));
        evaluation.outputs.push(Port::new(id.clone(), Usage::Id));
        geometry.inputs.push(Port::new(Attribute { per_vertex: true, ..id }, Usage::Id));
    }

    /// The type of the fragment output at location 0.
    pub fn first_colour(&self) -> Option<Scalar> {
        let at_zero = |output: &&Port| varyings::slot(&output.attribute).is_some_and(|slot| slot.location == 0);
        self.outputs.iter().find(at_zero).map(|output| output.attribute.shape.scalar)
    }
}
