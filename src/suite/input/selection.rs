//! What to take from SPIR-V modules, as a user names it: entry points, and the values of specialisation constants.

use rspirv::dr::{Instruction, Operand};
use shadewright_recompiler::Error;
use shadewright_recompiler::front::spirv::{ErrorKind, Options, stage_of, translate};
use shadewright_recompiler::ir::{Program, Scalar};
use shadewright_spirv::machine::ConstantInput;
use shadewright_spirv::module::{Framed, Operands, Parsed, View};
use spirv::{Decoration, Op};
use std::collections::BTreeSet;
use std::str::FromStr;

/// A choice for all the modules of a pipeline. Each part of it must apply to at least one.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// A module gives a stage for each entry point that has one of these names. Without any, it must have just one.
    pub entry_points: Vec<String>,
    pub specialisations: Vec<Specialisation>,
}

impl Selection {
    /// Whether the constants that are given no value are to have their defaults for good.
    pub fn freezes_defaults(&self) -> bool {
        self.specialisations.contains(&Specialisation::Defaults)
    }

    /// The constants that are given values, each with its value.
    fn values(&self) -> impl DoubleEndedIterator<Item = (&String, &String)> {
        self.specialisations.iter().filter_map(|chosen| match chosen {
            Specialisation::Value { constant, value } => Some((constant, value)),
            Specialisation::Defaults => None,
        })
    }
}

/// One `--spec`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Specialisation {
    /// The constant is a `SpecId` or a name, and the value is read as the constant's type.
    Value { constant: String, value: String },
    /// For all the constants that are given no value.
    Defaults,
}

impl FromStr for Specialisation {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim() == "defaults" {
            return Ok(Self::Defaults);
        }
        let (constant, value) = text.split_once('=').ok_or("it must be ID=VALUE, NAME=VALUE or `defaults`")?;
        Ok(Self::Value { constant: constant.trim().to_owned(), value: value.trim().to_owned() })
    }
}

/// The message of an error, and for a constant that cannot stay one, what the user can do about it.
pub(crate) fn with_spec_hint(error: &Error) -> String {
    let needs_value = match error {
        Error::Spirv(error) => matches!(error.kind(), ErrorKind::Specialisation { .. }),
        _ => matches!(error, Error::Specialisation { .. }),
    };
    let hint = if needs_value {
        "; give it one with --spec ID=VALUE, or freeze all constants with --spec defaults"
    } else {
        ""
    };
    format!("{error}{hint}")
}

/// Applies a selection to modules in turn.
pub struct Selector<'a> {
    selection: &'a Selection,
    /// The names and numbers that the modules so far have.
    entry_points: BTreeSet<String>,
    constants: BTreeSet<String>,
}

