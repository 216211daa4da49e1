//! The text form of programs, and the case, profile and runtime files.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use shadewright::ir::text::{parse, parse_verified};
use shadewright::ir::{Builder, Function, Op, Program, Scalar, Stage, Terminator, Type};
use shadewright::suite::case::{Case, parse_profile, parse_runtime};
use shadewright::target::{Feature, Features, SpirvVersion};
use shadewright::{Optimisation, Profile};

const COMPUTE: &str = include_str!("programs/compute.ir");
const FRAGMENT: &str = include_str!("programs/fragment.ir");
const OTHERS: [&str; 3] = [
    include_str!("programs/vertex.ir"),
    include_str!("programs/tessellation.ir"),
    include_str!("programs/geometry.ir"),
];

/// All that instructions hold, without the numbers of values.
fn instructions(program: &Program) -> Vec<String> {
    let describe = |func: &Function, value| {
        let inst = func.inst(value);
        let args: Vec<_> =
            func.args(value).iter().map(|&arg| (func.op(arg), func.ty(arg), func.lane_bits(arg))).collect();
        format!("{} {} {:?} {:x} {args:?}", inst.op, inst.ty, inst.flags, inst.imm)
    };
    program.functions.items().iter().flat_map(|func| func.instructions().map(move |it| describe(func, it))).collect()
}

#[test]
fn printing_loses_nothing() {
    for text in OTHERS.into_iter().chain([COMPUTE, FRAGMENT]) {
        let program = parse_verified(text).unwrap();
        let again = parse_verified(&program.to_string()).unwrap();
        assert_eq!((program.stage, program.modes, &program.variables), (again.stage, again.modes, &again.variables));
        assert_eq!(instructions(&program), instructions(&again));
        assert_eq!(program.to_string(), again.to_string());
    }
}

#[test]
fn the_printer_numbers_values_and_leaves_out_defaults() {
    let text = "\u{feff}# The entry point need not come first.\r\nstage comp workgroup_size=4 invocations=1\r\n\
        @out = storage size=16 set=0 binding=1 # here\r\n\r\n\
        fn one() -> i32 {\r\n return 0x1\r\n}\r\n\
        fn main() {\r\n jump second\r\n first:\r\n store @out[%late * 4 + 0], f32(1.50)\r\n return\r\n\
        second:\r\n %late = call one()\r\n jump first\r\n}";
    let expected = "\
stage comp workgroup_size=4x1x1
@out = storage size=16 binding=1

fn main() {
b0:
    jump b2
b1:
    store @out[%0 * 4], 1.5
    return
b2:
    %0: i32 = call one()
    jump b1
}

fn one() -> i32 {
    return 1
}
";
    assert_eq!(parse_verified(text).unwrap().to_string(), expected);
}

#[test]
fn the_examples_in_the_docs_are_well_formed() {
    let parts: Vec<_> = include_str!("../docs/text-form.md").split("```").collect();
    assert_eq!(parse_verified(parts[1]).unwrap().functions.len(), 2);
    let tables = parse_verified(&format!("stage comp{}fn main() {{\n return\n}}", parts[3])).unwrap();
    assert_eq!((tables.spec_constants.len(), tables.layouts.len()), (3, 6));
    assert_eq!(Case::parse(parts[5]).unwrap().inputs.draw.vertices, 4);
}

#[test]
fn constants_keep_their_bits() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut program = Program::new(Stage::Compute);
    let mut builder = Builder::new(program.main_mut(), Function::ENTRY);
    for &scalar in Scalar::ALL {
        let edges = [0, 1, scalar.sign_bit(), scalar.sign_bit() - 1, scalar.mask(), scalar.float_bits(f64::INFINITY)];
        let random = (0..2000).map(|_| rng.random::<u64>() >> rng.random_range(0..64)).collect::<Vec<_>>();
        let every_half = (0..1 << 16).filter(|_| scalar == Scalar::F16);
        for bits in edges.into_iter().chain(random).chain(every_half) {
            let (constant, yes) = (builder.constant(Type::of(scalar), bits), builder.constant(Type::BOOL, 1));
            let negative = builder.constant(Type::of(scalar), bits ^ scalar.sign_bit());
            builder.op(Op::Select, &[yes, constant, negative]);
        }
    }
    builder.terminate(Terminator::Return(None));
    assert!(instructions(&parse(&program.to_string()).unwrap()) == instructions(&program));
}

