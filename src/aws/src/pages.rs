//! Follows an answer over its pages, and keeps only the converted records of each.

use std::{collections::BTreeSet, error::Error};

use aws_sdk_ec2::{
    error::{ProvideErrorMetadata, SdkError},
    types,
};
use nodeward_core::{
    model::{Filter, Identified, Table},
    ports::{ErrorKind, PortResult},
};

use crate::{
    caller::Read,
    convert::{BadRecord, Converted},
    filters,
};

pub struct Page<T> {
    records: Vec<T>,
    next: Option<String>,
}

impl<T> Page<T> {
    /// One bad record fails the page: leaving it out would say that it does not exist.
    /// So does a missing list, since EC2 sends an empty one when it finds nothing.
    pub fn of<R>(
        records: Option<impl IntoIterator<Item = R>>,
        convert: impl Fn(R) -> Converted<T>,
        next: Option<String>,
    ) -> Converted<Self> {
        let records = records.ok_or(BadRecord("list"))?.into_iter().map(convert).collect::<Converted<_>>()?;
        Ok(Self { records, next: next.filter(|token| !token.is_empty()) })
    }
}

impl Read<'_> {
    /// Every page, or an error.
    pub async fn pages<T, O, E, F>(
        self,
        request: impl Fn(Option<String>) -> F,
        page: impl Fn(O) -> Converted<Page<T>>,
    ) -> PortResult<Table<T>>
    where
        T: Identified,
        F: Future<Output = Result<O, SdkError<E>>>,
        E: Error + ProvideErrorMetadata + 'static,
    {
        let (mut found, mut seen) = (Table::default(), BTreeSet::new());
        let mut answer = self.send(|| request(None)).await?;
        while let Some(output) = answer {
            let Page { records, next } = page(output).map_err(|why| self.malformed(why))?;
            found.extend(records);
            let Some(token) = next else { break };
            if !seen.insert(token.clone()) {
                return Err(self.malformed("a page token came twice"));
            }
            answer = self.absent_on(&[]).send(|| request(Some(token.clone()))).await.map_err(|mut error| {
                // The first page proved the request sound, so it is the token that was refused.
                if error.kind == ErrorKind::Invalid {
                    error.kind = ErrorKind::Unavailable;
                }
                error
            })?;
        }
        Ok(found)
    }

    /// Every page of as many requests as the filters need.
    pub async fn filtered<T, O, E, F>(
        self,
        filters: &[Filter],
        request: impl Fn(Option<Vec<types::Filter>>, Option<String>) -> F,
        page: impl Fn(O) -> Converted<Page<T>>,
    ) -> PortResult<Table<T>>
    where
        T: Identified,
        F: Future<Output = Result<O, SdkError<E>>>,
        E: Error + ProvideErrorMetadata + 'static,
    {
        let mut found = Table::default();
        for part in filters::split(filters).map_err(|error| self.error(ErrorKind::Invalid, error.to_string()))? {
            let part = (!part.is_empty()).then(|| part.into_iter().map(sdk_filter).collect::<Vec<_>>());
            found.extend(self.pages(|token| request(part.clone(), token), &page).await?.into_values());
        }
        Ok(found)
    }
}

fn sdk_filter(filter: Filter) -> types::Filter {
    types::Filter::builder().name(filter.name).set_values(Some(filter.values)).build()
}
