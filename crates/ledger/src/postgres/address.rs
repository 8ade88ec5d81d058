//! Reading a `postgres://` URL, and deciding how far to trust the network.

use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::database::causes;
use crate::error::{LedgerError, Result};

const KEEPALIVE: Duration = Duration::from_secs(15);

pub(crate) fn is_url(location: &str) -> bool {
    location.starts_with("postgres://") || location.starts_with("postgresql://")
}

pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// For messages, so without the password.
    pub location: String,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut authority, mut others) = (None, None, Vec::new());
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", "system")) => authority = None,
                Some(("sslrootcert", path)) => authority = Some(percent_decode_str(path).decode_utf8_lossy()),
                _ => others.push(option),
            }
        }
        let mut config: Config =
            format!("{base}?{}", others.join("&")).parse().map_err(|cause| invalid(causes(&cause)))?;
        let encrypted = match mode {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None => authority.is_some() || !is_local(&config),
            Some(_) => return Err(invalid("sslmode must be disable, require, verify-ca or verify-full".into())),
        };
        config.ssl_mode(if encrypted { SslMode::Require } else { SslMode::Disable }).keepalives_idle(KEEPALIVE);
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("seamgate");
        }
        let roots = if encrypted { roots(authority.as_deref())? } else { RootCertStore::empty() };
        let tls = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions().map_err(|cause| invalid(cause.to_string()))?;
        let tls = MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth());
        Ok(Self { location: location(&config), config, tls })
    }
}

fn invalid(why: String) -> LedgerError {
    LedgerError::Invalid(format!("the ledger's URL cannot be used: {why}"))
}

fn is_local(config: &Config) -> bool {
    let local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn roots(authority: Option<&str>) -> Result<RootCertStore> {
    let certificates = match authority {
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .map_err(|cause| invalid(format!("cannot read {path}: {cause}")))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(certificates) {
        (0, _) => Err(invalid(format!("{} holds no certificate to trust", authority.unwrap_or("this system")))),
        _ => Ok(roots),
    }
}

fn location(config: &Config) -> String {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name.clone(),
        #[cfg(unix)]
        Some(Host::Unix(directory)) => directory.display().to_string(),
        None => String::new(),
    };
    let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
    format!("postgres://{host}:{}/{database}", config.get_ports().first().unwrap_or(&5432))
}
