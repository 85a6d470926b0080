//! Decides which option values may be shown, and finds the others in a script.
//!
//! The rule is an allow-list, so a mistyped key hides its value too. The search reads the text and not its tokens,
//! because it must also work on bad syntax: in a list of options it hides all that is not a well-formed pair.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// What the name of a credential has in it.
const SECRET_WORDS: [&str; 10] =
    ["password", "passwd", "pwd", "secret", "token", "access-key", "access.key", "api-key", "api_key", "apikey"];

/// The options and settings that are known to hold no secret. An entry that ends in a dot is a prefix.
const PUBLIC_KEYS: &str = "byte-delimiter canal-json. changelog-csv. connect.max-retries connect.timeout \
    connection.max-retry-timeout connector csv. database-name debezium-json. driver execution. fields. format \
    heartbeat.interval hostname json. number-of-rows parallelism.default parquet.block.size parquet.compression \
    parquet.utc-timezone partition.default-name path pipeline.name port print-identifier raw. restart-strategy. \
    rows-per-second s3.endpoint s3.path.style.access s3.region scan. server-id server-time-zone sink.buffer-flush. \
    sink.max-retries sink.parallelism sink.partition-commit. sink.rolling-policy. source. sql-client. standard-error \
    state.backend state.backend.type table-name table. url username";

/// White space and comments.
const GAP: &str = r"(?:\s|/\*.*?\*/|--[^\n]*\n)*";

/// Whether an option is named like a credential, or holds one as a URL or a list of parameters may.
pub fn is_secret(key: &str, value: &str) -> bool {
    let (key, value) = (key.to_lowercase(), value.to_lowercase());
    let assigns = |word: &str| value.split(word).skip(1).any(|rest| rest.trim_start().starts_with(['=', ':']));
    SECRET_WORDS.iter().any(|word| key.contains(word) || assigns(word))
        || value.split_once("://").is_some_and(|(_, address)| address.contains('@'))
}

/// Whether messages, listings and the shell's history may show `value`.
pub fn is_public(key: &str, value: &str) -> bool {
    let variable = value.strip_prefix("${env:").and_then(|rest| rest.strip_suffix('}'));
    if variable.is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_')) {
        return true;
    }
    // An address can carry a login or parameters under any name.
    let has_login_or_parameters = match key {
        "url" => !value.starts_with("jdbc:") || !is_plain_address(value),
        "hostname" | "s3.endpoint" => !is_plain_address(value),
        "path" => value.contains(":/") && value.contains(['@', '?']),
        "username" => value.contains([':', '/']),
        _ => false,
    };
    is_public_key(key) && !has_login_or_parameters && !is_secret(key, value)
}

/// Whether `value` is `[scheme://]host[:port][/path]` and no more. `user:password` fails for its port.
fn is_plain_address(value: &str) -> bool {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(
            r"(?ix) ^ (?: [a-z0-9:]+ :// )?
            (?: [\w.-] | \$\{env:\w+\} | \[ [0-9a-f:.]+ \] )*
            (?: : (?: \d+ | \$\{env:\w+\} ) )?
            (?: / [^@?;=&]* )? $",
        )
    });
    ADDRESS.is_match(value)
}

/// `key` as messages and listings may show it. A value that is typed into it, as in `'password=…' = ''`, is masked.
pub fn mask_key(key: &str) -> Cow<'_, str> {
    let is_separator = |c: char| !c.is_alphanumeric() && !"._-#*$".contains(c);
    // The keys of `datagen` hold column names, in which any character may occur.
    match key.char_indices().find(|(_, c)| is_separator(*c)).filter(|_| !key.starts_with("fields.")) {
        Some((index, separator)) if !key[index + separator.len_utf8()..].trim().is_empty() => {
            format!("{}{separator}******", &key[..index]).into()
        }
        _ => key.into(),
    }
}

fn is_public_key(key: &str) -> bool {
    PUBLIC_KEYS
        .split_whitespace()
        .any(|public| if public.ends_with('.') { key.starts_with(public) } else { key == public })
}

