//! Replaces each value of a lacking type by its words: in instructions, block parameters, calls and arrays.

use super::attributes::Pieces;
use super::is_split;
use super::operations::Operation;
use super::routines::Routines;
use crate::ir::{
    Access, Builder, Func, Function, Op, Place, Program, Scalar, Terminator, Type, Value, Values, Var, Variable,
    VariableKind, Variables,
};
use crate::passes::rewrite::{Action, prepend, rewrite, unchecked_builder};
use crate::soft::float::words_of;
use crate::target::Profile;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The low and then the high word of each lane.
type Words = SmallVec<[Value; 8]>;

const PAIR: Type = Type::new(Scalar::I32, 2);

/// Without `pieces`, inputs and outputs keep their types.
pub fn split_values(program: &mut Program, profile: &Profile, pieces: Option<&Pieces>) {
    let mut splitter = Splitter {
        profile,
        pieces,
        high_arrays: split_arrays(&mut program.variables, profile),
        routines: Routines::new(program.modes.float_controls, program.functions.len()),
        variables: &mut program.variables,
        passed: FxHashMap::default(),
        words: FxHashMap::default(),
    };
    for handle in program.functions.handles() {
        splitter.split_function(handle, &mut program.functions[handle]);
    }
    for routine in splitter.routines.into_functions() {
        program.functions.push(routine);
    }
}

/// An array keeps its low words, and a second one of the same length gets the high ones.
fn split_arrays(variables: &mut Variables, profile: &Profile) -> FxHashMap<Var, Var> {
    let mut high_arrays = FxHashMap::default();
    for var in variables.handles() {
        let Variable { kind, contents, .. } = &mut variables[var];
        let (VariableKind::Local(array) | VariableKind::Workgroup(array)) = kind else { continue };
        if is_split(profile, Type::of(array.scalar)) {
            array.scalar = Scalar::I32;
            let halves =
                |shift: u32| contents.as_ref().map(|it| it.iter().map(|bits| bits >> shift & 0xffff_ffff).collect());
            let high = Variable { contents: halves(32), ..Variable::new(kind.clone()) };
            *contents = halves(0);
            high_arrays.insert(var, variables.push(high));
        }
    }
    high_arrays
}

struct Splitter<'a> {
    profile: &'a Profile,
    pieces: Option<&'a Pieces>,
    variables: &'a mut Variables,
    high_arrays: FxHashMap<Var, Var>,
    routines: Routines,
    /// A call passes low words as it passed the whole. The high ones go through a local for each parameter, and one
    /// for the result, since nothing recurses.
    passed: FxHashMap<(Func, Option<usize>), Var>,
    /// Of the function in hand.
    words: FxHashMap<Value, Words>,
}

/// The vectors of the low and of the high words.
fn halves(b: &mut Builder, words: &[Value]) -> [Value; 2] {
    [0, 1].map(|half| b.construct(&words.iter().copied().skip(half).step_by(2).collect::<Values>()))
}

fn interleave(b: &mut Builder, low: Value, high: Value) -> Words {
    b.lanes(low).into_iter().zip(b.lanes(high)).flat_map(<[Value; 2]>::from).collect()
}

/// The words of a value that stays whole.
fn cast_to_words(b: &mut Builder, value: Value) -> Words {
    let ty = b.ty(value);
    let parts = if ty.scalar().bits() == 64 { b.lanes(value) } else { Values::from_slice(&[value]) };
    let mut words = Words::new();
    for part in parts {
        let count = b.ty(part).lanes() * ty.scalar().bits() / 32;
        let cast = b.bitcast(Type::new(Scalar::I32, count), part);
        words.extend(b.lanes(cast));
    }
    words
}

fn cast_from_words(b: &mut Builder, ty: Type, words: &[Value]) -> Value {
    if ty.scalar().bits() != 64 {
        let vector = b.construct(words);
        return b.bitcast(ty, vector);
    }
    let lane = |pair: &[Value]| {
        let pair = b.construct(pair);
        b.bitcast(ty.element(), pair)
    };
    let lanes: Values = words.chunks(PAIR.lanes() as usize).map(lane).collect();
    b.construct(&lanes)
}

