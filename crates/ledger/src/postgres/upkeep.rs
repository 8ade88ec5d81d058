//! Work on the database as a whole. Copying blocks, so it runs on a thread of its own.

use deadpool_postgres::Object;
use futures_util::StreamExt;
use tokio::runtime::Handle;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::database::{Database, Sql};
use super::read::{number, text};
use crate::Usage;
use crate::error::{LedgerError, Result};
use crate::store::{Column, Consumer, Table, TableRow, Value, not_empty};

const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 8 << 20;

pub(super) async fn usage(database: Database) -> Result<Usage> {
    let sql = "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
               WHERE relnamespace = 'seamgate'::regnamespace AND relkind = 'r'";
    let bytes = database.one(sql, &[], |row| number(row, 0)).await?.unwrap_or(0);
    Ok(Usage { bytes, reusable_bytes: 0, disk_free_bytes: None })
}

/// Runs `work` on a thread that may block, with a connection and a way to wait for it.
async fn blocking<T: Send + 'static>(
    database: Database,
    work: impl FnOnce(&Database, &Object, &Handle) -> Result<T> + Send + 'static,
) -> Result<T> {
    let run = move || {
        let executor = Handle::current();
        let loan = executor.block_on(database.lend())?;
        let value = work(&database, &loan, &executor)?;
        loan.give_back();
        Ok(value)
    };
    tokio::task::spawn_blocking(run).await.unwrap_or(Err(LedgerError::Closed))
}

pub(super) async fn compact(database: Database) -> Result<()> {
    let loan = database.lend().await?;
    loan.batch_execute("VACUUM FULL streams, commits, bodies, stream_rows")
        .await
        .map_err(|cause| database.error(&cause))
}

pub(super) async fn dump(database: Database, consume: Consumer) -> Result<u64> {
    blocking(database, |database, client, executor| {
        let failed = |cause| database.error(&cause);
        let run = |sql| executor.block_on(client.batch_execute(sql)).map_err(failed);
        run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?;
        let rows_of = |table: &'static Table| -> Box<dyn Iterator<Item = Sql<TableRow>>> {
            let sql = match table.name {
                "tallies" => {
                    "SELECT span, at, name, label, sum(amount)::bigint FROM tallies GROUP BY 1, 2, 3, 4".into()
                }
                name => format!("SELECT * FROM {name}"),
            };
            let mut rows = match executor.block_on(client.query_raw(&sql, [0; 0])) {
                Ok(rows) => Box::pin(rows),
                Err(cause) => return Box::new([Err(cause)].into_iter()),
            };
            let executor = executor.clone();
            Box::new(
                std::iter::from_fn(move || executor.block_on(rows.next())).map(move |row| to_table_row(table, &row?)),
            )
        };
        let count = consume(&mut Table::ALL.iter().flat_map(rows_of).map(|row| row.map_err(failed)))?;
        run("COMMIT").map(|()| count)
    })
    .await
}

fn to_table_row(table: &'static Table, row: &Row) -> Sql<TableRow> {
    let values = table.columns.iter().enumerate().map(|(index, column)| match column {
        Column::Integer => row.try_get(index).map(Value::Integer),
        Column::Text => text(row, index).map(Value::Text),
        Column::Bytes => row.try_get(index).map(Value::Bytes),
    });
    Ok((table, values.collect::<Sql<_>>()?))
}

pub(super) async fn restore(
    database: Database,
    rows: Box<dyn Iterator<Item = Result<TableRow>> + Send>,
) -> Result<u64> {
    blocking(database, |database, client, executor| {
        let failed = |cause| database.error(&cause);
        let run = |sql| executor.block_on(client.batch_execute(sql)).map_err(failed);
        run("BEGIN; SELECT pause_appends(); DELETE FROM secrets")?;
        if executor.block_on(client.query_opt("SELECT FROM streams LIMIT 1", &[])).map_err(failed)?.is_some() {
            return Err(not_empty());
        }
        let (mut batch, mut bytes, mut count) = (Vec::<TableRow>::new(), 0, 0);
        for row in rows {
            let row = row?;
            if batch.len() >= BATCH_ROWS
                || bytes >= BATCH_BYTES
                || batch.first().is_some_and(|first| first.0.name != row.0.name)
            {
                executor.block_on(insert(client, &std::mem::take(&mut batch))).map_err(failed)?;
                bytes = 0;
            }
            bytes += row.1.iter().filter_map(Value::as_bytes).map(<[u8]>::len).sum::<usize>();
            count += 1;
            batch.push(row);
        }
        executor.block_on(insert(client, &batch)).map_err(failed)?;
        run("SELECT setval('positions', max(position)) FROM commits; COMMIT").map(|()| count)
    })
    .await
}

/// The rows are all of one table.
async fn insert(client: &Object, rows: &[TableRow]) -> Sql<()> {
    let Some((table, _)) = rows.first() else { return Ok(()) };
    let (mut arrays, mut places) = (Vec::<Box<dyn ToSql + Sync>>::new(), Vec::new());
    for (index, column) in table.columns.iter().enumerate() {
        let values = rows.iter().map(|(_, values)| &values[index]);
        if *column == Column::Integer {
            arrays.push(Box::new(Vec::from_iter(values.map(Value::as_integer))));
            places.push(format!("${}::bigint[]", index + 1));
        } else {
            arrays.push(Box::new(Vec::from_iter(values.map(Value::as_bytes))));
            places.push(format!("${}::bytea[]", index + 1));
        }
    }
    let sql = format!("INSERT INTO {} SELECT * FROM unnest({})", table.name, places.join(", "));
    client.execute(&sql, &Vec::from_iter(arrays.iter().map(Box::as_ref))).await.map(drop)
}
