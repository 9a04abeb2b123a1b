//! `make bench`: times each workload through the real binary, at two sizes.
//!
//! Usage: `millrace-bench BINARY [NAME...]`. `BENCH_MB` sets the smaller size, and `BENCH_SEED`
//! the seed. Costs are CPU time, and mean something only beside others of the same run.

mod inputs;
mod measure;
mod server;
mod workloads;

use std::path::PathBuf;

use crate::measure::Figures;

const GROWTH: u64 = 10;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn main() {
    let mut words = std::env::args().skip(1);
    let binary = PathBuf::from(words.next().expect("usage: millrace-bench BINARY [NAME...]"));
    let (binary, names) = (binary.canonicalize().expect("the binary"), words.collect::<Vec<_>>());
    let (bytes, seed) = (setting("BENCH_MB", 20) * 1_000_000, setting("BENCH_SEED", 1));
    let mut workloads = workloads::all();
    workloads.retain(|workload| {
        names.is_empty()
            || workload.name == "datanode"
            || names.iter().any(|name| workload.name.contains(name))
    });

    let moving = measure::cost_of_moving(bytes * GROWTH, seed);
    let mut rows: Vec<(&str, Figures, Figures)> = Vec::new();
    for workload in &workloads {
        eprintln!("{}", workload.name);
        let [small, large] =
            [bytes, bytes * GROWTH].map(|bytes| measure::run(&binary, workload, bytes, seed));
        rows.push((workload.name, small, large));
    }
    let reference = rows[0].2.nanos_per_byte();
    rows.sort_by(|a, b| b.2.nanos_per_byte().total_cmp(&a.2.nanos_per_byte()));
    println!(
        "| Workload | Cost / moving the bytes | Cost / datanode | Cost at 10x / at 1x | Million events per CPU-second | MB/s | Peak MiB |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (name, small, large) in &rows {
        let cost = large.nanos_per_byte();
        println!(
            "| {name} | {:.1} | {:.2} | {:.2} | {:.3} | {:.0} | {:.0} |",
            cost / moving,
            cost / reference,
            cost / small.nanos_per_byte(),
            large.events as f64 / large.cpu.as_secs_f64() / 1e6,
            large.bytes as f64 / large.wall.as_secs_f64() / 1e6,
            large.peak_mib,
        );
    }
    println!("\nMoving a byte from a file to a socket: {moving:.2} ns.");
    if names.is_empty() || names.iter().any(|name| name == "idle") {
        println!("{}", measure::start_and_idle(&binary, &workloads[0], seed));
    }
}
