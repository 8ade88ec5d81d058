//! Sentences to vectors.

use crate::download;
use anyhow::{Context, Error, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use std::fs;
use std::path::Path;
use tokenizers::{Encoding, PaddingParams, Tokenizer, TruncationParams};

pub const MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
const MOST_TOKENS: usize = 48;

pub struct Encoder {
    model: BertModel,
    tokenizer: Tokenizer,
}

impl Encoder {
    /// Loads from a folder or, given none, from Hugging Face.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let read = |name: &str| {
            let path = match folder {
                Some(folder) => folder.join(name),
                None => download::cached(name).with_context(|| format!("cannot download {name} of {MODEL}"))?,
            };
            fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        let config =
            serde_json::from_slice(&read("config.json")?).context("config.json does not describe a BERT model")?;
        let mut tokenizer =
            Tokenizer::from_bytes(read("tokenizer.json")?).map_err(Error::from_boxed).context("tokenizer.json")?;
        let truncation = TruncationParams { max_length: MOST_TOKENS, ..TruncationParams::default() };
        tokenizer
            .with_padding(Some(PaddingParams::default()))
            .with_truncation(Some(truncation))
            .map_err(Error::from_boxed)?;
        let weights = VarBuilder::from_buffered_safetensors(read("model.safetensors")?, DType::F32, &Device::Cpu);
        let model = weights.and_then(|weights| BertModel::load(weights, &config)).context("model.safetensors")?;
        Ok(Self { model, tokenizer })
    }

    /// A vector of length 1 for each sentence: the mean of its tokens.
    pub fn embed(&self, sentences: &[&str]) -> Result<Vec<Vec<f32>>> {
        if sentences.is_empty() {
            return Ok(Vec::new());
        }
        let encodings = self.tokenizer.encode_batch(sentences.to_vec(), true).map_err(Error::from_boxed)?;
        let rows = |row: fn(&Encoding) -> &[u32]| {
            Tensor::new(encodings.iter().map(|encoding| row(encoding).to_vec()).collect::<Vec<_>>(), &Device::Cpu)
        };
        let (ids, mask) = (rows(Encoding::get_ids)?, rows(Encoding::get_attention_mask)?);
        let tokens = self.model.forward(&ids, &ids.zeros_like()?, Some(&mask))?;
        let sums = tokens.broadcast_mul(&mask.to_dtype(DType::F32)?.unsqueeze(2)?)?.sum(1)?;
        Ok(sums.broadcast_div(&sums.sqr()?.sum_keepdim(1)?.sqrt()?)?.to_vec2()?)
    }
}
