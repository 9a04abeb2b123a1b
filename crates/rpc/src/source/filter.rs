//! `ipFilter`: the first rule that matches a peer decides, and a peer that matches none is let in.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use millrace_config::Section;
use millrace_java::{Regex, address_text, host_address, name_of_address};

const SHAPE: &str = "a rule is `allow` or `deny`, `ip` or `name`, and a pattern, joined by colons";

#[derive(Clone, Default)]
pub(super) struct Filter(Arc<[Rule]>);

struct Rule {
    allows: bool,
    test: Test,
}

enum Test {
    Address(Regex),
    Name(Regex),
    /// `name:localhost`, which is this machine's own address too.
    Local,
}

impl Filter {
    pub fn read(section: &Section<'_>) -> Option<Self> {
        let switch =
            section.key("ipFilter", "Only peers that `ipFilterRules` lets in may connect.");
        let key = section.key(
            "ipFilterRules",
            "Such as `allow:ip:10.*,allow:name:localhost,deny:ip:*`. The first match decides; with none, the peer is let in.",
        );
        if !switch.flag(false) {
            if key.text().is_some() && !switch.is_set() {
                key.warn("the rules are not used, so anyone may connect", "add `ipFilter = true`");
            }
            return Some(Self::default());
        }
        let key = key.required();
        if section.peek("ipFilterRules").is_some_and(|rules| rules.contains('/')) {
            key.warn("a pattern with `/` matches no peer, as in Flume", "use `*`, as in `10.1.*`");
        }
        key.parsed("rules", "", Self::parse)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let rules = text.split(',').map(str::trim).filter(|rule| !rule.is_empty());
        let rules: Arc<[Rule]> = rules.map(Rule::parse).collect::<Result<_, _>>()?;
        if rules.is_empty() { Err(SHAPE.to_owned()) } else { Ok(Self(rules)) }
    }

    pub async fn admits(&self, peer: IpAddr) -> bool {
        for (place, rule) in self.0.iter().enumerate() {
            if !matches!(rule.test, Test::Address(_)) {
                // The resolver may block.
                let rules = Arc::clone(&self.0);
                let verdict = tokio::task::spawn_blocking(move || decide(&rules[place..], peer));
                return verdict.await.unwrap_or(false);
            }
            if let Some(verdict) = rule.verdict(peer, &mut None) {
                return verdict;
            }
        }
        true
    }
}

fn decide(rules: &[Rule], peer: IpAddr) -> bool {
    let mut name = None;
    rules.iter().find_map(|rule| rule.verdict(peer, &mut name)).unwrap_or(true)
}

impl Rule {
    fn parse(rule: &str) -> Result<Self, String> {
        let refuse = |cause: &dyn std::fmt::Display| format!("in `{rule}`, {cause}");
        let parts: Vec<&str> = rule.splitn(3, ':').map(str::trim).collect();
        let [verb @ ("allow" | "deny"), kind @ ("ip" | "name"), pattern] = parts[..] else {
            return Err(refuse(&SHAPE));
        };
        // Flume leaves the other signs of a regex in force.
        let regex = pattern.replace('.', r"\.").replace('*', ".*").replace('?', ".");
        let regex = Regex::whole(&regex).map_err(|cause| refuse(&cause))?;
        let test = match (kind, pattern) {
            ("ip", _) => Test::Address(regex),
            (_, "localhost") => Test::Local,
            _ => Test::Name(regex),
        };
        Ok(Self { allows: verb == "allow", test })
    }

    /// `None` if the rule does not match. `name` keeps the peer's, once it has been looked up.
    fn verdict(&self, peer: IpAddr, name: &mut Option<String>) -> Option<bool> {
        let address = address_text(peer);
        let matched = match &self.test {
            Test::Address(regex) => regex.matcher().is_match(&address),
            Test::Name(regex) => {
                regex.matcher().is_match(name.get_or_insert_with(|| name_of_address(peer)))
            }
            Test::Local => Ok(peer == Ipv4Addr::LOCALHOST || host_address() == Some(address)),
        };
        // A rule that cannot be decided lets nobody in.
        matched.map_or(Some(false), |matched| matched.then_some(self.allows))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn admits(rules: &str, peer: &str) -> bool {
        Filter::parse(rules).unwrap().admits(peer.parse().unwrap()).await
    }

    #[tokio::test]
    async fn the_first_match_decides_and_no_match_lets_in() {
        assert!(admits("allow:ip:10.1.*, deny:ip:*", "10.1.2.3").await);
        assert!(!admits("allow:ip:10.1.*, deny:ip:*", "10.11.2.3").await);
        assert!(!admits("deny:ip: 10.?.2.3,allow:ip:*,", "10.1.2.3").await);
        assert!(admits("deny:ip:10.?.2.3", "10.11.2.3").await);
        assert!(!admits("deny:ip:10.1.2.[1-4]", "10.1.2.3").await);
        assert!(!admits("deny:ip:fd00:0:*:1", "fd00::1").await);
    }

    #[tokio::test]
    async fn names_are_looked_up() {
        assert!(admits("deny:ip:10.*,allow:name:localhost,deny:ip:*", "127.0.0.1").await);
        assert!(!admits("allow:name:*.example.com,deny:name:*", "127.0.0.1").await);
    }

    #[test]
    fn a_rule_of_another_shape_is_refused() {
        for rules in ["allow:10.*", "permit:ip:*", "deny:host:a", "deny:ip:(", ","] {
            assert!(Filter::parse(rules).is_err(), "{rules}");
        }
    }
}
