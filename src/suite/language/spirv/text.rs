//! Modules in a case's file. Each reads back as the very words that were written.

use shadewright_recompiler::ir::text::ParseError;
use shadewright_spirv::machine::Words;
use shadewright_spirv::module::Framed;
use shadewright_spirv::text::{Numbering, Spelling, assemble, disassemble};

const NEWEST_MINOR: u8 = 6;
/// Places in a module's header.
const GENERATOR: usize = 2;
const BOUND: usize = 3;

/// Whether a line is one such as `spirv 1.5` or `spirv words`.
pub(crate) fn starts_module(line: &str) -> bool {
    let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
    words.next() == Some("spirv") && words.next().is_some_and(|next| next == "words" || next.starts_with("1."))
}

/// The modules from byte `start` on, where the first one's `spirv` line is.
pub(crate) fn parse_modules(text: &str, mut start: usize) -> Result<Vec<Vec<u32>>, ParseError> {
    let mut modules = Vec::new();
    while start < text.len() {
        let mut lines = text[start..].split_inclusive('\n');
        let code = start + lines.next().map_or(0, str::len);
        let end = code + lines.take_while(|line| !starts_module(line)).map(str::len).sum::<usize>();
        let module = parse_module(&text[start..code], &text[code..end]);
        modules.push(module.map_err(|(offset, message)| {
            ParseError::at(text, offset.map_or(start, |offset| code + offset), message)
        })?);
        start = end;
    }
    Ok(modules)
}

/// The error has an offset in `code`, unless it is about the whole.
fn parse_module(heading: &str, code: &str) -> Result<Vec<u32>, (Option<usize>, String)> {
    let mut heading = heading.split([';', '#']).next().unwrap_or_default().split_whitespace().skip(1);
    let words = match heading.next().unwrap_or_default() {
        "words" => Words::try_from(code.to_owned()).map_err(|message| (None, message))?.0,
        version => {
            let minor = version.strip_prefix("1.").and_then(|minor| minor.parse().ok());
            let minor = minor.filter(|&minor| minor <= NEWEST_MINOR);
            let minor = minor.ok_or((None, format!("expected `spirv 1.0` to `spirv 1.{NEWEST_MINOR}`")))?;
            let stated = heading.map(header_word).collect::<Result<Vec<_>, _>>().map_err(|message| (None, message))?;
            let has_bound = stated.iter().any(|&(place, _)| place == BOUND);
            let numbering = if has_bound { Numbering::AsWritten } else { Numbering::Afresh };
            let mut words = assemble(code, minor, numbering).map_err(|error| (Some(error.offset), error.message))?;
            for (place, word) in stated {
                // An edit may have added ids.
                words[place] = if place == BOUND { word.max(words[BOUND]) } else { word };
            }
            words
        }
    };
    Framed::new(&words).map_err(|error| (None, error.to_string()))?;
    Ok(words)
}

fn header_word(text: &str) -> Result<(usize, u32), String> {
    let word = match text.split_once('=') {
        Some(("bound", number)) => number.parse().ok().map(|bound| (BOUND, bound)),
        Some(("generator", digits)) => u32::from_str_radix(digits, 16).ok().map(|tool| (GENERATOR, tool)),
        _ => None,
    };
    word.ok_or_else(|| format!("expected `bound=NUMBER` or `generator=HEX`, not `{text}`"))
}

/// The most readable text that gives the same words.
pub(crate) fn module_text(words: &[u32]) -> String {
    let as_assembly = |&[_, version, generator, bound, _]: &[u32; 5]| {
        let plain = format!("spirv 1.{}", version >> 8 & 0xff);
        let with_generator = format!("{plain} generator={generator:x}");
        let with_ids = format!("{with_generator} bound={bound}");
        let exact = |heading: &String, code: &str| {
            let text = format!("{heading}\n{code}");
            parse_modules(&text, 0).is_ok_and(|modules| modules == [words]).then_some(text)
        };
        let named = disassemble(words, Spelling::Names).ok()?;
        let with_names = [&plain, &with_generator, &with_ids].into_iter().find_map(|heading| exact(heading, &named));
        with_names.or_else(|| exact(&with_ids, &disassemble(words, Spelling::Numbers).ok()?))
    };
    let as_words = || format!("spirv words\n{}\n", String::from(Words(words.to_vec())));
    words.first_chunk().and_then(as_assembly).unwrap_or_else(as_words)
}
