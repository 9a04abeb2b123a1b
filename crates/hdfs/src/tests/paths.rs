use super::*;

async fn bucket(keys: &str, headers: &str) -> String {
    let bench = Bench::new();
    bench.run(keys, bench.put(&[(headers, "")])).await;
    bench.written().concat().replace("/FlumeData.N: ", "")
}

#[tokio::test(start_paused = true)]
async fn times_are_rounded_on_the_local_clock() {
    // 2016-04-20 06:33:00.734 UTC, and 03:30 on the day that New York skipped from 02:00 to 03:00.
    let (spring, after_gap) = ("timestamp=1461133980734", "timestamp=1457854200000");
    for (zone, step, headers, wanted) in [
        ("UTC", "7 minute", spring, "0628/1461133680/1461133980734"),
        ("Asia/Kolkata", "5 hour", spring, "1000/1461126600/1461133980734"),
        ("CST", "24 hour", spring, "0000/1461128400/1461133980734"),
        ("Nowhere", "1 second", spring, "0633/1461133980/1461133980734"),
        ("GMT+8", "10 minutes", spring, "1433/1461133980/1461133980734"),
        ("America/New_York", "4 hour", after_gap, "0000/1457845200/1457854200000"),
        ("America/New_York", "2 hour", after_gap, "0300/1457852400/1457854200000"),
    ] {
        let (value, unit) = step.split_once(' ').unwrap();
        let keys = format!(
            "path = @/%H%M/%s/%t; timeZone = {zone}; round = true; roundValue = {value}; roundUnit = {unit}"
        );
        assert_eq!(bucket(&keys, headers).await, wanted, "{zone} {step}");
    }
}

#[tokio::test(start_paused = true)]
async fn any_number_is_a_time() {
    for millis in [i64::MIN, -1, 0, i64::MAX] {
        let keys = "path = @/%Y/%t; round = true; roundUnit = hour; timeZone = Asia/Tokyo";
        assert!(
            bucket(keys, &format!("timestamp={millis}")).await.ends_with(&format!("/{millis}"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_clock_stands_in_for_the_header_when_asked() {
    let before = millrace_core::now_millis();
    let millis: i64 =
        bucket("path = @/%t; useLocalTimeStamp = true", "timestamp=5").await.parse().unwrap();
    assert!(millis >= before);
}

#[tokio::test(start_paused = true)]
async fn an_event_with_no_usable_time_is_a_dead_letter() {
    let bench = Bench::new();
    let events = [("", "a"), ("timestamp=0", "b"), ("timestamp=noon", "c"), ("timestamp=1", "d")];
    bench.run("path = @/%Y", bench.put(&events)).await;
    assert_eq!(bench.written(), ["1970/FlumeData.N: b d"]);
    let letters = bench.dead_letters();
    assert_eq!(
        letters.iter().map(|letter| letter.event().unwrap().body).collect::<Vec<_>>(),
        [b"a", b"c"]
    );
    assert_eq!(bench.queue.status().events(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_header_cannot_leave_the_folder() {
    let (bench, long) = (Bench::new(), "x".repeat(250));
    let bad =
        ["a=../..", "a=x/../../y", "b=.", "c=../../z", "a=x\ny", "c=\0", &format!("c={long}")];
    let good = [("a=/var/log/,b=x", "1"), ("a=var//./log,b=x", "2"), ("b=y,c=..x", "3")];
    let events: Vec<_> = bad.iter().map(|headers| (*headers, "bad")).chain(good).collect();
    bench.run("path = @/%{a}/.%{b}; filePrefix = %{c}", bench.put(&events)).await;
    assert_eq!(bench.written(), [".y/..x.N: 3", "var/log/.x/.N: 1 2"]);
    assert_eq!(
        bench.dead_letters().iter().filter(|letter| letter.reason == "bad_path").count(),
        bad.len()
    );
    assert_eq!(fs::read_dir(bench.path("")).unwrap().count(), ["out", "state", "dead"].len());
}

#[tokio::test(start_paused = true)]
async fn a_bucket_that_fails_holds_up_no_other_and_repeats_nothing() {
    let bench = Bench::new();
    fs::create_dir(bench.path("out")).unwrap();
    fs::write(bench.path("out/b"), "in the way").unwrap();
    bench
        .run("path = @/%{h}", async {
            bench.put(&[("h=a", "1"), ("h=b", "2"), ("h=a", "3"), ("h=b", "4")]).await;
            wait(60).await;
            bench.put(&[("h=a", "5")]).await;
            wait(10).await;
            assert_eq!(bench.written(), ["a/FlumeData.N.tmp: 1 3 5", "b: in the way"]);
            fs::remove_file(bench.path("out/b")).unwrap();
            wait(40).await;
        })
        .await;
    assert_eq!(bench.written(), ["a/FlumeData.N: 1 3 5", "b/FlumeData.N: 2 4"]);
}

#[tokio::test(start_paused = true)]
async fn a_failing_bucket_that_fills_whole_deliveries_holds_up_no_other() {
    let bench = Bench::new();
    fs::create_dir(bench.path("out")).unwrap();
    fs::write(bench.path("out/b"), "in the way").unwrap();
    bench
        .run("path = @/%{h}; rollCount = 1", async {
            bench.put(&[("h=b", "held"); 100]).await;
            bench.put(&[("h=a", "1")]).await;
            assert_eq!(bench.written(), ["a/FlumeData.N: 1", "b: in the way"]);
            fs::remove_file(bench.path("out/b")).unwrap();
            wait(40).await;
        })
        .await;
    assert_eq!(bench.files().len(), 101);
}

#[tokio::test(start_paused = true)]
async fn a_fixed_folder_that_fails_is_an_outage_and_keeps_the_order() {
    let bench = Bench::new();
    fs::write(bench.path("out"), "in the way").unwrap();
    bench
        .run("path = @/%{h}", async {
            bench.put(&[("h=a", "1")]).await;
            bench.put(&[("h=a", "2")]).await;
            assert!(bench.queue.status().failing);
            fs::remove_file(bench.path("out")).unwrap();
            wait(10).await;
        })
        .await;
    assert_eq!(bench.written(), ["a/FlumeData.N: 1 2"]);
}