/// The byte ranges of `text` that must not be shown. They may overlap.
pub fn find_secrets(text: &str) -> Vec<Range<usize>> {
    static LIST_START: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(&format!(
            r#"(?imx)
              \) {GAP} WITH {GAP} [(\[{{]
            | /\*\+ \s* OPTIONS \s* \(
            | \b (?:WITH|OPTIONS|SET) {GAP} [(\[{{]? {GAP} (?<key>['"‘“])
            | \b (?:WITH|OPTIONS|SET) {GAP} [(\[{{] {GAP} (?<bare_key>`?[\w.-]+`?) \s* [=:'"]
            | (?:^|;|\*/) \s* SET \s+ (?<setting>[\w`])
            | (?<pair>'?[a-z][\w.-]{{2,}}') \s* [=:] \s* ['"‘“]        # after a mistyped keyword or a stray `)`"#
        ))
    });
    let (mut secrets, mut offset) = (find_credentials(text), 0);
    let query_literals = find_query_literals(text);
    while let Some(found) = LIST_START.captures_at(text, offset) {
        // `JSON_OBJECT('name':'x')` and `kind = 'set'` begin no list of options.
        let trigger = found.name("pair").unwrap_or(found.get_match()).range();
        let literal = query_literals.get(query_literals.partition_point(|literal| literal.end < trigger.end));
        if literal.is_some_and(|literal| literal.start <= trigger.start) {
            offset = trigger.end;
            continue;
        }
        let first_key = ["key", "bare_key", "setting", "pair"].into_iter().find_map(|group| found.name(group));
        let start = first_key.map_or(found.get_match().end(), |key| key.start());
        offset = scan_option_list(text, start, &mut secrets).max(found.get_match().end());
    }
    secrets
}

/// The byte ranges of the string literals in queries and in calls of `JSON_OBJECT`, in order. A hint has none.
fn find_query_literals(text: &str) -> Vec<Range<usize>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(
            r"(?isx) '[^'\n]*' | `[^`\n]*` | --[^\n]* | /\* .*? (?:\*/|$) | [();]
            | (?-u:\b) (?: JSON_OBJECT \s* \( | (?:SELECT|VALUES|CREATE|ALTER|SET) (?-u:\b) )",
        )
    });
    // `open_count` is the number of open parentheses inside the query, or `None` outside of one.
    let (mut literals, mut open_count) = (Vec::new(), None::<usize>);
    for token in TOKEN.find_iter(text) {
        let is_any = |words: &[&str]| words.iter().any(|word| token.as_str().eq_ignore_ascii_case(word));
        match token.as_str().as_bytes()[0] {
            b'\'' => literals.extend(open_count.map(|_| token.range())),
            b'`' | b'-' | b'/' => {}
            b'(' => open_count = open_count.map(|count| count + 1),
            b')' => open_count = open_count.and_then(|count| count.checked_sub(1)),
            _ if is_any(&[";", "CREATE", "ALTER", "SET"]) => open_count = None,
            _ if is_any(&["SELECT", "VALUES"]) => open_count = open_count.or(Some(0)),
            _ => open_count = Some(open_count.map_or(0, |count| count + 1)),
        }
    }
    literals
}

/// Adds the secrets of the list of options that begins at `offset`, and returns where the list ends.
fn scan_option_list(text: &str, mut offset: usize, secrets: &mut Vec<Range<usize>>) -> usize {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(&format!(r#"^{GAP}(?<quoted>['"`‘“]?(?<key>[\w.#*-]+)['"`’”]?)?{GAP}(?<equals>=)?"#))
    });
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(&format!(
            r#"(?x) ^{GAP} (?<value> (?:[uU]&)?'(?<literal>(?:[^']|'')*)' | "[^"\n]*" | [\w.:/+\ -]+ )
            (?: {GAP} (?: (?<comma>,) | (?<end>\)(?:[\s;*,]|$) | ;(?:\s|$) | $) ) | \s+ (?<next>') )"#
        ))
    });
    while let Some(key) = KEY.captures(&text[offset..]) {
        let (name, value_start) = (key.name("key").map_or("", |key| key.as_str()), offset + key.get_match().end());
        if name.is_empty() && (text[value_start..].starts_with([')', ';']) || value_start == text.len()) {
            return value_start;
        }
        let pair = VALUE.captures(&text[value_start..]).filter(|_| key.name("equals").is_some() && !name.is_empty());
        if let Some((pair, value)) = pair.as_ref().and_then(|pair| Some((pair, pair.name("value")?))) {
            let is_shown = is_public(name, pair.name("literal").unwrap_or(value).as_str());
            // Without quotes, a secret may go on after what looks like its end.
            if is_shown || pair.name("literal").is_some() {
                secrets.extend((!is_shown).then(|| value_start + value.start()..value_start + value.end()));
                match pair.name("end") {
                    Some(end) => return value_start + end.start(),
                    None => {
                        offset = value_start + pair.name("next").map_or(pair.get_match().end(), |next| next.start())
                    }
                }
                continue;
            }
        }
        // The key of a malformed pair is shown only if it cannot be a value or a part of one.
        let is_key = is_public_key(name) || SECRET_WORDS.contains(&name) || key.name("equals").is_some();
        let start = key.name("quoted").filter(|_| !is_key).map_or(value_start, |quoted| offset + quoted.start());
        let start = text.len() - text[start..].trim_start().len();
        let end = text[start..].find('\n').map_or(text.len(), |length| start + length);
        secrets.push(start..end);
        if end == text.len() || text[start..end].trim_end().ends_with(';') {
            return end;
        }
        offset = end;
    }
    offset
}

/// What is named like a credential anywhere, as in a comment or in a function's argument.
fn find_credentials(text: &str) -> Vec<Range<usize>> {
    static VALUES: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(&format!(
            r#"(?ix)
            (?: (?:{words}) [\w.-]* ['"`’”] {GAP} (?: = | (?<unassigned>['"‘]) )    # 'a.password' =
              | (?: [.-] (?:{words}) [\w.-]* | passw(?:or)?d | pwd ) {GAP} =         # a.secret =
              | (?:{words}) [\w.-]* (?: : | =\b )                                    # token:… in a list or a URL
            ) {GAP}
            # A well-formed value, or else all that is left of the line.
            (?: (?<literal>'(?:[^'\n]|'')*') [\ \t]* (?:[,);\n]|$) | (?<rest>[^\n]+) )
            | :// (?<user>[^\s'/]*:[^\s']*) @"#,
            words = SECRET_WORDS.join("|"),
        ))
    });
    let get_range = |found: Captures| {
        let value = ["literal", "rest", "user"].into_iter().find_map(|group| found.name(group))?;
        let is_variable = is_public("", value.as_str().trim_matches('\''));
        (!is_variable).then(|| found.name("unassigned").unwrap_or(value).start()..value.end())
    };
    VALUES.captures_iter(text).filter_map(get_range).collect()
}

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
