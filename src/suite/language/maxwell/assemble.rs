//! Programs from text: a `maxwell` line each, then labels, instructions and directives.

use super::encode::{offset_of, schedule};
use super::file;
use super::handles::{self, TextureHost};
use super::header::Keys;
use super::syntax::{Labels, first_word, integer, listed, parse_instruction, word_value};
use shadewright_recompiler::front::maxwell::{BankPlace, Binary, Header};
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::ir::text::ParseError;
use std::collections::BTreeMap;

const BANKS: u32 = 18;
const BANK_WORDS: usize = 1 << 14;
/// The last two lie past the end of the driver's table.
const BUFFERS: u32 = 18;

/// One program, and the memory that it starts with.
#[derive(Clone, Debug)]
pub struct Program {
    /// The code, and all else that the front end asks for.
    pub binary: Binary,
    pub(super) keys: Keys,
    /// What is past the end of a bank's words reads as zeros.
    pub(super) banks: BTreeMap<u32, Vec<u32>>,
    pub(super) buffers: Vec<GlobalBuffer>,
    pub(super) texture_host: TextureHost,
}

#[derive(Clone, Debug)]
pub(super) struct GlobalBuffer {
    /// Where its address and size are.
    pub place: BankPlace,
    /// The low word of its address.
    pub low: u32,
    pub words: Vec<u32>,
}

/// A line without its comment, and the byte at which it starts.
type Line<'a> = (usize, &'a str);

/// Reads the programs of a text, in order.
pub fn assemble(text: &str) -> Result<Vec<Program>, ParseError> {
    assemble_from(text, 0)
}

/// As [`assemble`], from byte `start` on.
pub(crate) fn assemble_from(text: &str, start: usize) -> Result<Vec<Program>, ParseError> {
    let mut offset = start;
    let lines = text[start..].split_inclusive('\n').map(|line| {
        let code = line.split('#').next().unwrap_or_default().trim_end();
        let trimmed = code.trim_start_matches('\u{feff}').trim_start();
        let found = (offset + code.len() - trimmed.len(), trimmed);
        offset += line.len();
        found
    });
    let lines: Vec<Line<'_>> = lines.filter(|(_, line)| !line.is_empty()).collect();
    if !lines.first().is_some_and(|(_, line)| starts_program(line)) {
        let offset = lines.first().map_or(start, |line| line.0);
        return Err(ParseError::at(text, offset, "a program starts with `maxwell` and its stage"));
    }
    let mut programs = Vec::new();
    for lines in lines.chunk_by(|_, (_, next)| !starts_program(next)) {
        let mut program = Program::read(lines).map_err(|(offset, message)| ParseError::at(text, offset, message))?;
        program.pair_with(&mut programs).map_err(|message| ParseError::at(text, lines[0].0, message))?;
        program.separate_patches(&mut programs);
        programs.push(program);
    }
    super::linking::link(&mut programs);
    Ok(programs)
}

pub(crate) fn starts_program(line: &str) -> bool {
    let (word, rest) = first_word(line.trim_start_matches('\u{feff}').trim_start());
    word == "maxwell" && !rest.starts_with('=')
}

fn is_directive(line: &str) -> bool {
    line.starts_with('.') && !line.starts_with(".word")
}

