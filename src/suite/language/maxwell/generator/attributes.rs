//! What passes from stage to stage, and the instructions that only some stages have.
//!
//! Every stage before the rasterizer leaves its results at 0x80 to 0xe0, and writes the [`Extras`] of its pipeline.

use super::{EXHIBITS, Writer, code};
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::dice::Dice;

const MAX_VERTICES: u32 = 4;
const CLIP_DISTANCES: u32 = 0x2c0;
const FOG: u32 = 0x2e8;
/// The vector of patch data that a control shader writes.
const PATCH: u32 = 0xc0;

/// The attributes that vary between pipelines.
#[derive(Clone, Copy)]
pub struct Extras {
    /// The address of a generic or fixed-function vector, and a bit for each of its components that is used.
    vector: u32,
    mask: u32,
    /// The key that says how a fragment shader reads it.
    interpolation: &'static str,
    clip_distances: u32,
    has_fog: bool,
    /// The two words of patch data before the first vector are used.
    has_patch_head: bool,
    /// The geometry shader is a pass-through one.
    passes_through: bool,
    /// The layer, the viewport index and, from a geometry shader, the primitive's number.
    has_layer: bool,
    has_viewport_mask: bool,
    last_before_rasterizer: Stage,
}

impl Extras {
    pub fn new(dice: &mut Dice, stages: &[Stage]) -> Self {
        Self {
            vector: dice.pick(&[0xf0, 0x140, 0x1f0, 0x270, 0x280, 0x290, 0x300, 0x340, 0x390]),
            mask: dice.range(1..=20).min(15),
            interpolation: dice.pick(&["inputs", "smooth", "no_perspective"]),
            clip_distances: if dice.chance(40) { dice.range(1..=8) } else { 0 },
            has_fog: dice.chance(25),
            has_patch_head: dice.chance(40),
            passes_through: dice.chance(30),
            has_layer: dice.chance(25),
            has_viewport_mask: dice.chance(8),
            last_before_rasterizer: stages
                .iter()
                .copied()
                .rfind(|&stage| stage < Stage::Fragment)
                .unwrap_or(Stage::Vertex),
        }
    }

    fn components(self) -> impl Iterator<Item = u32> + Clone {
        (0..4)
            .filter(move |component| self.mask >> component & 1 == 1)
            .map(move |component| self.vector + 4 * component)
    }

    /// The clip distances and the fog, which are interpolated alike.
    fn distances(self) -> impl Iterator<Item = u32> + Clone {
        (0..self.clip_distances).map(|index| CLIP_DISTANCES + 4 * index).chain(self.has_fog.then_some(FOG))
    }

    /// What only the rasterizer reads.
    fn layers(self, stage: Stage) -> impl Iterator<Item = u32> {
        let first = if stage == Stage::Geometry { 0x60 } else { 0x64 };
        (first..0x6c).step_by(4).filter(move |_| self.has_layer && stage == self.last_before_rasterizer)
    }
}

/// What follows other addresses in a key.
fn list(addresses: impl Iterator<Item = u32>) -> String {
    addresses.map(|address| format!(",{address:#x}")).collect()
}

