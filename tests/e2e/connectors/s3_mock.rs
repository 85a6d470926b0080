//! An in-memory S3 server on loopback with one bucket, `lake`. It has neither `DeleteObjects` nor multipart uploads.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// Small, so that most listings have several pages.
const PAGE_SIZE: usize = 3;

/// An object whose key ends in this is listed with a size of 4 GiB.
pub const LARGE_SUFFIX: &str = ".large";

pub type Objects = BTreeMap<String, Vec<u8>>;

/// Runs before each request. If it returns an HTTP status, the request fails with that.
type Hook = Box<dyn FnMut(&mut Request, &mut Objects) -> Option<u16> + Send>;

pub struct Request {
    pub method: String,
    /// Empty for a listing.
    pub key: String,
    pub query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    body: Vec<u8>,
}

struct State {
    objects: Objects,
    hook: Hook,
}

pub struct MockStore {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl MockStore {
    pub fn start(objects: &[(&str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let objects = objects.iter().map(|(key, content)| (key.to_string(), content.as_bytes().to_vec())).collect();
        let state = Arc::new(Mutex::new(State { objects, hook: Box::new(|_, _| None) }));
        let server_state = Arc::clone(&state);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let state = Arc::clone(&server_state);
                // A client that has failed closes its connections in the middle of a request.
                std::thread::spawn(move || serve_request(connection, &state).ok());
            }
        });
        Self { port, state }
    }

    /// The table options for `path` in the bucket, in the form that `table` takes.
    pub fn get_options(&self, path: &str) -> String {
        format!("path=s3://lake/{path} s3.endpoint={}", self.get_endpoint())
    }

    pub fn get_endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn get_objects(&self) -> Objects {
        self.state.lock().unwrap().objects.clone()
    }

    pub fn set_objects(&self, objects: Objects) {
        self.state.lock().unwrap().objects = objects;
    }

    pub fn set_hook(&self, hook: impl FnMut(&mut Request, &mut Objects) -> Option<u16> + Send + 'static) {
        self.state.lock().unwrap().hook = Box::new(hook);
    }
}

fn decode_percent(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

fn parse_key(path: &str) -> String {
    decode_percent(path.trim_start_matches('/').strip_prefix("lake").unwrap().trim_start_matches('/'))
}

fn compute_e_tag(content: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("\"{:x}\"", hasher.finish())
}

fn read_request(connection: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(connection);
    let lines = reader.by_ref().lines().take_while(|line| line.as_ref().is_ok_and(|line| !line.is_empty()));
    let lines = lines.collect::<io::Result<Vec<_>>>()?;
    let words: Vec<&str> = lines.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').collect();
    let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
    let query = query.split('&').filter_map(|pair| pair.split_once('='));
    let headers = lines[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let query = query.map(|(name, value)| (name.to_owned(), decode_percent(value))).collect();
    Ok(Request { method: words[0].to_owned(), key: parse_key(path), query, headers, body })
}

fn serve_request(mut connection: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut request = read_request(&connection)?;
    let is_head = request.method == "HEAD";
    let response = {
        let State { objects, hook } = &mut *state.lock().unwrap();
        hook(&mut request, objects).map_or_else(|| handle_request(request, objects), Err)
    };
    let (status, headers, body) =
        response.unwrap_or_else(|status| (status, String::new(), b"<Error><Code>Mocked</Code></Error>".to_vec()));
    let head =
        format!("HTTP/1.1 {status} Status\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    connection.write_all(&[head.as_bytes(), if is_head { &body[..0] } else { &body[..] }].concat())
}

/// Returns the status, headers and body of a success, or the status of a failure.
fn handle_request(request: Request, objects: &mut Objects) -> Result<(u16, String, Vec<u8>), u16> {
    match request.method.as_str() {
        "GET" if request.key.is_empty() => Ok((200, String::new(), list_objects(&request, objects).into())),
        "GET" | "HEAD" => {
            let content = objects.get(&request.key).ok_or(404_u16)?;
            let e_tag = compute_e_tag(content);
            if request.headers.get("if-match").is_some_and(|expected| *expected != e_tag) {
                return Err(412);
            }
            let headers = format!("ETag: {e_tag}\r\nLast-Modified: Fri, 01 Mar 2024 00:00:00 GMT\r\n");
            let Some(range) = request.headers.get("range") else { return Ok((200, headers, content.clone())) };
            let (first, last) = range.trim_start_matches("bytes=").split_once('-').unwrap();
            let (first, last) = (first.parse().unwrap(), last.parse::<usize>().unwrap().min(content.len() - 1));
            let body = content.get(first..=last).ok_or(416_u16)?.to_vec();
            Ok((206, format!("{headers}Content-Range: bytes {first}-{last}/{}\r\n", content.len()), body))
        }
        "PUT" => {
            let content = match request.headers.get("x-amz-copy-source") {
                Some(source) => objects.get(&parse_key(source)).ok_or(404_u16)?.clone(),
                None => request.body,
            };
            let headers = format!("ETag: {}\r\n", compute_e_tag(&content));
            objects.insert(request.key, content);
            Ok((200, headers, Vec::new()))
        }
        "DELETE" => {
            objects.remove(&request.key);
            Ok((204, String::new(), Vec::new()))
        }
        _ => Err(501),
    }
}

fn list_objects(request: &Request, objects: &Objects) -> String {
    let prefix = request.query.get("prefix").map_or("", String::as_str);
    let keys = objects.keys().filter(|key| key.starts_with(prefix));
    let entries: BTreeSet<(&str, bool)> = keys
        .map(|key| match key[prefix.len()..].find('/').filter(|_| request.query.contains_key("delimiter")) {
            Some(index) => (&key[..=prefix.len() + index], true),
            None => (key.as_str(), false),
        })
        .filter(|(name, _)| request.query.get("continuation-token").is_none_or(|token| *name >= token.as_str()))
        .collect();
    let mut xml = format!("<ListBucketResult><IsTruncated>{}</IsTruncated>", entries.len() > PAGE_SIZE);
    for &(name, is_prefix) in entries.iter().take(PAGE_SIZE) {
        xml += &if is_prefix {
            format!("<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>")
        } else {
            let size = if name.ends_with(LARGE_SUFFIX) { 4 << 30 } else { objects[name].len() as u64 };
            let e_tag = compute_e_tag(&objects[name]);
            format!(
                "<Contents><Key>{name}</Key><Size>{size}</Size><ETag>{e_tag}</ETag>\
                <LastModified>2024-03-01T00:00:00.000Z</LastModified></Contents>"
            )
        };
    }
    if let Some((name, _)) = entries.iter().nth(PAGE_SIZE) {
        xml += &format!("<NextContinuationToken>{name}</NextContinuationToken>");
    }
    xml + "</ListBucketResult>"
}
