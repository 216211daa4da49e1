//! Wraps code in loops and selections, and leaves it early.

use super::editor::{Editor, Site, gaps, ids};
use super::ratios::{self, weights};
use crate::module::{Operands, code_of};
use crate::shrink::graph::{Graph, is_loop_header, label, merge_of};
use rspirv::dr::{Block, Instruction, Operand};
use rustc_hash::FxHashSet;
use spirv::{Op, StorageClass, Word};

/// Instructions that have been taken out of a block.
struct Stretch {
    code: Vec<Instruction>,
    /// Their results that the rest of the function uses.
    results: Vec<Word>,
}

/// The part of a loop that gets the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoopPart {
    /// As in `while (code, i < n)`.
    Test,
    Body,
    /// As in `do code while (i < n)`.
    BodyBeforeTest,
}

/// A sampled image has to be used in the block that makes it.
fn can_split(block: &Block, position: usize) -> bool {
    let (before, after) = block.instructions.split_at(position);
    let is_used_after = |id| after.iter().any(|inst| inst.ids_from(0).any(|operand| Some(operand) == id));
    let mut images = before.iter().filter(|inst| inst.op() == Op::SampledImage);
    !is_loop_header(block) && gaps(block).contains(&position) && !images.any(|image| is_used_after(image.result_id))
}

impl Editor {
    /// A place where a block can be split, in any function or in the one at that position.
    pub fn flow_site(&mut self, function: Option<usize>) -> Option<Site> {
        let site = self.site(|editor, site| {
            function.is_none_or(|function| function == site.function) && !is_loop_header(editor.block(site))
        })?;
        let gaps = gaps(self.block(site));
        let nearest = site.position.min(*gaps.end()).max(*gaps.start());
        let position = (0..=nearest).rev().find(|&position| can_split(self.block(site), position))?;
        Some(Site { position, ..site })
    }

    pub fn add_any_flow(&mut self, function: usize) -> Option<()> {
        let site = self.flow_site(Some(function))?;
        self.add_flow_at(site)
    }

    fn add_flow_at(&mut self, site: Site) -> Option<()> {
        let additions = [
            (weights::LOOP, Self::wrap_in_loop as fn(&mut Self, Site) -> Option<()>),
            (weights::SELECTION, Self::wrap_in_selection),
            (weights::NESTED_EXIT, Self::add_exit),
        ];
        self.dice.weighted(&additions)(self, site)
    }

    /// Sometimes puts more flow into a block that has just been made.
    fn nest(&mut self, function: usize, inner: Word) -> Option<()> {
        let blocks = &self.module.functions[function].blocks;
        let block = blocks.iter().position(|block| label(block) == inner)?;
        let position = self.dice.pick(&[0, *gaps(&blocks[block]).end()]);
        if self.dice.chance(ratios::NESTED) && can_split(&blocks[block], position) {
            self.add_flow_at(Site { function, block, position });
        }
        Some(())
    }

    /// Takes out some instructions from the site on, if it can up to a store, and begins a draft for their place.
    fn take_stretch(&mut self, site: Site) -> Stretch {
        self.begin(site);
        let limit = site.position + self.dice.range(1..=ratios::MOST_WRAPPED_INSTRUCTIONS) as usize;
        let block = self.block(site);
        let ends = (site.position + 1..=limit.min(*gaps(block).end())).rev().filter(|&end| can_split(block, end));
        let after_store = ends.clone().find(|&end| block.instructions[end - 1].op() == Op::Store);
        let end = after_store.or(ends.clone().next()).unwrap_or(site.position);
        let code: Vec<_> = self.block_mut(site).instructions.drain(site.position..end).collect();
        let rest = code_of(&self.module.functions[site.function]);
        let used: FxHashSet<_> = rest.flat_map(|inst| inst.ids_from(0)).collect();
        let results = code.iter().filter_map(|inst| inst.result_id).filter(|id| used.contains(id)).collect();
        Stretch { code, results }
    }

    fn can_be_skipped(&self, stretch: &Stretch) -> bool {
        stretch.results.iter().all(|&id| self.is_data(self.type_of(id)))
    }

    /// Drafts a phi for each result, which the rest of the function then uses. It has that result on the edge from
    /// `ran`, and another value on the edge from `skipped`.
    fn join_results(&mut self, site: Site, results: &[Word], ran: Word, skipped: Word) {
        for &result in results {
            let ty = self.type_of(result);
            let other = self.operand(ty);
            let phi = self.value(Op::Phi, ty, &[result, ran, other, skipped]);
            let blocks = &mut self.module.functions[site.function].blocks;
            let code = blocks.iter_mut().flat_map(|block| &mut block.instructions);
            for id in code.flat_map(|inst| &mut inst.operands).filter_map(Operand::id_ref_any_mut) {
                if *id == result {
                    *id = phi;
                }
            }
        }
    }

