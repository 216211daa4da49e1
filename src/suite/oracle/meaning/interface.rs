//! The inputs and outputs stay as they were, so that the output links wherever the source did.

use super::side::Side;
use super::{Breaches, Pair, Rule};
use shadewright_spirv::module::{Operands, Target, View};
use shadewright_vocabulary::Stage;
use spirv::Decoration::{self, *};
use spirv::{Op, Word};
use std::collections::BTreeMap;
use std::fmt;

const INTERPOLATIONS: [Decoration; 5] = [Flat, NoPerspective, Centroid, Sample, PerVertexKHR];
/// More members than this fit no device's locations.
const MAX_ITEMS: usize = 1024;

/// By what a variable or a member is matched with the neighbouring stage.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    BuiltIn(spirv::BuiltIn),
    Generic { location: u32, component: u32, index: u32, stream: u32, is_patch: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    is_output: bool,
    position: Position,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let direction = if self.is_output { "output" } else { "input" };
        match self.position {
            Position::BuiltIn(builtin) => write!(f, "the {direction} {builtin:?}"),
            Position::Generic { location, component, .. } => {
                write!(f, "the {direction} at location {location}, component {component}")
            }
        }
    }
}

/// A variable, or a member at any depth, that has no struct in it.
struct Item {
    ty: String,
    /// The type of its variable, if it is a member.
    within: Option<String>,
    /// Itself and all that it lies in, outermost first.
    targets: Vec<Target>,
}

impl Item {
    fn has(&self, side: &Side<'_>, decoration: Decoration) -> bool {
        self.targets.iter().any(|&target| side.view.has(target, decoration))
    }
}

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    let (before, after) = (items(pair.source), items(pair.output));
    for (key, new) in &after {
        if let Some(old) = before.get(key) {
            check_decorations(pair, key, old, new, breaches);
        }
    }
    if pair.request.has_state {
        return;
    }
    // Vertex attributes and colours match formats, and no other stage.
    let stage = pair.source.entry.stage();
    let links = |key: &Key| stage != Some(if key.is_output { Stage::Fragment } else { Stage::Vertex });
    let is_generic = |key: &Key| matches!(key.position, Position::Generic { .. });
    // A 64-bit type that the host lacks becomes words, in several variables and outside any block.
    let has_words = |item: &Item| {
        let ty = item.within.as_ref().unwrap_or(&item.ty);
        ty.contains("f64") && !pair.offers(spirv::Capability::Float64)
            || (ty.contains("i64") || ty.contains("u64")) && !pair.offers(spirv::Capability::Int64)
    };
    let follows_words = |key: &Key| before.range(..key).next_back().is_some_and(|(_, earlier)| has_words(earlier));
    for (key, new) in after.iter().filter(|(key, _)| links(key)) {
        match before.get(key) {
            Some(old) if has_words(old) => {}
            None if follows_words(key) => {}
            Some(old) => check_types(pair, key, old, new, breaches),
            None if is_generic(key) => breaches.add(Rule::InterfaceType, format!("the source lacks {key}")),
            None => {}
        }
    }
    // The next stage may declare an input that is never written.
    for key in before.keys().filter(|key| key.is_output && links(key) && is_generic(key) && !after.contains_key(key)) {
        breaches.add(Rule::InterfaceType, format!("{key} is gone"));
    }
}

fn check_decorations(pair: &Pair<'_>, key: &Key, old: &Item, new: &Item, breaches: &mut Breaches) {
    let is_builtin = matches!(key.position, Position::BuiltIn(_));
    let mut compare = |rule, decoration| {
        let (was, is) = (old.has(pair.source, decoration), new.has(pair.output, decoration));
        // To be invariant does no harm.
        if was != is && (was || decoration != Invariant) {
            breaches.add(rule, format!("{key} has {} {decoration:?}", if was { "lost" } else { "gained" }));
        }
    };
    // A built-in is flat by its nature, and flat shading is part of the state.
    for decoration in INTERPOLATIONS.into_iter().filter(|&it| !(is_builtin && it == Flat || pair.request.has_state)) {
        compare(Rule::Interpolation, decoration);
    }
    // A built-in is matched with nothing, so it may become more exact.
    if !is_builtin || new.has(pair.output, RelaxedPrecision) {
        compare(Rule::RelaxedPrecision, RelaxedPrecision);
    }
    if key.is_output {
        compare(Rule::Invariant, Invariant);
    }
}

