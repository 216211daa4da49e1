//! Finds data races, and the atomics whose results depend on the order of lanes.
//!
//! Lanes run in one order, but only a barrier orders two lanes of a group, and nothing orders groups. No two fragments
//! have one pixel, so interlocks order nothing either.

use shadewright_recompiler::ir::{
    Arena, Barrier, Form, MemoryClasses, Op, Program, Scalar, Scope, Stage, Traits, Var, VariableKind,
};
use shadewright_spirv::machine::{Cell, Group, Stop, Undefined};

/// An invocation is numbered by its group, and below that by its lane.
const LANE_BITS: u32 = 10;

/// The kinds of memory that barriers order separately.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Buffer,
    Workgroup,
    Image,
    /// Of a tessellation control shader.
    Output,
}

/// How a variable is watched.
#[derive(Clone, Copy)]
struct Watch {
    class: Class,
    /// No access divides a run of two to this power of its units, so such a granule has one history.
    granule_shift: u32,
}

/// Races can only be on the variables that lanes share and some instruction writes.
fn watches(program: &Program) -> Arena<Var, Option<Watch>> {
    // Whether it is written, and the narrowest scalar that is accessed, up to 4 bytes.
    let mut uses = Arena::<Var, _>::filled(program.variables.len(), (false, 4));
    // An address may lead into any storage buffer, so with one they all count as the same variable.
    let addressed = program.variables.iter().find(|(_, variable)| variable.kind.is_addressed()).map(|(var, _)| var);
    let user = |var: Var| match (addressed, &program.variables[var].kind) {
        (Some(first), VariableKind::Storage(_)) => first,
        _ => program.variables.principal(var),
    };
    for func in program.functions.items() {
        for value in func.instructions() {
            let inst = func.inst(value);
            let (var, bytes) = match inst.op.row().form {
                Form::Access(_) => (user(inst.access().var), func.accessed_type(value).scalar().bytes()),
                Form::Image(_) => (inst.image_access().image, 4),
                _ => continue,
            };
            uses[var] = (uses[var].0 || inst.op.is(Traits::EFFECT), bytes.min(uses[var].1));
        }
    }
    let watch = |var: Var| {
        let (is_written, bytes) = uses[user(var)];
        let (class, granule) = match program.variables[var].kind {
            VariableKind::Storage(_) => (Class::Buffer, bytes),
            VariableKind::Workgroup(_) => (Class::Workgroup, 1),
            VariableKind::Image(_) => (Class::Image, 1),
            VariableKind::Output(_) if program.stage == Stage::TessControl => (Class::Output, 1),
            _ => return None,
        };
        is_written.then(|| Watch { class, granule_shift: granule.trailing_zeros() })
    };
    uses.handles().map(watch).collect()
}

/// Part of a variable, in bytes, scalars or texels.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub var: Var,
    pub element: u32,
    pub start: u32,
    pub length: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Touch {
    Read,
    Write,
    /// A write that may meet other writes, since it leaves the value as they do.
    Rewrite,
    Atomic,
    AtomicLoad,
}

/// Accesses of one kind that nothing orders among themselves: the range of their invocations, and the latest's time.
#[derive(Clone, Copy)]
struct Accesses {
    first: u32,
    last: u32,
    time: u32,
}

#[derive(Clone, Copy, Default)]
struct History {
    reads: Option<Accesses>,
    writes: Option<Accesses>,
    atomics: Option<Accesses>,
    atomic_loads: Option<Accesses>,
}

/// For each [`Class`], the time before which accesses are ordered.
type Times = [u32; 4];

/// What the barriers of the running group have ordered.
#[derive(Default)]
struct Order {
    group: u32,
    subgroup_shift: u32,
    now: u32,
    /// By lane: its last memory barriers for the subgroup, and for the group. A control barrier makes them count.
    released: Vec<[Times; 2]>,
    subgroup_fences: Vec<Times>,
    group_fence: Times,
}

impl Order {
    fn invocation(&self, lane: usize) -> u32 {
        self.group << LANE_BITS | lane as u32
    }

    fn is_in_group(&self, accesses: Accesses) -> bool {
        accesses.first >> LANE_BITS == self.group
    }

