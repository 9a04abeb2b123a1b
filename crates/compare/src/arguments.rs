//! The command line.

use std::path::PathBuf;

use crate::time;

/// It may hold a password, so no `Debug`.
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 the same, 1 different, 2 no comparison, 3 only repeats.")]
pub struct Arguments {
    /// The documents that are expected: an index such as `http://es:9200/logs-*`, or an NDJSON file or folder
    pub(crate) a: String,
    /// The documents to check, in any of the same forms
    pub(crate) b: String,
    /// Pair documents by these fields [default: the first of @message, body and message]
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub(crate) key: Vec<String>,
    /// Leave out these fields, such as `@fields.host` or `*.file`
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub(crate) ignore: Vec<String>,
    /// Compare what is otherwise left out: arrival times such as `*timestamp`, or _index, _type or _id
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub(crate) include: Vec<String>,
    /// Start at this time, such as `2024-05-01T10:00` (UTC) or `2024-05-01T10:00+02:00`
    #[arg(long, value_name = "TIME", value_parser = time::parse_argument)]
    pub(crate) from: Option<i64>,
    /// End just before this time
    #[arg(long, value_name = "TIME", value_parser = time::parse_argument)]
    pub(crate) to: Option<i64>,
    /// The field that --from and --to apply to [default: the arrival time]
    #[arg(long, value_name = "FIELD")]
    pub(crate) time_field: Option<String>,
    /// Look this far outside the range for a document's copy, which has arrived at another moment
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    pub(crate) slack: u32,
    /// Show this many samples of each finding
    #[arg(long, value_name = "COUNT", default_value_t = 3)]
    pub(crate) samples: u8,
    /// How to print the report
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    pub(crate) format: Format,
    /// Show no progress
    #[arg(long, short)]
    pub(crate) quiet: bool,
    /// A properties file with the Elasticsearch sink's username, password, apiKey or tls.* keys, for A
    #[arg(long, value_name = "FILE")]
    pub(crate) a_access: Option<PathBuf>,
    /// The same for B
    #[arg(long, value_name = "FILE")]
    pub(crate) b_access: Option<PathBuf>,
    /// Fetch this many documents with each request
    #[arg(long, value_name = "COUNT", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    pub(crate) page_size: u16,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}
