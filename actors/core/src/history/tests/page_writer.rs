use super::at;
use crate::{
    history::{PageWriter, bounded, page_writer::MAX_STORED, surplus},
    model::{
        Key, Kind,
        history::{DeletionCause, Departure, Ending, Entry, Page, PageMeta, Reason, Span},
    },
};

const DAY: u64 = 86_400;

/// With long names, in one of a hundred pools that each drift for a cause of their own.
fn node(number: u64) -> [Entry; 2] {
    let (pool, uid) = (format!("a-pool-with-a-long-name-{}", number % 100), format!("{number:036}"));
    let departure = Departure {
        uid: uid.as_str().into(),
        claim: format!("{pool}-{number:05}").into(),
        node: Some("ip-100-100-100-100.ap-southeast-2.compute.internal".into()),
        instance: Some(format!("i-{number:017}").into()),
        pool: Some(Key::new(Kind::NodePool, &pool)),
        class: Some(Key::new(Kind::EC2NodeClass, &pool)),
        instance_type: Some("m7i-flex.16xlarge".into()),
        zone: Some("ap-southeast-2a".into()),
        came: at(0),
        drifted: Some(at(0)),
        deleted: at(0),
    };
    let cause = format!(
        "image ami-{:017} -> ami-{0:017} (amazon-eks-node-al2023-x86_64-standard-1.34-v20260101)",
        number % 100
    );
    let ending = Ending { uid: uid.into(), gone: at(0), drained: Some(at(0)) };
    [Entry::Departure(departure, DeletionCause::new(Reason::Drift, [cause])), Entry::Ending(ending)]
}

fn store(writer: &mut PageWriter, pages: &mut Vec<(PageMeta, Page)>, second: u64) {
    let prune = |pages: &mut Vec<(PageMeta, Page)>, incoming| {
        let going = surplus(&pages.iter().map(|(page_meta, _)| *page_meta).collect::<Vec<_>>(), incoming, at(second));
        pages.retain(|(page_meta, _)| !going.contains(page_meta));
    };
    while let Some(page) = writer.next_to_store(at(second)).cloned() {
        let page_meta = page.page_meta();
        prune(pages, page_meta.bytes);
        writer.stored(&page_meta);
        pages.push((page_meta, page));
        assert!(pages.iter().map(|(page_meta, _)| page_meta.bytes).sum::<usize>() <= MAX_STORED);
    }
    prune(pages, 0);
}

fn kept(pages: &[(PageMeta, Page)]) -> Vec<u64> {
    let nodes = pages.iter().flat_map(|(_, page)| &page.departures);
    let mut numbers = nodes.map(|(_, node)| node.uid.as_str().parse::<u64>().unwrap()).collect::<Vec<_>>();
    numbers.sort_unstable();
    numbers
}

#[test]
fn ten_thousand_nodes_in_an_hour_fit_and_then_the_oldest_go() {
    let (mut writer, mut pages) = (PageWriter::default(), Vec::new());
    for minute in 0..120 {
        writer.write((minute * 167..(minute + 1) * 167).flat_map(node).collect(), at(minute * 60));
        store(&mut writer, &mut pages, minute * 60);
        if minute == 59 {
            assert_eq!(kept(&pages), (0..10_020).collect::<Vec<_>>());
        }
    }
    let kept = kept(&pages);
    assert!(kept[0] > 0 && kept.len() > 10_000);
    assert_eq!(kept, (kept[0]..20_040).collect::<Vec<_>>());
}

#[test]
fn the_page_that_says_a_burst_was_watched_is_stored_last() {
    let (mut writer, mut pages) = (PageWriter::default(), Vec::new());
    let watched = Entry::Watched(Span::new(at(0), at(60)));
    writer.write([watched].into_iter().chain((0..1000).flat_map(node)).collect(), at(60));
    store(&mut writer, &mut pages, 60);
    let covering = pages.iter().map(|(_, page)| !page.watched.is_empty()).collect::<Vec<_>>();
    assert!(covering.len() > 2 && covering.iter().position(|covers| *covers) == Some(covering.len() - 1));
}

#[test]
fn what_cannot_be_stored_waits_within_a_bound() {
    let (mut writer, mut pages) = (PageWriter::default(), Vec::new());
    writer.write((0..12_000).flat_map(node).collect(), at(0));
    store(&mut writer, &mut pages, 0);
    let kept = kept(&pages);
    assert!(kept[0] > 0 && kept.last() == Some(&11_999));
}

#[test]
fn replaced_editions_go_first_and_then_the_expired_and_the_oldest() {
    let page_meta = |number, edition, day, mebibytes: usize| PageMeta {
        number,
        edition,
        written: at(day * DAY),
        bytes: mebibytes << 20,
    };
    let stored = [page_meta(1, 4, 0, 1), page_meta(2, 1, 5, 3), page_meta(3, 1, 9, 3), page_meta(3, 2, 9, 3)];
    for (incoming, day, expected) in [
        (0, 14, "chronicle-3-1"),
        (0, 15, "chronicle-3-1 chronicle-1-4"),
        (2, 10, "chronicle-3-1 chronicle-1-4"),
        (3, 10, "chronicle-3-1 chronicle-1-4 chronicle-2-1"),
    ] {
        let names = surplus(&stored, incoming << 20, at(day * DAY)).iter().map(PageMeta::name).collect::<Vec<_>>();
        assert_eq!(names.join(" "), expected);
    }
}

#[test]
fn a_huge_value_is_cut_short() {
    let lines = bounded((0..1000).map(|_| "é".repeat(1000)));
    assert!(lines.concat().len() < 4000);
    assert_eq!(lines.last().unwrap(), "and 989 more");
}
