//! The inputs and outputs of an entry point as vectors, each with its name and the ports of its lanes.

use super::entry::Entry;
use super::layout::{Layout, Number};
use super::port::{Port, builtin_name};
use super::view::View;
use crate::machine;
use spirv::{Decoration, Word};

/// Far more than any device's interface holds.
const MAX_BYTES: u64 = 1 << 14;

#[derive(Clone, Debug)]
pub struct Varying {
    pub variable: Word,
    pub name: String,
    pub is_output: bool,
    pub number: Number,
    /// One for each lane.
    pub ports: Vec<machine::Port>,
}

impl Entry<'_> {
    /// Those of one vertex, where there is an array of them.
    pub fn varyings(&self, view: &View<'_>) -> Vec<Varying> {
        let (mut varyings, mut location) = (Vec::new(), 0u32);
        for port in &self.ports {
            let block = view.without_arrays(port.variable.pointee);
            // A later member of a block follows the one before it, unless it has a location of its own.
            location = match port.member {
                Some(1..) => view.number((block, port.member), Decoration::Location).unwrap_or(location),
                _ => port.slot.map_or(0, |slot| slot.location),
            };
            let Some(layout) = Layout::new(view, port.ty) else { continue };
            let (root, mut scalars) = (name_of(view, port, location), 0);
            let is_second_source = view.number((port.variable.id, None), Decoration::Index) == Some(1);
            let first = port.slot.map_or(0, |slot| slot.component % 4);
            layout.visit(MAX_BYTES, &mut |field| {
                let step = field.number.scalar.bits().div_ceil(32);
                let port_of = |lane: u32| {
                    let at = first + lane * step;
                    let (location, component) = (location.saturating_add(at / 4), at % 4);
                    Some(match port.builtin {
                        Some(builtin) => machine::Port::BuiltIn(builtin_name(builtin)?, scalars + lane),
                        None if is_second_source => machine::Port::SecondSource { location, component },
                        None => machine::Port::Generic { location, component },
                    })
                };
                varyings.push(Varying {
                    variable: port.variable.id,
                    name: field.name(&root),
                    is_output: port.is_output,
                    number: field.number,
                    ports: (0..field.lanes).filter_map(port_of).collect(),
                });
                scalars += field.lanes;
                location = location.saturating_add((first + field.lanes * step).div_ceil(4));
            });
        }
        varyings
    }
}

fn name_of(view: &View<'_>, port: &Port<'_>, location: u32) -> String {
    let variable = view.name((port.variable.id, None));
    let block = view.without_arrays(port.variable.pointee);
    let own = if port.member.is_some() { view.name((block, port.member)) } else { variable };
    match (own, port.builtin, variable.filter(|_| port.member.is_some())) {
        (Some(member), None, Some(variable)) => format!("{variable}.{member}"),
        (Some(name), ..) => name.to_owned(),
        (None, Some(builtin), _) => format!("{builtin:?}"),
        (None, None, _) => format!("location{location}"),
    }
}
