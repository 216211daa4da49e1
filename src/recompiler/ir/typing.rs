//! The signatures of the opcode table as masks, so that the builder and the verifier need no branches to apply one.

use super::row::{Lanes, Rule, Signature};
use super::{Scalar, Type};

/// A [`Signature`] whose result follows from its operands.
#[derive(Clone, Copy)]
pub struct Typing {
    /// A bit for the index of each type that `T` may be. None if the operation has no such signature.
    accepted: u64,
    count: u8,
    /// The operand that gives `T`.
    controlling: u8,
    operands: [Masks; 4],
    result: Masks,
}

/// A [`Rule`]: the bits of `T` to keep, and those to add.
#[derive(Clone, Copy)]
struct Masks(u8, Type);

impl Masks {
    const fn of(rule: Rule) -> Option<Self> {
        Some(match rule {
            Rule::T => Self(u8::MAX, Type::VOID),
            Rule::Element => Self(Type::SCALAR_BITS, Type::of(Scalar::Bool)),
            Rule::Bools => Self(!Type::SCALAR_BITS, Type::VOID.with_scalar(Scalar::Bool)),
            Rule::Words => Self(!Type::SCALAR_BITS, Type::VOID.with_scalar(Scalar::I32)),
            Rule::Fixed(ty) => Self(0, ty),
            Rule::Chosen(..) => return None,
        })
    }

    #[inline(always)]
    fn resolve(self, t: Type) -> Type {
        t.masked(self.0, self.1)
    }
}

impl Typing {
    pub const NONE: Self = {
        let void = Masks(0, Type::VOID);
        Self { accepted: 0, count: u8::MAX, controlling: u8::MAX, operands: [void; 4], result: void }
    };

    pub const fn of(signature: &Signature) -> Self {
        let Some(result) = Masks::of(signature.result) else { return Self::NONE };
        let mut typing = Self { result, count: signature.operands.len() as u8, ..Self::NONE };
        let mut position = signature.operands.len();
        while position > 0 {
            position -= 1;
            typing.operands[position] = Masks::of(signature.operands[position]).expect("operands have known types");
            if matches!(signature.operands[position], Rule::T) {
                typing.controlling = position as u8;
            }
        }
        let mut scalars = Scalar::ALL;
        while let [scalar, rest @ ..] = scalars {
            let (mut lanes, most) = match signature.lanes {
                Lanes::Any => (1, 4),
                Lanes::Scalar => (1, 1),
                Lanes::Vector => (2, 4),
                Lanes::Three => (3, 3),
            };
            while lanes <= most && signature.scalars.contains(*scalar) {
                typing.accepted |= 1 << Type::new(*scalar, lanes).index();
                lanes += 1;
            }
            scalars = rest;
        }
        typing
    }

    /// The type of the result, whether or not the operands are right. `None` unless one of them gives `T`.
    #[inline(always)]
    pub fn result<V: Copy>(&self, args: &[V], type_of: impl Fn(V) -> Type) -> Option<Type> {
        Some(self.result.resolve(type_of(*args.get(usize::from(self.controlling))?)))
    }

    /// Whether the signature has a `T`, and the types meet it.
    #[inline(always)]
    pub fn is_met<V: Copy>(&self, args: &[V], type_of: impl Fn(V) -> Type, result: Type) -> bool {
        let Some(t) = args.get(usize::from(self.controlling)).map(|&arg| type_of(arg)) else { return false };
        if args.len() != usize::from(self.count) || self.accepted.unbounded_shr(t.index() as u32) & 1 == 0 {
            return false;
        }
        // Unlike `all`, a loop is inlined.
        for (&arg, masks) in args.iter().zip(&self.operands) {
            if type_of(arg) != masks.resolve(t) {
                return false;
            }
        }
        self.result.resolve(t) == result
    }
}

#[cfg(test)]
mod tests {
    use crate::ir::{Form, Op, Scalar, Type};

    #[test]
    fn the_masks_say_what_the_signatures_do() {
        let types = || Scalar::ALL.iter().flat_map(|&scalar| (1..=4).map(move |lanes| Type::new(scalar, lanes)));
        for op in Op::ALL {
            let Form::Plain(signature) = op.row().form else { continue };
            for t in types().filter(|_| signature.controlling_operand().is_some()) {
                let Some(result) = signature.result.resolve(t) else { continue };
                let args: Vec<Type> = signature.operands.iter().filter_map(|rule| rule.resolve(t)).collect();
                let is_met = |args: &[Type], result| op.row().typing.is_met(args, |ty| ty, result);
                assert_eq!(op.row().typing.result(&args, |ty| ty), Some(result), "{op} {t}");
                assert_eq!(is_met(&args, result), signature.accepts(t), "{op} {t}");
                assert!(!is_met(&args[1..], result) && !is_met(&[&args[..], &[t]].concat(), result), "{op} {t}");
                assert!(types().all(|other| other == result || !is_met(&args, other)), "{op} {t}");
                for position in (0..args.len()).filter(|&at| Some(at) != signature.controlling_operand()) {
                    let with = |other| [&args[..position], &[other], &args[position + 1..]].concat();
                    assert!(types().all(|other| other == args[position] || !is_met(&with(other), result)), "{op} {t}");
                }
            }
        }
    }
}
