//! The ways in which a handle gets into a register. Each use of each kind of image has handles of its own, so that
//! the evaluator can tell which variable a translation means.

use super::{Need, TEMPORARIES, Writer, code};
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::dice::Dice;
use std::collections::BTreeSet;

/// Handles take the words of bank 0 before the first table of buffers.
const HANDLES: u32 = 0xb0 / 4;
/// The most words that one instruction's handles take.
const MOST_WORDS: u32 = 5;
/// It has a word for each handle that must be masked, then one for each that must be shifted, and then samplers.
pub const PARTS_BANK: u32 = 9;
const SHIFTED: u32 = 0x100;
const SAMPLERS: u32 = 0x200;
/// In bank 1, past its jump tables.
pub const COMPILER_CONSTANTS: u32 = 0x800;
/// No instruction has an operand here.
const COUNTER: u32 = TEMPORARIES + 5;

/// The directive that lists an image, and its type.
pub type Listing = (&'static str, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Plain,
    Composed,
    Array,
    Chosen,
    Shuffled,
    /// The instruction runs twice, and the handle changes after it.
    Looped,
    Spilled,
    Untraceable,
}

impl Route {
    pub fn draw(dice: &mut Dice) -> Self {
        use Route::*;
        let weights = [
            (15, Plain),
            (22, Composed),
            (18, Array),
            (16, Chosen),
            (5, Shuffled),
            (8, Looped),
            (4, Spilled),
            (12, Untraceable),
        ];
        dice.weighted(&weights)
    }

    pub fn may_index_pool(self) -> bool {
        matches!(self, Self::Spilled | Self::Untraceable)
    }
}

/// Some programs are for a host that scales.
pub fn host_directives(dice: &mut Dice) -> BTreeSet<String> {
    dice.maybe(18, &["1", "2", "3", "1.5", "0.5"]).map(|scale| format!(".scale {scale}")).into_iter().collect()
}

fn word_of(handle: u32) -> String {
    format!("c[0x0][{:#x}]", 4 * handle)
}

impl Writer {
    pub(super) fn scales_resolution(&self) -> bool {
        self.directives.iter().any(|line| line.starts_with(".scale"))
    }

    pub(super) fn has_room_for_handles(&self) -> bool {
        self.next_handle + MOST_WORDS <= HANDLES
    }

    fn declare_handle(&mut self, handle: u32, (directive, ty): &Listing) {
        self.directives.insert(format!("{directive} {handle:#x} {}", ty.trim_end()));
        self.directives.insert(format!(".bank 0 {:#x} {:#x}", 4 * handle, (handle % 3) << 20 | handle));
    }

    /// The handle of an image of this type that is used in this way.
    pub(super) fn handle(&mut self, listing: &Listing, usage: &str) -> u32 {
        let (next, key) = (self.next_handle, format!("{listing:?} {usage}"));
        let handle = *self.handles.entry(key).or_insert(next);
        self.next_handle += u32::from(handle == next);
        self.declare_handle(handle, listing);
        handle
    }

    fn part(&mut self, offset: u32, word: u32) -> String {
        self.directives.insert(format!(".bank {PARTS_BANK} {offset:#x} {word:#x}"));
        format!("c[{PARTS_BANK:#x}][{offset:#x}]")
    }

    /// Puts a handle together from the texture's part and the sampler's.
    fn compose(&mut self, register: u32, listing: &Listing, usage: &str) {
        let way = self.dice.below(7);
        let handle = self.handle(listing, &format!("{usage} composed in way {way}"));
        let (texture, sampler) = (word_of(handle), self.part(SAMPLERS, 0x30_0000));
        match way {
            0 => {
                let [first, second] = self.dice.pick(&[[&*texture, &*sampler], [&*sampler, &*texture]]);
                code!(self, "MOV R31, {first}", "LOP.OR R{register}, R31, {second}");
            }
            1 | 2 => {
                let (texture, sampler) =
                    (self.part(4 * handle, 0xabc0_0000 | handle), self.part(SAMPLERS + 4, 0x50_0007));
                code!(self, "MOV R{register}, {texture}", "MOV R31, {sampler}");
                if way == 1 {
                    code!(self, "LOP32I.AND R{register}, R{register}, 0xfffff", "LOP32I.AND R31, R31, 0xfff00000");
                } else {
                    let (low, high) = (COMPILER_CONSTANTS, COMPILER_CONSTANTS + 4);
                    self.directives.insert(format!(".bank 1 {low:#x} 0xfffff 0xfff00000"));
                    code!(
                        self,
                        "LOP.AND R{register}, R{register}, c[0x1][{low:#x}]",
                        "LOP.AND R31, R31, c[0x1][{high:#x}]"
                    );
                }
                let join = self.dice.pick(&["LOP.OR", "LOP.OR", "LOP.XOR", "IADD"]);
                code!(self, "{join} R{register}, R{register}, R31");
            }
            3 | 4 => {
                let index = self.part(SAMPLERS + 8, 0x1004);
                code!(self, "MOV R31, {index}");
                if way == 3 {
                    code!(self, "SHL R31, R31, 20", "LOP.OR R{register}, R31, {texture}");
                } else {
                    code!(self, "MOV R{register}, {texture}", "BFI R{register}, R31, 0xc14, R{register}");
                }
            }
            5 => code!(self, "MOV R31, {texture}", "LOP32I.OR R{register}, R31, 0x10000000"),
            _ => {
                let packed = self.part(SHIFTED + 4 * handle, 0x7000_00ff | handle << 8);
                code!(self, "MOV R31, {packed}", "BFE.U32 R31, R31, 0x1408", "LOP.OR R{register}, R31, {sampler}");
            }
        }
    }

