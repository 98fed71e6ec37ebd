//! Token counts, which mean the same whichever provider gave them.

use std::iter::Sum;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct Usage {
    /// All the tokens that the model read, cached or not.
    pub input_tokens: Option<u64>,
    /// All the tokens that the model wrote, reasoning included.
    pub output_tokens: Option<u64>,
    /// The part of the input that was read from the provider's cache.
    pub cached_tokens: Option<u64>,
    /// The part of the input that was written to the provider's cache.
    pub cache_write_tokens: Option<u64>,
    /// The part of the output that was reasoning.
    pub reasoning_tokens: Option<u64>,
}

impl Usage {
    pub fn of(input: u64, output: u64) -> Self {
        Self { input_tokens: Some(input), output_tokens: Some(output), ..Self::default() }
    }

    /// Whether both the input and the output were counted, as a cost requires.
    pub fn is_counted(&self) -> bool {
        self.input_tokens.and(self.output_tokens).is_some()
    }

    pub fn less(self, part: Self) -> Self {
        let less = |count: fn(Self) -> Option<u64>| {
            Some(count(self)?.saturating_sub(count(part).unwrap_or(0)))
        };
        Self {
            input_tokens: less(|usage| usage.input_tokens),
            output_tokens: less(|usage| usage.output_tokens),
            cached_tokens: less(|usage| usage.cached_tokens),
            cache_write_tokens: less(|usage| usage.cache_write_tokens),
            reasoning_tokens: less(|usage| usage.reasoning_tokens),
        }
    }

    /// Adds up the counts that are known. The total is unknown only when every part is.
    pub fn total(parts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
        parts.into_iter().flatten().reduce(u64::saturating_add)
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            input_tokens: Self::total([a.input_tokens, b.input_tokens]),
            output_tokens: Self::total([a.output_tokens, b.output_tokens]),
            cached_tokens: Self::total([a.cached_tokens, b.cached_tokens]),
            cache_write_tokens: Self::total([a.cache_write_tokens, b.cache_write_tokens]),
            reasoning_tokens: Self::total([a.reasoning_tokens, b.reasoning_tokens]),
        })
    }
}

/// A call that was paid for, or may have been, and whose tokens no stored turn holds. Its turn was
/// lost to a pause, a crash or an outage, or its own answer never arrived whole.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct LostCall {
    /// The turn for which it was made.
    pub turn: u32,
    #[serde(flatten)]
    #[cfg_attr(feature = "sqlx", sqlx(flatten))]
    pub usage: Usage,
    /// Whether the answer arrived whole. If not, the call may have cost more than `usage`.
    pub is_confirmed: bool,
}

/// A lost call with the conversation that it was made for, as an export lists it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacedCall {
    pub conversation: crate::ConversationKey,
    #[serde(flatten)]
    pub call: LostCall,
}
