//! URLs and IPv4 addresses.

use std::net::Ipv4Addr;

use udtf_datafusion::expr::java::trim;
use udtf_datafusion::expr::kernel::Optional;
use url::form_urlencoded;

use super::Module;
use super::definition::row;

pub(super) static MODULE: Module = Module {
    functions: &[
        row!("PARSE_URL", parse_url),
        row!("URL_ENCODE", |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()),
        row!("URL_DECODE", decode),
        row!("INET_ATON", inet_aton),
        row!("INET_NTOA", |address: i64| u32::try_from(address)
            .ok()
            .map(|address| Ipv4Addr::from(address).to_string())),
    ],
    kernels: &[],
};

/// The schemes that `java.net.URL` accepts.
const PROTOCOLS: [&str; 6] = ["http", "https", "ftp", "file", "jar", "mailto"];

fn cut(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Each part is as written. A WHATWG parser would normalise it.
fn parse_url<'a>(url: &'a str, part: &str, Optional(key): Optional<&str>) -> Option<&'a str> {
    let (scheme, rest) = trim(url).split_once(':')?;
    let protocol = PROTOCOLS.into_iter().find(|protocol| protocol.eq_ignore_ascii_case(scheme))?;
    let (rest, reference) = cut(rest, '#');
    let (authority, file) = match rest.strip_prefix("//") {
        Some(rest) => {
            let (authority, file) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            (Some(authority), file)
        }
        None => (None, rest),
    };
    let (path, query) = cut(file, '?');
    let (user, server) = match authority.unwrap_or_default().split_once('@') {
        Some((user, server)) => (Some(user), server),
        None => (None, authority.unwrap_or_default()),
    };
    let (host, port) = server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, ""));
    if !port.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    match (part, key) {
        ("QUERY", Some(key)) => query?.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')),
        (_, Some(_)) => None,
        ("QUERY", _) => query,
        ("HOST", _) => Some(host),
        ("PATH", _) => Some(path),
        ("REF", _) => reference,
        ("PROTOCOL", _) => Some(protocol),
        ("FILE", _) => Some(file),
        ("AUTHORITY", _) => authority,
        ("USERINFO", _) => user,
        _ => None,
    }
}

/// NULL for a broken escape, which a WHATWG decoder would keep.
fn decode(text: &str) -> Option<String> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.bytes());
    while let Some(byte) = rest.next() {
        let mut digit = || char::from(rest.next()?).to_digit(16);
        bytes.push(match byte {
            b'+' => b' ',
            b'%' => (digit()? * 16 + digit()?) as u8,
            _ => byte,
        });
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// With fewer than four numbers, the last is the last byte.
fn inet_aton(address: &str) -> Option<i64> {
    let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
    let numbers: Vec<u8> = address.split('.').map(number).collect::<Option<_>>()?;
    let (last, leading) = numbers.split_last().filter(|_| numbers.len() <= 4)?;
    let mut bytes = [0, 0, 0, *last];
    bytes[..leading.len()].copy_from_slice(leading);
    Some(u32::from_be_bytes(bytes).into())
}
