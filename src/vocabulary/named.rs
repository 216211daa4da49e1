//! Enums whose variants have one spelling, shared by the IR's text form, TOML and JSON; and what to say of a wrong one.

#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub enum $name {
            $(
                $(#[$variant_meta])*
                #[doc = concat!("\nSpelt `", $text, "`.")]
                #[serde(rename = $text)]
                $variant,
            )*
        }

        impl $name {
            /// Every variant, in declaration order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The spelling in files.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The variant that is spelt `name` in files.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

/// The end of a message about an unknown word: the nearest of `names` as a question, or nothing if none is near.
pub fn suggestion<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    // The distance takes time and memory by the product of the lengths.
    let names = names.into_iter().filter(|name| name.len().max(written.len()) <= 100);
    // Of two that are as near, the one with the same letters is likelier.
    let strangers = |name: &str| written.chars().filter(|&letter| !name.contains(letter)).count();
    match names.map(|name| (strsim::damerau_levenshtein(written, name), strangers(name), name)).min() {
        Some((distance, _, name)) if distance <= 1 + name.len() / 4 => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}
