//! Whether a class's image family can use its userData. No answer quotes it.

use mailparse::parse_mail;
use serde_json::Value;

use super::yaml;
use crate::hash::family;

const NODE_CONFIG_TYPE: &str = "application/node.eks.aws";
const BOOTSTRAP_SCRIPT: &str = "/etc/eks/bootstrap.sh";

/// Completes "the class ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnusableUserData {
    #[error(
        "has a NodeConfig in its userData that is not valid YAML, so nodes would not get its settings, or not join"
    )]
    NodeConfigNotYaml,
    #[error("runs {BOOTSTRAP_SCRIPT} in its userData, which fails on AL2023; move those settings to a NodeConfig")]
    BootstrapScript,
    #[error("has a NodeConfig in its userData, which only AL2023 reads")]
    NodeConfigOnAl2,
    #[error("has userData that is not valid TOML, which Bottlerocket needs, so Karpenter would launch no node")]
    NotToml,
}

pub fn problem_in(spec: &Value) -> Option<UnusableUserData> {
    let text = spec["userData"].as_str()?;
    let is_yaml = |text: &str| yaml::for_each_document(text, |_| ()).is_ok();
    match family(spec).ok()? {
        "Bottlerocket" => text.parse::<toml::Table>().is_err().then_some(UnusableUserData::NotToml),
        "AL2" => parts(text).iter().any(|part| part.is_node_config).then_some(UnusableUserData::NodeConfigOnAl2),
        "AL2023" => parts(text).iter().find_map(|Part { is_node_config, text }| {
            if *is_node_config {
                (!is_yaml(text)).then_some(UnusableUserData::NodeConfigNotYaml)
            } else {
                always_runs_bootstrap_script(text).then_some(UnusableUserData::BootstrapScript)
            }
        }),
        _ => None,
    }
}

struct Part {
    is_node_config: bool,
    text: String,
}

/// Karpenter takes userData for a MIME archive by its first word.
fn parts(text: &str) -> Vec<Part> {
    let text = text.trim_start();
    if !["MIME-Version:", "Content-Type:"].iter().any(|header| text.starts_with(header)) {
        return vec![Part { is_node_config: looks_like_node_config(text), text: text.to_owned() }];
    }
    let archive = parse_mail(text.as_bytes()).map(|archive| archive.subparts).unwrap_or_default();
    let read = archive.iter().filter_map(|part| {
        Some(Part { is_node_config: part.ctype.mimetype == NODE_CONFIG_TYPE, text: part.get_body().ok()? })
    });
    read.collect()
}

/// Judged by how it starts, since it may be broken YAML. A script that writes or mentions a `NodeConfig` is not one.
fn looks_like_node_config(text: &str) -> bool {
    if text.starts_with("#!") || text.starts_with("#cloud-") {
        return false;
    }
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let first = lines.clone().next().unwrap_or_default().replace(['"', '\'', ' '], "");
    let starts = ["---", "{", "apiVersion", "kind:", "metadata:", "spec:"];
    starts.iter().any(|start| first.starts_with(start)) && lines.any(|line| line.contains("node.eks.aws/"))
}

/// A call under `if` or `case` may depend on the image, and so may any that is indented.
fn always_runs_bootstrap_script(script: &str) -> bool {
    let mut open_branches = 0_usize;
    for line in script.replace("\r\n", "\n").replace("\\\n", " ").lines().filter(|line| !line.starts_with('#')) {
        let line = line.split(" #").next().unwrap_or_default();
        if open_branches == 0 && fails_without_bootstrap_script(line) {
            return true;
        }
        for statement in line.split(';') {
            match statement.split_whitespace().collect::<Vec<_>>()[..] {
                ["then", ..] | ["case", _, "in", ..] => open_branches += 1,
                ["elif" | "fi" | "esac", ..] => open_branches = open_branches.saturating_sub(1),
                _ => {}
            }
        }
    }
    false
}

