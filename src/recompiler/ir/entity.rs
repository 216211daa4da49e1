//! Typed `u32` handles, and the vectors that they index.

use serde::{Deserialize, Serialize};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A position in an [`Arena`]. Other crates cannot name this, and so cannot add kinds of handle.
#[doc(hidden)]
pub trait Handle: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! handles {
    ($($(#[$meta:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(#[doc = "Its position, from 0."] pub u32);

        impl Handle for $name {
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    )*};
}

handles! {
    /// An instruction, a block parameter or a constant of one function, and the value that it gives.
    Value "%";
    /// A basic block of one function.
    Block "b";
    /// A function of a program.
    Func "f";
    /// A variable of a program. Passes never remove or reorder variables, so this stays valid.
    Var "@";
    /// One of a program's [layouts](super::LayoutData).
    Layout "T";
    /// One of a program's [specialisation constants](super::SpecConstant).
    Spec "S";
}

/// A vector indexed by one kind of handle: the owner of the entities, or a side table about them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arena<H, T> {
    items: Vec<T>,
    handle: PhantomData<H>,
}

impl<H, T> Default for Arena<H, T> {
    fn default() -> Self {
        Self { items: Vec::new(), handle: PhantomData }
    }
}

impl<H: Handle, T> Arena<H, T> {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self { items: Vec::with_capacity(capacity), handle: PhantomData }
    }

    pub(crate) fn reserve(&mut self, additional: usize) {
        self.items.reserve_exact(additional);
    }

    /// A side table with `len` copies of `item`.
    #[doc(hidden)]
    pub fn filled(len: usize, item: T) -> Self
    where
        T: Clone,
    {
        Self { items: vec![item; len], handle: PhantomData }
    }

    /// Becomes `filled`, keeping the allocation.
    #[doc(hidden)]
    pub fn refill(&mut self, len: usize, item: T)
    where
        T: Clone,
    {
        self.items.clear();
        self.items.resize(len, item);
    }

    /// Adds an item at the end, and gives its handle.
    pub fn push(&mut self, item: T) -> H {
        self.items.push(item);
        H::new(self.items.len() - 1)
    }

    /// One more than the number of the last handle.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether no handle is valid.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// `None` for a handle past the end, where indexing would panic.
    pub fn get(&self, handle: H) -> Option<&T> {
        self.items.get(handle.index())
    }

    /// The handles that exist now. It does not borrow the arena, which may grow meanwhile.
    pub fn handles(&self) -> impl DoubleEndedIterator<Item = H> + ExactSizeIterator + Clone + use<H, T> {
        (0..self.items.len()).map(H::new)
    }

    /// Each item with its handle, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (H, &T)> {
        self.items.iter().enumerate().map(|(index, item)| (H::new(index), item))
    }

    /// The items, at the numbers of their handles.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    #[doc(hidden)]
    pub fn into_items(self) -> Vec<T> {
        self.items
    }

    /// As [`Arena::items`], to change them in place.
    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<H, T> From<Vec<T>> for Arena<H, T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, handle: PhantomData }
    }
}

impl<H, T> FromIterator<T> for Arena<H, T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), handle: PhantomData }
    }
}

impl<H: Handle, T> Index<H> for Arena<H, T> {
    type Output = T;

    fn index(&self, handle: H) -> &T {
        &self.items[handle.index()]
    }
}

impl<H: Handle, T> IndexMut<H> for Arena<H, T> {
    fn index_mut(&mut self, handle: H) -> &mut T {
        &mut self.items[handle.index()]
    }
}
