//! Buffers, shared memory and images. A lane only writes what is its own, so there are no races.

use super::operands::Class;
use super::{LANE, RESULTS, SCRATCH, SECOND_SCRATCH, Writer, code, place_in};
use crate::language::textual::generate::mask;
use crate::language::textual::texture::Target;
use shadewright_recompiler::ir::Stage;

/// A lane's part of buffer 1, and of shared memory.
const OWN_BYTES: u32 = 32;
const ATOMICS: [&str; 12] = [
    "ATOMUADD",
    "ATOMXCHG",
    "ATOMCAS",
    "ATOMAND",
    "ATOMOR",
    "ATOMXOR",
    "ATOMUMIN",
    "ATOMUMAX",
    "ATOMIMIN",
    "ATOMIMAX",
    "ATOMINC_WRAP",
    "ATOMDEC_WRAP",
];

impl Writer<'_> {
    pub(super) fn memory(&mut self) {
        let may_write = matches!(self.stage, Stage::Compute | Stage::Fragment);
        match self.dice.below(10) {
            0..3 => self.image(may_write),
            3..7 if may_write => self.own_memory(),
            7 if self.stage == Stage::Compute && self.is_uniform() => self.exchange(),
            8 if may_write => self.count(),
            _ => self.read_buffer(),
        }
    }

    /// All lanes add to a counter. What each gets back depends on their order, so nothing reads that.
    fn count(&mut self) {
        let (buffer, counter) = (self.dice.below(2), self.dice.below(4));
        self.declare(format!("HWATOMIC[{buffer}][0..3]"));
        let (zero, step) = (self.number(0), self.dice.pick(&[1, u32::MAX]));
        let step = self.number(step);
        code!(self, "ATOMUADD {SCRATCH}.x, HWATOMIC[{buffer}][{counter}], {zero}, {step}");
    }

    /// The address of a lane's own part, plus an offset.
    fn own_address(&mut self, stride: u32, offset: u32) -> String {
        let (stride, offset) = (self.number(stride), self.number(offset));
        code!(self, "UMAD {SCRATCH}.x, {LANE}.xxxx, {stride}, {offset}");
        format!("{SCRATCH}.xxxx")
    }

    pub(super) fn store_result(&mut self, index: u32) {
        self.declare("BUFFER[0]");
        let address = self.own_address(16 * RESULTS, 16 * index);
        code!(self, "STORE BUFFER[0], {address}, TEMP[{index}]");
    }

    /// Nothing writes buffers 2 and 3.
    fn read_buffer(&mut self) {
        self.declare("BUFFER[2]");
        self.declare("BUFFER[3]");
        let slot =
            if self.dice.chance(30) { self.uniform_address(1) + "+2" } else { self.dice.range(2..=3).to_string() };
        let (result, mask) = (self.temporary(Class::Integer), mask(&mut self.dice));
        if self.dice.chance(15) {
            return code!(self, "RESQ {result}.x, BUFFER[{slot}]");
        }
        let (bits, most) = (self.plain(Class::Integer), self.number(0xfc));
        code!(self, "AND {SCRATCH}.x, {bits}, {most}", "LOAD {result}{mask}, BUFFER[{slot}], {SCRATCH}.xxxx");
    }

    fn own_memory(&mut self) {
        self.declare("BUFFER[1]");
        let offset = 4 * self.dice.below(5);
        let address = self.own_address(OWN_BYTES, offset);
        let (mask, value) = (mask(&mut self.dice), self.plain(Class::Integer));
        let qualifier = self.dice.pick(&["", "", "", ", COHERENT", ", VOLATILE", ", RESTRICT"]);
        let result = self.loaded_register();
        match self.dice.below(8) {
            0 | 1 => code!(self, "LOAD {result}{mask}, BUFFER[1], {address}{qualifier}"),
            2 | 3 => code!(self, "STORE BUFFER[1]{mask}, {address}, {value}{qualifier}"),
            4 => {
                let (value, result) = (self.plain(Class::Float), self.exhibit());
                code!(self, "ATOMFADD {result}.x, BUFFER[1], {address}, {value}");
            }
            _ => self.atomic("BUFFER[1]", &address, ""),
        }
    }

    /// What a helper lane gets from memory that others write is undefined.
    fn loaded_register(&mut self) -> String {
        if self.stage == Stage::Compute { self.temporary(Class::Integer) } else { self.exhibit() }
    }

    fn atomic(&mut self, resource: &str, address: &str, suffix: &str) {
        let (opcode, result) = (self.dice.pick(&ATOMICS), self.loaded_register());
        let mut values = self.plain(Class::Integer);
        if opcode == "ATOMCAS" {
            values = format!("{}, {values}", self.plain(Class::Integer));
        }
        code!(self, "{opcode} {result}.x, {resource}, {address}, {values}{suffix}");
    }

    /// Each lane puts a register in shared memory, and takes that of the workgroup's first.
    fn exchange(&mut self) {
        self.declare("MEMORY[0], SHARED");
        let (address, value) = (self.own_address(OWN_BYTES, 0), self.plain(Class::Integer));
        code!(self, "STORE MEMORY[0], {address}, {value}");
        if self.dice.chance(50) {
            self.atomic("MEMORY[0]", &address, "");
        }
        let scope = self.dice.pick(&[8, 15, 24, 31]);
        let (scope, first) = (self.number(scope), self.number(8 * OWN_BYTES));
        let result = self.temporary(Class::Integer);
        code!(self, "MEMBAR {scope}", "BARRIER", "AND {SCRATCH}.x, {address}, {first}");
        code!(self, "LOAD {result}, MEMORY[0], {SCRATCH}.xxxx", "BARRIER");
    }

    fn image(&mut self, may_write: bool) {
        let name = self.dice.pick(&[
            "BUFFER",
            "1D",
            "2D",
            "2D",
            "RECT",
            "3D",
            "CUBE",
            "1D_ARRAY",
            "2D_ARRAY",
            "CUBEARRAY",
            "2D_MSAA",
        ]);
        let format = self.dice.pick(&[
            "R32_UINT",
            "R32_SINT",
            "R32_FLOAT",
            "R32G32B32A32_FLOAT",
            "R32G32B32A32_UINT",
            "R32G32_SINT",
        ]);
        let suffix = format!(", {name}, PIPE_FORMAT_{format}");
        let image = format!("IMAGE[{}]", place_in(&mut self.images, &suffix));
        self.declare(format!("{image}{suffix}{}", if may_write { ", WR" } else { "" }));
        let (target, result) = (Target::named(name), self.exhibit());
        // Every image is 16 texels wide, and has a second row, layer and sample if it has any.
        let rest = self.integers([0, 1, 1, 1]);
        code!(self, "MOV {SECOND_SCRATCH}, {rest}", "MOV {SECOND_SCRATCH}.x, {LANE}.xxxx");
        match self.dice.below(8) {
            0 => {
                let sizes = &"xyz"[..if name == "CUBE" { 2 } else { target.coordinates().min(3) }];
                let samples = if target.is_multisampled { "w" } else { "" };
                code!(self, "RESQ {result}.{sizes}{samples}, {image}{suffix}");
            }
            1..4 if may_write => {
                let value = self.plain(if format.ends_with("FLOAT") { Class::Float } else { Class::Integer });
                code!(self, "STORE {image}, {SECOND_SCRATCH}, {value}{suffix}");
            }
            4 | 5 if may_write && matches!(format, "R32_UINT" | "R32_SINT") => {
                self.atomic(&image, SECOND_SCRATCH, &suffix)
            }
            _ => {
                let mask = mask(&mut self.dice);
                code!(self, "LOAD {result}{mask}, {image}, {SECOND_SCRATCH}{suffix}");
            }
        }
    }
}
