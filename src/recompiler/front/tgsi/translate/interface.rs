//! What each `IN`, `OUT` and `SV` register stands for, and the locations of the varyings.

use super::modes::DISTANCES;
use super::{Translator, ZEROS, lanes_of};
use crate::front::assembly::{Outcome, Position};
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{self, Declaration, File, Location, Operand, PropertyName, Semantic};
use crate::ir::{Attribute, BuiltIn, Interpolation, Role, Sampling, Shape, Slot, Stage, Type, Var, VariableKind};
use smallvec::SmallVec;

/// `GENERIC[n]` is at location n below this.
const OWN_LOCATIONS: u32 = 32;

#[derive(Default)]
pub struct Interface<'a> {
    pub ports: Vec<Port<'a>>,
    /// How many clip distances and how many cull distances the inputs have, and the outputs.
    distances: [[u32; 2]; 2],
}

/// One register of `IN`, `OUT` or `SV`.
#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub declaration: &'a Declaration,
    pub register: u32,
    /// `GENERIC[n]` for vertex attribute n.
    pub semantic: (Semantic, u32),
    pub meaning: Meaning,
    pub per_vertex: bool,
    /// The lanes that are declared, and the stream of each.
    mask: u8,
    pub streams: [u8; 4],
    /// For an output: the lanes that some instruction writes, and its first slot unless it is a control shader's.
    pub written: u8,
    pub slot: u32,
    /// The variable of a generic, once it has one.
    var: Option<Var>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// With the number by which it is linked, if its location is not its own.
    Generic {
        location: u32,
        link: Option<u32>,
    },
    /// The built-in starts at this lane of the register.
    BuiltIn(BuiltIn, u32),
    Distances,
    /// An input that is worked out, or an output that goes nowhere.
    Other,
}

/// A scalar of a variable.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub var: Var,
    pub offset: u32,
    pub ty: Type,
}

impl Port<'_> {
    pub fn is_output(&self) -> bool {
        self.declaration.file == File::Output
    }
}

fn builtin_of(semantic: Semantic, stage: Stage, is_output: bool) -> Option<(BuiltIn, u32)> {
    let builtin = match semantic {
        Semantic::Position if stage == Stage::Fragment && is_output => return Some((BuiltIn::FragDepth, 2)),
        Semantic::Stencil => return Some((BuiltIn::FragStencilRef, 1)),
        Semantic::Position if stage == Stage::Fragment => BuiltIn::FragCoord,
        Semantic::Position => BuiltIn::Position,
        Semantic::PointSize => BuiltIn::PointSize,
        Semantic::ClipDistance => BuiltIn::ClipDistance,
        Semantic::CullDistance => BuiltIn::CullDistance,
        Semantic::Face => BuiltIn::FrontFacing,
        Semantic::PrimitiveId => BuiltIn::PrimitiveId,
        Semantic::InstanceId => BuiltIn::InstanceIndex,
        Semantic::VertexId | Semantic::VertexIdNoBase => BuiltIn::VertexIndex,
        Semantic::BaseVertex => BuiltIn::BaseVertex,
        Semantic::BaseInstance => BuiltIn::BaseInstance,
        Semantic::DrawId => BuiltIn::DrawIndex,
        Semantic::GridSize => BuiltIn::NumWorkgroups,
        Semantic::BlockId => BuiltIn::WorkgroupId,
        Semantic::ThreadId => BuiltIn::LocalInvocationId,
        Semantic::PointCoord => BuiltIn::PointCoord,
        Semantic::ViewportIndex => BuiltIn::ViewportIndex,
        Semantic::ViewportMask => BuiltIn::ViewportMask,
        Semantic::Layer => BuiltIn::Layer,
        Semantic::SampleId => BuiltIn::SampleId,
        Semantic::SamplePosition => BuiltIn::SamplePosition,
        Semantic::SampleMask => BuiltIn::SampleMask,
        Semantic::InvocationId => BuiltIn::InvocationId,
        Semantic::TessCoord => BuiltIn::TessCoord,
        Semantic::TessOuter => BuiltIn::TessLevelOuter,
        Semantic::TessInner => BuiltIn::TessLevelInner,
        Semantic::VerticesIn => BuiltIn::InputVertices,
        Semantic::HelperInvocation => BuiltIn::HelperInvocation,
        Semantic::SubgroupSize => BuiltIn::SubgroupSize,
        Semantic::SubgroupInvocation => BuiltIn::SubgroupInvocationId,
        Semantic::SubgroupEqMask => BuiltIn::SubgroupEqMask,
        Semantic::SubgroupGeMask => BuiltIn::SubgroupGeMask,
        Semantic::SubgroupGtMask => BuiltIn::SubgroupGtMask,
        Semantic::SubgroupLeMask => BuiltIn::SubgroupLeMask,
        Semantic::SubgroupLtMask => BuiltIn::SubgroupLtMask,
        _ => return None,
    };
    Some((builtin, 0))
}

