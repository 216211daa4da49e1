//! What stages.txt cannot say: stages that are translated apart, the interlock, and diagnostics.

use super::commands::run;
use super::front::{program, raw};
use super::instructions::passing;
use serde_json::json;
use shadewright::front::maxwell::{Header, Translation, translate};
use shadewright::ir::{Interlock, Role};
use shadewright::target::{Feature, XfbVarying};
use shadewright::{Bindings, Diagnostic, Emitter, Profile, RuntimeInfo, Shader, ShaderInfo};

const COLOURED: &str = "maxwell vert outputs=0x70..0xa0,0x290..0x2a0\nAST.128 [0x290], RZ, RZ\nEXIT";
const READS_COLOUR: &str = "maxwell frag inputs=0x294 colours=0x1\nIPA.CONSTANT R0, [0x294], RZ, RZ\nEXIT";

fn translated(text: &str) -> Translation {
    translate(&program(text).binary, &Profile::default()).unwrap()
}

fn emitted(translation: Translation, runtime: &RuntimeInfo) -> ShaderInfo {
    let shader = Shader::new(translation.program, &Profile::default()).unwrap();
    shader.emit(runtime, &mut Bindings::default(), &mut Emitter::default()).unwrap().info
}

#[test]
fn stages_that_are_translated_apart_agree_on_a_fixed_function_varying() {
    let alone = emitted(translated(READS_COLOUR), &RuntimeInfo::default());
    assert_eq!(alone.inputs_read.locations, [(0, 0b10)]);

    let vertex = translated(COLOURED);
    let colour = vertex.program.variables.outputs().find(|(_, output)| output.semantic == Some(0x290)).unwrap().1;
    let Role::Generic(slot) = colour.role else { panic!("{colour:?}") };
    assert_eq!(slot.location, 2);
    // A capture splits the variable, and its pieces must still be found.
    let mut captured = RuntimeInfo::default();
    let run = XfbVarying { location: Some(2), component: 1, components: 2, stride: 8, ..XfbVarying::default() };
    captured.xfb_varyings.push(run);
    for state in [RuntimeInfo::default(), captured] {
        let mut linked = RuntimeInfo::default();
        linked.previous_stage = Some(emitted(vertex.clone(), &state).output_layout);
        assert_eq!(emitted(translated(READS_COLOUR), &linked).inputs_read.locations, [(2, 0b10)]);
    }

    let mut fragment = program(READS_COLOUR).binary;
    Header::follow(&mut fragment.header, &program(COLOURED).binary.header);
    let followed = emitted(translate(&fragment, &Profile::default()).unwrap(), &RuntimeInfo::default());
    assert_eq!(followed.inputs_read.locations, [(2, 0b10)]);
}

#[test]
fn outputs_that_every_path_stores_get_no_default() {
    let vertex = "maxwell vert outputs=0x70..0x84\nAST.128 [0x70], RZ, RZ\nAST [0x80], RZ, RZ\nEXIT";
    assert_eq!(translated(vertex).program.to_string().matches("store").count(), 2);
    let geometry = "maxwell geom outputs=0x70..0x80 output_vertices=4\nagain:\nAST.128 [0x70], RZ, RZ
        OUT.EMIT R0, RZ, RZ\nIADD R1, R1, 1\nISETP.LT P0, R1, 4\n@P0 BRA again\nEXIT";
    assert_eq!(translated(geometry).program.to_string().matches("store").count(), 1);
}

const INTERLOCKED: &str = "maxwell frag colours=0x1 interlock
    CAL counter\nCAL lock\nMOV32I R0, 1.0\nCAL unlock\nEXIT
counter:
    S2R R8, 0xf\nS2R R9, 0x1c\nSHR.U32.W R6, R8, 16\nLOP32I.AND R7, R8, 0xfe00\nIADD32I R7, R7, 0x200
    LOP32I.AND R8, R8, 0xff\nBFI R8, R9, 0x808, R8\nISCADD.CC R4, R8, c[0x0][0x650], 2\nIADD.X R5, RZ, c[0x0][0x654]\nRET
elect:
    S2R R8, 0x13\nS2R R9, 0x0\nLOP.PASS_B R8, RZ, ~R8\nISETP.NE.U32 P0, R8, RZ\nVOTE.ANY PT, R8, P0\nFLO.U32 R8, R8
    ISETP.EQ.U32 P0, R8, R9\nRET
lock:
    CAL elect\n@!P0 RET\nLDG.E.CG R8, [R4]\nSHR.U32.W R8, R8, 16\nISETP.EQ.U32 P0, R8, R6\n@P0 RET
