//! Connections, and which of their failures a new connection may cure.

use std::fmt::{self, Display};
use std::future::poll_fn;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use mysql_async::{Conn, DriverError, IoError, OptsBuilder, SslOpts};
use udtf_common::options::{OptionValue, one_of};
use udtf_common::{Error, Result};
use udtf_core::host::catch_panic;

pub const DEFAULT_PORT: u16 = 3306;

/// Without TLS, `caching_sha2_password` sends the password in one 2048-bit RSA block. The client library panics if it
/// does not fit.
const MAX_RSA_PASSWORD_BYTES: usize = 213;

/// Connector/J's `sslMode`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TlsMode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

impl OptionValue for TlsMode {
    fn parse(text: &str) -> Result<Self, String> {
        let mariadb_names = [
            ("disable", Self::Disabled),
            ("trust", Self::Required),
            ("verify-ca", Self::VerifyCa),
            ("verify-full", Self::VerifyIdentity),
        ];
        let names = [
            ("DISABLED", Self::Disabled),
            ("PREFERRED", Self::Preferred),
            ("REQUIRED", Self::Required),
            ("VERIFY_CA", Self::VerifyCa),
            ("VERIFY_IDENTITY", Self::VerifyIdentity),
        ];
        one_of(text, &mariadb_names).or_else(|_| one_of(text, &names))
    }
}

/// A server and an account on it.
#[derive(Clone)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    pub user: Option<String>,
    pub password: Option<String>,
    pub tls: TlsMode,
    /// A PEM file that replaces the public certificate authorities.
    pub authority: Option<PathBuf>,
    pub connect_timeout: Duration,
}

/// Shows no password.
impl Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl Endpoint {
    pub fn new(host: String, port: u16) -> Self {
        let connect_timeout = Duration::from_secs(30);
        Self { host, port, user: None, password: None, tls: TlsMode::Preferred, authority: None, connect_timeout }
    }

