//! Loads, stores and atomics.

use super::arithmetic::{Operation, reinterpreted, unknown};
use super::machine::{Machine, Operand, Step, decided};
use super::plan::Home;
use super::pure::select;
use super::races::{Span, Touch, Update};
use shadewright_recompiler::ir::{AccessForm, Count, Flags, Op, Scalar, Stage, Type, Var, VariableKind};
use shadewright_spirv::machine::{Cell, Reason, SamplePoint, State, Stop, Undefined};
use smallvec::SmallVec;

const ROW_BYTES: u32 = 16;

const LARGEST_PATCH: u32 = 32;

impl Machine<'_> {
    pub(super) fn access(&mut self, step: &Step<'_>, form: AccessForm) -> Result<(), Stop> {
        let ty =
            if matches!(form, AccessForm::Store | AccessForm::AtomicStore) { step.arg(1).ty } else { step.inst.ty };
        let (var, index) = (step.inst.access().var, step.arg(0));
        let element = Some(1 + form.data_operands()).filter(|&nth| nth < step.arg_count()).map(|nth| step.arg(nth));
        let locate = |machine: &Self, lane| {
            let index = machine.registers.get(index.row, lane);
            match (&machine.plan.homes[var], element) {
                (Home::Addressed, Some(address)) => machine.addressed_span(step, lane, address, index, ty),
                _ => machine.span(step, machine.element(step, var, element, lane)?, index, ty),
            }
        };
        if form == AccessForm::AtomicLoad {
            return self.atomic_load(step, locate);
        }
        if matches!(form, AccessForm::Atomic(_) | AccessForm::CompareExchange | AccessForm::AtomicStore) {
            let comparator = (form == AccessForm::CompareExchange).then(|| step.arg(2));
            return self.atomic(step, step.arg(1), comparator, locate);
        }
        for &lane in step.lanes {
            match form {
                AccessForm::Size => {
                    let buffer = self.resource(var, self.element(step, var, element, lane)?)?;
                    self.registers.set(step.result.row, lane, Cell::word(self.resources.buffers[buffer].size()));
                }
                AccessForm::Store => self.store(lane, locate(self, lane)?, step.arg(1))?,
                _ => self.load(step, lane, locate(self, lane)?)?,
            }
        }
        Ok(())
    }

    /// The vertex or the descriptor that an operation names; 0 if it names none.
    #[inline]
    pub(super) fn element(
        &self,
        step: &Step<'_>,
        var: Var,
        operand: Option<Operand>,
        lane: usize,
    ) -> Result<u32, Stop> {
        let Some(operand) = operand else { return Ok(0) };
        let cell = self.registers.get(operand.row, lane);
        let element = decided(cell, "the element")? as u32;
        let kind = &self.plan.program.variables[var].kind;
        let Some(descriptor) = kind.descriptor() else {
            let is_input = matches!(kind, VariableKind::Input(_));
            // No guard can make another's vertex one's own, so `store` has to see the element as it is.
            if step.inst.op == Op::Store {
                return Ok(element);
            }
            // Such an array has room for the largest patch. What lies beyond this one is only undefined.
            let takes_patches = matches!(self.plan.program.stage, Stage::TessControl | Stage::TessEval);
            if is_input && takes_patches && step.is_unchecked() && element < LARGEST_PATCH {
                return Ok(element);
            }
            let vertices = if is_input { self.group.input_vertices() } else { self.group.lanes() };
            return bounded(step, element, vertices, "vertex");
        };
        if !step.inst.flags.contains(Flags::NON_UNIFORM) && cell != self.registers.get(operand.row, step.lanes[0]) {
            return Err(Stop::undefined(Undefined::NotUniform, format!("lane {lane} names another descriptor")));
        }
        let count = match (descriptor.count, kind) {
            (Count::Array(count), _) => count,
            (_, VariableKind::Sampler(_)) => u32::MAX,
            _ => self.descriptors[var].len() as u32,
        };
        bounded(step, element, count, "descriptor")
    }

    /// The index in the resources of a buffer or an image.
    pub(super) fn resource(&self, var: Var, element: u32) -> Result<usize, Stop> {
        self.descriptors[var].clone().nth(element as usize).ok_or_else(|| self.lacking(var, element))
    }

    #[cold]
    fn lacking(&self, var: Var, element: u32) -> Stop {
        let label = self.plan.program.variables.label(var);
        Stop::new(Reason::BadInputs, format!("`{label}`[{element}] is missing, or smaller than declared"))
    }

    #[inline]
    fn span(&self, step: &Step<'_>, element: u32, index: Cell, ty: Type) -> Result<Span, Stop> {
        let access = step.inst.access();
        let (var, stride, offset) = (access.var, u64::from(access.stride), u64::from(access.offset));
        let kind = &self.plan.program.variables[var].kind;
        let extent = match kind {
            VariableKind::Storage(_) => self.resources.buffers[self.resource(var, element)?].size().into(),
            _ if step.inst.op == Op::LoadRow => u64::from(kind.extent()).next_multiple_of(ROW_BYTES.into()),
            _ => u64::from(kind.extent()),
        };
        let mut length = ty.lanes() * kind.lane_size(ty.scalar());
        let mut start = offset + if stride == 0 { 0 } else { decided(index, "the index")? * stride };
        if step.is_unchecked() && matches!(kind, VariableKind::Storage(buffer) if buffer.robust) {
            // The span is cut to the scalars that are inside.
            start = start.min(extent);
            let room = (extent - start) as u32;
            length = length.min(room - room % ty.scalar().bytes());
        } else if start + u64::from(length) > extent {
            if step.is_unchecked() {
                return Err(Stop::undefined(Undefined::OutOfRange, format!("place {start} of {extent}")));
            }
            let room = extent.checked_sub(offset + u64::from(length)).ok_or_else(|| self.lacking(var, element))?;
            start = offset + room / stride * stride;
        }
        Ok(Span { var: self.plan.program.variables.principal(var), element, start: start as u32, length })
    }

    /// The bytes go by the first variable that reaches their buffer, so that accesses through any two can race.
    fn addressed_span(
        &self,
        step: &Step<'_>,
        lane: usize,
        address: Operand,
        index: Cell,
        ty: Type,
    ) -> Result<Span, Stop> {
        let (access, program) = (step.inst.access(), self.plan.program);
        let half = |nth: usize| decided(self.registers.get(address.row + nth, lane), "the address");
        let index = if access.stride == 0 { 0 } else { decided(index, "the index")? };
        let distance = index * u64::from(access.stride) + u64::from(access.offset);
        let address = (half(0)? | half(1)? << 32).wrapping_add(distance);
        let length = ty.lanes() * ty.scalar().bytes();
        let fits =
            |&(buffer, start): &(usize, u64)| start + u64::from(length) <= self.resources.buffers[buffer].size().into();
        let Some((buffer, start)) = self.resources.buffer_at(program.stage, address).filter(fits) else {
            return Err(Stop::undefined(
                Undefined::OutOfRange,
                format!("no buffer has {length} bytes at {address:#x}"),
            ));
        };
        let promised = match &program.variables[access.var].kind {
            VariableKind::Storage(declared) => declared.address_alignment.unwrap_or(1),
            _ => 1,
        };
        let alignment = u64::from(promised.max(ty.scalar().bytes()));
        if !address.is_multiple_of(alignment) {
            return Err(Stop::undefined(Undefined::Operand, format!("{address:#x} is no multiple of {alignment}")));
        }
        let holders = self.plan.homes.iter().filter(|&(var, _)| self.descriptors[var].contains(&buffer));
        let holders = holders.filter(|&(var, _)| matches!(program.variables[var].kind, VariableKind::Storage(_)));
        let var = holders.min_by_key(|(_, home)| matches!(home, Home::Addressed)).map_or(access.var, |(var, _)| var);
        Ok(Span { var, element: (buffer - self.descriptors[var].start) as u32, start: start as u32, length })
    }

    fn load(&mut self, step: &Step<'_>, lane: usize, span: Span) -> Result<(), Stop> {
        self.races.touch(lane, span, Touch::Read)?;
        let (scalar, kind) = (step.inst.ty.scalar(), &self.plan.program.variables[step.inst.access().var].kind);
        let given = |component| self.registers.get(step.arg(1).row + component, lane);
        let point = match step.inst.op {
            Op::InterpolateAtCentroid => Some(SamplePoint::Centroid),
            Op::InterpolateAtSample => Some(SamplePoint::Sample(given(0))),
            Op::InterpolateAtOffset => Some(SamplePoint::Offset([given(0), given(1)])),
            _ => None,
        };
        for (row, component) in step.result.rows().zip(0..) {
            let start = span.start + component * kind.lane_size(scalar);
            let cell = match &self.plan.homes[span.var] {
                Home::Input(sources) => {
                    self.read_input(lane, (span.var, span.element), sources[start as usize], point)?
                }
                _ if start - span.start >= span.length => Cell::known(0),
                _ if step.inst.op == Op::LoadRow && start >= kind.extent() => Cell::UNDEFINED,
                _ => self.read(lane, Span { start, ..span }, scalar)?,
            };
            self.registers.set(row, lane, cell);
        }
        Ok(())
    }

    fn store(&mut self, lane: usize, span: Span, data: Operand) -> Result<(), Stop> {
        let (scalar, kind) = (data.ty.scalar(), &self.plan.program.variables[span.var].kind);
        match self.plan.homes[span.var] {
            Home::Buffer | Home::Addressed if self.lanes[lane].is_helper => return Ok(()),
            Home::PerVertex(_) if span.element as usize != lane => {
                return Err(Stop::undefined(Undefined::Operand, format!("lane {lane} stores another's vertex")));
            }
            _ => {}
        }
        let length = kind.lane_size(scalar);
        let is_patch_output = self.plan.program.stage == Stage::TessControl && matches!(kind, VariableKind::Output(_));
        for (row, component) in data.rows().zip(0..span.length / length) {
            let (span, cell) =
                (Span { start: span.start + component * length, length, ..span }, self.registers.get(row, lane));
            // Where such a store becomes atomics on a word, the evaluator cannot keep the other bytes apart from it.
            if scalar.bits() < 32 && cell.state() >= State::Undefined && matches!(kind, VariableKind::Storage(_)) {
                return Err(Stop::new(Reason::Unspecified, format!("a narrow store of {cell}")));
            }
            // Vulkan lets a patch's invocations write one output together, if they write one value.
            let agrees = is_patch_output && cell.is_specified() && self.read(lane, span, scalar)? == cell;
            self.races.touch(lane, span, if agrees { Touch::Rewrite } else { Touch::Write })?;
            self.write(lane, span, scalar, cell)?;
        }
        Ok(())
    }

    /// The scalar at the start of `span`; of a texel, its first channel.
    #[inline]
    fn read(&self, lane: usize, Span { var, element, start, .. }: Span, scalar: Scalar) -> Result<Cell, Stop> {
        let at = start as usize;
        let buffer = match self.plan.homes[var] {
            Home::Private(row) => return Ok(self.registers.get(row + at, lane)),
            Home::PerVertex(row) => return Ok(self.registers.get(row + at, element as usize)),
            Home::Shared(first) => return Ok(self.shared[first + at]),
            Home::Image => return Ok(self.resources.images[self.resource(var, element)?].load(at)[0]),
            Home::Buffer | Home::Addressed => &self.resources.buffers[self.resource(var, element)?],
            Home::PushConstants => &self.resources.push_constants,
            Home::Input(_) | Home::Sampler(_) => unreachable!("{var:?} is no memory"),
        };
        let cell = buffer.load(start.into(), scalar.bits()).ok_or_else(|| self.lacking(var, element))?;
        Ok(reinterpreted(cell, scalar))
    }

    #[inline]
    fn write(
        &mut self,
        lane: usize,
        Span { var, element, start, .. }: Span,
        scalar: Scalar,
        cell: Cell,
    ) -> Result<(), Stop> {
        let at = start as usize;
        match self.plan.homes[var] {
            Home::Private(row) | Home::PerVertex(row) => {
                self.lanes[lane].wrote_alpha |= self.plan.outputs.alpha_row() == Some(row + at);
                self.registers.set(row + at, lane, cell);
            }
            Home::Shared(first) => self.shared[first + at] = cell,
            Home::Image => {
                let index = self.resource(var, element)?;
                let [_, green, blue, alpha] = self.resources.images[index].load(at);
                self.resources.images[index].store(at, [cell, green, blue, alpha]);
            }
            Home::Buffer | Home::Addressed => {
                let index = self.resource(var, element)?;
                let stored = self.resources.buffers[index].store(start.into(), scalar.bits(), cell);
                stored.ok_or_else(|| self.lacking(var, element))?;
            }
            Home::Input(_) | Home::PushConstants | Home::Sampler(_) => unreachable!("{var:?} is read-only"),
        }
        Ok(())
    }

    /// What another lane's atomic may or may not have changed by then is unspecified.
    pub(super) fn atomic_load(
        &mut self,
        step: &Step<'_>,
        locate: impl Fn(&Self, usize) -> Result<Span, Stop>,
    ) -> Result<(), Stop> {
        for &lane in step.lanes {
            let span = locate(self, lane)?;
            if span.length == 0 {
                self.registers.set(step.result.row, lane, Cell::known(0));
                continue;
            }
            let cell = match self.read(lane, span, step.inst.ty.scalar())? {
                _ if self.lanes[lane].is_helper => Cell::UNDEFINED,
                cell if self.races.observe(lane, span)? => cell,
                cell => at_best_unspecified(cell),
            };
            self.registers.set(step.result.row, lane, cell);
        }
        Ok(())
    }

    /// What depends on the order of lanes is unspecified, so that any order matches.
    pub(super) fn atomic(
        &mut self,
        step: &Step<'_>,
        data: Operand,
        comparator: Option<Operand>,
        locate: impl Fn(&Self, usize) -> Result<Span, Stop>,
    ) -> Result<(), Stop> {
        let (op, scalar) = (combining_op(step.inst.op), data.ty.scalar());
        let combine = self.operation(op, scalar);
        let equal = Operation::new(Op::IEq, scalar, Scalar::Bool, &self.plan.program.modes.float_controls);
        let mut updated = SmallVec::<[(usize, Span); 64]>::new();
        for &lane in step.lanes {
            let span = locate(self, lane)?;
            if self.lanes[lane].is_helper {
                self.registers.set_vector(step.result, lane, [Cell::UNDEFINED]);
                continue;
            }
            if span.length == 0 {
                self.registers.set_vector(step.result, lane, [Cell::known(0)]);
                continue;
            }
            let (old, operand) = (self.read(lane, span, scalar)?, self.registers.get(data.row, lane));
            let new = match comparator {
                Some(comparator) => {
                    select([equal.apply([old, self.registers.get(comparator.row, lane)]), operand, old])
                }
                None if op == Op::AtomicExchange => operand,
                None => combine.apply([old, operand]),
            };
            let is_settled = self.races.update(lane, span, Update { op, scalar, old, operand })?;
            self.write(lane, span, scalar, if is_settled { new } else { at_best_unspecified(new) })?;
            if step.result.ty != Type::VOID {
                self.registers.set(step.result.row, lane, old);
                updated.push((lane, span));
            }
        }
        for (lane, span) in updated {
            if !self.races.trust(span) {
                self.registers.map(&[lane], [step.result.row], step.result.row, |[old]| at_best_unspecified(old));
            }
        }
        Ok(())
    }
}