impl Program {
    fn read(lines: &[Line<'_>]) -> Result<Self, (usize, String)> {
        let (start, first) = lines[0];
        let keys = Keys::parse(first_word(first).1).map_err(|message| (start, message))?;
        let mut binary = Binary::new(keys.header().map_err(|message| (start, message))?, Vec::new());
        binary.lenient = keys.lenient;
        let (directives, code): (Vec<Line<'_>>, Vec<_>) = lines[1..].iter().partition(|(_, line)| is_directive(line));
        binary.entry = match (keys.dksh, code.first().and_then(|(_, line)| listed(line))) {
            (Some(start), _) => file::entry(keys.modes.stage, start),
            (None, first) => first.map_or(0, |(address, ..)| address.wrapping_sub(8)),
        };

        let (mut labels, mut instructions) = (Labels::default(), Vec::new());
        for (offset, line) in code {
            let address = binary.entry.wrapping_add(offset_of(instructions.len()));
            match line.strip_suffix(':') {
                Some(label) if !label.starts_with(|c: char| c.is_ascii_lowercase()) || label.contains(' ') => {
                    return Err((offset, "a label is one word that starts with a small letter".to_owned()));
                }
                Some(label) if labels.insert(label, address).is_some() => {
                    return Err((offset, format!("`{label}` is defined twice")));
                }
                Some(_) => {}
                None => instructions.push((offset, address, listed(line).map_or(line, |(.., rest)| rest))),
            }
        }
        let words = instructions.into_iter().map(|(offset, address, line)| {
            let word = match first_word(line) {
                (".word", bits) => raw_word(bits).ok_or_else(|| "`.word` takes 64 bits in hexadecimal".to_owned()),
                _ => parse_instruction(line, address, &labels),
            };
            word.map_err(|message| (offset, message))
        });
        binary.code = schedule(&words.collect::<Result<Vec<_>, _>>()?);

        let mut program =
            Self { binary, keys, banks: BTreeMap::new(), buffers: Vec::new(), texture_host: TextureHost::default() };
        for (offset, line) in directives {
            program.directive(line, &labels).map_err(|message| (offset, message))?;
        }
        program.binary.constants = program.banks.get(&1).cloned().unwrap_or_default();
        program.complete_handles();
        Ok(program)
    }

    /// A vertex program that follows another is program B, and gives its memory to program A.
    fn pair_with(&self, earlier: &mut [Self]) -> Result<(), &'static str> {
        let is_vertex = |program: &Self| program.keys.modes.stage == Stage::Vertex;
        match earlier {
            _ if !is_vertex(self) => Ok(()),
            [.., a, b] if is_vertex(a) && is_vertex(b) => Err("a vertex stage has at most two programs"),
            [.., a] if is_vertex(a) && !a.banks.is_empty() => Err("the second vertex program gives the memory of both"),
            [.., a]
                if is_vertex(a)
                    && a.keys
                        .dksh
                        .zip(self.keys.dksh)
                        .is_some_and(|(own, next)| own as usize + a.stored_code().len() > next as usize) =>
            {
                Err("in their file, the second vertex program starts before the first ends")
            }
            [.., a] if is_vertex(a) => {
                a.binary.textures.extend(&self.binary.textures);
                a.binary.images.extend(&self.binary.images);
                handles::copy_answers(&self.binary, &mut a.binary);
                a.texture_host = self.texture_host.clone();
                (a.banks, a.buffers) = (self.banks.clone(), self.buffers.clone());
                a.binary.draw_parameters = self.binary.draw_parameters;
                a.binary.constants.clone_from(&self.binary.constants);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Moves patch varyings past the last location that a vertex has between the two tessellation stages.
    fn separate_patches(&mut self, earlier: &mut [Self]) {
        if let (true, Some(control)) = (self.keys.separate_patches, earlier.last_mut()) {
            Header::separate_patches(&mut control.binary.header, &mut self.binary.header);
            let generics = control.keys.outputs.range(0x80..0x280).chain(self.keys.inputs.range(0x80..0x280));
            let first = generics.max().map_or(0, |last| (last - 0x80) / 16 + 1);
            (control.keys.first_patch_location, self.keys.first_patch_location) = (first, first);
        }
    }

    fn directive(&mut self, line: &str, labels: &Labels<'_>) -> Result<(), String> {
        let (name, rest) = first_word(line);
        let (first, rest) = first_word(rest);
        let below = |text: &str, end: u32, what: &str| {
            let number = integer(text).and_then(|number| u32::try_from(number).ok()).filter(|&number| number < end);
            number.ok_or_else(|| format!("`{text}` is not {what}"))
        };
        let place_at = |bank: &str, offset: &str| {
            Ok::<_, String>(BankPlace {
                bank: below(bank, BANKS, "a bank")?,
                offset: below(offset, 1 << 16, "an offset")?,
            })
        };
        match name {
            ".bank" => {
                let (offset, rest) = first_word(rest);
                let place = place_at(first, offset)?;
                self.write_bank(place, &values(rest, labels)?)
            }
            ".buffer" => {
                let (name, skew) = first.split_once('+').unwrap_or((first, "0"));
                let skew = below(skew, 256, "a distance below 256")?;
                let in_bank = name.strip_prefix("c[").and_then(|it| it.strip_suffix(']')?.split_once("]["));
                let (number, place) = match in_bank {
                    Some((bank, offset)) => (BUFFERS + self.buffers.len() as u32, Some(place_at(bank, offset)?)),
                    None => (below(name, BUFFERS, "a buffer's number")?, None),
                };
                self.add_buffer(number, place, skew, values(rest, labels)?)
            }
            ".draw_parameter" => {
                let (bank, offset) = first_word(rest);
                let parameters = &mut self.binary.draw_parameters;
                let parameter = match first {
                    "base_vertex" => &mut parameters.base_vertex,
                    "base_instance" => &mut parameters.base_instance,
                    "draw_index" => &mut parameters.draw_index,
                    _ => return Err(format!("`{first}` is not base_vertex, base_instance or draw_index")),
                };
                *parameter = Some(place_at(bank, offset)?);
                Ok(())
            }
            ".texture" | ".image" => {
                let place =
                    BankPlace { bank: self.binary.texture_bank, offset: 4 * below(first, 1 << 13, "a handle")? };
                self.list_handle(place, name == ".image", rest)
            }
            ".scale" => self.set_scale(first_word(line).1),
            ".pools" => self.set_pools(first, rest),
            _ => Err(format!("`{name}` is not a directive")),
        }
    }

    fn write_bank(&mut self, place: BankPlace, words: &[u32]) -> Result<(), String> {
        let span = place.offset as usize / 4..place.offset as usize / 4 + words.len();
        if !place.offset.is_multiple_of(4) || span.end > BANK_WORDS {
            return Err("a bank holds aligned words, and 64 KiB of them".to_owned());
        }
        let bank = self.banks.entry(place.bank).or_default();
        bank.resize(bank.len().max(span.end), 0);
        bank[span].copy_from_slice(words);
        Ok(())
    }

    /// Odd buffers lie across a multiple of 4 GiB, so that a lost carry shows. A pointer that has a place of its own has no
    /// size after it.
    fn add_buffer(
        &mut self,
        number: u32,
        own_place: Option<BankPlace>,
        skew: u32,
        words: Vec<u32>,
    ) -> Result<(), String> {
        let table = self.binary.storage_table.ok_or("there is no table of buffers")?.start;
        let place = own_place.unwrap_or(BankPlace { offset: table.offset + 16 * number, ..table });
        if words.is_empty() || self.buffers.iter().any(|buffer| buffer.place == place) {
            return Err(format!("the buffer at {place} is empty, or given twice"));
        } else if !skew.is_multiple_of(16) {
            return Err("a buffer starts at a multiple of 16".to_owned());
        }
        let low = skew + if number % 2 == 1 { 0xffff_ff00 } else { (number + 1) << 20 };
        let entry = [low, 2 * number, 4 * words.len() as u32];
        self.write_bank(place, &entry[..if own_place.is_some() { 2 } else { 3 }])?;
        self.buffers.push(GlobalBuffer { place, low, words });
        Ok(())
    }
}

fn raw_word(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

/// Numbers and labels. `0*16` is sixteen zeros.
fn values(text: &str, labels: &Labels<'_>) -> Result<Vec<u32>, String> {
    let mut words = Vec::new();
    for item in text.split_whitespace() {
        let (value, count) = item.split_once('*').map_or((item, Some(1)), |(value, count)| (value, count.parse().ok()));
        let value = labels.get(value).copied().or_else(|| word_value(value));
        let (value, count) = value.zip(count).ok_or_else(|| format!("`{item}` is neither a number nor a label"))?;
        if count > BANK_WORDS - words.len() {
            return Err("a line gives at most 64 KiB".to_owned());
        }
        words.extend(std::iter::repeat_n(value, count));
    }
    Ok(words)
}
