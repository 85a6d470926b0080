//! One file for one job. Everything since the last checkpoint is one open transaction, so positions and state
//! commit together or not at all.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use redb::{Database, DatabaseError, ReadableTable, TableDefinition, WriteTransaction};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use udtf_common::{Error, Result};

use crate::JobIdentity;

/// Covers the tables here and in the materializer, the sources' positions and the sinks' rows.
const FORMAT: &str = "1";
const FACTS: TableDefinition<&str, &str> = TableDefinition::new("facts");
const CACHE_BYTES: usize = 64 << 20;
const START_OVER: &str = "--fresh discards it; rows that the earlier job wrote then stay in the sink";

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    path: PathBuf,
    // Fields drop in this order.
    transaction: Mutex<Option<WriteTransaction>>,
    database: Database,
    _temporary: Option<TempDir>,
}

impl Store {
    pub async fn open(path: PathBuf, job: JobIdentity, fresh: bool) -> Result<Self> {
        let store = blocking(move || {
            std::fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(|cause| unusable(&path, cause))?;
            // Opening first keeps --fresh from removing the file of a running job.
            if fresh && !matches!(open_database(&path), Err(DatabaseError::DatabaseAlreadyOpen)) {
                std::fs::remove_file(&path).map_err(|cause| unusable(&path, cause))?;
            }
            Self::at(path, None)
        });
        let store = store.await?;
        store.check_identity(job).await?;
        Ok(store)
    }

    fn at(path: PathBuf, temporary: Option<TempDir>) -> Result<Self> {
        let database = open_database(&path).map_err(|cause| match cause {
            DatabaseError::DatabaseAlreadyOpen => {
                Error::checkpoint(format_args!("another process is using the checkpoint {}", path.display()))
                    .help("stop it, or give this job another --state-dir")
            }
            cause => unusable(&path, cause),
        })?;
        Ok(Self(Arc::new(Shared { path, transaction: Mutex::default(), database, _temporary: temporary })))
    }

    async fn check_identity(&self, job: JobIdentity) -> Result<()> {
        let path = self.0.path.display();
        if let Some(format) = self.replace("format", FORMAT).await?.filter(|format| format != FORMAT) {
            return Err(Error::checkpoint(format_args!(
                "the checkpoint {path} has format {format}, from a later release"
            ))
            .help(format_args!("run that release; or {START_OVER}")));
        }
        let is_upgrade = self.differs("release", env!("CARGO_PKG_VERSION")).await?;
        let tables_differ = self.differs("tables", &hex::encode(Sha256::digest(job.tables))).await?;
        let plans_differ = self.differs("plans", &hex::encode(Sha256::digest(job.plans))).await?;
        if tables_differ || plans_differ && !is_upgrade {
            return Err(Error::checkpoint(format_args!(
                "the checkpoint {path} is of a different job, or this one has changed"
            ))
            .help(START_OVER));
        }
        if plans_differ {
            tracing::warn!("{path} is from another release, so its queries are taken to be unchanged");
        }
        Ok(())
    }

    /// Where source number `index` was at the last checkpoint.
    pub async fn position(&self, index: usize) -> Result<Option<SourcePosition>> {
        Ok(self.fact(format!("source {index}")).await?.map(SourcePosition))
    }

    /// Whether the last checkpoint was the last thing that its run did.
    pub async fn was_final(&self) -> Result<bool> {
        Ok(self.fact("final".to_owned()).await?.is_some_and(|fact| fact == "true"))
    }

    /// Takes a checkpoint. Every sink must hold all that came before `positions`.
    pub async fn commit(&self, positions: &[SourcePosition], is_final: bool) -> Result<()> {
        self.replace("final", &is_final.to_string()).await?;
        for (index, position) in positions.iter().enumerate() {
            self.replace(&format!("source {index}"), &position.0).await?;
        }
        let this = Arc::clone(&self.0);
        blocking(move || {
            let transaction = this.transaction.lock().unwrap_or_else(PoisonError::into_inner).take();
            transaction.map_or(Ok(()), WriteTransaction::commit).map_err(|cause| unusable(&this.path, cause))
        })
        .await
    }

    /// The part of the store for sink number `index`.
    pub fn sink(&self, index: usize) -> SinkState {
        SinkState { store: self.clone(), name: format!("sink {index}") }
    }

