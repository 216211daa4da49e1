//! The inputs that are made up for modules, and how given ones are matched with them.

use shadewright::suite::input::{Input, check_link};
use shadewright_spirv::inputs::{by_binding, complete, made_up};
use shadewright_spirv::machine::{Inputs, Outcome, Port, Reason, Stage};
use shadewright_spirv::module::Parsed;
use shadewright_spirv::names::Names;
use shadewright_spirv::pipeline::Pipeline;
use shadewright_spirv::text::{Numbering, assemble};
use std::collections::BTreeSet;

/// The words of GLSL, which needs no version line. ci/setup installs glslang; without it the test is skipped.
macro_rules! glsl {
    ($stage:literal, $source:expr) => {{
        if which::which("glslangValidator").is_err() {
            return eprintln!("skipped for want of glslang");
        }
        compiled($stage, $source)
    }};
}

fn compiled(stage: &str, source: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(format!("shader.{stage}"));
    std::fs::write(&path, format!("#version 460\n{source}")).unwrap();
    let Input::Spirv(words) = Input::read(&path).unwrap() else { panic!("GLSL is a module") };
    words
}

fn parsed(modules: &[&[u32]]) -> Vec<Parsed> {
    modules.iter().map(|words| Parsed::from_words(words).unwrap()).collect()
}

fn given(text: &str) -> Inputs {
    toml::from_str(text).unwrap()
}

/// Every set must be defined, complete, and have its own seed.
#[track_caller]
fn runs(modules: &[Parsed], given: &Inputs) -> Vec<(Inputs, Outcome)> {
    let sets = made_up(modules, given).unwrap();
    assert_eq!(sets.iter().map(|set| set.seed).collect::<BTreeSet<_>>().len(), sets.len());
    let run = |set: Inputs| {
        assert_eq!(complete(modules, &set).as_ref(), Ok(&set));
        let outcome = Pipeline::new(modules, &set).unwrap().allowed(&set).unwrap();
        (set, outcome)
    };
    sets.into_iter().map(run).collect()
}

fn word(outcome: &Outcome, name: &str, index: u64) -> u64 {
    let buffer = outcome.resources.find_buffers(Stage::Compute, name).start;
    outcome.resources.buffers[buffer].load(4 * index, 32).unwrap().bits()
}

#[test]
fn indices_and_counts_stay_small_while_data_reaches_its_boundaries() {
    let source = "layout(binding = 0) buffer B { uint count, index, data, table[4], result; };
        uint same(uint value) { return value; }
        void main() { result = data; for (uint i = 0; i < same(count); i++) result ^= table[index]; }";
    let runs = runs(&parsed(&[&glsl!("comp", source)]), &Inputs::default());
    let values = |index| runs.iter().map(move |(set, _)| set.buffers[0].words.0[index]);
    assert_eq!(runs.len(), 10);
    assert!(values(0).all(|count| count <= 64) && values(0).any(|count| count > 1));
    assert!(values(2).any(|data| data > 1 << 24));
}

#[test]
fn sets_take_the_branches_that_constants_guard() {
    let source = "layout(binding = 0) buffer B { uint result; uint modes[4]; };
        void main() { result = 0; for (int i = 0; i < 4; i++) if (modes[i] == 1234567) result = 9; }";
    let runs = runs(&parsed(&[&glsl!("comp", source)]), &Inputs::default());
    let results: BTreeSet<_> = runs.iter().map(|(_, outcome)| word(outcome, "set0_binding0", 0)).collect();
    assert_eq!(results, [0, 9].into());
}

#[test]
fn only_the_arrays_and_images_that_are_too_small_grow() {
    let source = "layout(local_size_x = 4) in;
        layout(binding = 0) buffer Far { uint far[]; };
        layout(binding = 1) buffer Near { uint near[]; };
        void main() { near[gl_GlobalInvocationID.x] = far[gl_GlobalInvocationID.x + 3000]; }";
    for (set, _) in runs(&parsed(&[&glsl!("comp", source)]), &Inputs::default()) {
        assert!(set.buffers[0].words.0.len() > 3000 && set.buffers[1].words.0.len() <= 16, "{:?}", set.draw);
    }
}

