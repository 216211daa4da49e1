//! Reads the `stage` line and the variables.

use super::constant::parse_lane;
use super::is_identifier;
use super::lexer::{Cursor, Parsed, Token};
use super::qualifiers::Qualifiers;
use crate::ir::{
    Access, Array, Attribute, Binding, Buffer, BuiltIn, BuiltInLength, Capture, Count, DenormMode, DepthHint,
    DerivativeGroup, Descriptor, Dim, FloatControls, FloatMode, Format, Image, ImageUse, InputTopology, Interlock,
    Interpolation, Layout, Member, Modes, OutputTopology, Program, Role, RoundingMode, Sampling, Scalar, Shape, Slot,
    Spec, Stage, SubgroupRules, TessPrimitive, TessSpacing, TexelKind, Var, Variable, VariableKind, Visibility,
};
use rustc_hash::FxHashMap;
use shadewright_vocabulary::suggestion;

/// By their spelling, with the `@`.
pub type VariableNames<'a> = FxHashMap<&'a str, Var>;

pub fn stage_line(cursor: &mut Cursor<'_>) -> Parsed<Program> {
    cursor.expect("stage")?;
    let mut program = Program::new(cursor.take().one_of(Stage::ALL)?);
    let mut qualifiers = Qualifiers::parse(cursor)?;
    program.modes = modes(&mut qualifiers)?;
    qualifiers.finish()?;
    cursor.end_line()?;
    Ok(program)
}

fn modes(given: &mut Qualifiers<'_>) -> Parsed<Modes> {
    let default = Modes::default();
    Ok(Modes {
        float_controls: FloatControls {
            f16: float_mode(given, Scalar::F16)?,
            f32: float_mode(given, Scalar::F32)?,
            f64: float_mode(given, Scalar::F64)?,
        },
        workgroup_size: given.value("workgroup_size")?.map_or(Ok(default.workgroup_size), workgroup_size)?,
        vulkan_memory_model: given.flag("vulkan_memory_model")?,
        subgroup_rules: given.choice("subgroup_rules", SubgroupRules::ALL)?.unwrap_or_default(),
        specialised_workgroup_size: [
            given.numbered("workgroup_x", 'S')?.map(Spec),
            given.numbered("workgroup_y", 'S')?.map(Spec),
            given.numbered("workgroup_z", 'S')?.map(Spec),
        ],
        derivative_group: given.choice("derivative_group", DerivativeGroup::ALL)?,
        output_vertices: given.number("output_vertices")?.unwrap_or(default.output_vertices),
        tess_primitive: given.choice("tess_primitive", TessPrimitive::ALL)?,
        tess_spacing: given.choice("tess_spacing", TessSpacing::ALL)?,
        tess_clockwise: given.choice("tess_clockwise", &[false, true])?,
        tess_point_mode: given.flag("tess_point_mode")?,
        input_topology: given.choice("input_topology", InputTopology::ALL)?.unwrap_or(default.input_topology),
        nv_extensions: given.flag("nv_extensions")?,
        keeps_topology: given.flag("keeps_topology")?,
        forgets_outputs: given.flag("forgets_outputs")?,
        output_topology: given.choice("output_topology", OutputTopology::ALL)?.unwrap_or(default.output_topology),
        invocations: given.number("invocations")?.unwrap_or(default.invocations),
        early_fragment_tests: given.flag("early_fragment_tests")?,
        depth_hint: given.choice("depth_hint", DepthHint::ALL)?,
        interlock: given.choice("interlock", Interlock::ALL)?,
    })
}

fn float_mode(given: &mut Qualifiers<'_>, scalar: Scalar) -> Parsed<FloatMode> {
    Ok(FloatMode {
        denorms: given.choice(&format!("{scalar}_denorms"), DenormMode::ALL)?,
        rounding: given.choice(&format!("{scalar}_rounding"), RoundingMode::ALL)?,
        preserve_signed_zero_inf_nan: given.flag(&format!("{scalar}_preserve_signed_zero_inf_nan"))?,
    })
}

fn workgroup_size(token: Token<'_>) -> Parsed<[u32; 3]> {
    let mut size = [1; 3];
    for (axis, length) in token.text.split('x').enumerate() {
        match (size.get_mut(axis), length.parse()) {
            (Some(slot), Ok(length)) => *slot = length,
            _ => return Err(token.unexpected("a size such as `64` or `8x8x1`")),
        }
    }
    Ok(size)
}