fn at_best_unspecified(cell: Cell) -> Cell {
    unknown(cell.state())
}

/// The pure operation that gives an atomic's new value, or for an exchange or a store `AtomicExchange`.
fn combining_op(atomic: Op) -> Op {
    match atomic {
        Op::AtomicAdd | Op::ImageAtomicAdd => Op::IAdd,
        Op::AtomicAnd | Op::ImageAtomicAnd => Op::And,
        Op::AtomicOr | Op::ImageAtomicOr => Op::Or,
        Op::AtomicXor | Op::ImageAtomicXor => Op::Xor,
        Op::AtomicUMin | Op::ImageAtomicUMin => Op::UMin,
        Op::AtomicUMax | Op::ImageAtomicUMax => Op::UMax,
        Op::AtomicSMin | Op::ImageAtomicSMin => Op::SMin,
        Op::AtomicSMax | Op::ImageAtomicSMax => Op::SMax,
        Op::AtomicFAdd => Op::FAdd,
        Op::AtomicFMin => Op::NMin,
        Op::AtomicFMax => Op::NMax,
        Op::AtomicExchange | Op::ImageAtomicExchange | Op::AtomicStore | Op::ImageAtomicStore => Op::AtomicExchange,
        _ => Op::AtomicCompareExchange,
    }
}

/// One of `count` things: the last if a checked operation names one past it.
pub(super) fn bounded(step: &Step<'_>, named: u32, count: u32, what: &str) -> Result<u32, Stop> {
    match named < count {
        true => Ok(named),
        false if step.is_unchecked() => {
            Err(Stop::undefined(Undefined::OutOfRange, format!("{what} {named} of {count}")))
        }
        false => Ok(count.saturating_sub(1)),
    }
}
