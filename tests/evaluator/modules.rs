//! The pipelines in modules/.
//!
//! In a file, `; stage` starts each module, lines that start with `;|` are the inputs, and `; expect PLACE: VALUES`
//! says what must come out. `; change OLD => NEW` starts a variant of the original text, with expectations of its own.
//! In `NEW`, ` ¶ ` parts lines.

use shadewright_spirv::machine::{Cell, Emission, Outcome, Stop, Vertex};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Debug, Default)]
struct Observations(BTreeMap<String, Vec<String>>);

impl Observations {
    fn of(result: Result<Outcome, Stop>) -> Self {
        let mut all = Self::default();
        match result {
            Ok(outcome) => all.outcome(&outcome),
            Err(stop) => {
                all.add("stop".into(), stop.reason.name());
                all.add("detail".into(), stop);
            }
        }
        all
    }

    fn add(&mut self, place: String, value: impl ToString) {
        self.0.entry(place).or_default().push(value.to_string().trim_start_matches("0x").to_owned());
    }

    fn outcome(&mut self, outcome: &Outcome) {
        for (stage, group) in outcome.stages.iter().flat_map(|s| s.groups.iter().map(|group| (s.modes.stage, group))) {
            group.patch.iter().for_each(|(port, _, cell)| self.add(format!("patch {port}"), cell));
            for lane in &group.lanes {
                self.add(format!("{stage} discarded"), u8::from(lane.discarded));
                self.vertex(stage.name(), &lane.vertex);
                for emission in &lane.emissions {
                    match emission {
                        Emission::Vertex { stream, vertex } => self.vertex(&format!("stream {stream}"), vertex),
                        Emission::EndPrimitive { stream } => self.add("ends".into(), stream),
                    }
                }
            }
        }
        for (index, buffer) in outcome.resources.buffers.iter().enumerate() {
            let words = (0..).map_while(|word| buffer.load(4 * word, 32));
            words.for_each(|cell: Cell| self.add(format!("buffer {index}"), cell));
        }
        for (index, image) in outcome.resources.images.iter().enumerate() {
            image.texels().iter().for_each(|texel| self.add(format!("image {index}"), texel[0]));
        }
    }

    fn vertex(&mut self, prefix: &str, vertex: &Vertex) {
        vertex.varyings.iter().for_each(|(port, _, cell)| self.add(format!("{prefix} {port}"), cell));
        for capture in &vertex.captures {
            self.add(
                format!("capture {} stride {} byte {}", capture.buffer, capture.stride, capture.offset),
                capture.cell,
            );
        }
    }
}

fn check(path: &Path, text: &str, expectations: &str) {
    let inputs: Vec<_> = text.lines().filter_map(|line| line.strip_prefix(";|")).collect();
    let stages: Vec<_> = text.split("; stage\n").skip(1).collect();
    let observed = Observations::of(super::evaluate(&stages, &inputs.join("\n")));
    let expected: Vec<_> =
        expectations.lines().filter_map(|line| line.strip_prefix("; expect ")?.split_once(": ")).collect();
    assert!(!expected.is_empty(), "{path:?} expects nothing");
    for (place, values) in expected {
        let actual = observed.0.get(place).map_or("absent".to_owned(), |values| values.join(" "));
        assert_eq!(actual, values, "{path:?}: {place}\n{expectations:.200}\n{observed:?}");
    }
}

#[test]
fn give_what_their_comments_expect() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/evaluator/modules")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let mut sections = text.split("; change ");
        let original = sections.next().unwrap();
        check(&path, original, original);
        for variant in sections {
            let (old, new) = variant.lines().next().unwrap().split_once(" =>").unwrap();
            assert!(original.contains(old), "{path:?} lacks `{old}`");
            check(&path, &original.replace(old, &new.trim_start().replace(" ¶ ", "\n")), variant);
        }
    }
}
