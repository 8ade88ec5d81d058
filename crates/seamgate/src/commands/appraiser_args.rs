//! The options that choose an appraiser.

use super::endpoint::{ApiName, client};
use anyhow::{Result, ensure};
use runtime::Appraiser;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, clap::Args)]
pub(super) struct AppraiserArgs {
    /// What reads the user's tone: built-in, sentence (from Hugging Face), a folder that holds that model, or the URL of
    /// a model's provider. Its key, if it needs one, is read from SEAMGATE_APPRAISER_KEY
    #[arg(long, value_name = "WHICH", default_value = "built-in")]
    appraiser: String,
    /// The appraising model's name at that provider
    #[arg(long, value_name = "NAME", default_value = "default")]
    appraiser_model: String,
    /// The API that it speaks
    #[arg(long, value_name = "API", default_value = "chat")]
    appraiser_api: ApiName,
}

impl AppraiserArgs {
    pub(super) async fn load(&self) -> Result<Appraiser> {
        Ok(match self.appraiser.as_str() {
            "built-in" => Appraiser::BuiltIn,
            "sentence" => Appraiser::sentence(None).await?,
            url if url.contains("://") => Appraiser::Endpoint(Arc::new(client(
                url,
                &self.appraiser_model,
                self.appraiser_api,
                "SEAMGATE_APPRAISER_KEY",
            )?)),
            folder => {
                ensure!(
                    Path::new(folder).is_dir(),
                    "the appraiser `{folder}` is not built-in, sentence, a URL or a folder"
                );
                Appraiser::sentence(Some(Path::new(folder))).await?
            }
        })
    }
}
