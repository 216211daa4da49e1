//! What a program declares, how its registers start, and where its results go.

use super::operands::{Class, EXHIBITS};
use super::{ARRAY, LANE, RESULTS, SCRATCH, Writer, code, place_in};
use crate::case::Case;
use shadewright_recompiler::ir::{InputTopology, Stage};
use shadewright_spirv::dice::Dice;

/// The results that the next stage starts from: three of floats, then three of integers.
const PASSED_ON: u32 = 6;

/// What the programs of a pipeline agree on.
pub(super) struct Link {
    stages: Vec<Stage>,
    /// The semantic of each result.
    varyings: Vec<String>,
    clip_distances: u32,
    cull_distances: u32,
    pub patch_size: u32,
    pub topology: InputTopology,
    pub workgroup_size: [u32; 3],
    pub emits_points: bool,
    /// Bank 0 is written `CONST[i]`.
    pub has_short_constants: bool,
    /// An indirect operand says which array it stays in.
    pub names_arrays: bool,
}

impl Link {
    pub fn new(dice: &mut Dice, stages: &[Stage], case: &Case) -> Self {
        let (first, step) = (dice.pick(&[0, 0, 0, 9, 9, 24]), dice.pick(&[1, 1, 2]));
        let mut varyings: Vec<_> = (0..RESULTS).map(|index| format!("GENERIC[{}]", first + step * index)).collect();
        if dice.chance(25) {
            varyings[dice.index(3)] = dice.pick(&["COLOR", "COLOR[1]", "TEXCOORD[2]"]).to_owned();
        }
        let clip_distances = dice.maybe(25, &[1, 3, 4, 6]).unwrap_or(0);
        Self {
            stages: stages.to_vec(),
            varyings,
            clip_distances,
            cull_distances: dice.maybe(10, &[1, 2]).unwrap_or(0),
            patch_size: dice.range(1..=4),
            topology: case.runtime.input_topology.unwrap_or_default(),
            workgroup_size: dice.pick(&[[1, 1, 1], [4, 1, 1], [8, 1, 1], [3, 2, 1], [2, 2, 2], [1, 4, 2]]),
            emits_points: dice.chance(40),
            has_short_constants: dice.chance(50),
            names_arrays: dice.chance(80),
        }
    }

    pub fn is_last_before_fragments(&self, stage: Stage) -> bool {
        self.stages.iter().rfind(|&&stage| stage != Stage::Fragment) == Some(&stage)
    }
}

