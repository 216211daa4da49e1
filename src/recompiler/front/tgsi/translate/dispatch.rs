//! What each opcode is, but for those of control flow.

use super::wide::Width::{Narrow, Wide};
use super::{Lanes, Translator, X, XY, XYZ, XYZW};
use crate::front::assembly::Outcome;
use crate::front::tgsi::syntax::Opcode;
use crate::ir::{Op, Stage, Type};

const F32: Type = Type::F32;
const F64: Type = Type::F64;
const I32: Type = Type::I32;
const I64: Type = Type::I64;

fn only_stage(opcode: Opcode) -> Option<Stage> {
    use Opcode::*;
    match opcode {
        Ddx | Ddy | DdxFine | DdyFine | Kill | KillIf | Demote | ReadHelper | Fbfetch | Lodq => Some(Stage::Fragment),
        InterpCentroid | InterpSample | InterpOffset => Some(Stage::Fragment),
        Emit | Endprim => Some(Stage::Geometry),
        _ => None,
    }
}

/// Those that saturate a double, and not each half of it.
fn gives_double(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        F2d | I2d | U2d | U642d | I642d | Dabs | Dneg | Drcp | Dsqrt | Drsq | Dfrac | Dtrunc | Dceil | Dflr
    ) || matches!(opcode, Dround | Dssg | Dfracexp | Dadd | Dmul | Ddiv | Dmin | Dmax | Dldexp | Dmad | Dfma)
}

