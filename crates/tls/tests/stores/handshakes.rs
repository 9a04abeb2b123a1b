use millrace_config::{Diagnostic, Environment, Properties, Reader};
use millrace_test_support::{Pki, Scratch, has_programs};
use millrace_tls::{ClientSettings, HopSettings, ServerSettings, Stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// The cipher suite that the two ends agree on, or else the client's error. `@` is the folder.
fn meet(scratch: &Scratch, server: &str, client: &str, variables: &[(&str, &str)]) -> String {
    let fill = |text: &str| text.replace('@', &format!("{}/", scratch.root().display()));
    let keys = |end: &str, keys: &str| -> String {
        keys.split(';')
            .chain(["ssl = true"])
            .map(|key| format!("a1.{end}.{}\n", fill(key.trim())))
            .collect()
    };
    let mut environment = Environment::default();
    environment
        .variables
        .extend(variables.iter().map(|(name, value)| (name.to_string(), fill(value))));
    let conf = keys("server", server) + &keys("client", client);
    let properties = Properties::parse(&[("test.conf", conf)], &environment).unwrap();
    let reader = Reader::new(&properties, &environment);
    let acceptor = ServerSettings::configure(&reader.section("a1.server")).unwrap().load().unwrap();
    let connector = match client.starts_with("tls.") {
        true => ClientSettings::configure(&reader.section("a1.client")).load().unwrap().connector(),
        false => HopSettings::configure(&reader.section("a1.client")).unwrap().load(),
    };
    assert!(!reader.finish("a1").iter().any(Diagnostic::is_error));

    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    runtime.block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (far, connector) = (listener.accept().await.unwrap().0, connector.unwrap());
        match tokio::join!(connector.connect("collector", near), acceptor.accept(far)).0 {
            Ok(Stream::Right(tls)) => {
                format!("{:?}", tls.get_ref().1.negotiated_cipher_suite().unwrap())
            }
            Ok(Stream::Left(_)) => "plain".to_owned(),
            Err(error) => format!("error: {error}"),
        }
    })
}

/// A server called `collector` and one called `other`, from one authority, and a second authority.
fn files() -> Scratch {
    let (scratch, pki) = (Scratch::default(), Pki::default());
    for name in ["collector", "other"] {
        let (certificate, key) = pki.issue_pem(name);
        scratch.write(name, certificate + &key);
    }
    scratch.write("ca", pki.authority_pem());
    scratch.write("stranger", Pki::default().authority_pem());
    scratch
}

#[test]
fn a_hop_checks_the_authority_and_only_on_request_the_name() {
    let scratch = files();
    for (server, client, expected) in [
        ("keystore = @other", "truststore = @ca", "TLS13"),
        ("keystore = @other", "truststore = @stranger", "error: invalid peer certificate"),
        ("keystore = @other", "truststore = @ca; verify-hostname = true", "not valid for name"),
        ("keystore = @collector", "truststore = @ca; verify-hostname = true", "TLS13"),
        ("keystore = @collector", "ssl = true", "UnknownIssuer"),
        ("keystore = @other", "trust-all-certs = true", "TLS13"),
        ("keystore = @other", "tls.caFile = @ca", "not valid for name"),
    ] {
        let found = meet(&scratch, server, client, &[]);
        assert!(found.contains(expected), "{server} and {client}: {found}");
    }
}

