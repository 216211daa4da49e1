//! Builds an `rspirv` module from framed instructions.
//!
//! `rspirv`'s parser searches its grammar twice for each instruction, and allocates for each operand. So instructions
//! that hold only ids and plain numbers, as most do, are decoded here by the same grammar, and it parses the rest.

use rspirv::binary::{Consumer, ParseAction};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, SelectionControl};
use std::sync::LazyLock;

/// By opcode. Of aliases the first counts, as it does for `rspirv`.
static GRAMMAR: LazyLock<FxHashMap<u32, &'static grammar::Instruction<'static>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::default();
    for row in INSTRUCTION_TABLE.iter() {
        rows.entry(row.opcode as u32).or_insert(row);
    }
    rows
});

pub fn load<'a>(header: &[u32], instructions: impl Iterator<Item = &'a [u32]>) -> Result<dr::Module, String> {
    let instructions: Vec<_> = instructions.collect();
    let mut left_to_rspirv = header.to_vec();
    // The parser sizes the literals of a constant or a switch by a type. So it has to see the types of numbers, and
    // any value that may be a selector of more than one word.
    let mut wide_integers = FxHashSet::default();
    let decode_or_leave = |&words: &&[u32]| {
        let decoded = decode_plain(words).filter(|inst| match (inst.class.opcode, &inst.operands[..]) {
            (Op::TypeInt, [Operand::LiteralBit32(33..), ..]) => {
                wide_integers.extend(inst.result_id);
                false
            }
            (Op::TypeInt | Op::TypeFloat, _) => false,
            _ => inst.result_type.is_none_or(|ty| !wide_integers.contains(&ty)),
        });
        if decoded.is_none() {
            left_to_rspirv.extend_from_slice(words);
        }
        decoded
    };
    let decoded = instructions.iter().map(decode_or_leave).collect();
    // An error names an offset, which has to be one in the whole module.
    parse(&left_to_rspirv, decoded).or_else(|_| parse(&[header, &instructions.concat()].concat(), Vec::new()))
}

/// `None` for other operands than the plain ones, and for words that do not fit the grammar.
fn decode_plain(words: &[u32]) -> Option<Instruction> {
    let (first, mut rest) = words.split_first()?;
    let class = *GRAMMAR.get(&(first & 0xffff))?;
    let mut inst = Instruction { class, result_type: None, result_id: None, operands: Vec::new() };
    for expected in class.operands {
        let count = match expected.quantifier {
            OperandQuantifier::One => 1,
            OperandQuantifier::ZeroOrOne => rest.len().min(1),
            OperandQuantifier::ZeroOrMore => rest.len(),
        };
        for &word in rest.split_off(..count)? {
            match expected.kind {
                OperandKind::IdResultType => inst.result_type = Some(word),
                OperandKind::IdResult => inst.result_id = Some(word),
                OperandKind::PairIdRefIdRef if count.is_multiple_of(2) => inst.operands.push(Operand::IdRef(word)),
                kind => inst.operands.push(plain_operand(kind, word)?),
            }
        }
    }
    rest.is_empty().then_some(inst)
}

/// An operand of one word, which brings no others with it.
fn plain_operand(kind: OperandKind, word: u32) -> Option<Operand> {
    Some(match kind {
        OperandKind::IdRef => Operand::IdRef(word),
        OperandKind::LiteralInteger => Operand::LiteralBit32(word),
        OperandKind::LiteralExtInstInteger => Operand::LiteralExtInstInteger(word),
        OperandKind::SelectionControl => Operand::SelectionControl(SelectionControl::from_bits(word)?),
        // A strict module has one for each float operation.
        OperandKind::Decoration if word == Decoration::NoContraction as u32 => Decoration::NoContraction.into(),
        _ => return None,
    })
}

/// The instructions of `words` take the places in `decoded` that are `None`, and any further ones come last.
fn parse(words: &[u32], decoded: Vec<Option<Instruction>>) -> Result<dr::Module, String> {
    let mut loader = Loader { decoded: decoded.into_iter(), ..Loader::default() };
    rspirv::binary::parse_words(words, &mut loader).map_err(|error| error.to_string())?;
    let mut module = loader.inner.module();
    module.execution_modes.append(&mut loader.modes);
    module.types_global_values.append(&mut loader.globals);
    Ok(module)
}

