//! Converts AWS's errors to [`PortError`].
//!
//! `Denied`, `Quota` and `Invalid` turn a class's condition False, so only codes that are known to
//! be permanent become those. Everything else is `Unavailable`: bad credentials, clock skew, a new code.

use std::{error::Error, iter::successors};

use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use nodeward_core::{
    ports::{ErrorKind, PortError},
    text::printable,
};

const ADD_ROLE: &str = "iam:AddRoleToInstanceProfile";
/// Permissions that a call needs besides its own.
const IMPLIED: [&str; 2] = ["iam:PassRole", "iam:TagInstanceProfile"];
/// A message is cut at these. What follows differs on every call, and would rewrite a condition each time.
const NOISE: [&str; 5] = ["encoded authorization", "(service:", "request id", "requestid", "request_id"];
const MAX_MESSAGE_LENGTH: usize = 600;

#[derive(Debug, thiserror::Error)]
#[error("this process may not write now")]
pub struct Fenced;

impl Fenced {
    pub fn to_port_error(&self, action: &str) -> PortError {
        PortError::new(ErrorKind::Withheld, action, self.to_string())
    }
}

/// The error code of a 4xx response from AWS.
pub fn code<E: ProvideErrorMetadata>(error: &SdkError<E>) -> Option<&str> {
    let is_client_error = error.raw_response().is_some_and(|response| response.status().is_client_error());
    error.as_service_error().filter(|_| is_client_error)?.code()
}

pub fn from_sdk<E: Error + ProvideErrorMetadata + 'static>(action: &str, error: &SdkError<E>) -> PortError {
    if let Some(fenced) = causes(error).find_map(|cause| cause.downcast_ref::<Fenced>()) {
        return fenced.to_port_error(action);
    }
    let kind = match error {
        SdkError::ServiceError(answer) => {
            let (status, refusal) = (answer.raw().status().as_u16(), answer.err());
            return from_answer(action, status, refusal.code(), refusal.message().unwrap_or_default());
        }
        SdkError::TimeoutError(_) => ErrorKind::Timeout,
        SdkError::DispatchFailure(failure) if failure.is_timeout() => ErrorKind::Timeout,
        _ => ErrorKind::Unavailable,
    };
    let lacks_credentials =
        causes(error).any(<dyn Error>::is::<aws_credential_types::provider::error::CredentialsError>);
    let context = if lacks_credentials { "credentials could not be loaded: " } else { "" };
    PortError::new(kind, action, format!("{context}{}", root_cause(error)))
}

fn from_answer(action: &str, status: u16, code: Option<&str>, message: &str) -> PortError {
    let kind = kind(action, status, code.unwrap_or_default(), message);
    let implied = IMPLIED.into_iter().find(|implied| kind == ErrorKind::Denied && message.contains(implied));
    let words = match code {
        Some(code) if message.is_empty() => code.to_owned(),
        Some(code) => format!("{code}: {message}"),
        None => format!("an answer with HTTP status {status} could not be read"),
    };
    PortError::new(kind, implied.unwrap_or(action), clean_message(&words))
}

fn kind(action: &str, status: u16, code: &str, message: &str) -> ErrorKind {
    match code {
        "RequestLimitExceeded"
        | "RequestThrottled"
        | "Throttling"
        | "ThrottlingException"
        | "TooManyRequestsException" => ErrorKind::Throttled,
        _ if status == 429 => ErrorKind::Throttled,
        _ if !(400..500).contains(&status) => ErrorKind::Unavailable,
        "UnauthorizedOperation" | "AccessDenied" | "AccessDeniedException" => ErrorKind::Denied,
        // The quota of one role for each profile.
        "LimitExceeded" if action == ADD_ROLE => ErrorKind::Conflict,
        "LimitExceeded" if action.starts_with("iam:") => ErrorKind::Quota,
        // IAM can lag behind a profile that it has just created.
        "NoSuchEntity" if action == ADD_ROLE && !is_about_a_role(message) => ErrorKind::Unavailable,
        "NoSuchEntity" | "InvalidLaunchTemplateId.NotFound" | "InvalidLaunchTemplateName.NotFoundException" => {
            ErrorKind::NotFound
        }
        "EntityAlreadyExists" => ErrorKind::AlreadyExists,
        "DeleteConflict" | "ConcurrentModification" => ErrorKind::Conflict,
        "FilterLimitExceeded"
        | "InvalidFilter"
        | "InvalidInput"
        | "InvalidParameter"
        | "InvalidParameterCombination"
        | "InvalidParameterValue"
        | "UnmodifiableEntity"
        | "ValidationError"
        | "ValidationException" => ErrorKind::Invalid,
        _ if code.rsplit_once('.').is_some_and(|(_, fault)| fault == "Malformed") => ErrorKind::Invalid,
        _ => ErrorKind::Unavailable,
    }
}

/// Names hold no spaces, so neither test can be fooled by what a role or a profile is called.
fn is_about_a_role(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    !message.contains("instance profile") && message.split(' ').any(|word| word == "role")
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    successors(Some(error), |&cause| cause.source())
}

