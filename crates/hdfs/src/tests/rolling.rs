use std::collections::BTreeMap;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_file_is_closed_at_its_age_however_busy_it_is() {
    let bench = Bench::new();
    bench
        .run("rollInterval = 10", async {
            for body in ["a", "b", "c"] {
                bench.put(&[("", body)]).await;
                wait(5).await;
            }
            assert_eq!(bench.written(), ["FlumeData.N: a b", "FlumeData.N.tmp: c"]);
            wait(100).await;
            assert_eq!(bench.written(), ["FlumeData.N: a b", "FlumeData.N: c"]);
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn only_an_idle_file_is_closed_for_idleness() {
    let bench = Bench::new();
    bench
        .run("filePrefix = %{h}; idleTimeout = 10", async {
            bench.put(&[("h=a", "1"), ("h=b", "2")]).await;
            wait(6).await;
            bench.put(&[("h=a", "3")]).await;
            wait(6).await;
            assert_eq!(bench.written(), ["a.N.tmp: 1 3", "b.N: 2"]);
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn the_file_that_has_rested_longest_makes_room() {
    let bench = Bench::new();
    bench
        .run("filePrefix = %{h}; maxOpenFiles = 2", async {
            for headers in ["h=a", "h=b", "h=a", "h=c"] {
                bench.put(&[(headers, "x")]).await;
            }
            assert_eq!(bench.written(), ["a.N.tmp: x x", "b.N: x", "c.N.tmp: x"]);
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn in_use_names() {
    for (keys, in_use, closed) in [
        (
            "inUsePrefix = .; inUseSuffix = .part; fileSuffix = .log",
            ".FlumeData.N.log.part",
            "FlumeData.N.log",
        ),
        ("inUsePrefix = open/", "open/FlumeData.N.tmp", "FlumeData.N"),
        ("emptyInUseSuffix = true; inUseSuffix = .part", "FlumeData.N", "FlumeData.N"),
    ] {
        let bench = Bench::new();
        bench
            .run(keys, async {
                bench.put(&[("", "x")]).await;
                assert_eq!(bench.written(), [format!("{in_use}: x")]);
            })
            .await;
        assert_eq!(bench.written(), [format!("{closed}: x")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_final_name_that_is_taken_is_left_alone() {
    let bench = Bench::new();
    bench
        .run("idleTimeout = 0", async {
            bench.put(&[("", "ours")]).await;
            fs::write(bench.files()[0].with_extension(""), "theirs").unwrap();
        })
        .await;
    assert_eq!(bench.written(), ["FlumeData.N: theirs", "FlumeData.N: ours"]);
}

#[tokio::test(start_paused = true)]
async fn files_are_cut_as_if_events_came_one_by_one() {
    for seed in 0..8 {
        let (mut random, bench) = (fastrand::Rng::with_seed(seed), Bench::new());
        let (count, size) = (random.usize(..12), random.usize(..60));
        let events: Vec<_> = (0..80)
            .map(|n| {
                (
                    ["h=a", "h=b", "h=c"][random.usize(..3)],
                    "x".repeat(random.usize(..9)) + &n.to_string(),
                )
            })
            .collect();
        let mut wanted: BTreeMap<&str, Vec<Vec<&str>>> = BTreeMap::new();
        for (headers, body) in &events {
            let files = wanted.entry(&headers[2..]).or_default();
            let is_full = |file: &Vec<&str>| {
                (count > 0 && file.len() >= count) || (size > 0 && file.concat().len() >= size)
            };
            if files.last().is_none_or(is_full) {
                files.push(Vec::new());
            }
            files.last_mut().unwrap().push(body);
        }
        let events: Vec<_> =
            events.iter().map(|(headers, body)| (*headers, body.as_str())).collect();
        bench
            .run(&format!("filePrefix = %{{h}}; rollCount = {count}; rollSize = {size}"), async {
                for batch in events.chunks(random.usize(1..50)) {
                    bench.put(batch).await;
                }
            })
            .await;
        let wanted = wanted.iter().flat_map(|(name, files)| {
            files.iter().map(move |file| format!("{name}.N: {}", file.join(" ")))
        });
        assert_eq!(bench.written(), wanted.collect::<Vec<_>>(), "seed {seed}");
    }
}
