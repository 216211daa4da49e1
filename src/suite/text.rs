//! Text from tools, modules and file names, made fit to show, to match and to pass on.

/// With each control character but the line feed and the tab spelt out, so that it cannot steer a terminal.
pub fn printable_lines(text: &str) -> String {
    escaped(&text.replace("\r\n", "\n"), |c| !matches!(c, '\n' | '\t'))
}

/// As [`printable_lines`], on one line.
pub fn printable(text: &str) -> String {
    escaped(text, |_| true)
}

fn escaped(text: &str, applies: impl Fn(char) -> bool) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && applies(c) {
            result.extend(c.escape_default());
        } else {
            result.push(c);
        }
    }
    result
}

/// Each absolute path becomes its last name, since the rest only tells of the machine that it was on.
pub fn without_paths(text: &str) -> String {
    let is_boundary = |c: char| c.is_whitespace() || "'\"`=:,;()[]<>".contains(c);
    text.split_inclusive(is_boundary).map(without_path).collect()
}

/// The path may follow a flag, as in `-I/usr/include` or `@/home/me/flags`.
fn without_path(word: &str) -> String {
    let Some((start, rest)) = word.split_once('/') else { return word.to_owned() };
    let is_flag = start.starts_with('-') && start.chars().all(|c| c.is_ascii_alphanumeric() || "-=".contains(c));
    match rest.rsplit_once('/') {
        Some((_, name)) if start.is_empty() || start == "@" || is_flag => format!("{start}{name}"),
        _ => word.to_owned(),
    }
}

/// A command's words as they may be run elsewhere: with its program on the `PATH`, and no folder of this machine.
pub(crate) fn portable_command(words: &[String]) -> Vec<String> {
    let mut words: Vec<_> = words.iter().map(|word| without_paths(&without_path(word))).collect();
    if let Some(program) = words.first_mut() {
        *program = program.rsplit('/').next().unwrap_or_default().to_owned();
    }
    words
}

/// It stands for the folder of an earlier build.
pub(crate) const BASELINE_FOLDER: &str = "BASELINE/";

/// As [`portable_command`], but a file that only its folder tells from the subject's is put in [`BASELINE_FOLDER`].
pub(crate) fn portable_baseline(baseline: &[String], subject: &[String]) -> Vec<String> {
    let mut words = portable_command(baseline);
    for (position, (word, subjects)) in words.iter_mut().zip(portable_command(subject)).enumerate() {
        if *word != subjects || baseline[position] == subject[position] {
            continue;
        }
        let where_cut = |whole: &str| {
            word.char_indices().zip(whole.chars()).find(|((_, kept), given)| kept != given).map(|((at, _), _)| at)
        };
        let cut = where_cut(&baseline[position]).or_else(|| where_cut(&subject[position]));
        word.insert_str(if position == 0 { 0 } else { cut.unwrap_or(0) }, BASELINE_FOLDER);
    }
    words
}

/// Each number becomes `N`, with whatever is joined to its end: `%12` and `f32x4` give `%N` and `fN`.
pub(crate) fn without_numbers(text: &str) -> String {
    let (mut result, mut in_number) = (String::new(), false);
    for c in text.chars() {
        let goes_on = in_number && c.is_ascii_alphanumeric();
        in_number = goes_on || c.is_ascii_digit();
        if !goes_on {
            result.push(if in_number { 'N' } else { c });
        }
    }
    result
}

/// Whether `text` is `pattern`, in which `*` stands for any text.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|start| text.strip_prefix(start)) else { return false };
    let Some(end) = pieces.next_back() else { return rest.is_empty() };
    pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)).is_some_and(|rest| rest.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_star_matches_loosely() {
        for pattern in ["crash: a*b (x)", "crash: *", "*(x)", "*", "c*a*b*)", "crash: a**b (x)"] {
            assert!(matches(pattern, "crash: a*b (x)"), "{pattern}");
        }
        for pattern in ["crash", "rash*", "crash: a*b (x)*)", "*b*a*", "crash: a?b (x)"] {
            assert!(!matches(pattern, "crash: a*b (x)"), "{pattern}");
        }
    }

    #[test]
    fn a_baseline_stays_apart_from_a_subject_of_the_same_name() {
        let words = |line: &str| Vec::from_iter(line.split(' ').map(str::to_owned));
        for (baseline, subject, portable) in [
            ("old/opt -I/usr/include", "opt -I/usr/include", "BASELINE/opt -Iinclude"),
            (
                "sh /old/run.sh --lib=/old/a.so",
                "sh /new/run.sh --lib=/new/a.so",
                "sh BASELINE/run.sh --lib=BASELINE/a.so",
            ),
            ("/bin/old -O", "/bin/new -O", "old -O"),
        ] {
            assert_eq!(portable_baseline(&words(baseline), &words(subject)), words(portable));
        }
    }

    #[test]
    fn paths_and_control_characters_go() {
        assert_eq!(without_paths("cmd:/home/me/opt a/b -o=/x/y (/z/f.c:3) 1 / 2"), "cmd:opt a/b -o=y (f.c:3) 1 / 2");
        assert_eq!(printable_lines("a\x1b[2J\r\n\tb\r"), "a\\u{1b}[2J\n\tb\\r");
        let words = ["./my tools/opt", "-I/home/me/include", "@/home/me/my flags/all", "a/b"].map(str::to_owned);
        assert_eq!(portable_command(&words), ["opt", "-Iinclude", "@all", "a/b"]);
        assert_eq!(printable("a\nb"), "a\\nb");
    }
}
