//! Sentences to vectors.

use anyhow::{Context, Error, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use std::fs;
use std::path::Path;
use tokenizers::{EncodeOptions, Encoding, PaddingParams, Tokenizer, TruncationParams};

pub const MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
pub(crate) const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const MOST_TOKENS: usize = 48;

pub struct Encoder {
    model: BertModel,
    tokenizer: Tokenizer,
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self> {
        let [config, tokenizer, weights] = FILES.map(|name| {
            let path = folder.join(name);
            fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
        });
        let config = serde_json::from_slice(&config?).context("config.json does not describe a BERT model")?;
        let tokenizer = tokenizers::from_bytes(tokenizer?).map_err(Error::from_boxed).context("tokenizer.json")?;
        let weights = VarBuilder::from_buffered_safetensors(weights?, DType::F32, &Device::Cpu);
        let model = weights.and_then(|weights| BertModel::load(weights, &config)).context("model.safetensors")?;
        Ok(Self { model, tokenizer })
    }

    /// A vector of length 1 for each sentence: the mean of its tokens.
    pub fn embed(&self, sentences: &[&str]) -> Result<Vec<Vec<f32>>> {
        if sentences.is_empty() {
            return Ok(Vec::new());
        }
        let options = EncodeOptions::default()
            .with_padding(PaddingParams::default())
            .with_truncation(TruncationParams::new(MOST_TOKENS));
        let encodings = self.tokenizer.encode(sentences, &options).wait().map_err(Error::from_boxed)?;
        let ids = Tensor::new(encodings.iter().map(|row| row.ids().to_vec()).collect::<Vec<_>>(), &Device::Cpu)?;
        let mask = Tensor::new(encodings.iter().map(mask).collect::<Vec<_>>(), &Device::Cpu)?;
        let tokens = self.model.forward(&ids, &ids.zeros_like()?, Some(&mask))?;
        let sums = tokens.broadcast_mul(&mask.to_dtype(DType::F32)?.unsqueeze(2)?)?.sum(1)?;
        Ok(sums.broadcast_div(&sums.sqr()?.sum_keepdim(1)?.sqrt()?)?.to_vec2()?)
    }
}

/// An encoding without padding has no mask of its own.
fn mask(encoding: &Encoding) -> Vec<u8> {
    encoding.attention_mask().map_or_else(|| vec![1; encoding.len()], <[u8]>::to_vec)
}
