//! Asks the environment what is behind handles, and notes its answers.

use super::patterns::Array;
use super::{Named, Need, Source};
use crate::front::maxwell::translate::Translator;
use crate::front::maxwell::{BankPlace, ComposedHandle, TextureType};
use std::ops::Range;

const BANK_BYTES: u32 = 1 << 16;
/// An index that cannot be more than this is followed to its end, wherever the environment says that handles are.
const SHORT_REACH: u32 = 256;

fn remembered<K: Ord + Copy, V: Clone>(answers: &mut Vec<(K, V)>, key: K, ask: impl FnOnce() -> V) -> V {
    let position = answers.binary_search_by_key(&key, |&(key, _)| key).unwrap_or_else(|position| {
        answers.insert(position, (key, ask()));
        position
    });
    answers[position].1.clone()
}

impl Array {
    /// The handle at an index, unless that is outside the bank.
    pub(super) fn element(self, mut handle: ComposedHandle, index: u32) -> Option<ComposedHandle> {
        for (word, _) in handle.words.iter_mut().zip(self.moves).filter(|&(_, moves)| moves) {
            word.place.offset = Some(word.place.offset.wrapping_add(index) & !3).filter(|&it| it < BANK_BYTES)?;
        }
        Some(handle)
    }
}

impl Translator<'_> {
    pub fn type_at(&mut self, place: BankPlace, is_image: bool) -> Option<TextureType> {
        let (environment, used) = (self.environment, &mut self.dependencies);
        if is_image {
            remembered(&mut used.images, place, || environment.image(place))
        } else {
            remembered(&mut used.textures, place, || environment.texture(place))
        }
    }

    fn composed_type(&mut self, handle: ComposedHandle, is_image: bool) -> Option<TextureType> {
        let (environment, used) = (self.environment, &mut self.dependencies);
        if is_image {
            remembered(&mut used.composed_images, handle, || environment.composed_image(handle))
        } else {
            remembered(&mut used.composed_textures, handle, || environment.composed_texture(handle))
        }
    }

    fn handle_span(&mut self, bank: u32) -> Range<u32> {
        let environment = self.environment;
        remembered(&mut self.dependencies.handle_spans, bank, || environment.handle_span(bank))
    }

    /// The type of one word of a handle, if all of the texture's index may be in it.
    fn word_type(&mut self, handle: ComposedHandle, nth: usize, is_image: bool) -> Option<TextureType> {
        let word = handle.words[nth];
        let may_name_texture = word.shift == 0 && word.mask & 1 != 0;
        (may_name_texture && handle.constant & ComposedHandle::TEXTURE_BITS == 0)
            .then(|| self.type_at(word.place, is_image))?
    }

    pub fn name(&mut self, mut handle: ComposedHandle, need: Need) -> Named {
        if let Some(place) = handle.plain_place() {
            return Named { source: Source::Word(place), ty: self.type_at(place, need.is_image) };
        }
        let mut ty = self.composed_type(handle, need.is_image);
        if ty.is_none() {
            // An environment that knows only places may answer for a sampler's word too, so the instruction decides.
            let types = [0, 1].map(|nth| self.word_type(handle, nth, need.is_image));
            let [first, second] = types.map(|ty| ty.map(|ty| need.fits(ty)));
            if second > first {
                handle.words.reverse();
            }
            ty = types[usize::from(second > first)];
        }
        Named { source: Source::Composed(handle), ty }
    }

    /// The type of the storage image that a texture's handle also names.
    pub fn image_type(&mut self, source: Source) -> Option<TextureType> {
        match source {
            Source::Word(place) => self.type_at(place, true),
            Source::Composed(handle) => self.name(handle, Need { is_image: true, ..Need::QUERY }).ty,
            Source::Pool(_) => None,
        }
    }

    /// The indices at which an array may have handles, or `None` if nothing says so.
    fn indices(&mut self, first: ComposedHandle, array: Array, need: Need) -> Option<Vec<u32>> {
        if array.most <= SHORT_REACH {
            return Some((0..=array.most).step_by(array.stride as usize).collect());
        }
        // An environment that knows only the places of textures cannot say where an array of samplers ends.
        let fixed = array.moves.iter().position(|&moves| !moves).filter(|&nth| first.words[nth].mask != 0);
        if let (Some(nth), Some(element)) = (fixed, array.element(first, 0))
            && self.composed_type(element, need.is_image).is_none()
            && self.word_type(first, nth, need.is_image).is_some()
        {
            return None;
        }
        let base = first.words[usize::from(!array.moves[0])].place;
        let span = self.handle_span(base.bank);
        let indices = (span.start.min(BANK_BYTES).next_multiple_of(4)..span.end.min(BANK_BYTES))
            .step_by(4)
            .map(|offset| offset.wrapping_sub(base.offset & !3));
        Some(indices.filter(|&index| index <= array.most && index.is_multiple_of(array.stride)).collect())
    }

    /// Each handle of an array that is bound to something that the instruction can mean, after its index. `None` if
    /// there are more than `limit`, or if they cannot be listed.
    pub fn elements(
        &mut self,
        first: ComposedHandle,
        array: Array,
        need: Need,
        limit: usize,
    ) -> Option<Vec<(u32, Named)>> {
        let shape = |ty: TextureType| (ty.dim, ty.arrayed, ty.multisampled);
        let first_shape = array.element(first, 0).and_then(|handle| self.name(handle, need).ty).map(shape);
        let mut elements = Vec::new();
        for index in self.indices(first, array, need)? {
            let Some(handle) = array.element(first, index) else { continue };
            let named = self.name(handle, need);
            // The size of a storage image is asked as a texture's is.
            let ty = named.ty.or_else(|| need.stated.is_none().then(|| self.image_type(named.source))?);
            if ty.is_some_and(|ty| need.fits(ty) || Some(shape(ty)) == first_shape) {
                elements.push((index, named));
            }
            if elements.len() > limit {
                return None;
            }
        }
        Some(elements)
    }
}
