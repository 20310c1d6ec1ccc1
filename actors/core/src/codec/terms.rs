//! The spec of an EC2NodeClass, which v1 and v1beta1 spell alike.

use serde::Deserialize;
use serde_json::Value;

use super::parse_value;
use crate::model::{ImageSearch, ImageSource, PlacementSelector, ProfileSource, Selectors, Tags, Term};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClassSpec {
    subnet_selector_terms: Vec<WireTerm>,
    security_group_selector_terms: Vec<WireTerm>,
    pub ami_selector_terms: Vec<WireTerm>,
    capacity_reservation_selector_terms: Vec<WireTerm>,
    placement_group_selector: Option<WireTerm>,
    pub ami_family: Option<String>,
    role: String,
    instance_profile: Option<String>,
    tags: Tags,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WireTerm {
    pub alias: String,
    id: String,
    name: String,
    #[serde(alias = "ownerID")]
    owner: String,
    ssm_parameter: String,
    instance_match_criteria: String,
    tags: Tags,
}

fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

impl WireTerm {
    fn to_term(&self) -> Term {
        Term {
            ids: given(&self.id).into_iter().collect(),
            names: given(&self.name).into_iter().collect(),
            owners: given(&self.owner).into_iter().collect(),
            tags: self.tags.iter().map(|(key, value)| (key.clone(), vec![value.clone()])).collect(),
            parameter: given(&self.ssm_parameter),
            match_criteria: given(&self.instance_match_criteria),
        }
    }
}

impl ClassSpec {
    pub fn parse(spec: &Value) -> Result<Self, String> {
        parse_value(spec, "spec.")
    }

    /// The images of `amiSelectorTerms`, when none of them is an alias.
    pub fn selected_images(&self) -> ImageSource {
        let mut terms = to_terms(&self.ami_selector_terms);
        // Anyone can publish an image under any name, so a name without an owner is limited to trusted owners.
        for term in terms.iter_mut().filter(|term| term.owners.is_empty() && !term.names.is_empty()) {
            term.owners = trusted_owners();
        }
        ImageSource::Selected { terms, search: ImageSearch::BY_ARCHITECTURE }
    }

    pub fn into_intent(self, images: ImageSource) -> Selectors {
        let placement_group = self.placement_group_selector.map(|selector| match given(&selector.id) {
            Some(id) => PlacementSelector::Id(id),
            None => PlacementSelector::Name(selector.name),
        });
        let profile = match (given(&self.role), self.instance_profile) {
            (Some(role), _) => ProfileSource::Role(role),
            (None, name) => ProfileSource::Named(name.unwrap_or_default().into()),
        };
        let mut security_groups = to_terms(&self.security_group_selector_terms);
        if security_groups.is_empty() {
            // An EC2NodeClass needs security groups. An empty term makes its condition False with a clear reason.
            security_groups.push(Term::default());
        }
        Selectors {
            subnets: to_terms(&self.subnet_selector_terms),
            security_groups,
            images,
            reservations: to_terms(&self.capacity_reservation_selector_terms),
            placement_group,
            profile,
            tags: self.tags,
            own_launch_template: false,
        }
    }
}

pub fn trusted_owners() -> Vec<String> {
    vec!["amazon".to_owned(), "self".to_owned()]
}

fn to_terms(terms: &[WireTerm]) -> Vec<Term> {
    terms.iter().map(WireTerm::to_term).collect()
}
