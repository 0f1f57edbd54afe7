//! Writing to a terminal, where what users and hooks wrote must stay text.

use std::fmt::{self, Display, Write as _};
use std::io::{self, ErrorKind, Write as _};

/// Writes to stdout. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl Display) -> io::Result<()> {
    io::stdout().write_all(text.to_string().as_bytes()).or_else(|error| match error.kind() {
        ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// The text on one line, with its control characters written as escapes.
pub fn printable(text: &str) -> impl Display {
    fmt::from_fn(move |out| {
        text.chars().try_for_each(|c| if c.is_control() { c.escape_default().fmt(out) } else { out.write_char(c) })
    })
}

/// As in `1 job` and `12,000 jobs`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// A latency, to about three digits.
pub fn latency(micros: u64) -> String {
    match micros {
        ..1_000 => format!("{micros} µs"),
        1_000..1_000_000 => format!("{:.1} ms", micros as f64 / 1e3),
        _ => format!("{:.2} s", micros as f64 / 1e6),
    }
}

/// Aligned columns under a heading. The columns in `numbers` are set to the right.
pub fn table(heading: &[&str], numbers: std::ops::Range<usize>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let heading = heading.iter().map(ToString::to_string).collect();
    let rows = rows.map(|row| row.iter().map(|cell| printable(cell).to_string()).collect());
    let rows: Vec<Vec<String>> = std::iter::once(heading).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |(position, row): (usize, &Vec<String>)| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if numbers.contains(&column) { padding + cell } else { format!("{cell}{padding}") }
        });
        let line = cells.collect::<Vec<_>>().join("  ");
        let style = if position == 0 { console::Style::new().bold() } else { console::Style::new() };
        format!("{}\n", style.apply_to(line.trim_end()))
    };
    rows.iter().enumerate().map(line).collect()
}
