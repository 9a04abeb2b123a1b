use super::{Bench, configure, configure_with};
use crate::path::{Location, Place};

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    for (keys, cause) in [
        ("rollCount = 1", "hdfs.path` is missing"),
        ("path = s3a://logs/x", "not to `s3a:`"),
        ("path = file://var/log", "three slashes"),
        ("path = hdfs://%{host}/x", "host cannot have an escape"),
        ("path = hdfs://name:port/x", "port is not a number"),
        ("path = %{folder}", "fixed folder"),
        ("path = /x/%[nothing]", "not a known escape"),
        ("path = /x/%Y/../y", "`..`"),
        ("path = hdfs://name/x/%H:%M", "colon"),
        ("path = /x; codeC = lzop", "no codec `lzop`"),
        ("path = /x; fileType = DataStream; codeC = gzip", "never compressed"),
        ("path = /x; fileType = CompressedStream", "needs a codec"),
        ("path = /x; fileType = Parquet", "not one of the choices"),
        ("path = /x; writeFormat = com.example.Mine$Builder", "com.example.Mine$Builder"),
        ("path = /x; round = true; roundUnit = hour; roundValue = 25", "from 1 to 24"),
        ("path = /x; kerberosPrincipal = flume", "kerberosKeytab` is missing"),
        ("path = file:///x; kerberosPrincipal = flume; kerberosKeytab = k", "cannot be honoured"),
    ] {
        let (_, diagnostics) = configure(keys);
        let errors: Vec<_> = diagnostics.iter().filter(|found| found.is_error()).collect();
        assert!(errors.len() == 1 && errors[0].to_string().contains(cause), "{keys}: {errors:#?}");
    }
}

#[test]
fn flumes_spellings_are_taken() {
    for keys in [
        "fileType = datastream; writeFormat = anything",
        "fileType = CompressedStream; codeC = org.apache.hadoop.io.compress.SnappyCodec",
        "codeC = GZIPCODEC; writeFormat = Text",
        "rollSize = -1; callTimeout = 0; roundValue = 99; batchSize = 5; minBlockReplicas = 1",
    ] {
        let (plan, diagnostics) = configure(&format!("path = hdfs://name/x; {keys}"));
        assert!(plan.is_some() && diagnostics.is_empty(), "{keys}: {diagnostics:#?}");
    }
}

#[test]
fn a_path_splits_at_the_folder_with_the_first_escape() {
    let cluster = |url: &str| Place::Cluster(url.to_owned());
    for (text, place, fixed, varying) in [
        ("HDFS://me@name:9000", cluster("hdfs://name:9000"), "/", ""),
        ("hdfs:/a//b/./c/../d-%Y/e", cluster("hdfs://"), "/a/b/", "d-%Y/e"),
        ("file:/a/b/", Place::Local, "/a/b/", ""),
        ("../a/%Y", Place::Default, "../a/", "%Y"),
        ("day=%d", Place::Default, "", "day=%d"),
    ] {
        assert_eq!(
            Location::parse(text),
            Ok(Location { place, fixed: fixed.into(), varying: varying.into() })
        );
    }
}

#[tokio::test]
async fn a_krb5_conf_that_only_java_would_read_stops_the_start() {
    let keys = "path = hdfs://127.0.0.1:1/x; kerberosPrincipal = flume; kerberosKeytab = /dev/null";
    let (plan, _) = configure_with(keys, &[("java.security.krb5.conf", "/opt/krb5.conf")]);
    let Err(error) = plan.unwrap().open(&Bench::new().context()) else { panic!("it was opened") };
    assert!(error.to_string().contains("KRB5_CONFIG"), "{error}");
}
