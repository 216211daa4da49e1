//! What stands in the place of a command's `{flags}`.

use super::SetupError;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// As many as the embedded optimiser's lists have passes.
const MOST_DRAWN: usize = 12;

/// Flags, written as a shell's words. One with spaces in it, such as `'--msl-version 20100'`, is several arguments that
/// come and go together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlagList(pub Vec<String>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flags {
    /// Each case takes some of these.
    Drawn(FlagList),
    /// Each case takes all of these, in this order.
    Fixed(FlagList),
}

impl Flags {
    pub const DRAWN_OPTION: &str = "--flags";
    pub const FIXED_OPTION: &str = "--use-flags";

    pub fn list(&self) -> &FlagList {
        let (Self::Drawn(list) | Self::Fixed(list)) = self;
        list
    }

    /// As the program takes them.
    pub fn options(&self) -> [String; 2] {
        let name = if matches!(self, Self::Drawn(_)) { Self::DRAWN_OPTION } else { Self::FIXED_OPTION };
        [name.to_owned(), self.list().to_string()]
    }
}

impl FlagList {
    /// In any order, and perhaps none. None is taken twice, since many tools refuse that.
    pub(super) fn draw(&self, seed: u32) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed.into());
        let mut below = |end: usize| random.next_u32() as usize % end;
        let mut left = self.0.clone();
        let count = below(left.len().min(MOST_DRAWN) + 1);
        Self((0..count).map(|_| left.swap_remove(below(left.len()))).collect())
    }

    pub(super) fn arguments(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|flag| flag.split_whitespace()).map(str::to_owned)
    }
}

impl FromStr for FlagList {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        // A long list comes from a file, by way of the shell.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let flags = shlex::split(text.trim_end()).ok_or(SetupError::BadFlags)?;
        Ok(Self(flags.into_iter().filter(|flag| !flag.trim().is_empty()).collect()))
    }
}

impl fmt::Display for FlagList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoter = shlex::Quoter::new().allow_nul(true);
        f.write_str(&quoter.join(self.0.iter().map(String::as_str)).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::FlagList;
    use std::collections::BTreeSet;

    #[test]
    fn every_choice_and_order_is_drawn_and_reads_back() {
        let list: FlagList = "\u{feff}-a\r\n'--b 2'\r\n--c=x,y\r".parse().unwrap();
        assert_eq!(Vec::from_iter(list.arguments()), ["-a", "--b", "2", "--c=x,y"]);
        let drawn: Vec<_> = (0..400).map(|seed| list.draw(seed)).collect();
        assert!(drawn.iter().all(|flags| flags.to_string().parse().as_ref() == Ok(flags)));
        assert_eq!(drawn.iter().map(|flags| &flags.0).collect::<BTreeSet<_>>().len(), 1 + 3 + 6 + 6);
    }
}
