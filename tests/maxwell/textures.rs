//! Handles, offsets, rectangles and resolution scaling.
//!
//! textures.txt has fragment programs, each after a line `=== name`. R4 and R5 start as 0.25 and 0.5, and R0 to R3 are
//! the colour. Each must pass all oracles, and these lines say what else holds:
//!
//! | Line | Means |
//! |---|---|
//! | `#> without FEATURE` | the host lacks it |
//! | `#> gives DECLARATIONS \| STATEMENTS` | the colour is the `%v` of this IR, and the evaluator agrees |
//! | `#> open` | the evaluator leaves the colour open, or a part of it |
//! | `#> words 5 4 0 0` | the colour has these bits |
//! | `#> translated 2 TEXT` | that many lines of the IR have the text, before any pass |
//! | `#> error TEXT` | the translation fails, with this in its message |

use super::front::{program, raw};
use super::instructions::{assert_no_faults, passing};
use shadewright::front::maxwell::{
    BankPlace, Binary, ComposedHandle, Environment, HandleWord, Header, Resource, TextureType, translate,
};
use shadewright::ir::{Dim, Format};
use shadewright::suite::case::Case;
use shadewright::suite::language::ir::interpreter::interpret;
use shadewright::suite::language::maxwell::Translated;
use shadewright::{Bindings, Diagnostic, Emitter, Profile, RuntimeInfo, Shader};
use shadewright_spirv::machine::compare;
use std::cell::RefCell;

const START: &str = "maxwell frag inputs=0x70..0x80,0x90 colours=0xf
    MOV32I R4, 0.25\nMOV32I R5, 0.5\nMOV R0, RZ\nMOV R1, RZ\nMOV R2, RZ\nMOV R3, RZ\n";

/// Says whether the evaluator gives all of that colour too.
fn check_colour(translated: &Translated, declarations: &str, statements: &str) -> Result<bool, String> {
    let ir = format!(
        "stage frag;@colour = output f32x4 location=0;{declarations};fn main() {{;{statements};store @colour, %v;return;}}"
    );
    let reference = Case::parse(&ir.replace(';', "\n")).map_err(|error| error.to_string())?;
    let Case { profile, runtime, inputs, .. } = &translated.case;
    let expected = interpret(reference.source.programs(), profile, runtime, inputs).map_err(|stop| stop.to_string())?;
    if let Some(mismatch) = compare(&expected, &translated.interpret().map_err(|stop| stop.to_string())?).mismatch {
        return Err(mismatch.to_string());
    }
    Ok(compare(&expected, &translated.evaluate().map_err(|stop| stop.to_string())?).mismatch.is_none())
}

fn check(text: &str) -> Result<(), String> {
    let lines = |kind: &'static str| text.lines().filter_map(move |line| line.strip_prefix("#> ")?.strip_prefix(kind));
    let lacking: Vec<_> = lines("without ").collect();
    let text = format!("[profile]\ndisable = {lacking:?}\n{START}{text}\nEXIT\n");
    if let Some(expected) = lines("error ").next() {
        let found = passing(&text).err().ok_or("it is translated")?;
        return if found.contains(expected) { Ok(()) } else { Err(found) };
    }
    let translated = passing(&text)?;
    let ir = translated.case.source.programs()[0].to_string();
    for (count, part) in lines("translated ").map(|line| line.split_once(' ').unwrap()) {
        if ir.lines().filter(|line| line.contains(part)).count().to_string() != count {
            return Err(format!("`{part}` is not in {count} lines of\n{ir}"));
        }
    }
    for (declarations, statements) in lines("gives ").map(|line| line.split_once(" | ").unwrap()) {
        if check_colour(&translated, declarations, statements)? == lines("open").next().is_some() {
            return Err("the evaluator is wrongly open, or wrongly not".to_owned());
        }
    }
    let bits = |words: &str| format!("%v: f32x4 = bitcast i32x4({})", words.replace(' ', ", "));
    lines("words ").try_for_each(|words| check_colour(&translated, "", &bits(words)).map(drop))
}

#[test]
fn lookups_give_what_their_file_says() {
    let tests = include_str!("textures.txt").split("\n=== ").skip(1).map(|test| test.split_once('\n').unwrap());
    assert_no_faults(tests.filter_map(|(name, text)| check(text).err().map(|fault| format!("{name}: {fault}"))));
}

