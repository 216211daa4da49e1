//! How long it takes to emit a shader that is already translated. The inputs are frozen, so that figures compare.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use shadewright::ir::text::parse_verified;
use shadewright::{Bindings, Emitter, Profile, RuntimeInfo, Shader};
use std::hint::black_box;

const INPUTS: [(&str, &str); 2] =
    [("compute", include_str!("inputs/compute.ir")), ("fragment", include_str!("inputs/fragment.ir"))];

fn emission(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("emit");
    let (runtime, mut emitter) = (RuntimeInfo::default(), Emitter::default());
    for (name, text) in INPUTS {
        let program = parse_verified(text).expect("the input is well-formed");
        let shader = Shader::new(program, &Profile::default()).expect("the default host can run it");
        let mut emit = || black_box(&shader).emit(&runtime, &mut Bindings::default(), &mut emitter).expect("it emits");
        group.throughput(Throughput::Bytes(size_of_val(emit().words.as_slice()) as u64));
        group.bench_function(name, |bencher| bencher.iter(&mut emit));
    }
    group.finish();
}

criterion_group!(benches, emission);
criterion_main!(benches);
