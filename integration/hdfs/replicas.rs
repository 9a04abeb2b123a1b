//! A cluster of three DataNodes, of which one dies.

use std::time::{Duration, Instant};

use millrace_test_support::{Hdfs, PATIENCE, wait_until};

use crate::pipeline::{agent, is_delivered, lines, send};
use crate::recovery::assert_all_arrived;

#[test]
fn writing_goes_on_past_a_dead_datanode_that_the_namenode_still_hands_out() {
    let Some(cluster) = Hdfs::start_with_three_datanodes() else { return };
    let keys = "hdfs.fileType = DataStream; hdfs.callTimeout = 5000; hdfs.rollCount = 100";
    let mut agent = agent(&[format!("hdfs.path = {}; {keys}", cluster.path())]);
    let three_replicas = "<configuration><property><name>dfs.replication</name><value>3</value></property></configuration>";
    agent.scratch.write("hadoop/hdfs-site.xml", three_replicas);
    agent.start();
    send(&agent, &lines(0..100));
    wait_until("the first file", || cluster.files().iter().any(|file| !Hdfs::is_unfinished(file)));
    cluster.run(&["stop", "datanode3"]);
    agent.scratch.append("in.log", lines(100..200));
    // Each try has one chance in three, so this can take longer than other waits.
    let deadline = Instant::now() + 10 * PATIENCE;
    while !is_delivered(&agent) {
        assert!(Instant::now() < deadline, "the sink did not get past the dead DataNode");
        std::thread::sleep(Duration::from_millis(100));
    }
    // The files of failed tries stay open until the NameNode has recovered them, in its own time.
    let finished = || cluster.text("*[0-9]");
    wait_until("the last file", || finished().contains(&lines(199..200)));
    agent.stop();

    assert_all_arrived(&agent, &finished());
    let mut files = cluster.files();
    files.retain(|file| !Hdfs::is_unfinished(file));
    assert!(files.iter().all(|file| file.split_whitespace().nth(1) == Some("3")), "{files:#?}");
}
