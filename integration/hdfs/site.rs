//! Hadoop's own settings: where the cluster is, and who the sink is.

use std::net::TcpListener;

use millrace_test_support::{Hdfs, wait_until};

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
    let Some(cluster) = Hdfs::connect() else { return };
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
    let Some(cluster) = Hdfs::connect() else { return };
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
fn a_folder_without_permission_holds_up_no_other() {
    let Some(cluster) = Hdfs::connect() else { return };
    cluster.run(&["fs", "-mkdir", "-p", &format!("{}/closed", cluster.folder)]);
    cluster.run(&["fs", "-chmod", "777", &cluster.folder]);
    let keys = "hdfs.fileType = DataStream; hdfs.proxyUser = weblogs; hdfs.rollCount = 10";
    let mut agent = agent(&[format!("hdfs.path = {}/%{{app}}; {keys}", cluster.path())]);
    let line_as_header = "a1.sources.r1.interceptors = i
        a1.sources.r1.interceptors.i.type = regex_extractor
        a1.sources.r1.interceptors.i.regex = (.+)
        a1.sources.r1.interceptors.i.serializers = s
        a1.sources.r1.interceptors.i.serializers.s.name = app\n";
    agent.scratch.append("flume.conf", line_as_header);
    agent.scratch.append("in.log", "closed\n".repeat(200) + &"open\n".repeat(10));
    agent.start();
    agent.wait_for_log("other files go on");
    wait_until("the other file", || !cluster.files().is_empty());
    cluster.run(&["fs", "-chmod", "777", &format!("{}/closed", cluster.folder)]);
    send(&agent, "");
    agent.stop();
    assert!(cluster.text("*/*") == agent.scratch.read("in.log"));
}

#[test]
fn kerberos_never_falls_back_on_a_cluster_that_asks_for_no_login() {
    let Some(cluster) = Hdfs::connect() else { return };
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
