//! Runs one source tree's own benchmarks, and reads their results.

use crate::Result;
use crate::gate::{Figures, Measure, Times};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Tree {
    source: PathBuf,
    /// Its own, since cargo takes two checkouts of one package for the same.
    target: PathBuf,
    cargo_arguments: Vec<String>,
}

impl Tree {
    pub fn new(source: &Path, target: &Path, cargo_arguments: &[&str]) -> Self {
        let cargo_arguments = cargo_arguments.iter().map(|&argument| argument.to_owned()).collect();
        Self { source: source.to_owned(), target: target.to_owned(), cargo_arguments }
    }

    fn bench(&self, name: &str, arguments: &[&str]) -> Result<String> {
        let output = Command::new("cargo")
            .current_dir(&self.source)
            .env("CARGO_TARGET_DIR", &self.target)
            .env("CRITERION_HOME", self.target.join("criterion"))
            .env("GUNGRAUN_HOME", self.target.join("gungraun"))
            .args(["bench", "--locked", "--quiet", "--bench", name])
            .args(&self.cargo_arguments)
            .arg("--")
            .args(arguments)
            .stderr(Stdio::inherit())
            .output()?;
        if !output.status.success() {
            return Err(format!("the benchmark `{name}` failed in {}", self.source.display()).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }

    /// The figures that are the same in every run.
    pub fn counts(&self) -> Result<Figures> {
        let footprints = self.bench("footprint", &[])?;
        let results = self.target.join("gungraun");
        _ = fs::remove_dir_all(&results);
        self.bench("counts", &[])?;
        let mut figures = Figures::new();
        for (position, line) in footprints.lines().enumerate() {
            let [name, allocations, size] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                return Err(format!("`{line}` is no footprint").into());
            };
            let folder = results.join(format!("shadewright/counts/instructions/count.workload_{position}"));
            figures.insert((name.to_owned(), Measure::Instructions), instructions(&folder)?);
            figures.insert((name.to_owned(), Measure::Allocations), allocations.parse()?);
            figures.insert((name.to_owned(), Measure::Size), size.parse()?);
        }
        Ok(figures)
    }

    /// Of the benchmarks whose names match a regular expression.
    pub fn times(&self, filter: &str) -> Result<Times> {
        let results = self.target.join("criterion");
        _ = fs::remove_dir_all(&results);
        self.bench("timings", &["--noplot", filter])?;
        let mut times = Times::new();
        for group in entries(&results)? {
            for folder in entries(&group)?.into_iter().map(|input| input.join("new")).filter(|new| new.is_dir()) {
                let read = |file| -> Result<Value> { Ok(serde_json::from_slice(&fs::read(folder.join(file))?)?) };
                let (id, sample) = (read("benchmark.json")?, read("sample.json")?);
                let numbers = |key: &str| sample[key].as_array().into_iter().flatten().filter_map(Value::as_f64);
                let each = numbers("times").zip(numbers("iters")).map(|(time, iterations)| time / iterations);
                times.insert(id["full_id"].as_str().ok_or("a benchmark has no name")?.to_owned(), each.collect());
            }
        }
        Ok(times)
    }
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>();
    list().map_err(|error| format!("{}: {error}", folder.display()).into())
}

/// The first event of callgrind's totals is the count of instructions.
fn instructions(folder: &Path) -> Result<f64> {
    let is_profile = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "out");
    let profile = entries(folder)?.into_iter().find(is_profile).ok_or("callgrind left no profile")?;
    let text = fs::read_to_string(&profile)?;
    let totals = text.lines().find_map(|line| line.strip_prefix("totals:")?.split_whitespace().next());
    Ok(totals.ok_or_else(|| format!("{} has no totals", profile.display()))?.parse()?)
}
