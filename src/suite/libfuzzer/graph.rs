//! Control-flow graphs of any shape: irreducible, with endless loops, dead blocks and merge points that cannot be met.
//!
//! Each invocation walks the graph as a hash of its path tells it, and writes that hash. It takes no edge from which
//! there is no way out, and once its fuel is gone it takes the shortest. The compiler can know neither, so the graph
//! needs no edge that is there only to make it end.

use crate::case::Case;
use crate::language::Source;
use arbitrary::{Arbitrary, Result, Unstructured};
use shadewright_recompiler::Optimisation;
use shadewright_recompiler::ir::cfg::{Dominators, Predecessors};
use shadewright_recompiler::ir::{
    Arena, Block, Builder, Edge, Function, Merge, Op, Terminator, Type, Value, Var, text,
};

const MAX_NODES: usize = 64;
/// How many choices an invocation makes freely.
const FUEL: u32 = 24;

/// The variables of [`Graph::prologue`].
const STATE: Var = Var(0);
const RESULT: Var = Var(1);

pub(super) struct Graph {
    /// The last one returns.
    nodes: Vec<Node>,
    optimisation: Optimisation,
    round_trip: bool,
    /// The hash and the fuel are block parameters, and not in a local.
    has_parameters: bool,
    is_in_callee: bool,
    /// The structurizer heeds merge points only in a program with a convergent operation.
    is_convergent: bool,
}

#[derive(Default)]
struct Node {
    end: End,
    targets: Vec<usize>,
    merge: Merge,
    /// A jump with nothing before it.
    is_empty: bool,
    /// It decides by a constant.
    is_decided: bool,
    /// It uses a value of the dominator this far up the tree, unless this is 0.
    reach: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum End {
    #[default]
    Return,
    Discard,
    Unreachable,
    Jump,
    Branch,
    Switch,
}

/// The entry block comes before the nodes, since no edge may lead to it.
fn block_of(node: usize) -> Block {
    Block(node as u32 + 1)
}

/// Four bytes of settings, then eight for each node.
impl<'a> Arbitrary<'a> for Graph {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let [settings, round_trip, ..] = bytes.arbitrary::<[u8; 4]>()?;
        let count = bytes.len().div_ceil(8).min(MAX_NODES);
        let nodes = (0..count).map(|position| Ok(Node::new(bytes.arbitrary()?, position, count)));
        Ok(Self {
            nodes: nodes.chain([Ok(Node::default())]).collect::<Result<_>>()?,
            optimisation: if settings & 1 == 0 { Optimisation::AsWritten } else { Optimisation::Full },
            round_trip: round_trip % 8 == 1,
            has_parameters: settings & 2 != 0,
            is_in_callee: settings & 4 != 0,
            is_convergent: settings & 8 != 0,
        })
    }
}

impl Node {
    fn new([kind, flavour, hint, merge, targets @ ..]: [u8; 8], position: usize, last: usize) -> Self {
        // Mostly nearby, so that a node that comes or goes leaves distant ones as they are.
        let target = |byte: u8| match usize::from(byte) {
            near @ ..224 => position.saturating_add_signed([1, 2, 3, 1, 4, 6, 0, -1, -2, 2, -4][near % 11]).min(last),
            far => (far - 224) * last / 31,
        };
        let (end, edges) = match kind % 32 {
            ..17 => (End::Branch, 2),
            17..23 => (End::Jump, 1),
            23..29 => (End::Switch, [3, 4, 2, 4, 3, 4, 3, 1][usize::from(kind / 32)]),
            29 => (End::Return, 0),
            30 => (End::Discard, 0),
            _ => (End::Unreachable, 0),
        };
        let merge = match hint % 8 {
            5 | 6 => Merge::Selection(block_of(target(merge))),
            7 => Merge::Loop { exit: block_of(target(merge)), latch: None },
            _ => Merge::None,
        };
        Self {
            end,
            targets: targets.into_iter().take(edges).map(target).collect(),
            merge,
            is_empty: end == End::Jump && flavour & 1 == 1,
            is_decided: flavour >= 240,
            reach: flavour >> 1 & 3,
        }
    }
}

impl Graph {
    pub fn case(&self) -> Case {
        let mut program = text::parse(&self.prologue()).expect("the prologue is well-formed");
        let func = program.functions.items_mut().last_mut().expect("a program has a function");
        let (distances, mut hashes) = (self.distances(), Arena::filled(self.nodes.len() + 1, None));
        self.lay_out(func, distances[0].is_some());
        let dominators = Dominators::new(func, &Predecessors::new(func));
        let unreachable = func.blocks.handles().filter(|&block| !dominators.is_reachable(block));
        for block in dominators.order()[1..].iter().copied().chain(unreachable) {
            let node = &self.nodes[block.0 as usize - 1];
            let dominator = (0..node.reach).fold(block, |block, _| dominators.parent(block));
            hashes[block] = self.fill(&mut Builder::new(func, block), node, hashes[dominator], &distances);
        }
        Case {
            optimisation: self.optimisation,
            round_trip: self.round_trip,
            source: Source::Ir(vec![program]),
            ..Case::default()
        }
    }

