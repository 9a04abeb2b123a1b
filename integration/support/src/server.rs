//! The real server in `ES_URL`.

use std::any::Any;
use std::process::Command;
use std::sync::{PoisonError, RwLock};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::{PATIENCE, say_missing, wait_until};

/// Set by `opensearch.sh` when it has started the server itself.
const RUN_FOLDER: &str = "MILLRACE_OPENSEARCH_RUN";
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../opensearch.sh");

/// Tests share the server, except for one that stops it.
static TURN: RwLock<()> = RwLock::new(());

pub struct Server {
    url: String,
    client: ureq::Agent,
    _turn: Box<dyn Any>,
}

impl Server {
    /// `None`, after saying that the test is skipped, if there is no server. Under `CI=true` that fails.
    pub fn connect() -> Option<Self> {
        Self::with_turn(Box::new(TURN.read().unwrap_or_else(PoisonError::into_inner)))
    }

    /// As [`Self::connect`], for a test that stops the server. One that is not ours is left alone.
    pub fn connect_alone() -> Option<Self> {
        let server =
            Self::with_turn(Box::new(TURN.write().unwrap_or_else(PoisonError::into_inner)))?;
        if std::env::var_os(RUN_FOLDER).is_none() {
            say_missing("it restarts the server, and the one in ES_URL is not the tests' own");
            return None;
        }
        Some(server)
    }

    fn with_turn(turn: Box<dyn Any>) -> Option<Self> {
        let Some(url) = std::env::var("ES_URL").ok().filter(|url| !url.is_empty()) else {
            say_missing("ES_URL is not set; `make test` starts a server");
            return None;
        };
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(PATIENCE));
        Some(Self {
            url: url.trim_end_matches('/').to_owned(),
            client: config.build().into(),
            _turn: turn,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A name for an index or the like that no other run has used.
    pub fn unique_name(&self, label: &str) -> String {
        format!(
            "millrace-test-{label}-{}",
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros()
        )
    }

    /// Expects success. A null body is none.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Value {
        let (status, answer) = self.try_send(method, path, body);
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, &Value::Null)
    }

    #[track_caller]
    fn try_send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}/{path}", self.url));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut response = self
            .client
            .run(request.header("content-type", "application/json").body(body).unwrap())
            .unwrap();
        (
            response.status().as_u16(),
            serde_json::from_reader(response.body_mut().as_reader()).unwrap_or_default(),
        )
    }

    /// The documents in the indices that `pattern` names, or 0 while there is no such index.
    pub fn count(&self, pattern: &str) -> usize {
        self.try_send("POST", &format!("{pattern}/_refresh"), &Value::Null);
        self.try_send("GET", &format!("{pattern}/_count"), &Value::Null).1["count"]
            .as_u64()
            .unwrap_or(0) as usize
    }

    /// Waits for at least `count` documents, and returns the sources of up to 10,000.
    #[track_caller]
    pub fn wait_for_documents(&self, pattern: &str, count: usize) -> Vec<Value> {
        wait_until(&format!("{count} documents in {pattern}"), || self.count(pattern) >= count);
        let found = self.send("POST", &format!("{pattern}/_search"), &json!({ "size": 10_000 }));
        found["hits"]["hits"].as_array().unwrap().iter().map(|hit| hit["_source"].clone()).collect()
    }

    /// Stops the server, calls `meanwhile`, and starts it again. It needs [`Self::connect_alone`].
    pub fn restart(&self, meanwhile: impl FnOnce()) {
        struct Stopped;
        impl Drop for Stopped {
            // The other tests need the server back even if this one fails.
            fn drop(&mut self) {
                assert!(
                    control("start") || std::thread::panicking(),
                    "the server did not start again"
                );
            }
        }
        assert!(control("stop"), "the server did not stop");
        let _stopped = Stopped;
        meanwhile();
    }
}

fn control(verb: &str) -> bool {
    Command::new(SCRIPT).arg(verb).status().is_ok_and(|status| status.success())
}
