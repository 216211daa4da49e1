//! The arguments that choose generated cases.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use shadewright::ir::Stage;
use shadewright::suite::campaign::{Cases, Seeds};
use shadewright::suite::case::parse_profile;
use shadewright::suite::files::read_text;
use shadewright::suite::language::ir::generator::Omission;
use shadewright::suite::subject::Lineup;
use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(clap::Args)]
pub struct CaseArguments {
    /// The same seed gives the same cases [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Mutate and splice the modules in this folder, in place of generating cases. It can be given several times
    #[arg(long, value_name = "DIR", conflicts_with_all = ["without", "maxwell", "spirv", "tgsi", "arb"])]
    seeds: Vec<PathBuf>,
    /// Only pipelines that have this stage
    #[arg(long, value_name = "S", value_parser = stage_parser())]
    stage: Option<Stage>,
    /// Only this host, as TOML [default: a new one for each case]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Keep these stages, kinds of statement and features of the host out of the cases
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = omission_parser())]
    without: Vec<Omission>,
    /// How many cases in a hundred are Maxwell code [default: 5, or 0 for a subject]
    #[arg(long, value_name = "PERCENT", conflicts_with = "without", value_parser = clap::value_parser!(u8).range(..=100))]
    maxwell: Option<u8>,
    /// How many in a hundred of the rest are SPIR-V as other compilers write it [default: 10, or 40 for a subject or device]
    #[arg(long, value_name = "PERCENT", conflicts_with = "without", value_parser = clap::value_parser!(u8).range(..=100))]
    spirv: Option<u8>,
    /// How many in a hundred of those that are neither are TGSI [default: 4, or 0 for a subject or device]
    #[arg(long, value_name = "PERCENT", conflicts_with = "without", value_parser = clap::value_parser!(u8).range(..=100))]
    tgsi: Option<u8>,
    /// How many in a hundred of what is then left are ARB programs [default: 2, or 0 for a subject or device]
    #[arg(long, value_name = "PERCENT", conflicts_with = "without", value_parser = clap::value_parser!(u8).range(..=100))]
    arb: Option<u8>,
}

fn omission_parser() -> impl TypedValueParser<Value = Omission> {
    PossibleValuesParser::new(Omission::all().map(Omission::name))
        .try_map(|given| Omission::all().find(|omission| omission.name() == given).ok_or("no such name"))
}

/// Takes the names of files, such as `vert`, and also the stages' full names.
fn stage_parser() -> impl TypedValueParser<Value = Stage> {
    const FULL_NAMES: [&str; 6] = ["vertex", "tess-control", "tess-eval", "geometry", "fragment", "compute"];
    let names = || Stage::ALL.iter().zip(FULL_NAMES);
    let values = names().map(|(stage, full)| clap::builder::PossibleValue::new(stage.name()).alias(full));
    PossibleValuesParser::new(values).try_map(move |given| {
        let found = names().find(|(stage, full)| stage.name() == given || *full == given);
        found.map(|(&stage, _)| stage).ok_or("no such stage")
    })
}

impl CaseArguments {
    pub fn has_seed(&self) -> bool {
        self.seed.is_some()
    }

    fn set_shares(&self, cases: &mut Cases) -> Result<(), &'static str> {
        let is_wanted = |share: Option<u8>| share.is_some_and(|percent| percent > 0);
        if (is_wanted(self.tgsi) || is_wanted(self.arb)) && !cases.devices.is_empty() {
            return Err(
                "TGSI and ARB programs are not made to fit a device, so --tgsi and --arb cannot go with --device",
            );
        }
        if is_wanted(self.arb) && self.stage.is_some_and(|stage| !matches!(stage, Stage::Vertex | Stage::Fragment)) {
            return Err("ARB programs are only for the vertex and fragment stages");
        }
        // A language that is to have every case leaves none to the defaults of those before it.
        let none_before = |shares: &[Option<u8>]| shares.contains(&Some(100)).then_some(0);
        let rest = none_before(&[self.tgsi, self.arb]);
        cases.set_shares(self.maxwell.or(rest), self.spirv.or(rest));
        // Two shares of 0 ask for the IR alone.
        let only_ir = (self.maxwell == Some(0) && self.spirv == Some(0)).then_some(0);
        cases.set_text_shares(self.tgsi.or(none_before(&[self.arb])).or(only_ir), self.arb.or(only_ir));
        Ok(())
    }

    /// Those that suit the lineup's subject and devices. No seed is read from the folder `output`.
    pub fn cases(&self, lineup: &Lineup, output: &Path) -> Result<Cases, Box<dyn Error>> {
        // 32 bits are short enough to type, and exact in any reader of JSON.
        let seed = self.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32);
        let mut cases = Cases { seed, ..Cases::default() };
        cases.options.stage = self.stage;
        cases.options.profile = self.profile.as_ref().map(|path| read_text(path, parse_profile)).transpose()?;
        cases.options.without = self.without.iter().copied().collect();
        let wanted = self.stage.as_ref().map_or(Stage::ALL, std::slice::from_ref);
        if !wanted.iter().any(|&stage| cases.options.without.allows_stage(stage)) {
            return Err("--without leaves no stage to test".into());
        }
        if self.maxwell.is_some_and(|percent| percent > 0) && lineup.devices().next().is_some() {
            return Err("Maxwell code is not made to fit a device, so --maxwell cannot go with --device".into());
        }
        cases.fit(lineup);
        self.set_shares(&mut cases)?;
        cases.omit_for(lineup);
        if !self.seeds.is_empty() {
            cases.seeds = Some(Arc::new(Seeds::read(&self.seeds, self.stage, output)?));
        }
        Ok(cases)
    }
}
