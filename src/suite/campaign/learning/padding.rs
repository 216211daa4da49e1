//! Names the room that a type leaves in a buffer beyond what its alignment asks. Most shading languages cannot write it.

use rspirv::dr::Instruction;
use shadewright_spirv::module::{Layout, Operands, View};
use spirv::{Decoration, Op};

/// std140 rounds the alignment of arrays, matrices and structs up to this.
const ROW: u64 = 16;

const PADDED: &str = "a padded stride";
const ROUNDED: &str = "a stride that is rounded up to 16";

/// The features of an array or a struct, without those of the arrays and structs in it.
pub fn of_type(view: &View<'_>, inst: &Instruction) -> Vec<&'static str> {
    let Some(id) = inst.result_id else { return Vec::new() };
    let has_layout = match inst.op() {
        Op::TypeStruct => view.has((id, Some(0)), Decoration::Offset),
        _ => view.has((id, None), Decoration::ArrayStride),
    };
    match has_layout.then(|| Layout::new(view, id)).flatten() {
        // The stride of the matrices in an array is stated on the struct around it.
        Some(array @ Layout::Array { .. }) if view.defined_by(view.without_arrays(id), Op::TypeMatrix).is_none() => {
            strides(&array)
        }
        Some(Layout::Struct { members, .. }) => {
            let is_block = view.has((id, None), Decoration::Block) || view.has((id, None), Decoration::BufferBlock);
            let (mut features, mut end) = (Vec::new(), 0_u64);
            for member in &members {
                features.extend(strides(&member.layout));
                if member.offset < end {
                    features.push("members out of order");
                } else if member.offset > rounded(end, alignment(&member.layout)) {
                    features.push(if is_block { "a gap in a block" } else { "a gap in a nested struct" });
                }
                end = member.offset.saturating_add(member.layout.size());
            }
            features
        }
        _ => Vec::new(),
    }
}

/// Those of an array or a matrix, and of the arrays and matrices that it is made of.
fn strides(layout: &Layout) -> Vec<&'static str> {
    let (stride, tight, mut features) = match layout {
        Layout::Array { element, stride, .. } => {
            (*stride, rounded(element.size(), alignment(element)), strides(element))
        }
        Layout::Matrix { column, stride, .. } => match **column {
            Layout::Vector { stride: between_rows, .. } => {
                (u64::from(between_rows.max(*stride)), alignment(layout), Vec::new())
            }
            _ => return Vec::new(),
        },
        _ => return Vec::new(),
    };
    if stride > tight {
        features.push(if stride == rounded(tight, ROW) { ROUNDED } else { PADDED });
    }
    features
}

/// As std430 has it.
fn alignment(layout: &Layout) -> u64 {
    let of_vector = |bits: u32, lanes: u32| u64::from(bits / 8) * u64::from(lanes).next_power_of_two();
    match layout {
        Layout::Vector { number, lanes, .. } => of_vector(number.scalar.bits(), *lanes),
        Layout::Pointer(_) => 8,
        Layout::Matrix { column, columns, stride } => match **column {
            Layout::Vector { number, stride: between_rows, .. } if between_rows > *stride => {
                of_vector(number.scalar.bits(), *columns)
            }
            _ => alignment(column),
        },
        Layout::Array { element, .. } => alignment(element),
        Layout::Struct { members, .. } => members.iter().map(|member| alignment(&member.layout)).max().unwrap_or(1),
    }
}

fn rounded(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(size)
}
