//! The nested constructs that a placement calls for, and the way out of them for each edge.
//!
//! A block's construct holds its arms. Its last follower comes after that in the enclosing scope, and each earlier one
//! gets a guard: a construct that runs it if the path variable holds its code. Codes grow with the owner's position, so
//! a code below a construct's first is one of a target further out.

use super::arms::Arms;
use super::loops::Loops;
use super::placement::{Placement, Position};
use crate::Error;
use crate::ir::{Arena, Block, Function, Terminator};

/// SPIR-V allows 1,023 levels. The tests at the ends of constructs, and an alpha test, may add one.
const MAX_DEPTH: usize = 1022;
/// From this depth on, flat code matters more than plain `if`s.
const DEEP: usize = 32;

pub type ScopeId = usize;
const ROOT: ScopeId = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// No construct at all: the function's body, or a jump whose followers are reached only from its end.
    Plain,
    Selection,
    /// A switch, or one of the two above that must be one so that an edge can break out of it.
    Switch,
    Loop,
}

pub struct Scope {
    pub kind: Kind,
    pub owner: Block,
    pub parent: ScopeId,
    depth: usize,
    /// The nearest switch or loop around this scope, and the nearest loop.
    pub breakable: ScopeId,
    enclosing_loop: ScopeId,
    /// The least code of a target beyond this scope's owner that is reached by breaking out of this scope.
    pub least_escape: Option<u32>,
    /// For a loop: an edge reaches its latch from inside another loop.
    pub has_late_continue: bool,
    /// For a selection without followers: an edge goes on from its end to the end of its parent.
    pub forwards: bool,
}

impl Scope {
    fn is_breakable(&self) -> bool {
        matches!(self.kind, Kind::Switch | Kind::Loop)
    }
}

/// The first step of an edge to a follower or a latch.
#[derive(Clone, Copy)]
pub struct Route {
    /// The scope whose end it goes to; `None` if it goes straight to its latch.
    pub leaves: Option<ScopeId>,
    /// The scope that its target follows or continues.
    pub goal: ScopeId,
}

pub struct Scopes {
    pub all: Vec<Scope>,
    /// The scope that each block is in, and the one that its edges start in: its own construct, if it has one.
    pub containing: Arena<Block, ScopeId>,
    pub inner: Arena<Block, ScopeId>,
    /// For an owner, its first follower's code. The others' come next, and then its latch's.
    pub first_code: Arena<Block, u32>,
    pub code: Arena<Block, u32>,
    /// For each edge, in the order of the blocks; `None` for an edge to an arm and for a back edge.
    pub routes: Vec<Option<Route>>,
}

impl Scopes {
    pub fn new(func: &Function, loops: &Loops, placement: &mut Placement) -> Result<Self, Error> {
        let count = func.blocks.len();
        let mut scopes = Self {
            all: Vec::new(),
            containing: Arena::filled(count, ROOT),
            inner: Arena::filled(count, ROOT),
            first_code: Arena::filled(count, 0),
            code: Arena::filled(count, 0),
            routes: Vec::new(),
        };
        scopes.open(Kind::Plain, Function::ENTRY, ROOT);
        scopes.nest(func, loops, placement)?;
        let edges =
            func.blocks.iter().flat_map(|(block, data)| data.terminator.edges().iter().map(move |e| (block, e.target)));
        let is_routed = |from, to| placement.position[to] != Position::Arm && to > from;
        let edges: Vec<_> = edges.map(|(from, to)| is_routed(from, to).then_some((scopes.inner[from], to))).collect();
        edges.iter().flatten().for_each(|&(start, to)| scopes.make_reachable(placement, start, to));
        scopes.link_breakables();
        scopes.routes = edges.iter().map(|edge| edge.map(|(start, to)| scopes.route(placement, start, to))).collect();
        scopes.pass_escapes_outwards();
        Ok(scopes)
    }

    fn open(&mut self, kind: Kind, owner: Block, parent: ScopeId) -> ScopeId {
        let depth = self.all.get(parent).map_or(0, |parent| parent.depth + 1);
        let (breakable, enclosing_loop, least_escape) = (ROOT, ROOT, None);
        let (has_late_continue, forwards) = (false, false);
        self.all.push(Scope {
            kind,
            owner,
            parent,
            depth,
            breakable,
            enclosing_loop,
            least_escape,
            has_late_continue,
            forwards,
        });
        self.all.len() - 1
    }