    fn branch_to(&mut self, block: Word) {
        self.effect(Op::Branch, &[block]);
        self.label(block);
    }

    fn selection_merge(&mut self, merge: Word) {
        let control = self.selection_control();
        self.effect_with(Op::SelectionMerge, vec![Operand::IdRef(merge), control]);
    }

    /// From 0 to 3, as earlier values decide.
    fn small_number(&mut self, ty: Word) -> Option<Word> {
        let value = self.scalar_in_scope()?;
        let operands = [self.convert(value, ty)?, self.splat(ty, 3)];
        Some(self.value(Op::BitwiseAnd, ty, &operands))
    }

    pub fn wrap_in_selection(&mut self, site: Site) -> Option<()> {
        let stretch = self.take_stretch(site);
        let [taken, other, merge] = [(); 3].map(|()| self.fresh_id());
        let word = self.word_type(true);
        if !self.can_be_skipped(&stretch) {
            // A switch with nothing but its default, as optimisers make to merge returns.
            let zero = self.splat(word, 0);
            self.selection_merge(merge);
            self.effect(Op::Switch, &[zero, taken]);
            self.label(taken);
            self.draft.code.extend(stretch.code);
            self.branch_to(merge);
            self.insert(site);
            return self.nest(site.function, taken);
        }
        let selector = if self.dice.chance(ratios::SWITCH) { self.small_number(word) } else { None };
        if let Some(selector) = selector {
            let mut operands = ids(&[selector, taken]);
            operands.extend([Operand::LiteralBit32(self.dice.below(4)), Operand::IdRef(other)]);
            self.selection_merge(merge);
            self.effect_with(Op::Switch, operands);
        } else {
            let is_rare = self.dice.chance(ratios::RARE_CONDITION);
            let condition = self.condition(is_rare);
            self.selection_merge(merge);
            self.effect(Op::BranchConditional, &[condition, other, taken]);
        }
        self.label(taken);
        self.draft.code.extend(stretch.code);
        self.effect(Op::Branch, &[merge]);
        self.label(other);
        self.branch_to(merge);
        self.join_results(site, &stretch.results, taken, other);
        self.insert(site);
        self.nest(site.function, taken)
    }

    pub fn wrap_in_loop(&mut self, site: Site) -> Option<()> {
        let stretch = self.take_stretch(site);
        let part = match self.dice.weighted(&ratios::LOOP_PARTS) {
            LoopPart::Body if !self.can_be_skipped(&stretch) => LoopPart::BodyBeforeTest,
            part => part,
        };
        let Stretch { mut code, results } = stretch;
        let before = label(self.block(site));
        let [header, test, body, latch, merge] = [(); 5].map(|()| self.fresh_id());
        let counter = self.draft_counter();

        self.branch_to(header);
        if counter.variable.is_none() {
            self.define(counter.current, Op::Phi, ids(&[counter.first, before, counter.next, latch]));
        }
        if part == LoopPart::Body {
            self.join_results(site, &results, latch, before);
        }
        if let Some(variable) = counter.variable {
            self.define(counter.current, Op::Load, ids(&[variable]));
        }
        let control = self.loop_control();
        self.effect_with(Op::LoopMerge, [ids(&[merge, latch]), control].concat());
        if part != LoopPart::BodyBeforeTest {
            self.branch_to(test);
            if part == LoopPart::Test {
                self.draft.code.append(&mut code);
            }
            self.test_counter(&counter, counter.current, body, merge);
            self.label(body);
        } else {
            self.branch_to(body);
        }
        self.draft.code.append(&mut code);
        self.branch_to(latch);
        self.define(counter.next, Op::IAdd, ids(&[counter.current, counter.step]));
        if let Some(variable) = counter.variable {
            self.effect(Op::Store, &[variable, counter.next]);
        }
        if part == LoopPart::BodyBeforeTest {
            self.test_counter(&counter, counter.next, header, merge);
        } else {
            self.effect(Op::Branch, &[header]);
        }
        self.label(merge);
        self.insert(site);
        self.nest(site.function, body)
    }

