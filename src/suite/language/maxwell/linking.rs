//! Where each attribute of a stage lies among the host's inputs and outputs, by the rules of docs/maxwell-stages.md.
//! It is worked out from the programs' keys, apart from the front end.

use super::Program;
use super::header::Keys;
use shadewright_spirv::machine::{BuiltIn, Port, Stage};
use std::collections::{BTreeMap, BTreeSet};

/// The header has no bit for it.
pub const VIEWPORT_MASK: u32 = 0x3a0;
/// Stands for the two words of patch data at 0x18, and sorts after the vectors that get their locations first.
const PATCH_HEAD: u32 = 0x400;

/// By the address of a vector that has no location of its own.
type Locations = BTreeMap<u32, u32>;

#[derive(Clone, Debug, Default)]
pub(super) struct Links {
    /// What leaves the stage.
    pub outputs: BTreeSet<u32>,
    /// The part of that which a pass-through geometry shader takes from its input.
    pub passed: BTreeSet<u32>,
    /// What program A of the pair writes, if this is program B.
    pub of_program_a: BTreeSet<u32>,
    /// What leaves the stage before, if the case has it.
    offered: Option<BTreeSet<u32>>,
    input_locations: Locations,
    output_locations: Locations,
    first_patch_location: u32,
}

pub fn is_fixed_function(address: u32) -> bool {
    matches!(address, 0x280..0x2c0 | 0x2e8 | 0x300..0x3a0)
}

/// A generic or fixed-function attribute.
pub fn is_varying(address: u32) -> bool {
    (0x80..0x280).contains(&address) || is_fixed_function(address)
}

fn locations(listed: &BTreeSet<u32>, keys: &Keys) -> Locations {
    let mut taken: BTreeSet<u32> = listed.range(0x80..0x280).map(|address| (address - 0x80) / 16).collect();
    let patch_addresses = (0x20..0x200).filter(|address| address / 4 < keys.patch_words);
    taken.extend(patch_addresses.map(|address| keys.first_patch_location + (address - 0x20) / 16));
    let mut vectors: BTreeSet<u32> = listed.iter().filter(|&&it| is_fixed_function(it)).map(|it| it & !15).collect();
    if keys.patch_words > 6 {
        vectors.insert(PATCH_HEAD);
    }
    vectors.into_iter().zip((0..).filter(|location| !taken.contains(location))).collect()
}

fn passed(keys: &Keys, offered: Option<&BTreeSet<u32>>) -> BTreeSet<u32> {
    let assumed = if keys.pass_through_mask.is_some() { 0x70..0x280 } else { 0x70..0x80 };
    let mut passed = match offered.filter(|_| keys.follows) {
        Some(offered) => offered.clone(),
        None => keys.inputs.iter().copied().chain(assumed.step_by(4)).collect(),
    };
    // The point size is left open, since not every host can hand it on.
    passed.retain(|&address| is_varying(address) || matches!(address, 0x70..0x80 | 0x2c0..0x2e0));
    passed.retain(|address| keys.pass_through_mask.as_ref().is_none_or(|mask| mask.contains(address)));
    passed
}

/// Gives each program its links, and each header that asks for it the stage before.
pub(super) fn link(programs: &mut [Program]) {
    let mut previous: &[Program] = &[];
    for stage in programs.chunk_by_mut(|a, b| a.keys.modes.stage == b.keys.modes.stage) {
        let (keys, before) = (&stage[stage.len() - 1].keys, previous.last().map(|program| &program.keys.links));
        let mut links = Links { first_patch_location: keys.first_patch_location, ..Links::default() };
        links.offered = before.map(|before| before.outputs.clone());
        links.input_locations = match before {
            Some(before) => before.output_locations.clone(),
            // Its locations depend on the patch data that it reads.
            None if keys.modes.stage == Stage::TessEval => Locations::new(),
            None => {
                let inputs = keys.inputs.iter().chain(&keys.smooth).chain(&keys.no_perspective).copied();
                let is_listed =
                    |address: &u32| keys.modes.stage != Stage::Fragment || !(0x2a0..0x2c0).contains(address);
                locations(&inputs.filter(is_listed).collect(), &Keys { patch_words: 0, ..keys.clone() })
            }
        };
        if keys.pass_through {
            links.passed = passed(keys, links.offered.as_ref());
        }
        links.outputs = stage.iter().flat_map(|program| &program.keys.outputs).chain(&links.passed).copied().collect();
        if keys.modes.stage == Stage::Vertex || links.outputs.range(0x70..0x80).next().is_some() {
            links.outputs.extend([0x70, 0x74, 0x78, 0x7c]);
        }
        links.output_locations = locations(&links.outputs, keys);
        for program in stage.iter_mut() {
            program.keys.links = links.clone();
            links.of_program_a.clone_from(&program.keys.outputs);
            for earlier in previous.iter().filter(|_| program.keys.follows) {
                program.binary.header.follow(&earlier.binary.header);
            }
        }
        previous = stage;
    }
}

fn at(location: u32, address: u32) -> Port {
    Port::Generic { location, component: address / 4 % 4 }
}

fn vertex_port(address: u32, locations: &Locations) -> Option<Port> {
    match address {
        0x60 => Some(Port::BuiltIn(BuiltIn::PrimitiveId, 0)),
        0x64 => Some(Port::BuiltIn(BuiltIn::Layer, 0)),
        0x68 => Some(Port::BuiltIn(BuiltIn::ViewportIndex, 0)),
        0x6c => Some(Port::BuiltIn(BuiltIn::PointSize, 0)),
        0x70..0x80 => Some(Port::BuiltIn(BuiltIn::Position, (address - 0x70) / 4)),
        0x80..0x280 => Some(at((address - 0x80) / 16, address)),
        0x2c0..0x2e0 => Some(Port::BuiltIn(BuiltIn::ClipDistance, (address - 0x2c0) / 4)),
        VIEWPORT_MASK => Some(Port::BuiltIn(BuiltIn::ViewportMask, 0)),
        _ if is_fixed_function(address) => Some(at(*locations.get(&(address & !15))?, address)),
        _ => None,
    }
}

impl Links {
    /// `None` for a varying that the stage before does not list.
    pub fn input_port(&self, address: u32) -> Option<Port> {
        let is_unfed = is_varying(address) && self.offered.as_ref().is_some_and(|offered| !offered.contains(&address));
        vertex_port(address, &self.input_locations).filter(|_| !is_unfed)
    }

    pub fn output_port(&self, address: u32) -> Option<Port> {
        vertex_port(address, &self.output_locations)
    }

    pub fn patch_port(&self, address: u32, is_output: bool) -> Option<Port> {
        let locations = if is_output { &self.output_locations } else { &self.input_locations };
        match address {
            0x00..0x10 => Some(Port::BuiltIn(BuiltIn::TessLevelOuter, address / 4)),
            0x10..0x18 => Some(Port::BuiltIn(BuiltIn::TessLevelInner, (address - 0x10) / 4)),
            0x18..0x20 => Some(at(*locations.get(&PATCH_HEAD)?, address)),
            0x20..0x200 => Some(at(self.first_patch_location + (address - 0x20) / 16, address)),
            _ => None,
        }
    }

    /// Whether an output's location is one that the header leaves free, and that was given to another.
    pub fn is_given_away(&self, port: Port) -> bool {
        matches!(port, Port::Generic { location, .. } if self.output_locations.values().any(|&own| own == location))
    }
}
