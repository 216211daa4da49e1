//! The oracles over our own pipelines. Each test emits a sound one, and then changes what it is held against.

use shadewright::ir::{BuiltIn, DenormMode, Stage};
use shadewright::suite::case::Case;
use shadewright::suite::oracle::check_pipeline;
use shadewright::{Bindings, Diagnostic, Emitter, Module, Shader, ShaderInfo, emit_pipeline};
use spirv::{Decoration, Op};

const VERTEX: &str = "
stage vert
@in = input f32x4 location=0
@position = output position
@clip = output clip_distance[4]
@out = output f32x4 location=1
@constants = uniform size=16
@push = push_constants start=16 end=32
fn main() {
    %v = load @in
    %x: f32 = load @constants[4]
    %y: f32 = load @push[16]
    store @position, %v
    store @clip[1], %x
    store @out[0], %x
    store @out[2], %y
    return
}
";

const FRAGMENT: &str = "
stage frag f32_denorms=preserve
@in = input f32x4 location=1
@colour = output f32x4 location=0
@depth = output frag_depth
@texture = combined 2d count=3
@image = image 2d multisampled format=rgba8
@out = storage size=16
fn main() {
    %x: f32 = load @in[0]
    %i: i32 = bitcast %x
    %texel = sample.non_uniform @texture<%i>, coordinate=f32x2(0.5)
    store @colour, %texel
    store @depth, %x
    image_store @image, coordinate=i32x2(0), sample=0, data=%texel
    store @out[0], %x
    %old = atomic_add @out[8], i64(1)
    return
}
";

const TESSELLATION: &str = "
stage tesc output_vertices=3
@level = output f32 location=3 patch
fn main() {
    store @level, 1.0
    return
}
stage tese tess_primitive=quads tess_spacing=equal tess_clockwise=true
@level = input f32 location=3 patch
@out = output f32x4 location=1
fn main() {
    %x: f32 = load @level
    store @out[0], %x
    return
}
";

const GEOMETRY: &str = "
stage geom input_topology=lines output_vertices=2
@in = input position
@position = output position
fn main() {
    %v: f32x4 = load @in<0>
    store @position, %v
    emit_vertex
    end_primitive
    return
}
";

const CAPTURE: &str =
    "[[runtime.xfb_varyings]]\nlocation = 1\ncomponent = 2\ncomponents = 1\nstride = 16\noffset = 4\n";

fn case(text: &str) -> Case {
    Case::parse(text).unwrap_or_else(|error| panic!("{error}"))
}

fn signatures(case: &Case, modules: &[Module]) -> Vec<String> {
    let programs: Vec<_> = case.source.programs().iter().collect();
    let report = check_pipeline(&programs, modules, &case.profile, &case.runtime);
    report.findings().map(|finding| finding.signature()).collect()
}

fn emit(text: &str) -> Vec<Module> {
    let case = case(text);
    let shaders: Vec<_> =
        case.source.programs().iter().map(|stage| Shader::new(stage.clone(), &case.profile).unwrap()).collect();
    let shaders: Vec<_> = shaders.iter().collect();
    let modules =
        emit_pipeline(&shaders, &case.runtime, &mut Bindings::default(), &mut Emitter::default(), &mut ()).unwrap();
    assert_eq!(signatures(&case, &modules), [""; 0], "{text}");
    modules
}

#[track_caller]
fn assert_finds(text: &str, modules: &[Module], signature: &str) {
    let found = signatures(&case(text), modules);
    assert!(found.iter().any(|found| found == signature), "expected `{signature}`, found {found:?}");
}

/// Emits under one header, and checks under another.
#[track_caller]
fn assert_tells_apart(emitted: &str, checked: &str, stages: &str, signature: &str) {
    assert_finds(&format!("{checked}\n{stages}"), &emit(&format!("{emitted}\n{stages}")), signature);
}

#[test]
fn nothing_may_go_beyond_the_profile() {
    let stages = format!("{VERTEX}{FRAGMENT}");
    for (setting, rule) in [
        ("spirv_version = '1.2'", "version"),
        ("max_clip_distances = 3", "max_clip_distances"),
        ("disable = ['clip_distance']", "ClipDistance"),
        ("disable = ['denorm_preserve32']", "denorm_preserve32"),
        ("disable = ['dynamic_indexing']", "SampledImageArrayDynamicIndexing"),
        ("disable = ['descriptor_indexing']", "SampledImageArrayNonUniformIndexing"),
        ("disable = ['descriptor_aliasing']", "descriptor_aliasing"),
    ] {
        assert_tells_apart("", &format!("[profile]\n{setting}"), &stages, &format!("beyond-profile: {rule}"));
    }
    let (emitted, checked) = ("runtime.rasterizes_points = true", "profile.disable = ['tess_geometry_point_size']");
    assert_tells_apart(emitted, checked, &format!("{VERTEX}{GEOMETRY}"), "beyond-profile: GeometryPointSize");
}

