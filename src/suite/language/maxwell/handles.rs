//! What a case's text says of textures: their types, the host's pools, and its resolution.

use super::Program;
use super::syntax::{first_word, integer};
use crate::cause::Kind;
use crate::verdict::Finding;
use shadewright_recompiler::front::maxwell::{
    BankPlace, Binary, ComposedHandle, Dependencies, PoolSizes, Resource, Resources, TextureType,
};
use shadewright_recompiler::ir::{Dim, Format};
use std::ops::{Range, RangeInclusive};

/// Each entry of a pool is an image among the inputs, so a pool is short unless the text says otherwise.
const POOL_LENGTHS: RangeInclusive<u32> = 1..=4096;
const USUAL_POOL_LENGTH: u32 = 16;
const TARGET_SCALES: RangeInclusive<f32> = 0.25..=8.0;
/// A smaller image would not tell the guest's size.
const IMAGE_SCALES: RangeInclusive<f32> = 1.0..=8.0;

/// What the front end is not told, or is told even if the text is silent.
#[derive(Clone, Debug, Default)]
pub(super) struct TextureHost {
    /// Of the render targets, on a host that scales.
    pub scale: Option<f32>,
    /// By the handle's place, and whether it is a storage image's.
    pub image_scales: Vec<(BankPlace, bool, f32)>,
    pub states_pools: bool,
}

fn scale(text: &str, range: RangeInclusive<f32>) -> Result<f32, String> {
    let scale = text.parse().ok().filter(|scale| range.contains(scale));
    scale.ok_or_else(|| format!("`{text}` is not a scale from {} to {}", range.start(), range.end()))
}

fn pool_length(text: &str) -> Result<u32, String> {
    let length = integer(text).and_then(|it| u32::try_from(it).ok()).filter(|it| POOL_LENGTHS.contains(it));
    length.ok_or_else(|| format!("`{text}` is not the length of a pool, from 1 to {}", POOL_LENGTHS.end()))
}

/// Gives `to` the answers about handles that are not lists of types.
pub(super) fn copy_answers(from: &Binary, to: &mut Binary) {
    to.handle_banks.clone_from(&from.handle_banks);
    (to.pool_sizes, to.scales_resolution) = (from.pool_sizes, from.scales_resolution);
}

impl Program {
    /// `2d arrayed rgba8 unnormalised scale=2`.
    pub(super) fn list_handle(&mut self, place: BankPlace, is_storage: bool, text: &str) -> Result<(), String> {
        let (dim, rest) = first_word(text);
        let mut ty = TextureType::new(Dim::from_name(dim).ok_or_else(|| format!("`{dim}` is not a dimension"))?, false);
        for word in rest.split_whitespace() {
            match (word, word.strip_prefix("scale=")) {
                ("arrayed", _) => ty.arrayed = true,
                ("multisampled", _) => ty.multisampled = true,
                ("unnormalised", _) => ty.unnormalised = true,
                (_, Some(_)) if ty.dim != Dim::D2 => return Err("only a 2D image has a scale".to_owned()),
                (_, Some(number)) => {
                    self.texture_host.image_scales.push((place, is_storage, scale(number, IMAGE_SCALES)?));
                    self.texture_host.scale.get_or_insert(1.0);
                }
                _ => ty = ty.with_format(Format::from_name(word).ok_or_else(|| format!("`{word}` is not a format"))?),
            }
        }
        let types = if is_storage { &mut self.binary.images } else { &mut self.binary.textures };
        types.push((place, ty));
        Ok(())
    }

    pub(super) fn set_scale(&mut self, text: &str) -> Result<(), String> {
        self.texture_host.scale = Some(scale(text.trim(), TARGET_SCALES)?);
        Ok(())
    }

    pub(super) fn set_pools(&mut self, textures: &str, samplers: &str) -> Result<(), String> {
        self.binary.pool_sizes = PoolSizes { textures: pool_length(textures)?, samplers: pool_length(samplers)? };
        self.texture_host.states_pools = true;
        Ok(())
    }

    pub(super) fn bank_word(&self, place: BankPlace) -> u32 {
        self.banks.get(&place.bank).and_then(|words| words.get(place.offset as usize / 4)).map_or(0, |&word| word)
    }

    /// After the last directive.
    pub(super) fn complete_handles(&mut self) {
        let listed = self.binary.textures.iter().chain(&self.binary.images);
        let last = listed.map(|&(place, _)| self.bank_word(place) & ComposedHandle::TEXTURE_BITS).max();
        if last.is_some_and(|last| last != 0) {
            self.binary.handle_banks = self.banks.clone();
        }
        if !self.texture_host.states_pools {
            self.binary.pool_sizes.textures = (last.unwrap_or(0) + 1).clamp(USUAL_POOL_LENGTH, *POOL_LENGTHS.end());
        }
        self.binary.scales_resolution = self.texture_host.scale.is_some();
    }
}

/// Drops what is listed but no answer about a handle rests on.
pub(super) fn keep_only_answers(binary: &mut Binary, used: &Dependencies) {
    let banks = &binary.handle_banks;
    let word =
        |place: BankPlace| banks.get(&place.bank).and_then(|it| it.get(place.offset as usize / 4)).map_or(0, |&it| it);
    let index = |handle: ComposedHandle| handle.value(word) & ComposedHandle::TEXTURE_BITS;
    let ends_span = |place: BankPlace| {
        let is_at_end = |span: &Range<u32>| span.start == place.offset || span.end == place.offset + 4;
        used.handle_spans.iter().any(|(bank, span)| *bank == place.bank && is_at_end(span))
    };
    for (types, plain, composed) in [
        (&mut binary.textures, &used.textures, &used.composed_textures),
        (&mut binary.images, &used.images, &used.composed_images),
    ] {
        let plain = plain.iter().filter_map(|&(place, ty)| ty.map(|_| ComposedHandle::at(place)));
        let answered: Vec<_> = plain.chain(composed.iter().filter_map(|&(handle, ty)| ty.map(|_| handle))).collect();
        types.retain(|&(place, _)| {
            let own = ComposedHandle::at(place);
            ends_span(place) || answered.iter().any(|&it| it == own || index(own) != 0 && index(it) == index(own))
        });
    }
}

/// A pool gives the right texels, so only this shows a trace that fails. Generated code states the pools if it has a
/// handle that may need them.
pub(super) fn check_tracing(program: &Program, resources: &Resources) -> Result<(), Finding> {
    let has_pool = resources.iter().any(|(_, it)| matches!(it, Resource::TexturePool(_) | Resource::ImagePool(_)));
    if has_pool && !program.texture_host.states_pools {
        return Err(Finding::new(Kind::Translation, "untraced handle", "a handle from the banks indexes a pool"));
    }
    Ok(())
}
