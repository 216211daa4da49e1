//! Matrices. None outlives its statement, since no parameter or variable can hold one.

use super::Body;
use shadewright_recompiler::ir::{Op, Scalar, Type, Value, Values, matrix_result};

impl Body<'_> {
    pub(super) fn matrix_expression(&mut self) {
        let scalar = self.scalar_where(Scalar::is_float).unwrap_or(Scalar::F32);
        let (lanes, columns) = (self.dice.range(2..=4), self.dice.range(2..=4));
        let column = Type::new(scalar, lanes);
        let matrix = match self.dice.below(6) {
            0 => {
                let factors = [self.operand(column), self.operand(column.with_lanes(columns))];
                self.matrix_op(Op::OuterProduct, &factors)
            }
            1 => {
                let regular = self.regular_matrix(column);
                self.matrix_op(Op::Inverse, &[regular])
            }
            _ => self.any_matrix(column, columns),
        };
        self.use_matrix(matrix);
    }

    /// Perhaps makes other matrices of it, and keeps a result that is none.
    pub(super) fn use_matrix(&mut self, mut matrix: Value) {
        for _ in 0..self.dice.below(3) {
            matrix = self.changed_matrix(matrix);
        }
        let ty = self.ty(matrix);
        let result = match self.dice.below(4) {
            0 if ty.lanes() == ty.columns() => self.matrix_op(Op::Determinant, &[matrix]),
            1 => {
                let vector = self.operand(ty.column());
                self.matrix_op(Op::VectorTimesMatrix, &[vector, matrix])
            }
            2 => {
                let column = self.dice.below(ty.columns());
                self.column(matrix, column)
            }
            _ => {
                let vector = self.operand(ty.column().with_lanes(ty.columns()));
                self.matrix_op(Op::MatrixTimesVector, &[matrix, vector])
            }
        };
        self.keep(result);
    }

    fn changed_matrix(&mut self, matrix: Value) -> Value {
        let ty = self.ty(matrix);
        match self.dice.below(4) {
            0 => self.matrix_op(Op::Transpose, &[matrix]),
            1 => {
                let factor = self.operand(ty.column().element());
                self.matrix_op(Op::MatrixTimesScalar, &[matrix, factor])
            }
            2 => {
                let columns = self.dice.range(2..=4);
                let factor = self.any_matrix(ty.column().with_lanes(ty.columns()), columns);
                self.matrix_op(Op::MatrixTimesMatrix, &[matrix, factor])
            }
            _ => {
                let mut columns: Values = (0..ty.columns()).map(|column| self.column(matrix, column)).collect();
                if self.dice.chance(50) {
                    self.dice.shuffle(&mut columns);
                }
                self.build().matrix(&columns)
            }
        }
    }

    fn any_matrix(&mut self, column: Type, count: u32) -> Value {
        let columns: Values = (0..count).map(|_| self.operand(column)).collect();
        self.build().matrix(&columns)
    }

    /// A square one whose diagonal outweighs the rest, so that it is far from singular.
    fn regular_matrix(&mut self, column: Type) -> Value {
        let mut columns = Values::new();
        for position in 0..column.lanes() as usize {
            let mut diagonal = [0; 4];
            diagonal[position] = column.scalar().float_bits(6.0);
            let (any, diagonal) = (self.varying(column), self.frame.func.constant_of_lanes(column, &diagonal));
            let small = self.within(any, -1.0, 1.0);
            columns.push(self.op(Op::FAdd, &[small, diagonal]));
        }
        self.build().matrix(&columns)
    }

    /// Without the builder's shortcut, which is the optimiser's to take.
    fn column(&mut self, matrix: Value, column: u32) -> Value {
        let ty = self.ty(matrix).column();
        self.build().push(Op::Column, ty, column.into(), &[matrix])
    }

    fn matrix_op(&mut self, op: Op, args: &[Value]) -> Value {
        let types: Vec<Type> = args.iter().map(|&arg| self.ty(arg)).collect();
        self.build().push(op, matrix_result(op, 0, &types).expect("the operands fit"), 0, args)
    }
}
