//! Runs one workload, and reads its cost from `/proc`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use millrace_kafka::rdkafka::mocking::MockCluster;
use millrace_kafka::rdkafka::producer::DefaultProducerContext;
use millrace_test_support::{Pki, Scratch};
use rustix::process::{Pid, Signal};
use serde_json::{Value, json};

use crate::inputs::{self, Text};
use crate::server::{Server, read_message};
use crate::workloads::{BASE, Files, Kind, Workload};

const STALL: Duration = Duration::from_secs(60);
const IDLE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Figures {
    pub events: u64,
    pub bytes: u64,
    pub cpu: Duration,
    pub wall: Duration,
    pub peak_mib: f64,
}

impl Figures {
    pub fn nanos_per_byte(&self) -> f64 {
        self.cpu.as_nanos() as f64 / self.bytes as f64
    }
}

struct Bench<'a> {
    binary: &'a Path,
    scratch: Scratch,
    server: Server,
    kafka: Option<MockCluster<'static, DefaultProducerContext>>,
    port: u16,
    monitor_port: u16,
}

/// Ends with the benchmark, whatever happens.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Process {
    fn cpu(&self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0.id())).unwrap().flatten();
        threads.map(|thread| run_time(&thread.path())).sum()
    }

    fn memory_mib(&self, field: &str) -> f64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap_or_default();
        let kib = status
            .split(field)
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok());
        kib.unwrap_or(0.0) / 1024.0
    }
}

fn run_time(thread: &Path) -> Duration {
    let text = fs::read_to_string(thread.join("schedstat")).unwrap_or_default();
    Duration::from_nanos(text.split(' ').next().and_then(|nanos| nanos.parse().ok()).unwrap_or(0))
}

/// In the kernel's hundredths of a second.
fn cpu_of_ended_children() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let ticks = stat.rsplit(')').next().unwrap().split_whitespace().skip(13).take(2);
    Duration::from_millis(ticks.map(|ticks| ticks.parse::<u64>().unwrap() * 10).sum())
}

