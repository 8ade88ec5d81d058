//! Tools' JSON Schemas, compiled once however many requests carry them.

use kernel::Schema;
use quick_cache::sync::Cache;
use std::sync::Arc;

const KEPT: usize = 1024;

pub struct Schemas(Cache<blake3::Hash, Arc<Schema>>);

impl Default for Schemas {
    fn default() -> Self {
        Self(Cache::new(KEPT))
    }
}

impl Schemas {
    pub fn get(&self, text: &str) -> Arc<Schema> {
        let compile = || Ok::<_, std::convert::Infallible>(Arc::new(Schema::compile(text)));
        let Ok(schema) = self.0.get_or_insert_with(&blake3::hash(text.as_bytes()), compile);
        schema
    }
}