impl Writer {
    pub(super) fn graphics_keys(&mut self) -> String {
        let (extras, dice, vertices) = (self.extras, &mut self.dice, self.patch_size);
        let more = list(extras.components().chain(extras.distances()));
        let coordinates = if self.stage == Stage::TessEval { ",0x2f0..0x2f8" } else { "" };
        let (inputs, outputs) = (
            format!("inputs=0x60,0x70..0xb0{more}{coordinates}"),
            format!("outputs=0x70..0xe0{more}{}", list(extras.layers(self.stage))),
        );
        let follows = if dice.chance(30) { " follows" } else { "" };
        let inputs = inputs + follows;
        let mut flag = |key: &'static str| if dice.chance(30) { key } else { "" };
        match self.stage {
            Stage::Vertex => format!("inputs=0x80..0xb0,0x2f8,0x2fc {outputs},0x6c"),
            Stage::TessControl => format!("{inputs} {outputs} patch_words=52 output_vertices={vertices}"),
            Stage::TessEval => {
                let flags = [" tess_clockwise", " tess_point_mode", " separate_patches"].map(flag).concat();
                let primitive = dice.pick(&["isolines", "triangles", "quads"]);
                let spacing = dice.pick(&["equal", "fractional_odd", "fractional_even"]);
                format!("{inputs} {outputs} tess_primitive={primitive} tess_spacing={spacing}{flags}")
            }
            Stage::Geometry if extras.passes_through => {
                let has_mask = follows.is_empty() || dice.chance(30);
                let mask = if has_mask { format!(" pass_through_mask=0x70..0xd0{more}") } else { String::new() };
                format!("{inputs} outputs=0xc0..0xe0{} pass_through{mask}", list(extras.layers(self.stage)))
            }
            Stage::Geometry => {
                let relative = if extras.has_layer { flag(" viewport_relative") } else { "" };
                let topology = if self.emits_points { "points" } else { dice.pick(&["line_strip", "triangle_strip"]) };
                let invocations = dice.range(1..=2);
                format!(
                    "{inputs} {outputs} output_topology={topology} output_vertices={MAX_VERTICES} invocations={invocations}{relative}"
                )
            }
            _ => {
                let flags = [" per_sample", " early_fragment_tests"].map(flag).concat();
                let colours = dice.pick(&[
                    "0xffffff",
                    "0xffffff",
                    "0xffff0ff",
                    "0xfff5ff",
                    "0xf0ffaff0",
                    "0xfffff sample_mask depth",
                    "0xfffff depth",
                    "0xfffff sample_mask",
                ]);
                let extra = |key| list(extras.components().filter(|_| key == extras.interpolation));
                let [flat, linear, smooth] = ["inputs", "no_perspective", "smooth"].map(extra);
                let flat = format!("0x60..0x6c,0x70..0xa0,0x2e0..0x2e8{flat}{}", list(extras.distances()));
                format!(
                    "inputs={flat} no_perspective=0xa0..0xb0{linear} smooth=0xb0..0xc0{smooth} colours={colours}{flags}{follows}"
                )
            }
        }
    }

    /// Leaves in R31 the address of a word of an array, by the bits in `mask`. Compilers put the array's start in the
    /// instruction or in the register, and may count from before it.
    fn index_attribute(&mut self, start: u32, mask: u32) {
        let source = self.integer();
        code!(self, "LOP.AND R31, R{source}, {mask:#x}");
        match self.dice.below(4) {
            0 if start & mask == 0 => code!(self, "LOP.OR R31, R31, {start:#x}"),
            1 if start != 0x280 && mask < 0x10 => {
                let before = start - 0x10;
                code!(self, "LOP.OR R31, R31, 0x10", "AL2P R31, [R31+{before:#x}]");
            }
            _ => code!(self, "AL2P R31, [R31+{start:#x}]"),
        }
    }

    /// The start of an array that stages pass on, and the bits of an index that keep to its listed words.
    fn array(&mut self, generics: u32) -> (u32, u32) {
        match (self.dice.below(3), self.extras) {
            (0, Extras { vector, mask: 15, .. }) => (vector, 0xc),
            (1, Extras { clip_distances: count @ 2.., .. }) => (CLIP_DISTANCES, (4 << count.ilog2()) - 4),
            _ => (generics, self.dice.pick(&[0xc, 0x1c, 0x14])),
        }
    }

