//! What a command leaves at `{out}`: a module, a damaged one, or something in another language.

use super::{NO_MODULE, NO_OUTPUT, Product};
use shadewright_spirv::module::{Framed, words_from_bytes};
use spirv::{Capability, MAGIC_NUMBER, Op};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Thousands of times the size of a generated module.
const MAX_BYTES: u64 = 64 << 20;

pub(super) fn read(path: &Path) -> Product {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)) {
        Ok(_) => product_of(&bytes),
        Err(_) => Product::Garbage(NO_OUTPUT.to_owned()),
    }
}

fn product_of(bytes: &[u8]) -> Product {
    let complaint = match words_from_bytes(bytes) {
        Ok(words) => match Framed::new(&words) {
            Err(error) if is_foreign(bytes) => error.to_string(),
            _ => return Product::Module(words),
        },
        Err(error) => format!("{NO_MODULE}: {error}"),
    };
    if is_foreign(bytes) { Product::Foreign(complaint, bytes.len() as u64) } else { Product::Garbage(complaint) }
}

/// Whether it says something, and has no trace of SPIR-V. A module whose header is lost or shifted still has one.
fn is_foreign(bytes: &[u8]) -> bool {
    const SHADER_CAPABILITY: [u32; 2] = [2 << 16 | Op::Capability as u32, Capability::Shader as u32];
    let holds = |words: &[u32]| {
        [u32::to_le_bytes, u32::to_be_bytes].into_iter().any(|encode| {
            let trace: Vec<u8> = words.iter().copied().flat_map(encode).collect();
            bytes.windows(trace.len()).any(|window| window == trace)
        })
    };
    bytes.iter().any(|&byte| byte != 0) && !holds(&[MAGIC_NUMBER]) && !holds(&SHADER_CAPABILITY)
}

#[cfg(test)]
mod tests {
    use super::is_foreign;
    use crate::files::spirv_bytes;
    use crate::subject::rehearsal::empty_module;
    use shadewright_recompiler::ir::Stage;

    #[test]
    fn a_damaged_module_is_not_taken_for_another_language() {
        let module = spirv_bytes(&empty_module(Stage::Compute));
        let after_log = [b"log\n.", &module[..]].concat();
        for damaged in [&module[..7], &module[1..], &module[20..], &after_log, &[0; 64], &[]] {
            assert!(!is_foreign(damaged), "{damaged:?}");
        }
        assert!(is_foreign(b"kernel void main0() {}") && is_foreign(b"DXBC\0\x01\x02\xff"));
    }
}
