//! Prints a line for each workload: its name, its allocations when warm, and the size of its result.

mod workloads;

fn main() {
    for workload in workloads::all() {
        let (mut work, mut size) = (workload.warm(), 0);
        let allocations = allocation_counter::measure(|| size = work()).count_total;
        println!("{:<30} {allocations:>7} {size:>7}", workload.name);
    }
}
