//! Copies of a whole ledger: backups, and exports as JSON Lines that any store can import.

use std::io::{BufRead, BufWriter, Write};
use std::path::Path;

use hex::FromHex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{LedgerError, Result};
use crate::store::{FORMAT, Table, TableRow, Value};
use crate::{Ledger, files};

/// How much room the ledger takes and has left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Usage {
    pub bytes: u64,
    /// The part of `bytes` that removals freed, and that new events will use first.
    pub reusable_bytes: u64,
    /// `None` where the store has no disk to look at.
    pub disk_free_bytes: Option<u64>,
}

impl Usage {
    /// Whether the room left is under a gibibyte, or under a tenth of the ledger's size.
    pub fn is_low(&self) -> bool {
        self.disk_free_bytes.is_some_and(|free| free + self.reusable_bytes < (self.bytes / 10).max(1 << 30))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    SeamgateExport { format: i64 },
    Row(String, Vec<Cell>),
    End { rows: u64, sha256: String },
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cell {
    Integer(i64),
    Text(String),
    Utf8 { utf8: String },
    Hex { hex: String },
}

impl Ledger {
    pub async fn usage(&self) -> Result<Usage> {
        self.store.usage().await
    }

    /// Writes a snapshot that opens as a ledger. Commits go on meanwhile. The file must not exist.
    pub async fn backup(&self, to: &Path) -> Result<()> {
        self.store.backup(to.into()).await
    }

    /// Writes a snapshot as JSON Lines, and counts its rows. Commits go on meanwhile.
    pub async fn export(&self, out: impl Write + Send + 'static) -> Result<u64> {
        self.store.dump(Box::new(|rows| write_export(out, rows))).await
    }

    /// Exports to a private file that appears only once it is whole. The file must not exist.
    pub async fn export_to(&self, path: &Path) -> Result<u64> {
        let path = path.to_owned();
        self.store.dump(Box::new(move |rows| files::create_whole(&path, |file, _| write_export(file, rows)))).await
    }

    /// Loads an export into this ledger, which must be empty: all of it or nothing. Counts its rows.
    pub async fn import(&self, input: impl BufRead + Send + 'static) -> Result<u64> {
        let mut reader = Reader { lines: files::lines(input), digest: None, rows: 0 };
        self.store.restore(Box::new(std::iter::from_fn(move || reader.next().transpose()))).await
    }
}

fn write_export(out: impl Write, rows: &mut dyn Iterator<Item = Result<TableRow>>) -> Result<u64> {
    let failed = |cause: std::io::Error| LedgerError::Io(format!("cannot write the export: {cause}"));
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let mut write = |entry: Entry| {
        let line = serde_json::to_string(&entry)?;
        writeln!(out, "{line}").map(|()| line)
    };
    write(Entry::SeamgateExport { format: FORMAT }).map_err(failed)?;
    let (mut digest, mut count) = (Sha256::new(), 0);
    for row in rows {
        let (table, values) = row?;
        digest.update(
            write(Entry::Row(table.name.into(), values.into_iter().map(Cell::from).collect())).map_err(failed)?,
        );
        count += 1;
    }
    write(Entry::End { rows: count, sha256: hex::encode(digest.finalize()) }).map_err(failed)?;
    out.flush().map_err(failed)?;
    Ok(count)
}

struct Reader<L> {
    lines: L,
    /// `None` until the header has been read.
    digest: Option<Sha256>,
    rows: u64,
}

impl<L: Iterator<Item = Result<(u64, String)>>> Reader<L> {
    fn next(&mut self) -> Result<Option<TableRow>> {
        let Some((number, line)) = self.lines.next().transpose()? else {
            return Err(LedgerError::Invalid("the export is cut short".into()));
        };
        let invalid = |why: &str| LedgerError::Invalid(format!("line {number} of the export {why}"));
        match (serde_json::from_str(&line), &mut self.digest) {
            (Ok(Entry::SeamgateExport { format: FORMAT }), None) => {
                self.digest = Some(Sha256::new());
                self.next()
            }
            (Ok(Entry::SeamgateExport { format: found }), None) if found > FORMAT => {
                Err(LedgerError::NewerFormat { location: "the export".into(), found, supported: FORMAT })
            }
            (_, None) => Err(LedgerError::Invalid("this is not a Seamgate export".into())),
            (Ok(Entry::Row(table, cells)), Some(digest)) => {
                digest.update(&line);
                self.rows += 1;
                to_row(&table, cells).map(Some).ok_or_else(|| invalid("fits no table"))
            }
            (Ok(Entry::End { rows, sha256 }), Some(digest)) => {
                if (rows, sha256) != (self.rows, hex::encode(digest.finalize_reset())) {
                    return Err(invalid("has a checksum that does not match the rows"));
                }
                self.lines.next().map_or(Ok(None), |_| Err(invalid("ends it, but more follows")))
            }
            (Ok(Entry::SeamgateExport { .. }), Some(_)) => Err(invalid("starts another export")),
            (Err(cause), Some(_)) => Err(invalid(&format!("cannot be read: {cause}"))),
        }
    }
}

fn to_row(table: &str, cells: Vec<Cell>) -> Option<TableRow> {
    let table = Table::ALL.iter().find(|known| known.name == table && known.columns.len() == cells.len())?;
    let values = cells.into_iter().map(|cell| match cell {
        Cell::Integer(number) => Some(Value::Integer(number)),
        Cell::Text(text) => Some(Value::Text(text)),
        Cell::Utf8 { utf8 } => Some(Value::Bytes(utf8.into())),
        Cell::Hex { hex } => Vec::from_hex(hex).ok().map(Value::Bytes),
    });
    Some((table, values.collect::<Option<_>>()?))
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        match value {
            Value::Integer(number) => Self::Integer(number),
            Value::Text(text) => Self::Text(text),
            Value::Bytes(bytes) => match String::from_utf8(bytes) {
                Ok(utf8) => Self::Utf8 { utf8 },
                Err(binary) => Self::Hex { hex: hex::encode(binary.as_bytes()) },
            },
        }
    }
}
