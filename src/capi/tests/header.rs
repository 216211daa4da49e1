//! include/shadewright.h is what cbindgen makes of the source. `SHADEWRIGHT_BLESS=1` writes it again.

use std::path::Path;

#[test]
fn the_header_is_up_to_date() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(folder.join("lib.rs")).generate().unwrap();
    let mut generated = Vec::new();
    bindings.write(&mut generated);
    let path = folder.join("include/shadewright.h");
    if std::env::var_os("SHADEWRIGHT_BLESS").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    assert!(stored.lines().eq(String::from_utf8(generated).unwrap().lines()), "run this test with SHADEWRIGHT_BLESS=1");
}
