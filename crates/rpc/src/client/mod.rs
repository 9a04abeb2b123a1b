//! `millrace avro-client`: sends lines to an Avro source, with the flags of Flume's client.

mod lines;
mod spool;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use millrace_config::{Diagnostic, Environment, Properties, Reader, Severity};
use millrace_core::{At, Error, Result};

use self::lines::Sender;
use crate::sink::Settings;

/// As in Flume, where it fits the smallest `transactionCapacity` that a source is likely to have.
const BATCH_SIZE: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// The host of the Avro source.
    #[arg(short = 'H', long, required_unless_present = "rpc_props")]
    host: Option<String>,
    /// Its port.
    #[arg(short, long, required_unless_present = "rpc_props", value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// A properties file with `hosts` and the other keys of a sink, in place of a host and port.
    #[arg(short = 'P', long = "rpcProps", value_name = "FILE")]
    rpc_props: Option<PathBuf>,
    /// The file to send [default: standard input]
    #[arg(short = 'F', long, value_name = "FILE", conflicts_with = "dirname")]
    filename: Option<PathBuf>,
    /// Send the files in this folder, oldest first, and add .COMPLETED to their names.
    #[arg(long, value_name = "DIR")]
    dirname: Option<PathBuf>,
    /// A properties file with headers for every event.
    #[arg(short = 'R', long = "headerFile", value_name = "FILE")]
    header_file: Option<PathBuf>,
    #[arg(short, long, hide = true)]
    conf: Vec<String>,
    #[arg(short = 'C', long, hide = true)]
    classpath: Vec<String>,
    #[arg(long, hide = true)]
    plugins_path: Vec<String>,
}

/// Succeeds once the source has accepted every line.
pub async fn run(arguments: Arguments, environment: Environment) -> Result<ExitCode> {
    let headers = arguments.header_file.as_deref().map(|path| read_headers(path, &environment));
    let headers = headers.transpose()?.unwrap_or_default();
    let mut sender = Sender::new(&read_settings(&arguments, &environment)?, headers, &environment)?;
    let sent = match (&arguments.filename, &arguments.dirname) {
        (Some(path), _) => sender.send(File::open(path).at("open", path)?, path).await,
        (_, Some(folder)) => spool::send(folder, &mut sender).await,
        _ => sender.send(std::io::stdin(), Path::new("standard input")).await,
    };
    sent.map(|()| ExitCode::SUCCESS).map_err(|error| {
        Error::failed(format_args!("{error} ({} lines were accepted before)", sender.accepted))
    })
}

fn read_settings(arguments: &Arguments, environment: &Environment) -> Result<Settings> {
    let properties = match arguments {
        Arguments { rpc_props: Some(path), .. } => Properties::load(&[path], environment),
        Arguments { host, port, .. } => {
            let host = host.as_deref().unwrap_or_default().escape_default();
            let port = port.unwrap_or_default();
            let keys = format!("hosts = h1\nhosts.h1 = {host}:{port}\nbatch-size = {BATCH_SIZE}");
            Properties::as_written(&[("the command line", keys)], &Environment::default())
        }
    };
    let properties = properties.map_err(refuse)?;
    let reader = Reader::new(&properties, environment);
    let settings = Settings::of_client(&reader.section(""));
    let mut diagnostics = reader.finish("");
    diagnostics.retain(|found| found.severity != Severity::Difference);
    match settings {
        Some(settings) if !diagnostics.iter().any(Diagnostic::is_error) => {
            diagnostics.iter().for_each(|warning| eprintln!("warning: {}", warning.brief()));
            Ok(settings)
        }
        _ => Err(refuse(diagnostics)),
    }
}

fn read_headers(path: &Path, environment: &Environment) -> Result<Vec<(String, String)>> {
    let file = (path.display().to_string(), fs::read(path).at("read", path)?);
    let properties = Properties::as_written(&[file], environment).map_err(refuse)?;
    let reader = Reader::new(&properties, environment);
    let all = reader.section("");
    let header = |name: &str| Some((name.to_owned(), all.key(name, "").text()?.to_owned()));
    let headers = all.key_names().into_iter().filter_map(header).collect();
    let errors: Vec<_> = reader.finish("").into_iter().filter(Diagnostic::is_error).collect();
    if errors.is_empty() { Ok(headers) } else { Err(refuse(errors)) }
}

fn refuse(diagnostics: Vec<Diagnostic>) -> Error {
    let shown: String = diagnostics.iter().map(|fault| format!("\n\n{fault}")).collect();
    Error::Fatal(format!("nothing was sent{shown}"))
}
