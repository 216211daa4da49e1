//! The arguments that name a subject and devices.

use shadewright::suite::report::TrustedCommands;
use shadewright::suite::subject::worker::{self, Isolation};
use shadewright::suite::subject::{FlagList, Flags, Lineup, SetupError, Subject, rehearsal};
use std::error::Error;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(20);
const MEMORY_LIMIT: u32 = 2048;

#[derive(Clone, Default, clap::Parser)]
pub struct LineupArguments {
    /// Test a tool that takes SPIR-V: spirv-opt, spirv-opt:PASS,... (or :-O, :-Os), shadewright, naga, or cmd:'TOOL {in} -o {out}'.
    /// Without {in} it reads standard input. Unless it writes SPIR-V to {out}, only crashes, hangs and rejections are found
    #[arg(long, value_name = "S")]
    subject: Option<Subject>,
    /// Each case draws the command's {flags} from this list, such as "--ccp --loop-unroll '--msl-version 20100'"
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, requires = "subject", value_parser = flags_to_draw)]
    flags: Option<FlagList>,
    /// The command's {flags} are exactly these, as in a finding's replay command
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, requires = "subject", conflicts_with = "flags")]
    use_flags: Option<FlagList>,
    /// An earlier build of the subject, written as that is. Only what is new is then a finding, and so is a module that
    /// takes three times as long or comes out twice as large
    #[arg(long, value_name = "S", requires = "subject")]
    baseline: Option<Subject>,
    /// An error of the subject that holds this text, with * for any, only means "unsupported". Repeat it for more
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    declines: Vec<String>,
    /// Validate modules with this command, such as a newer spirv-val. It gets each as {in}, or as its last argument
    #[arg(long, value_name = "CMD")]
    validator: Option<String>,
    /// Also run on this Vulkan device (see `devices`). Repeat it for more; a campaign's cases take them in turn
    #[arg(long = "device", value_name = "NAME|INDEX")]
    devices: Vec<String>,
    /// The devices only make each case's pipeline. Nothing runs on them, and none of their values are compared
    #[arg(long, requires = "devices")]
    compile_only: bool,
    /// A subject that takes longer over a module, or a device over a case, has hung [default: 20s]
    #[arg(long, value_name = "TIME", value_parser = super::duration)]
    timeout: Option<Duration>,
    /// A subject or a driver that holds more mebibytes has run out of memory [default: 2048]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(64..))]
    memory_limit: Option<u32>,
}

fn flags_to_draw(text: &str) -> Result<FlagList, String> {
    let list: FlagList = text.parse().map_err(|error: SetupError| error.to_string())?;
    if list.0.is_empty() { Err("the list has no flag to draw".to_owned()) } else { Ok(list) }
}

impl LineupArguments {
    pub fn lineup(self) -> Result<Lineup, Box<dyn Error>> {
        worker::catch_interrupts()?;
        let (program, memory_bytes) =
            (std::env::current_exe()?, u64::from(self.memory_limit.unwrap_or(MEMORY_LIMIT)) << 20);
        let isolation = Isolation { program, timeout: self.timeout.unwrap_or(TIMEOUT), memory_bytes };
        rehearsal::require(&isolation, self.validator.as_deref())?;
        let subject = match (self.subject, self.use_flags.map(Flags::Fixed).or(self.flags.map(Flags::Drawn))) {
            (Some(subject), Some(flags)) => Some(subject.with_flags(flags)?),
            (subject, _) => subject,
        };
        let mut lineup = Lineup::new(isolation, subject, &self.devices)?;
        if let Some(baseline) = self.baseline {
            lineup.set_baseline(baseline)?;
        }
        lineup.declines = self.declines;
        lineup.compile_only = self.compile_only;
        Ok(lineup)
    }

    /// With the default limits.
    pub fn of_device(device: String) -> Self {
        Self { devices: vec![device], ..Self::default() }
    }

    pub fn names_devices(&self) -> bool {
        !self.devices.is_empty()
    }

    /// Whether the subject has `{flags}`, and nothing says what they are.
    pub fn lacks_flags(&self) -> bool {
        self.subject.as_ref().is_some_and(Subject::takes_flags) && self.flags.is_none() && self.use_flags.is_none()
    }

    pub fn use_no_flags(&mut self) {
        self.use_flags = Some(FlagList::default());
    }

    fn named_flags(&self) -> impl Iterator<Item = &String> {
        self.flags.iter().chain(&self.use_flags).flat_map(|list| &list.0)
    }

    /// Lets `check` replay findings without the subject being named again.
    pub fn trust_commands(&self) {
        let trusted = TrustedCommands::of_user();
        if let Some(subject) = &self.subject {
            trusted.remember(&subject.to_string());
            self.named_flags().for_each(|flag| trusted.remember(&subject.name_with_flag(flag)));
        }
        if let Some(baseline) = &self.baseline {
            trusted.remember(&baseline.to_string());
        }
    }

