//! Entry points to private parsers, for the targets in `tests/fuzz`.

use jiter::Peek;
use serde_json::{Map, Value};
use udtf_common::Result;

use crate::json::Cursor;

/// Parses `text` with the JSON cursor. A number that an `f64` cannot hold becomes null.
pub fn parse_json(text: &str) -> Result<Value> {
    let mut cursor = Cursor::new(text);
    let peek = cursor.peek()?;
    let value = parse_value(&mut cursor, peek)?;
    cursor.finish().map(|()| value)
}

fn parse_value(cursor: &mut Cursor, peek: Peek) -> Result<Value> {
    Ok(match peek {
        Peek::String => cursor.string()?.into(),
        Peek::Array => {
            let mut elements = Vec::new();
            cursor.elements(|cursor, peek| parse_value(cursor, peek).map(|value| elements.push(value)))?;
            elements.into()
        }
        Peek::Object => {
            let mut members = Map::new();
            cursor.members(peek, |cursor, key, peek| {
                members.insert(key.to_owned(), parse_value(cursor, peek)?);
                Ok(())
            })?;
            members.into()
        }
        _ => serde_json::from_str(cursor.skip(peek)?).unwrap_or_default(),
    })
}
