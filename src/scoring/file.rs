//! The file of a fitted formula, which `docs/scoring.md` specifies.
//!
//! The structs here are the format. They change only with [`VERSION`], and older versions must
//! still load.

use std::sync::Arc;

use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{EvolutionaryModel, Formula};
use crate::{Error, Result, error::bail};

const FORMAT: &str = "hapweave-scoring-model";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: String,
    version: u32,
    /// A file that was written by hand has none.
    #[serde(default)]
    crc32: Option<u32>,
    formula: T,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Saved {
    Model {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        plugin: Option<String>,
        values: Vec<f64>,
    },
    Product(Vec<Saved>),
    Mixture(Vec<SavedPart>),
}

#[derive(Serialize, Deserialize)]
struct SavedPart {
    weight: f64,
    formula: Saved,
}

type FindModel<'a> = dyn Fn(&str) -> Result<Arc<dyn EvolutionaryModel>> + 'a;

impl Saved {
    fn new(formula: &Formula) -> Self {
        match formula {
            Formula::Model(model, values) => {
                let plugin = model.plugin().map(String::from);
                Self::Model { name: model.name().to_owned(), plugin, values: values.clone() }
            }
            Formula::Product(factors) => Self::Product(factors.iter().map(Self::new).collect()),
            Formula::Mixture(parts) => {
                let saved = |(weight, part): &(f64, Formula)| SavedPart {
                    weight: *weight,
                    formula: Self::new(part),
                };
                Self::Mixture(parts.iter().map(saved).collect())
            }
        }
    }

    /// Of the formula rather than of its text, so that the JSON may be laid out anew.
    fn checksum(&self) -> u32 {
        crc32fast::hash(&postcard::to_stdvec(self).expect("numbers and text always serialise"))
    }

    /// Returns the formula, and the checksum that the file gives for it.
    fn read(bytes: &[u8]) -> Result<(Self, Option<u32>)> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let damaged = |error: serde_json::Error| {
            Error::input(format!("this is not a scoring model, or it is damaged ({error})"))
        };
        // The version comes first, since the formula of a later one may not be readable.
        let file: File<IgnoredAny> = serde_json::from_slice(bytes).map_err(damaged)?;
        if file.format != FORMAT {
            bail!("this is not a scoring model");
        } else if file.version != VERSION {
            bail!(
                "format version {} is damaged or newer than this hapweave; upgrade it",
                file.version
            );
        }
        let file: File<Self> = serde_json::from_slice(bytes).map_err(damaged)?;
        Ok((file.formula, file.crc32))
    }

    fn into_formula(self, find: &FindModel) -> Result<Formula> {
        Ok(match self {
            Self::Model { name, plugin, values } => {
                let model =
                    find(&name).map_err(|error| error.or_unloaded(&name, plugin.as_deref()))?;
                // An empty batch lets the model check its values while the file can still be named.
                model.likelihoods(&values, &[], &mut []).map_err(|error| error.at(name))?;
                Formula::Model(model, values)
            }
            Self::Product(factors) => Formula::Product(
                factors.into_iter().map(|f| f.into_formula(find)).collect::<Result<_>>()?,
            ),
            Self::Mixture(parts) => {
                let load = |part: SavedPart| match part.weight < 0.0 {
                    true => bail!("the weight {} is negative", part.weight),
                    false => Ok((part.weight, part.formula.into_formula(find)?)),
                };
                Formula::Mixture(parts.into_iter().map(load).collect::<Result<_>>()?)
            }
        })
    }

    fn into_values(self, wanted: &str) -> Option<Vec<f64>> {
        match self {
            Self::Model { name, values, .. } => (name == wanted).then_some(values),
            Self::Product(factors) => factors.into_iter().find_map(|f| f.into_values(wanted)),
            Self::Mixture(_) => None,
        }
    }
}

impl Formula {
    /// The bytes of a `.hws` file.
    pub fn save(&self) -> Vec<u8> {
        let formula = Saved::new(self);
        let crc32 = Some(formula.checksum());
        let file = File { format: FORMAT.to_owned(), version: VERSION, crc32, formula };
        let mut bytes = serde_json::to_vec(&file).expect("numbers and text always serialise");
        bytes.push(b'\n');
        bytes
    }

    /// Loads what [`save`](Self::save) wrote, and finds each model by name with `find`.
    pub fn load(bytes: &[u8], find: &FindModel) -> Result<Self> {
        let (saved, given) = Saved::read(bytes)?;
        let intact = given.is_none_or(|given| given == saved.checksum());
        // This goes first because its errors say more.
        let formula = saved.into_formula(find)?;
        if !intact {
            bail!(
                "the scoring model is damaged (its checksum does not match); copy it again or, if you edited it, remove its crc32"
            );
        }
        Ok(formula)
    }
}

/// The values of one model in a file that is compiled in.
pub(super) fn saved_values(bytes: &[u8], name: &str) -> Result<Vec<f64>> {
    Saved::read(bytes)?.0.into_values(name).ok_or_else(|| Error::input("no built-in values"))
}
