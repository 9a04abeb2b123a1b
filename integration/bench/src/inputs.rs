//! Seeded logs of many kinds.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;

const POOL: usize = 5000;
const WORDS: [&str; 10] = [
    "block",
    "received",
    "from",
    "client",
    "slow",
    "mirror",
    "\"quoted\"",
    "path=/data/1",
    "done,",
    "retry",
];
const CHINESE: [&str; 6] =
    ["用户登录成功", "订单已经创建，", "支付超时", "正在重试", "数据库连接池", "请求参数错误。"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Text {
    /// One record in fifty has a stack trace.
    Records,
    Lines,
    Short,
    Long,
    Chinese,
    Gbk,
    Json,
    Nginx,
    Docker,
    Syslog,
    Documents,
    Conf,
}

impl Text {
    fn event(self, rng: &mut Rng) -> Vec<u8> {
        let time =
            format!("2027-01-04 09:{:02}:{:02},{:03}", rng.u8(..60), rng.u8(..60), rng.u16(..1000));
        let level = ["INFO", "INFO", "INFO", "WARN", "ERROR"][rng.usize(..5)];
        let (id, part) = (rng.u64(..), rng.u8(..4));
        let mut words = |list: &[&str], count: usize| {
            (0..count).map(|_| list[rng.usize(..list.len())]).collect::<Vec<_>>().join(" ")
        };
        let line = format!(
            "{time} {level} org.example.store.node{part}.DataNode: {} blk_{id}",
            words(&WORDS, 12)
        );
        let text = match self {
            Self::Records if id % 50 == 0 => line + &"\n\tat org.example.store.Receiver.run(Receiver.java:501)".repeat(10),
            Self::Records | Self::Lines => line,
            Self::Short => format!("{:019}", id / 10),
            Self::Long => words(&WORDS, 9000),
            Self::Chinese | Self::Gbk => format!("{time} {level} {}", words(&CHINESE, 9)),
            Self::Json => serde_json::json!({"time": time, "level": level, "id": id, "user": {"part": part, "tags": ["a", "b"]}, "text": words(&WORDS, 10)}).to_string(),
            Self::Nginx => format!(
                "192.0.2.{} - user{part} [04/Jan/2027:09:12:{:02} +0000] \"GET /shop/items/{id}?page={part} HTTP/1.1\" 200 {} \"https://shop.example/list\" \"Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0\"",
                id % 250, id % 60, id % 9000
            ),
            Self::Docker => serde_json::json!({"log": format!("[{line}\n"), "stream": "stdout", "time": time}).to_string(),
            Self::Syslog => format!("<13>Jan  4 09:12:01 host{part} app: {line}"),
            Self::Documents => serde_json::json!({"_index": "log", "_source": {"@message": line, "level": level}}).to_string(),
            Self::Conf => include_str!("../../../conf-examples/hadoop-datanode.conf").to_owned(),
        } + "\n";
        if self == Self::Gbk {
            encoding_rs::GBK.encode(&text).0.into_owned()
        } else {
            text.into_bytes()
        }
    }
}

/// Writes `a.log`, or with more `files` `0.log` and so on. Returns the events and their bytes.
pub fn write(folder: &Path, text: Text, bytes: u64, files: u64, seed: u64) -> (u64, u64) {
    let mut rng = Rng::with_seed(seed);
    let pool: Vec<Vec<u8>> =
        (0..if text == Text::Long { 50 } else { POOL }).map(|_| text.event(&mut rng)).collect();
    let (mut events, mut written) = (0, 0);
    for number in 0..files {
        let name = if files == 1 { "a.log".to_owned() } else { format!("{number}.log") };
        let mut file = BufWriter::with_capacity(1 << 16, File::create(folder.join(name)).unwrap());
        let goal = (bytes * (number + 1) / files).max(written + 1);
        while written < goal {
            let event = &pool[rng.usize(..pool.len())];
            file.write_all(event).unwrap();
            (events, written) = (events + 1, written + event.len() as u64);
        }
        file.flush().unwrap();
    }
    (events, written)
}
