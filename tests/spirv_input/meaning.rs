//! What a module says beyond its results, which no validator or run would miss, must be in the recompiled one too.

use super::snippet::Snippet;
use shadewright::front::spirv::{Options, translate};
use shadewright::{Bindings, Emitter, Profile, RuntimeInfo, Shader};
use shadewright_spirv::text::{Spelling, disassemble};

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
