//! A parser's message reaches people without the words of Rust.

use serde_json::json;

use crate::{Ran, cluster::Cluster, run};

const RUST_WORDS: [&str; 16] = [
    "usize",
    "u16",
    "u32",
    "u64",
    "i64",
    "struct",
    "tuple",
    "enum",
    "variant",
    "Option",
    "deserialize",
    "Policy",
    "breached",
    "sequence",
    "scalar",
    "recursion",
];

#[track_caller]
fn assert_plain(ran: &Ran, words: &str) {
    ran.assert_says(1, words);
    // A temporary folder's name could hold any of them.
    let message = ran.stderr.rsplit("/input").next().unwrap();
    assert!(!RUST_WORDS.iter().any(|word| message.contains(word)), "{message}");
}

#[test]
fn the_help_says_what_the_commands_do() {
    run("--help").assert_says(0, "stages rollouts");
    run("audit --help").assert_says(0, "at least this severe");
    #[cfg(feature = "cluster")]
    run("rollout --help").assert_says(0, "2 on a halt or a stall");
}

#[test]
fn in_a_config_file() {
    let cluster = Cluster::new();
    for (text, words) in [
        ("metrics_port = 'http'", "a whole number from 0 to 65535"),
        ("[collector]\nmax_deletes = -1", "a whole number, 0 or more"),
        ("collector = 3", "expected a map"),
        ("mode = 'on'", "unknown value `on`"),
        ("[reaper]\nwarn_before = '2h'", "expected a list"),
    ] {
        assert_plain(&cluster.run(&format!("audit --config {}", cluster.file("input", text).display())), words);
    }
}

#[test]
fn in_a_scenario() {
    let cluster = Cluster::new();
    let nested = |depth| format!("steps: [{{classes: {{a: {}{}}}}}]", "[".repeat(depth), "]".repeat(depth));
    for (text, words) in [
        ("steps: [{expect: {verdicts: {current: many}}}]", "a whole number, 0 or more"),
        ("steps: 3", "expected a list"),
        ("about: [a]", "expected a string"),
        ("about: a\nabout: b", "duplicate key: about"),
        ("config: {mode: [a]}", "expected a word"),
        ("steps: [{say: null}]", "expected a string"),
        (&nested(100), "nested too deeply"),
        (&nested(300), "nested too deeply"),
    ] {
        let file = cluster.file("input", &format!("version: 1\n{text}\n"));
        assert_plain(&run(&format!("replay {}", file.display())), words);
    }
}

#[test]
fn in_a_snapshot() {
    let cluster = Cluster::new();
    for (key, value, words) in [
        ("version", json!("two"), "a whole number"),
        ("cluster", json!(3), "expected a map"),
        ("cluster", json!([]), "expected a map"),
        ("objects", json!({}), "expected a list"),
        ("identities", json!([3]), "expected a list of 2 values"),
        ("rollouts", json!("Ok"), "expected a map"),
    ] {
        let mut snapshot = cluster.snapshot.clone();
        snapshot[key] = value;
        let file = cluster.file("input", &snapshot.to_string());
        assert_plain(&run(&format!("audit --snapshot {}", file.display())), words);
    }
}
