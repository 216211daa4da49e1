//! The structurizer's output grows linearly and stays within SPIR-V's limits.

use shadewright::ir::text::parse;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright::{Bindings, Emitter, Error, Profile, RuntimeInfo, Shader};
use std::fmt::Write;

const START: &str = "stage comp\n@data = storage size=8\nfn main() {\n%x: i32 = load @data\n";

/// Loops within loops, the innermost of which can leave any number of them.
fn nest(depth: usize) -> String {
    let mut text = format!("{START}jump head0(%x)\n");
    for level in 0..depth {
        writeln!(text, "head{level}(%a{level}: i32):\n%b{level} = iadd %a{level}, 1").unwrap();
        writeln!(text, "jump head{}(%b{level})", level + 1).unwrap();
    }
    let exits: String = (0..depth).map(|level| format!(", {level}: tail{level}(%v)")).collect();
    writeln!(text, "head{depth}(%v: i32):\nswitch %v, tail{}(%v){exits}", depth - 1).unwrap();
    for level in (0..depth).rev() {
        let after = if level == 0 { "done".to_owned() } else { format!("tail{}", level - 1) };
        writeln!(text, "tail{level}(%c{level}: i32):\n%again{level} = ult %c{level}, {}", 2 * depth - level).unwrap();
        writeln!(text, "branch %again{level}, head{level}(%c{level}), {after}(%c{level})").unwrap();
    }
    text + "done(%r: i32):\nstore @data[4], %r\nreturn\n}\n"
}

/// Each step may skip all that is left, or go back into the middle of the chain, which makes it irreducible.
fn tangle(length: usize) -> String {
    let mut text = format!("{START}%odd = ine %x, 0\nbranch %odd, step0(%x), step1(%x)\n");
    for step in 0..length {
        writeln!(text, "step{step}(%a{step}: i32):\n%b{step} = iadd %a{step}, 1").unwrap();
        writeln!(text, "switch %b{step}, step{}(%b{step}), 9: step0(%b{step}), 999: step{length}(%a{step})", step + 1)
            .unwrap();
    }
    text + &format!("step{length}(%r: i32):\nstore @data[4], %r\nreturn\n}}\n")
}

/// Every case falls through to the next.
fn wide_switch(cases: usize) -> String {
    let edges: String = (1..cases).map(|case| format!(", {case}: case{case}(%x)")).collect();
    let mut text = format!("{START}switch %x, case0(%x){edges}\n");
    for case in 0..cases {
        writeln!(text, "case{case}(%a{case}: i32):\n%b{case} = iadd %a{case}, %x\njump case{}(%b{case})", case + 1)
            .unwrap();
    }
    text + &format!("case{cases}(%r: i32):\nstore @data[4], %r\nreturn\n}}\n")
}

/// Each test may jump to the end, which as nested `if`s would pass the limit on depth.
fn early_exits(count: usize) -> String {
    let mut text = START.to_owned();
    for test in 0..count {
        writeln!(
            text,
            "store @data, {test}\n%stop{test} = ieq %x, {}\nbranch %stop{test}, done, on{test}\non{test}:",
            test + 1
        )
        .unwrap();
    }
    text + "jump done\ndone:\nstore @data[4], 1\nreturn\n}\n"
}

fn words(text: &str) -> Result<usize, Error> {
    let shader = Shader::new(parse(text).unwrap(), &Profile::default())?;
    Ok(shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default())?.words.len())
}

/// As many locals as there are `break`s, which as parameters would need an argument for each pair.
fn locals_and_breaks(count: usize) -> String {
    let mut text =
        START.replace("fn main", &format!("@locals = local i32[{count}] zeroed\nfn main")) + "jump head\nhead:\n";
    for n in 0..count {
        writeln!(text, "store @locals[{n}], %x\n%y{n}: i32 = atomic_add @data, 1\n%stop{n} = ugt %y{n}, {count}")
            .unwrap();
        writeln!(text, "branch %stop{n}, done, on{n}\non{n}:").unwrap();
    }
    text += "jump head\ndone:\n";
    for n in 0..count {
        writeln!(text, "%z{n}: i32 = load @locals[{n}]\nstore @data[4], %z{n}").unwrap();
    }
    text + "return\n}\n"
}

/// A program of a given size.
type Shape = fn(usize) -> String;

const SHAPES: [(Shape, usize); 5] =
    [(nest, 50), (tangle, 300), (wide_switch, 2000), (early_exits, 300), (locals_and_breaks, 100)];

#[test]
fn each_shape_computes_the_same_once_structured() {
    for (shape, _) in SHAPES {
        let report = check_case(&Case::parse(&shape(40)).unwrap());
        assert!(matches!(report.verdict, Verdict::Pass) && report.compared > 0, "{:?}\n{}", report.verdict, shape(3));
    }
}

#[test]
fn output_grows_linearly_on_a_small_stack() {
    let measure = || {
        for (shape, size) in SHAPES {
            let (small, large) = (words(&shape(size)).unwrap(), words(&shape(10 * size)).unwrap());
            assert!(large <= 11 * small, "{small} words, then {large}, for\n{}", shape(3));
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(measure).unwrap().join().unwrap();
}

#[test]
fn a_nest_past_the_limit_is_refused() {
    assert!(matches!(words(&nest(1100)), Err(Error::TooLarge { what: "levels of nested control flow", .. })));
}

#[test]
fn a_local_that_is_costly_only_until_branches_fold_is_promoted() {
    let cases: String = (1..100).map(|case| format!(", {case}: case{case}")).collect();
    let arms: String = (1..100).map(|case| format!("case{case}:\nstore @data, {case}\njump done\n")).collect();
    let start = START.replace("fn main", "@local = local i32 zeroed\nfn main");
    let end = "case0:\nstore @local, %x\njump done\ndone:\n%r: i32 = load @local\nstore @data[4], %r\nreturn\n}";
    let program = parse(&format!("{start}switch 0, case0{cases}\n{arms}{end}")).unwrap();
    assert_eq!(Shader::new(program, &Profile::default()).unwrap().program().instruction_count(), 3);
}
