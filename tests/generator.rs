//! What generated cases are, and what they cover. Every test is seeded.

use arbitrary::{Arbitrary, Unstructured};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use shadewright::ir::cfg::{Dominators, Predecessors};
use shadewright::ir::{self, BuiltIn, Form, Function, ImageOperand, Op, Role, Stage, Type};
use shadewright::suite::case::Case;
use shadewright::suite::language::ir::generator::{
    BYTES, Construct, Omission, Options, generate, mutate_one_operation,
};
use shadewright::suite::language::ir::interpreter::{Coverage, StateField, interpret, interpret_covering};
use shadewright::target::{Feature, Features, SpirvVersion};
use shadewright::{Bindings, Emitter, Error, Module, Optimisation, Profile, Shader, emit_pipeline};
use shadewright_spirv::machine::{Outcome, Reason, Stop, differ};
use spirv::Capability;
use std::collections::HashSet;
use std::sync::LazyLock;

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| (0..4000).map(|seed| case(seed, &Options::default())).collect());

fn bytes(seed: u64) -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    Xoshiro256PlusPlus::seed_from_u64(seed).fill_bytes(&mut bytes);
    bytes
}

fn case(seed: u64, options: &Options) -> Case {
    generate(&mut Unstructured::new(&bytes(seed)), options)
}

fn case_of(bytes: &[u8]) -> Case {
    Case::arbitrary(&mut Unstructured::new(bytes)).expect("any bytes will do")
}

fn functions(cases: &[Case]) -> impl Iterator<Item = &Function> {
    cases.iter().flat_map(|case| case.source.programs()).flat_map(|program| program.functions.items())
}

#[track_caller]
fn assert_verifies(case: &Case) {
    for program in case.source.programs() {
        if let Err(error) = ir::verify(program) {
            panic!("{error}\n{program}");
        }
    }
}

#[test]
fn cases_verify() {
    CASES.iter().for_each(assert_verifies);
}

#[test]
fn empty_short_and_monotonous_bytes_give_cases() {
    for length in 0..80 {
        assert_verifies(&case_of(&bytes(length as u64)[..length]));
    }
    for byte in 0..=u8::MAX {
        assert_verifies(&case_of(&[byte; 2 * BYTES]));
    }
}

#[test]
fn cases_survive_their_text_form() {
    for case in &CASES[..200] {
        let text = case.to_string();
        let parsed = Case::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(parsed.to_string(), text);
    }
}

#[test]
fn options_give_the_stage_and_the_profile() {
    let mut bare = Profile::default();
    bare.features = Features::NONE;
    for seed in 0..120 {
        let mut options = Options::default();
        options.profile = Some(bare);
        let fitted = case(seed, &options);
        assert_eq!(fitted.profile, bare);
        assert!(
            fitted
                .source
                .programs()
                .iter()
                .all(|program| matches!(program.stage, Stage::Vertex | Stage::Fragment | Stage::Compute))
        );
        // Only a comparable case keeps to the host's types; the others have theirs lowered.
        options.comparable = true;
        let comparable = [case(seed, &options)];
        assert!(
            functions(&comparable).all(|func| func.instructions().all(|value| func.ty(value).scalar().bits() < 64))
        );
        options.comparable = false;

        let stage = Stage::ALL[seed as usize % Stage::ALL.len()];
        (options.stage, options.profile) = (Some(stage), None);
        assert!(case(seed, &options).source.programs().iter().any(|program| program.stage == stage));
    }
}

#[test]
fn a_changed_statement_byte_leaves_most_of_a_case() {
    let census = |case: &Case| {
        let mut counts = vec![0u32; Op::ALL.len()];
        for func in functions(std::slice::from_ref(case)) {
            func.instructions().for_each(|value| counts[func.op(value) as usize] += 1);
        }
        counts
    };
    let (mut changed, mut total) = (0, 0);
    for seed in 0..200 {
        let mut bytes = bytes(seed);
        bytes[40 + seed as usize % 40] ^= 1;
        let (before, after) = (census(&CASES[seed as usize]), census(&case_of(&bytes)));
        changed += before.iter().zip(&after).map(|(a, b)| a.abs_diff(*b)).sum::<u32>();
        total += before.iter().sum::<u32>();
    }
    assert!(changed > 0 && changed * 4 < total, "{changed} of {total} instructions changed");
}

