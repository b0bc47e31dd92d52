//! The named inputs and outputs of a job.

#[cfg(feature = "io")]
use std::path::{Path, PathBuf};

use hapweave::{Error, ErrorKind, Result, Table, ffi};
use libc::{c_char, c_int, c_void};

use crate::{
    arrays::Intensities, genotypes::HostGenotypes, matrix::Matrix, result::hpw_result,
    table::table_from,
};

/// Far more than a job has slots. It ends the search of a list whose end is missing.
const MAX_ITEMS: usize = 1 << 20;

/// What the value of an item points to.
pub type hpw_kind = i32;

/// A string that names a file. "-" is standard input or output.
pub const HPW_PATH: hpw_kind = 1;
/// An `hpw_table`.
pub const HPW_TABLE: hpw_kind = 2;
/// An `hpw_matrix`.
pub const HPW_MATRIX: hpw_kind = 3;
/// An `hpw_bytes`.
pub const HPW_BYTES: hpw_kind = 4;
/// An `hpw_genotypes`.
pub const HPW_GENOTYPES: hpw_kind = 5;
/// An `hpw_intensities`.
pub const HPW_INTENSITIES: hpw_kind = 6;
/// An `hpw_writer`, which takes an output block by block.
pub const HPW_WRITER: hpw_kind = 7;
/// Nothing, and the value is NULL: the output goes into the result.
pub const HPW_MEMORY: hpw_kind = 8;

const KIND_NAMES: [&str; 8] =
    ["PATH", "TABLE", "MATRIX", "BYTES", "GENOTYPES", "INTENSITIES", "WRITER", "MEMORY"];

/// An input of a job, a place for an output, or a part of a result. A list of items ends at one
/// whose name is NULL. This struct never grows.
#[repr(C)]
pub struct hpw_item {
    /// One of the names that the job lists.
    pub name: *const c_char,
    /// The type of the value.
    pub kind: hpw_kind,
    /// The value.
    pub value: *const c_void,
}

/// The contents of a model or cluster file. This struct never grows.
#[repr(C)]
pub struct hpw_bytes {
    /// The first byte.
    pub data: *const c_void,
    /// The number of bytes.
    pub size: usize,
}

/// A way out for a result that need not fit in memory. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hpw_writer {
    /// Takes each block in turn, and returns 0, or anything else to fail the job with `HPW_ERROR_IO`.
    /// The block is lent until it returns.
    pub write:
        Option<unsafe extern "C" fn(user_data: *mut c_void, block: *const hpw_result) -> c_int>,
    /// Passed to `write` as it is.
    pub user_data: *mut c_void,
}

/// A writer whose callback the host vouches for.
#[derive(Clone, Copy)]
pub struct Writer(hpw_writer);

// SAFETY: `send` needs `&mut`, and sinks are written on the calling thread only.
unsafe impl Sync for Writer {}

impl Writer {
    pub fn send(&mut self, block: &hpw_result) -> Result<()> {
        let write = self.0.write.ok_or_else(|| Error::usage("the writer's function is NULL"))?;
        // SAFETY: the host vouches for its callback, and the block outlives the call.
        accepted("write", unsafe { write(self.0.user_data, block) })
    }
}

pub fn accepted(callback: &str, status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::new(ErrorKind::Io, format!("the {callback} callback returned {status}"))),
    }
}

#[cfg(not(feature = "io"))]
pub fn no_files() -> Error {
    Error::usage("this hapweave is built without file formats; pass the data in memory")
}

/// An item that a job knows.
#[derive(Clone, Copy)]
pub struct Slot {
    pub name: &'static str,
    kinds: &'static [hpw_kind],
    #[cfg_attr(not(feature = "io"), expect(dead_code))]
    is_output: bool,
    repeats: bool,
}

pub const fn input(name: &'static str, kinds: &'static [hpw_kind]) -> Slot {
    Slot { name, kinds, is_output: false, repeats: false }
}

pub const fn output(name: &'static str, kinds: &'static [hpw_kind]) -> Slot {
    Slot { is_output: true, ..input(name, kinds) }
}

impl Slot {
    pub const fn repeated(self) -> Self {
        Self { repeats: true, ..self }
    }
}

