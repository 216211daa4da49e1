//! Attributes, parameters and OpenGL's state, in each of their spellings.

use super::Writer;
use crate::language::textual::generate::channel;
use shadewright_recompiler::ir::Scalar;

const LIGHT: [&str; 7] = ["ambient", "diffuse", "specular", "position", "attenuation", "spot.direction", "half"];
const MATERIAL: [&str; 5] = ["ambient", "diffuse", "specular", "emission", "shininess"];

impl Writer {
    /// The binding itself, or a name that is declared for it with `keyword`.
    fn maybe_named(&mut self, keyword: &str, binding: String) -> String {
        if self.dice.chance(70) {
            return binding;
        }
        let name = self.new_name();
        self.statements.push(format!("{keyword} {name} = {binding}"));
        self.maybe_aliased(name)
    }

    pub(super) fn maybe_aliased(&mut self, name: String) -> String {
        if self.dice.chance(90) {
            return name;
        }
        let alias = self.new_name();
        self.statements.push(format!("ALIAS {alias} = {name}"));
        alias
    }

    pub(super) fn attribute(&mut self) -> String {
        let common = ["position", "color", "color.primary", "color.secondary", "fogcoord", "texcoord"];
        let binding = match self.dice.below(10) {
            0..5 if self.is_fragment() => format!("fragment.{}", self.dice.pick(&common)),
            _ if self.is_fragment() => format!("fragment.texcoord[{}]", self.dice.below(4)),
            _ if self.has_generic_attributes => format!("vertex.attrib[{}]", self.dice.range(1..=15)),
            0..5 => format!("vertex.{}", self.dice.pick(&common)),
            5 | 6 => format!("vertex.{}", self.dice.pick(&["normal", "weight", "weight[0]"])),
            _ => format!("vertex.texcoord[{}]", self.dice.below(8)),
        };
        self.maybe_named("ATTRIB", binding)
    }

    fn number(&mut self) -> String {
        let bits = if self.dice.chance(70) { self.dice.moderate(Scalar::F32) } else { self.dice.number(Scalar::F32) };
        let value = Some(f32::from_bits(bits as u32)).filter(|value| value.is_finite()).unwrap_or(1.0);
        if value.abs() < 1e6 && self.dice.chance(70) { format!("{value}") } else { format!("{value:e}") }
    }

    fn constant(&mut self) -> String {
        let numbers: Vec<_> = (0..self.dice.pick(&[1, 2, 3, 4, 4, 4])).map(|_| self.number()).collect();
        format!("{{{}}}", numbers.join(", "))
    }

    fn matrix(&mut self) -> String {
        let name = match self.dice.pick(&[
            "modelview",
            "projection",
            "mvp",
            "texture",
            "texture[]",
            "program[]",
            "modelview[0]",
        ]) {
            indexed if indexed.ends_with("[]") => indexed.replace("[]", &format!("[{}]", self.dice.below(8))),
            name => name.to_owned(),
        };
        format!("state.matrix.{name}{}", self.dice.pick(&["", "", ".inverse", ".transpose", ".invtrans"]))
    }

    fn state(&mut self) -> String {
        let (face, unit) = (self.dice.pick(&["", ".front", ".back"]), self.dice.below(8));
        let optional_unit = if self.dice.chance(30) { String::new() } else { format!("[{unit}]") };
        match self.dice.below(10) {
            0 => format!("state.material{face}.{}", self.dice.pick(&MATERIAL)),
            1 => format!("state.light[{unit}].{}", self.dice.pick(&LIGHT)),
            2 if self.dice.chance(50) => "state.lightmodel.ambient".to_owned(),
            2 => format!("state.lightmodel{face}.scenecolor"),
            3 => format!("state.lightprod[{unit}]{face}.{}", self.dice.pick(&MATERIAL[..3])),
            4 => format!("state.fog.{}", self.dice.pick(&["color", "params"])),
            5 if self.is_fragment() => format!("state.texenv{optional_unit}.color"),
            6 if self.is_fragment() => "state.depth.range".to_owned(),
            5 => {
                let (space, plane) = (self.dice.pick(&["eye", "object"]), self.dice.pick(&['s', 't', 'r', 'q']));
                format!("state.texgen{optional_unit}.{space}.{plane}")
            }
            6 => format!("state.point.{}", self.dice.pick(&["size", "attenuation"])),
            7 if !self.is_fragment() => format!("state.clip[{}].plane", unit % 6),
            _ => format!("{}.row[{}]", self.matrix(), self.dice.below(4)),
        }
    }

    pub(super) fn parameter(&mut self) -> String {
        let binding = match self.dice.below(10) {
            0..3 => self.constant(),
            3..5 => format!("program.{}[{}]", self.dice.pick(&["env", "local"]), self.dice.pick(&[0, 1, 7, 23, 95])),
            5 | 6 => return self.array_element(),
            _ => self.state(),
        };
        self.maybe_named("PARAM", binding)
    }

    /// Declares an array of at least four vectors. No two arrays bind the same one, since relative addressing forbids it.
    fn array_element(&mut self) -> String {
        let name = self.new_name();
        let first = 100 + 4 * self.names;
        let (mut items, mut length) = (Vec::new(), 0);
        let mut kinds = ["env", "local", "constants", "matrix"];
        self.dice.shuffle(&mut kinds);
        for &kind in &kinds[..self.dice.range(1..=3) as usize] {
            length += 4;
            let matrix = self.matrix();
            let is_new = !self
                .statements
                .iter()
                .any(|it| it.starts_with("PARAM") && it.contains("state.matrix") && it.contains("= {"));
            match kind {
                "env" | "local" => items.push(format!("program.{kind}[{first}..{}]", first + 3)),
                "matrix" if is_new && self.dice.chance(50) => items.push(matrix),
                "matrix" if is_new => items.extend([format!("{matrix}.row[2..3]"), format!("{matrix}.row[0..1]")]),
                _ => items.extend([self.constant(), self.number(), self.constant(), self.constant()]),
            }
        }
        let size = if self.dice.chance(50) { length.to_string() } else { String::new() };
        self.statements.push(format!("PARAM {name}[{size}] = {{ {} }}", items.join(", ")));
        if self.is_fragment() || self.dice.chance(30) {
            return format!("{name}[{}]", self.dice.below(length));
        }
        // The address is from `least` to `least + 3`.
        let least = self.dice.pick(&[0, 0, -2, 5]);
        let (register, channel) = (self.dice.below(4), channel(&mut self.dice));
        self.statements.push(format!("SGE t.xy, r{register}.{channel}, {{0, 1}}"));
        self.statements.extend(["ADD t.x, t.x, t.y", "ADD t.x, t.x, t.y"].map(str::to_owned));
        self.statements.extend([format!("ADD t.x, t.x, {{{}}}", least as f32 + 0.75), "ARL a0.x, t.x".to_owned()]);
        match self.dice.below(length - 3) as i32 - least {
            0 => format!("{name}[a0.x]"),
            offset => format!("{name}[a0.x{offset:+}]"),
        }
    }
}
