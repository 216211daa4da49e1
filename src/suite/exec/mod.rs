//! The exec.
