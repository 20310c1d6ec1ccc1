//! A report's layout, apart from any format. All text in it is safe to print and bounded in length.

use nodeward_core::text::printable;

const MAX_ROWS: usize = 8;
const MAX_ITEMS: usize = 4;
const MAX_TEXT_LENGTH: usize = 400;

/// The lines of one table cell.
pub type Cell = Vec<String>;

pub fn cell(text: &impl ToString) -> Cell {
    vec![text.to_string()]
}

pub enum Block {
    /// The answer in one line.
    Headline(String),
    Table {
        header: &'static [&'static str],
        rows: Vec<Vec<Cell>>,
        more: Option<String>,
    },
    List {
        title: String,
        items: Vec<String>,
    },
}

pub struct Document {
    pub blocks: Vec<Block>,
    pub all: bool,
}

impl Document {
    pub fn new(all: bool) -> Self {
        Self { blocks: Vec::new(), all }
    }

    pub fn headline(&mut self, text: &str) {
        self.blocks.push(Block::Headline(self.text(text)));
    }

    /// Nothing, if there are no rows.
    pub fn table(&mut self, header: &'static [&'static str], rows: impl IntoIterator<Item = Vec<Cell>>) {
        let mut rows: Vec<Vec<Cell>> = rows.into_iter().collect();
        let more = self.cut(&mut rows, MAX_ROWS);
        for cell in rows.iter_mut().flatten() {
            *cell = self.shortened(cell);
        }
        if !rows.is_empty() {
            self.blocks.push(Block::Table { header, rows, more });
        }
    }

    /// Nothing, if there are no items.
    pub fn list(&mut self, title: &str, items: &[String]) {
        self.list_with_end(title, items, &[]);
    }

    /// The items of `end` are never cut.
    pub fn list_with_end(&mut self, title: &str, items: &[String], end: &[String]) {
        let items: Vec<String> =
            self.shortened(items).into_iter().chain(end.iter().map(|item| self.text(item))).collect();
        if !items.is_empty() {
            self.blocks.push(Block::List { title: self.text(title), items });
        }
    }

    fn shortened(&self, items: &[String]) -> Vec<String> {
        let mut items = Vec::from_iter(items);
        let more = self.cut(&mut items, MAX_ITEMS);
        items.into_iter().map(|item| self.text(item)).chain(more).collect()
    }

    /// A single extra item is shown, since "and 1 more" would take as much room.
    fn cut<T>(&self, items: &mut Vec<T>, most: usize) -> Option<String> {
        let hidden = items.len().saturating_sub(most);
        (!self.all && hidden > 1).then(|| {
            items.truncate(most);
            format!("and {hidden} more; --all shows them")
        })
    }

    fn text(&self, text: &str) -> String {
        match text.char_indices().nth(MAX_TEXT_LENGTH).filter(|_| !self.all) {
            Some((end, _)) => printable(&text[..end]) + "...",
            None => printable(text),
        }
    }
}
