//! A hash table for interning: items are small, are never removed, and are mostly looked up once.
//!
//! For such items `hashbrown` takes far more instructions than linear probing, and interning is done for nearly
//! every instruction by the builder, by common subexpressions and by the emitter.

/// At most half full. The caller hashes and compares, so that an item can be a handle of its key.
#[derive(Clone, Debug, Default)]
pub struct Interner<T> {
    slots: Vec<(Hash, T)>,
    room: usize,
}

/// The default marks an empty slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hash(u32);

impl Hash {
    /// The odd number nearest to 2^64 over the golden ratio.
    const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

    /// `key` is multiplied twice. After once, keys that step by a Fibonacci number would all be neighbours.
    #[inline]
    pub fn of(key: u64, last: u64) -> Self {
        Self((Self::mix(key, last).wrapping_mul(Self::FACTOR) >> 32) as u32 | 1)
    }

    /// Folds `word` into a key.
    #[inline]
    pub fn mix(key: u64, word: u64) -> u64 {
        key.wrapping_mul(Self::FACTOR).rotate_left(26) ^ word
    }
}

/// Where an item would go. It holds until the table changes.
pub struct Vacancy(Hash, usize);

impl<T: Copy + Default> Interner<T> {
    pub fn with_capacity(items: usize) -> Self {
        Self { slots: vec![Default::default(); 2 * items], room: items }
    }

    /// Becomes `with_capacity`, keeping the allocation.
    pub fn reset(&mut self, items: usize) {
        self.slots.clear();
        self.slots.resize(2 * items, Default::default());
        self.room = items;
    }

    pub fn len(&self) -> usize {
        self.slots.len() / 2 - self.room
    }

    /// The position of the item, which indexes the table.
    #[inline(always)]
    pub fn find(&self, hash: Hash, is_equal: impl Fn(&T) -> bool) -> Result<usize, Vacancy> {
        let mut position = ((u64::from(hash.0) * self.slots.len() as u64) >> 32) as usize;
        loop {
            position = match self.slots.get(position) {
                Some((Hash(0), _)) => return Err(Vacancy(hash, position)),
                Some((own, item)) if *own == hash && is_equal(item) => return Ok(position),
                Some(_) => position + 1,
                None if position == 0 => return Err(Vacancy(hash, position)),
                None => 0,
            };
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, Vacancy(hash, position): Vacancy, item: T) {
        let Some(room) = self.room.checked_sub(1) else { return self.grow_and_insert(hash, item) };
        (self.slots[position], self.room) = ((hash, item), room);
    }

    /// The old slots wait at the end of the same vector, so that a reused table allocates nothing.
    #[cold]
    fn grow_and_insert(&mut self, hash: Hash, item: T) {
        let (old, new) = (self.slots.len(), (2 * self.slots.len()).max(16));
        self.slots.resize(new + old + 1, Default::default());
        let (slots, waiting) = self.slots.split_at_mut(new);
        slots[..old].swap_with_slice(&mut waiting[..old]);
        waiting[old] = (hash, item);
        for &slot in waiting.iter().filter(|(hash, _)| *hash != Hash(0)) {
            let mut position = ((u64::from(slot.0.0) * new as u64) >> 32) as usize;
            while slots[position].0 != Hash(0) {
                position = if position + 1 == new { 0 } else { position + 1 };
            }
            slots[position] = slot;
        }
        self.slots.truncate(new);
        self.room = (new - old) / 2 - 1;
    }
}

impl<T> std::ops::Index<usize> for Interner<T> {
    type Output = T;

    fn index(&self, position: usize) -> &T {
        &self.slots[position].1
    }
}

impl<T> std::ops::IndexMut<usize> for Interner<T> {
    fn index_mut(&mut self, position: usize) -> &mut T {
        &mut self.slots[position].1
    }
}

#[cfg(test)]
mod tests {
    use super::{Hash, Interner};

    #[test]
    fn evenly_spaced_keys_do_not_gather() {
        for step in [1, 136, 646, 4096, 46_368, 121_393] {
            let (mut table, mut distance) = (Interner::<u64>::with_capacity(1000), 0);
            for key in (0..1000).map(|nth| nth * step) {
                let hash = Hash::of(key, 7);
                let vacancy = table.find(hash, |&own| own == key).expect_err("it is new");
                distance += (vacancy.1 + 2000 - ((u64::from(hash.0) * 2000) >> 32) as usize) % 2000;
                table.insert(vacancy, key);
            }
            assert!(distance < 4000, "{step}: {distance}");
        }
    }

    #[test]
    fn each_item_is_found_again_through_growth_and_collisions() {
        for (capacity, distinct_hashes) in [(0, 1000), (1, 3), (7, 1), (40, 50)] {
            let mut table = Interner::<u64>::with_capacity(capacity);
            let hash = |item: u64| Hash::of(item % distinct_hashes, 0);
            for item in 0..300 {
                let vacancy = table.find(hash(item), |&own| own == item).expect_err("it is new");
                table.insert(vacancy, item);
                assert_eq!(table.len(), item as usize + 1);
            }
            for item in 0..300 {
                assert_eq!(table.find(hash(item), |&own| own == item).ok().map(|at| table[at]), Some(item));
            }
        }
    }
}
