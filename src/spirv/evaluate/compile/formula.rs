//! The functions of GLSL.std.450 that it defines by formulas, which round at each step.

use super::glsl::FIRST;
use super::ranges::Environment;
use super::{Compiler, Result, unsupported};
use crate::evaluate::code::{POISON, Reg, Regs, ZERO};
use crate::evaluate::number::Number;
use crate::evaluate::ranges::Rule;
use crate::evaluate::scalar::{self, Function};
use rspirv::dr::Instruction;
use spirv::GlslStd450Op as Glsl;

/// One step: its nominal result, its rule in range mode, and how many operands it takes.
type Step = (Function, Rule, usize);

const ADD: Step = (scalar::ADD, Rule::Add, 2);
const SUBTRACT: Step = (scalar::SUBTRACT, Rule::Subtract, 2);
const MULTIPLY: Step = (scalar::MULTIPLY, Rule::Multiply, 2);
const DIVIDE: Step = (scalar::DIVIDE, Rule::Divide, 2);
const NEGATE: Step = (scalar::NEGATE, Rule::Negate, 1);
const SQUARE_ROOT: Step = (scalar::SQUARE_ROOT, Rule::Approximate(Glsl::Sqrt, scalar::SQUARE_ROOT), 1);
const TO_UNIT: Function = |a| a.float(if a.f(0).is_nan() { 0.0 } else { a.f(0).clamp(0.0, 1.0) });
const SATURATE: Step = (TO_UNIT, Rule::Monotonic(TO_UNIT), 1);
const IS_LESS: Function = |a| Some((a.f(0) < a.f(1)).into());

impl Compiler<'_> {
    /// With an environment, each step gives a range.
    pub(super) fn formula(&mut self, inst: &Instruction, op: Glsl, ranges: Option<Environment>) -> Result<Regs> {
        let operands = (FIRST..inst.operands.len()).map(|at| self.regs(inst, at)).collect::<Result<Vec<_>>>()?;
        let operands: Vec<&[Reg]> = operands.iter().map(|regs| &regs[..]).collect();
        Formula { number: self.operand_number(inst, FIRST)?, compiler: self, ranges }.of(op, &operands)
    }
}

/// Builds an expression over floats of one format.
struct Formula<'c, 'a> {
    compiler: &'c mut Compiler<'a>,
    number: Number,
    ranges: Option<Environment>,
}

impl Formula<'_, '_> {
    fn of(&mut self, op: Glsl, operands: &[&[Reg]]) -> Result<Regs> {
        let one = |register| Regs::from_elem(register, 1);
        Ok(match (op, operands) {
            (Glsl::Length, [x]) => one(self.length(x)),
            (Glsl::Distance, [x, y]) => {
                let difference = self.zip(SUBTRACT, x, y);
                one(self.length(&difference))
            }
            (Glsl::Normalize, [x]) => {
                let length = self.length(x);
                self.zip(DIVIDE, x, &[length])
            }
            (Glsl::Cross, [[x0, x1, x2], [y0, y1, y2]]) => {
                let left = self.zip(MULTIPLY, &[*x1, *x2, *x0], &[*y2, *y0, *y1]);
                let right = self.zip(MULTIPLY, &[*y1, *y2, *y0], &[*x2, *x0, *x1]);
                self.zip(SUBTRACT, &left, &right)
            }
            (Glsl::FMix, [x, y, weight]) => self.mix(x, y, weight),
            (Glsl::SmoothStep, [low, high, x]) => self.smooth_step(low, high, x),
            (Glsl::FaceForward, [normal, incident, reference]) => {
                let (dot, negated) = (self.dot(reference, incident), self.zip(NEGATE, normal, &[ZERO]));
                self.if_less([dot, ZERO], normal, &negated)
            }
            (Glsl::Reflect, [incident, normal]) => {
                let dot = self.dot(normal, incident);
                let twice = self.one(ADD, dot, dot);
                let along = self.zip(MULTIPLY, normal, &[twice]);
                self.zip(SUBTRACT, incident, &along)
            }
            (Glsl::Refract, [incident, normal, [ratio]]) => self.refract(incident, normal, *ratio),
            (Glsl::Determinant, [matrix]) if matches!(matrix.len(), 4 | 9 | 16) => one(self.determinant(matrix)),
            (Glsl::MatrixInverse, [matrix]) if matches!(matrix.len(), 4 | 9 | 16) => {
                let (size, determinant) = (matrix.len().isqrt(), self.determinant(matrix));
                let adjugate: Regs = (0..matrix.len()).map(|at| self.cofactor(matrix, at % size, at / size)).collect();
                self.zip(DIVIDE, &adjugate, &[determinant])
            }
            _ => return Err(unsupported(format_args!("{op:?} with these operands"))),
        })
    }

    fn constant(&mut self, value: f64) -> Reg {
        self.compiler.constant(self.number.encode(value))
    }

