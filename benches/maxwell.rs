//! Maxwell code to SPIR-V beside another recompiler's figures, in callgrind instructions and emitted words; and what a
//! cache saves.
//!
//! `cargo bench --bench maxwell -- CASES CSV` needs valgrind. Each line of CSV, after its heading, has a folder of CASES,
//! a stage, and the other's guest instructions, instructions, allocations and words.

use shadewright::suite::input::machine_code::{MachineCode, Options, read_runtime};
use shadewright::{Bindings, Emitter, Profile, RuntimeInfo, Shader, front::maxwell};
use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};

const UNDER_CALLGRIND: &str = "--under-callgrind";

/// All that is counted: translation, verifying, passes, emission and release.
#[inline(never)]
fn counted(binary: &maxwell::Binary, state: &RuntimeInfo, emitter: &mut Emitter) -> Option<usize> {
    let profile = Profile::default();
    let shader = Shader::new(maxwell::translate(binary, &profile).ok()?.program, &profile).ok()?;
    Some(shader.emit_in_place(state, &mut Bindings::default(), emitter).ok()?.words.len())
}

#[inline(never)]
fn translated(binary: &maxwell::Binary) -> Option<Shader> {
    let profile = Profile::default();
    Shader::new(maxwell::translate(binary, &profile).ok()?.program, &profile).ok()
}

#[inline(never)]
fn loaded(entry: &[u8]) -> Option<maxwell::Prepared> {
    maxwell::Prepared::load(entry, &Profile::default()).ok()
}

#[inline(never)]
fn fits(prepared: &maxwell::Prepared, binary: &maxwell::Binary) -> bool {
    prepared.fits(binary)
}

/// The size of the program's cache entry, which must give the same module as a translation.
fn entry_size(binary: &maxwell::Binary, state: &RuntimeInfo) -> Option<usize> {
    let entry = maxwell::Prepared::new(binary, &Profile::default()).ok()?.save();
    let emit = |shader: Shader| shader.emit(state, &mut Bindings::default(), &mut Emitter::default()).ok();
    let prepared = loaded(&entry).filter(|prepared| fits(prepared, binary))?;
    (emit(prepared.shader)? == emit(translated(binary)?)?).then_some(entry.len())
}

/// Runs this program under callgrind, and gives the instructions within one of its functions.
fn count(function: &str, arguments: &[String]) -> Result<(String, u64), Box<dyn Error>> {
    let profile = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("maxwell-{function}.callgrind"));
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["-q", "--tool=callgrind", &format!("--toggle-collect=maxwell::{function}")]);
    valgrind.arg(format!("--callgrind-out-file={}", profile.display())).arg(std::env::current_exe()?);
    let output = valgrind.args(arguments).arg(UNDER_CALLGRIND).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err("the run under callgrind failed".into());
    }
    let text = std::fs::read_to_string(&profile)?;
    let total = text.lines().find_map(|line| line.strip_prefix("totals: ")).ok_or("there are no totals")?;
    Ok((String::from_utf8(output.stdout)?, total.parse()?))
}

fn run(cases: &Path, table: &Path) -> Result<(), Box<dyn Error>> {
    let (mut emitter, mut shaders, mut words, mut theirs) = (Emitter::default(), 0, 0, [0u64; 2]);
    let mut entry_bytes = 0;
    for line in std::fs::read_to_string(table)?.lines().skip(1) {
        let [case, stage, _, instructions, _, output] = line.split(',').collect::<Vec<_>>()[..] else {
            return Err(format!("`{line}` does not have six fields").into());
        };
        let (code, runtime) =
            (cases.join(case).join(stage).with_extension("dksh"), cases.join(case).join("runtime.toml"));
        let mut options = Options::default();
        let (state, handles) = read_runtime(&runtime)?;
        options.handles = handles;
        let binary = MachineCode::read(&code, &options)?.binary;
        words += counted(&binary, &state, &mut emitter).ok_or_else(|| format!("{} is refused", code.display()))?;
        entry_bytes += entry_size(&binary, &state).ok_or_else(|| format!("{} loads otherwise", code.display()))?;
        theirs = [theirs[0] + instructions.parse::<u64>()?, theirs[1] + output.parse::<u64>()?];
        shaders += 1;
    }
    println!("{shaders} shaders\nwords: {words}; theirs: {}\ntheir instructions: {}", theirs[1], theirs[0]);
    println!("bytes of cache entries: {entry_bytes}");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match &arguments[..] {
        [cases, table, flag] if flag == UNDER_CALLGRIND => run(cases.as_ref(), table.as_ref()),
        [_, _] => {
            let (sizes, total) = count("counted", &arguments)?;
            println!("{sizes}our instructions: {total}");
            for (function, work) in
                [("translated", "translate and prepare"), ("loaded", "load"), ("fits", "see that an entry fits")]
            {
                println!("to {work}: {}", count(function, &arguments)?.1);
            }
            println!("callgrind's profiles are in {}", env!("CARGO_TARGET_TMPDIR"));
            Ok(())
        }
        _ => Err("name the folder of cases, and the table of the other recompiler's figures".into()),
    }
}