pub fn variable<'a>(cursor: &mut Cursor<'a>, program: &mut Program, names: &mut VariableNames<'a>) -> Parsed<Var> {
    let token = cursor.take();
    let (label, position) = (&token.text[1..], program.variables.len());
    if position + 1 >= Access::MAX_VARIABLES {
        return Err(token.fault("the program has too many variables"));
    } else if !is_identifier(label) && label != position.to_string() {
        // A case's inputs refer to the number, so it must not shift in silence.
        return Err(token.unexpected(&format!("a name, or the variable's position (`@{position}`)")));
    } else if names.contains_key(token.text) {
        return Err(token.fault(format!("`{}` is declared twice", token.text)));
    }
    cursor.expect("=")?;
    let variable = declaration(cursor, program.stage, names)?;
    cursor.end_line()?;
    let var = program.variables.push(Variable { name: is_identifier(label).then(|| label.into()), ..variable });
    names.insert(token.text, var);
    Ok(var)
}

fn declaration(cursor: &mut Cursor<'_>, stage: Stage, names: &VariableNames<'_>) -> Parsed<Variable> {
    const KEYWORDS: &[&str] = &[
        "local",
        "workgroup",
        "input",
        "output",
        "uniform",
        "storage",
        "push_constants",
        "sampler",
        "combined",
        "texture",
        "image",
        "input_attachment",
    ];
    let keyword = cursor.take().one_of(KEYWORDS)?;
    match keyword {
        "local" => return array(cursor, VariableKind::Local),
        "workgroup" => return array(cursor, VariableKind::Workgroup),
        "input" => return attribute(cursor, stage, false).map(VariableKind::Input).map(Variable::new),
        "output" => return attribute(cursor, stage, true).map(VariableKind::Output).map(Variable::new),
        _ => {}
    }
    let mut given = Qualifiers::parse(cursor)?;
    let kind = match keyword {
        "uniform" => VariableKind::Uniform(buffer(&mut given)?),
        "storage" => VariableKind::Storage(buffer(&mut given)?),
        "push_constants" => VariableKind::PushConstants {
            start: given.number("start")?.unwrap_or(0),
            end: given.required("end")?.number()?,
        },
        "sampler" => VariableKind::Sampler(descriptor(&mut given)?),
        _ => VariableKind::Image(image(keyword, &mut given)?),
    };
    let mut variable = Variable::new(kind);
    if variable.kind.is_byte_addressed() {
        let find =
            |name: Token<'_>| names.get(name.text).copied().ok_or_else(|| name.unexpected("an earlier variable"));
        variable.layout = given.numbered("layout", 'T')?.map(Layout);
        variable.alias_of = given.value("alias_of")?.map(find).transpose()?;
    }
    given.finish().map(|()| variable)
}

fn length(cursor: &mut Cursor<'_>) -> Parsed<Option<u32>> {
    if !cursor.accept("[") {
        return Ok(None);
    }
    let length = cursor.take().number()?;
    cursor.expect("]").map(|()| Some(length))
}

fn array(cursor: &mut Cursor<'_>, kind: fn(Array) -> VariableKind) -> Parsed<Variable> {
    let scalar = cursor.take().one_of(Scalar::ALL)?;
    let length = length(cursor)?.unwrap_or(1);
    let mut contents = Vec::new();
    if cursor.accept("(") {
        while contents.is_empty() || cursor.accept(",") {
            contents.push(parse_lane(cursor.take(), scalar)?);
        }
        cursor.expect(")")?;
    }
    let mut given = Qualifiers::parse(cursor)?;
    let (zeroed, volatile) = (given.flag("zeroed")?, given.flag("volatile")?);
    let specialised_length = given.numbered("length", 'S')?.map(Spec);
    given.finish()?;
    let contents = (!contents.is_empty()).then(|| contents.into());
    Ok(Variable { contents, ..Variable::new(kind(Array { scalar, length, zeroed, volatile, specialised_length })) })
}

/// Whether a generic attribute that is not the patch's is per vertex without saying so.
pub fn is_arrayed_interface(stage: Stage, is_output: bool) -> bool {
    BuiltIn::Position.is_per_vertex(stage, is_output)
}

