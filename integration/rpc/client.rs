//! `millrace avro-client`.

use std::fs::File;

use crate::rig::Collector;

/// Its standard input is the file `in`. The error is what it printed.
fn run(collector: &Collector, flags: &str) -> Result<(), String> {
    let (agent, address) = (&collector.agent, collector.address);
    agent.scratch.append("in", "");
    let flags = flags.replace("@HOST@", &address.ip().to_string());
    let flags = flags.replace("@PORT@", &address.port().to_string());
    let mut command = agent.command();
    command.arg("avro-client").args(flags.split(' '));
    let output = command.stdin(File::open(agent.scratch.path("in")).unwrap()).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn lines_come_from_a_file_or_standard_input() {
    let collector = Collector::started("");
    collector.agent.scratch.write("in", "\u{feff}a\r\n\n中\rlast");
    run(&collector, "--conf conf -H @HOST@ -p @PORT@ -Dflume.root.logger=INFO,console").unwrap();
    run(&collector, "-host @HOST@ --port @PORT@ -F in").unwrap();
    assert_eq!(collector.wait_for_lines(8), ["{} a", "{} ", "{} 中", "{} last"].repeat(2));
}

#[test]
fn files_give_the_headers_and_the_connection() {
    let collector = Collector::started("type = thrift");
    let scratch = &collector.agent.scratch;
    scratch.write("in", "a\n");
    scratch.write("headers", "# note\r\nempty =\r\n");
    scratch.write(
        "rpc",
        format!("client.type = thrift\nhosts = one\nhosts.one = {}", collector.address),
    );
    run(&collector, "-P rpc -R headers").unwrap();
    scratch.write("headers", "home = ${env:HOME}");
    run(&collector, "--rpcProps rpc --headerFile headers").unwrap();
    assert_eq!(collector.wait_for_lines(2), ["{empty=} a", "{home=${env:HOME}} a"]);
}

#[test]
fn a_spooled_file_is_renamed_only_once_it_is_accepted() {
    let mut collector = Collector::new("", "", "");
    collector.agent.scratch.spool("spool/z", "older\n");
    for (name, text) in [("a", "newer\n"), ("a.COMPLETED", "done\n"), (".hidden", "no\n")] {
        collector.agent.scratch.write(&format!("spool/{name}"), text);
    }
    let flags = "-H @HOST@ -p @PORT@ --dirname spool";
    assert!(run(&collector, flags).unwrap_err().contains("cannot connect to"));
    collector.start();
    run(&collector, flags).unwrap();
    assert_eq!(collector.wait_for_lines(2), ["{} older", "{} newer"]);
    let read = |name| collector.agent.scratch.read(&format!("spool/{name}.COMPLETED"));
    assert_eq!(["z", "a", "a.1"].map(read), ["older\n", "done\n", "newer\n"]);
}

#[test]
fn a_missing_file_is_an_error() {
    let collector = Collector::new("", "", "");
    for flag in ["-F", "-R", "-P", "--dirname"] {
        let said = run(&collector, &format!("-H @HOST@ -p @PORT@ {flag} absent")).unwrap_err();
        assert!(said.contains("absent"), "{said}");
    }
}
