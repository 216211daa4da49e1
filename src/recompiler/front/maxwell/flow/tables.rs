//! The targets of BRX and JMX.
//!
//! A table's targets depend on the ways to its branch, and new targets open new ways. So the code is decoded in
//! rounds, until no table gains a case.

use super::scan::{Code, origin};
use super::search::{Point, Predecessors, Purpose, Search};
use super::values::MAX_LISTED;
use super::{End, Graph, MAX_INSTRUCTIONS};
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::{BankPlace, Environment, Error, ErrorKind};
use crate::ir::Stage;
use std::collections::BTreeMap;

/// The instructions that all rounds together may pass.
const MAX_STEPS: usize = 1 << 24;
const UNBOUNDED: ErrorKind = ErrorKind::Unsupported("an indirect branch whose targets cannot be bounded");
const TOO_MANY_ENTRIES: ErrorKind = ErrorKind::TooLarge { what: "entries in jump tables", limit: MAX_INSTRUCTIONS };

#[derive(Default)]
pub struct Table {
    /// Each value of the register, and the address that it leads to.
    pub cases: BTreeMap<u32, u32>,
    /// The register may hold other values, which end the invocation.
    pub is_open: bool,
    /// Those take the first case instead. An invocation of a patch that ended would cost the others their barriers.
    keeps_invocations: bool,
}

pub fn read_constant(
    environment: &dyn Environment,
    place: BankPlace,
    constants: &mut Vec<(BankPlace, u32)>,
) -> Result<u32, ErrorKind> {
    if !place.offset.is_multiple_of(4) {
        return Err(ErrorKind::Illegal("a target is read from an unaligned constant"));
    }
    let value = environment.constant(place).ok_or(ErrorKind::UnknownConstant(place))?;
    constants.push((place, value));
    Ok(value)
}

/// The graph of the code that is known so far.
struct Round {
    graph: Graph,
    predecessors: Predecessors,
    /// Each branch through a table. One in a subroutine is here for each call.
    branches: Vec<(Point, usize)>,
}

impl Round {
    fn new(code: &Code) -> Result<Self, Error> {
        let graph = Graph::without_order(code)?;
        let mut predecessors: Predecessors = vec![Default::default(); graph.nodes.len()];
        let mut branches = Vec::new();
        for (number, node) in graph.nodes.iter().enumerate() {
            for (edge, &to) in node.successors.iter().enumerate() {
                predecessors[to].push((number, edge));
            }
            if let End::Table(table) = node.end {
                branches.push((Point { node: number, item: node.items.end - 1 }, table as usize));
            }
        }
        Ok(Self { graph, predecessors, branches })
    }
}

impl Code {
    /// Finds the cases of every table that control can reach, and decodes the code that they lead to.
    pub(super) fn fill_tables(&mut self, environment: &dyn Environment) -> Result<(), Error> {
        let (mut steps, mut entries) = (0, 0);
        loop {
            let round = Round::new(self)?;
            steps += round.graph.nodes.iter().map(|node| node.items.len() + node.successors.len()).sum::<usize>();
            let (new, old): (Vec<_>, Vec<_>) =
                round.branches.iter().partition(|&&(_, table)| self.tables[table].cases.is_empty());
            let mut targets = Vec::new();
            for branches in [new, old] {
                // The old ones are looked at again only when the new ones lead nowhere.
                if !targets.is_empty() {
                    break;
                }
                for (point, table) in branches {
                    let branch = self.items[point.item].inst;
                    let found = self.search(&round, point, environment, &mut steps).map_err(|kind| kind.at(&branch))?;
                    self.add_cases(table, found, environment, &mut targets).map_err(|kind| kind.at(&branch))?;
                    if entries + targets.len() > MAX_INSTRUCTIONS {
                        return Err(TOO_MANY_ENTRIES.into());
                    }
                }
            }
            if targets.is_empty() {
                return Ok(());
            }
            entries += targets.len();
            self.constants.sort_unstable();
            self.constants.dedup();
            self.scan_from(environment, targets)?;
        }
    }

    /// The cases of the branch at `point`. Where only a signed bound limits them, it has those that are not negative.
    fn search(
        &mut self,
        round: &Round,
        point: Point,
        environment: &dyn Environment,
        steps: &mut usize,
    ) -> Result<Table, ErrorKind> {
        let branch = self.items[point.item].inst;
        let purpose = if branch.has(Name::Target) { Purpose::Target } else { Purpose::Index };
        for (seeks_limits, trusts_signs) in [(false, false), (false, true), (true, false), (true, true)] {
            if *steps > MAX_STEPS {
                return Err(ErrorKind::TooLarge { what: "steps in the search of its jump tables", limit: MAX_STEPS });
            }
            let mut search = Search {
                items: &self.items,
                graph: &round.graph,
                predecessors: &round.predecessors,
                environment,
                constants: &mut self.constants,
                trusts_signs,
                seeks_limits,
                compared: BTreeMap::new(),
                is_open: trusts_signs,
                steps: 0,
                narrowing_steps: 0,
            };
            let selectors = search.selectors(point, purpose)?.listed();
            let mut cases = BTreeMap::new();
            for &value in selectors.iter().flatten() {
                let target = match branch.target() {
                    Some(base) => Some(base.wrapping_add(value)),
                    None => {
                        let offset = value.wrapping_add(branch.immediate(Name::Offset));
                        search.load(branch.get(Name::Bank), offset, 4)?.map(|word| origin(&branch).wrapping_add(word))
                    }
                };
                match target.filter(|target| target.wrapping_sub(self.entry).is_multiple_of(8)) {
                    Some(target) => drop(cases.insert(value, target)),
                    None => search.is_open = true,
                }
            }
            *steps += search.steps;
            if selectors.is_some() {
                return Ok(Table { cases, is_open: search.is_open, ..Table::default() });
            }
        }
        Err(UNBOUNDED)
    }

    /// Adds the ordinals of the new cases' targets to `targets`.
    fn add_cases(
        &mut self,
        table: usize,
        mut found: Table,
        environment: &dyn Environment,
        targets: &mut Vec<u32>,
    ) -> Result<(), ErrorKind> {
        // A loose bound reaches past the table, into other constants. If no entry leads to code, the code is missing.
        let leads_to_code = |target: &u32| self.checked_ordinal(environment, *target).is_ok();
        if found.cases.values().any(leads_to_code) {
            let entries = found.cases.len();
            found.cases.retain(|_, target| leads_to_code(target));
            found.is_open |= found.cases.len() < entries;
        }
        self.tables[table].is_open |= found.is_open;
        self.tables[table].keeps_invocations = environment.header().stage == Stage::TessControl;
        for (value, target) in found.cases {
            if self.tables[table].cases.insert(value, target).is_none() {
                targets.push(self.checked_ordinal(environment, target)?);
            }
        }
        if self.tables[table].cases.len() > MAX_LISTED { Err(UNBOUNDED) } else { Ok(()) }
    }

    /// Whether some index could not be shown to stay within its table.
    pub fn has_open_table(&self) -> bool {
        self.tables.iter().any(|table| table.is_open)
    }
}

impl Table {
    /// Whether the default case ends the invocation. Otherwise the first case is the default, since the register has no
    /// other values. A branch that no invocation takes has no cases.
    pub fn exits_by_default(&self) -> bool {
        self.is_open && !self.keeps_invocations || self.cases.is_empty()
    }
}
