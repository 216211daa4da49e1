//! Steps on what the host supplies.

use super::Edit;
use crate::case::Case;
use shadewright_recompiler::ir::semantics::LaneBits;
use shadewright_recompiler::ir::{
    Access, Buffer, Function, Op, Program, Stage, Type, Value, Var, Variable, VariableKind, Variables,
};
use shadewright_spirv::machine::{BufferInput, Draw, Inputs, Words};
use std::collections::BTreeSet;

/// The storage buffers that steps add to a stage. They are two, since a device may run an invocation twice.
#[derive(Clone, Copy)]
pub enum Scratch {
    /// For values that are loaded, not computed.
    Given,
    /// For a value that is stored as it is.
    Shown,
}

pub fn is_scratch(variable: &Variable, scratch: Scratch) -> bool {
    variable.name.as_deref().is_some_and(|name| name == scratch.name())
        && matches!(variable.kind, VariableKind::Storage(_))
}

impl Scratch {
    fn name(self) -> &'static str {
        match self {
            Self::Given => "_given",
            Self::Shown => "_shown",
        }
    }

    /// Adds room for a `ty` that starts as `bits`, and gives its place.
    pub fn append(
        self,
        variables: &mut Variables,
        inputs: &mut Inputs,
        stage: Stage,
        ty: Type,
        bits: LaneBits,
    ) -> (Var, u32) {
        let name = self.name();
        let known = inputs.buffers.iter().position(|buffer| buffer.stage == stage && buffer.name == name);
        let position = known.unwrap_or_else(|| {
            inputs.buffers.push(BufferInput {
                stage,
                name: name.to_owned(),
                element: 0,
                address: None,
                words: Words::default(),
            });
            inputs.buffers.len() - 1
        });
        let (words, lane_bytes) = (&mut inputs.buffers[position].words.0, ty.scalar().bytes() as usize);
        words.resize(words.len().next_multiple_of(lane_bytes.div_ceil(4)), 0);
        let offset = 4 * words.len() as u32;
        let lanes = bits[..ty.lanes() as usize].iter();
        let bytes: Vec<u8> = lanes.flat_map(|lane| lane.to_le_bytes().into_iter().take(lane_bytes)).collect();
        words
            .extend(bytes.chunks(4).map(|chunk| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))));

        let buffer = Buffer::new(4 * words.len() as u32);
        let variable = Variable { name: Some(name.into()), ..Variable::new(VariableKind::Storage(buffer)) };
        let known = variables.handles().find(|&var| is_scratch(&variables[var], self));
        let var = known.unwrap_or_else(|| variables.push(variable.clone()));
        variables[var] = variable;
        (var, offset)
    }
}

/// The numbers that decide how many invocations the case's stages have.
pub fn lane_counts(case: &mut Case) -> Vec<&mut u32> {
    let has = |stage| case.source.programs().iter().any(|program| program.stage == stage);
    let (computes, shades) = (has(Stage::Compute), has(Stage::Fragment));
    let Draw { vertices, fragments, workgroups, .. } = &mut case.inputs.draw;
    let mut counts: Vec<&mut u32> = if computes { workgroups.iter_mut().collect() } else { vec![vertices] };
    counts.extend(shades.then_some(fragments));
    for Program { stage, modes, .. } in case.source.programs_mut() {
        match stage {
            Stage::Compute => counts.extend(&mut modes.workgroup_size),
            Stage::Geometry => counts.extend([&mut modes.invocations, &mut modes.output_vertices]),
            Stage::TessControl | Stage::TessEval => counts.push(&mut modes.output_vertices),
            _ => {}
        }
    }
    counts
}

pub fn fewest_lanes(case: &mut Case, _: &mut Edit<'_>) {
    let draw = &mut case.inputs.draw;
    (draw.vertices, draw.fragments, draw.workgroups) = (draw.assembly.map_or(1, |_| draw.vertices.min(3)), 1, [1; 3]);
    case.source.programs_mut().iter_mut().for_each(|program| program.modes.workgroup_size = [1; 3]);
}

/// What is left out is made up.
pub fn drop_given(case: &mut Case, edit: &mut Edit<'_>) {
    let (Inputs { seed, draw, attributes, images, .. }, usual) = (&mut case.inputs, Draw::default());
    edit.reset(seed);
    macro_rules! restore {
        ($($field:ident)*) => { $(edit.set(&mut draw.$field, usual.$field);)* };
    }
    restore!(patch_size subgroup_size first_vertex first_instance instance draw_index view_index);
    attributes.retain(|_| !edit.takes_next());
    for image in images {
        edit.reset(&mut image.texels);
        edit.set(&mut image.levels, 1);
    }
}

