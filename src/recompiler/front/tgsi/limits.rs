//! The limits that docs/tgsi.md states.

use super::syntax::File;

/// Both in the text, and with subroutines expanded.
pub const INSTRUCTIONS: usize = 262_144;
pub const DECLARATIONS: usize = 65_536;
pub const NESTING: usize = 256;
pub const BANKS: u32 = 32;
pub const SEMANTIC_INDICES: u32 = 256;
pub const COLOURS: u32 = 8;
pub const VERTICES: u32 = 32;
/// Of `TEMP` and of `IMM`, each.
pub const INDEXED_REGISTERS: usize = 4096;
pub const SHARED_BYTES: usize = 1 << 20;
pub const VALUES: usize = 2_000_000;
/// Lanes that are written, or carried along an edge of the graph.
pub const LANES: usize = 8_000_000;

/// How many registers a file can have.
pub const fn registers(file: File) -> u32 {
    match file {
        File::Temporary | File::Immediate => 32_768,
        File::Constant | File::HwAtomic => 4096,
        File::Input | File::Output | File::SystemValue => 96,
        File::Sampler | File::SamplerView | File::Image | File::Buffer => 128,
        File::Address | File::Memory | File::Null => 16,
    }
}
