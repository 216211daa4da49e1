//! Which findings look like faces of one fault, though their signatures differ.
//!
//! A broken helper can panic in one pass, break a rule in the next and give wrong results from a third. Nothing short of
//! a fix proves that those are one fault, so they are only taken to be once there are more than two of them.

use super::Triaged;
use super::culprit::{EMITTER, FRONT_END};
use super::shape::{control_flow, instructions};
use crate::case::Case;
use crate::cause::{Cause, Kind};
use shadewright_recompiler::ir::{BuiltIn, Form, Role, Scalar, VariableKind};
use std::collections::BTreeSet;

const MAX_SIGNATURES: usize = 2;
/// Each handles many operations apart, so those that go wrong are related to each other but not to its other faults.
const TABLE_DRIVEN: [&str; 3] = [EMITTER, FRONT_END, "opt_simplify"];

#[derive(Default)]
pub(super) struct Families(Vec<Family>);

#[derive(Default)]
struct Family {
    /// With the marks of each one's reproducer.
    signatures: Vec<(String, BTreeSet<String>)>,
    /// Those of all its members.
    marks: BTreeSet<String>,
}

impl Families {
    /// The signature under which a finding is to be counted: its own, or that of its nearest relative.
    pub fn admit(&mut self, key: &str, triaged: &Triaged) -> String {
        let marks = marks(key, triaged);
        let family = self.unite(&marks);
        let nearest = family.signatures.iter().rev().max_by_key(|(_, theirs)| theirs.intersection(&marks).count());
        if let Some((signature, _)) = nearest.filter(|_| family.signatures.len() >= MAX_SIGNATURES) {
            return signature.clone();
        }
        family.signatures.push((triaged.signature.clone(), marks));
        triaged.signature.clone()
    }

    /// Frees the place that a finding has in its family.
    pub fn dismiss(&mut self, signature: &str) {
        self.0.iter_mut().for_each(|family| family.signatures.retain(|(member, _)| member != signature));
    }

    /// Makes one family of all that have any of the marks.
    fn unite(&mut self, marks: &BTreeSet<String>) -> &mut Family {
        let mut united = Family { signatures: Vec::new(), marks: marks.clone() };
        for related in self.0.extract_if(.., |family| !family.marks.is_disjoint(marks)) {
            united.signatures.extend(related.signatures);
            united.marks.extend(related.marks);
        }
        self.0.push(united);
        self.0.last_mut().expect("it has just been added")
    }
}

/// Findings with a mark in common are related. Other people's tools and drivers have many faults at a time, so only a
/// tool's failures that are about no operation are related, and a driver's never are.
fn marks(key: &str, triaged: &Triaged) -> BTreeSet<String> {
    let is_about_operations = !triaged.shape.operations.is_empty();
    match &triaged.finding.cause.blame {
        blame if blame.is_subject() => {
            (blame.has_tool() && !is_about_operations).then(|| key.to_owned()).into_iter().collect()
        }
        _ => {
            let part = part(&triaged.finding.cause)
                .map(|part| if is_about_operations && TABLE_DRIVEN.contains(&part) { "operations" } else { part });
            let rarities = if triaged.is_complete { rarities(&triaged.case) } else { Vec::new() };
            let operations = triaged.shape.operations.iter().map(|op| op.name());
            part.into_iter().chain(operations).chain(rarities).map(str::to_owned).collect()
        }
    }
}

/// The pass or other part of the recompiler that a finding points at.
fn part(cause: &Cause) -> Option<&str> {
    Some(match cause.kind {
        Kind::WrongResult => cause.culprit.as_deref()?,
        Kind::Verifier => cause.symptom.strip_prefix("after ")?.split(':').next()?,
        Kind::Panic => match cause.symptom.split(['/', '.']).collect::<Vec<_>>()[..] {
            ["src", "recompiler", "back", ..] => EMITTER,
            ["src", "recompiler", "front", "maxwell", ..] => Kind::Translation.name(),
            ["src", "recompiler", "front", ..] => FRONT_END,
            ["src", "recompiler", "passes", "state", pass, ..] | ["src", "recompiler", "passes", pass, ..] => pass,
            _ => cause.symptom.split(':').next()?,
        },
        Kind::FrontEnd => FRONT_END,
        Kind::MissingCapability | Kind::SurplusCapability | Kind::BeyondProfile | Kind::WrongRefusal => "capabilities",
        Kind::InvalidModule if cause.symptom.contains("capabilit") => "capabilities",
        Kind::InvalidModule | Kind::Interface | Kind::WrongInfo | Kind::Unsupported => EMITTER,
        kind => kind.name(),
    })
}

/// What a reduced case only keeps if its failure needs it.
fn rarities(case: &Case) -> Vec<&'static str> {
    let mut found: Vec<_> = control_flow(case).map(|_| "control flow").into_iter().collect();
    found.extend(case.round_trip.then_some(FRONT_END));
    found.extend((!case.runtime.xfb_varyings.is_empty()).then_some("capture"));
    for (program, func, value) in instructions(case) {
        let scalars = func.args(value).iter().chain([&value]).map(|&value| func.ty(value).scalar());
        found.extend(
            scalars.filter(|scalar| !matches!(scalar, Scalar::Bool | Scalar::I32 | Scalar::F32)).map(Scalar::name),
        );
        found.extend(matches!(func.op(value).row().form, Form::Image(_)).then_some("image"));
        let Some(place) = func.place(value) else { continue };
        found.extend(place.element.map(|_| "element"));
        found.extend(match &program.variables[place.access.var].kind {
            VariableKind::Local(_) => Some("local"),
            VariableKind::Workgroup(_) => Some("workgroup"),
            VariableKind::Uniform(_) => Some("uniform"),
            VariableKind::PushConstants { .. } => Some("push constants"),
            VariableKind::Input(input) if matches!(input.role, Role::Generic(_)) => Some("input"),
            VariableKind::Input(attribute) | VariableKind::Output(attribute) => match attribute.role {
                Role::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance) => Some("distance"),
                _ => attribute.capture.map(|_| "capture"),
            },
            _ => None,
        });
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::cause::{Cause, Kind};

    fn part(key: &str) -> String {
        let (kind, symptom) = key.split_once(": ").unwrap();
        super::part(&Cause::new(Kind::from_name(kind).unwrap(), symptom)).unwrap().to_owned()
    }

    #[test]
    fn faults_of_one_part_are_related_whichever_oracle_sees_them() {
        let capabilities = part("missing-capability: ClipDistance");
        assert_eq!(part("invalid-module: Opcode Kill requires one of these capabilities: Shader"), capabilities);
        assert_ne!(part("invalid-module: ID has not been defined"), capabilities);

        let maxwell = part("translation: wrong result");
        assert_eq!(part("panic: src/recompiler/front/maxwell/header.rs:1"), maxwell);
        assert_eq!(part("panic: src/recompiler/front/spirv/call.rs:1"), part("front-end: wrong result"));
        assert_ne!(part("front-end: wrong result"), maxwell);
    }
}
