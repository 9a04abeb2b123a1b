//! What is timed. Each workload changes a few keys of taildir -> memory -> Elasticsearch.

use crate::inputs::Text;

pub struct Workload {
    pub name: &'static str,
    pub text: Text,
    pub keys: String,
    pub files: Files,
    pub kind: Kind,
    /// Slow by nature, so its input is this many times smaller.
    pub shrink: u64,
}

#[derive(Clone, Copy)]
pub enum Files {
    Fixed(u64),
    OfBytes(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Agent,
    /// The server answers after 50 ms.
    Distant,
    /// One run fills the channel, and a second drains it.
    Backlog,
    /// The input is sent to the source's port.
    Stream,
    Posts,
    /// The source makes as many events as the input has lines.
    Generated,
    /// Each file is one event.
    Blobs,
    Command(&'static str),
}

pub const BASE: &str = "a1.sources = r1\na1.channels = c1\na1.sinks = k1
    r1.type = TAILDIR\nr1.filegroups = f\nr1.filegroups.f = in/.*\nr1.positionFile = position.json\nr1.channels = c1
    c1.type = memory\nc1.capacity = 100000\nc1.transactionCapacity = 1000
    k1.type = elasticsearch\nk1.hostNames = http://127.0.0.1:@SERVER@\nk1.batchSize = 1000\nk1.channel = c1\n";
const FILE: &str = "c1.type = file\nc1.checkpointDir = checkpoint\nc1.dataDirs = data\n";
const SPOOL: &str = "r1.type = spooldir\nr1.spoolDir = in\n";
const LISTEN: &str = "r1.bind = 127.0.0.1\nr1.host = 127.0.0.1\nr1.port = @PORT@\n";
const ROLL: &str = "k1.type = file_roll\nk1.sink.directory = out\nk1.sink.batchSize = 1000\n";
const HDFS: &str = "k1.type = hdfs\nk1.hdfs.path = file://@DIR@/out/%Y%m%d\nk1.hdfs.useLocalTimeStamp = true\nk1.hdfs.rollCount = 0\nk1.hdfs.rollSize = 0\nk1.hdfs.batchSize = 1000\n";
const NGINX: &str = r#"^(\\S+) (\\S+) (\\S+) \\[([^\\]]+)\\] "(\\S+) (\\S+) [^"]*" (\\d+) (\\d+) "([^"]*)" "([^"]*)""#;

fn intercept(keys: &str) -> String {
    keys.lines().fold("r1.interceptors = i\n".to_owned(), |all, key| {
        format!("{all}r1.interceptors.i.{key}\n")
    })
}

fn extract(regex: &str, names: &str) -> String {
    let each: String =
        names.split(' ').map(|name| format!("\nserializers.{name}.name = {name}")).collect();
    intercept(&format!("type = regex_extractor\nregex = {regex}\nserializers = {names}{each}"))
}

/// Both ends of the hop are in the one agent, and count together.
fn hop(protocol: &str) -> String {
    format!(
        "a1.sources = r1 r2\na1.channels = c1 c2\na1.sinks = k1 k2\nk1.type = null\nk1.channel = c2\nc2.type = memory\nc2.capacity = 100000\nc2.transactionCapacity = 1000
        k2.type = {protocol}\nk2.channel = c1\nk2.hostname = 127.0.0.1\nk2.port = @PORT@\nk2.batch-size = 1000
        r2.type = {protocol}\nr2.channels = c2\nr2.bind = 127.0.0.1\nr2.port = @PORT@"
    )
}

fn kafka(name: &str) -> String {
    format!("{name}.kafka.bootstrap.servers = @KAFKA@\n{name}.kafka.topic = logs\n")
}

fn kafka_hop() -> String {
    hop("avro") + "\n" + &kafka("k2") + &kafka("r2")
        + "k2.type = org.apache.flume.sink.kafka.KafkaSink\nk2.flumeBatchSize = 1000
        r2.type = org.apache.flume.source.kafka.KafkaSource\nr2.kafka.topics = logs\nr2.kafka.consumer.auto.offset.reset = earliest"
}

fn many_sources() -> String {
    let names: Vec<String> = (0..200).map(|number| format!("r{number}")).collect();
    let keys = names.iter().map(|name| {
        format!(
            "{name}.type = exec\n{name}.command = tail -n +1 -F in/{}.log\n{name}.channels = c1\n",
            &name[1..]
        )
    });
    format!("a1.sources = {}\n{}", names.join(" "), keys.collect::<String>())
}

fn datanode() -> String {
    let example = include_str!("../../../conf-examples/hadoop-datanode.conf").lines();
    let source: Vec<&str> = example.filter(|line| line.starts_with("a1.sources.")).collect();
    source.join("\n") + "\nr1.command = tail -n +1 -F in/a.log\nr1.batchTimeout = 20"
}

/// The first is the one that the others are compared with.
pub fn all() -> Vec<Workload> {
    let of = |name, text, keys: &str| Workload {
        name,
        text,
        keys: keys.to_owned(),
        files: Files::Fixed(1),
        kind: Kind::Agent,
        shrink: 1,
    };
    let lines = |name, keys: &str| of(name, Text::Lines, keys);
    let listener = |name, text, kind, keys: &str| Workload {
        kind,
        ..of(name, text, &format!("{LISTEN}{keys}"))
    };
    let millis = "r1.interceptors.i.serializers.timestamp.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer
        r1.interceptors.i.serializers.timestamp.pattern = yyyy-MM-dd HH:mm:ss,SSS";
    let route = "a1.channels = c1 c2\na1.sinks = k1 k2\nr1.channels = c1 c2\nc2.type = memory\nc2.capacity = 100000\nc2.transactionCapacity = 1000\nk2.type = null\nk2.channel = c2
        r1.selector.type = multiplexing\nr1.selector.header = level\nr1.selector.mapping.ERROR = c1 c2\nr1.selector.default = c1";
    vec![
        of("datanode", Text::Records, &datanode()),
        lines("lines", ""),
        of("20-byte lines", Text::Short, ""),
        of("64 KB lines", Text::Long, ""),
        of("Chinese in UTF-8", Text::Chinese, SPOOL),
        of("Chinese in GBK", Text::Gbk, &format!("{SPOOL}r1.inputCharset = GBK")),
        of("JSON bodies", Text::Json, ""),
        of("nginx, ten groups", Text::Nginx, &extract(NGINX, "a b c d e f g h i j")),
        lines(
            "index from a header",
            &(extract(r"\\.(node\\d)", "part") + "k1.indexName = log-%{part}"),
        ),
        lines("exec on a pipe", "r1.type = exec\nr1.command = cat in/a.log"),
        lines(
            "spooldir, default sizes",
            &format!("{SPOOL}c1.capacity = 100\nc1.transactionCapacity = 100\nk1.batchSize = 100"),
        ),
        of(
            "spooldir, MULTILINE",
            Text::Records,
            &format!("{SPOOL}r1.deserializer = MULTILINE\nr1.deserializer.newLineStartPrefix = 2"),
        ),
        of(
            "spooldir, Docker",
            Text::Docker,
            &format!("{SPOOL}r1.deserializer = MULTILINE\nr1.deserializer.wrappedByDocker = true"),
        ),
        Workload { files: Files::OfBytes(2000), ..lines("spooldir, 2 KB files", SPOOL) },
        Workload { files: Files::OfBytes(20_000), ..lines("taildir, 20 KB files", "") },
        Workload { files: Files::Fixed(200), ..lines("200 sources", &many_sources()) },
        listener(
            "netcat",
            Text::Lines,
            Kind::Stream,
            "r1.type = netcat\nr1.ack-every-event = false",
        ),
        listener("syslogtcp", Text::Syslog, Kind::Stream, "r1.type = syslogtcp"),
        listener(
            "multiport_syslogtcp",
            Text::Syslog,
            Kind::Stream,
            "r1.type = multiport_syslogtcp\nr1.ports = @PORT@",
        ),
        listener("http source", Text::Lines, Kind::Posts, "r1.type = http"),
        lines("Avro hop, both ends", &hop("avro")),
        lines("Thrift hop, both ends", &hop("thrift")),
        Workload {
            shrink: 4,
            ..lines(
                "Kafka sink",
                &format!(
                    "{}k1.type = org.apache.flume.sink.kafka.KafkaSink\nk1.flumeBatchSize = 1000",
                    kafka("k1")
                ),
            )
        },
        Workload { shrink: 4, ..lines("Kafka sink and source", &kafka_hop()) },
        Workload {
            shrink: 4,
            ..lines(
                "Kafka channel",
                &format!("{}c1.type = org.apache.flume.channel.kafka.KafkaChannel", kafka("c1")),
            )
        },
        Workload { kind: Kind::Generated, ..of("seq", Text::Short, "r1.type = seq") },
        Workload {
            kind: Kind::Generated,
            ..lines("stress", "r1.type = org.apache.flume.source.StressSource\nr1.size = 175")
        },
        Workload {
            kind: Kind::Blobs,
            files: Files::OfBytes(100_000),
            ..lines(
                "spooldir, blobs",
                &format!(
                    "{SPOOL}r1.deserializer = org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder"
                ),
            )
        },
        lines("a backtracking regex", &extract(r"(\\w+)\\s+(?:\\w+\\s+)*?\\1\\b", "repeated")),
        lines(
            "regex_filter",
            &intercept("type = regex_filter\nregex = DEBUG|TRACE\nexcludeEvents = true"),
        ),
        lines(
            "search_replace",
            &intercept(
                "type = search_replace\nsearchPattern = blk_(\\\\d{4})\\\\d+\nreplaceString = blk_$1",
            ),
        ),
        lines(
            "remove_header",
            &(intercept("type = remove_header\nmatching = byte.*") + "r1.byteOffsetHeader = true"),
        ),
        lines(
            "UUID",
            &intercept("type = org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder"),
        ),
        lines("date to millis", &(extract("^(.{23})", "timestamp") + millis)),
        lines("multiplexing", &(extract("(INFO|WARN|ERROR)", "level") + route)),
        lines("file channel", FILE),
        Workload {
            kind: Kind::Backlog,
            ..lines("file channel, backlog", &format!("{FILE}c1.capacity = 2000000000"))
        },
        lines("spillable channel", &format!("{FILE}c1.type = spillablememory")),
        lines("dynamic serializer", "k1.serializer = dynamic\nr1.byteOffsetHeader = true"),
        lines("deduplicate", "k1.deduplicate = true"),
        lines("gzip", "k1.compression = gzip"),
        lines("TLS", "k1.hostNames = https://localhost:@SERVER@\nk1.tls.caFile = ca.pem"),
        Workload { kind: Kind::Distant, ..lines("a server 50 ms away", "") },
        lines("null sink", "k1.type = null"),
        Workload { shrink: 4, ..lines("logger sink", "k1.type = logger") },
        Workload {
            shrink: 40,
            ..lines(
                "http sink",
                "k1.type = http\nk1.endpoint = http://127.0.0.1:@SERVER@/\nk1.defaultRollback = false\nk1.defaultBackoff = false\nk1.defaultIncrementMetrics = true",
            )
        },
        lines("file_roll, text", ROLL),
        lines(
            "file_roll, header_and_text",
            &format!("{ROLL}k1.sink.serializer = header_and_text\nr1.byteOffsetHeader = true"),
        ),
        lines("file_roll, avro_event", &format!("{ROLL}k1.sink.serializer = avro_event")),
        lines("hdfs on file://, text", &format!("{HDFS}k1.hdfs.fileType = DataStream")),
        lines("hdfs on file://, SequenceFile", HDFS),
        lines(
            "hdfs on file://, snappy",
            &format!("{HDFS}k1.hdfs.fileType = CompressedStream\nk1.hdfs.codeC = snappy"),
        ),
        lines(
            "hdfs on file://, gzip",
            &format!("{HDFS}k1.hdfs.fileType = CompressedStream\nk1.hdfs.codeC = gzip"),
        ),
        Workload {
            kind: Kind::Command("preview -f flume.conf"),
            ..of("preview", Text::Records, &datanode())
        },
        Workload {
            kind: Kind::Command("compare in/a.log in/a.log"),
            ..of("compare", Text::Documents, "")
        },
        Workload {
            kind: Kind::Command("check in"),
            files: Files::OfBytes(2000),
            shrink: 100,
            ..of("check", Text::Conf, "")
        },
    ]
}
