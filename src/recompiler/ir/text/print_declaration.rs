//! Writes a program's `stage` line and variables, leaving out what is at its default.

use super::constant::print_lane;
use super::parse_declaration::is_arrayed_interface;
use super::print_function::{FunctionNames, FunctionPrinter};
use super::qualifiers::{print_flag, print_handle, print_optional, print_unless};
use crate::ir::{
    Array, Attribute, Buffer, BuiltInLength, Count, Descriptor, Image, ImageUse, Interpolation, Modes, Program, Role,
    Sampling, Scalar, Stage, TexelKind, Var, Variable, VariableKind, Visibility,
};
use std::fmt::{self, Write};

/// The text form. It never panics, though what it writes for a malformed program may not parse.
impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        stage_line(out, self)?;
        out.write_char('\n')?;
        super::tables::print(out, self)?;
        for var in self.variables.handles() {
            variable(out, self, var)?;
            out.write_char('\n')?;
        }
        let names = FunctionNames::new(self);
        self.functions.handles().try_for_each(|func| FunctionPrinter::new(self, &names, func).function(out))
    }
}

pub fn stage_line(out: &mut impl Write, program: &Program) -> fmt::Result {
    let (modes, default) = (&program.modes, Modes::default());
    write!(out, "stage {}", program.stage)?;
    if modes.workgroup_size != default.workgroup_size {
        let [x, y, z] = modes.workgroup_size;
        write!(out, " workgroup_size={x}x{y}x{z}")?;
    }
    for (key, spec) in ["workgroup_x", "workgroup_y", "workgroup_z"].into_iter().zip(modes.specialised_workgroup_size) {
        print_handle(out, key, spec)?;
    }
    print_optional(out, "derivative_group", modes.derivative_group)?;
    print_flag(out, "nv_extensions", modes.nv_extensions)?;
    print_flag(out, "vulkan_memory_model", modes.vulkan_memory_model)?;
    print_unless(out, "subgroup_rules", modes.subgroup_rules, default.subgroup_rules)?;
    print_unless(out, "input_topology", modes.input_topology, default.input_topology)?;
    print_unless(out, "output_topology", modes.output_topology, default.output_topology)?;
    print_flag(out, "keeps_topology", modes.keeps_topology)?;
    print_flag(out, "forgets_outputs", modes.forgets_outputs)?;
    print_unless(out, "output_vertices", modes.output_vertices, default.output_vertices)?;
    print_unless(out, "invocations", modes.invocations, default.invocations)?;
    print_optional(out, "tess_primitive", modes.tess_primitive)?;
    print_optional(out, "tess_spacing", modes.tess_spacing)?;
    print_optional(out, "tess_clockwise", modes.tess_clockwise)?;
    print_flag(out, "tess_point_mode", modes.tess_point_mode)?;
    print_flag(out, "early_fragment_tests", modes.early_fragment_tests)?;
    print_optional(out, "depth_hint", modes.depth_hint)?;
    print_optional(out, "interlock", modes.interlock)?;
    for scalar in [Scalar::F16, Scalar::F32, Scalar::F64] {
        let mode = modes.float_controls.of(scalar);
        print_optional(out, format_args!("{scalar}_denorms"), mode.denorms)?;
        print_optional(out, format_args!("{scalar}_rounding"), mode.rounding)?;
        if mode.preserve_signed_zero_inf_nan {
            write!(out, " {scalar}_preserve_signed_zero_inf_nan")?;
        }
    }
    Ok(())
}

pub fn variable_name(out: &mut impl Write, program: &Program, var: Var) -> fmt::Result {
    match program.variables.get(var).and_then(|variable| variable.name.as_deref()) {
        Some(name) => write!(out, "@{name}"),
        None => write!(out, "@{}", var.0),
    }
}

pub fn variable(out: &mut impl Write, program: &Program, var: Var) -> fmt::Result {
    variable_name(out, program, var)?;
    out.write_str(" = ")?;
    let Variable { kind, layout, alias_of, contents, .. } = &program.variables[var];
    match kind {
        VariableKind::Local(declared) => array(out, "local", declared, contents.as_deref()),
        VariableKind::Workgroup(declared) => array(out, "workgroup", declared, contents.as_deref()),
        VariableKind::Input(declared) => attribute(out, declared, program.stage, false),
        VariableKind::Output(declared) => attribute(out, declared, program.stage, true),
        VariableKind::Uniform(declared) => buffer(out, "uniform", declared),
        VariableKind::Storage(declared) => buffer(out, "storage", declared),
        VariableKind::PushConstants { start, end } => {
            out.write_str("push_constants")?;
            print_unless(out, "start", *start, 0)?;
            write!(out, " end={end}")
        }
        VariableKind::Image(declared) => image(out, declared),
        VariableKind::Sampler(_) => out.write_str("sampler"),
    }?;
    kind.descriptor().map_or(Ok(()), |declared| descriptor(out, declared))?;
    print_handle(out, "layout", *layout)?;
    alias_of.map_or(Ok(()), |other| out.write_str(" alias_of=").and_then(|()| variable_name(out, program, other)))
}

