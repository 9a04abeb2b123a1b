//! Rounding a time down on the local clock.

use millrace_config::Section;
use millrace_java::Zone;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;

#[derive(Clone, Copy)]
pub(super) struct Rounding {
    step_millis: i64,
    /// Steps begin again with each minute, hour or day, also when they do not divide it.
    cycle_millis: i64,
}

impl Rounding {
    pub fn configure(keys: &Section<'_>) -> Option<Self> {
        let is_on = keys.key("round", "Rounds times down for every escape but `%t`.").flag(false);
        let unit = keys.key("roundUnit", "Times are rounded by `second`, `minute` or `hour`.");
        let value =
            keys.key("roundValue", "Times are rounded down to a multiple of this many units.");
        let (name, count) = (unit.text_or("second"), value.integer(1));
        let (unit_millis, most) = match name.to_ascii_lowercase().as_str() {
            _ if !is_on => return None,
            "second" => (SECOND, 60),
            "minute" => (MINUTE, 60),
            "hour" => (HOUR, 24),
            _ => {
                let message =
                    format!("`{}` is not known, so nothing is rounded, as in Flume", unit.name());
                unit.warn(message, "write `second`, `minute` or `hour`");
                return None;
            }
        };
        if !(1..=most).contains(&count) {
            value.error(
                format!("`{}` must be from 1 to {most}", value.name()),
                "use a larger `roundUnit`, or leave the smaller escapes out of the path",
            );
            return None;
        }
        Some(Self { step_millis: count * unit_millis, cycle_millis: most * unit_millis })
    }

    pub fn apply(self, millis: i64, zone: &Zone) -> i64 {
        let offset = |millis| i64::from(zone.offset_seconds(millis)) * SECOND;
        let local = millis.saturating_add(offset(millis));
        let excess = local.rem_euclid(self.cycle_millis) % self.step_millis;
        // The clocks may have changed since the step began.
        local.saturating_sub(excess).saturating_sub(offset(millis.saturating_sub(excess)))
    }
}