impl Translator<'_> {
    pub fn instruction(&mut self) -> Outcome {
        let opcode = self.inst.opcode;
        if let Some(stage) = only_stage(opcode).filter(|&stage| stage != self.stage) {
            return Err(self.misuse(&format!("is only for the {stage} stage")));
        }
        match opcode {
            Opcode::Nop => Ok(()),
            Opcode::Kill => self.kill(),
            Opcode::KillIf => self.kill_if(),
            Opcode::Demote => self.demote(),
            Opcode::Emit => self.stream_operation(Op::EmitVertex),
            Opcode::Endprim => self.stream_operation(Op::EndPrimitive),
            Opcode::Barrier => self.barrier(),
            Opcode::Membar => self.memory_barrier(),
            Opcode::Store => self.store_to_resource(),
            _ => {
                let mut cells = self.result()?;
                if self.inst.saturate && !gives_double(opcode) {
                    let value = self.gather(cells, self.mask, F32);
                    let value = self.saturated(value);
                    cells = self.spread(value, self.mask);
                }
                self.write(&self.shader.destinations(self.inst)[0], cells)
            }
        }
    }

    fn result(&mut self) -> Outcome<Lanes> {
        use Opcode::*;
        match self.inst.opcode {
            Mov => self.source_cells(0, self.mask, F32),
            Uarl => self.source_cells(0, self.mask, I32),
            Abs => self.plain(F32, Op::FAbs),
            Add => self.plain(F32, Op::FAdd),
            Sub => self.plain(F32, Op::FSub),
            Div => self.plain(F32, Op::FDiv),
            Min => self.plain(F32, Op::NMin),
            Max => self.plain(F32, Op::NMax),
            Fma => self.plain(F32, Op::Fma),
            Frc => self.plain(F32, Op::Fract),
            Flr => self.plain(F32, Op::Floor),
            Ceil => self.plain(F32, Op::Ceil),
            Trunc => self.plain(F32, Op::Trunc),
            Round => self.plain(F32, Op::RoundEven),
            Ddx => self.plain(F32, Op::DerivX),
            Ddy => self.plain(F32, Op::DerivY),
            DdxFine => self.plain(F32, Op::DerivXFine),
            DdyFine => self.plain(F32, Op::DerivYFine),
            Mul => self.lanewise(F32, |t, x| t.product(x[0], x[1])),
            Mad => self.lanewise(F32, Self::multiply_add),
            Lrp => self.lanewise(F32, Self::blend),
            Ssg => self.lanewise(F32, Self::float_sign),
            Ldexp => self.load_exponent(),
            Rcp => self.replicated(Self::reciprocal),
            Rsq => self.replicated(|t, x| t.op(Op::InverseSqrt, x)),
            Sqrt => self.replicated(|t, x| t.op(Op::Sqrt, x)),
            Ex2 => self.replicated(|t, x| t.op(Op::Exp2, x)),
            Lg2 => self.replicated(|t, x| t.op(Op::Log2, x)),
            Sin => self.replicated(|t, x| t.op(Op::Sin, x)),
            Cos => self.replicated(|t, x| t.op(Op::Cos, x)),
            Pow => self.replicated(|t, x| t.power(x[0], x[1])),
            Dp2 => self.dot_product(XY),
            Dp3 | Dph => self.dot_product(XYZ),
            Dp4 => self.dot_product(XYZW),
            Lit => self.lighting(),
            Exp => self.exponential_parts(),
            Log => self.logarithm_parts(),
            Scs => self.cosine_and_sine(),
            Dst => self.distance_vector(),
            Xpd => self.cross_product(),

            Slt => self.set_on(Op::FOrdLt),
            Sge => self.set_on(Op::FOrdGe),
            Seq => self.set_on(Op::FOrdEq),
            Sgt => self.set_on(Op::FOrdGt),
            Sle => self.set_on(Op::FOrdLe),
            Sne => self.set_on(Op::FUnordNe),
            Fslt => self.compare(F32, Op::FOrdLt, self.ones),
            Fsge => self.compare(F32, Op::FOrdGe, self.ones),
            Fseq => self.compare(F32, Op::FOrdEq, self.ones),
            Fsne => self.compare(F32, Op::FUnordNe, self.ones),
            Islt => self.compare(I32, Op::SLt, self.ones),
            Isge => self.compare(I32, Op::SGe, self.ones),
            Uslt => self.compare(I32, Op::ULt, self.ones),
            Usge => self.compare(I32, Op::UGe, self.ones),
            Useq => self.compare(I32, Op::IEq, self.ones),
            Usne => self.compare(I32, Op::INe, self.ones),
            Cmp => self.choose(F32),
            Ucmp => self.choose(I32),

            Arl => self.lanewise(F32, |t, x| t.rounded_to_integer(Op::Floor, x)),
            Arr => self.lanewise(F32, |t, x| t.rounded_to_integer(Op::RoundEven, x)),
            F2i => self.convert(F32, Op::FToS, I32),
            F2u => self.convert(F32, Op::FToU, I32),
            I2f => self.convert(I32, Op::SToF, F32),
            U2f => self.convert(I32, Op::UToF, F32),
            Pk2h => self.pack(Op::PackHalf, XY),
            Pk2us => self.pack(Op::PackUnorm2, XY),
            Pk4b => self.pack(Op::PackSnorm4, XYZW),
            Pk4ub => self.pack(Op::PackUnorm4, XYZW),
            Up2h => self.unpack(Op::UnpackHalf),
            Up2us => self.unpack(Op::UnpackUnorm2),
            Up4b => self.unpack(Op::UnpackSnorm4),
            Up4ub => self.unpack(Op::UnpackUnorm4),

            Not => self.bitwise(Op::Not, Op::LNot),
            And => self.bitwise(Op::And, Op::LAnd),
            Or => self.bitwise(Op::Or, Op::LOr),
            Xor => self.bitwise(Op::Xor, Op::LNe),
            Ineg => self.plain(I32, Op::INeg),
            Iabs => self.plain(I32, Op::IAbs),
            Issg => self.plain(I32, Op::ISign),
            Brev => self.plain(I32, Op::BitReverse),
            Popc => self.plain(I32, Op::BitCount),
            Lsb => self.plain(I32, Op::FindLsb),
            Imsb => self.plain(I32, Op::FindSMsb),
            Umsb => self.plain(I32, Op::FindUMsb),
            Uadd => self.plain(I32, Op::IAdd),
            Umul => self.plain(I32, Op::IMul),
            ImulHi => self.plain(I32, Op::SMulHigh),
            UmulHi => self.plain(I32, Op::UMulHigh),
            Imin => self.plain(I32, Op::SMin),
            Imax => self.plain(I32, Op::SMax),
            Umin => self.plain(I32, Op::UMin),
            Umax => self.plain(I32, Op::UMax),
            Udiv => self.plain(I32, Op::UDiv),
            Idiv => self.lanewise(I32, |t, x| t.divide(Op::SDiv, x, 0)),
            Mod => self.lanewise(I32, |t, x| t.divide(Op::SRem, x, u64::MAX)),
            Umod => self.lanewise(I32, |t, x| t.divide(Op::URem, x, u64::MAX)),
            Shl => self.lanewise(I32, |t, x| t.shift(Op::Shl, x)),
            Ishr => self.lanewise(I32, |t, x| t.shift(Op::SShr, x)),
            Ushr => self.lanewise(I32, |t, x| t.shift(Op::UShr, x)),
            Umad => self.lanewise(I32, Self::multiply_add),
            Ibfe => self.bit_field(Op::SBitExtract),
            Ubfe => self.bit_field(Op::UBitExtract),
            Bfi => self.bit_field(Op::BitInsert),

            Dabs => self.plain_pairs(F64, Op::FAbs),
            Dneg => self.plain_pairs(F64, Op::FNeg),
            Dsqrt => self.plain_pairs(F64, Op::Sqrt),
            Drsq => self.plain_pairs(F64, Op::InverseSqrt),
            Dfrac => self.plain_pairs(F64, Op::Fract),
            Dtrunc => self.plain_pairs(F64, Op::Trunc),
            Dceil => self.plain_pairs(F64, Op::Ceil),
            Dflr => self.plain_pairs(F64, Op::Floor),
            Dround => self.plain_pairs(F64, Op::RoundEven),
            Dadd => self.plain_pairs(F64, Op::FAdd),
            Dmul => self.plain_pairs(F64, Op::FMul),
            Ddiv => self.plain_pairs(F64, Op::FDiv),
            Dmin => self.plain_pairs(F64, Op::NMin),
            Dmax => self.plain_pairs(F64, Op::NMax),
            Dfma => self.plain_pairs(F64, Op::Fma),
            Dslt => self.plain_pairs(F64, Op::FOrdLt),
            Dsge => self.plain_pairs(F64, Op::FOrdGe),
            Dseq => self.plain_pairs(F64, Op::FOrdEq),
            Dsne => self.plain_pairs(F64, Op::FUnordNe),
            Drcp => self.pairwise(&[Wide(F64)], Self::reciprocal),
            Dssg => self.pairwise(&[Wide(F64)], Self::float_sign),
            Dmad => self.pairwise(&[Wide(F64); 3], Self::multiply_add),
            Dldexp => self.pairwise(&[Wide(F64), Narrow(I32, 2)], |t, x| t.op(Op::Ldexp, x)),
            Dfracexp => self.fraction_and_exponent(),
            F2d => self.convert_to_pairs(Narrow(F32, 1), Op::FConvert, F64),
            I2d => self.convert_to_pairs(Narrow(I32, 1), Op::SToF, F64),
            U2d => self.convert_to_pairs(Narrow(I32, 1), Op::UToF, F64),
            D2f => self.convert_from_pairs(F64, Op::FConvert, F32),
            D2i => self.convert_from_pairs(F64, Op::FToS, I32),
            D2u => self.convert_from_pairs(F64, Op::FToU, I32),

            F2u64 => self.convert_to_pairs(Narrow(F32, 1), Op::FToU, I64),
            F2i64 => self.convert_to_pairs(Narrow(F32, 1), Op::FToS, I64),
            U2i64 => self.convert_to_pairs(Narrow(I32, 1), Op::ZeroExtend, I64),
            I2i64 => self.convert_to_pairs(Narrow(I32, 1), Op::SignExtend, I64),
            D2u64 => self.convert_to_pairs(Wide(F64), Op::FToU, I64),
            D2i64 => self.convert_to_pairs(Wide(F64), Op::FToS, I64),
            U642d => self.convert_to_pairs(Wide(I64), Op::UToF, F64),
            I642d => self.convert_to_pairs(Wide(I64), Op::SToF, F64),
            U642f => self.convert_from_pairs(I64, Op::UToF, F32),
            I642f => self.convert_from_pairs(I64, Op::SToF, F32),
            I64abs => self.plain_pairs(I64, Op::IAbs),
            I64ssg => self.plain_pairs(I64, Op::ISign),
            I64neg => self.plain_pairs(I64, Op::INeg),
            U64seq => self.plain_pairs(I64, Op::IEq),
            U64sne => self.plain_pairs(I64, Op::INe),
            I64slt => self.plain_pairs(I64, Op::SLt),
            U64slt => self.plain_pairs(I64, Op::ULt),
            I64sge => self.plain_pairs(I64, Op::SGe),
            U64sge => self.plain_pairs(I64, Op::UGe),
            I64min => self.plain_pairs(I64, Op::SMin),
            U64min => self.plain_pairs(I64, Op::UMin),
            I64max => self.plain_pairs(I64, Op::SMax),
            U64max => self.plain_pairs(I64, Op::UMax),
            U64add => self.plain_pairs(I64, Op::IAdd),
            U64mul => self.plain_pairs(I64, Op::IMul),
            U64div => self.plain_pairs(I64, Op::UDiv),
            I64div => self.pairwise(&[Wide(I64); 2], |t, x| t.divide(Op::SDiv, x, 0)),
            I64mod => self.pairwise(&[Wide(I64); 2], |t, x| t.divide(Op::SRem, x, u64::MAX)),
            U64mod => self.pairwise(&[Wide(I64); 2], |t, x| t.divide(Op::URem, x, u64::MAX)),
            U64shl => self.pairwise(&[Wide(I64), Narrow(I32, 1)], |t, x| t.shift(Op::Shl, x)),
            I64shr => self.pairwise(&[Wide(I64), Narrow(I32, 1)], |t, x| t.shift(Op::SShr, x)),
            U64shr => self.pairwise(&[Wide(I64), Narrow(I32, 1)], |t, x| t.shift(Op::UShr, x)),

            InterpCentroid | InterpSample | InterpOffset => self.interpolate(),
            ReadHelper => Ok(self.read_helper()),
            Clock => Ok(self.clock()),
            Fbfetch => self.fetch_framebuffer(),
            VoteAny => self.vote(Op::VoteAny),
            VoteAll => self.vote(Op::VoteAll),
            VoteEq => self.vote(Op::VoteEqual),
            Ballot => self.ballot(),
            ReadFirst => self.plain(I32, Op::BroadcastFirst),
            ReadInvoc => {
                let args = [self.source(0, self.mask, I32)?, self.source(1, X, I32)?];
                let value = self.op(Op::Shuffle, &args);
                Ok(self.spread(value, self.mask))
            }

            Tex | TexLz | Tex2 | Txp | Txb | Txb2 | Txl | Txl2 | Txd | Tg4 | Txf | TxfLz | Txq | Txqs | Lodq => {
                self.texture()
            }
            Load => self.load_from_resource(),
            Resq => self.query_resource(),
            Atomuadd | Atomfadd | Atomxchg | Atomand | Atomor | Atomxor | Atomumin | Atomumax | Atomimin | Atomimax
            | AtomincWrap | AtomdecWrap | Atomcas => self.atomic(),

            Nop | End | Ret | Cal | Bgnsub | Endsub | If | Uif | Else | Endif | Bgnloop | Endloop | Brk | Cont
            | Switch | Case | Default | Endswitch | Kill | KillIf | Demote | Barrier | Membar | Emit | Endprim
            | Store => unreachable!("these have no result"),
        }
    }
}
