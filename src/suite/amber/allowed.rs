//! What each buffer, image and attachment may hold after the run, as the bits that Amber reads back.

use super::expect::{Allowed, Check, Target};
use super::resources::{attachment_name, channel_width, element_name};
use crate::subject::device::formats::decode;
use crate::subject::device::job::{Picture, Resource, Work};
use crate::subject::device::judge::{paint, scalar, unless_open};
use crate::subject::device::plan::Plan;
use shadewright_recompiler::ir::Format;
use shadewright_spirv::machine::{Buffer, Cell, Encoding, FRAME, Image, State, channel_widths};
use std::ops::RangeInclusive;

#[derive(Default)]
pub(super) struct Expectations {
    pub text: String,
    /// Only what the run changes counts.
    pub checked: u64,
}

pub(super) fn expectations(plan: &Plan, notes: &mut Vec<String>) -> Expectations {
    let (mut all, ranges, nominal) = (Expectations::default(), &plan.ranges.resources, &plan.nominal.resources);
    for binding in plan.job.bindings.iter().filter(|binding| binding.is_written) {
        for (element, resource) in binding.elements.iter().enumerate() {
            let name = element_name(binding, element);
            match *resource {
                Resource::Buffer(index, ref start) => {
                    let checks = buffer(&ranges.buffers[index], &nominal.buffers[index]);
                    all.add(&Target { name: &name, texel_size: None, row_length: None }, start, &checks);
                }
                Resource::Image(index, ref picture) => match image(&ranges.images[index], &nominal.images[index]) {
                    Some(checks) => all.add(&texels(&name, picture, None), &picture.bytes, &checks),
                    None => notes.push(format!("Amber cannot compare packed channels, so {name} is not checked.")),
                },
                Resource::Sampler => {}
            }
        }
    }
    if let Work::Draw(draw) = &plan.job.work {
        for picture in &draw.frame {
            let name = attachment_name(picture);
            all.add(&texels(&name, picture, Some(FRAME[0])), &picture.bytes, &attachment(picture, plan));
        }
    }
    if all.checked == 0 {
        let note =
            "No result reaches a buffer, an image or an attachment, so the script only shows that the shaders run.";
        notes.push(note.to_owned());
    }
    all
}

fn texels<'a>(name: &'a str, picture: &Picture, row_length: Option<u32>) -> Target<'a> {
    Target { name, texel_size: Some(picture.texel_size), row_length }
}

impl Expectations {
    fn add(&mut self, target: &Target<'_>, start: &[u8], checks: &[Check]) {
        let is_result = |check: &&Check| check.allowed != Allowed::Exactly(scalar(start, check.offset, check.width));
        self.checked += checks.iter().filter(is_result).count() as u64;
        self.text += &target.expect(checks);
    }
}

fn of_cell(cell: Cell, width: u32) -> Option<Allowed> {
    match cell.state() {
        State::Known => Some(Allowed::Exactly(cell.bits())),
        State::AnyNan => Some(Allowed::Nan),
        State::Range => cell.ends(width).map(Allowed::Floats),
        _ => None,
    }
}

fn buffer(expected: &Buffer, nominal: &Buffer) -> Vec<Check> {
    let check = |(offset, width, cell): (u64, u32, Cell)| {
        let allowed = of_cell(unless_open(cell, nominal.load(offset, width)?), width)?;
        // Amber reads a scalar only at a multiple of its size.
        offset.is_multiple_of(u64::from(width / 8)).then_some(Check { offset: offset as usize, width, allowed })
    };
    expected.scalars().filter_map(check).collect()
}

fn attachment(picture: &Picture, plan: &Plan) -> Vec<Check> {
    let width = channel_width(picture);
    let cells = paint(picture, &plan.ranges, width).into_iter().zip(paint(picture, &plan.nominal, width));
    let check = |((expected, nominal), offset): ((Option<Cell>, Option<Cell>), usize)| {
        let allowed = match expected {
            Some(cell) => of_cell(unless_open(cell, nominal.unwrap_or(cell)), width)?,
            None => Allowed::Exactly(scalar(&picture.bytes, offset, width)),
        };
        Some(Check { offset, width, allowed })
    };
    cells.zip((0..).step_by(width as usize / 8)).filter_map(check).collect()
}