fn buffers_of<'a>(
    inputs: &'a mut Inputs,
    program: &Program,
    var: Var,
) -> impl Iterator<Item = &'a mut Vec<u32>> + use<'a> {
    let (stage, name) = (program.stage, program.variables.label(var));
    inputs.buffers.iter_mut().filter(move |it| it.stage == stage && it.name == name).map(|it| &mut it.words.0)
}

fn declared_size(program: &mut Program, var: Var) -> Option<&mut u32> {
    match &mut program.variables[var].kind {
        VariableKind::Uniform(buffer) | VariableKind::Storage(buffer) => Some(&mut buffer.size),
        _ => None,
    }
}

fn accesses(func: &Function, var: Var) -> Vec<Value> {
    func.instructions().filter(|&value| func.place(value).is_some_and(|place| place.access.var == var)).collect()
}

/// Takes the words that nothing touches out of a buffer whose places are all fixed.
pub fn pack_buffers(case: &mut Case, edit: &mut Edit<'_>) {
    for program in case.source.programs_mut() {
        for var in program.variables.handles() {
            let Some(kept) = declared_size(program, var).is_some().then(|| touched_words(program, var)).flatten()
            else {
                continue;
            };
            if buffers_of(&mut case.inputs, program, var).all(|words| words.len() <= kept.len()) || !edit.takes_next() {
                continue;
            }
            for words in buffers_of(&mut case.inputs, program, var) {
                *words = kept.iter().map(|&word| words.get(word as usize).copied().unwrap_or(0)).collect();
            }
            declared_size(program, var).into_iter().for_each(|size| *size = 4 * kept.len() as u32);
            for func in program.functions.items_mut() {
                for value in accesses(func, var) {
                    let offset = func.inst(value).access().offset;
                    let word = kept.range(..offset / 4).count() as u32;
                    func.inst_mut(value).imm = Access::fixed(var, 4 * word + offset % 4).imm();
                }
            }
        }
    }
}

/// In whole units of the widest scalar, so that all stay aligned.
fn touched_words(program: &Program, var: Var) -> Option<BTreeSet<u32>> {
    let variable = &program.variables[var];
    let is_aliased = variable.alias_of.is_some() || program.variables.items().iter().any(|it| it.alias_of == Some(var));
    if is_aliased || variable.layout.is_some() {
        return None;
    }
    let (mut ranges, mut unit) = (Vec::new(), 4);
    for func in program.functions.items() {
        for value in accesses(func, var) {
            let (access, ty) = (func.inst(value).access(), func.accessed_type(value));
            if access.stride != 0 || matches!(func.op(value), Op::BufferSize | Op::ArrayLength | Op::LoadMatrix) {
                return None;
            }
            unit = unit.max(if func.op(value) == Op::LoadRow { 16 } else { ty.scalar().bytes() });
            ranges.push(access.offset..access.offset.checked_add(ty.lanes() * ty.scalar().bytes())?);
        }
    }
    let words = |bytes: std::ops::Range<u32>| bytes.start / unit * (unit / 4)..bytes.end.div_ceil(unit) * (unit / 4);
    Some(ranges.into_iter().flat_map(words).collect())
}

pub fn halve_buffers(case: &mut Case, edit: &mut Edit<'_>) {
    for program in case.source.programs_mut() {
        for var in program.variables.handles() {
            let longest = buffers_of(&mut case.inputs, program, var).map(|words| words.len()).max().unwrap_or(0);
            if longest > 1 && edit.takes_next() {
                let half = longest.div_ceil(2);
                buffers_of(&mut case.inputs, program, var).for_each(|words| words.truncate(half));
                declared_size(program, var).into_iter().for_each(|size| *size = (*size).min(4 * half as u32));
            }
        }
    }
}

/// A long buffer has only a few places, so that it does not take a check for each word.
pub fn zero_words(case: &mut Case, edit: &mut Edit<'_>) {
    const PLACES: usize = 8;
    let Inputs { buffers, push_constants, .. } = &mut case.inputs;
    for Words(words) in buffers.iter_mut().map(|buffer| &mut buffer.words).chain([push_constants]) {
        let run = words.len().div_ceil(PLACES).max(1);
        for words in words.chunks_mut(run).filter(|words| words.iter().any(|&word| word > 9)) {
            if edit.takes_next() {
                words.fill(0);
            }
        }
    }
}
