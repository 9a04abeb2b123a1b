//! `millrace health`: asks an agent's monitoring port, for images that have no `curl`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use millrace_config::Environment;
use millrace_core::{Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::settings::Settings;
use super::status::Health;
use crate::output;

const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_ANSWER: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The monitoring port [default: -Dflume.monitoring.port, or 41414]
    #[arg(long)]
    port: Option<u16>,
    /// Flume's conf folder, whose flume-env.sh may name the port.
    #[arg(short = 'c', long = "conf", env = "FLUME_CONF_DIR", value_name = "DIR")]
    conf_dir: Option<PathBuf>,
}

pub async fn run(arguments: Arguments, environment: Environment) -> Result<ExitCode> {
    let settings = Settings::read(&environment)?;
    let host = match settings.host.trim_matches(['[', ']']) {
        host if host.parse().is_ok_and(|address: IpAddr| address.is_unspecified()) => "127.0.0.1",
        host => host,
    };
    let port = arguments.port.unwrap_or(settings.port);
    let answer = tokio::time::timeout(PATIENCE, ask(host, port)).await;
    let health = answer.unwrap_or_else(|silence| Err(silence.into())).map_err(|cause| {
        Error::failed(format!(
            "no agent answers on {host}:{port}: {cause}; start it with -Dflume.monitoring.type=http, or pass --port"
        ))
    })?;
    let problems: String = health.problems.iter().map(|problem| format!("{problem}\n")).collect();
    output::print(format!("{:?}\n", health.state).to_lowercase() + &problems)?;
    Ok(if health.state.is_healthy() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn ask(host: &str, port: u16) -> std::io::Result<Health> {
    let mut stream = TcpStream::connect((host, port)).await?;
    // In HTTP/1.0 the body comes in one piece, and ends with the connection.
    stream.write_all(b"GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n").await?;
    let mut answer = String::new();
    stream.take(LONGEST_ANSWER).read_to_string(&mut answer).await?;
    let health =
        answer.split_once("\r\n\r\n").and_then(|(_, body)| serde_json::from_str(body).ok());
    health.ok_or_else(|| std::io::Error::other("what listens there is not Millrace"))
}