/// `None` if its format is packed.
fn image(expected: &Image, nominal: &Image) -> Option<Vec<Check>> {
    let format = expected.format()?;
    let (width, channels) = (channel_widths(format)[0], channel_widths(format).len());
    let cells = expected.texels().iter().zip(nominal.texels()).flat_map(|(a, b)| a.iter().zip(b).take(channels));
    let check = |((&expected, &nominal), offset)| {
        Some(Check { offset, width, allowed: encoded(format, width, unless_open(expected, nominal))? })
    };
    width.is_power_of_two().then(|| cells.zip((0..).step_by(width as usize / 8)).filter_map(check).collect())
}

/// The contents of a channel that a shader would read as something that `cell` allows.
fn encoded(format: Format, width: u32, cell: Cell) -> Option<Allowed> {
    const HALF_INFINITY: i64 = 0x7c00;
    let (encoding, mask) = (Encoding::of(format), u64::MAX >> (64 - width));
    let greatest = (mask >> 1) as i64;
    // The values of a channel, numbered in rising order.
    let ranks = match encoding {
        _ if width == 32 => return of_cell(cell, width),
        Encoding::Signed | Encoding::Unsigned => {
            return cell.is_known().then_some(Allowed::Exactly(cell.bits() & mask));
        }
        Encoding::Unorm => 0..=mask as i64,
        Encoding::Snorm => !greatest..=greatest,
        Encoding::Float => !HALF_INFINITY..=HALF_INFINITY,
    };
    let bits =
        |rank: i64| if encoding == Encoding::Float && rank < 0 { !rank as u64 | 0x8000 } else { rank as u64 & mask };
    let value = |rank| f64::from(f32::from_bits(decode(format, &bits(rank).to_le_bytes())[0]));
    let [low, high] = cell.bounds(32)?;
    let first = first_where(ranks.clone(), |rank| value(rank) >= low);
    let last = first_where(ranks, |rank| value(rank) > high) - 1;
    (first <= last).then(|| match encoding {
        _ if first == last => Allowed::Exactly(bits(first)),
        Encoding::Float => Allowed::Floats([bits(first), bits(last)]),
        Encoding::Snorm => Allowed::Signed([bits(first), bits(last)]),
        _ => Allowed::Unsigned([bits(first), bits(last)]),
    })
}

/// One past the end if there is none. `holds` must go on holding once it does.
fn first_where(range: RangeInclusive<i64>, holds: impl Fn(i64) -> bool) -> i64 {
    let (mut low, mut high) = (*range.start(), *range.end() + 1);
    while low < high {
        let middle = low + (high - low) / 2;
        (low, high) = if holds(middle) { (low, middle) } else { (middle + 1, high) };
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_values_becomes_the_channels_within_it() {
        let of = |format, width, low, high| encoded(format, width, Cell::covering(32, low, high));
        assert_eq!(of(Format::Rgba8, 8, 0.499, 0.503), Some(Allowed::Exactly(128)));
        assert_eq!(of(Format::R8, 8, -0.01, 0.01), Some(Allowed::Unsigned([0, 2])));
        assert_eq!(of(Format::R8Snorm, 8, -1.0, -1.0), Some(Allowed::Signed([0x80, 0x81])));
        assert_eq!(of(Format::R16Snorm, 16, -1e-4, 1e-4), Some(Allowed::Signed([0xfffd, 3])));
        assert_eq!(of(Format::Rg16f, 16, -1.0, 2.001), Some(Allowed::Floats([0xbc00, 0x4000])));
        assert_eq!(encoded(Format::R16i, 16, Cell::word(-2i32 as u32)), Some(Allowed::Exactly(0xfffe)));
        assert_eq!(encoded(Format::R8, 8, Cell::UNSPECIFIED), None);
    }
}