/// `^` marks where the error is.
fn assert_error<T>(parse: fn(&str) -> Result<T, shadewright::ir::text::ParseError>, marked: &str, expected: &str) {
    let before = marked.split('^').next().unwrap();
    let position = (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap().chars().count() + 1);
    let Err(error) = parse(&marked.replace('^', "")) else { panic!("accepted:\n{marked}") };
    assert!((error.line, error.column) == position && error.message.contains(expected), "{error} for:\n{marked}");
}

#[test]
fn errors_have_a_line_and_a_column() {
    for (marked, expected) in [
        ("^", "expected `stage`, but the text ends"),
        ("stage ^pixel", "one of `vert`"),
        ("stage comp ^size=4", "`size` is unknown"),
        ("stage comp workgroup_size=^1x1x1x1", "a size such as"),
        ("stage comp\n^", "expected `fn main() {`"),
        ("stage comp\n^@3 = sampler", "the variable's position (`@0`)"),
        ("stage comp\n@a = sampler\n^@a = sampler", "declared twice"),
        ("stage comp\n@a = sampler set=1^\r\n", "`binding=...`"),
        ("stage comp\n@a = sampler count=1 ^count=2", "given twice"),
        ("stage comp\n@a = storage size=^4294967296", "does not fit in 32 bits"),
        ("stage vert\n@a = input ^vec4 location=0", "a type or the name of a built-in"),
        ("stage comp\nfn a() {\nreturn\n}\nfn ^a() {\nreturn\n}", "defined twice"),
        ("stage comp\nfn a() {\nreturn\n}\n^stage vert", "only one stage"),
        ("stage frag\n@t = combined\nfn a() {\ngather @t, component=1, ^component=2\nreturn\n}", "given twice"),
        ("stage comp\nfn a() {\nreturn\n^", "expected `}`"),
    ] {
        assert_error(parse, marked, expected);
    }
    for (body, expected) in [
        ("%x = ^iad 1, 2", "no operation `iad`"),
        ("%x = ^iadd.fast 1, 2", "`fast` is none of"),
        ("%x = iadd 1 ^2", "expected `,`"),
        ("%x = iadd 1, ^%y\nreturn", "`%y` is never defined"),
        ("%x = ineg ^%y\n%y = ineg 1", "needs a type"),
        ("%x = ^load @out", "needs a type"),
        ("%x = ineg 1\n^%x = ineg 1", "defined twice"),
        ("^%x = store @out, 1", "no result to name"),
        ("store ^@in, 1", "not declared"),
        ("store @out[1 * ^65536], 1", "does not fit in 16 bits"),
        ("store @out, ^4294967296", "fits `i32`"),
        ("store @out, i8(^-129)", "fits `i8`"),
        ("store @out, f16(^1e6)", "fits `f16`"),
        ("store @out, i32x3(1, 2^)", "expected `,`"),
        ("store @out, 1 ^é", "unexpected character"),
        ("%x: i32x3 = swizzle i32x2(0), i32x2(0), [0, 1^]", "one source for each lane"),
        ("jump ^away", "no block `away`"),
        ("store @out, 1\n^next:\nreturn", "a terminator"),
        ("jump next\n^store @out, 1\nnext:\nreturn", "a label after the terminator"),
    ] {
        assert_error(parse, &format!("stage comp\n@out = storage\nfn main() {{\n{body}\n}}"), expected);
    }
}

const CASE: &str = r#"optimisation = "as_written"
round_trip = true
[profile]
spirv_version = "1.5"
disable = ["int64"]
[runtime]
alpha_test_func = "less"
alpha_test_reference = 0.1
xfb_varyings = [{ location = 0, components = 2, stride = 8 }]
[[inputs.buffers]]
stage = "vert"
name = "given"
words = "1 ffffffff"

