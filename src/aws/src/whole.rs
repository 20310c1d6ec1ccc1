//! Refuses an XML answer that is cut short or damaged. The SDK reads as far as it can, and calls that the answer.

use aws_sdk_ec2::{
    config::{ConfigBag, Intercept, RuntimeComponents, interceptors::AfterDeserializationInterceptorContextRef},
    error::BoxError,
};
use xmlparser::{ElementEnd, Token, Tokenizer};

#[derive(Debug)]
pub struct WholeXml;

impl Intercept for WholeXml {
    fn name(&self) -> &'static str {
        "WholeXml"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let body = context.response().body().bytes().and_then(|bytes| str::from_utf8(bytes).ok());
        if context.output_or_error().is_err() || body.is_some_and(is_whole) {
            return Ok(());
        }
        Err("the answer is cut short or damaged".into())
    }
}

/// Whether the root element is closed, after every element in it.
fn is_whole(xml: &str) -> bool {
    let mut open = Vec::new();
    for token in Tokenizer::from(xml) {
        match token {
            Ok(Token::ElementStart { local, .. }) => open.push(local.as_str()),
            Ok(Token::ElementEnd { end: ElementEnd::Open, .. }) => {}
            Ok(Token::ElementEnd { end, .. }) => {
                let name = open.pop();
                if matches!(end, ElementEnd::Close(_, closed) if name != Some(closed.as_str())) {
                    return false;
                }
                if open.is_empty() {
                    return true;
                }
            }
            Ok(_) => {}
            Err(_) => return false,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_prefix_of_a_document_is_whole_nor_one_with_a_hole() {
        let xml = r#"<?xml version="1.0"?> <R xmlns="u"><set><item><id>a</id><tags/></item></set></R>"#;
        assert!(is_whole(xml) && is_whole(&format!("{xml}\n")));
        assert!((0..xml.len()).all(|cut| !is_whole(&xml[..cut])));
        assert!(!is_whole(&xml.replace("</id><tags/>", "")));
        assert!(!is_whole(&xml.replace("<tags/>", "\0")));
    }
}