#[test]
fn scalars_of_every_width_lie_where_the_layout_says() {
    let source = "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0, row_major) buffer B { uint8_t a; float16_t h; double d; mat2x3 m; int64_t l[2]; } b;
        void main() { b.l[1] = int64_t(b.a) + int64_t(b.h) + int64_t(b.d) + int64_t(b.m[1][2]); }";
    let modules = parsed(&[&glsl!("comp", source)]);
    let (set, outcome) = runs(&modules, &Inputs::default()).swap_remove(0);
    let names = Names::new(&Pipeline::new(&modules, &set).unwrap(), &set);
    let (key, buffer) = (&outcome.resources.buffer_keys[0], &outcome.resources.buffers[0]);
    assert_eq!(buffer.size(), 56);
    assert_eq!(names.buffer_byte(key, 1), None);
    for (byte, name, ty) in [(0, "b.a", "u8"), (3, "b.h", "f16"), (8, "b.d", "f64"), (36, "b.m[1].z", "f32")] {
        let (named, start) = names.buffer_byte(key, byte).unwrap();
        assert_eq!((&*named.name, &*named.number.to_string()), (name, ty));
        let value: f64 = named.number.show(buffer.load(start, named.number.scalar.bits()).unwrap()).parse().unwrap();
        assert!(value > 0.001 && value <= 3.0, "{name} is {value}");
    }
}

#[test]
fn a_lone_stage_gets_integers_that_it_can_index_with() {
    let source = "#extension GL_EXT_nonuniform_qualifier : require
        layout(location = 0) in Block { vec2 uv; flat int index; } block;
        layout(binding = 0) uniform sampler2D textures[];
        layout(binding = 1) uniform U { vec4 tints[2]; };
        layout(location = 3) out vec4 colour;
        void main() { colour = texture(textures[nonuniformEXT(block.index)], block.uv) * tints[block.index]; }";
    let modules = parsed(&[&glsl!("frag", source)]);
    let runs = runs(&modules, &Inputs::default());
    assert!(runs.len() >= 4);
    let names = Names::new(&Pipeline::new(&modules, &runs[0].0).unwrap(), &runs[0].0);
    assert_eq!(names.output(Stage::Fragment, Port::Generic { location: 3, component: 1 }).unwrap().name, "colour.y");
}

#[test]
fn pointers_lead_to_buffers_however_they_are_kept() {
    let source = "#extension GL_EXT_buffer_reference : require
        #extension GL_EXT_buffer_reference_uvec2 : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; uint values[]; };
        layout(push_constant) uniform P { Node typed; uint64_t wide; uvec2 pair; uint64_t plain; };
        void main() { typed.next.values[1] = Node(wide).values[0] + Node(pair).values[2] + uint(plain); }";
    let (set, _) = runs(&parsed(&[&glsl!("comp", source)]), &Inputs::default()).swap_remove(0);
    let target = |words: &[u32]| {
        set.buffers.iter().find(|buffer| buffer.address == Some(u64::from(words[1]) << 32 | u64::from(words[0])))
    };
    let targets: Vec<_> = set.push_constants.0.chunks(2).map(target).collect();
    assert_eq!(targets.iter().map(Option::is_some).collect::<Vec<_>>(), [true, true, true, false]);
    assert!(target(&targets[0].unwrap().words.0).is_some());
}

#[test]
fn a_vertex_stage_with_a_table_of_corners_gets_one_triangle() {
    let source = "const vec2 corners[3] = { vec2(0), vec2(0, 1), vec2(1, 0) };
        void main() { gl_Position = corners[gl_VertexIndex].xyxy; }";
    let runs = runs(&parsed(&[&glsl!("vert", source)]), &Inputs::default());
    assert!(runs.len() > 1 && runs.iter().all(|(set, _)| set.draw.vertices == 3));
}

