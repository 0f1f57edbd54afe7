use grapnel_hook_api::Event;
use grapnel_tests::{Terminal, repository};

use crate::assert_shows;

fn every_event_passes_in(lang: &str) {
    let terminal = Terminal::new();
    for event in Event::ALL.iter().map(|event| event.name()) {
        terminal.run(&["grapnel", "hook", "new", event, "--lang", lang, "--event", event]).ok();
    }
    let shown = terminal.sh("grapnel hook test .").ok();
    assert_eq!(shown.matches(".test.toml").count(), Event::ALL.len());
}

#[test]
fn a_new_python_hook_passes_its_test_for_every_event() {
    every_event_passes_in("python");
}

#[test]
fn a_new_lua_hook_passes_its_test_for_every_event() {
    every_event_passes_in("lua");
}

#[test]
fn a_new_rust_hook_has_the_whole_sdk_and_says_how_to_build() {
    let terminal = Terminal::new();
    let shown = terminal.sh("grapnel hook new cap --lang rust --event queuejob").ok();
    assert_shows(&shown, &["cap/cap/src/lib.rs", "wasm32-unknown-unknown", "cargo build --release"]);
    for part in ["sdk/src", "wit"] {
        let [original, copy] =
            [repository().join("hook-api"), terminal.path("cap/cap/grapnel")].map(|top| top.join(part));
        terminal.run(&["diff".as_ref(), "-r".as_ref(), original.as_os_str(), copy.as_os_str()]).ok();
    }
    terminal.sh("grapnel hook test cap").refused("cap.wasm");
}

#[test]
fn inside_a_site_it_adds_a_hook_and_overwrites_nothing() {
    let terminal = Terminal::new();
    terminal.sh("grapnel hook new one && cd one && grapnel hook new two --lang lua --event runjob").ok();
    assert_shows(&terminal.sh("grapnel hook test one").ok(), &["3 passed"]);
    terminal.write("one/one.py", "# mine");
    terminal.sh("grapnel hook new one").refused("one/one.py is there already");
    assert_eq!(terminal.read("one/one.py"), "# mine");
    terminal.sh("grapnel hook new ../up").refused("a hook's name");
    terminal.sh("grapnel hook new x --event queue").refused("queuejob");
}
