//! System registers.

use super::Translator;
use super::cells::HoldsCells;
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::flow::ORDERING_TICKET;
use crate::ir::{BuiltIn, Op, Stage, Value};
use std::ops::RangeInclusive;

const LANE_ID: u32 = 0x00;
/// Has the primitive's vertex count in its second byte.
const PRIMITIVE_TYPE: u32 = 0x10;
const INVOCATION_ID: u32 = 0x11;
const Y_DIRECTION: u32 = 0x12;
const THREAD_KILL: u32 = 0x13;
const AFFINITY: u32 = 0x1c;
/// Has the primitive's number within the warp in its first byte, and its vertex count in its third.
const INVOCATION_INFO: u32 = 0x1d;
const W_SCALE_FACTORS: RangeInclusive<u32> = 0x1e..=0x1f;
const PACKED_THREAD_ID: u32 = 0x20;
const THREAD_ID: RangeInclusive<u32> = 0x21..=0x23;
const GROUP_ID: RangeInclusive<u32> = 0x25..=0x27;
const THREAD_COUNT: u32 = 0x28;
const SHARED_SIZE: u32 = 0x32;
/// The lanes equal to, less than, not greater than, greater than and not less than this one.
pub const LANE_MASKS: RangeInclusive<u32> = 0x38..=0x3c;
const ZERO: u32 = 0xff;

impl Translator<'_> {
    /// Clocks, counters and what describes the machine read as zero.
    pub fn s2r(&mut self) {
        let (register, is_compute) = (self.get(Name::System), self.stage == Stage::Compute);
        let has = |builtin: BuiltIn| builtin.row().input_of.has(self.stage);
        let value = match register {
            LANE_ID => self.lane(),
            PRIMITIVE_TYPE | INVOCATION_INFO if has(BuiltIn::InputVertices) => {
                let count = self.builtin(BuiltIn::InputVertices, 0);
                self.shift_by(Op::Shl, count, if register == PRIMITIVE_TYPE { 8 } else { 16 })
            }
            INVOCATION_INFO if self.stage == Stage::Vertex => self.word(1 << 16),
            INVOCATION_ID if has(BuiltIn::InvocationId) => self.invocation_id(),
            Y_DIRECTION if !is_compute => self.builtin(BuiltIn::YDirection, 0),
            Y_DIRECTION => self.word(1f32.to_bits()),
            THREAD_KILL if self.stage == Stage::Fragment => {
                let is_helper = self.op(Op::IsHelper, &[]);
                self.select_words(is_helper, u32::MAX, 0)
            }
            INVOCATION_ID | INVOCATION_INFO | THREAD_KILL | AFFINITY | ZERO => self.word(0),
            // Only the routines that the host's interlock replaces use it.
            ORDERING_TICKET if !self.survey.interlock_calls.is_empty() => self.word(0),
            THREAD_COUNT if is_compute => self.word(self.header.modes.workgroup_size.iter().product()),
            SHARED_SIZE if is_compute => self.word(self.header.shared_bytes),
            _ if W_SCALE_FACTORS.contains(&register) => self.word(1f32.to_bits()),
            PACKED_THREAD_ID if is_compute => (0..).zip([0, 16, 26]).fold(self.word(0), |packed, (axis, start)| {
                let id = self.thread_id(axis);
                let placed = self.shift_by(Op::Shl, id, start);
                self.int(Op::Or, packed, placed)
            }),
            _ if is_compute && THREAD_ID.contains(&register) => self.thread_id(register - THREAD_ID.start()),
            _ if is_compute && GROUP_ID.contains(&register) => {
                self.builtin(BuiltIn::WorkgroupId, register - GROUP_ID.start())
            }
            _ if LANE_MASKS.contains(&register) => self.lane_mask(register - LANE_MASKS.start()),
            _ => {
                self.note_inexact();
                self.word(0)
            }
        };
        self.set_dest(value);
    }

    fn thread_id(&mut self, axis: u32) -> Value {
        let is_flat = self.header.modes.workgroup_size[axis as usize] == 1;
        if is_flat { self.word(0) } else { self.builtin(BuiltIn::LocalInvocationId, axis) }
    }

    /// One value for the whole program, so that differences of it fold.
    pub fn invocation_id(&mut self) -> Value {
        self.invocation_id.unwrap_or_else(|| {
            let outer = std::mem::replace(&mut self.block, crate::ir::Function::ENTRY);
            let value = self.builtin(BuiltIn::InvocationId, 0);
            self.block = outer;
            *self.invocation_id.insert(value)
        })
    }

    pub fn lepc(&mut self) {
        let address = self.constant_cell(self.inst.address);
        self.set_cells(&[address]);
    }
}