impl Splitter<'_> {
    fn is_split(&self, func: &Function, value: Value) -> bool {
        is_split(self.profile, func.ty(value))
    }

    fn words(&self, func: &mut Function, value: Value) -> Words {
        let Some(lanes) = func.lane_bits(value) else { return self.words[&value].clone() };
        let lanes = lanes.into_iter().take(func.ty(value).lanes() as usize);
        lanes.flat_map(|bits| [bits, bits >> 32]).map(|bits| func.constant(Type::I32, bits)).collect()
    }

    fn passed(&mut self, callee: Func, parameter: Option<usize>, half: Type) -> Var {
        *self.passed.entry((callee, parameter)).or_insert_with(|| self.variables.declare_local(half, false))
    }

    /// Stores the high words, and gives the low ones.
    fn send(&mut self, b: &mut Builder, callee: Func, parameter: Option<usize>, value: Value) -> Value {
        let words = self.words(b.func, value);
        let [low, high] = halves(b, &words);
        b.store_at(self.passed(callee, parameter, b.ty(high)), 0, high);
        low
    }

    fn receive(&mut self, b: &mut Builder, callee: Func, parameter: Option<usize>, low: Value) -> Words {
        let high = b.load_at(b.ty(low), self.passed(callee, parameter, b.ty(low)), 0);
        interleave(b, low, high)
    }

    fn split_function(&mut self, handle: Func, func: &mut Function) {
        self.words.clear();
        self.split_parameters(handle, func);
        rewrite(func, |b, value| self.split_instruction(b, value));
        if is_split(self.profile, func.result) {
            func.result = func.result.with_scalar(Scalar::I32);
        }
        for block in func.blocks.handles() {
            let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                for arg in std::mem::take(&mut edge.args) {
                    if self.is_split(func, arg) { edge.args.extend(self.words(func, arg)) } else { edge.args.push(arg) }
                }
            }
            if let Terminator::Return(Some(result)) = &mut terminator
                && self.is_split(func, *result)
            {
                *result = self.send(&mut unchecked_builder(func, block), handle, None, *result);
            }
            func.blocks[block].terminator = terminator;
        }
    }

    fn split_parameters(&mut self, handle: Func, func: &mut Function) {
        for block in func.blocks.handles() {
            for (position, param) in std::mem::take(&mut func.blocks[block].params).into_iter().enumerate() {
                let ty = func.ty(param);
                if !is_split(self.profile, ty) {
                    func.blocks[block].params.push(param);
                } else if block == Function::ENTRY {
                    let low = func.add_param(block, ty.with_scalar(Scalar::I32));
                    prepend(func, block, |b| {
                        let words = self.receive(b, handle, Some(position), low);
                        self.words.insert(param, words);
                    });
                } else {
                    self.words.insert(param, (0..2 * ty.lanes()).map(|_| func.add_param(block, Type::I32)).collect());
                }
            }
        }
    }

    fn split_instruction(&mut self, b: &mut Builder, value: Value) -> Action {
        let (inst, args) = (*b.func.inst(value), Values::from_slice(b.func.args(value)));
        if !args.iter().chain([&value]).any(|&it| self.is_split(b.func, it)) {
            return Action::Keep;
        }
        let words = match inst.op {
            Op::Call => return self.call(b, value),
            Op::Store => {
                self.store(b, b.func.place(value).expect("an access"), args[1]);
                return Action::Remove;
            }
            Op::Load => self.load(b, b.func.place(value).expect("an access"), inst.ty),
            Op::Bitcast if self.is_split(b.func, args[0]) => self.words(b.func, args[0]),
            Op::Bitcast => cast_to_words(b, args[0]),
            Op::Construct | Op::Concatenate => args.iter().flat_map(|&arg| self.words(b.func, arg)).collect(),
            Op::Extract => Words::from_slice(&self.words(b.func, args[0])[2 * inst.imm as usize..][..2]),
            Op::Insert => {
                let mut words = self.words(b.func, args[0]);
                words[2 * inst.imm as usize..][..2].copy_from_slice(&self.words(b.func, args[1]));
                words
            }
            Op::Swizzle => {
                let both: Vec<Value> = args.iter().flat_map(|&arg| self.words(b.func, arg)).collect();
                let sources = (0..inst.ty.lanes()).map(|lane| 2 * inst.swizzle_source(lane) as usize);
                sources.flat_map(|at| [both[at], both[at + 1]]).collect()
            }
            Op::Select | Op::ExtractDynamic | Op::InsertDynamic => self.half_by_half(b, inst.op, &args),
            Op::FDot => self.dot(b, args[0], args[1]),
            _ => return self.lane_by_lane(b, value),
        };
        self.define(b, value, words)
    }

    fn define(&mut self, b: &mut Builder, value: Value, words: Words) -> Action {
        if !self.is_split(b.func, value) {
            return Action::Replace(cast_from_words(b, b.ty(value), &words));
        }
        self.words.insert(value, words);
        Action::Remove
    }

    fn call(&mut self, b: &mut Builder, value: Value) -> Action {
        let (inst, mut args) = (*b.func.inst(value), b.func.args(value).to_vec());
        for (position, arg) in args.iter_mut().enumerate() {
            if self.is_split(b.func, *arg) {
                *arg = self.send(b, inst.callee(), Some(position), *arg);
            }
        }
        if !self.is_split(b.func, value) {
            b.func.args_mut(value).copy_from_slice(&args);
            return Action::Changed;
        }
        let low = b.push(Op::Call, inst.ty.with_scalar(Scalar::I32), inst.imm, &args);
        let words = self.receive(b, inst.callee(), None, low);
        self.define(b, value, words)
    }

    /// The same place among the high words, if it is in an array. Otherwise it is in an input or an output.
    fn high_place(&self, place: Place) -> Option<Place> {
        let &var = self.high_arrays.get(&place.access.var)?;
        Some(Place { access: Access { var, ..place.access }, ..place })
    }

    fn load(&self, b: &mut Builder, place: Place, ty: Type) -> Words {
        match (self.high_place(place), self.pieces) {
            (Some(high_place), _) => {
                let [low, high] = [place, high_place].map(|place| b.load(ty.with_scalar(Scalar::I32), place));
                interleave(b, low, high)
            }
            (None, Some(pieces)) => (0..2 * ty.lanes()).map(|word| pieces.load(b, place, word)).collect(),
            (None, None) => {
                let whole = b.load(ty, place);
                cast_to_words(b, whole)
            }
        }
    }

    fn store(&self, b: &mut Builder, place: Place, data: Value) {
        let words = self.words(b.func, data);
        match (self.high_place(place), self.pieces) {
            (Some(high_place), _) => {
                let [low, high] = halves(b, &words);
                b.store(place, low);
                b.store(high_place, high);
            }
            (None, Some(pieces)) => {
                (0..).zip(words).for_each(|(word, bits)| b.store(pieces.place_of(place, word), bits))
            }
            (None, None) => {
                let whole = cast_from_words(b, b.ty(data), &words);
                b.store(place, whole);
            }
        }
    }

    /// For an operation that only moves lanes.
    fn half_by_half(&self, b: &mut Builder, op: Op, args: &[Value]) -> Words {
        let (mut low_args, mut high_args) = (Values::new(), Values::new());
        for &arg in args {
            let words = self.is_split(b.func, arg).then(|| self.words(b.func, arg));
            let [low, high] = words.map_or([arg; 2], |words| halves(b, &words));
            low_args.push(low);
            high_args.push(high);
        }
        let (low, high) = (b.op(op, &low_args), b.op(op, &high_args));
        interleave(b, low, high)
    }

    fn dot(&mut self, b: &mut Builder, x: Value, y: Value) -> Words {
        let (x, y) = (self.words(b.func, x), self.words(b.func, y));
        let [multiply, add] = [Op::FMul, Op::FAdd].map(|op| Operation { op, from: Scalar::F64, to: Scalar::F64 });
        let mut total = None;
        for (x, y) in x.chunks(2).zip(y.chunks(2)) {
            let product = self.routines.apply(b, multiply, &[x.into(), y.into()]);
            total = Some(match total {
                Some(sum) => self.routines.apply(b, add, &[sum, product]),
                None => product,
            });
        }
        total.into_iter().flatten().collect()
    }

    /// The words of one lane, as an [`Operation`] takes them.
    fn operand(&self, b: &mut Builder, op: Op, arg: Value, lane: u32) -> Values {
        if self.is_split(b.func, arg) {
            return Values::from_slice(&self.words(b.func, arg)[2 * lane as usize..][..2]);
        }
        let scalar = b.extract(arg, lane);
        match b.ty(arg).scalar() {
            Scalar::F16 => {
                let single = b.convert(Op::FConvert, Scalar::F32, scalar);
                words_of(b, single)
            }
            Scalar::F32 | Scalar::F64 => words_of(b, scalar),
            Scalar::I64 => cast_to_words(b, scalar).into_iter().collect(),
            _ => Values::from_slice(&[b.resize(scalar, Scalar::I32, matches!(op, Op::SignExtend | Op::SToF))]),
        }
    }

    fn lane_by_lane(&mut self, b: &mut Builder, value: Value) -> Action {
        let (op, ty, args) = (b.func.op(value), b.ty(value), Values::from_slice(b.func.args(value)));
        let operation = Operation { op, from: b.ty(args[0]).scalar(), to: ty.scalar() };
        let mut results = Words::new();
        for lane in 0..ty.lanes() {
            let operands: Vec<Values> = args.iter().map(|&arg| self.operand(b, op, arg, lane)).collect();
            results.extend(self.routines.apply(b, operation, &operands));
        }
        Action::Replace(match ty.scalar() {
            Scalar::Bool => b.construct(&results),
            Scalar::I8 | Scalar::I16 => {
                let words = b.construct(&results);
                b.resize(words, ty.scalar(), false)
            }
            Scalar::F16 => {
                let singles = cast_from_words(b, ty.with_scalar(Scalar::F32), &results);
                let has_own_rounding = matches!(op, Op::ToHalfNearest | Op::ToHalfTowardZero);
                b.convert(if has_own_rounding { op } else { Op::FConvert }, Scalar::F16, singles)
            }
            _ => return self.define(b, value, results),
        })
    }
}