#[test]
fn every_plain_row_turns_up_at_every_scalar_and_as_a_vector() {
    let mut seen = HashSet::new();
    for func in functions(&CASES) {
        for value in func.instructions() {
            let Form::Plain(signature) = func.op(value).row().form else { continue };
            let t = signature.controlling_operand().map(|position| func.ty(func.args(value)[position]));
            seen.extend(t.map(|t| (func.op(value), t.scalar(), t.is_vector())));
        }
    }
    // Subgroup operations of any type are too rare for each to meet every type, so they do that together.
    let exchanges =
        |op: Op| op.is(ir::Traits::CONVERGENT) && matches!(op.row().form, Form::Plain(it) if it.accepts(Type::F64));
    let seen: HashSet<_> = seen
        .into_iter()
        .map(|(op, scalar, is_vector)| (if exchanges(op) { Op::Shuffle } else { op }, scalar, is_vector))
        .collect();
    for &op in Op::ALL.iter().filter(|&&op| op == Op::Shuffle || !exchanges(op)) {
        let Form::Plain(signature) = op.row().form else { continue };
        let types = signature.scalars.iter().flat_map(|scalar| [1, 2].map(|lanes| Type::new(scalar, lanes)));
        // Nothing is wider than 64 bits, or narrower than 8.
        let has_result =
            |t: Type| ir::Scalar::ALL.iter().any(|&scalar| signature.result.accepts(t, t.with_scalar(scalar)));
        for t in types.filter(|&t| signature.controlling_operand().is_some() && signature.accepts(t)) {
            let possible = signature.result.resolve(t).is_some() || has_result(t);
            assert!(!possible || seen.contains(&(op, t.scalar(), t.is_vector())), "no {op} on {t}");
        }
    }
}

#[test]
fn every_built_in_and_image_operand_turns_up() {
    let (mut builtins, mut operands) = (HashSet::new(), HashSet::new());
    for program in CASES.iter().flat_map(|case| case.source.programs()) {
        builtins.extend(program.variables.inputs().map(|(_, input)| (input.role, program.stage, false)));
        builtins.extend(program.variables.outputs().map(|(_, output)| (output.role, program.stage, true)));
    }
    for func in functions(&CASES) {
        let images = func.instructions().filter(|&value| matches!(func.op(value).row().form, Form::Image(_)));
        operands.extend(images.flat_map(|value| func.inst(value).image_access().operands.iter()));
    }
    for &builtin in BuiltIn::ALL {
        for (stages, is_output) in [(builtin.row().input_of, false), (builtin.row().output_of, true)] {
            for &stage in Stage::ALL.iter().filter(|&&stage| stages.has(stage)) {
                assert!(builtins.contains(&(Role::BuiltIn(builtin), stage, is_output)), "no {builtin} in {stage}");
            }
        }
    }
    assert_eq!(operands.len(), ImageOperand::ALL.len());
}

#[test]
fn every_feature_version_and_flag_is_seen_on_and_off() {
    let varies = |name: &str, is_on: &dyn Fn(&Case) -> bool| {
        let on = CASES.iter().filter(|case| is_on(case)).count();
        assert!((CASES.len() / 20..CASES.len() * 19 / 20).contains(&on), "{name} is on in {on} cases");
    };
    for &feature in Feature::ALL {
        varies(feature.name(), &|case| case.profile.has(feature));
    }
    for &version in SpirvVersion::ALL {
        varies(version.name(), &|case| case.profile.spirv_version == version);
    }
    varies("lower_ubo_vec4", &|case| case.profile.lower_ubo_vec4);
    varies("per_vertex_block", &|case| case.profile.per_vertex_block);
    varies("unified_bindings", &|case| case.profile.unified_bindings);
    varies("max_clip_distances", &|case| case.profile.max_clip_distances < 8);
    varies("as written", &|case| case.optimisation == Optimisation::AsWritten);
    varies("round_trip", &|case| case.round_trip);
}

#[test]
fn many_graphs_are_irreducible() {
    let is_irreducible = |func: &&Function| {
        let dominators = Dominators::new(func, &Predecessors::new(func));
        let order = dominators.order();
        order.iter().enumerate().any(|(position, &block)| {
            let mut targets = func.blocks[block].terminator.edges().iter().map(|edge| edge.target);
            targets.any(|target| order[..position].contains(&target) && !dominators.dominates(target, block))
        })
    };
    let count = functions(&CASES[..500]).filter(is_irreducible).count();
    assert!(count >= 50, "{count} irreducible functions in 500 cases");
}