spin:
    LDG.E.CG R8, [R4]\nSHR.U32.W R8, R8, 16\nISETP.EQ.U32 P0, R8, R6\n@!P0 BRA spin\nRET
unlock:
    CAL elect\n@!P0 RET\nMEMBAR.VC\nS2R R8, 0x13\nISETP.NE.U32 P0, R8, RZ\n@P0 RET\nVOTE.ALL PT, R8, PT
    FLO.U32 R9, R8\nS2R R10, 0x0\nISETP.EQ.U32 P0, R9, R10\nPOPC R8, R8\nXMAD.U.U R9, R7, R8, RZ
    XMAD.MRG.U.U R10, R7, R8.H1, RZ\nXMAD.PSL.CBCC.U.U R8, R7.H1, R10.H1, R9\n@P0 RED.ADD.E [R4], R8\nRET";

#[test]
fn the_routines_of_an_interlock_become_the_hosts_own() {
    assert!(passing(INTERLOCKED).unwrap().compare().unwrap().unwrap().compared > 0);
    let mut profile = Profile::default();
    profile.subgroup_size = Some(8);
    let translation = translate(&program(INTERLOCKED).binary, &profile).unwrap();
    assert_eq!((translation.program.modes.interlock, translation.diagnostics), (Some(Interlock::PixelOrdered), vec![]));
    let ir = translation.program.to_string();
    let places = ["interlock_begin", "interlock_end"].map(|op| ir.find(op).unwrap());
    assert!(places.is_sorted() && !ir.contains("storage") && !ir.contains("ballot"), "{ir}");

    profile.features = profile.features.without(Feature::FragmentInterlock);
    let without = translate(&program(INTERLOCKED).binary, &profile).unwrap();
    assert_eq!(without.program.modes.interlock, None);
    let [begin, end] = without.diagnostics[..] else { panic!("{:?}", without.diagnostics) };
    assert!(matches!(begin, Diagnostic::InexactInstruction { address: 0x10, .. }));
    assert!(matches!(end, Diagnostic::InexactInstruction { address: 0x28, .. }));
}

#[test]
fn routines_that_do_something_else_are_no_interlock() {
    for (part, other) in [("S2R R8, 0xf", "S2R R8, 0x50"), ("MEMBAR.VC", "STG.E [R4], R0"), ("[R4], R8", "[R6], R8")] {
        assert_eq!(translated(&INTERLOCKED.replace(part, other)).program.modes.interlock, None, "{other}");
    }
}

#[test]
fn a_stand_in_is_reported_once() {
    let diagnostics =
        translated("maxwell comp\nCAL clock\nCAL clock\nS2R R1, 0x28\nEXIT\nclock:\nS2R R0, 0x50\nRET").diagnostics;
    assert_eq!(diagnostics, [Diagnostic::InexactInstruction { address: 0x30, word: 0xf0c8_0000_0507_0000 }]);
}

#[test]
fn lenient_mode_is_asked_for_and_names_what_it_skips() {
    let code = raw("maxwell vert outputs=0x70..0x80\nNOP\n.word 0xffff000000070000\nAST [0x70], RZ, R0\nEXIT");
    let (status, printed, _) = run(&[("v", &code)], "recompile v -o out");
    assert!(status == 2 && printed.contains("unknown instruction"), "{printed}");
    let (status, printed, info) = run(&[("v", &code)], "recompile v --lenient -o out");
    assert!(status == 0 && printed.starts_with("warning: vert: at 0x0010, word 0xffff000000070000"), "{printed}");
    let skipped = json!({"skipped_instruction": {"address": 16, "word": 0xffff_0000_0007_0000u64}});
    assert_eq!(info["stages"]["vert"]["diagnostics"], json!([skipped]));
}

#[test]
fn recompile_tells_a_pass_through_shader_of_the_stage_before() {
    let (vertex, geometry, fragment) = (raw(COLOURED), raw("maxwell geom pass_through\nEXIT"), raw(READS_COLOUR));
    let files = [("v", &vertex[..]), ("g", &geometry), ("f", &fragment)];
    let (status, printed, info) = run(&files, "recompile f g v -o out");
    assert_eq!((status, printed.as_str()), (0, ""));
    assert_eq!(info["stages"]["geom"]["outputs_written"]["locations"], json!({"0": 15, "1": 15, "2": 15}));
    assert_eq!(info["stages"]["frag"]["inputs_read"]["locations"], json!({"2": 2}));
    let (status, _, info) = run(&files, "recompile g -o out");
    assert_eq!((status, &info["stages"]["geom"]["diagnostics"]), (0, &json!(["unknown_pass_through"])));
}
