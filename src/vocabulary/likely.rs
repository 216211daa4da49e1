//! Numbers for the fields of types that derive `Arbitrary`. Any value can come, but most are ones that a host might
//! really give, since a uniform `u32` would be refused before it met any logic.

use arbitrary::{Result, Unstructured};
use smallvec::SmallVec;

/// A first byte below this picks one of the usual values.
const FIRST_UNUSUAL_BYTE: u8 = 224;
const EDGES: [u32; 12] = [0, 1, 5, 9, 63, 64, 127, 128, 1 << 30, 1 << 31, u32::MAX - 3, u32::MAX];

fn usually(usual: &[u32], bytes: &mut Unstructured<'_>) -> Result<u32> {
    let choice: u8 = bytes.arbitrary()?;
    if choice < FIRST_UNUSUAL_BYTE {
        return Ok(usual[usize::from(choice) % usual.len()]);
    }
    match EDGES.get(usize::from(choice - FIRST_UNUSUAL_BYTE) / 2) {
        Some(&edge) => Ok(edge),
        None => bytes.arbitrary(),
    }
}

/// A location, a component, a stream, or the like.
pub fn index(bytes: &mut Unstructured<'_>) -> Result<u32> {
    usually(&[0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8], bytes)
}

pub fn optional_index(bytes: &mut Unstructured<'_>) -> Result<Option<u32>> {
    if bytes.arbitrary()? { index(bytes).map(Some) } else { Ok(None) }
}

pub fn indices(bytes: &mut Unstructured<'_>) -> Result<Vec<u32>> {
    let mut indices = Vec::new();
    while bytes.arbitrary()? {
        indices.push(index(bytes)?);
    }
    Ok(indices)
}

/// Of lanes, components or elements.
pub fn count(bytes: &mut Unstructured<'_>) -> Result<u32> {
    usually(&[1, 2, 3, 4], bytes)
}

pub fn dims(bytes: &mut Unstructured<'_>) -> Result<SmallVec<[u32; 2]>> {
    let mut dims = SmallVec::new();
    while bytes.arbitrary()? {
        dims.push(count(bytes)?);
    }
    Ok(dims)
}

/// The most clip distances of a host.
pub fn distance_limit(bytes: &mut Unstructured<'_>) -> Result<u32> {
    usually(&[8, 8, 8, 8, 6, 4, 1, 0], bytes)
}

/// In bytes.
pub fn offset(bytes: &mut Unstructured<'_>) -> Result<u32> {
    usually(&[0, 0, 4, 8, 12, 16, 32], bytes)
}

/// In bytes.
pub fn stride(bytes: &mut Unstructured<'_>) -> Result<u32> {
    usually(&[16, 20, 32, 48, 64, 64, 2048], bytes)
}

pub fn float(bytes: &mut Unstructured<'_>) -> Result<f32> {
    let usual = [1.0, 0.5, 2.0, 64.0, 0.1, 65520.0, f32::MAX, 0.0, -0.0, -1.0, f32::INFINITY, f32::NAN];
    usually(&usual.map(f32::to_bits), bytes).map(f32::from_bits)
}