impl<'a> Selector<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self { selection, entry_points: BTreeSet::new(), constants: BTreeSet::new() }
    }

    pub fn translate(&mut self, words: &[u32]) -> Result<Vec<Program>, String> {
        let (entry_points, freeze_defaults) = (&self.selection.entry_points, self.selection.freezes_defaults());
        let one = |options: &Options| translate(words, options).map_err(|error| with_spec_hint(&Error::Spirv(error)));
        let mut options = Options { entry_point: entry_points.first().cloned(), freeze_defaults, ..Options::default() };
        if entry_points.is_empty() && self.selection.values().next().is_none() {
            return Ok(vec![one(&options)?]);
        }
        // Our own front end has the better message for a module that neither can read.
        let declared = Framed::new(words).map_err(|error| error.to_string()).and_then(declarations);
        let declared = declared.map_err(|error| one(&options).err().unwrap_or(error))?;
        options.specialisation = self.choose(&declared)?.iter().map(|it| (it.id, it.bits())).collect();
        let module = declared.module();
        let mut programs = Vec::new();
        for entry in &module.entry_points {
            let [Operand::ExecutionModel(model), _, Operand::LiteralString(name), ..] = &entry.operands[..] else {
                continue;
            };
            if entry_points.contains(name) {
                let stage = stage_of(*model).map_err(|error| error.to_string())?;
                programs.push(one(&Options {
                    entry_point: Some(name.clone()),
                    stage: Some(stage),
                    ..options.clone()
                })?);
            }
        }
        if programs.is_empty() {
            // A module with one entry point needs no name, though another module of the pipeline may.
            options.entry_point.take_if(|_| module.entry_points.len() == 1);
            programs.push(one(&options)?);
        }
        Ok(programs)
    }

    /// Notes what a module has to choose from, and gives the values that are chosen for its constants.
    pub(super) fn choose(&mut self, module: &Parsed) -> Result<Vec<ConstantInput>, String> {
        let (view, mut values) = (View::new(module.module()), Vec::new());
        self.entry_points.extend(view.module.entry_points.iter().map(|entry| entry.string(2).to_owned()));
        for result in view.module.types_global_values.iter().filter_map(|inst| inst.result_id) {
            let Some(id) = view.number((result, None), Decoration::SpecId) else { continue };
            let spellings: Vec<_> =
                [id.to_string()].into_iter().chain(view.name((result, None)).map(str::to_owned)).collect();
            let chosen = self.selection.values().rfind(|(constant, _)| spellings.contains(constant));
            if let Some(((constant, value), ty)) = chosen.zip(view.definition(view.type_of(result))) {
                let bits =
                    bits_of(value, ty).map_err(|kind| format!("constant {constant} takes {kind}, not `{value}`"))?;
                let count = if ty.literal(0) == Some(64) { 2 } else { 1 };
                let words = [bits as u32, (bits >> 32) as u32].into_iter().take(count).collect();
                values.push(ConstantInput { id, words });
            }
            self.constants.extend(spellings);
        }
        Ok(values)
    }

    /// Fails if a part of the selection has applied to no module.
    pub fn finish(self) -> Result<(), String> {
        let check = |what: &str, name: &String, known: &BTreeSet<String>| match known.contains(name) {
            true => Ok(()),
            false => Err(format!("there is no {what} {name:?}; the inputs have {:?}", Vec::from_iter(known))),
        };
        self.selection.entry_points.iter().try_for_each(|name| check("entry point", name, &self.entry_points))?;
        self.selection.values().try_for_each(|(name, _)| check("specialisation constant", name, &self.constants))
    }
}

/// Only the instructions that a selection reads, since others may be unknown.
pub(super) fn declarations(module: Framed<'_>) -> Result<Parsed, String> {
    const HEADER_WORDS: usize = 5;
    const READ: [Op; 8] = [
        Op::EntryPoint,
        Op::Name,
        Op::TypeBool,
        Op::TypeInt,
        Op::TypeFloat,
        Op::SpecConstant,
        Op::SpecConstantTrue,
        Op::SpecConstantFalse,
    ];
    let is_read = |words: &&[u32]| match words[0] & 0xffff {
        opcode if opcode == Op::Decorate as u32 => words.get(2) == Some(&(Decoration::SpecId as u32)),
        opcode => READ.iter().any(|&op| op as u32 == opcode),
    };
    let kept: Vec<_> =
        [&module.words()[..HEADER_WORDS]].into_iter().chain(module.instructions().filter(is_read)).collect();
    crate::panic::catch(|| Parsed::from_words(&kept.concat())).unwrap_or_else(|panic| Err(panic.message))
}

/// Hexadecimal gives the bits themselves. The error describes the type.
fn bits_of(value: &str, ty: &Instruction) -> Result<u64, String> {
    let (width, is_signed) = (ty.literal(0).unwrap_or(0).clamp(1, 64), ty.literal(1) == Some(1));
    let mask = u64::MAX >> (64 - width);
    let raw =
        value.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()).filter(|&bits| bits <= mask);
    match ty.class.opcode {
        Op::TypeBool => match value {
            "true" | "1" => Ok(1),
            "false" | "0" => Ok(0),
            _ => Err("`true` or `false`".to_owned()),
        },
        Op::TypeFloat => {
            let scalar = [Scalar::F16, Scalar::F32].into_iter().find(|it| it.bits() == width).unwrap_or(Scalar::F64);
            let parsed = value.parse().ok().map(|number| scalar.float_bits(number));
            let parsed = parsed.filter(|&bits| !scalar.float_value(bits).is_infinite() || value.contains("inf"));
            raw.or(parsed).ok_or_else(|| format!("a {width}-bit float"))
        }
        _ => {
            let least = if is_signed { -(1i128 << (width - 1)) } else { 0 };
            let range = least..=least + i128::from(mask);
            let parsed = value.parse::<i128>().ok().filter(|number| range.contains(number));
            raw.or(parsed.map(|number| number as u64 & mask))
                .ok_or_else(|| format!("an integer from {} to {}", range.start(), range.end()))
        }
    }
}
