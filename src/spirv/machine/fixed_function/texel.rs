//! What a format does to the texels that pass through it.

use crate::machine::{Cell, Format, Image, TexelKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Float,
    Unorm,
    Snorm,
    Signed,
    Unsigned,
}

impl Encoding {
    pub fn of(format: Format) -> Self {
        match format.texel_kind() {
            TexelKind::Signed => Self::Signed,
            TexelKind::Unsigned => Self::Unsigned,
            TexelKind::Float if format.name().ends_with('f') => Self::Float,
            TexelKind::Float if format.name().ends_with("snorm") => Self::Snorm,
            TexelKind::Float => Self::Unorm,
        }
    }
}

/// The bits of each channel, from the lowest up. A 64-bit texel is kept as two channels, its low word and its high one.
pub fn channel_widths(format: Format) -> &'static [u32] {
    let name = format.name();
    let channels = name.bytes().take_while(u8::is_ascii_alphabetic).count();
    match (format, name.as_bytes()[channels]) {
        (Format::Rgb10A2 | Format::Rgb10a2ui, _) => &[10, 10, 10, 2],
        (Format::R11fG11fB10f, _) => &[11, 11, 10],
        (Format::R64i | Format::R64ui, _) => &[32, 32],
        (_, b'8') => &[8; 4][..channels],
        (_, b'1') => &[16; 4][..channels],
        _ => &[32; 4][..channels],
    }
}

impl Image {
    /// As [`Image::load`], with the error that a device's conversion may have.
    pub fn load_loosely(&self, texel: usize) -> [Cell; 4] {
        self.convert(self.load(texel), |encoding, width, cell| match (encoding, cell.bounds(32)) {
            (Encoding::Signed | Encoding::Unsigned, _) => cell,
            (_, None) => Cell::UNSPECIFIED,
            (Encoding::Float, Some(bounds)) => flushable(cell, bounds, width),
            (_, Some([low, high])) if low == high && low.fract() == 0.0 => cell,
            (_, Some([low, high])) => Cell::covering(32, low - 1e-5, high + 1e-5),
        })
    }

    /// As [`Image::store`], with every value to which a device may round or clamp.
    pub fn store_loosely(&mut self, texel: usize, cells: [Cell; 4]) {
        self.store(texel, self.convert(cells, stored));
    }

    fn convert(&self, mut cells: [Cell; 4], convert: impl Fn(Encoding, u32, Cell) -> Cell) -> [Cell; 4] {
        if let Some(format) = self.format() {
            for (cell, &width) in cells.iter_mut().zip(channel_widths(format)) {
                *cell = convert(Encoding::of(format), width, *cell);
            }
        }
        cells
    }
}

/// A denormal may become a zero, and a zero may lose its sign.
fn flushable(cell: Cell, [low, high]: [f64; 2], width: u32) -> Cell {
    let least = if width == 32 { f32::MIN_POSITIVE.into() } else { 2f64.powi(-14) };
    let is_safe = low >= least || high <= -least || cell == Cell::word(0);
    if is_safe { cell } else { cell.union(Cell::covering(32, -0.0, 0.0), 32) }
}

fn stored(encoding: Encoding, width: u32, cell: Cell) -> Cell {
    let (bits, unused) = (cell.bits() as u32, 32 - width);
    match (encoding, cell.bounds(32)) {
        (Encoding::Signed | Encoding::Unsigned, _) if unused == 0 => cell,
        (Encoding::Unsigned, _) if cell.is_known() && bits >> width == 0 => cell,
        (Encoding::Signed, _) if cell.is_known() && ((bits << unused) as i32 >> unused) as u32 == bits => cell,
        (Encoding::Signed | Encoding::Unsigned, _) | (_, None) => Cell::UNSPECIFIED,
        (Encoding::Float, Some(bounds)) if width == 32 => flushable(cell, bounds, width),
        (Encoding::Float, Some([low, high])) if low.abs().max(high.abs()) < 6e4 && (width == 16 || low >= 0.0) => {
            let fraction = if width == 16 { 10 } else { width - 5 };
            let error = |bound: f64| bound.abs() / f64::from(1 << fraction) + 2f64.powi(-14);
            Cell::covering(32, low - error(low), high + error(high))
        }
        (Encoding::Float, _) => Cell::UNSPECIFIED,
        (_, Some(bounds)) => {
            let (least, bits) = if encoding == Encoding::Snorm { (-1.0, width - 1) } else { (0.0, width) };
            let ([low, high], step) = (bounds.map(|bound| bound.clamp(least, 1.0)), 1.01 / f64::from((1 << bits) - 1));
            let error = if low == high && low.abs() == 1.0 { 0.0 } else { step };
            Cell::covering(32, low - error, high + error)
        }
    }
}