    /// Two handles, perhaps with a hole between them. The index is bounded by a mask, or by nothing that shows.
    fn index_array(&mut self, register: u32, listing: &Listing) {
        let (first, step, source) = (self.next_handle, self.dice.pick(&[1, 2, 3]), self.integer());
        self.next_handle += step + 1;
        [first, first + step].into_iter().for_each(|handle| self.declare_handle(handle, listing));
        let (mut base, distance, condition) = (4 * first, 4 * step, self.condition());
        match self.dice.below(6) {
            0 => code!(self, "SEL R31, RZ, {distance}, {condition}"),
            1 => {
                base += distance;
                code!(self, "SEL R31, RZ, -{distance}, {condition}");
            }
            _ => code!(self, "LOP.AND R31, R{source}, 1", "IMUL.U.U R31, R31, {distance}"),
        }
        code!(self, "LDC R{register}, c[0x0][R31+{base:#x}]");
        if self.dice.chance(30) {
            let sampler = self.part(SAMPLERS, 0x30_0000);
            code!(self, "LOP.OR R{register}, R{register}, {sampler}");
        }
    }

    fn choose(&mut self, register: u32, listing: &Listing, usage: &str) {
        let [first, second] =
            ["first", "second"].map(|which| word_of(self.handle(listing, &format!("{usage} {which}"))));
        let condition = self.condition();
        match self.dice.below(3) {
            0 => code!(self, "MOV R31, {first}", "SEL R{register}, R31, {second}, {condition}"),
            1 => code!(self, "MOV R{register}, {first}", "@{condition} MOV R{register}, {second}"),
            _ => {
                let (other, end) = (self.label("else"), self.label("end"));
                let second = if self.dice.chance(40) { &first } else { &second };
                code!(self, "SSY {end}", "@{condition} BRA {other}", "MOV R{register}, {first}", "SYNC");
                code!(self, "{other}:", "MOV R{register}, {second}", "SYNC", "{end}:");
            }
        }
    }

    /// Loads a handle, and has `use_it` write the instruction that takes it.
    pub(super) fn with_handle(
        &mut self,
        register: u32,
        route: Route,
        (listing, usage): (&Listing, &str),
        use_it: impl FnOnce(&mut Self),
    ) {
        if route.may_index_pool() {
            self.directives.insert(format!(".pools {HANDLES} 2"));
        }
        let has_quads = self.is_uniform() && matches!(self.stage, Stage::Fragment | Stage::Compute);
        match route {
            Route::Composed => self.compose(register, listing, usage),
            Route::Array => self.index_array(register, listing),
            Route::Chosen => self.choose(register, listing, usage),
            Route::Shuffled if has_quads => {
                self.compose(register, listing, usage);
                code!(self, "SHFL.IDX PT, R{register}, R{register}, 0x0, 0x1c03");
            }
            Route::Looped => {
                let [first, second] =
                    ["before", "after"].map(|it| word_of(self.handle(listing, &format!("{usage} {it}"))));
                let again = self.label("loop");
                code!(self, "MOV R{register}, {first}", "MOV32I R{COUNTER}, 2", "{again}:");
                use_it(self);
                code!(self, "MOV R{register}, {second}", "IADD R{COUNTER}, R{COUNTER}, -1");
                return code!(self, "ISETP.GT P5, R{COUNTER}, RZ", "@P5 BRA {again}");
            }
            Route::Spilled => {
                let handle = word_of(self.handle(listing, &format!("{usage} spilled")));
                self.needs.insert(Need::Local);
                code!(self, "MOV R31, {handle}", "STL [0x2c], R31", "LDL R{register}, [0x2c]");
            }
            Route::Untraceable => {
                self.choose(register, listing, &format!("{usage} pooled"));
                code!(self, "IADD R{register}, R{register}, R26", "IADD R{register}, R{register}, -R26");
            }
            Route::Plain | Route::Shuffled => {
                let handle = word_of(self.handle(listing, usage));
                code!(self, "MOV R{register}, {handle}");
            }
        }
        use_it(self);
    }
}
