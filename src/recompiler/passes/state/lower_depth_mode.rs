//! `convert_depth_mode`: from OpenGL's depth range of -w to w, to Vulkan's of 0 to w.

use super::Specialised;
use crate::ir::{BuiltIn, Flags, Op, Type};
use crate::passes::outputs::before_each_exit;
use crate::target::RuntimeInfo;

const Z: u32 = 2;
const W: u32 = 3;

/// The program never sees the converted z: it ends here, or is a geometry shader that stores z anew for each vertex.
pub fn lower_depth_mode(s: &mut Specialised, runtime: &RuntimeInfo) -> bool {
    let applies = runtime.convert_depth_mode && s.program.stage.feeds_rasterizer();
    let position = applies.then(|| s.program.variables.find_output(BuiltIn::Position)).flatten();
    let Some(position) = position.filter(|&var| s.usage.var(var).scalars_written.has(Z)) else {
        return false;
    };
    s.edit(|program| {
        before_each_exit(program, |b| {
            b.flags |= Flags::PRECISE;
            let terms = [b.load_at(Type::F32, position, Z), b.load_at(Type::F32, position, W)];
            let factors = [b.op(Op::FAdd, &terms), b.float(Type::F32, 0.5)];
            let z = b.op(Op::FMul, &factors);
            b.store_at(position, Z, z);
        });
    });
    true
}
