//! How large a program may grow, so that any input is compiled or refused within a gibibyte.

use crate::Error;
use crate::ir::{Access, Function, Program};

/// All that the passes have made, whether it is still in use or not. A walk stops building once there are more.
pub const MAX_VALUES: usize = 4_000_000;
const MAX_BLOCKS: usize = 250_000;

pub fn value_count(program: &Program) -> usize {
    program.functions.items().iter().map(Function::value_count).sum()
}

/// After each pass, since one that passes a limit may have left its work undone.
pub fn check_size(program: &Program) -> Result<(), Error> {
    if program.variables.len() >= Access::MAX_VARIABLES {
        return Err(Error::TooLarge { what: "variables", limit: Access::MAX_VARIABLES - 1 });
    } else if value_count(program) > MAX_VALUES {
        return Err(Error::TooLarge { what: "values as it is lowered", limit: MAX_VALUES });
    }
    Ok(())
}

/// Before the passes whose tables are by block.
pub fn check_blocks(program: &Program) -> Result<(), Error> {
    let blocks: usize = program.functions.items().iter().map(|func| func.blocks.len()).sum();
    if blocks > MAX_BLOCKS { Err(Error::TooLarge { what: "blocks", limit: MAX_BLOCKS }) } else { Ok(()) }
}
