//! Each operation on `i64` and `f64`, lowered for hosts that lack them, against the interpreter's own arithmetic.

use shadewright::ir::{Program, Scalar, Stage};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright::suite::language::ir::interpreter::interpret;
use shadewright::{Bindings, Emitter, RuntimeInfo, Shader};
use shadewright_spirv::dice::Dice;
use shadewright_spirv::machine::{BufferInput, Cell, State, Words};

const LANES: usize = 256;
const NO_WIDE_TYPES: &str = r#""int64", "float64""#;
/// Three operands and the result.
const LANE_BYTES: usize = 32;

/// `WIDE_ROUNDS=100 cargo test --test recompiler wide` tries more operands.
pub fn rounds() -> u64 {
    std::env::var("WIDE_ROUNDS").map_or(1, |text| text.parse().unwrap())
}

/// A run of ones, or of zeros among random bits, makes carries and ties likely.
fn pattern(dice: &mut Dice) -> u64 {
    let (run, bits) = (u64::MAX >> dice.below(64) << dice.below(64), dice.bits());
    let short = bits >> dice.below(64);
    dice.pick(&[0, 1, u64::MAX, run, !run, run ^ 1, bits, bits, bits & !run, bits | run, short, !short])
}

/// `near` is the operand before. An exponent that is close to its own, or to its mirror image, makes a sum cancel or a
/// product land at the end of the range.
fn operand(dice: &mut Dice, scalar: Scalar, near: u64) -> u64 {
    let (fraction_bits, bias): (u32, i64) = match scalar {
        Scalar::F16 => (10, 15),
        Scalar::F32 => (23, 127),
        Scalar::F64 => (52, 1023),
        _ if dice.chance(15) => return near.wrapping_add(dice.below(3).into()).wrapping_sub(1) & scalar.mask(),
        _ if dice.chance(15) => return dice.boundary(scalar),
        _ => return pattern(dice) & scalar.mask(),
    };
    if dice.chance(12) {
        return dice.boundary(scalar);
    } else if dice.chance(10) {
        return (near ^ dice.pick(&[0, scalar.sign_bit()]) ^ u64::from(dice.below(4))) & scalar.mask();
    }
    let (top, earlier) = (2 * bias + 1, (near >> fraction_bits) as i64 & (2 * bias + 1));
    let anywhere = dice.below(top as u32).into();
    let centres = [0, top, bias, bias + 32, bias - 127, bias + 127, earlier, earlier, bias - earlier, anywhere];
    let spread = dice.pick(&[1, 3, 60]);
    let exponent = (dice.pick(&centres) + i64::from(dice.below(2 * spread + 1)) - i64::from(spread)).clamp(0, top);
    let fraction = pattern(dice) & ((1 << fraction_bits) - 1);
    dice.bits() & scalar.sign_bit() | (exponent as u64) << fraction_bits | fraction
}

pub fn operands(dice: &mut Dice, op: &str, from: Scalar) -> [u64; 3] {
    let x = operand(dice, from, 0);
    let y = if op.ends_with("shl") || op.ends_with("shr") { dice.below(70).into() } else { operand(dice, from, x) };
    // An addend that all but cancels the product shows whether that was rounded.
    let opposite = if from.is_float() { from.float_bits(-from.float_value(x) * from.float_value(y)) } else { y };
    [x, y, if op == "fma" && dice.chance(30) { opposite } else { operand(dice, from, opposite) }]
}

fn results(case: &Case, program: Program, width: u32) -> Vec<Cell> {
    let outcome = interpret(&[program], &case.profile, &case.runtime, &case.inputs).unwrap();
    let result = |lane| outcome.resources.buffers[0].load((lane * LANE_BYTES + 24) as u64, width).unwrap();
    (0..LANES).map(result).collect()
}