fn check_types(pair: &Pair<'_>, key: &Key, old: &Item, new: &Item, breaches: &mut Breaches) {
    let is_builtin = matches!(key.position, Position::BuiltIn(_));
    if old.ty != new.ty && !is_builtin && pair.offers(spirv::Capability::StorageInputOutput16) {
        breaches.add(Rule::InterfaceType, format!("{key} was {}, and is {}", old.ty, new.ty));
    }
    // A fragment shader's built-ins come from the rasterizer, and a profile may ask for the block.
    let is_free = pair.source.entry.stage() == Some(Stage::Fragment)
        || old.within.is_none() && pair.request.profile.per_vertex_block;
    if old.within != new.within && !(is_builtin && is_free) {
        let show =
            |item: &Item| item.within.as_ref().map_or("a variable of its own".to_owned(), |ty| format!("in {ty}"));
        breaches.add(Rule::InterfaceBlock, format!("{key} was {}, and is {}", show(old), show(new)));
    }
}

fn items(side: &Side<'_>) -> BTreeMap<Key, Item> {
    let view = side.view;
    let mut items = BTreeMap::new();
    for port in side.entry.ports.iter().filter(|port| port.member.unwrap_or(0) == 0) {
        let ty = port.vertices.map_or(port.variable.pointee, |vertices| vertices.id(0));
        let is_struct = view.defined_by(view.without_arrays(ty), Op::TypeStruct).is_some();
        let within = is_struct.then(|| describe(view, ty));
        let mut walk = Walk { view, is_output: port.is_output, within, location: 0, items: &mut items };
        walk.visit(ty, &mut vec![(port.variable.id, None)]);
    }
    items
}

struct Walk<'w> {
    view: &'w View<'w>,
    is_output: bool,
    within: Option<String>,
    /// The next that is free.
    location: u32,
    items: &'w mut BTreeMap<Key, Item>,
}

impl Walk<'_> {
    /// Of an array of structs, only the first element gives items.
    fn visit(&mut self, ty: Word, targets: &mut Vec<Target>) {
        let view = self.view;
        self.location = targets.last().and_then(|&own| view.number(own, Location)).unwrap_or(self.location);
        let (location, element) = (self.location, view.without_arrays(ty));
        if let Some(members) = view.defined_by(element, Op::TypeStruct) {
            for (member, index) in members.ids_from(0).zip(0..) {
                targets.push((element, Some(index)));
                self.visit(member, targets);
                targets.pop();
            }
        } else if self.items.len() < MAX_ITEMS {
            let number = |decoration| targets.iter().rev().find_map(|&it| view.number(it, decoration)).unwrap_or(0);
            let position = match targets.iter().find_map(|&target| view.builtin(target)) {
                Some(builtin) => Position::BuiltIn(builtin),
                None => Position::Generic {
                    location,
                    component: number(Component),
                    index: number(Index),
                    stream: number(Stream),
                    is_patch: targets.iter().any(|&target| view.has(target, Patch)),
                },
            };
            let item = Item { ty: describe(view, ty), within: self.within.clone(), targets: targets.clone() };
            self.items.insert(Key { is_output: self.is_output, position }, item);
        }
        self.location = location.saturating_add(locations(view, ty));
    }
}

fn locations(view: &View<'_>, ty: Word) -> u32 {
    let Some(inst) = view.definition(ty) else { return 0 };
    match inst.op() {
        Op::TypeArray => locations(view, inst.id(0)).saturating_mul(view.specialised_length(inst).unwrap_or(1)),
        Op::TypeMatrix => locations(view, inst.id(0)).saturating_mul(inst.literal(1).unwrap_or(1)),
        Op::TypeStruct => inst.ids_from(0).map(|member| locations(view, member)).fold(0, u32::saturating_add),
        Op::TypeVector => {
            let is_wide = view.definition(inst.id(0)).is_some_and(|lane| lane.literal(0) == Some(64));
            if is_wide && inst.literal(1) > Some(2) { 2 } else { 1 }
        }
        _ => 1,
    }
}

/// Types match if these texts do.
fn describe(view: &View<'_>, ty: Word) -> String {
    let Some(inst) = view.definition(ty) else { return String::new() };
    let number = |operand| inst.literal(operand).unwrap_or(0);
    match inst.op() {
        Op::TypeFloat => format!("f{}", number(0)),
        Op::TypeInt => format!("{}{}", if number(1) == 0 { 'u' } else { 'i' }, number(0)),
        Op::TypeVector | Op::TypeMatrix => format!("{}x{}", describe(view, inst.id(0)), number(1)),
        Op::TypeArray => format!("[{}; {}]", describe(view, inst.id(0)), view.specialised_length(inst).unwrap_or(0)),
        Op::TypeStruct => {
            let member = |(member, index)| match view.builtin((ty, Some(index))) {
                Some(builtin) => format!("{builtin:?}: {}", describe(view, member)),
                None => describe(view, member),
            };
            let members: Vec<_> = inst.ids_from(0).zip(0..).map(member).collect();
            format!("{} {{{}}}", if view.has((ty, None), Block) { "block" } else { "struct" }, members.join(", "))
        }
        op => format!("{op:?}"),
    }
}
