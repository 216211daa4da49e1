//! examples/cpp-host and the installed C library, built as their users build them.

use arbitrary::Unstructured;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use serde_json::Value;
use shadewright::suite::language::maxwell::{Stream, assemble};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

const FRAGMENT: &str = "maxwell frag colours=0xf
    TXQ.DIMENSION R0, RZ, 0x10, 0x7\nSULD.D.2D.IGN R4, RZ, 0x11\nMOV R3, R4\nEXIT";
const RUNTIME: &str = "\u{feff}# As Notepad saves it.\r
alpha_test_func = \"less\"\r
alpha_test_reference = 0.25\r
textures = [\r
  { bank = 0, offset = 0x40, type = \"2d_array\", format = \"depth16\" },\r
]\r
[[images]]\r
bank = 0\r
offset = 68\r
type = '2d'\r
format = \"r32ui\"\r
";

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; ci/setup installs it"));
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {printed}");
    printed
}

/// The build folder, which later runs use again. AddressSanitizer also finds the library's leaks.
static BUILD: LazyLock<PathBuf> = LazyLock::new(|| {
    let build = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cpp-host");
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/cpp-host")).arg("-B").arg(&build);
    configure.args(["-DSHADEWRIGHT_CARGO_PROFILE=dev", "-DCMAKE_INSTALL_LIBDIR=lib"]);
    succeed(configure.arg("-DCMAKE_CXX_FLAGS=-fsanitize=address -Wall -Wextra -Werror"));
    succeed(Command::new("cmake").arg("--build").arg(&build));
    build
});

fn host(folder: &Path, arguments: &[&str]) -> Output {
    let output = Command::new(BUILD.join("cpp-host")).args(arguments).current_dir(folder).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 2)), "{}", String::from_utf8_lossy(&output.stderr));
    output
}

/// Each stage's module, and what the judge's keys say to bind to it.
fn results(folder: &Path) -> Vec<(Vec<u8>, Vec<Value>)> {
    let info: Value = serde_json::from_slice(&std::fs::read(folder.join("info.json")).unwrap()).unwrap();
    let result = |(name, stage): (&String, &Value)| {
        let lists = ["uniform_buffers", "storage_buffers", "textures", "images"];
        let entries = lists.into_iter().flat_map(|list| stage[list].as_array().unwrap());
        let places = entries.flat_map(|entry| ["set", "binding", "bank", "offset"].map(|key| entry[key].clone()));
        (std::fs::read(folder.join(name).with_extension("spv")).unwrap(), places.collect())
    };
    info["stages"].as_object().unwrap().iter().map(result).collect()
}

/// Gives whether both took the inputs.
fn agrees_with_recompile(folder: &Path, arguments: &[&str]) -> bool {
    let mut recompile = Command::new(env!("CARGO_BIN_EXE_shadewright"));
    let expected =
        recompile.arg("recompile").args(arguments).args(["-o", "rust"]).current_dir(folder).output().unwrap();
    let actual = host(folder, &[arguments, &["-o", "c"]].concat());
    assert_eq!(actual.status.success(), expected.status.success(), "{actual:?}\n{expected:?}");
    if expected.status.success() {
        assert!(results(&folder.join("c")) == results(&folder.join("rust")), "{arguments:?}");
    }
    expected.status.success()
}

fn fragment_files() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f.dksh"), assemble(FRAGMENT).unwrap()[0].dksh_bytes()).unwrap();
    std::fs::write(folder.path().join("r.toml"), RUNTIME).unwrap();
    folder
}