impl<'a> Bench<'a> {
    fn new(binary: &'a Path, workload: &Workload) -> Self {
        let (scratch, pki) = (Scratch::default(), Pki::default());
        ["in", "out"].into_iter().for_each(|folder| scratch.create_folder(folder));
        scratch.write("ca.pem", pki.authority_pem());
        let delay = Duration::from_millis(if workload.kind == Kind::Distant { 50 } else { 0 });
        let server = Server::start(
            delay,
            workload.keys.contains("https").then(|| pki.server("localhost", false)),
        );
        let [port, monitor_port] = [(); 2]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|free| free.local_addr().unwrap().port());
        let kafka = workload.keys.contains("@KAFKA@").then(|| MockCluster::new(1).unwrap());
        // The mock keeps only 5 MB of a partition.
        kafka.iter().for_each(|kafka| kafka.create_topic("logs", 128, 1).unwrap());
        Self { binary, scratch, server, kafka, port, monitor_port }
    }

    fn start(&self, keys: &str, words: &str) -> Process {
        let full = |line: &str| match line.trim_start() {
            line if line.starts_with('r') => format!("a1.sources.{line}\n"),
            line if line.starts_with('c') => format!("a1.channels.{line}\n"),
            line if line.starts_with('k') => format!("a1.sinks.{line}\n"),
            line => format!("{line}\n"),
        };
        let conf: String = BASE.lines().chain(keys.lines()).map(full).collect();
        let conf = conf
            .replace("@SERVER@", &self.server.port.to_string())
            .replace("@PORT@", &self.port.to_string());
        let brokers = self.kafka.as_ref().map(MockCluster::bootstrap_servers);
        let conf = conf.replace("@KAFKA@", &brokers.unwrap_or_default());
        self.scratch
            .write("flume.conf", conf.replace("@DIR@", self.scratch.root().to_str().unwrap()));
        let mut command = Command::new(self.binary);
        command
            .args(words.split(' '))
            .current_dir(self.scratch.root())
            .env("HOME", self.scratch.root());
        Process(
            command
                .stdout(Stdio::null())
                .stderr(File::create(self.scratch.path("log")).unwrap())
                .spawn()
                .unwrap(),
        )
    }

    /// Runs an agent until a counter of Flume's `/metrics` reaches the number of events.
    fn run_agent(&self, keys: &str, kind: Kind, counter: &str, figures: &mut Figures) {
        let (port, started) = (self.monitor_port, Instant::now());
        let mut agent = self.start(
            keys,
            &format!(
                "agent -f flume.conf -Dflume.monitoring.type=http -Dflume.monitoring.port={port}"
            ),
        );
        if matches!(kind, Kind::Stream | Kind::Posts) {
            self.send(kind);
        }
        let (mut count, mut moved) = (0, Instant::now());
        while count < figures.events {
            let is_well = agent.0.try_wait().unwrap().is_none() && moved.elapsed() < STALL;
            assert!(
                is_well,
                "{count} of {} events: {}",
                figures.events,
                self.scratch.read("log").chars().take(4000).collect::<String>()
            );
            std::thread::sleep(Duration::from_millis(20));
            let now = metrics(port)
                .ok()
                .and_then(|metrics| metrics.pointer(counter)?.as_str()?.parse().ok());
            if let Some(now) = now.filter(|now| *now > count) {
                (count, moved) = (now, Instant::now());
            }
        }
        figures.wall += started.elapsed();
        figures.cpu += agent.cpu();
        figures.peak_mib = figures.peak_mib.max(agent.memory_mib("VmHWM:"));
        rustix::process::kill_process(Pid::from_child(&agent.0), Signal::TERM).unwrap();
        agent.0.wait().unwrap();
    }

    fn send(&self, kind: Kind) {
        let mut socket = None;
        millrace_test_support::wait_until("the source's port", || {
            socket = TcpStream::connect(("127.0.0.1", self.port)).ok();
            socket.is_some()
        });
        let (mut socket, mut input) =
            (BufReader::new(socket.unwrap()), File::open(self.scratch.path("in/a.log")).unwrap());
        if kind == Kind::Stream {
            io::copy(&mut input, socket.get_mut()).unwrap();
            return;
        }
        let mut lines = BufReader::new(input).lines().map(Result::unwrap).peekable();
        while lines.peek().is_some() {
            let events: Value = lines
                .by_ref()
                .take(1000)
                .map(|line| json!({"headers": {"a": "b"}, "body": line}))
                .collect();
            let events = events.to_string();
            let request = format!(
                "POST / HTTP/1.1\r\nhost: bench\r\ncontent-length: {}\r\n\r\n{events}",
                events.len()
            );
            socket.get_mut().write_all(request.as_bytes()).unwrap();
            assert!(
                read_message(&mut socket, &mut Vec::new()).unwrap().starts_with("http/1.1 200")
            );
        }
    }

    fn run_command(&self, keys: &str, words: &str, figures: &mut Figures) {
        let (before, started) = (cpu_of_ended_children(), Instant::now());
        let mut process = self.start(keys, words);
        while process.0.try_wait().unwrap().is_none() {
            figures.peak_mib = figures.peak_mib.max(process.memory_mib("VmHWM:"));
            std::thread::sleep(Duration::from_millis(2));
        }
        assert!(process.0.wait().unwrap().success(), "{}", self.scratch.read("log"));
        (figures.cpu, figures.wall) = (cpu_of_ended_children() - before, started.elapsed());
    }
}

fn metrics(port: u16) -> io::Result<Value> {
    let (mut socket, mut body) = (TcpStream::connect(("127.0.0.1", port))?, Vec::new());
    socket.write_all(b"GET /metrics HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")?;
    read_message(&mut BufReader::new(socket), &mut body)?;
    Ok(serde_json::from_slice(&body)?)
}