/// The last of so many handles, at an index that nothing bounds.
fn long_array(length: u32) -> String {
    let listed = (0x10..0x10 + length).map(|it| format!(".texture {it} 2d\n.bank 0 {} {}\n", 4 * it, it - 0xf));
    let code = "MOV R7, c[0x2][0x0]\nSHL R7, R7, 2\nLDC R8, c[0x0][R7+0x40]\nTEX.2D R0, R4, R8, 0xf";
    format!("{}.bank 2 0 {}\n{code}\n", listed.collect::<String>(), length - 1)
}

#[test]
fn long_arrays_are_reached_to_their_ends() {
    let each = |length: u32| {
        let name = format!("@texture_c0_{:x}", 0x3c + 4 * length);
        let lookup = format!("%v = sample {name}, coordinate=f32x2(0.25, 0.5)");
        format!(
            "{}#> translated {length} = combined 2d\n#> gives {name} = combined 2d | {lookup}\n",
            long_array(length)
        )
    };
    check(&each(40)).unwrap();
    assert!(check(&each(40).replace("@texture_c0_dc", "@texture_c0_d8")).is_err());
    check(&(each(130) + "#> without descriptor_indexing")).unwrap();
    let pools = "@texture_pool = texture 2d count=131;@sampler_pool = sampler count=4096";
    let lookup = "%v = sample @texture_pool<130>, @sampler_pool<0>, coordinate=f32x2(0.25, 0.5)";
    check(&format!("{}#> gives {pools} | {lookup}", long_array(130))).unwrap();
}

#[test]
fn a_pool_has_the_type_of_the_array_that_is_too_long() {
    let text = format!("{START}{}EXIT", long_array(130).replace(" 2d\n", " 2d rgba8ui\n"));
    let translation = translate(&program(&text).binary, &Profile::default()).unwrap();
    let integers = TextureType::new(Dim::D2, false).with_format(Format::Rgba8ui);
    let is_pool = |it| matches!(it, Resource::TexturePool(ty) if ty.texel_kind == integers.texel_kind);
    assert!(translation.resources.iter().any(|(_, resource)| is_pool(resource)));
    assert_eq!(translation.diagnostics, [Diagnostic::PoolTypeAssumed]);
}

/// As an emulator does, it finds a texture for any word: entry 0 of its pool is 2D, and entry 1 is a cube of integers.
struct Emulator {
    binary: Binary,
    asked_places: RefCell<Vec<BankPlace>>,
}

impl Emulator {
    fn word(place: BankPlace) -> u32 {
        if place.offset == 0x44 { 0xabc0_0001 } else { 0x30_0000 }
    }

    fn entry(handle: u32) -> Option<TextureType> {
        let cube = TextureType::new(Dim::Cube, false).with_format(Format::Rgba8ui);
        Some([TextureType::new(Dim::D2, false), cube][(handle & ComposedHandle::TEXTURE_BITS) as usize])
    }
}

impl Environment for Emulator {
    fn header(&self) -> &Header {
        self.binary.header()
    }

    fn code(&self, address: u32) -> Option<u64> {
        self.binary.code(address)
    }

    fn texture(&self, place: BankPlace) -> Option<TextureType> {
        self.asked_places.borrow_mut().push(place);
        Self::entry(Self::word(place))
    }

    fn composed_texture(&self, handle: ComposedHandle) -> Option<TextureType> {
        Self::entry(handle.value(Self::word))
    }
}

#[test]
fn the_environment_is_asked_about_a_whole_handle_and_not_its_halves() {
    let code = "MOV R8, c[0x0][0x40]\nMOV R9, c[0x0][0x44]\nLOP32I.AND R9, R9, 0xfffff\nLOP.OR R8, R8, R9
        LOP32I.OR R8, R8, 0x400000\nTEX.CUBE R0, R4, R8, 0xf\nEXIT";
    let emulator = Emulator { binary: program(&format!("{START}{code}")).binary, asked_places: RefCell::default() };
    let translation = translate(&emulator, &Profile::default()).unwrap();
    let [first, second] = [0x40, 0x44].map(|offset| HandleWord::whole(BankPlace { bank: 0, offset }));
    let handle = ComposedHandle { words: [first, HandleWord { mask: 0xfffff, ..second }], constant: 0x40_0000 };
    assert_eq!(handle.value(Emulator::word), 0x70_0001);
    assert_eq!(emulator.asked_places.take(), []);
    assert_eq!(translation.dependencies.composed_textures, [(handle, Emulator::entry(1))]);
    let view = Resource::TextureView { handle, ty: Emulator::entry(1).unwrap() };
    assert!(translation.resources.iter().any(|(_, resource)| resource == view));
}