impl Writer<'_> {
    pub(super) fn property(&mut self, name: &str, value: impl std::fmt::Display) {
        if !self.properties.iter().any(|property| property.split(' ').next() == Some(name)) {
            self.properties.insert(format!("{name} {value}"));
        }
    }

    pub(super) fn system_value(&mut self, semantic: &str) -> String {
        let register = format!("SV[{}]", place_in(&mut self.system_values, semantic));
        self.declare(format!("{register}, {semantic}"));
        register
    }

    /// The index of an input, which is declared on first use.
    pub(super) fn input(&mut self, semantic: &str, is_per_vertex: bool) -> usize {
        let index = place_in(&mut self.inputs, semantic);
        self.declare(format!("IN{}[{index}], {semantic}", if is_per_vertex { "[]" } else { "" }));
        index
    }

    /// The index of an output, which is declared on first use.
    pub(super) fn output(&mut self, semantic: &str, is_per_vertex: bool) -> usize {
        let index = place_in(&mut self.outputs, semantic);
        self.declare(format!("OUT{}[{index}], {semantic}", if is_per_vertex { "[]" } else { "" }));
        index
    }

    /// Which vertex of its primitive or patch an input is read from.
    pub(super) fn any_vertex(&mut self) -> String {
        let count = match self.stage {
            Stage::TessControl => 3,
            Stage::TessEval => self.link.patch_size,
            _ => self.link.topology.vertices(),
        };
        if count > 1 && self.dice.chance(30) { self.address(1) } else { self.dice.below(count).to_string() }
    }

    pub(super) fn start(&mut self) {
        self.declare(format!("TEMP[0..{}]", ARRAY - 1));
        self.declare(format!("TEMP[{ARRAY}..{}], ARRAY(1), LOCAL", ARRAY + 3));
        self.declare("ADDR[0..2]");
        self.state_properties();
        self.number_the_lane();
        let address = self.address_from(&format!("{LANE}.xxxx"), 3);
        let classes = [(0..3, Class::Float), (3..6, Class::Integer), (6..7, Class::Double), (7..8, Class::Long)];
        for (range, class) in
            classes.into_iter().chain([(EXHIBITS..RESULTS, Class::Float), (ARRAY..ARRAY + 4, Class::Integer)])
        {
            for index in range {
                let value =
                    if index < EXHIBITS { self.indexed_constant(class, &address) } else { self.any_immediate(class) };
                code!(self, "MOV TEMP[{index}], {value}");
            }
        }
        if self.stage != Stage::Compute {
            (0..PASSED_ON).for_each(|index| self.read_input(index));
        }
    }

    /// Inputs 0 to 5 are declared in the order of the results, so that an address can choose among them.
    fn read_input(&mut self, index: u32) {
        let semantic = &self.link.varyings[index as usize];
        let register = match self.stage {
            Stage::Vertex => {
                self.declare(format!("IN[{index}]"));
                format!("IN[{index}]")
            }
            Stage::Fragment => {
                let mode =
                    if index < 3 { self.dice.pick(&["PERSPECTIVE", "PERSPECTIVE", "LINEAR"]) } else { "CONSTANT" };
                let place = if index < 3 { self.dice.pick(&["", "", "", ", CENTROID", ", SAMPLE"]) } else { "" };
                self.inputs.push(semantic.clone());
                self.declare(format!("IN[{index}], {semantic}, {mode}{place}"));
                format!("IN[{index}]")
            }
            _ => format!("IN[{}][{}]", self.any_vertex(), self.input(semantic, true)),
        };
        if self.dice.chance(60) {
            code!(self, "MOV TEMP[{index}], {register}");
        }
    }

    fn number_the_lane(&mut self) {
        let mut parts = Vec::new();
        match self.stage {
            Stage::Vertex => parts.push((self.system_value("VERTEXID") + ".xxxx", 1)),
            Stage::TessEval => parts.push((self.system_value("PRIM_ID") + ".xxxx", 1)),
            Stage::TessControl | Stage::Geometry => {
                parts.push((self.system_value("INVOCATIONID") + ".xxxx", 1));
                parts.push((self.system_value("PRIM_ID") + ".xxxx", 3));
            }
            Stage::Fragment => {
                let position = self.system_value("POSITION");
                code!(self, "F2U {SCRATCH}.xy, {position}");
                parts.extend([(format!("{SCRATCH}.xxxx"), 1), (format!("{SCRATCH}.yyyy"), 4)]);
            }
            Stage::Compute => {
                let (thread, block) = (self.system_value("THREAD_ID"), self.system_value("BLOCK_ID"));
                let [width, height, _] = self.link.workgroup_size;
                for (axis, stride) in [("xxxx", 1), ("yyyy", width), ("zzzz", width * height)] {
                    parts.extend([(format!("{thread}.{axis}"), stride), (format!("{block}.{axis}"), 8)]);
                }
            }
        }
        let (mut sum, most) = (self.number(0), self.number(15));
        for (part, stride) in parts {
            let stride = self.number(stride);
            code!(self, "UMAD {LANE}.x, {part}, {stride}, {sum}");
            sum = format!("{LANE}.xxxx");
        }
        code!(self, "AND {LANE}.x, {sum}, {most}");
    }

    fn state_properties(&mut self) {
        let link = self.link;
        match self.stage {
            Stage::Vertex => {}
            Stage::TessControl => self.property("TCS_VERTICES_OUT", link.patch_size),
            Stage::TessEval => {
                let values = [self.dice.pick(&[1, 4, 7]), self.dice.below(3), self.dice.below(2), self.dice.below(2)];
                let names = ["TES_PRIM_MODE", "TES_SPACING", "TES_VERTEX_ORDER_CW", "TES_POINT_MODE"];
                names.into_iter().zip(values).for_each(|(name, value)| self.property(name, value));
            }
            Stage::Geometry => {
                let strip = self.dice.pick(&["LINE_STRIP", "TRIANGLE_STRIP"]);
                let invocations = self.dice.pick(&[1, 1, 2, 3]);
                self.property("GS_INPUT_PRIMITIVE", link.topology.name().to_uppercase());
                self.property("GS_OUTPUT_PRIMITIVE", if link.emits_points { "POINTS" } else { strip });
                self.property("GS_MAX_OUTPUT_VERTICES", super::stages::MAX_VERTICES);
                self.property("GS_INVOCATIONS", invocations);
            }
            Stage::Fragment => {
                let origin = self.dice.pick(&["LOWER_LEFT", "UPPER_LEFT"]);
                self.property("FS_COORD_ORIGIN", origin);
                let centre = self.dice.pick(&["HALF_INTEGER", "HALF_INTEGER", "INTEGER"]);
                self.property("FS_COORD_PIXEL_CENTER", centre);
            }
            Stage::Compute => {
                let names = ["CS_FIXED_BLOCK_WIDTH", "CS_FIXED_BLOCK_HEIGHT", "CS_FIXED_BLOCK_DEPTH"];
                names.into_iter().zip(link.workgroup_size).for_each(|(name, size)| self.property(name, size));
            }
        }
    }

    pub(super) fn write_results(&mut self) {
        match self.stage {
            Stage::Compute => (0..RESULTS).for_each(|index| self.store_result(index)),
            Stage::Fragment => self.write_fragment(),
            Stage::Geometry => self.emit_vertex(),
            _ => self.write_vertex(),
        }
    }

    fn write_fragment(&mut self) {
        for (target, index) in [0, 3, 6, 7, 8, 9, 10, 11].into_iter().enumerate() {
            let index = if target < 2 { index + self.dice.below(3) } else { index };
            self.write_output(&format!("COLOR[{target}]"), "", &format!("TEMP[{index}]"));
        }
        for (semantic, mask, class) in
            [("POSITION", ".z", Class::Float), ("SAMPLEMASK", ".x", Class::Integer), ("STENCIL", ".y", Class::Integer)]
        {
            if self.dice.chance(12) {
                let value = self.plain(class);
                self.write_output(semantic, mask, &value);
            }
        }
    }

    /// A control shader writes its own vertex, which the last address register then names.
    fn write_output(&mut self, semantic: &str, mask: &str, value: &str) {
        let is_per_vertex = self.stage == Stage::TessControl;
        let (vertex, index) = (if is_per_vertex { "[ADDR[2].x]" } else { "" }, self.output(semantic, is_per_vertex));
        code!(self, "MOV OUT{vertex}[{index}]{mask}, {value}");
    }

    pub(super) fn write_vertex(&mut self) {
        let link = self.link;
        if self.stage == Stage::TessControl {
            let invocation = self.system_value("INVOCATIONID");
            code!(self, "UARL ADDR[2].x, {invocation}.xxxx");
        }
        self.write_output("POSITION", "", "TEMP[0]");
        for (index, semantic) in link.varyings.iter().enumerate() {
            self.write_output(semantic, "", &format!("TEMP[{index}]"));
        }
        if self.stage == Stage::TessControl {
            return self.write_patch();
        }
        if self.dice.chance(15) {
            self.write_output("PSIZE", ".x", "TEMP[1].yyyy");
        }
        if !link.is_last_before_fragments(self.stage) {
            return;
        }
        let distances = link.clip_distances + link.cull_distances;
        for row in 0..distances.div_ceil(4) {
            self.property("NUM_CLIPDIST_ENABLED", link.clip_distances);
            self.property("NUM_CULLDIST_ENABLED", link.cull_distances);
            self.write_output(&format!("CLIPDIST[{row}]"), "", &format!("TEMP[{}]", 1 + row));
        }
        if self.stage == Stage::Geometry && link.has_short_constants {
            for semantic in ["LAYER", "VIEWPORT_INDEX", "PRIM_ID"] {
                let most = self.number(3);
                code!(self, "AND {SCRATCH}.x, {LANE}.xxxx, {most}");
                self.write_output(semantic, ".x", &format!("{SCRATCH}.xxxx"));
            }
        }
    }

    /// The first invocation writes the data of the patch, from another's vertex.
    fn write_patch(&mut self) {
        let (invocation, zero) = (self.system_value("INVOCATIONID"), self.number(0));
        let neighbour = format!("OUT[{}][{}]", self.dice.below(self.link.patch_size), 1 + self.dice.below(PASSED_ON));
        code!(self, "BARRIER", "USEQ {SCRATCH}.x, {invocation}.xxxx, {zero}", "UIF {SCRATCH}.xxxx");
        for (semantic, value) in
            [("TESSOUTER", "TEMP[1]"), ("TESSINNER", "TEMP[2]"), ("PATCH[0]", &neighbour), ("PATCH[3]", "TEMP[4]")]
        {
            let index = self.output(semantic, false);
            code!(self, "MOV OUT[{index}], {value}");
        }
        code!(self, "ENDIF");
    }
}
