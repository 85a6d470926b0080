//! Spatial values as the JSON that Flink gives.

use bytes::Buf;
use serde_json::{Value, json};

const TYPES: [&str; 7] =
    ["Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"];
const MAX_DEPTH: u8 = 64;

/// `stored` is an SRID and then well-known binary, which MySQL always keeps little-endian.
pub fn to_json(mut stored: &[u8]) -> Option<String> {
    let srid = stored.try_get_u32_le().ok()?;
    let mut shape = geometry(&mut stored, MAX_DEPTH)?;
    shape["srid"] = srid.into();
    Some(shape.to_string())
}

fn geometry(input: &mut &[u8], depth: u8) -> Option<Value> {
    let depth = depth.checked_sub(1)?;
    input.try_get_u8().ok().filter(|&little_endian| little_endian == 1)?;
    let name = *TYPES.get(usize::try_from(input.try_get_u32_le().ok()?).ok()?.checked_sub(1)?)?;
    let coordinates = match name {
        "Point" => point(input)?,
        "LineString" => list(input, point)?,
        "Polygon" => list(input, |input| list(input, point))?,
        "GeometryCollection" => {
            return Some(json!({"geometries": list(input, |input| geometry(input, depth))?, "type": name}));
        }
        _ => list(input, |input| Some(geometry(input, depth)?["coordinates"].take()))?,
    };
    Some(json!({"coordinates": coordinates, "type": name}))
}

fn list(input: &mut &[u8], item: impl Fn(&mut &[u8]) -> Option<Value>) -> Option<Value> {
    (0..input.try_get_u32_le().ok()?).map(|_| item(input)).collect()
}

fn point(input: &mut &[u8]) -> Option<Value> {
    let mut coordinate = || {
        let number = input.try_get_f64_le().ok()?;
        Some(if number == (number as i64) as f64 { json!(number as i64) } else { json!(number) })
    };
    Some(json!([coordinate()?, coordinate()?]))
}
