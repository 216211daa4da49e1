//! KIL. A killed invocation goes on as a helper where its quad may need it.
//!
//! It might then never leave a loop: the KIL may have been its only way out. So in such loops it counts its rounds, and
//! ends after [`MAX_HELPER_ROUNDS`].

use super::cells::Cells;
use super::{Outcome, Translator};
use crate::front::maxwell::encoding::Mnemonic;
use crate::front::maxwell::flow::{Code, Graph};
use crate::ir::{Op, Stage, Type};

const MAX_HELPER_ROUNDS: u32 = 1024;

/// For each node, whether it is one of `targets` or leads to one.
fn leading_to(predecessors: &[Vec<usize>], mut targets: Vec<usize>) -> Vec<bool> {
    let mut leads = vec![false; predecessors.len()];
    while let Some(node) = targets.pop() {
        if !std::mem::replace(&mut leads[node], true) {
            targets.extend(&predecessors[node]);
        }
    }
    leads
}

impl Translator<'_> {
    pub fn kil(&mut self) -> Outcome {
        self.require_stage(Stage::Fragment, "only a fragment shader has a pixel to kill")?;
        let condition = self.flow_condition();
        let dies = self.not_if(!condition.holds, condition.value);
        if self.survey.uses_quads {
            self.only_if(dies, Self::demote)?;
        } else {
            self.discard_if(dies);
        }
        Ok(())
    }

    fn demote(&mut self) -> Outcome<Cells> {
        self.op(Op::Demote, &[]);
        if let Some(counter) = self.helper_rounds {
            let rounds = self.unchecked().load_at(Type::I32, counter, 0);
            let started = self.int_with(Op::UMax, rounds, 1);
            self.unchecked().store_at(counter, 0, started);
        }
        Ok(Cells::new())
    }

    /// For each node, whether it starts a loop whose rounds are counted: one that leads to a KIL in a loop, or that has
    /// no way out. It is empty for most programs.
    #[inline]
    pub fn loops_to_count(&mut self, code: &Code, graph: &Graph) -> Vec<bool> {
        let demotes = self.survey.kills && self.survey.uses_quads;
        if demotes && graph.nodes.iter().any(|node| node.may_repeat) {
            self.find_loops_to_count(code, graph)
        } else {
            Vec::new()
        }
    }

    #[cold]
    fn find_loops_to_count(&mut self, code: &Code, graph: &Graph) -> Vec<bool> {
        let (mut predecessors, mut killing) = (vec![Vec::new(); graph.nodes.len()], Vec::new());
        for (number, node) in graph.nodes.iter().enumerate() {
            for &next in &node.successors {
                predecessors[next].push(number);
            }
            let kills = code.items[node.items.clone()].iter().any(|item| item.inst.mnemonic() == Mnemonic::Kil);
            if kills && node.may_repeat {
                killing.push(number);
            }
        }
        let (may_kill, may_end) = (leading_to(&predecessors, killing), leading_to(&predecessors, vec![Graph::EXIT]));
        let is_counted = |node: usize| graph.nodes[node].loop_writes.is_some() && (may_kill[node] || !may_end[node]);
        let counted: Vec<bool> = (0..graph.nodes.len()).map(is_counted).collect();
        if counted.contains(&true) {
            self.helper_rounds = Some(self.variables.declare_local(Type::I32, true));
        }
        counted
    }

    /// The count stays 0 until the invocation is killed.
    pub fn count_round(&mut self) {
        let Some(counter) = self.helper_rounds else { return };
        let rounds = self.unchecked().load_at(Type::I32, counter, 0);
        let step = self.int_with(Op::UMin, rounds, 1);
        let next = self.int(Op::IAdd, rounds, step);
        self.unchecked().store_at(counter, 0, next);
        let has_had_enough = self.int_with(Op::UGt, rounds, MAX_HELPER_ROUNDS);
        self.discard_if(has_had_enough);
    }
}
