//! Making a shared record, for both the command line and the web app.

use turnproof_app::pages::RecordPage;
use turnproof_domain::{Result, Share};
use turnproof_engine::{Engine, NewShare, Rendered};

use crate::style::stylesheet;

pub async fn freeze(engine: &Engine, new: NewShare) -> Result<Share> {
    engine
        .shares()
        .create(new, |share, notes, findings| {
            let [online, file] =
                [true, false].map(|is_online| RecordPage { share, notes, findings, is_online });
            let style = stylesheet();
            Rendered {
                page: online.render(&style),
                file: file.render(&style),
                preview: online.preview(),
            }
        })
        .await
}
