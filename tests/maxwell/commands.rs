//! `recompile` and `disasm` on Maxwell files.

use super::front::{dksh, program, raw};
use serde_json::{Value, json};
use std::process::Command;

const VERTEX: &str = "maxwell vert outputs=0x70..0x80
    LDC.64 R4, c[0x0][0xc0]\nLDG.E R0, [R4]\nMOV R1, c[0x2][0x8]\nAST.128 [0x70], RZ, R0\nEXIT";
const FRAGMENT: &str = "maxwell frag colours=0xf
    TXQ.DIMENSION R0, RZ, 0x1a4, 0x7\nSULD.D.2D.IGN R4, RZ, 0x1c4\nMOV R3, R4\nEXIT";
const RUNTIME: &str = r#"textures = [{ bank = 0, offset = 1680, type = "2d_array", format = "depth16" }]"#;

/// The exit status, all that was printed, and `out/info.json` if there is one.
pub fn run(files: &[(&str, &[u8])], arguments: &str) -> (i32, String, Value) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
    let output = command.args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    let info = std::fs::read(folder.path().join("out/info.json")).map(|it| serde_json::from_slice(&it).unwrap());
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed, info.unwrap_or_default())
}

#[test]
fn descriptors_are_named_by_their_places_in_banks() {
    let files = [
        ("v.bin", &raw(VERTEX)[..]),
        ("f.dksh", &dksh(1, &[], &[&raw(FRAGMENT)], &[])),
        ("r.toml", RUNTIME.as_bytes()),
    ];
    let (status, printed, info) = run(&files, "recompile v.bin f.dksh --runtime r.toml -o out");
    assert_eq!((status, printed.as_str()), (0, ""));
    let (vertex, fragment) = (&info["stages"]["vert"], &info["stages"]["frag"]);
    assert_eq!(vertex["storage_buffers"], json!([{"set": 0, "binding": 0, "bank": 0, "offset": 0xc0}]));
    assert_eq!(vertex["uniform_buffers"], json!([{"set": 0, "binding": 1, "bank": 2, "used_bytes": 16}]));
    assert_eq!(fragment["textures"], json!([{"set": 0, "binding": 2, "bank": 0, "offset": 1680}]));
    assert_eq!(fragment["images"], json!([{"set": 0, "binding": 3, "bank": 0, "offset": 1808}]));

    let (status, printed, _) = run(&files, "disasm f.dksh --ir --runtime r.toml");
    assert!(status == 0 && printed.contains("@texture_c0_690 = combined 2d arrayed"), "{printed}");
    let (status, printed, _) = run(&files, "disasm v.bin");
    assert!(status == 0 && printed.contains("0010  eed4200000070400  LDG.E R0, [R4+0x0]\n"), "{printed}");
}

#[test]
fn raw_compute_code_takes_its_header_from_flags_and_a_narrow_host_is_reported() {
    let code = program("maxwell comp\nVOTE.ANY P0, R0, PT\nSTS [0x4], R0\nEXIT").binary.code;
    let code: Vec<u8> = code.iter().flat_map(|word| word.to_le_bytes()).collect();
    let files = [("c.bin", &code[..]), ("p.toml", b"subgroup_size = 8")];
    let (status, printed, info) =
        run(&files, "recompile c.bin --workgroup-size 8,2 --shared-bytes 16 --profile p.toml -o out");
    assert!(status == 0 && printed.starts_with("warning: comp: votes and shuffles"), "{printed}");
    assert_eq!(info["stages"]["comp"]["workgroup_size"], json!([8, 2, 1]));
    assert_eq!(info["stages"]["comp"]["diagnostics"], json!(["narrow_subgroup"]));
}

#[test]
fn patch_data_moves_out_of_the_way_of_other_varyings() {
    let control = raw("maxwell tesc outputs=0x80..0x90\nAST [0x80], RZ, R0\nAST.P [0x20], RZ, R0\nEXIT");
    let evaluation = raw("maxwell tese\nALD.P R0, [0x20], RZ\nAST [0x70], RZ, R0\nEXIT");
    let (status, printed, info) = run(&[("c", &control), ("e", &evaluation)], "recompile c e -o out");
    assert_eq!(status, 0, "{printed}");
    assert_eq!(info["stages"]["tese"]["inputs_read"]["locations"], json!({"1": 1}));
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let bad = raw("maxwell vert\n.word 0xe3a0000000000000\nEXIT");
    let runtime = RUNTIME.replace("2d_array", "4d");
    let files = [("v", &raw(VERTEX)[..]), ("bad", &bad), ("short.dksh", b"DKSH"), ("r.toml", runtime.as_bytes())];
    for (arguments, cause) in [
        ("bad", "bad: at 0x0008, word 0xe3a0000000000000 (BPT): unsupported"),
        ("v --vertex-a bad", "bad: at 0x0008"),
        ("v v", "--vertex-a"),
        ("short.dksh", "ends too soon"),
        ("v --runtime r.toml", "unknown type `4d`"),
    ] {
        let (status, printed, info) = run(&files, &format!("recompile {arguments} -o out"));
        assert!(status == 2 && printed.contains(cause) && info.is_null(), "{arguments}: {printed}");
    }
}
