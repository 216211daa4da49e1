use super::generate;
use super::translation::check_reading;
use crate::case::Case;
use crate::check::{Checker, Compilation, Compiler, Evaluator, Shadewright, Verdict, check_case};
use crate::language::ir::generator::{BYTES, Options};
use crate::reduce::{Budget, Judge, reduce};
use arbitrary::Unstructured;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use shadewright_recompiler::Observer;
use shadewright_recompiler::ir::VariableKind;
use shadewright_spirv::module::Parsed;
use std::collections::BTreeSet;

fn cases() -> impl Iterator<Item = Case> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    std::iter::repeat_with(move || {
        let mut bytes = vec![0; BYTES];
        random.fill_bytes(&mut bytes);
        generate(&mut Unstructured::new(&bytes), &Options::default())
    })
}

fn text(case: &Case) -> String {
    case.source.to_string()
}

/// Whether the check sees a front end that takes one word for another.
fn is_caught(case: &Case, (word, misread): (&str, &str)) -> bool {
    let read = Case::parse(&text(case).replace(word, misread)).unwrap();
    matches!(check_reading(case, read.source.modules()), Err(Verdict::Failed(finding)) if finding.mismatch.is_some())
}

#[test]
fn generated_modules_pass_and_read_back() {
    let (mut passed, mut stages) = (0, BTreeSet::new());
    for case in cases().take(120) {
        let report = check_case(&case);
        match report.verdict {
            Verdict::Pass => passed += usize::from(report.uncompared_source.is_none()),
            Verdict::Inconclusive(_) | Verdict::Refused(_) => {}
            other => panic!("{other:?}{case:?}"),
        }
        stages.insert(Parsed::from_words(&case.source.modules()[0]).unwrap().stage());
    }
    assert!(passed >= 115 && stages.len() == 6, "{passed} passed, of {stages:?}");
}

#[test]
fn modules_have_all_that_must_keep_its_meaning() {
    const WORDS: &str = "Aliased Coherent Volatile MakePointerAvailable MakeTexelVisible NonWritable OpAtomicLoad
        OpAtomicStore OpControlBarrier OpGroupNonUniformQuadSwap FPRoundingMode DenormPreserve OpKill
        OpTerminateInvocation OpDemoteToHelperInvocation RelaxedPrecision NoContraction Invariant NoPerspective Position
        StorageBuffer8BitAccess StorageInputOutput16 LocalSizeId Unroll DontUnroll Flatten DontFlatten OpConvertUToPtr
        AliasedPointer VariablePointers OpPtrAccessChain OpSUDot FragStencilRefEXT OpImageSparseTexelsResident R64ui
        Lod|Offset DerivativeGroupQuadsKHR DerivativeGroupLinearKHR OpUndef OpUnreachable OpGroupMemberDecorate OpLine
        OpMemberName DebugDeclare DebugInlinedAt OpTypeForwardPointer BufferBlock OpCopyLogical DontInline
        OpFUnordLessThan 0x1.8p+128";
    let texts: Vec<_> = cases().take(2500).map(|case| text(&case)).collect();
    let missing: Vec<_> =
        WORDS.split_whitespace().filter(|word| !texts.iter().any(|text| text.contains(word))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn a_compiler_that_drops_what_no_run_shows_is_caught() {
    let careless = |compilation: &Compilation<'_>, observer: &mut dyn Observer| {
        let mut stages = compilation.stages.to_vec();
        for variable in stages.iter_mut().flat_map(|program| program.variables.items_mut()) {
            if let VariableKind::Output(attribute) = &mut variable.kind {
                attribute.invariant = false;
            }
        }
        Shadewright::default().compile(&Compilation { stages: &stages, ..*compilation }, observer)
    };
    let case = cases().find(|case| text(case).contains(" Invariant")).unwrap();
    let Verdict::Failed(finding) = Checker::new(careless, Evaluator).check(&case).verdict else { panic!("{case:?}") };
    assert_eq!(finding.cause.to_string(), "changed-meaning: invariant");
}

#[test]
fn a_misreading_of_each_kind_is_caught() {
    let misreadings = [
        ("RowMajor", "ColMajor"),
        ("InclusiveScan", "Reduce"),
        ("BallotFindLSB", "BallotFindMSB"),
        ("QuadSwap", "QuadBroadcast"),
        (" SmoothStep ", " FMix "),
        (" Reflect ", " Step "),
        (" FaceForward ", " FMix "),
        ("PackSnorm", "PackUnorm"),
        ("AtomicIIncrement", "AtomicIDecrement"),
        ("SampleProjExplicit", "SampleExplicit"),
        ("OpFwidth ", "OpDPdx "),
        (" NoPerspective", " Flat"),
    ];
    let cases: Vec<_> = cases().take(1500).collect();
    for misreading @ (word, _) in misreadings {
        let mut with_word = cases.iter().filter(|case| text(case).contains(word));
        assert!(with_word.any(|case| is_caught(case, misreading)), "{word}");
    }
}

struct Misreads((&'static str, &'static str));

impl Judge for Misreads {
    type Evidence = ();

    fn judge(&mut self, case: &Case) -> Option<()> {
        is_caught(case, self.0).then_some(())
    }
}

#[test]
fn a_misreading_shrinks_to_a_few_instructions() {
    let misreading = ("InclusiveScan", "ExclusiveScan");
    let failing = cases().filter(|case| text(case).contains(misreading.0) && is_caught(case, misreading));
    for case in failing.take(2) {
        let small = reduce(&case, Misreads(misreading), Budget::UNLIMITED).unwrap().case;
        assert!(is_caught(&small, misreading) && small.source.instruction_count() <= 8, "{small:?}");
        assert!(small.source.telling_words().iter().any(|name| name.starts_with("GroupNonUniform")), "{small:?}");
    }
}

struct AsksResidency;

impl Judge for AsksResidency {
    type Evidence = ();

    fn judge(&mut self, case: &Case) -> Option<()> {
        text(case).contains("OpImageSparseTexelsResident").then_some(())
    }
}

#[test]
fn a_reduction_keeps_the_lookup_behind_a_residency_code() {
    let case = cases().find(|case| AsksResidency.judge(case).is_some()).unwrap();
    let small = reduce(&case, AsksResidency, Budget::UNLIMITED).unwrap().case;
    assert_eq!(text(&small).matches("OpImageSparse").count(), 2, "{small:?}");
}

#[test]
fn bad_assembly_and_invalid_modules_are_bad_input() {
    let error = Case::parse("spirv 1.3\nOpCapability Shader\nOpNonsense\n").unwrap_err();
    assert!(error.line == 3 && error.message.contains("OpNonsense"), "{error}");
    assert!(Case::parse("spirv 1.9\n").unwrap_err().message.contains("spirv 1.6"));
    let invalid = Case::parse("spirv 1.3\nOpCapability Shader\n").unwrap();
    assert!(matches!(check_case(&invalid).verdict, Verdict::BadCase(_)));
}

#[test]
fn modules_for_a_subject_keep_to_the_standard_layouts() {
    use shadewright_spirv::module::Framed;
    use shadewright_spirv::validate::{Rules, validate};
    let (mut random, mut bytes) = (Xoshiro256PlusPlus::seed_from_u64(2), vec![0; BYTES]);
    for _ in 0..150 {
        random.fill_bytes(&mut bytes);
        let case = generate(&mut Unstructured::new(&bytes), &Options { comparable: true, ..Options::default() });
        let validity = validate(Framed::new(&case.source.modules()[0]).unwrap(), Rules::Strict, true);
        assert_eq!(validity, Ok(()), "{case:?}");
    }
}
