//! The instructions that compute a register from others.

use super::operands::Class;
use super::{SCRATCH, SECOND_SCRATCH, Writer, code};
use crate::language::textual::generate::{channel, mask, mask_within};

/// Opcodes, the kinds of their sources, and the kind of their result.
///
/// `f`, `i`, `d` and `l` are the classes. Of the sources, `n` is an integer that may be negated, `s` one below 16, `c`
/// a 64-bit shift's count, and `p` and `q` a float and a double that are small and not negative. A result in capitals is
/// approximate or may be undefined.
const FORMS: &[(&str, &str, char)] = &[
    ("MOV ABS FLR CEIL TRUNC ROUND", "f", 'f'),
    ("ADD SUB MUL SLT SGE SEQ SGT SLE SNE", "ff", 'f'),
    ("FMA CMP", "fff", 'f'),
    ("LIT RCP RSQ SQRT EXP LOG EX2 LG2 SIN COS SCS FRC SSG", "f", 'F'),
    ("DIV MIN MAX POW DP2 DP3 DP4 DPH DST XPD", "ff", 'F'),
    ("MAD LRP", "fff", 'F'),
    ("LDEXP", "fs", 'F'),
    ("FSEQ FSGE FSLT FSNE", "ff", 'i'),
    ("F2I F2U", "p", 'i'),
    ("F2I F2U PK2H PK2US PK4B PK4UB", "f", 'I'),
    ("I2F U2F", "i", 'f'),
    ("UP2H UP2US UP4B UP4UB", "i", 'F'),
    ("MOV NOT INEG IABS ISSG BREV POPC LSB IMSB UMSB", "i", 'i'),
    ("AND OR XOR SHL ISHR USHR UMUL IMUL_HI UMUL_HI UDIV UMOD UMIN UMAX USLT USGE USEQ USNE", "ii", 'i'),
    ("UADD IMIN IMAX ISLT ISGE", "nn", 'i'),
    ("IDIV MOD", "ii", 'I'),
    ("UMAD UCMP", "iii", 'i'),
    ("UCMP", "iff", 'f'),
    ("IBFE UBFE", "iss", 'i'),
    ("BFI", "iiss", 'i'),
];

const WIDE_FORMS: &[(&str, &str, char)] = &[
    ("F2D", "f", 'd'),
    ("I2D U2D", "i", 'd'),
    ("D2F", "d", 'f'),
    ("D2I D2U", "q", 'i'),
    ("D2I D2U", "d", 'I'),
    ("DABS DNEG DTRUNC DCEIL DFLR DROUND", "d", 'd'),
    ("DRCP DSQRT DRSQ DFRAC DSSG", "d", 'D'),
    ("DADD DMUL", "dd", 'd'),
    ("DDIV DMIN DMAX", "dd", 'D'),
    ("DSLT DSGE DSEQ DSNE", "dd", 'i'),
    ("DLDEXP", "ds", 'D'),
    ("DFRACEXP", "d", 'D'),
    ("DFMA", "ddd", 'd'),
    ("DMAD", "ddd", 'D'),
    ("F2U64 F2I64", "p", 'l'),
    ("D2U64 D2I64", "q", 'l'),
    ("F2U64 F2I64", "f", 'L'),
    ("D2U64 D2I64", "d", 'L'),
    ("U2I64 I2I64", "i", 'l'),
    ("U642F I642F", "l", 'f'),
    ("U642D I642D", "l", 'd'),
    ("I64ABS I64SSG I64NEG", "l", 'l'),
    ("U64SEQ U64SNE I64SLT U64SLT I64SGE U64SGE", "ll", 'i'),
    ("I64MIN U64MIN I64MAX U64MAX U64ADD U64MUL", "ll", 'l'),
    ("U64SHL I64SHR U64SHR", "lc", 'l'),
    ("I64DIV U64DIV I64MOD U64MOD", "ll", 'L'),
];

fn class_of(kind: char) -> Class {
    match kind.to_ascii_lowercase() {
        'f' | 'p' => Class::Float,
        'd' | 'q' => Class::Double,
        'l' => Class::Long,
        _ => Class::Integer,
    }
}

impl Writer<'_> {
    pub(super) fn arithmetic(&mut self) {
        let forms = if self.is_wide && self.dice.chance(50) { WIDE_FORMS } else { FORMS };
        let all = forms
            .iter()
            .flat_map(|&(names, sources, result)| names.split(' ').map(move |name| (name, sources, result)));
        let Some((opcode, kinds, result)) = self.dice.among(all) else { return };
        let class = class_of(result);
        let takes_wide = kinds.starts_with(|kind| class_of(kind).is_wide());
        let register = if result.is_uppercase() { self.exhibit() } else { self.temporary(class) };
        // As virgl writes them: one 64-bit number, whose result goes to any channel.
        let is_single = takes_wide && !class.is_wide() && self.dice.chance(50);
        let mask = match opcode {
            "DFRACEXP" => format!(".xy, {}.x", self.exhibit()),
            "SCS" => mask_within(&mut self.dice, 3),
            _ if class.is_wide() => self.dice.pick(&["", "", ".xy", ".zw"]).to_owned(),
            _ if is_single => format!(".{}", channel(&mut self.dice)),
            _ if takes_wide => if kinds.len() == 2 { ".xz" } else { ".xy" }.to_owned(),
            _ => mask(&mut self.dice),
        };
        let indirect = self.dice.index(6 * kinds.len());
        let mut sources = Vec::new();
        for (index, kind) in kinds.chars().enumerate() {
            sources.push(match kind {
                'd' | 'l' if is_single => self.plain_register(class_of(kind)) + self.dice.pick(&[".xyxy", ".zwzw"]),
                _ => self.source(kind, index, index == indirect),
            });
        }
        let saturation = if class == Class::Float && opcode != "UCMP" && self.dice.chance(10) { "_SAT" } else { "" };
        let precision = if self.dice.chance(8) { "_PRECISE" } else { "" };
        let sources = sources.join(", ");
        code!(self, "{opcode}{saturation}{precision} {register}{mask}, {sources}");
    }

    /// Only an instruction's last two sources, or its only one, take a scratch register.
    fn source(&mut self, kind: char, index: usize, is_indirect: bool) -> String {
        let class = class_of(kind);
        let source = if is_indirect { self.indirect(class) } else { self.plain(class) };
        let scratch = [SECOND_SCRATCH, SCRATCH][index % 2];
        match kind {
            'f' | 'd' => self.with_float_modifiers(source),
            'n' if self.dice.chance(20) => format!("-{source}"),
            's' if self.dice.chance(50) => {
                let amounts = [(); 4].map(|()| self.dice.below(17) as i32);
                self.integers(amounts)
            }
            's' => {
                let most = self.number(15);
                code!(self, "AND {scratch}.xyz, {source}, {most}");
                format!("{scratch}.xyzx")
            }
            // Gallium's documentation takes the second count from y, and its interpreter from z.
            'c' => self.plain_register(class) + ".xyyy",
            'p' | 'q' => {
                let (bits, most) = (self.plain(Class::Integer), self.number(0xfff));
                code!(self, "AND {scratch}, {bits}, {most}");
                let eighth = self.floats([0.125; 4]);
                code!(self, "U2F {scratch}, {scratch}", "MUL {scratch}, {scratch}, {eighth}");
                if kind == 'q' {
                    code!(self, "F2D {scratch}, {scratch}");
                }
                scratch.to_owned()
            }
            _ => source,
        }
    }
}
