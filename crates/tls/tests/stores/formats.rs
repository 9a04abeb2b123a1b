use millrace_config::Secret;
use millrace_test_support::{Scratch, has_programs};
use millrace_tls::Store;

const NEW_KEY: &str =
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout key.pem -out own.pem";

fn store(scratch: &Scratch, name: &str, password: Option<&str>) -> Store {
    Store::new(scratch.path(name), password.map(Secret::new))
}

fn refusal(store: &Store) -> String {
    store.identity(None).err().unwrap().to_string()
}

#[test]
fn every_format_gives_the_same_key_and_certificate() {
    if !has_programs(&["keytool", "openssl"]) {
        return;
    }
    let scratch = Scratch::default();
    let export = "openssl pkcs12 -export -in own.pem -inkey key.pem -passout pass:hunter2";
    let convert =
        "keytool -importkeystore -srckeystore new.p12 -srcstorepass hunter2 -deststorepass hunter2";
    let trust = "keytool -importcert -noprompt -file own.pem -storepass hunter2";
    scratch.run_script(&format!(
        "{NEW_KEY}
        {export} -out new.p12
        {export} -out old.p12 -legacy
        {convert} -destkeystore java.p12 -deststoretype PKCS12
        {convert} -destkeystore java.jks -deststoretype JKS
        {convert} -destkeystore java.jceks -deststoretype JCEKS
        {convert} -destkeystore other.jks -deststoretype JKS -srcalias 1 -destkeypass another
        {trust} -keystore trust.jks -storetype JKS
        {trust} -keystore trust.p12 -storetype PKCS12"
    ));
    let marked = format!("\u{feff}{}{}", scratch.read("own.pem"), scratch.read("key.pem"));
    scratch.write("windows.pem", marked.replace('\n', "\r\n"));
    let open = |name| store(&scratch, name, Some("hunter2"));
    let expected = open("own.pem").identity_with_key(&scratch.path("key.pem")).unwrap();

    for name in ["windows.pem", "new.p12", "old.p12", "java.p12", "java.jks"] {
        assert!(open(name).identity(None).unwrap().to_pem() == expected.to_pem(), "{name}");
    }
    for name in ["new.p12", "java.jks", "java.jceks", "trust.jks", "trust.p12"] {
        assert_eq!(open(name).anchors().unwrap(), expected.chain, "{name}");
    }
    assert_eq!(store(&scratch, "trust.jks", None).anchors().unwrap(), expected.chain);
    assert!(open("other.jks").identity(Some(&Secret::new("another"))).is_ok());

    assert!(refusal(&open("other.jks")).contains("another password"));
    assert!(refusal(&open("java.jceks")).contains("JCEKS"));
    assert!(refusal(&open("trust.jks")).contains("no private key"));
    for name in ["java.jks", "java.p12"] {
        let said = refusal(&store(&scratch, name, Some("hunter3")));
        assert!(said.contains("password is wrong") && !said.contains("hunter"), "{said}");
        let bytes = std::fs::read(scratch.path(name)).unwrap();
        for length in (0..bytes.len()).step_by(7) {
            scratch.write("cut", &bytes[..length]);
            assert!(open("cut").identity(None).is_err());
        }
    }
}

#[test]
fn a_key_that_is_too_weak_is_refused_with_the_kinds_that_work() {
    if !has_programs(&["openssl"]) {
        return;
    }
    let scratch = Scratch::default();
    scratch.run_script(&(NEW_KEY.replace("2048", "1024") + "; cat own.pem key.pem > both.pem"));
    assert!(refusal(&store(&scratch, "both.pem", None)).contains("not RSA of 2,048"));
}

#[test]
fn keytools_elliptic_curve_keys_can_be_used() {
    if !has_programs(&["keytool"]) {
        return;
    }
    let scratch = Scratch::default();
    for (name, kind) in
        [("a", "EC -groupname secp256r1"), ("b", "EC -groupname secp384r1"), ("c", "Ed25519")]
    {
        scratch.run_script(&format!(
            "keytool -genkeypair -keystore {name} -storepass hunter2 -dname CN=a -keyalg {kind}"
        ));
        let identity = store(&scratch, name, Some("hunter2")).identity(None).unwrap();
        scratch.write("exported", identity.to_pem());
        assert!(store(&scratch, "exported", None).identity(None).is_ok());
    }
}
