//! Rules that the validator does not check. A step that broke one would turn a tool's fault into a false alarm.

use crate::module::{Operands, Parsed, View};
use rspirv::dr::{Instruction, Operand};
use shadewright_vocabulary::Stage;
use spirv::{Capability, Decoration, ExecutionMode, ImageFormat, Op, StorageClass, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    /// A specialisation constant inserts or extracts a part that its composite does not have.
    StrayIndex,
    /// A residency code is opaque, so a constant in its place means what a driver likes.
    MadeUpResidency,
    /// `LocalSizeId` names a zero, or what is no integer.
    WorkgroupSize,
    /// A geometry shader does not say how many vertices it emits.
    NoOutputVertices,
    /// A member has the layout of a matrix, and holds none.
    LayoutWithoutMatrix,
    /// An integer or a double in a fragment shader's input block is not `Flat`.
    InterpolatedInteger,
    /// `OpConstantComposite` has a specialisation constant among its parts.
    SpecialisedPart,
    /// A pointer is chosen in a run, without the capability for that.
    VariablePointer,
    /// An image's format holds another kind of number than its texels have.
    FormatOfOtherKind,
}

pub fn breaches(parsed: &Parsed) -> Vec<Breach> {
    let (module, view) = (parsed.module(), &View::new(parsed.module()));
    let declares =
        |test: fn(&View<'_>, &Instruction) -> bool| module.types_global_values.iter().any(|it| test(view, it));
    let mode = |mode| module.execution_modes.iter().find(|it| it.operands[1] == Operand::ExecutionMode(mode));
    let is_bad_size = |id| view.defined_by(view.type_of(id), Op::TypeInt).is_none() || is_plain_zero(view, id);
    let has_variable_pointers = [Capability::VariablePointers, Capability::VariablePointersStorageBuffer]
        .into_iter()
        .any(|capability| parsed.declares(capability));
    let found = [
        (Breach::StrayIndex, declares(has_stray_index)),
        (Breach::MadeUpResidency, has_made_up_residency(view)),
        (Breach::WorkgroupSize, mode(ExecutionMode::LocalSizeId).is_some_and(|it| it.ids_from(2).any(is_bad_size))),
        (
            Breach::NoOutputVertices,
            parsed.stage() == Some(Stage::Geometry) && mode(ExecutionMode::OutputVertices).is_none(),
        ),
        (Breach::LayoutWithoutMatrix, declares(has_layout_without_matrix)),
        (Breach::InterpolatedInteger, parsed.stage() == Some(Stage::Fragment) && declares(is_interpolated_integer)),
        (Breach::SpecialisedPart, declares(has_specialised_part)),
        (Breach::VariablePointer, !has_variable_pointers && view.code().any(|inst| chooses_pointer(view, inst))),
        (Breach::FormatOfOtherKind, declares(has_format_of_other_kind)),
    ];
    found.into_iter().filter_map(|(breach, is_there)| is_there.then_some(breach)).collect()
}

fn has_stray_index(view: &View<'_>, inst: &Instruction) -> bool {
    let composite = match inst.operands.first() {
        Some(Operand::LiteralSpecConstantOpInteger(Op::CompositeExtract)) => 1,
        Some(Operand::LiteralSpecConstantOpInteger(Op::CompositeInsert)) => 2,
        _ => return false,
    };
    let mut indices = (composite + 1..inst.operands.len()).filter_map(|at| inst.literal(at));
    indices.try_fold(view.type_of(inst.id(composite)), |ty, index| part(view, ty, index)).is_none()
}

fn part(view: &View<'_>, ty: Word, index: u32) -> Option<Word> {
    let ty = view.definition(ty)?;
    match ty.op() {
        Op::TypeStruct => ty.ids_from(0).nth(index as usize),
        Op::TypeArray => view.length(ty).is_none_or(|length| index < length).then(|| ty.id(0)),
        Op::TypeVector | Op::TypeMatrix => (index < ty.literal(1)?).then(|| ty.id(0)),
        _ => None,
    }
}

fn has_made_up_residency(view: &View<'_>) -> bool {
    let mut codes = view.code().filter(|inst| inst.op() == Op::ImageSparseTexelsResident).map(|inst| inst.id(0));
    let has_lookup = || {
        view.code()
            .any(|inst| inst.class.opname.starts_with("ImageSparse") && inst.op() != Op::ImageSparseTexelsResident)
    };
    codes.any(|code| !has_lookup() || view.definition(code).is_some_and(|it| it.op().is_constant()))
}

fn is_plain_zero(view: &View<'_>, id: Word) -> bool {
    view.defined_by(id, Op::ConstantNull).is_some()
        || view.defined_by(id, Op::Constant).is_some_and(|constant| constant.literal(0) == Some(0))
}

fn has_layout_without_matrix(view: &View<'_>, inst: &Instruction) -> bool {
    let has_layout = |member| {
        [Decoration::RowMajor, Decoration::ColMajor, Decoration::MatrixStride]
            .into_iter()
            .any(|decoration| view.has((inst.result_id.unwrap_or(0), Some(member)), decoration))
    };
    let is_matrix = |ty| view.defined_by(view.without_arrays(ty), Op::TypeMatrix).is_some();
    inst.op() == Op::TypeStruct && inst.ids_from(0).zip(0..).any(|(ty, member)| has_layout(member) && !is_matrix(ty))
}

fn is_interpolated_integer(view: &View<'_>, inst: &Instruction) -> bool {
    let Some(input) = inst.result_id.and_then(|id| view.global(id)) else { return false };
    let is_exempt = [Decoration::Flat, Decoration::BuiltIn, Decoration::PerVertexKHR];
    input.class == StorageClass::Input
        && !is_exempt.into_iter().any(|decoration| view.has((input.id, None), decoration))
        && must_be_flat(view, input.pointee)
}

fn must_be_flat(view: &View<'_>, id: Word) -> bool {
    let Some(ty) = view.definition(id) else { return false };
    let is_exempt =
        |member| [Decoration::Flat, Decoration::BuiltIn].into_iter().any(|it| view.has((id, Some(member)), it));
    match ty.op() {
        Op::TypeInt => true,
        Op::TypeFloat => ty.literal(0) == Some(64),
        Op::TypeVector | Op::TypeMatrix | Op::TypeArray => must_be_flat(view, ty.id(0)),
        Op::TypeStruct => ty.ids_from(0).zip(0..).any(|(ty, member)| !is_exempt(member) && must_be_flat(view, ty)),
        _ => false,
    }
}

fn has_specialised_part(view: &View<'_>, inst: &Instruction) -> bool {
    let is_specialised = |id| view.definition(id).is_some_and(|part| part.class.opname.starts_with("SpecConstant"));
    inst.op() == Op::ConstantComposite && inst.ids_from(0).any(is_specialised)
}

fn chooses_pointer(view: &View<'_>, inst: &Instruction) -> bool {
    let class = inst.result_id.filter(|_| matches!(inst.op(), Op::Select | Op::Phi)).and_then(|id| view.class_of(id));
    class.is_some_and(|class| class != StorageClass::PhysicalStorageBuffer)
}

fn has_format_of_other_kind(view: &View<'_>, inst: &Instruction) -> bool {
    let Some(image) = inst.result_id.and_then(|id| view.image_type(id)) else { return false };
    // Only the names of integer formats end in `i` or `ui`.
    let holds_integers = format!("{:?}", image.format).ends_with('i');
    image.format != ImageFormat::Unknown && holds_integers != view.defined_by(image.texel, Op::TypeInt).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{Numbering, assemble};

    /// A module with `head` before its types and `rest` after them breaks the rule where `word` is `bad`, and only then.
    #[track_caller]
    fn expect(breach: Breach, head: &str, rest: &str, [good, bad]: [&str; 2]) {
        let found = |word| {
            let text = format!(
                "OpCapability Shader\n{head}
                %float = OpTypeFloat 32
                %int = OpTypeInt 32 0
                %zero = OpConstant %int 0
                %one = OpConstant %int 1
                {rest}"
            );
            let words = assemble(&text.replace("WORD", word), 5, Numbering::Afresh).unwrap();
            breaches(&Parsed::from_words(&words).unwrap())
        };
        assert_eq!((found(good), found(bad)), (vec![], vec![breach]));
    }

    #[test]
    fn each_breach_is_told_from_a_sound_module() {
        const MAIN: &str =
            "%void = OpTypeVoid\n%fn = OpTypeFunction %void\n%main = OpFunction %void None %fn\n%l = OpLabel";
        let main = |code: &str| format!("{MAIN}\n{code}\nOpReturn\nOpFunctionEnd");
        let single = "%single = OpTypeStruct %int\n%null = OpConstantNull %single\n%part = OpSpecConstantOp WORD";
        expect(
            Breach::StrayIndex,
            "",
            single,
            ["%single CompositeInsert %one %null 0", "%single CompositeInsert %one %null 1"],
        );
        expect(Breach::StrayIndex, "", single, ["%int CompositeExtract %null 0", "%int CompositeExtract %null 0 0"]);
        let sized = "OpEntryPoint GLCompute %main \"m\"\nOpExecutionModeId %main LocalSizeId %one %one WORD";
        expect(Breach::WorkgroupSize, sized, &main(""), ["%one", "%zero"]);
        let geometry = "OpEntryPoint Geometry %main \"m\"\nOpExecutionMode %main WORD 1";
        expect(Breach::NoOutputVertices, geometry, &main(""), ["OutputVertices", "Invocations"]);
        let member = "%v = OpTypeVector %float 2\n%m = OpTypeMatrix %v 2\n%s = OpTypeStruct WORD";
        expect(Breach::LayoutWithoutMatrix, "OpMemberDecorate %s 0 RowMajor", member, ["%m", "%v"]);
        let input =
            format!("%s = OpTypeStruct %int\n%p = OpTypePointer Input %s\n%in = OpVariable %p Input\n{}", main(""));
        let fragment = "OpEntryPoint Fragment %main \"m\" %in\nOpMemberDecorate %s 0 WORD";
        expect(Breach::InterpolatedInteger, fragment, &input, ["Flat", "Centroid"]);
        let pair = "%v = OpTypeVector %int 2\n%k = OpSpecConstant %int 1\n%c = OpConstantComposite %v %one WORD";
        expect(Breach::SpecialisedPart, "", pair, ["%zero", "%k"]);
        let choice =
            "%bool = OpTypeBool\n%yes = OpConstantTrue %bool\n%p = OpTypePointer StorageBuffer %int\n%n = OpUndef %p";
        let choice = format!("{choice}\n{}", main("%c = OpSelect %p %yes %n %n"));
        expect(Breach::VariablePointer, "OpCapability WORD", &choice, ["VariablePointers", "Int64"]);
        expect(Breach::FormatOfOtherKind, "", "%i = OpTypeImage %int 2D 0 0 0 2 WORD", ["R32ui", "Rg8Snorm"]);
    }
}