    /// The command lines that it names.
    pub fn commands(&self) -> Vec<String> {
        let builds = self.subject.iter().chain(&self.baseline).map(Subject::to_string);
        let tools = builds.filter_map(|build| build.strip_prefix("cmd:").map(str::to_owned));
        tools.chain(self.validator.clone()).collect()
    }

    /// The limits, the patterns and the validator that the user gave, as arguments.
    pub fn limit_options(&self) -> Vec<String> {
        let timeout = self.timeout.map(|time| ["--timeout".to_owned(), humantime::format_duration(time).to_string()]);
        let memory = self.memory_limit.map(|limit| ["--memory-limit".to_owned(), limit.to_string()]);
        let declines = self.declines.iter().map(|pattern| ["--declines".to_owned(), pattern.clone()]);
        let validator = self.validator.iter().map(|line| ["--validator".to_owned(), line.clone()]);
        timeout.into_iter().chain(memory).chain(declines).chain(validator).flatten().collect()
    }

    /// A finding's recorded arguments, with those that the user has named in their place.
    pub fn for_finding(&self, recorded: &[String]) -> Result<Self, Box<dyn Error>> {
        let words = ["check"].into_iter().chain(recorded.iter().map(String::as_str));
        let mut recorded = <Self as clap::Parser>::try_parse_from(words)?;
        recorded.use_flags = self.flags_for_finding(&recorded)?;
        recorded.flags = None;
        if let Some(subject) = &mut recorded.subject {
            let line = subject.to_string();
            match &self.subject {
                // A bare `spirv-opt` would choose other passes than those that the finding needs.
                Some(named) if line.starts_with("spirv-opt:") && named.to_string() == "spirv-opt" => {}
                Some(named) => subject.clone_from(named),
                None if TrustedCommands::of_user().allows(&line) => {}
                None => {
                    let quoted = shlex::try_quote(&line)?;
                    let why = "its subject is a command that you have not given to `fuzz` from this folder";
                    return Err(format!("{why}; to run it, add --subject {quoted}").into());
                }
            }
        }
        recorded.baseline = self.baseline_for_finding(&recorded)?;
        if recorded.names_devices() && self.names_devices() {
            if self.compile_only && !recorded.compile_only {
                return Err("it was found by running, so --compile-only cannot show whether it is fixed".into());
            }
            recorded.devices.clone_from(&self.devices);
        }
        // A folder may come from anyone, so its validator only runs if the user names it.
        if let Some(line) = recorded.validator.as_ref().filter(|_| self.validator.is_none()) {
            return Err(format!("another validator judged it; add --validator {}", shlex::try_quote(line)?).into());
        }
        recorded.validator.clone_from(&self.validator);
        recorded.declines.extend_from_slice(&self.declines);
        recorded.timeout = self.timeout.or(recorded.timeout);
        recorded.memory_limit = self.memory_limit.or(recorded.memory_limit);
        Ok(recorded)
    }

    /// A folder's only runs on the terms on which its subject does.
    fn baseline_for_finding(&self, recorded: &Self) -> Result<Option<Subject>, Box<dyn Error>> {
        let Some(subject) = &recorded.subject else { return Ok(None) };
        match (&self.baseline, &recorded.baseline) {
            (Some(named), _) => Ok(Some(named.clone())),
            (None, Some(stored)) if !TrustedCommands::of_user().allows(&stored.to_string()) => {
                let options = shlex::try_join(["--subject", &subject.to_string(), "--baseline", &stored.to_string()])?;
                let why = "its baseline is a command that you have not given to `fuzz` from this folder";
                Err(format!("{why}; to run it, give {options}").into())
            }
            (None, stored) => Ok(stored.clone()),
        }
    }

    /// Flags can make a tool do anything, so a folder's only run if the user has given them too.
    fn flags_for_finding(&self, recorded: &Self) -> Result<Option<FlagList>, Box<dyn Error>> {
        let Some(found_with) = &recorded.subject else { return Ok(None) };
        let subject = self.subject.as_ref().unwrap_or(found_with);
        if !subject.takes_flags() || self.use_flags.is_some() {
            return Ok(self.use_flags.clone());
        }
        let (list, trusted) = (recorded.use_flags.clone().unwrap_or_default(), TrustedCommands::of_user());
        let is_allowed = |flag: &String| {
            self.named_flags().any(|named| named == flag)
                || found_with.takes_flags() && trusted.allows(&found_with.name_with_flag(flag))
        };
        if list.0.iter().all(is_allowed) {
            return Ok(Some(list));
        }
        let options = subject.clone().with_flags(Flags::Fixed(list))?.options();
        let options = shlex::try_join(options.iter().map(String::as_str))?;
        Err(format!("it has flags that you have not given to `fuzz` from this folder; to run it, give {options}")
            .into())
    }
}

/// Whether anything but this recompiler is under test.
pub fn has_subjects(lineup: &Lineup) -> bool {
    lineup.subject().is_some() || lineup.devices().next().is_some()
}
