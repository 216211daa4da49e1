//! Operations on 32-bit lanes. Those that take values serve 64-bit ones too.

use super::{Lanes, Translator, X, XYZ, XYZW, ZEROS, lanes_of};
use crate::front::assembly::Outcome;
use crate::front::cells::{Cell, HoldsCells};
use crate::front::tgsi::syntax::Opcode;
use crate::ir::{Op, Scalar, Type, Value};

const Y: u8 = 2;
const Z: u8 = 4;
const W: u8 = 8;

impl Translator<'_> {
    /// What `compute` makes of the lanes of `mask` of all sources.
    #[inline]
    fn over(&mut self, mask: u8, ty: Type, compute: impl FnOnce(&mut Self, &[Value]) -> Value) -> Outcome<Value> {
        let (mut args, count) = ([Value(0); 4], self.sources.len());
        for (position, arg) in args[..count].iter_mut().enumerate() {
            *arg = self.source(position, mask, ty)?;
        }
        Ok(compute(self, &args[..count]))
    }

    pub fn lanewise(&mut self, ty: Type, compute: impl FnOnce(&mut Self, &[Value]) -> Value) -> Outcome<Lanes> {
        let value = self.over(self.mask, ty, compute)?;
        Ok(self.spread(value, self.mask))
    }

    pub fn plain(&mut self, ty: Type, op: Op) -> Outcome<Lanes> {
        self.lanewise(ty, |t, args| t.op(op, args))
    }

    /// One result from the x of each source, for all lanes.
    pub fn replicated(&mut self, compute: impl FnOnce(&mut Self, &[Value]) -> Value) -> Outcome<Lanes> {
        let value = self.over(X, Type::F32, compute)?;
        Ok([self.cell(value); 4])
    }

    pub fn convert(&mut self, from: Type, op: Op, to: Type) -> Outcome<Lanes> {
        self.lanewise(from, |t, args| t.checked().convert(op, to.scalar(), args[0]))
    }

    pub fn rounded_to_integer(&mut self, rounding: Op, args: &[Value]) -> Value {
        let whole = self.op(rounding, args);
        self.checked().convert(Op::FToS, Scalar::I32, whole)
    }

    /// Of floats.
    pub fn product(&mut self, x: Value, y: Value) -> Value {
        let product = self.op(Op::FMul, &[x, y]);
        if !self.zero_wins || self.func.ty(x).scalar() != Scalar::F32 {
            return product;
        }
        let are_zero = [x, y].map(|factor| self.op_number(Op::FOrdEq, factor, 0.0));
        let (has_zero, zero) = (self.op(Op::LOr, &are_zero), self.number_like(x, 0.0));
        self.op(Op::Select, &[has_zero, zero, product])
    }

    /// The product is rounded, as in virglrenderer and in Gallium's own interpreter.
    pub fn multiply_add(&mut self, args: &[Value]) -> Value {
        let (product, add) = match self.func.ty(args[0]).scalar().is_float() {
            true => (self.product(args[0], args[1]), Op::FAdd),
            false => (self.op(Op::IMul, &args[..2]), Op::IAdd),
        };
        self.op(add, &[product, args[2]])
    }

    pub fn blend(&mut self, args: &[Value]) -> Value {
        let one = self.number_like(args[0], 1.0);
        let rest = self.op(Op::FSub, &[one, args[0]]);
        let shares = [self.product(args[0], args[1]), self.product(rest, args[2])];
        self.op(Op::FAdd, &shares)
    }

    pub fn float_sign(&mut self, args: &[Value]) -> Value {
        let [one, minus_one, zero] = [1.0, -1.0, 0.0].map(|number| self.number_like(args[0], number));
        let [is_above, is_below] = [Op::FOrdGt, Op::FOrdLt].map(|op| self.op(op, &[args[0], zero]));
        let otherwise = self.op(Op::Select, &[is_below, minus_one, zero]);
        self.op(Op::Select, &[is_above, one, otherwise])
    }

    pub fn reciprocal(&mut self, args: &[Value]) -> Value {
        let one = self.number_like(args[0], 1.0);
        self.op(Op::FDiv, &[one, args[0]])
    }

    /// Unlike the IR's, it is 1 for the exponent 0, and infinite for a negative power of 0.
    pub fn power(&mut self, base: Value, exponent: Value) -> Value {
        let power = self.op(Op::Pow, &[base, exponent]);
        if self.known(exponent).is_some_and(|bits| f32::from_bits(bits) > 0.0) {
            return power;
        }
        let tests = [self.op_number(Op::FOrdEq, base, 0.0), self.op_number(Op::FOrdLt, exponent, 0.0)];
        let (is_pole, infinity) = (self.op(Op::LAnd, &tests), self.number_like(base, f64::INFINITY));
        let (is_one, one) = (self.op_number(Op::FOrdEq, exponent, 0.0), self.number_like(base, 1.0));
        let power = self.select(is_pole, infinity, power);
        self.select(is_one, one, power)
    }

    pub fn load_exponent(&mut self) -> Outcome<Lanes> {
        let args = [self.source(0, self.mask, Type::F32)?, self.source(1, self.mask, Type::I32)?];
        let value = self.op(Op::Ldexp, &args);
        Ok(self.spread(value, self.mask))
    }

    pub fn dot_product(&mut self, mask: u8) -> Outcome<Lanes> {
        let mut sum = self.over(mask, Type::F32, |t, args| {
            if !t.zero_wins {
                return t.op(Op::FDot, args);
            }
            let products = t.product(args[0], args[1]);
            let terms = t.checked().lanes(products);
            terms[1..].iter().fold(terms[0], |sum, &term| t.op(Op::FAdd, &[sum, term]))
        })?;
        if self.inst.opcode == Opcode::Dph {
            let w = self.source(1, W, Type::F32)?;
            sum = self.op(Op::FAdd, &[sum, w]);
        }
        Ok([self.cell(sum); 4])
    }

    fn cells_of(&mut self, values: [Value; 4]) -> Lanes {
        values.map(|value| self.cell(value))
    }

    pub fn lighting(&mut self) -> Outcome<Lanes> {
        let (x, y, w) = (self.source(0, X, Type::F32)?, self.source(0, Y, Type::F32)?, self.source(0, W, Type::F32)?);
        let (diffuse, base) = (self.op_number(Op::NMax, x, 0.0), self.op_number(Op::NMax, y, 0.0));
        let [zero, one, least, most] = [0.0, 1.0, -128.0, 128.0].map(|number| self.number_like(x, number));
        let exponent = self.unchecked().op(Op::NClamp, &[w, least, most]);
        let (is_lit, power) = (self.op(Op::FOrdGt, &[x, zero]), self.power(base, exponent));
        let specular = self.select(is_lit, power, zero);
        Ok(self.cells_of([one, diffuse, specular, one]))
    }

    pub fn exponential_parts(&mut self) -> Outcome<Lanes> {
        let x = self.source(0, X, Type::F32)?;
        let floor = self.op(Op::Floor, &[x]);
        let parts = [self.op(Op::Exp2, &[floor]), self.op(Op::FSub, &[x, floor]), self.op(Op::Exp2, &[x])];
        let one = self.number_like(x, 1.0);
        Ok(self.cells_of([parts[0], parts[1], parts[2], one]))
    }

    pub fn logarithm_parts(&mut self) -> Outcome<Lanes> {
        let x = self.source(0, X, Type::F32)?;
        let size = self.op(Op::FAbs, &[x]);
        let logarithm = self.op(Op::Log2, &[size]);
        let exponent = self.op(Op::Floor, &[logarithm]);
        let scale = self.op(Op::Exp2, &[exponent]);
        let (significand, one) = (self.op(Op::FDiv, &[size, scale]), self.number_like(x, 1.0));
        Ok(self.cells_of([exponent, significand, logarithm, one]))
    }

    pub fn cosine_and_sine(&mut self) -> Outcome<Lanes> {
        let x = self.source(0, X, Type::F32)?;
        let [cosine, sine] = [Op::Cos, Op::Sin].map(|op| self.op(op, &[x]));
        Ok([self.cell(cosine), self.cell(sine), Cell::ZERO, self.number_cell(1.0)])
    }

    pub fn distance_vector(&mut self) -> Outcome<Lanes> {
        let y = self.over(Y, Type::F32, |t, args| t.product(args[0], args[1]))?;
        let (z, w) = (self.source(0, Z, Type::F32)?, self.source(1, W, Type::F32)?);
        let one = self.number_like(y, 1.0);
        Ok(self.cells_of([one, y, z, w]))
    }

    pub fn cross_product(&mut self) -> Outcome<Lanes> {
        let (a, b) = (self.source_cells(0, XYZ, Type::F32)?, self.source_cells(1, XYZ, Type::F32)?);
        let mut result = self.default_lanes();
        for lane in lanes_of(self.mask & XYZ) {
            let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
            let terms = [(a[next], b[last]), (a[last], b[next])].map(|(x, y)| {
                let (x, y) = (self.value(x, Type::F32), self.value(y, Type::F32));
                self.product(x, y)
            });
            let difference = self.op(Op::FSub, &terms);
            result[lane] = self.cell(difference);
        }
        Ok(result)
    }

    pub fn set_on(&mut self, op: Op) -> Outcome<Lanes> {
        let one = self.number_cell(1.0);
        self.compare(Type::F32, op, one)
    }

    /// Lane by lane, so that a later test of a lane finds the truth behind it.
    pub fn compare(&mut self, ty: Type, op: Op, if_true: Cell) -> Outcome<Lanes> {
        let (x, y, mut result) = (self.source_cells(0, self.mask, ty)?, self.source_cells(1, self.mask, ty)?, ZEROS);
        for lane in lanes_of(self.mask) {
            let args = [self.value(x[lane], ty), self.value(y[lane], ty)];
            let truth = self.op(op, &args);
            result[lane] = self.choice(truth, if_true, Cell::ZERO);
        }
        Ok(result)
    }

    /// By whether the first source is a negative float, or an integer other than zero.
    pub fn choose(&mut self, ty: Type) -> Outcome<Lanes> {
        let (mask, mut result) = (self.mask, ZEROS);
        let tested = self.source_cells(0, mask, ty)?;
        let (yes, no) = (self.source_cells(1, mask, Type::F32)?, self.source_cells(2, mask, Type::F32)?);
        let mut last = None;
        for lane in lanes_of(mask) {
            let truth = match last {
                Some((cell, truth)) if cell == tested[lane] => truth,
                _ if ty == Type::I32 => self.truth(tested[lane]),
                _ => self.is_negative(tested[lane]),
            };
            last = Some((tested[lane], truth));
            result[lane] = self.choice(truth, yes[lane], no[lane]);
        }
        Ok(result)
    }

    pub fn is_negative(&mut self, cell: Cell) -> Value {
        let x = self.value(cell, Type::F32);
        self.op_number(Op::FOrdLt, x, 0.0)
    }

    /// The results of comparisons stay truths.
    pub fn bitwise(&mut self, op: Op, on_truths: Op) -> Outcome<Lanes> {
        let (mask, count) = (self.mask, self.sources.len());
        let first = self.source_cells(0, mask, Type::I32)?;
        let operands = [first, if count == 2 { self.source_cells(1, mask, Type::I32)? } else { first }];
        if !lanes_of(mask).all(|lane| operands.iter().all(|cells| self.truth_behind(cells[lane]).is_some())) {
            let args = operands.map(|cells| self.gather(cells, mask, Type::I32));
            let value = self.op(op, &args[..count]);
            return Ok(self.spread(value, mask));
        }
        let mut result = ZEROS;
        for lane in lanes_of(mask) {
            let args = operands.map(|cells| self.truth(cells[lane]));
            let truth = self.op(on_truths, &args[..count]);
            result[lane] = self.truth_cell(truth);
        }
        Ok(result)
    }

    /// It gives `by_zero` for a divisor of zero, as Gallium's own interpreter does.
    pub fn divide(&mut self, op: Op, args: &[Value], by_zero: u64) -> Value {
        let (result, ty) = (self.op(op, args), self.func.ty(args[0]));
        let (is_zero, by_zero) =
            (self.op_bits(Op::IEq, args[1], 0), self.func.constant(ty, by_zero & ty.scalar().mask()));
        self.op(Op::Select, &[is_zero, by_zero, result])
    }

    /// Only the low bits of the amount count.
    pub fn shift(&mut self, op: Op, args: &[Value]) -> Value {
        let most = self.func.ty(args[0]).scalar().bits() - 1;
        let amount = match self.known(args[1]) {
            Some(amount) if amount <= most => args[1],
            _ => self.op_bits(Op::And, args[1], most.into()),
        };
        self.unchecked().op(op, &[args[0], amount])
    }

    /// Each lane has an offset and a count of its own, which the IR's vectors do not.
    pub fn bit_field(&mut self, op: Op) -> Outcome<Lanes> {
        let mut result = ZEROS;
        for lane in lanes_of(self.mask) {
            let value = self.over(1 << lane, Type::I32, |t, args| t.op(op, args))?;
            result[lane] = self.cell(value);
        }
        Ok(result)
    }

    pub fn pack(&mut self, op: Op, mask: u8) -> Outcome<Lanes> {
        let word = self.over(mask, Type::F32, |t, args| t.op(op, args))?;
        Ok([self.cell(word); 4])
    }

    /// Two numbers come twice.
    pub fn unpack(&mut self, op: Op) -> Outcome<Lanes> {
        let numbers = self.over(X, Type::I32, |t, args| t.op(op, args))?;
        let [x, y, z, w] = self.spread(numbers, XYZW);
        Ok(if self.func.ty(numbers).lanes() == 2 { [x, y, x, y] } else { [x, y, z, w] })
    }
}