pub fn run(binary: &Path, workload: &Workload, bytes: u64, seed: u64) -> Figures {
    const DELIVERED: &str = "/SINK.k1/EventDrainSuccessCount";
    let (bench, bytes) = (Bench::new(binary, workload), bytes / workload.shrink);
    let files = match workload.files {
        Files::Fixed(count) => count,
        Files::OfBytes(size) => bytes.div_ceil(size),
    };
    let (events, bytes) =
        inputs::write(&bench.scratch.path("in"), workload.text, bytes, files, seed);
    let mut figures = Figures { events, bytes, ..Figures::default() };
    match workload.kind {
        Kind::Generated => {
            let keys = format!(
                "{}\nr1.maxTotalEvents = {events}\nr1.totalEvents = {events}",
                workload.keys
            );
            bench.run_agent(&keys, workload.kind, DELIVERED, &mut figures);
        }
        Kind::Blobs => {
            figures.events = files;
            bench.run_agent(&workload.keys, workload.kind, DELIVERED, &mut figures);
        }
        Kind::Command(words) => bench.run_command(&workload.keys, words, &mut figures),
        Kind::Backlog => {
            bench.run_agent(
                &format!("{}\na1.sinks =", workload.keys),
                Kind::Agent,
                "/SOURCE.r1/EventAcceptedCount",
                &mut figures,
            );
            bench.run_agent(
                &format!("{}\na1.sources =", workload.keys),
                Kind::Agent,
                DELIVERED,
                &mut figures,
            );
        }
        kind => bench.run_agent(&workload.keys, kind, DELIVERED, &mut figures),
    }
    figures
}

/// The CPU nanoseconds that it takes to read a byte from a file and write it to a socket.
pub fn cost_of_moving(bytes: u64, seed: u64) -> f64 {
    let (scratch, listener) = (Scratch::default(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (_, bytes) = inputs::write(scratch.root(), Text::Lines, bytes, 1, seed);
    let mut socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    std::thread::spawn(move || {
        io::copy(&mut BufReader::with_capacity(1 << 18, listener.accept()?.0), &mut io::sink())
    });
    let (mut file, mut buffer) = (File::open(scratch.path("a.log")).unwrap(), vec![0; 1 << 18]);
    let before = run_time(Path::new("/proc/thread-self"));
    while let length @ 1.. = file.read(&mut buffer).unwrap() {
        socket.write_all(&buffer[..length]).unwrap();
    }
    (run_time(Path::new("/proc/thread-self")) - before).as_nanos() as f64 / bytes as f64
}

pub fn start_and_idle(binary: &Path, workload: &Workload, seed: u64) -> String {
    let bench = Bench::new(binary, workload);
    let (events, _) = inputs::write(&bench.scratch.path("in"), workload.text, 10_000, 1, seed);
    let time_until = |count: u64, since: Instant| {
        while bench.server.documents.load(Relaxed) < count {
            assert!(since.elapsed() < STALL, "{}", bench.scratch.read("log"));
            std::thread::sleep(Duration::from_micros(200));
        }
        since.elapsed().as_millis()
    };
    let started = Instant::now();
    let agent = bench.start(&workload.keys, "agent -f flume.conf");
    let first = time_until(1, started);
    std::thread::sleep(Duration::from_secs(2));
    let before = agent.cpu();
    std::thread::sleep(IDLE);
    let (share, memory) =
        ((agent.cpu() - before).div_duration_f64(IDLE) * 100.0, agent.memory_mib("VmRSS:"));
    let appended = Instant::now();
    bench
        .scratch
        .append("in/a.log", "2027-01-04 10:00:00,000 INFO a\n2027-01-04 10:00:00,001 INFO b\n");
    let latency = time_until(events + 1, appended);
    format!(
        "First document: {first} ms after the start. Idle: {memory:.1} MiB, {share:.3}% of a core. A new record: {latency} ms."
    )
}