fn array(out: &mut impl Write, keyword: &str, array: &Array, contents: Option<&[u64]>) -> fmt::Result {
    write!(out, "{keyword} {}", array.scalar)?;
    if array.length != 1 {
        write!(out, "[{}]", array.length)?;
    }
    if let Some(contents) = contents {
        for (position, &bits) in contents.iter().enumerate() {
            out.write_str(if position == 0 { "(" } else { ", " })?;
            print_lane(out, array.scalar, bits)?;
        }
        out.write_char(')')?;
    }
    print_handle(out, "length", array.specialised_length)?;
    print_flag(out, "volatile", array.volatile)?;
    print_flag(out, "zeroed", array.zeroed)
}

fn attribute(out: &mut impl Write, attribute: &Attribute, stage: Stage, is_output: bool) -> fmt::Result {
    let shape = &attribute.shape;
    out.write_str(if is_output { "output " } else { "input " })?;
    let mut dims = shape.dims.as_slice();
    match attribute.role {
        Role::Generic(_) if shape.lanes == 1 => write!(out, "{}", shape.scalar)?,
        Role::Generic(_) => write!(out, "{}x{}", shape.scalar, shape.lanes)?,
        Role::BuiltIn(builtin) => {
            write!(out, "{builtin}")?;
            if matches!(builtin.row().length, BuiltInLength::Fixed(length) if dims == [length]) {
                dims = &[];
            }
        }
    }
    dims.iter().try_for_each(|length| write!(out, "[{length}]"))?;
    print_flag(out, "signed", shape.signed)?;
    print_flag(out, "matrix", shape.matrix)?;
    let implied_per_vertex = match attribute.role {
        Role::Generic(slot) => {
            write!(out, " location={}", slot.location)?;
            print_unless(out, "component", slot.component, 0)?;
            !attribute.patch && is_arrayed_interface(stage, is_output)
        }
        Role::BuiltIn(builtin) => builtin.is_per_vertex(stage, is_output),
    };
    print_flag(out, "per_vertex", attribute.per_vertex && !implied_per_vertex)?;
    print_flag(out, "patch", attribute.patch)?;
    print_flag(out, attribute.interpolation.name(), attribute.interpolation != Interpolation::default())?;
    print_flag(out, attribute.sampling.name(), attribute.sampling != Sampling::default())?;
    print_flag(out, "relaxed", attribute.relaxed)?;
    attribute.member.map_or(Ok(()), |member| write!(out, " member_of={:?} position={}", member.of, member.position))?;
    print_optional(out, "semantic", attribute.semantic)?;
    print_flag(out, "invariant", attribute.invariant)?;
    print_unless(out, "stream", attribute.stream, 0)?;
    print_unless(out, "blend_index", attribute.blend_index, 0)?;
    print_flag(out, "viewport_relative", attribute.viewport_relative)?;
    attribute.capture.map_or(Ok(()), |capture| {
        print_unless(out, "xfb_buffer", capture.buffer, 0)?;
        write!(out, " xfb_stride={}", capture.stride)?;
        print_unless(out, "xfb_offset", capture.offset, 0)
    })
}

fn buffer(out: &mut impl Write, keyword: &str, buffer: &Buffer) -> fmt::Result {
    out.write_str(keyword)?;
    print_unless(out, "size", buffer.size, 0)?;
    print_flag(out, "coherent", buffer.coherent)?;
    print_flag(out, "volatile", buffer.volatile)?;
    print_unless(out, "visibility", buffer.visibility, Visibility::default())?;
    print_optional(out, "address_alignment", buffer.address_alignment)?;
    print_flag(out, "robust", buffer.robust)?;
    print_flag(out, "aliased", buffer.aliased)
}

fn image(out: &mut impl Write, image: &Image) -> fmt::Result {
    let (keyword, format) = match image.usage {
        ImageUse::Combined => ("combined", None),
        ImageUse::Texture => ("texture", None),
        ImageUse::Storage { format, .. } => ("image", format),
        ImageUse::InputAttachment { .. } => ("input_attachment", None),
    };
    write!(out, "{keyword} {}", image.dim)?;
    print_flag(out, "arrayed", image.arrayed)?;
    print_flag(out, "multisampled", image.multisampled)?;
    print_flag(out, "depth", image.depth)?;
    let usual_kind = format.map_or(TexelKind::Float, |format| format.texel_kind());
    print_flag(out, image.texel_kind.name(), image.texel_kind != usual_kind)?;
    print_optional(out, "format", format)?;
    print_flag(out, "wide", image.wide)?;
    print_flag(out, "relaxed", image.relaxed)?;
    print_flag(out, "aliased", image.aliased)?;
    print_unless(out, "visibility", image.visibility, Visibility::default())?;
    match image.usage {
        ImageUse::Storage { coherent, volatile, .. } => {
            print_flag(out, "coherent", coherent)?;
            print_flag(out, "volatile", volatile)
        }
        ImageUse::InputAttachment { index } => print_unless(out, "index", index, 0),
        ImageUse::Combined | ImageUse::Texture => Ok(()),
    }
}

fn descriptor(out: &mut impl Write, descriptor: &Descriptor) -> fmt::Result {
    if let Some(binding) = descriptor.binding {
        print_unless(out, "set", binding.set, 0)?;
        write!(out, " binding={}", binding.binding)?;
    }
    print_handle(out, "specialised_count", descriptor.specialised_count)?;
    match descriptor.count {
        Count::Single => Ok(()),
        Count::Array(length) => write!(out, " count={length}"),
        Count::Unbounded => out.write_str(" count=unbounded"),
    }
}
