//! The report as people read it.

use std::cmp::Reverse;
use std::fmt::{Display, Formatter, Result};

use crate::report::{Finding, Report, Side, Verdict, around_difference, excerpt, text_of};

const MOST_FIELDS: usize = 20;
const LONGEST_VALUE: usize = 160;
const LONGEST_DOCUMENT: usize = 400;

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        write_side(out, "A", &self.a)?;
        write_side(out, "B", &self.b)?;
        let left_out: Vec<_> =
            self.a.left_out.union(&self.b.left_out).map(|name| plain(name)).collect();
        if !left_out.is_empty() {
            writeln!(out, "Not compared: {}", left_out.join(", "))?;
        }
        let findings = [
            ("missing from B", &self.missing),
            ("extra in B", &self.extra),
            ("repeated in A", &self.repeated_in_a),
            ("repeated in B", &self.repeated_in_b),
        ];
        writeln!(out, "\n{:>13}  the same", grouped(self.same))?;
        writeln!(out, "{:>13}  paired, but different", grouped(self.different.count))?;
        for (label, finding) in findings {
            writeln!(out, "{:>13}  {label}", grouped(finding.count))?;
        }
        self.write_fields(out)?;
        findings.iter().try_for_each(|(label, finding)| write_samples(out, label, finding))?;
        writeln!(out, "\n{}", self.conclusion())
    }
}

impl Report {
    fn write_fields(&self, out: &mut Formatter<'_>) -> Result {
        let mut fields: Vec<_> = self.different.fields.iter().collect();
        fields.sort_by_key(|(_, field)| Reverse(field.count));
        for (name, field) in fields.iter().take(MOST_FIELDS) {
            writeln!(out, "\n`{}` differs in {}", plain(name), counted(field.count, "pair"))?;
            for sample in &field.samples {
                let values = [sample.a.value.as_ref(), sample.b.value.as_ref()];
                let origins = [("A", &sample.a.origin), ("B", &sample.b.origin)];
                for (value, (side, origin)) in
                    around_difference(values, LONGEST_VALUE).iter().zip(origins)
                {
                    let value = value.as_ref().map_or("(absent)".to_owned(), ToString::to_string);
                    writeln!(out, "  {side}  {}  ({})", plain(&value), plain(origin))?;
                }
            }
        }
        if fields.len() > MOST_FIELDS {
            writeln!(out, "\n--format json lists {} more fields.", fields.len() - MOST_FIELDS)?;
        }
        if self.different.unexamined > 0 {
            let pairs = counted(self.different.unexamined, "pair");
            writeln!(
                out,
                "\nThese counts leave out {pairs} whose key is too common; add a field to --key."
            )?;
        }
        Ok(())
    }

    fn conclusion(&self) -> &'static str {
        let lacks_keys = self.a.without_key > 0 && self.b.without_key > 0;
        match self.verdict {
            Verdict::Same => "A and B are the same.",
            Verdict::OnlyRepeats => "A and B hold the same documents, but not equally often.",
            Verdict::Different if lacks_keys && self.missing.count > 0 && self.extra.count > 0 => {
                "A and B differ. To see in which fields, give --key a field that these documents have."
            }
            Verdict::Different => "A and B differ.",
            Verdict::Inconclusive if self.a.unreadable + self.b.unreadable > 0 => {
                "The comparison is incomplete, because some documents cannot be read."
            }
            Verdict::Inconclusive => "There are no documents to compare.",
        }
    }
}

fn write_side(out: &mut Formatter<'_>, label: &str, side: &Side) -> Result {
    writeln!(out, "{label}: {} in {}", counted(side.documents, "document"), plain(&side.name))?;
    if side.files.len() > 1 {
        writeln!(out, "   from {}", plain(&excerpt(&side.files.join(", "), 0, LONGEST_DOCUMENT)))?;
    }
    let remarks = [
        (side.without_time, "document", "without a time, compared whatever the range"),
        (side.dead_letters, "dead letter", "that the sink would not send"),
        (side.unfinished_files, "file", "with an unfinished last line, which is left out"),
    ];
    for (count, noun, remark) in remarks.into_iter().filter(|(count, ..)| *count > 0) {
        writeln!(out, "   {} {remark}", counted(count, noun))?;
    }
    side.first_unreadable.iter().try_for_each(|first| {
        writeln!(out, "   {} unreadable, first {}", grouped(side.unreadable), plain(first))
    })
}

fn write_samples(out: &mut Formatter<'_>, label: &str, finding: &Finding) -> Result {
    if !finding.samples.is_empty() {
        writeln!(out, "\nSamples of those {label}")?;
    }
    for sample in &finding.samples {
        let document = excerpt(&text_of(&sample.document), 0, LONGEST_DOCUMENT);
        let copies = if sample.copies > 1 {
            format!(", {} times", grouped(sample.copies))
        } else {
            String::new()
        };
        writeln!(out, "  {}  ({}{copies})", plain(&document), plain(&sample.origin))?;
    }
    Ok(())
}

/// Logs may hold characters that a terminal would obey.
fn plain(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(shown).collect()
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub fn grouped(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}
