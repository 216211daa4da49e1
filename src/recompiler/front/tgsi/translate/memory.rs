//! `LOAD`, `STORE`, `RESQ` and the atomics. Outside a buffer they read zeros and write nothing.

use super::descriptors::Slot;
use super::{Lanes, Translator, X, ZEROS, lanes_of};
use crate::front::assembly::{Outcome, Resource};
use crate::front::cells::HoldsCells;
use crate::front::tgsi::syntax::{File, Opcode, Operand};
use crate::ir::{
    Access, Array, Buffer, Builder, ImageOperand, Op, Place, Scalar, Stage, Type, Value, Var, VariableKind,
};

/// The first word of an access to a buffer, to counters or to shared memory.
#[derive(Clone, Copy)]
struct Words {
    first: Place,
    is_shared: bool,
}

impl Words {
    fn nth(self, word: usize) -> Place {
        self.first.after(word as u32 * u32::from(self.first.access.stride))
    }
}

/// The operation on memory and on an image, for an atomic that the IR has.
fn atomic_ops(opcode: Opcode) -> Option<[Op; 2]> {
    Some(match opcode {
        Opcode::Atomuadd => [Op::AtomicAdd, Op::ImageAtomicAdd],
        Opcode::Atomxchg => [Op::AtomicExchange, Op::ImageAtomicExchange],
        Opcode::Atomand => [Op::AtomicAnd, Op::ImageAtomicAnd],
        Opcode::Atomor => [Op::AtomicOr, Op::ImageAtomicOr],
        Opcode::Atomxor => [Op::AtomicXor, Op::ImageAtomicXor],
        Opcode::Atomumin => [Op::AtomicUMin, Op::ImageAtomicUMin],
        Opcode::Atomumax => [Op::AtomicUMax, Op::ImageAtomicUMax],
        Opcode::Atomimin => [Op::AtomicSMin, Op::ImageAtomicSMin],
        Opcode::Atomimax => [Op::AtomicSMax, Op::ImageAtomicSMax],
        Opcode::Atomcas => [Op::AtomicCompareExchange, Op::ImageAtomicCompareExchange],
        _ => return None,
    })
}

impl<'a> Translator<'a> {
    fn buffer(&mut self, resource: Resource) -> Var {
        // Other invocations change a counter all the time.
        let coherent = matches!(resource, Resource::Counters(_));
        let var =
            self.descriptor(resource, || VariableKind::Storage(Buffer { robust: true, coherent, ..Buffer::new(0) }));
        self.qualify(var);
        var
    }

    fn shared_memory(&mut self) -> Var {
        // It has room for the longest access.
        let array = Array::new(Scalar::I32, self.options.shared_bytes.div_ceil(4).max(4));
        *self.descriptors.shared_memory.get_or_insert_with(|| self.variables.declare(VariableKind::Workgroup(array)))
    }