    fn is_behind_group_fence(&self, accesses: Accesses, class: Class) -> bool {
        self.is_in_group(accesses) && accesses.time < self.group_fence[class as usize]
    }

    /// Whether `accesses` happen before what `lane` does now, however lanes are scheduled.
    fn precede(&self, accesses: Option<Accesses>, lane: usize, class: Class) -> bool {
        let Some(accesses) = accesses else { return true };
        let own = self.invocation(lane);
        let differences = (accesses.first ^ own) | (accesses.last ^ own);
        differences == 0
            || self.is_behind_group_fence(accesses, class)
            || differences >> self.subgroup_shift == 0
                && accesses.time < self.subgroup_fences[lane >> self.subgroup_shift][class as usize]
    }

    /// Accesses that precede this one are forgotten: whatever races with them races with it too.
    fn add(&self, accesses: &mut Option<Accesses>, lane: usize, class: Class) {
        let own = self.invocation(lane);
        let (first, last) = match *accesses {
            Some(known) if !self.precede(*accesses, lane, class) => (known.first.min(own), known.last.max(own)),
            _ => (own, own),
        };
        *accesses = Some(Accesses { first, last, time: self.now });
    }
}

/// The operations and widths of some atomics.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mix {
    #[default]
    Nothing,
    Only(Op, u32),
    Operations(u32),
    Widths,
}

impl Mix {
    fn with(self, op: Op, width: u32) -> Self {
        match self {
            Self::Nothing => Self::Only(op, width),
            same if same == Self::Only(op, width) => same,
            Self::Only(_, known) | Self::Operations(known) if known == width => Self::Operations(width),
            _ => Self::Widths,
        }
    }
}

/// Tells whether float additions are exact in any order: all terms are multiples of one power of two, and the sum of
/// their magnitudes fits the significand.
#[derive(Clone, Copy)]
struct Sum {
    quantum: f64,
    magnitude: f64,
}

impl Default for Sum {
    fn default() -> Self {
        Self { quantum: f64::INFINITY, magnitude: 0.0 }
    }
}

impl Sum {
    fn add(&mut self, scalar: Scalar, old: Cell, addend: Cell) -> bool {
        let [old, addend] = [old, addend].map(|cell| scalar.float_value(cell.bits()).abs());
        self.quantum = self.quantum.min(lowest_bit(old)).min(lowest_bit(addend));
        self.magnitude = self.magnitude.max(old) + addend;
        let (digits, least, greatest) = match scalar {
            Scalar::F32 => (f32::MANTISSA_DIGITS, f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (f64::MANTISSA_DIGITS, f64::MIN_POSITIVE, f64::MAX),
        };
        self.quantum >= least && self.magnitude < (self.quantum * (1u64 << digits) as f64).min(greatest)
    }
}

/// The value of the lowest set bit of a magnitude's significand.
fn lowest_bit(magnitude: f64) -> f64 {
    let bits = magnitude.to_bits();
    match bits << 12 {
        _ if bits == 0 => f64::INFINITY,
        0 => magnitude,
        _ => magnitude - f64::from_bits(bits & (bits - 1)),
    }
}

#[derive(Clone, Copy, Default)]
struct AtomicHistory {
    since_barrier: Mix,
    ever: Mix,
    sum: Sum,
    /// An old value was handed out as known.
    is_trusted: bool,
    /// Likewise, the result of an atomic load.
    is_load_trusted: bool,
}

/// Of one element of a variable, by granule. Each list grows to the last one that is touched.
#[derive(Clone, Default)]
struct Shadow {
    plain: Vec<History>,
    atomic: Vec<AtomicHistory>,
    /// Lanes meet here in no fixed order. This outlives a run, so that the next knows it from the start.
    is_contended: Vec<bool>,
    /// Likewise, an atomic load meets another lane's atomic that writes.
    is_load_contended: Vec<bool>,
}

fn entry<T: Clone + Default>(list: &mut Vec<T>, index: u32) -> &mut T {
    if list.len() <= index as usize {
        list.resize(index as usize + 1, T::default());
    }
    &mut list[index as usize]
}

/// One atomic of one lane.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub op: Op,
    pub scalar: Scalar,
    pub old: Cell,
    pub operand: Cell,
}

