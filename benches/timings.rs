//! The time that each workload takes, and each pass.

mod workloads;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use shadewright::ir::Program;
use shadewright::{Observer, Optimisation, Shader};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

fn each_workload(criterion: &mut Criterion) {
    for workload in workloads::all() {
        let (group, input) = workload.name.split_once('/').expect("a name has a group");
        let mut work = workload.warm();
        let mut group = criterion.benchmark_group(group);
        group.throughput(Throughput::Elements(work() as u64)).bench_function(input, |bencher| bencher.iter(&mut work));
    }
}

/// The time in each pass that changed something.
#[derive(Default)]
struct Stopwatch {
    start: Option<Instant>,
    totals: BTreeMap<&'static str, Duration>,
}

impl Observer for Stopwatch {
    fn before_pass(&mut self, _: &'static str) {
        self.start = Some(Instant::now());
    }

    fn after_pass(&mut self, pass: &'static str, _: &Program) {
        let time = self.start.take().map(|start| start.elapsed());
        *self.totals.entry(pass).or_default() += time.unwrap_or_default();
    }
}

/// A pass is timed where it runs, on what the passes before it leave. The host is weak, so that all have work.
fn each_pass(criterion: &mut Criterion) {
    let (profile, programs) = (workloads::weak_host(), workloads::programs_for_all_passes());
    let run = |rounds| {
        let mut stopwatch = Stopwatch::default();
        for program in (0..rounds).flat_map(|_| &programs) {
            _ = Shader::with_options(program.clone(), &profile, Optimisation::Full, &mut stopwatch);
        }
        stopwatch.totals
    };
    let mut group = criterion.benchmark_group("pass");
    group.throughput(Throughput::Elements(programs.iter().map(Program::instruction_count).sum::<usize>() as u64));
    for pass in run(1).into_keys() {
        group.bench_function(pass, |bencher| bencher.iter_custom(|rounds| run(rounds)[pass]));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .sample_size(10)
        .nresamples(2000);
    targets = each_workload, each_pass
}
criterion_main!(benches);
