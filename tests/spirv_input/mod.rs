//! The SPIR-V front end. The `.spvasm` files hold snippets, as snippet.rs describes.

mod emitted;
mod grammar;
mod limits;
mod snippet;

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use shadewright::front::spirv::{ErrorKind, Options, translate, words_from_bytes};
use shadewright::ir::{Program, VariableKind};
use shadewright::suite::language::ir::interpreter::interpret;
use shadewright::{Profile, RuntimeInfo};
use shadewright_spirv::machine::{BufferInput, Inputs, Words};
use snippet::{INVOCATIONS, Probe, Snippet, after};
use spirv_tools::val::{self, Validator};

const FUNCTIONS: &str = include_str!("functions.spvasm");
const VALUES: &str = include_str!("values.spvasm");
const CONTROL: &str = include_str!("control.spvasm");
const MEMORY: &str = include_str!("memory.spvasm");
const SUBGROUPS: &str = include_str!("subgroups.spvasm");
const INTERFACE: &str = include_str!("interface.spvasm");
const IMAGES: &str = include_str!("images.spvasm");

/// Runs a program, and compares what it stores with the probes. Other buffers hold the words 0, 1, 2 and so on.
fn check_probes(program: &Program, probes: &[Probe]) -> Result<(), String> {
    let mut inputs = Inputs::default();
    for (var, variable) in program.variables.iter() {
        if let VariableKind::Uniform(_) | VariableKind::Storage(_) = variable.kind {
            let name = program.variables.label(var);
            let words =
                if name == "results" { Words(vec![!0; probes.len() * INVOCATIONS * 2]) } else { (0..64).collect() };
            inputs.buffers.push(BufferInput { stage: program.stage, name, element: 0, address: None, words });
        }
    }
    let outcome = interpret(std::slice::from_ref(program), &Profile::default(), &RuntimeInfo::default(), &inputs);
    let resources = outcome.map_err(|stop| stop.to_string())?.resources;
    let results = &resources.buffers[resources.find_buffers(program.stage, "results").start];
    for (slot, probe) in probes.iter().enumerate() {
        for (lane, &expected) in probe.expected.iter().cycle().take(INVOCATIONS).enumerate() {
            let cell = results.load((slot * INVOCATIONS + lane) as u64 * 8, probe.scalar.bits()).unwrap();
            let [value, target] = [cell.bits(), expected].map(|bits| probe.scalar.float_value(bits));
            let epsilon = probe.scalar.float_value(probe.scalar.float_bits(1.0) + 1) - 1.0;
            let is_near = !probe.is_exact && (value - target).abs() <= 4.0 * epsilon * target.abs();
            if !cell.is_specified() || cell.bits() != expected && !is_near {
                return Err(format!("invocation {lane} has {cell}, not {expected:#x}, for {}", probe.line));
            }
        }
    }
    Ok(())
}

fn check(snippet: &Snippet, options: &Options) -> Result<(), String> {
    let translation = translate(&snippet.words, options);
    if let Some(expected) = after(&snippet.text, "; error: ").next() {
        let error = translation.err().ok_or("it was translated")?;
        let is_placed = error.offset().is_some() || matches!(error.kind(), ErrorKind::Program(_));
        return if error.to_string().contains(expected) && is_placed { Ok(()) } else { Err(error.to_string()) };
    }
    let validator = val::create(Some(spirv_tools::TargetEnv::Universal_1_5));
    // As DXC's output before legalisation does, a snippet may pass any pointer to a function.
    let rules = val::ValidatorOptions { before_legalization: true, ..Default::default() };
    validator.validate(&snippet.words, Some(rules)).map_err(|error| format!("the snippet is invalid: {error}"))?;
    let program = translation.map_err(|error| error.to_string())?;
    let text = program.to_string();
    let missing = after(&snippet.text, "; ir: ").find(|wanted| !text.contains(wanted));
    if let Some(line) = missing.or(after(&snippet.text, "; not: ").find(|unwanted| text.contains(unwanted))) {
        return Err(format!("`{line}` does not hold in\n{text}"));
    }
    if snippet.probes.is_empty() {
        return missing_expectations(snippet);
    }
    check_probes(&program, &snippet.probes)
}

fn missing_expectations(snippet: &Snippet) -> Result<(), String> {
    after(&snippet.text, "; ir: ").next().map(drop).ok_or_else(|| "nothing is expected".to_owned())
}

