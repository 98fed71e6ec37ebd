//! A large JSON document, opened one level at a time. Parsed whole, it would take up to 65 times
//! its size.

use std::io;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::json;
use super::upload::{Input, MAX_PIECE_BYTES, whole};

/// The text of a file of one JSON value, or of several in a row.
pub struct Document(Vec<u8>);

impl Document {
    pub fn of(input: &Input) -> io::Result<Self> {
        Self::new(whole(input.text()?, MAX_PIECE_BYTES)?)
    }

    pub fn new(text: Vec<u8>) -> io::Result<Self> {
        json::check_weight(&text, 0).map_err(io::Error::other)?;
        let is_sound =
            Deserializer::from_slice(&text).into_iter::<IgnoredAny>().all(|one| one.is_ok());
        Ok(Self(if is_sound { text } else { json::repaired(&text) }))
    }

    pub fn values(&self) -> impl Iterator<Item = io::Result<Lazy<'_>>> {
        let not_json = |error| io::Error::other(format!("it is not JSON: {error}"));
        Deserializer::from_slice(&self.0)
            .into_iter()
            .map(move |one| one.map(Lazy).map_err(not_json))
    }

    pub fn root(&self) -> io::Result<Lazy<'_>> {
        let mut values = self.values();
        match (values.next().transpose()?, values.next().transpose()?) {
            (Some(only), None) => Ok(only),
            _ => Err(io::Error::other("it is not one JSON value")),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Lazy<'a>(&'a RawValue);

/// An object's fields.
pub struct Object<'a>(IndexMap<String, &'a RawValue>);

impl<'a> Lazy<'a> {
    pub fn is_list(self) -> bool {
        self.0.get().starts_with('[')
    }

    /// Returns a list's items. Any other value has none.
    pub fn items(self) -> io::Result<Vec<Self>> {
        Ok(self.open::<Vec<_>>('[')?.into_iter().map(Lazy).collect())
    }

    /// Opens the value as an object. Any other value is treated as an empty object.
    pub fn object(self) -> io::Result<Object<'a>> {
        self.open('{').map(Object)
    }

    pub fn value(self) -> io::Result<Value> {
        json::parse(self.0.get().as_bytes()).map_err(io::Error::other)
    }

    fn open<T: Deserialize<'a> + Default>(self, bracket: char) -> io::Result<T> {
        let text = self.0.get();
        if !text.starts_with(bracket) {
            return Ok(T::default());
        }
        json::check_weight(text.as_bytes(), 1)
            .and_then(|()| serde_json::from_str(text))
            .map_err(io::Error::other)
    }
}

impl<'a> Object<'a> {
    /// Returns a field's value, or null if there is no such field.
    pub fn get(&self, key: &str) -> Lazy<'a> {
        Lazy(self.0.get(key).copied().unwrap_or(RawValue::NULL))
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, Lazy<'a>)> {
        self.0.iter().map(|(key, value)| (key.as_str(), Lazy(value)))
    }

    /// Returns the object's JSON text, with only these fields.
    pub fn text_of(&self, keys: &[&str]) -> io::Result<String> {
        let kept: IndexMap<_, _> =
            self.0.iter().filter(|(key, _)| keys.contains(&key.as_str())).collect();
        Ok(serde_json::to_string(&kept)?)
    }

    /// Parses only these fields of the object.
    pub fn only(&self, keys: &[&str]) -> io::Result<Value> {
        json::parse(self.text_of(keys)?.as_bytes()).map_err(io::Error::other)
    }
}
