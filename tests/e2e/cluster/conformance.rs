//! The conformance corpus, with Flink's recorded output as the answer.

use super::Cluster;
use crate::conformance::{Case, assert_all_pass, cases};

fn is_insert_only(case: &Case) -> bool {
    !["debezium-json", "canal-json"].iter().any(|format| case.sql.contains(format))
}

#[test]
fn every_case_without_a_changelog_passes() {
    let cluster = Cluster::start();
    let arguments = ["--cluster", &cluster.scheduler.address];
    // A small job mostly waits for the executors to ask for work, so several run at once.
    let mut lanes: [Vec<Case>; 3] = Default::default();
    for (index, case) in cases().into_iter().filter(is_insert_only).enumerate() {
        lanes[index % lanes.len()].push(case);
    }
    std::thread::scope(|scope| {
        for lane in lanes {
            scope.spawn(|| assert_all_pass(lane, &arguments));
        }
    });
}
