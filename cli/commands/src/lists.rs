//! The comma-separated values of `-l`, `-W` and `-v`, as people write them.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Text};
use grapnel_wire::{Operator, Setting};

use crate::session::{Outcome, Stop};

/// What joins the parts of a resource list. Blanks beside these mean nothing.
pub const JOINERS: [char; 4] = ['=', ':', ',', '+'];

/// Each character, and whether it is inside quotes. Quotes count as inside.
fn with_quoting(option: &str, text: &str) -> Outcome<Vec<(char, bool)>> {
    let mut open = None;
    let letters = Vec::from_iter(text.chars().map(|letter| {
        let was_inside = open.is_some();
        match open {
            Some(quote) if quote == letter => open = None,
            None if matches!(letter, '"' | '\'') => open = Some(letter),
            _ => {}
        }
        (letter, was_inside || open.is_some())
    }));
    if open.is_some() { Err(Stop::illegal(option, format!("a quote is not closed in {text}"))) } else { Ok(letters) }
}

/// The items between commas, without the blanks around them and around their joiners.
fn items(option: &str, text: &str) -> Outcome<Vec<String>> {
    let (mut items, mut item, mut blanks) = (Vec::new(), String::new(), String::new());
    for (letter, quoted) in with_quoting(option, text)?.into_iter().chain([(',', false)]) {
        match letter {
            _ if !quoted && letter.is_whitespace() => blanks.push(letter),
            ',' if !quoted => items.push(std::mem::take(&mut item)),
            _ => {
                let joined = item.is_empty() || item.ends_with(JOINERS) || JOINERS.contains(&letter);
                item.push_str(if joined { "" } else { &blanks });
                item.push(letter);
                blanks.clear();
            }
        }
    }
    items.retain(|item| !item.is_empty());
    if items.is_empty() { Err(Stop::illegal(option, "the list is empty")) } else { Ok(items) }
}

fn unquoted(value: &str) -> &str {
    let inside = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// `-l`. A bare name switches a boolean on.
pub fn resources(list: Attr, text: &str) -> Outcome<Vec<Setting>> {
    let read = |item: &String| match item.split_once('=').unwrap_or((item, "true")) {
        ("", _) => Err(Stop::illegal("l", format!("\"{item}\" names no resource"))),
        (name, value) => Ok(Setting::resource(list, name, unquoted(value))),
    };
    items("l", text)?.iter().map(read).collect()
}

/// `-W`. An item with no `=` goes on with the value before it, as in `depend=afterok:1,afterany:2`.
pub fn attributes(text: &str) -> Outcome<Vec<Setting>> {
    let mut settings: Vec<Setting> = Vec::new();
    for item in items("W", text)? {
        let is_name = |name: &str| !name.is_empty() && !name.contains(['/', '@', ':']);
        match (item.split_once('=').filter(|(name, _)| is_name(name)), settings.last_mut()) {
            (Some((name, value)), _) => {
                let (name, resource) =
                    name.split_once('.').map_or((name, None), |(name, rest)| (name, Some(rest.into())));
                settings.push(Setting {
                    name: name.into(),
                    resource,
                    operator: Operator::Set,
                    value: unquoted(value).into(),
                });
            }
            (None, Some(last)) => last.value.extend([",", unquoted(&item)]),
            (None, None) => return Err(Stop::illegal("W", format!("\"{item}\" is not ATTRIBUTE=VALUE"))),
        }
    }
    Ok(settings)
}

/// `-v`: each name, and its value if one is given. Quotes or a backslash keep a comma in a value.
pub fn variables(text: &str) -> Outcome<Vec<(Text, Option<String>)>> {
    let (mut variables, mut item, mut open) = (Vec::new(), String::new(), None);
    let mut letters = text.chars().peekable();
    loop {
        match (letters.next(), open) {
            (None, Some(_)) => return Err(Stop::illegal("v", format!("a quote is not closed in {text}"))),
            (Some('\\'), _) => item.push(letters.next_if(|next| ",\"'\\".contains(*next)).unwrap_or('\\')),
            (Some(letter), Some(quote)) if letter == quote => open = None,
            (Some(quote @ ('"' | '\'')), None) => open = Some(quote),
            (end @ (None | Some(',')), None) => {
                let (name, value) =
                    item.split_once('=').map_or((&*item, None), |(name, value)| (name, Some(value.into())));
                match name.trim() {
                    "" if value.is_none() => {}
                    "" => return Err(Stop::illegal("v", format!("\"{item}\" names no variable"))),
                    name => variables.push((name.into(), value)),
                }
                if end.is_none() {
                    return Ok(variables);
                }
                item.clear();
            }
            (Some(letter), _) => item.push(letter),
        }
    }
}

/// What follows `select=`, if the list holds nothing else.
pub fn lone_select(text: &str) -> Option<Text> {
    match &resources(job::RESOURCE_LIST, text).ok()?[..] {
        [Setting { resource: Some(name), value, .. }] if name.eq_ignore_ascii_case("select") => Some(value.clone()),
        _ => None,
    }
}
