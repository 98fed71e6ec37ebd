//! Readers and writers of result files and test reports. Nothing here is async or touches the
//! store.

pub mod bundle;
pub mod export;
pub mod import;
pub mod test_reports;
