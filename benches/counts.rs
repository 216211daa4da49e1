//! The instructions that each workload executes, under callgrind. `ci/bench` installs what this needs.

mod workloads;

use gungraun::prelude::*;
use workloads::Work;

fn warm(position: usize) -> Work {
    let workload = &workloads::all()[position];
    eprintln!("{}", workload.name);
    workload.warm()
}

// It gives the work back, so that dropping it is not counted.
#[library_benchmark]
#[benches::workload(iter = 0..workloads::all().len(), setup = warm)]
fn count(mut work: Work) -> (usize, Work) {
    (work(), work)
}

library_benchmark_group!(name = instructions, benchmarks = count);
main!(library_benchmark_groups = instructions);
