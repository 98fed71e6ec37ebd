//! What to say next in a conversation, and what to test of the answer, as pure functions. The
//! engine does all the I/O. The gate and the history strategies wrap any protocol.

pub mod codechat;
pub mod codeif;
mod fences;
pub mod gate;
pub mod history;
pub mod instructions;
pub mod judgment;
mod message;
pub mod mtsec;
pub mod patch;
mod protocol;
pub mod refine;
pub mod reply;
mod reply_parts;
mod rubric;
mod shuffle;
pub mod submission;

use turnproof_domain::{Manifest, ProtocolId};

pub use message::{Message, Role};
pub use protocol::{Dialogue, Next, Options, Protocol, Ruling};
pub use rubric::{AdherenceRule, Assembly, Extract, Rubric, Submitted, Usability};

/// Returns the protocol of a run with this manifest.
pub fn for_run(manifest: &Manifest) -> Box<dyn Protocol> {
    match manifest.protocol {
        ProtocolId::Codechat => Box::new(codechat::CodeChat::new(&manifest.instructions)),
        ProtocolId::CodeifStatic => Box::new(codeif::CodeIf { is_dynamic: false }),
        ProtocolId::CodeifDynamic => Box::new(codeif::CodeIf { is_dynamic: true }),
        ProtocolId::Judgment => {
            Box::new(judgment::Judgment { has_judge: manifest.judge.is_some() })
        }
        ProtocolId::Mtsec => Box::new(mtsec::MtSec),
        ProtocolId::Refine => Box::new(refine::Refine::new(&manifest.instructions)),
    }
}
