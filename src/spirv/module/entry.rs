//! All that the oracles read off a module, gathered once.

use super::access::{Access, Place, Tracer};
use super::descriptor::Descriptor;
use super::parse::{Parsed, stage_of};
use super::port::Port;
use super::view::{Operands, View};
use rspirv::dr::{Instruction, Operand};
use shadewright_vocabulary::Stage;
use spirv::{ExecutionMode, ExecutionModel};

pub struct Analysis<'a> {
    pub parsed: &'a Parsed,
    pub view: View<'a>,
    pub entries: Vec<Entry<'a>>,
    pub descriptors: Vec<Descriptor<'a>>,
    /// Those in functions that no entry point reaches.
    pub stray_accesses: Vec<Access<'a>>,
    /// There may be accesses that are not listed.
    pub lost_track: bool,
}

impl<'a> Analysis<'a> {
    pub fn new(parsed: &'a Parsed) -> Self {
        let view = View::new(parsed.module());
        let mut tracer = Tracer::new(&view);
        let entries = view.module.entry_points.iter().filter_map(|inst| Entry::new(&view, inst, &mut tracer)).collect();
        let stray_accesses = tracer.trace_the_rest();
        let lost_track = tracer.lost_track;
        let descriptors = view.globals().filter_map(|global| Descriptor::new(&view, global)).collect();
        Self { parsed, view, entries, descriptors, stray_accesses, lost_track }
    }
}

pub struct Entry<'a> {
    pub model: ExecutionModel,
    pub modes: Vec<&'a Instruction>,
    pub ports: Vec<Port<'a>>,
    /// An initialiser counts as a store.
    pub accesses: Vec<Access<'a>>,
}

impl<'a> Entry<'a> {
    fn new(view: &View<'a>, inst: &'a Instruction, tracer: &mut Tracer<'_, 'a>) -> Option<Self> {
        let &Operand::ExecutionModel(model) = inst.operands.first()? else { return None };
        let function = inst.id(1);
        let modes = view.module.execution_modes.iter().filter(|mode| mode.id(0) == function).collect();
        let mut entry = Self { model, modes, ports: Vec::new(), accesses: tracer.trace(&[function]) };
        // Before SPIR-V 1.4, a variable may be listed twice.
        let mut interface: Vec<_> = inst.ids_from(3).collect();
        interface.sort_unstable();
        interface.dedup();
        for global in interface.into_iter().filter_map(|id| view.global(id)) {
            Port::gather(view, model, global, &mut entry.ports);
            if global.inst.id(1) != 0 {
                let place = Place { variable: global.id, path: Default::default(), non_uniform: false };
                entry.accesses.push(Access { inst: global.inst, place, writes: true });
            }
        }
        Some(entry)
    }

    pub fn stage(&self) -> Option<Stage> {
        stage_of(self.model)
    }

    pub fn mode(&self, mode: ExecutionMode) -> Option<&'a Instruction> {
        self.modes.iter().copied().find(|inst| mode_of(inst) == Some(mode))
    }

    pub fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.mode(mode).is_some()
    }

    /// The first operand of a mode.
    pub fn mode_number(&self, mode: ExecutionMode) -> Option<u32> {
        self.mode(mode)?.literal(2)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Port<'a>> {
        self.ports.iter().filter(|port| !port.is_output)
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Port<'a>> {
        self.ports.iter().filter(|port| port.is_output)
    }

    /// The stores to an output, or the loads from an input.
    pub fn uses(&self, port: &Port<'_>) -> impl Iterator<Item = &Access<'a>> {
        self.accesses.iter().filter(|access| access.writes == port.is_output && port.is_within(&access.place))
    }

    pub fn is_used(&self, port: &Port<'_>) -> bool {
        self.uses(port).next().is_some()
    }

    /// A built-in output, if something stores to it.
    pub fn written(&self, builtin: spirv::BuiltIn) -> Option<&Port<'a>> {
        self.outputs().find(|port| port.builtin == Some(builtin) && self.is_used(port))
    }

    pub fn writes(&self, descriptor: &Descriptor<'_>) -> bool {
        self.accesses.iter().any(|access| access.writes && access.place.variable == descriptor.variable.id)
    }
}

pub fn mode_of(inst: &Instruction) -> Option<ExecutionMode> {
    match inst.operands.get(1)? {
        &Operand::ExecutionMode(mode) => Some(mode),
        _ => None,
    }
}
