//! The table's rows for memory, attributes, textures, warps and control flow.

use super::Mnemonic::*;
use super::Name::{
    self, Bank, Bytes, Cache, Clamp, Component, Data, Depth, Dest2, Dimension, Half, Handle, Hint, Hint2, Indexed,
    Level, Mask, Mode, Multisample, Offset, Offsets, Op, Output, Patch, PredC, PredDest, Raw, Saturate, Size, System,
    Target, Type, Uniform, Wide,
};
use super::row::*;
use super::{Field, Kind};

const DATA: Field = register(Data, 0);
const OFFSET: Field = signed(Offset, 20, 24);
const SIZES: &[&str] = &["U8", "S8", "U16", "S16", "", "64", "128"];
const LOAD_SIZES: &[&str] = &["U8", "S8", "U16", "S16", "", "64", "128", "U128"];
const SIZE: Field = choice(Size, 48, 3, SIZES);
const LOAD_CACHE: &[&str] = &["", "CG", "CI", "CV"];
const STORE_CACHE: &[&str] = &["", "CG", "CS", "WT"];
const ATOMICS: &[&str] = &["ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR", "EXCH"];
const ATOMIC_TYPES: &[&str] = &["", "S32", "U64", "F32", "F16X2", "S64"];
const SURFACE_TYPES: &[&str] = &["", "S32", "U64", "F32", "F16X2", "S64", "SD32", "SD64"];
const CAS: Field = marker(Mode, "CAS");
const ATTRIBUTE_SIZE: Field = choice(Size, 47, 2, &["", "64", "96", "128"]);

const HANDLE: Field = unsigned(Handle, 36, 13);
const NO_DEPENDENCY: Field = flag(Hint, 49, "NODEP");
const NO_DIVERGENCE: Field = flag(Hint2, 35, "NDV");
const DIMENSIONS: &[&str] = &["1D", "ARRAY_1D", "2D", "ARRAY_2D", "3D", "?", "CUBE", "ARRAY_CUBE"];
const LOOKUP: &[Field] = &[choice(Dimension, 28, 3, DIMENSIONS), NO_DEPENDENCY, DEST, A, B, unsigned(Mask, 31, 4)];
/// The predicate says whether the texels were resident.
const SPARSE: Field = predicate(PredDest, 51);
const SHORT_LOOKUP: &[Field] = &[NO_DEPENDENCY, DEST, register(Dest2, 28), A, B, HANDLE];
const LEVELS: &[&str] = &["", "LZ", "LB", "LL", "?", "?", "LBA", "LLA"];
const GATHER_OFFSETS: &[&str] = &["", "AOFFI", "PTP"];
const COMPONENTS: &[&str] = &["R", "G", "B", "A"];
const SAMPLE_MODES: &[&str] = &[
    "1D_LZ",
    "2D",
    "2D_LZ",
    "2D_LL",
    "2D_DC",
    "2D_LL_DC",
    "2D_LZ_DC",
    "ARRAY_2D",
    "ARRAY_2D_LZ",
    "ARRAY_2D_LZ_DC",
    "3D",
    "3D_LZ",
    "CUBE",
    "CUBE_LL",
];
const FETCH_MODES: &[&str] = &[
    "1D_LZ",
    "1D_LL",
    "2D_LZ",
    "?",
    "2D_LZ_AOFFI",
    "2D_LL",
    "2D_LZ_MS",
    "3D_LZ",
    "ARRAY_2D_LZ",
    "?",
    "?",
    "?",
    "2D_LL_AOFFI",
];
const QUERIES: &[&str] = &[
    "?",
    "DIMENSION",
    "TEXTURE_TYPE",
    "?",
    "?",
    "SAMPLE_POSITION",
    "?",
    "?",
    "?",
    "?",
    "?",
    "?",
    "?",
    "?",
    "?",
    "?",
    "FILTER",
    "?",
    "LOD",
    "?",
    "WRAP",
    "?",
    "BORDER_COLOR",
];
const SURFACE: &[Field] = &[
    choice(Dimension, 33, 3, &["1D", "BUFFER", "ARRAY_1D", "2D", "ARRAY_2D", "3D"]),
    choice(Clamp, 49, 2, &["IGN", "", "TRAP"]),
    A,
];
const RAW: Field = marker(Raw, "D");
const RAW_SIZE: Field = choice(Size, 20, 3, SIZES);
const CHANNELS: Field = unsigned(Mask, 20, 4);

