//! Instructions to IR, in SSA form from the start. `cells` says how registers are kept, and `control` walks the graph.

mod arrays;
mod atomic;
mod attributes;
mod barrier;
mod bits;
mod cells;
mod control;
mod convert;
mod defaults;
mod denormals;
mod descriptors;
mod dispatch;
mod emit;
mod flags;
mod float;
mod fragment;
mod global;
mod half;
mod handles;
mod integer;
mod interface;
mod interlock;
mod kill;
mod locations;
mod memory;
mod operands;
mod pass_through;
mod pointers;
mod predicates;
mod rounding;
mod scaling;
mod shared_pairs;
mod shortfalls;
mod surface;
mod survey;
mod system;
mod texture;
mod video;
mod warp;
mod xmad;

use super::encoding::Instruction;
use super::flow::{Code, Graph};
use super::{BankPlace, Dependencies, Environment, Error, ErrorKind, Header, Resources, Translation};
use crate::front::cells::CellStore;
use crate::ir::{Block, Function, Program, Stage, Terminator, Type, Value, Var, VariableKind, Variables};
use crate::{Diagnostic, Profile};
use cells::{Cell, HoldsCells, Own};
pub use dispatch::is_translated;
use smallvec::SmallVec;
use survey::Survey;

/// The caller adds the instruction to an error.
type Outcome<T = ()> = Result<T, ErrorKind>;

/// One program, ready to be translated.
pub struct Unit<'a> {
    environment: &'a dyn Environment,
    code: Code,
    graph: Graph,
}

impl<'a> Unit<'a> {
    pub fn new(environment: &'a dyn Environment) -> Result<Self, Error> {
        environment.header().check()?;
        let code = Code::scan(environment)?;
        Ok(Self { environment, graph: Graph::new(&code)?, code })
    }
}

struct Translator<'a> {
    environment: &'a dyn Environment,
    header: &'a Header,
    profile: &'a Profile,
    survey: &'a Survey,
    stage: Stage,

    func: Function,
    variables: Variables,
    block: Block,
    inst: Instruction,
    /// Of the current node.
    is_uniform: bool,
    may_repeat: bool,

    registers: Vec<Cell>,
    guard: Option<operands::Condition>,
    guarded_writes: SmallVec<[(usize, Cell); 4]>,
    cells: CellStore<Own>,

    /// Whether `.FTZ` takes instructions of its own in `f32` arithmetic.
    flushes_by_hand: bool,
    /// Whether it does where no mode can help: for `f16`, and in a move.
    has_exact_denormals: bool,
    /// Values that are flushed already, in order.
    normal_values: Vec<Value>,
    /// A bit for each `Scalar` that arithmetic is done in.
    float_types: u8,

    memory: memory::Memory,
    interface: interface::Interface,
    /// Whether an address that goes round a loop is taken to stay in its buffer, and the addresses that were.
    trusts_loops: bool,
    trusted: Vec<(Cell, BankPlace)>,
    invocation_id: Option<Value>,
    /// The local in which a killed invocation counts its rounds of loops.
    helper_rounds: Option<Var>,
    shortfalls: Vec<Diagnostic>,
    images: descriptors::Images,
    tracing: handles::Tracing,
    resources: Resources,
    dependencies: Dependencies,
}

