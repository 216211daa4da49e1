//! Which instruction a step comes from, and which line of the source that comes from.

use crate::machine::Stop;
use crate::module::{Operands, View};
use rspirv::dr::{Instruction, Module};
use spirv::Op;

/// The numbers of instructions in `NonSemantic.Shader.DebugInfo.100`.
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// A position in the module. It is only turned into words if a run stops there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    EntryPoint,
    Global(u32),
    Code { function: u32, block: u32, instruction: u32 },
}

impl Origin {
    /// Adds the instruction, and its source line if the module gives one, to the stop's detail.
    #[cold]
    pub fn locate(self, mut stop: Stop, module: &Module) -> Stop {
        let place = match self {
            Self::EntryPoint => return stop,
            Self::Global(index) => module.types_global_values[index as usize].quoted(),
            Self::Code { function, block, instruction } => {
                let block = &module.functions[function as usize].blocks[block as usize];
                let (earlier, rest) = block.instructions.split_at(instruction as usize);
                match source_line(&View::new(module), earlier) {
                    Some((file, line)) => format!("{} ({file}:{line})", rest[0].quoted()),
                    None => rest[0].quoted(),
                }
            }
        };
        stop.detail = format!("{}, at {place}", stop.detail);
        stop
    }
}

/// The file and line that hold after these instructions of a block.
fn source_line<'a>(view: &View<'a>, earlier: &[Instruction]) -> Option<(&'a str, u32)> {
    let string = |id| view.defined_by(id, Op::String).map(|inst| inst.string(0));
    for inst in earlier.iter().rev() {
        match inst.op() {
            Op::Line => return string(inst.id(0)).zip(inst.literal(1)),
            Op::NoLine => return None,
            Op::ExtInst if view.instruction_set(inst).starts_with("NonSemantic.Shader.DebugInfo.") => {
                match inst.literal(1) {
                    Some(DEBUG_LINE) => {
                        return string(view.definition(inst.id(2))?.id(2)).zip(view.constant(inst.id(3)));
                    }
                    Some(DEBUG_NO_LINE) => return None,
                    _ => {}
                }
            }
            _ => {}
        }
    }
    None
}
