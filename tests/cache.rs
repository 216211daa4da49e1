//! Cache entries. The target `cache_entries` tries generated programs, and any damage.

use shadewright::cache::Error;
use shadewright::front::maxwell::{BankPlace, Binary, Prepared, TextureType};
use shadewright::ir::{Dim, text};
use shadewright::suite::language::maxwell::assemble;
use shadewright::target::Feature;
use shadewright::{Bindings, Emitter, Module, Profile, RuntimeInfo, Shader};

const LOOKUP: &str = "maxwell frag colours=0xf
.bank 1 0x0 first second 7
.texture 0x10 2d
.texture 0x11 2d
    MOV R5, c[0x2][0x0]
    IMNMX.U32 R5, R5, 1, PT
    SHL R5, R5, 2
    LDC R5, c[0x1][R5]
    BRX R5, 0x0
first:
    TXQ.DIMENSION R0, RZ, 0x10, 0x3
second:
    EXIT
    MOV32I R0, 1";

fn guest(text: &str) -> Binary {
    let mut programs = assemble(text).unwrap();
    let mut last = programs.pop().unwrap().binary;
    last.vertex_a = programs.pop().map(|a| Box::new(a.binary));
    last
}

fn emit(shader: &Shader) -> Module {
    shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default()).unwrap()
}

fn entry() -> Vec<u8> {
    Prepared::new(&guest(LOOKUP), &Profile::default()).unwrap().save()
}

fn load(bytes: &[u8]) -> Result<Prepared, Error> {
    Prepared::load(bytes, &Profile::default())
}

#[test]
fn a_loaded_program_is_the_one_that_was_saved() {
    let (fresh, loaded) = (Prepared::new(&guest(LOOKUP), &Profile::default()).unwrap(), load(&entry()).unwrap());
    assert_eq!(emit(&loaded.shader), emit(&fresh.shader));
    assert_eq!((loaded.resources, loaded.dependencies), (fresh.resources, fresh.dependencies));
}

#[test]
fn every_changed_bit_and_every_cut_is_an_error() {
    let entry = entry();
    for bit in 0..8 * entry.len() {
        let mut damaged = entry.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(load(&damaged).is_err(), "bit {bit}");
    }
    assert!((0..entry.len()).all(|length| load(&entry[..length]).is_err()));
    assert_eq!(load(&[&entry[..], &[0]].concat()).err(), Some(Error::Damaged));
}

#[test]
fn an_error_names_its_cause() {
    let mut weaker = Profile::default();
    weaker.features = weaker.features.without(Feature::Float64);
    assert_eq!(Prepared::load(&entry(), &weaker).err(), Some(Error::OtherProfile));
    let mut newer = entry();
    newer[4] += 1;
    assert_eq!(load(&newer).err(), Some(Error::OtherVersion));

    let shader = Shader::new(text::parse("stage comp\nfn main() {\nreturn\n}").unwrap(), &weaker).unwrap();
    assert_eq!(emit(&Shader::load(&shader.save(), &weaker).unwrap()), emit(&shader));
    assert_eq!(Prepared::load(&shader.save(), &weaker).err(), Some(Error::NotAnEntry));
}

#[test]
fn an_entry_fits_until_something_that_it_rests_on_changes() {
    let loaded = load(&entry()).unwrap();
    let fits = |change: &dyn Fn(&mut Binary)| {
        let mut guest = guest(LOOKUP);
        change(&mut guest);
        loaded.fits(&guest)
    };
    let cube = TextureType::new(Dim::Cube, false);
    assert!(fits(&|guest| guest.code[0] ^= 1), "a scheduling word");
    assert!(fits(&|guest| guest.code[10] ^= 1), "code that is never reached");
    assert!(fits(&|guest| guest.constants[2] += 1), "a constant after the table");
    assert!(fits(&|guest| guest.textures[1].1 = cube), "another texture");

    assert!(!fits(&|guest| guest.code[1] ^= 1));
    assert!(!fits(&|guest| guest.code.truncate(9)));
    assert!(!fits(&|guest| guest.constants.swap(0, 1)));
    assert!(!fits(&|guest| guest.textures[0].1 = cube));
    assert!(!fits(&|guest| guest.textures[0].0 = BankPlace { bank: 1, offset: 0 }));
    assert!(!fits(&|guest| guest.texture_bank = 2));
    assert!(!fits(&|guest| guest.header.modes.early_fragment_tests = true));
    assert!(!fits(&|guest| guest.lenient = true));
}

#[test]
fn a_constant_that_becomes_known_makes_an_entry_stale() {
    let mut guest = guest(
        "maxwell frag colours=0xf\nMOV R8, c[0x3][0x0]\nLOP.AND R8, R8, c[0x1][0x0]\nTEX.2D R0, R4, R8, 0xf\nEXIT",
    );
    let prepared = Prepared::new(&guest, &Profile::default()).unwrap();
    guest.constants = vec![0xfffff];
    assert!(!prepared.fits(&guest));
}

#[test]
fn a_large_function_comes_back_whole() {
    for count in [200, 40_000] {
        let stores: String = (0..count).map(|nth| format!("store @out[{}], {nth}\n", 4 * nth)).collect();
        let program = format!("stage comp\n@out = storage size={}\nfn main() {{\n{stores}return\n}}", 4 * count);
        let shader = Shader::new(text::parse(&program).unwrap(), &Profile::default()).unwrap();
        assert!(emit(&Shader::load(&shader.save(), &Profile::default()).unwrap()) == emit(&shader));
    }
}

#[test]
fn program_a_is_part_of_what_an_entry_rests_on() {
    let program = "maxwell vert outputs=0x70..0x80\nAST [0x70], RZ, R0\nEXIT\n";
    let (mut pair, alone) = (guest(&program.repeat(2)), guest(program));
    let prepared = Prepared::new(&pair, &Profile::default()).unwrap();
    assert!(prepared.fits(&pair) && !prepared.fits(&alone));
    assert!(!Prepared::new(&alone, &Profile::default()).unwrap().fits(&pair));
    pair.vertex_a.as_mut().unwrap().code[1] ^= 1;
    assert!(!prepared.fits(&pair));
}