#[test]
fn modules_match_the_state() {
    for (stages, setting, rule) in [
        (FRAGMENT, "force_early_z = true", "mode EarlyFragmentTests"),
        (TESSELLATION, "tess_primitive = 'isolines'", "mode Isolines"),
        (TESSELLATION, "tess_spacing = 'fractional_odd'", "mode SpacingFractionalOdd"),
        (TESSELLATION, "tess_clockwise = false", "mode VertexOrderCcw"),
        (GEOMETRY, "input_topology = 'points'", "mode InputPoints"),
        (GEOMETRY, "rasterizes_points = true", "point size"),
        ("", "fixed_state_point_size = 2.0", "point size"),
        ("", "generic_input_types = ['signed_int']", "attribute type"),
        ("", "generic_input_types = ['disabled']", "attribute type"),
    ] {
        let (state, stages) = (format!("[runtime]\n{setting}"), format!("{VERTEX}{stages}"));
        assert_tells_apart("", &state, &stages, &format!("interface: {rule}"));
        let modules = emit(&format!("{state}\n{stages}"));
        if rule.starts_with("mode") {
            assert_finds(&stages, &modules, &format!("interface: {rule}"));
        }
    }
}

#[test]
fn modules_match_their_programs() {
    for (stage, from, to, rule) in [
        (FRAGMENT, "preserve", "flush", "float controls"),
        (FRAGMENT, "stage frag", "stage frag depth_hint=less", "mode DepthLess"),
        (GEOMETRY, "output_vertices=2", "output_vertices=3", "mode OutputVertices"),
        (GEOMETRY, "stage geom", "stage geom invocations=2", "mode Invocations"),
    ] {
        let text = format!("{VERTEX}{stage}");
        assert_finds(&text.replace(from, to), &emit(&text), &format!("interface: {rule}"));
    }
    assert_finds(FRAGMENT, &emit(VERTEX), "interface: entry point");
}

#[test]
fn captures_match_the_state() {
    assert_tells_apart("", CAPTURE, VERTEX, "interface: capture missing");
    assert_tells_apart(CAPTURE, "", VERTEX, "interface: capture surplus");
    assert_tells_apart(CAPTURE, &CAPTURE.replace("16", "32"), VERTEX, "interface: capture layout");
    assert_tells_apart(
        CAPTURE,
        &CAPTURE.replace("component = 2", "component = 0"),
        VERTEX,
        "interface: capture source",
    );
    let stages = format!("{VERTEX}{GEOMETRY}");
    let modules = [emit(&format!("{CAPTURE}{VERTEX}")).remove(0), emit(&stages).remove(1)];
    assert_finds(&stages, &modules, "interface: capturing stage");
}

#[test]
fn stages_link() {
    let spliced = |producer: &str, consumer: &str, rule: &str| {
        let header = "profile.per_vertex_block = true\n";
        let second = emit(&format!("{header}{VERTEX}{consumer}")).remove(1);
        let modules = [emit(&format!("{header}{producer}")).remove(0), second];
        assert_finds(&format!("{header}{producer}{consumer}"), &modules, &format!("interface: {rule}"));
    };
    spliced(&VERTEX.replace("location=1", "location=2"), FRAGMENT, "unlinked input");
    spliced(&VERTEX.replace("f32x4 location=1", "f32x3 location=1"), FRAGMENT, "input type");
    let shorter = VERTEX.replace("clip_distance[4]", "clip_distance[2]");
    spliced(&shorter, GEOMETRY, "built-in block");
    let reads_clip = FRAGMENT.replace("f32x4 location=1", "clip_distance[4]").replace("@in[0]", "@in[1]");
    spliced(&shorter, &reads_clip, "distance count");

    let stages = format!("{VERTEX}{TESSELLATION}");
    let mut modules = emit(&stages);
    modules[2] = emit(
        &TESSELLATION[TESSELLATION.find("stage tese").unwrap()..]
            .replace(" patch", "")
            .replace("load @level", "load @level<0>"),
    )
    .remove(0);
    assert_finds(&stages, &modules, "interface: input patch");
}

