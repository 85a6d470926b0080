use udtf_core::{Collector, table_function, text};

/// Gives the pieces of a text between each separator, empty ones included. An empty separator gives each character.
#[table_function(name = "STRING_SPLIT", output = "ROW<value STRING>", __builtin = true)]
fn string_split(text: &str, #[arg(default = ",")] separator: &str, out: &mut Collector) {
    let mut characters = separator.chars();
    match (characters.next(), characters.next()) {
        (None, _) => text.chars().for_each(|character| out.collect(character)),
        (Some(separator), None) => {
            for piece in text::split(text, separator) {
                out.collect(piece);
            }
        }
        _ => text.split(separator).for_each(|piece| out.collect(piece)),
    }
}

/// Gives each parameter of a URL's query, decoded. One without `=` has an empty value.
#[table_function(name = "URL_PARAMETERS", output = "ROW<key STRING, value STRING>", __builtin = true)]
fn url_parameters(url: &str) -> url::form_urlencoded::Parse<'_> {
    let before_fragment = text::split_once(url, '#').map_or(url, |(before, _)| before);
    let query = text::split_once(before_fragment, '?').map_or("", |(_, query)| query);
    url::form_urlencoded::parse(query.as_bytes())
}
