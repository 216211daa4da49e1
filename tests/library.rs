//! The library as a host uses it: one translation, many states, and errors that name their cause.

use shadewright::ir::text::parse;
use shadewright::ir::{BuiltIn, InputTopology, Shape, Slot, Type};
use shadewright::target::{
    AttributeType, CompareFunction, Feature, Float, OutputLayout, SpirvVersion, Varying, XfbVarying,
};
use shadewright::{Bindings, Diagnostic, Emitter, Error, Module, Profile, RuntimeInfo, Shader, emit_pipeline};

const VERTEX: &str = "stage vert
@in = input f32x4 location=0
@wide = input f64 location=1
@scale = uniform size=4
@position = output position
@out = output f64 location=0
fn main() {
    %in: f32x4 = load @in
    store @position, %in
    %wide: f64 = load @wide
    %scale: f32 = load @scale
    %factor: f64 = fconvert %scale
    %scaled = fmul %wide, %factor
    store @out, %scaled
    return
}";

const GEOMETRY: &str = "stage geom output_vertices=1
@in = input position
@size = output point_size
@scale = uniform size=4
fn main() {
    %x: f32 = load.unchecked @in<2>[0]
    %scale: f32 = load @scale
    %size = fmul %x, %scale
    store @size, %size
    emit_vertex
    return
}";

const FRAGMENT: &str = "stage frag
@texture = combined 2d unsigned
@unused = combined 2d
@counts = storage size=4
@colour = output i32x4 location=0
fn main() {
    %texel: i32x4 = sample @texture, coordinate=f32x2(0.5)
    store @colour, %texel
    %old: i32 = atomic_add @counts, 1
    return
}";

fn shader(text: &str, profile: &Profile) -> Shader {
    Shader::new(parse(text).unwrap(), profile).unwrap()
}

fn emit(shader: &Shader, runtime: &RuntimeInfo) -> Result<Module, Error> {
    shader.emit(runtime, &mut Bindings::default(), &mut Emitter::default())
}

fn state(change: impl FnOnce(&mut RuntimeInfo)) -> RuntimeInfo {
    let mut runtime = RuntimeInfo::default();
    change(&mut runtime);
    runtime
}

fn without(feature: Feature) -> Profile {
    let mut profile = Profile::default();
    profile.features = profile.features.without(feature);
    profile
}

#[test]
fn output_depends_on_the_arguments_alone() {
    let [vertex, fragment] = [VERTEX, FRAGMENT].map(|text| shader(text, &Profile::default()));
    let converted = state(|runtime| runtime.convert_depth_mode = true);
    let fresh = std::thread::scope(|scope| scope.spawn(|| emit(&vertex, &converted)).join().unwrap()).unwrap();
    let mut emitter = Emitter::default();
    fragment.emit(&converted, &mut Bindings::default(), &mut emitter).unwrap();
    let plain = vertex.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut emitter).unwrap();
    assert_ne!(plain.words, fresh.words);
    assert_eq!(vertex.emit(&converted, &mut Bindings::default(), &mut emitter).unwrap(), fresh);
}

#[test]
fn the_cache_key_keeps_only_what_the_stage_depends_on() {
    let vertex = shader(VERTEX, &Profile::default());
    let relevant = state(|runtime| {
        runtime.generic_input_types = vec![AttributeType::SignedScaled, AttributeType::Float];
        runtime.convert_depth_mode = true;
    });
    let mut noisy = relevant.clone();
    noisy.generic_input_types.push(AttributeType::Disabled);
    (noisy.y_negate, noisy.alpha_test_func) = (true, Some(CompareFunction::Never));
    assert_eq!(vertex.relevant_state(&noisy), relevant);
    assert_eq!(emit(&vertex, &noisy), emit(&vertex, &relevant));
}

#[test]
fn bindings_run_on_from_stage_to_stage() {
    let numbers = |unified| {
        let mut profile = Profile::default();
        profile.unified_bindings = unified;
        let shaders = [VERTEX, GEOMETRY, FRAGMENT].map(|text| shader(text, &profile));
        let (runtime, mut emitter) = (RuntimeInfo::default(), Emitter::default());
        let modules = emit_pipeline(&shaders.each_ref(), &runtime, &mut Bindings::default(), &mut emitter, &mut ());
        modules
            .unwrap()
            .iter()
            .flat_map(|module| &module.info.descriptors)
            .map(|d| (d.set, d.binding))
            .collect::<Vec<_>>()
    };
    assert_eq!(numbers(true), [(0, 0), (0, 1), (0, 2), (0, 3)]);
    assert_eq!(numbers(false), [(0, 0), (0, 1), (2, 0), (1, 0)]);
}

