//! What `check` says of a conf, and what regexes and dates in one do.

use serde_json::{Value, json};

use crate::{FILE_CHANNEL, Pipeline, SPOOLDIR};

#[track_caller]
fn says(keys: &str, code: i32, phrases: &[&str]) {
    let ran = Pipeline::new(&format!("{SPOOLDIR}{keys}")).run("check flume.conf");
    assert_eq!(ran.code, Some(code), "{}", ran.out);
    phrases
        .iter()
        .for_each(|phrase| assert!(ran.out.contains(phrase), "no {phrase:?} in {}", ran.out));
}

fn previewed(keys: &str, text: &str) -> Vec<Value> {
    let pipeline = Pipeline::new(&format!(
        "{SPOOLDIR}r1.interceptors = i\n{}",
        keys.replace("i.", "r1.interceptors.i.")
    ));
    pipeline.scratch.spool("in/a", text);
    pipeline.run("preview -f flume.conf --events").json_lines()
}

#[test]
fn slips_are_warnings_that_show_the_fix() {
    says("", 0, &["r1 (spooldir) -> c1 (memory) -> k1 (elasticsearch)", "a1: ready\n"]);
    says("r1.ignorePattern = \\d+", 0, &["flume.conf:12", "write `\\\\d`"]);
    says("c1.capacity = 1000 # events", 0, &["`#` starts no comment", "The default, 100, is used"]);
    says("r1.fileheader = true", 0, &["did you mean `a1.sources.r1.fileHeader`?"]);
    says("a1.sinks =", 0, &["no sink drains channel `c1`"]);
    says("k1.batchSize = 500", 0, &["is lowered to 100"]);
    says("a1.sources = r1 r2", 0, &["`a1.sources.r2` is dropped, as in Flume: it has no type"]);
}

#[test]
fn all_errors_show_in_one_run() {
    says(
        "r1.ignorePattern = (\nk1.type = com.example.Sink\nc1.type = memroy",
        1,
        &["ignorePattern", "`com.example.Sink`", "did you mean `memory`?"],
    );
    says(
        &format!("{FILE_CHANNEL}c1.encryption.activeKey = k"),
        1,
        &["cannot encrypt a file channel"],
    );
    says("r1.spoolDir = ${a}\na = ${b}\nb = ${a}", 1, &["in a circle"]);
}