pub(super) struct Races {
    watches: Arena<Var, Option<Watch>>,
    shadows: Arena<Var, Vec<Shadow>>,
    order: Order,
    doubts_order: bool,
    trusted_too_soon: bool,
}

impl Races {
    /// Without `doubts_order` it still finds races, but takes what atomics give in this run's order as known.
    pub fn new(program: &Program, doubts_order: bool) -> Self {
        let watches = watches(program);
        let shadows = Arena::filled(watches.len(), Vec::new());
        Self { watches, shadows, order: Order::default(), doubts_order, trusted_too_soon: false }
    }

    /// Whether an atomic gave an old value as known, and a later one turned out to contend for it. Another run of the
    /// same inputs does not repeat that.
    pub fn trusted_too_soon(&self) -> bool {
        self.doubts_order && self.trusted_too_soon
    }

    pub fn begin_group(&mut self, group: &Group<'_>) {
        for (watch, shadows) in self.watches.items().iter().zip(self.shadows.items_mut()) {
            if group.index() == 0 || watch.is_some_and(|watch| matches!(watch.class, Class::Workgroup | Class::Output))
            {
                for shadow in shadows {
                    shadow.plain.clear();
                    shadow.atomic.clear();
                }
            }
        }
        let order = &mut self.order;
        (order.group, order.subgroup_shift) = (group.index(), group.subgroup_size().ilog2());
        (order.now, order.group_fence) = (0, Times::default());
        order.released.clear();
        order.released.resize(group.lanes() as usize, Default::default());
        order.subgroup_fences.clear();
        order.subgroup_fences.resize(group.lanes().div_ceil(group.subgroup_size()) as usize, Times::default());
    }

    /// The memory part of either kind of barrier.
    pub fn release(&mut self, lanes: &[usize], barrier: Barrier) {
        let order = &mut self.order;
        order.now += 1;
        let classes = [
            (MemoryClasses::BUFFER, Class::Buffer),
            (MemoryClasses::WORKGROUP, Class::Workgroup),
            (MemoryClasses::IMAGE, Class::Image),
        ];
        let scopes = if barrier.memory == Scope::Subgroup { 1 } else { 2 };
        for (_, class) in classes.into_iter().filter(|&(flag, _)| barrier.classes.contains(flag)) {
            for &lane in lanes {
                order.released[lane][..scopes].iter_mut().for_each(|times| times[class as usize] = order.now);
            }
        }
    }

    /// The control part of a barrier, for whole subgroups or the whole group.
    pub fn meet(&mut self, lanes: &[usize], execution: Scope) {
        let Order { released, subgroup_fences, group_fence, subgroup_shift, now, .. } = &mut self.order;
        let earliest = |lanes: &[[Times; 2]], scope: usize| -> Times {
            std::array::from_fn(|class| lanes.iter().map(|times| times[scope][class]).min().unwrap_or(0))
        };
        let size = 1 << *subgroup_shift;
        for &leader in lanes.iter().filter(|&&lane| lane % size == 0) {
            subgroup_fences[leader / size] = earliest(&released[leader..released.len().min(leader + size)], 0);
        }
        if execution != Scope::Subgroup {
            *group_fence = earliest(released, 1);
            group_fence[Class::Output as usize] = *now;
        }
    }

    #[inline]
    pub fn touch(&mut self, lane: usize, span: Span, touch: Touch) -> Result<(), Stop> {
        let Some(Watch { class, granule_shift }) = self.watches[span.var] else { return Ok(()) };
        let (order, shadow) = (&self.order, entry(&mut self.shadows[span.var], span.element));
        for granule in span.start >> granule_shift..(span.start + span.length) >> granule_shift {
            let History { reads, writes, atomics, atomic_loads } = entry(&mut shadow.plain, granule);
            let (rivals, own) = match touch {
                Touch::Read => ([*writes, *atomics, None, None], reads),
                Touch::Write => ([*writes, *atomics, *reads, *atomic_loads], writes),
                Touch::Rewrite => ([*atomics, *reads, None, None], writes),
                Touch::Atomic => ([*writes, *reads, None, None], atomics),
                Touch::AtomicLoad => ([*writes, None, None, None], atomic_loads),
            };
            if !rivals.into_iter().all(|rival| order.precede(rival, lane, class)) {
                return Err(race(lane, span));
            }
            order.add(own, lane, class);
        }
        Ok(())
    }

