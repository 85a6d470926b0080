//! JDBC URLs and Connector/J's properties, as people write them.

use std::time::Duration;

use udtf_common::options::OptionValue;

use crate::client::{DEFAULT_PORT, Endpoint, TlsMode};

/// Properties that ask for what happens anyway, or that only tune the Java driver, in lower case.
const IGNORED_PROPERTIES: &[&str] = &[
    "allowmultiqueries",
    "allowpublickeyretrieval",
    "autoreconnect",
    "cacheprepstmts",
    "characterencoding",
    "failoverreadonly",
    "prepstmtcachesize",
    "prepstmtcachesqllimit",
    "rewritebatchedstatements",
    "tcpkeepalive",
    "usecursorfetch",
    "uselegacydatetimecode",
    "useserverprepstmts",
    "useunicode",
];

/// What a URL says. Errors complete "'url' …" and repeat none of it that could be a password.
#[derive(Clone)]
pub struct JdbcUrl {
    pub endpoint: Endpoint,
    pub database: Option<String>,
    pub session: Session,
}

/// The properties that concern a connection once it is made.
#[derive(Clone, Default)]
pub struct Session {
    pub socket_timeout: Option<Duration>,
    /// Set only on request, as in Connector/J.
    pub time_zone: Option<String>,
    unknown: Vec<String>,
}

impl Session {
    pub fn mention_unknown_properties(&self) {
        self.unknown.iter().for_each(|name| tracing::warn!("the JDBC property '{name}' has no effect here"));
    }
}

impl JdbcUrl {
    pub fn parse(text: &str) -> Result<Self, String> {
        const FORM: &str = "must look like jdbc:mysql://host:3306/database";
        let (scheme, rest) = text.trim().split_once("://").ok_or(FORM)?;
        if !["jdbc:mysql", "jdbc:mariadb"].contains(&scheme.to_lowercase().as_str()) {
            return Err(format!("{FORM}: only MySQL and MariaDB are supported"));
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (account, place) = place.rsplit_once('@').map_or((None, place), |(account, place)| (Some(account), place));
        let (address, database) = place.split_once('/').unwrap_or((place, ""));
        if address.contains([',', '(']) {
            return Err(format!("{FORM}, with one host"));
        }
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => {
                (host, port.parse().map_err(|_| format!("{FORM}, with a number for the port"))?)
            }
            _ => (address, DEFAULT_PORT),
        };
        let host = if host.is_empty() { "localhost" } else { host.trim_matches(['[', ']']) };
        let mut endpoint = Endpoint::new(host.to_owned(), port);
        if let Some(account) = account {
            let mut parts = account.splitn(2, ':').map(unescaped);
            (endpoint.user, endpoint.password) = (parts.next(), parts.next());
        }
        // `&amp;` comes with URLs copied from XML.
        let properties = query.split('&').map(|pair| pair.trim_start_matches("amp;").trim());
        let properties = properties.filter(|pair| !pair.is_empty()).map(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            (name.to_owned(), unescaped(value))
        });
        let session = apply_properties(&mut endpoint, properties)?;
        Ok(Self { endpoint, database: Some(unescaped(database)).filter(|name| !name.is_empty()), session })
    }
}

/// Decodes `%2B` and the like. A bare `+`, as in `GMT+8`, stays.
fn unescaped(text: &str) -> String {
    let escaped = text.replace('+', "%2B").replace('=', "%3D").replace('&', "%26");
    url::form_urlencoded::parse(escaped.as_bytes()).map(|(decoded, _)| decoded).collect()
}

pub fn apply_properties(
    endpoint: &mut Endpoint,
    properties: impl IntoIterator<Item = (String, String)>,
) -> Result<Session, String> {
    fn parse<T: OptionValue>(name: &str, value: &str) -> Result<T, String> {
        T::parse(value).map_err(|expected| format!("sets {name}, which must be {expected}"))
    }
    let mut session = Session::default();
    let (mut mode, mut use_tls, mut require_tls, mut verify) = (None, true, false, false);
    let (mut zone, mut force_zone) = (None, false);
    for (name, value) in properties {
        let timeout = || parse::<Duration>(&name, &value).map(|limit| Some(limit).filter(|limit| !limit.is_zero()));
        match name.to_lowercase().as_str() {
            "user" => endpoint.user = Some(value),
            "password" => endpoint.password = Some(value),
            "sslmode" => mode = Some(parse(&name, &value)?),
            "usessl" => use_tls = parse(&name, &value)?,
            "requiressl" => require_tls = parse(&name, &value)?,
            "verifyservercertificate" => verify = parse(&name, &value)?,
            "serversslcert" | "sslca" => endpoint.authority = Some(value.into()),
            "trustcertificatekeystoreurl" | "clientcertificatekeystoreurl" => {
                return Err(format!("sets {name}, but Java key stores cannot be read: name a PEM file in sslCa"));
            }
            "connecttimeout" => endpoint.connect_timeout = timeout()?.unwrap_or(endpoint.connect_timeout),
            "sockettimeout" => session.socket_timeout = timeout()?,
            "servertimezone" | "connectiontimezone" => zone = Some(value),
            "forceconnectiontimezonetosession" => force_zone = parse(&name, &value)?,
            ignored if IGNORED_PROPERTIES.contains(&ignored) => {}
            _ => session.unknown.push(udtf_common::secrets::mask_key(&name).into_owned()),
        }
    }
    endpoint.tls = mode.unwrap_or(match () {
        () if !use_tls => TlsMode::Disabled,
        () if verify || endpoint.authority.is_some() => TlsMode::VerifyCa,
        () if require_tls => TlsMode::Required,
        () => TlsMode::Preferred,
    });
    session.time_zone = zone.filter(|zone| force_zone && zone != "SERVER");
    Ok(session)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_as_people_write_them() {
        for (text, address, database) in [
            ("jdbc:mysql://db.example:3307/shop?useSSL=false&serverTimezone=GMT+8", "db.example:3307", Some("shop")),
            (" JDBC:MariaDB://db/a%20b?useUnicode=true&amp;characterEncoding=utf8& ", "db:3306", Some("a b")),
            ("jdbc:mysql:///shop", "localhost:3306", Some("shop")),
            ("jdbc:mysql://[::1]", "::1:3306", None),
            ("jdbc:mysql://[::1]:4000/?", "::1:4000", None),
        ] {
            let url = JdbcUrl::parse(text).unwrap();
            assert_eq!((url.endpoint.to_string().as_str(), url.database.as_deref()), (address, database));
            assert_eq!(url.session.unknown, [""; 0]);
        }
    }

    #[test]
    fn accounts_in_urls() {
        for text in ["jdbc:mysql://me:p@s+%26=@db/shop", "jdbc:mysql://db/shop?user=me&password=p@s+%26="] {
            let Endpoint { user, password, host, .. } = JdbcUrl::parse(text).unwrap().endpoint;
            assert_eq!((user.as_deref(), password.as_deref(), host.as_str()), (Some("me"), Some("p@s+&="), "db"));
        }
    }

    #[test]
    fn tls_modes() {
        for (query, mode) in [
            ("", TlsMode::Preferred),
            ("useSSL=false", TlsMode::Disabled),
            ("useSSL=true&requireSSL=true", TlsMode::Required),
            ("verifyServerCertificate=true", TlsMode::VerifyCa),
            ("sslMode=verify_identity&useSSL=false", TlsMode::VerifyIdentity),
        ] {
            assert!(JdbcUrl::parse(&format!("jdbc:mysql://db/shop?{query}")).unwrap().endpoint.tls == mode, "{query}");
        }
    }
}
