//! What a module says beyond its results, which no validator or run would miss, must be in the recompiled one too.

use super::snippet::Snippet;
use shadewright::front::spirv::{Options, translate};
use shadewright::{Bindings, Emitter, Profile, RuntimeInfo, Shader};
use shadewright_spirv::text::{Spelling, disassemble};
use spirv::{Decoration, Op};

fn recompiled(snippet: &str) -> String {
    let program = translate(&Snippet::new("", snippet).words, &Options::default()).unwrap();
    let shader = Shader::new(program, &Profile::default()).unwrap();
    let module = shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default()).unwrap();
    disassemble(&module.words, Spelling::Numbers).unwrap()
}

/// Reads `%b` before and after a store to `%a`.
const TWO_BUFFERS: &str = "%block = OpTypeStruct %u32 %u32
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpMemberDecorate %block 1 Offset 4
%a = OpVariable %StorageBuffer(block) StorageBuffer
%b = OpVariable %StorageBuffer(block) StorageBuffer
OpDecorate %a Binding 0
OpDecorate %b Binding 1
%in_a = OpAccessChain %StorageBuffer(u32) %a %u32(0)
%in_b = OpAccessChain %StorageBuffer(u32) %b %u32(0)
%result = OpAccessChain %StorageBuffer(u32) %a %u32(1)
%before = OpLoad %u32 %in_b
OpStore %in_a %u32(7)
%after = OpLoad %u32 %in_b
%change = OpISub %u32 %after %before
OpStore %result %change
";

#[test]
fn aliased_buffers_stay_so_and_are_not_taken_for_constant() {
    let apart = recompiled(TWO_BUFFERS);
    assert!(!apart.contains("Aliased") && apart.contains("NonWritable"), "{apart}");
    let aliased = recompiled(&format!("{TWO_BUFFERS}OpDecorate %a Aliased\nOpDecorate %b Aliased"));
    assert!(aliased.matches("Aliased").count() == 2 && !aliased.contains("NonWritable"), "{aliased}");
    assert_eq!(aliased.matches("OpLoad").count(), 2, "{aliased}");
}

#[test]
fn aliased_images_stay_so() {
    let text = recompiled(
        "%image = OpTypeImage %u32 2D 0 0 0 2 R32ui
        %a = OpVariable %UniformConstant(image) UniformConstant
        %b = OpVariable %UniformConstant(image) UniformConstant
        OpDecorate %a Binding 0
        OpDecorate %b Binding 1
        OpDecorate %a Aliased
        OpDecorate %b Aliased
        %from = OpLoad %image %a
        %to = OpLoad %image %b
        %texel = OpImageRead %u32x4 %from %i32x2(0,0)
        OpImageWrite %to %i32x2(1,0) %texel",
    );
    assert!(text.matches("Aliased").count() == 2 && !text.contains("NonWritable"), "{text}");
}

#[test]
fn outputs_keep_their_interpolation() {
    for decoration in ["Flat", "NoPerspective", "Centroid", "Sample"] {
        let text = recompiled(&format!(
            "; stage: Vertex
            %out = OpVariable %Output(f32) Output
            OpDecorate %out Location 0
            OpDecorate %out {decoration}
            OpStore %out %f32(1)"
        ));
        assert!(text.lines().any(|line| line.contains("OpDecorate") && line.ends_with(decoration)), "{text}");
    }
}

/// A decoration that a later grammar adds is refused until someone has decided what it means here.
#[test]
fn every_decoration_of_the_grammar_is_listed_or_refused_by_name() {
    const TAKEN: &str =
        "RelaxedPrecision SpecId Block BufferBlock RowMajor ColMajor ArrayStride MatrixStride GLSLShared
        GLSLPacked BuiltIn NoPerspective Flat Patch Centroid Sample Invariant Restrict Aliased Volatile Coherent
        NonWritable NonReadable Uniform UniformId Stream Location Component Index Binding DescriptorSet Offset XfbBuffer
        XfbStride FPRoundingMode NoContraction InputAttachmentIndex NoSignedWrap NoUnsignedWrap ViewportRelativeNV
        PerVertexKHR NonUniform RestrictPointer AliasedPointer CounterBuffer UserSemantic UserTypeGOOGLE";
    let plain = Snippet::new("", "%unused = OpIAdd %u32 %lane %lane\nOpDecorate %unused Location 0").words;
    let location = plain.windows(3).position(|words| words[0] == 4 << 16 | Op::Decorate as u32 && words[2] == 30);
    let mut taken = Vec::new();
    for code in 0..10_000 {
        let mut words = plain.clone();
        words[location.unwrap() + 2] = code;
        let name = Decoration::from_u32(code).map_or(code.to_string(), |decoration| format!("{decoration:?}"));
        match translate(&words, &Options::default()) {
            Ok(_) => taken.push(name),
            Err(error) => assert!(error.to_string().starts_with(&format!("decoration {name} is not")), "{error}"),
        }
    }
    assert_eq!(taken, TAKEN.split_whitespace().collect::<Vec<_>>());
}