/// `None` if the stage has no such register.
fn meaning_of((semantic, index): (Semantic, u32), file: File, stage: Stage) -> Option<Meaning> {
    use Semantic::*;
    let is_output = file == File::Output;
    let is_there = |&(builtin, _): &(BuiltIn, u32)| {
        if is_output { builtin.row().output_of } else { builtin.row().input_of }.has(stage)
    };
    match builtin_of(semantic, stage, is_output).filter(is_there) {
        Some((BuiltIn::ClipDistance | BuiltIn::CullDistance, _)) => return (index < 2).then_some(Meaning::Distances),
        Some((builtin, lane)) => return (index == 0).then_some(Meaning::BuiltIn(builtin, lane)),
        None => {}
    }
    let at_own_location = Meaning::Generic { location: index, link: None };
    let linked = Meaning::Generic { location: 0, link: Some((semantic as u32) << 8 | index) };
    match (semantic, file, stage) {
        (BlockSize, File::SystemValue, Stage::Compute) | (EdgeFlag, File::Output, Stage::Vertex) => {
            Some(Meaning::Other)
        }
        (Color, File::Output, Stage::Fragment) => (index < limits::COLOURS).then_some(at_own_location),
        (_, File::SystemValue, _) | (_, _, Stage::Compute) | (_, File::Output, Stage::Fragment) => None,
        (Patch, File::Output, Stage::TessControl) | (Patch, File::Input, Stage::TessEval) => Some(linked),
        (Generic, ..) if index < OWN_LOCATIONS => Some(at_own_location),
        (_, File::Input, Stage::Vertex) => None,
        (Generic | Color | BackColor | Fog | TexCoord | Normal | ClipVertex | Layer | ViewportIndex, ..) => {
            Some(linked)
        }
        _ => None,
    }
}

impl<'a> Translator<'a> {
    pub fn declare_ports(&mut self, declaration: &'a Declaration) -> Outcome {
        let (Declaration { at, file, first, last, mask, streams, .. }, stage) = (declaration, self.stage);
        for register in *first..=*last {
            let name = || format!("{}[{register}]", file.name());
            let semantic = match declaration.semantic {
                _ if (*file, stage) == (File::Input, Stage::Vertex) => (Semantic::Generic, register),
                Some((semantic, index)) => (semantic, index + register - first),
                None => return Err(at.illegal(format!("{} needs a semantic", name()))),
            };
            let spelling = || format!("{}[{}]", semantic.0.name(), semantic.1);
            let meaning = meaning_of(semantic, *file, stage).filter(|_| semantic.1 < limits::SEMANTIC_INDICES);
            let Some(meaning) = meaning else {
                return Err(at.illegal(format!("{} cannot be {} in the {stage} stage", name(), spelling())));
            };
            let is_rival = |other: &&mut Port| {
                let has_semantic = other.semantic == semantic && *file != File::SystemValue;
                other.declaration.file == *file && (other.register == register || has_semantic)
            };
            match self.interface.ports.iter_mut().find(is_rival) {
                // Varyings that are packed into one register each declare their own lanes of it.
                Some(other) if (other.register, other.semantic) == (register, semantic) => {
                    other.mask |= mask;
                    lanes_of(*mask).for_each(|lane| other.streams[lane] = streams[lane]);
                    continue;
                }
                Some(other) if other.register == register => {
                    return Err(at.illegal(format!("{} is declared with two semantics", name())));
                }
                Some(_) => return Err(at.illegal(format!("two registers are {}", spelling()))),
                None => {}
            }
            let has_vertices = BuiltIn::Position.is_per_vertex(stage, *file == File::Output);
            let per_vertex = match meaning {
                Meaning::BuiltIn(builtin, _) => has_vertices && builtin.belongs_to_vertex(),
                _ => has_vertices && semantic.0 != Semantic::Patch,
            };
            let port = Port {
                declaration,
                register,
                semantic,
                meaning,
                per_vertex,
                mask: *mask,
                streams: *streams,
                written: 0,
                slot: 0,
                var: None,
            };
            self.interface.ports.push(port);
        }
        Ok(())
    }

