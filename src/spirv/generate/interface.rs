//! A stage's modes, and inputs and outputs of any type.

use super::memory::{Place, Step};
use super::types::{Home, Number, Shape, Ty, Type};
use super::values::list;
use super::{Generator, ratios};
use shadewright_vocabulary::Stage;

/// Of a geometry shader's input, and of a control shader's output.
pub(super) const VERTICES: u32 = 3;
const LOCATIONS: u32 = 32;
/// Every device has so many vertex attributes.
const LOCATIONS_ON_DEVICE: u32 = 16;
const COLOURS: u32 = 8;

pub(super) fn model(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "Vertex",
        Stage::TessControl => "TessellationControl",
        Stage::TessEval => "TessellationEvaluation",
        Stage::Geometry => "Geometry",
        Stage::Fragment => "Fragment",
        Stage::Compute => "GLCompute",
    }
}

fn locations(ty: &Type) -> u32 {
    if ty.is_leaf() { 1 } else { ty.children().map(|child| locations(child)).sum() }
}

fn has_struct(ty: &Type) -> bool {
    ty.has(&|ty| matches!(ty.shape, Shape::Struct(_)))
}

fn scalars(ty: &Type) -> u32 {
    ty.children().map(|child| scalars(child)).sum::<u32>().max(1)
}

impl Generator {
    fn location_count(&self) -> u32 {
        if self.device.is_some() { LOCATIONS_ON_DEVICE } else { LOCATIONS }
    }

    /// On a device, the outputs of a patch without levels may never be seen.
    pub fn set_levels(&mut self) {
        let float = self.scalar(Number::F32);
        let one = self.lanes_among(Number::F32, 1, &[1f32.to_bits().into()]);
        for (builtin, count) in [("TessLevelOuter", 4), ("TessLevelInner", 2)] {
            let ty = self.array(&float, count, Home::Interface, false);
            let variable = self.module.global("levels", "Output", &ty, None);
            self.module.decorate(&variable, format_args!("BuiltIn {builtin}"));
            self.module.decorate(&variable, "Patch");
            let levels = self.declared(&ty, "ConstantComposite", &list(&vec![one.clone(); count as usize]));
            self.effect(format_args!("Store {variable} {levels}"));
        }
    }

    pub fn declare_stage(&mut self) {
        let spare_location = format!("Location {}", self.location_count());
        let (capabilities, modes, lane): (&[_], &[_], _) = match self.stage {
            Stage::Vertex => (&[], &[], "BuiltIn VertexIndex"),
            Stage::TessControl => (&["Tessellation"], &["OutputVertices 3"], "BuiltIn InvocationId"),
            Stage::TessEval => {
                (&["Tessellation"], &["Triangles", "SpacingEqual", "VertexOrderCw"], "BuiltIn PrimitiveId")
            }
            Stage::Geometry => {
                let modes = &["Triangles", "Invocations 2", "OutputPoints", "OutputVertices 1"];
                (&["Geometry"], modes, "BuiltIn InvocationId")
            }
            Stage::Fragment => (&[], &["OriginUpperLeft"], spare_location.as_str()),
            Stage::Compute => (&[], &[], "BuiltIn LocalInvocationIndex"),
        };
        self.module.require(capabilities);
        modes.iter().for_each(|mode| self.module.mode("ExecutionMode", mode));
        let word = self.scalar(Number::U32);
        // It is the first id, so any function knows its name.
        let variable = self.module.global("lane", "Input", word, None);
        self.module.decorate(&variable, lane);
        match self.stage {
            Stage::Fragment => self.module.decorate(&variable, "Flat"),
            Stage::Compute => self.declare_workgroup_size(),
            _ => {}
        }
    }

    fn declare_workgroup_size(&mut self) {
        let size = [self.lanes / 2, 2, 1];
        let choice = self.dice.below(4);
        let has_ids = choice == 1 || choice == 0 && self.module.minor == 6;
        let mut ids = size.map(|count| self.word(count));
        if has_ids && self.dice.chance(ratios::SPECIALISED_WORKGROUP_SIZE) {
            // Buffers have an element for each invocation, so the inputs cannot give another size.
            ids[0] = self.specialisation_constant(Number::U32, size[0].into(), size[0].into());
        }
        let ids = list(&ids);
        match choice {
            0 if self.module.minor == 6 => self.module.mode("ExecutionModeId", format_args!("LocalSizeId {ids}")),
            1 => {
                let ty = self.vector(Number::U32, 3);
                let constant = self.declared(&ty, "SpecConstantComposite", &ids);
                self.module.decorate(constant, "BuiltIn WorkgroupSize");
                self.module.mode("ExecutionMode", "LocalSize 1 1 1");
            }
            _ => self.module.mode("ExecutionMode", format_args!("LocalSize {}", list(&size))),
        }
    }

    pub fn load_lane(&mut self) -> String {
        self.handle("Load", "%u32", "%lane1")
    }

    /// Whether an output can have the type.
    pub fn can_leave(&self, ty: &Ty) -> bool {
        !ty.has_layout() && (self.stage != Stage::Fragment || ty.is_leaf())
    }

