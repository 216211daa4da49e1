//! Plants faults in what the real compiler emits.

use shadewright::suite::check::{Compilation, Compiler, Shadewright};
use shadewright::{Module, Observer};

/// The real compiler, with `fault` applied to each module.
pub fn tampering(fault: fn(&mut Module)) -> impl Compiler {
    let mut real = Shadewright::default();
    move |compilation: &Compilation<'_>, observer: &mut dyn Observer| {
        let mut modules = real.compile(compilation, observer)?;
        modules.iter_mut().for_each(fault);
        Ok(modules)
    }
}

/// Where each instruction starts.
pub fn instructions(words: &[u32]) -> Vec<usize> {
    std::iter::successors(Some(5), |&at| Some(at + (words[at] >> 16) as usize).filter(|&next| next < words.len()))
        .collect()
}

pub fn replace_opcode(module: &mut Module, old: spirv::Op, new: spirv::Op) {
    for at in instructions(&module.words) {
        if module.words[at] as u16 == old as u16 {
            module.words[at] ^= old as u32 ^ new as u32;
        }
    }
}