    /// Once all is declared.
    pub fn lay_out_interface(&mut self) -> Outcome {
        let shader = self.shader;
        for destination in shader.instructions.iter().flat_map(|instruction| shader.destinations(instruction)) {
            if destination.file == File::Output {
                for port in self.candidates(destination) {
                    self.interface.ports[port].written |= destination.mask;
                }
            }
        }
        let defaults = self.default_lanes();
        for port in self.interface.ports.iter_mut().filter(|port| port.is_output()) {
            let is_vector = matches!(port.meaning, Meaning::Generic { .. } | Meaning::BuiltIn(BuiltIn::Position, _));
            port.slot = self.registers.add(if is_vector { defaults } else { ZEROS });
        }
        for is_output in [false, true] {
            self.place_varyings(is_output);
            self.interface.distances[usize::from(is_output)] = self.count_distances(is_output)?;
        }
        Ok(())
    }

    /// Gives each varying that is linked by a number the lowest location that is free, in the order of those.
    fn place_varyings(&mut self, is_output: bool) {
        let (mut taken, mut linked) = (0u128, SmallVec::<[(u32, &mut u32); 4]>::new());
        for port in self.interface.ports.iter_mut().filter(|port| port.is_output() == is_output) {
            match &mut port.meaning {
                Meaning::Generic { location, link: Some(link) } => linked.push((*link, location)),
                Meaning::Generic { location, link: None } => taken |= 1 << *location,
                _ => {}
            }
        }
        linked.sort_unstable();
        for (_, location) in linked {
            *location = taken.trailing_ones();
            taken |= 1 << *location;
        }
    }

    fn count_distances(&self, is_output: bool) -> Outcome<[u32; 2]> {
        let (mut counts, mut at) = ([0; 2], Position::START);
        let ports = self.interface.ports.iter().filter(|port| port.is_output() == is_output);
        for port in ports.filter(|port| port.meaning == Meaning::Distances) {
            let lanes = if is_output { port.written } else { port.mask };
            let count = &mut counts[usize::from(port.semantic.0 == Semantic::CullDistance)];
            *count = lanes_of(lanes).fold(*count, |count, lane| count.max(4 * port.semantic.1 + lane as u32 + 1));
            at = port.declaration.at;
        }
        if counts == [0; 2] {
            return Ok(counts);
        }
        let names = [PropertyName::NumClipdistEnabled, PropertyName::NumCulldistEnabled];
        let [clip, cull] = names.map(|name| self.shader.property(name).unwrap_or(0));
        // The properties speak of the outputs, so they divide the inputs only if the host has not said how to.
        if counts[1] == 0 && !is_output && self.options.previous_distances[1] > 0 {
            counts = self.options.previous_distances;
        } else if counts[1] == 0 && (cull > 0 || is_output && clip > 0) {
            counts = [clip, cull];
        }
        at.check_limit(counts[0].saturating_add(counts[1]) as usize, DISTANCES as usize, "clip and cull distances")?;
        Ok(counts)
    }

    /// The ports that an operand can name: with an index, its array, or else those with the semantic of its base.
    pub fn candidates(&self, operand: &Operand) -> SmallVec<[usize; 4]> {
        let ports =
            || self.interface.ports.iter().enumerate().filter(|(_, port)| port.declaration.file == operand.file);
        let base = ports().find(|(_, port)| port.register as i32 == operand.index.offset);
        if operand.index.indirect.is_none() {
            return base.map(|(position, _)| position).into_iter().collect();
        }
        let is_in_array = |port: &Port| operand.array != 0 && port.declaration.array == Some(operand.array.into());
        let has_array = ports().any(|(_, port)| is_in_array(port));
        let semantic = base.map_or(Semantic::Generic, |(_, port)| port.semantic.0);
        let is_named = |port: &Port| if has_array { is_in_array(port) } else { port.semantic.0 == semantic };
        ports().filter(|(_, port)| is_named(port)).map(|(position, _)| position).collect()
    }

