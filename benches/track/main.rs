//! The work of `ci/bench`, which describes it: compares two source trees, keeps the history, and plots it.

mod gate;
mod history;
mod measure;
mod plot;

use history::History;
use measure::Tree;
use std::path::Path;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Says whether there is no regression.
fn compare(base: &Tree, work: &Tree, with_timings: bool, history_path: &Path, latest_path: &Path) -> Result<bool> {
    // Read first, so that a bad file is not found only after the measuring.
    let mut history = History::read(history_path)?;
    let (before, mut after) = (base.counts()?, work.counts()?);
    let mut rows = gate::compare_counts(&before, &after);
    if with_timings {
        rows.extend(gate::compare_times(|filter| base.times(filter), |filter| work.times(filter), &mut after)?);
    }
    println!("{}", gate::table(&rows));
    history.record(history::current_commit()?, &after);
    history.write(history_path, latest_path)?;
    Ok(rows.iter().all(|row| !row.has_regressed))
}

fn run(arguments: &[&str]) -> Result<bool> {
    match *arguments {
        ["compare", base, scratch, history, measures, ref cargo_arguments @ ..] => {
            let scratch = Path::new(scratch);
            let base = Tree::new(base.as_ref(), &scratch.join("base"), cargo_arguments);
            let work = Tree::new(".".as_ref(), &scratch.join("work"), cargo_arguments);
            compare(&base, &work, measures == "all", history.as_ref(), &scratch.join("latest.json"))
        }
        ["plot", history, picture] => {
            std::fs::write(picture, plot::svg(&History::read(history.as_ref())?)?)?;
            println!("{picture}");
            Ok(true)
        }
        _ => Err("run this through ci/bench".into()),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("ci/bench: {error}");
            ExitCode::from(2)
        }
    }
}
