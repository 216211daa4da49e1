//! When a specialisation constant cannot stay open.

use shadewright_recompiler::Profile;
use shadewright_recompiler::ir::{Layout, LayoutData, Length, Op, Program, Scalar, Spec, SpecOrigin, VariableKind};
use shadewright_recompiler::target::Feature;
use std::collections::BTreeSet;

/// Whether the constant that an error describes leads to a value of a type that the host lacks, or to a length in a
/// block that may have to be declared as words.
pub(super) fn may_need_value(description: &str, program: &Program, profile: &Profile) -> bool {
    let mut needed = block_lengths(program);
    let is_lacking = |spec: Spec| is_lacking(program.spec_constants[spec].scalar, profile);
    for spec in with_their_sources(program, values_read(program)) {
        if is_lacking(spec) || operands(program, spec).iter().any(|&operand| is_lacking(operand)) {
            needed.push(spec);
        }
    }
    with_their_sources(program, needed).into_iter().any(|spec| match program.spec_constants[spec].origin {
        SpecOrigin::Chosen { id, .. } => description.trim_end_matches(')').ends_with(&format!("SpecId {id}")),
        _ => description == format!("{spec:?}"),
    })
}

fn is_lacking(scalar: Scalar, profile: &Profile) -> bool {
    match scalar {
        Scalar::I8 => !profile.has(Feature::Int8),
        Scalar::I16 => !profile.has(Feature::Int16),
        Scalar::F16 => !profile.has(Feature::Float16),
        _ => crate::oracle::is_in_words(scalar, profile),
    }
}

fn operands(program: &Program, spec: Spec) -> &[Spec] {
    match &program.spec_constants[spec].origin {
        SpecOrigin::Derived(_, operands) => operands,
        SpecOrigin::Fixed | SpecOrigin::Chosen { .. } => &[],
    }
}

/// These constants, and all that they are computed from.
fn with_their_sources(program: &Program, mut pending: Vec<Spec>) -> BTreeSet<Spec> {
    let mut found = BTreeSet::new();
    while let Some(spec) = pending.pop() {
        if found.insert(spec) {
            pending.extend(operands(program, spec));
        }
    }
    found
}

fn values_read(program: &Program) -> Vec<Spec> {
    let mut specs = Vec::new();
    for func in program.functions.items() {
        let reads = func.instructions().filter(|&value| func.op(value) == Op::Specialised);
        specs.extend(reads.map(|value| func.inst(value).spec()));
    }
    specs
}

/// Of uniform buffers and push constants. A storage buffer of words needs no length.
fn block_lengths(program: &Program) -> Vec<Spec> {
    let is_sized = |kind: &VariableKind| matches!(kind, VariableKind::Uniform(_) | VariableKind::PushConstants { .. });
    let blocks = program.variables.items().iter().filter(|variable| is_sized(&variable.kind));
    let mut pending: Vec<Layout> = blocks.filter_map(|variable| variable.layout).collect();
    let (mut seen, mut specs) = (BTreeSet::new(), Vec::new());
    while let Some(layout) = pending.pop() {
        if !seen.insert(layout) {
            continue;
        }
        match &program.layouts[layout] {
            LayoutData::Struct { members, .. } => pending.extend(members.iter().map(|&(_, member)| member)),
            LayoutData::Array { element, length, .. } => {
                pending.push(*element);
                if let Length::Specialised(spec) = length {
                    specs.push(*spec);
                }
            }
            LayoutData::Value(_) | LayoutData::Matrix { .. } | LayoutData::Attribute => {}
        }
    }
    specs
}
