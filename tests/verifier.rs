//! The verifier accepts the programs in tests/programs, rejects each way to break them, and never panics.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use shadewright::Optimisation;
use shadewright::ir::text::{parse, parse_verified};
use shadewright::ir::{
    Arena, Block, Flags, Func, Function, Merge, Op, Program, Scalar, Terminator, Type, Value, Var, VariableKind, verify,
};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};

const PROGRAMS: [&str; 5] = [
    include_str!("programs/compute.ir"),
    include_str!("programs/vertex.ir"),
    include_str!("programs/tessellation.ir"),
    include_str!("programs/geometry.ir"),
    include_str!("programs/fragment.ir"),
];

#[test]
fn each_broken_line_is_rejected_there() {
    let (mut tried, mut failures) = (0, Vec::new());
    for text in PROGRAMS {
        parse_verified(text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        for (index, comment) in text.lines().map(str::trim).enumerate() {
            let Some(rest) = comment.strip_prefix("#+").or(comment.strip_prefix("#~")) else { continue };
            let (line, expected) = rest.split_once(" => ").unwrap();
            let mut lines: Vec<_> = text.lines().collect();
            if comment.starts_with("#~") {
                *lines[..index].iter_mut().rfind(|line| !line.trim().starts_with('#')).unwrap() = "";
            }
            lines[index] = line;
            let broken = lines.join("\n");
            match (parse(&broken), parse_verified(&broken)) {
                (Ok(_), Err(error)) if error.line == index + 1 && error.message.contains(expected) => tried += 1,
                (_, result) => failures.push(format!("{comment}\n    gave {:?}", result.err())),
            }
        }
    }
    assert!(failures.is_empty() && tried > 150, "{tried} were rejected, but:\n{}", failures.join("\n"));
}

const SMALL: &str = "stage vert
@a = output f32 location=0
@b = local f32
fn main() {
    %x = call helper(1.0)
    store @a, %x
    switch 1, end, 2: end
end:
    return
}
fn helper(%x: f32) -> f32 {
    %y = fadd %x, 2.0
    return %y
}";

const HELPER: Func = Func(1);

fn first(func: &Function) -> Value {
    func.blocks[Function::ENTRY].body[0]
}

/// Makes the helper's addition take what `operand` gives.
fn add(program: &mut Program, operand: fn(&mut Function) -> Value) {
    let func = &mut program.functions[HELPER];
    let (sum, operand) = (first(func), operand(func));
    func.args_mut(sum)[1] = operand;
}

fn append(program: &mut Program, op: Op, ty: Type, imm: u64, args: &[Value]) {
    let value = program.main_mut().create(op, ty, Flags::empty(), imm, args);
    program.main_mut().blocks[Function::ENTRY].body.push(value);
}

#[test]
fn faults_that_text_cannot_spell_are_rejected() {
    type Fault = (&'static str, fn(&mut Program));
    let faults: &[Fault] = &[
        ("needs an entry point", |p| p.functions = Arena::default()),
        ("needs a block", |p| p.functions[HELPER].blocks = Arena::default()),
        ("too many variables", |p| p.variables = Arena::filled(1 << 16, p.variables[Var(1)].clone())),
        ("a name is a letter", |p| p.variables[Var(0)].name = Some("1st".into())),
        ("a name is a letter", |p| p.functions[HELPER].name = Some("a b".into())),
        ("another variable has this name", |p| p.variables[Var(1)].name = Some("a".into())),
        ("one to four lanes", |p| {
            let VariableKind::Output(output) = &mut p.variables[Var(0)].kind else { unreachable!() };
            output.shape.lanes = 0;
        }),
        ("no valid type", |p| p.functions[HELPER].result = Type::VOID.with_scalar(Scalar::F32)),
        ("a parameter does not exist", |p| p.functions[HELPER].blocks[Block(0)].params[0] = Value(99)),
        ("bare `param`s", |p| p.main_mut().blocks[Block(1)].params.push(Value(0))),
        ("a value that does not exist", |p| p.main_mut().blocks[Block(1)].body.push(Value(99))),
        ("listed twice", |p| p.main_mut().blocks[Block(0)].body.extend_from_within(..1)),
        ("not in a block's body", |p| append(p, Op::Const, Type::I32, 0, &[])),
        ("a block that does not exist", |p| {
            p.main_mut().blocks[Block(1)].terminator = Terminator::Jump(Block(9).into())
        }),
        ("a merge point does not exist", |p| p.main_mut().blocks[Block(0)].merge = Merge::Selection(Block(9))),
        ("one for each case", |p| {
            p.main_mut().blocks[Block(1)].terminator =
                Terminator::Switch { selector: p.main_mut().constant(Type::I32, 0), cases: vec![], edges: vec![] };
        }),
        ("an operand does not exist", |p| add(p, |_| Value(99))),
        ("an operand is in no block", |p| add(p, |f| f.create(Op::Param, Type::F32, Flags::empty(), 0, &[]))),
        ("does not fit its type", |p| add(p, |f| f.create(Op::Const, Type::F32, Flags::empty(), 1 << 32, &[]))),
        ("an operand has no result", |p| append(p, Op::FNeg, Type::F32, 0, &[p.main().blocks[Block(0)].body[1]])),
        ("has no immediate", |p| append(p, Op::FNeg, Type::F32, 1, &[first(p.main())])),
        ("stray bits", |p| append(p, Op::Barrier, Type::VOID, 1 << 20, &[])),
        ("the variable does not exist", |p| append(p, Op::Load, Type::F32, 7, &[])),
        ("the callee does not exist", |p| append(p, Op::Call, Type::VOID, 1 << 32 | 1, &[])),
    ];
    for (expected, fault) in faults {
        let mut program = parse_verified(SMALL).unwrap();
        fault(&mut program);
        let error = verify(&program).expect_err(expected);
        assert!(error.message.contains(expected), "expected `{expected}`, but: {error}\n{program}");
    }
}

#[test]
fn recursion_is_rejected_and_errors_quote_the_program() {
    let text =
        "stage comp\nfn main() {\ncall a()\nreturn\n}\nfn a() {\ncall b()\nreturn\n}\nfn b() {\ncall a()\nreturn\n}";
    let error = verify(&parse(text).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "a recursive call leads to this function, at `fn a()`");
    let error = verify(&parse(&SMALL.replace("2.0", "2")).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "operand 2 of `fadd` must be f32, not i32, at `%1: f32 = fadd %0, 2` in `helper`");
}

#[test]
fn long_chains_of_blocks_and_calls_need_no_stack() {
    let links = 20_000;
    let blocks: String = (0..links).map(|n| format!("b{n}:\njump b{}\n", n + 1)).collect();
    let calls: String = (0..links).map(|n| format!("fn g{n}() {{\ncall g{}()\nreturn\n}}\n", n + 1)).collect();
    let text = format!("stage comp\nfn main() {{\n{blocks}b{links}:\nreturn\n}}\n{calls}fn g{links}() {{\nreturn\n}}");
    assert_eq!(parse_verified(&text).unwrap().functions.len(), links + 2);
}

fn scramble(program: &mut Program, rng: &mut Xoshiro256PlusPlus) {
    let func = Func(rng.random_range(0..program.functions.len() as u32));
    let func = &mut program.functions[func];
    let (values, blocks) = (func.value_count() as u32, func.blocks.len() as u32);
    let (value, block) = (Value(rng.random_range(0..values)), Block(rng.random_range(0..blocks)));
    let (any_value, any_block) = (Value(rng.random_range(0..values + 2)), Block(rng.random_range(0..blocks + 2)));
    match rng.random_range(0..9) {
        0 => func.inst_mut(value).op = Op::ALL[rng.random_range(0..Op::ALL.len())],
        1 => func.inst_mut(value).imm ^= 1 << rng.random_range(0..64),
        2 => func.inst_mut(value).flags = Flags::from_bits_retain(rng.random_range(0..9)),
        3 => func.inst_mut(value).ty = func.ty(Value(any_value.0 % values)),
        4 => func.args_mut(value).iter_mut().rev().take(rng.random_range(1..3)).for_each(|arg| *arg = any_value),
        5 => func.blocks[block].body.push(any_value),
        6 => func.blocks[block].params.push(any_value),
        7 => func.blocks[block].terminator.map_uses(|_| any_value),
        _ => func.blocks[block].terminator.edges_mut().iter_mut().take(1).for_each(|edge| edge.target = any_block),
    }
}

#[test]
fn scrambled_programs_print_and_those_that_pass_read_back() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut passed, mut rejected) = (0, 0);
    for original in PROGRAMS.map(|text| parse(text).unwrap()) {
        for _ in 0..2000 {
            let mut program = original.clone();
            (0..rng.random_range(1..3)).for_each(|_| scramble(&mut program, &mut rng));
            let text = program.to_string();
            if verify(&program).is_ok() {
                assert_eq!(parse_verified(&text).unwrap_or_else(|error| panic!("{error}\n{text}")).to_string(), text);
                passed += 1;
            } else {
                rejected += 1;
            }
        }
    }
    assert!(passed > 500 && rejected > 500, "{passed} passed and {rejected} did not");
}

#[test]
fn scrambled_programs_that_pass_give_valid_modules() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let (mut compiled, mut findings) = (0, std::collections::BTreeMap::new());
    for text in PROGRAMS {
        let original = Case::parse(text).unwrap();
        for round in 0..400 {
            let mut case = original.clone();
            case.optimisation = if round % 2 == 0 { Optimisation::Full } else { Optimisation::AsWritten };
            scramble(&mut case.source.programs_mut()[0], &mut rng);
            // By way of text, because to edit a constant in place also corrupts the table that shares them.
            let Ok(case) = Case::parse(&case.to_string()) else { continue };
            match check_case(&case).verdict {
                Verdict::Failed(it) => drop(findings.insert(it.signature(), format!("{it}\n{case}\n"))),
                Verdict::Pass | Verdict::Inconclusive(_) => compiled += 1,
                Verdict::Trouble(trouble) => panic!("{trouble}"),
                Verdict::Refused(_) | Verdict::Declined { .. } | Verdict::BadCase(_) | Verdict::Shared(_) => {}
            }
        }
    }
    assert!(findings.is_empty(), "{}", findings.into_values().collect::<String>());
    assert!(compiled > 200, "{compiled}");
}
