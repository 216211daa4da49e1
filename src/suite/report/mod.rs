//! What campaigns leave behind: the folder, its summary, its findings and its page. docs/results.md describes them.

mod cases;
mod edges;
mod finding;
mod folder;
mod history;
mod kept;
mod known;
mod lessons;
mod merge;
mod page;
mod records;
mod replay;
mod seeds;
mod sizes;
mod summary;
mod text;
mod trust;

pub use cases::CaseNumber;
pub use edges::{BuildEdges, EdgeCoverage};
pub(super) use finding::{AMBER_FILE, ORIGINAL_FILE, REDUCED_FILE};
pub use finding::{RECORD_FILE, SavedFinding, fingerprint};
pub(super) use folder::{Files, Folder};
pub use folder::{PAGE_FILE, SUMMARY_FILE};
pub use history::{Run, Shard};
pub(crate) use kept::{KeptCases, KeptFile, Label, Recipe};
pub use known::Known;
pub(crate) use lessons::Pinned;
pub use lessons::{Lesson, LessonStatus, Lessons, Obstacle, ObstacleKind, Recent};
pub use merge::{Merged, merge};
pub use replay::{Contents, Replay, Standing};
pub use seeds::{SeedList, SkippedSeed};
pub use sizes::MedianSizes;
pub use summary::{Summary, Tools};
pub use trust::TrustedCommands;