    /// One that lets a loop run at least once, and at most a few times.
    fn draft_counter(&mut self) -> Counter {
        let is_signed = self.dice.chance(ratios::EITHER_WAY);
        let ty = self.word_type(is_signed);
        let (low, trips) = (self.dice.below(3), self.dice.range(1..=ratios::MOST_TRIPS));
        let (low, mut high) = (self.splat(ty, low.into()), self.splat(ty, (low + trips).into()));
        if self.dice.chance(ratios::VARIABLE_TRIP_COUNT)
            && let Some(more) = self.small_number(ty)
        {
            high = self.value(Op::IAdd, ty, &[high, more]);
        }
        let (below, up_to) =
            if is_signed { (Op::SLessThan, Op::SLessThanEqual) } else { (Op::ULessThan, Op::ULessThanEqual) };
        let others = [(high, low, u64::MAX, Op::SGreaterThan), (low, high, 1, Op::INotEqual), (low, high, 2, up_to)];
        let (first, end, step, comparison) =
            self.dice.maybe(ratios::UNUSUAL_COUNTER, &others).unwrap_or((low, high, 1, below));
        let variable = self.dice.chance(ratios::COUNTER_IN_VARIABLE).then(|| {
            let variable = self.variable(StorageClass::Function, ty, None);
            self.effect(Op::Store, &[variable, first]);
            variable
        });
        let (current, next) = (self.fresh_value(ty), self.fresh_value(ty));
        Counter { first, end, step: self.splat(ty, step), comparison, variable, current, next }
    }

    fn test_counter(&mut self, counter: &Counter, value: Word, again: Word, merge: Word) {
        let ty = self.bool_type(1);
        let goes_on = self.value(counter.comparison, ty, &[value, counter.end]);
        self.effect(Op::BranchConditional, &[goes_on, again, merge]);
    }

    /// The blocks that a `break` and a `continue` can go to without giving them other dominators. `None` if
    /// the site is in a continue construct, which cannot be left.
    fn loop_exits(&self, site: Site) -> Option<Vec<Word>> {
        let function = &self.module.functions[site.function];
        let graph = Graph::new(function);
        let above: Vec<_> = graph.dominators(site.block).collect();
        let is_above = |block: Word| graph.positions.get(&block).is_some_and(|position| above.contains(position));
        let merges = above.iter().filter_map(|&block| merge_of(&function.blocks[block]));
        let loops: Vec<_> = merges.filter(|merge| merge.op() == Op::LoopMerge && !is_above(merge.id(0))).collect();
        if loops.iter().any(|merge| is_above(merge.id(1))) {
            return None;
        }
        let is_last = site.position == *gaps(self.block(site)).end();
        let passed_whole = if is_last { &above[..] } else { &above[1..] };
        let keeps_dominators = |target: &Word| {
            let dominator = graph.positions.get(target).and_then(|&position| graph.dominators(position).nth(1));
            dominator.is_some_and(|dominator| passed_whole.contains(&dominator))
        };
        Some(loops.first().into_iter().flat_map(|merge| merge.ids_from(0).take(2)).filter(keeps_dominators).collect())
    }

    /// A return, a `break` or a `continue` under a condition.
    pub fn add_exit(&mut self, site: Site) -> Option<()> {
        let exits = self.loop_exits(site)?;
        let target = self.dice.among(exits.iter().copied()).filter(|_| self.dice.chance(ratios::LOOP_EXIT));
        self.begin(site);
        let is_rare = self.dice.chance(ratios::RARE_CONDITION);
        let (condition, leaving, merge) = (self.condition(is_rare), self.fresh_id(), self.fresh_id());
        self.selection_merge(merge);
        self.effect(Op::BranchConditional, &[condition, leaving, merge]);
        self.label(leaving);
        let result_type = self.module.functions[site.function].def.as_ref()?.result_type?;
        if let Some(target) = target {
            self.add_edge(site.function, leaving, target)?;
            self.effect(Op::Branch, &[target]);
        } else if self.global(result_type)?.op() == Op::TypeVoid {
            self.effect(Op::Return, &[]);
        } else if self.is_data(result_type) {
            let result = self.operand(result_type);
            self.effect(Op::ReturnValue, &[result]);
        } else {
            return None;
        }
        self.label(merge);
        self.insert(site);
        Some(())
    }

    /// Gives each phi of `target` a value for an edge from `parent`.
    fn add_edge(&mut self, function: usize, parent: Word, target: Word) -> Option<()> {
        let blocks = &self.module.functions[function].blocks;
        let block = blocks.iter().position(|block| label(block) == target)?;
        let phis = blocks[block].instructions.iter().enumerate().filter(|(_, inst)| inst.op() == Op::Phi);
        let data = |ty: Option<Word>| ty.filter(|&ty| self.is_data(ty));
        let phis: Option<Vec<_>> = phis.map(|(position, phi)| Some((position, data(phi.result_type)?))).collect();
        for (position, ty) in phis? {
            let value = self.operand(ty);
            self.at_mut(Site { function, block, position }).operands.extend(ids(&[value, parent]));
        }
        Some(())
    }
}

struct Counter {
    first: Word,
    end: Word,
    step: Word,
    /// With the end. The loop goes on while it holds.
    comparison: Op,
    /// Without one, the counter is a phi.
    variable: Option<Word>,
    current: Word,
    next: Word,
}
