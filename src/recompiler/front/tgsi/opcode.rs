//! TGSI's opcodes, and how many operands each takes.

use crate::front::assembly::names;

macro_rules! opcodes {
    ($($destinations:literal, $sources:literal: $($variant:ident = $name:literal),*;)*) => {
        names! { Opcode { $($($variant = $name,)*)* } }

        impl Opcode {
            /// How many destinations it takes, and how many sources. A sampler or a resource counts as one.
            pub const fn operands(self) -> (usize, usize) {
                match self {
                    $($(Self::$variant)|* => ($destinations, $sources),)*
                }
            }
        }
    };
}

opcodes! {
    // Floats.
    1, 1: Mov = "MOV", Abs = "ABS", Lit = "LIT", Rcp = "RCP", Rsq = "RSQ", Sqrt = "SQRT", Exp = "EXP", Log = "LOG",
        Ex2 = "EX2", Lg2 = "LG2", Sin = "SIN", Cos = "COS", Scs = "SCS", Frc = "FRC", Flr = "FLR", Ceil = "CEIL",
        Trunc = "TRUNC", Round = "ROUND", Ssg = "SSG", Ddx = "DDX", Ddy = "DDY", DdxFine = "DDX_FINE",
        DdyFine = "DDY_FINE";
    1, 2: Add = "ADD", Sub = "SUB", Mul = "MUL", Div = "DIV", Min = "MIN", Max = "MAX", Pow = "POW", Ldexp = "LDEXP",
        Dp2 = "DP2", Dp3 = "DP3", Dp4 = "DP4", Dph = "DPH", Dst = "DST", Xpd = "XPD", Slt = "SLT", Sge = "SGE",
        Seq = "SEQ", Sgt = "SGT", Sle = "SLE", Sne = "SNE", Fseq = "FSEQ", Fsge = "FSGE", Fslt = "FSLT", Fsne = "FSNE";
    1, 3: Mad = "MAD", Fma = "FMA", Lrp = "LRP", Cmp = "CMP";
    // Conversions and packing.
    1, 1: Arl = "ARL", Arr = "ARR", Uarl = "UARL", F2i = "F2I", F2u = "F2U", I2f = "I2F", U2f = "U2F", Pk2h = "PK2H",
        Pk2us = "PK2US", Pk4b = "PK4B", Pk4ub = "PK4UB", Up2h = "UP2H", Up2us = "UP2US", Up4b = "UP4B", Up4ub = "UP4UB";
    // Integers.
    1, 1: Not = "NOT", Ineg = "INEG", Iabs = "IABS", Issg = "ISSG", Brev = "BREV", Popc = "POPC", Lsb = "LSB",
        Imsb = "IMSB", Umsb = "UMSB";
    1, 2: And = "AND", Or = "OR", Xor = "XOR", Shl = "SHL", Ishr = "ISHR", Ushr = "USHR", Uadd = "UADD", Umul = "UMUL",
        ImulHi = "IMUL_HI", UmulHi = "UMUL_HI", Idiv = "IDIV", Udiv = "UDIV", Mod = "MOD", Umod = "UMOD", Imin = "IMIN",
        Imax = "IMAX", Umin = "UMIN", Umax = "UMAX", Islt = "ISLT", Isge = "ISGE", Uslt = "USLT", Usge = "USGE",
        Useq = "USEQ", Usne = "USNE";
    1, 3: Umad = "UMAD", Ucmp = "UCMP", Ibfe = "IBFE", Ubfe = "UBFE";
    1, 4: Bfi = "BFI";
    // Doubles.
    1, 1: F2d = "F2D", D2f = "D2F", I2d = "I2D", D2i = "D2I", U2d = "U2D", D2u = "D2U", Dabs = "DABS", Dneg = "DNEG",
        Drcp = "DRCP", Dsqrt = "DSQRT", Drsq = "DRSQ", Dfrac = "DFRAC", Dtrunc = "DTRUNC", Dceil = "DCEIL",
        Dflr = "DFLR", Dround = "DROUND", Dssg = "DSSG";
    2, 1: Dfracexp = "DFRACEXP";
    1, 2: Dadd = "DADD", Dmul = "DMUL", Ddiv = "DDIV", Dmin = "DMIN", Dmax = "DMAX", Dslt = "DSLT", Dsge = "DSGE",
        Dseq = "DSEQ", Dsne = "DSNE", Dldexp = "DLDEXP";
    1, 3: Dmad = "DMAD", Dfma = "DFMA";
    // 64-bit integers.
    1, 1: F2u64 = "F2U64", F2i64 = "F2I64", U2i64 = "U2I64", I2i64 = "I2I64", D2u64 = "D2U64", D2i64 = "D2I64",
        U642f = "U642F", I642f = "I642F", U642d = "U642D", I642d = "I642D", I64abs = "I64ABS", I64ssg = "I64SSG",
        I64neg = "I64NEG";
    1, 2: U64seq = "U64SEQ", U64sne = "U64SNE", I64slt = "I64SLT", U64slt = "U64SLT", I64sge = "I64SGE",
        U64sge = "U64SGE", I64min = "I64MIN", U64min = "U64MIN", I64max = "I64MAX", U64max = "U64MAX",
        U64add = "U64ADD", U64mul = "U64MUL", U64shl = "U64SHL", I64shr = "I64SHR", U64shr = "U64SHR",
        I64div = "I64DIV", U64div = "U64DIV", I64mod = "I64MOD", U64mod = "U64MOD";
    // Control.
    0, 0: Nop = "NOP", End = "END", Ret = "RET", Cal = "CAL", Bgnsub = "BGNSUB", Endsub = "ENDSUB", Else = "ELSE",
        Endif = "ENDIF", Bgnloop = "BGNLOOP", Endloop = "ENDLOOP", Brk = "BRK", Cont = "CONT", Default = "DEFAULT",
        Endswitch = "ENDSWITCH";
    0, 1: If = "IF", Uif = "UIF", Switch = "SWITCH", Case = "CASE";
    // Stages and subgroups.
    0, 0: Kill = "KILL", Demote = "DEMOTE", Barrier = "BARRIER";
    0, 1: KillIf = "KILL_IF", Emit = "EMIT", Endprim = "ENDPRIM", Membar = "MEMBAR";
    1, 0: ReadHelper = "READ_HELPER", Clock = "CLOCK";
    1, 1: Fbfetch = "FBFETCH", InterpCentroid = "INTERP_CENTROID", VoteAny = "VOTE_ANY", VoteAll = "VOTE_ALL",
        VoteEq = "VOTE_EQ", Ballot = "BALLOT", ReadFirst = "READ_FIRST";
    1, 2: InterpSample = "INTERP_SAMPLE", InterpOffset = "INTERP_OFFSET", ReadInvoc = "READ_INVOC";
    // Textures.
    1, 1: Txqs = "TXQS";
    1, 2: Tex = "TEX", TexLz = "TEX_LZ", Txp = "TXP", Txb = "TXB", Txl = "TXL", Txf = "TXF", TxfLz = "TXF_LZ",
        Txq = "TXQ", Lodq = "LODQ";
    1, 3: Tex2 = "TEX2", Txb2 = "TXB2", Txl2 = "TXL2", Tg4 = "TG4";
    1, 4: Txd = "TXD";
    // Memory.
    1, 1: Resq = "RESQ";
    1, 2: Load = "LOAD", Store = "STORE";
    1, 3: Atomuadd = "ATOMUADD", Atomfadd = "ATOMFADD", Atomxchg = "ATOMXCHG", Atomand = "ATOMAND", Atomor = "ATOMOR",
        Atomxor = "ATOMXOR", Atomumin = "ATOMUMIN", Atomumax = "ATOMUMAX", Atomimin = "ATOMIMIN", Atomimax = "ATOMIMAX",
        AtomincWrap = "ATOMINC_WRAP", AtomdecWrap = "ATOMDEC_WRAP";
    1, 4: Atomcas = "ATOMCAS";
}

impl Opcode {
    /// Whether a target follows its sources, and perhaps offsets.
    pub fn is_texture(self) -> bool {
        (Self::Txqs..=Self::Txd).contains(&self)
    }

    /// Whether qualifiers, a target and a format may follow its sources.
    pub fn is_memory(self) -> bool {
        (Self::Resq..=Self::Atomcas).contains(&self)
    }
}
