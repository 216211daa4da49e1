//! The values of each opcode, which the translation and the evaluator must both give.

use shadewright::front::{arb, tgsi};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright::suite::language::arb::Arb;
use shadewright::suite::language::textual::{Language, Translated};
use shadewright::suite::language::tgsi::Tgsi;
use shadewright_spirv::machine::{AttributeInput, Cell, Emission, Outcome, Port, Stage, Words};

/// One line of a file, whose head describes them.
struct Test<'a> {
    line: &'a str,
    stage: &'a str,
    preamble: &'a str,
    code: &'a str,
    operands: Vec<[u32; 4]>,
    results: &'a str,
}

fn is_wide(number: &str) -> bool {
    number.contains(':')
}

fn bits_of(number: &str) -> u64 {
    let integer = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse::<i64>().ok().map(|value| value as u64),
    };
    match number.split_once(':') {
        Some(("d", double)) => double.parse::<f64>().unwrap().to_bits(),
        Some((_, long)) => integer(long).unwrap(),
        None => integer(number).map_or_else(|| number.parse::<f32>().unwrap().to_bits(), |bits| bits as u32).into(),
    }
}

/// Its numbers repeat until it is full.
fn operand(text: &str) -> [u32; 4] {
    let halves = |number| {
        [bits_of(number) as u32, (bits_of(number) >> 32) as u32].into_iter().take(1 + usize::from(is_wide(number)))
    };
    let words: Vec<_> = text.split_whitespace().flat_map(halves).collect();
    std::array::from_fn(|channel| words[channel % words.len()])
}

fn tests(file: &str) -> Vec<Test<'_>> {
    let (mut stage, mut preamble, mut tests) = ("", "", Vec::new());
    for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(section) = line.strip_prefix('[') {
            (stage, preamble) = section.split_once(']').unwrap();
            continue;
        }
        let (given, results) = line.split_once(" -> ").unwrap();
        let mut parts = given.split(" | ");
        let code = parts.next().unwrap();
        tests.push(Test { line, stage, preamble, code, operands: parts.map(operand).collect(), results });
    }
    tests
}

impl Test<'_> {
    /// With a bare opcode given its operands.
    fn statements(&self) -> Vec<String> {
        if self.code.contains(' ') {
            return self.code.split("; ").map(str::to_owned).collect();
        }
        vec![format!("{} R, {}", self.code, ["A", "B", "C", "D"][..self.operands.len()].join(", "))]
    }

    fn tgsi(&self, reads_attributes: bool) -> String {
        let (declarations, done) = match self.stage {
            "COMP" => (
                "DCL SV[0], THREAD_ID; DCL BUFFER[0]",
                "SHL S, SV[0].xxxx, K.wwww; UADD S, S, S; STORE BUFFER[0], S.xxxx, R",
            ),
            "FRAG" => ("DCL OUT[0], COLOR", "MOV OUT[0], R"),
            _ => ("DCL OUT[0], GENERIC[0]", "MOV OUT[0], R"),
        };
        let mut head =
            format!("{}; {}; {declarations}; DCL TEMP[0..6]; IMM[0] UINT32 {{0, 1, 2, 3}}", self.stage, self.preamble);
        let mut code = String::new();
        for (n, [x, y, z, w]) in self.operands.iter().enumerate() {
            if reads_attributes {
                head = head.replace("; IMM[0]", &format!("; DCL IN[{n}]; IMM[0]"));
                code += &format!("MOV TEMP[{}], IN[{n}]; ", n + 3);
            } else {
                head += &format!("; IMM[{}] UINT32 {{{x}, {y}, {z}, {w}}}", n + 1);
                code += &format!("MOV TEMP[{}], IMM[{}]; ", n + 3, n + 1);
            }
        }
        code += &(self.statements().join("; ") + if self.code.contains("DONE") { "" } else { "; DONE; END" });
        let code = code.replace("DONE", done);
        let subroutine = code.split("; ").position(|line| line == "BGNSUB").unwrap_or(0);
        let register = |word: &str| match ["R", "S", "T", "A", "B", "C", "D"].iter().position(|&name| name == word) {
            Some(index) => format!("TEMP[{index}]"),
            None if word == "K" => "IMM[0]".to_owned(),
            None => word.to_owned(),
        };
        let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let words = code.as_bytes().chunk_by(|a, b| is_letter(a) == is_letter(b));
        let code: String = words.map(|word| register(std::str::from_utf8(word).unwrap())).collect();
        format!("{head}; {}\n", code.replace(":SUB", &format!(":{subroutine}"))).replace("; ", "\n")
    }

    fn arb(&self, reads_attributes: bool) -> String {
        let mut statements = vec![self.preamble.to_owned(), "TEMP R, S, T".to_owned()];
        for ((n, name), words) in ["A", "B", "C"].iter().enumerate().zip(&self.operands) {
            let [x, y, z, w] = words.map(f32::from_bits);
            statements.push(match reads_attributes {
                true => format!("ATTRIB {name} = vertex.attrib[{n}]"),
                false => format!("PARAM {name} = {{{x}, {y}, {z}, {w}}}"),
            });
        }
        statements.extend(self.statements());
        statements.push(format!("MOV result.{}, R", if self.is_vertex() { "texcoord" } else { "color" }));
        statements.retain(|statement| !statement.is_empty());
        format!("{}\n{};\nEND\n", self.stage, statements.join(";\n"))
    }

    fn is_vertex(&self) -> bool {
        matches!(self.stage, "VERT" | "!!ARBvp1.0")
    }

    fn check<L: Language>(&self, text: &str) -> Result<(), String> {
        let mut case = Case::parse(text).map_err(|error| error.to_string())?;
        let attribute =
            |(words, location): (&[u32; 4], u32)| AttributeInput { location, words: Words(words.repeat(8)) };
        case.inputs.attributes = self.operands.iter().zip(0..).map(attribute).collect();
        let translated = Translated::<L>::of(&case).map_err(Verdict::into_message)?;
        for (who, run) in [("the evaluator", translated.evaluate()), ("the translation", translated.interpret())] {
            let result = first_result(&run.map_err(|stop| format!("{who} stops: {stop}"))?);
            if !result.map_or(self.results == "discarded", |cells| gives(cells, self.results)) {
                return Err(format!("{who} gives {:?}", result.map(|cells| cells.map(|cell| cell.to_string()))));
            }
        }
        match check_case(&case).verdict {
            Verdict::Pass => Ok(()),
            verdict => Err(verdict.into_message()),
        }
    }
}

