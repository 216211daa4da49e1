//! Rewires the graph as the scopes say: merge blocks, guards, the tests for escaping edges, and the edges themselves.

use super::placement::{Placement, Position};
use super::scopes::{Kind, Route, ScopeId, Scopes};
use super::spill::Spill;
use crate::ir::{Arena, Block, Builder, Edge, Function, Merge, Op, Terminator, Type, Value, Values, Var, Variables};
use crate::passes::rewrite::unchecked_builder;
use rustc_hash::FxHashMap;

/// An instruction has at most 65,535 words, and a phi takes two for each source.
const MAX_PHI_SOURCES: u32 = 32_000;

/// Says whether edges to different targets now share a part of their way.
pub fn rewire(func: &mut Function, variables: &mut Variables, placement: &Placement, scopes: &Scopes) -> bool {
    let blocks = func.blocks.handles();
    let mut wiring = Wiring {
        placement,
        scopes,
        path: None,
        entry: blocks.clone().collect(),
        spill: Arena::filled(blocks.len(), None),
        latch_of: Arena::filled(blocks.len(), None),
        end: vec![Function::ENTRY; scopes.all.len()],
        func,
        variables,
    };
    wiring.spill_params();
    wiring.choose_ends();
    let mut routes = &scopes.routes[..];
    for block in blocks {
        let own;
        (own, routes) = routes.split_at(wiring.func.blocks[block].terminator.edges().len());
        wiring.redirect_edges(block, own);
        wiring.head_construct(block);
    }
    wiring.path.is_some()
}

struct Wiring<'a> {
    func: &'a mut Function,
    variables: &'a mut Variables,
    placement: &'a Placement,
    scopes: &'a Scopes,
    /// Holds the code of the target of the edge that is under way.
    path: Option<Var>,
    /// Where each block is entered once its edges have been routed, and where they put its arguments.
    entry: Arena<Block, Block>,
    spill: Arena<Block, Option<Spill>>,
    latch_of: Arena<Block, Option<Block>>,
    /// Each scope's merge block.
    end: Vec<Block>,
}

