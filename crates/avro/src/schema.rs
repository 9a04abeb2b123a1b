//! A schema, cut down to the shape of its encoding.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use serde_json::Value;

use crate::{Result, invalid};

/// An index of [`Schema::shapes`].
pub(crate) type Id = usize;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Null, a boolean, a float, a double or a fixed.
    Width(usize),
    Long,
    Bytes,
    /// With the number of its symbols.
    Enum(usize),
    Array(Id),
    Map(Id),
    Union(Vec<Id>),
    /// Without the fields that take no bytes, so that a walk always gets ahead.
    Record(Vec<Id>),
}

/// Two are equal if their texts are.
#[derive(Debug)]
pub struct Schema {
    text: String,
    fingerprint: u64,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) root: Id,
}

impl Schema {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let text = str::from_utf8(json).map_err(|_| invalid("the schema is not UTF-8"))?;
        let text = without_comments(text.trim_start_matches('\u{feff}'));
        let text = text.trim();
        let value = serde_json::from_str(text)
            .map_err(|cause| invalid(format_args!("the schema is not JSON: {cause}")))?;
        let mut parser = Parser::default();
        let root = parser.schema(&value, "")?;
        let fingerprint = rabin(parser.canonical.as_bytes());
        Ok(Self { text: text.to_owned(), fingerprint, shapes: parser.shapes, root })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// CRC-64-AVRO of the canonical form, in hexadecimal with the low byte first, as Java gives it.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", self.fingerprint.swap_bytes())
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Schema {}

impl Hash for Schema {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}

/// Java's parser allows them, and schema files often begin with a licence.
fn without_comments(mut rest: &str) -> String {
    let mut json = String::with_capacity(rest.len());
    let (mut in_string, mut is_escaped) = (false, false);
    while let Some(next) = rest.chars().next() {
        let comment = [("//", "\n"), ("/*", "*/")].into_iter().find_map(|(start, end)| {
            let inside = rest.strip_prefix(start).filter(|_| !in_string)?;
            Some(inside.split_once(end).map_or("", |(_, after)| after))
        });
        json.push(if comment.is_some() { ' ' } else { next });
        rest = comment.unwrap_or(&rest[next.len_utf8()..]);
        in_string ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
    }
    json
}

fn rabin(bytes: &[u8]) -> u64 {
    const POLYNOMIAL: u64 = 0xc15d_213a_a4d7_a795;
    bytes.iter().fold(POLYNOMIAL, |sum, byte| {
        (0..8).fold(sum ^ u64::from(*byte), |sum, _| (sum >> 1) ^ (POLYNOMIAL * (sum & 1)))
    })
}

/// Writes the canonical form as it goes. The JSON reader has already bounded the depth.
#[derive(Default)]
struct Parser {
    shapes: Vec<Shape>,
    named: HashMap<String, Id>,
    canonical: String,
}

impl Parser {
    fn schema(&mut self, value: &Value, space: &str) -> Result<Id> {
        let kind = match value {
            Value::String(name) => return self.reference(name, space),
            Value::Array(branches) => {
                let branches = self.list(branches, |parser, each| parser.schema(each, space))?;
                return Ok(self.add(Shape::Union(branches)));
            }
            _ => text(&value["type"], "type")?,
        };
        let (part, shape): (_, fn(Id) -> Shape) = match kind {
            "array" => ("items", Shape::Array),
            "map" => ("values", Shape::Map),
            "record" | "error" | "enum" | "fixed" => return self.define(kind, value, space),
            name => return self.reference(name, space),
        };
        self.canonical += &format!(r#"{{"type":"{kind}","{part}":"#);
        let inner = self.schema(&value[part], space)?;
        self.canonical.push('}');
        Ok(self.add(shape(inner)))
    }

    fn reference(&mut self, name: &str, space: &str) -> Result<Id> {
        let shape = match name {
            "null" => Shape::Width(0),
            "boolean" => Shape::Width(1),
            "float" => Shape::Width(4),
            "double" => Shape::Width(8),
            "int" | "long" => Shape::Long,
            "bytes" | "string" => Shape::Bytes,
            _ => {
                let known = [full_name(name, space), name.to_owned()].into_iter();
                let (name, id) = (known.filter_map(|name| self.named.get_key_value(&name)).next())
                    .ok_or_else(|| invalid("the schema uses a type that it does not define"))?;
                self.canonical += &format!("\"{name}\"");
                return Ok(*id);
            }
        };
        self.canonical += &format!("\"{name}\"");
        Ok(self.add(shape))
    }

    fn define(&mut self, kind: &str, value: &Value, space: &str) -> Result<Id> {
        let space = value["namespace"].as_str().unwrap_or(space);
        let name = full_name(text(&value["name"], "name")?, space);
        if name.len() > 1000 {
            return Err(invalid("the schema has a name of more than 1,000 bytes"));
        }
        let space = name.rsplit_once('.').map_or("", |(space, _)| space);
        // Known before its fields are, since they may refer to it.
        let id = self.add(Shape::Record(Vec::new()));
        if self.named.insert(name.clone(), id).is_some() {
            return Err(invalid("the schema defines a name twice"));
        }
        let kind = if kind == "error" { "record" } else { kind };
        self.canonical += &format!(r#"{{"name":"{name}","type":"{kind}","#);
        self.shapes[id] = match kind {
            "fixed" => {
                let size = value["size"].as_u64().ok_or_else(|| lacks("size"))?;
                self.canonical += &format!(r#""size":{size}"#);
                Shape::Width(size as usize)
            }
            "enum" => {
                let symbols = value["symbols"].as_array().ok_or_else(|| lacks("symbols"))?;
                self.canonical += &format!(r#""symbols":{}"#, value["symbols"]);
                Shape::Enum(symbols.len())
            }
            _ => self.record(value["fields"].as_array().ok_or_else(|| lacks("fields"))?, space)?,
        };
        self.canonical.push('}');
        Ok(id)
    }

    fn record(&mut self, fields: &[Value], space: &str) -> Result<Shape> {
        self.canonical += r#""fields":"#;
        let mut fields = self.list(fields, |parser, field| {
            parser.canonical += &format!(r#"{{"name":"{}","type":"#, text(&field["name"], "name")?);
            let id = parser.schema(&field["type"], space)?;
            parser.canonical.push('}');
            Ok(id)
        })?;
        fields.retain(|id| self.shapes[*id] != Shape::Width(0));
        Ok(if fields.is_empty() { Shape::Width(0) } else { Shape::Record(fields) })
    }

    fn list(
        &mut self,
        values: &[Value],
        mut each: impl FnMut(&mut Self, &Value) -> Result<Id>,
    ) -> Result<Vec<Id>> {
        self.canonical.push('[');
        let mut ids = Vec::new();
        for value in values {
            if !ids.is_empty() {
                self.canonical.push(',');
            }
            ids.push(each(self, value)?);
        }
        self.canonical.push(']');
        Ok(ids)
    }

    fn add(&mut self, shape: Shape) -> Id {
        self.shapes.push(shape);
        self.shapes.len() - 1
    }
}

fn full_name(name: &str, space: &str) -> String {
    if name.contains('.') || space.is_empty() { name.to_owned() } else { format!("{space}.{name}") }
}

fn text<'a>(value: &'a Value, what: &str) -> Result<&'a str> {
    value.as_str().ok_or_else(|| lacks(what))
}

fn lacks(what: &str) -> crate::Error {
    invalid(format_args!("a part of the schema has no proper `{what}`"))
}