    /// Where a lane of a port is, if anywhere.
    pub fn scalar_of(&mut self, position: usize, lane: u32) -> Option<Scalar> {
        let port = self.interface.ports[position];
        let (builtin, offset, length) = match port.meaning {
            Meaning::Generic { .. } => {
                return Some(Scalar { var: self.generic(position), offset: lane, ty: Type::F32 });
            }
            Meaning::BuiltIn(builtin, first) => (builtin, lane.checked_sub(first)?, 1),
            Meaning::Distances => {
                let [clip, cull] = self.interface.distances[usize::from(port.is_output())];
                match 4 * port.semantic.1 + lane {
                    index if port.semantic.0 == Semantic::CullDistance => (BuiltIn::CullDistance, index, cull),
                    index if index < clip => (BuiltIn::ClipDistance, index, clip),
                    index => (BuiltIn::CullDistance, index - clip, cull),
                }
            }
            Meaning::Other => return None,
        };
        let is_there = offset < builtin.shape(length).scalars();
        is_there.then(|| Scalar { var: self.builtin(builtin, length, &port), offset, ty: builtin.row().ty.element() })
    }

    fn builtin(&mut self, builtin: BuiltIn, length: u32, port: &Port) -> Var {
        let is_output = port.is_output();
        let known = if is_output { self.variables.find_output(builtin) } else { self.variables.find_input(builtin) };
        known.unwrap_or_else(|| {
            let mut attribute = Attribute::builtin(builtin, length, self.stage, is_output);
            let is_relative = || self.shader.property(PropertyName::LayerViewportRelative).is_some_and(|it| it != 0);
            attribute.viewport_relative = is_output && builtin == BuiltIn::Layer && is_relative();
            attribute.invariant = is_output && port.declaration.invariant;
            self.declare_attribute(attribute, is_output)
        })
    }

    pub fn declare_attribute(&mut self, attribute: Attribute, is_output: bool) -> Var {
        self.variables.declare(if is_output { VariableKind::Output(attribute) } else { VariableKind::Input(attribute) })
    }

    pub fn generic(&mut self, position: usize) -> Var {
        let port = self.interface.ports[position];
        let var = port.var.unwrap_or_else(|| self.declare_attribute(self.generic_attribute(&port), port.is_output()));
        self.interface.ports[position].var = Some(var);
        var
    }

    /// Four floats, since nothing says whether the other end interpolates them. A move keeps their bits.
    pub fn generic_attribute(&self, port: &Port) -> Attribute {
        let Meaning::Generic { location, link } = port.meaning else { unreachable!("only a generic has a location") };
        let declaration = port.declaration;
        let mut attribute =
            Attribute::new(Role::Generic(Slot { location, component: 0 }), Shape::of(Type::F32.with_lanes(4)));
        (attribute.semantic, attribute.per_vertex) = (link, port.per_vertex);
        attribute.patch = port.semantic.0 == Semantic::Patch;
        attribute.invariant = port.is_output() && declaration.invariant;
        if port.is_output() && self.stage == Stage::Geometry {
            let first_written = lanes_of(port.written).next().unwrap_or(0);
            attribute.stream = port.streams[first_written].into();
        } else if !port.is_output() && self.stage == Stage::Fragment {
            attribute.interpolation = match declaration.interpolation {
                None | Some(syntax::Interpolation::Constant) => Interpolation::Flat,
                Some(syntax::Interpolation::Linear) => Interpolation::NoPerspective,
                Some(syntax::Interpolation::Perspective | syntax::Interpolation::Color) => Interpolation::Smooth,
            };
            attribute.sampling = match declaration.location {
                Location::Center => Sampling::Center,
                Location::Centroid => Sampling::Centroid,
                Location::Sample => Sampling::Sample,
            };
        }
        attribute
    }
}
