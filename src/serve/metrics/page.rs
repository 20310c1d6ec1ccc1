//! Passes series to `prometheus-client`, which escapes and encodes them as they come.

use std::fmt;

use prometheus_client::{
    encoding::{DescriptorEncoder, EncodeMetric as _},
    metrics::{MetricType, counter::ConstCounter},
};

/// The labels and the value of one series.
type Series<'a, const N: usize, V> = ([(&'a str, &'a str); N], V);

/// The answer to one scrape. A metric that has no series is left out.
pub struct Page<'e>(pub(super) DescriptorEncoder<'e>);

impl Page<'_> {
    pub fn gauge<'a, const N: usize, V: TryInto<i64>>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = Series<'a, N, V>>,
    ) -> fmt::Result {
        let mut series = series.into_iter().peekable();
        if series.peek().is_none() {
            return Ok(());
        }
        let mut metric = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        series.try_for_each(|(labels, value)| {
            metric.encode_family(&labels)?.encode_gauge(&value.try_into().unwrap_or(i64::MAX))
        })
    }

    pub fn counter<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = Series<'a, N, u64>>,
    ) -> fmt::Result {
        let mut series = series.into_iter().peekable();
        if series.peek().is_none() {
            return Ok(());
        }
        // The encoder adds the suffix.
        let mut metric = self.0.encode_descriptor(name.trim_end_matches("_total"), help, None, MetricType::Counter)?;
        series.try_for_each(|(labels, value)| ConstCounter::new(value).encode(metric.encode_family(&labels)?))
    }
}