/// `op` takes `count` operands of `from`, but for the amount of a shift.
fn check(lacking: &str, modes: &str, op: &str, count: usize, from: Scalar, to: Scalar) {
    let names = ["%x", if op.ends_with("shl") || op.ends_with("shr") { "%amount" } else { "%y" }, "%z"];
    // The interpreter knows nothing of a computed NaN once it is cast to the `i16` that a buffer takes.
    let (stored, width) = match to {
        Scalar::Bool => ("%stored = select %result, 1, 0", 32),
        Scalar::F16 => ("%stored: f32 = fconvert %result", 32),
        _ => ("%stored = select true, %result, %result", to.bits()),
    };
    let text = format!(
        "[profile]\ndisable = [{lacking}]\nstage comp workgroup_size={LANES} {modes}
        @id = input local_invocation_index
        @data = storage size={}
        fn main() {{
            %id: i32 = load @id
            %x: {from} = load.unchecked @data[%id * 32]
            %y: {from} = load.unchecked @data[%id * 32 + 8]
            %z: {from} = load.unchecked @data[%id * 32 + 16]
            %amount: i32 = load.unchecked @data[%id * 32 + 8]
            %result: {to} = {op} {}
            {stored}
            store.unchecked @data[%id * 32 + 24], %stored
            return
        }}",
        LANES * LANE_BYTES,
        names[..count].join(", "),
    );
    let mut case = Case::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let source = case.source.programs()[0].clone();
    let shader = Shader::new(source.clone(), &case.profile).unwrap();
    // The emitter refuses any type that the host lacks.
    shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default()).unwrap();
    for round in 0..rounds() {
        let mut dice = Dice::keyed(&[round, text.bytes().map(u64::from).sum()]);
        let lanes: Vec<[u64; 3]> = (0..LANES).map(|_| operands(&mut dice, op, from)).collect();
        let scalars = lanes.iter().flat_map(|&[x, y, z]| [x, y, z, 0]);
        let words = Words(scalars.flat_map(|bits| [bits as u32, (bits >> 32) as u32]).collect());
        case.inputs.buffers =
            vec![BufferInput { stage: Stage::Compute, name: "data".into(), element: 0, address: None, words }];
        let (expected, found) =
            (results(&case, source.clone(), width), results(&case, shader.program().clone(), width));
        for ((operands, expected), found) in lanes.iter().zip(expected).zip(found) {
            let is_right = match expected.state() {
                State::Known => found == expected,
                _ => expected.is_nan(width) && found.is_nan(width),
            };
            assert!(is_right, "{op} {from} to {to} {modes} of {operands:x?} is {expected}, not {found}");
        }
    }
}

#[test]
fn integers_as_pairs() {
    let groups = [
        ("ineg iabs isign not bit_reverse", 1, Scalar::I64),
        ("bit_count find_lsb find_umsb find_smsb", 1, Scalar::I32),
        ("iadd isub imul udiv sdiv urem srem smod umin umax smin smax and or xor shl ushr sshr", 2, Scalar::I64),
        ("uadd_carry usub_borrow umul_high smul_high", 2, Scalar::I64),
        ("ieq ine ult ule ugt uge slt sle sgt sge", 2, Scalar::Bool),
        ("uclamp sclamp", 3, Scalar::I64),
    ];
    for (ops, count, to) in groups {
        ops.split(' ').for_each(|op| check(NO_WIDE_TYPES, "", op, count, Scalar::I64, to));
    }
}

fn check_doubles(modes: &str) {
    let groups = [
        ("fneg fabs fsign floor ceil trunc round_even fract sqrt inverse_sqrt", 1, Scalar::F64),
        ("is_nan is_inf", 1, Scalar::Bool),
        ("fadd fsub fmul fdiv frem fmod fmin fmax", 2, Scalar::F64),
        ("foeq fone folt fole fogt foge fueq fune fult fule fugt fuge", 2, Scalar::Bool),
        ("fma fclamp", 3, Scalar::F64),
    ];
    for (ops, count, to) in groups {
        ops.split(' ').for_each(|op| check(NO_WIDE_TYPES, modes, op, count, Scalar::F64, to));
    }
}