    /// `None` once the locations run out.
    pub fn input(&mut self, ty: &Ty) -> Option<Place> {
        let is_patch = self.stage == Stage::TessEval && self.dice.chance(ratios::PATCH);
        let is_arrayed = !is_patch && !matches!(self.stage, Stage::Vertex | Stage::Fragment);
        self.varying_of("Input", ty, is_arrayed.then_some(Step::Below(VERTICES)), is_patch)
    }

    /// `None` once the locations run out.
    pub fn output(&mut self, ty: &Ty) -> Option<Place> {
        self.varying_of("Output", ty, (self.stage == Stage::TessControl).then_some(Step::Lane), false)
    }

    fn varying_of(&mut self, class: &'static str, ty: &Ty, vertex: Option<Step>, is_patch: bool) -> Option<Place> {
        let is_output = class == "Output";
        let location = self.locations[usize::from(is_output)] + self.dice.below(2);
        // Vertex attributes and colours match formats, and no other stage.
        let links = self.stage != if is_output { Stage::Fragment } else { Stage::Vertex };
        let is_block = links && self.dice.chance(ratios::INTERFACE_BLOCK);
        let spare = (is_block && self.dice.chance(ratios::SPARE_MEMBER)).then(|| self.vector(Number::F32, 2));
        let end = location + locations(ty) + u32::from(spare.is_some());
        if end > if is_output && self.stage == Stage::Fragment { COLOURS } else { self.location_count() } {
            return None;
        }
        self.locations[usize::from(is_output)] = end;
        let members: Vec<_> = [ty.clone()].into_iter().chain(spare).collect();
        let block = is_block.then(|| self.structure(&members, Home::Interface));
        let one = block.as_ref().unwrap_or(ty);
        let all = if vertex.is_some() { self.array(one, VERTICES, Home::Interface, false) } else { one.clone() };
        let is_narrow = ty.has_number(|number| number.scalar.bits() < 32);
        let is_initialised =
            is_output && self.stage != Stage::Geometry && !is_narrow && self.dice.chance(ratios::INITIALISED_OUTPUT);
        let initialiser = is_initialised.then(|| self.plain_constant(&all));
        let base = self.module.global(if is_output { "output" } else { "input" }, class, &all, initialiser.as_ref());

        let mut decorations = vec![format!("Location {location}")];
        decorations.extend(is_patch.then(|| "Patch".to_owned()));
        if ty.is_leaf() && self.dice.chance(ratios::COMPONENT) && !(is_output && self.stage == Stage::Fragment) {
            decorations.push(format!("Component {}", self.dice.below(5 - scalars(ty))));
        }
        let is_on_member = block.is_some() && (decorations.len() > 1 || self.dice.chance(ratios::ON_MEMBER));
        if let (Some(block), true, 2) = (&block, is_on_member, members.len()) {
            self.module.decorate_member(block, 1, format_args!("Location {}", end - 1));
            if is_patch {
                self.module.decorate_member(block, 1, "Patch");
            }
        }
        decorations.extend(self.qualifiers(ty, is_output, links && !is_patch).into_iter().map(str::to_owned));
        for decoration in decorations {
            match &block {
                Some(block) if is_on_member => self.module.decorate_member(block, 0, decoration),
                _ => self.module.decorate(&base, decoration),
            }
        }
        block.iter().for_each(|block| self.module.decorate(block, "Block"));
        let path = vertex.into_iter().chain(block.map(|_| Step::Fixed(0))).collect();
        Some(Place { base, class, path, ty: ty.clone() })
    }

    fn qualifiers(&mut self, ty: &Ty, is_output: bool, is_interpolated: bool) -> Vec<&'static str> {
        let mut qualifiers = Vec::new();
        let interpolation = self.dice.maybe(ratios::INTERPOLATION, &["Flat", "NoPerspective", "Centroid"]);
        if is_interpolated {
            qualifiers.extend(ty.has_number(|number| number.scalar.is_int()).then_some("Flat").or(interpolation));
        }
        if is_output && is_interpolated && self.dice.chance(ratios::INVARIANT) {
            qualifiers.push("Invariant");
        }
        // A relaxed integer may lose its high bits, and then nothing could be compared.
        if ty.is_leaf() && ty.has_number(|number| number == Number::F32) && self.dice.chance(ratios::RELAXED_INTERFACE)
        {
            qualifiers.push("RelaxedPrecision");
        }
        qualifiers
    }

    /// From an input to an output, both of which later statements may use in parts.
    pub fn pass_on(&mut self) {
        let ty = self.any_type(Home::Interface);
        let can_enter = self.stage != Stage::Vertex || !has_struct(&ty);
        let value = match can_enter.then(|| self.input(&ty)).flatten() {
            Some(input) => {
                self.remember(input.clone());
                let part = self.any_part(&input);
                self.load(&part)
            }
            None => self.value(&ty),
        };
        let Some(output) = self.can_leave(&value.ty).then(|| self.output(&value.ty)).flatten() else {
            return self.observe(&value);
        };
        self.store(&output, &value);
        let part = self.any_part(&output);
        let other = self.value(&part.ty);
        self.store(&part, &other);
        self.remember(output);
    }
}