#[test]
fn a_list_is_given_an_end() {
    let source = "layout(binding = 0) buffer B { uint head, count, next[]; };
        void main() { count = 0; for (uint at = head; at != ~0u; at = next[at]) count++; }";
    assert!(!runs(&parsed(&[&glsl!("comp", source)]), &Inputs::default()).is_empty());
}

#[test]
fn a_branch_on_an_inexact_value_leaves_several_sets() {
    let source = "layout(location = 0) in float x; layout(location = 0) out float y;
        void main() { y = 1; if (fract(sin(x) * 43758.5453) > 0.5) y = x; }";
    let modules = parsed(&[&glsl!("frag", source)]);
    let sets = made_up(&modules, &Inputs::default()).unwrap();
    assert!(sets.len() > 4 && sets.iter().all(|set| Pipeline::new(&modules, set).unwrap().run(set).is_ok()));
}

const SHARING: [&str; 2] = [
    "layout(binding = 2) uniform Shared { vec4 first; } own; layout(location = 0) out vec4 passed;
     void main() { gl_Position = passed = own.first; }",
    "layout(binding = 2) uniform Shared { vec4 first, second; } other; layout(location = 0) in vec4 passed;
     layout(binding = 3) uniform samplerCube sky; layout(location = 0) out vec4 colour;
     void main() { colour = passed + other.second + texture(sky, vec3(1, 0, 0)); }",
];

#[test]
fn stages_share_a_binding_and_what_is_given_is_kept() {
    let modules = parsed(&[&glsl!("frag", SHARING[1]), &glsl!("vert", SHARING[0])]);
    for (set, _) in runs(&modules, &Inputs::default()) {
        assert_eq!((set.buffers.len(), &set.buffers[0].words), (2, &set.buffers[1].words));
    }
    let given = given("buffers = [{ stage = 'frag', name = 'Shared', words = '1 2 3 4 5 6 7 8' }]");
    for (set, _) in runs(&modules, &given) {
        assert!(set.buffers.iter().all(|it| it.name == "set0_binding2" && it.words == given.buffers[0].words));
    }
}

#[test]
fn blanks_are_zeros_and_rekeying_drops_what_is_gone() {
    let (vertex, fragment) = (glsl!("vert", SHARING[0]), glsl!("frag", SHARING[1]));
    let modules = parsed(&[&fragment]);
    let blank = complete(&modules, &Inputs::default()).unwrap();
    assert_eq!((&blank.buffers[0].words.0[..], blank.images[0].layers), (&[0; 8][..], 6));

    let both = parsed(&[&vertex, &fragment]);
    let named = complete(&both, &given("buffers = [{ stage = 'vert', name = 'own', words = '1 2 3 4' }]")).unwrap();
    assert_eq!(complete(&both, &named).as_ref(), Ok(&named));
    let rekeyed = by_binding(&parsed(&[&vertex]), &named);
    assert_eq!(rekeyed, given("buffers = [{ stage = 'vert', name = 'set0_binding2', words = '1 2 3 4' }]"));
}