    /// Works on the open transaction, off the async threads.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&WriteTransaction) -> Result<T, redb::Error> + Send + 'static,
    ) -> Result<T> {
        let this = Arc::clone(&self.0);
        blocking(move || {
            let mut open = this.transaction.lock().unwrap_or_else(PoisonError::into_inner);
            let transaction = open.take().map_or_else(|| this.database.begin_write(), Ok);
            let worked = transaction.map_err(redb::Error::from).and_then(|transaction| work(open.insert(transaction)));
            worked.map_err(|cause| unusable(&this.path, cause))
        })
        .await
    }

    async fn fact(&self, name: String) -> Result<Option<String>> {
        self.run(move |transaction| Ok(transaction.open_table(FACTS)?.get(&*name)?.map(|fact| fact.value().to_owned())))
            .await
    }

    async fn replace(&self, name: &str, value: &str) -> Result<Option<String>> {
        let (name, value) = (name.to_owned(), value.to_owned());
        self.run(move |transaction| {
            Ok(transaction.open_table(FACTS)?.insert(&*name, &*value)?.map(|old| old.value().to_owned()))
        })
        .await
    }

    /// Records a fact, and tells whether the last checkpoint had it otherwise.
    async fn differs(&self, name: &str, value: &str) -> Result<bool> {
        Ok(self.replace(name, value).await?.is_some_and(|old| old != value))
    }
}

/// A sink's part of a store.
#[derive(Clone)]
pub struct SinkState {
    pub(crate) store: Store,
    pub(crate) name: String,
}

impl SinkState {
    /// State that ends with the job.
    pub async fn temporary() -> Result<Self> {
        let store = blocking(|| {
            let folder = tempfile::tempdir().map_err(|cause| unusable(&std::env::temp_dir(), cause))?;
            Store::at(folder.path().join("udtf-state.redb"), Some(folder))
        });
        Ok(store.await?.sink(0))
    }

    /// The layout that the last checkpoint recorded with [`Self::require_layout`].
    pub async fn read_layout(&self) -> Result<Option<String>> {
        self.store.fact(self.name.clone()).await
    }

    /// Fails if the last checkpoint's state was kept in another way than `layout` describes.
    pub async fn require_layout(&self, layout: &str) -> Result<()> {
        if self.store.differs(&self.name, layout).await? {
            return Err(
                Error::checkpoint(format_args!("its key has changed since the checkpoint {self:?}")).help(START_OVER)
            );
        }
        Ok(())
    }
}

impl fmt::Debug for SinkState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.store.0.path.display().fmt(f)
    }
}

fn open_database(path: &Path) -> Result<Database, DatabaseError> {
    Database::builder().set_cache_size(CACHE_BYTES).create(path)
}

fn unusable(path: &Path, cause: impl fmt::Display) -> Error {
    Error::checkpoint(format_args!("cannot use {} for the job's state: {cause}", path.display()))
        .help("--state-dir chooses another folder, and --fresh discards a damaged checkpoint")
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let damaged = |cause| Error::checkpoint(format_args!("the job's state is damaged: {cause}")).help(START_OVER);
    tokio::task::spawn_blocking(work).await.map_err(damaged)?
}

/// Where a source is, in its own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePosition(pub String);

#[cfg(test)]
mod tests {
    use super::*;

    async fn open(folder: &TempDir, plans: &str, fresh: bool) -> Result<Store> {
        let job = JobIdentity { tables: "t".into(), plans: plans.into() };
        Store::open(folder.path().join("job.redb"), job, fresh).await
    }

    async fn checkpoint_with(folder: &TempDir, fact: &str, value: &str) {
        let store = open(folder, "plan", true).await.unwrap();
        store.replace(fact, value).await.unwrap();
        store.commit(&[SourcePosition("here".into())], true).await.unwrap();
    }

    #[tokio::test]
    async fn a_later_format_is_refused_and_left_as_it_is() {
        let folder = TempDir::new().unwrap();
        checkpoint_with(&folder, "format", "2").await;
        for _ in 0..2 {
            assert!(open(&folder, "plan", false).await.err().unwrap().message().contains("format 2"));
        }
    }

    #[tokio::test]
    async fn another_release_may_word_its_plans_differently() {
        let folder = TempDir::new().unwrap();
        checkpoint_with(&folder, "release", "0.0.0").await;
        let position = open(&folder, "reworded", false).await.unwrap().position(0).await.unwrap();
        assert_eq!(position, Some(SourcePosition("here".into())));
    }
}
