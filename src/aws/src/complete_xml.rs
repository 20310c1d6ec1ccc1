//! Rejects an XML response that is truncated or damaged. The SDK would parse as much as it can and report success.

use aws_sdk_ec2::{
    config::{ConfigBag, Intercept, RuntimeComponents, interceptors::AfterDeserializationInterceptorContextRef},
    error::BoxError,
};
use xmlparser::{ElementEnd, Token, Tokenizer};

#[derive(Debug)]
pub struct CompleteXml;

impl Intercept for CompleteXml {
    fn name(&self) -> &'static str {
        "CompleteXml"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let body = context.response().body().bytes().and_then(|bytes| str::from_utf8(bytes).ok());
        if context.output_or_error().is_err() || body.is_some_and(is_complete) {
            return Ok(());
        }
        Err("the answer is cut short or damaged".into())
    }
}

/// Whether the root element is closed, after every element in it.
fn is_complete(xml: &str) -> bool {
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
    fn a_truncated_or_damaged_document_is_not_complete() {
        let xml = r#"<?xml version="1.0"?> <R xmlns="u"><set><item><id>a</id><tags/></item></set></R>"#;
        assert!(is_complete(xml) && is_complete(&format!("{xml}\n")));
        assert!((0..xml.len()).all(|cut| !is_complete(&xml[..cut])));
        assert!(!is_complete(&xml.replace("</id><tags/>", "")));
        assert!(!is_complete(&xml.replace("<tags/>", "\0")));
    }
}