#[test]
fn a_mutant_verifies_and_differs_in_one_operation() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let ops = |case: &Case| -> Vec<Op> {
        functions(std::slice::from_ref(case)).flat_map(|func| func.instructions().map(|value| func.op(value))).collect()
    };
    for case in &CASES[..300] {
        let mutant = mutate_one_operation(case, &mut rng).expect("every case has arithmetic");
        assert_verifies(&mutant);
        assert_eq!(ops(case).iter().zip(ops(&mutant)).filter(|(old, new)| *old != new).count(), 1);
    }
}

fn run(case: &Case) -> Result<Outcome, Stop> {
    interpret(case.source.programs(), &case.profile, &case.runtime, &case.inputs)
}

#[test]
fn cases_are_defined_and_execute_every_row_stage_and_state_field() {
    let (cases, mut coverage, mut inconclusive) = (&CASES[..2000], Coverage::default(), 0);
    for case in cases {
        match interpret_covering(case.source.programs(), &case.profile, &case.runtime, &case.inputs, &mut coverage) {
            Ok(_) => {}
            Err(stop) if stop.reason == Reason::Unspecified => inconclusive += 1,
            Err(stop) => panic!("{stop}\n{case}"),
        }
    }
    assert!(inconclusive * 100 < cases.len(), "{inconclusive} cases are inconclusive");
    let executed: Vec<Op> = coverage.ops().collect();
    let missing: Vec<&Op> = Op::ALL.iter().filter(|op| !executed.contains(op)).collect();
    assert!(missing.is_empty(), "never executed: {missing:?}");
    assert_eq!(coverage.stages().collect::<Vec<_>>(), Stage::ALL);
    assert_eq!(coverage.fields().collect::<Vec<_>>(), StateField::ALL);
}

/// A mutant that does something undefined counts as one that went unnoticed.
#[test]
fn changing_one_operation_mostly_changes_an_output() {
    let (cases, mut rng) = (&CASES[..600], Xoshiro256PlusPlus::seed_from_u64(2));
    let is_noticed = |case: &&Case| {
        let mutant = mutate_one_operation(case, &mut rng).expect("every case has arithmetic");
        matches!((run(case), run(&mutant)), (Ok(before), Ok(after)) if differ(&before, &after))
    };
    let noticed = cases.iter().filter(is_noticed).count();
    println!("{noticed} of {} changes were noticed", cases.len());
    assert!(noticed * 100 >= 75 * cases.len());
}

fn compile(case: &Case) -> Result<Vec<Module>, Error> {
    let prepare =
        |program: &ir::Program| Shader::with_options(program.clone(), &case.profile, case.optimisation, &mut ());
    let shaders = case.source.programs().iter().map(prepare).collect::<Result<Vec<_>, _>>()?;
    let stages: Vec<&Shader> = shaders.iter().collect();
    emit_pipeline(&stages, &case.runtime, &mut Bindings::default(), &mut Emitter::default(), &mut ())
}

#[test]
fn few_cases_are_refused_and_optimised_modules_stay_large_and_varied() {
    let cases = &CASES[..600];
    let (mut refusals, mut sizes, mut usages) = (Vec::new(), Vec::new(), Vec::new());
    for case in cases {
        let modules = compile(case).map_err(|error| refusals.push(error)).unwrap_or_default();
        for (program, module) in
            case.source.programs().iter().zip(modules).filter(|_| case.optimisation == Optimisation::Full)
        {
            let module = rspirv::dr::load_words(&module.words).expect("modules parse");
            sizes.push(module.all_inst_iter().count());
            for (builtin, capability) in usage_dependent(program.stage) {
                let variable = program.variables.find_input(builtin).or(program.variables.find_output(builtin));
                let declared =
                    module.capabilities.iter().any(|inst| inst.operands[0].unwrap_capability() == capability);
                let is_offered = builtin != BuiltIn::PointSize || case.profile.has(Feature::TessGeometryPointSize);
                usages.extend(is_offered.then_some((capability, variable.is_some(), declared)));
            }
        }
    }
    assert!(refusals.len() * 100 < cases.len(), "{refusals:?}");
    sizes.sort_unstable();
    assert!(sizes[sizes.len() / 2] >= 200, "the median module has {} instructions", sizes[sizes.len() / 2]);
    for (_, capability) in [Stage::TessEval, Stage::Geometry].into_iter().flat_map(usage_dependent) {
        let all = usages.iter().filter(|usage| usage.0 == capability).count();
        for (name, in_program, in_module) in [("used", true, true), ("dead", true, false), ("absent", false, false)] {
            let count = usages.iter().filter(|&&usage| usage == (capability, in_program, in_module)).count();
            assert!(count * 10 >= all, "{capability:?} is {name} in {count} of {all} modules");
        }
    }
}