/// `rspirv`'s loader, and a place for the global instructions that it refuses.
#[derive(Default)]
struct Loader {
    inner: dr::Loader,
    decoded: std::vec::IntoIter<Option<Instruction>>,
    in_block: bool,
    modes: Vec<Instruction>,
    globals: Vec<Instruction>,
}

impl Loader {
    /// Places `parsed`, and then the decoded instructions up to the parser's next.
    fn place_from(&mut self, parsed: Option<Instruction>) -> ParseAction {
        let mut next = parsed.or_else(|| self.decoded.next().flatten());
        while let Some(inst) = next {
            match self.place(inst) {
                ParseAction::Continue => next = self.decoded.next().flatten(),
                refusal => return refusal,
            }
        }
        ParseAction::Continue
    }

    fn place(&mut self, inst: Instruction) -> ParseAction {
        match inst.class.opcode {
            Op::ExecutionModeId => self.modes.push(inst),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::UntypedVariableKHR if !self.in_block => {
                self.globals.push(inst);
            }
            op => {
                self.in_block = op == Op::Label || self.in_block && !grammar::reflect::is_block_terminator(op);
                return self.inner.consume_instruction(inst);
            }
        }
        ParseAction::Continue
    }
}

impl Consumer for Loader {
    fn initialize(&mut self) -> ParseAction {
        self.inner.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.inner.finalize()
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        match self.inner.consume_header(header) {
            ParseAction::Continue => self.place_from(None),
            refusal => refusal,
        }
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        self.place_from(Some(inst))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use spirv_tools::assembler::{self, Assembler};

    /// Read with one-word literals, the switch would have three cases.
    const WIDE_SWITCH: &str = "
        OpCapability Shader
        OpCapability Int64
        %glsl = OpExtInstImport \"GLSL.std.450\"
        OpMemoryModel Logical GLSL450
        OpDecorate %product NoContraction
        %void = OpTypeVoid
        %long = OpTypeInt 64 0
        %float = OpTypeFloat 32
        %double = OpTypeFloat 64
        %signature = OpTypeFunction %void
        %one = OpConstant %long 1
        %half = OpConstant %float 0.5
        %third = OpConstant %double 0.3
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %sum = OpIAdd %long %one %one
        %product = OpFMul %float %half %half
        %root = OpExtInst %float %glsl Sqrt %product
        OpSelectionMerge %end Flatten
        OpSwitch %sum %end 1 %end 4294967296 %end
        %end = OpLabel
        %joined = OpPhi %float %root %entry
        OpReturn
        OpFunctionEnd";

    fn assemble(text: &str) -> Vec<u32> {
        let assembler = assembler::create(Some(spirv_tools::TargetEnv::Universal_1_6));
        assembler.assemble(text, Default::default()).unwrap().as_words().to_vec()
    }

    fn assert_as_rspirv_alone(words: &[u32]) {
        let (header, mut rest) = words.split_at(5);
        let instructions = std::iter::from_fn(move || rest.split_off(..(*rest.first()? >> 16) as usize));
        assert_eq!(format!("{:?}", load(header, instructions)), format!("{:?}", parse(words, Vec::new())));
    }

    #[test]
    fn a_module_is_the_one_that_rspirv_alone_gives() {
        let words = assemble(WIDE_SWITCH);
        assert!(parse(&words, Vec::new()).is_ok());
        assert_as_rspirv_alone(&words);
        for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/oracles")).unwrap() {
            assert_as_rspirv_alone(&assemble(&std::fs::read_to_string(entry.unwrap().path()).unwrap()));
        }
    }

    #[test]
    fn an_error_is_the_one_that_rspirv_alone_gives() {
        let unknown = [1 << 16 | 0xffff];
        let too_short = [3 << 16 | Op::IAdd as u32, 1, 2];
        let too_long = [2 << 16 | Op::Return as u32, 1];
        let half_a_pair = [4 << 16 | Op::Phi as u32, 1, 2, 3];
        let outside_a_block = [1 << 16 | Op::Return as u32];
        for fault in [&unknown[..], &too_short, &too_long, &half_a_pair, &outside_a_block] {
            let words = [&assemble(WIDE_SWITCH), fault].concat();
            assert!(parse(&words, Vec::new()).is_err());
            assert_as_rspirv_alone(&words);
        }
    }
}