/// That of the first lane, or of the last vertex that it emits. `None` if it is discarded.
fn first_result(outcome: &Outcome) -> Option<[Cell; 4]> {
    let (stage, resources) = (&outcome.stages[0], &outcome.resources);
    let lane = &stage.groups[0].lanes[0];
    let vertex = if let Some(Emission::Vertex { vertex, .. }) = lane.emissions.last() { vertex } else { &lane.vertex };
    let channel = |component: u32| match resources.find_buffers(Stage::Compute, "buffer0").next() {
        Some(buffer) => resources.buffers[buffer].load(4 * u64::from(component), 32),
        None => vertex.varyings.get(Port::Generic { location: 0, component }).map(|(_, cell)| cell),
    };
    (!lane.discarded).then(|| [0, 1, 2, 3].map(|component| channel(component).unwrap_or_default()))
}

fn gives(cells: [Cell; 4], results: &str) -> bool {
    let mut cells = cells.into_iter();
    results.split_whitespace().all(|result| {
        let (mut cell, width) = (cells.next().unwrap(), if is_wide(result) { 64 } else { 32 });
        if width == 64 {
            cell = Cell::from_halves([cell, cells.next().unwrap()], 32);
        }
        match result.strip_prefix('~') {
            _ if result == "_" => true,
            _ if result == "discarded" => false,
            None => cell == Cell::known(bits_of(result)),
            Some(number) => {
                let value: f64 = number.trim_start_matches("d:").parse().unwrap();
                let is_near = |end: &f64| (end - value).abs() <= 1e-5 * value.abs().max(1.0);
                cell.bounds(width).is_some_and(|ends| ends.iter().all(is_near))
            }
        }
    })
}

/// Constants may be folded as they are translated, so a vertex stage also gets its operands as attributes.
fn check_all<'a, L: Language>(file: &'a str, program: fn(&Test<'a>, bool) -> String, opcodes: Vec<&str>) {
    let (tests, mut failures) = (tests(file), Vec::new());
    for test in &tests {
        for reads_attributes in [false, true].into_iter().filter(|&reads| test.is_vertex() || !reads) {
            let failure = test.check::<L>(&program(test, reads_attributes)).err();
            failures.extend(failure.map(|failure| format!("{}\n    {failure}\n", test.line)));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.concat());
    let is_tested = |opcode: &str| {
        tests.iter().flat_map(|test| test.code.split("; ")).any(|it| it.split(' ').next() == Some(opcode))
    };
    let untested: Vec<_> = opcodes.into_iter().filter(|opcode| !is_tested(opcode)).collect();
    assert!(untested.is_empty(), "these have no test: {untested:?}");
}

#[test]
fn each_tgsi_opcode_gives_its_values() {
    let opcodes = tgsi::syntax::Opcode::ALL.iter().map(|opcode| opcode.name()).collect();
    check_all::<Tgsi>(include_str!("tgsi_values.txt"), Test::tgsi, opcodes);
}

#[test]
fn each_arb_instruction_gives_its_values() {
    let opcodes = arb::syntax::Opcode::ALL.iter().map(|opcode| opcode.name()).collect();
    check_all::<Arb>(include_str!("arb_values.txt"), Test::arb, opcodes);
}