    pub(super) fn write_vertex(&mut self) {
        let (vertex, extras) = (if self.stage == Stage::Geometry { "R34" } else { "RZ" }, self.extras);
        if self.stage == Stage::Geometry && extras.passes_through {
            return self.write_primitive();
        }
        // What is left unwritten has its default.
        for first in (0..EXHIBITS + 4).step_by(4) {
            let (address, guard) = (0x80 + 4 * first, if first >= 16 { self.guard() } else { String::new() });
            code!(self, "{guard}AST.128 [{address:#x}], {vertex}, R{first}");
        }
        let (guard, position_size) = (self.guard(), self.dice.pick(&[".128", ".128", ".128", ".128", ".96", ".64"]));
        code!(self, "{guard}AST{position_size} [0x70], {vertex}, R8");
        let size = (self.stage == Stage::Vertex && self.dice.chance(20)).then_some(0x6c);
        for address in extras.components().chain(extras.distances()).chain(size).chain(extras.layers(self.stage)) {
            let source = if address < 0x6c { self.integer() } else { 8 + self.dice.below(4) };
            if !(extras.components().any(|own| own == address) && self.dice.chance(10)) {
                code!(self, "AST [{address:#x}], {vertex}, R{source}");
            }
        }
        // Vulkan takes a mask or an index.
        if extras.has_viewport_mask && !extras.has_layer && self.stage == extras.last_before_rasterizer {
            let source = self.integer();
            code!(self, "AST [0x3a0], {vertex}, R{source}");
        }
        if self.dice.chance(30) {
            let ((start, mask), guard) = (self.array(0x80), self.guard());
            let size = if start == 0x80 { self.dice.pick(&["", ".64"]) } else { "" };
            self.index_attribute(start, mask);
            code!(self, "{guard}AST{size} [R31], {vertex}, R10");
        }
        match self.stage {
            Stage::TessControl => self.write_patch(),
            Stage::Geometry => {
                let (op, stream) = (self.dice.pick(&["EMIT", "EMIT_THEN_CUT"]), self.stream());
                code!(self, "OUT.{op} R34, R34, {stream}");
            }
            _ => {}
        }
    }

    /// What a pass-through geometry shader adds to each vertex that it hands on.
    fn write_primitive(&mut self) {
        let (first, guard) = (self.dice.pick(&[0, 4, 8, 16]), self.guard());
        code!(self, "AST.128 [0xc0], R34, R{first}", "{guard}AST.128 [0xd0], R34, R{EXHIBITS}");
        for address in self.extras.layers(self.stage) {
            let source = self.integer();
            code!(self, "AST [{address:#x}], R34, R{source}");
        }
    }

    fn write_patch(&mut self) {
        if self.extras.has_patch_head {
            code!(self, "@P6 AST.P.64 [0x18], RZ, R2");
        }
        code!(self, "@P6 AST.P.128 [0x0], RZ, R8", "@P6 AST.P.64 [0x10], RZ, R8", "@P6 AST.P.128 [{PATCH:#x}], RZ, R0");
        if self.dice.chance(50) {
            let address = self.patch_element();
            code!(self, "@P6 AST.P {address}, RZ, R4");
        }
    }

    /// A word of the patch's vector that a register chooses.
    fn patch_element(&mut self) -> String {
        let (source, before) = (self.integer(), self.dice.pick(&[0, PATCH - 0x10]));
        code!(self, "LOP.AND R31, R{source}, 0xc", "LOP.OR R31, R31, {before:#x}");
        format!("[R31+{:#x}]", PATCH - before)
    }

