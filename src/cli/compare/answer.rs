//! The answer for one pair, from all its sets of inputs.

use super::pairs::Pair;
use crate::cli::Status;
use shadewright::suite::files::FileError;
use shadewright::suite::input::{
    ModuleInput, ModuleOptions, Selection, Unreadable, inputs_text, parse_valid, read_modules,
};
use shadewright_spirv::equivalence::{Equivalence, Evidence, explained_equivalence};
use shadewright_spirv::inputs::MAX_WORK;
use shadewright_spirv::machine::{Counts, Holder, Inputs, Mismatch, Reason, Site, State};
use shadewright_spirv::module::Parsed;
use shadewright_spirv::names::{Named, Names};
use shadewright_spirv::pipeline::Pipeline;

pub enum Answer {
    Equal(Tally),
    Different(Box<Difference>),
    Unknown(String),
}

impl Answer {
    pub fn status(&self) -> Status {
        match self {
            Self::Equal(_) => Status::Clean,
            Self::Different(_) => Status::Findings,
            Self::Unknown(_) => Status::Undecided,
        }
    }
}

#[derive(Default)]
pub struct Tally {
    pub written: Counts,
    /// The sets of inputs on which both agree.
    pub sets: u64,
    pub undecided_sets: u64,
}

#[derive(serde::Serialize)]
pub struct Difference {
    pub place: String,
    /// The member or variable, if a value differs.
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    pub allowed: String,
    pub actual: String,
    /// As a file for `--inputs`.
    pub inputs: String,
}

/// One answer, or one for each entry point if the reference has several and none is chosen.
pub fn of_pair(pair: &Pair, options: &ModuleOptions) -> Result<Vec<(Option<String>, Answer)>, FileError> {
    let reference = read_modules(&pair.a, options)?;
    // The candidate may have dropped a constant or renamed an entry point, so the reference's choices are not its own.
    let unchosen = ModuleOptions { inputs: None, selection: Selection::default() };
    let candidates = pair.b.iter().map(|path| read_modules(std::slice::from_ref(path), &unchosen));
    let candidates = candidates.collect::<Result<Vec<_>, _>>()?;
    let (ours, theirs) = (parse(std::slice::from_ref(&reference))?, parse(&candidates)?);
    let mut answers = Vec::new();
    for (entry, input) in reference.each_entry_point() {
        let answer = match (&ours, &theirs) {
            (Ok(ours), Ok(theirs)) => {
                let sets = input.input_sets()?.into_iter().chain(input.further_sets(ours, theirs)?);
                of_modules(pair, ours, theirs, sets)?
            }
            (Err(reason), _) | (_, Err(reason)) => Answer::Unknown(reason.clone()),
        };
        answers.push((entry.map(str::to_owned), answer));
    }
    Ok(answers)
}

/// An invalid module is bad input. The inner error says which valid one is too new to be read.
fn parse(inputs: &[ModuleInput]) -> Result<Result<Vec<Parsed>, String>, FileError> {
    let mut all = Vec::new();
    for (path, words) in inputs.iter().flat_map(|input| input.paths.iter().zip(&input.modules)) {
        all.push(match parse_valid(words) {
            Ok(parsed) => Ok(parsed),
            Err(Unreadable::TooNew(why)) => Err(format!("{} has what this version cannot read: {why}", path.display())),
            Err(error) => return Err(FileError::new(path, error)),
        });
    }
    Ok(all.into_iter().collect())
}

