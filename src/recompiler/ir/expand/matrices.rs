//! Matrices, as lists of their columns.

use super::formulas::scale;
use crate::ir::{Builder, Op, Value, Values, each_lane};
use smallvec::SmallVec;

/// A matrix that results is made of its columns, which later expansions take as they are.
pub(super) fn expand(b: &mut Builder, op: Op, imm: u64, args: &[Value]) -> Value {
    let columns: Values = match op {
        Op::Matrix => args.into(),
        Op::Column => return b.column(args[0], imm as u32),
        Op::OuterProduct => b.lanes(args[1]).into_iter().map(|factor| scale(b, args[0], factor)).collect(),
        Op::VectorTimesMatrix => {
            let lanes: Values =
                b.columns(args[1]).into_iter().map(|column| b.op(Op::FDot, &[args[0], column])).collect();
            return b.construct(&lanes);
        }
        _ => {
            let left = b.columns(args[0]);
            match op {
                Op::MatrixTimesVector => return transform(b, &left, args[1]),
                Op::Determinant => return determinant(b, &left),
                Op::MatrixTimesScalar => left.iter().map(|&column| scale(b, column, args[1])).collect(),
                Op::MatrixTimesMatrix => b.columns(args[1]).into_iter().map(|it| transform(b, &left, it)).collect(),
                Op::Transpose => transpose(b, &left),
                _ => inverse(b, &left),
            }
        }
    };
    b.matrix(&columns)
}

pub(super) fn load(b: &mut Builder, access: Value) -> Value {
    let (ty, place) = (b.ty(access), b.func.place(access).expect("an access"));
    let [between_columns, between_lanes] = [1, 2].map(|nth| b.func.inst(b.func.args(access)[nth]).imm as u32);
    let columns = each_lane(ty.columns(), |column| {
        let place = place.after(column * between_columns);
        if between_lanes == ty.scalar().bytes() {
            return b.load(ty.column(), place);
        }
        let lanes = each_lane(ty.lanes(), |lane| b.load(ty.element(), place.after(lane * between_lanes)));
        b.construct(&lanes)
    });
    b.matrix(&columns)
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

fn determinant(b: &mut Builder, columns: &[Value]) -> Value {
    let mut minors = Minors::new(b, columns);
    minors.minor(b, minors.all, minors.all)
}

/// The adjugate over the determinant.
fn inverse(b: &mut Builder, columns: &[Value]) -> Values {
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
