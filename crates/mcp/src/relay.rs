//! Resources, prompts and completions, which pass through to the server that has them.

use rmcp::model::{
    CompleteRequestParams, CompleteResult, GetPromptRequestParams, GetPromptResponse, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, Reference,
};
use rmcp::{ErrorData, ServiceError};

use crate::Servers;
use crate::upstream::Upstream;

/// Past this, a resource's server is found by asking each in turn.
const MOST_OWNERS: usize = 100_000;

type Relayed<T> = Result<T, ErrorData>;

fn relayed<T>(answer: Result<T, ServiceError>) -> Relayed<T> {
    answer.map_err(|error| match error {
        ServiceError::McpError(error) => error,
        other => ErrorData::internal_error(other.to_string(), None),
    })
}

fn has_resources(server: &Upstream) -> bool {
    server.capabilities.resources.is_some()
}

/// One page of a list that runs through the servers in order. Its cursor is a server's number and that server's cursor.
struct Page<'s> {
    number: usize,
    server: &'s Upstream,
    request: Option<PaginatedRequestParams>,
    next_server: Option<usize>,
}

impl Page<'_> {
    fn next_cursor(&self, own: Option<String>) -> Option<String> {
        own.map(|own| format!("{}:{own}", self.number)).or(self.next_server.map(|next| next.to_string()))
    }
}

impl Servers {
    fn page(
        &self,
        request: Option<PaginatedRequestParams>,
        offers: fn(&Upstream) -> bool,
    ) -> Relayed<Option<Page<'_>>> {
        let cursor = request.and_then(|request| request.cursor).unwrap_or_else(|| "0".into());
        let (from, own) = cursor.split_once(':').map_or((cursor.as_str(), None), |(from, own)| (from, Some(own)));
        let from = from.parse().map_err(|_| ErrorData::invalid_params("this cursor was not given out here", None))?;
        let mut rest = self.all.iter().enumerate().skip(from).filter(|(_, server)| offers(server));
        let request = own.map(|own| PaginatedRequestParams::default().with_cursor(Some(own.to_owned())));
        Ok(rest.next().map(|(number, server)| Page {
            number,
            server,
            request,
            next_server: rest.next().map(|next| next.0),
        }))
    }

    pub(crate) async fn list_prompts(&self, request: Option<PaginatedRequestParams>) -> Relayed<ListPromptsResult> {
        let Some(page) = self.page(request, |server| server.capabilities.prompts.is_some())? else {
            return Ok(Default::default());
        };
        let mut listed = relayed(page.server.peer().await?.list_prompts(page.request.clone()).await)?;
        listed.prompts.iter_mut().for_each(|prompt| prompt.name = self.qualify(page.server, &prompt.name));
        Ok(ListPromptsResult { next_cursor: page.next_cursor(listed.next_cursor), ..listed })
    }

    pub(crate) async fn list_resources(&self, request: Option<PaginatedRequestParams>) -> Relayed<ListResourcesResult> {
        let Some(page) = self.page(request, has_resources)? else { return Ok(Default::default()) };
        let listed = relayed(page.server.peer().await?.list_resources(page.request.clone()).await)?;
        self.note_owner(page.number, listed.resources.iter().map(|resource| resource.uri.as_str()));
        Ok(ListResourcesResult { next_cursor: page.next_cursor(listed.next_cursor), ..listed })
    }

    pub(crate) async fn list_templates(
        &self,
        request: Option<PaginatedRequestParams>,
    ) -> Relayed<ListResourceTemplatesResult> {
        let Some(page) = self.page(request, has_resources)? else { return Ok(Default::default()) };
        let listed = relayed(page.server.peer().await?.list_resource_templates(page.request.clone()).await)?;
        self.note_owner(
            page.number,
            listed.resource_templates.iter().filter_map(|template| template.uri_template.split('{').next()),
        );
        Ok(ListResourceTemplatesResult { next_cursor: page.next_cursor(listed.next_cursor), ..listed })
    }

    fn note_owner<'u>(&self, server: usize, uris: impl Iterator<Item = &'u str>) {
        let mut owners = self.owners.lock();
        for uri in uris.take(MOST_OWNERS.saturating_sub(owners.len())) {
            owners.entry(uri.to_owned()).or_insert(server);
        }
    }

    /// The server that listed the longest start of `uri`, or else all that have resources.
    pub(crate) fn holders(&self, uri: &str) -> Vec<&Upstream> {
        let owners = self.owners.lock();
        let listed =
            owners.iter().rfind(|(start, _)| uri.starts_with(start.as_str())).map(|(_, server)| &self.all[*server]);
        listed.map_or_else(|| self.all.iter().filter(|server| has_resources(server)).collect(), |owner| vec![owner])
    }

    pub(crate) async fn read_resource(&self, request: ReadResourceRequestParams) -> Relayed<ReadResourceResponse> {
        let mut answer = Err(ErrorData::resource_not_found("no server has resources", None));
        for server in self.holders(&request.uri) {
            answer = relayed(server.peer().await?.read_resource_once(request.clone()).await);
            if answer.is_ok() {
                break;
            }
        }
        answer
    }

    pub(crate) async fn get_prompt(&self, mut request: GetPromptRequestParams) -> Relayed<GetPromptResponse> {
        let server = self.unqualify(&mut request.name)?;
        relayed(server.peer().await?.get_prompt_once(request).await)
    }

    pub(crate) async fn complete(&self, mut request: CompleteRequestParams) -> Relayed<CompleteResult> {
        let server = match &mut request.r#ref {
            Reference::Prompt(prompt) => Some(self.unqualify(&mut prompt.name)?),
            other => other.as_resource_uri().and_then(|uri| self.holders(uri).first().copied()),
        };
        match server.filter(|server| server.capabilities.completions.is_some()) {
            Some(server) => relayed(server.peer().await?.complete(request).await),
            None => Ok(CompleteResult::default()),
        }
    }

    fn unqualify(&self, prompt: &mut String) -> Relayed<&Upstream> {
        let (server, name) =
            self.locate(prompt).ok_or_else(|| ErrorData::invalid_params("no server has this prompt", None))?;
        *prompt = name.to_owned();
        Ok(server)
    }
}
