//! What to take from SPIR-V modules, as a user names it: entry points, and the values of specialisation constants.

use rspirv::dr::{Instruction, Module, Operand};
use shadewright_recompiler::front::spirv::{Options, stage_of, translate};
use shadewright_recompiler::ir::{Program, Scalar};
use spirv::{Decoration, Op};
use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

/// A choice for all the modules of a pipeline. Each part of it must apply to at least one.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// A module gives a stage for each entry point that has one of these names. Without any, it must have just one.
    pub entry_points: Vec<String>,
    pub specialisations: Vec<Specialisation>,
}

/// `CONSTANT=VALUE`, where the constant is a `SpecId` or a name, and the value is read as the constant's type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Specialisation {
    constant: String,
    value: String,
}

impl FromStr for Specialisation {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (constant, value) = text.split_once('=').ok_or("it must be ID=VALUE or NAME=VALUE")?;
        Ok(Self { constant: constant.trim().to_owned(), value: value.trim().to_owned() })
    }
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
        let Selection { entry_points, specialisations } = self.selection;
        let one = |options: &Options| translate(words, options).map_err(|error| error.to_string());
        let mut options = Options { entry_point: entry_points.first().cloned(), ..Options::default() };
        if entry_points.is_empty() && specialisations.is_empty() {
            return Ok(vec![one(&options)?]);
        }
        // Our own front end has the better message for a module that neither can read.
        let module = declarations(words).map_err(|error| one(&options).err().unwrap_or(error))?;
        options.specialisation = self.specialise(&module)?;
        let mut programs = Vec::new();
        for entry in &module.entry_points {
            let [Operand::ExecutionModel(model), _, Operand::LiteralString(name), ..] = &entry.operands[..] else {
                continue;
            };
            self.entry_points.insert(name.clone());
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

    fn specialise(&mut self, module: &Module) -> Result<BTreeMap<u32, u64>, String> {
        let definitions: BTreeMap<_, _> = module.types_global_values.iter().map(|it| (it.result_id, it)).collect();
        let names = module.debug_names.iter().filter_map(|name| match &name.operands[..] {
            [Operand::IdRef(id), Operand::LiteralString(name)] => Some((*id, name)),
            _ => None,
        });
        let (names, mut values): (BTreeMap<_, _>, _) = (names.collect(), BTreeMap::new());
        for annotation in &module.annotations {
            let [Operand::IdRef(id), Operand::Decoration(Decoration::SpecId), Operand::LiteralBit32(spec_id)] =
                annotation.operands[..]
            else {
                continue;
            };
            let spellings: Vec<_> =
                [spec_id.to_string()].into_iter().chain(names.get(&id).map(|&name| name.clone())).collect();
            let ty = definitions.get(&Some(id)).and_then(|constant| definitions.get(&constant.result_type));
            let chosen = self.selection.specialisations.iter().rfind(|chosen| spellings.contains(&chosen.constant));
            if let Some((Specialisation { constant, value }, ty)) = chosen.zip(ty) {
                let bits =
                    bits_of(value, ty).map_err(|kind| format!("constant {constant} takes {kind}, not `{value}`"))?;
                values.insert(spec_id, bits);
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
        let mut constants = self.selection.specialisations.iter().map(|chosen| &chosen.constant);
        constants.try_for_each(|name| check("specialisation constant", name, &self.constants))
    }
}

/// Only the instructions that a selection reads, since `rspirv` refuses some modules that the front end takes.
fn declarations(words: &[u32]) -> Result<Module, String> {
    const HEADER_WORDS: usize = 5;
    const READ: [Op; 9] = [
        Op::EntryPoint,
        Op::Name,
        Op::Decorate,
        Op::TypeBool,
        Op::TypeInt,
        Op::TypeFloat,
        Op::SpecConstant,
        Op::SpecConstantTrue,
        Op::SpecConstantFalse,
    ];
    let (header, mut rest) = words.split_at(HEADER_WORDS.min(words.len()));
    let mut kept = header.to_vec();
    while let Some((instruction, after)) =
        rest.first().and_then(|&first| rest.split_at_checked((first as usize >> 16).max(1)))
    {
        if READ.iter().any(|&op| op as u32 == instruction[0] & 0xffff) {
            kept.extend(instruction);
        }
        rest = after;
    }
    let loaded = crate::panic::catch(|| rspirv::dr::load_words(&kept).map_err(|error| error.to_string()));
    loaded.unwrap_or_else(|panic| Err(panic.message))
}

/// Hexadecimal gives the bits themselves. The error describes the type.
fn bits_of(value: &str, ty: &Instruction) -> Result<u64, String> {
    let number = |position| match ty.operands.get(position) {
        Some(&Operand::LiteralBit32(number)) => number,
        _ => 0,
    };
    let (width, is_signed) = (number(0).clamp(1, 64), number(1) == 1);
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
