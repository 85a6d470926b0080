use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use udtf_tests::{Job, TEST_TIMEOUT, script};

use super::options;

/// The server at the other end of a socket table.
pub struct Peer(TcpListener);

impl Peer {
    pub fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    /// The DDL of a table `t` that reads from here.
    pub fn table(&self, columns: &str, pairs: &str) -> String {
        let port = self.0.local_addr().unwrap().port();
        let options = options(&format!("hostname=127.0.0.1 port={port} {pairs}"));
        format!("CREATE TABLE t ({columns}) WITH ('connector' = 'socket'{options});")
    }

    pub fn accept(&self) -> TcpStream {
        self.0.set_nonblocking(true).unwrap();
        let began = Instant::now();
        loop {
            match self.0.accept() {
                Ok((stream, _)) => return stream.set_nonblocking(false).map(|()| stream).unwrap(),
                Err(cause) => assert!(began.elapsed() < TEST_TIMEOUT, "nobody connected: {cause}"),
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn select(&self, columns: &str, pairs: &str) -> Job {
        Job::start(&mut script(&(self.table(columns, pairs) + "SELECT * FROM t")))
    }
}

#[test]
fn lines_come_out_as_they_arrive_and_across_connections() {
    let peer = Peer::new();
    let mut job = peer.select("s STRING", "format=raw");
    let mut connection = peer.accept();
    connection.write_all(b"one\r\ncaf\xc3").unwrap();
    assert_eq!(job.next_line(), "+I[one]");
    connection.write_all(b"\xa9\nlast").unwrap();
    assert_eq!(job.next_line(), "+I[café]");
    drop(connection);
    assert_eq!(job.next_line(), "+I[last]");
    peer.accept().write_all(b"again\n").unwrap();
    assert_eq!(job.next_line(), "+I[again]");
    assert!(job.interrupt().stderr.contains("reconnecting"));
}

#[test]
fn a_changelog_may_have_another_delimiter() {
    let peer = Peer::new();
    let mut job = peer.select("name STRING, score INT", "format=changelog-csv byte-delimiter=59");
    peer.accept().write_all(b"INSERT|Alice|12;DELETE|Alice|12;").unwrap();
    assert_eq!([job.next_line(), job.next_line()], ["+I[Alice, 12]", "-D[Alice, 12]"]);
}

#[test]
fn a_bad_line_stops_the_job_after_the_rows_before_it() {
    let peer = Peer::new();
    let job = peer.select("n INT, s STRING", "format=csv");
    let mut connection = peer.accept();
    connection.write_all(b"1,a\n2,\"b\n").unwrap();
    let outcome = job.wait();
    outcome.assert_fails_with(&["127.0.0.1", "line 2", "never closed"]);
    assert_eq!(outcome.stdout, ["+I[1, a]"]);
}

#[test]
fn a_bad_line_can_be_ignored() {
    let peer = Peer::new();
    let mut job = peer.select("n INT, s STRING", "format=csv csv.ignore-parse-errors=true");
    peer.accept().write_all(b"1,\"a\n2,\xff\n3,c\n").unwrap();
    assert_eq!(job.next_line(), "+I[3, c]");
}