fn fails_without_bootstrap_script(line: &str) -> bool {
    let command = line.split(' ').find(|word| !["sudo", "bash", "sh", "exec"].contains(word));
    let carries_on = line.split_once("||").is_some_and(|(_, fallback)| !fallback.contains("exit"));
    command == Some(BOOTSTRAP_SCRIPT) && !carries_on
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{UnusableUserData::*, *};

    const GOOD: &str = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet: {flags: [--v=2]}\n";
    const SCRIPT: &str = "#!/bin/bash\nsudo /etc/eks/bootstrap.sh demo\n";

    fn archive(kind: &str, text: &str) -> String {
        let head = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n";
        format!(
            "\n{head}--//\nContent-Type: text/x-shellscript\n\n#!/bin/sh\n--//\nContent-Type: {kind}\n\n{text}\n--//--\n"
        )
    }

    #[test]
    fn each_family_is_given_what_it_can_and_cannot_use() {
        let broken = GOOD.replace("]}", "}");
        for (alias, text, problem) in [
            ("al2023", GOOD.to_owned(), None),
            ("al2023", archive(NODE_CONFIG_TYPE, GOOD), None),
            ("al2023", format!("#!/bin/bash\ncat > /etc/x <<E\n{broken}E\n"), None),
            (
                "al2023",
                "#!/bin/bash\nif [ -x /etc/eks/bootstrap.sh ]; then\n  /etc/eks/bootstrap.sh\nfi".to_owned(),
                None,
            ),
            ("al2023", broken.clone(), Some(NodeConfigNotYaml)),
            ("al2023", archive(NODE_CONFIG_TYPE, &broken), Some(NodeConfigNotYaml)),
            ("al2023", SCRIPT.to_owned(), Some(BootstrapScript)),
            ("al2023", archive("text/x-shellscript", SCRIPT), Some(BootstrapScript)),
            ("al2", SCRIPT.to_owned(), None),
            ("al2", archive(NODE_CONFIG_TYPE, GOOD), Some(NodeConfigOnAl2)),
            ("bottlerocket", "[settings.kubernetes]\nmax-pods = 20\n".to_owned(), None),
            ("bottlerocket", SCRIPT.to_owned(), Some(NotToml)),
        ] {
            let spec = json!({"amiSelectorTerms": [{"alias": format!("{alias}@latest")}], "userData": text});
            assert_eq!(problem_in(&spec), problem, "{alias}: {text}");
        }
        assert_eq!(problem_in(&json!({"amiFamily": "Custom", "userData": SCRIPT})), None);
    }

    fn problem_on(family: &str, text: &str) -> Option<UnusableUserData> {
        problem_in(&json!({"amiFamily": family, "userData": text}))
    }

    #[test]
    fn a_script_that_mentions_a_node_config_is_not_one() {
        for text in [
            format!("set -eu\ntee /etc/shop.yaml <<END\n{GOOD}END\n"),
            format!("# for the tills\n#!/bin/sh\ntee /etc/shop.yaml <<END\n{GOOD}END\n"),
            "yum install -y jq\n# Later: node.eks.aws/v1alpha1\n".to_owned(),
            "#cloud-config\n---\nruncmd: [grep -r node.eks.aws/ /etc]\n".to_owned(),
        ] {
            assert_eq!((problem_on("AL2", &text), problem_on("AL2023", &text)), (None, None), "{text}");
        }
    }

    #[test]
    fn a_broken_node_config_is_found_however_it_starts() {
        let broken = GOOD.replace("]}", "}");
        for text in [
            format!("# for the tills\n\n{broken}"),
            format!("---\n{broken}"),
            format!("metadata: {{}}\n{broken}"),
            GOOD.replace("apiVersion:", "apiVersion"),
            r#"{"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig""#.to_owned(),
        ] {
            assert_eq!(problem_on("AL2023", &text), Some(NodeConfigNotYaml), "{text}");
        }
    }

    #[test]
    fn only_a_call_of_the_bootstrap_script_that_is_sure_to_fail_is_found() {
        for (script, is_found) in [
            ("if [ -f CALL ]; then\nCALL shop\nfi", false),
            ("if a\nthen\nif b; then c; fi\nelif d; then\nCALL shop\nfi", false),
            ("case $OS in\nal2)\nCALL shop;;\nesac", false),
            ("[ -f CALL ] && \\\nCALL shop", false),
            ("CALL shop || true", false),
            ("CALL shop \\\n  --use-max-pods false || echo skipped", false),
            ("CALL shop || exit 1", true),
            ("CALL shop # || true", true),
            ("if a; then\nb\nelif c; then\nd\nfi\nCALL shop", true),
            ("# if a; then\nif a; then b; fi\nCALL shop", true),
        ] {
            let text = format!("#!/bin/bash\n{}\n", script.replace("CALL", BOOTSTRAP_SCRIPT));
            assert_eq!(problem_on("AL2023", &text), is_found.then_some(BootstrapScript), "{text}");
        }
    }
}