#[test]
fn a_misfit_names_its_cause() {
    let modules = parsed(&[&glsl!("frag", SHARING[1])]);
    let misfits = [
        ("buffers = [{ stage = 'frag', name = 'othre', words = '0' }]", "did you mean `other`?"),
        ("buffers = [{ stage = 'frag', name = 'set1_binding2', words = '0' }]", "at set 1, binding 2"),
        ("buffers = [{ stage = 'frag', name = 'other', words = '0' }]", "4 bytes, but its block has 32"),
        ("buffers = [{ stage = 'vert', name = 'other', words = '0' }]", "vert stage, and there is none"),
        ("buffers = [{ stage = 'frag', name = 'sky', words = '0' }]", "`sky` is not a buffer"),
        ("buffers = [{ stage = 'frag', name = 'other', element = 1, words = '0' }]", "no element 1"),
        ("images = [{ stage = 'frag', name = 'sky', size = [2, 4, 1] }]", "is a cube"),
        ("images = [{ stage = 'frag', name = 'sky', size = [2, 2, 1] }]", "`layers` to be 6"),
        ("images = [{ stage = 'frag', name = 'sky', size = [90000, 90000, 1], layers = 6 }]", "too large"),
        ("attributes = [{ location = 5, words = '0' }]", "no input at location 5"),
        ("push_constants = '1'", "no stage has any"),
        ("entry_points = ['mian']", "did you mean `main`?"),
        ("constants = [{ id = 3, words = '1' }]", "the id 3"),
        ("draw = { fragments = 0 }", "`fragments` comes to 0"),
    ];
    for (text, cause) in misfits {
        let misfit = made_up(&modules, &given(text)).unwrap_err();
        assert!(misfit.0.contains(cause), "{text}: {misfit}");
    }
}

#[test]
fn constants_size_arrays_and_reach_the_run() {
    let source = "layout(constant_id = 7) const uint N = 1;
        layout(binding = 0) buffer B { uint values[2 * N]; };
        void main() { values[2 * N - 1] = N; }";
    let modules = parsed(&[&glsl!("comp", source)]);
    let (set, outcome) = runs(&modules, &given("constants = [{ id = 7, words = '20' }]")).swap_remove(0);
    assert_eq!((set.buffers[0].words.0.len(), word(&outcome, "set0_binding0", 63)), (64, 32));
}

#[test]
fn a_module_that_is_never_defined_still_gets_a_set() {
    let source = "layout(binding = 0) buffer B { uint a; }; void main() { a = 1 / (a - a); }";
    let modules = parsed(&[&glsl!("comp", source)]);
    let [set] = &made_up(&modules, &Inputs::default()).unwrap()[..] else { panic!("one set") };
    assert_eq!(set.buffers.len(), 1);
}

#[test]
fn a_ray_stage_compiles_and_is_beyond_the_evaluator() {
    let modules = parsed(&[&glsl!("rmiss", "#extension GL_EXT_ray_tracing : require\nvoid main() {}")]);
    assert_eq!(made_up(&modules, &Inputs::default()), Ok(vec![Inputs::default()]));
    assert_eq!(Pipeline::new(&modules, &Inputs::default()).unwrap_err().reason, Reason::Unsupported);
}

#[test]
fn stages_link_if_each_gives_what_the_next_reads() {
    let (vertex, fragment) = (glsl!("vert", SHARING[0]), glsl!("frag", SHARING[1]));
    assert_eq!(check_link(&[fragment.clone(), vertex.clone()]), Ok(()));
    let bare = glsl!("vert", "void main() { gl_Position = vec4(1); }");
    assert!(check_link(&[bare.clone(), fragment]).unwrap_err().contains("reads `passed`"));
    assert!(check_link(&[bare, vertex]).is_err());
}

#[test]
fn debug_instructions_assemble_by_name_in_later_versions_of_their_set() {
    let module = |none: &str, vector: &str| {
        let text = format!(
            "%set = OpExtInstImport \"NonSemantic.Shader.DebugInfo.102\" ; a lone \" in a comment
             %text = OpString \"\\\" OpExtInst %void %set DebugInfoNone \"
             %void = OpTypeVoid
             %none = OpExtInst %void %set {none}
             %vector = OpExtInst %void %set {vector} %none %none"
        );
        assemble(&text, 3, Numbering::Afresh).unwrap()
    };
    let words = module("DebugInfoNone", "DebugTypeVectorIdEXT");
    assert_eq!(words, module("0", "109"));
    assert!(
        Parsed::from_words(&words).unwrap().module().debug_string_source[0].operands[0].to_string().contains("None")
    );
}
