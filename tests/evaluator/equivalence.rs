//! Whether one module computes what another allows, on pairs of small fragment shaders.

use shadewright_spirv::equivalence::{Equivalence, equivalence};
use shadewright_spirv::inputs::complete;
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Parsed;
use shadewright_spirv::pipeline::Pipeline;

/// `;` parts the instructions of `body`, and `%x = Name ...` stands for `%x = OpName %f32 ...`.
fn module(body: &str) -> [Parsed; 1] {
    let expand = |line: &str| match line.trim().split_once(" = ") {
        Some((result, rest)) if !rest.starts_with("Op") => format!("{result} = Op{}", rest.replacen(' ', " %f32 ", 1)),
        _ => line.trim().to_owned(),
    };
    let (decorations, code): (Vec<_>, Vec<_>) =
        body.split(';').map(expand).partition(|it| it.starts_with("OpDecorate"));
    let text = include_str!("equivalence.spvasm").replace("DECORATIONS", &decorations.join("\n"));
    [Parsed::from_words(&super::assemble(&text.replace("BODY", &code.join("\n")))).unwrap()]
}

/// The answer must be the same on each of several sets of inputs.
#[track_caller]
fn expect(wanted: &str, reference: &str, candidate: &str) {
    let (ours, theirs) = (module(reference), module(candidate));
    for seed in 0..16 {
        let inputs = complete(&ours, &Inputs { seed, ..Inputs::default() }).unwrap();
        let pipeline = Pipeline::new(&ours, &inputs).unwrap();
        let answer = equivalence(&pipeline, &pipeline.with_modules(&theirs, &inputs).unwrap(), &inputs);
        let (name, detail) = match answer {
            Equivalence::Same { comparison, .. } => ("same", format!("{comparison:?}")),
            Equivalence::Differs(mismatch) => ("differs", mismatch.to_string()),
            Equivalence::Stops(stop) => ("stops", stop.to_string()),
            Equivalence::Unknown(stop) => ("unknown", stop.to_string()),
        };
        assert_eq!(name, wanted, "seed {seed}: {detail}\n{reference}\n{candidate}");
    }
}

const FACTORED: &str = "%s = FAdd %a %b; %t = FAdd %s %tenth; %p = FMul %t %c; %x = FDiv %p %f3";
const DISTRIBUTED: &str = "%k = FDiv %c %f3; %s = FAdd %b %tenth; %p = FMul %s %k; %x = ExtInst %glsl Fma %a %k %p";
const WRONG: &str = "%s = FSub %a %b; %t = FAdd %s %tenth; %p = FMul %t %c; %x = FDiv %p %f3";
const SAMPLE: &str = "%texel = OpImageSampleImplicitLod %f32x4 %one_texture %x; %result = CompositeExtract %texel 0";

#[test]
fn rearranging_is_allowed_whatever_uses_the_result() {
    let uses = [
        "%result = FMul %x %x",
        "%result = ExtInst %glsl Fract %x",
        "%y = ExtInst %glsl Sin %x; %result = ExtInst %glsl Exp %y",
        "%i = OpConvertFToS %u32 %x; %result = ConvertSToF %i",
        SAMPLE,
        "%less = OpFOrdLessThan %bool %x %f1; OpSelectionMerge %end None; OpBranchConditional %less %then %end; \
         %then = OpLabel; OpBranch %end; %end = OpLabel; %result = Phi %x %then %a %entry",
    ];
    for using in uses {
        expect("same", &format!("{FACTORED}; {using}"), &format!("{DISTRIBUTED}; {using}"));
        expect("same", &format!("{DISTRIBUTED}; {using}"), &format!("{FACTORED}; {using}"));
        expect("differs", &format!("{FACTORED}; {using}"), &format!("{WRONG}; {using}"));
    }
}