    fn nest(&mut self, func: &Function, loops: &Loops, placement: &mut Placement) -> Result<(), Error> {
        let arms = Arms::new(func, loops, placement);
        let mut next_code = 0;
        for (block, data) in func.blocks.iter() {
            if placement.position[block] != Position::Follower && block != Function::ENTRY {
                self.containing[block] = self.inner[placement.owner[block]];
            }
            let containing = self.containing[block];
            let kind = match data.terminator {
                _ if loops.is_header(block) => Kind::Loop,
                Terminator::Branch { .. } => Kind::Selection,
                Terminator::Switch { .. } => Kind::Switch,
                _ => Kind::Plain,
            };
            if matches!(kind, Kind::Selection | Kind::Switch) && placement.followers[block].is_empty() {
                let is_deep = self.all[containing].depth >= DEEP;
                arms.continuation(func, placement, block, is_deep)
                    .into_iter()
                    .for_each(|arm| placement.make_follower(arm));
            }
            let followers = &placement.followers[block];
            let has_construct = kind != Kind::Plain || !followers.is_empty();
            self.inner[block] = if has_construct { self.open(kind, block, containing) } else { containing };
            if self.all[self.inner[block]].depth > MAX_DEPTH {
                return Err(Error::TooLarge { what: "levels of nested control flow", limit: MAX_DEPTH });
            }
            self.first_code[block] = next_code;
            for &follower in followers {
                let is_last = followers.last() == Some(&follower);
                self.containing[follower] =
                    if is_last { containing } else { self.open(Kind::Selection, block, containing) };
            }
            for &target in followers.iter().chain(&loops.latch_of[block]) {
                self.code[target] = next_code;
                next_code += 1;
            }
        }
        Ok(())
    }

    /// `start` and the scopes around it, up to but without the one that belongs to the owner of `target`; then that.
    fn way_out(&self, placement: &Placement, start: ScopeId, target: Block) -> (Vec<ScopeId>, ScopeId) {
        let (mut way, mut scope) = (Vec::new(), start);
        while self.all[scope].owner != placement.owner[target] {
            way.push(scope);
            scope = self.all[scope].parent;
        }
        (way, scope)
    }

    /// An edge can leave selections only by their ends, so nothing may follow those that it goes through.
    fn make_reachable(&mut self, placement: &Placement, start: ScopeId, target: Block) {
        let (way, goal) = self.way_out(placement, start, target);
        let ends_its_parent =
            |scope: &Scope| scope.kind == Kind::Selection && placement.followers[scope.owner].is_empty();
        if !self.all[goal].is_breakable() && !way.iter().all(|&scope| ends_its_parent(&self.all[scope])) {
            self.all[goal].kind = Kind::Switch;
        }
    }

    fn link_breakables(&mut self) {
        for id in 1..self.all.len() {
            let parent = self.all[id].parent;
            (self.all[id].breakable, self.all[id].enclosing_loop) =
                (self.innermost_breakable(parent), self.innermost_loop(parent));
        }
    }

    fn innermost_breakable(&self, id: ScopeId) -> ScopeId {
        if self.all[id].is_breakable() { id } else { self.all[id].breakable }
    }

    fn innermost_loop(&self, id: ScopeId) -> ScopeId {
        if self.all[id].kind == Kind::Loop { id } else { self.all[id].enclosing_loop }
    }

    fn route(&mut self, placement: &Placement, start: ScopeId, target: Block) -> Route {
        let (way, goal) = self.way_out(placement, start, target);
        let is_continue = placement.position[target] == Position::Latch;
        let nearest = self.innermost_breakable(start);
        let leaves = if !self.all[goal].is_breakable() {
            way.into_iter().for_each(|scope| self.all[scope].forwards = true);
            Some(start)
        } else if nearest == goal || self.innermost_loop(start) == goal {
            Some(goal).filter(|_| !is_continue)
        } else {
            self.all[goal].has_late_continue |= is_continue;
            self.note_escape(nearest, self.code[target]);
            Some(nearest)
        };
        Route { leaves, goal }
    }

    fn note_escape(&mut self, id: ScopeId, code: u32) {
        let least = &mut self.all[id].least_escape;
        *least = Some(least.map_or(code, |least| least.min(code)));
    }

    fn pass_escapes_outwards(&mut self) {
        for id in (1..self.all.len()).rev() {
            let outer = self.all[id].breakable;
            if let Some(code) = self.all[id].least_escape.filter(|&code| code < self.first_code[self.all[outer].owner])
            {
                self.note_escape(outer, code);
            }
        }
    }
}
