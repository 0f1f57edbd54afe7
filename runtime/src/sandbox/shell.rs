//! Finds the programs in a shell's command line, so that a missing grant is a denial and not an empty output.
//!
//! It may miss one, which the kernel then stops. It gives up where the rest of the line could be misread.

/// Words after which a command follows.
const LEADERS: [&str; 11] = ["!", "{", "if", "then", "elif", "else", "while", "until", "do", "exec", "time"];
/// Shells run these themselves, although there are programs of the same names.
const BUILT_IN: [&str; 8] = ["[", "echo", "false", "kill", "printf", "pwd", "test", "true"];
const DEEPEST: usize = 16;

pub fn programs(line: &str) -> Vec<String> {
    let mut found = Vec::new();
    scan(&mut line.chars().peekable(), None, 0, &mut found);
    found
}

type Letters<'a> = std::iter::Peekable<std::str::Chars<'a>>;

/// Reads commands up to `end`. `None` ends the whole search.
fn scan(letters: &mut Letters<'_>, end: Option<char>, depth: usize, found: &mut Vec<String>) -> Option<()> {
    let (mut word, mut is_first, mut is_quoted) = (String::new(), true, false);
    if depth == DEEPEST {
        return None;
    }
    loop {
        let letter = letters.next();
        match letter {
            Some('\\') => word.extend(letters.next().filter(|next| *next != '\n')),
            Some('"') => is_quoted = !is_quoted,
            Some('\'') if !is_quoted => word.extend(letters.by_ref().take_while(|next| *next != '\'')),
            Some('#') if !is_quoted && word.is_empty() => while letters.next_if(|next| *next != '\n').is_some() {},
            Some('`') if end != letter => {
                scan(letters, letter, depth + 1, found)?;
                word.push('$');
            }
            Some('$') if letters.next_if_eq(&'(').is_some() => {
                if letters.peek() == Some(&'(') {
                    return None;
                }
                scan(letters, Some(')'), depth + 1, found)?;
                word.push('$');
            }
            Some(letter) if is_quoted || !" \t\n;&|()<>`".contains(letter) => word.push(letter),
            _ => {
                if word.starts_with("PATH=") || (is_first && word == "case") {
                    return None;
                }
                if is_first && !word.is_empty() && !word.contains('=') && !LEADERS.contains(&word.as_str()) {
                    is_first = false;
                    let is_certain = !word.contains('$') && (word.starts_with('/') || !word.contains('/'));
                    found.extend((is_certain && !BUILT_IN.contains(&word.as_str())).then(|| word.clone()));
                }
                word.clear();
                match letter {
                    _ if letter == end || letter.is_none() => return Some(()),
                    Some('<') if letters.peek() == Some(&'<') => return None,
                    Some('&') if letters.peek() == Some(&'>') => {}
                    Some('<' | '>') => {
                        letters.next_if(|next| "&|".contains(*next));
                        is_first = false;
                    }
                    Some('(') => {
                        scan(letters, Some(')'), depth + 1, found)?;
                        is_first = false;
                    }
                    Some(' ' | '\t') => {}
                    _ => is_first = true,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::programs;

    #[test]
    fn each_command_of_a_line_is_found_and_no_argument_is() {
        for (line, wanted) in [
            ("id -Gn root", "id"),
            ("df /scratch 2>&1 | tail -1|awk '{print $5; id}' >/tmp/id", "df tail awk"),
            ("LANG=C /usr/bin/id && echo \"$(date) | w\" `uname` who", "/usr/bin/id date uname"),
            ("if test -d x; then (cd x; ls) ; fi # ; id", "cd ls fi"),
            ("n=$(nproc) ./local; $tool; grep \\; id", "nproc grep"),
            ("mail root <<END\nid\nEND", "mail"),
            ("export PATH=/opt/bin; id", "export"),
        ] {
            assert_eq!(programs(line).join(" "), wanted, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]
        #[test]
        fn text_in_single_quotes_is_never_a_program(text in "[a-c $`()\"\\\\;|&<>#\n]{0,60}") {
            programs(&text);
            prop_assert_eq!(programs(&format!("id '{text}'; w")), ["id", "w"]);
        }
    }
}
