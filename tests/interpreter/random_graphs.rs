//! Lanes that walk a random graph together must each do what a walk of their own does, and meet again at its end.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use shadewright::suite::language::ir::interpreter::Coverage;
use std::fmt::Write;

const LANES: u32 = 16;
const STEPS: u32 = 24;

/// For each block, where it may go. One past the last block is the end.
type Graph = Vec<[usize; 2]>;

fn walk(graph: &Graph, lane: u32) -> u32 {
    let (mut block, mut hash) = (0, lane);
    for _ in 0..STEPS {
        let Some(targets) = graph.get(block) else { break };
        hash = (hash ^ block as u32).wrapping_mul(0x9e37_79b1).wrapping_add(1);
        block = targets[(hash >> 31) as usize];
    }
    hash
}

fn program(graph: &Graph) -> String {
    let end = graph.len();
    let mut text = format!(
        "stage comp workgroup_size={LANES}\n@id = input local_invocation_index\n@out = storage size=64\n\
         fn main() {{\n%lane = load @id\njump b0(%lane, 0)\n"
    );
    for (n, [first, second]) in graph.iter().enumerate() {
        let next = format!("(%hash{n}, %next{n})");
        writeln!(
            text,
            "b{n}(%old{n}: i32, %step{n}: i32):\n%mixed{n} = xor %old{n}, {n}\n%wide{n} = imul %mixed{n}, 0x9e3779b1\n\
             %hash{n} = iadd %wide{n}, 1\n%next{n} = iadd %step{n}, 1\n%bit{n} = ushr %hash{n}, 31\n\
             %more{n} = ult %next{n}, {STEPS}\n%way{n} = select %more{n}, %bit{n}, 2\n\
             switch %way{n}, b{end}{next}, 0: b{first}{next}, 1: b{second}{next}"
        )
        .unwrap();
    }
    text + &format!(
        "b{end}(%hash: i32, %steps: i32):\nbarrier execution=workgroup\nstore @out[%lane * 4], %hash\nreturn\n}}"
    )
}

#[test]
fn lanes_agree_with_single_walks() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..300 {
        let blocks = random.random_range(1..12);
        // The first way leads on, so that every block is reachable.
        let graph: Graph = (0..blocks).map(|block| [block + 1, random.random_range(0..=blocks)]).collect();
        let outcome = super::run(&program(&graph), &mut Coverage::default()).unwrap().unwrap();
        for lane in 0..LANES {
            let stored = outcome.resources.buffers[0].load(u64::from(lane) * 4, 32).unwrap();
            assert_eq!(stored.bits(), u64::from(walk(&graph, lane)), "lane {lane} of {graph:?}");
        }
    }
}
