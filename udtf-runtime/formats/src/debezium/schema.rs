//! The Kafka Connect schema in the envelope of a message.

use std::collections::HashMap;

use arrow::datatypes::TimeUnit;
use serde_json::Value;
use udtf_common::{Error, Result};

/// The meaning of a value, by the `name` in its schema.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LogicalType {
    /// Days since 1970.
    Date,
    /// Units since midnight.
    Time(TimeUnit),
    /// Units since 1970.
    Timestamp(TimeUnit),
    /// The unscaled value in big-endian two's complement, as Base64.
    Decimal { scale: i32 },
    #[default]
    Other,
}

#[derive(Debug, Default)]
pub struct Schema {
    pub logical_type: LogicalType,
    pub fields: HashMap<String, Self>,
    /// The schema of the elements of an array, or of the values of a map.
    pub element: Option<Box<Self>>,
}

impl Schema {
    fn from_json(json: &Value) -> Result<Self> {
        use TimeUnit::{Microsecond, Millisecond, Nanosecond};
        let logical_type = match json["name"].as_str().unwrap_or_default() {
            "io.debezium.time.Date" | "org.apache.kafka.connect.data.Date" => LogicalType::Date,
            "io.debezium.time.Time" | "org.apache.kafka.connect.data.Time" => LogicalType::Time(Millisecond),
            "io.debezium.time.MicroTime" => LogicalType::Time(Microsecond),
            "io.debezium.time.NanoTime" => LogicalType::Time(Nanosecond),
            "io.debezium.time.Timestamp" | "org.apache.kafka.connect.data.Timestamp" => {
                LogicalType::Timestamp(Millisecond)
            }
            "io.debezium.time.MicroTimestamp" => LogicalType::Timestamp(Microsecond),
            "io.debezium.time.NanoTimestamp" => LogicalType::Timestamp(Nanosecond),
            "org.apache.kafka.connect.data.Decimal" => {
                let scale = json["parameters"]["scale"].as_str().and_then(|scale| scale.parse().ok());
                LogicalType::Decimal { scale: scale.ok_or_else(|| invalid_schema("a decimal has no valid scale"))? }
            }
            _ => LogicalType::Other,
        };
        let fields = json["fields"].as_array().into_iter().flatten();
        let fields = fields.filter_map(|field| Some((field["field"].as_str()?, field)));
        let element = json.get("items").or_else(|| json.get("values"));
        Ok(Self {
            logical_type,
            fields: fields
                .map(|(name, field)| Ok((name.to_owned(), Self::from_json(field)?)))
                .collect::<Result<_>>()?,
            element: element.map(Self::from_json).transpose()?.map(Box::new),
        })
    }
}

fn invalid_schema(cause: impl std::fmt::Display) -> Error {
    Error::data(format_args!("the \"schema\" of the message is invalid: {cause}"))
}

/// The last schema that was parsed. Each message repeats its schema, which changes only with the table.
#[derive(Default)]
pub struct SchemaCache {
    source: String,
    schema: Schema,
}

impl SchemaCache {
    pub(super) fn parse_schema(&mut self, source: &str) -> Result<&Schema> {
        if self.source != source {
            self.schema = Schema::from_json(&serde_json::from_str(source).map_err(invalid_schema)?)?;
            source.clone_into(&mut self.source);
        }
        Ok(&self.schema)
    }
}
