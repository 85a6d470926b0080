//! Against SeaweedFS on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use udtf_tests::servers::{Server, free_port, install};
use udtf_tests::{Job, Outcome, script};

use super::table;

pub(crate) const SECRET: &str = "a-secret-for-tests";

/// Runs `sql` with no `AWS_*` variables but these.
pub(super) fn run(sql: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = script(sql);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
        command.env_remove(name);
    }
    Job::start(command.env("NO_PROXY", "127.0.0.1").envs(variables.iter().copied())).wait()
}

/// The server, which makes a bucket when it is first written to, and its port.
pub(crate) fn start() -> (Server, u16) {
    let prefix = install::from_conda_forge("seaweedfs", &["seaweedfs"]).expect("micromamba, to install SeaweedFS");
    let (mut server, port) = (Server::default(), free_port());
    let credentials = format!(r#"[{{"accessKey":"tester","secretKey":"{SECRET}"}}]"#);
    let identities =
        format!(r#"{{"identities":[{{"name":"tester","credentials":{credentials},"actions":["Admin"]}}]}}"#);
    fs::write(server.folder().join("s3.json"), identities).unwrap();
    let mut command = Command::new(prefix.join("bin/weed"));
    command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
    command.args(["-master.volumeSizeLimitMB=64", "-volume.max=16", "-filer.localSocket=filer.sock"]);
    command.args([
        "-s3",
        "-s3.config=s3.json",
        "-s3.localSocket=s3.sock",
        "-s3.port.iceberg=0",
        &format!("-s3.port={port}"),
    ]);
    for name in [
        "master.port",
        "master.port.grpc",
        "volume.port",
        "volume.port.grpc",
        "filer.port",
        "filer.port.grpc",
        "s3.port.grpc",
    ] {
        command.arg(format!("-{name}={}", free_port()));
    }
    server.start(&command, || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (server, port)
}

/// The head of the request that `options` lead to, and the outcome after a refusal that quotes it.
fn refused_request(options: &str, variables: &[(&str, &str)]) -> (String, Outcome) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        let lines = BufReader::new(&connection).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head = lines.collect::<Vec<_>>().join("\n");
        let body = format!("<Error><Code>ExpiredToken</Code><Request>{head}</Request></Error>");
        write!(connection, "HTTP/1.1 403 Forbidden\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        head
    });
    // As a proxy, the mock gets the request whatever host it names.
    let proxy = format!("http://127.0.0.1:{port}");
    let ddl =
        table("t", "n INT", &format!("path=s3://lake/t format=csv s3.endpoint=http://localhost:{port} {options}"));
    let outcome = run(&format!("{ddl} SELECT * FROM t"), &[variables, &[("AWS_PROXY_URL", &proxy)]].concat());
    outcome.assert_fails_with(&["403", "ExpiredToken"]);
    (server.join().unwrap(), outcome)
}

#[test]
fn a_request_names_its_bucket_and_its_credentials_stay_out_of_messages() {
    let variables =
        [("AWS_ACCESS_KEY_ID", "tester\r"), ("AWS_SECRET_ACCESS_KEY", SECRET), ("AWS_SESSION_TOKEN", "t0ken\r")];
    let (head, outcome) = refused_request("s3.path.style.access=false", &variables);
    assert!(head.starts_with("GET http://lake.localhost:") && head.contains("t0ken"), "{head}");
    assert!(!outcome.stderr.contains("t0ken"), "{}", outcome.stderr);
    let (head, _) = refused_request("s3.access-key=other s3.secret-key=other", &variables);
    assert!(head.contains("/lake?") && !head.contains("t0ken"), "{head}");
}

#[test]
fn settings_that_cannot_be_sent_are_refused() {
    let select = |options: &str, variables| {
        run(&(table("t", "n INT", &format!("format=csv {options}")) + "SELECT * FROM t"), variables)
    };
    let endpoint = format!("s3.endpoint=http://127.0.0.1:{}", free_port());
    select(&format!("path=s3://läke/t {endpoint}"), &[]).assert_fails_with(&["must name a bucket"]);
    select(&format!("path=s3://lake/t {endpoint}"), &[("AWS_REGION", "a b")]).assert_fails_with(&["AWS_REGION"]);
    let with_user = select(&format!("path=s3://lake/t {}", endpoint.replace("//", "//me:pa55@")), &[]);
    with_user.assert_fails_with(&["name no user"]);
    assert!(!with_user.stderr.contains("pa55"), "{}", with_user.stderr);
}

#[test]
fn a_bucket_is_a_source_and_a_sink() {
    let (_server, port) = start();
    let endpoint = format!("http://127.0.0.1:{port}");
    let variables =
        [("AWS_ENDPOINT_URL", &*endpoint), ("AWS_ACCESS_KEY_ID", "tester"), ("AWS_SECRET_ACCESS_KEY", SECRET)];
    let source = "SET 'parallelism.default' = '2';
        CREATE TABLE g (n BIGINT, s CHAR(600)) WITH ('connector' = 'datagen', 'rows-per-second' = '100000',
        'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '20000');";
    for format in ["csv", "parquet"] {
        // One file that is large enough for an upload in parts, and for two readers.
        let ddl =
            table("t", "n BIGINT, s STRING", &format!("path=s3://lake/{format} format={format} sink.parallelism=1"));
        let sql = format!("{source} {ddl} INSERT INTO t SELECT * FROM g; SELECT COUNT(s), SUM(n) FROM t");
        assert_eq!(run(&sql, &variables).rows(), ["+I[20000, 200010000]"]);
    }

    let ddl =
        |options: &str| table("t", "n INT, p STRING | p", &format!("format=json s3.endpoint={endpoint} {options}"));
    let signed =
        |path: &str, secret: &str| ddl(&format!("path=s3://lake/{path} s3.access-key=tester s3.secret-key={secret}"));
    let writes = "INSERT INTO t VALUES (1, 'a/é b'), (2, 'c'); INSERT OVERWRITE t VALUES (3, 'c');";
    let rows = run(&format!("{} {writes} SELECT * FROM t", signed("parts/", SECRET)), &[]).sorted_rows();
    assert_eq!(rows, ["+I[1, a/é b]", "+I[3, c]"]);

    let select = |ddl: String| run(&format!("{ddl} SELECT * FROM t"), &[]);
    select(signed("part", SECRET)).assert_fails_with(&["s3://lake/part does not exist"]);
    select(ddl("path=s3://lake/parts")).assert_fails_with(&["s3://lake/parts", "AWS_ACCESS_KEY_ID"]);
    let refused = select(signed("parts", "wrong-secret"));
    refused.assert_fails_with(&["403"]);
    assert!(!refused.stderr.contains("wrong-secret"), "{}", refused.stderr);
}
