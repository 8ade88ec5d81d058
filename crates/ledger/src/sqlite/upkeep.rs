//! Work on the database as a whole.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row, params_from_iter};

use super::database::{Database, Sql, transact};
use crate::error::{LedgerError, Result};
use crate::store::{Consumer, IfMissing, Table, TableRow, Value, not_empty};
use crate::{Usage, files};

pub(super) fn usage(database: &Database) -> Result<Usage> {
    let sql = "SELECT page_count * page_size, freelist_count * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let (bytes, reusable_bytes) = database.read(|db| db.query_row(sql, [], |row| <(u64, u64)>::try_from(row)))?;
    let Some(path) = &database.path else { return Ok(Usage { bytes, reusable_bytes, disk_free_bytes: None }) };
    let mut log = path.clone().into_os_string();
    log.push("-wal");
    let log_bytes = std::fs::metadata(log).map_or(0, |log| log.len());
    let free = fs4::available_space(path).map_err(|cause| files::failed("measure the disk of", path, &cause))?;
    Ok(Usage { bytes: bytes + log_bytes, reusable_bytes, disk_free_bytes: Some(free) })
}

/// Deleting zeroes a record, but not the copies left behind when SQLite moved it between pages, nor those in the log.
pub(super) fn compact(database: &Database) -> Result<()> {
    database.write(|db| db.execute_batch("VACUUM"))?;
    // Truncating gives up at once while another connection is folding the log.
    database
        .patiently(|db| db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0).map(|busy: bool| !busy)))
}

pub(super) fn backup(database: &Database, to: &Path) -> Result<()> {
    files::create_whole(to, |_, draft| {
        let draft = ValueRef::Text(draft.as_os_str().as_encoded_bytes());
        let copied = database.read(|db| Ok(db.execute("VACUUM INTO ?", [draft])))?;
        copied.map(drop).map_err(|cause| LedgerError::Io(format!("cannot write {}: {cause}", to.display())))
    })
}

/// Makes a ledger file of another store's rows.
pub(crate) fn create_from(to: &Path, rows: impl Iterator<Item = Result<TableRow>>) -> Result<u64> {
    files::create_whole(to, |_, draft| {
        let database = Database::open(&draft.to_string_lossy(), IfMissing::Create)?;
        let count = restore(&database, rows)?;
        // Unlike closing, this reports a failure to fold the log into the file.
        database.write(|db| db.pragma_update(None, "journal_mode", "DELETE")).map(|()| count)
    })
}

pub(super) fn dump(database: &Database, consume: Consumer) -> Result<u64> {
    database.read(|db| {
        transact(db, "BEGIN", || {
            let select = |table: &Table| db.prepare(&format!("SELECT * FROM {}", table.name));
            let mut selects = Table::ALL.iter().map(select).collect::<Sql<Vec<_>>>()?;
            let tables = selects.iter_mut().zip(&Table::ALL);
            let tables = tables.map(|(select, table)| select.query_map([], move |row| to_table_row(table, row)));
            let rows = tables.collect::<Sql<Vec<_>>>()?.into_iter().flatten();
            Ok(consume(&mut rows.map(|row| row.map_err(|cause| database.error(cause)))))
        })
    })?
}

fn to_table_row(table: &'static Table, row: &Row) -> Sql<TableRow> {
    let values = (0..table.columns.len()).map(|column| match row.get_ref(column)? {
        ValueRef::Text(_) => row.get(column).map(Value::Text),
        ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes.into())),
        _ => row.get(column).map(Value::Integer),
    });
    Ok((table, values.collect::<Sql<_>>()?))
}

pub(super) fn restore(database: &Database, rows: impl Iterator<Item = Result<TableRow>>) -> Result<u64> {
    database.write(|db| {
        let transaction = rusqlite::Transaction::new_unchecked(db, rusqlite::TransactionBehavior::Immediate)?;
        if db.prepare("SELECT 1 FROM streams")?.exists([])? {
            return Ok(Err(not_empty()));
        }
        let mut count = 0;
        for row in rows {
            match row {
                Ok(row) => insert(db, &row)?,
                Err(error) => return Ok(Err(error)),
            }
            count += 1;
        }
        transaction.commit().map(|()| Ok(count))
    })?
}

fn insert(connection: &Connection, (table, values): &TableRow) -> Sql<()> {
    let sql = format!("INSERT OR REPLACE INTO {} VALUES (?{})", table.name, ", ?".repeat(table.columns.len() - 1));
    let values = values.iter().map(|value| match value {
        Value::Integer(number) => ValueRef::Integer(*number),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
    });
    connection.prepare_cached(&sql)?.execute(params_from_iter(values)).map(drop)
}