fn attribute(cursor: &mut Cursor<'_>, stage: Stage, is_output: bool) -> Parsed<Attribute> {
    let first = cursor.take();
    let builtin = BuiltIn::from_name(first.text);
    let ty = builtin.map(|builtin| builtin.row().ty).or(first.as_type().filter(|ty| !ty.is_matrix()));
    let mut shape = Shape::of(ty.ok_or_else(|| {
        let mut fault = first.unexpected("a type or the name of a built-in");
        fault.message += &suggestion(first.text, BuiltIn::ALL.iter().map(|builtin| builtin.name()));
        fault
    })?);
    while let Some(length) = length(cursor)? {
        shape.dims.push(length);
    }
    match builtin.map(|builtin| builtin.row().length) {
        Some(BuiltInLength::Fixed(length)) if shape.dims.is_empty() => shape.dims.push(length),
        Some(BuiltInLength::UpTo(_)) if shape.dims.is_empty() => shape.dims.push(1),
        _ => {}
    }

    let mut given = Qualifiers::parse(cursor)?;
    (shape.signed, shape.matrix) = (given.flag("signed")?, given.flag("matrix")?);
    let patch = given.flag("patch")?;
    let (role, implied_per_vertex) = match builtin {
        Some(builtin) => (Role::BuiltIn(builtin), builtin.is_per_vertex(stage, is_output)),
        None => {
            let (location, component) = (given.required("location")?.number()?, given.number("component")?);
            let slot = Slot { location, component: component.unwrap_or(0) };
            (Role::Generic(slot), !patch && is_arrayed_interface(stage, is_output))
        }
    };
    let attribute = Attribute {
        role,
        shape,
        per_vertex: given.flag("per_vertex")? || implied_per_vertex,
        patch,
        interpolation: given.flag_of(Interpolation::ALL, Interpolation::name)?.unwrap_or_default(),
        sampling: given.flag_of(Sampling::ALL, Sampling::name)?.unwrap_or_default(),
        relaxed: given.flag("relaxed")?,
        member: match given.numbered("member_of", 'T')? {
            Some(of) => Some(Member { of: Layout(of), position: given.required("position")?.number()? }),
            None => None,
        },
        semantic: given.number("semantic")?,
        invariant: given.flag("invariant")?,
        stream: given.number("stream")?.unwrap_or(0),
        blend_index: given.number("blend_index")?.unwrap_or(0),
        viewport_relative: given.flag("viewport_relative")?,
        capture: capture(&mut given)?,
    };
    given.finish().map(|()| attribute)
}

fn capture(given: &mut Qualifiers<'_>) -> Parsed<Option<Capture>> {
    let (buffer, offset) = (given.number("xfb_buffer")?, given.number("xfb_offset")?);
    let stride = match buffer.or(offset) {
        Some(_) => Some(given.required("xfb_stride")?.number()?),
        None => given.number("xfb_stride")?,
    };
    Ok(stride.map(|stride| Capture { buffer: buffer.unwrap_or(0), stride, offset: offset.unwrap_or(0) }))
}

fn descriptor(given: &mut Qualifiers<'_>) -> Parsed<Descriptor> {
    let binding = match given.number("set")? {
        Some(set) => Some(Binding { set, binding: given.required("binding")?.number()? }),
        None => given.number("binding")?.map(|binding| Binding { set: 0, binding }),
    };
    let count = match given.value("count")? {
        None => Count::Single,
        Some(count) if count.is("unbounded") => Count::Unbounded,
        Some(count) => Count::Array(count.number()?),
    };
    Ok(Descriptor { binding, count, specialised_count: given.numbered("specialised_count", 'S')?.map(Spec) })
}

fn buffer(given: &mut Qualifiers<'_>) -> Parsed<Buffer> {
    Ok(Buffer {
        descriptor: descriptor(given)?,
        size: given.number("size")?.unwrap_or(0),
        coherent: given.flag("coherent")?,
        volatile: given.flag("volatile")?,
        aliased: given.flag("aliased")?,
        robust: given.flag("robust")?,
        visibility: given.choice("visibility", Visibility::ALL)?.unwrap_or_default(),
        address_alignment: given.number("address_alignment")?,
    })
}

fn image(keyword: &str, given: &mut Qualifiers<'_>) -> Parsed<Image> {
    let mut usual_kind = TexelKind::Float;
    let usage = match keyword {
        "combined" => ImageUse::Combined,
        "texture" => ImageUse::Texture,
        "input_attachment" => ImageUse::InputAttachment { index: given.number("index")?.unwrap_or(0) },
        _ => {
            let format = given.choice("format", Format::ALL)?;
            usual_kind = format.map_or(usual_kind, Format::texel_kind);
            ImageUse::Storage { format, coherent: given.flag("coherent")?, volatile: given.flag("volatile")? }
        }
    };
    Ok(Image {
        descriptor: descriptor(given)?,
        usage,
        dim: given.flag_of(Dim::ALL, Dim::name)?.unwrap_or(Dim::D2),
        arrayed: given.flag("arrayed")?,
        multisampled: given.flag("multisampled")?,
        depth: given.flag("depth")?,
        texel_kind: given.flag_of(TexelKind::ALL, TexelKind::name)?.unwrap_or(usual_kind),
        aliased: matches!(usage, ImageUse::Storage { .. }) && given.flag("aliased")?,
        visibility: given.choice("visibility", Visibility::ALL)?.unwrap_or_default(),
        wide: given.flag("wide")?,
        relaxed: given.flag("relaxed")?,
    })
}
