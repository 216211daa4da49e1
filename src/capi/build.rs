//! Names the shared library, so that a program does not record the folder that it was linked from.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => {}
        Ok("macos" | "ios") => println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libshadewright_c.dylib"),
        _ => println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libshadewright_c.so"),
    }
}