    fn one(&mut self, (function, rule, count): Step, x: Reg, y: Reg) -> Reg {
        match self.ranges {
            Some(environment) => self.compiler.bound(rule, environment, &[x, y][..count]),
            None => self.compiler.apply(function, self.number, self.number, &[x, y]),
        }
    }

    /// Lane by lane, repeating a scalar.
    fn zip(&mut self, step: Step, x: &[Reg], y: &[Reg]) -> Regs {
        let pairs = x.iter().cycle().zip(y.iter().cycle()).take(x.len().max(y.len()));
        pairs.map(|(&x, &y)| self.one(step, x, y)).collect()
    }

    fn dot(&mut self, x: &[Reg], y: &[Reg]) -> Reg {
        let pairs = x.iter().copied().zip(y.iter().copied());
        match self.ranges {
            Some(environment) => {
                self.compiler.bound(Rule::Dot, environment, &pairs.flat_map(<[_; 2]>::from).collect::<Regs>())
            }
            None => self.compiler.dot(self.number, pairs),
        }
    }

    fn length(&mut self, x: &[Reg]) -> Reg {
        let square = self.dot(x, x);
        self.one(SQUARE_ROOT, square, ZERO)
    }

    fn if_less(&mut self, sides: [Reg; 2], yes: &[Reg], no: &[Reg]) -> Regs {
        let (compiler, pairs) = (&mut *self.compiler, yes.iter().cycle().zip(no));
        let Some(environment) = self.ranges else {
            let condition = compiler.apply(IS_LESS, self.number, Number::BOOL, &sides);
            return pairs.map(|(&yes, &no)| compiler.select(condition, yes, no)).collect();
        };
        let condition = compiler.bound(Rule::Compare(IS_LESS), environment, &sides);
        pairs.map(|(&yes, &no)| compiler.bound(Rule::Select, environment, &[condition, yes, no])).collect()
    }

    fn mix(&mut self, x: &[Reg], y: &[Reg], weight: &[Reg]) -> Regs {
        let unit = self.constant(1.0);
        let rest = self.zip(SUBTRACT, &[unit], weight);
        let (left, right) = (self.zip(MULTIPLY, x, &rest), self.zip(MULTIPLY, y, weight));
        self.zip(ADD, &left, &right)
    }

    fn smooth_step(&mut self, low: &[Reg], high: &[Reg], x: &[Reg]) -> Regs {
        let (span, above) = (self.zip(SUBTRACT, high, low), self.zip(SUBTRACT, x, low));
        let ratio = self.zip(DIVIDE, &above, &span);
        let (t, three) = (self.zip(SATURATE, &ratio, &[ZERO]), self.constant(3.0));
        let (square, twice) = (self.zip(MULTIPLY, &t, &t), self.zip(ADD, &t, &t));
        let factor = self.zip(SUBTRACT, &[three], &twice);
        let results = self.zip(MULTIPLY, &square, &factor);
        let edges = low.iter().zip(high).zip(results);
        edges.flat_map(|((&low, &high), result)| self.if_less([low, high], &[result], &[POISON])).collect()
    }

    fn refract(&mut self, incident: &[Reg], normal: &[Reg], ratio: Reg) -> Regs {
        let (unit, dot) = (self.constant(1.0), self.dot(normal, incident));
        let (dot_squared, ratio_squared) = (self.one(MULTIPLY, dot, dot), self.one(MULTIPLY, ratio, ratio));
        let sine_squared = self.one(SUBTRACT, unit, dot_squared);
        let scaled = self.one(MULTIPLY, ratio_squared, sine_squared);
        let k = self.one(SUBTRACT, unit, scaled);
        let (bent, root) = (self.one(MULTIPLY, ratio, dot), self.one(SQUARE_ROOT, k, ZERO));
        let factor = self.one(ADD, bent, root);
        let (left, right) = (self.zip(MULTIPLY, incident, &[ratio]), self.zip(MULTIPLY, normal, &[factor]));
        let refracted = self.zip(SUBTRACT, &left, &right);
        self.if_less([k, ZERO], &[ZERO], &refracted)
    }

    /// By the cofactors of the first column.
    fn determinant(&mut self, matrix: &[Reg]) -> Reg {
        if let [only] = matrix {
            return *only;
        }
        let cofactors: Regs = (0..matrix.len().isqrt()).map(|row| self.cofactor(matrix, 0, row)).collect();
        self.dot(matrix, &cofactors)
    }

    fn cofactor(&mut self, matrix: &[Reg], column: usize, row: usize) -> Reg {
        let size = matrix.len().isqrt();
        let kept = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
        let minor = self.determinant(&kept.map(|at| matrix[at]).collect::<Regs>());
        if (column + row) % 2 == 1 { self.one(NEGATE, minor, ZERO) } else { minor }
    }
}