#[test]
fn a_dropped_point_size_is_reported_and_leaves_the_descriptors() {
    let info = emit(&shader(GEOMETRY, &without(Feature::TessGeometryPointSize)), &RuntimeInfo::default()).unwrap().info;
    assert_eq!(info.diagnostics, [Diagnostic::PointSizeDropped]);
    assert!(info.outputs_written.builtins.is_empty());
    assert_eq!(info.descriptors.len(), 1);

    let captured = GEOMETRY.replace("point_size", "point_size xfb_stride=4");
    let error = emit(&shader(&captured, &without(Feature::TessGeometryPointSize)), &RuntimeInfo::default());
    assert!(error.unwrap_err().to_string().contains("capability GeometryPointSize"));
}

#[test]
fn state_cannot_capture_a_clip_distance_on_a_host_with_none() {
    let (mut host, mut state) = (Profile::default(), RuntimeInfo::default());
    host.max_clip_distances = 0;
    let untouched = parse("stage vert\n@clip = output clip_distance[2]\nfn main() {\nreturn\n}").unwrap();
    let shader = Shader::new(untouched, &host).unwrap();
    assert!(emit(&shader, &state).is_ok());
    let run = XfbVarying { builtin: Some(BuiltIn::ClipDistance), components: 1, stride: 4, ..XfbVarying::default() };
    state.xfb_varyings.push(run);
    assert!(matches!(emit(&shader, &state), Err(Error::TooManyClipDistances { used: 1, limit: 0 })));
}

#[test]
fn what_the_host_lacks_is_named() {
    let error = |text, profile: &Profile| {
        Shader::new(parse(text).unwrap(), profile)
            .and_then(|shader| emit(&shader, &RuntimeInfo::default()))
            .unwrap_err()
            .to_string()
    };
    let atomic = "stage comp\n@data = storage size=8\nfn main() {\n%old = atomic_add @data, i64(1)\nreturn\n}";
    assert_eq!(
        error(atomic, &without(Feature::Int64)),
        "the shader needs the capability Int64, but the profile lacks `int64`"
    );
    assert!(error(GEOMETRY, &without(Feature::Geometry)).contains("capability Geometry"));
    let mut small = Profile::default();
    (small.spirv_version, small.max_clip_distances) = (SpirvVersion::V1_0, 4);
    let clips = "stage vert\n@clip = output clip_distance[8]\nfn main() {\nstore @clip[4], 1.0\nreturn\n}";
    assert!(error(clips, &small).contains("uses 5 clip distances"));
    let captured = "stage vert\n@clip = output clip_distance[6] xfb_stride=24\nfn main() {\nreturn\n}";
    assert!(error(captured, &small).contains("uses 6 clip distances"));
    let shuffles = "stage comp\n@data = storage size=4\nfn main() {\n%x = shuffle 1, 2\nstore @data, %x\nreturn\n}";
    assert!(error(shuffles, &small).contains("GroupNonUniformShuffle, which SPIR-V has only from version 1.3"));
}

#[test]
fn state_that_cannot_apply_is_named() {
    let run = XfbVarying { location: Some(0), components: 2, stride: 8, ..XfbVarying::default() };
    let capturing = |runs: &[XfbVarying]| state(|runtime| runtime.xfb_varyings = runs.to_vec());
    let size = XfbVarying { location: None, builtin: Some(BuiltIn::PointSize), components: 1, ..run };
    let cases = [
        (VERTEX, capturing(&[XfbVarying { offset: 8, ..run }]), "run 0 ends at byte 16, past its stride of 8"),
        (VERTEX, capturing(&[run, run]), "run 1 overlaps an earlier run"),
        (VERTEX, capturing(&[XfbVarying { components: 1, ..run }]), "half of a 64-bit scalar"),
        (VERTEX, capturing(&[XfbVarying { location: Some(5), ..run }]), "location 5, which is no output"),
        (VERTEX, capturing(&[XfbVarying { stream: 1, ..run }]), "stream 1"),
        (VERTEX, capturing(&[size]), "`point_size`, which is no output"),
        (VERTEX, state(|s| s.generic_input_types = vec![AttributeType::SignedInt; 2]), "location 1 is declared as f64"),
        (VERTEX, state(|s| s.fixed_state_point_size = Some(Float(0.0))), "it is 0, and"),
        (VERTEX, state(|s| s.fixed_state_point_size = Some(Float(f32::NAN))), "it is NaN, and"),
        (GEOMETRY, state(|s| s.input_topology = Some(InputTopology::Lines)), "reads vertex 2 of 2"),
        (FRAGMENT, state(|s| s.alpha_test_func = Some(CompareFunction::Less)), "colour 0 is of type i32"),
    ];
    for (text, runtime, expected) in cases {
        let error = emit(&shader(text, &Profile::default()), &runtime).unwrap_err();
        assert!(matches!(error, Error::State { .. }) && error.to_string().contains(expected), "{error}");
    }
    let mut with_size = capturing(&[size]);
    with_size.fixed_state_point_size = Some(Float(2.0));
    assert!(emit(&shader(VERTEX, &Profile::default()), &with_size).unwrap().info.writes_memory);
}

