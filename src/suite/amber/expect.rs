//! `EXPECT` commands that allow exactly what the checks do.
//!
//! Amber compares a buffer in its declared type, but `COPY` moves bytes between types, so each buffer gets a *view* of
//! each type that it is compared in. Amber's own order of floats lets a NaN pass any bound, and its halves have no
//! denormals or infinities. So most floats are bounded by their bits: once as unsigned integers, and once as signed.

use std::collections::BTreeMap;

const VALUES_PER_LINE: usize = 8;

/// All numbers are bits, and each pair runs from the least value to the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Allowed {
    Exactly(u64),
    Unsigned([u64; 2]),
    Signed([u64; 2]),
    Floats([u64; 2]),
    Nan,
}

#[derive(Clone, Copy)]
pub(super) struct Check {
    /// In bytes.
    pub offset: usize,
    pub width: u32,
    pub allowed: Allowed,
}

/// A buffer of words, or an image.
pub(super) struct Target<'a> {
    pub name: &'a str,
    /// In bytes.
    pub texel_size: Option<u32>,
    /// In texels, if comments are to name pixels.
    pub row_length: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Unsigned,
    Signed,
}

impl Order {
    /// The bits of the least and the greatest integer.
    fn extremes(self, width: u32) -> [u64; 2] {
        let mask = u64::MAX >> (64 - width);
        if self == Self::Unsigned { [0, mask] } else { [mask / 2 + 1, mask / 2] }
    }
}

impl Allowed {
    /// What is within both pairs of bounds is allowed, and nothing else.
    fn bounds(self, width: u32) -> [(Order, [u64; 2]); 2] {
        let (unsigned, signed @ [sign, _]) = (Order::Unsigned.extremes(width), Order::Signed.extremes(width));
        let [unsigned, signed] = match self {
            Self::Exactly(bits) => [[bits; 2], signed],
            Self::Unsigned(ends) => [ends, signed],
            Self::Signed(ends) => [unsigned, ends],
            Self::Floats([low, high]) if low < sign => [[low, high], signed],
            Self::Floats([low, high]) if high >= sign => [[high, low], signed],
            // As unsigned integers the negative floats come last, and as signed ones the positive floats do.
            Self::Floats([low, high]) => [[0, low], [sign, high]],
            Self::Nan => {
                let infinity = match width {
                    16 => 0x7c00,
                    32 => 0x7f80_0000,
                    _ => 0x7ff << 52,
                };
                [[infinity + 1, unsigned[1]], [sign + infinity + 1, signed[1]]]
            }
        };
        [(Order::Unsigned, unsigned), (Order::Signed, signed)]
    }
}

/// Such as `R16G16_SINT`.
pub(super) fn integer_format(width: u32, lanes: u32, suffix: &str) -> String {
    let channels: String = "RGBA".chars().take(lanes as usize).map(|channel| format!("{channel}{width}")).collect();
    format!("{channels}_{suffix}")
}

/// The bounds of scalars, by their offsets.
type Bounds = BTreeMap<usize, [u64; 2]>;