/// The SDK's outer errors say only "dispatch failure" and the like.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    clean_message(&causes(error).last().unwrap_or(error).to_string())
}

fn clean_message(message: &str) -> String {
    let lower = message.to_ascii_lowercase();
    let end = NOISE.iter().filter_map(|noise| lower.find(noise)).min().unwrap_or(message.len());
    let kept: String =
        message[..end].trim_end_matches([' ', '\n', ',', ';', '(']).chars().take(MAX_MESSAGE_LENGTH).collect();
    printable(&kept)
}

#[cfg(test)]
mod tests {
    use ErrorKind::*;

    use super::*;

    #[test]
    fn only_known_codes_count_as_permanent() {
        let cases = [
            ("ec2:DescribeSubnets", 403, "UnauthorizedOperation", Denied),
            ("iam:GetInstanceProfile", 403, "AccessDenied", Denied),
            ("ssm:GetParameter", 400, "AccessDeniedException", Denied),
            ("ec2:DescribeSubnets", 503, "RequestLimitExceeded", Throttled),
            ("iam:GetInstanceProfile", 400, "Throttling", Throttled),
            ("ssm:GetParameter", 400, "ThrottlingException", Throttled),
            ("ssm:GetParameter", 429, "SlowDown", Throttled),
            ("ec2:DescribeSubnets", 401, "AuthFailure", Unavailable),
            ("ec2:DescribeSubnets", 400, "RequestExpired", Unavailable),
            ("iam:GetInstanceProfile", 403, "ExpiredToken", Unavailable),
            ("iam:GetInstanceProfile", 403, "InvalidClientTokenId", Unavailable),
            ("iam:GetInstanceProfile", 403, "SignatureDoesNotMatch", Unavailable),
            ("ssm:GetParameter", 400, "InvalidSignatureException", Unavailable),
            ("ec2:DescribeSubnets", 400, "SomethingNew", Unavailable),
            ("ec2:DescribeSubnets", 400, "LimitExceeded", Unavailable),
            ("iam:GetInstanceProfile", 500, "AccessDenied", Unavailable),
            ("iam:DeleteInstanceProfile", 500, "NoSuchEntity", Unavailable),
            ("iam:CreateInstanceProfile", 409, "LimitExceeded", Quota),
            ("iam:CreateInstanceProfile", 409, "EntityAlreadyExists", AlreadyExists),
            ("iam:CreateInstanceProfile", 400, "ValidationError", Invalid),
            (ADD_ROLE, 409, "LimitExceeded", Conflict),
            ("iam:DeleteInstanceProfile", 409, "DeleteConflict", Conflict),
            ("iam:DeleteInstanceProfile", 404, "NoSuchEntity", NotFound),
            ("ec2:DeleteLaunchTemplate", 400, "InvalidLaunchTemplateId.NotFound", NotFound),
            ("ec2:DescribeCapacityReservations", 400, "InvalidCapacityReservationId.Malformed", Invalid),
            ("ec2:DescribeImages", 400, "FilterLimitExceeded", Invalid),
        ];
        for (action, status, code, expected) in cases {
            assert_eq!(from_answer(action, status, Some(code), "").kind, expected, "{action} {status} {code}");
        }
    }

    #[test]
    fn a_forbidden_page_from_a_proxy_is_not_a_denial() {
        let error = from_answer("ec2:DescribeSubnets", 403, None, "");
        assert_eq!(error.to_string(), "ec2:DescribeSubnets failed: an answer with HTTP status 403 could not be read");
    }

    #[test]
    fn attaching_finds_nothing_only_when_the_role_is_what_is_missing() {
        let kind = |message| from_answer(ADD_ROLE, 404, Some("NoSuchEntity"), message).kind;
        assert_eq!(kind("The role with name instance-profile cannot be found."), NotFound);
        assert_eq!(kind("Instance Profile role cannot be found."), Unavailable);
        assert_eq!(kind("Entity my-role_1 cannot be found."), Unavailable);
        assert_eq!(kind(""), Unavailable);
    }

    #[test]
    fn a_denial_names_the_action_that_is_missing() {
        for (called, missing) in
            [(ADD_ROLE, IMPLIED[0]), ("iam:CreateInstanceProfile", IMPLIED[1]), (ADD_ROLE, ADD_ROLE)]
        {
            let message = format!("User: u is not authorized to perform: {missing} on resource: r");
            assert_eq!(from_answer(called, 403, Some("AccessDenied"), &message).action, missing);
        }
    }

    #[test]
    fn messages_are_the_same_on_every_call_and_safe_to_print() {
        assert_eq!(clean_message("Not allowed. Encoded authorization failure message: AbC-123"), "Not allowed.");
        assert_eq!(clean_message("Rate exceeded (Service: Ssm; Status Code: 400; Request ID: 1)"), "Rate exceeded");
        assert_eq!(clean_message("É failed, RequestID: 1"), "É failed");
        assert_eq!(clean_message("a\n\u{1b}[2Jb"), "a\\n\\u{1b}[2Jb");
        assert_eq!(clean_message(&"é".repeat(5000)).chars().count(), MAX_MESSAGE_LENGTH);
    }
}