/// The built-ins that need a capability in `stage` only once they are really used.
fn usage_dependent(stage: Stage) -> Vec<(BuiltIn, Capability)> {
    let mut builtins =
        vec![(BuiltIn::ClipDistance, Capability::ClipDistance), (BuiltIn::CullDistance, Capability::CullDistance)];
    match stage {
        Stage::TessControl | Stage::TessEval => builtins.push((BuiltIn::PointSize, Capability::TessellationPointSize)),
        Stage::Geometry => builtins.push((BuiltIn::PointSize, Capability::GeometryPointSize)),
        Stage::Compute => builtins.clear(),
        _ => {}
    }
    builtins
}

#[test]
fn what_is_switched_off_does_not_appear() {
    use Construct::*;
    let has_op = |case: &Case, is_it: fn(Op) -> bool| {
        functions(std::slice::from_ref(case)).any(|func| func.instructions().any(|value| is_it(func.op(value))))
    };
    let shows = |case: &Case, omission| match omission {
        Omission::Stage(stage) => case.source.programs().iter().any(|program| program.stage == stage),
        Omission::Feature(feature) => case.profile.has(feature),
        Omission::Construct(Calls) => has_op(case, |op| op == Op::Call),
        Omission::Construct(Images) => has_op(case, |op| matches!(op.row().form, Form::Image(..))),
        Omission::Construct(_) => has_op(case, |op| op.name().contains("atomic")),
    };
    let stages = Stage::ALL.iter().copied().map(Omission::Stage);
    let features = [Feature::Float64, Feature::Geometry].map(Omission::Feature);
    for omission in stages.chain(features).chain([Calls, Images, Atomics].map(Omission::Construct)) {
        let mut options = Options::default();
        assert!((0..60).any(|seed| shows(&case(seed, &options), omission)), "{omission:?}");
        options.without = [omission].into_iter().collect();
        let cases: Vec<_> = (0..60).map(|seed| case(seed, &options)).collect();
        cases.iter().for_each(assert_verifies);
        assert!(!cases.iter().any(|case| shows(case, omission)), "{omission:?}");
    }
}

#[test]
fn shapes_that_drivers_fail_on_can_be_left_out() {
    use Construct::*;
    let shows = |program: &ir::Program, construct| {
        let role = |var| program.variables[var].kind.attribute().map(|attribute| attribute.role);
        let has = |is_it: &dyn Fn(&Function, ir::Value) -> bool| {
            program.functions.items().iter().any(|func| func.instructions().any(|value| is_it(func, value)))
        };
        match construct {
            Transcendentals => has(&|func, value| matches!(func.op(value), Op::Atan2 | Op::Exp2 | Op::Sin)),
            InterpolationFunctions => has(&|func, value| func.op(value).name().starts_with("interpolate")),
            ComputedLevels => has(&|func, value| {
                func.op(value) == Op::ImageSize
                    && func.inst(value).image_access().operands.has(ImageOperand::Level)
                    && func.args(value).iter().all(|&arg| !func.is_constant(arg))
                    && func.args(value).len() == 1
            }),
            IndexedBuiltIns => has(&|func, value| {
                let access = matches!(func.op(value), Op::Load | Op::Store).then(|| func.inst(value).access());
                access.is_some_and(|access| access.stride > 0 && matches!(role(access.var), Some(Role::BuiltIn(_))))
            }),
            DistanceInputs => program.variables.find_input(BuiltIn::CullDistance).is_some(),
            ShortStrips => program.stage == Stage::Geometry && program.modes.output_vertices < 3,
            _ => program.stage == Stage::TessControl && program.modes.output_vertices == 0,
        }
    };
    let constructs =
        [Transcendentals, InterpolationFunctions, ComputedLevels, IndexedBuiltIns, DistanceInputs, ShortStrips];
    for construct in constructs.into_iter().chain([UnsizedPatches]) {
        let is_in = |case: &Case| case.source.programs().iter().any(|program| shows(program, construct));
        let mut options = Options::default();
        assert!((0..200).any(|seed| is_in(&case(seed, &options))), "{construct:?}");
        options.without = [Omission::Construct(construct)].into_iter().collect();
        let cases: Vec<_> = (0..200).map(|seed| case(seed, &options)).collect();
        cases.iter().for_each(assert_verifies);
        assert!(!cases.iter().any(is_in), "{construct:?}");
    }
}