const TEST: Field = code_test(0);
const RELATIVE: &[Field] = &[Field::new(Target, Kind::Relative, 20, 24)];
const ABSOLUTE: &[Field] = &[unsigned(Target, 20, 32)];
const BANKED: &[Field] = &[unsigned(Bank, 36, 5), signed(Offset, 20, 16)];
const LIMIT: Field = flag(Hint, 6, "LMT");
const INCREMENT: Field = choice(Hint, 6, 1, &["NOINC", ""]);

/// The target is in the instruction, or in a constant bank.
const fn jump(opcode: u16, target: &'static [Field]) -> [Variant; 2] {
    [op(opcode, 12, target).when(5, 0), op(opcode, 12, BANKED).when(5, 1)]
}

/// Formatted or raw, with the handle in the instruction or in C.
const fn surface(opcode: u16) -> [Variant; 4] {
    const BYTES: Field = bit(Bytes, 23);
    [
        op(opcode | 0x08, 13, &[CHANNELS, HANDLE]),
        op(opcode, 13, &[CHANNELS, C]),
        op(opcode | 0x18, 13, &[RAW, BYTES, RAW_SIZE, HANDLE]),
        op(opcode | 0x10, 13, &[RAW, BYTES, RAW_SIZE, C]),
    ]
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row(Ldc, &[op(0xef90, 13, &[])],
        &[choice(Mode, 44, 2, &["", "IL", "IS", "ISL"]), choice(Size, 48, 3, &["U8", "S8", "U16", "S16", "", "64"]), DEST, A]).with(BANKED),
    row(Ldl, &[op(0xef40, 13, &[])], &[choice(Cache, 44, 2, &["", "LU", "CI", "CV"]), SIZE, DEST, A, OFFSET]),
    row(Stl, &[op(0xef50, 13, &[])], &[choice(Cache, 44, 2, STORE_CACHE), SIZE, A, OFFSET, DATA]),
    row(Lds, &[op(0xef48, 13, &[])], &[bit(Uniform, 44), SIZE, DEST, A, OFFSET]),
    row(Sts, &[op(0xef58, 13, &[])], &[SIZE, A, OFFSET, DATA]),
    row(Ldg, &[op(0xeed0, 13, &[])], &[bit(Wide, 45), choice(Cache, 46, 2, LOAD_CACHE), choice(Size, 48, 3, LOAD_SIZES), DEST, A, OFFSET]),
    row(Stg, &[op(0xeed8, 13, &[])], &[bit(Wide, 45), choice(Cache, 46, 2, STORE_CACHE), SIZE, A, OFFSET, DATA]),
    row(Ld, &[op(0x8000, 3, &[])],
        &[bit(Wide, 52), choice(Cache, 56, 2, LOAD_CACHE), choice(Size, 53, 3, LOAD_SIZES), DEST, A, signed(Offset, 20, 32), predicate(PredC, 58)]),
    row(St, &[op(0xa000, 3, &[])],
        &[bit(Wide, 52), choice(Cache, 56, 2, STORE_CACHE), choice(Size, 53, 3, SIZES), A, signed(Offset, 20, 32), DATA, predicate(PredC, 58)]),
    row(Atom, &[
        op(0xed00, 8, &[choice(Op, 52, 4, ATOMICS), choice(Type, 49, 3, ATOMIC_TYPES)]),
        op(0xeef0, 12, &[CAS, choice(Size, 49, 1, &["", "64"]), choice(Name::Merge, 50, 2, &["", "RZ_NEW", "RZ_EXPECTED"])]),
    ], &[bit(Wide, 48), DEST, A, signed(Offset, 28, 20), B]),
    row(Red, &[op(0xebf8, 13, &[])],
        &[choice(Op, 23, 3, ATOMICS.split_at(8).0), choice(Type, 20, 3, ATOMIC_TYPES), bit(Wide, 48), A, signed(Offset, 28, 20), DATA]),
    row(Atoms, &[
        op(0xec00, 8, &[choice(Op, 52, 4, ATOMICS), choice(Type, 28, 2, &["", "S32", "U64", "S64"])]),
        op(0xee00, 9, &[choice(Mode, 53, 2, &["CAST", "CAST_SPIN", "CAS"]), choice(Size, 52, 1, &["", "64"])]),
    ], &[DEST, A, Field::new(Offset, Kind::SignedWords, 30, 22), B]),
    row(Membar, &[op(0xef98, 13, &[])],
        &[choice(Mode, 8, 2, &["CTA", "GL", "SYS", "VC"]), choice(Cache, 0, 2, &["", "IVALLD", "IVALLT", "IVALLTD"])]),
    row(Cctl, &[op(0xef60, 11, &[])], &[bit(Wide, 52), unsigned(Mask, 0, 7), A]),
    row(Cctll, &[op(0xef80, 13, &[])], &[unsigned(Mask, 0, 7), A]),
    row(Cctlt, &[op(0xebf0, 13, &[HANDLE]), op(0xebe8, 13, &[C])], &[]),

    row(Ald, &[op(0xefd8, 13, &[])], &[bit(Output, 32), bit(Patch, 31), ATTRIBUTE_SIZE, DEST, A, unsigned(Offset, 20, 10), C]),
    row(Ast, &[op(0xeff0, 13, &[])], &[bit(Patch, 31), ATTRIBUTE_SIZE, A, unsigned(Offset, 20, 10), C, DATA]),
    row(Al2p, &[op(0xefa0, 13, &[])], &[bit(Output, 32), ATTRIBUTE_SIZE, predicate(PredDest, 44), DEST, A, signed(Offset, 20, 11)]),
    row(Ipa, &[op(0xe000, 8, &[])],
        &[flag(Indexed, 38, "IDX"), choice(Op, 54, 2, &["PASS", "", "CONSTANT", "SC"]), choice(Mode, 52, 2, &["", "CENTROID", "OFFSET"]),
          bit(Saturate, 51), DEST, A, unsigned(Offset, 28, 10), B, C, condition(PredC, 47)]),
    row(Isberd, &[op(0xefd0, 13, &[])],
        &[bit(Output, 32), choice(Mode, 33, 2, &["", "PATCH", "PRIM", "ATTR"]), flag(Indexed, 31, "SKEW"),
          choice(Size, 47, 2, &["", "U16", "32"]), DEST, A]),
    row(Out, &[op(0xfbe0, 13, &[B]), op(0xebe0, 13, &[CONSTANT_B]), op(0xf6e0, 13, &[INTEGER_B])],
        &[choice(Op, 39, 2, &["?", "EMIT", "CUT", "EMIT_THEN_CUT"]), DEST, A]),
    row(Pixld, &[op(0xefe8, 13, &[])],
        &[choice(Mode, 31, 3, &["COUNT", "COVMASK", "COVERED", "OFFSET", "CENTROID_OFFSET", "MY_INDEX"]), predicate(PredDest, 45), DEST, A,
          signed(Offset, 20, 8)]),

    row(Tex, &[
        op(0xc000, 5, &[choice(Level, 55, 3, LEVELS), bit(Offsets, 54), bit(Clamp, 58), HANDLE]),
        op(0xde80, 10, &[choice(Level, 37, 3, LEVELS), bit(Offsets, 36), bit(Clamp, 40)]),
    ], &[bit(Depth, 50), NO_DIVERGENCE, SPARSE]).with(LOOKUP),
    row(Tld, &[op(0xdc00, 8, &[HANDLE]), op(0xdd00, 8, &[])],
        &[choice(Level, 55, 1, &["LZ", "LL"]), bit(Offsets, 35), flag(Multisample, 50, "MS"), flag(Clamp, 54, "CL"), SPARSE]).with(LOOKUP),
    row(Tld4, &[
        op(0xc800, 6, &[choice(Component, 56, 2, COMPONENTS), choice(Offsets, 54, 2, GATHER_OFFSETS), HANDLE]),
        op(0xdec0, 10, &[choice(Component, 38, 2, COMPONENTS), choice(Offsets, 36, 2, GATHER_OFFSETS)]),
    ], &[bit(Depth, 50), NO_DIVERGENCE, SPARSE]).with(LOOKUP),
    row(Txd, &[op(0xde00, 10, &[HANDLE]), op(0xde40, 10, &[])], &[bit(Offsets, 35), bit(Clamp, 50), SPARSE]).with(LOOKUP),
    row(Tmml, &[op(0xdf58, 13, &[HANDLE]), op(0xdf60, 13, &[])], &[NO_DIVERGENCE]).with(LOOKUP),
    row(Txq, &[op(0xdf48, 13, &[HANDLE]), op(0xdf50, 13, &[])], &[choice(Mode, 22, 6, QUERIES), NO_DEPENDENCY, DEST, A, unsigned(Mask, 31, 4)]),
    row(Txa, &[op(0xdf40, 13, &[HANDLE])], &[NO_DIVERGENCE, NO_DEPENDENCY, DEST, A, unsigned(Mask, 31, 4)]),
    row(Texs, &[op(0xd800, 7, &[]), op(0xd000, 7, &[marker(Half, "F16")])], &[choice(Mode, 53, 4, SAMPLE_MODES), unsigned(Mask, 50, 3)]).with(SHORT_LOOKUP),
    row(Tlds, &[op(0xda00, 7, &[]), op(0xd200, 7, &[marker(Half, "F16")])], &[choice(Mode, 53, 4, FETCH_MODES), unsigned(Mask, 50, 3)]).with(SHORT_LOOKUP),
    row(Tld4s, &[op(0xdf00, 10, &[]), op(0xdf80, 10, &[marker(Half, "F16")])],
        &[choice(Component, 52, 2, COMPONENTS), bit(Offsets, 51), bit(Depth, 50)]).with(SHORT_LOOKUP),
    row(Suld, &surface(0xeb00), &[choice(Cache, 24, 2, LOAD_CACHE), DEST]).with(SURFACE),
    row(Sust, &surface(0xeb20), &[choice(Cache, 24, 2, STORE_CACHE), DATA]).with(SURFACE),
    row(Sured, &[op(0xeb48, 13, &[flag(Raw, 52, "D"), HANDLE]), op(0xeb40, 13, &[flag(Raw, 52, "D"), C])],
        &[choice(Op, 24, 3, ATOMICS.split_at(8).0), choice(Type, 20, 3, SURFACE_TYPES), bit(Bytes, 23), DATA]).with(SURFACE),
    row(Suatom, &[
        op(0xea00, 10, &[choice(Op, 29, 4, ATOMICS), choice(Type, 51, 3, SURFACE_TYPES), HANDLE]),
        op(0xea60, 13, &[choice(Op, 29, 4, ATOMICS), choice(Type, 36, 3, SURFACE_TYPES), flag(Raw, 52, "D"), C]),
        op(0xeb80, 10, &[choice(Op, 29, 4, ATOMICS), choice(Type, 36, 3, SURFACE_TYPES), SPARSE, C]),
        op(0xea80, 10, &[CAS, choice(Type, 51, 3, SURFACE_TYPES), HANDLE]),
        op(0xeac0, 13, &[CAS, choice(Type, 36, 3, SURFACE_TYPES), flag(Raw, 52, "D"), C]),
    ], &[bit(Bytes, 28), DEST, B]).with(SURFACE),
    row(Stp, &[op(0xeea0, 13, &[])], &[]),

    row(S2r, &[op(0xf0c8, 13, &[])], &[DEST, unsigned(System, 20, 8)]),
    row(Cs2r, &[op(0x50c8, 13, &[])], &[DEST, unsigned(System, 20, 8)]),
    row(Lepc, &[op(0x50d0, 13, &[])], &[DEST]),
    row(Vote, &[op(0x50d8, 13, &[choice(Op, 48, 2, &["ALL", "ANY", "EQ"]), predicate(PredDest, 45), DEST, PRED_C]),
                op(0x50e0, 13, &[marker(Mode, "VTG"), unsigned(Mask, 20, 28)])], &[]),
    row(Shfl, &[
        op(0xef10, 13, &[B, C]).when(28, 0).when(29, 0),
        op(0xef10, 13, &[unsigned(Name::B, 20, 5), C]).when(28, 1).when(29, 0),
        op(0xef10, 13, &[B, unsigned(Name::C, 34, 13)]).when(28, 0).when(29, 1),
        op(0xef10, 13, &[unsigned(Name::B, 20, 5), unsigned(Name::C, 34, 13)]).when(28, 1).when(29, 1),
    ], &[choice(Op, 30, 2, &["IDX", "UP", "DOWN", "BFLY"]), predicate(PredDest, 48), DEST, A]),
    row(Bar, &[
        op(0xf0a8, 13, &[unsigned(Name::A, 8, 8), unsigned(Name::B, 20, 12)]).when(43, 1).when(44, 1),
        op(0xf0a8, 13, &[A, unsigned(Name::B, 20, 12)]).when(43, 1).when(44, 0),
        op(0xf0a8, 13, &[unsigned(Name::A, 8, 8), B]).when(43, 0).when(44, 1),
        op(0xf0a8, 13, &[A, B]).when(43, 0).when(44, 0),
    ], &[choice(Mode, 32, 3, &["SYNC", "ARV", "RED", "SCAN", "SYNCALL"]), choice(Op, 35, 2, &["", "AND", "OR"]), PRED_C]),
    row(B2r, &[op(0xf0b8, 13, &[])], &[DEST, unsigned(Name::A, 8, 8)]),
    row(R2b, &[op(0xf0c0, 13, &[])], &[B]),
    row(Depbar, &[op(0xf0f0, 13, &[])], &[flag(Hint, 29, "LE"), unsigned(Name::A, 26, 3), unsigned(Name::B, 20, 6), unsigned(Mask, 0, 6)]),
    row(Nop, &[op(0x50b0, 13, &[])], &[code_test(8), flag(Hint, 13, "TRIG")]),

    row(Bra, &jump(0xe240, RELATIVE), &[bit(Uniform, 7), LIMIT, TEST]),
    row(Jmp, &jump(0xe210, ABSOLUTE), &[bit(Uniform, 7), LIMIT, TEST]),
    row(Brx, &jump(0xe250, RELATIVE), &[LIMIT, TEST, A]),
    row(Jmx, &jump(0xe200, ABSOLUTE), &[LIMIT, TEST, A]),
    row(Cal, &jump(0xe260, RELATIVE), &[INCREMENT]).unguarded(),
    row(Jcal, &jump(0xe220, ABSOLUTE), &[INCREMENT]).unguarded(),
    row(Pret, &jump(0xe270, RELATIVE), &[INCREMENT]).unguarded(),
    row(Ssy, &jump(0xe290, RELATIVE), &[]).unguarded(),
    row(Pbk, &jump(0xe2a0, RELATIVE), &[]).unguarded(),
    row(Pcnt, &jump(0xe2b0, RELATIVE), &[]).unguarded(),
    row(Plongjmp, &jump(0xe280, RELATIVE), &[]).unguarded(),
    row(Pexit, &[op(0xe230, 12, RELATIVE)], &[]).unguarded(),
    row(Sync, &[op(0xf0f8, 13, &[])], &[TEST]),
    row(Brk, &[op(0xe340, 12, &[])], &[TEST]),
    row(Cont, &[op(0xe350, 12, &[])], &[TEST]),
    row(Ret, &[op(0xe320, 12, &[])], &[TEST]),
    row(Longjmp, &[op(0xe310, 12, &[])], &[TEST]),
    row(Kil, &[op(0xe330, 12, &[])], &[TEST]),
    row(Exit, &[op(0xe300, 12, &[])], &[flag(Hint, 5, "KEEPREFCOUNT"), TEST]),
    row(Sam, &[op(0xe370, 12, &[])], &[]).unguarded(),
    row(Ram, &[op(0xe380, 12, &[])], &[]).unguarded(),
    row(Bpt, &[op(0xe3a0, 12, &[])], &[]).unguarded(),
    row(Ide, &[op(0xe390, 12, &[])], &[]).unguarded(),
    row(Rtt, &[op(0xe360, 12, &[])], &[]).unguarded(),
    row(Getcrsptr, &[op(0xe2c0, 12, &[])], &[DEST]).unguarded(),
    row(Getlmembase, &[op(0xe2d0, 12, &[])], &[DEST]).unguarded(),
    row(Setcrsptr, &[op(0xe2e0, 12, &[])], &[A]).unguarded(),
    row(Setlmembase, &[op(0xe2f0, 12, &[])], &[A]).unguarded(),
];
