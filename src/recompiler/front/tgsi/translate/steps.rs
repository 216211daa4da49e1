//! Checks that constructs nest, and lists the instructions with each subroutine written out where it is called.

use crate::front::assembly::Outcome;
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{Instruction, Opcode, Shader};

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub instruction: &'a Instruction,
    /// For one that opens a construct, the step that closes it. A `CAL` is closed by its subroutine's `ENDSUB`.
    pub end: usize,
}

/// A construct that is not closed yet.
struct Open {
    opcode: Opcode,
    step: usize,
    /// Its index in the text, after which a `CAL` goes on.
    index: usize,
    /// It has had its `ELSE`, or its `DEFAULT`.
    has_last_arm: bool,
}

/// Whether `closer` ends or divides what `opener` starts.
fn belongs_to(closer: Opcode, opener: Opcode) -> bool {
    match closer {
        Opcode::Else | Opcode::Endif => matches!(opener, Opcode::If | Opcode::Uif),
        Opcode::Case | Opcode::Default | Opcode::Endswitch => opener == Opcode::Switch,
        Opcode::Endloop => opener == Opcode::Bgnloop,
        _ => opener == Opcode::Cal,
    }
}

/// The last step is the `END` of the main program.
pub fn steps(shader: &Shader) -> Outcome<Vec<Step<'_>>> {
    use Opcode::*;
    let instructions = &shader.instructions[..];
    let (mut steps, mut open) = (Vec::<Step>::with_capacity(instructions.len()), Vec::<Open>::new());
    let mut next = 0;
    while let Some(instruction) = instructions.get(next) {
        let (Instruction { at, opcode, .. }, index) = (*instruction, next);
        let misplaced = |cause: &str| Err(at.illegal(format!("{} {cause}", opcode.name())));
        next += 1;
        match opcode {
            If | Uif | Bgnloop | Switch | Cal => {
                if opcode == Cal {
                    next = subroutine(instructions, instruction, &open)? + 1;
                }
                open.push(Open { opcode, step: steps.len(), index, has_last_arm: false });
                at.check_limit(open.len(), limits::NESTING, "levels of nesting")?;
            }
            Else | Case | Default | Endif | Endloop | Endswitch | Endsub => {
                let Some(inner) = open.last_mut().filter(|inner| belongs_to(opcode, inner.opcode)) else {
                    return misplaced("does not belong to the innermost construct");
                };
                if matches!(opcode, Else | Default) && std::mem::replace(&mut inner.has_last_arm, true) {
                    return misplaced("comes twice");
                } else if !matches!(opcode, Else | Case | Default) {
                    steps[inner.step].end = steps.len();
                    next = if opcode == Endsub { inner.index + 1 } else { next };
                    open.pop();
                }
            }
            Brk | Cont => {
                let mut own = open.iter().rev().take_while(|construct| construct.opcode != Cal);
                if !own.any(|construct| construct.opcode == Bgnloop || (opcode, construct.opcode) == (Brk, Switch)) {
                    return misplaced(if opcode == Brk { "is in no loop or switch" } else { "is in no loop" });
                }
            }
            Bgnsub if open.is_empty() => {
                let length = instructions[next..].iter().position(|later| later.opcode == Endsub);
                let Some(length) = length else { return misplaced("is never closed") };
                next += length + 1;
                continue;
            }
            Bgnsub => return misplaced("is within another construct"),
            End if open.is_empty() => {
                steps.push(Step { instruction, end: 0 });
                return check_tail(&instructions[next..]).map(|()| steps);
            }
            _ => {}
        }
        steps.push(Step { instruction, end: 0 });
        at.check_limit(steps.len(), limits::INSTRUCTIONS, "instructions once its subroutines are expanded")?;
    }
    Err(match open.last().map(|inner| &instructions[inner.index]) {
        Some(Instruction { at, opcode: Cal, .. }) => at.illegal("CAL names a subroutine that is never closed"),
        Some(Instruction { at, opcode, .. }) => at.illegal(format!("{} is never closed", opcode.name())),
        None => instructions[instructions.len() - 1].at.illegal("the main program has no END"),
    })
}

/// The index of the `BGNSUB` that a `CAL` names.
fn subroutine(instructions: &[Instruction], call: &Instruction, open: &[Open]) -> Outcome<usize> {
    let start = call.label.unwrap_or(u32::MAX) as usize;
    if instructions.get(start).is_none_or(|first| first.opcode != Opcode::Bgnsub) {
        Err(call.at.illegal(format!("CAL names instruction {start}, which is no BGNSUB")))
    } else if open.iter().any(|outer| outer.opcode == Opcode::Cal && instructions[outer.index].label == call.label) {
        Err(call.at.unsupported("a subroutine that calls itself"))
    } else {
        Ok(start)
    }
}

/// Only subroutines can follow the main program.
fn check_tail(tail: &[Instruction]) -> Outcome {
    let mut is_in_subroutine = false;
    for instruction in tail {
        match instruction.opcode {
            Opcode::Bgnsub => is_in_subroutine = true,
            Opcode::End | Opcode::Nop => {}
            opcode if is_in_subroutine => is_in_subroutine = opcode != Opcode::Endsub,
            opcode => {
                return Err(instruction.at.illegal(format!("{} is after END, and in no subroutine", opcode.name())));
            }
        }
    }
    Ok(())
}
