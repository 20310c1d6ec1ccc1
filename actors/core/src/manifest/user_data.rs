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
                text.lines().any(runs_bootstrap_script).then_some(UnusableUserData::BootstrapScript)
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
        let is_node_config = !text.starts_with("#!") && text.contains("node.eks.aws/");
        return vec![Part { is_node_config, text: text.to_owned() }];
    }
    let archive = parse_mail(text.as_bytes()).map(|archive| archive.subparts).unwrap_or_default();
    let read = archive.iter().filter_map(|part| {
        Some(Part { is_node_config: part.ctype.mimetype == NODE_CONFIG_TYPE, text: part.get_body().ok()? })
    });
    read.collect()
}

/// An indented call may be under a test for the image, so it does not count.
fn runs_bootstrap_script(line: &str) -> bool {
    let command = line.split(' ').find(|word| !["sudo", "bash", "sh", "exec"].contains(word));
    command == Some(BOOTSTRAP_SCRIPT)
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
}
