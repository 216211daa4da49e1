//! Which function translates each mnemonic.

use super::{Outcome, Translator};
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::{Mnemonic, Name};
use crate::ir::{Op, Type};

/// Lists the refused mnemonics once, for the match below and for [`is_translated`].
macro_rules! refused {
    () => {
        B2r | Bpt
            | Fchk
            | Getcrsptr
            | Getlmembase
            | Ide
            | Imadsp
            | Pexit
            | R2b
            | Rtt
            | Setcrsptr
            | Setlmembase
            | Stp
            | Txa
            | Vabsdiff4
    };
}

/// Whether the front end translates the mnemonic. It may still refuse some of its modifiers.
pub fn is_translated(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    !matches!(mnemonic, refused!())
}

impl Translator<'_> {
    /// Whether a guard must keep the instruction from running, and not only from writing its registers.
    pub fn needs_branch(&self) -> bool {
        use Mnemonic::*;
        match self.inst.mnemonic() {
            Stl | Lds | Sts | Ldg | Stg | Ld | St | Atom | Atoms | Red | Membar | Bar => true,
            Ast | Out | Suld | Sust | Sured | Suatom | Vote | Shfl => true,
            Ald => self.is(Name::Output),
            _ => false,
        }
    }

    pub fn instruction(&mut self) -> Outcome {
        use Mnemonic::*;
        match self.inst.mnemonic() {
            Fadd | Fadd32i => self.fadd(Type::F32),
            Fmul | Fmul32i => self.fmul(Type::F32),
            Ffma | Ffma32i => self.ffma(Type::F32),
            Fmnmx => self.fmnmx(Type::F32),
            Dadd => self.fadd(Type::F64),
            Dmul => self.fmul(Type::F64),
            Dfma => self.ffma(Type::F64),
            Dmnmx => self.fmnmx(Type::F64),
            Mufu => self.mufu(),
            Rro => self.rro(),
            Hadd2 | Hadd2Imm => self.hadd2(),
            Hmul2 | Hmul2Imm => self.hmul2(),
            Hfma2 | Hfma2Imm => self.hfma2(),
            Hset2 => self.hset2(),
            Hsetp2 => self.hsetp2(),
            F2f => self.f2f(),
            F2i => self.f2i(),
            I2f => self.i2f()?,
            I2i => self.i2i()?,

            Iadd | Iadd32i | Iscadd | Iscadd32i | Lea => self.shifted_add(),
            Iadd3 => self.iadd3(),
            Imul | Imul32i => self.imul(),
            Imad | Imad32i => self.imad(),
            Xmad => self.xmad(),
            Imnmx => self.imnmx(),
            Lop | Lop32i => self.lop(),
            Lop3 => self.lop3(),
            Shl => self.plain_shift(Op::Shl),
            Shr => self.plain_shift(Op::UShr),
            Shf => self.shf()?,
            Bfe => self.bfe(),
            Bfi => self.bfi(),
            Flo => self.flo(),
            Popc => self.popc(),
            Prmt => self.prmt(),
            Vadd | Vabsdiff | Vmnmx | Vset => self.video(),
            Vshl | Vshr => self.video_shift(),
            Idp => self.idp(),
            Vmad => self.vmad(),
            Vsetp => self.vsetp(),

            Fset | Fsetp => self.set_truth(|this| this.float_comparison(Type::F32)),
            Dset | Dsetp => self.set_truth(|this| this.float_comparison(Type::F64)),
            Iset | Isetp => self.set_truth(Self::integer_comparison),
            Pset | Psetp => self.set_truth(Self::predicate_logic),
            Cset | Csetp => self.set_truth(Self::test_flags),
            Fcmp => self.fcmp(),
            Icmp => self.icmp(),
            Sel => self.sel(),
            P2r => self.p2r(),
            R2p => self.r2p(),
            Mov | Mov32i => self.mov(),

            Ldc => self.ldc(),
            Ldl | Stl => self.local_access()?,
            Lds | Sts | Atoms => self.shared_access()?,
            Ldg | Stg | Ld | St | Atom | Red => self.global_access()?,
            Membar => self.membar(),
            Bar => self.bar(),
            Ald => self.ald()?,
            Ast => self.ast()?,
            Al2p => self.al2p(),
            Isberd => self.isberd(),
            Out => self.out()?,
            Ipa => self.ipa()?,
            Pixld => self.pixld()?,
            Kil => self.kil()?,
            Tex | Tld | Tld4 => self.tex()?,
            Texs | Tlds | Tld4s => self.texs()?,
            Txd => self.txd()?,
            Tmml => self.tmml()?,
            Txq => self.txq()?,
            Suld | Sust | Sured | Suatom => self.surface_access()?,

            S2r | Cs2r => self.s2r(),
            Lepc => self.lepc(),
            Vote => self.vote(),
            Shfl => self.shfl(),
            Fswzadd => self.fswzadd(),
            // SAM wakes the whole of each quad until RAM. The host has whole quads where derivatives are defined.
            Sam | Ram => {}
            Cal | Jcal => self.call(),
            // The host keeps instructions in order, and the survey has made memory coherent for a cache's sake.
            Nop | Depbar | Cctl | Cctll | Cctlt => {}
            // The graph stands for these.
            Ssy | Pbk | Pcnt | Pret | Plongjmp | Sync | Brk | Cont | Ret | Longjmp => {}
            Bra | Jmp | Brx | Jmx | Exit => {}
            refused!() => return Err(ErrorKind::Unsupported("this instruction")),
        }
        Ok(())
    }
}