#[test]
fn doubles_in_integers() {
    check_doubles("");
}

#[test]
fn doubles_in_integers_obey_the_float_modes() {
    check_doubles("f64_denorms=flush f64_rounding=toward_zero");
    for op in ["fadd", "fmul", "fdiv"] {
        check(NO_WIDE_TYPES, "f64_denorms=flush", op, 2, Scalar::F64, Scalar::F64);
        check(NO_WIDE_TYPES, "f64_rounding=toward_zero", op, 2, Scalar::F64, Scalar::F64);
    }
}

#[test]
fn every_conversion() {
    let numbers = || Scalar::ALL.iter().copied().filter(|&scalar| scalar != Scalar::Bool);
    let pairs = numbers().flat_map(|from| numbers().map(move |to| (from, to)));
    for (from, to) in pairs.filter(|(from, to)| from != to && from.bits().max(to.bits()) == 64) {
        let ops: &[&str] = match (from.is_float(), to.is_float()) {
            (true, true) if to == Scalar::F16 => &["fconvert", "to_half_nearest", "to_half_toward_zero"],
            (true, true) => &["fconvert"],
            (true, false) => &["f_to_u", "f_to_s"],
            (false, true) => &["u_to_f", "s_to_f"],
            _ if to.bits() == 64 => &["zext", "sext"],
            _ => &["narrow"],
        };
        for op in ops {
            check(NO_WIDE_TYPES, "", op, 1, from, to);
            if to.is_float() {
                let modes = format!("{to}_rounding=toward_zero {to}_denorms=flush");
                check(NO_WIDE_TYPES, &modes, op, 1, from, to);
            }
            if from.bits() == to.bits() {
                check(r#""int64""#, "", op, 1, from, to);
                check(r#""float64""#, "", op, 1, from, to);
            }
        }
    }
}

#[test]
fn hundreds_of_operations_share_their_code() {
    let step = |n: usize| format!("%x{} = {} %x{n}, %y\n", n + 1, ["fadd", "fmul", "fdiv"][n % 3]);
    let steps: String = (0..600).map(step).collect();
    let text = format!(
        "[profile]\ndisable = [{NO_WIDE_TYPES}]\nstage comp\n@data = storage size=16\nfn main() {{
        %x0: f64 = load @data[0]\n%y: f64 = load @data[8]\n{steps}store @data[0], %x600\nreturn\n}}"
    );
    let case = Case::parse(&text).unwrap();
    let shader = Shader::new(case.source.programs()[0].clone(), &case.profile).unwrap();
    assert_eq!(shader.program().functions.len(), 4);
    assert!(shader.program().instruction_count() < 3 * 600 + 800, "{}", shader.program().instruction_count());
}

#[test]
fn varyings_calls_and_arrays_pass_every_oracle() {
    for optimisation in ["full", "as_written"] {
        let text = format!("optimisation = \"{optimisation}\"\n{}", include_str!("wide.case"));
        let report = check_case(&Case::parse(&text).unwrap());
        assert!(matches!(report.verdict, Verdict::Pass), "{:?}", report.verdict);
        assert!(report.compared > 100 && report.skipped == 0, "{report:?}");
    }
}

#[test]
fn an_atomic_is_refused_by_the_name_of_its_type() {
    let text = format!(
        "[profile]\ndisable = [{NO_WIDE_TYPES}]\nstage comp\n@data = storage size=8
        fn main() {{\n%old = atomic_add @data, i64(1)\nreturn\n}}"
    );
    let case = Case::parse(&text).unwrap();
    let error = Shader::new(case.source.programs()[0].clone(), &case.profile).unwrap_err();
    assert_eq!(error.to_string(), "the shader needs the capability Int64, but the profile lacks `int64`");
}
