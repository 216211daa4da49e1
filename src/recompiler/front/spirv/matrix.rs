//! Matrices, as lists of their columns.

use super::error::{Result, ensure};
use super::reader::Instruction;
use super::translator::Translator;
use super::types::Kind;
use crate::ir::{Builder, Op, Value, Values};
use smallvec::{SmallVec, smallvec};
use spirv::Op as Spv;

impl Translator<'_> {
    fn columns(&mut self, id: u32) -> Result<Values> {
        let object = self.object(id)?;
        ensure!(matches!(self.types[object.ty].kind, Kind::Matrix { .. }), "%{id} is not a matrix");
        self.leaves(object)
    }

    fn float_vector(&mut self, id: u32) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.ty(value).is_vector() && self.ty(value).scalar().is_float(), "%{id} is not a vector of floats");
        Ok(value)
    }

    pub fn square_matrix(&mut self, id: u32) -> Result<Values> {
        let columns = self.columns(id)?;
        ensure!(self.ty(columns[0]).lanes() as usize == columns.len(), "matrix %{id} is not square");
        Ok(columns)
    }

    pub fn linear_algebra(&mut self, inst: &Instruction) -> Result<()> {
        let left = match inst.op {
            Spv::VectorTimesScalar | Spv::VectorTimesMatrix | Spv::OuterProduct => {
                smallvec![self.float_vector(inst.word(2)?)?]
            }
            _ => self.columns(inst.word(2)?)?,
        };
        let result = match inst.op {
            Spv::Transpose => transpose(&mut self.builder(), &left),
            _ => self.product(inst.op, &left, inst.word(3)?)?,
        };
        self.finish_checked(inst, &result)
    }

    fn product(&mut self, op: Spv, left: &[Value], right: u32) -> Result<Values> {
        let column = self.ty(left[0]);
        let right = match op {
            Spv::VectorTimesMatrix | Spv::MatrixTimesMatrix => self.columns(right)?,
            Spv::MatrixTimesVector | Spv::OuterProduct => smallvec![self.float_vector(right)?],
            _ => smallvec![self.value(right)?],
        };
        let lanes = match op {
            Spv::VectorTimesMatrix => column.lanes(),
            Spv::MatrixTimesVector | Spv::MatrixTimesMatrix => left.len() as u32,
            Spv::OuterProduct => self.ty(right[0]).lanes(),
            _ => 1,
        };
        ensure!(self.ty(right[0]) == column.with_lanes(lanes), "the factors do not fit each other");
        let b = &mut self.builder();
        Ok(match op {
            Spv::VectorTimesMatrix => {
                let lanes: Values = right.iter().map(|&column| b.op(Op::FDot, &[left[0], column])).collect();
                smallvec![b.construct(&lanes)]
            }
            Spv::MatrixTimesVector | Spv::MatrixTimesMatrix => right.iter().map(|&v| transform(b, left, v)).collect(),
            Spv::OuterProduct => b.lanes(right[0]).into_iter().map(|factor| scale(b, left[0], factor)).collect(),
            _ => left.iter().map(|&column| scale(b, column, right[0])).collect(),
        })
    }
}

pub(super) fn scale(b: &mut Builder, vector: Value, factor: Value) -> Value {
    let factor = b.splat(factor, b.ty(vector).lanes());
    b.op(Op::FMul, &[vector, factor])
}

fn transform(b: &mut Builder, columns: &[Value], vector: Value) -> Value {
    let factors = b.lanes(vector);
    let first = scale(b, columns[0], factors[0]);
    columns.iter().zip(factors).skip(1).fold(first, |sum, (&column, factor)| {
        let term = scale(b, column, factor);
        b.op(Op::FAdd, &[sum, term])
    })
}

fn transpose(b: &mut Builder, columns: &[Value]) -> Values {
    let rows = 0..b.ty(columns[0]).lanes();
    rows.map(|row| {
        let lanes: Values = columns.iter().map(|&column| b.extract(column, row)).collect();
        b.construct(&lanes)
    })
    .collect()
}

/// The minors of a square matrix, each built once. Sets of rows and of columns are bit masks.
struct Minors {
    entries: SmallVec<[Values; 4]>,
    known: [[Option<Value>; 16]; 16],
    all: usize,
}

impl Minors {
    fn new(b: &mut Builder, columns: &[Value]) -> Self {
        let entries = columns.iter().map(|&column| b.lanes(column)).collect();
        Self { entries, known: [[None; 16]; 16], all: (1 << columns.len()) - 1 }
    }

    /// Expands along the first of the columns.
    fn minor(&mut self, b: &mut Builder, columns: usize, rows: usize) -> Value {
        let (column, first_row) = (columns.trailing_zeros() as usize, rows.trailing_zeros() as usize);
        if columns.is_power_of_two() {
            return self.entries[column][first_row];
        }
        if let Some(known) = self.known[columns][rows] {
            return known;
        }
        let mut term = |b: &mut Builder, row: usize| {
            let rest = self.minor(b, columns & !(1 << column), rows & !(1 << row));
            b.op(Op::FMul, &[self.entries[column][row], rest])
        };
        let mut sum = term(b, first_row);
        for (row, op) in (first_row + 1..4).filter(|row| rows & 1 << row != 0).zip([Op::FSub, Op::FAdd, Op::FSub]) {
            let term = term(b, row);
            sum = b.op(op, &[sum, term]);
        }
        *self.known[columns][rows].insert(sum)
    }

    fn cofactor(&mut self, b: &mut Builder, column: usize, row: usize) -> Value {
        let minor = self.minor(b, self.all & !(1 << column), self.all & !(1 << row));
        if (column + row).is_multiple_of(2) { minor } else { b.op(Op::FNeg, &[minor]) }
    }
}

pub(super) fn determinant(b: &mut Builder, columns: &[Value]) -> Value {
    let mut minors = Minors::new(b, columns);
    minors.minor(b, minors.all, minors.all)
}

/// The adjugate over the determinant.
pub(super) fn inverse(b: &mut Builder, columns: &[Value]) -> Values {
    let (mut minors, size) = (Minors::new(b, columns), columns.len());
    let determinant = minors.minor(b, minors.all, minors.all);
    let divisor = b.splat(determinant, size as u32);
    (0..size)
        .map(|row| {
            let cofactors: Values = (0..size).map(|column| minors.cofactor(b, column, row)).collect();
            let cofactors = b.construct(&cofactors);
            b.op(Op::FDiv, &[cofactors, divisor])
        })
        .collect()
}
