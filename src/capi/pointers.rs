//! The caller's memory: arrays, strings, and structs that may be of an older or a newer header.

use crate::call::{Failure, Outcome};
use std::ffi::{CStr, c_char};

/// A struct whose first field is its size.
///
/// # Safety
///
/// That field is a `usize`, and any bytes are a valid value of the whole.
pub unsafe trait Growable: Sized {
    const NAME: &str;
    /// Its size in the first header that had it. A struct that grows states this.
    const FIRST_SIZE: usize = size_of::<Self>();
}

/// No struct will be so large. A `size` that was never set often is.
const MAX_SIZE: usize = 4096;

unsafe fn stated_size<T: Growable>(pointer: *const T) -> Outcome<usize> {
    if pointer.is_null() {
        return Err(Failure::argument(format!("the {} is NULL", T::NAME)));
    }
    // SAFETY: the struct starts with its size, in every version.
    let size = unsafe { pointer.cast::<usize>().read() };
    if !(T::FIRST_SIZE..=MAX_SIZE).contains(&size) {
        return Err(Failure::argument(format!("the `size` of the {} is {size}; set it to its sizeof", T::NAME)));
    }
    Ok(size)
}

/// Fields that the caller's header lacks are zeros. Those that this library lacks must be.
pub unsafe fn read<T: Growable>(pointer: *const T) -> Outcome<T> {
    // SAFETY: the caller's struct has as many bytes as it states.
    let size = unsafe { stated_size(pointer)? };
    let known = size.min(size_of::<T>());
    // SAFETY: those bytes are within it.
    let unknown = unsafe { std::slice::from_raw_parts(pointer.cast::<u8>().add(known), size - known) };
    if unknown.iter().any(|&byte| byte != 0) {
        return Err(Failure::argument(format!("the {} sets a field that this version does not know", T::NAME)));
    }
    // SAFETY: both have `known` bytes, and any bytes are a `T`.
    unsafe {
        let mut value: T = std::mem::zeroed();
        pointer.cast::<u8>().copy_to_nonoverlapping((&raw mut value).cast(), known);
        Ok(value)
    }
}

/// As [`read`], and NULL gives the defaults.
pub unsafe fn read_optional<T: Growable>(pointer: *const T) -> Outcome<T> {
    // SAFETY: zeros are a `T`, and any other pointer is the caller's struct.
    unsafe { if pointer.is_null() { Ok(std::mem::zeroed()) } else { read(pointer) } }
}

/// Sets the fields that both sides know, but for `size`.
pub unsafe fn write<T: Growable>(pointer: *mut T, value: T) -> Outcome {
    const SIZE_FIELD: usize = size_of::<usize>();
    // SAFETY: the caller's struct has as many bytes as it states, and no more are written.
    unsafe {
        let fields = stated_size(pointer)?.min(size_of::<T>()) - SIZE_FIELD;
        let source = (&raw const value).cast::<u8>().add(SIZE_FIELD);
        source.copy_to_nonoverlapping(pointer.cast::<u8>().add(SIZE_FIELD), fields);
    }
    Ok(())
}

pub unsafe fn slice<'a, T>(pointer: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    if count == 0 {
        Ok(&[])
    } else if pointer.is_null() || !pointer.is_aligned() {
        Err(Failure::argument(format!("`{name}` is NULL or not aligned")))
    } else {
        // SAFETY: the caller has so many items there, until the call ends.
        Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
    }
}

pub unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Outcome<Option<&'a str>> {
    if pointer.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's strings end with a zero.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map(Some).map_err(|_| Failure::argument(format!("`{name}` is not UTF-8")))
}
