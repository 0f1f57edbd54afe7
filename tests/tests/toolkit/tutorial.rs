//! Runs the `console` blocks of the tutorial in one shell, and compares what they print.

use grapnel_tests::{Terminal, repository};
use regex::Regex;

const MARK: &str = "=== next command ===";

/// Each command, with its here-document, and the lines shown after it.
fn commands(page: &str) -> Vec<(String, Vec<&str>)> {
    let mut commands = Vec::<(String, Vec<_>)>::new();
    for block in page.split("```console\n").skip(1) {
        let mut lines = block.lines().take_while(|line| *line != "```");
        while let Some(line) = lines.next() {
            let Some(command) = line.strip_prefix("$ ") else {
                commands.last_mut().expect("a block starts with a command").1.push(line);
                continue;
            };
            let mut command = command.to_owned();
            if command.ends_with("<<'EOF'") {
                command.extend(
                    lines.by_ref().take_while(|line| *line != "EOF").chain(["EOF"]).flat_map(|line| ["\n", line]),
                );
            }
            commands.push((command, Vec::new()));
        }
    }
    commands
}

#[test]
fn the_tutorial_prints_what_it_says() {
    let page = std::fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let commands = commands(&page);
    assert!(commands.len() > 15);
    let script: String = commands.iter().map(|(command, _)| format!("{command}\necho '{MARK}'\n")).collect();
    let printed = Terminal::new().sh(&format!("exec 2>&1\n{script}")).stdout;
    assert_eq!(printed.matches(MARK).count(), commands.len(), "{printed}");

    // Times, dates and the width of columns differ from run to run. `...` stands for any text.
    let varying = Regex::new(r"[0-9.]+ (µs|ms|s)\b|\d{4}-\d\d-\d\d [0-9:]{8}").unwrap();
    let steady = |text: &str| varying.replace_all(text, "TIME").split_whitespace().collect::<Vec<_>>().join(" ");
    for ((command, shown), printed) in commands.iter().zip(printed.split(MARK)) {
        let parts: Vec<_> = steady(&shown.join("\n")).split("...").map(|part| regex::escape(part.trim())).collect();
        let pattern = Regex::new(&format!("^{}$", parts.join(".*"))).unwrap();
        assert!(pattern.is_match(&steady(printed)), "$ {command}\nprinted:\n{printed}\nnot:\n{}", shown.join("\n"));
    }
}
