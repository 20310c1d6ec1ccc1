//! The API server's refusals, as the ports' errors.

use http::StatusCode;
use nodeward_core::ports::{ErrorKind, PortError};
use serde::Deserialize;

/// The part of a `Status` object that tells failures apart.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub code: u16,
    reason: String,
    message: String,
    details: Details,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Details {
    name: String,
    causes: Vec<serde::de::IgnoredAny>,
}

impl Status {
    /// A proxy, or a server that does not know the path, answers with something other than a `Status`.
    pub fn of_response(code: StatusCode, body: &[u8]) -> Self {
        let stated =
            serde_json::from_slice(body).unwrap_or_else(|_| Self { message: code.to_string(), ..Self::default() });
        Self { code: code.as_u16(), ..stated }
    }

    fn kind(&self) -> ErrorKind {
        match self.code {
            403 if self.message.contains("exceeded quota") => ErrorKind::Quota,
            403 => ErrorKind::Denied,
            // Without a name it is the API that is missing, which says nothing of the object.
            404 if !self.details.name.is_empty() => ErrorKind::NotFound,
            408 | 504 => ErrorKind::Timeout,
            409 if self.reason == "AlreadyExists" => ErrorKind::AlreadyExists,
            409 => ErrorKind::Conflict,
            400 | 413 | 415 | 422 => ErrorKind::Invalid,
            429 => ErrorKind::Throttled,
            _ => ErrorKind::Unavailable,
        }
    }

    /// The server and its webhooks may quote the whole object that they refuse.
    fn safe_message(&self) -> String {
        const LONGEST: usize = 500;

        if self.message.to_ascii_lowercase().contains("userdata") {
            return format!("status {}, with a message that is left out because it may quote userData", self.code);
        }
        self.message.chars().take(LONGEST).collect()
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
pub struct ApiFailure {
    /// The HTTP status, if the server refused.
    pub code: Option<u16>,
    /// The server blamed particular fields.
    pub names_fields: bool,
    pub error: PortError,
}

impl ApiFailure {
    pub fn new(kind: ErrorKind, action: &str, message: impl Into<String>) -> Self {
        Self { code: None, names_fields: false, error: PortError::new(kind, action, message) }
    }

    pub fn refused(action: &str, status: &Status) -> Self {
        Self {
            code: Some(status.code),
            names_fields: !status.details.causes.is_empty(),
            error: PortError::new(status.kind(), action, status.safe_message()),
        }
    }

    /// Serde's own message could quote the body.
    pub fn malformed(action: &str) -> Self {
        Self::new(ErrorKind::Unavailable, action, "the answer is cut short, or is not what Kubernetes sends")
    }
}

impl From<ApiFailure> for PortError {
    fn from(failure: ApiFailure) -> Self {
        failure.error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(code: u16, body: &str) -> PortError {
        let status = Status::of_response(StatusCode::from_u16(code).unwrap(), body.as_bytes());
        ApiFailure::refused("get nodeclaims", &status).error
    }

    #[test]
    fn a_missing_api_is_not_a_missing_object() {
        assert_eq!(refusal(404, r#"{"reason":"NotFound","details":{"name":"a"}}"#).kind, ErrorKind::NotFound);
        assert_eq!(refusal(404, r#"{"reason":"NotFound","details":{}}"#).kind, ErrorKind::Unavailable);
        assert_eq!(refusal(404, "404 page not found").kind, ErrorKind::Unavailable);
    }

    #[test]
    fn expired_credentials_are_not_a_denial() {
        assert_eq!(refusal(401, "{}").kind, ErrorKind::Unavailable);
        assert_eq!(refusal(403, "{}").kind, ErrorKind::Denied);
    }

    #[test]
    fn a_message_that_quotes_user_data_is_left_out() {
        let error = refusal(422, r#"{"message":"patch: Invalid value: {\"userData\":\"hunter2\"}"}"#);
        assert_eq!(error.kind, ErrorKind::Invalid);
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}
