//! Hadoop's own settings: where the cluster is, and who the sink is.

use std::net::TcpListener;

use crate::cluster::Cluster;
use crate::pipeline::{agent, send};

fn site(properties: &[(&str, &str)]) -> String {
    let property = |(name, value): &(&str, &str)| {
        format!(
            "<property>\r\n<name>{name}</name>\r\n<value>\r\n  {value}\r\n</value>\r\n</property>\r\n"
        )
    };
    let properties: String = properties.iter().map(property).collect();
    format!("\u{feff}<?xml version=\"1.0\"?>\r\n<configuration>{properties}</configuration>")
}

#[test]
fn a_name_service_is_found_through_the_default_file_system_and_fails_over() {
    let Some(cluster) = Cluster::connect() else { return };
    let dead = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let sink = |start, name| {
        format!(
            "hdfs.path = {start}{}; hdfs.fileType = DataStream; hdfs.filePrefix = {name}",
            cluster.folder
        )
    };
    let mut agent = agent(&[sink("", "a"), sink("hdfs://", "b"), sink("hdfs://pair:8020", "c")]);
    agent.scratch.write(
        "conf/core-site.xml",
        site(&[("service", "pair"), ("fs.defaultFS", "hdfs://${service}")]),
    );
    agent.args = vec!["--conf".to_owned(), "conf".to_owned()];
    let name_nodes = [
        ("dfs.ha.namenodes.pair", "first, second"),
        ("dfs.namenode.rpc-address.pair.first", &dead),
        ("dfs.namenode.rpc-address.pair.second", cluster.url.trim_start_matches("hdfs://")),
    ];
    agent.scratch.write("hadoop/hdfs-site.xml", site(&name_nodes));
    agent.start();
    send(&agent, "one\n");
    agent.stop();
    assert_eq!(cluster.text("*"), "one\none\none\n");
}

#[test]
fn a_proxy_user_owns_its_files_and_waits_for_permission() {
    let Some(cluster) = Cluster::connect() else { return };
    cluster.run(&["fs", "-mkdir", "-p", &cluster.folder]);
    let mut agent = agent(&[format!("hdfs.path = {}; hdfs.proxyUser = weblogs", cluster.path())]);
    agent.scratch.append("in.log", "one\n");
    agent.start();
    agent.wait_for_log("Permission denied: user=weblogs");
    cluster.run(&["fs", "-chmod", "777", &cluster.folder]);
    send(&agent, "");
    agent.stop();
    let files = cluster.files();
    assert!(files.len() == 1 && files[0].contains(" weblogs "), "{files:?}");
}

#[test]
fn kerberos_never_falls_back_on_a_cluster_that_asks_for_no_login() {
    let Some(cluster) = Cluster::connect() else { return };
    cluster.run(&["fs", "-mkdir", "-p", &cluster.folder]);
    let login =
        "hdfs.kerberosPrincipal = flume/_HOST@EXAMPLE.COM; hdfs.kerberosKeytab = flume.keytab";
    let mut agent = agent(&[format!("hdfs.path = {}; {login}", cluster.path())]);
    agent
        .scratch
        .write("krb5.conf", "[libdefaults]\ndns_lookup_kdc = false\ndns_lookup_realm = false\n");
    agent.env.push(("KRB5_CONFIG".to_owned(), "krb5.conf".to_owned()));
    agent.scratch.append("in.log", "one\n");
    agent.start();
    assert!(!agent.wait_for_exit().success());
    assert!(agent.log().contains("cannot read the keytab flume.keytab"));

    agent.scratch.write("flume.keytab", [5, 2]);
    agent.start();
    agent.wait_for_log("SIMPLE authentication is disabled");
    agent.stop();
    assert_eq!(cluster.files(), [""; 0]);
}