pub enum Value<'a> {
    #[cfg(feature = "io")]
    Path(&'a Path),
    Table(Table),
    Matrix(Matrix<'a>),
    Bytes(&'a [u8]),
    Genotypes(HostGenotypes<'a>),
    Intensities(Intensities<'a>),
    Writer(Writer),
    Memory,
}

impl Value<'_> {
    unsafe fn new(item: &hpw_item, slot: &Slot) -> Result<Self> {
        if !slot.kinds.contains(&item.kind) {
            let kinds =
                slot.kinds.iter().map(|&kind| format!("HPW_{}", KIND_NAMES[kind as usize - 1]));
            return Err(Error::usage(format!(
                "its kind must be {}",
                Vec::from_iter(kinds).join(" or ")
            )));
        }
        // SAFETY: the caller vouches that the value is null or of the item's kind.
        unsafe {
            Ok(match item.kind {
                #[cfg(feature = "io")]
                HPW_PATH => Self::Path(ffi::text(item.value.cast(), "the path")?.as_ref()),
                #[cfg(not(feature = "io"))]
                HPW_PATH => return Err(no_files()),
                HPW_TABLE => Self::Table(table_from(item.value.cast())?),
                HPW_MATRIX => Self::Matrix(Matrix::new(item.value.cast(), "the matrix")?),
                HPW_BYTES => {
                    let bytes = ffi::required::<hpw_bytes>(item.value.cast(), "the value")?;
                    Self::Bytes(ffi::slice(bytes.data.cast(), bytes.size, "data")?)
                }
                HPW_GENOTYPES => Self::Genotypes(HostGenotypes::new(item.value.cast())?),
                HPW_INTENSITIES => Self::Intensities(Intensities::new(item.value.cast())?),
                HPW_WRITER => {
                    Self::Writer(Writer(*ffi::required(item.value.cast(), "the writer")?))
                }
                _ => Self::Memory,
            })
        }
    }
}

/// The items of one call, checked against the job's slots.
pub struct Items<'a>(Vec<(Slot, Value<'a>)>);

impl<'a> Items<'a> {
    /// # Safety
    /// `items` is null, or a list that is valid as the header describes.
    pub unsafe fn new(items: *const hpw_item, slots: &[Slot]) -> Result<Self> {
        let mut found = Self(Vec::new());
        for index in 0..if items.is_null() { 0 } else { MAX_ITEMS } {
            // SAFETY: by this function's contract, and the list has not ended yet.
            let item = unsafe { ffi::required(items.add(index), "items") }?;
            // SAFETY: by this function's contract.
            let Some(name) = unsafe { ffi::optional_text(item.name, "an item's name") }? else {
                break;
            };
            let slot = slots.iter().find(|slot| slot.name == name).ok_or_else(|| {
                Error::unknown("item", format!("{name:.40}"), slots.iter().map(|slot| slot.name))
            })?;
            let is_second_writer = item.kind == HPW_WRITER && found.writer(name).is_some();
            if is_second_writer || (!slot.repeats && found.get(name).is_some()) {
                return Err(Error::usage(format!("the item {name} is repeated")));
            }
            // SAFETY: by this function's contract.
            let value = unsafe { Value::new(item, slot) }.map_err(|error| error.at(name))?;
            found.0.push((*slot, value));
        }
        #[cfg(feature = "io")]
        found.refuse_overwriting(&[])?;
        Ok(found)
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &Value<'a>> {
        self.0.iter().filter(move |own| own.0.name == name).map(|own| &own.1)
    }

    pub fn get(&self, name: &str) -> Option<&Value<'a>> {
        self.all(name).next()
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.all(name)
            .find_map(|own| if let Value::Table(table) = own { Some(table) } else { None })
    }

    pub fn bytes(&self, name: &str) -> Option<&'a [u8]> {
        self.all(name)
            .find_map(|own| if let Value::Bytes(bytes) = own { Some(*bytes) } else { None })
    }

    pub fn writer(&self, name: &str) -> Option<Writer> {
        self.all(name)
            .find_map(|own| if let Value::Writer(writer) = own { Some(*writer) } else { None })
    }

    /// Whether an item asks for this output in the result.
    pub fn asks(&self, name: &str) -> bool {
        self.all(name).any(|own| matches!(own, Value::Memory))
    }

    /// Whether an output that is in the result by default stays there.
    pub fn keeps(&self, name: &str) -> bool {
        self.get(name).is_none() || self.asks(name)
    }
}

#[cfg(feature = "io")]
impl<'a> Items<'a> {
    pub fn paths(&self, name: &str) -> impl Iterator<Item = &'a Path> {
        self.all(name)
            .filter_map(|own| if let Value::Path(path) = own { Some(*path) } else { None })
    }

    /// The one file of this name, if there is any.
    pub fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        match self.paths(name).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [path] => Ok(Some(path.to_owned())),
            _ => Err(Error::usage(format!("the item {name} names more than one file"))),
        }
    }

    /// Fails if an output would replace an input, another output or one of `others`.
    pub fn refuse_overwriting(&self, others: &[PathBuf]) -> Result<()> {
        let files = |is_output: bool| {
            self.0.iter().filter_map(move |(slot, value)| match value {
                Value::Path(path) if slot.is_output == is_output => Some(*path),
                _ => None,
            })
        };
        // An input that cannot be listed is reported when it is read.
        let brought =
            files(true).next().and_then(|_| hapweave::io::genotype_inputs(files(false)).ok());
        let others = [others, &brought.unwrap_or_default()].concat();
        hapweave::io::refuse_overwrites(
            files(true),
            files(false).chain(others.iter().map(PathBuf::as_path)),
        )
    }
}

pub fn missing(name: &str) -> Error {
    Error::usage(format!("the item {name} is needed"))
}
