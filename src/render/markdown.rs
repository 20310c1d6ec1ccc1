//! A document as GitHub's Markdown, for a pull request comment.

use super::document::{Block, Cell, Document};

pub fn write(document: &Document) -> String {
    let blocks: Vec<String> = document.blocks.iter().map(|block| lines(block).join("\n") + "\n").collect();
    blocks.join("\n")
}

fn lines(block: &Block) -> Vec<String> {
    match block {
        Block::Headline(text) => vec![format!("### {}", escaped(text))],
        Block::Table { header, rows, more } => {
            let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
            let mut lines = vec![
                line(header.iter().map(|name| escaped(name)).collect()),
                line(vec!["---".to_owned(); header.len()]),
            ];
            lines.extend(rows.iter().map(|row| line(row.iter().map(table_cell).collect())));
            lines.extend(more.iter().map(|more| format!("\n{}", escaped(more))));
            lines
        }
        Block::List { title, items } => {
            let items = items.iter().map(|item| format!("- {}", escaped(item)));
            [format!("**{}**\n", escaped(title))].into_iter().chain(items).collect()
        }
    }
}

/// Anything but plain words goes in a code span, where it cannot link, mention or format.
fn table_cell(cell: &Cell) -> String {
    let line = |text: &String| {
        if text.chars().all(|c| c.is_ascii_alphanumeric() || " ,;-".contains(c)) {
            return text.clone();
        }
        let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
        let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
        format!("{fence}{padding}{}{padding}{fence}", text.replace('|', "\\|"))
    };
    cell.iter().map(line).collect::<Vec<_>>().join("<br>")
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '~' | '&' | '$' => {
                escaped.extend(['\\', character]);
            }
            // Two code spans side by side would read as one.
            '@' if escaped.ends_with("@`") => escaped.insert(escaped.len() - 1, '@'),
            // A backslash does not stop a mention.
            '@' if !escaped.ends_with(|c: char| c.is_ascii_alphanumeric()) => escaped.push_str("`@`"),
            _ => escaped.push(character),
        }
    }
    escaped
}
