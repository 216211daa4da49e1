//! Vulkan's formats, and texels as their bytes.

use ash::vk;
use half::f16;
use shadewright_recompiler::ir::{Format, TexelKind};
use shadewright_spirv::machine::{Encoding, channel_widths};

/// The format that holds any texel of the kind.
pub(crate) fn widest(kind: TexelKind) -> Format {
    match kind {
        TexelKind::Float => Format::Rgba32f,
        TexelKind::Signed => Format::Rgba32i,
        TexelKind::Unsigned => Format::Rgba32ui,
    }
}

pub(crate) fn vulkan_format(format: Format) -> vk::Format {
    macro_rules! table {
        ($($ours:ident $theirs:ident,)*) => {
            match format {
                $(Format::$ours => vk::Format::$theirs,)*
            }
        };
    }
    table! {
        Rgba32f R32G32B32A32_SFLOAT, Rg32f R32G32_SFLOAT, R32f R32_SFLOAT,
        Rgba16f R16G16B16A16_SFLOAT, Rg16f R16G16_SFLOAT, R16f R16_SFLOAT, R11fG11fB10f B10G11R11_UFLOAT_PACK32,
        Rgba16 R16G16B16A16_UNORM, Rg16 R16G16_UNORM, R16 R16_UNORM, Rgb10A2 A2B10G10R10_UNORM_PACK32,
        Rgba8 R8G8B8A8_UNORM, Rg8 R8G8_UNORM, R8 R8_UNORM,
        Rgba16Snorm R16G16B16A16_SNORM, Rg16Snorm R16G16_SNORM, R16Snorm R16_SNORM,
        Rgba8Snorm R8G8B8A8_SNORM, Rg8Snorm R8G8_SNORM, R8Snorm R8_SNORM,
        Rgba32i R32G32B32A32_SINT, Rg32i R32G32_SINT, R32i R32_SINT,
        Rgba16i R16G16B16A16_SINT, Rg16i R16G16_SINT, R16i R16_SINT,
        Rgba8i R8G8B8A8_SINT, Rg8i R8G8_SINT, R8i R8_SINT,
        Rgba32ui R32G32B32A32_UINT, Rg32ui R32G32_UINT, R32ui R32_UINT,
        Rgba16ui R16G16B16A16_UINT, Rg16ui R16G16_UINT, R16ui R16_UINT, Rgb10a2ui A2B10G10R10_UINT_PACK32,
        Rgba8ui R8G8B8A8_UINT, Rg8ui R8G8_UINT, R8ui R8_UINT,
        R64i R64_SINT, R64ui R64_UINT,
    }
}

/// In bytes.
pub(crate) fn texel_size(format: Format) -> usize {
    channel_widths(format).iter().sum::<u32>() as usize / 8
}

/// Some texel that the format holds. It is `words` if [`decode`] gave those.
pub(crate) fn encode(format: Format, words: [u32; 4]) -> impl Iterator<Item = u8> {
    let channels = channel_widths(format).iter().zip(words).rev();
    let bits = channels.fold(0u128, |bits, (&width, word)| {
        bits << width | u128::from(encode_channel(Encoding::of(format), width, word) & u32::MAX >> (32 - width))
    });
    bits.to_le_bytes().into_iter().take(texel_size(format))
}

fn encode_channel(encoding: Encoding, width: u32, word: u32) -> u32 {
    let value = f32::from_bits(word);
    // Values beyond a normalised range wrap round, since clamping would make most texels the same.
    let wrapped = if value.abs() > 1.0 { value.fract() } else { value };
    match encoding {
        Encoding::Float if width == 16 => f16::from_f32(value).to_bits().into(),
        Encoding::Float if width < 16 => u32::from(f16::from_f32(value.abs()).to_bits()) >> (15 - width),
        Encoding::Unorm => (wrapped.abs() * greatest(width)).round() as u32,
        Encoding::Snorm => (wrapped * greatest(width - 1)).round() as i32 as u32,
        _ => word,
    }
}

/// As a shader reads it, but with zeros for the channels that the format lacks.
pub(crate) fn decode(format: Format, bytes: &[u8]) -> [u32; 4] {
    let (mut bits, mut words) = (bytes.iter().rfold(0u128, |bits, &byte| bits << 8 | u128::from(byte)), [0; 4]);
    for (word, &width) in words.iter_mut().zip(channel_widths(format)) {
        let unsigned = bits as u32 & u32::MAX >> (32 - width);
        let signed = (unsigned << (32 - width)) as i32 >> (32 - width);
        *word = match Encoding::of(format) {
            Encoding::Float if width < 32 => {
                f16::from_bits((unsigned << 15u32.saturating_sub(width)) as u16).to_f32().to_bits()
            }
            Encoding::Unorm => (unsigned as f32 / greatest(width)).to_bits(),
            Encoding::Snorm => (signed as f32 / greatest(width - 1)).max(-1.0).to_bits(),
            Encoding::Signed => signed as u32,
            Encoding::Float | Encoding::Unsigned => unsigned,
        };
        bits >>= width;
    }
    words
}

fn greatest(bits: u32) -> f32 {
    ((1 << bits) - 1) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texels_have_the_bytes_that_vulkan_lays_down() {
        let floats = |lanes: [f32; 4]| lanes.map(f32::to_bits);
        let known: [(Format, [u32; 4], &[u8]); 5] = [
            (Format::Rg8Snorm, floats([-1.0, 1.0, 0.0, 0.0]), &[0x81, 0x7f]),
            (Format::Rg16f, floats([1.0, -2.0, 0.0, 0.0]), &[0, 0x3c, 0, 0xc0]),
            (Format::R11fG11fB10f, floats([1.0, 0.0, 2.0, 0.0]), &[0xc0, 0x03, 0, 0x80]),
            (Format::Rgb10a2ui, [1, 2, 3, 2], &[0x01, 0x08, 0x30, 0x80]),
            (Format::R16i, [-2i32 as u32, 0, 0, 0], &[0xfe, 0xff]),
        ];
        for (format, words, bytes) in known {
            assert_eq!(encode(format, words).collect::<Vec<_>>(), bytes, "{format}");
            assert_eq!(decode(format, bytes), words, "{format}");
        }
    }
}