    /// Touches `span`, and tells whether the value that the update leaves there is the same in any order of lanes.
    pub fn update(&mut self, lane: usize, span: Span, update: Update) -> Result<bool, Stop> {
        let Some(Watch { class, granule_shift }) = self.watches[span.var] else { return Ok(true) };
        let (order, shadow) = (&self.order, entry(&mut self.shadows[span.var], span.element));
        let mut is_settled = true;
        for granule in span.start >> granule_shift..(span.start + span.length) >> granule_shift {
            let (earlier, history) = (entry(&mut shadow.plain, granule).atomics, entry(&mut shadow.atomic, granule));
            if !order.precede(shadow.plain[granule as usize].atomic_loads, lane, class) {
                *entry(&mut shadow.is_load_contended, granule) = true;
                self.trusted_too_soon |= history.is_load_trusted;
            }
            if earlier.is_some_and(|earlier| order.is_behind_group_fence(earlier, class)) {
                history.since_barrier = Mix::Nothing;
            }
            history.since_barrier = history.since_barrier.with(update.op, span.length);
            history.ever = history.ever.with(update.op, span.length);
            let commutes = match update.op {
                Op::FAdd => history.sum.add(update.scalar, update.old, update.operand),
                // Either of two zeros may be the least.
                Op::NMin | Op::NMax => {
                    let is_zero = |cell: Cell| update.scalar.float_value(cell.bits()) == 0.0;
                    update.old == update.operand || !is_zero(update.old) || !is_zero(update.operand)
                }
                Op::AtomicExchange | Op::AtomicCompareExchange => false,
                _ => true,
            };
            let Some(rivals) = earlier.filter(|_| !order.precede(earlier, lane, class)) else { continue };
            *entry(&mut shadow.is_contended, granule) = true;
            self.trusted_too_soon |= history.is_trusted;
            match if order.is_in_group(rivals) { history.since_barrier } else { history.ever } {
                Mix::Only(..) => is_settled &= commutes,
                Mix::Widths => return Err(race(lane, span)),
                _ => is_settled = false,
            }
        }
        self.touch(lane, span, Touch::Atomic)?;
        Ok(is_settled || !self.doubts_order)
    }

    /// Touches `span` with an atomic load, and tells whether that gives the same in any order, as far as is known.
    pub fn observe(&mut self, lane: usize, span: Span) -> Result<bool, Stop> {
        let Some(Watch { class, granule_shift }) = self.watches[span.var] else { return Ok(true) };
        self.touch(lane, span, Touch::AtomicLoad)?;
        let (order, shadow) = (&self.order, entry(&mut self.shadows[span.var], span.element));
        let granules = span.start >> granule_shift..(span.start + span.length) >> granule_shift;
        let mut is_contended = false;
        for granule in granules.clone() {
            is_contended |= *entry(&mut shadow.is_load_contended, granule)
                || !order.precede(entry(&mut shadow.plain, granule).atomics, lane, class);
        }
        granules.for_each(|granule| entry(&mut shadow.atomic, granule).is_load_trusted |= !is_contended);
        Ok(!is_contended || !self.doubts_order)
    }

    /// Whether the old value of an [update](Self::update) of `span` is the same in any order, as far as is known.
    pub fn trust(&mut self, span: Span) -> bool {
        let shift = self.watches[span.var].map_or(0, |watch| watch.granule_shift);
        let shadow = entry(&mut self.shadows[span.var], span.element);
        let granules = span.start >> shift..(span.start + span.length) >> shift;
        let is_contended = granules.clone().any(|granule| *entry(&mut shadow.is_contended, granule));
        granules.for_each(|granule| entry(&mut shadow.atomic, granule).is_trusted |= !is_contended);
        !is_contended || !self.doubts_order
    }
}

fn race(lane: usize, Span { var, element, start, .. }: Span) -> Stop {
    Stop::undefined(Undefined::DataRace, format!("lane {lane} races on place {start} of {var:?}, element {element}"))
}
