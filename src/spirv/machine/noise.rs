//! Made-up values: pure functions of what names them.

use super::Cell;

/// SplitMix64's finaliser over each part in turn.
pub(super) fn hash(parts: &[u64]) -> u64 {
    parts.iter().fold(0, |state: u64, &part| {
        let mut x = (state ^ part).wrapping_add(0x9e37_79b9_7f4a_7c15);
        x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    })
}

/// A scalar that serves as either type: as a float its size is from 1/8 to 32, and as an integer its low bits vary.
pub(super) fn scalar(hash: u64, width: u32) -> Cell {
    let (fraction_bits, bias) = match width {
        16 => (10, 15),
        32 => (23, 127),
        64 => (52, 1023),
        _ => return Cell::known(hash >> (64 - width.clamp(1, 64))),
    };
    let exponent = bias - 3 + (hash >> 60 & 7);
    Cell::known((hash >> 63) << (width - 1) | exponent << fraction_bits | hash & ((1 << fraction_bits) - 1))
}