#[test]
fn a_sample_shows_its_image_and_operands_but_not_their_last_bits() {
    let reference = format!("{FACTORED}; {SAMPLE}");
    expect("differs", &reference, &reference.replace("%one_texture", "%other_texture"));
    expect("differs", &reference, &reference.replace("%one_texture %x", "%one_texture %x Bias %f1"));
    expect("same", &reference, &reference.replace("%one_texture %x", "%one_texture %x ConstOffset %u0"));
    expect("differs", &reference, &reference.replace("%one_texture %x", "%one_texture %x ConstOffset %u1"));
    let at = |place: &str| SAMPLE.replace("%x", place);
    expect("differs", &reference, &format!("{FACTORED}; %y = FAdd %x %little; {}", at("%y")));
    expect("same", &at("%tenth"), &at("%next_to_tenth"));
    let precise = "OpDecorate %sum NoContraction; %sum = FAdd %a %b";
    expect("differs", &format!("{precise}; {}", at("%tenth")), &format!("{precise}; {}", at("%next_to_tenth")));
}

#[test]
fn exact_results_keep_every_bit() {
    expect("differs", "%result = CopyObject %tenth", "%result = CopyObject %next_to_tenth");
}

#[test]
fn a_branch_that_no_lane_decides_may_go_the_likely_way() {
    let branch = |condition: &str| {
        format!(
            "%q = FDiv %f6 %f3; %is = {condition} %bool %q %f2; OpSelectionMerge %end None; \
             OpBranchConditional %is %then %end; %then = OpLabel; OpBranch %end; %end = OpLabel; \
             %result = Phi %a %then %b %entry"
        )
    };
    expect("same", &branch("OpFOrdLessThan"), "%result = CopyObject %b");
    // The quotient may be a little less than 2, so the other way is no fault either.
    expect("unknown", &branch("OpFOrdLessThan"), "%result = CopyObject %a");
}

#[test]
fn only_a_relaxed_reference_allows_half_precision() {
    let (plain, halved) = ("%result = FMul %x %x", "%y = FMul %x %x; %h = OpFConvert %f16 %y; %result = FConvert %h");
    let start = "%s = FAdd %a %tenth; %x = FDiv %s %f3";
    let relaxed = format!("OpDecorate %result RelaxedPrecision; {start}; {plain}");
    expect("differs", &format!("{start}; {plain}"), &format!("{start}; {halved}"));
    expect("same", &relaxed, &format!("{start}; {halved}"));
    expect("differs", &relaxed, &format!("{start}; %result = FAdd %x %x"));
}

#[test]
fn agreeing_on_nothing_is_not_agreeing() {
    let undefined = "%minus = FNegate %f1; %result = ExtInst %glsl Sqrt %minus";
    expect("unknown", undefined, undefined);
    expect("differs", &format!("{FACTORED}; %result = FMul %x %x"), undefined);
}

#[test]
fn a_candidate_that_does_not_end_is_blamed() {
    let endless = "OpBranch %loop; %loop = OpLabel; %always = OpIEqual %bool %u0 %u0; OpLoopMerge %end %loop None; \
                   OpBranchConditional %always %loop %end; %end = OpLabel; %result = CopyObject %a";
    let (ours, theirs) = (module("%result = CopyObject %a"), module(endless));
    let mut inputs = complete(&ours, &Inputs::default()).unwrap();
    inputs.draw.fragments = 4;
    let pipeline = Pipeline::new(&ours, &inputs).unwrap();
    let answer = equivalence(&pipeline, &pipeline.with_modules(&theirs, &inputs).unwrap(), &inputs);
    assert!(matches!(answer, Equivalence::Stops(_)), "{answer:?}");
}

#[test]
fn a_relaxed_instruction_of_the_reference_may_be_undefined_too() {
    let divides = "%n = OpConvertFToU %u32 %zero; %q = OpUDiv %u32 %u1 %n; %result = ConvertUToF %q";
    let module = format!("OpDecorate %zero RelaxedPrecision; %zero = FMul %f0 %f1; {divides}");
    expect("unknown", &module, &module);
}

#[test]
fn a_select_on_an_undefined_result_is_no_difference() {
    let module = "%minus = FNegate %f1; %n = OpConvertFToU %u32 %minus; %is = OpIEqual %bool %n %u1; %result = Select %is %f1 %f2";
    expect("unknown", module, module);
}