#[test]
fn a_query_that_no_host_answers_is_reported() {
    let diagnostics = |query: &str| {
        let binary = program(&format!("{START}TXQ.{query}\nEXIT")).binary;
        translate(&binary, &Profile::default()).unwrap().diagnostics
    };
    assert_eq!(diagnostics("TEXTURE_TYPE R0, RZ, 0x10, 0x4"), []);
    assert_eq!(diagnostics("TEXTURE_TYPE R0, RZ, 0x10, 0x5"), [Diagnostic::TextureQueryUnanswered]);
    assert_eq!(diagnostics("WRAP R0, RZ, 0x10, 0x1"), [Diagnostic::TextureQueryUnanswered]);
}

#[test]
fn a_scale_is_read_where_the_resources_place_it() {
    let text = format!("{START}.scale 2\nMOV R6, c[0x2][0x0]\nTXQ.DIMENSION R0, R6, 0x10, 0x3\nEXIT");
    let translation = translate(&program(&text).binary, &Profile::default()).unwrap();
    let (ir, resources) = (translation.program.to_string(), translation.resources);
    let shader = Shader::new(translation.program, &Profile::default()).unwrap();
    let module = shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default()).unwrap();
    let offsets: Vec<_> = module.info.descriptors.iter().filter_map(|it| resources.scale_offset(it)).collect();
    assert_eq!((&offsets[..], resources.scales_bytes()), (&[4][..], 16));
    assert!(ir.contains("@scales[4]"), "{ir}");
}

#[test]
fn a_point_has_its_size_in_the_hosts_pixels() {
    let code = "maxwell vert outputs=0x6c\n.scale 3\nMOV32I R0, 2.5\nAST [0x6c], RZ, R0\nEXIT";
    let translated = passing(code).unwrap();
    let reference =
        Case::parse("stage vert\n@size = output point_size\nfn main() {\nstore @size, 7.5\nreturn\n}").unwrap();
    let Case { profile, runtime, inputs, .. } = &translated.case;
    let expected = interpret(reference.source.programs(), profile, runtime, inputs).unwrap();
    let comparison = compare(&expected, &translated.interpret().unwrap());
    assert!(comparison.mismatch.is_none() && comparison.compared > 0, "{:?}", comparison.mismatch);
}

#[test]
fn a_runtime_file_and_info_json_carry_pools_views_and_scales() {
    let code = "MOV R8, c[0x3][0x0]\nLOP32I.OR R8, R8, 0x100000\nTEX.2D R0, R4, R8, 0x3
        IPA.CONSTANT R8, [0x90], RZ, RZ\nTEX.1D R2, R4, R8, 0x3\nEXIT";
    let folder = tempfile::tempdir().unwrap();
    let runtime = "texture_pool = 100\nsampler_pool = 7\nresolution_scaling = true
        textures = [{ bank = 3, offset = 0, type = \"2d\", unnormalised = true }]";
    std::fs::write(folder.path().join("runtime.toml"), runtime).unwrap();
    std::fs::write(folder.path().join("frag.bin"), raw(&format!("{START}{code}"))).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_shadewright"));
    command.current_dir(&folder).args(["recompile", "frag.bin", "--runtime", "runtime.toml", "-o", "out"]);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let info: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("out/info.json")).unwrap()).unwrap();
    let stage = &info["stages"]["frag"];
    let [view, pool] = [0, 1].map(|nth| &stage["textures"][nth]);
    assert_eq!((&view["bank"], &view["handle"]["constant"]), (&3.into(), &0x10_0000.into()), "{stage}");
    assert_eq!(view["scale_offset"], 8, "{stage}");
    assert_eq!((&pool["holds"], &pool["view"]["type"]), (&"texture_pool".into(), &"1d".into()), "{stage}");
    assert_eq!(stage["samplers"][0]["holds"], "sampler_pool");
    assert_eq!(stage["uniform_buffers"][0]["holds"], "scales");
    let counts: Vec<_> = stage["descriptors"].as_array().unwrap().iter().map(|it| it["count"].as_u64()).collect();
    assert_eq!(counts, [1, 1, 100, 7].map(Some));
}
