//! EC2's patterns: `*` is any run, `?` is one character or none, and a backslash escapes.

/// Runs in time proportional to the product of the two lengths, whatever the pattern.
pub fn matches(pattern: &str, text: &str) -> bool {
    if !pattern.contains(['*', '?', '\\']) {
        return pattern == text;
    }
    let text: Vec<char> = text.chars().collect();
    // `reached[n]`: the pattern so far can match the first n characters.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;

    let mut symbols = pattern.chars();
    while let Some(symbol) = symbols.next() {
        match symbol {
            '*' => (1..reached.len()).for_each(|n| reached[n] |= reached[n - 1]),
            '?' => (1..reached.len()).rev().for_each(|n| reached[n] |= reached[n - 1]),
            _ => {
                let literal = if symbol == '\\' { symbols.next().unwrap_or('\\') } else { symbol };
                (1..reached.len()).rev().for_each(|n| reached[n] = reached[n - 1] && text[n - 1] == literal);
                reached[0] = false;
            }
        }
    }
    reached[text.len()]
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn follows_ec2_not_the_shell() {
        for (pattern, text) in [("a*", "a"), ("*b*", "abc"), ("a?c", "abc"), ("a?c", "ac"), (r"a\*", "a*"), ("*", "")] {
            assert!(matches(pattern, text), "{pattern} should match {text}");
        }
        for (pattern, text) in [("a", "ab"), ("a?c", "abbc"), (r"a\*", "ab"), ("A*", "a"), ("*b", "abc")] {
            assert!(!matches(pattern, text), "{pattern} should not match {text}");
        }
    }
}
