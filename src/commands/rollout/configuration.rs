//! The flag that names the webhook configuration.

use nodeward_core::settings::{DEFAULT_CONFIGURATION, is_object_name};

#[derive(Debug, clap::Args)]
pub struct ConfigurationArg {
    /// The webhook configuration, if the controller's admission.configuration names another
    #[arg(long = "configuration", id = "configuration", value_name = "NAME")]
    #[arg(default_value = DEFAULT_CONFIGURATION, value_parser = object_name)]
    pub name: String,
}

fn object_name(name: &str) -> Result<String, &'static str> {
    is_object_name(name).then(|| name.to_owned()).ok_or("must have only lower-case letters, digits, - and .")
}