#[test]
fn secrets_are_never_shown() {
    let keys =
        "k1.pasword = hunter2\nk1.password = hunter2 # x\nk1.hostNames = http://u:hunter2@h:port";
    let pipeline = Pipeline::new(&format!("{SPOOLDIR}{keys}"));
    for command in ["check flume.conf", "check flume.conf --format json", "agent -f flume.conf"] {
        let ran = pipeline.run(command);
        assert!(ran.code == Some(1) && !format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[test]
fn a_conf_means_the_same_however_it_is_saved() {
    let pipeline = Pipeline::new(&format!("{SPOOLDIR}r1.fileSuffix = .完"));
    let (text, expected) =
        (pipeline.scratch.read("flume.conf"), pipeline.run("check flume.conf").out);
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', " \r\n").into(),
        text.replace('\n', "\r").into(),
        utf16,
    ] {
        pipeline.scratch.write("flume.conf", saved);
        assert_eq!(pipeline.run("check flume.conf").out, expected);
    }
}

#[test]
fn a_folder_ends_with_a_table_and_an_alias_unblocks_a_copy() {
    let pipeline = Pipeline::new(&format!("{SPOOLDIR}k1.type = com.example.Sink"));
    pipeline.scratch.write("fleet/a.conf", pipeline.scratch.read("flume.conf"));
    pipeline.scratch.write("fleet/log4j.properties", "log4j.rootLogger = INFO");
    let ran = pipeline.run("check fleet");
    assert!(
        ran.code == Some(1)
            && ran
                .out
                .ends_with("1  com.example.Sink\n\n0 ready, 0 ready with warnings, 1 blocked\n"),
        "{}",
        ran.out
    );
    let ran = pipeline.run("check fleet --format json --alias com.example.Sink=elasticsearch");
    assert_eq!(serde_json::from_str::<Value>(&ran.out).unwrap()[0]["verdict"], "ready");
}

#[test]
fn only_a_live_check_opens_anything() {
    let pipeline = Pipeline::new(&format!("{SPOOLDIR}r1.spoolDir = missing"));
    assert_eq!(
        (pipeline.run("check flume.conf").code, pipeline.server.requests().len()),
        (Some(0), 0)
    );
    let ran = pipeline.run("check flume.conf --live");
    assert!(
        ran.code == Some(1)
            && ran.out.contains("FAILED: source r1: missing does not exist")
            && ran.out.contains("ok: sink k1"),
        "{}",
        ran.out
    );
}

#[test]
fn a_regex_that_could_run_away_gives_the_answer_or_a_dead_letter() {
    let long = "x".repeat(500_000);
    assert_eq!(previewed("i.type = regex_filter\ni.regex = ^(.|\\\\n)*$", &long)[0]["body"], long);
    let events = previewed(
        "i.type = regex_filter\ni.regex = (a+)+$",
        &format!("{}!\naa\n", "a".repeat(5000)),
    );
    assert_eq!(events, [json!({"headers": {}, "body": "aa"})]);
}

#[test]
fn a_local_time_in_a_daylight_saving_gap_stops_nothing() {
    let keys = "i.type = regex_extractor\ni.regex = (.+)\ni.serializers = s\ni.serializers.s.name = timestamp
        i.serializers.s.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer\ni.serializers.s.pattern = yyyy-MM-dd HH:mm";
    let pipeline = Pipeline::new(&format!(
        "{SPOOLDIR}r1.interceptors = i\n{}",
        keys.replace("i.", "r1.interceptors.i.")
    ));
    pipeline.scratch.spool("in/a", "2021-03-14 02:30\n2021-03-14 03:30\n");
    let events = pipeline.run("preview -f flume.conf --events -Duser.timezone=CST").json_lines();
    assert_eq!((events.len(), &events[1]["headers"]["timestamp"]), (2, &json!("1615710600000")));
}

#[test]
#[cfg(all(feature = "hdfs", feature = "kafka"))]
fn confs_from_public_repositories_get_their_verdicts() {
    let folder =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/real-confs");
    let Ok(index) = std::fs::read_to_string(folder.join("index.tsv")) else {
        return millrace_test_support::say_skipped("../shared/real-confs is not there");
    };
    let (pipeline, mut wrong) = (Pipeline::new(""), Vec::new());
    for row in index.lines().skip(1) {
        let [file, verdict, needs, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let ran = crate::Ran::from(
            pipeline.command().arg("check").arg(folder.join(file)).output().unwrap(),
        );
        // A class that is nested in a refused component may go unnamed.
        let is_named = |class: &str| {
            ran.out.contains(&format!("names `{class}`"))
                || is_nested_in_a_refusal(class, &folder.join(file), &ran.out)
        };
        let is_right = match verdict {
            "runs" => ran.code == Some(0),
            "unsupported" => ran.code == Some(1) && needs.split([' ', ',']).all(is_named),
            _ => matches!(ran.code, Some(0 | 1)),
        };
        wrong.extend((!is_right).then_some(file));
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[cfg(all(feature = "hdfs", feature = "kafka"))]
fn is_nested_in_a_refusal(class: &str, file: &std::path::Path, report: &str) -> bool {
    let text = String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
    text.lines().filter(|line| line.contains(class)).any(|line| {
        let component: Vec<&str> = line.trim().split('.').take(3).collect();
        report.contains(&format!("`{}.type` names", component.join(".")))
    })
}

#[test]
fn a_stray_backslash_does_not_show_the_next_lines_password() {
    let pipeline = Pipeline::new(&format!("{SPOOLDIR}k1.batchSize = 10 \\\nk1.password = hunter2"));
    let ran = pipeline.run("check flume.conf");
    assert!(ran.out.contains("remove the backslash") && !ran.out.contains("hunter2"), "{ran:?}");
}

#[test]
fn an_undefined_file_group_is_dropped_and_a_long_line_may_be_let_through() {
    let pipeline = Pipeline::new(&format!(
        "{}r1.filegroups = f g\nr1.maxEventBytes = 3000000",
        crate::TAILDIR
    ));
    pipeline.scratch.write("in/a.log", "x".repeat(2_500_000) + "\n");
    assert_eq!(pipeline.run("preview -f flume.conf").json_lines().len(), 1);
}

#[test]
fn the_state_folder_stays_when_a_link_to_the_working_folder_is_swapped() {
    let pipeline = Pipeline::new(SPOOLDIR);
    let reports = ["v1", "v2"].map(|version| {
        let script = format!(
            "mkdir {version}; cp flume.conf {version}; ln -sfn {version} now; cd now; {} dead-letters list -f flume.conf",
            crate::BINARY
        );
        pipeline.scratch.run_script(&script)
    });
    assert!(reports[0].contains(".flume/millrace/a1-"), "{}", reports[0]);
    assert_eq!(reports[0], reports[1]);
}
