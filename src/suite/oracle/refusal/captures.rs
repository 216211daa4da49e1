//! The rules for `xfb_varyings`, word by word of each run.

use super::state::{Fit, is_last_before_rasterizer};
use crate::check::Compilation;
use shadewright_recompiler::ir::{Attribute, BuiltIn, Program, Role, Slot, Stage};
use shadewright_recompiler::target::{Feature, XfbVarying};
use shadewright_spirv::module::components;
use std::collections::{BTreeMap, BTreeSet};

const BUFFERS: u32 = 4;
const STREAMS: u32 = 4;

/// One 32-bit component of an output: a slot, or a scalar of a built-in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Word {
    Generic(Slot),
    BuiltIn(BuiltIn, u32),
}

/// What a word belongs to.
#[derive(Clone, Copy)]
struct Part {
    bits: u32,
    is_high_half: bool,
    stream: u32,
}

type Outputs = BTreeMap<Word, Part>;

pub(super) fn fit(compilation: &Compilation<'_>, position: usize) -> Fit {
    let runs = &compilation.runtime.xfb_varyings;
    if runs.is_empty() || !is_last_before_rasterizer(compilation.stages, position) {
        return Fit::Suits;
    }
    let program = &compilation.stages[position];
    let outputs = outputs(program, compilation);
    let covers_outputs = |run| check_words(run, &outputs);
    match runs.iter().try_for_each(covers_outputs).and_then(|()| check_buffers(runs, program.stage)) {
        Err(rule) => Fit::Breaks(rule),
        Ok(()) => Fit::clashing_if(most_copies(runs, &outputs) > free_locations(program)),
    }
}

/// With the point size that state adds.
fn outputs(program: &Program, compilation: &Compilation<'_>) -> Outputs {
    let mut outputs = Outputs::new();
    let (state, profile) = (compilation.runtime, compilation.profile);
    if state.fixed_state_point_size.is_some() || state.rasterizes_points && !profile.has(Feature::Maintenance5) {
        outputs.insert(Word::BuiltIn(BuiltIn::PointSize, 0), Part { bits: 32, is_high_half: false, stream: 0 });
    }
    for (_, Attribute { role, shape, stream, .. }) in program.variables.outputs() {
        let part = Part { bits: shape.scalar.bits(), is_high_half: false, stream: *stream };
        match *role {
            Role::BuiltIn(builtin) => {
                outputs.extend((0..shape.scalars()).map(|scalar| (Word::BuiltIn(builtin, scalar), part)));
            }
            Role::Generic(first) => {
                for (half, slot) in components(shape, first).flat_map(|slots| slots.into_iter().enumerate()) {
                    outputs.insert(Word::Generic(slot), Part { is_high_half: half == 1, ..part });
                }
            }
        }
    }
    outputs
}

/// None, if the run names both a location and a built-in, or neither.
fn words(run: &XfbVarying) -> impl Iterator<Item = Word> {
    (0..run.components).map_while(|nth| {
        let component = run.component.saturating_add(nth);
        match (run.location, run.builtin) {
            (Some(location), None) => Some(Word::Generic(Slot { location, component })),
            (None, Some(builtin)) => Some(Word::BuiltIn(builtin, component)),
            _ => None,
        }
    })
}

fn check_words(run: &XfbVarying, outputs: &Outputs) -> Result<(), &'static str> {
    const SPLIT: &str = "a run has both halves of a 64-bit scalar";
    if words(run).next().is_none() {
        return Err("a run has components, of either a location or a built-in");
    }
    let mut needs_high_half = false;
    for (nth, word) in words(run).enumerate() {
        let part = outputs.get(&word).ok_or("a run covers only declared outputs")?;
        if part.bits < 32 {
            return Err("a run covers only 32- and 64-bit scalars");
        }
        if part.is_high_half != needs_high_half {
            return Err(SPLIT);
        }
        let (offset, alignment) = (u64::from(run.offset) + 4 * nth as u64, part.bits / 8);
        let is_aligned = offset.is_multiple_of(alignment.into()) && run.stride.is_multiple_of(alignment);
        if !part.is_high_half && !is_aligned {
            return Err("a captured scalar is aligned to its size");
        }
        needs_high_half = part.bits == 64 && !part.is_high_half;
    }
    if needs_high_half { Err(SPLIT) } else { Ok(()) }
}

/// The runs are known to cover outputs, and so to be short.
fn check_buffers(runs: &[XfbVarying], stage: Stage) -> Result<(), &'static str> {
    let streams = if stage == Stage::Geometry { STREAMS } else { 1 };
    let (mut layouts, mut filled) = (BTreeMap::new(), BTreeSet::new());
    for run in runs {
        if run.buffer >= BUFFERS || run.stream >= streams {
            return Err("a run names a buffer and a stream that exist");
        }
        if *layouts.entry(run.buffer).or_insert((run.stride, run.stream)) != (run.stride, run.stream) {
            return Err("a buffer has one stride and one stream");
        }
        for offset in (0..run.components).map(|nth| u64::from(run.offset) + 4 * u64::from(nth)) {
            if offset + 4 > u64::from(run.stride) {
                return Err("a run ends within its stride");
            }
            if !filled.insert((run.buffer, offset)) {
                return Err("runs do not overlap");
            }
        }
    }
    Ok(())
}

/// The spare locations that the runs can need. A run that its own variables cannot carry needs at most one for each word.
fn most_copies(runs: &[XfbVarying], outputs: &Outputs) -> usize {
    let (mut captured, mut copies) = (BTreeSet::new(), 0);
    for run in runs {
        let is_carried = |word: Word| outputs[&word].stream == run.stream && !captured.contains(&word);
        if run.builtin.is_some() || !words(run).all(is_carried) {
            copies += run.components as usize;
        }
        captured.extend(words(run));
    }
    copies
}

fn free_locations(program: &Program) -> usize {
    let mut taken = BTreeSet::new();
    for (_, output) in program.variables.outputs() {
        if let Role::Generic(first) = output.role {
            taken.extend(first.location..first.location + output.shape.locations());
        }
    }
    Slot::LOCATIONS as usize - taken.len()
}
