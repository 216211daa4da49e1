//! Names, and what says where a module came from.

use crate::generate::{Generator, ratios};

/// They repeat, and some are no identifiers or are keywords in the languages that SPIR-V is translated to.
const NAMES: [&str; 16] = [
    "i", "x", "param", "tmp", "colour", "Light", "main", "f(u1;", "a.b", "_7", "a__b", "", "sample", "half", "vec4",
    "größe",
];

impl Generator {
    pub(super) fn give_names(&mut self) {
        let (language, tool) = self.dice.pick(&[("GLSL 460", "glslang"), ("HLSL 600", "dxc"), ("Unknown 1", "slang")]);
        self.module.strings += &format!("OpSource {language}\nOpSourceExtension \"GL_GOOGLE_include_directive\"\n");
        let text = self.module.declarations.clone() + &self.module.functions.concat();
        for line in text.lines() {
            let words: Vec<_> = line.split(' ').collect();
            let is_named = match words[..] {
                [_, "=", "OpVariable", _, "Function" | "Private", ..] => true,
                [_, "=", "OpFunction" | "OpFunctionParameter", ..] => true,
                [id, "=", "OpTypeStruct", ref members @ ..] => {
                    for member in 0..members.len() {
                        self.module.names += &format!("OpMemberName {id} {member} \"{}\"\n", self.dice.pick(&NAMES));
                    }
                    true
                }
                [id, "=", "OpVariable", _, "Input" | "Output", ..] if tool == "dxc" && self.module.minor >= 4 => {
                    self.module.decorations += &format!("OpDecorateString {id} UserSemantic \"{}\"\n", &id[1..]);
                    false
                }
                [_, "=", "OpLabel" | "OpPhi" | "OpIAdd" | "OpAccessChain", ..] => self.dice.chance(ratios::NAMED_VALUE),
                _ => false,
            };
            if is_named {
                self.module.names += &format!("OpName {} \"{}\"\n", words[0], self.dice.pick(&NAMES));
            }
        }
        self.module.names += &format!("OpModuleProcessed \"{tool}\"\n");
    }
}
