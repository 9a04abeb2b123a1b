//! A `_bulk` endpoint on a loopback port, which records documents and misbehaves on request.

mod bulk;
mod http;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::wait_until;
pub use bulk::{Document, ItemError};
pub use http::Request;

pub struct MockOptions {
    /// Such as `6.8.23` or `opensearch-2.19.1`. The mock refuses what that version refuses.
    pub version: &'static str,
    pub tls: Option<Arc<ServerConfig>>,
    /// The connection is closed in mid-upload on a body that is larger.
    pub hangs_up_above_bytes: usize,
}

impl Default for MockOptions {
    fn default() -> Self {
        Self { version: "8.15.0", tls: None, hangs_up_above_bytes: usize::MAX }
    }
}

pub enum Reply {
    /// As a healthy server would.
    Normal,
    /// One for each document. Those without an error are recorded.
    Items(Vec<Option<ItemError>>),
    /// A status and a body.
    Raw(u16, String),
    /// A 307 to this URL.
    Redirect(String),
    HangUp,
    /// The connection stays open, and no answer comes.
    Silence,
}

type Behaviour = Box<dyn FnMut(&Request) -> Reply + Send>;

struct State {
    behaviour: Behaviour,
    requests: Vec<Request>,
    documents: Vec<Document>,
}

struct Shared {
    options: MockOptions,
    state: Mutex<State>,
    is_closed: AtomicBool,
}

pub struct BulkMock {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl BulkMock {
    pub fn start() -> Self {
        Self::with(MockOptions::default())
    }

    pub fn with(options: MockOptions) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State {
            behaviour: Box::new(|_| Reply::Normal),
            requests: Vec::new(),
            documents: Vec::new(),
        };
        let shared = Arc::new(Shared {
            options,
            state: Mutex::new(state),
            is_closed: AtomicBool::new(false),
        });
        let mock = Self { address: listener.local_addr().unwrap(), shared: Arc::clone(&shared) };
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.is_closed.load(Ordering::SeqCst))
            {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || shared.serve(stream));
            }
        });
        mock
    }

    pub fn url(&self) -> String {
        format!(
            "{}://{}",
            if self.shared.options.tls.is_some() { "https" } else { "http" },
            self.address
        )
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Decides the reply to every request from now on, `GET /` included.
    pub fn on_request(&self, behaviour: impl FnMut(&Request) -> Reply + Send + 'static) {
        self.shared.state().behaviour = Box::new(behaviour);
    }

    /// Decides the reply to every bulk request from now on.
    pub fn on_bulk(&self, mut behaviour: impl FnMut(&Request) -> Reply + Send + 'static) {
        self.on_request(
            move |request| if request.is_bulk() { behaviour(request) } else { Reply::Normal },
        );
    }

    /// Decides what becomes of every document from now on.
    pub fn on_document(
        &self,
        mut behaviour: impl FnMut(&Document) -> Option<ItemError> + Send + 'static,
    ) {
        self.on_bulk(move |request| {
            Reply::Items(request.documents.iter().map(&mut behaviour).collect())
        });
    }

    pub fn heal(&self) {
        self.on_request(|_| Reply::Normal);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.state().requests.clone()
    }

    pub fn bulk_requests(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_bulk).collect()
    }

    /// Those that were accepted, in the order of their arrival.
    pub fn documents(&self) -> Vec<Document> {
        self.shared.state().documents.clone()
    }

    /// Waits for at least `count` of them.
    #[track_caller]
    pub fn wait_for_documents(&self, count: usize) -> Vec<Document> {
        wait_until(&format!("{count} documents"), || self.shared.state().documents.len() >= count);
        self.documents()
    }
}

impl Drop for BulkMock {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        // This wakes the listener, which then sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// An error only means that the client has gone.
    fn serve(&self, stream: TcpStream) -> std::io::Result<()> {
        stream.set_nodelay(true)?;
        let (most_bytes, reply) =
            (self.options.hangs_up_above_bytes, |request| self.reply(request));
        match self.options.tls.clone() {
            Some(tls) => http::serve(
                StreamOwned::new(ServerConnection::new(tls).unwrap(), stream),
                most_bytes,
                reply,
            ),
            None => http::serve(stream, most_bytes, reply),
        }
    }

    /// Turns the replies that depend on the mock's state into raw ones.
    fn reply(&self, request: Request) -> Reply {
        if self.is_closed.load(Ordering::SeqCst) {
            return Reply::HangUp;
        }
        let (mut state, version) = (self.state(), self.options.version);
        let reply = match (state.behaviour)(&request) {
            Reply::Normal if !request.is_bulk() => bulk::greeting(version),
            Reply::Normal => bulk::answer(version, &request.documents, &[], &mut state.documents),
            Reply::Items(errors) => {
                bulk::answer(version, &request.documents, &errors, &mut state.documents)
            }
            other => other,
        };
        state.requests.push(request);
        reply
    }
}
