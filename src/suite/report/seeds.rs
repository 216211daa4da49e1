//! What a campaign says of the user's modules that it mutates.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeedList {
    /// How many modules are mutated.
    pub read: u64,
    /// A hash of their words.
    pub digest: String,
    pub skipped: Vec<SkippedSeed>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SkippedSeed {
    /// Its path below the folder of seeds.
    pub file: String,
    pub reason: String,
}
