//! The encoder and the assembler, against the decoder and the disassembler.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use shadewright::front::maxwell::encoding::{Form, Instruction, Kind, Name};
use shadewright::front::maxwell::{Binary, disassemble};
use shadewright::suite::language::maxwell::{Word, assemble};

fn code(lines: &str) -> Vec<u64> {
    assemble(&format!("maxwell comp\n{lines}")).unwrap_or_else(|error| panic!("{lines}: {error}")).remove(0).binary.code
}

fn random_word(form: &'static Form, rng: &mut Xoshiro256PlusPlus) -> Word {
    let mut word = Word::new(form);
    let mut values = Vec::new();
    for field in form.fields().filter(|_| rng.random_ratio(3, 4)).collect::<Vec<_>>() {
        let value = field.extract(if rng.random_ratio(1, 8) { u64::MAX } else { rng.random() });
        if field.allows(value) {
            word.set(field.name, value);
            values.push((field.name, value));
        }
    }
    assert!(values.iter().all(|&(name, value)| word.at(8).get(name) == value), "{}", word.at(8));
    // An `f16` fills only the low bits of its field.
    if form.field(Name::B).is_some_and(|field| field.kind == Kind::Float) && word.at(8).spelling(Name::Type) == "F16" {
        word.set(Name::B, word.at(8).get(Name::B) & 0xffff);
    }
    word
}

#[test]
fn every_form_decodes_prints_and_assembles_to_the_word_that_was_encoded() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut faults = Vec::new();
    for form in Form::all() {
        let words: Vec<_> = (0..60).map(|_| random_word(form, &mut rng)).collect();
        faults.extend(words.iter().find_map(|word| {
            let decoded = Instruction::decode(8, word.bits).expect("it has an opcode");
            assert!(std::ptr::eq(decoded.form, form), "{} decodes as {decoded}", word.at(8));
            match assemble(&format!("maxwell comp\n{decoded}")).map(|programs| programs[0].binary.code[1]) {
                Ok(again) if again == word.bits => None,
                again => Some(format!("{decoded}: {:x} became {again:x?}", word.bits)),
            }
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Each word was put together from the bit positions in envytools' and Mesa's sources, not from our table.
#[test]
fn words_are_those_that_other_sources_give() {
    for (line, word) in [
        ("MOV R1, c[0x0][0x20]", 0x4c98_0780_0087_0001),
        ("MOV32I R2, 1.0", 0x0103_f800_0007_f002),
        ("S2R R0, 0x21", 0xf0c8_0000_0217_0000),
        ("@!P1 FFMA.FTZ R3, R4, -R5, R6", 0x59a1_0300_0059_0403),
        ("FADD R0, -R1, -2.0", 0x3959_0040_0007_0100),
        ("ISETP.GE P0, R2, 0x10", 0x366d_0380_0107_0207),
        ("IADD.X R5, R7, c[0x0][0x144]", 0x4c10_0800_0517_0705),
        ("XMAD.PSL.CBCC.U.U R0, R1.H1, R2.H1, R3", 0x5b30_0198_0027_0100),
        ("STG.E.64 [R2-0x8], R4", 0xeedd_2fff_ff87_0204),
        ("ALD.128 R0, [0x80], RZ", 0xefd9_ff80_0807_ff00),
        ("self:\nBRA self", 0xe240_0fff_ff87_000f),
        ("EXIT", 0xe300_0000_0007_000f),
    ] {
        assert_eq!(code(line)[1], word, "{line}: {:#x}", code(line)[1]);
    }
}

#[test]
fn labels_and_tables_pass_over_scheduling_words() {
    let text = "maxwell comp\n.bank 1 4 far 7*2\nBRA far\nNOP\nNOP\nfar:\nEXIT # done";
    let binary = assemble(text).unwrap().remove(0).binary;
    assert_eq!(binary.code.len(), 8);
    assert_eq!(Instruction::decode(8, binary.code[1]).unwrap().target(), Some(0x28));
    assert_eq!(binary.constants, [0, 0x28, 7, 7]);
}

#[test]
fn a_listing_assembles_to_its_code() {
    let text = "maxwell vert outputs=0x70..0x80\nagain:\nIADD R0, R0, 1\nNOP\nNOP\n@P0 BRA again\nEXIT";
    let mut binary = Binary::parse(&assemble(text).unwrap()[0].raw_bytes().unwrap()).unwrap();
    binary.entry = 0x50;
    let again =
        assemble(&format!("maxwell vert outputs=0x70..0x80\n{}", disassemble(&binary))).unwrap().remove(0).binary;
    assert_eq!((again.entry, again.code, again.header), (0x50, binary.code, binary.header));
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, error) in [
        ("EXIT", "1:1: a program starts with `maxwell` and its stage"),
        ("maxwell pixel", "1:1: `pixel` is not a stage"),
        ("maxwell vert depth", "1:1: a vert program cannot have `depth`"),
        ("maxwell comp\n  FOO R0", "2:3: `FOO` is not an instruction"),
        ("maxwell comp\nIADD R0, R1", "2:1: IADD: the operand `b` is missing"),
        ("maxwell comp\nIADD R0, R1, 0x80000", "2:1: IADD: `0x80000` does not fit the operand `b`"),
        ("maxwell comp\nFADD R0, R1, 0.1", "2:1: FADD: `0.1` does not fit the operand `b`"),
        ("maxwell comp\nFMUL R0, |R1|, R2", "2:1: FMUL: `|R1|` does not fit the operand `a`"),
        ("maxwell comp\nIADD.FTZ R0, R1, R2", "2:1: IADD: it cannot have `.FTZ` with these operands"),
        ("maxwell comp\nISETP P0, R1, R2", "2:1: ISETP: it needs a modifier for `compare`"),
        ("maxwell comp\nBRA nowhere", "2:1: BRA: `nowhere` does not fit the operand `target`"),
        ("maxwell comp\na:\na:", "3:1: `a` is defined twice"),
        ("maxwell comp\n.bank 2 0 0*99999", "2:1: a line gives at most 64 KiB"),
    ] {
        assert_eq!(assemble(text).unwrap_err().to_string(), error);
    }
}
