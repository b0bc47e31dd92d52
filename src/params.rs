//! Named parameters: the one way that settings reach a method, from any interface.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// The description of one parameter.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The key that sets it.
    pub name: String,
    /// Its value when it is not set.
    pub default: Value,
    /// One line on what it does.
    pub help: String,
}

/// A struct of parameters with documented defaults.
pub trait Parameters: DeserializeOwned {
    /// Describes each field.
    fn describe() -> Vec<Parameter>;
}

/// Keys and values for one job. Each step of the job takes the keys that it knows.
///
/// ```
/// let params = hapweave::Params::new().with("method", "entropy").with("count", 75);
/// assert_eq!(params, hapweave::Params::from_json(r#"{"method": "entropy", "count": 75}"#)?);
/// # Ok::<(), hapweave::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Params(Map<String, Value>);

impl Params {
    /// No keys: every default holds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Parses a JSON object.
    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text)
            .map_err(|error| Error::usage(format!("parameters are not a JSON object: {error}")))
    }

    /// Sets one key.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.to_owned(), value.into());
        self
    }

    /// The value of a key, if it is set.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// The keys among `known` that are set.
    #[must_use]
    pub fn only(&self, known: &[Parameter]) -> Self {
        let pairs = known.iter().filter_map(|p| self.0.get_key_value(&p.name));
        Self(pairs.map(|(k, v)| (k.clone(), v.clone())).collect())
    }

    /// These keys, with those of `other` laid over them.
    #[must_use]
    pub fn merged(mut self, other: &Self) -> Self {
        self.0.extend(other.0.clone());
        self
    }

    /// Reads the keys of `P`, with defaults for those that are not set.
    pub fn parse<P: Parameters>(&self) -> Result<P> {
        let own = self.only(&P::describe()).0;
        // One key at a time first, because serde's message does not name the key.
        for (key, value) in &own {
            let alone = Map::from_iter([(key.clone(), value.clone())]);
            serde_json::from_value::<P>(alone.into())
                .map_err(|error| Error::usage(format!("parameter {key}: {error}")))?;
        }
        serde_json::from_value(own.into()).map_err(Error::usage)
    }

    /// Fails on a key that is not among `known`, and lists those.
    pub fn reject_unknown(&self, known: &[Parameter]) -> Result<()> {
        let names: std::collections::BTreeSet<_> = known.iter().map(|p| p.name.as_str()).collect();
        match self.0.keys().find(|key| !names.contains(key.as_str())) {
            Some(key) => Err(Error::unknown("parameter", key, &names)),
            None => Ok(()),
        }
    }
}

/// A list of numbers, given as one number, an array, or text with commas between them.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "Value")]
pub struct Numbers(pub Vec<f64>);

impl TryFrom<Value> for Numbers {
    type Error = String;

    fn try_from(value: Value) -> std::result::Result<Self, String> {
        let numbers: Option<Vec<f64>> = match &value {
            Value::Array(values) => values.iter().map(Value::as_f64).collect(),
            Value::String(text) => text.split(',').map(|own| own.trim().parse().ok()).collect(),
            other => other.as_f64().map(|number| vec![number]),
        };
        let numbers =
            numbers.filter(|all| !all.is_empty() && all.iter().all(|own| own.is_finite()));
        numbers
            .map(Self)
            .ok_or_else(|| format!("{value} is not a number, or numbers with commas between them"))
    }
}

/// Fails unless a parameter lies in `range`.
pub(crate) fn require_within<T: PartialOrd + std::fmt::Display>(
    name: &str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let (low, high) = range.into_inner();
    Err(Error::usage(format!("parameter {name} is {value}, but must be from {low} to {high}")))
}

/// Declares a [`Parameters`] struct, so that each name, default and help line is written once.
///
/// ```
/// hapweave::parameters! {
///     struct Smoothing {
///         /// What is added to every count.
///         pseudocount: f64 = 0.5,
///     }
/// }
/// let options: Smoothing = hapweave::Params::new().with("pseudocount", 2).parse()?;
/// assert_eq!(options.pseudocount, 2.0);
/// # Ok::<(), hapweave::Error>(())
/// ```
#[macro_export]
macro_rules! parameters {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $(#[doc = $help:literal] $field:ident: $kind:ty = $default:expr,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, $crate::serde::Deserialize)]
        #[serde(default, crate = "hapweave::serde")]
        #[non_exhaustive]
        $vis struct $name {
            $(#[doc = $help] pub $field: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $crate::Parameters for $name {
            fn describe() -> Vec<$crate::Parameter> {
                let defaults = Self::default();
                vec![$($crate::Parameter {
                    name: stringify!($field).to_owned(),
                    default: $crate::serde_json::json!(defaults.$field),
                    help: $help.trim().to_owned(),
                },)*]
            }
        }
    };
}
pub(crate) use parameters;
