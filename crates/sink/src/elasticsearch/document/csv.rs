//! Documents from the delimited values of a body.

use json_escape_simd::escape_into;
use millrace_java::{Regex, java_trim};

use super::json;
use crate::elasticsearch::encoder::Unfit;

#[derive(Clone, Copy, Debug)]
pub enum Type {
    String,
    Int,
    Float,
    Boolean,
}

pub struct Csv {
    pub delimiter: Regex,
    pub fields: Vec<(String, Type)>,
}

impl Csv {
    /// `fields` is such as `id:int,name:string`.
    pub fn parse_fields(fields: &str) -> Result<Vec<(String, Type)>, String> {
        let mut parsed: Vec<(String, Type)> = Vec::new();
        for field in fields.split_terminator(',') {
            let (name, kind) =
                field.split_once(':').ok_or_else(|| format!("`{field}` has no type"))?;
            let kind = match kind.trim().to_ascii_lowercase().as_str() {
                "string" => Type::String,
                "int" => Type::Int,
                "float" => Type::Float,
                "boolean" => Type::Boolean,
                _ => return Err(format!("`{kind}` is not string, int, float or boolean")),
            };
            if parsed.iter().any(|(other, _)| other == name) {
                return Err(format!("`{name}` is listed twice"));
            }
            parsed.push((name.to_owned(), kind));
        }
        Ok(parsed)
    }

    pub(super) fn write(&self, body: &str, out: &mut Vec<u8>) -> Result<(), Unfit> {
        let unfit = |detail: String| Unfit::new("invalid_csv_body", detail);
        let values = self.delimiter.split(body).map_err(|error| unfit(error.to_string()))?;
        if values.len() < self.fields.len() {
            return Err(unfit(format!(
                "the body has {} of {} values",
                values.len(),
                self.fields.len()
            )));
        }
        out.push(b'{');
        for ((name, kind), value) in self.fields.iter().zip(values) {
            json::write_key(name, out);
            write_value(*kind, value, out).ok_or_else(|| {
                unfit(format!("the value of `{name}` is not a number of its type"))
            })?;
            out.push(b',');
        }
        json::close_object(out);
        Ok(())
    }
}

fn write_value(kind: Type, value: &str, out: &mut Vec<u8>) -> Option<()> {
    match kind {
        Type::String => escape_into(value, out),
        Type::Int => serde_json::to_writer(out, &value.parse::<i32>().ok()?).ok()?,
        Type::Float => {
            let number =
                java_trim(value).parse::<f32>().ok().filter(|number| number.is_finite())?;
            serde_json::to_writer(out, &number).ok()?;
        }
        Type::Boolean => serde_json::to_writer(out, &value.eq_ignore_ascii_case("true")).ok()?,
    }
    Some(())
}
