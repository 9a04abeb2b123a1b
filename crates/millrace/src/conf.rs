//! Which agent a command is about: its conf files, its name and its state folder.

use std::path::PathBuf;

use millrace_config::{Diagnostic, Environment, Properties, Severity};
use millrace_core::dead_letter::{DEFAULT_CAP_BYTES, Folder};
use millrace_core::{Error, Result, state};

use crate::filters::{self, Commands};
use crate::plan::{self, Plan};

const DEAD_LETTER_CAP: &str = "millrace.deadLetters.maxBytes";

#[derive(clap::Args)]
pub struct ConfArguments {
    /// The agent's name. It may be left out if the conf has only one.
    #[arg(short, long, env = "FLUME_AGENT_NAME")]
    name: Option<String>,
    /// The conf file. Keys in a later one replace those in an earlier one.
    #[arg(short = 'f', long, env = "FLUME_CONF_FILE", value_name = "FILE", required = true)]
    conf_file: Vec<PathBuf>,
    /// Flume's conf folder, for its flume-env.sh and log4j.properties.
    #[arg(short = 'c', long = "conf", env = "FLUME_CONF_DIR", value_name = "DIR")]
    conf_dir: Option<PathBuf>,
    /// Where state lives that the conf gives no place [default: under ~/.flume/millrace]
    #[arg(long, env = "MILLRACE_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    aliases: Aliases,
}

#[derive(clap::Args)]
pub struct Aliases {
    /// Run an in-house copy of a stock class as that type.
    #[arg(long, value_name = "CLASS=TYPE", value_parser = parse_alias)]
    alias: Vec<(String, String)>,
}

impl Aliases {
    pub fn add_to(&self, environment: &mut Environment) {
        environment.aliases.extend(self.alias.iter().cloned());
    }
}

fn parse_alias(text: &str) -> Result<(String, String), &'static str> {
    let (class, kind) =
        text.split_once('=').ok_or("write it as com.example.MySink=elasticsearch")?;
    Ok((class.trim().to_owned(), kind.trim().to_owned()))
}

pub struct Conf {
    pub files: Vec<PathBuf>,
    pub folder: Option<PathBuf>,
    pub environment: Environment,
    pub filter_commands: Commands,
    name: Option<String>,
    state_dir: Option<PathBuf>,
}

impl Conf {
    pub fn new(arguments: ConfArguments, mut environment: Environment) -> Self {
        let ConfArguments { name, conf_file, conf_dir, state_dir, aliases } = arguments;
        aliases.add_to(&mut environment);
        Self {
            files: conf_file,
            folder: conf_dir,
            environment,
            filter_commands: Commands::Run,
            name,
            state_dir,
        }
    }

    /// Reads the files as they are now, and logs the warnings. The error shows every fault.
    pub fn load(&mut self) -> Result<Plan> {
        let refuse = |diagnostics: Vec<Diagnostic>| {
            let faults = diagnostics.iter().filter(|found| found.severity != Severity::Difference);
            let shown: String = faults.map(|fault| format!("\n\n{fault}")).collect();
            Error::Fatal(format!("the conf cannot run{shown}"))
        };
        let mut properties = Properties::load(&self.files, &self.environment).map_err(refuse)?;
        let name = self.choose_agent(&properties).map_err(|fault| refuse(vec![*fault]))?;
        let filtered =
            filters::apply(&mut properties, &self.environment, &name, self.filter_commands);
        let (plan, mut diagnostics) = plan::read(&properties, &self.environment, &name);
        filtered.add_to(&mut diagnostics);
        let Some(plan) = plan else { return Err(refuse(diagnostics)) };
        for diagnostic in &diagnostics {
            match diagnostic.severity {
                Severity::Warning => tracing::warn!("{}", diagnostic.brief()),
                _ => tracing::debug!("{}", diagnostic.brief()),
            }
        }
        self.name = Some(name);
        Ok(plan)
    }

    /// The agent's name, without judging its components.
    pub fn agent_name(&self) -> Result<String> {
        if let Some(name) = &self.name {
            return Ok(name.clone());
        }
        let refuse = |fault: &Diagnostic| Error::Fatal(fault.brief());
        let properties = Properties::load(&self.files, &self.environment);
        self.choose_agent(&properties.map_err(|faults| refuse(&faults[0]))?)
            .map_err(|fault| refuse(&fault))
    }

    fn choose_agent(&self, properties: &Properties) -> Result<String, Box<Diagnostic>> {
        match (&self.name, &properties.agents()[..]) {
            (Some(name), agents) if agents.contains(&name.as_str()) => Ok(name.clone()),
            (None, [only]) => Ok((*only).to_owned()),
            (name, agents) => {
                Err(plan::no_such_agent(&self.files[0], name.as_deref(), agents).into())
            }
        }
    }

    /// One host often runs several agents of one name, so the conf's path is part of the default.
    pub fn state_dir(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.state_dir {
            return Ok(folder.clone());
        }
        // Links are not resolved: a deployment that swaps one must keep its positions.
        let mut path = PathBuf::new();
        for part in working_folder().join(&self.files[0]).components() {
            match part {
                std::path::Component::ParentDir => drop(path.pop()),
                part => path.push(part),
            }
        }
        let hash = crc32fast::hash(path.as_os_str().as_encoded_bytes());
        let name = state::file_name(&self.agent_name()?);
        Ok(self.environment.home().join(".flume/millrace").join(format!("{name}-{hash:08x}")))
    }

    pub fn has_default_state_dir(&self) -> bool {
        self.state_dir.is_none()
    }

    pub fn dead_letter_cap(&self) -> Result<u64> {
        self.environment.property(DEAD_LETTER_CAP).map_or(Ok(DEFAULT_CAP_BYTES), |text| {
            let refuse = |_| Error::Fatal(format!("-D{DEAD_LETTER_CAP} must be a number of bytes"));
            text.trim().parse().map_err(refuse)
        })
    }
}

/// As the shell spells it, since the kernel's answer has its links resolved.
fn working_folder() -> PathBuf {
    let resolved = std::env::current_dir().unwrap_or_default();
    let spelled = std::env::var_os("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
    spelled
        .filter(|path| path.canonicalize().is_ok_and(|path| path == resolved))
        .unwrap_or(resolved)
}

pub fn dead_letters_in(state_dir: &std::path::Path, cap_bytes: u64) -> Folder {
    Folder::new(state_dir.join("dead-letters"), cap_bytes)
}
