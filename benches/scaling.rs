//! How time and memory grow with the size of a program, from IR to words. Each figure is the best of several runs.

#[path = "workloads/shapes.rs"]
mod shapes;

use shadewright::{Bindings, Emitter, Profile, RuntimeInfo, Shader, ir};
use std::time::Instant;

const SIZES: [usize; 3] = [1000, 10_000, 100_000];

/// Seconds and peak bytes, each for one instruction.
fn measure(text: &str) -> (f64, f64) {
    let program = ir::text::parse(text).expect("the shape is well-formed");
    let compile = || {
        let (program, start) = (program.clone(), Instant::now());
        let shader = Shader::new(program, &Profile::default()).expect("it is within the limits");
        shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default()).expect("it emits");
        start.elapsed().as_secs_f64()
    };
    let bytes = allocation_counter::measure(|| _ = compile()).bytes_max;
    let mut seconds = f64::INFINITY;
    allocation_counter::opt_out(|| seconds = (0..15).map(|_| compile()).fold(seconds, f64::min));
    let instructions = program.instruction_count() as f64;
    (seconds / instructions, bytes as f64 / instructions)
}

fn main() {
    println!("{:<12} {:>26}   {:>26}", "", "ns an instruction; growth", "bytes likewise");
    for (name, shape) in shapes::SHAPES {
        let [small, medium, large] = SIZES.map(|size| measure(&shape(size)));
        let row = |[a, b, c]: [f64; 3]| format!("{a:4.0} {b:4.0} {c:4.0} {:4.1}x {:4.1}x", 10.0 * b / a, 10.0 * c / b);
        let (times, bytes) = ([small.0, medium.0, large.0].map(|seconds| 1e9 * seconds), [small.1, medium.1, large.1]);
        println!("{name:<12} {}   {}", row(times), row(bytes));
    }
}
