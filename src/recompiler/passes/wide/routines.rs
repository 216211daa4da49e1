//! Each long operation is one function of the module, however often it is used. They are made after inlining.

use super::operations::{Computed, Operation};
use crate::ir::{Block, Builder, FloatControls, Function, Op, Terminator, Type, Value, Values};
use crate::soft::{Code, Int};
use rustc_hash::FxHashMap;

pub struct Routines {
    controls: FloatControls,
    /// The number that the first of `functions` will have in the program.
    first: usize,
    functions: Vec<Function>,
    positions: FxHashMap<Operation, usize>,
}

impl Routines {
    pub fn new(controls: FloatControls, first: usize) -> Self {
        Self { controls, first, functions: Vec::new(), positions: FxHashMap::default() }
    }

    pub fn into_functions(self) -> Vec<Function> {
        self.functions
    }

    /// Takes the words of each operand. Gives those of the result, or one `bool`.
    pub fn apply(&mut self, b: &mut Builder, operation: Operation, args: &[Values]) -> Values {
        if !operation.is_long() {
            return build(b.func, b.block, operation, args, &self.controls).0;
        }
        let position = *self.positions.entry(operation).or_insert_with(|| {
            self.functions.push(define(operation, args, &self.controls));
            self.functions.len() - 1
        });
        let words: Vec<Value> = args.iter().flatten().copied().collect();
        let result = b.push(Op::Call, self.functions[position].result, (self.first + position) as u64, &words);
        b.lanes(result)
    }
}

/// Also gives the block in which the code ends.
fn build(
    func: &mut Function,
    block: Block,
    operation: Operation,
    args: &[Values],
    controls: &FloatControls,
) -> (Values, Block) {
    let code = Code::new(func, block);
    let args: Vec<Int> = args.iter().map(|words| code.int(words)).collect();
    let result = match operation.compute(&args, controls) {
        Computed::Bits(bits) => Values::from_slice(bits.words()),
        Computed::Truth(truth) => Values::from_slice(&[truth.value]),
    };
    (result, code.build(|b| b.block))
}

fn define(operation: Operation, like: &[Values], controls: &FloatControls) -> Function {
    let mut func = Function::new(Type::VOID);
    let mut parameters_for =
        |words: &Values| words.iter().map(|_| func.add_param(Function::ENTRY, Type::I32)).collect();
    let parameters: Vec<Values> = like.iter().map(&mut parameters_for).collect();
    let (words, last) = build(&mut func, Function::ENTRY, operation, &parameters, controls);
    let mut b = Builder::new(&mut func, last);
    let result = b.construct(&words);
    b.terminate(Terminator::Return(Some(result)));
    func.result = func.ty(result);
    func
}
