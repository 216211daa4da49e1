//! Programs of any size, in the shapes that a compiler is most likely to be slow on.

use std::fmt::Write;

const START: &str = "stage comp\n@data = storage size=8\nfn main() {\n%x: i32 = load @data\n";

/// The text of a program of about so many instructions.
pub type Shape = fn(usize) -> String;

pub const SHAPES: [(&str, Shape); 4] =
    [("straight", straight), ("nests", nests), ("switch", switch), ("irreducible", irreducible)];

fn straight(instructions: usize) -> String {
    let mut text = format!("{START}%v0 = iadd %x, 1\n");
    for n in 1..instructions {
        let op = ["iadd", "xor", "imul", "isub"][n % 4];
        let other = if n % 3 == 0 { (2 * n + 1).to_string() } else { format!("%v{}", n / 2) };
        writeln!(text, "%v{n} = {op} %v{}, {}", n - 1, if n < 3 { "%x" } else { &other }).unwrap();
    }
    text + &format!("store @data[4], %v{}\nreturn\n}}\n", instructions - 1)
}

/// Loops 256 deep, one nest after another.
fn nests(instructions: usize) -> String {
    const DEPTH: usize = 256;
    let count = instructions.div_ceil(4 * DEPTH);
    let mut text = format!("{START}jump head0_0(%x)\n");
    for nest in 0..count {
        for level in 0..DEPTH {
            let at = format!("{nest}_{level}");
            let inner = if level + 1 < DEPTH { format!("head{nest}_{}", level + 1) } else { format!("tail{at}") };
            writeln!(text, "head{at}(%a{at}: i32):\n%b{at} = iadd %a{at}, %x\njump {inner}(%b{at})").unwrap();
        }
        for level in (0..DEPTH).rev() {
            let at = format!("{nest}_{level}");
            let outer = if level > 0 { format!("tail{nest}_{}", level - 1) } else { format!("head{}_0", nest + 1) };
            writeln!(text, "tail{at}(%c{at}: i32):\n%again{at} = ult %c{at}, {}", 1000 - level).unwrap();
            writeln!(text, "branch %again{at}, head{at}(%c{at}), {outer}(%c{at})").unwrap();
        }
    }
    text + &format!("head{count}_0(%r: i32):\nstore @data[4], %r\nreturn\n}}\n")
}

/// One switch, whose cases each give a value to the block after it.
fn switch(instructions: usize) -> String {
    let cases = instructions / 3;
    let edges: String = (1..cases).map(|case| format!(", {case}: case{case}")).collect();
    let mut text = format!("{START}switch %x, case0{edges}\n");
    for case in 0..cases {
        writeln!(text, "case{case}:\n%a{case} = imul %x, {}\n%b{case} = xor %a{case}, %x", 2 * case + 3).unwrap();
        writeln!(text, "jump done(%b{case})").unwrap();
    }
    text + "done(%r: i32):\nstore @data[4], %r\nreturn\n}\n"
}

/// A chain with two entries, in which each step may go back to the start or leave.
fn irreducible(instructions: usize) -> String {
    let length = instructions / 2;
    let mut text = format!("{START}%odd = ine %x, 0\nbranch %odd, step0(%x), step1(%x)\n");
    for step in 0..length {
        writeln!(text, "step{step}(%a{step}: i32):\n%b{step} = iadd %a{step}, %x").unwrap();
        writeln!(text, "switch %b{step}, step{}(%b{step}), 9: step0(%b{step}), 999: step{length}(%a{step})", step + 1)
            .unwrap();
    }
    text + &format!("step{length}(%r: i32):\nstore @data[4], %r\nreturn\n}}\n")
}