#[test]
fn a_layout_obeys_the_rules_for_outputs() {
    let reader = shader(FRAGMENT, &Profile::default());
    let with_matrix_at = |component| {
        let (mut shape, mut layout) = (Shape::of(Type::F32.with_lanes(2)), OutputLayout::default());
        shape.dims.push(2);
        shape.matrix = true;
        layout.varyings.push(Varying::new(Slot { location: 20, component }, shape));
        emit(&reader, &state(|runtime| runtime.previous_stage = Some(layout)))
    };
    with_matrix_at(0).unwrap();
    assert!(matches!(with_matrix_at(2), Err(Error::State { field: "previous_stage", .. })));
}

#[test]
fn a_row_of_the_largest_uniform_buffer_is_guarded() {
    let text = "stage comp\n@rows = uniform size=0xfffffffc\n@data = storage size=16\nfn main() {
        %index: i32 = load @data\n%row = load_row @rows[%index * 16]\nstore @data, %row\nreturn\n}";
    let prepared = shader(text, &Profile::default()).program().to_string();
    assert!(prepared.contains("umin %0, 0xfffffff\n"), "{prepared}");
}

#[test]
fn a_dead_read_of_the_sample_still_shades_each_sample() {
    let text = "stage frag\n@at = input sample_position\nfn main() {\n%unused: f32x2 = load @at\nreturn\n}";
    let info = emit(&shader(text, &Profile::default()), &RuntimeInfo::default()).unwrap().info;
    assert_eq!(Vec::from_iter(info.inputs_read.builtins), [BuiltIn::SampleId]);
}

#[test]
fn a_long_chain_of_constant_branches_leaves_no_capability() {
    let link = |n: usize| format!("link{n}(%on{n}: bool):\nbranch %on{n}, link{}(true), wide\n", n + 1);
    let links: String = (0..40).map(link).collect();
    let end = "link40(%on40: bool):\nreturn\nwide:\n%x: f64 = load @data\n%y = sqrt %x\nstore @data, %y\nreturn\n}";
    let text = format!("stage comp\n@data = storage size=8\nfn main() {{\njump link0(true)\n{links}{end}");
    let info = emit(&shader(&text, &without(Feature::Float64)), &RuntimeInfo::default()).unwrap().info;
    assert!(info.descriptors.is_empty());
}

#[test]
fn a_warm_emitter_allocates_nothing_and_gives_the_same_module() {
    // A geometry shader's point size depends on state, so such a program is always copied.
    let geometry = GEOMETRY.replace("output point_size", "output f32 location=0");
    let shaders = [VERTEX, &geometry, FRAGMENT].map(|text| shader(text, &Profile::default()));
    let (runtime, mut emitter) = (RuntimeInfo::default(), Emitter::default());
    let fresh =
        shaders.each_ref().map(|it| it.emit(&runtime, &mut Bindings::default(), &mut Emitter::default()).unwrap());
    let mut emit_in_turn = || {
        for (shader, fresh) in shaders.iter().zip(&fresh) {
            assert_eq!(shader.emit_in_place(&runtime, &mut Bindings::default(), &mut emitter).unwrap(), fresh);
        }
    };
    assert!(allocation_counter::measure(&mut emit_in_turn).count_total > 0);
    emit_in_turn();
    assert_eq!(allocation_counter::measure(&mut emit_in_turn).count_total, 0);
}

#[test]
fn a_constant_of_a_type_that_the_host_lacks_is_named_even_behind_a_wider_one() {
    let program = "stage comp
        S0 = spec i8 -1 id=39 signed
        S1 = spec i32 -1 = sext S0
        @out = storage size=4
        fn main() {
            %wide: i32 = specialised S1
            store @out, %wide
            return
        }";
    let error = Shader::new(parse(program).unwrap(), &without(Feature::Int8)).unwrap_err();
    assert!(error.to_string().contains("SpecId 39 needs a value"), "{error}");
}
