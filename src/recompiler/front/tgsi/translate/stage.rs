//! What only some stages have, barriers, and operations across a subgroup.

use super::{Lanes, Translator, XY, XYZW, ZEROS};
use crate::Diagnostic;
use crate::front::assembly::{Outcome, Resource};
use crate::front::cells::{Cells, HoldsCells};
use crate::front::tgsi::syntax::{File, Primitive, PropertyName, Semantic};
use crate::ir::{
    Barrier, Dim, Image, ImageUse, MemoryClasses, Op, Scope, Stage, Terminator, TexelKind, Type, VariableKind,
};

/// The bits of `MEMBAR`'s operand. The first two are for buffers and for counters.
const BUFFERS: u32 = 3;
const IMAGES: u32 = 4;
const SHARED: u32 = 8;
const THREAD_GROUP: u32 = 16;

impl Translator<'_> {
    pub fn kill(&mut self) -> Outcome {
        if self.flow.kills_by_demoting {
            return self.demote();
        }
        self.discard();
        Ok(())
    }

    pub fn kill_if(&mut self) -> Outcome {
        let operand = &self.sources[0];
        let is_new = |&lane: &usize| !operand.swizzle[..lane].contains(&operand.swizzle[lane]);
        let mask = (0..4).filter(is_new).fold(0, |mask, lane| mask | 1 << lane);
        let cells = self.source_cells(0, mask, Type::F32)?;
        let tested: Cells = super::lanes_of(mask).map(|lane| cells[lane]).collect();
        let mut is_killed = self.is_negative(tested[0]);
        for &cell in &tested[1..] {
            let is_negative = self.is_negative(cell);
            is_killed = self.op(Op::LOr, &[is_killed, is_negative]);
        }
        if self.flow.kills_by_demoting {
            return self.only_if(is_killed, |t| t.demote().map(|()| ZEROS)).map(drop);
        }
        let (dead, alive) = (self.func.add_block(), self.func.add_block());
        self.checked().branch(is_killed, dead, alive);
        self.func.blocks[dead].terminator = Terminator::Discard;
        self.func.blocks[self.block].merge = crate::ir::Merge::Selection(alive);
        self.block = alive;
        Ok(())
    }

    pub fn demote(&mut self) -> Outcome {
        self.op(Op::Demote, &[]);
        Ok(())
    }

    pub fn read_helper(&mut self) -> Lanes {
        let is_helper = self.op(Op::IsHelper, &[]);
        [self.truth_cell(is_helper); 4]
    }

    pub fn clock(&mut self) -> Lanes {
        if !self.diagnostics.contains(&Diagnostic::ClockIsZero) {
            self.diagnostics.push(Diagnostic::ClockIsZero);
        }
        ZEROS
    }

    pub fn fetch_framebuffer(&mut self) -> Outcome<Lanes> {
        let operand = &self.sources[0];
        let is_output = operand.file == File::Output && operand.index.indirect.is_none();
        let semantic = is_output.then(|| self.named_ports(operand)).transpose()?;
        let Some((Semantic::Color, index)) = semantic.map(|ports| self.interface.ports[ports[0]].semantic) else {
            return Err(self.misuse("takes a colour output"));
        };
        let image = Image::new(ImageUse::InputAttachment { index }, Dim::D2, TexelKind::Float);
        let var = self.descriptor(Resource::Framebuffer(index), || VariableKind::Image(image));
        let colour = self.unchecked().image(Op::ImageLoad, image.texel_type(), (var, None), 0, &[]);
        let cells = self.spread(colour, XYZW);
        Ok(operand.swizzle.map(|lane| cells[usize::from(lane)]))
    }

    pub fn stream_operation(&mut self, op: Op) -> Outcome {
        let stream = self.constant_source(0)?;
        if stream > 3 {
            return Err(self.misuse("takes a stream from 0 to 3"));
        } else if stream > 0 && self.shader.property(PropertyName::GsOutputPrimitive) != Some(Primitive::Points as u32)
        {
            return Err(self.misuse("takes a stream other than 0 only in a shader that outputs points"));
        }
        if op == Op::EmitVertex {
            self.store_outputs();
        }
        self.checked().push(op, Type::VOID, stream.into(), &[]);
        Ok(())
    }

    pub fn barrier(&mut self) -> Outcome {
        let (memory, classes) = match self.stage {
            Stage::Compute => (Scope::Workgroup, MemoryClasses::WORKGROUP),
            Stage::TessControl => (Scope::Subgroup, MemoryClasses::empty()),
            _ => return Err(self.misuse("is only for the comp and tesc stages")),
        };
        let barrier = Barrier { execution: Scope::Workgroup, memory, classes };
        self.checked().push(Op::Barrier, Type::VOID, barrier.imm(), &[]);
        Ok(())
    }

    pub fn memory_barrier(&mut self) -> Outcome {
        let (bits, is_compute) = (self.constant_source(0)?, self.stage == Stage::Compute);
        let bits = if bits == THREAD_GROUP { u32::MAX } else { bits };
        let mut classes = MemoryClasses::empty();
        classes.set(MemoryClasses::BUFFER, bits & BUFFERS != 0);
        classes.set(MemoryClasses::IMAGE, bits & IMAGES != 0);
        self.descriptors.orders_memory |= !classes.is_empty();
        let is_local = is_compute && (bits & THREAD_GROUP != 0 || classes.is_empty());
        classes.set(MemoryClasses::WORKGROUP, bits & SHARED != 0 && is_compute);
        if !classes.is_empty() {
            let memory = if is_local { Scope::Workgroup } else { Scope::Device };
            let barrier = Barrier { execution: Scope::Subgroup, memory, classes };
            self.checked().push(Op::MemoryBarrier, Type::VOID, barrier.imm(), &[]);
        }
        Ok(())
    }

    pub fn vote(&mut self, op: Op) -> Outcome<Lanes> {
        let own = self.source_truth()?;
        let truth = self.op(op, &[own]);
        Ok([self.truth_cell(truth); 4])
    }

    /// Sixty-four bits, in both pairs.
    pub fn ballot(&mut self) -> Outcome<Lanes> {
        let own = self.source_truth()?;
        let bits = self.op(Op::Ballot, &[own]);
        let [low, high, ..] = self.spread(bits, XY);
        Ok([low, high, low, high])
    }
}
