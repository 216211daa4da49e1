//! Block parameters that travel in variables, for edges that no longer lead straight to their block.

use crate::ir::{Block, Builder, Function, Op, Value, Var, Variables};
use crate::passes::rewrite::prepend;
use smallvec::SmallVec;

/// A variable for each parameter of a block.
#[derive(Clone, Default)]
pub struct Spill(SmallVec<[Var; 4]>);

impl Spill {
    /// Takes the block's parameters away: it loads them as it starts.
    pub fn params_of(func: &mut Function, variables: &mut Variables, block: Block) -> Self {
        let params = std::mem::take(&mut func.blocks[block].params);
        let spill = Self(params.iter().map(|&param| variables.declare_local(func.ty(param), false)).collect());
        prepend(func, block, |b| {
            for (&param, &var) in params.iter().zip(&spill.0) {
                // The parameter's own handle becomes the load, so its uses need not be found.
                let load = b.load_at(b.ty(param), var, 0);
                debug_assert_eq!(b.func.op(param), Op::Param);
                *b.func.inst_mut(param) = *b.func.inst(load);
                *b.func.blocks[block].body.last_mut().expect("the load") = param;
            }
        });
        spill
    }

    pub fn store(&self, b: &mut Builder, args: &[Value]) {
        self.0.iter().zip(args).for_each(|(&var, &arg)| b.store_at(var, 0, arg));
    }
}
