//! The verifier.

use super::{Block, Func, Image, ImageForm, ImageOperand, ImageOperands, Type, Value, Var};

/// The first rule that a program breaks, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct VerifyError {
    pub message: String,
    pub(crate) site: Site,
}

/// The part of a program that breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Site {
    Program,
    Variable(Var),
    Function(Func),
    Value(Func, Value),
    Terminator(Func, Block),
}

pub(crate) fn image_result(form: ImageForm, image: &Image, operands: ImageOperands) -> Type {
    match form {
        ImageForm::SampleImplicit | ImageForm::SampleExplicit if operands.has(ImageOperand::Reference) => Type::F32,
        ImageForm::Store => Type::VOID,
        ImageForm::Atomic | ImageForm::CompareExchange | ImageForm::Levels | ImageForm::Samples => Type::I32,
        ImageForm::Size => image.size_type(),
        ImageForm::QueryLevel => Type::F32.with_lanes(2),
        _ => image.texel_type(),
    }
}

pub fn verify(_program: &super::Program) -> Result<(), VerifyError> {
    todo!()
}
