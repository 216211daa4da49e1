//! Texture instructions, each on the targets that it takes.

use super::operands::Class;
use super::{SCRATCH, SECOND_SCRATCH, Writer, code, place_in};
use crate::language::textual::generate::{mask, mask_within};
use crate::language::textual::texture::Target;
use shadewright_recompiler::ir::{Dim, Stage};

const WITH_LEVEL: &str = "1D 2D 3D CUBE 1D_ARRAY 2D_ARRAY SHADOW1D SHADOW2D SHADOW1D_ARRAY";
const FETCHED: &str = "BUFFER 1D 2D 3D RECT 1D_ARRAY 2D_ARRAY 2D_MSAA 2D_ARRAY_MSAA";

/// Opcodes and their targets.
const FORMS: &[(&str, &str)] = &[
    ("TEX", "1D 2D 3D CUBE RECT 1D_ARRAY 2D_ARRAY CUBEARRAY"),
    ("TEX", "SHADOW1D SHADOW2D SHADOWRECT SHADOW1D_ARRAY SHADOW2D_ARRAY SHADOWCUBE"),
    ("TEX2", "SHADOWCUBEARRAY"),
    ("TEX_LZ", WITH_LEVEL),
    ("TXP", "1D 2D 3D RECT SHADOW1D SHADOW2D SHADOWRECT"),
    ("TXB", WITH_LEVEL),
    ("TXB2", "CUBEARRAY SHADOWCUBE SHADOWCUBEARRAY"),
    ("TXL", WITH_LEVEL),
    ("TXL2", "CUBEARRAY SHADOWCUBEARRAY"),
    ("TXD", "1D 2D 3D CUBE RECT 1D_ARRAY 2D_ARRAY CUBEARRAY SHADOW2D SHADOW2D_ARRAY"),
    ("TG4", "2D RECT CUBE 2D_ARRAY CUBEARRAY SHADOW2D SHADOW2D_ARRAY SHADOWCUBE SHADOWCUBEARRAY"),
    ("LODQ", "1D 2D 3D CUBE 1D_ARRAY 2D_ARRAY CUBEARRAY SHADOW2D"),
    ("TXF", FETCHED),
    ("TXF_LZ", "1D 2D 3D 2D_ARRAY"),
    ("TXQ", FETCHED),
    ("TXQ", "CUBE CUBEARRAY SHADOW2D SHADOWCUBEARRAY"),
    ("TXQS", "2D_MSAA 2D_ARRAY_MSAA"),
];

impl Writer<'_> {
    /// Each type of texture has two slots in a row, so that an address can choose.
    fn sampler(&mut self, name: &str, target: Target) -> String {
        let returned =
            if target.is_shadow { "FLOAT" } else { self.dice.pick(&["FLOAT", "FLOAT", "UNORM", "UINT", "SINT"]) };
        let first = 2 * place_in(&mut self.samplers, &format!("{name}, {returned}"));
        for slot in [first, first + 1] {
            self.declare(format!("SAMP[{slot}]"));
            self.declare(format!("SVIEW[{slot}], {name}, {returned}"));
        }
        if self.dice.chance(15) {
            format!("SAMP[{}+{first}]", self.uniform_address(1))
        } else {
            format!("SAMP[{}]", first + self.dice.index(2))
        }
    }

    pub(super) fn texture(&mut self) {
        let (opcode, targets) = self.dice.pick(FORMS);
        let Some(name) = self.dice.among(targets.split(' ')) else { return };
        let needs_derivatives = matches!(opcode, "TXB" | "TXB2" | "LODQ");
        let is_implicit = needs_derivatives || matches!(opcode, "TEX" | "TEX2" | "TXP");
        let is_possible =
            if self.stage == Stage::Fragment { self.is_uniform() || !is_implicit } else { !needs_derivatives };
        if !is_possible || self.samplers.len() >= 8 {
            return self.arithmetic();
        }
        let target = Target::named(name);
        let sampler = self.sampler(name, target);
        let (sources, result) = (self.texture_sources(opcode, target), self.exhibit());
        let mask = match opcode {
            "LODQ" => mask_within(&mut self.dice, 3),
            "TXQS" => ".x".to_owned(),
            _ => mask(&mut self.dice),
        };
        let takes_offset = !matches!(opcode, "LODQ" | "TXQ" | "TXQS") && !matches!(target.dim, Dim::Cube | Dim::Buffer);
        let mut offset = String::new();
        if takes_offset && !target.is_multisampled && self.dice.chance(30) {
            let is_fetch = opcode.starts_with("TXF");
            let texels =
                [(); 4].map(|()| if is_fetch { self.dice.below(2) as i32 } else { self.dice.below(16) as i32 - 8 });
            offset = format!(", {}.{}", self.integers(texels), self.dice.pick(&["xyz", "yxx", "wzy"]));
        }
        code!(self, "{opcode} {result}{mask}, {sources}{sampler}, {name}{offset}");
    }

    /// Each with a comma after it.
    fn texture_sources(&mut self, opcode: &str, target: Target) -> String {
        let [a, b, c] = [(); 3].map(|()| self.plain(Class::Float));
        match opcode {
            "TXQS" => String::new(),
            "TXQ" | "TXF" | "TXF_LZ" => {
                let has_levels = !target.is_rectangle && target.dim != Dim::Buffer;
                let level = i32::from(has_levels && (opcode == "TXQ" || !target.is_multisampled));
                let most = self.integers(if opcode == "TXQ" {
                    [level; 4]
                } else {
                    [3, 1, 1, level | i32::from(target.is_multisampled)]
                });
                let bits = self.plain(Class::Integer);
                code!(self, "AND {SCRATCH}, {bits}, {most}");
                format!("{SCRATCH}, ")
            }
            "TXP" => {
                let divisor = self.dice.pick(&[1.0, 2.0, -0.5, 8.0]);
                let divisor = self.floats([divisor; 4]);
                code!(self, "MOV {SECOND_SCRATCH}.xyz, {a}", "MOV {SECOND_SCRATCH}.w, {divisor}");
                format!("{SECOND_SCRATCH}, ")
            }
            "TXD" => format!("{a}, {b}, {c}, "),
            "TG4" if target.reference_channel() < 4 || !target.is_shadow => {
                let component = if target.is_shadow { 0 } else { self.dice.below(4) };
                format!("{a}, {}, ", self.number(component))
            }
            "TEX2" | "TXB2" | "TXL2" | "TG4" => format!("{a}, {b}, "),
            _ => self.with_float_modifiers(a) + ", ",
        }
    }
}