stage vert
@given = uniform size=8
@blank = uniform size=12
fn main() {
    return
}
stage frag
fn main() {
    return
}
"#;

#[test]
fn a_case_reads_back_with_its_whole_profile() {
    let case = Case::parse(CASE).unwrap();
    assert!(case.round_trip && case.optimisation == Optimisation::AsWritten && case.source.programs().len() == 2);
    assert!(case.profile.spirv_version == SpirvVersion::V1_5 && !case.profile.has(Feature::Int64));
    let words: Vec<_> = case.inputs.buffers.iter().map(|buffer| &buffer.words.0[..]).collect();
    assert_eq!(words, [&[1, u32::MAX][..], &[0; 3]]);

    let text = case.to_string();
    assert!(text.starts_with("version = 2\n") && text.contains("\"float64\"") && text.contains("unified_bindings"));
    for again in [Case::parse(&text), Case::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n")))] {
        let again = again.unwrap();
        assert_eq!((again.profile, &again.runtime, &again.inputs), (case.profile, &case.runtime, &case.inputs));
        assert_eq!(format!("{again:?}").trim(), text.trim());
    }
}

#[test]
fn errors_in_a_case_count_lines_from_the_top_of_the_file() {
    for (old, new, expected) in [
        ("round_trip", "^roundtrip", "unknown field `roundtrip`"),
        ("round_trip = true", "version = ^3\nnew_key = 1", "reads only up to version 2"),
        ("\"1.5\"", "^\"2.0\"", "unknown variant `2.0`"),
        ("\"1 ffffffff\"", "^\"1 g\"", "`g` is not a hexadecimal"),
        ("size=12", "size=^twelve", "an unsigned number"),
        ("stage frag", "stage frag\n^@a = workgroup i32", "only compute shaders"),
    ] {
        assert_error(Case::parse, &CASE.replace(old, new), expected);
    }
}

#[test]
fn settings_files_are_strict() {
    assert_eq!(parse_profile("").unwrap(), Profile::default());
    assert_eq!(parse_profile("version = 1\nfeatures = []").unwrap().features, Features::NONE);
    assert!(parse_runtime("y_negate = true\ntextures = [{ bank = 0 }]\nimages = []").unwrap().y_negate);
    assert_error(parse_runtime, "y_negate = true\n^y_negat = true", "unknown field");
    assert_error(parse_runtime, "version = ^9", "version 9");
    assert_error(parse_profile, "^textures = []", "unknown field");
    assert_error(parse_profile, "enable = [^\"int7\"]", "unknown variant");
}

#[test]
fn mangled_text_is_read_or_refused_without_a_panic() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let mut refused = 0;
    for text in [CASE.to_owned(), parse(COMPUTE).unwrap().to_string(), parse(FRAGMENT).unwrap().to_string()] {
        let pieces: Vec<_> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for _ in 0..2000 {
            let mut pieces = pieces.clone();
            let (at, other) = (rng.random_range(0..pieces.len()), rng.random_range(0..pieces.len()));
            match rng.random_range(0..4) {
                0 => pieces.truncate(at),
                1 => pieces[at] = "",
                2 => pieces.swap(at, other),
                _ => pieces.insert(at, pieces[other]),
            }
            refused += usize::from(Case::parse(&pieces.concat()).is_err());
        }
    }
    assert!(refused > 3000, "{refused}");
}

#[test]
fn a_profile_takes_a_bare_version_and_refuses_a_contradiction() {
    use shadewright::suite::case::parse_profile;
    assert_eq!(parse_profile("spirv_version = 1.0").unwrap(), parse_profile("spirv_version = '1.0'").unwrap());
    assert_error(parse_profile, "spirv_version = ^1.7", "`1.7`");
    assert!(parse_profile("enable = ['int8']\ndisable = ['int8']").unwrap_err().message.contains("`int8` is in both"));
}
