//! Flume's Thrift hop can use Kerberos. Millrace's cannot, and never runs without it in silence.

use millrace_config::Section;

/// `details` are the keys that only matter with Kerberos on.
pub(crate) fn refuse(section: &Section<'_>, details: &[&str]) {
    let switch = section.key("kerberos", "Must be false: a hop has no Kerberos.");
    if switch.flag(false) {
        switch.error(
            format!(
                "`{}` asks for Kerberos, and Millrace has no SASL transport for Thrift: the hop would not be authenticated",
                switch.name()
            ),
            "keep Flume at both ends of this hop, or turn `kerberos` off at both and use `ssl = true`",
        );
    }
    for name in details {
        section.key(name, "It belongs to `kerberos`.").no_effect();
    }
}
