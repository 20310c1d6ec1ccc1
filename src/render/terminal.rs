//! A document as plain columns.

use std::{io, io::IsTerminal as _};

use comfy_table::{ContentArrangement, Table, presets};

use super::document::{Block, Cell, Document};

#[derive(Clone, Copy)]
pub struct Screen {
    /// `None` for a pipe, where nothing is wrapped.
    pub width: Option<u16>,
    pub has_style: bool,
}

impl Screen {
    pub fn of_stdout() -> Self {
        let wants_style = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { width: Table::new().width(), has_style: wants_style && io::stdout().is_terminal() }
    }

    fn bold(self, text: &str) -> String {
        if self.has_style { format!("\u{1b}[1m{text}\u{1b}[0m") } else { text.to_owned() }
    }
}

pub fn write(document: &Document, screen: Screen) -> String {
    let lines = |block: &Block| match block {
        Block::Headline(text) => vec![screen.bold(text)],
        Block::Table { header, rows, more } => {
            [columns(header, rows, screen)].into_iter().chain(more.clone()).collect()
        }
        Block::List { title, items } => {
            [screen.bold(title)].into_iter().chain(items.iter().map(|item| format!("  {item}"))).collect()
        }
    };
    let blocks: Vec<String> = document.blocks.iter().map(|block| lines(block).join("\n") + "\n").collect();
    blocks.join("\n")
}

fn columns(header: &[&str], rows: &[Vec<Cell>], screen: Screen) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| cell.join("\n"))));
    if let Some(width) = screen.width.filter(|width| *width > 0) {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}