    /// A robust buffer needs no guard.
    fn accessing(&mut self, words: Words) -> Builder<'_> {
        if words.is_shared { self.checked() } else { self.unchecked() }
    }

    /// Runs `body` on the words whose address, in bytes, is a source. A counter has its own index in place of that.
    fn with_words(
        &mut self,
        operand: &Operand,
        address: usize,
        mut body: impl FnMut(&mut Self, Words) -> Outcome<Lanes>,
    ) -> Outcome<Lanes> {
        let index = match operand.file {
            File::Buffer | File::Memory => {
                let bytes = self.source(address, X, Type::I32)?;
                match self.known(bytes) {
                    Some(bytes) => self.word(bytes / 4),
                    None => self.shift_to_words(bytes),
                }
            }
            File::HwAtomic => self.index_from(operand, operand.index, 0)?,
            _ => return Err(self.misuse("takes a BUFFER, an IMAGE, a HWATOMIC or MEMORY")),
        };
        let access = |t: &mut Self, slot: Slot<'a>| {
            let (var, stride) = match operand.file {
                File::Memory => (t.shared_memory(), 1),
                File::Buffer => (t.buffer(Resource::Buffer(slot.number)), 4),
                _ => (t.buffer(Resource::Counters(slot.number)), 4),
            };
            let first = Place { access: Access { var, stride, offset: 0 }, index, element: None };
            body(t, Words { first, is_shared: operand.file == File::Memory })
        };
        self.with_slot(operand, |_, _| true, access)
    }

    fn shift_to_words(&mut self, bytes: Value) -> Value {
        self.unchecked().op_const(Op::UShr, bytes, 2)
    }

    pub fn load_from_resource(&mut self) -> Outcome<Lanes> {
        let operand = &self.sources[0];
        let swizzle = if operand.file == File::HwAtomic { [0; 4] } else { operand.swizzle };
        let lanes = lanes_of(self.mask).fold(0, |lanes, lane| lanes | 1 << swizzle[lane]);
        let load = |t: &mut Self, words: Words| {
            let mut cells = ZEROS;
            for lane in lanes_of(lanes) {
                let word = t.accessing(words).load(Type::I32, words.nth(lane));
                cells[lane] = t.cell(word);
            }
            Ok(cells)
        };
        let cells =
            if operand.file == File::Image { self.load_texel(operand) } else { self.with_words(operand, 1, load) }?;
        Ok(swizzle.map(|lane| cells[usize::from(lane)]))
    }

    pub fn store_to_resource(&mut self) -> Outcome {
        let operand = &self.shader.destinations(self.inst)[0];
        if operand.file == File::Image {
            return self.store_texel(operand).map(drop);
        }
        let cells = self.source_cells(1, operand.mask, Type::F32)?;
        self.with_words(operand, 0, |t, words| {
            for lane in lanes_of(operand.mask) {
                let word = t.value(cells[lane], Type::I32);
                t.accessing(words).store(words.nth(lane), word);
            }
            Ok(ZEROS)
        })?;
        Ok(())
    }

    pub fn query_resource(&mut self) -> Outcome<Lanes> {
        let operand = &self.sources[0];
        let size = |t: &mut Self, slot: Slot<'a>| {
            let var = t.buffer(Resource::Buffer(slot.number));
            let start = t.checked().fixed_place(var, 0);
            let bytes = t.unchecked().access(Op::BufferSize, Type::I32, start, &[]);
            Ok([t.cell(bytes); 4])
        };
        match operand.file {
            File::Image => self.query_image(operand),
            File::Buffer => self.with_slot(operand, |_, _| true, size),
            _ => Err(self.misuse("takes a BUFFER or an IMAGE")),
        }
    }

    pub fn atomic(&mut self) -> Outcome<Lanes> {
        let (operand, opcode) = (&self.sources[0], self.inst.opcode);
        let ty = if opcode == Opcode::Atomfadd { Type::F32 } else { Type::I32 };
        // `ATOMCAS` has the value to compare with before the new one.
        let data = self.source(self.sources.len() - 1, X, ty)?;
        let comparator = (opcode == Opcode::Atomcas).then(|| self.source(2, X, ty)).transpose()?;
        if operand.file == File::Image {
            return self.with_texel(operand, 1, |t, var, _, operands| {
                t.update(data, comparator, |t, [_, op], data, comparator| {
                    let mut operands = operands.clone();
                    operands.push((ImageOperand::Data, data));
                    operands.extend(comparator.map(|comparator| (ImageOperand::Comparator, comparator)));
                    t.unchecked().image(op, Type::I32, (var, None), 0, &operands)
                })
            });
        }
        self.with_words(operand, 1, |t, words| {
            if opcode == Opcode::Atomfadd && !words.is_shared {
                let old = t.unchecked().access(Op::AtomicFAdd, Type::F32, words.first, &[data]);
                return Ok([t.cell(old); 4]);
            }
            t.update(data, comparator, |t, [op, _], data, comparator| match comparator {
                Some(comparator) => t.accessing(words).access(op, Type::I32, words.first, &[data, comparator]),
                None => t.accessing(words).access(op, Type::I32, words.first, &[data]),
            })
        })
    }

    /// Gives the old value. An atomic that the IR lacks is a loop of compare-exchanges.
    fn update(
        &mut self,
        data: Value,
        comparator: Option<Value>,
        access: impl Fn(&mut Self, [Op; 2], Value, Option<Value>) -> Value,
    ) -> Outcome<Lanes> {
        if let Some(ops) = atomic_ops(self.inst.opcode) {
            let old = access(self, ops, data, comparator);
            return Ok([self.cell(old); 4]);
        }
        let repeat = |t: &mut Self| {
            let old = t.until_stable(|t, old| {
                let new = t.updated(old, data);
                access(t, [Op::AtomicCompareExchange, Op::ImageAtomicCompareExchange], new, Some(old))
            });
            Ok([t.cell(old); 4])
        };
        if self.stage != Stage::Fragment {
            return repeat(self);
        }
        // A helper's exchange gives an undefined value, so its loop might never end.
        let is_helper = self.op(Op::IsHelper, &[]);
        let is_real = self.op(Op::LNot, &[is_helper]);
        self.only_if(is_real, repeat)
    }

    /// The two that wrap do so as in `EXT_shader_image_load_store`, for which Gallium has them.
    fn updated(&mut self, old: Value, data: Value) -> Value {
        match self.inst.opcode {
            Opcode::AtomincWrap => {
                let (wraps, next) = (self.op(Op::UGe, &[old, data]), self.op_bits(Op::IAdd, old, 1));
                let zero = self.word(0);
                self.select(wraps, zero, next)
            }
            Opcode::AtomdecWrap => {
                // One less than zero is the greatest of all.
                let previous = self.op_bits(Op::ISub, old, 1);
                self.op(Op::UMin, &[previous, data])
            }
            _ => {
                let old = self.bitcast(Type::F32, old);
                let sum = self.op(Op::FAdd, &[old, data]);
                self.bitcast(Type::I32, sum)
            }
        }
    }
}
