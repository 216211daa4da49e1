//! Compares the signatures that different campaigns gave, as a triager does within one.

use std::collections::BTreeSet;

/// Whether `other` names the cause of a failure that has `key` and `signature`: it has that key, and their shapes have a
/// word in common. A reduction that is not complete gives no shape, and is taken for any.
pub fn is_same_cause(key: &str, signature: &str, is_complete: bool, other: &str) -> bool {
    let shapes = shape_words(key, signature).zip(shape_words(key, other));
    signature == other
        || shapes.is_some_and(|(own, others)| !own.is_disjoint(&others) || own.is_empty() && !is_complete)
}

/// What the signature adds to the key, at its end or before the name of the subject or device.
fn shape_words<'a>(key: &str, signature: &'a str) -> Option<BTreeSet<&'a str>> {
    let mut places = key.match_indices(" (").map(|(at, _)| at).chain([key.len()]);
    let added = places.find_map(|at| signature.strip_prefix(&key[..at])?.strip_suffix(&key[at..]))?;
    let words = if added.is_empty() { added } else { added.strip_prefix(": ")? };
    // Anything but names is a longer key.
    (!words.contains([':', '('])).then(|| words.split_whitespace().collect())
}

#[cfg(test)]
mod tests {
    use super::is_same_cause;

    #[test]
    fn a_word_of_the_shape_in_common_makes_one_cause() {
        let (key, own) = ("wrong-result (on gpu (v2))", "wrong-result: iadd smax (on gpu (v2))");
        assert!(is_same_cause(key, own, true, "wrong-result: smax (on gpu (v2))"));
        for other in [
            "wrong-result: smin (on gpu (v2))",
            "wrong-result: smax (subject)",
            "wrong-result: ccp: smax (on gpu (v2))",
            key,
        ] {
            assert!(!is_same_cause(key, own, true, other), "{other}");
        }
        assert!(is_same_cause(key, key, false, own) && !is_same_cause(key, key, true, own));
        assert!(!is_same_cause("panic: a.rs:1", "panic: a.rs:1", false, "panic: a.rs:12"));
        assert!(!is_same_cause(
            "crash: SIGABRT (subject)",
            "crash: SIGABRT (subject)",
            false,
            "crash: SIGABRT: a.c:N: x (subject)"
        ));
    }
}