#[tokio::test]
async fn a_server_for_netty_3_prefers_tls_12_and_otherwise_sends_a_ticket() {
    let (scratch, environment) = (files(), Environment::default());
    let store = scratch.path("collector").display().to_string();
    for (serves_netty_3, offered, expected) in [
        (false, "TLSv1.2 TLSv1.3", "TLSv1_3 0"),
        (true, "TLSv1.2 TLSv1.3", "TLSv1_2 0"),
        (true, "TLSv1.3", "TLSv1_3 1"),
    ] {
        let conf = format!(
            "r1.ssl = true\nr1.keystore = {store}
            k1.ssl = true\nk1.truststore = {store}\nk1.include-protocols = {offered}"
        );
        let properties = Properties::parse(&[("test.conf", conf)], &environment).unwrap();
        let reader = Reader::new(&properties, &environment);
        let server = ServerSettings::configure(&reader.section("r1")).unwrap();
        let acceptor =
            if serves_netty_3 { server.serving_netty_3() } else { server }.load().unwrap();
        let connector = HopSettings::configure(&reader.section("k1")).unwrap().load().unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let far = listener.accept().await.unwrap().0;
        let opened = tokio::try_join!(connector.connect("collector", near), acceptor.accept(far));
        let (Stream::Right(mut near), mut far) = opened.unwrap() else { panic!("it is plain") };
        far.shutdown().await.unwrap();
        near.read_to_end(&mut Vec::new()).await.unwrap();
        let tokio_rustls::TlsStream::Client(near) = *near else { panic!("it is no client") };
        let session = near.get_ref().1;
        let version = session.protocol_version().unwrap();
        assert_eq!(format!("{version:?} {}", session.tls13_tickets_received()), expected);
    }
}

#[test]
fn a_components_keys_come_before_the_agents_variables() {
    let scratch = files();
    let variables = [
        ("FLUME_SSL_KEYSTORE_PATH", "@collector"),
        ("FLUME_SSL_TRUSTSTORE_PATH", "@ca"),
        ("FLUME_SSL_EXCLUDE_PROTOCOLS", "SSLv3,TLSv1.3"),
    ];
    let meet = |server, client| meet(&scratch, server, client, &variables);
    assert!(meet("ssl = true", "ssl = true").starts_with("TLS_ECDHE"));
    assert!(meet("exclude-protocols = SSLv3", "tls.trustAllCerts = false").starts_with("TLS13"));
    assert!(meet("ssl = true", "truststore = @stranger").starts_with("error"));
}

#[test]
fn both_ends_keep_to_their_protocols_and_suites() {
    let scratch = files();
    let meet = |server: &str, client: &str| {
        meet(
            &scratch,
            &format!("keystore = @other; {server}"),
            &format!("truststore = @ca; {client}"),
            &[],
        )
    };
    let both =
        "include-cipher-suites = TLS_AES_128_GCM_SHA256 TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384";
    assert_eq!(meet(both, "ssl = true"), "TLS13_AES_128_GCM_SHA256");
    assert_eq!(
        meet(both, "exclude-cipher-suites = TLS_AES_128_GCM_SHA256; include-protocols = TLSv1.2"),
        "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
    );
    assert!(
        meet("include-protocols = TLSv1.2", "exclude-protocols = TLSv1.2").starts_with("error")
    );
}

#[test]
fn a_hop_takes_the_certificates_that_java_takes() {
    if !has_programs(&["openssl"]) {
        return;
    }
    let scratch = Scratch::default();
    let new = "openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let sign = "openssl x509 -req -in request -CA ca -CAkey ca.key -CAcreateserial";
    scratch.run_script(&format!(
        "{new} -x509 -subj /CN=ca -keyout ca.key -out ca
        {new} -x509 -subj /CN=ca -keyout twin.key -out twin
        {new} -subj /CN=a -keyout own.key -out request
        {sign} -out own
        {sign} -out expired -days 0
        sleep 1"
    ));
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        for (certificate, key, trusted, expected) in [
            ("ca", "ca.key", "ca", "_GCM_"),
            ("twin", "twin.key", "ca", "error"),
            ("own", "own.key", "ca", "_GCM_"),
            ("own", "own.key", "twin", "error"),
            ("expired", "own.key", "ca", "xpired"),
        ] {
            let server = format!(
                "keystore = @{certificate}; keystore-key = @{key}; include-protocols = {protocol}"
            );
            let found = meet(&scratch, &server, &format!("truststore = @{trusted}"), &[]);
            assert!(found.contains(expected), "{certificate} under {trusted}: {found}");
        }
    }
}
