//! A subject of your own: any program that turns one module into another, and fails with a message to decline it.
//! This one has a mistake for the campaign to find.
//!
//! ```text
//! cargo build --release --example subject
//! shadewright fuzz --subject cmd:'target/release/examples/subject {in} {out}'
//! ```

use rspirv::binary::Assemble;
use rspirv::spirv::Op;
use shadewright::suite::files::spirv_bytes;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = std::env::args_os().skip(1);
    let (input, output) = paths.next().zip(paths.next()).ok_or("name an input and an output")?;
    let mut module = rspirv::dr::load_bytes(std::fs::read(input)?).map_err(|error| error.to_string())?;
    for instruction in module.all_inst_iter_mut() {
        // A subtraction does not commute.
        if matches!(instruction.class.opcode, Op::IAdd | Op::IMul | Op::ISub) {
            instruction.operands.swap(0, 1);
        }
    }
    Ok(std::fs::write(output, spirv_bytes(&module.assemble()))?)
}