    /// Connects, and sets `variables`, which are assignments with commas between them.
    pub async fn connect(&self, variables: &str) -> Attempt<Conn> {
        // Rustls panics if a host program links a second provider and installs none. One that is installed stays.
        #[expect(deprecated, reason = "it lacks post-quantum key exchange, and its successor needs a C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let connecting = async {
            let connect = async |tls: Option<SslOpts>| self.open_connection(variables, tls).await;
            match (connect(self.tls_options()).await, self.tls) {
                (Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)), TlsMode::Preferred) => {
                    connect(None).await
                }
                // `mysql_async` forgives a wrong name by finding this word in the error, where rustls no longer
                // puts it but does quote the name. The chain is verified before the name is.
                (Err(error), TlsMode::VerifyCa) if error.to_string().contains("not valid for name") => {
                    let renamed = |tls: SslOpts| tls.with_danger_tls_hostname_override(Some("NotValidForName"));
                    connect(self.tls_options().map(renamed)).await
                }
                (connected, _) => connected,
            }
        };
        within(self.connect_timeout, async { connecting.await.map_err(|error| self.explain_connect_error(error)) })
            .await
            .map_err(|failure| failure.map(|error| error.context(format_args!("cannot connect to {self}"))))
    }

    /// The client library panics at some passwords, depending on the plug-in that the server requests during the
    /// handshake. They cannot be refused in advance, since they work with the other plug-ins.
    async fn open_connection(&self, variables: &str, tls: Option<SslOpts>) -> mysql_async::Result<Conn> {
        let is_encrypted = tls.is_some();
        let build_error = |panic_message: String| {
            let problem = match self.password.as_ref().map_or(0, String::len) {
                0 => {
                    "the password is empty, which is not supported with the authentication plug-in `parsec`".to_owned()
                }
                byte_count if byte_count > MAX_RSA_PASSWORD_BYTES && !is_encrypted => {
                    format!(
                        "caching_sha2_password requires TLS for a password of more than {MAX_RSA_PASSWORD_BYTES} bytes"
                    )
                }
                _ => format!("the client library {panic_message}"),
            };
            mysql_async::Error::Other(problem.into())
        };
        let mut handshake = pin!(Conn::new(self.options(variables).ssl_opts(tls)));
        poll_fn(|context| {
            catch_panic(|| handshake.as_mut().poll(context))
                .unwrap_or_else(|message| Poll::Ready(Err(build_error(message))))
        })
        .await
    }

    fn explain_connect_error(&self, error: mysql_async::Error) -> Failure {
        let plugin = match &error {
            mysql_async::Error::Driver(DriverError::UnknownAuthPlugin { name }) => name.as_str(),
            mysql_async::Error::Driver(DriverError::CleartextPluginDisabled) => "mysql_clear_password",
            mysql_async::Error::Driver(DriverError::MysqlOldPasswordDisabled) => "mysql_old_password",
            mysql_async::Error::Io(IoError::Io(cause)) => {
                let tls_error = cause.get_ref().and_then(|inner| inner.downcast_ref());
                return tls_error.map(|cause| self.explain_tls_error(cause).into()).unwrap_or_else(|| error.into());
            }
            _ => return error.into(),
        };
        Error::config(format_args!(
            "the account requires the authentication plug-in `{plugin}`, which is not supported"
        ))
        .help("use an account with caching_sha2_password, mysql_native_password or ed25519")
        .into()
    }

    /// A failed handshake never falls back to an unencrypted connection: only the user may choose that.
    fn explain_tls_error(&self, cause: &rustls::Error) -> Error {
        let remedy = match cause {
            rustls::Error::InvalidCertificate(_) if matches!(self.tls, TlsMode::VerifyCa | TlsMode::VerifyIdentity) => {
                return Error::config(cause);
            }
            rustls::Error::InvalidCertificate(_) => {
                "the server needs an X.509 version 3 certificate, with an RSA key of at least 2048 bits or an EC key"
            }
            _ => {
                "the server needs TLS 1.2 or 1.3 with an ECDHE key exchange and AES-GCM or ChaCha20, which many builds \
                 of MySQL 5.7 lack"
            }
        };
        Error::config(format_args!("the TLS handshake failed ({cause}): {remedy}")).help(
            "to connect without encryption, put sslMode=DISABLED in a jdbc 'url', or set 'jdbc.properties.sslMode' = \
             'DISABLED' for mysql-cdc",
        )
    }

    fn options(&self, variables: &str) -> OptsBuilder {
        OptsBuilder::default()
            .ip_or_hostname(&self.host)
            .tcp_port(self.port)
            .user(self.user.as_ref())
            .pass(self.password.as_ref())
            // The socket path that a server in a container reports may belong to another server here.
            .prefer_socket(false)
            .tcp_keepalive(Some(Duration::from_secs(30)))
            // The protocol's limit: a binlog event may be larger than the server's `max_allowed_packet`.
            .max_allowed_packet(Some(1 << 30))
            .stmt_cache_size(64)
            .init(vec![format!("SET NAMES utf8mb4, {variables}")])
    }

    fn tls_options(&self) -> Option<SslOpts> {
        let verifying = SslOpts::default()
            .with_disable_built_in_roots(self.authority.is_some())
            .with_root_certs(self.authority.iter().map(|path| path.clone().into()).collect());
        match self.tls {
            TlsMode::Disabled => None,
            TlsMode::Preferred | TlsMode::Required => Some(SslOpts::default().with_danger_accept_invalid_certs(true)),
            TlsMode::VerifyCa => Some(verifying.with_danger_skip_domain_validation(true)),
            TlsMode::VerifyIdentity => Some(verifying),
        }
    }
}

pub type Attempt<T> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The same work may succeed on a new connection.
    Transient(Error),
    Final(Error),
}

