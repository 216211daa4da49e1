//! Instructions and their operands.

use super::Writer;
use crate::language::textual::generate::{channel, mask, mask_within, swizzle};

/// Opcodes, their sources (`v` is a vector and `s` a scalar), and whether their result is exact.
type Form = (&'static str, &'static str, bool);

const COMMON: &[Form] = &[
    ("ABS FLR MOV SWZ", "v", true),
    ("ADD MUL SGE SLT SUB", "vv", true),
    ("FRC LIT", "v", false),
    ("EX2 LG2 RCP RSQ", "s", false),
    ("POW", "ss", false),
    ("DP3 DP4 DPH DST MAX MIN XPD", "vv", false),
    ("MAD", "vvv", false),
];
const VERTEX: &[Form] = &[("EXP LOG", "s", false)];
const FRAGMENT: &[Form] = &[
    ("CMP", "vvv", true),
    ("LRP", "vvv", false),
    ("COS SCS SIN", "s", false),
    ("TEX TEX TXB TXP TXP KIL", "v", false),
];

const TARGETS: [&str; 12] = [
    "1D",
    "2D",
    "3D",
    "CUBE",
    "RECT",
    "SHADOW1D",
    "SHADOW2D",
    "SHADOWRECT",
    "ARRAY1D",
    "ARRAY2D",
    "SHADOWARRAY1D",
    "SHADOWARRAY2D",
];

impl Writer {
    pub(super) fn instruction(&mut self) {
        let forms = COMMON.iter().chain(if self.is_fragment() { FRAGMENT } else { VERTEX });
        let all = forms.flat_map(|&(names, kinds, is_exact)| names.split(' ').map(move |name| (name, kinds, is_exact)));
        let Some((opcode, kinds, is_exact)) = self.dice.among(all) else { return };
        let operands = match opcode {
            "KIL" => return self.kill(),
            "SWZ" => self.extended_swizzle(),
            "TEX" | "TXB" | "TXP" => self.texture_operands(opcode),
            _ => {
                // Each source may load the one address register, so only one is not a temporary.
                let bound = self.dice.index(kinds.len() + 1);
                let sources: Vec<_> =
                    kinds.chars().enumerate().map(|(n, kind)| self.source(kind, n == bound)).collect();
                sources.join(", ")
            }
        };
        let register = format!("{}{}", if is_exact { 'r' } else { 'e' }, self.dice.below(4));
        let register = self.maybe_aliased(register);
        let mask = match opcode {
            "SCS" => mask_within(&mut self.dice, 3),
            "XPD" => mask_within(&mut self.dice, 7),
            _ => mask(&mut self.dice),
        };
        let mask = self.maybe_in_colours(mask);
        let saturation = if self.is_fragment() && self.dice.chance(15) { "_SAT" } else { "" };
        self.statements.push(format!("{opcode}{saturation} {register}{mask}, {operands}"));
    }

    /// A fragment program may name channels `rgba`.
    fn maybe_in_colours(&mut self, channels: String) -> String {
        if !self.is_fragment() || self.dice.chance(80) {
            return channels;
        }
        channels.replace('x', "r").replace('y', "g").replace('z', "b").replace('w', "a")
    }

    fn register(&mut self, is_bound: bool) -> String {
        match self.dice.below(4) {
            _ if !is_bound => format!("r{}", self.dice.below(4)),
            0 => self.attribute(),
            _ => self.parameter(),
        }
    }

    fn source(&mut self, kind: char, is_bound: bool) -> String {
        let is_scalar = kind == 's' || self.dice.chance(15);
        let channels = if is_scalar { format!(".{}", channel(&mut self.dice)) } else { swizzle(&mut self.dice) };
        let sign = self.dice.pick(&["", "", "", "", "", "-", "-", "+"]);
        format!("{sign}{}{}", self.register(is_bound), self.maybe_in_colours(channels))
    }

    fn extended_swizzle(&mut self) -> String {
        let is_bound = self.dice.chance(50);
        let parts = [(); 4].map(|()| {
            format!("{}{}", self.dice.pick(&["", "", "-", "+"]), self.dice.pick(&['x', 'y', 'z', 'w', '0', '1']))
        });
        format!("{}, {}", self.register(is_bound), self.maybe_in_colours(parts.join(", ")))
    }

    /// Few fragments go, so that most are still compared.
    fn kill(&mut self) {
        let value = self.source('v', false);
        self.statements.extend([format!("ADD t, {value}, 8"), "KIL t".to_owned()]);
    }

    fn texture_operands(&mut self, opcode: &str) -> String {
        let is_projective = opcode == "TXP";
        let target = self.dice.pick(match opcode {
            "TXP" => &TARGETS[..8],
            // The last has its reference where a bias would be.
            "TXB" => &TARGETS[..11],
            _ => &TARGETS,
        });
        if !self.units.contains(&target) {
            self.units.push(target);
        }
        if target.contains("SHADOW") {
            self.options.insert("ARB_fragment_program_shadow");
        }
        if target.contains("ARRAY") {
            self.options.insert("MESA_texture_array");
        }
        let mut coordinate = self.source('v', false);
        if is_projective {
            let divisor = self.dice.pick(&[1.0, 2.0, 0.5, 8.0]);
            self.statements.extend([format!("MOV t.xyz, {coordinate}"), format!("MOV t.w, {divisor}")]);
            coordinate = "t".to_owned();
        }
        match self.units.iter().position(|&known| known == target).unwrap_or_default() {
            0 if self.dice.chance(50) => format!("{coordinate}, texture, {target}"),
            unit => format!("{coordinate}, texture[{unit}], {target}"),
        }
    }
}