#[test]
fn generated_pipelines_come_out_as_recompile_writes_them() {
    let (mut random, mut taken) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    for _ in 0..60 {
        let (folder, mut bytes) = (tempfile::tempdir().unwrap(), [0; 400]);
        random.fill_bytes(&mut bytes);
        let Stream(case) = Unstructured::new(&bytes).arbitrary().unwrap();
        let mut names = Vec::new();
        for program in assemble(case.source.maxwell_text()).unwrap() {
            names.push(format!("{}.dksh", program.binary.header.stage));
            std::fs::write(folder.path().join(&names[names.len() - 1]), program.dksh_bytes()).unwrap();
        }
        names.dedup();
        std::fs::write(folder.path().join("p.toml"), toml::to_string(&case.profile).unwrap()).unwrap();
        std::fs::write(folder.path().join("r.toml"), toml::to_string(&case.runtime).unwrap()).unwrap();
        let arguments: Vec<_> =
            names.iter().map(String::as_str).chain(["--profile", "p.toml", "--runtime", "r.toml"]).collect();
        taken += usize::from(agrees_with_recompile(folder.path(), &arguments));
    }
    assert!(taken > 30, "{taken}");
    assert!(agrees_with_recompile(fragment_files().path(), &["f.dksh", "--runtime", "r.toml"]));
}

#[test]
fn the_cache_is_used_until_it_is_stale_or_damaged() {
    let files = fragment_files();
    let folder = files.path();
    let run = || {
        let printed = host(folder, &["f.dksh", "--runtime", "r.toml", "--cache", "cache", "-o", "out"]).stdout;
        (String::from_utf8(printed).unwrap(), results(&folder.join("out")))
    };
    let (printed, first) = run();
    assert_eq!(printed, "frag: translated\n");
    assert_eq!(run(), ("frag: loaded\n".to_owned(), first.clone()));

    let entry = std::fs::read_dir(folder.join("cache")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(&entry, &std::fs::read(&entry).unwrap()[..50]).unwrap();
    assert_eq!(run(), ("frag: translated\n".to_owned(), first.clone()));

    std::fs::write(folder.join("r.toml"), RUNTIME.replace("2d_array", "3d")).unwrap();
    let (printed, second) = run();
    assert!(printed == "frag: translated\n" && second != first);
}

#[test]
fn bad_files_are_errors_that_name_them() {
    let files = fragment_files();
    let whole = std::fs::read(files.path().join("f.dksh")).unwrap();
    std::fs::write(files.path().join("short.dksh"), &whole[..whole.len() - 8]).unwrap();
    std::fs::write(files.path().join("bad.toml"), "tess_spacing = \"even\"").unwrap();
    for (arguments, message) in [
        (&["short.dksh"][..], "error: short.dksh: the DKSH file ends too soon\n"),
        (&["f.dksh", "--runtime", "bad.toml"], "error: bad.toml: `tess_spacing` cannot be `even`\n"),
    ] {
        assert_eq!(host(files.path(), &[arguments, &["-o", "out"]].concat()).stderr, message.as_bytes());
    }
}

/// A C compiler links it, so it needs no C++ library.
#[test]
fn a_c_program_finds_the_installed_library_by_cmake_and_by_pkg_config() {
    const MAIN: &str = "#include <shadewright.h>
        int main(void) { SwProfile* p; return sw_profile_new(\"int = 1\", &p) != SW_ERROR_ARGUMENT || !*sw_last_error(); }";
    const PROJECT: &str =
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\nfind_package(Shadewright 0.1 REQUIRED)
        foreach(kind static shared)
            add_executable(${kind} main.c)
            target_link_libraries(${kind} Shadewright::${kind})
        endforeach()";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.c"), MAIN).unwrap();
    std::fs::write(folder.path().join("CMakeLists.txt"), PROJECT).unwrap();
    succeed(Command::new("cmake").arg("--install").arg(&*BUILD).arg("--prefix").arg(folder.path().join("prefix")));
    let script = r#"set -e
        cmake -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" && cmake --build build
        build/static
        build/shared
        cc -std=c99 -pedantic -Werror main.c $(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs shadewright)
        LD_LIBRARY_PATH=prefix/lib ./a.out"#;
    succeed(Command::new("sh").args(["-c", script]).current_dir(folder.path()));
}