/// Translates programs that run one after the other. The last has the stage's header.
pub fn translate(units: &mut [Unit<'_>], profile: &Profile) -> Result<Translation, Error> {
    let mut survey = Survey::of(units.iter().map(|unit| &unit.code));
    if survey.reads_ticket {
        interlock::recognise(units, &mut survey)?;
    }
    survey.choose_denormal_mode(profile, units[0].environment.needs_exact_denormals());
    if survey.is_convergent {
        units.iter_mut().for_each(|unit| unit.graph.find_merge_points(&unit.code));
    }
    let mut translator = Translator::new(&units[0], profile, &survey);
    translator.run(units)?;
    let mut back_edge_pointers = None;
    loop {
        let (was_kept, tracing) = (translator.trust_was_kept(), translator.corrected_tracing());
        if was_kept && tracing.is_none() {
            break;
        } else if !was_kept {
            back_edge_pointers = Some(translator.pointers_from_back_edges());
        }
        let (trusts_loops, tracing) = (back_edge_pointers.is_none(), tracing.unwrap_or_default());
        translator = Translator { trusts_loops, tracing, ..Translator::new(&units[0], profile, &survey) };
        translator.memory.pointers.from_back_edges = back_edge_pointers.clone().unwrap_or_default();
        translator.run(units)?;
    }
    Ok(translator.finish(units))
}

impl<'a> Translator<'a> {
    fn new(first: &Unit<'a>, profile: &'a Profile, survey: &'a Survey) -> Self {
        let (environment, header) = (first.environment, first.environment.header());
        let is_exact = environment.needs_exact_denormals();
        Self {
            environment,
            header,
            profile,
            survey,
            stage: header.stage,
            func: Function::with_capacity(Type::VOID, 4 * first.code.items.len() + 16),
            variables: Variables::with_capacity(8),
            block: Function::ENTRY,
            inst: first.code.items[0].inst,
            is_uniform: true,
            may_repeat: false,
            registers: Vec::with_capacity(32),
            guard: None,
            guarded_writes: SmallVec::new(),
            cells: CellStore::with_capacity(2 * first.code.items.len() + 16),
            flushes_by_hand: is_exact && !survey.flushes_by_mode,
            has_exact_denormals: is_exact,
            normal_values: Vec::new(),
            float_types: 0,
            memory: memory::Memory::default(),
            interface: interface::Interface::default(),
            trusts_loops: true,
            trusted: Vec::new(),
            invocation_id: None,
            helper_rounds: None,
            shortfalls: Vec::new(),
            images: descriptors::Images::default(),
            tracing: handles::Tracing::default(),
            resources: Resources::default(),
            dependencies: Dependencies::default(),
        }
    }

    fn run(&mut self, units: &[Unit<'a>]) -> Result<(), Error> {
        self.ask_for_draw_parameters(units[units.len() - 1].environment);
        self.begin_fragment();
        for (position, unit) in units.iter().enumerate() {
            (self.environment, self.header) = (unit.environment, unit.environment.header());
            self.begin_interface(position == 0);
            if !self.walk(&unit.code, &unit.graph)? {
                break;
            } else if position == units.len() - 1 {
                self.end_fragment();
                if self.header.is_pass_through() {
                    self.pass_primitive_on()?;
                }
                self.checked().terminate(Terminator::Return(None));
            }
        }
        self.finish_interface();
        self.finish_parameters();
        Ok(self.check_size()?)
    }

    fn finish(mut self, units: &mut [Unit<'_>]) -> Translation {
        for (position, unit) in units.iter_mut().rev().enumerate() {
            let ranges = if position == 0 { &mut self.dependencies.code } else { &mut self.dependencies.vertex_a_code };
            *ranges = unit.code.ranges();
            self.dependencies.constants.append(&mut unit.code.constants);
        }
        self.dependencies.constants.sort_unstable();
        self.dependencies.constants.dedup();
        if self.survey.orders_memory {
            self.variables.items_mut().iter_mut().for_each(|variable| make_coherent(&mut variable.kind));
        }
        let mut modes = self.header.modes;
        modes.float_controls = self.survey.float_controls(self.profile, self.float_types);
        modes.interlock = self.interlock_mode().or(modes.interlock);
        let narrow = self.profile.subgroup_size.filter(|&size| size < warp::WIDTH && self.survey.spans_warp);
        let mut diagnostics = if narrow.is_some() { vec![Diagnostic::NarrowSubgroup] } else { Vec::new() };
        if self.images.indexes_pool {
            diagnostics.push(Diagnostic::PoolTypeAssumed);
        }
        if self.images.has_unanswered_query {
            diagnostics.push(Diagnostic::TextureQueryUnanswered);
        }
        if !self.shortfalls.is_empty() {
            self.report_shortfalls(&mut diagnostics);
        }
        if units.iter().any(|unit| unit.code.has_open_table() || unit.graph.has_stray_pop) {
            diagnostics.push(Diagnostic::UnboundedJump);
        }
        Translation {
            program: Program {
                stage: self.stage,
                modes,
                variables: self.variables,
                functions: vec![self.func].into(),
                layouts: Default::default(),
                spec_constants: Default::default(),
            },
            resources: self.resources,
            dependencies: self.dependencies,
            diagnostics,
        }
    }

    fn require_stage(&self, stage: Stage, refusal: &'static str) -> Outcome {
        if self.stage == stage { Ok(()) } else { Err(ErrorKind::Illegal(refusal)) }
    }
}

fn make_coherent(kind: &mut VariableKind) {
    match kind {
        VariableKind::Storage(buffer) => buffer.coherent = true,
        VariableKind::Image(image) => {
            if let crate::ir::ImageUse::Storage { coherent, .. } = &mut image.usage {
                *coherent = true;
            }
        }
        _ => {}
    }
}
