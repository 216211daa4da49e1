//! How a shader makes the handle of a texture. docs/maxwell-textures.md says what a host binds for each.

use super::BankPlace;

/// A handle that a shader puts together: the OR of up to two words of constant banks, and of a constant.
///
/// Its low 20 bits are the texture's index in the guest's pool, and the 12 above them are the sampler's. Either word
/// may give either, so only [`ComposedHandle::value`] says what is behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct ComposedHandle {
    /// Those that are not needed are [`HandleWord::UNUSED`], and come last.
    pub words: [HandleWord; 2],
    /// The bits that are set whatever the words hold.
    pub constant: u32,
}

/// What one word of a bank gives a handle: the word, shifted and then masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct HandleWord {
    /// Where the word is.
    pub place: BankPlace,
    /// From -31 to 31: to the left, or to the right if it is negative. Zeros are shifted in.
    pub shift: i32,
    /// The bits that are kept after the shift.
    pub mask: u32,
}

/// The lengths of the arrays that a handle indexes when it cannot be traced. An index past the end names the last entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PoolSizes {
    /// For textures and for storage images: from 1 to 2²⁰.
    pub textures: u32,
    /// From 1 to 4,096.
    pub samplers: u32,
}

impl Default for PoolSizes {
    fn default() -> Self {
        Self { textures: 4096, samplers: 4096 }
    }
}

impl HandleWord {
    /// It gives no bits, and its place need not be read.
    pub const UNUSED: Self = Self { place: BankPlace { bank: 0, offset: 0 }, shift: 0, mask: 0 };

    /// The word as it is.
    pub fn whole(place: BankPlace) -> Self {
        Self { place, shift: 0, mask: u32::MAX }
    }

    /// Its bits of the handle, when the bank holds `word` at its place.
    pub fn bits(self, word: u32) -> u32 {
        shifted(word, self.shift) & self.mask
    }

    pub(super) fn is_whole(self) -> bool {
        self == Self::whole(self.place)
    }
}

impl ComposedHandle {
    /// The bits of a handle that name the texture. Those above name the sampler.
    pub const TEXTURE_BITS: u32 = (1 << 20) - 1;

    /// The handle that is one word as it is.
    pub fn at(place: BankPlace) -> Self {
        Self { words: [HandleWord::whole(place), HandleWord::UNUSED], constant: 0 }
    }

    /// The words that give it any bits.
    pub fn used_words(&self) -> impl Iterator<Item = HandleWord> + use<> {
        self.words.into_iter().filter(|word| word.mask != 0)
    }

    /// The handle, given the contents of the banks.
    pub fn value(&self, mut read: impl FnMut(BankPlace) -> u32) -> u32 {
        self.used_words().fold(self.constant, |handle, word| handle | word.bits(read(word.place)))
    }

    /// The place of the one word that it is, if it is no more than that.
    pub(super) fn plain_place(&self) -> Option<BankPlace> {
        let place = self.words[0].place;
        (*self == Self::at(place)).then_some(place)
    }
}

/// To the left, or for a negative amount to the right.
pub(super) fn shifted(bits: u32, amount: i32) -> u32 {
    let moved = if amount >= 0 { bits.checked_shl(amount as u32) } else { bits.checked_shr(amount.unsigned_abs()) };
    moved.unwrap_or(0)
}
