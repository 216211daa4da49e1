//! The types that the operations on matrices take and give.

use super::{Builder, Op, Type, Value, Values, each_lane};

/// The type that an operation of [`Form::Matrix`](super::Form::Matrix) gives, if it takes such operands.
pub fn matrix_result(op: Op, imm: u64, operands: &[Type]) -> Option<Type> {
    let (&first, rest) = operands.split_first()?;
    let scalar = first.scalar();
    let vector = |lanes| Type::new(scalar, lanes);
    let is_square = first.is_matrix() && first.lanes() == first.columns();
    let is_right =
        operands.iter().all(|ty| ty.scalar() == scalar) && scalar.is_float() && (imm == 0 || op == Op::Column);
    let (fits, result) = match (op, rest) {
        (Op::Matrix, [_] | [_, _] | [_, _, _]) => {
            (first.is_vector() && rest.iter().all(|&ty| ty == first), first.with_columns(operands.len() as u32))
        }
        (Op::OuterProduct, &[row]) if row.is_vector() => (first.is_vector(), first.with_columns(row.lanes())),
        (Op::VectorTimesMatrix, &[matrix]) => {
            (matrix.is_matrix() && matrix.column() == first, vector(matrix.columns()))
        }
        _ if !first.is_matrix() => return None,
        (Op::Column, []) => (imm < first.columns().into(), first.column()),
        (Op::Transpose, []) => (true, vector(first.columns()).with_columns(first.lanes())),
        (Op::MatrixTimesScalar, &[factor]) => (factor == first.element(), first),
        (Op::MatrixTimesVector, &[factor]) => (factor == vector(first.columns()), first.column()),
        (Op::MatrixTimesMatrix, &[factor]) => {
            (factor.is_matrix() && factor.lanes() == first.columns(), first.with_columns(factor.columns()))
        }
        (Op::Determinant, []) => (is_square, first.element()),
        (Op::Inverse, []) => (is_square, first),
        _ => return None,
    };
    (is_right && fits).then_some(result)
}

impl Builder<'_> {
    /// The matrix of two to four columns.
    pub fn matrix(&mut self, columns: &[Value]) -> Value {
        self.push(Op::Matrix, self.ty(columns[0]).with_columns(columns.len() as u32), 0, columns)
    }

    /// One column, without an instruction if `matrix` was made of its columns.
    pub fn column(&mut self, matrix: Value, column: u32) -> Value {
        match self.func.op(matrix) {
            Op::Matrix => self.func.args(matrix)[column as usize],
            _ => self.push(Op::Column, self.ty(matrix).column(), column.into(), &[matrix]),
        }
    }

    /// Every column.
    pub fn columns(&mut self, matrix: Value) -> Values {
        each_lane(self.ty(matrix).columns(), |column| self.column(matrix, column))
    }
}
