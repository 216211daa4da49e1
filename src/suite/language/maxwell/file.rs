//! Programs as files.

use super::Program;
use shadewright_recompiler::front::maxwell::Header;
use shadewright_recompiler::ir::Stage;

const CONTROL_WORDS: usize = 64;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Program {
    /// The file that holds a graphics program as raw code: its header, then its words.
    pub fn raw_bytes(&self) -> Option<Vec<u8>> {
        self.keys.header_words().map(|_| self.stored_code())
    }

    pub(super) fn stored_code(&self) -> Vec<u8> {
        let header = self.keys.header_words().map_or_else(Vec::new, |words| bytes(&words));
        header.into_iter().chain(self.binary.code.iter().flat_map(|word| word.to_le_bytes())).collect()
    }

    /// The `.dksh` file that holds the program and its bank 1.
    pub fn dksh_bytes(&self) -> Vec<u8> {
        self.dksh_after(None)
    }

    /// With a vertex program A before it.
    pub(super) fn dksh_after(&self, a: Option<&Self>) -> Vec<u8> {
        let (keys, modes, mut code) = (&self.keys, &self.keys.modes, Vec::new());
        let start = |program: &Self| program.keys.dksh.unwrap_or(0);
        for program in a.into_iter().chain([self]) {
            code.resize(start(program) as usize, 0);
            code.extend(program.stored_code());
        }
        let (code_size, bank_size) = (code.len() as u32, 4 * self.binary.constants.len() as u32);
        let kind = [0, 3, 4, 2, 1, 5][modes.stage as usize];
        let mut control =
            vec![u32::from_le_bytes(*b"DKSH"), 24, 4 * CONTROL_WORDS as u32, code_size + bank_size, 24, 1];
        control.extend([kind, start(self), 255, code_size, bank_size, 0]);
        match (modes.tess_primitive.zip(modes.tess_spacing), a) {
            _ if modes.stage == Stage::Compute => {
                control.extend(modes.workgroup_size.into_iter().chain([
                    keys.shared,
                    keys.local,
                    keys.local_high,
                    keys.call_stack,
                ]));
            }
            (Some((primitive, spacing)), _) => {
                let output = if modes.tess_point_mode { 0 } else { 2 + u32::from(modes.tess_clockwise == Some(true)) };
                control.push(primitive as u32 | (spacing as u32) << 4 | output << 8);
            }
            (_, Some(a)) => control.extend([start(a), 255]),
            _ => {
                let flags =
                    [modes.layer_viewport_relative, modes.early_fragment_tests, false, keys.per_sample == Some(true)];
                control.push(u32::from_le_bytes(flags.map(u8::from)));
            }
        }
        control.resize(CONTROL_WORDS, 0);
        [bytes(&control), code, bytes(&self.binary.constants)].concat()
    }
}

/// Where the first word of code is, in a program that starts at `start` of its file's code.
pub(super) fn entry(stage: Stage, start: u32) -> u32 {
    if stage == Stage::Compute { start } else { start + Header::BYTES }
}
