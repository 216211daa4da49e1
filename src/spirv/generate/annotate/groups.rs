//! Gathers equal decorations into decoration groups.

use crate::generate::{Generator, ratios};
use std::collections::BTreeMap;

const GROUPED: [&str; 12] = [
    "RelaxedPrecision",
    "NoContraction",
    "NonWritable",
    "Coherent",
    "Aliased",
    "Flat",
    "DescriptorSet",
    "ArrayStride",
    "Offset",
    "MatrixStride",
    "RowMajor",
    "ColMajor",
];

/// What has one decoration.
#[derive(Default)]
struct Targets {
    ids: String,
    members: String,
}

impl Generator {
    pub(super) fn group_decorations(&mut self) {
        let grouped: Vec<_> = GROUPED.into_iter().filter(|_| self.dice.chance(ratios::GROUPED_KIND)).collect();
        let mut groups: BTreeMap<String, Targets> = BTreeMap::new();
        for line in std::mem::take(&mut self.module.decorations).lines() {
            let words: Vec<_> = line.split(' ').collect();
            match words[..] {
                ["OpDecorate", id, kind, ..] if grouped.contains(&kind) => {
                    groups.entry(words[2..].join(" ")).or_default().ids += &format!(" {id}");
                }
                ["OpMemberDecorate", id, member, kind, ..] if grouped.contains(&kind) => {
                    groups.entry(words[3..].join(" ")).or_default().members += &format!(" {id} {member}");
                }
                _ => self.module.decorations += &format!("{line}\n"),
            }
        }
        for (decoration, Targets { ids, members }) in groups {
            let group = self.module.fresh("group");
            self.module.decorate(&group, decoration);
            self.module.decorations += &format!("{group} = OpDecorationGroup\n");
            for (op, targets) in [("OpGroupDecorate", ids), ("OpGroupMemberDecorate", members)] {
                if !targets.is_empty() {
                    self.module.decorations += &format!("{op} {group}{targets}\n");
                }
            }
        }
    }
}