#[test]
fn descriptors_do_not_collide() {
    let stages = format!("{VERTEX}{FRAGMENT}");
    let apart = [emit(VERTEX).remove(0), emit(FRAGMENT).remove(0)];
    assert_finds(&stages, &apart, "interface: descriptor collision across stages");

    let bound = FRAGMENT.replace("count=3", "count=3 binding=9").replace("rgba8", "rgba8 binding=9");
    assert_finds(FRAGMENT, &emit(&bound), "interface: descriptor collision");

    let mut modules = emit(FRAGMENT);
    let is_aliased =
        |words: &[u32]| words[0] == 3 << 16 | Op::Decorate as u32 && words[2] == Decoration::Aliased as u32;
    let at = modules[0].words.windows(3).position(is_aliased).unwrap();
    modules[0].words.drain(at..at + 3);
    assert_finds(FRAGMENT, &modules, "interface: Aliased");
}

#[test]
fn each_field_of_the_info_is_checked() {
    type Lie = (usize, &'static str, fn(&mut ShaderInfo));
    let lies: [Lie; 28] = [
        (0, "stage", |info| info.stage = Stage::Geometry),
        (0, "inputs_read.locations", |info| info.inputs_read.locations.clear()),
        (0, "inputs_read.builtins", |info| info.inputs_read.builtins.extend([BuiltIn::VertexIndex])),
        (0, "outputs_written.locations", |info| info.outputs_written.locations.extend([(1, 0b0111)])),
        (0, "outputs_written.builtins", |info| info.outputs_written.builtins.clear()),
        (0, "output_layout.varyings", |info| info.output_layout.varyings.clear()),
        (0, "output_layout.varyings", |info| info.output_layout.varyings[0].shape.lanes = 3),
        (0, "output_layout.unwritten", |info| info.output_layout.varyings[0].unwritten.clear()),
        (0, "output_layout.clip_distances", |info| info.output_layout.clip_distances = 0),
        (0, "output_layout.cull_distances", |info| info.output_layout.cull_distances = 1),
        (0, "push_constants", |info| info.push_constants = Some((0, 32))),
        (0, "writes_memory", |info| info.writes_memory = true),
        (0, "layer_viewport_relative", |info| info.layer_viewport_relative = true),
        (0, "workgroup_size", |info| info.workgroup_size = Some([1; 3])),
        (1, "active_stream_mask", |info| info.active_stream_mask = 2),
        (1, "uses_end_primitive", |info| info.uses_end_primitive = false),
        (1, "diagnostics", |info| info.diagnostics.push(Diagnostic::PointSizeDropped)),
        (2, "descriptors", |info| info.descriptors[1].written = false),
        (2, "descriptors", |info| info.descriptors[0].count = Some(1)),
        (2, "descriptors.used_bytes", |info| info.descriptors[0].used_bytes = Some(0)),
        (2, "descriptors.name", |info| info.descriptors.swap(0, 1)),
        (2, "texture_count", |info| info.texture_count = 1),
        (2, "image_count", |info| info.image_count = 0),
        (2, "textures_used", |info| info.textures_used <<= 1),
        (2, "images_used", |info| info.images_used = 0),
        (2, "image_buffers", |info| info.image_buffers = info.images_used),
        (2, "msaa_images", |info| info.msaa_images = 0),
        (2, "float_controls", |info| info.float_controls.f32.denorms = Some(DenormMode::Flush)),
    ];
    let stages =
        format!("{VERTEX}{GEOMETRY}{FRAGMENT}").replacen("@in = input f32x4 location=1", "@in = input frag_coord", 1);
    let (case, truthful) = (case(&stages), emit(&stages));
    for (stage, field, lie) in lies {
        let mut modules = truthful.clone();
        lie(&mut modules[stage].info);
        assert_eq!(signatures(&case, &modules), [format!("wrong-info: {field}")]);
    }
}

#[test]
fn a_dynamic_index_counts_for_the_places_that_it_can_name() {
    let text = "stage vert
        @index = input vertex_index
        @in = input f32x4[2] location=0
        @size = output point_size
        fn main() {
            %i = load @index
            %x: f32 = load @in[%i * 2 + 3]
            store @size, %x
            return
        }";
    let (case, mut modules) = (case(text), emit(text));
    for (masks, is_truthful) in [([0b1000, 0b1010], true), ([0b1111, 0b1111], true), ([0b1000, 0b0010], false)] {
        modules[0].info.inputs_read.locations = (0..).zip(masks).collect();
        assert_eq!(signatures(&case, &modules).is_empty(), is_truthful, "{masks:?}");
    }
}

#[test]
fn sample_shading_outlives_the_dead_code_that_asks_for_it() {
    let per_sample = "stage frag\n@in = input f32 location=0 sample\nfn main() {\n%unused = load @in\nreturn\n}";
    emit(per_sample);
    assert_finds(per_sample, &emit(&per_sample.replace(" sample", "")), "interface: sample shading");
}
