//! What a rollout tells people as it goes.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub occasion: EventReason,
    pub message: String,
    /// `None` when it concerns all the pools.
    pub pool: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventReason {
    Started,
    AwaitingApproval,
    Approved,
    StepStarted,
    StepSoaked,
    Excused,
    BadNode,
    Halted,
    HaltLifted,
    Paused,
    Resumed,
    BadClaimDeleted,
    Adopted,
    Finished,
    ImageWaiting,
    ImageOfAge,
    ImageDenied,
    ImageWentBack,
    ImageLetGo,
    ImageTakenOut,
}

impl EventReason {
    /// The reason of its Event.
    pub fn name(self) -> &'static str {
        match self {
            Self::Started => "RolloutStarted",
            Self::AwaitingApproval => "AwaitingApproval",
            Self::Approved => "Approved",
            Self::StepStarted => "StepStarted",
            Self::StepSoaked => "StepSoaked",
            Self::Excused => "WorkloadExcused",
            Self::BadNode => "BadNode",
            Self::Halted => "Halted",
            Self::HaltLifted => "HaltLifted",
            Self::Paused => "Paused",
            Self::Resumed => "Resumed",
            Self::BadClaimDeleted => "BadClaimDeleted",
            Self::Adopted => "NodesAdopted",
            Self::Finished => "RolloutFinished",
            Self::ImageWaiting => "ImageWaiting",
            Self::ImageOfAge => "ImageOfAge",
            Self::ImageDenied => "ImageDenied",
            Self::ImageWentBack => "ImageWentBack",
            Self::ImageLetGo => "ImageLetGo",
            Self::ImageTakenOut => "ImageTakenOut",
        }
    }

    pub fn is_warning(self) -> bool {
        matches!(self, Self::BadNode | Self::Halted | Self::ImageWentBack)
    }

    pub fn saying(self, message: impl Into<String>) -> Notice {
        Notice { occasion: self, message: message.into(), pool: None }
    }
}

pub(super) fn nodes(count: usize) -> String {
    format!("{count} node{}", if count == 1 { "" } else { "s" })
}
