//! Responses that a browser saves as files.

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use turnproof_formats::export::{ExportFormat, TableRow, write_table};
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Download {
    format: Option<ExportFormat>,
}

impl Download {
    pub fn format(&self) -> ExportFormat {
        self.format.unwrap_or_default()
    }

    /// Returns `content` as an attachment. `name` goes into a header, so it must not be user input.
    pub fn file(&self, name: &str, content: Body) -> Response {
        let kind = match self.format() {
            ExportFormat::Jsonl => "application/jsonl",
            ExportFormat::Csv => "text/csv; charset=utf-8",
        };
        let name = format!("attachment; filename=\"turnproof-{name}.{}\"", self.format());
        ([(CONTENT_TYPE, kind)], [(CONTENT_DISPOSITION, name)], content).into_response()
    }

    pub fn table(&self, name: &str, rows: &[TableRow]) -> Response {
        let mut content = Vec::new();
        write_table(&mut content, self.format(), rows).expect("writing to memory cannot fail");
        self.file(name, content.into())
    }
}
