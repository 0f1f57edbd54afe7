//! The language of `qmgr`: one line in, its statements out. Any text gives statements or an error, never a panic.

use grapnel_hook_api::{Attr, Kind, Text};
use grapnel_wire::{Operator, Setting, Verb};

/// The comment with which `print hook` keeps a config file's extension, in a way that PBS can still load.
pub const EXTENSION_COMMENT: &str = "# extension=";

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Manage {
        verb: Verb,
        target: Target,
        settings: Vec<Setting>,
    },
    /// `list`, or `print`. Only the names of `wanted` count, and none means all.
    Show {
        print: bool,
        target: Target,
        wanted: Vec<Setting>,
    },
    Active(Target),
    Import(Transfer),
    Export(Transfer),
    Help,
    Quit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub kind: Kind,
    /// `pbshook` rather than `hook`.
    pub builtin: bool,
    /// As typed, perhaps with `@SERVER`.
    pub names: Vec<Text>,
}

/// `HOOK TYPE ENCODING [FILE]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Transfer {
    pub hook: Text,
    pub builtin: bool,
    pub content_type: Text,
    pub base64: bool,
    /// `None` for standard input or output.
    pub file: Option<Text>,
    pub extension: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SyntaxError {
    #[error("Illegal operation: {0}")]
    Operation(Text),
    #[error("Illegal object type: {0}")]
    Object(Text),
    /// `column` counts characters from 0.
    #[error("expected {expected}")]
    At { column: usize, expected: &'static str },
}

/// Each word may be shortened: the first that starts so is meant.
const OPERATIONS: [&str; 13] =
    ["create", "delete", "set", "unset", "list", "print", "active", "import", "export", "help", "?", "quit", "exit"];
const OBJECTS: [(&str, Kind); 8] = [
    ("server", Kind::Server),
    ("scheduler", Kind::Sched),
    ("queues", Kind::Queue),
    ("nodes", Kind::Vnode),
    ("vnodes", Kind::Vnode),
    ("resources", Kind::Resource),
    ("hooks", Kind::Hook),
    ("pbshooks", Kind::Hook),
];

/// Reads a line whose continuations have been joined. Statements end at `;`, and a comment starts at a word's `#`.
pub fn parse(line: &str) -> Result<Vec<Statement>, SyntaxError> {
    let (mut cursor, mut statements) = (Cursor { line, rest: line }, Vec::new());
    loop {
        if !cursor.at_end() {
            statements.push(cursor.statement()?);
            cursor.require(|cursor| cursor.at_end(), "the end of the directive; put a value with blanks in quotes")?;
        }
        if !cursor.eat(";") {
            return Ok(statements);
        }
    }
}

fn abbreviates(word: &str, full: &str) -> bool {
    !word.is_empty() && full.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    line: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn error(&self, expected: &'static str) -> SyntaxError {
        SyntaxError::At { column: self.line[..self.line.len() - self.rest.len()].chars().count(), expected }
    }

    fn require(&mut self, holds: impl FnOnce(&mut Self) -> bool, expected: &'static str) -> Result<(), SyntaxError> {
        if holds(self) { Ok(()) } else { Err(self.error(expected)) }
    }

    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty() || self.rest.starts_with([';', '#'])
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    /// Empty at the end of the statement.
    fn word(&mut self) -> &'a str {
        if self.at_end() {
            return "";
        }
        let end = self.rest.find(|c: char| c.is_whitespace() || ",;=".contains(c)).unwrap_or(self.rest.len());
        let before_operator = self.rest[end..].starts_with('=') && self.rest[..end].ends_with(['+', '-']);
        self.take(end - usize::from(before_operator))
    }

    fn operator(&mut self) -> Option<Operator> {
        let operators = [("=", Operator::Set), ("+=", Operator::Add), ("-=", Operator::Remove)];
        operators.into_iter().find(|(mark, _)| self.eat(mark)).map(|(_, operator)| operator)
    }

    fn at_setting(mut self) -> bool {
        self.word().starts_with(|c: char| c.is_ascii_alphabetic()) && self.operator().is_some()
    }

    fn words(&mut self, expected: &'static str) -> Result<Vec<Text>, SyntaxError> {
        let mut words = Vec::new();
        while words.is_empty() || self.eat(",") {
            let word = self.word().trim_matches(['"', '\'']);
            self.require(|_| !word.is_empty(), expected)?;
            words.push(word.into());
        }
        Ok(words)
    }

    /// Runs to a blank, comma or semicolon outside quotes and brackets. The quotes are dropped.
    fn value(&mut self, expected: &'static str) -> Result<Text, SyntaxError> {
        self.require(|cursor| !cursor.at_end() && !cursor.rest.starts_with(','), expected)?;
        let (mut value, mut bracketed) = (Text::default(), false);
        while let Some(next) = self.rest.chars().next() {
            match next {
                '"' | '\'' => {
                    let length = self.rest[1..].find(next).ok_or_else(|| self.error("a closing quote"))?;
                    value.push_str(&self.take(length + 2)[1..=length]);
                    continue;
                }
                '[' | ']' => bracketed = next == '[',
                _ if next == ';' || (!bracketed && (next.is_whitespace() || next == ',')) => break,
                _ => {}
            }
            value.push_str(self.take(next.len_utf8()));
        }
        Ok(value)
    }

    fn settings(&mut self) -> Result<Vec<Setting>, SyntaxError> {
        let mut settings = Vec::new();
        loop {
            let name = self.word();
            self.require(|_| !name.is_empty(), "an attribute")?;
            let operator = self.operator().ok_or_else(|| self.error("=, += or -="))?;
            let mut value = self.value("a value")?;
            // What follows a comma belongs to the value, unless it is another setting.
            while self.eat(",") && !self.at_setting() {
                value.push(',');
                value.push_str(&self.value("a value or a setting")?);
            }
            settings.push(setting(name, operator, value));
            if !self.at_setting() {
                return Ok(settings);
            }
        }
    }

    fn statement(&mut self) -> Result<Statement, SyntaxError> {
        let word = self.word();
        let operation = OPERATIONS.into_iter().find(|known| abbreviates(word, known));
        let operation = operation.ok_or_else(|| SyntaxError::Operation(word.into()))?;
        match operation {
            "quit" | "exit" => return Ok(Statement::Quit),
            "help" | "?" => {
                while !self.word().is_empty() {}
                return Ok(Statement::Help);
            }
            _ => {}
        }
        let word = self.word();
        self.require(|_| !word.is_empty(), "server, sched, queue, node, resource, hook or pbshook")?;
        let object = OBJECTS.into_iter().find(|(known, _)| abbreviates(word, known));
        let (object, kind) = object.ok_or_else(|| SyntaxError::Object(word.into()))?;
        let mut target = Target { kind, builtin: object == "pbshooks", names: Vec::new() };
        if matches!(operation, "import" | "export") {
            self.require(|_| kind == Kind::Hook, "hook or pbshook before this")?;
            let transfer = self.transfer(target.builtin, operation == "import")?;
            return Ok(if operation == "import" { Statement::Import(transfer) } else { Statement::Export(transfer) });
        }
        if !self.at_end() && !self.at_setting() {
            target.names = self.words("a name")?;
        }
        let (verb, settings) = match operation {
            "active" => return Ok(Statement::Active(target)),
            "list" | "print" => {
                let wanted = self.attribute_names(&mut target, false)?;
                return Ok(Statement::Show { print: operation == "print", target, wanted });
            }
            "unset" => (Verb::Unset, self.attribute_names(&mut target, true)?),
            "set" => (Verb::Set, self.settings()?),
            "delete" => (Verb::Delete, Vec::new()),
            _ => {
                self.require(|_| !target.names.is_empty(), "a name")?;
                (Verb::Create, if self.at_end() { Vec::new() } else { self.settings()? })
            }
        };
        Ok(Statement::Manage { verb, target, settings })
    }

    /// A lone list of words holds attributes if they are `required`, or if it follows an object that needs no name.
    fn attribute_names(&mut self, target: &mut Target, required: bool) -> Result<Vec<Setting>, SyntaxError> {
        let is_attribute = |word: &Text| Attr::named(target.kind, word.split('.').next().unwrap_or_default()).is_some();
        let nameless =
            matches!(target.kind, Kind::Server | Kind::Sched) && target.names.first().is_some_and(is_attribute);
        let names = match self.at_end() {
            false => self.words("an attribute")?,
            true if required || nameless => std::mem::take(&mut target.names),
            true => Vec::new(),
        };
        self.require(|_| !required || !names.is_empty(), "an attribute")?;
        Ok(names.iter().map(|name| setting(name, Operator::Unset, Text::default())).collect())
    }

    fn transfer(&mut self, builtin: bool, needs_file: bool) -> Result<Transfer, SyntaxError> {
        let hook = self.value("a hook's name")?;
        let content_type = self.value("a content type, such as application/x-python")?.to_ascii_lowercase();
        let encoding = self.value("default or base64")?.to_ascii_lowercase();
        self.require(|_| matches!(&*encoding, "default" | "base64"), "default or base64 before this")?;
        let file =
            if needs_file || !self.at_end() { Some(self.value("a file, or - for standard input")?) } else { None };
        let extension = self.rest.trim().strip_prefix(EXTENSION_COMMENT).map(Text::from);
        let file = file.filter(|file| file != "-");
        Ok(Transfer { hook, builtin, content_type, base64: encoding == "base64", file, extension })
    }
}

fn setting(name: &str, operator: Operator, value: Text) -> Setting {
    let (name, resource) = name.split_once('.').map_or((name, None), |(name, resource)| (name, Some(resource.into())));
    Setting { name: name.into(), resource, operator, value }
}
