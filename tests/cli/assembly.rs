//! The commands on TGSI and on ARB programs.

use super::Folder;
use serde_json::json;

const TGSI: &str = "FRAG
DCL OUT[0], COLOR
DCL CONST[3][0]
DCL SAMP[5]
DCL BUFFER[2]
TEX OUT[0], CONST[3][0], SAMP[5], 2D
LOAD OUT[0].w, BUFFER[2], CONST[3][0].wwww
END";

#[test]
fn contents_say_the_language_and_the_info_has_banks_slots_and_state() {
    let folder = Folder::new();
    folder.write("first.txt", b"\xef\xbb\xbf!!ARBvp1.0 # caf\xe9\r\nMOV result.position, state.fog.color;\r\nEND\r\n");
    folder.write("second.arb", TGSI);
    folder.expect("recompile first.txt second.arb -o out", 0, "");
    let stages = &folder.json("out/info.json")["stages"];
    assert_eq!(stages["vert"]["state"][4], "state.fog.color");
    assert_eq!(stages["vert"]["uniform_buffers"], json!([{ "set": 0, "binding": 0, "bank": 2, "used_bytes": 80 }]));
    let frag = &stages["frag"];
    let numbers =
        [&frag["uniform_buffers"][0]["bank"], &frag["textures"][0]["slot"], &frag["storage_buffers"][0]["slot"]];
    assert_eq!(numbers, [3, 5, 2]);
    folder.expect("check first.txt second.arb", 0, "");
    folder.expect("disasm --ir second.arb", 0, "@texture5");
}

#[test]
fn an_error_has_the_file_the_line_and_the_column() {
    let folder = Folder::new();
    folder.write("a.tgsi", TGSI.replace("DCL SAMP[5]", "DCL SAMP[4]"));
    folder.expect("recompile a.tgsi -o out", 2, "a.tgsi:6:26: SAMP[5] is not declared");
    folder.write("b.tgsi", "FRAGMENT");
    folder.expect("check b.tgsi", 2, "b.tgsi:1:1: expected VERT");
}

#[test]
fn cull_distances_reach_a_stage_that_reads_them_among_its_clip_distances() {
    let folder = Folder::new();
    let counts = "PROPERTY NUM_CLIPDIST_ENABLED 1 PROPERTY NUM_CULLDIST_ENABLED 1";
    folder.write("v.tgsi", format!("VERT {counts} DCL IN[0] DCL OUT[0], CLIPDIST MOV OUT[0], IN[0] END"));
    folder.write("f.tgsi", "FRAG DCL IN[0], CLIPDIST, PERSPECTIVE DCL OUT[0], COLOR MOV OUT[0], IN[0].y END");
    folder.expect("recompile f.tgsi v.tgsi -o out", 0, "");
    assert_eq!(folder.json("out/info.json")["stages"]["frag"]["inputs_read"]["builtins"], json!(["cull_distance"]));
}