impl Wiring<'_> {
    /// Whether the block at the end of a scope reads the path variable.
    fn tests_path(&self, id: ScopeId) -> bool {
        let scope = &self.scopes.all[id];
        scope.least_escape.is_some() || self.placement.followers[scope.owner].len() > 1
    }

    fn is_direct(&self, route: Route) -> bool {
        route.leaves.is_none_or(|scope| scope == route.goal && !self.tests_path(scope))
    }

    fn spill_params(&mut self) {
        let edges = self.func.blocks.items().iter().flat_map(|block| block.terminator.edges());
        let mut sources = Arena::filled(self.func.blocks.len(), 0);
        let needs_spill = |(edge, route): &(&Edge, &Option<Route>)| {
            sources[edge.target] += 1;
            route.is_some_and(|route| !self.is_direct(route) || sources[edge.target] > MAX_PHI_SOURCES)
        };
        let targets: Vec<Block> =
            edges.zip(&self.scopes.routes).filter(needs_spill).map(|(edge, _)| edge.target).collect();
        for (block, &position) in self.placement.position.iter() {
            if position == Position::Latch {
                self.latch_of[self.placement.owner[block]] = Some(block);
            }
        }
        for target in targets {
            if self.spill[target].is_some() {
                continue;
            }
            // A loop keeps its parameters for the back edge, and gets them from a block before it.
            if self.latch_of[target].is_some() && !self.func.blocks[target].params.is_empty() {
                let (before, params) = (self.func.add_block(), self.func.blocks[target].params.clone());
                let args: Values =
                    params.iter().map(|&param| self.func.add_param(before, self.func.ty(param))).collect();
                Builder::new(self.func, before).jump(target, &args);
                self.entry[target] = before;
            }
            self.spill[target] = Some(Spill::params_of(self.func, self.variables, self.entry[target]));
        }
    }

    /// Outer scopes come first, so each can lead on to its parent's end. A block's guards come right after its construct.
    fn choose_ends(&mut self) {
        let mut id = 1;
        while let Some(scope) = self.scopes.all.get(id) {
            let followers = &self.placement.followers[scope.owner];
            let Some((&last, guarded)) = followers.split_last() else {
                self.end[id] = self.func.add_block();
                if scope.least_escape.is_some() {
                    self.escape(self.end[id], id);
                } else if scope.forwards {
                    Builder::new(self.func, self.end[id]).jump(self.end[scope.parent], &[]);
                }
                id += 1;
                continue;
            };
            let mut next = self.entry[last];
            for (position, &follower) in guarded.iter().enumerate().rev() {
                next = self.guard(id + 1 + position, follower, next);
            }
            self.end_before(id, next);
            id += followers.len();
        }
    }

    /// Makes `next` come after a scope, for all but the edges that go further.
    fn end_before(&mut self, id: ScopeId, next: Block) {
        let scope = &self.scopes.all[id];
        self.end[id] = next;
        if scope.least_escape.is_some() {
            let (test, escape) = (self.func.add_block(), self.func.add_block());
            let escapes = self.compare_path(test, Op::ULt, self.scopes.first_code[scope.owner]);
            Builder::new(self.func, test).branch(escapes, escape, next);
            self.func.blocks[test].merge = Merge::Selection(next);
            self.escape(escape, id);
            self.end[id] = test;
        }
    }

    /// Ends `block` with the next step of the edges that broke out of a scope.
    fn escape(&mut self, block: Block, id: ScopeId) {
        let scope = &self.scopes.all[id];
        let (outer, outer_end) = (&self.scopes.all[scope.breakable], self.end[scope.breakable]);
        match self.latch_of[outer.owner].filter(|_| outer.has_late_continue) {
            None => Builder::new(self.func, block).jump(outer_end, &[]),
            Some(latch) if scope.least_escape == Some(self.scopes.code[latch]) => {
                Builder::new(self.func, block).jump(latch, &[])
            }
            Some(latch) => {
                let continues = self.compare_path(block, Op::IEq, self.scopes.code[latch]);
                Builder::new(self.func, block).branch(continues, latch, outer_end);
            }
        }
    }

    fn guard(&mut self, id: ScopeId, follower: Block, next: Block) -> Block {
        self.end_before(id, next);
        let (header, end, entry, code) =
            (self.func.add_block(), self.end[id], self.entry[follower], self.scopes.code[follower]);
        self.func.blocks[header].merge = Merge::Selection(end);
        self.func.blocks[header].terminator = if self.scopes.all[id].kind == Kind::Switch {
            Terminator::Switch {
                selector: self.load_path(header),
                cases: vec![code],
                edges: vec![end.into(), entry.into()],
            }
        } else {
            Terminator::Branch {
                condition: self.compare_path(header, Op::IEq, code),
                edges: [entry.into(), end.into()],
            }
        };
        header
    }

    fn path(&mut self) -> Var {
        *self.path.get_or_insert_with(|| self.variables.declare_local(Type::I32, false))
    }

    fn load_path(&mut self, block: Block) -> Value {
        let path = self.path();
        unchecked_builder(self.func, block).load_at(Type::I32, path, 0)
    }

    fn compare_path(&mut self, block: Block, op: Op, code: u32) -> Value {
        let path = self.load_path(block);
        Builder::new(self.func, block).op_const(op, path, code.into())
    }

    fn redirect_edges(&mut self, block: Block, routes: &[Option<Route>]) {
        let mut terminator = std::mem::take(&mut self.func.blocks[block].terminator);
        let own = self.scopes.inner[block];
        let is_switch = self.scopes.all[own].kind == Kind::Switch && self.scopes.all[own].owner == block;
        let is_jump = matches!(terminator, Terminator::Jump(_)) && !is_switch;
        // Cases that go the same way share a block.
        let mut shared: FxHashMap<Block, Block> = FxHashMap::default();
        let mut direct_target = None;
        for (edge, route) in terminator.edges_mut().iter_mut().zip(routes) {
            let Some(route) = *route else { continue };
            let target = edge.target;
            let next = route.leaves.map_or(target, |scope| self.end[scope]);
            let sets_path =
                route.leaves.is_some_and(|scope| self.tests_path(route.goal) || self.is_escape(scope, route));
            let has_stores = sets_path || (self.spill[target].is_some() && !edge.args.is_empty());
            // A phi has one value for each block, and a switch leads only to its cases and its own end.
            let can_go_straight = match is_switch {
                true => next == self.end[own] && edge.args.is_empty(),
                false => direct_target != Some(next),
            };
            let from = if is_jump || (can_go_straight && !has_stores) {
                direct_target = Some(next);
                block
            } else if let Some(&known) = shared.get(&target).filter(|_| is_switch && edge.args.is_empty()) {
                edge.target = known;
                continue;
            } else {
                self.func.add_block()
            };
            let path = sets_path.then(|| self.path());
            let mut b = unchecked_builder(self.func, from);
            if let Some(spill) = &self.spill[target] {
                spill.store(&mut b, &std::mem::take(&mut edge.args));
            }
            if let Some(path) = path {
                let code = b.word(self.scopes.code[target]);
                b.store_at(path, 0, code);
            }
            edge.target = next;
            if from != block {
                b.terminate(Terminator::Jump(std::mem::replace(edge, from.into())));
                shared.insert(target, from);
            }
        }
        self.func.blocks[block].terminator = terminator;
    }

    fn is_escape(&self, leaves: ScopeId, route: Route) -> bool {
        leaves != route.goal && self.scopes.all[leaves].least_escape.is_some()
    }

    /// Gives a block its merge, and makes it a switch if edges must break out of it.
    fn head_construct(&mut self, block: Block) {
        let own = self.scopes.inner[block];
        let kind = if own == self.scopes.containing[block] { Kind::Plain } else { self.scopes.all[own].kind };
        let mut b = Builder::new(self.func, block);
        b.func.blocks[block].merge = match kind {
            Kind::Plain => Merge::None,
            Kind::Selection | Kind::Switch => Merge::Selection(self.end[own]),
            Kind::Loop => Merge::Loop { exit: self.end[own], latch: self.latch_of[block] },
        };
        if kind != Kind::Switch {
            return;
        }
        let terminator = match std::mem::take(&mut b.func.blocks[block].terminator) {
            Terminator::Jump(edge) => Terminator::Switch { selector: b.word(0), cases: Vec::new(), edges: vec![edge] },
            Terminator::Branch { condition, edges } => {
                let [zero, one] = [b.word(0), b.word(1)];
                Terminator::Switch { selector: b.select(condition, zero, one), cases: vec![1], edges: edges.into() }
            }
            switch => switch,
        };
        b.terminate(terminator);
    }
}