impl Failure {
    pub fn map(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Transient(error) => Self::Transient(change(error)),
            Self::Final(error) => Self::Final(change(error)),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<Failure> for Error {
    fn from((Failure::Transient(error) | Failure::Final(error)): Failure) -> Self {
        error
    }
}

/// The server's error numbers.
pub mod code {
    pub const ACCESS_DENIED: u16 = 1045;
    pub const NO_DATABASE: u16 = 1049;
    pub const PARSE_ERROR: u16 = 1064;
    pub const TABLE_ACCESS_DENIED: u16 = 1142;
    pub const COLUMN_ACCESS_DENIED: u16 = 1143;
    pub const NO_TABLE: u16 = 1146;
    pub const NEEDS_PRIVILEGE: u16 = 1227;
    pub const BINLOG_UNREADABLE: u16 = 1236;
    pub const SUBQUERY_ROWS: u16 = 1242;
    pub const UNCONVERTIBLE_TEXT: u16 = 3988;
    /// Too many connections, a shutdown, network errors, a lock wait, a deadlock, a server that is read-only during
    /// a failover, a killed query, a changed table, a killed connection and an idle one.
    pub const PASSING: &[u16] = &[1040, 1053, 1158, 1159, 1160, 1161, 1205, 1213, 1290, 1317, 1412, 1615, 1927, 4031];
    /// The errors after which a `COMMIT` has certainly not taken effect: a lock wait, a deadlock and a read-only server.
    pub const NOT_COMMITTED: &[u16] = &[1205, 1213, 1290];
}

pub fn server_code(error: &mysql_async::Error) -> Option<u16> {
    match error {
        mysql_async::Error::Server(error) => Some(error.code),
        _ => None,
    }
}

impl From<mysql_async::Error> for Failure {
    fn from(error: mysql_async::Error) -> Self {
        use mysql_async::Error::{Driver, Io, Server};
        let (passing, message) = match error {
            Server(error) => (code::PASSING.contains(&error.code), format!("{} (error {})", error.message, error.code)),
            // A rejected certificate is invalid data.
            Io(IoError::Io(error)) => (error.kind() != ErrorKind::InvalidData, error.to_string()),
            Driver(DriverError::NoClientSslFlagFromServer) => (false, "the server does not offer TLS".to_owned()),
            // A server that closes a connection says why in a packet that nobody asked for.
            Driver(error @ (DriverError::ConnectionClosed | DriverError::PacketOutOfOrder)) => {
                (true, error.to_string())
            }
            error => (false, error.to_string()),
        };
        if passing { Self::Transient(Error::io(message)) } else { Self::Final(Error::io(message)) }
    }
}

pub async fn within<T>(limit: Duration, work: impl Future<Output = Attempt<T>>) -> Attempt<T> {
    let silence = |_| Failure::Transient(Error::io(format_args!("the server has not answered for {limit:?}")));
    tokio::time::timeout(limit, work).await.map_err(silence)?
}

/// Paces the attempts to reach a server again.
pub struct ReconnectBackoff {
    began: Option<Instant>,
    limit: Duration,
}

impl ReconnectBackoff {
    pub fn lasting_at_most(limit: Duration) -> Self {
        Self { began: None, limit }
    }

    /// The server has worked since the last failure.
    pub fn end(&mut self) {
        self.began = None;
    }

    /// Waits until it is time for another attempt, or gives up.
    pub async fn wait(&mut self, failure: Failure) -> Result<()> {
        let Failure::Transient(error) = failure else { return Err(failure.into()) };
        let began = self.began.get_or_insert_with(|| {
            tracing::warn!("{}; reconnecting for up to {:?}", error.message(), self.limit);
            Instant::now()
        });
        let lasted = began.elapsed();
        if lasted >= self.limit {
            return Err(error.context(format_args!("gave up after {:?}", self.limit)));
        }
        tokio::time::sleep((lasted / 4).clamp(Duration::from_millis(20), Duration::from_secs(2))).await;
        Ok(())
    }
}

/// An identifier, as SQL.
pub fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub fn is_mariadb(version: &str) -> bool {
    version.contains("MariaDB")
}
