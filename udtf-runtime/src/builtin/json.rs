use jiter::{Jiter, JiterError, Peek};
use udtf_core::{Collector, Result, table_function};
use udtf_formats::json::without_half_pairs;

/// Gives each element of a JSON array: a string without its quotes, null as NULL, and any other as JSON text.
#[table_function(name = "JSON_ARRAY_ELEMENTS", output = "ROW<value STRING>", __builtin = true)]
fn json_array_elements(json: &str, out: &mut Collector) -> Result<()> {
    let json = &*without_half_pairs(json);
    read(json, Peek::Array, "array", |parser| {
        let mut next = parser.known_array()?;
        while let Some(peek) = next {
            out.collect(value(json, parser, peek)?);
            next = parser.array_step()?;
        }
        Ok(())
    })
}

/// Gives each member of a JSON object. A string comes without its quotes, null as NULL, and any other as JSON text.
#[table_function(name = "JSON_EACH", output = "ROW<key STRING, value STRING>", __builtin = true)]
fn json_each(json: &str, out: &mut Collector) -> Result<()> {
    let json = &*without_half_pairs(json);
    read(json, Peek::Object, "object", |parser| {
        // The parser unescapes the key and the value into one buffer.
        let mut key = String::new();
        let mut next = parser.known_object()?;
        while let Some(name) = next {
            name.clone_into(&mut key);
            let peek = parser.peek()?;
            out.collect((&key, value(json, parser, peek)?));
            next = parser.next_key()?;
        }
        Ok(())
    })
}

/// Runs `members` on a document that is a `container`. JSON's null gives no rows, as SQL's does.
fn read(
    json: &str,
    container: Peek,
    name: &str,
    members: impl FnOnce(&mut Jiter<'_>) -> Result<(), JiterError>,
) -> Result<()> {
    let mut parser = Jiter::new(json.as_bytes());
    let outcome = match parser.peek() {
        Ok(Peek::Null) => parser.known_null(),
        Ok(peek) if peek == container => members(&mut parser),
        _ => return Err(format!("the text is not a JSON {name}").into()),
    };
    outcome
        .and_then(|()| parser.finish())
        .map_err(|error| format!("invalid JSON: {}", error.description(&parser)).into())
}

fn value<'a>(json: &'a str, parser: &'a mut Jiter<'_>, peek: Peek) -> Result<Option<&'a str>, JiterError> {
    match peek {
        Peek::Null => parser.known_null().map(|()| None),
        Peek::String => parser.known_str().map(Some),
        _ => {
            let start = parser.current_index();
            parser.known_skip(peek)?;
            Ok(Some(&json[start..parser.current_index()]))
        }
    }
}
