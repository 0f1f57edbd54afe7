//! The `#PBS` lines of a job script. Any bytes give directives or an error, never a panic.

use crate::files::BYTE_ORDER_MARK;
use crate::lists::JOINERS;

/// One directive, with the lines that continue it.
#[derive(Clone, Debug, PartialEq)]
pub struct Directive {
    /// Counted from 1.
    pub line: usize,
    /// What follows the prefix.
    pub text: String,
    /// As a shell would hand them to `qsub`.
    pub words: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: a quote is not closed")]
pub struct UnclosedQuote {
    pub line: usize,
    pub text: String,
}

/// Drops a byte-order mark, and the carriage returns of a script whose opening lines end with one.
/// Any other script keeps them, since they may be data in a here-document.
pub fn clean(mut script: Vec<u8>) -> Vec<u8> {
    if script.starts_with(BYTE_ORDER_MARK) {
        script.drain(..BYTE_ORDER_MARK.len());
    }
    let lines = || script.split_inclusive(|byte| *byte == b'\n');
    let opening = lines().take_while(|line| is_not_a_command(line)).count() + 1;
    if !lines().take(opening).any(|line| line.ends_with(b"\r\n")) {
        return script;
    }
    let parts = lines().flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |text| [text, b"\n"]));
    parts.flatten().copied().collect()
}

fn is_not_a_command(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [] | [b'#', ..] | b":")
}

/// The directives before the script's first command. An empty prefix finds none.
pub fn directives(script: &[u8], prefix: &str) -> Result<Vec<Directive>, UnclosedQuote> {
    let mut found = Vec::new();
    let mut lines = script.split(|byte| *byte == b'\n').zip(1..).filter(|_| !prefix.is_empty());
    while let Some((text, line)) = lines.next() {
        let Some(rest) = after_prefix(text, prefix) else {
            if is_not_a_command(text) {
                continue;
            }
            break;
        };
        let mut text = rest.to_vec();
        while text.pop_if(|last| *last == b'\\').is_some() {
            let next = lines.next().map_or(&[][..], |(next, _)| next.trim_ascii_end());
            text.extend_from_slice(after_prefix(next, prefix).unwrap_or(next));
        }
        let text = String::from_utf8_lossy(text.trim_ascii()).into_owned();
        match words(&text) {
            Some(words) => found.push(Directive { line, text, words }),
            None => return Err(UnclosedQuote { line, text }),
        }
    }
    Ok(found)
}

fn after_prefix<'a>(line: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let rest = line.trim_ascii().strip_prefix(prefix.as_bytes())?;
    // A word that only starts with the prefix is a comment.
    rest.first().is_none_or(|next| !next.is_ascii_alphanumeric() && *next != b'_').then_some(rest)
}

/// Splits as a shell does, up to a comment, but keeps a list of `-l`, `-W` or `-v` whole where blanks stand beside its
/// joiners. `None` if a quote is not closed.
pub fn words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut rest, mut in_list) = (Vec::<String>::new(), text.trim_start(), false);
    while !rest.is_empty() && !rest.starts_with('#') {
        let word = next_word(&mut rest)?;
        rest = rest.trim_start();
        let is_option = word.starts_with('-');
        in_list = if is_option { ["-l", "-W", "-v"].iter().any(|option| word.starts_with(option)) } else { in_list };
        match words.last_mut() {
            Some(last) if in_list && !is_option && (last.ends_with(JOINERS) || word.starts_with(JOINERS)) => {
                *last += &word
            }
            _ => words.push(word),
        }
    }
    Some(words)
}

fn next_word(rest: &mut &str) -> Option<String> {
    let (mut word, mut letters) = (String::new(), rest.chars());
    while let Some(letter) = letters.next().filter(|letter| !letter.is_whitespace()) {
        match letter {
            '"' | '\'' => {
                let (quoted, after) = letters.as_str().split_once(letter)?;
                // The list that this value is in has yet to be split, and needs the quotes for that.
                let kept = (word.ends_with('=') && quoted.contains([',', ':', '+', '"', '\''])).then_some(letter);
                word.extend(kept.into_iter().chain(quoted.chars()).chain(kept));
                letters = after.chars();
            }
            '\\' if letters.as_str().starts_with(',') => word.push(letter),
            '\\' => word.extend(letters.next()),
            _ => word.push(letter),
        }
    }
    *rest = letters.as_str();
    Some(word)
}
