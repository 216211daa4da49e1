//! The edges of a program that AFL++'s compilers have built.

use serde::{Deserialize, Serialize};

/// Places in the program's coverage map, in ascending order. As text they are the gaps between them, such as `3 1 1 20`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Edges(Vec<u32>);

impl Edges {
    /// The largest map that AFL++'s fork server has been able to announce in all its versions.
    pub const MAP_SIZE: usize = 1 << 23;

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied()
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|edge| self.0.binary_search(edge).is_ok())
    }
}

impl FromIterator<u32> for Edges {
    fn from_iter<I: IntoIterator<Item = u32>>(edges: I) -> Self {
        let mut edges = Vec::from_iter(edges);
        edges.sort_unstable();
        edges.dedup();
        Self(edges)
    }
}

impl From<Edges> for String {
    fn from(edges: Edges) -> Self {
        let previous = [0].into_iter().chain(edges.iter());
        let gaps: Vec<_> = edges.iter().zip(previous).map(|(edge, previous)| (edge - previous).to_string()).collect();
        gaps.join(" ")
    }
}

impl TryFrom<String> for Edges {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (mut edges, mut edge) = (Vec::new(), 0_u32);
        for gap in text.split_ascii_whitespace() {
            edge = edge.saturating_add(gap.parse().map_err(|_| "edges are written as numbers")?);
            if edge as usize >= Self::MAP_SIZE {
                return Err("an edge lies outside the map");
            }
            edges.push(edge);
        }
        Ok(edges.into_iter().collect())
    }
}

/// A module that a tool was given, and the edges that it took on it.
pub(crate) struct Trace {
    pub words: Vec<u32>,
    pub edges: Edges,
}

/// Whether a subject's edges can be counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Instrumentation {
    Absent,
    /// The program has AFL++'s marks, but for this reason gives no edges.
    Unusable(String),
    /// A hash of the program and its instrumented libraries. Edges of two builds have nothing to do with each other.
    Build(String),
}

#[cfg(test)]
mod tests {
    use super::Edges;

    #[test]
    fn edges_read_back_and_stay_inside_the_map() {
        let edges: Edges = [25, 3, 4, 5, 4].into_iter().collect();
        assert_eq!(String::from(edges.clone()), "3 1 1 20");
        assert_eq!(Edges::try_from("3 1 1 20".to_owned()), Ok(edges));
        for text in ["-1", "x", "8388608", "1 4294967295"] {
            assert!(Edges::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
