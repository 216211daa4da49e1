//! Structured IR to SPIR-V words.

/// The buffers that emission reuses. Keep one for each thread.
#[derive(Default)]
pub struct Emitter {}