    /// Only points go to other streams than 0.
    fn stream(&mut self) -> &'static str {
        if self.dice.chance(60) {
            return "RZ";
        }
        let source = self.integer();
        if self.emits_points {
            code!(self, "LOP.AND R31, R{source}, 3");
            return self.dice.pick(&["R31", "R31", "0x1", "0x3"]);
        }
        code!(self, "IMNMX.U32 R31, R{source}, RZ");
        "R31"
    }

    /// Leaves in R35 the handle of one of the primitive's vertices, as compilers work it out.
    pub(super) fn vertex_handle(&mut self) {
        code!(self, "S2R R31, 0x1d", "BFE.U32 R35, R31, 0x810", "LOP.AND R31, R31, 0xff", "IMUL.U.U R31, R31, R35");
        if self.dice.chance(50) {
            code!(self, "IADD R35, R35, -1", "IADD R31, R31, R35");
        }
        let form = if self.dice.chance(10) { self.dice.pick(&[".O", ".SKEW", ".U16", ".PRIM"]) } else { "" };
        code!(self, "ISBERD{form} R35, R31");
    }

    pub(super) fn stage_specific(&mut self) {
        let (dest, guard, component) = (self.integer(), self.guard(), 4 * self.dice.below(4));
        if self.dice.chance(if self.stage == Stage::Compute { 60 } else { 25 }) {
            return self.form_of_games();
        }
        match (self.stage, self.dice.below(8)) {
            (Stage::Compute, _) | (_, 7) => {
                let number = self.dice.pick(match self.stage {
                    Stage::Compute => &[0x20, 0x20, 0x21, 0x22, 0x23, 0x25, 0x26, 0x27, 0xff],
                    Stage::Vertex => &[0x12, 0x1d],
                    Stage::Fragment => &[0x12, 0x13],
                    _ => &[0x10, 0x1d],
                });
                code!(self, "{guard}S2R R{dest}, {number:#x}");
                self.observe(dest, 1);
            }
            (Stage::Fragment, 0 | 1) => self.flat_input(),
            (Stage::Fragment, _) => self.interpolated_input(),
            (Stage::Vertex, 0) => code!(self, "ALD R{dest}, [0x2f8], RZ"),
            (Stage::Vertex, 1) => {
                // A built-in that the stage lacks, what program A may have stored, and an output as it is so far.
                let (size, address) = self.dice.pick(&[("", 0x60), ("", 0xe0), ("", 0xe4), (".O", 0x7c), (".O", 0x94)]);
                let exhibit = self.exhibit();
                code!(self, "{guard}ALD{size} R{exhibit}, [{address:#x}], RZ");
            }
            (Stage::TessEval, 4) if self.extras.has_patch_head => {
                let address = 0x18 + component % 8;
                code!(self, "ALD.P R{dest}, [{address:#x}], RZ");
            }
            (Stage::Geometry, 0 | 1) if self.scope.depth == 0 && self.vertices + 1 < MAX_VERTICES => {
                self.vertices += 1;
                self.write_results();
            }
            (Stage::Geometry, 2) => {
                let stream = self.stream();
                code!(self, "{guard}OUT.CUT R34, R34, {stream}");
            }
            (Stage::TessControl, 0..4) if self.is_uniform() => self.exchange_outputs(),
            (Stage::TessEval, 0 | 1) => {
                let (address, level) = (PATCH + component, 4 * self.dice.below(6));
                code!(self, "ALD.P R{dest}, [{address:#x}], RZ", "ALD.P R8, [{level:#x}], RZ", "ALD.O R9, [0x2f4], RZ");
            }
            (Stage::TessEval, 2 | 3) => {
                let address = self.patch_element();
                code!(self, "ALD.P R{dest}, {address}, RZ");
            }
            _ => self.load_attribute(),
        }
    }

    fn load_attribute(&mut self) {
        let (is_first, dest, guard, extras) = (self.stage == Stage::Vertex, self.integer(), self.guard(), self.extras);
        let vertex = if is_first { "RZ" } else { "R35" };
        if !is_first {
            self.vertex_handle();
        }
        let (pair, generic) = (dest & !1, 0x80 + 4 * self.dice.below(8));
        match self.dice.below(6) {
            0..3 => {
                let (start, mask) = if is_first { (0x80, self.dice.pick(&[0xc, 0x1c])) } else { self.array(0x80) };
                let size = if start == 0x80 { self.dice.pick(&["", ".64"]) } else { "" };
                self.index_attribute(start, mask);
                code!(self, "ALD{size} R{pair}, [R31], {vertex}");
            }
            3 => code!(self, "{guard}ALD.64 R{pair}, [{generic:#x}], {vertex}"),
            _ => {
                let others = extras.components().chain(extras.distances()).chain([0x60, 0x64, 0x70, 0x7c]);
                let address = self.dice.among(others.filter(|_| !is_first)).unwrap_or(generic);
                code!(self, "{guard}ALD R{dest}, [{address:#x}], {vertex}");
            }
        }
    }

    /// A control invocation reads what another has written, with no barrier but that they run in step.
    fn exchange_outputs(&mut self) {
        let ([dest, source], last) = ([self.integer(), self.integer()], self.patch_size - 1);
        if self.dice.chance(30) {
            return code!(self, "@P6 AST.P [{PATCH:#x}], RZ, R{source}", "ALD.O.P R{dest}, [{PATCH:#x}], RZ");
        }
        code!(self, "AST [0x84], RZ, R{source}");
        if self.dice.chance(30) {
            self.construct();
        }
        code!(
            self,
            "S2R R31, 0x11",
            "S2R R35, 0x0",
            "IADD R35, R35, -R31",
            "IADD R31, -R31, {last}",
            "IADD R35, R35, R31"
        );
        code!(self, "ALD.O R{dest}, [0x84], R35");
    }

    fn flat_input(&mut self) {
        let (dest, guard, extras) = (self.integer(), self.guard(), self.extras);
        match self.dice.below(6) {
            0 => {
                let mask = self.dice.pick(&[0xc, 0x1c]);
                self.index_attribute(0x80, mask);
                let ignored = self.dice.pick(&[0, 0, 4]);
                code!(self, "IPA.IDX.CONSTANT R{dest}, [R31+{ignored:#x}], RZ, RZ");
            }
            1 => {
                let mode = self.dice.pick(&["COVMASK", "COVMASK", "MY_INDEX", "MY_INDEX", "COUNT", "OFFSET"]);
                code!(self, "{guard}PIXLD.{mode} R{dest}, [0x0]");
            }
            2 if self.dice.chance(40) => {
                let sample = self.dice.below(2);
                code!(self, "PIXLD.COVERED P5, RZ, [{sample:#x}]", "PSET.AND R{dest}, P5");
            }
            3 if extras.interpolation == "inputs" => {
                let (address, exhibit) = (self.dice.among(extras.components()).unwrap_or(0x80), self.exhibit());
                let op = self.dice.pick(&["", "", ".SC", ".PASS"]);
                code!(self, "MOV32I R35, 1.5", "IPA{op} R{exhibit}, [{address:#x}], R35, RZ");
            }
            _ => {
                let own = extras.components().filter(|_| extras.interpolation == "inputs");
                let others = [0x84, 0x98, 0x2fc, 0x3fc, 0x3fc]
                    .into_iter()
                    .chain(extras.layers(extras.last_before_rasterizer).collect::<Vec<_>>());
                let address = self.dice.among(own.chain(others)).unwrap_or(0x80);
                code!(self, "{guard}IPA.CONSTANT R{dest}, [{address:#x}], RZ, RZ");
            }
        }
    }

    /// An input in perspective is multiplied by w, by something else, or not at all.
    fn interpolated_input(&mut self) {
        let (extras, component) = (self.extras, 4 * self.dice.below(4));
        let own = self.dice.among(extras.components()).filter(|_| extras.interpolation != "inputs");
        let (address, is_smooth) = match (self.dice.below(8), own, self.dice.among(extras.distances())) {
            (0 | 1, Some(own), _) => (own, extras.interpolation == "smooth"),
            (2, _, Some(distance)) => (distance, true),
            (3, ..) => (self.dice.pick(&[0x70 + component, 0x7c, 0x2e0, 0x2e4]), false),
            (4 | 5, ..) => (0xa0 + component, false),
            _ => (0xb0 + component, true),
        };
        // An offset takes derivatives, and so whole quads.
        let mode = self.dice.pick(&["", "", ".CENTROID", if self.is_uniform() { ".OFFSET" } else { "" }]);
        let (offset, exhibit, factor) = (self.integer(), self.exhibit(), self.dice.pick(&["2.0", "-0.75"]));
        let (op, factor) = match self.dice.below(6) {
            0 => {
                code!(self, "MOV32I R35, {factor}");
                (self.dice.pick(&["", "", ".SC"]), "R35")
            }
            5 if (0xa0..0xc0).contains(&address) && mode.is_empty() && self.dice.chance(30) => {
                return code!(self, "IPA.CONSTANT R{exhibit}, [{address:#x}], RZ, RZ");
            }
            1..5 if is_smooth => {
                code!(self, "IPA.PASS{mode} R35, [0x7c], RZ, R{offset}", "MUFU.RCP R35, R35");
                ("", "R35")
            }
            _ => (if is_smooth { ".PASS" } else { self.dice.pick(&[".PASS", ".PASS", ".PASS.SAT"]) }, "RZ"),
        };
        if (0xa0..0xc0).contains(&address) && self.dice.chance(25) {
            self.index_attribute(address & !15, 0xc);
            return code!(self, "IPA.IDX{op}{mode} R{exhibit}, [R31], {factor}, R{offset}");
        }
        code!(self, "IPA{op}{mode} R{exhibit}, [{address:#x}], {factor}, R{offset}");
    }
}