fn check_file(file: &str) {
    let failure =
        |snippet: &Snippet| check(snippet, &Options::default()).err().map(|why| format!("{}: {why}", snippet.name));
    let failures: Vec<String> = Snippet::all_in(file).iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn composed_functions() {
    check_file(FUNCTIONS);
}

#[test]
fn composites_and_constants() {
    check_file(VALUES);
}

#[test]
fn control_flow_and_calls() {
    check_file(CONTROL);
}

#[test]
fn memory() {
    check_file(MEMORY);
}

#[test]
fn subgroups() {
    check_file(SUBGROUPS);
}

#[test]
fn interface() {
    check_file(INTERFACE);
}

#[test]
fn images() {
    check_file(IMAGES);
}

#[test]
fn refusals() {
    check_file(include_str!("refusals.spvasm"));
}

#[test]
fn a_wrong_value_fails_its_snippet() {
    let snippet = Snippet::new("wrong", "%sum = OpIAdd %u32 %lane %u32(1) ; = 1 | 2 | 3 | 4 | 5 | 6 | 7 | 9");
    assert!(check(&snippet, &Options::default()).unwrap_err().starts_with("invocation 7 has 0x8"));
}

#[test]
fn specialisation_reaches_operations_lengths_and_the_workgroup_size() {
    let text = "OpDecorate %n SpecId 4\nOpDecorate %on SpecId 5\nOpDecorate %kept SpecId 6
        %n = OpSpecConstant %u32 1\n%on = OpSpecConstantFalse %bool\n%kept = OpSpecConstant %u32 30
        %twice = OpSpecConstantOp %u32 IMul %n %u32(2)
        OpExecutionModeId %main LocalSizeId %twice %u32(1) %u32(1)
        %array = OpTypeArray %u32 %twice\n%local = OpVariable %Function(array) Function
        %place = OpAccessChain %Function(u32) %local %lane\nOpStore %place %n
        %chosen = OpSelect %u32 %on %twice %kept ; = 8
        %default = OpCopyObject %u32 %kept ; = 30\n; ir: workgroup_size=8\n; ir: local i32[8]";
    let mut options = Options::default();
    options.specialisation.extend([(4, 4), (5, 1), (9, 9)]);
    check(&Snippet::new("specialised", text), &options).unwrap();
}

#[test]
fn one_of_several_entry_points_is_chosen_by_name() {
    let text = "OpExecutionMode %other LocalSize 3 1 1\nOpExecutionMode %main LocalSize 5 1 1
        %other = OpFunction %void None %fn\n%start = OpLabel\nOpReturn\nOpFunctionEnd";
    let mut words = Snippet::new("two", text).words;
    let mode = words.iter().position(|&word| word == 6 << 16 | spirv::Op::ExecutionMode as u32).unwrap();
    let entry =
        [4 << 16 | spirv::Op::EntryPoint as u32, spirv::ExecutionModel::GLCompute as u32, words[mode + 1], b'b'.into()];
    words.splice(mode..mode, entry);
    let size = |name: Option<&str>| {
        let mut options = Options::default();
        options.entry_point = name.map(str::to_owned);
        translate(&words, &options)
            .map(|program| program.modes.workgroup_size[0])
            .map_err(|error| error.kind().to_string())
    };
    assert_eq!((size(Some("main")), size(Some("b"))), (Ok(5), Ok(3)));
    assert_eq!(size(None).unwrap_err(), r#"no entry point was chosen; the module has ["main", "b"]"#);
    assert!(size(Some("c")).unwrap_err().starts_with(r#"there is no entry point "c""#));
}

#[test]
fn bytes_come_in_either_order() {
    let words = Snippet::new("empty", "").words;
    let little: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let big: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    assert_eq!([words_from_bytes(&little).unwrap(), words_from_bytes(&big).unwrap()], [words.clone(), words.clone()]);
    assert_eq!(words_from_bytes(&little[..little.len() - 1]).unwrap_err().offset(), Some(words.len() - 1));
    assert_eq!(words_from_bytes(b"#version 450").unwrap_err().offset(), Some(0));
    assert_eq!(words_from_bytes(b"").unwrap_err().offset(), Some(0));
}

#[test]
fn every_truncation_is_an_error_with_a_place() {
    let words = &Snippet::all_in(CONTROL)[0].words;
    for length in 0..words.len() {
        assert!(translate(&words[..length], &Options::default()).unwrap_err().offset().is_some(), "{length}");
    }
}

#[test]
fn corrupt_modules_are_translated_or_refused() {
    let snippets =
        [FUNCTIONS, VALUES, CONTROL, MEMORY, SUBGROUPS, INTERFACE, IMAGES].map(Snippet::all_in).into_iter().flatten();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut translated, mut refused) = (0, 0);
    for snippet in snippets {
        for _ in 0..300 {
            let mut words = snippet.words.clone();
            for _ in 0..rng.random_range(1..=3) {
                let [target, source] = [(); 2].map(|()| rng.random_range(0..words.len()));
                words[target] = match rng.random_range(0..6) {
                    0 => words[source],
                    1 => words[target].wrapping_add(rng.random_range(0..7)).wrapping_sub(3),
                    2 => words[target] ^ 1 << rng.random_range(0..32),
                    3 => [0, 1, 0x7fff_ffff, u32::MAX][source % 4],
                    _ => rng.random_range(0..=snippet.words[3]),
                };
            }
            *if translate(&words, &Options::default()).is_ok() { &mut translated } else { &mut refused } += 1;
        }
    }
    assert!(translated > 100 && refused > translated, "{translated} translated, {refused} refused");
}
