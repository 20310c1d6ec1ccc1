//! Cuts a list into its items as it arrives, so that only one of them is held at a time.

/// How many brackets enclose an item: the list's own, and that of its one array.
const ITEM_DEPTH: usize = 2;

/// Finds boundaries only. Whoever reads the items and the envelope finds out whether they are JSON.
#[derive(Debug, Default)]
pub struct Splitter {
    depth: usize,
    in_array: bool,
    in_string: bool,
    escaped: bool,
    item: Vec<u8>,
    envelope: Vec<u8>,
}

impl Splitter {
    pub fn feed(&mut self, mut bytes: &[u8], each: &mut impl FnMut(&str)) {
        while let Some(&byte) = bytes.first() {
            let was_in_item = self.in_item();
            let was_in_array = self.in_array;
            let length = if self.in_string { self.skip_string(bytes) } else { self.step(byte) };
            let (taken, rest) = bytes.split_at(length);
            bytes = rest;

            if was_in_item || self.in_item() {
                self.item.extend_from_slice(taken);
                if !self.in_item() {
                    each(&String::from_utf8_lossy(&self.item));
                    self.item.clear();
                }
            } else if !(was_in_array && byte == b',') {
                self.envelope.extend_from_slice(taken);
            }
        }
    }

    /// The list with no items.
    pub fn envelope(&self) -> &[u8] {
        &self.envelope
    }

    fn in_item(&self) -> bool {
        self.in_array && self.depth > ITEM_DEPTH
    }

    /// Takes one byte outside a string.
    fn step(&mut self, byte: u8) -> usize {
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => {
                self.depth += 1;
                self.in_array |= byte == b'[' && self.depth == ITEM_DEPTH;
            }
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                self.in_array &= self.depth >= ITEM_DEPTH;
            }
            _ => {}
        }
        1
    }

    /// Takes bytes inside a string, up to the next one that means something.
    fn skip_string(&mut self, bytes: &[u8]) -> usize {
        if std::mem::take(&mut self.escaped) {
            return 1;
        }
        let Some(at) = bytes.iter().position(|byte| matches!(byte, b'"' | b'\\')) else { return bytes.len() };
        self.escaped = bytes[at] == b'\\';
        self.in_string = self.escaped;
        at + 1
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn items_come_out_whole_wherever_the_chunks_end() {
        let items = json!([{"a": "}]\",{\\", "b": [[], {"c": -1.5}]}, {}, {"caf\u{e9}": "\u{1F680}\n"}]);
        let mut list = json!({"apiVersion": "[{", "items": items, "metadata": {"continue": "x", "deep": [{"d": 1}]}});
        let texts = [list.to_string(), format!("{list:#}")];
        list["items"] = json!([]);

        for text in texts {
            for size in 1..=text.len() {
                let (mut splitter, mut seen) = (Splitter::default(), Vec::<Value>::new());
                for chunk in text.as_bytes().chunks(size) {
                    splitter.feed(chunk, &mut |item| seen.push(serde_json::from_str(item).unwrap()));
                }
                assert_eq!(json!(seen), items, "chunks of {size}");
                assert_eq!(serde_json::from_slice::<Value>(splitter.envelope()).unwrap(), list);
            }
        }
    }
}