impl Target<'_> {
    pub fn expect(&self, checks: &[Check]) -> String {
        let (mut views, mut floats) = (BTreeMap::<(Order, u32), Bounds>::new(), String::new());
        for check in checks {
            if let Some(lines) = self.with_tolerance(check) {
                floats += &lines;
                continue;
            }
            for (order, bounds) in check.allowed.bounds(check.width) {
                if bounds != order.extremes(check.width) {
                    views.entry((order, check.width)).or_default().insert(check.offset, bounds);
                }
            }
        }
        let mut text: String =
            views.iter().map(|(&(order, width), bounds)| self.integers(order, width, bounds)).collect();
        if !floats.is_empty() {
            text += &(self.view("f32", "R32_SFLOAT") + &floats + "\n");
        }
        text
    }

    fn element_size(&self) -> u32 {
        self.texel_size.unwrap_or(4)
    }

    fn view(&self, suffix: &str, format: &str) -> String {
        format!("BUFFER {0}_{suffix} FORMAT {format}\nCOPY {0} TO {0}_{suffix}\n", self.name)
    }

    fn line(&self, view: &str, offset: usize, comparison: &str) -> String {
        let texel = offset as u32 / self.element_size();
        let pixel = self.row_length.map(|length| format!("  # pixel ({}, {})", texel % length, texel / length));
        format!("EXPECT {view} IDX {offset} {comparison}{}\n", pixel.unwrap_or_default())
    }

    /// For a finite range of `f32`s that is an element by itself. The centre must be an `f32` too, so the tolerance
    /// may overshoot one end, which then gets a bound.
    fn with_tolerance(&self, check: &Check) -> Option<String> {
        let (Allowed::Floats(ends), 32, 4) = (check.allowed, check.width, self.element_size()) else { return None };
        let [low, high] = ends.map(|bits| f32::from_bits(bits as u32));
        // Values cannot tell one zero from the other.
        let splits_zero = ends[0] == 0 || ends[1] == 1 << 31;
        (low.is_finite() && high.is_finite() && !splits_zero).then(|| {
            let centre = low.midpoint(high);
            let (below, above) = (f64::from(centre) - f64::from(low), f64::from(high) - f64::from(centre));
            let line = |comparison: String| self.line(&format!("{}_f32", self.name), check.offset, &comparison);
            let mut lines = line(format!("TOLERANCE {} EQ {}", decimal(below.max(above)), decimal(centre.into())));
            if below != above {
                let (comparator, end) = if below < above { ("GE", low) } else { ("LE", high) };
                lines += &line(format!("{comparator} {}", decimal(end.into())));
            }
            lines
        })
    }

    fn integers(&self, order: Order, width: u32, bounds: &Bounds) -> String {
        let (letter, kind) = if order == Order::Unsigned { ('u', "UINT") } else { ('i', "SINT") };
        let (size, lanes) = (width as usize / 8, (8 * self.element_size() / width).max(1) as usize);
        let (view, mut text) = match (order, width, self.texel_size) {
            (Order::Unsigned, 32, None) => (self.name.to_owned(), String::new()),
            _ => {
                let suffix = format!("{letter}{width}");
                (format!("{}_{suffix}", self.name), self.view(&suffix, &integer_format(width, lanes as u32, kind)))
            }
        };
        let (free, mut next) = (order.extremes(width), 0);
        // A line starts at an element, and may end anywhere.
        while let Some(start) = bounds.range(next..).next().map(|(offset, _)| offset - offset % (size * lanes)) {
            let at = |lane: usize| bounds.get(&(start + lane * size)).copied().unwrap_or(free);
            let is_exact = |element: usize| (0..lanes).map(|lane| at(element * lanes + lane)).all(|[a, b]| a == b);
            let has_bounds = |element: usize| (0..lanes).any(|lane| at(element * lanes + lane) != free);
            let is_alike = |&element: &usize| has_bounds(element) && is_exact(element) == is_exact(0);
            let count = lanes * (0..VALUES_PER_LINE / lanes).take_while(is_alike).count();
            let mut row: Vec<_> = (0..count).map(at).collect();
            row.truncate(row.iter().rposition(|&bounds| bounds != free).map_or(0, |last| last + 1));
            let comparators: &[_] =
                if row.iter().all(|[a, b]| a == b) { &[("EQ", 0)] } else { &[("GE", 0), ("LE", 1)] };
            for &(comparator, end) in comparators {
                if comparator == "EQ" || row.iter().any(|bounds| bounds[end] != free[end]) {
                    let values: String = row.iter().map(|bounds| format!(" {:#x}", bounds[end])).collect();
                    text += &self.line(&view, start, &format!("{comparator}{values}"));
                }
            }
            next = start + count * size;
        }
        text + "\n"
    }
}

/// The shortest digits that read back as the same `f64`. Amber takes a number without a point for an integer.
fn decimal(value: f64) -> String {
    let text = format!("{value:?}");
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use shadewright_spirv::machine::Cell;

    #[test]
    fn integer_bounds_allow_the_same_halves_as_the_cell() {
        let ranges = [[0x3c00, 0x3c02], [0xc000, 0xbc00], [0x8003, 0x0001], [0x8000, 0], [0xfc00, 0x7c00], [0, 0x7c00]];
        let ranges = ranges.map(|ends @ [low, high]| (Allowed::Floats(ends), Cell::between(16, low, high)));
        for (allowed, cell) in ranges.into_iter().chain([(Allowed::Nan, Cell::any_nan(16))]) {
            let [(_, unsigned), (_, signed)] = allowed.bounds(16);
            for bits in 0..=0xffff {
                let passes = (unsigned[0]..=unsigned[1]).contains(&bits)
                    && (signed[0] as i16..=signed[1] as i16).contains(&(bits as i16));
                assert_eq!(passes, cell.allows(16, bits), "{allowed:x?} {bits:#x}");
            }
        }
    }

    #[test]
    fn lines_start_at_elements_and_leave_other_lanes_free() {
        let floats = |low: f32, high: f32| Allowed::Floats([low, high].map(|end| end.to_bits().into()));
        let checks = [
            (0, 32, Allowed::Exactly(1)),
            (4, 32, Allowed::Exactly(2)),
            (12, 32, floats(1.0, 2.0)),
            (16, 32, floats(1.0, 1.0f32.next_up())),
            (22, 8, Allowed::Exactly(7)),
            (24, 16, Allowed::Exactly(9)),
        ];
        let checks = checks.map(|(offset, width, allowed)| Check { offset, width, allowed });
        let text = Target { name: "b", texel_size: None, row_length: None }.expect(&checks);
        let lines: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("EXPECT ")).collect();
        let expected = [
            "b_u8 IDX 20 GE 0x0 0x0 0x7",
            "b_u8 IDX 20 LE 0xff 0xff 0x7",
            "b_u16 IDX 24 EQ 0x9",
            "b IDX 0 EQ 0x1 0x2",
            "b_f32 IDX 12 TOLERANCE 0.5 EQ 1.5",
            "b_f32 IDX 16 TOLERANCE 1.1920928955078125e-7 EQ 1.0",
            "b_f32 IDX 16 GE 1.0",
        ];
        assert_eq!(lines, expected);
    }
}
