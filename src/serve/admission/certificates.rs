//! The certificates that we make, as the Secret stores them.
//!
//! Each is self-signed, and the entries' CA bundle holds the newest two. A new one is first stored, then trusted, and
//! only then served, so the API server never meets one that it does not know.

use std::time::Duration;

use anyhow::{Context as _, ensure};
use jiff::Timestamp;
use nodeward_core::{
    model::UnknownFields,
    time::{after, before},
};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

const VERSION: u32 = 1;
/// How far the API server's clock may be behind ours.
const SKEW: Duration = Duration::from_hours(1);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issued {
    host: String,
    renew_at: Timestamp,
    pub expires: Timestamp,
    /// Both in PEM.
    pub certificate: String,
    pub key: String,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Issued {
    fn new(host: &str, lifetime: Duration, now: Timestamp) -> anyhow::Result<Self> {
        let expires = after(now, lifetime);
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, "nodeward");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.not_before = OffsetDateTime::from_unix_timestamp(before(now, SKEW).as_second())?;
        params.not_after = OffsetDateTime::from_unix_timestamp(expires.as_second())?;
        let key = KeyPair::generate()?;
        let certificate = params.self_signed(&key)?.pem();
        let renew_at = after(now, lifetime / 2);
        Ok(Self {
            host: host.to_owned(),
            renew_at,
            expires,
            certificate,
            key: key.serialize_pem(),
            unknown: UnknownFields::default(),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Certificates {
    version: u32,
    /// The newest first.
    #[serde(default)]
    issued: Vec<Issued>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Certificates {
    pub const KEY: &str = "certificates.json";

    pub fn read(stored: Option<&[u8]>) -> anyhow::Result<Self> {
        let Some(stored) = stored else {
            return Ok(Self { version: VERSION, issued: Vec::new(), unknown: UnknownFields::default() });
        };
        // Serde's own message could quote a private key.
        let read = serde_json::from_slice::<Self>(stored).ok();
        let read = read.with_context(|| format!("{} is not as we wrote it; remove that key", Self::KEY))?;
        ensure!(read.version == VERSION, "{} has version {}, and we read {VERSION}", Self::KEY, read.version);
        Ok(read)
    }

    /// Adds one if it is due, and says whether it did.
    pub fn renew(&mut self, host: &str, lifetime: Duration, now: Timestamp) -> anyhow::Result<bool> {
        if self.issued.first().is_some_and(|newest| newest.host == host && now < newest.renew_at) {
            return Ok(false);
        }
        self.issued.insert(0, Issued::new(host, lifetime, now)?);
        self.issued.truncate(2);
        Ok(true)
    }

    pub fn ca_bundle(&self) -> String {
        self.issued.iter().map(|issued| issued.certificate.as_str()).collect()
    }

    /// The newest that the API server would accept, or else the newest.
    pub fn best(&self, host: &str, now: Timestamp, is_trusted: impl Fn(&str) -> bool) -> Option<&Issued> {
        let is_accepted = |it: &&Issued| it.host == host && now < it.expires && is_trusted(&it.certificate);
        self.issued.iter().find(is_accepted).or(self.issued.first())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIFETIME: Duration = Duration::from_hours(10);

    fn hour(hour: u64) -> Timestamp {
        after(Timestamp::UNIX_EPOCH, Duration::from_hours(500_000 + hour))
    }

    #[test]
    fn what_is_served_is_always_valid_and_in_a_bundle_that_lags() {
        let mut certificates = Certificates::read(None).unwrap();
        certificates.renew("a", LIFETIME, hour(0)).unwrap();
        let (mut trusted, mut renewals) = (certificates.ca_bundle(), 0);
        for now in 1..=30 {
            renewals += u32::from(certificates.renew("a", LIFETIME, hour(now)).unwrap());
            let served = certificates.best("a", hour(now), |certificate| trusted.contains(certificate)).unwrap();
            assert!(trusted.contains(&served.certificate) && hour(now) < served.expires, "at hour {now}");
            if now % 3 == 0 {
                trusted = certificates.ca_bundle();
            }
        }
        assert_eq!(renewals, 6);
    }

    #[test]
    fn a_new_host_gets_its_certificate_at_once() {
        let mut certificates = Certificates::read(None).unwrap();
        certificates.renew("a", LIFETIME, hour(0)).unwrap();
        let trusted = certificates.ca_bundle();
        assert!(certificates.renew("127.0.0.1", LIFETIME, hour(0)).unwrap());
        assert_eq!(certificates.best("127.0.0.1", hour(0), |it| trusted.contains(it)).unwrap().host, "127.0.0.1");
    }

    #[test]
    fn what_we_cannot_read_is_neither_replaced_nor_quoted() {
        for stored in [r#"{"version": 2}"#, r#"{"version": 1, "issued": "hunter2"}"#] {
            let error = Certificates::read(Some(stored.as_bytes())).err().unwrap();
            assert!(!format!("{error:#}").contains("hunter2"));
        }
    }
}