fn of_modules(
    pair: &Pair,
    ours: &[Parsed],
    theirs: &[Parsed],
    sets: impl Iterator<Item = Inputs>,
) -> Result<Answer, FileError> {
    let (mut tally, mut first_doubt) = (Tally::default(), None);
    let mut work = 0;
    for inputs in sets {
        let inputs = &inputs;
        let reference = match Pipeline::new(ours, inputs) {
            Ok(reference) => reference,
            Err(stop) => return Ok(Answer::Unknown(stop.detail)),
        };
        let candidate =
            reference.with_modules(theirs, inputs).map_err(|stop| FileError::new(&pair.b[0], stop.detail))?;
        if theirs.len() > reference.stages.len() {
            return Err(FileError::new(&pair.a[0], "the reference has fewer stages than what is compared with it"));
        }
        let difference = match explained_equivalence(&reference, &candidate, inputs) {
            (Equivalence::Same { comparison, .. }, _) => {
                tally.written += comparison.written;
                tally.sets += 1;
                work += comparison.work;
                if work > MAX_WORK { break } else { continue }
            }
            (Equivalence::Unknown(stop), _) => {
                // Other inputs would only take as long to show the same.
                let is_hopeless = match stop.reason {
                    Reason::Unsupported | Reason::Malformed => tally.sets == 0,
                    // Other specialisation constants may let it end, though.
                    reason => reason == Reason::OutOfFuel && tally.sets + tally.undecided_sets > 0,
                };
                first_doubt.get_or_insert(stop);
                tally.undecided_sets += 1;
                if is_hopeless { break } else { continue }
            }
            (Equivalence::Differs(mismatch), evidence) => of_mismatch(mismatch, evidence, &reference, inputs),
            (Equivalence::Stops(stop), _) => Difference {
                place: "B does not run to its end".to_owned(),
                name: None,
                type_name: None,
                allowed: "only a run that is defined and ends".to_owned(),
                actual: stop.to_string(),
                inputs: inputs_text(inputs),
            },
        };
        return Ok(Answer::Different(Box::new(difference)));
    }
    Ok(match first_doubt.filter(|_| tally.sets == 0) {
        Some(stop) if matches!(stop.reason, Reason::Undefined(_)) => {
            Answer::Unknown(format!("A's behaviour is undefined: {stop}"))
        }
        Some(stop) => Answer::Unknown(stop.to_string()),
        None => Answer::Equal(tally),
    })
}

fn of_mismatch(
    mismatch: Mismatch,
    evidence: Option<Evidence>,
    reference: &Pipeline<'_>,
    inputs: &Inputs,
) -> Difference {
    let mut difference = Difference {
        place: format!("{} {}", mismatch.stage, mismatch.place),
        name: None,
        type_name: None,
        allowed: mismatch.expected.clone(),
        actual: mismatch.actual.clone(),
        inputs: inputs_text(inputs),
    };
    if let Some((site, Named { name, number })) = evidence.and_then(|it| name_of(&it, &mismatch, reference, inputs)) {
        difference.allowed = number.show(site.expected);
        difference.actual = match site.actual.state() {
            State::Poison => "an undefined result or a NaN".to_owned(),
            State::Undefined => "an undefined value, or nothing".to_owned(),
            _ => number.show(site.actual.likeliest()),
        };
        (difference.name, difference.type_name) = (Some(name), Some(number.to_string()));
    }
    difference
}

/// Buffers are compared in words, so the site comes back as the scalar that has the name.
fn name_of(
    evidence: &Evidence,
    mismatch: &Mismatch,
    reference: &Pipeline<'_>,
    inputs: &Inputs,
) -> Option<(Site, Named)> {
    let (site, runs) = (evidence.site, [&evidence.allowed, &evidence.actual]);
    let (names, resources) = (Names::new(reference, inputs), &evidence.allowed.resources);
    let (site, named) = match site.holder {
        Holder::Output(port) => (site, names.output(mismatch.stage, port)?),
        Holder::Capture => return None,
        Holder::Image { index } => {
            let key = &resources.image_keys[index];
            (site, Named { name: names.resource(key), number: names.texel(key)? })
        }
        Holder::Buffer { index, byte } => {
            let differing_byte = (site.expected.bits() ^ site.actual.bits()).trailing_zeros() / 8;
            let are_known = site.expected.is_known() && site.actual.is_known();
            let within = if are_known { differing_byte.into() } else { 0 };
            let (named, start) = names.buffer_byte(&resources.buffer_keys[index], byte + within)?;
            let width = named.number.scalar.bits();
            let [expected, actual] = runs.map(|run| run.resources.buffers[index].load(start, width));
            (Site { width, expected: expected?, actual: actual?, ..site }, named)
        }
    };
    Some((site, named))
}