    /// Gives each invocation a hash of its own. The graph goes into the last function.
    fn prologue(&self) -> String {
        let derivative = if self.is_convergent { "%step = deriv_x %x\nstore @slope, %step" } else { "" };
        let call = if self.is_in_callee { "call walk()\nreturn\n}\nfn walk() {" } else { "" };
        format!(
            "stage frag
            @state = local i32[2]
            @result = output i32 location=0
            @slope = output f32 location=1
            @coordinates = input frag_coord
            fn main() {{
                %x: f32 = load @coordinates[0]
                %y: f32 = load @coordinates[1]
                {derivative}
                %column: i32 = f_to_u %x
                %row: i32 = f_to_u %y
                %high = shl %row, 8
                %seed = xor %high, %column
                store @state[0], %seed
                store @state[1], {FUEL}
                {call}
                return
            }}"
        )
    }

    /// For each node, the fewest edges to a return or a discard.
    fn distances(&self) -> Vec<Option<usize>> {
        let is_exit = |node: &Node| matches!(node.end, End::Return | End::Discard);
        let mut distances: Vec<_> = self.nodes.iter().map(|node| is_exit(node).then_some(0)).collect();
        for distance in 1..self.nodes.len() {
            for (position, node) in self.nodes.iter().enumerate() {
                if distances[position].is_none() && node.targets.iter().any(|&to| distances[to] == Some(distance - 1)) {
                    distances[position] = Some(distance);
                }
            }
        }
        distances
    }

    /// Ends the entry block, and makes the others with their edges, which is enough to find dominators.
    fn lay_out(&self, func: &mut Function, has_way_out: bool) {
        let mut build = Builder::new(func, Function::ENTRY);
        let state = [0, 1].map(|offset| build.load_at(Type::I32, STATE, offset));
        let args = if self.has_parameters { &state[..] } else { &[] };
        let [first, last] = [0, self.nodes.len() - 1].map(|node| Edge::new(block_of(node), args));
        if has_way_out {
            build.terminate(Terminator::Jump(first));
        } else {
            let never = build.op_const(Op::IEq, state[0], u64::MAX);
            build.branch(never, first, last);
        }
        for node in &self.nodes {
            let block = func.add_block();
            for _ in args {
                func.add_param(block, Type::I32);
            }
            let edges = node.targets.iter().map(|&target| block_of(target).into()).collect();
            func.blocks[block].terminator = Terminator::Switch { selector: state[0], cases: Vec::new(), edges };
            func.blocks[block].merge = node.merge;
        }
    }

    /// Gives the node's hash, if it has one.
    fn fill(&self, b: &mut Builder<'_>, node: &Node, far: Option<Value>, distances: &[Option<usize>]) -> Option<Value> {
        let params = b.func.blocks[b.block].params.clone();
        if node.is_empty {
            b.jump(block_of(node.targets[0]), &params);
            return None;
        }
        let [old, fuel] = match params[..] {
            [hash, fuel] => [hash, fuel],
            _ => [0, 1].map(|offset| b.load_at(Type::I32, STATE, offset)),
        };
        let marked = b.op_const(Op::IAdd, old, b.block.0.into());
        let spread = b.op_const(Op::IMul, marked, 0x9e37_79b1);
        let hash = far.map_or(spread, |far| b.op(Op::Xor, &[spread, far]));
        let fuel = if node.targets.len() > 1 { b.op_const(Op::ISub, fuel, 1) } else { fuel };
        let args = if self.has_parameters { &[hash, fuel][..] } else { &[] };
        if !self.has_parameters {
            b.store_at(STATE, 0, hash);
            b.store_at(STATE, 1, fuel);
        }
        let edge = |nth: usize| Edge::new(block_of(node.targets[nth]), args);
        let terminator = match node.end {
            End::Return => {
                b.store_at(RESULT, 0, hash);
                Terminator::Return(None)
            }
            End::Discard => Terminator::Discard,
            End::Unreachable => Terminator::Unreachable,
            End::Jump => Terminator::Jump(edge(0)),
            End::Branch => {
                let way = node.choose(b, hash, fuel, distances);
                Terminator::Branch { condition: b.op_const(Op::IEq, way, 0), edges: [edge(0), edge(1)] }
            }
            End::Switch => Terminator::Switch {
                selector: node.choose(b, hash, fuel, distances),
                cases: (1..node.targets.len() as u32).collect(),
                edges: (0..node.targets.len()).map(edge).collect(),
            },
        };
        b.terminate(terminator);
        Some(hash)
    }
}

impl Node {
    /// The position of the edge to take.
    fn choose(&self, b: &mut Builder<'_>, hash: Value, fuel: Value, distances: &[Option<usize>]) -> Value {
        let distance = |edge: &u32| distances[self.targets[*edge as usize]];
        let open = (0..self.targets.len() as u32).filter(|edge| distance(edge).is_some());
        let shortest = b.word(open.clone().min_by_key(distance).unwrap_or(0));
        if self.is_decided {
            return shortest;
        }
        // The top four bits of the hash pick one of the table's sixteen pairs of bits.
        let table = b.word(open.cycle().take(16).fold(0, |table, edge| table << 2 | edge));
        let high = b.op_const(Op::UShr, hash, 27);
        let position = b.op_const(Op::And, high, 30);
        let shifted = b.op(Op::UShr, &[table, position]);
        let free = b.op_const(Op::And, shifted, 3);
        let has_fuel = b.op_const(Op::SGt, fuel, 0);
        b.select(has_fuel, free, shortest)
    }
}
