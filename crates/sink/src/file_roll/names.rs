//! The names of rolled files: Flume's path managers.

use millrace_config::{Component, Section};
use millrace_java::{DateFormat, Zone};

pub(super) static PATH_MANAGERS: &[&Component<Names>] = &[&DEFAULT, &ROLL_TIME];

static DEFAULT: Component<Names> = Component {
    aliases: &["default"],
    classes: &["org.apache.flume.formatter.output.DefaultPathManager$Builder"],
    summary: "Names files by the sink's start, in milliseconds, and a counter.",
    configure: |section| Some(Names::configure(section, None)),
};

static ROLL_TIME: Component<Names> = Component {
    aliases: &["rolltime"],
    classes: &["org.apache.flume.formatter.output.RollTimePathManager$Builder"],
    summary: "Names each file by the local time at which it was begun, and a counter.",
    configure: |section| {
        let clock = DateFormat::parse("yyyyMMddHHmmss")
            .ok()
            .map(|format| (format, section.environment().zone()));
        Some(Names::configure(section, clock))
    },
};

#[derive(Clone)]
pub(super) struct Names {
    prefix: String,
    extension: String,
    /// Without it, there is one series for the whole run.
    clock: Option<(DateFormat, Zone)>,
    series: String,
    number: u64,
}

impl Names {
    fn configure(section: &Section<'_>, clock: Option<(DateFormat, Zone)>) -> Self {
        Self {
            prefix: section.key("prefix", "Each file's name starts with this.").text_or(""),
            extension: section
                .key("extension", "Each file's name ends with a dot and this.")
                .text_or(""),
            clock,
            series: String::new(),
            number: 0,
        }
    }

    pub fn next(&mut self, now_millis: i64) -> String {
        if let Some((format, zone)) = &self.clock {
            let mut series = String::new();
            format.format(now_millis, zone, &mut series);
            if series != self.series {
                (self.series, self.number) = (series, 0);
            }
        } else if self.series.is_empty() {
            self.series = now_millis.to_string();
        }
        self.number += 1;
        let dot = if self.extension.is_empty() { "" } else { "." };
        format!("{}{}-{}{dot}{}", self.prefix, self.series, self.number, self.extension)
    }
}
