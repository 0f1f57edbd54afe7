//! Test results as JUnit's XML, which CI systems read.

use std::fmt::{self, Display, Write as _};

use super::Played;

pub fn xml(results: &[Played]) -> impl Display {
    fmt::from_fn(move |out| {
        writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>", totals(results))?;
        for suite in results.chunk_by(|a, b| a.suite == b.suite) {
            let name = escaped(&suite[0].suite);
            writeln!(out, "  <testsuite name=\"{name}\" {}>", totals(suite))?;
            for test in suite {
                let (title, file, line) = (escaped(&test.name), escaped(&test.file), test.line);
                write!(out, "    <testcase name=\"{title}\" classname=\"{name}\" file=\"{file}\" line=\"{line}\"")?;
                write!(out, " time=\"{:.4}\"", test.seconds)?;
                match test.failure.as_deref().map(console::strip_ansi_codes) {
                    Some(failure) => {
                        let (message, text) = (escaped(failure.lines().next().unwrap_or_default()), escaped(&failure));
                        writeln!(out, ">\n      <failure message=\"{message}\">{text}</failure>\n    </testcase>")?;
                    }
                    None => writeln!(out, "/>")?,
                }
            }
            writeln!(out, "  </testsuite>")?;
        }
        writeln!(out, "</testsuites>")
    })
}

fn totals(results: &[Played]) -> String {
    let failures = results.iter().filter(|test| test.failure.is_some()).count();
    let seconds = results.iter().fold(0.0, |sum, test| sum + test.seconds);
    format!("tests=\"{}\" failures=\"{failures}\" time=\"{seconds:.4}\"", results.len())
}

fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |out| {
        text.chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' => write!(out, "&#{};", u32::from(c)),
            '\n' | '\t' => out.write_char(c),
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => out.write_char(char::REPLACEMENT_CHARACTER),
            _ => out.write_char(c),
        })
    })
}
