//! The console over plain HTTP.

use crate::support::Server;
use reqwest::Response;
use reqwest::redirect::Policy;

#[derive(Clone)]
pub(crate) struct Browser {
    client: reqwest::Client,
    url: String,
    pub(crate) cookie: String,
    pub(crate) origin: Option<String>,
    /// What the script adds to each form.
    pub(crate) proof: &'static str,
}

impl Browser {
    pub(crate) fn new(server: &Server) -> Self {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
        Self { client, url: server.url.clone(), cookie: String::new(), origin: Some(server.url.clone()), proof: "1234" }
    }

    pub(crate) async fn sign_in(server: &Server, token: &str) -> Self {
        let browser = Self::new(server);
        let response = browser.submit("/console/sign-in", &[("token", token)]).await;
        let cookie = response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
        Self { cookie, ..browser }
    }

    pub(crate) async fn get(&self, path: &str) -> Response {
        self.client.get(format!("{}{path}", self.url)).header("cookie", &self.cookie).send().await.unwrap()
    }

    /// A page that must load.
    pub(crate) async fn page(&self, path: &str) -> String {
        let response = self.get(path).await;
        assert_eq!(response.status(), 200, "{path}");
        response.text().await.unwrap()
    }

    pub(crate) async fn submit(&self, path: &str, form: &[(&str, &str)]) -> Response {
        let joint = if path.contains('?') { '&' } else { '?' };
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let request = self
            .client
            .post(format!("{}{path}{joint}proof={}", self.url, self.proof))
            .header("cookie", &self.cookie)
            .body(body);
        let request = self.origin.iter().fold(request, |request, origin| request.header("origin", origin));
        request.header("content-type", "application/x-www-form-urlencoded").send().await.unwrap()
    }
}
