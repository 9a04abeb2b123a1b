//! Logins from a keytab, with a real KDC and a cluster that demands them.

use std::time::Duration;

use millrace_test_support::{Agent, Hdfs};

use crate::pipeline::{agent, lines, send};
use crate::recovery::wait_for_open_files;

/// The life of the tickets that `kerberos.sh` gives to `flume`, and a little more.
const TICKET_LIFE: Duration = Duration::from_secs(11);

/// Each of `sinks` is a sink's further keys. The agent has the tickets in `cache`.
fn logging_in(cluster: &Hdfs, cache: &str, sinks: &[String]) -> Agent {
    let sink = |keys| format!("hdfs.path = {}; hdfs.fileType = DataStream; {keys}", cluster.path());
    let mut agent = agent(&sinks.iter().map(sink).collect::<Vec<_>>());
    agent.args = vec!["--conf".to_owned(), format!("{}/conf", cluster.env["MILLRACE_HDFS_RUN"])];
    agent.env.push(("KRB5_CONFIG".to_owned(), cluster.env["KRB5_CONFIG"].clone()));
    agent.env.push(("KRB5CCNAME".to_owned(), cache.to_owned()));
    agent
}

#[test]
fn logins_come_from_a_keytab_or_a_ticket_and_a_keytab_outlasts_its_tickets() {
    let Some(cluster) = Hdfs::start_with_kerberos() else { return };
    cluster.run(&["fs", "-mkdir", "-p", &cluster.folder]);
    cluster.run(&["fs", "-chmod", "777", &cluster.folder]);
    let (keytabs, tickets) = (&cluster.env["MILLRACE_KEYTABS"], &cluster.env["KRB5CCNAME"]);
    let keytab = |name: &str| {
        format!(
            "hdfs.kerberosPrincipal = flume/localhost; hdfs.kerberosKeytab = {keytabs}/{name}.keytab"
        )
    };

    let mut wrong_keytab = logging_in(&cluster, tickets, &[keytab("hdfs")]);
    wrong_keytab.scratch.append("in.log", "never\n");
    wrong_keytab.start();
    wrong_keytab.wait_for_log("the Kerberos login failed");
    wrong_keytab.stop();

    let mut with_ticket = logging_in(&cluster, tickets, &["hdfs.filePrefix = c".to_owned()]);
    with_ticket.start();
    send(&with_ticket, &lines(0..2010));
    with_ticket.stop();

    let sinks = ["hdfs.filePrefix = a", "hdfs.filePrefix = b; hdfs.proxyUser = weblogs"];
    let sinks = sinks.map(|keys| format!("{}; {keys}", keytab("flume")));
    let mut agent = logging_in(&cluster, "FILE:no-tickets", &sinks);
    agent.start();
    send(&agent, &lines(0..2000));
    cluster.run(&["stop"]);
    std::thread::sleep(TICKET_LIFE);
    cluster.run(&["start"]);
    send(&agent, &lines(2000..2010));
    wait_for_open_files(&agent, 1);
    agent.stop();

    assert!(cluster.text("*") == lines(0..2010).repeat(3));
    let owner = |file: &String| file.split_whitespace().nth(2).unwrap().to_owned();
    let owners: Vec<String> = cluster.files().iter().map(owner).collect();
    assert_eq!(owners, ["flume", "flume", "weblogs", "weblogs", "hdfs"]);
}
