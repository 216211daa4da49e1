//! Built-in outputs: the `gl_PerVertex` block and the stencil reference.

use super::interface::VERTICES;
use super::memory::{Place, Step};
use super::types::{Home, Number, Ty};
use super::{Generator, ratios};
use shadewright_vocabulary::Stage;

impl Generator {
    /// As glslang declares it, with members that nothing uses.
    fn position(&mut self, class: &'static str, members: usize, vertex: Option<Step>) -> (Place, Ty) {
        let (ty, float) = (self.vector(Number::F32, 4), self.scalar(Number::F32));
        let distances = self.array(&float, 1, Home::Interface, false);
        let block = self.structure(&[ty.clone(), float, distances.clone(), distances][..members], Home::Interface);
        self.module.decorate(&block, "Block");
        for (member, builtin) in ["Position", "PointSize", "ClipDistance", "CullDistance"][..members].iter().enumerate()
        {
            self.module.decorate_member(&block, member, format_args!("BuiltIn {builtin}"));
        }
        let all = if vertex.is_some() { self.array(&block, VERTICES, Home::Interface, false) } else { block.clone() };
        let base = self.module.global("vertex", class, all, None);
        (Place { base, class, path: vertex.into_iter().chain([Step::Fixed(0)]).collect(), ty }, block)
    }

    pub fn write_position(&mut self) {
        let members = self.dice.pick(&[1, 2, 4, 4]);
        let (output, block) =
            self.position("Output", members, (self.stage == Stage::TessControl).then_some(Step::Lane));
        if self.dice.chance(ratios::INVARIANT) {
            self.module.decorate_member(&block, 0, "Invariant");
        }
        let value = if self.stage == Stage::Vertex {
            self.value(&output.ty)
        } else {
            let (input, _) = self.position("Input", members, Some(Step::Below(VERTICES)));
            self.load(&input)
        };
        self.store(&output, &value);
    }

    pub fn stencil(&mut self) {
        self.module.require(&["StencilExportEXT"]);
        self.module.extend_with("SPV_EXT_shader_stencil_export");
        self.module.mode("ExecutionMode", "StencilRefReplacingEXT");
        let ty = self.scalar(Number::I32);
        let variable = self.module.global("stencil", "Output", &ty, None);
        self.module.decorate(&variable, "BuiltIn FragStencilRefEXT");
        let reference = self.varying(200);
        let reference = self.op("Bitcast", &ty, reference);
        self.effect(format_args!("Store {variable} {reference}"));
    }
}
